package jsonx

import (
	"bufio"
	"errors"
	"io"
)

// MaxLine is the longest line that is read from an agent or a history file.
const MaxLine = 256 << 20

// ErrLineTooLong reports a line over [MaxLine]. Reading can go on after it.
var ErrLineTooLong = errors.New("a line is longer than the limit of 256 MiB")

// Lines splits a stream at line feeds, and nowhere else.
type Lines struct {
	in     *bufio.Reader
	offset int64
}

// NewLines reads r through a buffer of the given size. Lines may be longer.
func NewLines(r io.Reader, bufferSize int) *Lines {
	return &Lines{in: bufio.NewReaderSize(r, bufferSize)}
}

// Offset is the number of bytes in the terminated lines read so far.
func (l *Lines) Offset() int64 { return l.offset }

// Next returns the next line without its line feed, valid until the next call.
// At the end it returns io.EOF, together with any unterminated rest.
func (l *Lines) Next() ([]byte, error) {
	var long []byte
	var size int64
	for {
		part, err := l.in.ReadSlice('\n')
		size += int64(len(part))
		full := errors.Is(err, bufio.ErrBufferFull)
		switch {
		case size > MaxLine+1:
			long, part = nil, nil
		case full || long != nil:
			long = append(long, part...)
			part = long
		}
		if full {
			continue
		}
		if err != nil {
			return part, err
		}
		l.offset += size
		if part == nil {
			return nil, ErrLineTooLong
		}
		return part[:len(part)-1], nil
	}
}
