package term

import (
	"math"
	"os"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// Columns returns the width of a terminal. Any other file has no limit.
func Columns(f *os.File) int {
	if columns, _, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 {
		return columns
	}
	return math.MaxInt32
}

// Width returns how many columns a printable line takes.
func Width(line string) (n int) {
	for _, r := range line {
		n += runeWidth(r)
	}
	return n
}

func runeWidth(r rune) int {
	if r <= unicode.MaxASCII {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// fitting returns how many of the runes fit in some columns.
func fitting(runes []rune, columns int) int {
	for i, r := range runes {
		if columns -= runeWidth(r); columns < 0 {
			return i
		}
	}
	return len(runes)
}

// CutEnd shortens a line to some columns, keeping its start.
func CutEnd(line string, columns int) string {
	if Width(line) <= columns {
		return line
	}
	runes := []rune(line)
	return strings.TrimRight(string(runes[:fitting(runes, columns-1)]), " …") + "…"
}

// CutStart shortens a line to some columns, keeping its end, which says most of a path.
func CutStart(line string, columns int) string {
	if Width(line) <= columns {
		return line
	}
	runes := []rune(line)
	backwards := slices.Clone(runes)
	slices.Reverse(backwards)
	return "…" + string(runes[len(runes)-fitting(backwards, columns-1):])
}

// Wrap breaks a line to fit some columns, between words where it can.
func Wrap(line string, columns int) (lines []string) {
	for {
		if len(line) <= columns { // No character is wider than it is long.
			return append(lines, line)
		}
		runes := []rune(line)
		n := max(1, fitting(runes, columns))
		if n >= len(runes) {
			return append(lines, line)
		}
		end := strings.LastIndexByte(string(runes[:n+1]), ' ')
		if end <= 0 {
			end = len(string(runes[:n]))
		}
		lines, line = append(lines, line[:end]), strings.TrimPrefix(line[end:], " ")
	}
}
