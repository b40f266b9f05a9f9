// Package library works on the sessions of a store as a whole: it finds, lists and searches them with
// none loaded, and forks, imports, exports and deletes them.
//
// The package must not know how a turn runs, or what a session has changed in its workspace.
package library

import (
	"cmp"
	"context"
	"sync"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/transcript"
)

// A Library is all the sessions of a store, and those in the agents' own files. It is safe for concurrent use.
type Library struct {
	*session.Manager

	moving sync.Mutex // Held while a project's sessions follow it. It comes before their locks.
}

// New returns the library of a manager's store.
func New(m *session.Manager) *Library { return &Library{Manager: m} }

// Watch returns a function that passes on each change to any session from now on, such as a list or a status
// line would show, until ctx ends or send fails. A slow watcher gets only the latest state of each. The function must be called.
func (l *Library) Watch() func(ctx context.Context, send func(transcript.Session) error) {
	return l.Roster.Watch().Run
}

// Resolve returns the id that is, begins with or ends with the given text. An
// agent's own id for a session of the store stands for that session.
func (l *Library) Resolve(part string) (id string, err error) {
	if l.Store.Has(part) {
		return part, nil
	}
	l.Catalog.Look()
	if _, ok := l.Catalog.Lookup(part); ok {
		return part, nil
	}
	if owner := l.Catalog.Owner(part); owner != "" {
		return owner, nil
	}
	if err := l.Scan(); err != nil {
		return "", err
	}
	var ids []string
	for s := range l.Roster.Newest {
		ids = append(ids, s.ID)
	}
	for _, n := range l.Catalog.Activities() {
		ids = append(ids, n.ID)
	}
	switch matches := ident.Match(ids, part); len(matches) {
	case 0:
		return "", cmp.Or(l.errGroup(part), errUnknownSession(part))
	case 1:
		return matches[0], nil
	default:
		return "", fault.New(fault.InvalidInput, "%q fits %d sessions; give more of the id, as `threadls list --json` shows it", part, len(matches))
	}
}

// Has reports whether a whole id is taken, as of the catalog's last look.
func (l *Library) Has(id string) bool {
	_, listed := l.Catalog.Lookup(id)
	return listed || l.Store.Has(id) || l.Catalog.Owner(id) != ""
}

// errGroup returns an error if part names a group of attempts.
func (l *Library) errGroup(part string) error {
	for s := range l.Roster.Newest {
		if s.GroupID != "" && ident.Match([]string{s.GroupID}, part) != nil {
			return fault.New(fault.NotFound, "%s is a group of attempts; name one of its sessions, which `threadls compare %[1]s` shows", text.ShortID(s.GroupID))
		}
	}
	return nil
}

func errUnknownSession(id string) error {
	return fault.New(fault.NotFound, "there is no session %q; `threadls list --all` shows them", text.Line(id, 80))
}

// Find returns the session that [Library.Resolve] names.
func (l *Library) Find(part string) (*session.Session, error) {
	id, err := l.Resolve(part)
	if err != nil {
		return nil, err
	}
	if n, ok := l.Catalog.Lookup(id); ok {
		return l.Mirror(n), nil
	}
	if !l.Store.Has(id) {
		return nil, errUnknownSession(part)
	}
	return l.Session(id), nil
}

// Conversation returns a whole session as it is now. An agent's own file is streamed from where it lies.
func (l *Library) Conversation(part string) (transcript.Conversation, error) {
	id, err := l.Resolve(part)
	if err != nil {
		return transcript.Conversation{}, err
	}
	n, ok := l.Catalog.Lookup(id)
	if !ok {
		s, err := l.Find(id)
		if err != nil {
			return transcript.Conversation{}, err
		}
		return s.Conversation()
	}
	c, err := rollout.Open(n.Path)
	if err != nil {
		return c, native.Unreadable(n.Path, err)
	}
	if n.LastSeq > c.Session.LastSeq {
		c.Session = native.Info(n)
	}
	c.Session.Epoch, c.Session.ParentID = n.Epoch, n.ParentID
	return c, nil
}
