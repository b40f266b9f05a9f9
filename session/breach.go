package session

import (
	"fmt"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/transcript"
)

// This file notices an agent that does not wait for us. An agent's release can
// drop the setting through which we make it ask, and say nothing of that.

// expectAsking notes an edit or a command that must not run before we allow it.
func (s *Session) expectAsking(call transcript.ToolStarted) {
	if s.link != nil && s.state.Info.Mode != transcript.ModeNative && (call.Kind == transcript.KindEdit || call.Kind == transcript.KindExecute) {
		s.link.uncleared[call.CallID] = call
	}
}

func (l *link) Excuse(callID string) {
	l.do(func(s *Session) {
		delete(l.uncleared, callID)
		s.foundWriting(callID)
	})
}

// clearing returns a reply that notes an allowed call before the agent hears of it.
func (l *link) clearing(callID string, reply func(agent.Reply)) func(agent.Reply) {
	return func(r agent.Reply) {
		if r.Allow {
			l.session.clearForWriting(callID)
			l.Excuse(callID)
		}
		reply(r)
	}
}

// hasRun reports whether a result shows that its call was carried out. One that
// merely failed may have been malformed, or refused by the agent itself.
func hasRun(result transcript.ToolCompleted) bool {
	return result.Status == transcript.ToolOK || result.Status == transcript.ToolError && result.ExitCode != nil
}

// checkCleared stops the agent if a call that has run should have waited for us. It may let go of the lock, as consult does.
func (s *Session) checkCleared(callID string) {
	l := s.link
	if l == nil || l.agent == nil {
		return
	}
	call, uncleared := l.uncleared[callID]
	if delete(l.uncleared, callID); !uncleared || s.needsNobody(call) || s.link != l {
		return
	}
	mode := s.state.Info.Mode
	wayOn := "Go on with another version of it, or with another agent. If you meant its own settings to allow this, add an allow rule for the call, or use native mode."
	if l.native {
		wayOn = "It began this turn in native mode. Prompt again, and it takes up the new mode."
	}
	message := fmt.Sprintf("%s did not wait for threadls in %s mode, and was stopped after this call: %s. `threadls changes` shows what it changed in the workspace. %s",
		strings.TrimSpace(l.traits.Title+" "+l.agent.Version()), mode, call.Title, wayOn)
	if s.turn == nil { // It was a subagent in the background, so no turn will carry the failure.
		s.notify(message)
	}
	s.halt(crashed(transcript.FailUnasked, message))
}

// needsNobody reports whether a call would have gone through at once, had the agent asked.
func (s *Session) needsNobody(call transcript.ToolStarted) bool {
	hooks, lacking := s.guards(call)
	var decided transcript.PolicyDecided
	s.consult(func(p policy.Policy) {
		if hooks != nil || lacking { // Many agents read unasked, and no hook can expect to see that.
			p.Mode = transcript.ModeReadOnly
		}
		decided, _ = p.Decide(call)
	})
	return decided.Decision == transcript.Allow || s.state.Info.Mode == transcript.ModeNative
}
