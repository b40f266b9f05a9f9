package handover

import (
	"cmp"
	"container/heap"
	"math"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Compaction reads a conversation twice. A survey finds whether it fits and
// where its recent turns begin. A compactor then collects the pieces, and
// whenever they exceed the budget it cuts the one that matters least. Neither
// holds more than the budget and one piece.

const (
	recentTurns = 3     // How many turns are pinned, if they fit.
	shortPrompt = 1_000 // The bytes that an old prompt keeps before any is dropped.
)

// A survey measures a conversation.
type survey struct {
	budget      int64
	total       int64 // Tokens in all pieces.
	pinned      int64 // Tokens in prompts and verdicts.
	first, last mark
	lastPrompt  int      // Its place. Only steering follows it.
	overflowed  []string // The turns that did not fit their model.
	tail        []mark   // The latest pieces that fit the budget, in order.
	tailTokens  int64
}

// A mark is what a survey remembers of a piece.
type mark struct {
	place  int
	class  class
	role   transcript.Role
	tokens int64
}

func (c class) pinned() bool { return c == classPrompt || c == classVerdict }

func (s *survey) clear() { *s = survey{budget: s.budget} }

func (s *survey) overflow(turnID string) { s.overflowed = append(s.overflowed, turnID) }

func (s *survey) add(p *piece) {
	items := p.items()
	m := mark{p.place, p.class, items[0].Role, estimate(items...)}
	if s.total == 0 || m.place < s.first.place {
		s.first = m
	}
	if m.place > s.last.place {
		s.last = m
	}
	if s.total += m.tokens; m.class.pinned() {
		s.pinned += m.tokens
	}
	if m.class == classPrompt && (!p.item.Steering || s.lastPrompt == 0) {
		s.lastPrompt = m.place
	}
	i, _ := slices.BinarySearchFunc(s.tail, m.place, func(m mark, place int) int { return cmp.Compare(m.place, place) })
	s.tail = slices.Insert(s.tail, i, m)
	for s.tailTokens += m.tokens; s.tailTokens > s.budget; s.tail = s.tail[1:] {
		s.tailTokens -= s.tail[0].tokens
	}
}

// tokens returns the size of the whole history, stand-ins included.
func (s *survey) tokens() int64 {
	n := s.total
	if n > 0 && s.first.role != transcript.RoleUser {
		n += estimate(transcript.NewMessage(transcript.RoleUser, standInOpening))
	}
	if n > 0 && s.last.role != transcript.RoleAssistant {
		n += estimate(transcript.NewMessage(transcript.RoleAssistant, standInClosing))
	}
	return n
}

// recent returns the place from which everything is pinned: the start of the
// last few turns that fit in half of room, or beside all that is pinned anyway.
// Of a last turn that is longer than that, only the end is recent.
func (s *survey) recent(room int64) int {
	from, turns := math.MaxInt, 0
	all, withPinned := int64(0), s.pinned
	for _, m := range slices.Backward(s.tail) {
		if all += m.tokens; !m.class.pinned() {
			withPinned += m.tokens
		}
		inHalf := all <= room/2
		if !inHalf && withPinned > room || turns == recentTurns {
			break
		}
		if m.class == classPrompt {
			turns++
		}
		if m.class == classPrompt || turns == 0 && inHalf {
			from = m.place
		}
	}
	return from
}

func (s *survey) compactor() *compactor {
	if s.budget == 0 || s.tokens() <= s.budget {
		return &compactor{room: math.MaxInt64, from: s.first.place}
	}
	room := s.budget - estimate(transcript.NewMessage(transcript.RoleUser, standInCompacted), transcript.NewMessage(transcript.RoleAssistant, standInClosing))
	return &compactor{room: room, from: s.first.place, recent: s.recent(room), lastPrompt: s.lastPrompt, overflowed: s.overflowed, compacted: true}
}

// A cut is a way to make room. They are used in this order, each on the oldest piece first.
type cut int

const (
	cutOverflow cut = iota
	cutReasoning
	cutOutput
	cutCall
	cutAnswer
	cutPromptMiddle
	cutPinned
	cutRecent
	cutLastPrompt
)

// A candidate is a piece with the next cut that it would suffer.
type candidate struct {
	*piece
	cut cut
}

func (a candidate) before(b candidate) bool {
	return cmp.Or(cmp.Compare(a.cut, b.cut), byPlace(a.piece, b.piece)) < 0
}

// A compactor keeps the pieces that matter most and fit its room.
type compactor struct {
	room       int64
	from       int // The place of the first piece after any /clear, or 0 if there is none.
	recent     int
	lastPrompt int
	overflowed []string
	compacted  bool

	queue  candidates
	tokens int64
	// reached is the hardest cut so far. Whatever comes before it is cut too,
	// even if it would fit, so that no call outlives an answer of its age.
	reached candidate
}

func (*compactor) clear() {} // The survey has found where to begin.

func (*compactor) overflow(string) {}

func (k *compactor) add(p *piece) {
	if k.from == 0 || p.place < k.from {
		return
	}
	k.keep(p, k.firstCut(p))
	for len(k.queue) > 0 {
		if overtaken := k.reached.piece != nil && k.queue[0].before(k.reached); !overtaken {
			if k.tokens <= k.room {
				return
			}
			k.reached = k.queue[0]
		}
		k.apply(heap.Pop(&k.queue).(candidate))
	}
}

func (k *compactor) keep(p *piece, next cut) {
	k.tokens += p.tokens()
	heap.Push(&k.queue, candidate{p, next})
}

// firstCut lets no prompt that was too long for its model push out the conversation.
// If it is the last one and there is room for it now, it has another chance.
func (k *compactor) firstCut(p *piece) cut {
	if p.class == classPrompt && slices.Contains(k.overflowed, p.item.TurnID) {
		if size := p.tokens(); size > k.room || size > k.room/2 && p.place < k.lastPrompt {
			return cutOverflow
		}
	}
	return k.usualCut(p)
}

func (k *compactor) usualCut(p *piece) cut {
	switch {
	case p.class == classPrompt && p.place >= k.lastPrompt:
		return cutLastPrompt
	case p.place >= k.recent:
		return cutRecent
	case p.item.Signed != nil:
		return cutReasoning
	case p.class == classCall:
		return cutOutput
	case p.class == classPrompt:
		return cutPromptMiddle
	case p.class == classVerdict:
		return cutPinned
	}
	return cutAnswer
}

// apply makes a cut, and keeps what is left of the piece.
func (k *compactor) apply(c candidate) {
	excess := k.tokens - k.room
	k.tokens -= c.tokens()
	switch c.cut {
	case cutOverflow:
		if c.shorten(c.tokens(), shortPrompt) {
			k.keep(c.piece, cutOverflow)
		} else {
			k.keep(c.piece, k.usualCut(c.piece))
		}
	case cutReasoning:
		c.item.Signed = nil
		k.keep(c.piece, k.usualCut(c.piece))
	case cutOutput:
		if stub := strings.TrimSpace(c.ending + " [Output left out.]"); len(stub) < len(*c.result.Output) {
			c.result.Output, c.emptied = &stub, true
		}
		k.keep(c.piece, cutCall)
	case cutPromptMiddle:
		if c.before(k.reached) {
			excess = c.tokens()
		}
		if c.shorten(excess, shortPrompt) {
			k.keep(c.piece, cutPromptMiddle)
		} else {
			k.keep(c.piece, cutPinned)
		}
	case cutLastPrompt:
		if c.shorten(excess, minBudget) {
			k.keep(c.piece, cutLastPrompt)
		}
	}
}

// shorten takes an image from a prompt, or else about the given number of
// tokens from its middle, leaving least bytes. It reports whether it could.
func (p *piece) shorten(tokens int64, least int) bool {
	said := &p.item.Content[0].Text
	switch {
	case len(p.item.Attachments) > 0:
		p.item.Attachments = slices.Clone(p.item.Attachments[1:]) // Let go of its data.
	case len(*said) > least:
		// A small cut would leave part of an earlier cut's mark.
		*said = text.Ends(*said, max(least, len(*said)-max(int(tokens)*7/2+4, 64)))
	default:
		return false
	}
	p.shortened = true
	return true
}

// kept returns the remaining pieces in order.
func (k *compactor) kept() []*piece {
	pieces := make([]*piece, len(k.queue))
	for i, c := range k.queue {
		pieces[i] = c.piece
	}
	slices.SortFunc(pieces, byPlace)
	return pieces
}

// candidates is a heap with the next to be cut on top.
type candidates []candidate

func (q candidates) Len() int { return len(q) }

func (q candidates) Less(i, j int) bool { return q[i].before(q[j]) }

func (q candidates) Swap(i, j int) { q[i], q[j] = q[j], q[i] }

func (q *candidates) Push(c any) { *q = append(*q, c.(candidate)) }

func (q *candidates) Pop() any {
	last := len(*q) - 1
	c := (*q)[last]
	*q = slices.Delete(*q, last, last+1)
	return c
}
