package session

import (
	"errors"
	"fmt"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/transcript"
)

// do calls f with the session locked, unless the session has let go of this agent.
func (l *link) do(f func(s *Session)) {
	s := l.session
	s.mu.Lock()
	defer s.unlock()
	if s.link == l {
		f(s)
	}
}

// scopeUnder returns the scope of what a subagent does, or with an empty parent the main agent.
func (s *Session) scopeUnder(parent string) scope {
	if c := s.state.call(parent); c != nil {
		return scope{c.Scope.TurnID, parent}
	}
	return scope{s.state.Info.TurnID, parent}
}

// listening reports whether something will close what an agent opens now: its
// turn, or the call of its subagent.
func (s *Session) listening(parent string) bool {
	if parent != "" {
		return s.state.call(parent) != nil
	}
	return s.turn != nil && !s.turn.finishing
}

func (l *link) Emit(parent string, p transcript.Payload) {
	const keptOfEachKind = 3
	l.do(func(s *Session) {
		in := s.scopeUnder(parent)
		switch p := p.(type) {
		case transcript.MessageCompleted:
			s.endStreamed(in, p.Streamed, p)
		case transcript.ThinkingCompleted:
			s.endStreamed(in, p.Streamed, p)
		case transcript.ToolStarted:
			s.startCall(parent, p)
		case transcript.ToolBackgrounded:
			if c := s.state.call(p.CallID); c != nil && !c.Background {
				s.record(c.Scope, p)
				s.foundWriting(p.CallID)
				s.checkCleared(p.CallID)
			}
		case transcript.ToolCompleted:
			if s.completeCall(p); hasRun(p) {
				s.checkCleared(p.CallID)
			}
			delete(l.uncleared, p.CallID)
		case transcript.AgentRetrying:
			if s.record(in, p); parent == "" {
				s.retrying(p)
			}
		case transcript.UsageUpdated:
			s.progressing()
			s.record(in, p)
		case transcript.AgentRaw:
			if l.unknown[p.Kind]++; l.unknown[p.Kind] <= keptOfEachKind {
				s.record(in, p)
			}
		default:
			s.record(in, p)
		}
	})
}

func (s *Session) endStreamed(in scope, item transcript.Streamed, p transcript.Payload) {
	if s.liveText(item.ItemID) != nil || item.Text != "" && !item.Discarded {
		if s.progressing(); !item.Partial {
			s.steered()
		}
		s.endItem(in, item.ItemID, p)
	}
}

// startCall reports whether the call is open now.
func (s *Session) startCall(parent string, call transcript.ToolStarted) bool {
	if s.state.call(call.CallID) == nil && call.CallID != "" && s.listening(parent) {
		s.progressing()
		s.steered()
		s.record(s.scopeUnder(parent), call)
		s.expectAsking(call)
		s.expectWriting(call)
		if paths := s.unsaved(call); paths != nil {
			s.unasked[call.CallID] = paths
		}
	}
	return s.state.call(call.CallID) != nil
}

func (l *link) Stream(parent, itemID string, kind transcript.DeltaKind, text string) {
	s := l.session
	s.mu.Lock()
	defer s.mu.Unlock() // Not unlock: this is the hot path, and changes no state.
	open := s.listening(parent)
	if kind == transcript.DeltaToolOutput {
		open = s.state.call(itemID) != nil
	}
	if s.link == l && open && text != "" {
		s.progressing()
		s.stream(parent, itemID, kind, text)
		if kind == transcript.DeltaToolOutput {
			s.foundWriting(itemID)
			s.checkCleared(itemID)
		}
	}
}

func (l *link) Bind(nativeID, path string) {
	l.do(func(s *Session) {
		if b := s.state.binding(nativeID); b == nil || nativeID != s.state.Info.NativeID || path != b.Path {
			_ = s.commit(s.scopeUnder(""), transcript.AgentBound{Agent: s.state.Info.Agent, Protocol: l.protocol, NativeID: nativeID, Path: path, Report: l.report})
			l.report = nil
		}
	})
}

func (l *link) BeginTurn() {
	l.do(func(s *Session) {
		if t := s.turn; t != nil && !t.finishing {
			return
		} else if t != nil { // The agent will not wait for the gates.
			s.endTurn(ending{status: transcript.TurnDone, calls: transcript.ToolInterrupted})
		}
		id := newID()
		if s.commit(scope{TurnID: id}, transcript.TurnStarted{Origin: transcript.OriginAgent}) == nil {
			t := s.newTurn(id)
			t.sent = true
			close(t.taken)
			if at := l.site; at.manager != nil {
				s.manager.chores.Go(func() { s.openBracket(t, at) })
			}
		}
	})
}

func (l *link) EndTurn(turnID string, status transcript.TurnStatus, failure *transcript.Failure) {
	l.do(func(s *Session) {
		if t := s.turn; t != nil && !t.finishing && (t.id == turnID || t.again == nil && turnID == "") && !s.retryAsText(failure) {
			s.finish(ending{status, failure, transcript.ToolInterrupted})
		}
	})
}

var errNotListening = errors.New("the session has ended this work")

func (l *link) Claim(parent string, call transcript.ToolStarted) (gate bool, err error) {
	err = errNotListening
	l.do(func(s *Session) {
		var denial transcript.PolicyDecided
		var forbidden bool
		s.consult(func(p policy.Policy) { denial, forbidden = p.Forbids(call) })
		switch {
		case s.link != l || !s.startCall(parent, call):
		case forbidden:
			s.record(s.scopeUnder(parent), denial)
			err = errors.New("denied, because " + denial.Reason)
		default:
			gate, err = s.state.Info.Mode != transcript.ModeNative || s.unsaved(call) != nil || s.unguarded(call), s.sync()
		}
	})
	return gate, err
}

func (l *link) Ask(r agent.Request, reply func(agent.Reply)) (withdraw func()) {
	id := newID()
	l.do(func(s *Session) {
		if ruled := s.rule(r); s.link == l {
			s.ask(id, r, ruled, l.clearing(r.Call.CallID, reply))
		}
	})
	return func() {
		l.do(func(s *Session) {
			s.endScreenings(func(sc *screening) bool { return sc.approvalID == id })
			s.cancelApprovals(func(a approval) bool { return a.ApprovalID == id })
		})
	}
}

func (l *link) Unsaved(path string) (string, bool) { return l.session.manager.editors.Unsaved(path) }

func (l *link) Diagnostics() []string {
	return l.session.manager.diagnostics.current(l.session.Info().Cwd, l.session.manager.editors)
}

func (l *link) Forbidden() func(transcript.ToolStarted) bool {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	p := l.session.policy()
	return func(call transcript.ToolStarted) bool {
		_, forbidden := p.Forbids(call)
		if !forbidden && call.Command != "" {
			_, forbidden = p.Concern(call)
		}
		return forbidden
	}
}

func (l *link) HasDenials() bool {
	l.session.mu.Lock()
	defer l.session.mu.Unlock()
	return len(denials(l.session.policy().Rules)) > 0
}

func (l *link) History(tokens int64) ([]transcript.Item, error) {
	s := l.session
	s.mu.Lock()
	entry := s.config.Agents[s.state.Info.Agent]
	s.mu.Unlock()
	entry.HistoryTokens = &tokens
	_, items, _, err := s.historyFor("", agent.Launch{Config: entry})
	if n := len(items); n > 0 && items[n-1].Seq == 0 { // It stands in for the answer that is yet to come.
		items = items[:n-1]
	}
	return items, err
}

func (l *link) Exited(cause error) {
	l.do(func(s *Session) {
		if l.exit = cause; l.agent == nil { // openAgent reports it.
			return
		}
		if t := s.turn; t != nil && (!t.sent || t.finishing) && len(s.state.Calls) == 0 { // The turn launches another, or fails.
			s.detach()
			return
		}
		s.halt(crashed(transcript.FailAgentExited, fmt.Sprintf("%s exited during this turn (%v). Prompt again to continue.", l.traits.Title, cause)))
	})
}
