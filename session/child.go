package session

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// An errand is a turn of a child session, on which its parent waits: a
// delegated task, or a step of a workflow. It implements [Sink].
type errand struct {
	parent *Session // Nil if the agent that delegates is not one of ours.
	child  *Session
	under  string // If set, the call of the parent's under which the child's calls are shown.

	agent  string
	turnID string
	answer string
	end    *transcript.TurnCompleted
}

var errErrandDone = errors.New("the errand is done")

// run sends the child a prompt, and returns once that turn and its repairs have
// ended. It leaves no agent running, and stops the child if ctx ends.
func (e *errand) run(ctx context.Context, caller Caller, p Prompt) error {
	e.child.mu.Lock()
	err := e.child.atRest()
	e.child.mu.Unlock()
	if err != nil {
		return err
	}
	defer e.attach()()
	if e.parent != nil { // Its mode may have been lowered while the child was being made.
		if err := e.parent.restrainChildren(ctx, caller); err != nil {
			return err
		}
	}
	sub, info, err := e.child.Subscribe(nil, 0)
	if err != nil {
		return err
	}
	e.agent = info.Agent
	following, stop := context.WithCancel(ctx)
	defer stop()
	turn, err := e.child.Prompt(caller, p)
	if e.turnID = turn.TurnID; err == nil && turn.SessionID != e.child.id {
		err = fault.New(fault.Conflict, "%s", turn.Notice)
	}
	if err != nil {
		stop()
	}
	_ = sub.Run(following, e) // e.end says how it went.
	if running := e.child.Info().TurnID; running == "" || e.end == nil {
		<-e.child.Stop()
	}
	switch {
	case err != nil || e.end != nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fault.New(fault.Conflict, "session %s was deleted or closed before it had finished", text.ShortID(e.child.id))
}

// attach lets the parent reach the child for as long as it waits.
func (e *errand) attach() (detach func()) {
	s := e.parent
	if s == nil {
		return func() {}
	}
	s.mu.Lock()
	s.children = append(s.children, e.child)
	ancestors := append(slices.Clone(s.ancestors), s.id)
	s.mu.Unlock()
	e.child.mu.Lock()
	e.child.ancestors = ancestors
	e.child.mu.Unlock()
	return func() {
		e.child.mu.Lock()
		e.child.ancestors = nil
		e.child.mu.Unlock()
		s.mu.Lock()
		defer s.unlock()
		s.children = slices.DeleteFunc(s.children, func(c *Session) bool { return c == e.child })
		s.cancelApprovals(func(a approval) bool { return a.ChildID == e.child.id })
	}
}

func (*errand) Delta(transcript.Delta) error { return nil }

func (e *errand) Event(event transcript.Event) error {
	if event.Type != (transcript.ToolCompleted{}).EventType() && bytes.Contains(event.Data, []byte(`"blob":`)) {
		event = e.child.whole(event) // The parent's clients cannot fetch the child's blobs.
	}
	p, _ := event.Payload()
	switch p := p.(type) {
	case transcript.MessageCompleted:
		if p.Role == transcript.RoleAssistant && event.ParentCallID == "" && !p.Discarded && p.Text != "" {
			e.answer = p.Text
		}
	case transcript.TurnCompleted:
		if event.TurnID == e.turnID && p.RepairID == "" {
			e.end = &p
			return errErrandDone
		} else if event.TurnID == e.turnID {
			e.turnID = p.RepairID
		}
	}
	if s := e.parent; s != nil {
		s.mu.Lock()
		defer s.unlock()
		if e.relayApproval(p); e.under != "" && event.ParentCallID == "" {
			e.relayWork(p)
		}
	}
	return nil
}

func (s *Session) whole(e transcript.Event) transcript.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.log != nil {
		if whole, err := s.log.View().Event(e.Seq); err == nil {
			return whole
		}
	}
	return e
}

// relayApproval shows the child's approvals in the parent, where the user is looking. Answers go to the child.
func (e *errand) relayApproval(p transcript.Payload) {
	switch s := e.parent; p := p.(type) {
	case transcript.ApprovalRequested:
		p.ChildID, p.CallID, p.Overflow = e.child.id, "", transcript.Overflow{}
		p.Title += " (for " + e.agent + ")"
		s.request(p.ApprovalID, scope{TurnID: s.state.Info.TurnID}, p, &waiter{child: e.child})
	case transcript.ApprovalResolved:
		p.Rules = nil
		_ = s.resolve(p, agent.Reply{}) // A failure stops the parent, and that the child.
	}
}

// relayWork shows the child's calls as a subagent's. Their input and output stay with the child, to be found once.
func (e *errand) relayWork(p transcript.Payload) {
	switch s := e.parent; p := p.(type) {
	case transcript.ToolStarted:
		if s.listening(e.under) {
			s.record(s.scopeUnder(e.under), transcript.ToolStarted{CallID: e.under + "/" + p.CallID, Name: p.Name, Kind: p.Kind, Title: p.Title, Input: []byte("{}"), Locations: p.Locations})
		}
	case transcript.ToolCompleted:
		s.completeCall(transcript.ToolCompleted{CallID: e.under + "/" + p.CallID, Status: p.Status, ExitCode: p.ExitCode})
	case transcript.UsageUpdated:
		if p.Usage != (transcript.Usage{}) {
			s.record(s.scopeUnder(e.under), transcript.UsageUpdated{Usage: p.Usage})
		}
	case transcript.Notice:
		s.notify(p.Text)
	}
}

// problem says why the errand did not succeed, or is empty.
func (e *errand) problem() string {
	switch {
	case e.end.Error != nil:
		return e.end.Error.Message
	case e.end.Status != transcript.TurnDone:
		return "Its turn was " + string(e.end.Status) + "."
	}
	return ""
}

// childAsking returns the child session to which the answer to an approval must go, if any.
func (s *Session) childAsking(approvalID string) (child *Session, id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id, w := s.waiting(approvalID); w != nil {
		return w.child, id
	}
	return nil, ""
}
