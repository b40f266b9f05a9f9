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

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/transcript"
)

// Store is a folder of sessions.
type Store struct {
	sessions string
	scratch  string // Sessions on their way in or out, so that both are atomic.
}

// Open prepares the store in dir, and clears away what a crash left half done.
func Open(dir string) (*Store, error) {
	s := &Store{sessions: filepath.Join(dir, "sessions"), scratch: filepath.Join(dir, "scratch")}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.RemoveAll(s.scratch)
	return s, safefile.Mkdir(s.sessions)
}

// validID reports whether id is a UUID in its canonical form, and so a safe file name.
func validID(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.String() == id
}

func (s *Store) dir(id string) (string, error) {
	if !validID(id) {
		return "", fmt.Errorf("%q is not a session id", id)
	}
	return filepath.Join(s.sessions, id), nil
}

// IDs lists the sessions, damaged ones included.
func (s *Store) IDs() ([]string, error) {
	entries, err := os.ReadDir(s.sessions)
	var ids []string
	for _, entry := range entries {
		if validID(entry.Name()) {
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

// Create durably adds a session whose log holds the given events, numbered from 1.
func (s *Store) Create(id string, events ...transcript.Event) error {
	dir, err := s.dir(id)
	if err != nil {
		return err
	}
	staged := filepath.Join(s.scratch, id)
	if err := errors.Join(safefile.Mkdir(s.scratch), safefile.Mkdir(staged)); err != nil {
		return err
	}
	defer os.RemoveAll(staged)
	content := append(jsonx.MustMarshal(header{Format: format, ID: id}), '\n')
	for i, e := range events {
		e.Seq = int64(i + 1)
		if e.Data, err = blobs(staged).cut(e.Data); err != nil {
			return err
		}
		content = Record{Event: &e}.appendTo(content)
	}
	if err := safefile.Write(filepath.Join(staged, logName), content); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); err != nil {
		return err
	}
	safefile.SyncDir(s.sessions)
	return nil
}

// Delete removes a session, whatever state it is in.
func (s *Store) Delete(id string) error {
	dir, err := s.dir(id)
	if err != nil {
		return err
	}
	// A full disk may refuse the rename, and is just when deleting must work.
	if doomed := filepath.Join(s.scratch, id); safefile.Mkdir(s.scratch) == nil && os.Rename(dir, doomed) == nil {
		dir = doomed
	}
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
