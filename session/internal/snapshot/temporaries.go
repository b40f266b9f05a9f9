package snapshot

import (
	"crypto/rand"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/safefile"
)

// A restore writes each file beside its place first. So that a crash leaves none of those in a
// project, a file in the store lists the folders, under the name with which all of them begin.

func (s *Store) restoringDir() string { return filepath.Join(s.dir, "restoring") }

func (s *Store) noteTemporaries(dir string, changes []Change) (prefix string, done func(), err error) {
	folders := map[string]bool{}
	for _, c := range changes {
		folders[filepath.Join(dir, path.Dir(c.Path))] = true
	}
	token := rand.Text()[:8]
	note := filepath.Join(s.restoringDir(), token)
	if err = safefile.Mkdir(s.restoringDir()); err == nil {
		err = os.WriteFile(note, []byte(strings.Join(slices.Collect(maps.Keys(folders)), "\x00")), 0o600)
	}
	return temporaryPrefix(token), func() { _ = os.Remove(note) }, err
}

func temporaryPrefix(token string) string { return ".threadls-" + token + "-" }

// RemoveTemporaries removes what restores that were cut off have left in projects. None may be running.
func (s *Store) RemoveTemporaries() {
	notes, _ := os.ReadDir(s.restoringDir())
	for _, note := range notes {
		folders, _ := os.ReadFile(filepath.Join(s.restoringDir(), note.Name()))
		for folder := range strings.SplitSeq(string(folders), "\x00") {
			entries, _ := os.ReadDir(folder)
			for _, e := range entries {
				if strings.HasPrefix(e.Name(), temporaryPrefix(note.Name())) {
					_ = os.Remove(filepath.Join(folder, e.Name()))
				}
			}
		}
		_ = os.Remove(filepath.Join(s.restoringDir(), note.Name()))
	}
}
