package ledger

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
	"unique"

	"github.com/threadls/threadls/internal/price"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// An Account is a session with its ledger.
type Account struct {
	ID string
	*Ledger
}

// A Query says what to report.
type Query struct {
	By           wire.UsageGrouping
	Since, Until time.Time // Either may be zero. Each counts from the start of its quarter of an hour.
	Agent        string    // If set, only its calls.
	Zone         *time.Location
	Prices       price.Table
	// KeyOf returns the project, session, machine or user under which an account counts, in a report by those.
	KeyOf func(id string) string
}

// unknown stands for a name that no record gives.
const unknown = "unknown"

// A cell is the calls of one row that are priced together. A row is named by a day, by a key, or by the tariff.
type cell struct {
	row    int64
	tariff unique.Handle[tariff]
}

// Report sums up accounts. Days are in their order, and other rows begin with the dearest.
func Report(accounts []Account, q Query) (rows []wire.UsageRow, total wire.Spent) {
	cells, keys := gather(accounts, q)
	byKey := map[string]*wire.Spent{}
	// In a fixed order, since the last digits of a sum of floats depend on that.
	for _, c := range slices.SortedFunc(maps.Keys(cells), compareCells) {
		t := c.tariff.Value()
		var key string
		switch q.By {
		case wire.ByDay:
			key = time.Unix(c.row, 0).UTC().Format(time.DateOnly)
		case wire.ByAgent:
			key = t.agent
		case wire.ByModel:
			key = t.model
		default:
			key = keys[c.row]
		}
		if key = cmp.Or(key, unknown); byKey[key] == nil {
			byKey[key] = new(wire.Spent)
		}
		usd, priced := cost(q.Prices, t, *cells[c])
		for _, s := range []*wire.Spent{byKey[key], &total} {
			spend(s, cmp.Or(t.model, unknown), *cells[c], usd, priced)
		}
	}
	for key, s := range byKey {
		rows = append(rows, wire.UsageRow{Key: key, Spent: rounded(*s)})
	}
	slices.SortFunc(rows, func(a, b wire.UsageRow) int {
		if q.By == wire.ByDay {
			return cmp.Compare(a.Key, b.Key)
		}
		return cmp.Or(cmp.Compare(b.Dollars(), a.Dollars()), cmp.Compare(b.InputTokens+b.OutputTokens, a.InputTokens+a.OutputTokens), cmp.Compare(a.Key, b.Key))
	})
	total.CostUSD = new(total.Dollars())
	return rows, rounded(total)
}

func compareCells(a, b cell) int {
	if a.row != b.row {
		return cmp.Compare(a.row, b.row)
	}
	s, t := a.tariff.Value(), b.tariff.Value()
	return cmp.Or(cmp.Compare(s.model, t.model), cmp.Compare(s.agent, t.agent), cmp.Compare(s.band, t.band))
}

// gather adds up the lines that a query covers. It is all the work that grows with the history.
func gather(accounts []Account, q Query) (cells map[cell]*transcript.Usage, keys []string) {
	since, until := int64(math.MinInt64), int64(math.MaxInt64)
	if !q.Since.IsZero() {
		since = floor(q.Since.Unix(), quarter)
	}
	if !q.Until.IsZero() {
		until = floor(q.Until.Unix(), quarter)
	}
	cells, rowOf := map[cell]*transcript.Usage{}, map[string]int64{}
	days := calendar{zone: q.Zone}
	var last cell
	var sum *transcript.Usage
	for _, a := range accounts {
		keyed := q.By == wire.ByDay || q.By == wire.ByAgent || q.By == wire.ByModel
		var c cell
		for i := range a.lines {
			l := &a.lines[i]
			if l.at < since || l.at >= until || q.Agent != "" && l.tariff.Value().agent != q.Agent {
				continue
			}
			if c.tariff = l.tariff; q.By == wire.ByDay {
				c.row = days.dayOf(l.at)
			} else if !keyed {
				key := q.KeyOf(a.ID)
				if c.row, keyed = rowOf[key]; !keyed {
					c.row, keyed = int64(len(keys)), true
					rowOf[key], keys = c.row, append(keys, key)
				}
			}
			if c != last {
				if last, sum = c, cells[c]; sum == nil {
					sum = new(transcript.Usage)
					cells[c] = sum
				}
			}
			*sum = sum.Add(l.used)
		}
	}
	return cells, keys
}

// cost goes by the table, and by the agent's own estimate where the table has no price or the agent has counted no tokens.
func cost(prices price.Table, t tariff, u transcript.Usage) (usd float64, priced bool) {
	model := cmp.Or(t.model, unknown) // The user may price that too.
	if !t.counted || !prices.Has(model) {
		return u.CostUSD, t.estimated
	}
	return prices.CostOfCalls(model, t.band, u)
}

func spend(s *wire.Spent, model string, u transcript.Usage, usd float64, priced bool) {
	s.InputTokens += u.InputTokens
	s.CachedInputTokens += u.CachedInputTokens
	s.CacheWriteTokens += u.CacheWriteTokens
	s.OutputTokens += u.OutputTokens
	if priced {
		s.CostUSD = new(s.Dollars() + usd)
	} else if i, listed := slices.BinarySearch(s.Unpriced, model); !listed {
		s.Unpriced = slices.Insert(s.Unpriced, i, model)
	}
}

// rounded drops the digits that only floats have added.
func rounded(s wire.Spent) wire.Spent {
	if s.CostUSD != nil {
		s.CostUSD = new(math.Round(*s.CostUSD*1e9) / 1e9)
	}
	return s
}
