package session

import (
	"errors"
	"os"
	"path/filepath"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/transcript"
)

// A Forget removes what the manager's owner keeps of a session in the store.
type Forget func(id string) error

// Delete stops a session, removes all that the store has of it, and returns its id.
// The agents' own files stay, but are no longer listed.
func (m *Manager) Delete(caller Caller, part string, forget Forget) (id string, err error) {
	if id, err = m.Resolve(part); err != nil {
		return "", err
	}
	if m.store.Has(id) {
		if w := m.session(id).Info().Worktree; w != nil {
			if _, err := os.Lstat(w.Path); err == nil {
				return "", fault.New(fault.Conflict, "the session has a worktree, %s; bring its changes back if you want them, and discard it first", w.Path)
			}
		}
	}
	// A full disk may refuse the mark, and is just when deleting must work.
	mark := filepath.Join(m.deletingDir(), id)
	if safefile.Mkdir(m.deletingDir()) == nil {
		_ = safefile.Write(mark, nil)
	}
	err = m.erase(caller, id, forget)
	if m.ctx.Err() == nil { // A daemon that stops may have cut it off.
		_ = os.Remove(mark)
	}
	return id, err
}

// deletingDir has an empty file for each session whose delete has begun and not ended.
func (m *Manager) deletingDir() string { return filepath.Join(m.dir, "deleting") }

// FinishDeletes carries out the deletes that an earlier manager was killed in. It
// needs a caller for the environment in which git is found.
func (m *Manager) FinishDeletes(caller Caller, forget Forget) (err error) {
	safefile.RemoveUnfinished(m.deletingDir())
	marks, _ := os.ReadDir(m.deletingDir())
	if len(marks) == 0 {
		return nil
	}
	err = m.snapshots.Sweep(m.ctx, caller.env())
	for _, mark := range marks {
		failure := m.erase(caller, mark.Name(), forget)
		if failure == nil {
			failure = os.Remove(filepath.Join(m.deletingDir(), mark.Name()))
		}
		err = errors.Join(err, failure)
	}
	return err
}

// erase can be repeated from any point at which it was cut off.
func (m *Manager) erase(caller Caller, id string, forget Forget) error {
	m.catalog.Look()
	m.dropView(id) // First, or it could be adopted meanwhile.
	if m.store.Has(id) {
		m.catalog.Doom(id)
		if err := m.session(id).remove(); err != nil {
			return err
		}
	}
	if err := m.snapshots.Release(m.ctx, caller.env(), id); err != nil {
		m.logger.Warn("cannot remove a deleted session's snapshots", zap.Error(err))
	}
	gone, err := m.catalog.Delete(id)
	for _, n := range gone {
		m.dropView(n.ID)
		info := nativeInfo(n)
		info.Status = transcript.StatusDeleted
		if m.announce(info); n.ID != id {
			err = errors.Join(err, forget(n.ID))
		}
	}
	if err = errors.Join(err, forget(id)); err != nil {
		return fault.OfStore(err)
	}
	return nil
}
