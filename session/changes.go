package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// restorePatience bounds a review or a restore. It is long, since giving up helps nobody.
const restorePatience = 10 * time.Minute

// Changes are what turns did to the workspace.
type Changes struct {
	Cwd      string                    `json:"cwd"`      // The paths are relative to this.
	Files    []ChangedFile             `json:"files"`    // By path.
	Comments []transcript.CommentAdded `json:"comments"` // The drafts, oldest first, on the lines where their code is now.
	Warnings []string                  `json:"warnings"` // What the user should know, such as a moved HEAD or a turn with no checkpoint.
}

// A ChangedFile is one that turns changed.
type ChangedFile struct {
	Path      string     `json:"path"`               // With slashes.
	Status    FileStatus `json:"status"`             // What happened to it.
	OldPath   string     `json:"oldPath,omitempty"`  // Of a renamed file.
	Binary    bool       `json:"binary,omitzero"`    // Its hunk has no diff.
	UserSaved bool       `json:"userSaved,omitzero"` // Some of its hunks are not the agent's.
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
	if !slices.ContainsFunc(f.Hunks, func(h Hunk) bool { return h.State != HunkOther }) {
		facts = append(facts, "not the agent's")
	} else if f.UserSaved {
		facts = append(facts, "partly not the agent's")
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
	ID        string    `json:"id"`                 // It stays the same while the rest of the file changes, and never names other text.
	State     HunkState `json:"state"`              // How far its review is.
	Line      int       `json:"line"`               // Its first line in the file as that is now, from 1. Of a deletion, the line after it.
	Inserted  int       `json:"inserted"`           // How many lines it put there.
	Removed   int       `json:"removed"`            // How many it took away.
	Diff      string    `json:"diff"`               // In unified form, with no header. It is cut at 64 KiB, or once the reply has 16 MiB.
	ByCommand bool      `json:"byCommand,omitzero"` // Only a command accounts for it, so it may hold what was saved outside an attached editor while that ran.
}

// Facts says in a few words where the hunk stands.
func (h Hunk) Facts() string {
	switch {
	case h.State == HunkOther:
		return "not the agent's"
	case h.ByCommand && h.State != HunkReverted:
		return string(h.State) + " · by a command"
	}
	return string(h.State)
}

// HunkState is how far a hunk's review is.
type HunkState string

// The states of a hunk.
const (
	HunkPending  HunkState = "pending"
	HunkKept     HunkState = "kept"
	HunkReverted HunkState = "reverted"
	HunkConflict HunkState = "conflict" // Its lines have been changed again, so it cannot be reverted.
	HunkOther    HunkState = "other"    // It was made during a turn, but not by the agent. It is taken back only by its id, or with include.
)

var (
	hunkStates   = map[workspace.State]HunkState{workspace.Conflict: HunkConflict, workspace.Pending: HunkPending, workspace.Others: HunkOther, workspace.Kept: HunkKept, workspace.Reverted: HunkReverted}
	fileStatuses = map[workspace.Status]FileStatus{workspace.Modified: FileModified, workspace.Added: FileAdded, workspace.Deleted: FileDeleted, workspace.Renamed: FileRenamed}
)

// Changes returns what one turn changed, or with no id what all did, and how far the review of that is.
func (s *Session) Changes(ctx context.Context, caller Caller, turnID string) (c Changes, err error) {
	room := 16 << 20
	c.Comments = s.comments()
	err = s.review(ctx, caller, turnID, func(in *inspection) error {
		c.Cwd, c.Warnings = in.dir, in.warnings
		for _, f := range in.Files {
			file := ChangedFile{Path: f.Path, Status: fileStatuses[f.Status()], Binary: f.IsBinary(), UserSaved: f.Has(workspace.Others), Unsaved: in.isUnsaved(f)}
			if f.Old != nil {
				file.OldPath = f.Old.Path
			}
			for _, h := range f.Hunks {
				diff := text.Head(h.Diff, min(room, transcript.MaxField))
				room -= len(diff)
				file.Hunks = append(file.Hunks, Hunk{h.ID, hunkStates[h.State], h.Line, h.Inserted, h.Removed, diff, h.ByCommand})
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
			content, err = in.Original(f, workspace.Pending, workspace.Kept)
		}
		return err
	})
	return content, err
}

// A Selection names hunks, in one of three ways.
type Selection struct {
	TurnID string `json:"turnId,omitempty"` // Among this turn's changes. By default among the session's.
	HunkID string `json:"hunkId,omitempty"` // One hunk.
	Path   string `json:"path,omitempty"`   // Those of a file that are not reviewed yet or, if all are kept, those.
	All    bool   `json:"all,omitzero"`     // All that are not reviewed yet.
}

func (sel Selection) check() error {
	if given := slices.DeleteFunc([]bool{sel.HunkID != "", sel.Path != "", sel.All}, func(set bool) bool { return !set }); len(given) != 1 {
		return fault.New(fault.InvalidInput, "give one of hunkId, path and all")
	}
	return nil
}

// choose returns a choice for each file that a selection concerns. It is empty if only others have changed the file.
func (in *inspection) choose(sel Selection) (choices []workspace.Choice, err error) {
	if sel.Path != "" {
		f, err := in.file(sel.Path)
		if err != nil {
			return nil, err
		}
		hunks := f.In(workspace.Pending, workspace.Conflict)
		if len(hunks) == 0 && !f.Has(workspace.Others) && !f.Has(workspace.Reverted) { // A revert that is repeated must not go on to what is kept.
			hunks = f.In(workspace.Kept)
		}
		return []workspace.Choice{f.Choose(hunks...)}, nil
	}
	for _, f := range in.Files {
		if i := slices.IndexFunc(f.Hunks, func(h *workspace.Hunk) bool { return h.ID == sel.HunkID }); i >= 0 {
			return []workspace.Choice{f.Choose(f.Hunks[i])}, nil
		}
		if sel.All && len(f.In(workspace.Pending, workspace.Conflict, workspace.Others)) > 0 {
			choices = append(choices, f.Choose(f.In(workspace.Pending, workspace.Conflict)...))
		}
	}
	if !sel.All {
		return nil, fault.New(fault.NotFound, "there is no hunk %q among these changes; `threadls changes` lists them", text.Line(sel.HunkID, 80))
	}
	return choices, nil
}

func hunkIDs(choices []workspace.Choice) (ids []string) {
	for _, c := range choices {
		for _, h := range c.Hunks {
			ids = append(ids, h.ID)
		}
	}
	return ids
}

// Keep marks hunks as reviewed, and returns how many.
func (s *Session) Keep(ctx context.Context, caller Caller, sel Selection) (count int, err error) {
	var kept transcript.ChangesKept
	if err = sel.check(); err == nil {
		err = s.review(ctx, caller, sel.TurnID, func(in *inspection) error {
			choices, err := in.choose(sel)
			kept.HunkIDs = hunkIDs(choices)
			for i, c := range choices {
				if sel.HunkID == "" { // What is not the agent's has then been seen, and is listed no more.
					choices[i] = c.WithOthers()
				}
			}
			kept.Lines = slices.DeleteFunc(workspace.Lines(choices), func(l transcript.Lines) bool { return l.Step == 0 }) // No event has that snapshot.
			return err
		})
	}
	if err != nil || len(kept.Lines) == 0 {
		return 0, err
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return 0, err
	}
	return len(kept.HunkIDs), s.commit(scope{}, kept)
}
