package index

import "github.com/threadls/threadls/transcript"

// This file lets another index answer a query as this one would.

// Words returns the words of an event in order, with a space before and after each, or "" if it has none.
func Words(p transcript.Payload) string {
	words := []byte{' '}
	for _, text := range Texts(p) {
		words = append(words, allWords(text)...)
	}
	if len(words) == 1 {
		return ""
	}
	return string(words)
}

// Terms yields the words of each term, and whether the last of them may go on.
func (q Query) Terms(yield func(words []string, prefix bool) bool) {
	for _, t := range q {
		if !yield(t.words, t.prefix) {
			return
		}
	}
}
