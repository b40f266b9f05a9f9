package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/text"
)

const (
	bufferSize = 64 << 10
	nulRun     = "a run of NUL bytes"
)

// Blanks may stand around any record. A byte order mark is skipped as one of them,
// not decoded away, so that offsets stay those of the file.
const Blanks = " \t\r\n" + text.ByteOrderMark

var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// A Record is a JSON object of a file, or a stretch of damage.
type Record struct {
	Value    tape.Value // Valid until the next record. Missing for damage.
	Offset   int64
	Damage   string // What is wrong, to follow "The history file has".
	Numbered bool   // The offset counts records.
}

// Where names the record's place for people.
func (r Record) Where() string {
	if r.Numbered {
		return fmt.Sprintf("at number %d", r.Offset+1)
	}
	return fmt.Sprintf("at byte %d", r.Offset)
}

// An Extent is how far a scan came.
type Extent struct {
	End        int64 // Where the next one should begin.
	Unfinished bool  // Part of a record follows, which a writer may yet complete.
}

// Scan implements [Log].
func (f *File) Scan(start int64, visit func(Record) bool) (Extent, error) {
	if err := f.MoveTo(start); err != nil {
		return Extent{}, err
	}
	buffer := buffers.Get().(*bufio.Reader)
	buffer.Reset(f)
	defer func() { buffer.Reset(nil); buffers.Put(buffer) }()

	s := splitter{visit: visit}
	lines := jsonx.NewLines(buffer, bufferSize)
	for !s.stopped {
		offset := start + lines.Offset()
		switch line, err := lines.Next(); {
		case errors.Is(err, jsonx.ErrLineTooLong):
			s.damage(offset, "a line over the limit of 256 MiB")
		case errors.Is(err, io.EOF):
			return s.unterminated(line, offset), nil
		case err != nil:
			return Extent{}, err
		case offset == 0 && len(line) < 8 && string(bytes.Trim(line, Blanks)) == "{":
			f.document = true
			document, err := f.all()
			return s.unterminated(document, 0), err
		default:
			s.terminated(line, offset)
		}
	}
	return Extent{End: start + lines.Offset()}, nil
}

// A splitter finds the records of a line. After a crash there may be several,
// among NULs and the fragments of others.
type splitter struct {
	parser  tape.Parser
	visit   func(Record) bool
	stopped bool
}

func (s *splitter) damage(offset int64, what string) {
	s.stopped = s.stopped || !s.visit(Record{Offset: offset, Damage: what})
}

// whole visits the records with which data begins, and returns what follows them.
func (s *splitter) whole(data []byte, offset int64) ([]byte, int64) {
	for len(data) > 0 && !s.stopped {
		if data[0] != '{' {
			rest := bytes.TrimLeft(data, Blanks)
			if len(rest) == len(data) {
				break
			}
			data, offset = rest, offset+int64(len(data)-len(rest))
			continue
		}
		v, n := s.parser.Prefix(data)
		if n == 0 {
			break
		}
		s.stopped = !s.visit(Record{Value: v, Offset: offset})
		data, offset = data[n:], offset+int64(n)
	}
	return data, offset
}

func (s *splitter) unterminated(data []byte, offset int64) Extent {
	for {
		rest, end := s.whole(data, offset)
		// A run of NULs has ended only if something follows it.
		if data = bytes.TrimLeft(rest, "\x00"); len(data) == len(rest) || len(data) == 0 || s.stopped {
			return Extent{End: end, Unfinished: len(rest) > 0}
		}
		s.damage(end, nulRun)
		offset = end + int64(len(rest)-len(data))
	}
}

func (s *splitter) terminated(data []byte, offset int64) {
	for !s.stopped {
		if data, offset = s.whole(data, offset); len(data) == 0 {
			return
		}
		skip := len(data) - len(bytes.TrimLeft(data, "\x00"))
		if skip > 0 {
			s.damage(offset, nulRun)
		} else {
			s.damage(offset, "a damaged record")
			skip = fragment(data)
		}
		data, offset = data[skip:], offset+int64(skip)
	}
}

// fragment returns the length of the damaged record with which data begins.
func fragment(data []byte) int {
	if i := bytes.IndexByte(data, 0); i > 0 {
		return i
	}
	if i := tape.LastObject(bytes.TrimRight(data, Blanks)); i > 0 {
		return i
	}
	return len(data)
}

// Scan is [File.Scan] for a file that is not open.
func Scan(path string, start int64, visit func(Record) bool) error {
	f, err := Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Scan(start, visit)
	return err
}

// ReadJSON returns the value that a file holds, which is missing if it cannot be read.
func ReadJSON(path string) tape.Value {
	data, _ := ReadFile(path)
	return tape.Parse(data)
}

// ReadDocument returns the value that a file holds, or why it has none.
func ReadDocument(path string) (tape.Value, error) {
	data, err := ReadFile(path)
	if err != nil {
		return tape.Value{}, err
	}
	document := tape.Parse(data)
	if !document.Exists() {
		return document, errors.New("it is damaged: it is not JSON")
	}
	return document, nil
}
