package review

import (
	"bytes"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// An edit replaces the lines from start to end of a text.
type edit struct {
	start, end int
	lines      []string
}

// splitLines keeps the line endings, so that joining gives the very bytes.
func splitLines(content []byte) []string { return slices.Collect(strings.Lines(string(content))) }

func isText(content []byte) bool { return !bytes.Contains(content, []byte{0}) }

// diff returns the edits that make b of a, in order. The library gives up after a
// hundred, so the texts are first cut at lines that each has only once.
func diff(a, b []string) (edits []edit) {
	i, j := 0, 0
	for _, anchor := range append(anchors(a, b), [2]int{len(a), len(b)}) {
		if from, to := a[i:anchor[0]], b[j:anchor[1]]; !slices.Equal(from, to) {
			for _, d := range lcs.DiffLines(from, to) {
				edits = append(edits, edit{i + d.Start, i + d.End, to[d.ReplStart:d.ReplEnd]})
			}
		}
		i, j = anchor[0]+1, anchor[1]+1
	}
	return edits
}

// anchors returns the longest run of such lines that are in the same order, as their places in a and in b.
func anchors(a, b []string) (run [][2]int) {
	type use struct{ inA, inB, place int }
	uses := map[string]use{}
	for _, line := range a {
		uses[line] = use{inA: uses[line].inA + 1}
	}
	for j, line := range b {
		uses[line] = use{uses[line].inA, uses[line].inB + 1, j}
	}
	type link struct {
		at       [2]int
		previous *link
	}
	var tails []*link // The end of the best run of each length.
	for i, line := range a {
		if u := uses[line]; u.inA == 1 && u.inB == 1 {
			n, _ := slices.BinarySearchFunc(tails, u.place, func(l *link, place int) int { return l.at[1] - place })
			next := &link{at: [2]int{i, u.place}}
			if n > 0 {
				next.previous = tails[n-1]
			}
			tails = slices.Replace(tails, n, min(n+1, len(tails)), next)
		}
	}
	if len(tails) > 0 {
		for l := tails[len(tails)-1]; l != nil; l = l.previous {
			run = append(run, l.at)
		}
	}
	slices.Reverse(run)
	return run
}

// apply makes edits, which are in order and apart.
func apply(text []string, edits []edit) (result []string) {
	done := 0
	for _, e := range edits {
		result, done = append(append(result, text[done:e.start]...), e.lines...), e.end
	}
	return append(result, text[done:]...)
}

// invert returns the edits that take back those on a text.
func invert(text []string, edits []edit) (inverse []edit) {
	shift := 0
	for _, e := range edits {
		inverse = append(inverse, edit{e.start + shift, e.start + shift + len(e.lines), text[e.start:e.end]})
		shift += e.growth()
	}
	return inverse
}

func (e edit) growth() int { return len(e.lines) - (e.end - e.start) }

// clashes reports whether two edits of one text cannot both be made. Neighbours can.
func (e edit) clashes(f edit) bool {
	unended := func(first, second edit) bool { // A last line with no ending would be joined to the next.
		return first.end == second.start && len(first.lines) > 0 && !strings.HasSuffix(first.lines[len(first.lines)-1], "\n")
	}
	return e.start < f.end && f.start < e.end || e.start == e.end && f.start == f.end && e.start == f.start || unended(e, f) || unended(f, e)
}

// after returns an edit as it is once others have been made to the same text, or false if it clashes with one.
func (e edit) after(others []edit) (moved edit, ok bool) {
	moved = e
	for _, f := range others {
		if f.end <= e.start {
			moved.start, moved.end = moved.start+f.growth(), moved.end+f.growth()
		}
	}
	return moved, !slices.ContainsFunc(others, e.clashes)
}

// mayLieIn reports whether an edit only inserts, at the edge of another that may hold its lines.
func (e edit) mayLieIn(others []edit) bool {
	return e.start == e.end && slices.ContainsFunc(others, func(f edit) bool { return len(f.lines) > 0 && (f.start == e.start || f.end == e.start) })
}

// alike reports whether at least half of the lines of two texts are the same.
func alike(a, b []string) bool {
	count, same := map[string]int{}, 0
	for _, line := range a {
		count[line]++
	}
	for _, line := range b {
		if count[line] > 0 {
			count[line]--
			same++
		}
	}
	return same > 0 && 2*same >= max(len(a), len(b))
}
