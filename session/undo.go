package session

import (
	"context"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// Undo takes back a restore or a discard, or as much of it as was done.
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
	if done.Action == actionDiscard {
		return s.undoDiscard(ctx, at, tl, done.UndoID)
	}
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionUndo, Undoes: done.UndoID}}
	if done.Action == transcript.ActionRewind && !tl.undone[done.UndoID] {
		r.event.Rewind = done.Rewind
	}
	if r.event.Rewind != 0 && len(s.Info().Background) > 0 {
		return Restored{}, fault.New(fault.Conflict, "the session has a call running in the background; stop the session first")
	}
	if done.Action != transcript.ActionUndo {
		r.event.Base = tl.bases[done.UndoID]
	}
	if done.From == "" {
		err = s.carryOut(&inspection{dir: at.cwd}, r)
		return r.result(false), err
	}
	err = s.inspect(context.WithoutCancel(ctx), at, tl, done.Dir, func(in *inspection) error {
		from, hasFrom := in.tree(done.From)
		to, hasTo := in.tree(done.To)
		if !hasFrom || !hasTo {
			return fault.New(fault.NotFound, "the snapshots for that undo have been pruned")
		}
		var err error
		if tl.here().history.Has(done.UndoID) {
			err = in.compare(workspace.Scope{Undo: done.UndoID})
		} else {
			err = in.compareTrees(from, to)
		}
		if err == nil {
			err = in.prepare(r, in.everything(), include, true)
		}
		if err != nil {
			return err
		}
		if redo := done.Action == transcript.ActionUndo && done.Dir == at.cwd; (done.Note != "" || redo) && r.Files != nil {
			r.event.Note = text.Ends("The user has undone an earlier restore, so these files are again as they were before it: "+strings.Join(r.event.Paths, ", "), maxNote)
		}
		return s.carryOut(in, r)
	})
	return r.result(false), err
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
