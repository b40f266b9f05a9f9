package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/wire"
)

// A Match is an event that has all the terms of a query.
type Match struct {
	Seq   int64
	At    time.Time
	Place Place
	Kind  wire.HitKind
}

// A Search finds the matches of one query, a session at a time.
type Search struct {
	shards       []*shard
	matcher      matcher
	since, until int64
	common       bool // So many sessions may match that the other shards are surveyed only when asked.

	surveyed   []bool              // By shard.
	candidates map[int64]candidate // By key. Each moves to found when its matches are asked for.
	held       int                 // At most how many bytes those have.
	found      map[int64][]int64   // The row ids of each session's matches, in order.
}

// Search begins a search among the events from since to until. Either may be zero.
func (x *Index) Search(ctx context.Context, q Query, since, until time.Time) (*Search, error) {
	shards := x.all()
	s := &Search{
		shards: shards, matcher: newMatcher(q), since: since.Unix(), until: math.MaxInt64,
		surveyed: make([]bool, len(shards)), candidates: map[int64]candidate{}, found: map[int64][]int64{},
	}
	if !until.IsZero() {
		s.until = until.Unix()
	}
	for n := 0; n < len(shards) && !s.common; n++ {
		var err error
		if s.common, err = s.survey(ctx, n); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// survey finds the candidates in a shard, and reports whether most of its sessions are. Asking
// all sessions one by one then soon fills a page. The number of matches does not
// tell that: it grows with the history, and one session may have them all.
func (s *Search) survey(ctx context.Context, shard int) (most bool, err error) {
	const sample, mostHeld = 24, 16 << 20
	if s.held > mostHeld { // Matches take less memory than the lists that they come from.
		for key := range s.candidates {
			if err := s.resolve(key); err != nil {
				return false, err
			}
		}
		s.held = 0
	}
	candidates, err := s.matcher.candidates(ctx, s.shards[shard])
	if err != nil {
		return false, cmp.Or(ctx.Err(), err)
	}
	s.surveyed[shard] = true
	var last int64
	for session, c := range candidates {
		s.candidates[int64(shard)*ShardKeys+session], last = c, max(last, session)
		for _, l := range c {
			s.held += len(l)
		}
	}
	return len(candidates) >= sample && 2*int64(len(candidates)) > last, nil
}

// resolve finds the matches of a session, if it is a candidate.
func (s *Search) resolve(key int64) error {
	c, ok := s.candidates[key]
	if !ok {
		return nil
	}
	ids, err := s.matcher.match(c)
	if err != nil {
		return err
	}
	for i := range ids {
		ids[i] |= key << seqBits
	}
	delete(s.candidates, key)
	s.found[key] = ids
	return nil
}

// queryIDs runs a query whose result is one JSON array.
func queryIDs(ctx context.Context, query *sql.Stmt, args ...any) (ids []int64, err error) {
	var list []byte
	if err := query.QueryRowContext(ctx, args...).Scan(&list); err != nil {
		return nil, err
	}
	err = jsonx.Unmarshal(list, &ids)
	return ids, err
}

// matching returns the row ids of a session's matches, in order and at any time.
func (s *Search) matching(ctx context.Context, key int64) (ids []int64, err error) {
	if n := ShardOf(key); n < len(s.shards) && !s.surveyed[n] { // A later shard was made after the search began.
		_, err = s.survey(ctx, n)
	}
	if err = cmp.Or(err, ctx.Err(), s.resolve(key)); err != nil {
		return nil, err
	}
	return s.found[key], nil
}

// Digests returns a sum of the words of each match in a session, by seq. A copy of an event has the same.
func (s *Search) Digests(ctx context.Context, key int64) (map[int64]int64, error) {
	ids, err := s.matching(ctx, key)
	if len(ids) == 0 {
		return nil, err
	}
	rows, err := queryIDs(ctx, s.shards[ShardOf(key)].digesting, string(jsonx.MustMarshal(ids)), s.since, s.until, maxSeq)
	digests := make(map[int64]int64, len(rows))
	for _, row := range rows {
		digests[row&maxSeq] = row >> seqBits
	}
	return digests, err
}

// In returns at most limit matches in a session, the latest first, among the seqs that are wanted.
func (s *Search) In(ctx context.Context, key int64, limit int, wanted func(seq int64) bool) (matches []Match, err error) {
	if limit == 0 {
		return nil, nil
	}
	ids, err := s.matching(ctx, key)
	if len(ids) == 0 {
		return nil, err
	}
	shard := s.shards[ShardOf(key)]
	for _, id := range slices.Backward(ids) {
		m := Match{Seq: id & maxSeq}
		if len(matches) == limit {
			break
		} else if !wanted(m.Seq) {
			continue
		}
		var at int64
		var kind int
		if err := shard.placing.QueryRow(id).Scan(&at, &m.Place.Offset, &m.Place.Path, &kind); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		} else if m.At, m.Kind = time.Unix(at, 0).UTC(), kindOf(kind); err == nil && s.since <= at && at < s.until {
			matches = append(matches, m)
		}
	}
	return matches, nil
}

// Keys returns the sessions that may match, or false if they are too many to be worth knowing.
func (s *Search) Keys() (iter.Seq[int64], bool) {
	return slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(s.candidates)), maps.Keys(s.found))), !s.common
}

// Touching returns the keys of the sessions that read or changed a file whose
// path is the given one, ends with it, or lies in a folder that does.
func (x *Index) Touching(ctx context.Context, path string) (map[int64]bool, error) {
	keys := map[int64]bool{}
	const query = "SELECT DISTINCT key FROM touched WHERE instr('/' || path || '/', '/' || trim(?, '/') || '/')"
	return keys, x.each(ctx, query, []any{path}, func(rows *sql.Rows) error {
		var key int64
		err := rows.Scan(&key)
		keys[key] = true
		return err
	})
}
