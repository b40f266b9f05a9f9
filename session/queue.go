package session

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

const maxQueued = 100

// A Turn is where a prompt went.
type Turn struct {
	TurnID    string `json:"turnId"`            // Its events carry this id.
	SessionID string `json:"sessionId"`         // The session that was prompted or, if another program had that open, a fork of it.
	Notice    string `json:"notice,omitempty"`  // Says so, for the user.
	AfterSeq  int64  `json:"afterSeq,omitzero"` // In such a fork, the last event before that notice.
}

// Prompt begins a turn, or queues it while the session is busy. The prompt is
// durable once this returns. Held prompts stay held.
func (s *Session) Prompt(caller Caller, p Prompt) (turn Turn, err error) {
	// A repeat is answered even if its attachments have gone since.
	s.mu.Lock()
	turn, err = s.turnOf(p.RequestID)
	rules := s.state.PresetRules
	s.mu.Unlock()
	if turn.TurnID != "" || err != nil {
		return turn, err
	}
	if p, err = caller.limitPrompt(p); err != nil {
		return turn, err
	}
	current, driver, _, err := s.setup(caller.env())
	if err = cmp.Or(err, current.checkKept()); err != nil {
		return turn, err
	}
	checked, err := current.checkPrompt(p, driver.Traits(), rules)
	if err != nil {
		return turn, err
	}
	if s.heldElsewhere(driver, caller.env()) {
		return s.promptFork(caller, p, driver.Traits().Title)
	}
	if err := s.adopt(caller); err != nil {
		return turn, err
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return turn, err
	}
	if turn, err = s.turnOf(p.RequestID); turn.TurnID != "" || err != nil {
		return turn, err
	}
	return s.accept(checked)
}

// promptFork leaves a conversation to the program that has it open.
func (s *Session) promptFork(caller Caller, p Prompt, program string) (Turn, error) {
	fork, err := s.manager.Fork(caller, s.id, ForkOptions{})
	if err != nil {
		return Turn{}, err
	}
	notice := fmt.Sprintf("Session %s is open in %s, so this goes on in a fork, %s.", text.ShortID(s.id), program, text.ShortID(fork.id))
	fork.mu.Lock()
	after := fork.info().LastSeq
	fork.notify(notice)
	fork.unlock()
	turn, err := fork.Prompt(caller, p)
	turn.Notice, turn.AfterSeq = notice, after
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remember(p.RequestID, turn)
	return turn, err
}

func (s *Session) remember(requestID string, turn Turn) {
	if requestID != "" && s.requests != nil {
		s.requests[requestID] = turn
	}
}

// Compact has the agent summarise its context, in a turn of its own.
func (s *Session) Compact(caller Caller) (Turn, error) {
	_, driver, _, err := s.setup(caller.env())
	if err != nil {
		return Turn{}, err
	}
	traits := driver.Traits()
	if traits.CompactCommand == "" {
		return Turn{}, fault.New(fault.Unsupported, "%s cannot compact its context", traits.Title)
	}
	return s.Prompt(caller, Prompt{Text: traits.CompactCommand})
}

// turnOf returns the turn that a request has already made, if any.
func (s *Session) turnOf(requestID string) (Turn, error) {
	if err := s.readable(); err != nil || requestID == "" {
		return Turn{}, err
	}
	if s.requests == nil {
		requests := map[string]Turn{}
		err := s.log.View().Containing(`"requestId":`, func(e transcript.Event) {
			if id := jsonx.Peek[transcript.Input](e.Data).RequestID; id != "" {
				requests[id] = Turn{TurnID: e.TurnID, SessionID: s.id}
			}
		})
		if err != nil {
			return Turn{}, fault.OfStore(err)
		}
		s.requests = requests
	}
	return s.requests[requestID], nil
}

func (s *Session) accept(p checkedPrompt) (turn Turn, err error) {
	if s.released {
		return Turn{}, errReleased
	}
	if len(s.state.Info.Queue) >= maxQueued {
		return Turn{}, fault.New(fault.TooLarge, "the queue is at its limit of %d prompts; resume or withdraw some", maxQueued)
	}
	in := transcript.Input{Prompt: p.whole(), Literal: p.isLiteral(), RequestID: p.RequestID, TimeoutMs: p.Timeout.Milliseconds()}
	for _, a := range p.contents {
		if a.Blob, err = s.log.Blobs().Put(a.Data); err != nil {
			return Turn{}, fault.OfStore(err)
		}
		a.Data = nil
		in.Attachments = append(in.Attachments, a)
	}
	turnID := newID()
	if s.busy() {
		s.envs[turnID] = p.setup.env
		err = s.commit(scope{TurnID: turnID}, transcript.PromptQueued{Input: in, Origin: p.origin})
	} else {
		err = s.startTurn(turnID, transcript.TurnStarted{Input: in, Origin: cmp.Or(p.origin, transcript.OriginUser)}, p)
	}
	if err != nil {
		return Turn{}, err
	}
	turn = Turn{TurnID: turnID, SessionID: s.id}
	s.remember(p.RequestID, turn)
	return turn, nil
}

func (s *Session) busy() bool { return s.turn != nil || s.halting != nil || s.restoring != nil }

func isReady(q transcript.Queued) bool { return !q.Held }

// advance starts the next queued prompt, if the session is free for it.
func (s *Session) advance() {
	i := slices.IndexFunc(s.state.Info.Queue, isReady)
	if i < 0 || s.busy() || s.released || s.log == nil || s.broken != nil || s.manager.closed.Load() {
		return
	}
	next := s.state.Info.Queue[i]
	e, err := s.log.View().Event(next.Seq)
	queued := jsonx.Peek[transcript.PromptQueued](e.Data)
	if err != nil || e.Type != queued.EventType() || queued.Blob != nil {
		s.holdQueue("the next prompt cannot be read whole from the store; withdraw it")
		return
	}
	s.takeInExternalTurns(true)
	s.runTurn(next.TurnID, queued.Input, s.envs[next.TurnID]).putOff(transcript.TurnStarted{Input: queued.Input, Origin: cmp.Or(queued.Origin, transcript.OriginUser)})
	delete(s.envs, next.TurnID)
}

func (s *Session) holdQueue(reason string) {
	_ = s.openTurn() // The turn that is cut short is no longer part of it. A failure shows in s.broken.
	if slices.ContainsFunc(s.state.Info.Queue, isReady) {
		s.record(scope{}, transcript.QueueHeld{Reason: reason})
	}
}

// Resume lets held prompts run, in the caller's environment.
func (s *Session) Resume(caller Caller) error {
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	}
	if s.released {
		return errReleased
	}
	held := false
	for _, q := range s.state.Info.Queue {
		if q.Held {
			s.envs[q.TurnID], held = caller.env(), true
		}
	}
	if !held {
		return fault.New(fault.Conflict, "no prompt is held")
	}
	return s.commit(scope{}, transcript.QueueResumed{})
}

// Withdraw takes a prompt out of the queue. The start or the end of its turn's id is enough.
func (s *Session) Withdraw(turnID string) error {
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	}
	var ids []string
	for _, q := range s.info().Queue {
		ids = append(ids, q.TurnID)
	}
	matches := matchID(ids, turnID)
	if len(matches) != 1 {
		return fault.New(fault.NotFound, "%q is not one queued prompt; if it has started, interrupt it", text.Line(turnID, 80))
	}
	delete(s.envs, matches[0])
	return s.commit(scope{TurnID: matches[0]}, transcript.PromptWithdrawn{})
}
