package index

import (
	"database/sql"
	"path/filepath"

	"github.com/threadls/threadls/transcript"
)

// A Place is where an event of another program's file can be read again.
type Place struct {
	Path   string // If not the session's own file.
	Offset int64
}

// A Document is an event, made ready for a [Writer]. Making one needs no
// index, so that can run beside the writing.
type Document struct {
	seq, at int64
	place   Place
	words   string
	touched []string
}

// A Splitter makes documents. It reuses its buffer.
type Splitter struct{ buffer []byte }

// Document returns false for an event in which there is nothing to find.
func (s *Splitter) Document(e transcript.Entry, place Place) (Document, bool) {
	s.buffer = s.buffer[:0]
	for _, text := range Texts(e.Payload) {
		s.buffer = appendWords(s.buffer, text)
	}
	d := Document{seq: e.Seq, at: e.At.Unix(), place: place, words: string(s.buffer)}
	if call, ok := e.Payload.(transcript.ToolStarted); ok && call.Kind != transcript.KindSearch {
		for _, l := range call.Locations {
			d.touched = append(d.touched, filepath.ToSlash(filepath.Clean(l.Path)))
		}
	}
	return d, (d.words != "" || d.touched != nil) && e.Seq <= maxSeq
}

// Size is about how many bytes the document holds.
func (d Document) Size() int { return len(d.words) + 64 }

// A Writer is a transaction. It keeps its first error for Commit.
type Writer struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// Begin starts a transaction, which must end with [Writer.Commit].
func (x *Index) Begin() *Writer {
	tx, err := x.db.Begin()
	return &Writer{tx, map[string]*sql.Stmt{}, err}
}

func (w *Writer) exec(query string, args ...any) {
	if w.err == nil && w.statements[query] == nil {
		w.statements[query], w.err = w.tx.Prepare(query)
	}
	if w.err == nil {
		_, w.err = w.statements[query].Exec(args...)
	}
}

// Add indexes an event. It is fastest in the order of keys and seqs.
func (w *Writer) Add(key int64, d Document) {
	id := key<<seqBits | d.seq
	w.exec("INSERT INTO events (rowid, words) VALUES (?, ?)", id, d.words)
	w.exec("INSERT OR REPLACE INTO places VALUES (?, ?, ?, ?)", id, d.at, d.place.Offset, d.place.Path)
	for _, path := range d.touched {
		w.exec("INSERT OR IGNORE INTO touched VALUES (?, ?)", key, path)
	}
}

// Save stores what the caller needs to know of a session, and to read on in it.
func (w *Writer) Save(key int64, record, checkpoint []byte) {
	w.exec("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", key, record, checkpoint)
}

// Remove forgets a session.
func (w *Writer) Remove(key int64) {
	first, last := key<<seqBits, key<<seqBits|maxSeq
	w.exec("DELETE FROM events WHERE rowid IN (SELECT id FROM places WHERE id BETWEEN ? AND ?)", first, last)
	w.exec("DELETE FROM places WHERE id BETWEEN ? AND ?", first, last)
	w.exec("DELETE FROM touched WHERE key = ?", key)
	w.exec("DELETE FROM sessions WHERE key = ?", key)
}

// Commit makes all of the writes count, or none.
func (w *Writer) Commit() error {
	if w.err == nil {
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
