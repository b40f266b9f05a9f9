// Package secret finds keys, tokens and passwords in text.
//
// One pass looks up every three bytes in a table, and calls the finders that begin
// so. A finder decides from a bounded glance around that place, and the pass goes
// on after what it has found, so the time is linear on any text.
package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync"
)

// A Span is a range of bytes.
type Span struct{ Start, End int }

// glance is how many bytes decide whether a word is a secret.
const glance = 256

// Find returns the secrets in s, in order and apart. It sees through colour codes,
// and finds what is left of a secret before an ellipsis.
func Find(s string) []Span {
	plain, codes := uncoloured(s)
	found := slices.Concat(scan(plain), beforeCuts(plain), nearNames(plain))
	for i, span := range found {
		found[i] = Span{codes.original(span.Start), codes.original(span.End-1) + 1}
	}
	return Merged(found)
}

// Merged sorts spans, and joins those that touch.
func Merged(spans []Span) []Span {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	apart := spans[:0]
	for _, span := range spans {
		if last := len(apart) - 1; last >= 0 && span.Start <= apart[last].End {
			apart[last].End = max(apart[last].End, span.End)
		} else {
			apart = append(apart, span)
		}
	}
	return apart
}

// A scanner is one pass over a text.
type scanner struct {
	s     string
	found []Span
	next  int // Where the pass goes on.
}

// hide notes a secret, unless the range is empty.
func (sc *scanner) hide(start, end int) {
	if start < end {
		sc.found, sc.next = append(sc.found, Span{start, end}), max(sc.next, end)
	}
}

// A finder looks for secrets around a trigger, which is at sc.s[i:].
type finder struct {
	trigger string // Of three bytes or more.
	anyCase bool
	find    func(sc *scanner, i int)
}

// A finderIndex has the finders by a hash of how their trigger begins.
type finderIndex struct {
	group  [1 << 15]uint8 // Into groups; 0 for none.
	groups [][]finder
}

// slot hashes the last three bytes of a window, whatever their case.
func slot(window uint32) uint32 { return (window | 0x202020) << 8 * 0x9e3779b1 >> 17 }

var finders = sync.OnceValue(func() *finderIndex {
	index := &finderIndex{groups: [][]finder{nil}}
	for _, f := range slices.Concat(keyFinders(), formatFinders(), commandFinders(), nameFinders()) {
		group := &index.group[slot(uint32(f.trigger[0])<<16|uint32(f.trigger[1])<<8|uint32(f.trigger[2]))]
		if *group == 0 {
			*group = uint8(len(index.groups))
			index.groups = append(index.groups, nil)
		}
		index.groups[*group] = append(index.groups[*group], f)
	}
	return index
})

func scan(s string) []Span {
	sc, index := scanner{s: s}, finders()
	for i, group := index.next(s, 0); group != nil; i, group = index.next(s, max(i+1, sc.next)) {
		for _, f := range group {
			if there := head(s[i:], len(f.trigger)); sc.next <= i && (there == f.trigger || f.anyCase && strings.EqualFold(there, f.trigger)) {
				f.find(&sc, i)
			}
		}
	}
	return sc.found
}

// next returns the first place from i on at which some finders may apply.
func (index *finderIndex) next(s string, i int) (int, []finder) {
	if i+2 >= len(s) {
		return 0, nil
	}
	window := uint32(s[i])<<8 | uint32(s[i+1])
	for j, c := range []byte(s[i+2:]) {
		window = window<<8 | uint32(c)
		if group := index.group[slot(window)]; group != 0 {
			return i + j, index.groups[group]
		}
	}
	return 0, nil
}
