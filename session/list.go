package session

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// Filter selects sessions.
type Filter struct {
	Cwd    string `json:"cwd,omitempty"`    // Only this folder's repository, with its subfolders and worktrees. By default the client's workspace.
	All    bool   `json:"all,omitzero"`     // Every repository.
	Agent  string `json:"agent,omitempty"`  // Only this agent's sessions.
	Limit  int    `json:"limit,omitzero"`   // By default 100 sessions, or 20 hits.
	Cursor string `json:"cursor,omitempty"` // The nextCursor of the page before.
}

const positionTime = "20060102T150405.000"

// position sorts as a list does, and so serves as its cursor.
func position(s *transcript.Session) string {
	return s.UpdatedAt.UTC().Format(positionTime) + "_" + s.ID
}

var errCursor = errors.New("the cursor is not one that this command returned")

// matcher checks f, and returns its test for a session with the given project
// key. A session that cannot be read is in every scope, since its folder is unknown.
func (f Filter) matcher(caller Caller) (func(s *transcript.Session, key string) bool, error) {
	if f.Limit < 0 {
		return nil, fault.New(fault.InvalidInput, "limit must not be negative")
	}
	if _, err := time.Parse(positionTime, text.Head(f.Cursor, len(positionTime))); f.Cursor != "" && err != nil {
		return nil, fault.New(fault.InvalidInput, "%w", errCursor)
	}
	var scope project.Project
	if !f.All {
		scope = project.Find(caller.env().Expand(caller.Dir, f.Cwd), caller.env())
	}
	return func(s *transcript.Session, key string) bool {
		return (f.All || s.Agent == "" || scope.Holds(key, s.Cwd)) && (f.Agent == "" || f.Agent == s.Agent)
	}, nil
}

// each visits the sessions with the given ids, or with nil all. The session is valid only during the visit.
func (m *Manager) each(ids []string, visit func(s *transcript.Session, projectKey string)) (err error) {
	var natives []catalog.Native
	if ids == nil {
		// In this order, one that is being adopted is in either or both.
		natives = m.catalog.Natives()
		if ids, err = m.store.IDs(); err != nil {
			return fault.OfStore(err)
		}
	} else {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
			n, ok := m.catalog.Lookup(id)
			if ok {
				natives = append(natives, n)
			}
			return ok
		})
	}
	var info transcript.Session
	stored := map[string]bool{}
	for _, id := range ids {
		if m.ifLoaded(id) != nil || m.store.Has(id) {
			var key string
			info, key = m.session(id).listing()
			info.ParentID, stored[id] = m.catalog.Parent(id, info.ParentID), true
			visit(&info, key)
		}
	}
	for _, n := range natives {
		if !stored[n.ID] {
			info = nativeInfo(n)
			visit(&info, "")
		}
	}
	return nil
}

func newestFirst(sessions []*transcript.Session) {
	slices.SortFunc(sessions, func(a, b *transcript.Session) int {
		return cmp.Or(cmp.Compare(b.UpdatedAt.UnixMilli(), a.UpdatedAt.UnixMilli()), cmp.Compare(b.ID, a.ID))
	})
}

// A Listing is a page of sessions.
type Listing struct {
	Sessions   []transcript.Session `json:"sessions"`             // One that cannot be read is in every list, as broken.
	NextCursor string               `json:"nextCursor,omitempty"` // Set if there are more.
	Notice     string               `json:"notice,omitempty"`     // Something to tell the user.
}

// List returns a page of sessions, the most recently active first: the
// subagents of a parent if one is named, and otherwise those that have none.
func (m *Manager) List(caller Caller, f Filter, parent string) (page Listing, err error) {
	if parent != "" {
		if parent, err = m.Resolve(parent); err != nil {
			return page, err
		}
		f.All = true
	}
	matches, err := f.matcher(caller)
	if err != nil {
		return page, err
	}
	if page.Notice, err = m.include(caller); err != nil {
		page.Notice = "The agents' own history may be missing: " + err.Error()
	}
	m.catalog.Look()
	var found []*transcript.Session
	subagents := map[string]int{}
	err = m.each(nil, func(s *transcript.Session, key string) {
		if s.ParentID != "" {
			subagents[s.ParentID]++
		}
		if s.ParentID == parent && matches(s, key) && (f.Cursor == "" || position(s) < f.Cursor) {
			found = append(found, new(*s))
		}
	})
	newestFirst(found)
	if limit := cmp.Or(f.Limit, 100); len(found) > limit {
		found, page.NextCursor = found[:limit], position(found[limit-1])
	}
	for _, s := range found {
		s.Subagents = subagents[s.ID]
		page.Sessions = append(page.Sessions, *s)
	}
	return page, err
}
