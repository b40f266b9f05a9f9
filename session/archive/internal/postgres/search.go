package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A Search says what to look for, and where.
type Search struct {
	Filter
	Query        index.Query
	Since, Until time.Time // Of an event. Either may be zero.
	PerSession   int
	Limit        int
	After        Cursor
}

// A Cursor is the last hit of a page, and how many its session has given.
type Cursor struct {
	Position
	Seq   int64
	Taken int
}

// A Hit is an event that matches.
type Hit struct {
	Session Session
	Kind    wire.HitKind
	Event   transcript.Event
}

// Search returns hits in the order of their sessions, and in each the latest first.
//
// The newest sessions are asked one by one. They fill a page for a common word, of which the index would list every
// match. A word that they lack is rare enough for that. A phrase may be rare though its words are not, so for one, growing
// rounds go on for as long as they find it.
func (a *Archive) Search(ctx context.Context, s Search) (hits []Hit, err error) {
	var last Position
	hasPhrase := slices.ContainsFunc(texts(s.Query), func(text string) bool { return strings.Contains(strings.TrimSpace(text), " ") })
	for size, isCommon := 24, true; isCommon; size *= 4 {
		var st statement
		scope := fmt.Sprintf("SELECT s.updated_at, s.key FROM threadls.readable s WHERE %s AND %s AND %s %s LIMIT %d",
			st.where("s", s.Filter), st.beyond("<=", s.After.Position), st.beyond("<", last), newestFirst, size)
		round, err := collect(ctx, a, scope, st, pgx.RowToStructByPos[Position])
		if len(round) == 0 {
			return hits, err
		}
		found, err := a.hits(ctx, s, func(st *statement) string {
			return st.beyond("<", last) + " AND " + st.beyond(">=", round[len(round)-1])
		})
		hits, last, isCommon = append(hits, found...), round[len(round)-1], hasPhrase && len(found) > 0
		if s.Limit -= len(found); err != nil || s.Limit == 0 || len(round) < size {
			return hits, err
		}
	}
	more, err := a.hits(ctx, s, func(st *statement) string {
		return fmt.Sprintf("%s AND s.key = ANY (ARRAY(SELECT threadls.sessions_with(%s::text::tsquery)))", st.beyond("<", last), st.arg(textQuery(s.Query, true)))
	})
	return append(hits, more...), err
}

// hits searches the sessions that also meet a condition.
func (a *Archive) hits(ctx context.Context, s Search, among func(*statement) string) ([]Hit, error) {
	var st statement
	// A fork's copies are left to its original, if the search covers that.
	copies := fmt.Sprintf(`CASE WHEN s.copied > 0 AND EXISTS (SELECT FROM threadls.readable o
		WHERE o.id = s.origin AND (o.id <> s.id OR o.copied < s.copied) AND %s) THEN s.copied ELSE 0 END`, st.where("o", s.Filter))
	resumed := "s.key = " + st.arg(s.After.Key)
	matches := fmt.Sprintf("threadls.matches(s.key, nullif(%s, '')::tsquery, %s, %s, CASE WHEN %s THEN %s ELSE %d END, %s, %s, CASE WHEN %[4]s THEN %[9]s ELSE %s::bigint END)",
		st.arg(textQuery(s.Query, false)), st.arg(texts(s.Query)), copies, resumed, st.arg(s.After.Seq), int64(math.MaxInt64),
		st.arg(s.Since), st.arg(cmp.Or(s.Until, time.Now().AddDate(1000, 0, 0))), st.arg(max(0, s.PerSession-s.After.Taken)), st.arg(s.PerSession))
	query := fmt.Sprintf(`SELECT %s, e.kind, e.event FROM (
			SELECT s.*, found FROM (SELECT * FROM threadls.readable s WHERE %s AND %s AND %s %s OFFSET 0) s, LATERAL %s found %[5]s, found DESC LIMIT %[7]s) s,
			LATERAL (SELECT kind, event FROM threadls.events WHERE session = s.key AND seq = s.found OFFSET 0) e %[5]s, found DESC`,
		sessionColumns, st.where("s", s.Filter), st.beyond("<=", s.After.Position), among(&st), newestFirst, matches, st.arg(s.Limit))
	return collect(ctx, a, query, st, func(row pgx.CollectableRow) (hit Hit, err error) {
		var encoded []byte
		err = hit.Session.scan(row, &hit.Kind, &encoded)
		hit.Event = jsonx.Peek[transcript.Event](encoded)
		return hit, err
	})
}

// textQuery returns the words of a query in PostgreSQL's syntax. They hold no quote and no backslash.
// Expanding a prefix costs as much for one session as for all, so it may be left out.
func textQuery(q index.Query, withPrefixes bool) string {
	var lexemes []string
	for words, prefix := range q.Terms {
		for i, word := range words {
			if isPrefix := prefix && i == len(words)-1; !isPrefix {
				lexemes = append(lexemes, "'"+word+"'")
			} else if withPrefixes {
				lexemes = append(lexemes, "'"+word+"':*")
			}
		}
	}
	return strings.Join(lexemes, " & ")
}

// texts returns what the words of a matching event contain.
func texts(q index.Query) (texts []string) {
	for words, prefix := range q.Terms {
		text := " " + strings.Join(words, " ")
		if !prefix {
			text += " "
		}
		texts = append(texts, text)
	}
	return texts
}
