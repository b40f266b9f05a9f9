package session

import (
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// draftDelay is how long unfinished text may wait before it is logged.
const draftDelay = 500 * time.Millisecond

// A liveText is the text of an item that is being streamed. Readers keep their
// own positions in it, so a slow one costs nothing, and gets merged deltas.
type liveText struct {
	itemID string
	parent string
	kind   transcript.DeltaKind

	text    text.Growing // All of a message, but only the end of a tool's output.
	dropped int          // Bytes before text.
	units   int          // The whole length in UTF-16 units.
	logged  int          // Bytes that are in drafts.

	afterSeq int64 // The last event before the latest text.
	endSeq   int64 // The event that ended the item, once there is one.
}

func (t *liveText) size() int { return t.dropped + len(t.text.String()) }

// from returns what is kept of the text from a position on.
func (t *liveText) from(position int) string {
	return text.Tail(t.text.String(), t.size()-position)
}

func (s *Session) liveText(itemID string) *liveText {
	if i := slices.IndexFunc(s.texts, func(t *liveText) bool { return t.itemID == itemID }); i >= 0 {
		return s.texts[i]
	}
	return nil
}

func (s *Session) stream(parent, itemID string, kind transcript.DeltaKind, more string) {
	const keptOutput = 4 * transcript.MaxField
	t := s.liveText(itemID)
	if t == nil {
		t = &liveText{itemID: itemID, parent: parent, kind: kind}
		s.texts = append(s.texts, t)
		for sub := range s.subscriptions {
			sub.follow(t)
		}
	}
	t.text.Add(more)
	t.units, t.afterSeq = t.units+text.UTF16Len(more), s.log.LastSeq()
	if all := t.text.String(); kind == transcript.DeltaToolOutput && len(all) > 2*keptOutput {
		kept := strings.Clone(text.Tail(all, keptOutput))
		t.text, t.dropped = text.Growing{}, t.size()-len(kept)
		t.text.Add(kept)
	}
	for sub := range s.subscriptions {
		sub.wake.raise()
	}
	if s.draftTimer == nil {
		s.draftTimer = time.AfterFunc(draftDelay, func() {
			s.mu.Lock()
			defer s.unlock()
			s.draftTimer = nil
			s.flushDrafts()
		})
	}
}

func (s *Session) flushDrafts() {
	for _, t := range s.texts {
		start := t.logged
		if t.kind == transcript.DeltaToolOutput {
			start = max(start, t.size()-transcript.MaxField)
		}
		if start == t.size() {
			continue
		}
		if s.append(store.Record{Draft: &store.Draft{ItemID: t.itemID, Kind: t.kind, ParentCallID: t.parent, Text: t.from(start)}}); s.broken == nil {
			t.logged = t.size()
		}
	}
}

// endItem records the event that ends an item, and with it the item's live text.
func (s *Session) endItem(in scope, itemID string, p transcript.Payload) {
	s.record(in, p)
	if t := s.liveText(itemID); t != nil && s.broken == nil {
		t.endSeq = s.log.LastSeq()
		s.texts = slices.DeleteFunc(s.texts, func(other *liveText) bool { return other == t })
	}
}
