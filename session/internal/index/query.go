package index

import (
	"slices"
	"strings"
	"unicode"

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

// ParseQuery reads what a person typed: words, "phrases" and prefixes*. Nothing
// else has a meaning, so no query is malformed.
func ParseQuery(typed string) (q Query, err error) {
	const longest = 1000
	if len(typed) > longest {
		return nil, fault.New(fault.TooLarge, "the query is longer than the limit of %d bytes", longest)
	}
	for rest := strings.TrimSpace(typed); rest != ""; rest = strings.TrimSpace(rest) {
		end := strings.IndexFunc(rest+" ", unicode.IsSpace)
		if closing := strings.IndexByte(rest[1:], '"'); rest[0] == '"' && closing >= 0 {
			end = closing + 2
			end += strings.IndexFunc(rest[end:]+" ", unicode.IsSpace)
		}
		if words := strings.Fields(string(appendWords(nil, rest[:end]))); len(words) > 0 {
			q = append(q, term{words, strings.HasSuffix(strings.TrimSuffix(rest[:end], `"`), "*")})
		}
		rest = rest[end:]
	}
	if len(q) == 0 {
		return nil, fault.New(fault.InvalidInput, "the query has no letter or digit to search for")
	}
	return q, nil
}

// match returns the query in the syntax of FTS5. Words hold no quotes.
func (q Query) match() string {
	var b strings.Builder
	for _, t := range q {
		b.WriteString(`"` + strings.Join(t.words, " ") + `"`)
		if t.prefix {
			b.WriteByte('*')
		}
		b.WriteByte(' ')
	}
	return b.String()
}

func (q Query) hasPrefix() bool {
	return slices.ContainsFunc(q, func(t term) bool { return t.prefix })
}

// Excerpt returns one line around the first term of q that the texts hold.
func (q Query) Excerpt(texts []string) string {
	const before, length = 50, 160
	for _, t := range q {
		for _, s := range texts {
			at := t.find(s)
			if at < 0 {
				continue
			}
			lead := text.Tail(s[strings.LastIndexByte(s[:at], '\n')+1:at], before)
			if len(lead) >= before-3 {
				_, lead, _ = strings.Cut(lead, " ")
				lead = "…" + lead
			}
			return text.Line(lead+text.Head(s[at:], 8*length), length)
		}
	}
	return text.Line(strings.Join(texts[:min(1, len(texts))], ""), length)
}

// find returns where the term begins in s, or -1.
func (t term) find(s string) int {
	var word []byte
	for from := 0; from < len(s); {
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
	return -1
}
