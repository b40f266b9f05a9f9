package session

import (
	"context"
	"errors"
	"fmt"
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
	if err := checkMode(traits, settings.Mode); err != nil {
		return err
	}
	for _, name := range []string{settings.Model, settings.Effort} {
		if text.Line(name, 200) != name {
			return fault.New(fault.InvalidInput, "%q is not the name of a model or an effort", text.Line(name, 80))
		}
	}
	return nil
}

// nearestModes says, best first, what to offer in place of a mode that an agent cannot keep.
var nearestModes = map[transcript.Mode][]transcript.Mode{
	transcript.ModeReadOnly: {transcript.ModePlan, transcript.ModeAsk},
	transcript.ModePlan:     {transcript.ModeReadOnly, transcript.ModeAsk},
	transcript.ModeAsk:      {transcript.ModeEdits},
	transcript.ModeNative:   {transcript.ModeAsk},
}

// checkMode refuses a mode that an agent cannot keep. It never takes the nearest itself, which may allow more.
func checkMode(traits agent.Traits, mode transcript.Mode) error {
	lacks := func(m transcript.Mode) bool { _, has := traits.Modes[m]; return !has }
	if mode == "" || !lacks(mode) {
		return nil
	}
	message := fmt.Sprintf("%s has no %s mode", traits.Title, mode)
	if why := traits.Lacks[mode]; why != "" {
		message += ", because " + why
	}
	message += "; its modes are: " + text.List(slices.DeleteFunc(slices.Clone(transcript.Modes()), lacks))
	if nearest := slices.DeleteFunc(slices.Clone(nearestModes[mode]), lacks); len(nearest) > 0 {
		message += fmt.Sprintf(". The nearest is %s. Choose it with `--mode %[1]s` or in your editor, or set mode = %[1]q in the agent's table of the configuration", nearest[0])
	}
	return fault.New(fault.Unsupported, "%s", message)
}

// checkDenials refuses an agent and a mode in which a deny rule would not hold, unless the user has accepted that.
// own are the session's rules beside those of the configuration.
func (s setup) checkDenials(name string, mode transcript.Mode, own []transcript.Rule) error {
	entry, rules := s.config.Agents[name], denials(slices.Concat(s.config.Rules(), own))
	traits := s.manager.driver(name, entry).Traits()
	if len(rules) == 0 || entry.AcceptUncheckedCalls || !slices.Contains(traits.HidesCalls, mode) {
		return nil
	}
	where, other := "", "agent"
	if !slices.Contains(traits.HidesCalls, transcript.ModeFull) {
		where, other = fmt.Sprintf(" in %s mode", mode), "mode"
	}
	return fault.New(fault.Unsupported, "%s cannot be held to the rule (%s)%s, because it does not show threadls every call. "+
		"Use another %s, or accept that with agents.%s.accept_unchecked_calls = true in %s", traits.Title, rules[0], where, other, name, s.env.ConfigFile())
}

// checkDenials is [setup.checkDenials] for the session's own rules.
func (s *Session) checkDenials(current setup, name string, mode transcript.Mode) error {
	s.mu.Lock()
	own := s.state.PresetRules
	s.mu.Unlock()
	return current.checkDenials(name, mode, own)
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
	current, driver, launch, err := s.setup(caller.env())
	if driver == nil {
		return err
	}
	if err := checkSettings(driver.Traits(), change); err != nil {
		return err
	}
	if err := s.checkDenials(current, s.Info().Agent, change.Mode); err != nil {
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
