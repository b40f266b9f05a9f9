package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

func (s *Session) waiting(part string) (id string, w *waiter) {
	if matches := matchID(slices.Collect(maps.Keys(s.waiters)), part); len(matches) == 1 {
		return matches[0], s.waiters[matches[0]]
	}
	return "", nil
}

// pending finds an approval that still waits for an answer.
func (s *Session) pending(id string) (approval, *waiter, error) {
	if err := s.writable(); err != nil {
		return approval{}, nil, err
	}
	if id, w := s.waiting(id); w != nil && w.child == nil && s.halting == nil {
		return *s.state.approval(id), w, nil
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
	if child, id := s.childAsking(approvalID); child != nil {
		return child.Approve(caller, id, v)
	}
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
		if s.link != nil {
			if err := checkMode(s.link.traits, settings.Mode); err != nil {
				return err
			}
		}
		reply.Mode = settings.Mode
		s.record(scope{}, transcript.SessionConfigured{Agent: s.state.Info.Agent, Settings: settings})
	case v.Decision == transcript.AllowProject:
		if err := s.manager.ledger.Update(s.state.Project, func(g *project.Grants) { g.Rules = addRules(g.Rules, w.rules) }); err != nil {
			return fault.OfStore(err)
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
	if child, id := s.childAsking(approvalID); child != nil {
		return child.Answer(caller, id, answers)
	}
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
