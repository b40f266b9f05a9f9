package chat

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
)

// Remove deletes all that any editor's folder holds of a session: its chat, with the
// editor's backups of that, its exports, and the pages that show any of it.
func (f Folder) Remove(sessionID string) error {
	isIt := func(id string) bool { return id == sessionID || id == text.ShortID(sessionID) }
	for _, dir := range f.dirs() {
		safefile.RemoveUnfinished(dir)
	}
	return f.removeIf(func(path string) bool {
		name, _, _ := strings.Cut(strings.TrimLeft(filepath.Base(path), ".#"), ".")
		isExportPage := name == "export" // It does not say of which session.
		return isIt(name) || isExportPage || slices.ContainsFunc(shownIn(path), isIt)
	})
}

// RemovePages deletes the exports and pages that show a session which is gone. It
// leaves chats, since one may hold a draft for a session that is only out of sight.
func (f Folder) RemovePages(gone func(idEnd string) bool) error {
	return f.removeIf(func(path string) bool { return slices.ContainsFunc(shownIn(path), gone) })
}

// shownIn returns the ends of the ids of the sessions that an export or a page shows.
func shownIn(path string) (ids []string) {
	if name := regexp.MustCompile(`^([0-9a-f]{8})\.(\d{8}-\d{6}|\w{4}\.page)\.`).FindStringSubmatch(filepath.Base(path)); name != nil {
		return name[1:2]
	}
	if strings.HasSuffix(path, ".page.md") {
		page, _ := safefile.Read(path)
		for _, entry := range regexp.MustCompile("(?m)^- `([\\w-]{8})` .* · ").FindAllSubmatch(page, -1) {
			ids = append(ids, string(entry[1]))
		}
	}
	return ids
}

func (f Folder) dirs() (dirs []string) {
	editors, _ := os.ReadDir(f.top())
	for _, editor := range editors {
		if editor.IsDir() {
			dirs = append(dirs, filepath.Join(f.top(), editor.Name()))
		}
	}
	return dirs
}

func (f Folder) removeIf(doomed func(path string) bool) (err error) {
	for _, dir := range f.dirs() {
		files, _ := os.ReadDir(dir)
		for _, file := range files {
			if path := filepath.Join(dir, file.Name()); doomed(path) {
				if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
					err = errors.Join(err, failure)
				}
			}
		}
	}
	return err
}
