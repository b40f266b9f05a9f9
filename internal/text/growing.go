package text

import "strings"

// Growing is a text that arrives in pieces. Unlike a [strings.Builder] it shares
// its first piece, which may be the whole and very long. It must not be copied.
type Growing struct {
	first string
	all   strings.Builder
}

// Add appends a piece.
func (g *Growing) Add(piece string) {
	if g.String() == "" {
		g.first = piece
		return
	}
	g.all.WriteString(g.first)
	g.all.WriteString(piece)
	g.first = ""
}

// String returns the text so far, without copying it.
func (g *Growing) String() string {
	if g.all.Len() == 0 {
		return g.first
	}
	return g.all.String()
}
