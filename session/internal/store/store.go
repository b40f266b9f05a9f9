// Package store keeps sessions on disk.
//
// A session is the folder sessions/ID, which holds:
//
//	events.jsonl  the log: a header, then one record a line, only ever appended to
//	blobs/        content that is too large for the log, named by its hash
//	state.json    a cache of the log's fold, which may be deleted at any time
//
// One process writes to a store; the daemon's lock sees to that.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/safefile"
)

// Store is a folder of sessions.
type Store struct {
	sessions string
	scratch  string // Sessions on their way in or out, so that both are atomic.
}

// At returns the store in dir as it is, for a process that only reads it.
func At(dir string) *Store {
	return &Store{sessions: filepath.Join(dir, "sessions"), scratch: filepath.Join(dir, "scratch")}
}

// Open prepares the store in dir, and clears away what a crash left half done.
func Open(dir string) (*Store, error) {
	s := At(dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(s.scratch)
	return s, safefile.Mkdir(s.sessions)
}

// IsID holds for our own ids and those that package rollout gives, all of which are safe file names.
func IsID(id string) bool {
	return id != "" && len(id) <= 100 && id[0] != '-' && !strings.ContainsFunc(id, func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
	})
}

func (s *Store) dir(id string) (string, error) {
	if !IsID(id) {
		return "", fmt.Errorf("%q is not a session id", id)
	}
	return filepath.Join(s.sessions, id), nil
}

// IDs lists the sessions, damaged ones included, sorted.
func (s *Store) IDs() ([]string, error) {
	entries, err := os.ReadDir(s.sessions)
	var ids []string
	for _, entry := range entries {
		if IsID(entry.Name()) && !entry.Type().IsRegular() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// Has reports whether there is a session with exactly this id.
func (s *Store) Has(id string) bool {
	dir, err := s.dir(id)
	if err == nil {
		_, err = os.Lstat(dir)
	}
	return err == nil
}

// Delete removes a session, whatever state it is in.
func (s *Store) Delete(id string) error {
	dir, err := s.dir(id)
	if err != nil {
		return err
	}
	// A full disk may refuse the rename, and is just when deleting must work.
	if doomed := filepath.Join(s.scratch, id); safefile.Mkdir(s.scratch) == nil && safefile.Rename(dir, doomed) == nil {
		dir = doomed
	}
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ChangedAt returns when a session last came or went, or the zero time if that is not known.
func (s *Store) ChangedAt() time.Time {
	if info, err := os.Stat(s.sessions); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}
