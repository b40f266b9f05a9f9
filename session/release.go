package session

import (
	"fmt"

	"github.com/threadls/threadls/internal/fault"
)

// atRest fails unless the session's agent can be taken from it now.
func (s *Session) atRest() error {
	what := "a turn"
	switch err := s.writable(); {
	case err != nil:
		return err
	case s.released:
		return errReleased
	case !s.busy() && !s.state.hasWork():
		return nil
	case s.restoring != nil:
		what = "a restore, or its gates"
	case s.turn == nil && len(s.state.Calls) > 0:
		what = fmt.Sprintf("%q in the background", s.state.Calls[0].Title)
	}
	return fault.New(fault.Conflict, "the session is running %s; wait for that, or stop the session first", what)
}

var errReleased = fault.New(fault.Conflict, "the session is open in its agent's own terminal program; quit that first")

// Release stops the agent so that its own terminal program can take over, and
// returns the command that does so. Prompts are refused until [Session.Reclaim].
func (s *Session) Release(caller Caller) (command []string, err error) {
	_, driver, launch, err := s.setup(caller.env())
	if err != nil {
		return nil, err
	}
	traits := driver.Traits()
	if traits.ResumeArgs == nil {
		return nil, fault.New(fault.Unsupported, "%s has no terminal program", traits.Title)
	}
	if err := s.adopt(caller); err != nil {
		return nil, err
	}
	s.mu.Lock()
	if err = s.atRest(); err == nil {
		s.released = true
		s.detach()
	}
	gone := s.gone
	s.unlock()
	if err != nil {
		return nil, err
	}
	<-gone
	err = s.handOver(s.manager.ctx, "", driver, launch)

	s.mu.Lock()
	defer s.unlock()
	if err == nil && s.state.Info.NativeID == "" {
		err = fault.New(fault.Conflict, "the agent has no conversation yet; send a prompt first")
	}
	if s.released = err == nil; err != nil {
		return nil, err
	}
	return launch.Spec(traits.ResumeArgs(s.state.Info.NativeID)...).Argv, nil
}

// Reclaim ends a release, and takes in the turns that were added meanwhile.
func (s *Session) Reclaim() error {
	s.mu.Lock()
	defer s.unlock()
	s.released = false
	if err := s.writable(); err != nil || s.busy() {
		return err
	}
	s.takeInExternalTurns(true)
	return s.sync()
}
