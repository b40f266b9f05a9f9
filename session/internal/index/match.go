package index

import (
	"context"
	"database/sql"
	"maps"
	"slices"
)

// A pattern is the words from first to last, which are one word or all that have a prefix.
type pattern struct{ first, last string }

// A matcher is a query as the index reads it.
type matcher struct {
	patterns []pattern // All different.
	terms    [][]int   // The pattern of each word of each term.
}

func newMatcher(q Query) (m matcher) {
	for _, t := range q {
		var term []int
		for i, word := range t.words {
			p := pattern{word, word}
			if t.prefix && i == len(t.words)-1 {
				p.last += afterAll
			}
			if !slices.Contains(m.patterns, p) {
				m.patterns = append(m.patterns, p)
			}
			term = append(term, slices.Index(m.patterns, p))
		}
		m.terms = append(m.terms, term)
	}
	return m
}

// A candidate is a session that has every pattern of a matcher. It holds the session's list for each.
type candidate []list

// candidates returns those in a shard by their sessions, as they all were at one time.
func (m matcher) candidates(ctx context.Context, s *shard) (map[int64]candidate, error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }()
	removed, err := readRemovals(tx.Stmt(s.removals))
	if err != nil {
		return nil, err
	}
	blocks, found := tx.Stmt(s.blocks), map[int64]candidate{}
	for i, p := range m.patterns {
		err := p.eachList(blocks, func(segment int64, l list) error {
			return l.each(func(session int64, steps []byte) error {
				c := found[session]
				if c == nil && i > 0 || removed.covers(segment, session) {
					return nil
				} else if c == nil {
					c = make(candidate, len(m.patterns))
					found[session] = c
				}
				c[i] = c[i].append(session, steps)
				return nil
			})
		})
		if maps.DeleteFunc(found, func(_ int64, c candidate) bool { return c[i] == nil }); len(found) == 0 || err != nil {
			return nil, err
		}
	}
	return found, nil
}

// eachList passes visit the lists of a pattern's words in every segment. They are valid only during the call.
func (p pattern) eachList(blocks *sql.Stmt, visit func(segment int64, l list) error) error {
	rows, err := blocks.Query(p.first, p.last)
	if err != nil {
		return err
	}
	return eachRow(rows, func(rows *sql.Rows) error {
		var id, segment int64
		var entries sql.RawBytes
		err := rows.Scan(&id, &segment, &entries)
		for left := block(entries); len(left) > 0 && err == nil; {
			var word []byte
			var l list
			if word, l, left, err = left.cut(); err == nil && p.first <= string(word) && string(word) <= p.last {
				err = visit(segment, l)
			}
		}
		return err
	})
}

// match returns the seqs of a candidate's events that have all the terms, in order.
func (m matcher) match(c candidate) (seqs []int64, err error) {
	for i, term := range m.terms {
		starts, err := c.starts(term)
		var having []int64
		for _, o := range starts {
			if len(having) == 0 || having[len(having)-1] != o.seq() {
				having = append(having, o.seq())
			}
		}
		if i > 0 {
			having = intersect(seqs, having, 0)
		}
		if seqs = having; len(seqs) == 0 || err != nil {
			return nil, err
		}
	}
	return seqs, nil
}

// starts returns where some patterns are in a row, in order.
func (c candidate) starts(term []int) (starts []occurrence, err error) {
	for i, p := range term {
		all := make([]occurrence, 0, len(c[p]))
		err := c[p].each(func(_ int64, steps []byte) (err error) {
			all, err = appendOccurrences(all, steps)
			return err
		})
		if slices.Sort(all); i > 0 {
			all = intersect(starts, all, occurrence(i))
		}
		if starts = all; len(starts) == 0 || err != nil {
			return nil, err
		}
	}
	return starts, nil
}

// intersect keeps the values in a that b has at a distance after them. Both must be sorted.
func intersect[T ~int64](a, b []T, distance T) []T {
	both := a[:0]
	for _, value := range a {
		for len(b) > 0 && b[0] < value+distance {
			b = b[1:]
		}
		if len(b) > 0 && b[0] == value+distance {
			both = append(both, value)
		}
	}
	return both
}
