package session

import (
	"context"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// A Sink takes what a subscription delivers. It may be as slow as it likes.
type Sink interface {
	Event(transcript.Event) error
	Delta(transcript.Delta) error
}

// A Subscription delivers a session's events, once and in order, with the live
// text between them. It has no queue: events are read from the log, so nobody
// waits for a slow subscriber, and it misses none.
type Subscription struct {
	session *Session
	wake    signal
	epoch   int
	cursor  store.Cursor // Owned by Run.
	texts   []*followed  // Guarded by the session's lock.
}

type followed struct {
	*liveText
	sent int
}

// Subscribe begins after the given event or, if after is nil, now. It returns
// the session as of that moment. The caller must call [Subscription.Run].
func (s *Session) Subscribe(after *int64, knownEpoch int) (*Subscription, transcript.Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info := s.info()
	if after == nil {
		after = &info.LastSeq
	}
	if err := s.checkPosition(*after, knownEpoch); err != nil {
		return nil, info, err
	}
	sub := &Subscription{session: s, wake: newSignal(), epoch: info.Epoch, cursor: store.Cursor{Seq: *after}}
	for _, t := range s.texts {
		sub.texts = append(sub.texts, &followed{t, max(0, t.size()-transcript.MaxField)})
	}
	s.subscriptions[sub] = struct{}{}
	return sub, info, nil
}

func (s *Session) checkPosition(seq int64, knownEpoch int) error {
	switch err := s.readable(); {
	case err != nil:
		return err
	case seq < 0:
		return fault.New(fault.InvalidInput, "a seq must not be negative")
	case knownEpoch != 0 && knownEpoch != s.log.Epoch():
		return fault.New(fault.Conflict, "the session's epoch is %d, not %d; read its history again from the start", s.log.Epoch(), knownEpoch)
	case seq > s.log.LastSeq():
		return fault.New(fault.Conflict, "the session's last event is %d, so there is no %d; read its history again from the start", s.log.LastSeq(), seq)
	}
	return nil
}

// follow adds a text. A subscriber that is far behind skips the deltas of
// items that have ended, since their events say it all.
func (sub *Subscription) follow(t *liveText) {
	const maxBehind = 64
	if len(sub.texts) >= maxBehind {
		sub.texts = slices.DeleteFunc(sub.texts, func(f *followed) bool { return f.endSeq != 0 })
	}
	sub.texts = append(sub.texts, &followed{liveText: t})
}

// deltaPause lets the chunks of a burst merge. An editor decodes all that is in
// its pipe before it takes a key, and the pipes hold thousands of notifications.
const deltaPause = 10 * time.Millisecond

// maxDelta keeps a notification far below what an editor takes in one message.
const maxDelta = 1 << 20

// Run delivers to sink until that fails, ctx ends, or the session is deleted,
// closed or in a new epoch.
func (sub *Subscription) Run(ctx context.Context, sink Sink) error {
	s := sub.session
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscriptions, sub)
	}()
	for ctx.Err() == nil {
		deltas, view, last := sub.next()
		for _, d := range deltas {
			if err := sink.Delta(d); err != nil {
				return err
			}
		}
		switch {
		case sub.cursor.Seq < view.LastSeq:
			if err := sub.deliver(ctx, view, sink); err != nil {
				return err
			}
		case last:
			return nil
		case len(deltas) > 0:
			select {
			case <-time.After(deltaPause):
			case <-ctx.Done():
			}
		default:
			sub.wake.wait(ctx)
		}
	}
	return nil
}

// hasLog reports whether the log that it follows is still there. It needs the session's lock.
func (sub *Subscription) hasLog() bool {
	log := sub.session.log
	return log != nil && log.Epoch() == sub.epoch
}

func (sub *Subscription) deliver(ctx context.Context, view store.View, sink Sink) error {
	for e, err := range sub.cursor.Read(view) {
		if err != nil || ctx.Err() != nil {
			return sub.unlessOver(err)
		}
		e.SessionID = sub.session.id
		if err := sink.Event(e); err != nil {
			return err
		}
	}
	return nil
}

// unlessOver drops an error of reading if the log has gone meanwhile, which is an ordinary end.
func (sub *Subscription) unlessOver(err error) error {
	sub.session.mu.Lock()
	defer sub.session.mu.Unlock()
	if !sub.hasLog() {
		return nil
	}
	return err
}

// next returns the deltas that are due, and the events that may follow them:
// those up to the next one behind which a delta waits.
func (sub *Subscription) next() (deltas []transcript.Delta, view store.View, last bool) {
	s := sub.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if !sub.hasLog() {
		return nil, view, true
	}
	view = s.log.View()
	sub.texts = slices.DeleteFunc(sub.texts, func(f *followed) bool {
		ended := f.endSeq != 0
		switch {
		case f.sent == f.size(), ended && f.endSeq <= sub.cursor.Seq:
		case f.afterSeq > sub.cursor.Seq:
			view.LastSeq = min(view.LastSeq, f.afterSeq)
			return false
		default:
			more := f.from(f.sent)
			f.sent = f.size()
			for offset := f.units - text.UTF16Len(more); more != ""; {
				part := text.Head(more, maxDelta)
				deltas = append(deltas, transcript.Delta{SessionID: s.id, ItemID: f.itemID, ParentCallID: f.parent, Kind: f.kind, Offset: offset, Text: part})
				more, offset = more[len(part):], offset+text.UTF16Len(part)
			}
		}
		return ended
	})
	return deltas, view, s.closed
}
