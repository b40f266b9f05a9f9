package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
)

// An inspection is a review of some points of a timeline, valid while its vault is open.
type inspection struct {
	site
	timeline
	*workspace.Review
	vault      *snapshot.Vault
	dir        string
	now        snapshot.ID
	head       string
	warnings   []string
	unrecorded bool // The review is not of the log's history, so the log cannot name its lines.
}

// inspect calls f with a folder's snapshot of now.
func (s *Session) inspect(ctx context.Context, at site, tl timeline, dir string, f func(*inspection) error) error {
	var pinned []string
	if dir == at.cwd {
		pinned = s.pinned()
	}
	err := at.withVault(ctx, restorePatience, func(v *snapshot.Vault) error {
		now, head, err := workspace.Snapshot(v, "", dir, pinned)
		if err != nil {
			return err
		}
		return f(&inspection{site: at, timeline: tl, vault: v, dir: dir, now: now.Tree, head: head})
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

// checkTurns warns of what is odd about the turns among some points.
func (in *inspection) checkTurns(points []*point) {
	uncovered, head := 0, ""
	for _, p := range points {
		if p.TurnID == "" {
			continue
		} else if _, ok := in.tree(p.before.SnapshotID); !ok || !p.HasFiles {
			uncovered++
		} else if head = cmp.Or(head, p.before.Head); p.after.Shared {
			in.warn("Another session worked in this folder at the same time, so what only a command accounts for may be that session's.")
		}
	}
	if uncovered > 0 {
		in.warn("Of %s there is no checkpoint, or no longer, so changes may be missing.", text.Count(uncovered, "turn"))
	}
	if head != "" && in.head != head {
		in.warn("HEAD has moved from %.8s to %.8s. Only files are taken back, and commits stay.", head, cmp.Or(in.head, "nothing"))
	}
}

// compare reviews a part of the session's history.
func (in *inspection) compare(scope workspace.Scope) error {
	return in.read(in.here().history, workspace.Place{Vault: in.vault, Owner: in.owner, Dir: in.dir, Now: in.now, Head: in.head}, scope)
}

// compareTrees reviews the folder as if an agent had once made one tree of another there.
func (in *inspection) compareTrees(from, to snapshot.ID) error {
	in.unrecorded = true
	return in.read(workspace.Between(from, to), workspace.Place{Vault: in.vault, Dir: in.dir, Now: in.now}, workspace.Scope{})
}

func (in *inspection) read(history workspace.History, at workspace.Place, scope workspace.Scope) (err error) {
	if in.Review, err = history.Review(at, scope); err == nil && len(in.Uncovered) > 0 {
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
	s.catchUp(ctx)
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
		points, turnID = points[i:i+1], points[i].TurnID
	}
	if !slices.ContainsFunc(points, func(p *point) bool { return p.HasFiles }) { // Then no snapshot may be possible now either.
		in := &inspection{site: at, timeline: tl, Review: new(workspace.Review), dir: at.cwd}
		if len(points) > 0 {
			in.warn("There is no checkpoint, so it is not known what changed.")
		}
		return f(in)
	}
	return s.inspect(ctx, at, tl, at.cwd, func(in *inspection) error {
		in.checkTurns(points)
		if err := in.compare(workspace.Scope{TurnID: turnID}); err != nil {
			return err
		}
		return f(in)
	})
}

// named returns the files that the user has named.
func (in *inspection) named(paths []string) (map[*workspace.File]bool, error) {
	files := map[*workspace.File]bool{}
	for _, path := range paths {
		f, err := in.file(path)
		if err != nil {
			return nil, err
		}
		files[f] = true
	}
	return files, nil
}

func (in *inspection) isUnsaved(f *workspace.File) bool {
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

func (in *inspection) file(path string) (*workspace.File, error) {
	rel := in.relative(path)
	if i := slices.IndexFunc(in.Files, func(f *workspace.File) bool { return f.Path == rel || f.Old != nil && f.Old.Path == rel }); i >= 0 {
		return in.Files[i], nil
	}
	return nil, fault.New(fault.NotFound, "%s is not among the changed files; `threadls changes` lists them", text.Line(path, 200))
}
