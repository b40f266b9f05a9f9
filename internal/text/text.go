// Package text shortens untrusted text and makes it safe to show.
package text

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Head returns at most the first n bytes of s, ending at a character.
func Head(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Tail returns at most the last n bytes of s, starting at a character.
func Tail(s string, n int) string {
	if len(s) <= n {
		return s
	}
	start := len(s) - n
	for start < len(s) && !utf8.RuneStart(s[start]) {
		start++
	}
	return s[start:]
}

// Line returns s as one printable line of at most n characters.
func Line(s string, n int) string {
	s = strings.TrimSpace(s)
	head := Head(s, 16*n)
	runes := []rune(strings.Join(strings.Fields(Printable(head)), " "))
	if len(runes) <= n && len(head) == len(s) {
		return string(runes)
	}
	return strings.TrimSpace(string(runes[:min(len(runes), n-1)])) + "…"
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })

// Printable returns s with nothing that a terminal would act on. Colours are
// dropped. Other controls are replaced by visible marks, so that they cannot
// hide part of a command that the user is asked to approve.
func Printable(s string) string {
	if strings.Contains(s, "\x1b[") {
		s = colours().ReplaceAllString(s, "")
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n', r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r), r >= '\u202a' && r <= '\u202e', r >= '\u2066' && r <= '\u2069':
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// UTF16Len counts s in the units that LSP clients use.
func UTF16Len(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// Count returns "1 turn" or "2 turns".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List joins the values of an enumeration for a message.
func List[S ~string](values []S) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return strings.Join(words, ", ")
}

// ShortID returns the end of an id, since UUIDv7s begin alike.
func ShortID(id string) string { return Tail(id, 8) }
