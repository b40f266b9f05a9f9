package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/review"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/transcript"
)

// restorePatience bounds a review or a restore. It is long, since giving up helps nobody.
const restorePatience = 10 * time.Minute

// Changes are what turns did to the workspace.
type Changes struct {
	Cwd      string        `json:"cwd"`      // The paths are relative to this.
	Files    []ChangedFile `json:"files"`    // By path.
	Warnings []string      `json:"warnings"` // What the user should know, such as a moved HEAD or a turn with no checkpoint.
}

// A ChangedFile is one that turns changed.
type ChangedFile struct {
	Path      string     `json:"path"`               // With slashes.
	Status    FileStatus `json:"status"`             // What happened to it.
	OldPath   string     `json:"oldPath,omitempty"`  // Of a renamed file.
	Binary    bool       `json:"binary,omitzero"`    // Its hunk has no diff.
	UserSaved bool       `json:"userSaved,omitzero"` // The user may have made some of these changes, so it is taken back only when it is named.
	Unsaved   bool       `json:"unsaved,omitzero"`   // An editor has unsaved changes, so lines may be off there, and nothing is taken back.
	Hunks     []Hunk     `json:"hunks"`              // In order. An added, deleted, renamed or binary file is one.
}

// Facts says on one line what happened to the file.
func (f ChangedFile) Facts() string {
	facts, inserted, removed := []string{string(f.Status)}, 0, 0
	for _, h := range f.Hunks {
		if h.State != HunkReverted {
			inserted, removed = inserted+h.Inserted, removed+h.Removed
		}
	}
	switch {
	case f.OldPath != "":
		facts[0] += " from " + text.Line(f.OldPath, 400)
	case f.Binary:
		facts = append(facts, "binary")
	default:
		facts = append(facts, fmt.Sprintf("+%d −%d", inserted, removed))
	}
	if f.UserSaved {
		facts = append(facts, "may have changes of yours")
	}
	if f.Unsaved {
		facts = append(facts, "unsaved in an editor")
	}
	return strings.Join(facts, " · ")
}

// FileStatus is what happened to a file.
type FileStatus string

// The things that happen to files.
const (
	FileModified FileStatus = "modified"
	FileAdded    FileStatus = "added"
	FileDeleted  FileStatus = "deleted"
	FileRenamed  FileStatus = "renamed"
)

// A Hunk is a change that can be kept or reverted on its own.
type Hunk struct {
	ID       string    `json:"id"`       // It stays the same while the rest of the file changes.
	State    HunkState `json:"state"`    // How far its review is.
	Line     int       `json:"line"`     // Its first line in the file as that is now, from 1. Of a deletion, the line after it.
	Inserted int       `json:"inserted"` // How many lines it put there.
	Removed  int       `json:"removed"`  // How many it took away.
	Diff     string    `json:"diff"`     // In unified form, with no header. It is cut at 64 KiB, or once the reply has 16 MiB.
}

// HunkState is how far a hunk's review is.
type HunkState string

// The states of a hunk.
const (
	HunkPending  HunkState = "pending"
	HunkKept     HunkState = "kept"
	HunkReverted HunkState = "reverted"
	HunkConflict HunkState = "conflict" // Its lines have been changed again, so it cannot be reverted.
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

func (in *inspection) stateOf(h *review.Hunk) HunkState {
	switch {
	case h.State == review.Reverted:
		return HunkReverted
	case in.kept[h.ID]:
		return HunkKept
	case h.State == review.Conflict:
		return HunkConflict
	}
	return HunkPending
}

func statusOf(f *review.File) FileStatus {
	return [...]FileStatus{review.Modified: FileModified, review.Added: FileAdded, review.Deleted: FileDeleted, review.Renamed: FileRenamed}[f.Status()]
}

// Changes returns what one turn changed, or with no id what all did, and how far the review of that is.
func (s *Session) Changes(ctx context.Context, caller Caller, turnID string) (c Changes, err error) {
	room := 16 << 20
	err = s.review(ctx, caller, turnID, func(in *inspection) error {
		c.Cwd, c.Warnings = in.dir, in.warnings
		for _, f := range in.Files {
			file := ChangedFile{Path: f.Path, Status: statusOf(f), Binary: f.Binary, UserSaved: f.Users, Unsaved: in.isUnsaved(f)}
			if f.Old != nil {
				file.OldPath = f.Old.Path
			}
			for _, h := range f.Hunks {
				diff := text.Head(h.Diff, min(room, transcript.MaxField))
				room -= len(diff)
				file.Hunks = append(file.Hunks, Hunk{h.ID, in.stateOf(h), h.Line, h.Inserted, h.Removed, diff})
			}
			if file.Hunks != nil {
				c.Files = append(c.Files, file)
			}
		}
		return nil
	})
	return c, err
}

// Original returns a changed file as it would be with no hunk that can be reverted.
func (s *Session) Original(ctx context.Context, caller Caller, turnID, path string) (content []byte, err error) {
	err = s.review(ctx, caller, turnID, func(in *inspection) error {
		f, err := in.file(path)
		if err == nil {
			content, err = in.Original(f)
		}
		return err
	})
	return content, err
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

// A Selection names hunks, in one of three ways.
type Selection struct {
	TurnID string `json:"turnId,omitempty"` // Among this turn's changes. By default among the session's.
	HunkID string `json:"hunkId,omitempty"` // One hunk.
	Path   string `json:"path,omitempty"`   // Those of a file that are not reviewed yet or, if there are none, all of them.
	All    bool   `json:"all,omitzero"`     // All that are not reviewed yet.
}

func (sel Selection) check() error {
	if given := slices.DeleteFunc([]bool{sel.HunkID != "", sel.Path != "", sel.All}, func(set bool) bool { return !set }); len(given) != 1 {
		return fault.New(fault.InvalidInput, "give one of hunkId, path and all")
	}
	return nil
}

func (in *inspection) choose(sel Selection) (choices []review.Choice, err error) {
	open := func(f *review.File, states ...HunkState) review.Choice {
		return review.Choice{File: f, Hunks: slices.DeleteFunc(slices.Clone(f.Hunks), func(h *review.Hunk) bool { return !slices.Contains(states, in.stateOf(h)) })}
	}
	if sel.Path != "" {
		f, err := in.file(sel.Path)
		if err != nil {
			return nil, err
		}
		if c := open(f, HunkPending, HunkConflict); len(c.Hunks) > 0 {
			return []review.Choice{c}, nil
		}
		return []review.Choice{open(f, HunkKept)}, nil
	}
	for _, f := range in.Files {
		if i := slices.IndexFunc(f.Hunks, func(h *review.Hunk) bool { return h.ID == sel.HunkID }); i >= 0 {
			return []review.Choice{{File: f, Hunks: f.Hunks[i : i+1]}}, nil
		}
		if c := open(f, HunkPending, HunkConflict); len(c.Hunks) > 0 {
			choices = append(choices, c)
		}
	}
	if !sel.All {
		return nil, fault.New(fault.NotFound, "there is no hunk %q among these changes; `threadls changes` lists them", text.Line(sel.HunkID, 80))
	}
	return choices, nil
}

func hunkIDs(choices []review.Choice) (ids []string) {
	for _, c := range choices {
		for _, h := range c.Hunks {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

// Keep marks hunks as reviewed, and returns how many.
func (s *Session) Keep(ctx context.Context, caller Caller, sel Selection) (count int, err error) {
	var ids []string
	if err = sel.check(); err == nil {
		err = s.review(ctx, caller, sel.TurnID, func(in *inspection) error {
			choices, err := in.choose(sel)
			ids = hunkIDs(choices)
			return err
		})
	}
	if err != nil || ids == nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return 0, err
	}
	return len(ids), s.commit(scope{}, transcript.ChangesKept{HunkIDs: ids})
}
