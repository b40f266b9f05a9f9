// Package document keeps the text of the files that an editor has open, and
// knows which of them have unsaved changes. Positions count UTF-16 units.
package document

import (
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/text"
)

// A Document is one version of an open file.
type Document struct {
	URI     string // As the editor spells it.
	Path    string
	Version int32
	Text    string
}

// A Change replaces a range of a document, or without one all of it.
type Change struct {
	Range *protocol.Range `json:"range"`
	Text  string          `json:"text"`
}

// Apply returns s with the change made.
func (c Change) Apply(s string) string {
	if c.Range == nil {
		return c.Text
	}
	start := Offset(s, c.Range.Start)
	return s[:start] + c.Text + s[max(start, Offset(s, c.Range.End)):]
}

// Offset returns where a position is in s. One beyond a line or the text is at its end.
func Offset(s string, p protocol.Position) (offset int) {
	for range p.Line {
		i := strings.IndexByte(s[offset:], '\n')
		if i < 0 {
			return len(s)
		}
		offset += i + 1
	}
	line, units := lineFrom(s, offset), 0
	for i, r := range line {
		if units >= int(p.Character) {
			return offset + i
		}
		units += utf16.RuneLen(r)
	}
	return offset + len(line)
}

func lineFrom(s string, offset int) string {
	line, _, _ := strings.Cut(s[offset:], "\n")
	return strings.TrimSuffix(line, "\r")
}

// Position is the inverse of [Offset].
func Position(s string, offset int) protocol.Position {
	start := strings.LastIndexByte(s[:offset], '\n') + 1
	return protocol.Position{Line: uint32(strings.Count(s[:start], "\n")), Character: uint32(text.UTF16Len(s[start:offset]))}
}

// Range returns the range between two offsets.
func Range(s string, start, end int) protocol.Range {
	return protocol.Range{Start: Position(s, start), End: Position(s, end)}
}

// Line returns the line of a position, and the position's offset in it.
func Line(s string, p protocol.Position) (line string, column int) {
	start := Offset(s, protocol.Position{Line: p.Line})
	return lineFrom(s, start), Offset(s, p) - start
}

// Unix returns s with line feeds alone. Positions stay the same.
func Unix(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// Spell returns s with the line endings of the document.
func (d Document) Spell(s string) string {
	if line, _, _ := strings.Cut(d.Text, "\n"); strings.HasSuffix(line, "\r") {
		return strings.ReplaceAll(Unix(s), "\n", "\r\n")
	}
	return s
}
