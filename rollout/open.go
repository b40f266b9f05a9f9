package rollout

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
)

// Open returns the conversation in a history file or a session's folder, with its
// last turn closed. Each range over its entries reads the file again. The
// session's totals and LastSeq are set only if finding its rewinds took a full read.
func Open(path string) (transcript.Conversation, error) {
	l, err := openLog(path, nil)
	if err != nil {
		return transcript.Conversation{}, err
	}
	defer l.close()
	h, _, err := l.describe()
	if err != nil {
		return transcript.Conversation{}, err
	}
	branches, err := l.mayBranch()
	if err != nil {
		return transcript.Conversation{}, err
	}
	var c Checkpoint
	if branches {
		if err := Read(path, &c, func(Entry) error { return nil }); err != nil {
			return transcript.Conversation{}, err
		}
		h, c.LastSeq = c.Header, c.LastSeq+int64(len(c.Closing()))
	}
	return transcript.Conversation{
		Session: transcript.Session{
			ID: h.ID, NativeID: h.ID, Agent: h.Agent, Cwd: h.Cwd, Title: h.Title, Status: transcript.StatusIdle,
			CreatedAt: h.CreatedAt, UpdatedAt: h.UpdatedAt, Settings: transcript.Settings{Model: h.Model},
			LastSeq: c.LastSeq, Totals: c.Totals, Context: c.Context,
		},
		Entries: transcript.Ahead(func(yield func(transcript.Entry, error) bool) { entries(path, yield) }),
		Rewinds: c.Rewinds,
	}, nil
}

func (l *log) mayBranch() (found bool, err error) {
	if l.format == nil {
		if head, _ := l.file.Range(0, 64); len(bytes.Trim(head, source.Blanks)) > 0 {
			err = ErrNotHistory
		}
		return false, err
	} else if l.format.Branches == nil {
		return false, nil
	}
	branches := l.format.Branches()
	_, err = l.Scan(0, func(r source.Record) bool {
		found = branches(r.Value)
		return !found
	})
	return found, err
}

var errStopped = errors.New("the reader of the entries has had enough")

func entries(path string, yield func(transcript.Entry, error) bool) {
	var c Checkpoint
	unfinished, err := read(path, &c, math.MaxInt64, func(e Entry) error {
		if !yield(e.Entry, nil) {
			return errStopped
		}
		return nil
	})
	if err != nil {
		if !errors.Is(err, errStopped) {
			yield(transcript.Entry{}, err)
		}
		return
	}
	seq := c.LastSeq
	for _, e := range c.Closing() {
		if seq = e.Seq; !yield(e.Entry, nil) {
			return
		}
	}
	if unfinished && seq > 0 {
		notice := transcript.Notice{Text: fmt.Sprintf("The history file ends in an unfinished record at byte %d, which was skipped.", c.Offset)}
		if !c.Due.IsZero() {
			notice.Text = "The agent has not finished its last step, which is left out."
		}
		yield(transcript.Entry{Seq: seq + 1, At: c.Header.UpdatedAt, Payload: notice}, nil)
	}
}

// Peek passes visit the record at a [Place], which is valid only during the call. That of a
// result stored in a file of its own is the file's text, which is not JSON.
func Peek(path string, offset int64, visit func(record []byte)) error {
	if anyFormat(func(f *history.Format) bool { return f.IsPlainText != nil && f.IsPlainText(path) }) {
		content, err := source.ReadFile(path)
		if err == nil {
			visit(content)
		}
		return err
	}
	l, err := openLog(path, nil)
	if err != nil {
		return err
	}
	defer l.close()
	found := false
	_, err = l.Scan(offset, func(r source.Record) bool {
		if found = r.Value.Exists(); found {
			visit(r.Value.Raw())
		}
		return false
	})
	if err != nil || found {
		return err
	}
	f := l.file
	if f == nil {
		return ErrRewritten
	}
	// A message in an indented document spans lines.
	if err := f.MoveTo(offset); err != nil {
		return err
	}
	record, err := jsontext.NewDecoder(io.LimitReader(f, jsonx.MaxLine), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)).ReadValue()
	if err != nil {
		return fmt.Errorf("%s has no record at byte %d: %w", path, offset, err)
	}
	visit(record)
	return nil
}
