package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/journal"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A restoration is a restore while it is planned.
type restoration struct {
	wire.Restored
	event   transcript.RestoreStarted
	toSeq   int64 // If the conversation is rewound.
	plan    weave.Plan
	restore *snapshot.Restore
}

// prepare plans to take back all of some choices that harms nobody's work, and
// of the included files even what does. It checks that all of that can be read.
func (in *inspection) prepare(r *restoration, choices []weave.Choice, include []string, all bool) error {
	included, err := in.named(include)
	if err != nil {
		return err
	}
	var safe []weave.Choice
	for _, c := range choices {
		skip := func(reason string, canChoose, partly bool) {
			r.Skipped = append(r.Skipped, wire.SkippedFile{Path: c.File.Path, Reason: reason, CanChoose: canChoose, Partly: partly})
		}
		if included[c.File] {
			c = c.WithOthers()
		}
		others := !included[c.File] && c.File.Has(weave.Others)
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
	if action := r.event.Action; len(safe) > 0 && (action == transcript.ActionRevert || action == transcript.ActionRewind) {
		in.warnOfApplied()
	}
	if r.Warnings = in.warnings; in.vault == nil {
		return nil
	}
	if r.plan, err = in.Plan(safe, all); err != nil {
		return err
	}
	for _, f := range r.plan.Blocked {
		r.Skipped = append(r.Skipped, wire.SkippedFile{Path: f.Path, Reason: "something that must stay is in its place"})
	}
	for _, c := range r.plan.Done {
		r.Files, r.event.Paths = append(r.Files, wire.RestoredFile{Path: c.File.Path, Status: fileStatuses[c.Status()], ByCommand: c.ByCommand() && !in.unrecorded}), append(r.event.Paths, c.File.Path)
	}
	if r.plan.Tree == in.now {
		return nil
	}
	if r.event.From, r.event.To = in.now.String(), r.plan.Tree.String(); !in.unrecorded {
		r.event.Lines = weave.Lines(r.plan.Done)
	}
	restore, err := in.vault.Prepare(in.dir, in.now, r.plan.Tree)
	r.restore = &restore
	return err
}

// warnOfApplied says that taking work back in a worktree leaves the project's copy of it.
func (in *inspection) warnOfApplied() {
	w := in.Here().Worktree
	for _, r := range slices.Backward(in.Restores) {
		if w != nil && r.Action == transcript.ActionApplyWorktree && !in.Undone[r.UndoID] {
			in.warn("This changes only the session's worktree. What you have brought back to %s stays there; `threadls undo %s --session %s` takes the last of that back.",
				w.Origin, text.ShortID(r.UndoID), text.ShortID(in.SessionID))
			return
		}
	}
}

// everything chooses all changes, reviewed or not.
func (in *inspection) everything() (choices []weave.Choice) {
	for _, f := range in.Files {
		choices = append(choices, in.All(f))
	}
	return choices
}

// carryOut records a restore, so that it can be undone whatever happens next, and then does it.
func (s *Session) carryOut(in *inspection, r *restoration) error {
	if r.restore == nil && r.toSeq == 0 && r.event.Rewind == 0 {
		return nil
	}
	if r.restore != nil {
		if err := errors.Join(in.vault.Keep(s.ID(), in.now), in.vault.Keep(s.ID(), r.plan.Tree), in.vault.Sync()); err != nil {
			return err
		}
	}
	r.event.UndoID, r.event.Dir, r.event.Client = ident.New(), in.dir, s.caller.Name
	if err := s.Change(r.begin); err != nil {
		return err
	}
	r.UndoID = r.event.UndoID
	end := transcript.RestoreCompleted{UndoID: r.UndoID}
	if r.restore != nil {
		written := s.library.Workspaces.Outsiders.Write(r.restore.Paths(), nil) // Another session may have a turn running there.
		if err := r.restore.Run(); err != nil {
			end.Error = fold.CutShort(err.Error(), r.UndoID)
		}
		written()
		s.library.Editors.Touched()
	}
	if err := s.Report("", end); err != nil || end.Error == "" {
		return err
	}
	return fault.New(fault.Conflict, "%s", end.Error)
}

// begin records the start of a restore. A conversation that goes back loses its agent.
func (r *restoration) begin(j *journal.Journal) error {
	if j.State.Info.TurnID != "" { // An agent is not kept from beginning one.
		return fault.New(fault.Conflict, "the agent has just begun a turn by itself; wait for that, or stop the session first")
	}
	var events []transcript.Payload
	if r.toSeq != 0 {
		r.event.Rewind, events = j.Log().LastSeq()+1, append(events, transcript.SessionRewound{ToSeq: r.toSeq})
	}
	if events = append(events, r.event); r.event.Rewind != 0 {
		events = append(events, transcript.AgentUnbound{Reason: transcript.UnboundRewound})
	}
	if err := j.Commit(fold.Scope{}, events...); err != nil || r.event.Action != transcript.ActionRewind && r.event.Rewind == 0 {
		return err
	}
	j.HoldQueue("the session was rewound")
	return j.Sync()
}

var inPresentTense = strings.NewReplacer(
	"Rewound ", "This rewinds ", "Reverted changes ", "This reverts changes ", "Brought back ", "This brings back ", " Left ", " It leaves ", "No file changed", "This changes no file")

func (r *restoration) result(dryRun bool) wire.Restored {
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
