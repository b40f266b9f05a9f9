package index

import (
	"hash/crc32"
	"iter"
	"math"
	"slices"
)

// A batch gathers text in memory until it is written as a segment. It notes the words in the order
// in which they come, and sorts them at the end. Adding each to its list would miss the processor's cache far more often.
type batch struct {
	dictionary dictionary
	numbers    []int32 // Of all the words, run after run.
	runs       []run

	words []byte // These two are buffers for add.
	ends  []int
}

// A run is words in a row in one event.
type run struct {
	session int64
	first   occurrence
	count   int
}

// A spot is an occurrence in half the room.
type spot struct{ run, offset uint16 }

// These bound a batch's memory to about 30 MB, and keep a [spot] in range.
const (
	runSize       = 16 << 10 // In bytes of words.
	mostRuns      = math.MaxUint16
	mostWords     = 2_300_000
	mostDifferent = 60_000
	mostUnique    = 10_000 // If words hardly recur, as in a list of hashes, a larger batch would save nothing.
)

func (b *batch) isFull() bool {
	different := len(b.dictionary.words)
	return len(b.runs) >= mostRuns || len(b.numbers) >= mostWords || different >= mostDifferent ||
		different >= mostUnique && 2*different > len(b.numbers)
}

// has reports whether the batch has any word of a session.
func (b *batch) has(key int64) bool {
	return slices.ContainsFunc(b.runs, func(r run) bool { return r.session == key%ShardKeys })
}

// A tally sums up the words of an event so far.
type tally struct {
	count, size int
	digest      uint32
}

// add adds one run of an event, from position i of a text on, and returns where that ends. The batch must not be full.
func (b *batch) add(key, seq int64, sum *tally, text string, i int) int {
	words, ends := b.words[:0], b.ends[:0]
	for i < len(text) && len(words) < runSize {
		start := len(words)
		if words, _, i = appendWord(words, text, i); len(words) > start {
			ends = append(ends, len(words))
		}
	}
	if len(b.numbers)+len(ends) > cap(b.numbers) { // Append grows a large slice in small steps.
		b.numbers = slices.Grow(b.numbers, len(ends)+min(3*len(b.numbers), mostWords-len(b.numbers)+runSize))
	}
	start := 0
	for _, end := range ends { // In a loop of their own, the lookups wait for memory together.
		b.numbers, start = append(b.numbers, b.dictionary.number(words[start:end-1])), end
	}
	if len(ends) > 0 {
		b.runs = append(b.runs, run{key % ShardKeys, occurrenceAt(seq, int64(sum.count)), len(ends)})
	}
	*sum = tally{sum.count + len(ends), sum.size + len(words), crc32.Update(sum.digest, crc32.IEEETable, words)}
	b.words, b.ends = words, ends
	return i
}

// lists yields each word in ascending order, with its list, which is valid only until the next.
func (b *batch) lists() iter.Seq2[string, list] {
	return func(yield func(string, list) bool) {
		// This is a counting sort. next has where each word's next spot goes, and so in the end where its spots end.
		sorted, next := b.dictionary.sorted(), make([]int32, len(b.dictionary.words))
		for _, n := range b.numbers {
			next[n]++
		}
		var total int32
		for _, word := range sorted {
			next[word.number], total = total, total+next[word.number]
		}
		spots, numbers := make([]spot, total), b.numbers
		for i, r := range b.runs {
			for offset, n := range numbers[:r.count] {
				spots[next[n]] = spot{uint16(i), uint16(offset)}
				next[n]++
			}
			numbers = numbers[r.count:]
		}
		var l list
		var steps []byte
		var start int32
		for _, word := range sorted {
			l = l[:0]
			for left := spots[start:next[word.number]]; len(left) > 0; {
				session := b.runs[left[0].run].session
				steps, left = b.appendSteps(steps[:0], session, left)
				l = l.append(session, steps)
			}
			if start = next[word.number]; !yield(b.dictionary.words[word.number], l) {
				return
			}
		}
	}
}

// appendSteps appends those to the first spots, as far as they are in one session, and returns the other spots.
func (b *batch) appendSteps(steps []byte, session int64, spots []spot) ([]byte, []spot) {
	var from occurrence
	for i, s := range spots {
		r := &b.runs[s.run]
		if r.session != session {
			return steps, spots[i:]
		}
		to := r.first + occurrence(s.offset)
		steps, from = appendStep(steps, from, to), to
	}
	return steps, nil
}

// reset empties the batch.
func (b *batch) reset() {
	b.dictionary, b.numbers, b.runs = dictionary{}, b.numbers[:0], b.runs[:0]
}
