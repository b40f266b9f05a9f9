package session

import (
	"context"
	"errors"
	"slices"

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
		modes := slices.DeleteFunc(slices.Clone(transcript.Modes()), func(m transcript.Mode) bool { _, has := traits.Modes[m]; return !has })
		return fault.New(fault.Unsupported, "%s has no %s mode; its modes are: %s", traits.Title, settings.Mode, text.List(modes))
	}
	for _, name := range []string{settings.Model, settings.Effort} {
		if text.Line(name, 200) != name {
			return fault.New(fault.InvalidInput, "%q is not the name of a model or an effort", text.Line(name, 80))
		}
	}
	return nil
}

// checkEffort asks the agent, which would otherwise ignore a wrong effort or pass it on to fail later.
func checkEffort(driver agent.Driver, launch agent.Launch, effort string) error {
	if effort == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	report, _ := driver.Inspect(ctx, launch) // An agent that does not start says so with its turn.
	var efforts []string
	for _, model := range report.Models {
		for _, known := range model.Efforts {
			if !slices.Contains(efforts, known) {
				efforts = append(efforts, known)
			}
		}
	}
	if len(efforts) == 0 || slices.Contains(efforts, effort) {
		return nil
	}
	return fault.New(fault.InvalidInput, "%s has no effort %q; the efforts are: %s", driver.Traits().Title, effort, text.List(efforts))
}

// Configure changes the settings that are set in change. The mode decides
// every gated call from now on; the agent takes the rest by its next turn.
func (s *Session) Configure(ctx context.Context, caller Caller, change transcript.Settings) error {
	if change == (transcript.Settings{}) {
		return fault.New(fault.InvalidInput, "give a model, an effort or a mode")
	}
	_, driver, launch, err := s.setup(caller.env())
	if driver == nil {
		return err
	}
	if err := checkSettings(driver.Traits(), change); err != nil {
		return err
	}
	if err := checkEffort(driver, launch, change.Effort); err != nil {
		return err
	}
	if err := s.adopt(caller); err != nil {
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
	if err := s.reconfigure(change); err != nil {
		return err
	}
	return s.restrainChildren(ctx, caller)
}

func (s *Session) reconfigure(change transcript.Settings) error {
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	}
	if s.requested != nil {
		s.requested.Settings = overlay(s.requested.Settings, change)
	}
	err := s.commit(scope{}, transcript.SessionConfigured{Agent: s.state.Info.Agent, Settings: overlay(s.state.Info.Settings, change)})
	s.reconsider()
	return err
}
