package ui

import (
	"strings"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/lspserver/internal/document"
)

// An uncheckedInsert is an addition to a transcript that named no version. Keys
// in the draft below cannot move its place. A change above can, and then it strays.
type uncheckedInsert struct {
	transcript string // What it was to follow.
	text       string
}

// stray returns where the insert is in a file whose transcript has changed. u may be nil.
// A place beyond its line became the end of that, and one beyond the last line a new line.
func (u *uncheckedInsert) stray(file string) (start, end int, found bool) {
	if u == nil || strings.HasPrefix(file, u.transcript) {
		return 0, 0, false
	}
	place := document.Position(u.transcript, len(u.transcript))
	line, at := document.Offset(file, protocol.Position{Line: place.Line}), document.Offset(file, place)
	if strings.HasPrefix(file[at:], u.text) {
		return at, at + len(u.text), true
	}
	if i := strings.Index(file[line:], u.text+"\n"); i >= 0 && line+i <= at {
		return line + i, line + i + len(u.text), true
	}
	above, found := strings.CutSuffix(file, "\n"+u.text+"\n")
	return len(above), len(file) - 1, found && strings.Count(above, "\n") < int(place.Line)
}
