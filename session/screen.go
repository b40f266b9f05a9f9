package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// A screening is the run of the before_tool hooks for one request. It lasts as long as its call.
type screening struct {
	approvalID, callID string
	subject            string // An agent may ask about one call again, for something else.
	passed             bool
	cancel             context.CancelFunc
}

// guards returns the before_tool hooks for a call, and whether one that should have seen it is disabled.
func (s *Session) guards(call transcript.ToolStarted) (hooks []config.Hook, lacking bool) {
	for _, hook := range s.config.Hooks.BeforeTool {
		switch {
		case !hook.Covers(call):
		case s.manager.crashes.of(hook) != nil:
			lacking = true
		default:
			hooks = append(hooks, hook)
		}
	}
	return hooks, lacking
}

// unguarded reports whether a call must be put to the user in place of a hook. Crashing one must not get a call past it.
func (s *Session) unguarded(call transcript.ToolStarted) bool {
	_, lacking := s.guards(call)
	return lacking
}

// screen reports whether hooks have yet to see a call. If so, it runs them, and then denies the request or asks it again.
func (s *Session) screen(approvalID string, r agent.Request, reply func(agent.Reply)) bool {
	hooks, _ := s.guards(r.Call)
	if len(hooks) == 0 {
		return false
	}
	subject := fmt.Sprintf("%q %q %q %s", r.Call.Name, r.Call.Command, r.Call.Cwd, r.Call.Input)
	seen := slices.ContainsFunc(s.screenings, func(sc *screening) bool { return sc.passed && sc.callID == r.Call.CallID && sc.subject == subject })
	if seen {
		return false
	}
	ctx, cancel := context.WithCancel(s.link.ctx)
	sc, at, in := &screening{approvalID, r.Call.CallID, subject, false, cancel}, s.site(), s.scopeUnder(r.ParentCallID)
	s.screenings = append(s.screenings, sc)
	input := append(jsonx.MustMarshal(struct {
		SessionID string          `json:"sessionId"`
		TurnID    string          `json:"turnId"`
		Mode      transcript.Mode `json:"mode"`
		transcript.ToolStarted
		Diff string `json:"diff,omitempty"`
	}{s.id, in.TurnID, s.state.Info.Mode, r.Call, r.Diff}), '\n')
	s.manager.chores.Go(func() {
		var err error
		for i := 0; i < len(hooks) && err == nil; i++ {
			_, err = s.runHook(ctx, at, hooks[i], input)
		}
		s.mu.Lock()
		defer s.unlock()
		var ruled ruling
		if err == nil { // The hooks may have taken long, and changed files.
			ruled = s.rule(r)
		}
		switch {
		case ctx.Err() != nil:
		case err == nil:
			sc.passed = true
			s.ask(approvalID, r, ruled, reply)
		case s.commit(in, transcript.PolicyDecided{CallID: sc.callID, Decision: transcript.Deny, By: transcript.ByHook, Reason: err.Error()}) == nil:
			go reply(agent.Reply{Reason: err.Error()})
		}
	})
	return true
}

func (s *Session) endScreenings(matches func(*screening) bool) {
	s.screenings = slices.DeleteFunc(s.screenings, func(sc *screening) bool {
		if matches(sc) {
			sc.cancel()
		}
		return matches(sc)
	})
}
