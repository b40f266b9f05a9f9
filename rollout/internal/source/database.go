package source

import (
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// These end the names of the files that SQLite keeps beside a database while it is written.
const (
	WriteAheadSuffix = "-wal"
	journalSuffix    = "-journal"
)

// IsDatabase reports whether a file is one of SQLite's.
func IsDatabase(path string) bool {
	const magic = "SQLite format 3\x00"
	f, err := Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, _ := f.Range(0, int64(len(magic)))
	return string(head) == magic
}

// A Database reads an agent's SQLite file, and never keeps its owner waiting.
//
// While the file has a write-ahead log, SQLite lets readers in beside the writer. Without one, a reader's lock would hold the
// writer up, or SQLite would make a log in the agent's folder. So the file is then read with no lock, and read again if it has changed.
type Database struct {
	Path   string
	Tables []string

	db       *sql.DB
	unlocked bool
	stamp    Stamp // As the file was before db read anything.
}

// OpenDatabase opens a file for reading.
func OpenDatabase(path string) (*Database, error) {
	d := &Database{Path: path}
	rows, err := d.Rows("SELECT name FROM sqlite_schema WHERE type = 'table'")
	if err != nil {
		d.Close()
		return nil, err
	}
	d.Tables = slices.Concat(rows...)
	return d, nil
}

// Has reports whether the database has a table.
func (d *Database) Has(table string) bool { return slices.Contains(d.Tables, table) }

// Close releases the file.
func (d *Database) Close() {
	if d.db != nil {
		d.db.Close()
		d.db = nil
	}
}

func (d *Database) connect() (err error) {
	if d.stamp, err = Stat(d.Path); err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(d.Path) // The log lies beside the real file.
	if err != nil {
		return err
	}
	options := url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(2000)", "trusted_schema(0)"}}
	_, err = os.Stat(path + WriteAheadSuffix)
	if d.unlocked = err != nil; d.unlocked {
		options.Set("immutable", "1")
	}
	d.db, err = sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+options.Encode())
	return err
}

// Rows returns the result of a query, with "" for NULL. It holds no transaction open afterwards.
func (d *Database) Rows(query string, args ...any) ([][]string, error) {
	const tries, pause = 20, 10 * time.Millisecond
	for try := 1; try <= tries; try++ {
		if d.db == nil {
			if err := d.connect(); err != nil {
				return nil, err
			}
		}
		rows, err := d.query(query, args)
		if !d.unlocked {
			return rows, explained(err)
		}
		journal, _ := Stat(d.Path + journalSuffix)
		now, _ := Stat(d.Path)
		// A journal beside a file that stays as it is belongs to a commit that has not begun.
		if now == d.stamp && (journal.Size == 0 || time.Since(time.Unix(0, now.ModTime)).Abs() > tries/2*pause) {
			return rows, explained(err)
		}
		d.Close()
		time.Sleep(time.Duration(min(try-1, 1)) * pause)
	}
	return nil, errors.New("its program is writing to it without a pause")
}

// Value returns the first value of a query's result, or "" if there is none.
func (d *Database) Value(query string, args ...any) (string, error) {
	rows, err := d.Rows(query, args...)
	if len(rows) == 0 {
		return "", err
	}
	return rows[0][0], err
}

func (d *Database) query(query string, args []any) (result [][]string, err error) {
	rows, err := d.db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for err == nil && rows.Next() {
		err = rows.Scan(targets...)
		row := make([]string, len(values))
		for i, v := range values {
			row[i] = v.String
		}
		result = append(result, row)
	}
	return result, errors.Join(err, rows.Err())
}

// explained says what a failure of SQLite's means for the file.
func explained(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	switch {
	case !ok:
		return err
	case failure.Code()&0xff == codes.SQLITE_CORRUPT || failure.Code() == codes.SQLITE_NOTADB:
		return fmt.Errorf("it is damaged: %w", err)
	case strings.Contains(err.Error(), "no such "):
		return fmt.Errorf("it is of a version that threadls does not know: %w", err)
	}
	return err
}
