package rollout

import (
	"bytes"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// Describe returns the header of a session from its start and a little of its end.
// It returns [ErrNotHistory] for any other file, and for one with no conversation.
func Describe(path string) (Header, error) {
	l, err := openLog(path, nil)
	if err != nil {
		return Header{}, err
	}
	defer l.close()
	h, talks, err := l.describe()
	if err == nil && !talks {
		return Header{}, ErrNotHistory
	}
	return h, err
}

func (l *log) describe() (h Header, talks bool, err error) {
	if l.format == nil {
		return h, false, nil
	}
	r := l.newReader()
	b := r.builder
	b.Emit = func(history.Entry) {}
	r.decoder.Begin(l.path)
	patience := 64 // Records to wait for a title and a model, once there is a conversation.
	_, err = l.Scan(0, func(record source.Record) bool {
		if b.Feed(r.decoder, "", record); b.LastSeq > 0 {
			patience--
		}
		return patience > 0 && (b.Header.Title == "" || strings.HasPrefix(b.Header.Title, "/") || b.Header.Model == "")
	})
	if err != nil {
		return h, false, err
	}
	if r.decoder.Flush(); l.file != nil {
		r.glanceAtEnd(l.file)
	}
	return l.header(b), b.LastSeq > 0, nil
}

// glanceAtEnd takes the time and any title from the last records.
func (r reader) glanceAtEnd(f *source.File) {
	if f.IsDocument() { // It has been read whole.
		return
	}
	b := r.builder
	var parser tape.Parser
	// The second look is for a file whose last record is long.
	for _, size := range []int64{32 << 10, 512 << 10} {
		timed, tail := false, f.Tail(size)
		for line := range bytes.Lines(tail) {
			record, _ := parser.Prefix(bytes.TrimLeft(line, "\x00"+source.Blanks))
			at := record.Get("timestamp")
			timed = timed || at.Exists()
			if b.SetTime(at); r.format.Title != nil {
				b.Rename(r.format.Title(record))
			}
		}
		if timed {
			return
		}
	}
	b.Header.UpdatedAt = f.ModTime
}

// Remote returns the address of the git remote that a session began with, or "" if its file does not say. It may hold a login.
func Remote(path string) (address string) {
	l, err := openLog(path, nil)
	if err != nil {
		return ""
	}
	defer l.close()
	if l.format != nil && l.format.Remote != nil {
		_, _ = l.Scan(0, func(first source.Record) bool { // What cannot be read does not say.
			address = l.format.Remote(first.Value)
			return false
		})
	}
	return address
}
