package session

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// Resolve returns the id that is, begins with or ends with the given text. An
// agent's own id for a session of the store stands for that session.
func (m *Manager) Resolve(part string) (id string, err error) {
	if m.store.Has(part) {
		return part, nil
	}
	m.catalog.Look()
	if _, ok := m.catalog.Lookup(part); ok {
		return part, nil
	}
	if owner := m.catalog.Owner(part); owner != "" {
		return owner, nil
	}
	ids, err := m.store.IDs()
	if err != nil {
		return "", fault.OfStore(err)
	}
	for _, n := range m.catalog.Natives() {
		ids = append(ids, n.ID)
	}
	switch matches := matchID(ids, part); len(matches) {
	case 0:
		return "", errUnknownSession(part)
	case 1:
		return matches[0], nil
	default:
		return "", fault.New(fault.InvalidInput, "%q fits %d sessions; give more of the id, as `threadls list --json` shows it", part, len(matches))
	}
}

func errUnknownSession(id string) error {
	return fault.New(fault.NotFound, "there is no session %q; `threadls list --all` shows them", text.Line(id, 80))
}

// matchID returns the id that equals part, or else those that begin or end with it.
func matchID(ids []string, part string) []string {
	if slices.Contains(ids, part) {
		return []string{part}
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		return part == "" || !strings.HasPrefix(id, part) && !strings.HasSuffix(id, part)
	})
}

// Find returns the session that [Manager.Resolve] names.
func (m *Manager) Find(part string) (*Session, error) {
	id, err := m.Resolve(part)
	if err != nil {
		return nil, err
	}
	if n, ok := m.catalog.Lookup(id); ok {
		return m.view(n), nil
	}
	if !m.store.Has(id) {
		return nil, errUnknownSession(part)
	}
	return m.session(id), nil
}

// Conversation returns a whole session as it is now. An agent's own file is streamed from where it lies.
func (m *Manager) Conversation(part string) (transcript.Conversation, error) {
	id, err := m.Resolve(part)
	if err != nil {
		return transcript.Conversation{}, err
	}
	n, ok := m.catalog.Lookup(id)
	if !ok {
		s, err := m.Find(id)
		if err != nil {
			return transcript.Conversation{}, err
		}
		return s.conversation()
	}
	c, err := rollout.Open(n.Path)
	if err != nil {
		return c, errUnreadable(n.Path, err)
	}
	if n.LastSeq > c.Session.LastSeq {
		c.Session = nativeInfo(n)
	}
	c.Session.Epoch, c.Session.ParentID = n.Epoch, n.ParentID
	return c, nil
}
