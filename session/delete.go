package session

import (
	"github.com/threadls/threadls/transcript"
)

// Delete stops a session, removes it and any kept copy from the store, and
// returns its id. The agents' own files stay, but are no longer listed.
func (m *Manager) Delete(part string) (id string, err error) {
	if id, err = m.Resolve(part); err != nil {
		return "", err
	}
	m.catalog.Look()
	m.dropView(id) // First, or it could be adopted meanwhile.
	if m.store.Has(id) {
		if err := m.session(id).remove(); err != nil {
			return "", err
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
		return "", storeFault(err)
	}
	return id, nil
}
