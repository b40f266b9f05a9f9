package ui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/lspserver/internal/document"
)

// reloadWhenTouched has open buffers show what agents have written to their files.
func (u *UI) reloadWhenTouched() {
	for {
		select {
		case <-u.ctx.Done():
			return
		case <-u.touched:
		}
		var paths []string
		var edited []document.Document
		for _, d := range u.documents.Outdated() {
			switch {
			case u.Owns(d.Path):
			case d.Unsaved:
				u.message(protocol.MessageTypeWarning, fmt.Sprintf("%s has changed on disk while you have unsaved changes. Saving would undo that.", filepath.Base(d.Path)))
			case u.editor.Plugin:
				paths = append(paths, d.Path)
			case u.editor.Edits && !u.editor.Reloads && d.Stored != nil:
				u.documents.Expect(d.Path, *d.Stored)
				if u.edit(u.ctx, d.URI, &d.Version, replacement(d.Text, d.Spell(*d.Stored))) {
					edited = append(edited, d.Document)
				}
			}
		}
		if paths != nil {
			u.notify(command.NotifyFilesChanged, command.Files{Paths: paths})
		}
		u.awaitReports(edited)
	}
}

// awaitReports waits, for a while, until the editor has reported its edits of
// some versions. Until then it would drop another, and look changed by the user.
func (u *UI) awaitReports(edited []document.Document) {
	unreported := func(d document.Document) bool {
		now, open := u.documents.Get(d.Path)
		return open && now.Version == d.Version
	}
	for timeout := time.After(2 * pauseFor); slices.ContainsFunc(edited, unreported); {
		select {
		case <-u.changed:
		case <-timeout:
			return
		case <-u.ctx.Done():
			return
		}
	}
}

// replacement returns the edit that makes one text of another. It leaves alone
// the lines that they begin and end with, so that the cursor stays where it is.
func replacement(before, after string) protocol.TextEdit {
	start := 0
	for line := range strings.Lines(before) {
		if !strings.HasSuffix(line, "\n") || !strings.HasPrefix(after[start:], line) {
			break
		}
		start += len(line)
	}
	same := 0
	for same < min(len(before), len(after))-start && before[len(before)-1-same] == after[len(after)-1-same] {
		same++
	}
	_, tail, _ := strings.Cut(text.Tail(before, same), "\n")
	return protocol.TextEdit{Range: document.Range(before, start, len(before)-len(tail)), NewText: after[start : len(after)-len(tail)]}
}
