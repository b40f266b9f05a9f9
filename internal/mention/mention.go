// Package mention reads and writes the way in which a prompt names a file:
// @a/b.go, @a/b.go:3-9, or @"with a space.go":3.
package mention

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A Mention names a file, or lines of it counted from 1.
type Mention struct {
	Path               string
	StartLine, EndLine int
}

// String returns the mention as it is typed.
func (m Mention) String() string {
	s := "@" + m.Path
	if found := Find(s); len(found) != 1 || found[0].Path != m.Path {
		s = `@"` + m.Path + `"`
	}
	switch {
	case m.EndLine > m.StartLine:
		return fmt.Sprintf("%s:%d-%d", s, m.StartLine, m.EndLine)
	case m.StartLine > 0:
		return fmt.Sprintf("%s:%d", s, m.StartLine)
	}
	return s
}

var pattern = sync.OnceValue(func() *regexp.Regexp {
	// The path is as short as it can be, so that the punctuation of a sentence is not part of it.
	return regexp.MustCompile(`(?:^|[\s(])@(?:"([^"\n]+)"|(\S+?))(?::(\d{1,9})(?:-(\d{1,9}))?)?[.,;:!?)]*(?:\s|$)`)
})

// Find returns what looks like a mention in a prompt. The files need not exist.
func Find(prompt string) (mentions []Mention) {
	for strings.Contains(prompt, "@") {
		at := pattern().FindStringSubmatchIndex(prompt)
		if at == nil {
			break
		}
		group := func(n int) string { return prompt[max(0, at[2*n]):max(0, at[2*n+1])] }
		m := Mention{Path: group(1) + group(2)}
		m.StartLine, _ = strconv.Atoi(group(3))
		m.EndLine, _ = strconv.Atoi(group(4))
		mentions, prompt = append(mentions, m), prompt[at[1]:]
	}
	return mentions
}

// Escape returns text that mentions nothing, for a prompt that quotes what the user did not write.
func Escape(s string) string {
	if Find(s) == nil {
		return s
	}
	return strings.ReplaceAll(s, "@", `\@`)
}
