package session

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/review"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/store"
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
	Summary  string         `json:"summary"`          // All that, in a sentence or two.
}

// A RestoredFile is one whose changes are taken back.
type RestoredFile struct {
	Path   string     `json:"path"`   // Relative to the workspace.
	Status FileStatus `json:"status"` // What had happened to it, so an added file is removed.
}

// A SkippedFile is one that is left alone.
type SkippedFile struct {
	Path      string `json:"path"`      // Relative to the workspace.
	Reason    string `json:"reason"`    // Why.
	CanChoose bool   `json:"canChoose"` // Naming it in include takes it back all the same.
}

// A restoration is a restore while it is planned.
type restoration struct {
	Restored
	event   transcript.RestoreStarted
	toSeq   int64 // If the conversation is rewound.
	plan    review.Plan
	restore *snapshot.Restore
}

// prepare plans to take back all of some choices that harms nobody's work, and
// of the included files even what does. It checks that all of that can be read.
func (in *inspection) prepare(r *restoration, choices []review.Choice, include []string, all bool) error {
	included := map[*review.File]bool{}
	for _, path := range include {
		f, err := in.file(path)
		if err != nil {
			return err
		}
		included[f] = true
	}
	var safe []review.Choice
	for _, c := range choices {
		skip := func(reason string, canChoose bool) {
			r.Skipped = append(r.Skipped, SkippedFile{c.File.Path, reason, canChoose})
		}
		conflict := slices.ContainsFunc(c.Hunks, func(h *review.Hunk) bool { return h.State == review.Conflict }) || r.event.Action == transcript.ActionRewind && c.File.Conflicts()
		switch {
		case !conflict && !slices.ContainsFunc(c.Hunks, func(h *review.Hunk) bool { return h.State == review.Present }):
		case in.isUnsaved(c.File):
			skip("it has unsaved changes in an editor", false)
		case conflict && !included[c.File]:
			skip("the same lines have been changed since", true)
		case c.File.Users && all && !included[c.File]:
			skip("you may have made some of its changes", true)
		default:
			c.Force = conflict
			safe = append(safe, c)
		}
	}
	var err error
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
		r.Files, r.event.Paths = append(r.Files, RestoredFile{c.File.Path, statusOf(c.File)}), append(r.event.Paths, c.File.Path)
	}
	if r.plan.Tree == in.now {
		return nil
	}
	r.event.From, r.event.To = in.now.String(), r.plan.Tree.String()
	restore, err := in.vault.Prepare(in.dir, in.now, r.plan.Tree)
	r.restore = &restore
	return err
}

// everything chooses all hunks, reviewed or not.
func (in *inspection) everything() (choices []review.Choice) {
	for _, f := range in.Files {
		choices = append(choices, review.Choice{File: f, Hunks: f.Hunks})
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
		for _, c := range r.plan.Done { // Another session may have a turn running there.
			s.manager.Saved(filepath.Join(in.dir, c.File.Path))
			if old := c.File.Old; old != nil {
				s.manager.Saved(filepath.Join(in.dir, old.Path))
			}
		}
		if err := r.restore.Run(); err != nil {
			end.Error = cutShort(err.Error(), r.UndoID)
		}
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

func (r *restoration) result() Restored {
	summary := r.event
	if r.toSeq != 0 {
		summary.Rewind = r.toSeq
	}
	if r.Summary = summary.String() + "."; len(r.Files) == 0 && summary.Rewind == 0 {
		r.Summary = "No file changed."
	}
	for _, f := range r.Skipped[:min(len(r.Skipped), 3)] {
		r.Summary += fmt.Sprintf(" Left %s alone: %s.", f.Path, f.Reason)
	}
	if more := len(r.Skipped) - 3; more > 0 {
		r.Summary += fmt.Sprintf(" Left %d more alone.", more)
	}
	return r.Restored
}

// noteOf returns what the agent is told of changes that are gone.
func noteOf(opening string, choices []review.Choice) string {
	var b strings.Builder
	for _, c := range choices {
		if fmt.Fprintf(&b, "\n%s", c.File.Path); c.File.Status() != review.Modified || c.Force {
			b.WriteString(" (all of its changes)")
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

// Revert takes back hunks. One hunk or file is refused if that would harm
// anyone's later work; of all, such files are skipped unless they are included.
func (s *Session) Revert(ctx context.Context, caller Caller, sel Selection, include []string) (Restored, error) {
	if err := sel.check(); err != nil {
		return Restored{}, err
	}
	release, err := s.occupy(caller, false)
	if err != nil {
		return Restored{}, err
	}
	defer release()
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionRevert}}
	err = s.review(context.WithoutCancel(ctx), caller, sel.TurnID, func(in *inspection) error {
		choices, err := in.choose(sel)
		if err == nil {
			err = in.prepare(r, choices, include, sel.All)
		}
		switch {
		case err != nil:
			return err
		case !sel.All && r.Skipped != nil && r.Skipped[0].CanChoose:
			return fault.New(fault.Conflict, "%[1]s is left as it is, because %[2]s; `threadls revert` with --include %[1]s restores the whole file, without your changes", r.Skipped[0].Path, r.Skipped[0].Reason)
		case !sel.All && r.Skipped != nil:
			return fault.New(fault.Conflict, "%s is left as it is, because %s", r.Skipped[0].Path, r.Skipped[0].Reason)
		case !sel.All && r.Files == nil:
			return fault.New(fault.Conflict, "that has been reverted already")
		}
		r.event.HunkIDs = hunkIDs(r.plan.Done)
		r.event.Note = noteOf("The user rejected these changes of yours, and they have been taken back. Do not make them again unless you are asked to.", r.plan.Done)
		return s.carryOut(in, r)
	})
	return r.result(), err
}

// Undo takes back a revert, a rewind or another undo, or as much of it as was done.
func (s *Session) Undo(ctx context.Context, caller Caller, undoID string, include []string) (Restored, error) {
	release, err := s.occupy(caller, false)
	if err != nil {
		return Restored{}, err
	}
	defer release()
	at, tl, err := s.standing(caller)
	if err != nil {
		return Restored{}, err
	}
	done, err := tl.restore(undoID)
	if err != nil {
		return Restored{}, err
	}
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionUndo, Undoes: done.UndoID}}
	if done.Action == transcript.ActionRewind && !tl.undone[done.UndoID] {
		r.event.Rewind = done.Rewind
	}
	if r.event.Rewind != 0 && len(s.Info().Background) > 0 {
		return Restored{}, fault.New(fault.Conflict, "the session has a call running in the background; stop the session first")
	}
	if done.Action == transcript.ActionApplyWorktree {
		r.event.Base = tl.baseBefore(done.UndoID)
	}
	if done.From == "" {
		err = s.carryOut(&inspection{dir: at.cwd}, r)
		return r.result(), err
	}
	err = at.inspect(context.WithoutCancel(ctx), tl, done.Dir, func(in *inspection) error {
		from, hasFrom := in.tree(done.From)
		to, hasTo := in.tree(done.To)
		if !hasFrom || !hasTo {
			return fault.New(fault.NotFound, "the snapshots for that undo have been pruned")
		}
		if err := in.compare([]review.Span{{From: from, To: to}}, nil); err != nil {
			return err
		}
		if err := in.prepare(r, in.everything(), include, true); err != nil {
			return err
		}
		if redo := done.Action == transcript.ActionUndo && done.Dir == at.cwd; (done.Note != "" || redo) && r.Files != nil {
			r.event.Note = text.Ends("The user has undone an earlier restore, so these files are again as they were before it: "+strings.Join(r.event.Paths, ", "), maxNote)
		}
		return s.carryOut(in, r)
	})
	return r.result(), err
}

// restore returns the one with the start or the end of an id.
func (tl timeline) restore(undoID string) (transcript.RestoreStarted, error) {
	var ids []string
	for _, r := range tl.restores {
		ids = append(ids, r.UndoID)
	}
	if matches := matchID(slices.Clone(ids), undoID); len(matches) == 1 {
		return tl.restores[slices.Index(ids, matches[0])], nil
	}
	return transcript.RestoreStarted{}, fault.New(fault.NotFound, "%q is not the id of one revert or rewind of this session", text.Line(undoID, 80))
}
