package session

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/transcript"
)

// A waiter is whoever waits for the answer to an approval.
type waiter struct {
	request  agent.Request
	rules    []transcript.Rule                 // Whole, unlike those in the log, which may be cut.
	reply    func(agent.Reply)                 // If set, it is called on a goroutine of its own, unless the approval is cancelled.
	resolved func(transcript.ApprovalResolved) // If set, it is called with the lock held, whatever the end.
	child    *Session                          // If set, the approval is that session's.
	concern  string                            // What the model is told with a denial, besides the user's reason.
	expiry   *time.Timer
}

// ask answers a request by hooks and policy, or else puts it to the user under the given id.
func (s *Session) ask(approvalID string, r agent.Request, ruled ruling, reply func(agent.Reply)) {
	open := s.listening(r.ParentCallID)
	if r.Kind == transcript.ApprovalTool {
		open = s.startCall(r.ParentCallID, r.Call)
	}
	if !open {
		go reply(agent.Reply{Reason: errNotListening.Error()})
		return
	}
	s.awaitWriting(r)
	forbidden := ruled.Decision == transcript.Deny && ruled.By == transcript.ByRule
	if r.Kind == transcript.ApprovalTool && !forbidden && s.screen(approvalID, r, reply) {
		return
	}
	if r.HooksOnly {
		go reply(agent.Reply{Allow: true})
		return
	}
	in, w := s.scopeUnder(r.ParentCallID), &waiter{request: r, reply: reply}
	requested := transcript.ApprovalRequested{Kind: r.Kind, CallID: r.Call.CallID, Diff: r.Diff, Reason: r.Reason, Questions: r.Questions}
	switch r.Kind {
	case transcript.ApprovalTool:
		if s.stands(ruled.PolicyDecided, r.Call) {
			if s.commit(in, ruled.PolicyDecided) == nil {
				go reply(replyTo(ruled.Decision, ruled.Reason))
			}
			return
		}
		if r.HowToLeave != "" && policy.NeedsToLeaveSandbox(r.Call) {
			const why = "the sandbox would block it. The agent was told to ask you to leave the sandbox"
			if s.commit(in, transcript.PolicyDecided{CallID: r.Call.CallID, Decision: transcript.Deny, By: transcript.ByMode, Reason: why}) == nil {
				go reply(agent.Reply{Reason: r.HowToLeave})
			}
			return
		}
		p := s.policy()
		delete(s.unasked, r.Call.CallID)
		requested.Title, requested.Detail = r.Call.Title, r.Call.Command
		switch requested.Unsaved = s.unsaved(r.Call); { // No rule would spare the user the first three questions.
		case ruled.concern != policy.Concern{}:
			requested.Title, w.concern = requested.Title+" ("+ruled.concern.Brief+")", ruled.concern.Reason
		case requested.Unsaved != nil:
			requested.Title += unsavedNote(r.Call, requested.Unsaved)
		case s.unguarded(r.Call):
			requested.Title += " (its hook is disabled)"
		default:
			w.rules = p.Suggest(r.Call)
			requested.Rules = w.rules
		}
		if r.Call.Cwd != "" && r.Call.Cwd != p.Workspace {
			requested.Title += " (in " + text.Line(r.Call.Cwd, 200) + ")"
		}
		if r.Call.Sandbox == transcript.SandboxLeft {
			requested.Title = "Outside the sandbox: " + requested.Title
		}
		if r.Call.Command == "" && r.Diff == "" {
			requested.Detail = string(r.Call.Input)
		}
	case transcript.ApprovalPlan:
		requested.Title, requested.Detail = "Accept the plan", r.Plan
	default:
		requested.Title = "Answer the agent"
		if len(r.Questions) > 0 {
			requested.Title = text.Line(r.Questions[0].Text, 120)
		}
	}
	s.request(approvalID, in, requested, w)
}

func replyTo(decision transcript.Decision, reason string) agent.Reply {
	if decision.Allows() {
		return agent.Reply{Allow: true}
	}
	return agent.Reply{Reason: reason}
}

func (s *Session) request(id string, in scope, requested transcript.ApprovalRequested, w *waiter) {
	requested.ApprovalID = id
	if s.record(in, requested); s.broken != nil {
		return
	}
	s.waiters[id] = w
	if limit := s.config.ApprovalTimeout.Duration; limit > 0 && w.child == nil {
		w.expiry = time.AfterFunc(limit, func() {
			s.mu.Lock()
			defer s.unlock()
			reason := fmt.Sprintf("nobody answered in %v", limit)
			_ = s.resolve(transcript.ApprovalResolved{ApprovalID: id, Decision: transcript.Deny, By: transcript.ByExpiry, Reason: reason}, agent.Reply{})
		})
	}
}

// resolve records the answer to an approval that is still open, and only then passes it on.
func (s *Session) resolve(resolved transcript.ApprovalResolved, reply agent.Reply) error {
	a, w := s.state.approval(resolved.ApprovalID), s.waiters[resolved.ApprovalID]
	if a == nil {
		return nil
	}
	delete(s.waiters, resolved.ApprovalID)
	if w != nil && w.expiry != nil {
		w.expiry.Stop()
	}
	// A plan that is denied with a reason is reworked, so only the user's own words may be one.
	if reply.Allow = resolved.Decision.Allows(); !reply.Allow && (a.Kind != transcript.ApprovalPlan || resolved.By == transcript.ByUser) {
		reply.Reason = resolved.Reason
		if w != nil && w.concern != "" {
			reply.Reason = strings.TrimSpace(reply.Reason + " (" + w.concern + ")")
		}
	}
	resolved.Title, resolved.CallID = a.Title, a.CallID
	err := s.commit(a.Scope, resolved)
	if err != nil {
		resolved.Decision = transcript.Cancelled
	}
	if w != nil && w.resolved != nil {
		w.resolved(resolved)
	} else if w != nil && w.reply != nil && resolved.Decision != transcript.Cancelled {
		go w.reply(reply)
	}
	return err
}

func (s *Session) cancelApprovals(matches func(approval) bool) {
	for _, a := range slices.Clone(s.state.Approvals) {
		if matches(a) {
			_ = s.resolve(transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Decision: transcript.Cancelled, By: transcript.BySession}, agent.Reply{})
		}
	}
}

// reconsider answers the approvals that a new rule or mode decides. It lets go of the lock, as consult does.
func (s *Session) reconsider() {
	for _, a := range slices.Clone(s.state.Approvals) {
		if w := s.waiters[a.ApprovalID]; w != nil && w.child == nil && a.Kind == transcript.ApprovalTool {
			var d transcript.PolicyDecided
			s.consult(func(p policy.Policy) { d, _ = p.Decide(w.request.Call) })
			if s.stands(d, w.request.Call) {
				_ = s.resolve(transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Decision: d.Decision, By: d.By, Reason: d.Reason}, agent.Reply{})
			}
		}
	}
}
