package source

import (
	"hash/crc32"
	"io"

	"github.com/threadls/threadls/internal/jsonx/tape"
)

// A Log is the records of one session, in order. An offset in a [File] counts bytes, and in a [Table] records.
type Log interface {
	// Scan passes the records from start on to visit, until that returns false.
	// Scanning a growing log in pieces finds the same records as scanning it once.
	Scan(start int64, visit func(Record) bool) (Extent, error)
	// Seal sums up both ends of what lies before an offset. It fails with [io.ErrUnexpectedEOF] if the log is shorter.
	Seal(end int64) (uint32, error)
}

// Seal implements [Log]. A rewrite that changes the length of anything between the ends shifts the far one.
func (f *File) Seal(end int64) (uint32, error) {
	const span = 4 << 10
	split := min(end, span)
	head, err := f.Range(0, split)
	if err != nil {
		return 0, err
	}
	start := max(split, end-span)
	tail, err := f.Range(start, end)
	if err == nil && int64(len(head)+len(tail)) < split+end-start {
		err = io.ErrUnexpectedEOF
	}
	return crc32.ChecksumIEEE(append(head, tail...)), err
}

// A Table is a [Log] made of what an agent changes in place: rows of a database, or the items of a document.
// A format puts into a record only what will not change once the record is settled.
type Table struct {
	Len     int64
	Settled int64 // The agent is still at work on the records from here on, so a scan stops before them.
	// Load returns a JSON object. Anything else is a damaged record.
	Load func(number int64) ([]byte, error)
}

// Scan implements [Log].
func (t Table) Scan(start int64, visit func(Record) bool) (Extent, error) {
	var parser tape.Parser
	for ; start < t.Settled; start++ {
		data, err := t.Load(start)
		if err != nil {
			return Extent{}, err
		}
		record := Record{Offset: start, Numbered: true}
		if record.Value, _ = parser.Prefix(data); !record.Value.IsObject() {
			record.Value, record.Damage = tape.Value{}, "a damaged record"
		}
		if !visit(record) {
			return Extent{End: start + 1}, nil
		}
	}
	return Extent{End: start, Unfinished: start < t.Len}, nil
}

// Seal implements [Log].
func (t Table) Seal(end int64) (sum uint32, err error) {
	const last = 4
	if end > t.Len {
		return 0, io.ErrUnexpectedEOF
	}
	for i := int64(0); i < end && err == nil; i = max(i+1, end-last) {
		var data []byte
		data, err = t.Load(i)
		sum = crc32.Update(sum, crc32.IEEETable, data)
	}
	return sum, err
}
