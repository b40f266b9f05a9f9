package catalog

import (
	"cmp"
	"errors"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/internal/ledger"
)

// A reader reads sessions into a transaction.
type reader struct {
	catalog *Catalog
	writer  *index.Writer
	gaveWay bool
	trail   *trail        // Of the session that is being read.
	spent   ledger.Writer // What has been read of its model calls.
	spentTo int64         // The seq up to which that goes.
}

// stopped returns why the transaction must be abandoned, or nil.
func (r *reader) stopped() error {
	if r.gaveWay = r.gaveWay || r.catalog.purges.Load() > 0; r.gaveWay {
		return errGaveWay
	}
	return cmp.Or(r.writer.Err(), r.catalog.ctx.Err())
}

// read returns false if it has left the session's record as it was. A session
// that cannot be read is tried again when it changes.
func (r *reader) read(j job) bool {
	if j.want != nil && j.owner != "" && !r.catalog.store.TakeIn(j.owner) {
		r.catalog.postpone(j)
		if j.want.Stamp = (stamp{}); j.old != nil && !j.old.Indexed {
			return false
		}
	}
	if j.old != nil && !j.extends() && (j.old.Indexed || j.want == nil) {
		r.writer.Remove(j.key())
	}
	if r.trail = new(trail); j.extends() {
		r.trail = j.old.Trail.clone()
	}
	r.spent = ledger.Writer{Entries: r.spent.Entries[:0]}
	var checkpoint []byte
	var err error
	switch {
	case j.want == nil:
		return true
	case j.owner != "":
	case j.want.Name.Own:
		err = r.readOwn(j)
	default:
		checkpoint, err = r.readNative(j)
	}
	if err != nil && r.stopped() == nil {
		r.catalog.logger.Warn("cannot index a session", zap.String("session", j.name().ID), zap.Error(err))
	}
	if len(r.spent.Entries) > 0 {
		r.writer.Spend(j.key(), r.spentTo, r.spent.Entries)
	}
	j.want.Trail = r.trail.orNil()
	r.writer.Save(j.key(), jsonx.MustMarshal(j.want), checkpoint)
	return true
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
		if err := r.add(j, rollout.Entry{Entry: e}); err != nil {
			return err
		}
		after = e.Seq
	}
	return nil
}

func (r *reader) readNative(j job) (checkpoint []byte, err error) {
	c, want := r.catalog, j.want
	var at rollout.Checkpoint
	if j.extends() {
		saved, err := c.index.Checkpoint(want.Key)
		if err != nil || unpackCheckpoint(saved, &at) != nil {
			at, r.trail = rollout.Checkpoint{}, new(trail)
			r.writer.Remove(want.Key)
		}
	}
	add := func(e rollout.Entry) error {
		if e.Original != "" {
			r.trail.copied(e.Original, e.Seq)
		}
		return r.add(j, e)
	}
	err = rollout.Read(want.Path, &at, add)
	if errors.Is(err, rollout.ErrRewritten) {
		c.Rewritten(want.Name.ID, want.Path)
		at, r.trail = rollout.Checkpoint{}, new(trail)
		r.writer.Remove(want.Key)
		err = rollout.Read(want.Path, &at, add)
	}
	if err != nil { // With no checkpoint, the next reading starts over.
		return nil, err
	}
	c.mu.Lock()
	want.Epoch = c.epoch(want.Name.ID)
	c.mu.Unlock()
	want.Header, want.LastSeq, want.Totals, want.Context, want.Rewinds = at.Header, at.LastSeq, at.Totals, at.Context, at.Rewinds
	if want.Due = at.Due; Abandoned(at.Header) {
		want.LastSeq += int64(len(at.Closing()))
	}
	return packCheckpoint(at), nil
}

func (r *reader) add(j job, e rollout.Entry) error {
	if kind := r.trail.follow(e.Entry); kind != "" {
		r.writer.Add(j.key(), e.Entry, index.Place(e.Place), kind)
	}
	r.spent.Add(e.Entry, e.Ours)
	r.spentTo = e.Seq
	return r.stopped()
}
