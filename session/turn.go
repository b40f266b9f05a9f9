package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

const (
	// interruptPatience is how long an agent has to end an interrupted turn before it is killed.
	interruptPatience = 5 * time.Second
	// callPatience is how long an agent has to acknowledge any other request.
	callPatience = 30 * time.Second
)

// A turn is the part of the running turn that is not in the log.
type turn struct {
	id     string
	ctx    context.Context // Ends when the turn does, or is to.
	cancel context.CancelFunc
	taken  chan struct{} // Closed once the agent has the prompt.

	// unopened is its first event, until skills and hooks have had the prompt.
	// The log has it as queued meanwhile.
	unopened     *transcript.TurnStarted
	rewritten    string // What they made of it.
	runsWorkflow bool   // It has no agent.

	again        func()   // Runs the turn anew. Nil if nobody prompted it.
	unread       []string // Steering since the model last began a call or finished a message.
	sent         bool     // The prompt may have reached the agent.
	aborted      *ending  // How the turn will end, once someone has asked for that.
	timers       []*time.Timer
	failingSince time.Time // Of the first retry since the model last answered.

	bracket   *bracket       // Set once its first checkpoint has been tried.
	loop      *repairLoop    // Set for a repair.
	touched   bool           // One of its calls may have changed files.
	finishing bool           // The agent has ended it, and its second checkpoint or its gates are under way.
	closing   sync.WaitGroup // Counts that work.
	verdict   transcript.Verdict
	repairID  string
}

func (s *Session) newTurn(id string) *turn {
	t := &turn{id: id, taken: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	s.turn, s.delegated = t, 0
	return t
}

// stop ends what the turn has under way.
func (t *turn) stop() {
	t.cancel()
	for _, timer := range t.timers {
		timer.Stop()
	}
}

// after calls f with the lock held, unless the turn has ended by then.
func (s *Session) after(t *turn, d time.Duration, f func()) {
	t.timers = append(t.timers, time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.unlock()
		if s.turn == t {
			f()
		}
	}))
}

func (s *Session) startTurn(id string, started transcript.TurnStarted, p checkedPrompt) error {
	s.takeInExternalTurns(true)
	s.takeUp(p.setup)
	var first transcript.Payload = started
	if p.mayChange {
		first = transcript.PromptQueued{Input: started.Input, Starting: true, Origin: p.origin}
	}
	if err := s.commit(scope{TurnID: id}, first); err != nil {
		return err
	}
	if t := s.runTurn(id, started.Input, p.setup.env); p.mayChange {
		t.putOff(started)
	}
	return nil
}

// runTurn has an agent work on a turn that the log has open.
func (s *Session) runTurn(id string, in transcript.Input, env environ.Env) *turn {
	t := s.newTurn(id)
	t.again = func() {
		in := in
		in.Prompt = cmp.Or(t.rewritten, in.Prompt)
		next := s.runTurn(id, in, env)
		next.bracket = t.bracket
	}
	if limit := time.Duration(in.TimeoutMs) * time.Millisecond; limit > 0 {
		s.after(t, limit, func() {
			s.abort(stopped(&transcript.Failure{Code: transcript.FailTimeout, Message: fmt.Sprintf("The turn reached its time limit of %v.", limit)}))
		})
	}
	s.manager.chores.Go(func() {
		err := s.deliver(t, in, env)
		s.mu.Lock()
		defer s.unlock()
		// An agent that has exited is dealt with by its link.
		if err != nil && s.turn == t && s.halting == nil && (!t.sent || !errors.As(err, new(agent.ExitError))) {
			s.finish(ending{transcript.TurnFailed, failureOf(err), transcript.ToolInterrupted})
		}
	})
	return t
}

// goClosing begins work for which a halt of the turn waits. So does the manager, if the turn ends first.
func (s *Session) goClosing(t *turn, work func()) {
	t.closing.Add(1)
	s.manager.chores.Go(func() {
		defer t.closing.Done()
		work()
	})
}

func failureOf(err error) *transcript.Failure {
	if failure, ok := errors.AsType[*transcript.Failure](err); ok {
		return failure
	}
	if fault.CodeOf(err) == fault.StoreFailed {
		return &transcript.Failure{Code: transcript.FailStore, Message: err.Error()}
	}
	return &transcript.Failure{Code: transcript.FailAgentUnavailable, Message: err.Error()}
}

// deliver gets a prompt to an agent, launching one if need be.
func (s *Session) deliver(t *turn, in transcript.Input, env environ.Env) error {
	if err := s.offerTrust(t, env); err != nil {
		return err
	}
	current, driver, launch, err := s.setup(env)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.takeUp(current)
	s.unlock()
	if in.Literal {
		in.Prompt = agent.Literal(in.Prompt)
	}
	if in.Prompt, err = s.rewrite(t, current, driver.Traits(), in.Prompt); err != nil {
		return err
	}
	if err := s.prepareWorktree(t, current.site(s.id)); err != nil {
		return err
	}
	l, err := s.ensureAgent(t, current, driver, launch)
	if err != nil {
		return err
	}
	s.mu.Lock()
	l.site = current.site(s.id)
	s.mu.Unlock()
	s.openBracket(t, current.site(s.id))
	prompt, err := s.compose(t, l, in)
	if err != nil {
		return err
	}
	if err := l.agent.Prompt(l.ctx, prompt); err != nil {
		return fmt.Errorf("%s did not take the prompt: %w", l.traits.Title, err)
	}
	close(t.taken)
	return nil
}

// compose adds to a prompt what the agent has yet to be told, and marks it as sent.
func (s *Session) compose(t *turn, l *link, in transcript.Input) (agent.Prompt, error) {
	s.mu.Lock()
	defer s.unlock()
	prompt := agent.Prompt{TurnID: t.id, Text: in.Prompt}
	if err := t.ctx.Err(); err != nil {
		return prompt, err
	}
	if s.link != l {
		return prompt, &transcript.Failure{Code: transcript.FailAgentExited, Message: fmt.Sprintf("%s exited before it got the prompt (%v). Send it again.", l.traits.Title, l.exit)}
	}
	for _, a := range in.Attachments {
		var err error
		if a.Data, err = s.log.Blobs().Get(a.Blob.ID); err != nil {
			return prompt, fault.OfStore(err)
		}
		prompt.Attachments = append(prompt.Attachments, a)
	}
	// A slash command is one only while it stands alone, so the note waits.
	if _, _, isCommand := agent.SlashCommand(in.Prompt); !isCommand {
		if note := s.note(); note.Text != "" {
			prompt.Note = note.Text
			if err := s.commit(scope{TurnID: t.id}, note); err != nil {
				return prompt, err
			}
		}
	}
	t.sent, l.native = true, s.state.Info.Mode == transcript.ModeNative
	return prompt, nil
}

// Interrupt ends the running turn, if there is one, and holds the queue. It does not wait.
func (s *Session) Interrupt() error {
	s.mu.Lock()
	defer s.unlock()
	s.abort(stopped(nil))
	return s.readable()
}

// abort asks the agent to end the running turn, and kills it if it does not.
func (s *Session) abort(end ending) {
	t, l := s.turn, s.link
	if t == nil || t.aborted != nil || s.halting != nil {
		return
	}
	t.aborted = &end
	s.holdQueue("the turn was cut short")
	if t.finishing {
		t.cancel()
		return
	}
	if t.runsWorkflow { // It stops its child, and then ends.
		t.cancel()
		return
	}
	s.after(t, interruptPatience, func() {
		s.notify("The agent did not answer the interrupt in 5 seconds, and was killed.")
		s.halt(ending{end.status, end.failure, transcript.ToolUnknown})
	})
	if !t.sent || l == nil {
		t.cancel()
		return
	}
	go func() {
		select {
		case <-t.taken:
			if err := l.agent.Interrupt(t.ctx); err != nil && t.ctx.Err() == nil {
				s.manager.logger.Warn("an interrupt failed", zap.String("session", s.id), zap.Error(err))
			}
		case <-t.ctx.Done():
		}
	}()
}

// retrying gives up on a model that keeps failing. Left alone, Codex waits for
// the network for ever, and Claude Code tries a wrong key for minutes.
func (s *Session) retrying(retry transcript.AgentRetrying) {
	const attemptsToRenewLogin = 2
	switch t := s.turn; {
	case t == nil:
	case retry.Cause.Code == transcript.FailLoggedOut && retry.Attempt > attemptsToRenewLogin,
		!t.failingSince.IsZero() && time.Since(t.failingSince) >= s.config.RetryTimeout.Duration:
		s.abort(ending{transcript.TurnFailed, &retry.Cause, transcript.ToolInterrupted})
	case t.failingSince.IsZero():
		t.failingSince = time.Now()
	}
}

// progressing notes that the model has answered.
func (s *Session) progressing() {
	if t := s.turn; t != nil {
		t.failingSince = time.Time{}
	}
}

// steered notes that the model has taken a step since any steering.
func (s *Session) steered() {
	if t := s.turn; t != nil {
		t.unread = nil
	}
}

// Steer adds a message to the running turn.
func (s *Session) Steer(ctx context.Context, message string) error {
	if strings.TrimSpace(message) == "" {
		return fault.New(fault.InvalidInput, "the text is empty")
	}
	s.mu.Lock()
	t, children, err := s.turn, slices.Clone(s.children), s.writable()
	s.mu.Unlock()
	if t == nil || err != nil {
		return cmp.Or(err, errIdle)
	}
	if t.runsWorkflow && len(children) > 0 {
		return children[0].Steer(ctx, message)
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	select {
	case <-t.taken:
	case <-t.ctx.Done():
	case <-ctx.Done():
		return fault.New(fault.Conflict, "the turn has not reached the agent yet; try again, or send it as a prompt")
	}

	l, err := s.recordSteering(t, message)
	if err != nil {
		return err
	}
	if err := l.agent.Steer(ctx, agent.Literal(message)); err != nil {
		s.mu.Lock()
		defer s.unlock()
		s.notify("That message did not reach the agent.")
		return fault.New(fault.Conflict, "%s cannot be steered now (%w); send it as a prompt", l.traits.Title, err)
	}
	return nil
}

var errIdle = fault.New(fault.Conflict, "no turn is running; send it as a prompt")

func (s *Session) recordSteering(t *turn, message string) (*link, error) {
	s.mu.Lock()
	defer s.unlock()
	l := s.link
	switch {
	case l == nil || s.turn != t || t.finishing:
		return nil, errIdle
	case !l.traits.Steer:
		return nil, fault.New(fault.Unsupported, "%s cannot be steered; send it as a prompt, which waits for the turn to end", l.traits.Title)
	}
	if err := checkText(message, l.traits); err != nil {
		return nil, err
	}
	t.unread = append(t.unread, message)
	return l, s.commit(scope{TurnID: t.id}, transcript.MessageCompleted{Role: transcript.RoleUser, Streamed: transcript.Streamed{ItemID: newID(), Text: message}})
}

// StopCall ends one background command or subagent.
func (s *Session) StopCall(ctx context.Context, callID string) error {
	s.mu.Lock()
	var ids []string
	for _, c := range s.info().Background {
		ids = append(ids, c.CallID)
	}
	l := s.link
	s.mu.Unlock()
	matches := matchID(slices.Clone(ids), callID)
	if len(matches) != 1 || l == nil {
		return fault.New(fault.NotFound, "%q is not one of the session's background calls, which are: %s", text.Line(callID, 80), cmp.Or(strings.Join(ids, ", "), "none"))
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	if err := l.agent.StopCall(ctx, matches[0]); err != nil {
		return fault.New(fault.AgentUnavailable, "%s did not stop the call (%w); stop the session instead", l.traits.Title, err)
	}
	return nil
}
