package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/transcript"
)

// Stage begins a log that is no session of the store until [Log.Keep]. Without
// that, it lasts until [Log.Discard] or the next [Open].
func (s *Store) Stage(id string, epoch int, state State) (*Log, error) {
	home, err := s.dir(id)
	if err != nil {
		return nil, err
	}
	if err := safefile.Mkdir(s.scratch); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.scratch, "staged-")
	if err != nil {
		return nil, err
	}
	l := &Log{dir: dir, home: home, epoch: epoch, state: state}
	if l.file, err = safefile.Open(l.path(), os.O_RDWR|os.O_CREATE); err == nil {
		err = l.write(func(w io.Writer) error {
			_, err := w.Write(append(jsonx.MustMarshal(header{Format: format, ID: id, Epoch: epoch}), '\n'))
			return err
		})
	}
	if err != nil {
		l.Discard()
		return nil, err
	}
	return l, nil
}

// Keep makes a staged log a session, durably and atomically. It fails with
// [os.ErrExist] if the store has one of that id.
func (l *Log) Keep() error {
	if err := l.open(); err != nil {
		return err
	}
	if err := l.Sync(); err != nil {
		return err
	}
	l.Rest()
	safefile.SyncDir(l.dir)
	if err := safefile.Rename(l.dir, l.home); err != nil {
		return err
	}
	l.dir = l.home
	safefile.SyncDir(filepath.Dir(l.home))
	return nil
}

// Discard removes a log, unless it has been kept.
func (l *Log) Discard() {
	if l.dir != l.home {
		l.Rest()
		_ = os.RemoveAll(l.dir)
	}
}

// ErrOutOfOrder reports an entry that cannot keep its seq.
var ErrOutOfOrder = errors.New("its events are not numbered in order")

// Copy appends an entry of another conversation, with the content of its attachments.
func (l *Log) Copy(e transcript.Entry) (err error) {
	if e.Seq != l.lastSeq+1 {
		return ErrOutOfOrder
	}
	if e.Payload, err = l.Blobs().PutAttachments(e.Payload); err != nil {
		return err
	}
	r := EventRecord(e.At, e.Payload)
	r.Event.TurnID, r.Event.ParentCallID = e.TurnID, e.ParentCallID
	return l.Append(r)
}

// PutAttachments returns a payload with the content of its attachments, if it has any, moved to blobs.
func (b Blobs) PutAttachments(p transcript.Payload) (transcript.Payload, error) {
	p, attachments := withOwnAttachments(p)
	for i, a := range attachments {
		if a.Data != nil || a.Blob.ID == "" {
			blob, err := b.Put(a.Data)
			if err != nil {
				return nil, err
			}
			attachments[i].Blob, attachments[i].Data = blob, nil
		}
	}
	return p, nil
}

// withOwnAttachments returns a copy of a payload and its attachments, which can be changed in place.
func withOwnAttachments(payload transcript.Payload) (transcript.Payload, []transcript.Attachment) {
	switch p := payload.(type) {
	case transcript.TurnStarted:
		p.Attachments = slices.Clone(p.Attachments)
		return p, p.Attachments
	case transcript.MessageCompleted:
		p.Attachments = slices.Clone(p.Attachments)
		return p, p.Attachments
	case transcript.ToolCompleted:
		p.Attachments = slices.Clone(p.Attachments)
		return p, p.Attachments
	}
	return payload, nil
}
