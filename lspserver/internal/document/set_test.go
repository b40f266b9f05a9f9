package document

import (
	"os"
	"path/filepath"
	"testing"

	"go.lsp.dev/protocol"
)

func TestPositionsCountUTF16(t *testing.T) {
	const s = "a🌱b\r\nc"
	for offset, at := range map[int]protocol.Position{1: {Character: 1}, 5: {Character: 3}, 6: {Character: 4}, 8: {Line: 1}} {
		if Position(s, offset) != at || Offset(s, at) != offset {
			t.Errorf("%d is at %v, and %v at %d", offset, Position(s, offset), at, Offset(s, at))
		}
	}
	if line, text := Offset(s, protocol.Position{Character: 99}), Offset(s, protocol.Position{Line: 9}); line != 6 || text != len(s) {
		t.Errorf("beyond the line is %d, and beyond the text %d", line, text)
	}
}

func TestWhatCountsAsUnsaved(t *testing.T) {
	for name, c := range map[string]struct {
		stored, opened, typed, rewritten string
		unsaved, outdated                bool
	}{
		"as loaded by an editor":  {stored: "\ufeffa\r\nb", opened: "a\nb\n"},
		"in another encoding":     {stored: "caf\xe9", opened: "café"},
		"restored after a crash":  {stored: "a", opened: "ab", unsaved: true},
		"typed in":                {stored: "a", opened: "a", typed: "ab", unsaved: true},
		"only behind its file":    {stored: "a", opened: "a", rewritten: "xyz", outdated: true},
		"read again":              {stored: "a", opened: "a", rewritten: "xyz", typed: "xyz"},
		"changed in both":         {stored: "a", opened: "a", rewritten: "xyz", typed: "ab", unsaved: true, outdated: true},
		"typed in, file the same": {stored: "a", opened: "a", rewritten: "a\n", typed: "ab", unsaved: true},
	} {
		path := filepath.Join(t.TempDir(), "file")
		write := func(content string) {
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		var set Set
		write(c.stored)
		set.Open(Document{Path: path, Text: c.opened})
		if c.rewritten != "" {
			write(c.rewritten)
		}
		if c.typed != "" {
			set.Change(path, 2, []Change{{Text: c.typed}})
		}
		_, unsaved := set.Unsaved(path)
		if outdated := len(set.Outdated()) > 0; unsaved != c.unsaved || outdated != c.outdated || set.Outdated() != nil {
			t.Errorf("%s: unsaved is %v, and outdated %v", name, unsaved, outdated)
		}
	}
}
