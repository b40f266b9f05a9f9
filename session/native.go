package session

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// This file keeps our log and the agent's own file in step. The log has a mark
// in that file, set before each prompt. What follows the mark is either ours,
// and in the log unless a crash hid it, or was added by another program.

// readNative returns the entries after the mark that are ours, or those that
// are not, and where the file ends. A file that is missing has nothing new.
func (s *Session) readNative(ours bool) (entries []rollout.Entry, end int64) {
	end = s.state.Mark.Offset
	driver := s.manager.drivers[s.state.Protocol]
	if driver == nil || !driver.Traits().HasHistory {
		return nil, end
	}
	info, err := os.Stat(s.state.NativePath)
	if err != nil {
		return nil, end
	}
	if info.Size() < end { // It was rewritten.
		return nil, info.Size()
	}
	keep := func(e rollout.Entry) error {
		if e.Ours == ours && e.ParentCallID == "" && isSaidOrDone(e.Payload) {
			entries = append(entries, e)
		}
		return nil
	}
	c := rollout.From(end)
	if rollout.Read(s.state.NativePath, c, keep) != nil {
		return nil, end
	}
	for _, e := range c.Closing() {
		_ = keep(e)
	}
	return withoutIdleCommands(entries), c.Offset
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

// takeInExternalTurns copies the turns that another program has added to the
// conversation. It makes one append, so a crash cannot have them copied twice.
func (s *Session) takeInExternalTurns() {
	entries, end := s.readNative(false)
	if end == s.state.Mark.Offset {
		return
	}
	if len(entries) > 0 && s.link != nil {
		s.link.stale = true
	}
	records := externalTurns(entries)
	s.append(append(records, store.Record{Mark: &store.Mark{Seq: s.log.LastSeq() + int64(len(records)), Offset: end}})...)
}

func externalTurns(entries []rollout.Entry) (records []store.Record) {
	var turnID string
	var open []string
	var at time.Time
	add := func(p transcript.Payload) { records = append(records, eventRecord(at, scope{TurnID: turnID}, p)) }
	endTurn := func() {
		status := transcript.TurnDone
		for _, id := range open {
			status = transcript.TurnInterrupted
			add(transcript.ToolCompleted{CallID: id, Status: transcript.ToolInterrupted})
		}
		if open = nil; turnID != "" {
			add(transcript.TurnCompleted{Status: status})
		}
	}
	for _, e := range entries {
		started, isPrompt := e.Payload.(transcript.TurnStarted)
		if result, ok := e.Payload.(transcript.ToolCompleted); ok && !slices.Contains(open, result.CallID) {
			continue
		}
		if isPrompt || turnID == "" {
			endTurn()
			turnID, at = newID(), cmp.Or(e.At, at, time.Now())
			add(transcript.TurnStarted{Input: transcript.Input{Prompt: started.Prompt}, Origin: cmp.Or(started.Origin, transcript.OriginAgent), External: true})
		}
		switch at = cmp.Or(e.At, at); p := e.Payload.(type) {
		case transcript.TurnStarted:
			continue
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
	entries, _ := s.readNative(true)
	if len(entries) == 0 {
		return
	}
	seen := map[string]bool{}
	for _, c := range s.state.Calls { // A background call may be older than the mark.
		seen[c.CallID] = true
	}
	for e, err := range s.log.View().Whole(s.state.Mark.Seq) {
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

func (s *Session) errAtWork() error {
	what := "a turn"
	if s.turn == nil && len(s.state.Calls) > 0 {
		what = fmt.Sprintf("%q in the background", s.state.Calls[0].Title)
	}
	return fault.New(fault.Conflict, "the session is running %s; wait for that, or stop the session first", what)
}

var errReleased = fault.New(fault.Conflict, "the session is open in its agent's own terminal program; quit that first")

// Release stops the agent so that its own terminal program can take over, and
// returns the command that does so. Prompts are refused until [Session.Reclaim].
func (s *Session) Release(caller Caller) (command []string, err error) {
	_, driver, launch, err := s.setup(caller.env())
	if err != nil {
		return nil, err
	}
	traits := driver.Traits()
	s.mu.Lock()
	switch err = s.writable(); {
	case err != nil:
	case traits.ResumeArgs == nil:
		err = fault.New(fault.Unsupported, "%s has no terminal program", traits.Title)
	case s.released:
		err = errReleased
	case s.busy() || s.state.hasWork():
		err = s.errAtWork()
	case s.state.Info.NativeID == "":
		err = fault.New(fault.Conflict, "the agent has no conversation yet; send a prompt first")
	default:
		s.released, command = true, launch.Spec(traits.ResumeArgs(s.state.Info.NativeID)...).Argv
		s.detach()
	}
	gone := s.gone
	s.unlock()
	if err == nil {
		<-gone
	}
	return command, err
}

// Reclaim ends a release, and takes in the turns that were added meanwhile.
func (s *Session) Reclaim() error {
	s.mu.Lock()
	defer s.unlock()
	s.released = false
	if err := s.writable(); err != nil || s.busy() {
		return err
	}
	s.takeInExternalTurns()
	return s.sync()
}
