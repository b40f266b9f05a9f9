package library

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// An Entry is a session of the store or of an agent's own, as far as it takes to choose among them.
type Entry struct {
	roster.Summary
	file *catalog.Native // Set for an agent's own.
}

// Info returns all that a list shows of a session.
func (l *Library) Info(e Entry) transcript.Session {
	if e.file != nil {
		return native.Info(*e.file)
	}
	info := l.Roster.Info(e.ID)
	info.ParentID = l.Catalog.Parent(e.ID, info.ParentID)
	info.Cost = info.Totals.Usage.Amount() // An earlier version's roster has none.
	return info
}

func entryOf(file *catalog.Native) Entry {
	return Entry{roster.Summarise(new(native.Info(*file)), ""), file}
}

// Entries returns the sessions with the given ids, or with nil all, that pass a test, the most recently active first.
// If most is not zero, it returns no more. The test may call the catalog, and nothing else of the store.
func (l *Library) Entries(ids []string, most int, passes func(*roster.Summary) bool) (found []Entry, err error) {
	entries, err := l.entries(ids, most, passes)
	for e := range entries {
		if found = append(found, e); len(found) == most {
			break
		}
	}
	return found, err
}

// entries yields what [Library.Entries] returns, or more. It describes an agent's own session only when that is reached.
func (l *Library) entries(ids []string, most int, passes func(*roster.Summary) bool) (iter.Seq[Entry], error) {
	if ids != nil {
		return slices.Values(l.named(ids, passes)), nil
	}
	files := l.Catalog.Activities() // In this order, one that is being adopted is in either or both.
	if err := l.Scan(); err != nil {
		return slices.Values([]Entry{}), err
	}
	var own []Entry
	taken := map[string]bool{}
	for s := range l.Roster.Newest {
		if passes(s) {
			taken[s.ID] = true
			if own = append(own, Entry{Summary: *s}); len(own) == most {
				break
			}
		}
	}
	slices.SortFunc(files, func(a, b catalog.Activity) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(b.ID, a.ID)) })
	return func(yield func(Entry) bool) {
		left := own
		for _, file := range files {
			found := l.named([]string{file.ID}, passes) // It may have been adopted by now.
			if len(found) == 0 || taken[file.ID] {
				continue
			}
			e := found[0]
			e.UpdatedAt = file.At // Its place, and a cursor after it, must not change meanwhile.
			for ; len(left) > 0 && roster.OlderFirst(&left[0].Summary, &e.Summary) > 0; left = left[1:] {
				if !yield(left[0]) {
					return
				}
			}
			if !yield(e) {
				return
			}
		}
		slices.Values(left)(yield)
	}, nil
}

// named returns the sessions with some ids that pass a test, the most recently active first.
func (l *Library) named(ids []string, passes func(*roster.Summary) bool) (found []Entry) {
	for _, id := range ids {
		var e Entry
		var known bool
		if file, ok := l.Catalog.Lookup(id); ok {
			e, known = entryOf(&file), true
		} else {
			e.Summary, known = l.Roster.Summary(id)
		}
		if known && passes(&e.Summary) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b Entry) int { return roster.OlderFirst(&b.Summary, &a.Summary) })
	return found
}

const positionTime = "20060102T150405.000"

// position returns the cursor of a page that ends with a session.
func position(s *roster.Summary) string {
	return time.UnixMilli(s.UpdatedAt).UTC().Format(positionTime) + "_" + s.ID
}

// parsePosition returns what sorts as the session of a cursor does, or for none as newer than all.
func parsePosition(cursor string) (*roster.Summary, error) {
	when, id, _ := strings.Cut(cursor, "_")
	at, err := time.Parse(positionTime, when)
	if cursor == "" {
		return &roster.Summary{UpdatedAt: math.MaxInt64}, nil
	} else if err != nil {
		return nil, errCursor
	}
	return &roster.Summary{ID: id, UpdatedAt: at.UnixMilli()}, nil
}

var errCursor = fault.New(fault.InvalidInput, "the cursor is not one that this command returned")

// Matcher checks a filter, and returns its test. A session that cannot be read is in every scope, since its folder is unknown.
func Matcher(caller session.Caller, f wire.Filter) (func(*roster.Summary) bool, error) {
	if f.Limit < 0 {
		return nil, fault.New(fault.InvalidInput, "limit must not be negative")
	}
	var scope project.Project
	if !f.All {
		scope = project.Find(caller.Env.Expand(caller.Dir, f.Cwd), caller.Env)
	}
	return func(s *roster.Summary) bool {
		here := f.All || s.Agent == "" || scope.Holds(s.Project, s.Cwd)
		return here && (f.Agent == "" || f.Agent == s.Agent) && (!f.Busy || !s.Idle)
	}, nil
}

// List returns a page of sessions, the most recently active first: the
// subagents of a parent if one is named, and otherwise those that have none.
func (l *Library) List(caller session.Caller, f wire.Filter, parent string) (page wire.Listing, err error) {
	if parent != "" {
		if parent, err = l.Resolve(parent); err != nil {
			return page, err
		}
		f.All = true
	}
	matches, err := Matcher(caller, f)
	if err != nil {
		return page, err
	}
	after, err := parsePosition(f.Cursor)
	if err != nil {
		return page, err
	}
	if page.Notice, err = l.include(caller); err != nil {
		page.Notice = "The agents' own history may be missing: " + err.Error()
	}
	l.Catalog.Look()
	page.Notice = l.withUnreadable(page.Notice)
	limit := cmp.Or(f.Limit, 100)
	found, err := l.Entries(nil, min(limit, math.MaxInt-1)+1, func(s *roster.Summary) bool {
		return (f.Busy && parent == "" || l.parentOf(s) == parent) && matches(s) && roster.OlderFirst(s, after) < 0
	})
	if len(found) > limit {
		found, page.NextCursor = found[:limit], position(&found[limit-1].Summary)
	}
	subagents := l.countSubagents()
	for _, e := range found {
		if info := l.Info(e); info.Agent != "" || l.Store.Has(e.ID) { // It may have been deleted just now.
			info.Subagents = subagents[e.ID]
			page.Sessions = append(page.Sessions, info)
		}
	}
	return page, err
}

func (l *Library) parentOf(s *roster.Summary) string {
	if s.ParentID == "" {
		return ""
	}
	return l.Catalog.Parent(s.ID, s.ParentID)
}

func (l *Library) countSubagents() map[string]int {
	counts := l.Catalog.Subagents()
	for s := range l.Roster.Newest {
		if s.ParentID != "" {
			counts[l.parentOf(s)]++
		}
	}
	return counts
}
