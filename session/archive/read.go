package archive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/archive/internal/postgres"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/internal/ledger"
	"github.com/threadls/threadls/session/library"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// mostListed is the most sessions on a page.
const mostListed = 10_000

// scope checks a filter, and returns it with its cursor as the archive takes them.
func scope(caller session.Caller, f wire.Filter) (filter postgres.Filter, after postgres.Cursor, err error) {
	filter = postgres.Filter{Agent: f.Agent, Machine: f.Machine, User: f.User}
	var micros int64
	switch _, err := fmt.Sscan(f.Cursor, &micros, &after.Key, &after.Seq, &after.Taken); {
	case err != nil && f.Cursor != "":
		return filter, after, fault.New(fault.InvalidInput, "the cursor is not one that this command returned")
	case f.Limit < 0:
		return filter, after, fault.New(fault.InvalidInput, "limit must not be negative")
	case f.Busy:
		return filter, after, fault.New(fault.InvalidInput, "the archive does not know which sessions are busy")
	case err == nil:
		after.UpdatedAt = time.UnixMicro(micros)
	}
	if !f.All {
		if filter.Project, err = projectNamed(cmp.Or(f.Cwd, caller.Dir), caller.Dir, caller.Env); err != nil {
			err = fault.New(fault.CodeOf(err), "%w; name a project, or ask for all", err)
		}
	}
	return filter, after, err
}

func cursorAt(c postgres.Cursor) string {
	return fmt.Sprint(c.UpdatedAt.UnixMicro(), c.Key, c.Seq, c.Taken)
}

// named returns the sessions that have the id which is, begins with or ends with a filter's part, the newest first.
func (l link) named(ctx context.Context, f postgres.Filter) (same []postgres.Session, err error) {
	found, err := l.Find(ctx, f, 1000)
	if err != nil {
		return nil, err
	}
	byID := map[string][]postgres.Session{}
	for _, s := range found {
		byID[s.ID] = append(byID[s.ID], s)
	}
	switch {
	case byID[f.Part] != nil:
		return byID[f.Part], nil
	case len(byID) == 1:
		return found, nil
	case len(byID) == 0:
		return nil, fault.New(fault.NotFound, "the archive has no session %q that you may read; `threadls list --archive --all` shows them", text.Line(f.Part, 80))
	}
	return nil, fault.New(fault.InvalidInput, "%q fits %d sessions in the archive; give more of the id, as `threadls list --archive --json` shows it", f.Part, len(byID))
}

func infoOf(s postgres.Session) transcript.Session {
	return transcript.Session{
		ID: s.ID, Agent: s.Agent, Cwd: s.Cwd, Title: s.Title, Status: transcript.StatusIdle, CreatedAt: s.CreatedAt, UpdatedAt: s.UpdatedAt, LastSeq: s.LastSeq, Epoch: 1,
		ModelInUse: s.Model, LastTurn: s.LastTurn, Totals: s.Totals, Cost: s.Totals.Usage.Amount(), ParentID: s.Parent, Rewinds: s.Rewinds, Archived: &s.Archived,
	}
}

// List is [library.Library.List] for the archive.
func (s *Service) List(ctx context.Context, caller session.Caller, f wire.Filter, parentID string) (page wire.Listing, err error) {
	l, err := s.connect(ctx, caller.Env, false)
	if err != nil {
		return page, err
	}
	defer l.Close()
	f.All = f.All || parentID != ""
	filter, after, err := scope(caller, f)
	if err != nil {
		return page, err
	}
	var parent *postgres.Session
	if parentID != "" {
		found, err := l.named(ctx, postgres.Filter{Part: parentID, Machine: f.Machine, User: f.User})
		if err != nil {
			return page, err
		}
		parent = &found[0]
	}
	limit := min(cmp.Or(f.Limit, 100), mostListed)
	found, err := l.List(ctx, filter, parent, after.Position, limit+1)
	if len(found) > limit {
		found, page.NextCursor = found[:limit], cursorAt(postgres.Cursor{Position: found[limit-1].Position()})
	}
	for _, listed := range found {
		info := infoOf(listed.Session)
		info.Subagents = listed.Subagents
		page.Sessions = append(page.Sessions, info)
	}
	return page, err
}

// Search is [library.Library.Search] for the archive.
func (s *Service) Search(ctx context.Context, caller session.Caller, search wire.Search) (page wire.Hits, err error) {
	query, err := library.CheckSearch(&search)
	if err != nil {
		return page, err
	}
	l, err := s.connect(ctx, caller.Env, false)
	if err != nil {
		return page, err
	}
	defer l.Close()
	search.All = search.All || search.SessionID != ""
	filter, last, err := scope(caller, search.Filter)
	if err != nil {
		return page, err
	}
	if search.SessionID != "" {
		found, err := l.named(ctx, postgres.Filter{Part: search.SessionID, Machine: search.Machine, User: search.User})
		if err != nil {
			return page, err
		}
		filter.Key, search.PerSession = found[0].Key, cmp.Or(search.PerSession, 1<<30)
	}
	filter.File, filter.Since = search.File, search.Since
	limit := cmp.Or(search.Limit, 20)
	hits, err := l.Search(ctx, postgres.Search{
		Filter: filter, Query: query, Since: search.Since, Until: search.Until, PerSession: cmp.Or(search.PerSession, 3), Limit: limit + 1, After: last,
	})
	for _, hit := range hits {
		if len(page.Hits) == limit {
			page.NextCursor = cursorAt(last)
			break
		}
		in, e := hit.Session, hit.Event.Entry()
		if search.Redact {
			e = redact.Copy(e)
		}
		page.Hits = append(page.Hits, wire.Hit{
			SessionID: in.ID, Seq: e.Seq, Epoch: 1, Kind: wire.HitKind(text.Line(string(hit.Kind), 20)), Rewound: transcript.Conversation{Rewinds: in.Rewinds}.TakesBack(e.Seq),
			Excerpt: query.Excerpt(slices.Values(index.Texts(e.Payload))), At: e.At.Truncate(time.Second), Title: in.Title, Agent: in.Agent, Cwd: in.Cwd, Archived: &in.Archived,
		})
		if last.Key != in.Key {
			last = postgres.Cursor{Position: in.Position()}
		}
		last.Seq, last.Taken = e.Seq, last.Taken+1
	}
	return page, err
}

// Usage is [library.Library.Usage] for the archive, at this user's prices.
func (s *Service) Usage(ctx context.Context, caller session.Caller, asked wire.UsageQuery) (wire.UsageReport, error) {
	var b books
	report, err := s.library.Report(caller, asked, func(q *ledger.Query) ([]ledger.Account, error) {
		l, err := s.connect(ctx, caller.Env, false)
		if err != nil {
			return nil, err
		}
		defer l.Close()
		spenders, err := l.Spending(ctx, postgres.Filter{Machine: asked.Machine, User: asked.User, Since: q.Since.Truncate(15 * time.Minute)})
		b = openBooks(spenders)
		q.KeyOf = func(account string) string { return b.keyOf(account, q.By) }
		return b.accounts, err
	}, func(id string) string { return b.titles[id] })
	if b.damaged > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("Left out, since their record of calls is damaged or of a newer threadls: %s.", text.Count(b.damaged, "session")))
	}
	return report, err
}

// books are the accounts of some sessions, which are named by their places in the list.
type books struct {
	spenders []postgres.Spender
	accounts []ledger.Account
	titles   map[string]string // By id.
	parents  map[string]string
	damaged  int
}

// openBooks counts a call that several sessions have in the first of them.
func openBooks(spenders []postgres.Spender) books {
	b, seen := books{spenders: spenders, titles: map[string]string{}, parents: map[string]string{}}, map[uint64]bool{}
	type identity struct {
		user string
		postgres.Name
	}
	latest := map[identity]int{} // Machines that share a home folder push the same sessions.
	for i, s := range spenders {
		latest[identity{s.User, s.Name}] = i
	}
	for i, s := range spenders {
		if latest[identity{s.User, s.Name}] != i {
			continue
		}
		b.titles[s.ID], b.parents[s.ID] = s.Title, s.Parent
		modelOf := func(agent string) string { return map[string]string{s.Agent: s.Model}[agent] }
		if l, err := ledger.Read(s.Calls, ledger.Options{SkipDriven: s.Covered, Model: modelOf, Seen: seen}); err != nil {
			b.damaged++
		} else if !l.IsEmpty() {
			b.accounts = append(b.accounts, ledger.Account{ID: strconv.Itoa(i), Ledger: l})
		}
	}
	return b
}

func (b books) keyOf(account string, by wire.UsageGrouping) string {
	const deepest = 16 // Sessions may name each other as parents.
	i, _ := strconv.Atoi(account)
	s := b.spenders[i]
	switch by {
	case wire.ByProject:
		return s.Project
	case wire.ByUser:
		return s.User
	case wire.ByMachine:
		return s.String()
	}
	id := s.ID
	for range deepest {
		id = cmp.Or(b.parents[id], id)
	}
	return id
}
