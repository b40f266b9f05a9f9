package session

import (
	"context"
	"errors"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

func checkSettings(traits agent.Traits, settings transcript.Settings) error {
	if err := settings.Mode.Check(); err != nil {
		return fault.New(fault.InvalidInput, "%w", err)
	}
	if _, ok := traits.Modes[settings.Mode]; !ok && settings.Mode != "" {
		return fault.New(fault.Unsupported, "%s has no %s mode; capabilities lists those that it has", traits.Title, settings.Mode)
	}
	for _, name := range []string{settings.Model, settings.Effort} {
		if text.Line(name, 200) != name {
			return fault.New(fault.InvalidInput, "%q is not the name of a model or an effort", text.Line(name, 80))
		}
	}
	return nil
}

// Configure changes the settings that are set in change. The mode decides
// every gated call from now on; the agent takes the rest by its next turn.
func (s *Session) Configure(ctx context.Context, caller Caller, change transcript.Settings) error {
	if change == (transcript.Settings{}) {
		return fault.New(fault.InvalidInput, "give a model, an effort or a mode")
	}
	_, driver, _, err := s.setup(caller.env())
	if driver == nil {
		return err
	}
	if err := checkSettings(driver.Traits(), change); err != nil {
		return err
	}
	s.mu.Lock()
	var running agent.Agent
	if s.link != nil {
		running = s.link.agent
	}
	settings := overlay(s.state.Info.Settings, change)
	s.mu.Unlock()
	if running != nil {
		ctx, cancel := context.WithTimeout(ctx, callPatience)
		defer cancel()
		if err := running.Configure(ctx, settings); err != nil && !errors.Is(err, agent.ErrNeedsRestart) && !errors.As(err, new(agent.ExitError)) {
			return fault.New(fault.InvalidInput, "%s refused the change: %w", driver.Traits().Title, err)
		}
	}

	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	}
	if s.requested != nil {
		s.requested.Settings = overlay(s.requested.Settings, change)
	}
	err = s.commit(scope{}, transcript.SessionConfigured{Agent: s.state.Info.Agent, Settings: overlay(s.state.Info.Settings, change)})
	s.reconsider()
	return err
}
