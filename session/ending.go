package session

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// An ending says how to close a turn, and the calls that are open in it.
type ending struct {
	status  transcript.TurnStatus
	failure *transcript.Failure
	calls   transcript.ToolStatus
}

// stopped is the ending of work that was cut short on purpose.
func stopped(why *transcript.Failure) ending {
	return ending{transcript.TurnInterrupted, why, transcript.ToolInterrupted}
}

// crashed is the ending of work that we lost sight of.
func crashed(code transcript.FailureCode, message string) ending {
	return ending{transcript.TurnFailed, &transcript.Failure{Code: code, Message: message}, transcript.ToolUnknown}
}

// endTurn closes the open turn, and all in it that is not in the background.
func (s *Session) endTurn(end ending) {
	_ = s.openTurn() // A failure shows in s.broken.
	t := s.turn
	if t != nil && t.aborted != nil && end.status != transcript.TurnDone {
		end.status, end.failure = t.aborted.status, t.aborted.failure
	} else if end.status != transcript.TurnDone && s.halting == nil {
		s.holdQueue("the turn did not complete")
	}
	if t != nil {
		t.stop()
		if len(t.unread) > 0 && end.status != transcript.TurnDone {
			s.notify("The model may not have read this before the turn ended, so send it again if it still holds: " + text.Line(strings.Join(t.unread, " "), 300))
		}
		s.turn = nil
		s.manager.tidying.Reset(tidyAfter)
	}
	if id := s.state.Info.TurnID; id != "" {
		if s.closeUnder("", end.calls); id == s.state.Run.TurnID {
			s.record(scope{TurnID: id}, progress(*s.state.Info.Workflow, false))
		}
		completed := transcript.TurnCompleted{Status: end.status, Usage: s.state.TurnUsage, Error: end.failure}
		if t != nil {
			completed.Verification, completed.RepairID = t.verdict, t.repairID
		}
		_ = s.commit(scope{TurnID: id}, completed)
	}
}

// closeUnder ends the text, the calls and the approvals of a subagent, or with
// an empty parent those of the main agent. Background calls go on.
func (s *Session) closeUnder(parent string, status transcript.ToolStatus) {
	s.closeTexts(func(d store.Draft) bool { return d.ParentCallID == parent })
	for _, c := range slices.Clone(s.state.Calls) {
		if c.Scope.Parent == parent && !c.Background {
			s.closeCall(c.CallID, status)
		}
	}
	s.cancelApprovals(func(a approval) bool { // A script withdraws its own.
		return a.Scope.Parent == parent && s.state.call(a.CallID) == nil && a.Kind != transcript.ApprovalConfirm
	})
}

// closeTexts ends unfinished messages and thinking with the text that they have.
func (s *Session) closeTexts(matches func(store.Draft) bool) {
	s.flushDrafts()
	for _, d := range slices.Clone(s.state.Drafts) {
		item := transcript.Streamed{ItemID: d.ItemID, Text: d.Text, Partial: true}
		switch {
		case !matches(d):
		case d.Kind == transcript.DeltaMessage:
			s.endItem(s.scopeUnder(d.ParentCallID), d.ItemID, transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: item})
		case d.Kind == transcript.DeltaThinking:
			s.endItem(s.scopeUnder(d.ParentCallID), d.ItemID, transcript.ThinkingCompleted{Streamed: item})
		}
	}
}

// closeCall ends a call for which the agent gave no result.
func (s *Session) closeCall(id string, status transcript.ToolStatus) {
	waiting := func(a approval) bool { return a.CallID == id }
	screened := func(sc *screening) bool { return sc.callID == id && !sc.passed }
	if c := s.state.call(id); c != nil && !c.Background && (slices.ContainsFunc(s.state.Approvals, waiting) || slices.ContainsFunc(s.screenings, screened)) {
		status = transcript.ToolInterrupted // It was never let through, so its outcome is known.
	}
	s.completeCall(transcript.ToolCompleted{CallID: id, Status: status})
}

// completeCall ends an open call, after whatever is open under it.
func (s *Session) completeCall(result transcript.ToolCompleted) {
	c := s.state.call(result.CallID)
	if c == nil {
		return
	}
	in, rest := c.Scope, transcript.ToolInterrupted
	if result.Status == transcript.ToolUnknown {
		rest = result.Status
	}
	if c.Kind == transcript.KindAgent {
		s.closeUnder(result.CallID, rest)
	}
	if result.Output == "" && result.Status != transcript.ToolOK {
		s.flushDrafts()
		result.Output = s.state.draftText(result.CallID)
	}
	s.cancelApprovals(func(a approval) bool { return a.CallID == result.CallID })
	s.endScreenings(func(sc *screening) bool { return sc.callID == result.CallID })
	s.endWriting(result.CallID, result.Status)
	defer s.noteEffects(*c, result.Status)
	if len(result.Attachments) == 0 || s.log == nil {
		s.endItem(in, result.CallID, result)
	} else if stored, err := s.log.Blobs().PutAttachments(result); err != nil {
		s.checkWrite(err)
	} else {
		s.endItem(in, result.CallID, stored)
	}
}

func (s *Session) working() bool {
	return s.turn != nil || len(s.waiters) > 0 || s.link != nil && s.state.hasWork()
}

// halt ends the agent, and then closes the work that it leaves. The channel is
// closed when both are done. No turn starts until then.
func (s *Session) halt(end ending) <-chan struct{} {
	if s.halting != nil {
		return s.halting
	}
	working := s.working()
	s.detach()
	gone := s.gone
	if !working {
		return gone
	}
	done := make(chan struct{})
	s.halting = done
	s.holdQueue("the agent was stopped")
	t := s.turn
	if t != nil {
		t.cancel()
	}
	go func() {
		defer close(done)
		if <-gone; t != nil {
			s.closeBracket(t)
			t.closing.Wait()
		}
		s.mu.Lock()
		defer s.unlock()
		s.abandon(end)
		s.halting = nil
	}()
	return done
}

// abandon closes everything that is open. No agent may be running.
func (s *Session) abandon(end ending) {
	if end.calls == transcript.ToolUnknown && s.state.hasWork() && s.broken == nil {
		s.recoverUnseen()
	}
	s.closeTexts(func(store.Draft) bool { return true })
	for _, c := range slices.Backward(slices.Clone(s.state.Calls)) {
		s.closeCall(c.CallID, end.calls)
	}
	s.cancelApprovals(func(approval) bool { return true })
	s.endTurn(end)
}
