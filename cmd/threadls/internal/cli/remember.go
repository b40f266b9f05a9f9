package cli

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/jsonx"
)

// A use says when a terminal last took up a session or a group of attempts.
type use struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
}

// NoteSession makes a session or a group of attempts, given by its whole id, this terminal's last. Without a terminal it does nothing.
// It cannot fail: a terminal that remembers nothing still has the other ways to choose.
func NoteSession(id string) {
	const most = 20 // One terminal may go back and forth between projects.
	file := terminalFile()
	if file == "" || id == "" {
		return
	}
	used := usedSessions(file)
	if len(used) == 0 {
		_ = os.Mkdir(filepath.Dir(file), 0o700)
		forgetOldTerminals(filepath.Dir(file))
	}
	used = slices.Insert(slices.DeleteFunc(used, func(u use) bool { return u.ID == id }), 0, use{id, time.Now()})
	_ = os.WriteFile(file, jsonx.MustMarshal(used[:min(most, len(used))]), 0o600)
}

// terminalFile returns where this terminal's sessions are noted, or "" if there is no terminal.
func terminalFile() string {
	store, err := ClientOptions().Env.StoreDir()
	for _, f := range []*os.File{os.Stderr, os.Stdout, os.Stdin} {
		if err == nil && term.IsTerminal(f) {
			return filepath.Join(store, "terminals", terminalName(f))
		}
	}
	return ""
}

// usedSessions returns the last first.
func usedSessions(file string) []use {
	noted, _ := os.ReadFile(file)
	return jsonx.Peek[[]use](noted)
}

func forgetOldTerminals(dir string) {
	const month = 30 * 24 * time.Hour
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > month {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}
