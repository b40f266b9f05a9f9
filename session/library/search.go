package library

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A searchCursor is the last hit of a page, and how many its session has given.
type searchCursor struct {
	position string
	seq      int64
	taken    int
}

const maxHits = 1000

// CheckSearch returns the query of a search, unless any of that is wrong. It cleans the search's file.
func CheckSearch(search *wire.Search) (index.Query, error) {
	if search.File != "" {
		search.File = filepath.ToSlash(filepath.Clean(search.File))
	}
	switch {
	case search.Limit > maxHits:
		return nil, fault.New(fault.TooLarge, "limit is over the most that a page holds, which is %d hits", maxHits)
	case search.PerSession < 0:
		return nil, fault.New(fault.InvalidInput, "perSession must not be negative")
	}
	return index.ParseQuery(search.Query)
}

// Search finds events in all that was said and done.
func (l *Library) Search(ctx context.Context, caller session.Caller, search wire.Search) (page wire.Hits, err error) {
	query, err := CheckSearch(&search)
	if err != nil {
		return page, err
	}
	request := catalog.Request{Query: query, Since: search.Since, Until: search.Until, File: search.File, Redact: search.Redact}
	var after searchCursor
	if _, err := fmt.Sscan(search.Cursor, &after.position, &after.seq, &after.taken); err != nil && search.Cursor != "" {
		return page, errCursor
	}
	notice, err := l.include(caller)
	if err != nil {
		return page, err
	}
	if search.SessionID != "" {
		if search.SessionID, err = l.Resolve(search.SessionID); err != nil {
			return page, err
		}
		search.All, search.PerSession = true, cmp.Or(search.PerSession, 1<<30)
	}
	matches, err := Matcher(caller, search.Filter)
	if err != nil {
		return page, err
	}
	last, err := parsePosition(after.position)
	if err != nil {
		return page, err
	}
	err = l.Catalog.Search(ctx, request, func(results *catalog.Results) error {
		ids := results.IDs
		if search.SessionID != "" {
			ids = []string{search.SessionID}
		}
		sessions, err := l.entries(ids, 0, func(s *roster.Summary) bool {
			return matches(s) && s.UpdatedAt >= search.Since.UnixMilli() && roster.OlderFirst(s, last) <= 0
		})
		if err == nil {
			page, err = l.collect(search, results, sessions, after, l.scope(search.SessionID, matches))
		}
		return err
	})
	if err != nil && ctx.Err() == nil {
		err = fault.OfStore(err)
	}
	page.Notice = l.withUnreadable(notice)
	return page, err
}

// scope returns that of a search in one session or, with none, in those that match a filter.
func (l *Library) scope(only string, matches func(*roster.Summary) bool) catalog.Scope {
	return func(id string) (func(int64) bool, bool) {
		found := l.named([]string{id}, matches)
		if len(found) == 0 || only != "" && id != only {
			return nil, false
		}
		return transcript.Conversation{Rewinds: l.Info(found[0]).Rewinds}.TakesBack, true
	}
}

func (l *Library) collect(search wire.Search, results *catalog.Results, sessions iter.Seq[Entry], after searchCursor, scope catalog.Scope) (wire.Hits, error) {
	page := wire.Hits{Incomplete: results.Incomplete}
	limit := cmp.Or(search.Limit, 20)
	var last searchCursor
	var excerpts []func() string
	defer func() { fillExcerpts(page.Hits, excerpts) }()
	for s := range sessions {
		at := searchCursor{position: position(&s.Summary)}
		if at.position == after.position {
			at = after
		}
		// One hit beyond the page tells whether there is another page.
		hits, err := results.In(s.ID, at.seq, max(0, min(cmp.Or(search.PerSession, 3)-at.taken, limit+1-len(page.Hits))), scope)
		if err != nil {
			return page, err
		}
		var info transcript.Session
		if len(hits) > 0 {
			info = l.Info(s)
		}
		for _, hit := range hits {
			if len(page.Hits) == limit {
				page.NextCursor = fmt.Sprintf("%s %d %d", last.position, last.seq, last.taken)
				return page, nil
			}
			page.Hits = append(page.Hits, wire.Hit{
				SessionID: s.ID, Seq: hit.Seq, Epoch: info.Epoch, Kind: hit.Kind, Rewound: transcript.Conversation{Rewinds: info.Rewinds}.TakesBack(hit.Seq),
				At: hit.At, Title: info.Title, Agent: s.Agent, Cwd: s.Cwd,
			})
			excerpts = append(excerpts, hit.Excerpt)
			at.seq, at.taken = hit.Seq, at.taken+1
			last = at
		}
	}
	return page, nil
}

// fillExcerpts uses several processors, since reading the hits is most of a search.
func fillExcerpts(hits []wire.Hit, excerpts []func() string) {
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
