package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/review"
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
