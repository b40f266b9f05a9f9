// Package index is the full-text index of all sessions, in SQLite.
//
// It is a cache, and holds no text: only which words each event has, and where
// the event can be read again. A session is known by a number, its key, and an
// event's row id is that key followed by the event's seq. The key also says which
// shard has all that is known of the session.
//
// SQLite gives the transactions and the lookups. The lists of where each word occurs are
// made here rather than by FTS5: see "Code that is there for speed" in docs/performance.md.
package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/threadls/threadls/internal/safefile"
)

// version changes with the schema, the splitting of words, or the way in which
// files are read as events. An index of another version is built anew.
const version = 12

const schema = `
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
CREATE TABLE sessions (key INTEGER PRIMARY KEY, record BLOB NOT NULL, checkpoint BLOB);
CREATE TABLE places (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, offset INTEGER NOT NULL, path TEXT NOT NULL, kind INTEGER NOT NULL, digest INTEGER NOT NULL);
CREATE TABLE touched (key INTEGER, path TEXT, PRIMARY KEY (key, path)) WITHOUT ROWID;
CREATE TABLE spending (id INTEGER PRIMARY KEY, entries BLOB NOT NULL);
CREATE TABLE segments (id INTEGER PRIMARY KEY, size INTEGER NOT NULL DEFAULT 0, target INTEGER);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, segment INTEGER NOT NULL, last TEXT NOT NULL, entries BLOB NOT NULL, UNIQUE (segment, last));
CREATE TABLE removed (key INTEGER PRIMARY KEY, through INTEGER NOT NULL);
`

const (
	seqBits = 24
	maxSeq  = 1<<seqBits - 1 // Later events of a session are not indexed.
)

// ShardKeys is the number of keys in a shard, which is one file. An index has many
// small ones: SQLite lets a file have one writer, and only by writing all of a file
// anew can it be rid of a session's words.
const ShardKeys = 1 << 12

// ShardOf returns the shard that holds a session.
func ShardOf(key int64) int { return int(key / ShardKeys) }

// An Index may be searched concurrently, while one goroutine writes to each shard.
type Index struct {
	dir string

	mu     sync.Mutex
	shards []*shard
}

type shard struct {
	db                                   *sql.DB
	blocks, removals, placing, digesting *sql.Stmt

	// Only its writer uses these.
	untidy bool // It may have segments to merge.
	soiled bool // It may hold words of sessions that were removed.
}

// Open opens the index in a folder of its own. One that is damaged is replaced by an empty one.
func Open(dir string) (*Index, error) {
	x, err := open(dir)
	if err != nil {
		return Reset(dir)
	}
	return x, nil
}

// Reset replaces the index, which must be closed, by an empty one.
func Reset(dir string) (*Index, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	return open(dir)
}

func open(dir string) (*Index, error) {
	if err := safefile.Mkdir(dir); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	last := 0
	for _, file := range files {
		var n int
		if _, err := fmt.Sscanf(file.Name(), "%d.db", &n); err == nil && n < len(files) {
			last = max(last, n)
		} else if err == nil {
			return nil, errors.New("the index has lost files")
		}
	}
	x := &Index{dir: dir}
	if err == nil {
		_, err = x.shard(last)
	}
	if err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// shard returns a shard by its number. It opens or makes that, and those before it.
func (x *Index) shard(n int) (*shard, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for len(x.shards) <= n {
		s, err := openShard(filepath.Join(x.dir, fmt.Sprint(len(x.shards), ".db")))
		if err != nil {
			return nil, err
		}
		x.shards = append(x.shards, s)
	}
	return x.shards[n], nil
}

func (x *Index) all() []*shard {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clip(x.shards)
}

func openShard(path string) (*shard, error) {
	f, err := safefile.Open(path, os.O_RDWR|os.O_CREATE) // SQLite gives its other files the mode of this one.
	if err != nil {
		return nil, err
	}
	_ = f.Close()
	// The cache is given in pages: in bytes, a new file would count it by the default page size, and take four times as much.
	pragmas := url.Values{"_pragma": {"synchronous(NORMAL)", "busy_timeout(5000)", "journal_size_limit(1048576)", "cache_size(32)"}}
	db, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?"+pragmas.Encode())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(1)
	var found int
	if err = db.QueryRow("PRAGMA user_version").Scan(&found); err == nil && found == 0 {
		_, err = db.Exec(fmt.Sprint(schema, "PRAGMA user_version = ", version))
	} else if err == nil && found != version {
		err = fmt.Errorf("the index has version %d", found)
	}
	s := &shard{db: db, untidy: true}
	if err == nil {
		s.blocks, err = db.Prepare(selectBlocks)
	}
	if err == nil {
		s.digesting, err = db.Prepare(`SELECT json_group_array(digest * (?4 + 1) | (places.id & ?4))
			FROM json_each(?1) AS hit CROSS JOIN places ON places.id = hit.value WHERE at >= ?2 AND at < ?3`)
	}
	if err == nil {
		s.removals, err = db.Prepare(selectRemovals)
	}
	if err == nil {
		s.placing, err = db.Prepare("SELECT at, offset, path, kind FROM places WHERE id = ?")
	}
	if err == nil {
		err = db.QueryRow("SELECT EXISTS (SELECT * FROM removed)").Scan(&s.soiled)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return s, nil
}

// Close closes the index.
func (x *Index) Close() {
	for _, s := range x.all() {
		_ = s.db.Close()
	}
}

// Rest gives back the memory and the disk space that writing has taken.
func (x *Index) Rest() {
	for n := range x.all() {
		x.RestShard(n)
	}
}

// RestShard is [Index.Rest] for one shard.
func (x *Index) RestShard(n int) {
	if s, err := x.shard(n); err == nil {
		_, _ = s.db.Exec("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
		s.disconnect()
	}
}

// disconnect closes the idle connection, which frees the pages and buffers that it wrote with.
func (s *shard) disconnect() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(1)
}

// Damaged reports whether an error means that the index must be [Reset].
func Damaged(err error) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return errors.Is(err, errMalformed)
	}
	code := e.Code() & 0xff
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CANTOPEN || code == sqlite3.SQLITE_ERROR
}

// each calls scan for every row that a query gives in any shard.
func (x *Index) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	for _, s := range x.all() {
		if err := s.each(ctx, query, args, scan); err != nil {
			return err
		}
	}
	return nil
}

func (s *shard) each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	return eachRow(rows, scan)
}

// eachRow calls scan for every row, and closes them.
func eachRow(rows *sql.Rows, scan func(*sql.Rows) error) error {
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// Records passes read what [Writer.Save] was given of each session. The record is valid only during the call.
func (x *Index) Records(read func(key int64, record []byte) error) error {
	var key int64
	var record sql.RawBytes
	for _, s := range x.all() {
		err := s.each(context.Background(), "SELECT key, record FROM sessions", nil, func(rows *sql.Rows) error {
			if err := rows.Scan(&key, &record); err != nil {
				return err
			}
			return read(key, record)
		})
		if err != nil {
			return err
		}
		_, _ = s.db.Exec("PRAGMA shrink_memory") // These pages are not read again, and the next shard can use their room.
	}
	return nil
}

// Checkpoint returns what [Writer.Save] was given, or nil.
func (x *Index) Checkpoint(key int64) (checkpoint []byte, err error) {
	s, err := x.shard(ShardOf(key))
	if err == nil {
		err = s.db.QueryRow("SELECT checkpoint FROM sessions WHERE key = ?", key).Scan(&checkpoint)
	}
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return checkpoint, err
}
