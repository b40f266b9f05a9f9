package index

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
)

// A Query is a list of terms, all of which one event must have.
type Query []term

// A term is words in a row. With prefix, the last may go on.
type term struct {
	words  []string
	prefix bool
}

const longestQuery = 1000 // In bytes, as typed.

// ParseQuery reads what a person typed: words, "phrases" and prefixes*. Nothing
// else has a meaning, so no query is malformed.
func ParseQuery(typed string) (q Query, err error) {
	if len(typed) > longestQuery {
		return nil, fault.New(fault.TooLarge, "the query is longer than the limit of %d bytes", longestQuery)
	}
	for rest := strings.TrimSpace(typed); rest != ""; rest = strings.TrimSpace(rest) {
		end := strings.IndexFunc(rest+" ", unicode.IsSpace)
		if closing := strings.IndexByte(rest[1:], '"'); rest[0] == '"' && closing >= 0 {
			end = closing + 2
			end += strings.IndexFunc(rest[end:]+" ", unicode.IsSpace)
		}
		if words := strings.Fields(string(allWords(rest[:end]))); len(words) > 0 {
			q = append(q, term{words, strings.HasSuffix(strings.TrimSuffix(rest[:end], `"`), "*")})
		}
		rest = rest[end:]
	}
	if len(q) == 0 {
		return nil, fault.New(fault.InvalidInput, "the query has no letter or digit to search for")
	}
	return q, nil
}

// An excerpt has this many characters, some of which come before its first term.
const excerptLength, excerptLead = 160, 50

// Excerpt returns one line around the first place in the texts that shows the most terms of q.
func (q Query) Excerpt(texts iter.Seq[string]) string {
	var s string
	at, most := 0, 0
	for candidate := range texts {
		if start, terms := q.densest(candidate); terms > most || s == "" {
			s, at, most = candidate, start, terms
		}
		if most == len(q) {
			break
		}
	}
	if most == 0 {
		return text.Line(s, excerptLength)
	}
	lead := text.Tail(s[strings.LastIndexByte(s[:at], '\n')+1:at], excerptLead)
	if len(lead) >= excerptLead-3 {
		_, lead, _ = strings.Cut(lead, " ")
		lead = "…" + lead
	}
	return text.Line(lead+text.Head(s[at:], 8*excerptLength), excerptLength)
}

// densest returns the first place in s from which an excerpt would show the most terms, and how many.
func (q Query) densest(s string) (best, most int) {
	const reach = excerptLength - excerptLead
	next := make([]int, len(q)) // Where each term comes next, or len(s).
	for i, t := range q {
		next[i] = t.find(s, 0)
	}
	for {
		at, near, left := slices.Min(next), 0, 0
		for i, start := range next {
			if start < len(s) {
				if left++; start == at || start+len(q[i].words[0]) <= at+reach {
					near++
				}
			}
		}
		if near > most {
			best, most = at, near
		}
		if most >= left {
			return best, most
		}
		i := slices.Index(next, at)
		_, _, end := appendWord(nil, s, at)
		next[i] = q[i].find(s, end)
	}
}

// find returns where the term first begins in s from a position on, or len(s).
func (t term) find(s string, from int) int {
	var word []byte
	for candidate := -1; from < len(s); {
		if from > candidate {
			candidate = from + mayBegin(s[from:], t.words[0])
			from += strings.LastIndexAny(s[from:candidate], " \n") + 1
		}
		first, next := -1, from
		for n, want := range t.words {
			var start int
			if word, start, next = appendWord(word[:0], s, next); n == 0 {
				first, from = start, next
			}
			last := n == len(t.words)-1
			if len(word) <= len(want) || string(word[:len(want)]) != want || len(word) > len(want)+1 && (!last || !t.prefix) {
				break
			} else if last {
				return first
			}
		}
	}
	return len(s)
}

// mayBegin returns a place in s before which a word does not begin. It is much
// quicker than splitting s, and leaves all that is beyond ASCII to that.
func mayBegin(s, word string) int {
	if len(word) < 2 || lowered[word[0]] == 0 || lowered[word[1]] == 0 {
		return 0
	}
	for i := range len(s) - 1 {
		if s[i]|s[i+1] >= utf8.RuneSelf || lowered[s[i]] == word[0] && lowered[s[i+1]] == word[1] {
			return i
		}
	}
	return len(s)
}
