package session

import (
	"os"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/transcript"
)

// Delete stops a session, removes it and any kept copy from the store, and
// returns its id. The agents' own files stay, but are no longer listed.
func (m *Manager) Delete(caller Caller, part string) (id string, err error) {
	if id, err = m.Resolve(part); err != nil {
		return "", err
	}
	m.catalog.Look()
	m.dropView(id) // First, or it could be adopted meanwhile.
	if m.store.Has(id) {
		s := m.session(id)
		if w := s.Info().Worktree; w != nil {
			if _, err := os.Lstat(w.Path); err == nil {
				return "", fault.New(fault.Conflict, "the session has a worktree, %s; bring its changes back if you want them, and discard it first", w.Path)
			}
		}
		if err := s.remove(); err != nil {
			return "", err
		}
		if err := m.snapshots.Release(m.ctx, caller.env(), id); err != nil {
			m.logger.Warn("cannot remove a session's snapshots", zap.String("session", id), zap.Error(err))
		}
	}
	gone, err := m.catalog.Delete(id)
	for _, n := range gone {
		m.dropView(n.ID)
		info := nativeInfo(n)
		info.Status = transcript.StatusDeleted
		m.announce(info)
	}
	if err != nil {
		return "", fault.OfStore(err)
	}
	return id, nil
}
