package index

import (
	"database/sql"
	"math/bits"
)

// A merge moves the words of some segments, its sources, into a new one, and drops those
// of removed sessions. It goes in short steps, between which the shard is searched and
// written as usual. A shard has at most one merge under way.

const (
	fewestSources = 4        // Tidying waits until this many segments are of about one size.
	largestMerge  = 16 << 20 // In bytes. This bounds a list, which is read and written whole.
	stepBlocks    = 64       // A step moves about this many blocks, in a few milliseconds.
)

// Tidy merges some of the segments that commits leave behind, each of which slows
// a search a little, and reports whether it found any. Writers leave this for later so
// that their time grows only in proportion to the text. None may be open.
func (x *Index) Tidy() (merged bool, err error) {
	for _, s := range x.all() {
		if s.untidy {
			if s.untidy, err = s.merge((*Writer).alikeSegments); s.untidy || err != nil {
				return s.untidy, err
			}
		}
	}
	return false, nil
}

// alikeSegments returns small segments of about one size, if there are enough to be worth a merge.
func (w *Writer) alikeSegments() (sources []int64) {
	var level, total int
	w.each("SELECT id, size FROM segments ORDER BY size", nil, func(rows *sql.Rows) error {
		var segment int64
		var size int
		err := rows.Scan(&segment, &size)
		now := bits.Len(uint(size/blockSize)) / 2 // Each level is four times the one below.
		if now != level && len(sources) < fewestSources {
			sources, level, total = nil, now, 0
		}
		if now == level && total+size <= largestMerge {
			sources, total = append(sources, segment), total+size
		}
		return err
	})
	if len(sources) < fewestSources {
		return nil
	}
	return sources
}

// merge takes a step in the merge that is under way, or else in one of the sources
// that choose returns. It reports whether there was any.
func (s *shard) merge(choose func(*Writer) []int64) (merged bool, err error) {
	w := s.begin()
	var target, sources int64
	w.scan("SELECT coalesce(max(target), 0), count(target) FROM segments", nil, &target, &sources)
	if sources == 0 {
		chosen := choose(w)
		if len(chosen) == 0 {
			return false, w.Commit()
		}
		target, sources = w.newSegment(), int64(len(chosen))
		for _, source := range chosen {
			w.exec("UPDATE segments SET target = ? WHERE id = ?", target, source)
		}
	}
	// The step ends at a word that takes no source beyond its share of the blocks.
	var through string
	w.scan(`SELECT coalesce(min((SELECT last FROM blocks WHERE segment = segments.id ORDER BY last LIMIT 1 OFFSET ?)), ?)
		FROM segments WHERE target IS NOT NULL`, []any{stepBlocks / sources, afterAll}, &through)
	w.move(through, target)
	if through == afterAll {
		w.exec("DELETE FROM segments WHERE target IS NOT NULL")
	}
	return w.err == nil, w.Commit()
}

// move moves the words of a merge's sources, up to and including one, to its target.
func (w *Writer) move(through string, target int64) {
	var blocks []storedBlock
	w.each(selectBlocks+" AND target IS NOT NULL ORDER BY segments.id", []any{"", through}, func(rows *sql.Rows) error {
		var b storedBlock
		err := rows.Scan(&b.id, &b.segment, &b.entries)
		blocks = append(blocks, b)
		return err
	})
	var removed removals
	if query := w.prepare(selectRemovals); query != nil {
		removed, w.err = readRemovals(query)
	}
	var words dictionary
	var lists []list // By the numbers of their words.
	for _, b := range blocks {
		left := block(b.entries)
		for len(left) > 0 && w.err == nil {
			word, l, rest, err := left.cut()
			if w.err = err; err != nil || string(word) > through {
				break
			}
			n := int(words.number(word))
			if n == len(lists) {
				lists = append(lists, nil)
			}
			left, w.err = rest, l.each(func(session int64, steps []byte) error {
				if !removed.covers(b.segment, session) {
					lists[n] = lists[n].append(session, steps)
				}
				return nil
			})
		}
		switch {
		case w.err != nil:
			return
		case len(left) == 0:
			w.exec("DELETE FROM blocks WHERE id = ?", b.id)
		case through == afterAll: // It has a word that is not UTF-8.
			w.err = errMalformed
		case len(left) < len(b.entries):
			w.exec("UPDATE blocks SET entries = ? WHERE id = ?", []byte(left), b.id)
		}
	}
	w.writeLists(target, func(yield func(string, list) bool) {
		for _, word := range words.sorted() {
			if !yield(words.words[word.number], lists[word.number]) {
				return
			}
		}
	})
}
