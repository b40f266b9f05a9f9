package index

import (
	"context"
	"database/sql"
	"math"
	"time"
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
	// If the query is rare, these are the seqs of all its matches, by key. Then
	// a session without any costs nothing.
	seqs map[int64][]int64
}

// Search begins a search among the events from since to until. Either may be zero.
func (x *Index) Search(ctx context.Context, q Query, since, until time.Time) (*Search, error) {
	s := &Search{index: x, match: q.match(), since: since.Unix(), until: math.MaxInt64, seqs: map[int64][]int64{}}
	if !until.IsZero() {
		s.until = until.Unix()
	}
	rare := 1000
	if q.hasPrefix() { // Expanding a prefix costs so much that it is done only once.
		rare = math.MaxInt32
	}
	found := 0
	err := x.each(ctx, "SELECT rowid FROM events WHERE events MATCH ? LIMIT ?", []any{s.match, rare}, func(rows *sql.Rows) error {
		var id int64
		err := rows.Scan(&id)
		s.seqs[id>>seqBits] = append(s.seqs[id>>seqBits], id&maxSeq)
		found++
		return err
	})
	if found == rare {
		s.seqs = nil
	}
	return s, err
}

// In returns at most limit matches in a session, the latest first, from before a seq if that is not zero.
func (s *Search) In(ctx context.Context, key, before int64, limit int) (matches []Match, err error) {
	if before == 0 || before > maxSeq {
		before = maxSeq + 1
	}
	scan := func(rows *sql.Rows) error {
		var m Match
		var at int64
		err := rows.Scan(&m.Seq, &at, &m.Place.Offset, &m.Place.Path)
		m.Seq, m.At = m.Seq&maxSeq, time.Unix(at, 0).UTC()
		matches = append(matches, m)
		return err
	}
	if s.seqs == nil {
		const query = `SELECT id, at, offset, path FROM events CROSS JOIN places ON id = events.rowid
			WHERE events MATCH ? AND events.rowid BETWEEN ? AND ? AND at >= ? AND at < ? ORDER BY events.rowid DESC LIMIT ?`
		err = s.index.each(ctx, query, []any{s.match, key << seqBits, key<<seqBits + before - 1, s.since, s.until, limit}, scan)
		return matches, err
	}
	for seqs := s.seqs[key]; len(seqs) > 0 && len(matches) < limit && err == nil; seqs = seqs[:len(seqs)-1] {
		if seq := seqs[len(seqs)-1]; seq < before {
			const query = "SELECT id, at, offset, path FROM places WHERE id = ? AND at >= ? AND at < ?"
			err = s.index.each(ctx, query, []any{key<<seqBits | seq, s.since, s.until}, scan)
		}
	}
	return matches, err
}

// IsRare reports whether the matches are so few that [Search.Has] knows them all.
func (s *Search) IsRare() bool { return s.seqs != nil }

// Has reports whether a session has a match of a rare query.
func (s *Search) Has(key int64) bool { return s.seqs[key] != nil }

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
