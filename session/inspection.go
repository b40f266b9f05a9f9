package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/review"
	"github.com/threadls/threadls/session/internal/snapshot"
)

// An inspection is a review of some points of a timeline, valid while its vault is open.
type inspection struct {
	site
	timeline
	*review.Review
	vault    *snapshot.Vault
	dir      string
	now      snapshot.ID
	warnings []string
}

// inspect calls f with a folder's snapshot of now.
func (at site) inspect(ctx context.Context, tl timeline, dir string, f func(*inspection) error) error {
	err := at.withVault(ctx, restorePatience, func(v *snapshot.Vault) error {
		now, err := v.Take(dir)
		if err != nil {
			return err
		}
		return f(&inspection{site: at, timeline: tl, vault: v, dir: dir, now: now})
	})
	if err != nil && fault.CodeOf(err) == "" && ctx.Err() == nil {
		return fault.New(fault.StoreFailed, "the workspace's snapshots cannot be used: %w", err)
	}
	return err
}

func (in *inspection) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(in.warnings, warning) {
		in.warnings = append(in.warnings, warning)
	}
}

// tree returns a snapshot unless it has been pruned.
func (in *inspection) tree(id string) (snapshot.ID, bool) {
	tree, ok := snapshot.ParseID(id)
	return tree, ok && in.vault.Has(in.owner, tree)
}

// span returns that of a turn, if it has its snapshots.
func (in *inspection) span(p *point) (review.Span, bool) {
	from, hasFrom := in.tree(p.before.SnapshotID)
	to, hasTo := in.tree(p.after.SnapshotID)
	if p.after.SnapshotID == "" {
		to, hasTo = in.now, true
	}
	older := func(path string) bool {
		info, err := os.Lstat(filepath.Join(in.dir, path))
		return err == nil && info.ModTime().Before(p.At)
	}
	return review.Span{From: from, To: to, Users: p.mayBeUsers, Older: older}, p.TurnID != "" && hasFrom && hasTo
}

// spans returns those of the turns among some points, and warns of what is odd about them.
func (in *inspection) spans(points []*point) (spans []review.Span) {
	uncovered, head := 0, ""
	for _, p := range points {
		span, ok := in.span(p)
		if p.TurnID == "" {
			continue
		} else if !ok {
			uncovered++
			continue
		}
		if head = cmp.Or(head, p.before.Head); p.after.Shared {
			in.warn("Another session worked in this folder at the same time, so some of these changes may be its.")
		}
		spans = append(spans, span)
	}
	if uncovered > 0 {
		in.warn("Of %s there is no checkpoint, or no longer, so changes may be missing.", text.Count(uncovered, "turn"))
	}
	if now := in.vault.Head(in.dir); head != "" && now != head {
		in.warn("HEAD has moved from %.8s to %.8s. Only files are taken back, and commits stay.", head, cmp.Or(now, "nothing"))
	}
	return spans
}

func (in *inspection) compare(spans []review.Span, reverted map[string]bool) (err error) {
	if in.Review, err = review.New(in.vault, spans, in.now, reverted); err == nil && len(in.Uncovered) > 0 {
		in.warn("These are not covered, since they were ignored or too large at some point: %s", text.Line(strings.Join(in.Uncovered, ", "), 300))
	}
	return err
}

// standing returns where the session works, and what has been done there.
func (s *Session) standing(caller Caller) (site, timeline, error) {
	at, err := s.siteFor(caller.env())
	if err != nil {
		return at, timeline{}, err
	}
	tl, err := s.timeline()
	return at, tl, err
}

// review calls f with the changes of one turn, or with no id of all.
func (s *Session) review(ctx context.Context, caller Caller, turnID string, f func(*inspection) error) error {
	at, tl, err := s.standing(caller)
	if err != nil {
		return err
	}
	points := tl.points
	if turnID != "" {
		i, err := tl.find(turnID, "")
		if err != nil {
			return err
		}
		points = points[i : i+1]
	}
	if !slices.ContainsFunc(points, func(p *point) bool { return p.HasFiles }) { // Then no snapshot may be possible now either.
		in := &inspection{site: at, timeline: tl, Review: new(review.Review), dir: at.cwd}
		if len(points) > 0 {
			in.warn("There is no checkpoint, so it is not known what changed.")
		}
		return f(in)
	}
	return at.inspect(ctx, tl, at.cwd, func(in *inspection) error {
		if err := in.compare(in.spans(points), tl.reverted()); err != nil {
			return err
		}
		return f(in)
	})
}

func (in *inspection) isUnsaved(f *review.File) bool {
	_, unsaved := in.manager.editors.Unsaved(filepath.Join(in.dir, f.Path))
	return unsaved || f.Old != nil && in.isUnsaved(f.Old)
}

// relative returns a path that the user gave as a review has it.
func (in *inspection) relative(path string) string {
	path = in.env.Expand(in.dir, path)
	if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil && !project.Within(path, in.dir) {
		path = filepath.Join(dir, filepath.Base(path))
	}
	rel, _ := filepath.Rel(in.dir, path)
	return filepath.ToSlash(rel)
}

func (in *inspection) file(path string) (*review.File, error) {
	rel := in.relative(path)
	if i := slices.IndexFunc(in.Files, func(f *review.File) bool { return f.Path == rel || f.Old != nil && f.Old.Path == rel }); i >= 0 {
		return in.Files[i], nil
	}
	return nil, fault.New(fault.NotFound, "%s is not among the changed files; `threadls changes` lists them", text.Line(path, 200))
}
