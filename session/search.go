package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/transcript"
)

// A Search says what to look for, and where.
type Search struct {
	Query string `json:"query"` // Words, "phrases" and prefixes*, all of which one event must have.
	Filter
	SessionID  string    `json:"sessionId,omitempty"` // Only in this session.
	Since      time.Time `json:"since,omitzero"`      // Only events from this time on.
	Until      time.Time `json:"until,omitzero"`      // Only events before this time.
	File       string    `json:"file,omitempty"`      // Only in sessions that read or changed this file or folder. The end of its path is enough.
	PerSession int       `json:"perSession,omitzero"` // The most hits from one session: by default 3, or all with sessionId.
	Redact     bool      `json:"redact,omitzero"`     // Hide keys and tokens in excerpts, as an export does.
}

// A Hit is an event that matches.
type Hit struct {
	SessionID string    `json:"sessionId"` // Its session.
	Seq       int64     `json:"seq"`       // The event.
	Epoch     int       `json:"epoch"`     // The epoch of that seq.
	Excerpt   string    `json:"excerpt"`   // One line around the match.
	At        time.Time `json:"at"`        // The event's time, to the second.
	Title     string    `json:"title"`     // The session's title.
	Agent     string    `json:"agent"`     // The session's agent.
	Cwd       string    `json:"cwd"`       // The session's workspace.
}

// Hits are a page of a search's results.
type Hits struct {
	Hits       []Hit  `json:"hits"`                 // The most recently active session first, and in it the latest event.
	NextCursor string `json:"nextCursor,omitempty"` // Set if there are more.
	Incomplete bool   `json:"incomplete,omitzero"`  // Some history has yet to be indexed; sync waits for that.
	Notice     string `json:"notice,omitempty"`     // Something to tell the user.
}

// A searchCursor is the last hit of a page, and how many its session has given.
type searchCursor struct {
	position string
	seq      int64
	taken    int
}

const maxHits = 1000

// Search finds events in all that was said and done.
func (m *Manager) Search(ctx context.Context, caller Caller, search Search) (page Hits, err error) {
	request := catalog.Request{Since: search.Since, Until: search.Until, Redact: search.Redact}
	if request.Query, err = index.ParseQuery(search.Query); err != nil {
		return page, err
	}
	if search.File != "" {
		request.File = filepath.ToSlash(filepath.Clean(search.File))
	}
	var after searchCursor
	switch _, err := fmt.Sscan(search.Cursor, &after.position, &after.seq, &after.taken); {
	case err != nil && search.Cursor != "":
		return page, fault.New(fault.InvalidInput, "%w", errCursor)
	case search.Limit > maxHits:
		return page, fault.New(fault.TooLarge, "limit is over the most that a page holds, which is %d hits", maxHits)
	case search.PerSession < 0:
		return page, fault.New(fault.InvalidInput, "perSession must not be negative")
	}
	notice, err := m.include(caller)
	if err != nil {
		return page, err
	}
	if search.SessionID != "" {
		if search.SessionID, err = m.Resolve(search.SessionID); err != nil {
			return page, err
		}
		search.All, search.PerSession = true, cmp.Or(search.PerSession, 1<<30)
	}
	matches, err := search.matcher(caller)
	if err != nil {
		return page, err
	}
	err = m.catalog.Search(ctx, request, func(results *catalog.Results) error {
		ids := results.IDs
		if search.SessionID != "" {
			ids = []string{search.SessionID}
		}
		var sessions []*transcript.Session
		err := m.each(ids, func(s *transcript.Session, key string) {
			if matches(s, key) && !s.UpdatedAt.Before(search.Since) && (after.position == "" || position(s) <= after.position) {
				sessions = append(sessions, new(*s))
			}
		})
		if newestFirst(sessions); err == nil {
			page, err = search.collect(results, sessions, after)
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = fault.OfStore(err)
	}
	page.Notice = notice
	return page, err
}

func (search Search) collect(results *catalog.Results, sessions []*transcript.Session, after searchCursor) (Hits, error) {
	page := Hits{Incomplete: results.Incomplete}
	limit := cmp.Or(search.Limit, 20)
	var last searchCursor
	var excerpts []func() string
	defer func() { fillExcerpts(page.Hits, excerpts) }()
	for _, s := range sessions {
		at := searchCursor{position: position(s)}
		if at.position == after.position {
			at = after
		}
		// One hit beyond the page tells whether there is another page.
		hits, err := results.In(s.ID, at.seq, max(0, min(cmp.Or(search.PerSession, 3)-at.taken, limit+1-len(page.Hits))))
		if err != nil {
			return page, err
		}
		for _, hit := range hits {
			if len(page.Hits) == limit {
				page.NextCursor = fmt.Sprintf("%s %d %d", last.position, last.seq, last.taken)
				return page, nil
			}
			page.Hits = append(page.Hits, Hit{s.ID, hit.Seq, s.Epoch, "", hit.At, s.Title, s.Agent, s.Cwd})
			excerpts = append(excerpts, hit.Excerpt)
			at.seq, at.taken = hit.Seq, at.taken+1
			last = at
		}
	}
	return page, nil
}

// fillExcerpts uses several processors, since reading the hits is most of a search.
func fillExcerpts(hits []Hit, excerpts []func() string) {
	var next atomic.Int64
	var reading sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 4, len(hits)) {
		reading.Go(func() {
			for i := next.Add(1) - 1; i < int64(len(hits)); i = next.Add(1) - 1 {
				hits[i].Excerpt = excerpts[i]()
			}
		})
	}
	reading.Wait()
}
