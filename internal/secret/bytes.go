package secret

import (
	"slices"
	"strings"
)

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLetter(c byte) bool { return isUpper(c &^ 0x20) }
func isAlnum(c byte) bool  { return isLetter(c) || isDigit(c) }

func oneOf(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

// at returns s[i], or a line feed beyond the ends of s.
func at(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return '\n'
	}
	return s[i]
}

func head(s string, n int) string { return s[:min(n, len(s))] }
func tail(s string, n int) string { return s[max(0, len(s)-n):] }

// runEnd returns where the letters, digits and symbols from s[i] on end.
func runEnd(s string, i int, symbols string) int {
	for i < len(s) && (isAlnum(s[i]) || oneOf(s[i], symbols)) {
		i++
	}
	return i
}

// runStart returns where those before s[i] begin, at most reach bytes back.
func runStart(s string, i, reach int, symbols string) int {
	for least := max(0, i-reach); i > least && (isAlnum(s[i-1]) || oneOf(s[i-1], symbols)); {
		i--
	}
	return i
}

// skip returns the first place from i on, within a glance, whose byte is not in set.
func skip(s string, i int, set string) int {
	for most := min(len(s), i+glance); i < most && oneOf(s[i], set); {
		i++
	}
	return i
}

func upTo(s, stops string) string {
	if i := strings.IndexAny(s, stops); i >= 0 {
		return s[:i]
	}
	return s
}

// lineBefore returns the part of its line that precedes s[i], within a glance.
func lineBefore(s string, i int) string {
	before := tail(s[:i], glance)
	return before[strings.LastIndexByte(before, '\n')+1:]
}

// startsWord also accepts what follows an escape such as \n or %3D.
func startsWord(s string, i int) bool {
	return !isAlnum(at(s, i-1)) || at(s, i-2) == '\\' || at(s, i-3) == '%'
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

func all(s string, holds func(byte) bool) bool {
	return !slices.ContainsFunc([]byte(s), func(c byte) bool { return !holds(c) })
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(s, part) })
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func hasAnySuffix(s string, suffixes ...string) bool {
	last := at(s, len(s)-1)
	for _, suffix := range suffixes {
		if suffix[len(suffix)-1] == last && strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}
