package session

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// Restored says what a revert, a rewind or an undo did, or would do.
type Restored struct {
	UndoID   string         `json:"undoId,omitempty"` // For the undo command, unless nothing was done.
	Files    []RestoredFile `json:"files"`            // Those that change.
	Skipped  []SkippedFile  `json:"skipped"`          // Those that stay as they are.
	Turns    int            `json:"turns"`            // How many turns leave the conversation.
	Prompt   string         `json:"prompt,omitempty"` // That of the first of them, to edit and send again.
	Warnings []string       `json:"warnings"`         // As for changes.
	TurnID   string         `json:"turnId,omitempty"` // The turn in which the agent resolves the conflicts that were sent back.
	Summary  string         `json:"summary"`          // All that, in a sentence or two.
}

// A RestoredFile is one whose changes are taken back.
type RestoredFile struct {
	Path      string     `json:"path"`               // Relative to the workspace.
	Status    FileStatus `json:"status"`             // What had happened to it, so an added file is removed.
	ByCommand bool       `json:"byCommand,omitzero"` // As for a hunk.
}

// A SkippedFile is one that is left alone.
type SkippedFile struct {
	Path      string `json:"path"`            // Relative to the workspace.
	Reason    string `json:"reason"`          // Why.
	CanChoose bool   `json:"canChoose"`       // Naming it in include takes it back all the same.
	Partly    bool   `json:"partly,omitzero"` // The agent's own changes to it are taken back.
}

// A restoration is a restore while it is planned.
type restoration struct {
	Restored
	event   transcript.RestoreStarted
	toSeq   int64 // If the conversation is rewound.
	plan    workspace.Plan
	restore *snapshot.Restore
}

// prepare plans to take back all of some choices that harms nobody's work, and
// of the included files even what does. It checks that all of that can be read.
func (in *inspection) prepare(r *restoration, choices []workspace.Choice, include []string, all bool) error {
	included, err := in.named(include)
	if err != nil {
		return err
	}
	var safe []workspace.Choice
	for _, c := range choices {
		skip := func(reason string, canChoose, partly bool) {
			r.Skipped = append(r.Skipped, SkippedFile{c.File.Path, reason, canChoose, partly})
		}
		if included[c.File] {
			c = c.WithOthers()
		}
		others := !included[c.File] && c.File.Has(workspace.Others)
		switch conflict := c.Conflicts(); {
		case c.IsEmpty() && others:
			skip("the agent did not make its changes", true, false)
		case c.IsEmpty():
		case in.isUnsaved(c.File):
			skip("it has unsaved changes in an editor", false, false)
		case conflict && !included[c.File]:
			skip("the same lines have been changed since", true, false)
		case conflict && r.event.Action == transcript.ActionRevert:
			safe = append(safe, c.Overriding())
		case conflict:
			safe = append(safe, c.Restoring())
		default:
			if safe = append(safe, c); others && all {
				skip("the agent did not make some of its changes", true, true)
			}
		}
	}
	if r.Warnings = in.warnings; in.vault == nil {
		return nil
	}
	if r.plan, err = in.Plan(safe, all); err != nil {
		return err
	}
	for _, f := range r.plan.Blocked {
		r.Skipped = append(r.Skipped, SkippedFile{Path: f.Path, Reason: "something that must stay is in its place"})
	}
	for _, c := range r.plan.Done {
		r.Files, r.event.Paths = append(r.Files, RestoredFile{c.File.Path, fileStatuses[c.Status()], c.ByCommand() && !in.unrecorded}), append(r.event.Paths, c.File.Path)
	}
	if r.plan.Tree == in.now {
		return nil
	}
	if r.event.From, r.event.To = in.now.String(), r.plan.Tree.String(); !in.unrecorded {
		r.event.Lines = workspace.Lines(r.plan.Done)
	}
	restore, err := in.vault.Prepare(in.dir, in.now, r.plan.Tree)
	r.restore = &restore
	return err
}

// everything chooses all changes, reviewed or not.
func (in *inspection) everything() (choices []workspace.Choice) {
	for _, f := range in.Files {
		choices = append(choices, in.All(f))
	}
	return choices
}

// occupy keeps turns from starting until the returned function is called. With
// atRest, the agent may have no background work either.
func (s *Session) occupy(caller Caller, atRest bool) (release func(), err error) {
	if err := s.adopt(caller); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.unlock()
	if err = s.writable(); atRest || s.busy() {
		err = s.atRest()
	}
	if err != nil {
		return nil, err
	}
	s.takeInExternalTurns(true)
	s.restoring = make(chan struct{})
	return func() {
		s.mu.Lock()
		defer s.unlock()
		close(s.restoring)
		s.restoring = nil
	}, nil
}

// carryOut records a restore, so that it can be undone whatever happens next, and then does it.
func (s *Session) carryOut(in *inspection, r *restoration) error {
	if r.restore == nil && r.toSeq == 0 && r.event.Rewind == 0 {
		return nil
	}
	if r.restore != nil {
		if err := errors.Join(in.vault.Keep(s.id, in.now), in.vault.Keep(s.id, r.plan.Tree), in.vault.Sync()); err != nil {
			return err
		}
	}
	r.event.UndoID, r.event.Dir = newID(), in.dir
	if err := s.beginRestore(r); err != nil {
		return err
	}
	r.UndoID = r.event.UndoID
	end := transcript.RestoreCompleted{UndoID: r.UndoID}
	if r.restore != nil {
		written := s.manager.outsiders.Write(r.restore.Paths(), nil) // Another session may have a turn running there.
		if err := r.restore.Run(); err != nil {
			end.Error = cutShort(err.Error(), r.UndoID)
		}
		written()
		s.manager.editors.Touched()
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.commit(scope{}, end); err != nil || end.Error == "" {
		return err
	}
	return fault.New(fault.Conflict, "%s", end.Error)
}

func cutShort(cause, undoID string) string {
	return fmt.Sprintf("Only some files were restored, because %s. `threadls undo %s` takes that back.", cause, text.ShortID(undoID))
}

func (s *Session) beginRestore(r *restoration) error {
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	} else if s.turn != nil { // An agent is not kept from beginning one.
		return fault.New(fault.Conflict, "the agent has just begun a turn by itself; wait for that, or stop the session first")
	}
	var records []store.Record
	add := func(p transcript.Payload) { records = append(records, eventRecord(time.Now(), scope{}, p)) }
	if r.toSeq != 0 {
		r.event.Rewind = s.log.LastSeq() + 1
		add(transcript.SessionRewound{ToSeq: r.toSeq})
	}
	if add(r.event); r.event.Rewind != 0 {
		s.detach()
		add(transcript.AgentUnbound{Reason: transcript.UnboundRewound})
	}
	s.append(records...)
	if r.event.Action == transcript.ActionRewind || r.event.Rewind != 0 {
		s.holdQueue("the session was rewound")
	}
	return s.sync()
}

var inPresentTense = strings.NewReplacer(
	"Rewound ", "This rewinds ", "Reverted changes ", "This reverts changes ", "Brought back ", "This brings back ", " Left ", " It leaves ", "No file changed", "This changes no file")

func (r *restoration) result(dryRun bool) Restored {
	summary := r.event
	if r.toSeq != 0 {
		summary.Rewind = r.toSeq
	}
	if r.Summary = summary.String() + "."; len(r.Files) == 0 && summary.Rewind == 0 {
		r.Summary = "No file changed."
	}
	for _, f := range r.Skipped[:min(len(r.Skipped), 3)] {
		if f.Partly {
			f.Path = "a part of " + f.Path
		}
		r.Summary += fmt.Sprintf(" Left %s alone: %s.", f.Path, f.Reason)
	}
	if more := len(r.Skipped) - 3; more > 0 {
		r.Summary += fmt.Sprintf(" Left %d more alone.", more)
	}
	if dryRun {
		r.Summary = inPresentTense.Replace(r.Summary)
	}
	return r.Restored
}

// noteOf returns what the agent is told of changes that are gone. It quotes no file that may hold what the agent has never seen.
func (s *Session) noteOf(opening, dir string, choices []workspace.Choice) string {
	var b strings.Builder
	pinned := s.pinned()
	for _, c := range choices {
		if c.Hunks = slices.DeleteFunc(slices.Clone(c.Hunks), func(h *workspace.Hunk) bool { return h.State == workspace.Others }); len(c.Hunks) == 0 {
			continue
		}
		if fmt.Fprintf(&b, "\n%s", c.File.Path); c.Status() != workspace.Modified {
			b.WriteString(" (all of its changes)")
			continue
		} else if b.Len() > 4*maxNote || slices.Contains(pinned, c.File.Path) || s.mayQuote(filepath.Join(dir, c.File.Path)) != nil {
			continue
		}
		for _, h := range c.Hunks {
			b.WriteString("\n" + strings.TrimSuffix(text.Ends(h.Diff, 1<<10), "\n"))
		}
	}
	if b.Len() == 0 {
		return ""
	}
	return text.Ends(strings.ToValidUTF8(opening+b.String(), "?"), maxNote)
}
