package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// StartOptions describe a new session. The preset, and then the configuration, fills in what is unset.
type StartOptions struct {
	Agent        string
	Cwd          string
	Preset       string
	Settings     transcript.Settings
	Instructions string  // Added to the preset's.
	Worktree     bool    // It works in a git worktree of its own.
	Prompt       *Prompt // The first, if any. If it is refused, no session is made.
	lineage
}

// lineage is what a child session has from its parent.
type lineage struct {
	parentID string
	depth    int // How many delegations lead to it.
	rules    []transcript.Rule
}

// Start makes a session, and returns it with its state at that moment. Its agent is launched by its first prompt.
func (m *Manager) Start(caller Caller, o StartOptions) (*Session, transcript.Session, error) {
	fail := func(err error) (*Session, transcript.Session, error) { return nil, transcript.Session{}, err }
	cwd, err := caller.folder(o.Cwd)
	if err == nil {
		o, err = caller.limitStart(cwd, o)
	}
	if err != nil {
		return fail(err)
	}
	current, err := m.setup(cwd, caller.env())
	if err != nil {
		return fail(err)
	}
	o, rules, err := current.applyPreset(o)
	if err != nil {
		return fail(err)
	}
	chosen, launch, err := current.check(o.Agent, o.Settings)
	if err = cmp.Or(err, checkInstructions(o.Instructions)); err != nil {
		return fail(err)
	}
	if err := current.checkDenials(chosen.Agent, chosen.Mode, rules); err != nil {
		return fail(err)
	}
	var first checkedPrompt
	if o.Prompt != nil {
		if first, err = current.checkPrompt(*o.Prompt, m.driver(chosen.Agent, launch.Config).Traits(), rules); err != nil {
			return fail(err)
		}
	}
	s, err := m.createIn(current, o.Worktree, transcript.SessionCreated{
		Agent: chosen.Agent, Settings: chosen.Settings, Instructions: o.Instructions, Preset: o.Preset, Rules: rules, ParentID: o.parentID, Depth: o.depth,
	})
	if err != nil {
		return fail(err)
	}
	s.mu.Lock()
	defer s.unlock()
	s.takeUp(current)
	s.requested, s.observed = &transcript.SessionConfigured{Agent: o.Agent, Settings: o.Settings}, 0
	if err = s.writable(); err == nil && o.Prompt != nil {
		_, err = s.accept(first)
	}
	return s, s.info(), err
}

// applyPreset fills in the options from their preset, and returns the session's own rules.
func (s setup) applyPreset(o StartOptions) (StartOptions, []transcript.Rule, error) {
	preset, ok := s.config.Presets[o.Preset]
	if !ok && o.Preset != "" {
		return o, nil, s.unknown("preset", o.Preset, slices.Sorted(maps.Keys(s.config.Presets)))
	}
	settings := preset.Settings()
	if o.Agent != "" && preset.Agent != "" && o.Agent != preset.Agent { // Its model is the other agent's.
		settings.Model, settings.Effort = "", ""
	}
	o.Agent, o.Settings = cmp.Or(o.Agent, preset.Agent), overlay(settings, o.Settings)
	if preset.Instructions != "" {
		o.Instructions = strings.TrimSpace(preset.Instructions + "\n\n" + o.Instructions)
	}
	rules := slices.Concat(o.rules, preset.Rules())
	if o.depth > 0 { // They would allow what its parent must ask about.
		rules = denials(rules)
	}
	if len(jsonx.MustMarshal(rules)) > transcript.MaxField {
		return o, nil, fault.New(fault.TooLarge, "the rules of the preset %s are over the limit of 64 KiB", text.Line(o.Preset, 80))
	}
	return o, rules, nil
}

func checkInstructions(instructions string) error {
	if len(instructions) > transcript.MaxField {
		return fault.New(fault.TooLarge, "the instructions are longer than the limit of 64 KiB")
	}
	return nil
}

// createIn makes a session in a setup's folder, or in a new worktree of it.
func (m *Manager) createIn(current setup, worktree bool, created transcript.SessionCreated, last ...transcript.Payload) (*Session, error) {
	return m.inWorkspace(current, worktree, func(id, cwd string, more ...transcript.Payload) (*Session, error) {
		created.Cwd, created.Project = cwd, current.project.Key
		var records []store.Record
		for _, p := range slices.Concat([]transcript.Payload{created}, more, last) {
			records = append(records, eventRecord(time.Now(), scope{}, p))
		}
		return m.create(id, func(log *store.Log, _ *state) error { return log.Append(records...) })
	})
}
