package rollout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// abandonedAfter is how long a step that an agent has begun to store is waited for. Then its program may have been killed,
// and the step is read as it is. If it does go on, the session counts as rewritten.
const abandonedAfter = 5 * time.Minute

// A log is a session that is open for reading.
type log struct {
	source.Log
	path   string
	format *history.Format // Nil for a file with no whole line yet.
	close  func()

	file  *source.File   // Set for a file of lines.
	about history.Header // What any other session says of itself outside its records.
	due   time.Time      // When its last records will be read though they are not settled.
}

// openLog opens the session at a path. Its format is found out unless that is given.
func openLog(path string, format *history.Format) (*log, error) {
	if isInDatabase(path) {
		return openInDatabase(path)
	}
	l := &log{path: logOf(path), format: format, close: func() {}}
	if l.format == nil {
		l.format = claimant(l.path)
	}
	if l.format == nil || l.format.Load == nil {
		f, err := source.Open(l.path)
		if err != nil {
			return nil, err
		}
		if l.format == nil {
			l.format, err = detect(f)
		}
		if err == nil && (l.format == nil || l.format.Load == nil) {
			l.Log, l.file, l.close = f, f, f.Close
			return l, nil
		}
		if f.Close(); err != nil {
			return nil, err
		}
	}
	stored, err := l.format.Load(l.path)
	if stored.Close != nil {
		l.close = stored.Close
	}
	if err != nil {
		l.close()
		return nil, err
	}
	if stamp, _ := source.Stat(l.path, writtenWith(l.path)...); stored.Header.UpdatedAt.IsZero() {
		stored.Header.UpdatedAt = history.Millis(stamp.ModTime / 1e6)
	}
	l.use(stored)
	return l, nil
}

func (l *log) use(s history.Stored) {
	if due := s.Header.UpdatedAt.Add(abandonedAfter); time.Now().After(due) {
		s.Settled = s.Len
	} else if s.Settled < s.Len {
		l.due = due
	}
	l.Log, l.about = s.Table, s.Header
}

// isInDatabase reports whether a path leads through a file, as that of a session in a database does.
func isInDatabase(path string) bool {
	info, err := os.Stat(filepath.Dir(path))
	return err == nil && info.Mode().IsRegular()
}

func openInDatabase(path string) (*log, error) {
	db, format, err := openDatabase(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	stored, err := format.Database.Load(db, filepath.Base(path))
	if err != nil {
		db.Close()
		return nil, err
	}
	l := &log{path: path, format: format, close: db.Close}
	l.use(stored)
	return l, nil
}

func openDatabase(path string) (*source.Database, *history.Format, error) {
	db, err := source.OpenDatabase(path)
	if err != nil {
		return nil, nil, err
	}
	for _, format := range formats {
		if format.Database != nil && format.Database.Holds(db) {
			return db, format, nil
		}
	}
	if db.Close(); len(db.Tables) == 0 { // Its program is setting it up.
		return nil, nil, ErrNotHistory
	}
	return nil, nil, fmt.Errorf("%w: it lacks the tables of sessions", history.ErrUnknownVersion)
}

func (l *log) seal(end int64) (history.Key, error) {
	sum, err := l.Seal(end)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrRewritten
	}
	return history.Key(sum), err
}

// newReader returns one for the start of the log.
func (l *log) newReader() reader {
	b := &history.Builder{Header: l.about}
	b.Header.Agent, b.Header.Title, b.Now.At = l.format.Agent, "", l.about.CreatedAt
	return reader{l.format, b, l.format.New(b)}
}

// End returns an offset that a session's records do not reach beyond, or -1 if that takes reading them.
func End(path string) (int64, error) {
	if isInDatabase(path) || claimant(path) != nil {
		l, err := openLog(path, nil)
		if err != nil {
			return 0, err
		}
		defer l.close()
		if table, ok := l.Log.(source.Table); ok {
			return table.Len, nil
		}
	}
	stamp, err := source.Stat(path)
	if source.Plain(path) != path {
		return -1, err
	}
	return stamp.Size, err
}

// ChangesInPlace reports whether a session's last records can be replaced by others, as by an undo, so that an offset does not mark what has been read.
func ChangesInPlace(path string) bool { return isInDatabase(path) }
