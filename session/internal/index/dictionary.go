package index

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// A dictionary numbers words from 0, in the order in which it meets them.
//
// Indexing looks up every word of the history, and mostly waits for memory in doing so. Most words
// fit in eight bytes, and for those a lookup here reads one cache line, where a map of strings reads three.
type dictionary struct {
	words []string
	short []slot // A hash table with linear probing. Its size is a power of two, and at least half of it is free.
	long  map[string]int32
}

// A slot is free if it has no head.
type slot struct {
	head   head
	number int32
}

// A head is the first bytes of a word, padded with zeros, which no word has. Heads sort as their words do.
type head uint64

const headSize = 8

func headOf(word []byte) head {
	if cap(word) < headSize {
		word = append(make([]byte, 0, headSize), word...)
	}
	return head(binary.BigEndian.Uint64(word[:headSize]) &^ (^uint64(0) >> (8 * uint(len(word)))))
}

// number returns the number of a word, which must not be empty.
func (d *dictionary) number(word []byte) int32 {
	next := int32(len(d.words))
	if len(word) > headSize {
		if n, ok := d.long[string(word)]; ok {
			return n
		} else if d.long == nil {
			d.long = map[string]int32{}
		}
		d.words = append(d.words, string(word))
		d.long[d.words[next]] = next
		return next
	}
	if 2*len(d.words) >= len(d.short) {
		d.grow()
	}
	h := headOf(word)
	s := d.find(h)
	if s.head == 0 {
		*s, d.words = slot{h, next}, append(d.words, string(word))
	}
	return s.number
}

// find returns the slot that has a head, or else the free one that is to have it.
func (d *dictionary) find(h head) *slot {
	const golden = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(uint64(h), golden)
	for i := (high ^ low) * golden >> 32; ; i++ {
		if s := &d.short[i&uint64(len(d.short)-1)]; s.head == h || s.head == 0 {
			return s
		}
	}
}

func (d *dictionary) grow() {
	old := d.short
	d.short = make([]slot, max(256, 2*len(old)))
	for _, s := range old {
		if s.head != 0 {
			*d.find(s.head) = s
		}
	}
}

// sorted returns all the words in ascending order.
func (d *dictionary) sorted() []slot {
	all := make([]slot, len(d.words))
	for n, word := range d.words {
		all[n] = slot{headOf(append(make([]byte, 0, longestWord), word...)), int32(n)}
	}
	slices.SortFunc(all, func(a, b slot) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return strings.Compare(d.words[a.number], d.words[b.number])
	})
	return all
}
