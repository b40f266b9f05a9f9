package session

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// This file keeps our log and the agents' own files in step. The log has a mark
// in each file, set before each prompt. What follows the mark is either ours,
// and in the log unless a crash hid it, or was added by another program.

// A reading is what follows the mark of a binding.
type reading struct {
	entries []rollout.Entry
	end     int64 // Where the file ends.
	midTurn bool  // Its writer may have more to add to the last turn.
}

// readAfterMark returns the entries that are ours, or those that are not. A file that is missing has nothing new.
func (s *Session) readAfterMark(b binding, ours bool) reading {
	r, path := reading{end: b.Mark.Offset}, b.Path
	info, err := os.Stat(path)
	if err != nil {
		path = s.manager.catalog.Moved(b.NativeID, path)
		info, err = os.Stat(path)
	}
	if err != nil {
		return r
	}
	// If it is shorter, it was rewritten. But a mark counts unpacked bytes.
	if info.Size() <= r.end && !catalog.IsPacked(path) {
		return reading{end: info.Size()}
	}
	replied := false // Until then, a count of tokens repeats one from before the mark.
	keep := func(e rollout.Entry) error {
		_, spent := e.Payload.(transcript.UsageUpdated)
		_, asked := e.Payload.(transcript.TurnStarted)
		switch {
		case e.Ours != ours:
		case e.ParentCallID == "" && isSaidOrDone(e.Payload):
			r.entries, replied = append(r.entries, e), replied || !asked
		case spent && replied:
			r.entries = append(r.entries, e)
		}
		return nil
	}
	c := rollout.From(r.end)
	if rollout.Read(path, c, keep) != nil {
		return reading{end: r.end}
	}
	closing := c.Closing()
	for _, e := range closing {
		_ = keep(e)
	}
	if !ours {
		r.entries = s.withoutLoggedTurns(r.entries, b.Mark.Seq)
	}
	if r.entries, r.end = withoutIdleCommands(r.entries), c.Offset; len(closing) > 0 && len(r.entries) > 0 {
		r.midTurn = !endsInAnswer(r.entries) // Not every agent records the end of a turn.
	}
	return r
}

// withoutLoggedTurns drops the turns whose answer the log has after a seq. They are
// ours, though the file does not say so: a review of Codex names no client.
func (s *Session) withoutLoggedTurns(entries []rollout.Entry, after int64) []rollout.Entry {
	type answer struct{ id, text string }
	turns := map[answer]string{}
	for _, e := range entries {
		if m, ok := e.Payload.(transcript.MessageCompleted); ok && m.Role == transcript.RoleAssistant {
			turns[answer{m.ItemID, m.Text}] = e.TurnID
		}
	}
	if len(turns) == 0 {
		return entries
	}
	logged := map[string]bool{}
	for e, err := range s.log.View().Whole(after) {
		if err != nil {
			break
		} else if e.Type != (transcript.MessageCompleted{}).EventType() {
			continue
		}
		m := jsonx.Peek[transcript.MessageCompleted](e.Data)
		if turnID, ok := turns[answer{m.ItemID, m.Text}]; ok {
			logged[turnID] = true
		}
	}
	return slices.DeleteFunc(entries, func(e rollout.Entry) bool { return logged[e.TurnID] })
}

func endsInAnswer(entries []rollout.Entry) bool {
	for _, e := range slices.Backward(entries) {
		if message, _ := e.Payload.(transcript.MessageCompleted); isSaidOrDone(e.Payload) {
			return message.Role == transcript.RoleAssistant
		}
	}
	return false
}

// isSaidOrDone tells the conversation from what a reader puts around it.
func isSaidOrDone(p transcript.Payload) bool {
	switch p := p.(type) {
	case transcript.TurnStarted:
		return p.Origin == transcript.OriginUser
	case transcript.MessageCompleted:
		return p.Role != transcript.RoleDeveloper
	case transcript.ThinkingCompleted, transcript.PlanUpdated, transcript.ToolStarted, transcript.ToolCompleted, transcript.ContextCompacted:
		return true
	}
	return false
}

// withoutIdleCommands drops slash commands to which the agent said nothing, such as /exit.
func withoutIdleCommands(entries []rollout.Entry) (kept []rollout.Entry) {
	for i, e := range entries {
		p, idle := e.Payload.(transcript.TurnStarted)
		if idle && i+1 < len(entries) {
			idle = entries[i+1].TurnID != e.TurnID
		}
		if !idle || !strings.HasPrefix(p.Prompt, "/") {
			kept = append(kept, e)
		}
	}
	return kept
}

// takeInExternalTurns copies the turns that another program has added to any
// conversation that the session has had. Unless it must, it leaves those of a
// file that ends in mid-turn, and then returns false.
func (s *Session) takeInExternalTurns(must bool) (all bool) {
	all = true
	for _, b := range slices.Clone(s.state.Bindings) {
		r := s.readAfterMark(b, false)
		if all = all && (must || !r.midTurn); r.end == b.Mark.Offset || !must && (r.midTurn || len(r.entries) == 0) {
			continue
		}
		for i, e := range r.entries {
			var err error
			if r.entries[i].Payload, err = s.log.Blobs().PutAttachments(e.Payload); err != nil {
				s.checkWrite(err)
				return false
			}
		}
		records := externalTurns(r.entries)
		switch current := s.state.Info.NativeID; {
		case len(records) == 0:
		case current != "" && current != b.NativeID:
			records = append(records, eventRecord(time.Now(), scope{}, transcript.AgentUnbound{Reason: transcript.UnboundOvertaken}))
		case s.link != nil:
			s.link.stale = true
		}
		// In one append, so that a crash cannot have them copied twice.
		s.append(append(records, store.Record{Mark: &store.Mark{NativeID: b.NativeID, Seq: s.log.LastSeq() + int64(len(records)), Offset: r.end}})...)
	}
	return all
}

// heldElsewhere reports whether another program has the session's conversation open.
func (s *Session) heldElsewhere(driver agent.Driver, env environ.Env) bool {
	s.mu.Lock()
	id, ours := s.info().NativeID, s.link != nil || s.busy() || s.released
	running := s.view != nil && len(s.state.Calls) > 0 // Older releases of the agents leave no other sign.
	select {
	case <-s.gone:
	default:
		ours = true
	}
	s.mu.Unlock()
	importer, ok := driver.(agent.Importer)
	return running || ok && id != "" && !ours && importer.InUse(env, id)
}

func externalTurns(entries []rollout.Entry) (records []store.Record) {
	var turnID string
	var open []string
	var usage transcript.Usage
	var at time.Time
	add := func(p transcript.Payload) { records = append(records, eventRecord(at, scope{TurnID: turnID}, p)) }
	endTurn := func() {
		status := transcript.TurnDone
		for _, id := range open {
			status = transcript.TurnInterrupted
			add(transcript.ToolCompleted{CallID: id, Status: transcript.ToolInterrupted})
		}
		if open = nil; turnID != "" {
			add(transcript.TurnCompleted{Status: status, Usage: usage})
		}
		usage = transcript.Usage{}
	}
	for _, e := range entries {
		started, isPrompt := e.Payload.(transcript.TurnStarted)
		if result, ok := e.Payload.(transcript.ToolCompleted); ok && !slices.Contains(open, result.CallID) {
			continue
		}
		if isPrompt || turnID == "" {
			endTurn()
			turnID, at = newID(), cmp.Or(e.At, at, time.Now())
			add(transcript.TurnStarted{Input: transcript.Input{Prompt: started.Prompt, Attachments: started.Attachments}, Origin: cmp.Or(started.Origin, transcript.OriginAgent), External: true})
		}
		switch at = cmp.Or(e.At, at); p := e.Payload.(type) {
		case transcript.TurnStarted:
			continue
		case transcript.UsageUpdated:
			usage = usage.Add(p.Usage)
		case transcript.ToolStarted:
			open = append(open, p.CallID)
		case transcript.ToolCompleted:
			open = slices.DeleteFunc(open, func(id string) bool { return id == p.CallID })
		}
		add(e.Payload)
	}
	endTurn()
	return records
}

// recoverUnseen copies what our agent did after we lost sight of it.
func (s *Session) recoverUnseen() {
	b := s.state.binding(s.state.Info.NativeID)
	if b == nil {
		return
	}
	entries := s.readAfterMark(*b, true).entries
	if len(entries) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, c := range s.state.Calls { // A background call may be older than the mark.
		seen[c.CallID] = true
	}
	for e, err := range s.log.View().Whole(b.Mark.Seq) {
		if err != nil {
			return
		}
		item := jsonx.Peek[map[string]any](e.Data)
		for _, key := range []string{"callId", "itemId", "text"} { // A retried message has a new id.
			if value, ok := item[key].(string); ok {
				seen[value] = true
			}
		}
	}
	in, unseen := s.scopeUnder(""), map[string]bool{}
	endText := func(item transcript.Streamed, p transcript.Payload) {
		if !seen[item.ItemID] && !seen[item.Text] {
			s.endItem(in, item.ItemID, p)
		}
	}
	for _, e := range entries {
		switch p := e.Payload.(type) {
		case transcript.MessageCompleted:
			if p.Role == transcript.RoleAssistant {
				endText(p.Streamed, p)
			}
		case transcript.ThinkingCompleted:
			endText(p.Streamed, p)
		case transcript.ToolStarted:
			if !seen[p.CallID] {
				unseen[p.CallID] = true
				s.record(in, p)
			}
		case transcript.ToolCompleted:
			// A dying agent reports the command that it kills as failed, though
			// that may have had any part of its effect. And a background call's
			// result only says that it has begun.
			c := s.state.call(p.CallID)
			if c != nil && !c.Background && (p.Status == transcript.ToolOK || unseen[p.CallID] && p.Status != transcript.ToolInterrupted) {
				s.completeCall(p)
			}
		}
	}
	if len(unseen) > 0 {
		s.notify("Recovered from the agent's own file: " + text.Count(len(unseen), "call") + " that it made while nobody was watching.")
	}
}
