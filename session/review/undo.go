package review

import (
	"context"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// Undo takes back a restore or a discard, or as much of it as was done.
func (s *Session) Undo(ctx context.Context, undoID string, include []string) (wire.Restored, error) {
	release, err := s.Occupy(s.caller, false)
	if err != nil {
		return wire.Restored{}, err
	}
	defer release()
	at, tl, err := s.standing()
	if err != nil {
		return wire.Restored{}, err
	}
	done, err := tl.Restore(undoID)
	if err != nil {
		return wire.Restored{}, err
	}
	if done.Action == timeline.ActionDiscard {
		return s.undoDiscard(ctx, at, tl, done.UndoID)
	}
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionUndo, Undoes: done.UndoID}}
	if done.Action == transcript.ActionRewind && !tl.Undone[done.UndoID] {
		r.event.Rewind = done.Rewind
	}
	if r.event.Rewind != 0 {
		r.event.NoteIfResumed = "The user has undone the rewind of this conversation. Its turns stand again, and so do their changes."
	}
	if r.event.Rewind != 0 && len(s.Info().Background) > 0 {
		return wire.Restored{}, fault.New(fault.Conflict, "the session has a call running in the background; stop the session first")
	}
	if done.Action != transcript.ActionUndo {
		r.event.Base = tl.Bases[done.UndoID]
	}
	if done.From == "" {
		err = s.carryOut(&inspection{dir: at.Dir()}, r)
		return r.result(false), err
	}
	err = s.inspect(context.WithoutCancel(ctx), at, tl, done.Dir, func(in *inspection) error {
		from, hasFrom := in.tree(done.From)
		to, hasTo := in.tree(done.To)
		if !hasFrom || !hasTo {
			return fault.New(fault.NotFound, "the snapshots for that undo have been pruned")
		}
		var err error
		if tl.Here().History.Has(done.UndoID) {
			err = in.compare(weave.Scope{Undo: done.UndoID})
		} else {
			err = in.compareTrees(from, to)
		}
		if err == nil {
			err = in.prepare(r, in.everything(), include, true)
		}
		if err != nil {
			return err
		}
		if redo := done.Action == transcript.ActionUndo && done.Dir == at.Dir(); (done.Note != "" || redo) && r.Files != nil {
			r.event.Note = text.Ends("The user has undone an earlier restore, so these files are again as they were before it: "+strings.Join(r.event.Paths, ", "), maxNote)
		}
		return s.carryOut(in, r)
	})
	return r.result(false), err
}
