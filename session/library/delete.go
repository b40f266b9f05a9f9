package library

import (
	"errors"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/transcript"
)

// A Forget removes what the library's owner keeps of a session in the store.
type Forget func(id string) error

// Delete stops a session, removes all that the store has of it, and returns its id.
// The agents' own files stay, but are no longer listed.
func (l *Library) Delete(caller session.Caller, part string, forget Forget) (id string, err error) {
	if id, err = l.Resolve(part); err != nil {
		return "", err
	}
	if l.Store.Has(id) {
		if w := l.Session(id).Info().Worktree; w != nil {
			if _, err := os.Lstat(w.Path); err == nil {
				return "", fault.New(fault.Conflict, "the session has a worktree, %s; bring its changes back if you want them, and discard it first", w.Path)
			}
		}
	}
	// A full disk may refuse the mark, and is just when deleting must work.
	mark := filepath.Join(l.deletingDir(), id)
	if safefile.Mkdir(l.deletingDir()) == nil {
		_ = safefile.Write(mark, nil)
	}
	err = l.erase(caller, id, forget)
	if l.Chores.Context().Err() == nil { // A daemon that stops may have cut it off.
		_ = os.Remove(mark)
	}
	return id, err
}

// deletingDir has an empty file for each session whose delete has begun and not ended.
func (l *Library) deletingDir() string { return filepath.Join(l.Dir, "deleting") }

// FinishDeletes carries out the deletes that an earlier manager was killed in. It
// needs a caller for the environment in which git is found.
func (l *Library) FinishDeletes(caller session.Caller, forget Forget) (err error) {
	safefile.RemoveUnfinished(l.deletingDir())
	marks, _ := os.ReadDir(l.deletingDir())
	if len(marks) == 0 {
		return nil
	}
	err = l.Workspaces.Snapshots.Sweep(l.Chores.Context(), caller.Env)
	for _, mark := range marks {
		failure := l.erase(caller, mark.Name(), forget)
		if failure == nil {
			failure = os.Remove(filepath.Join(l.deletingDir(), mark.Name()))
		}
		err = errors.Join(err, failure)
	}
	return err
}

// erase can be repeated from any point at which it was cut off.
func (l *Library) erase(caller session.Caller, id string, forget Forget) error {
	l.Catalog.Look()
	l.DropMirror(id) // First, or it could be adopted meanwhile.
	if l.Store.Has(id) {
		l.Catalog.Doom(id)
		if err := l.Session(id).Remove(); err != nil {
			return err
		}
	}
	if err := l.Workspaces.Snapshots.Release(l.Chores.Context(), caller.Env, id); err != nil {
		l.Logger.Warn("cannot remove a deleted session's snapshots", zap.Error(err))
	}
	if err := l.Workspaces.DropLeftovers(id); err != nil {
		l.Logger.Warn("cannot remove the files of a deleted session's worktrees", zap.Error(err))
	}
	gone, err := l.Catalog.Delete(id)
	for _, n := range gone {
		l.DropMirror(n.ID)
		info := native.Info(n)
		info.Status = transcript.StatusDeleted
		if l.Roster.Announce(info); n.ID != id {
			err = errors.Join(err, forget(n.ID))
		}
	}
	if err = errors.Join(err, forget(id)); err != nil {
		return fault.OfStore(err)
	}
	return nil
}
