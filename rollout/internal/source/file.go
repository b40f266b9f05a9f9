// Package source gives the records of a session, from a file of lines, packed or not, or from an
// agent's database. The offsets in a file are always those of the unpacked bytes.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// packedSuffix ends the name of a compressed file.
const packedSuffix = ".zst"

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// Plain returns the name that a file has when it is not packed.
func Plain(path string) string { return strings.TrimSuffix(path, packedSuffix) }

// AsideMark comes between the name of a file that was set aside and its tag, which precedes the endings.
const AsideMark = "~earlier-"

// CutAside returns the name that a file had before it was set aside, and its tag. Any other has none.
func CutAside(path string) (original, tag string) {
	dir, name := filepath.Split(path)
	stem, rest, _ := strings.Cut(name, AsideMark)
	tag, endings, ok := strings.Cut(rest, ".")
	if !ok {
		return path, ""
	}
	return dir + stem + "." + endings, tag
}

// Existing returns the name under which a file exists, plain or packed, or "".
func Existing(path string) string {
	for _, name := range []string{Plain(path), Plain(path) + packedSuffix} {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			return name
		}
	}
	return ""
}

// A File is an open history file.
type File struct {
	ModTime time.Time

	file     *os.File
	size     int64
	unpacker *zstd.Decoder // Nil for a plain file.
	offset   int64
	document bool
}

// Open opens a regular file, or its packed copy if only that exists.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if other := Existing(path); other != "" {
			path = other
			info, err = os.Stat(path)
		}
	}
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // Opening a pipe would block.
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f := &File{ModTime: info.ModTime().UTC().Truncate(time.Millisecond), file: file, size: info.Size()}
	var magic [4]byte
	if n, _ := file.ReadAt(magic[:], 0); bytes.Equal(magic[:n], zstdMagic) {
		f.unpacker, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			file.Close()
			return nil, err
		}
	}
	return f, nil
}

// IsDocument reports whether a scan has found the file to be one indented record.
func (f *File) IsDocument() bool { return f.document }

// Close releases the file.
func (f *File) Close() {
	if f.unpacker != nil {
		f.unpacker.Close()
	}
	f.file.Close()
}

// Read implements [io.Reader]. A packed file that was cut short just ends.
func (f *File) Read(p []byte) (n int, err error) {
	if f.unpacker == nil {
		n, err = f.file.ReadAt(p, f.offset)
	} else if n, err = f.unpacker.Read(p); errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	f.offset += int64(n)
	return n, err
}

// MoveTo sets where the next read begins, which may be past the end. In a
// packed file, moving back means unpacking from the start again.
func (f *File) MoveTo(offset int64) error {
	if f.unpacker == nil {
		f.offset = offset
		return nil
	}
	if offset < f.offset {
		f.offset = 0
		if err := f.unpacker.Reset(io.NewSectionReader(f.file, 0, f.size)); err != nil {
			return err
		}
	}
	if _, err := io.CopyN(io.Discard, f, offset-f.offset); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// Range returns the bytes from start to end, or fewer if the file ends first.
func (f *File) Range(start, end int64) ([]byte, error) {
	if err := f.MoveTo(start); err != nil {
		return nil, err
	}
	data := make([]byte, end-start)
	n, err := io.ReadFull(f, data)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return data[:n], err
}

// Tail returns the whole lines among the last n bytes. It returns nothing for
// a packed file that is too large to unpack in passing.
func (f *File) Tail(n int64) []byte {
	const largestPacked = 256 << 10
	size := f.size
	if f.unpacker != nil {
		if f.size > largestPacked || f.MoveTo(64*largestPacked) != nil || f.offset >= 64*largestPacked {
			return nil
		}
		size = f.offset
	}
	data, _ := f.Range(max(0, size-n), size)
	if size > n {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	return data
}

// ReadFile returns the content of a file that is no longer than a line may be,
// without any byte order mark.
func ReadFile(path string) ([]byte, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := f.all()
	return text.Unmarked(data), err
}

func (f *File) all() ([]byte, error) {
	if err := f.MoveTo(0); err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, jsonx.MaxLine+1))
	if len(data) > jsonx.MaxLine {
		return nil, jsonx.ErrLineTooLong
	}
	return data, err
}
