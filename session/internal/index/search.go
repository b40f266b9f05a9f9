package index

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
)

// A Match is an event that has all the terms of a query.
type Match struct {
	Seq   int64
	At    time.Time
	Place Place
}

// A Search finds the matches of one query, a session at a time.
type Search struct {
	index        *Index
	match        string
	since, until int64
	// If the query is rare, these are the row ids of all its matches, by key. Then
	// a session without any costs nothing.
	rare map[int64][]int64
}

// Search begins a search among the events from since to until. Either may be zero.
func (x *Index) Search(ctx context.Context, q Query, since, until time.Time) (*Search, error) {
	s := &Search{index: x, match: q.match(), since: since.Unix(), until: math.MaxInt64, rare: map[int64][]int64{}}
	if !until.IsZero() {
		s.until = until.Unix()
	}
	most := 300
	if q.hasPrefix() { // Expanding a prefix costs so much that it is done only once.
		most = math.MaxInt32
	}
	ids, err := s.ids(ctx, 0, math.MaxInt64, most)
	if len(ids) == most {
		s.rare = nil
		return s, err
	}
	for _, id := range ids {
		s.rare[id>>seqBits] = append(s.rare[id>>seqBits], id)
	}
	return s, err
}

// ids returns the first row ids in a range that match. It asks for them in
// ascending order and as one value, since either other way is several times slower.
func (s *Search) ids(ctx context.Context, first, last int64, limit int) (ids []int64, err error) {
	var list []byte
	if err := s.index.matching.QueryRowContext(ctx, s.match, first, last, limit).Scan(&list); err != nil {
		return nil, err
	}
	err = jsonx.Unmarshal(list, &ids)
	return ids, err
}

// In returns at most limit matches in a session, the latest first, from before a seq if that is not zero.
func (s *Search) In(ctx context.Context, key, before int64, limit int) (matches []Match, err error) {
	ids := s.rare[key]
	if s.rare == nil && limit > 0 {
		if ids, err = s.ids(ctx, key<<seqBits, key<<seqBits|maxSeq, -1); err != nil {
			return nil, err
		}
	}
	for _, id := range slices.Backward(ids) {
		m := Match{Seq: id & maxSeq}
		if len(matches) == limit {
			break
		} else if before != 0 && m.Seq >= before {
			continue
		}
		var at int64
		if err := s.index.placing.QueryRowContext(ctx, id).Scan(&at, &m.Place.Offset, &m.Place.Path); err != nil && !errors.Is(err, sql.ErrNoRows) {
			return nil, err
		} else if m.At = time.Unix(at, 0).UTC(); err == nil && s.since <= at && at < s.until {
			matches = append(matches, m)
		}
	}
	return matches, nil
}

// IsRare reports whether the matches are so few that [Search.Has] knows them all.
func (s *Search) IsRare() bool { return s.rare != nil }

// Has reports whether a session has a match of a rare query.
func (s *Search) Has(key int64) bool { return s.rare[key] != nil }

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
