package catalog

import (
	"errors"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/transcript"
)

// A reader turns jobs into pieces.
type reader struct {
	catalog  *Catalog
	pieces   chan<- piece
	failed   <-chan struct{}
	splitter index.Splitter
	piece    piece
	size     int
}

var errStopped = errors.New("indexing was stopped")

// read fails only with errStopped. A session that cannot be read is tried again when it changes.
func (r *reader) read(j job) (err error) {
	r.piece = piece{job: j, restart: j.old != nil && !j.extends()}
	switch {
	case j.want == nil:
	case j.owner != "":
		if !r.catalog.store.TakeIn(j.owner) {
			r.catalog.postpone(j)
			j.want.Stamp = stamp{}
			if j.old != nil && !j.old.Indexed {
				return nil
			}
		}
	case j.want.Name.Own:
		err = r.readOwn(j)
	default:
		err = r.readNative(j)
	}
	if errors.Is(err, errStopped) {
		return err
	} else if err != nil {
		r.catalog.logger.Warn("cannot index a session", zap.String("session", j.name().ID), zap.Error(err))
	}
	r.piece.last = true
	return r.send()
}

func (r *reader) readOwn(j job) error {
	var after int64
	if j.extends() {
		after = j.old.LastSeq
	}
	for e, err := range r.catalog.store.Entries(j.want.Name.ID, after) {
		if err != nil {
			j.want.LastSeq = after // The next reading goes on from here.
			return err
		}
		if e.Seq > j.want.LastSeq {
			break
		}
		if err := r.add(e, index.Place{}); err != nil {
			return err
		}
		after = e.Seq
	}
	return nil
}

func (r *reader) readNative(j job) error {
	c, want := r.catalog, j.want
	var at rollout.Checkpoint
	if j.extends() {
		saved, err := c.index.Checkpoint(want.Key)
		if err != nil || jsonx.Unmarshal(saved, &at) != nil {
			at, r.piece.restart = rollout.Checkpoint{}, true
		}
	}
	add := func(e rollout.Entry) error { return r.add(e.Entry, index.Place(e.Place)) }
	err := rollout.Read(want.Path, &at, add)
	if errors.Is(err, rollout.ErrRewritten) {
		c.Rewritten(want.Name.ID, want.Path)
		at, r.piece.restart = rollout.Checkpoint{}, true
		err = rollout.Read(want.Path, &at, add)
	}
	if err != nil { // With no checkpoint, the next reading starts over.
		return err
	}
	c.mu.Lock()
	want.Epoch = c.epoch(want.Name.ID)
	c.mu.Unlock()
	want.Header, want.LastSeq, want.Totals, want.Context = at.Header, at.LastSeq, at.Totals, at.Context
	if Abandoned(at.Header) {
		want.LastSeq += int64(len(at.Closing()))
	}
	r.piece.checkpoint = jsonx.MustMarshal(at)
	return nil
}

func (r *reader) add(e transcript.Entry, place index.Place) error {
	const perPiece = 256 << 10
	if d, ok := r.splitter.Document(e, place); ok {
		r.piece.documents, r.size = append(r.piece.documents, d), r.size+d.Size()
	}
	if r.size < perPiece {
		return nil
	}
	return r.send()
}

func (r *reader) send() error {
	if r.catalog.ctx.Err() != nil {
		return errStopped
	}
	select {
	case r.pieces <- r.piece:
		r.piece, r.size = piece{job: r.piece.job}, 0
		return nil
	case <-r.failed:
		return errStopped
	}
}
