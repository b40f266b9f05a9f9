package session

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// A waiter is whoever waits for the answer to an approval.
type waiter struct {
	request agent.Request
	rules   []transcript.Rule // Whole, unlike those in the log, which may be cut.
	reply   func(agent.Reply)
	expiry  *time.Timer
}

func (s *Session) policy() policy.Policy {
	grants, _ := s.manager.ledger.Read(s.state.Project) // It holds only allow rules, so without it we ask.
	names := s.manager.projectNames()
	guarded := []string{".git", ".envrc"}
	for _, path := range names.Settings {
		top, _, _ := strings.Cut(path, "/")
		guarded = append(guarded, top)
	}
	return policy.Policy{
		Mode:      s.state.Info.Mode,
		Rules:     slices.Concat(s.config.Rules(), grants.Rules, s.state.Rules),
		Workspace: s.state.Info.Cwd,
		Home:      s.home,
		Guarded:   guarded,
	}
}

// claim makes a call durable before it runs, unless a deny rule forbids it.
func (s *Session) claim(parent string, call transcript.ToolStarted) (gate bool, err error) {
	if !s.startCall(parent, call) {
		return false, errNotListening
	}
	p := s.policy()
	if denial, forbidden := p.Forbids(call); forbidden {
		s.record(s.scopeUnder(parent), denial)
		return false, errors.New("denied, because " + denial.Reason)
	}
	return p.Mode != transcript.ModeNative || s.unsaved(call) != nil, s.sync()
}

// ask answers a request by policy, or else puts it to the user. It returns the approval's id, if it made one.
func (s *Session) ask(r agent.Request, reply func(agent.Reply)) (approvalID string) {
	open := s.listening(r.ParentCallID)
	if r.Kind == transcript.ApprovalTool {
		open = s.startCall(r.ParentCallID, r.Call)
	}
	if !open {
		go reply(agent.Reply{Reason: errNotListening.Error()})
		return ""
	}
	in, w := s.scopeUnder(r.ParentCallID), &waiter{request: r, reply: reply}
	requested := transcript.ApprovalRequested{Kind: r.Kind, CallID: r.Call.CallID, Diff: r.Diff, Reason: r.Reason, Questions: r.Questions}
	switch r.Kind {
	case transcript.ApprovalTool:
		if decided, ok := s.decide(r.Call); ok {
			if s.commit(in, decided) == nil {
				go reply(replyTo(decided.Decision, decided.Reason))
			}
			return ""
		}
		p := s.policy()
		delete(s.unasked, r.Call.CallID)
		requested.Title, requested.Detail = r.Call.Title, r.Call.Command
		if requested.Unsaved = s.unsaved(r.Call); requested.Unsaved == nil {
			w.rules = p.Suggest(r.Call)
			requested.Rules = w.rules
		} else { // No rule would spare the user this question.
			requested.Title += unsavedNote(r.Call, requested.Unsaved)
		}
		if r.Call.Cwd != "" && r.Call.Cwd != p.Workspace {
			requested.Title += " (in " + text.Line(r.Call.Cwd, 200) + ")"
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
	return s.request(in, requested, w)
}

func replyTo(decision transcript.Decision, reason string) agent.Reply {
	if decision.Allows() {
		return agent.Reply{Allow: true}
	}
	return agent.Reply{Reason: reason}
}

func (s *Session) request(in scope, requested transcript.ApprovalRequested, w *waiter) string {
	id := newID()
	requested.ApprovalID = id
	if s.record(in, requested); s.broken != nil {
		return ""
	}
	s.waiters[id] = w
	if limit := s.config.ApprovalTimeout.Duration; limit > 0 {
		w.expiry = time.AfterFunc(limit, func() {
			s.mu.Lock()
			defer s.unlock()
			reason := fmt.Sprintf("nobody answered in %v", limit)
			_ = s.resolve(transcript.ApprovalResolved{ApprovalID: id, Decision: transcript.Deny, By: transcript.ByExpiry, Reason: reason}, agent.Reply{})
		})
	}
	return id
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
	}
	resolved.Title, resolved.CallID = a.Title, a.CallID
	err := s.commit(a.Scope, resolved)
	if err == nil && w != nil && resolved.Decision != transcript.Cancelled {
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

// reconsider answers the approvals that a new rule or mode decides.
func (s *Session) reconsider() {
	for _, a := range slices.Clone(s.state.Approvals) {
		if w := s.waiters[a.ApprovalID]; w != nil && a.Kind == transcript.ApprovalTool {
			if d, ok := s.decide(w.request.Call); ok {
				_ = s.resolve(transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Decision: d.Decision, By: d.By, Reason: d.Reason}, agent.Reply{})
			}
		}
	}
}

// pending finds an approval that still waits for an answer.
func (s *Session) pending(id string) (approval, *waiter, error) {
	if err := s.writable(); err != nil {
		return approval{}, nil, err
	}
	if matches := matchID(slices.Collect(maps.Keys(s.waiters)), id); len(matches) == 1 && s.halting == nil {
		return *s.state.approval(matches[0]), s.waiters[matches[0]], nil
	}
	err := fault.New(fault.NotFound, "%q is not one of the session's waiting approvals", text.Line(id, 80))
	_ = s.log.View().Containing(`"type":"approval.resolved"`, func(e transcript.Event) {
		if earlier := jsonx.Peek[transcript.ApprovalResolved](e.Data); id != "" && strings.HasSuffix(earlier.ApprovalID, id) {
			err = fault.New(fault.Conflict, "that approval was already answered: %s, by %s", earlier.Decision, cmp.Or(earlier.Client, string(earlier.By)))
		}
	})
	return approval{}, nil, err
}

// A Verdict is the user's answer to an approval.
type Verdict struct {
	Decision transcript.Decision
	Reason   string          // For the agent, with a denial. It sends a plan back to be reworked.
	Mode     transcript.Mode // The mode in which to carry out an accepted plan.
}

// Approve answers an approval. The first answer wins.
func (s *Session) Approve(caller Caller, approvalID string, v Verdict) error {
	s.mu.Lock()
	defer s.unlock()
	if !v.Decision.Allows() && v.Decision != transcript.Deny {
		return fault.New(fault.InvalidInput, "decision must be allow, allowSession, allowProject or deny")
	}
	a, w, err := s.pending(approvalID)
	if err != nil {
		return err
	}
	if err := v.check(a, w); err != nil {
		return err
	}
	resolved := transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Decision: v.Decision, By: transcript.ByUser, Client: caller.Name, Reason: v.Reason}
	var reply agent.Reply
	switch {
	case a.Kind == transcript.ApprovalPlan && v.Decision.Allows():
		settings := s.state.Info.Settings
		if settings.Mode = cmp.Or(v.Mode, settings.Mode); settings.Mode == transcript.ModePlan {
			settings.Mode = transcript.ModeAsk
		}
		reply.Mode = settings.Mode
		s.record(scope{}, transcript.SessionConfigured{Agent: s.state.Info.Agent, Settings: settings})
	case v.Decision == transcript.AllowProject:
		if err := s.manager.ledger.Update(s.state.Project, func(g *project.Grants) { g.Rules = addRules(g.Rules, w.rules) }); err != nil {
			return storeFault(err)
		}
		fallthrough
	case v.Decision == transcript.AllowSession:
		resolved.Rules = w.rules
	}
	err = s.resolve(resolved, reply)
	s.reconsider()
	return err
}

func (v Verdict) check(a approval, w *waiter) error {
	carriesOut := []transcript.Mode{transcript.ModeAsk, transcript.ModeEdits, transcript.ModeFull}
	remembers := v.Decision == transcript.AllowSession || v.Decision == transcript.AllowProject
	switch {
	case len(v.Reason) > transcript.MaxField:
		return fault.New(fault.TooLarge, "the reason is longer than the limit of 64 KiB")
	case a.Kind == transcript.ApprovalQuestion && v.Decision != transcript.Deny:
		return fault.New(fault.InvalidInput, "this is a question: use the answer command, or deny it")
	case remembers && (len(w.rules) == 0 || len(jsonx.MustMarshal(w.rules)) > transcript.MaxField):
		return fault.New(fault.InvalidInput, "no rule can be made of this approval: allow it once, or deny it")
	case v.Mode != "" && (a.Kind != transcript.ApprovalPlan || v.Decision != transcript.Allow):
		return fault.New(fault.InvalidInput, "mode goes only with allowing a plan")
	case v.Mode != "" && !slices.Contains(carriesOut, v.Mode):
		return fault.New(fault.InvalidInput, "a plan is carried out in one of these modes: %s", text.List(carriesOut))
	}
	return nil
}

// Answer answers the agent's questions, by their ids.
func (s *Session) Answer(caller Caller, approvalID string, answers map[string][]string) error {
	s.mu.Lock()
	defer s.unlock()
	a, w, err := s.pending(approvalID)
	if err != nil {
		return err
	}
	if a.Kind != transcript.ApprovalQuestion {
		return fault.New(fault.InvalidInput, "this is not a question: use the approve command")
	}
	logged := map[string][]string{}
	for _, q := range w.request.Questions {
		switch given := answers[q.ID]; {
		case len(given) == 0:
			return fault.New(fault.InvalidInput, "question %q has no answer", q.ID)
		case len(given) > 1 && !q.Multiple:
			return fault.New(fault.InvalidInput, "question %q takes one answer", q.ID)
		case q.Secret:
			logged[q.ID] = []string{"(secret)"}
		default:
			logged[q.ID] = given
		}
	}
	if len(answers) > len(logged) {
		return fault.New(fault.InvalidInput, "the questions are only: %s", strings.Join(slices.Sorted(maps.Keys(logged)), ", "))
	}
	resolved := transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Decision: transcript.Allow, By: transcript.ByUser, Client: caller.Name, Answers: logged}
	return s.resolve(resolved, agent.Reply{Answers: answers})
}
