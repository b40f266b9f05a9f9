package native

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/transcript"
)

// readUnmarked is [Files.readAfterMark] for an ACP agent, which names no file and marks none of its turns as ours.
// They are told apart by when they began. A file that cannot be read has nothing new, since an upgrade of the agent must not stop the session.
func (f *Files) readUnmarked(b fold.Binding) reading {
	var logged logSince
	var ours []rollout.Entry
	marked := b.Mark.Offset
	if b.Path = cmp.Or(b.Path, f.Catalog.FileOf(b.NativeID)); rollout.ChangesInPlace(b.Path) {
		b.Mark.Offset = 0
	}
	r, _ := f.readFile(b, false, func(entries []rollout.Entry) (others []rollout.Entry) {
		if len(entries) == 0 || !logged.read(f, b.Mark.Seq) {
			return nil
		}
		for _, turn := range turnsOf(entries) {
			rest := slices.IndexFunc(turn, func(e rollout.Entry) bool { return e.Place.Offset >= marked })
			switch began := turn[0].At; {
			case logged.wasAtRest(began):
				others = append(others, turn...)
			case !began.Before(logged.began):
				ours = append(ours, turn...)
			case rest > 0 && f.hasCopiedTurn(began): // It went on after the log had taken its start.
				others = append(others, turn[rest:]...)
			}
		}
		return others
	})
	if len(ours) > 0 && b.NativeID == f.Journal.State.Info.NativeID && f.ReportsLastCallOnly(r.agent) {
		r.unreported = beyond(ours, logged.used)
		r.unreported.Model = cmp.Or(logged.model, f.Journal.State.Info.ModelInUse)
	}
	return r
}

// turnsOf returns the turns that begin among some entries.
func turnsOf(entries []rollout.Entry) (turns [][]rollout.Entry) {
	for _, e := range entries {
		if _, begins := e.Payload.(transcript.TurnStarted); begins {
			turns = append(turns, []rollout.Entry{e})
		} else if last := len(turns) - 1; last >= 0 && e.TurnID == turns[last][0].TurnID {
			turns[last] = append(turns[last], dated(e))
		}
	}
	return turns
}

// hasCopiedTurn reports whether the log has another program's turn that began at a time.
func (f *Files) hasCopiedTurn(began time.Time) bool {
	for e, err := range f.Journal.Log().View().Whole(0) {
		if err == nil && e.Type == (transcript.TurnStarted{}).EventType() && e.At.Equal(began) {
			return jsonx.Peek[transcript.TurnStarted](e.Data).External
		}
	}
	return false
}

// dated adds its time to an item's id, which comes from a place in the file that another item may have after an undo.
func dated(e rollout.Entry) rollout.Entry {
	switch p := e.Payload.(type) {
	case transcript.MessageCompleted:
		p.ItemID = fmt.Sprint(p.ItemID, "_", e.At.UnixMilli())
		e.Payload = p
	case transcript.ThinkingCompleted:
		p.ItemID = fmt.Sprint(p.ItemID, "_", e.At.UnixMilli())
		e.Payload = p
	}
	return e
}

// A logSince is what a log says from some event on.
type logSince struct {
	began time.Time
	rests []time.Time // When the session came to have no turn open, and when that ended, in turn.
	used  transcript.Usage
	model string // Of the first call.
}

func (l *logSince) read(f *Files, seq int64) (ok bool) {
	for e, err := range f.Journal.Log().View().Whole(seq - 1) {
		if err != nil {
			return false
		}
		l.began = cmp.Or(l.began, e.At.Truncate(time.Millisecond))
		is, resting := func(p transcript.Payload) bool { return e.Type == p.EventType() }, len(l.rests)%2 == 1
		if resting && is(transcript.TurnStarted{}) || !resting && (is(transcript.TurnCompleted{}) || e.Seq == seq && e.TurnID == "") {
			l.rests = append(l.rests, e.At.Truncate(time.Millisecond))
		}
		if is(transcript.UsageUpdated{}) && e.Seq > seq {
			if p := jsonx.Peek[transcript.UsageUpdated](e.Data); !p.Relayed {
				l.used, l.model = l.used.Add(p.Usage), cmp.Or(l.model, p.Model)
			}
		}
	}
	return true
}

func (l *logSince) wasAtRest(at time.Time) bool {
	passed, onBound := slices.BinarySearchFunc(l.rests, at, time.Time.Compare)
	return passed%2 == 1 && !onBound
}

// beyond returns what some entries have used beyond an amount, as if in calls of the size of the largest.
func beyond(entries []rollout.Entry, known transcript.Usage) (rest transcript.UsageUpdated) {
	var all transcript.Usage
	for _, e := range entries {
		if p, ok := e.Payload.(transcript.UsageUpdated); ok && p.Usage != (transcript.Usage{}) {
			all, rest.CallInput = all.Add(p.Usage), max(rest.CallInput, p.CallInput)
		}
	}
	if all.InputTokens > known.InputTokens {
		rest.Usage = transcript.Usage{
			InputTokens: all.InputTokens - known.InputTokens, OutputTokens: max(0, all.OutputTokens-known.OutputTokens), CostUSD: max(0, all.CostUSD-known.CostUSD),
			CachedInputTokens: max(0, all.CachedInputTokens-known.CachedInputTokens), CacheWriteTokens: max(0, all.CacheWriteTokens-known.CacheWriteTokens),
		}
	}
	return rest
}
