// Package ledger counts what sessions have spent on models, each call once, and sums that up for a report. It is pure.
//
// A [Writer] turns a session's events into compact entries, which the index and the archive keep, so their encoding may only grow. [Read] folds
// those into a few lines for each quarter of an hour, so that a report's work does not grow with the number of calls.
package ledger

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/threadls/threadls/transcript"
)

// An entry begins with its kind.
const (
	kindSettings  byte = iota // The agent and its configured model, from here on.
	kindForked                // All before it was another session's.
	kindCompacted             // A copy may begin after it.
	kindSource                // The agent and the model that the calls name from here on, and the time from which they count.
	kindCall                  // With the flags below.
)

// The flags of a call. Each but the first says that a field is there.
const (
	flagDriven byte = 8 << iota // In an agent's file, threadls had the agent make the call.
	flagCache
	flagSize
	flagCost
	flagMessage
)

// A Writer encodes a session's entries, in about 10 bytes for each call. Its zero value may go on from the entries of another.
type Writer struct {
	Entries []byte

	begun        bool
	agent, model string
	at           int64
}

// Add adds an event, if it bears on what was spent. driven says that the event is in an agent's file, in a turn that threadls ran.
func (w *Writer) Add(e transcript.Entry, driven bool) {
	switch p := e.Payload.(type) {
	case transcript.SessionCreated:
		w.names(kindSettings, p.Agent, p.Model)
	case transcript.SessionConfigured:
		w.names(kindSettings, p.Agent, p.Model)
	case transcript.SessionForked:
		w.Entries = append(w.Entries, kindForked)
	case transcript.SessionImported:
		if p.Pulled != nil {
			w.Entries = append(w.Entries, kindForked)
		}
	case transcript.ContextCompacted:
		w.Entries = append(w.Entries, kindCompacted)
	case transcript.UsageUpdated:
		// Release 0.1.0 named no model, and what it logged under a call was a child's.
		if relayed := p.Relayed || e.ParentCallID != "" && p.Model == ""; !relayed && p.Usage != (transcript.Usage{}) {
			w.call(p, e.At.Unix(), driven)
		}
	}
}

func (w *Writer) names(kind byte, agent, model string) {
	w.Entries = append(w.Entries, kind)
	for _, s := range [...]string{agent, model} {
		w.Entries = append(binary.AppendUvarint(w.Entries, uint64(len(s))), s...)
	}
}

func (w *Writer) call(p transcript.UsageUpdated, at int64, driven bool) {
	if !w.begun || p.Agent != w.agent || p.Model != w.model || at < w.at {
		w.begun, w.agent, w.model, w.at = true, p.Agent, p.Model, at
		w.names(kindSource, p.Agent, p.Model)
		w.Entries = binary.AppendUvarint(w.Entries, uint64(at))
	}
	head, u := len(w.Entries), p.Usage
	w.Entries, w.at = binary.AppendUvarint(append(w.Entries, kindCall), uint64(at-w.at)), at
	has := func(flag byte, holds bool) bool {
		if holds {
			w.Entries[head] |= flag
		}
		return holds
	}
	has(flagDriven, driven)
	w.counts(u.InputTokens, u.OutputTokens)
	if has(flagCache, u.CachedInputTokens != 0 || u.CacheWriteTokens != 0) {
		w.counts(u.CachedInputTokens, u.CacheWriteTokens, u.HourCacheWriteTokens)
	}
	if has(flagSize, p.CallInput != u.InputTokens) {
		w.counts(p.CallInput)
	}
	if has(flagCost, u.CostUSD > 0) {
		w.Entries = binary.AppendUvarint(w.Entries, math.Float64bits(min(u.CostUSD, mostTokens)))
	}
	if has(flagMessage, p.MessageID != "") {
		w.Entries = binary.LittleEndian.AppendUint32(w.Entries, crc32.ChecksumIEEE([]byte(p.MessageID)))
	}
}

// mostTokens is beyond any call. It keeps a damaged file from overflowing the sums of all the others.
const mostTokens = 1 << 40

func (w *Writer) counts(tokens ...int64) {
	for _, n := range tokens {
		w.Entries = binary.AppendUvarint(w.Entries, uint64(min(max(n, 0), mostTokens)))
	}
}

// ErrDamaged reports entries that no [Writer] wrote.
var ErrDamaged = errors.New("the record of a session's model calls is damaged")

// A call is a [transcript.UsageUpdated] as its entry has it.
type call struct {
	at           int64  // In seconds of Unix time.
	mark         uint64 // The same in every copy of the call, or 0 if copies cannot be known.
	agent, model string
	size         int64
	used         transcript.Usage
}

// A scanner reads entries. After damage it gives zeros.
type scanner struct {
	rest    []byte
	damaged bool
	source  call // What the next call has in common with the last.
}

func (s *scanner) take(n int) (taken []byte) {
	if n < 0 || n > len(s.rest) {
		s.rest, s.damaged = nil, true
		return nil
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *scanner) number() int64 {
	value, n := binary.Uvarint(s.rest)
	if n <= 0 {
		n = -1
	}
	s.take(n)
	return int64(value)
}

// tokens reads a count, of which no [Writer] writes one beyond [mostTokens].
func (s *scanner) tokens() int64 {
	n := s.number()
	if n < 0 || n > mostTokens {
		s.take(-1)
		return 0
	}
	return n
}

func (s *scanner) string() string { return string(s.take(int(s.number()))) }

func (s *scanner) call(flags byte) call {
	s.source.at += s.number()
	c := s.source
	u := &c.used
	u.InputTokens, u.OutputTokens = s.tokens(), s.tokens()
	if flags&flagCache != 0 {
		u.CachedInputTokens, u.CacheWriteTokens, u.HourCacheWriteTokens = s.tokens(), s.tokens(), s.tokens()
	}
	if c.size = u.InputTokens; flags&flagSize != 0 {
		c.size = s.tokens()
	}
	if flags&flagCost != 0 {
		if cost := math.Float64frombits(uint64(s.number())); cost > 0 && cost <= mostTokens {
			u.CostUSD = cost
		} else {
			s.take(-1)
		}
	}
	if flags&flagMessage != 0 {
		if sum := s.take(4); sum != nil { // With the time, since some gateways give every message the same id.
			c.mark = uint64(binary.LittleEndian.Uint32(sum))<<32 | uint64(uint32(c.at))
		}
	}
	return c
}
