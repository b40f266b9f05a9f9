package library

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/price"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/ledger"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/wire"
)

// Usage reports the model calls of all history. It waits until that is read.
func (l *Library) Usage(ctx context.Context, caller session.Caller, asked wire.UsageQuery) (wire.UsageReport, error) {
	report, err := l.Report(caller, asked, func(q *ledger.Query) ([]ledger.Account, error) {
		if err := l.Include(caller); err != nil {
			return nil, err
		}
		if q.KeyOf = func(id string) string { return l.rootOf(id).ID }; q.By == wire.ByProject {
			q.KeyOf = l.projectFinder(caller.Env)
		}
		accounts, err := l.Catalog.Accounts(ctx)
		return accounts, cmp.Or(ctx.Err(), fault.OfStore(err))
	}, func(id string) string {
		found := l.named([]string{id}, func(*roster.Summary) bool { return true })
		if len(found) == 0 {
			return ""
		}
		return l.Info(found[0]).Title
	})
	if missing := l.Catalog.Unreadable(); missing != "" {
		report.Notes = append(report.Notes, missing)
	}
	return report, err
}

// Report prices and words some history's model calls. read returns its accounts, and sets the query's KeyOf. titleOf takes a session's id.
func (l *Library) Report(caller session.Caller, asked wire.UsageQuery, read func(*ledger.Query) ([]ledger.Account, error), titleOf func(string) string) (report wire.UsageReport, err error) {
	q, err := checkQuery(asked, caller.Env)
	if err != nil {
		return report, fault.New(fault.InvalidInput, "%w", err)
	}
	user, err := l.UserConfig(caller.Env) // It may have prices, without which the estimate would be wrong.
	if err != nil {
		return report, err
	}
	accounts, err := read(&q)
	if err != nil {
		return report, err
	}
	q.Prices = user.PriceTable()
	report = wire.UsageReport{By: q.By, TimeZone: q.Zone.String(), PricesDate: price.Date}
	report.Rows, report.Total = ledger.Report(accounts, q)
	for i, row := range report.Rows {
		report.Rows[i].Label = labelOf(q.By, row.Key, caller.Env, titleOf)
	}
	if asked.Table {
		report.Table = ledger.Table(report)
	}
	report.Notes = notesOn(report.Total, len(user.Prices) > 0)
	return report, nil
}

// UserConfig returns the user's configuration without looking for agents, which would cost more than most commands.
func (l *Library) UserConfig(env environ.Env) (config.Config, error) {
	user, err := l.Setups.Config(env.Without("PATH"))
	if err != nil {
		_, informed := l.Setups.Config(env)
		err = cmp.Or(informed, err)
	}
	return user, err
}

func checkQuery(asked wire.UsageQuery, env environ.Env) (q ledger.Query, err error) {
	q = ledger.Query{By: cmp.Or(asked.By, wire.ByDay), Agent: asked.Agent, Zone: env.Zone()}
	if !slices.Contains(wire.UsageGroupings(asked.Archive), q.By) {
		return q, fmt.Errorf("usage cannot be grouped by %q, only by: %s", text.Line(string(q.By), 80), text.List(wire.UsageGroupings(asked.Archive)))
	}
	if asked.TimeZone != "" {
		if q.Zone, err = environ.LoadZone(asked.TimeZone); err != nil {
			return q, err
		}
	}
	now := time.Now().In(q.Zone)
	if days, ok := text.ParseDays(asked.Since); ok { // A table of days should not begin with part of one.
		q.Since = text.StartOfDay(now, 1-max(days, 1), q.Zone)
	} else if q.Since, err = text.ParseTime(asked.Since, now, 0); err != nil {
		return q, fmt.Errorf("since: %w", err)
	}
	if q.Until, err = text.ParseTime(asked.Until, now, 1); err != nil {
		return q, fmt.Errorf("until: %w", err)
	}
	if !q.Until.IsZero() && !q.Until.After(q.Since) {
		return q, fmt.Errorf("until, %s, is before since, %s", asked.Until, asked.Since)
	}
	return q, nil
}

// rootOf returns the session in which a subagent's work began, or the session itself.
func (l *Library) rootOf(id string) roster.Summary {
	const deepest = 16 // Files may name each other as parents.
	root := roster.Summary{ID: id}
	for range deepest {
		if n, ok := l.Catalog.Lookup(id); ok {
			root = roster.Summary{ID: id, ParentID: n.ParentID, Cwd: n.Cwd}
		} else if s, ok := l.Roster.Summary(id); ok {
			root = s
		}
		if id = l.parentOf(&root); id == "" {
			break
		}
	}
	return root
}

// projectFinder returns a function that gives a session's project: its repository's main worktree, or else its folder.
func (l *Library) projectFinder(env environ.Env) func(id string) string {
	byFolder := map[string]string{"": ""}
	return func(id string) string {
		s := l.rootOf(id)
		if _, known := byFolder[s.Cwd]; !known && s.Project == "" {
			byFolder[s.Cwd] = project.KeyOfPast(s.Cwd, env)
		}
		return cmp.Or(s.Project, byFolder[s.Cwd])
	}
}

func labelOf(by wire.UsageGrouping, key string, env environ.Env, titleOf func(string) string) string {
	switch by {
	case wire.ByDay:
		if day, err := time.Parse(time.DateOnly, key); err == nil {
			return day.Format("2006-01-02 Mon")
		}
	case wire.ByProject:
		if rel, err := filepath.Rel(env.Home(), key); err == nil && filepath.IsLocal(rel) {
			key = filepath.Join("~", rel)
		}
	case wire.BySession:
		key = text.ShortID(key) + " " + text.Line(titleOf(key), 60)
	}
	return text.Printable(text.Line(key, 200))
}

func notesOn(total wire.Spent, hasOwnPrices bool) []string {
	estimate := "The cost is an estimate at API prices of " + price.Date
	if hasOwnPrices {
		estimate += " and your own"
	}
	notes := []string{estimate + ". A subscription is not billed that way."}
	if len(total.Unpriced) > 0 {
		notes = append(notes, fmt.Sprintf(`Unpriced, and not in the cost: %s. Give a price under [prices."MODEL"] in the configuration.`,
			text.Printable(text.Line(text.List(total.Unpriced), 400))))
	}
	return notes
}
