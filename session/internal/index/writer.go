package index

import (
	"database/sql"
	"path/filepath"
	"slices"

	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A Place is where an event of another program's file can be read again.
type Place struct {
	Path   string // If not the session's own file.
	Offset int64
}

// kinds numbers the kinds of hit, since their names would be a sixth of the table of places.
var kinds = []wire.HitKind{
	wire.HitNote, wire.HitCommand, wire.HitPrompt, wire.HitAnswer, wire.HitThinking, wire.HitRead, wire.HitEdit,
	wire.HitSearch, wire.HitFetch, wire.HitSubagent, wire.HitTool, wire.HitPlan, wire.HitGate,
}

func numberOf(kind wire.HitKind) int { return max(0, slices.Index(kinds, kind)) }

// kindOf takes any number, since the file may be damaged.
func kindOf(number int) wire.HitKind { return kinds[min(max(0, number), len(kinds)-1)] }

// A Writer is a transaction on one shard. It keeps its first error.
type Writer struct {
	shard      *shard
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	batch      batch // The words that have yet to be written.
	size       int
	err        error
}

// Begin starts a transaction, which must end with [Writer.Commit] or [Writer.Abandon].
func (x *Index) Begin(shard int) *Writer {
	s, err := x.shard(shard)
	if err != nil {
		return &Writer{err: err}
	}
	s.untidy = true
	return s.begin()
}

func (s *shard) begin() *Writer {
	tx, err := s.db.Begin()
	return &Writer{shard: s, tx: tx, statements: map[string]*sql.Stmt{}, err: err}
}

// Size is about how many bytes have been added.
func (w *Writer) Size() int { return w.size }

// Err returns the error with which Commit will fail, if there has been one.
func (w *Writer) Err() error { return w.err }

// prepare returns nil once there has been an error.
func (w *Writer) prepare(query string) *sql.Stmt {
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.Prepare(query)
	}
	if w.err != nil {
		return nil
	}
	return w.statements[query]
}

func (w *Writer) exec(query string, args ...any) {
	if statement := w.prepare(query); statement != nil {
		_, w.err = statement.Exec(args...)
	}
}

// scan runs a query that gives one row.
func (w *Writer) scan(query string, args []any, into ...any) {
	if statement := w.prepare(query); statement != nil {
		w.err = statement.QueryRow(args...).Scan(into...)
	}
}

// each calls scan for every row that a query gives.
func (w *Writer) each(query string, args []any, scan func(*sql.Rows) error) {
	if statement := w.prepare(query); statement != nil {
		var rows *sql.Rows
		if rows, w.err = statement.Query(args...); w.err == nil {
			w.err = eachRow(rows, scan)
		}
	}
}

// Add indexes an event. It is fastest in the order of keys and seqs.
func (w *Writer) Add(key int64, e transcript.Entry, place Place, kind wire.HitKind) {
	if call, ok := e.Payload.(transcript.ToolStarted); ok && call.Kind != transcript.KindSearch {
		for _, l := range call.Locations {
			w.exec("INSERT OR IGNORE INTO touched VALUES (?, ?)", key, filepath.ToSlash(filepath.Clean(l.Path)))
		}
	}
	if e.Seq > maxSeq {
		return
	}
	var sum tally
	for _, text := range Texts(e.Payload) {
		for i := 0; i < len(text) && w.err == nil; {
			if i = w.batch.add(key, e.Seq, &sum, text, i); w.batch.isFull() {
				w.flush()
			}
		}
	}
	if sum.count > 0 {
		w.exec("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?, ?, ?)", key<<seqBits|e.Seq, e.At.Unix(), place.Offset, place.Path, numberOf(kind), int32(sum.digest))
		w.size += sum.size + 64
	}
}

// flush writes the batch as a new segment.
func (w *Writer) flush() {
	if len(w.batch.runs) > 0 && w.err == nil {
		w.writeLists(w.newSegment(), w.batch.lists())
	}
	w.batch.reset()
}

// Save stores what the caller needs to know of a session, and to read on in it.
func (w *Writer) Save(key int64, record, checkpoint []byte) {
	w.exec("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", key, record, checkpoint)
}

// Remove forgets a session. Its words stay in the file until [Index.Scrub].
func (w *Writer) Remove(key int64) {
	if w.batch.has(key) { // Only a segment's number tells these words from those that are added later.
		w.flush()
	}
	if w.exec("INSERT OR REPLACE INTO removed SELECT ?, coalesce(max(id), 0) FROM segments", key); w.err == nil {
		w.shard.soiled = true
	}
	first, last := key<<seqBits, key<<seqBits|maxSeq
	w.exec("DELETE FROM places WHERE id BETWEEN ? AND ?", first, last)
	w.exec("DELETE FROM touched WHERE key = ?", key)
	w.exec("DELETE FROM spending WHERE id >= ? AND id < ?", key<<spendingBits, (key+1)<<spendingBits)
	w.exec("DELETE FROM sessions WHERE key = ?", key)
}

// Commit makes all of the writes count, or none.
func (w *Writer) Commit() error {
	if w.flush(); w.err == nil {
		return w.tx.Commit()
	}
	w.Abandon()
	return w.err
}

// Abandon makes none of the writes count.
func (w *Writer) Abandon() {
	if w.tx != nil {
		_ = w.tx.Rollback()
	}
}
