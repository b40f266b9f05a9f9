package setup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agents"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// Choose fills in the defaults for what the user left open.
func (s Setup) Choose(want transcript.SessionConfigured) transcript.SessionConfigured {
	name := cmp.Or(want.Agent, s.Config.Agent)
	if name == "" {
		candidates := append(agents.Known(), s.AgentNames()...)
		i := slices.IndexFunc(candidates, func(name string) bool {
			_, _, err := s.Launch(name)
			return err == nil
		})
		name = candidates[max(i, 0)]
	}
	return transcript.SessionConfigured{Agent: name, Settings: Overlay(s.Config.Settings(name), want.Settings)}
}

// Check is Choose, and fails unless the agent is installed and takes the settings.
func (s Setup) Check(name string, want transcript.Settings) (transcript.SessionConfigured, agent.Launch, error) {
	chosen := s.Choose(transcript.SessionConfigured{Agent: name, Settings: want})
	driver, launch, err := s.Launch(chosen.Agent)
	if err != nil && name == "" && s.Config.Agent == "" && len(s.Config.Wrapper) == 0 {
		err = fmt.Errorf("no agent was found: %w. `threadls doctor` names others, and says how to set up the built-in agent, which needs only a model endpoint", err)
	}
	if err == nil {
		err = CheckSettings(driver.Traits(), chosen.Settings)
	}
	if err == nil {
		err = CheckEffort(driver, launch, want.Effort)
	}
	return chosen, launch, err
}

// CheckHandover is Check for an agent that is to take over a session, with rules of its own beside those of the configuration.
func (s Setup) CheckHandover(name string, want transcript.Settings, own []transcript.Rule) (transcript.SessionConfigured, agent.Launch, error) {
	chosen, launch, err := s.Check(name, want)
	if err == nil {
		err = s.CheckDenials(chosen.Agent, chosen.Mode, own)
	}
	return chosen, launch, err
}

// Overlay returns base, with the settings that top has in their place.
func Overlay(base, top transcript.Settings) transcript.Settings {
	return transcript.Settings{Model: cmp.Or(top.Model, base.Model), Effort: cmp.Or(top.Effort, base.Effort), Mode: cmp.Or(top.Mode, base.Mode)}
}

// AgentNames returns those that are configured or installed.
func (s Setup) AgentNames() []string { return s.Config.AgentNames() }

// Launch says how to run the named agent. If that is configured but not
// installed, the driver is returned with the error.
func (s Setup) Launch(name string) (agent.Driver, agent.Launch, error) {
	entry, ok := s.Config.Agents[name]
	if !ok {
		return nil, agent.Launch{}, s.unknown("agent", name, s.AgentNames())
	}
	driver := s.loader.driver(name, entry)
	traits := driver.Traits()
	if len(entry.Command) == 0 {
		entry.Command = []string{entry.Protocol}
	}
	launch := agent.Launch{
		Store: s.loader.Store, Config: entry, Wrapper: s.Config.Wrapper, Cwd: s.Project.Dir, Env: s.programEnv(), Owner: s.loader.Owner,
		Trusted: s.Trusted, ProjectDirs: append(s.Project.Folders(), s.Project.Key),
	}
	if _, isProgram := s.loader.Drivers[entry.Protocol].(agent.Family); !isProgram && traits.InstallHint == "" {
		return driver, launch, nil
	}
	if _, err := s.Env.LookPath(launch.Cwd, launch.Spec().Argv[0]); err != nil && len(launch.Wrapper) > 0 {
		return driver, launch, fault.New(fault.AgentUnavailable, "the wrapper %w; install it, or change wrapper in the configuration", err)
	} else if err != nil && traits.InstallHint == "" {
		return driver, launch, fault.New(fault.AgentUnavailable, "%w; check agents.%s.command in the configuration", err, name)
	} else if err != nil {
		return driver, launch, fault.New(fault.AgentUnavailable, "%w; install %s with `%s`, or set agents.%s.command in the configuration", err, traits.Title, traits.InstallHint, name)
	}
	return driver, launch, nil
}

// LaunchForSession is [Setup.Launch] for the agent of the setup's session, which gets the MCP servers.
func (s Setup) LaunchForSession(name string) (agent.Driver, agent.Launch, error) {
	driver, launch, err := s.Launch(name)
	launch.Servers, launch.Owner = s.servers(), s.loader.OwnerFor(s.SessionID)
	if driver == nil {
		err = fmt.Errorf("threadls cannot run this session's agent: %w. Switch the session to one of them, as with `threadls switch AGENT --session %s`", err, text.ShortID(s.SessionID))
	}
	return driver, launch, err
}

// Traits returns those of a configured agent.
func (s Setup) Traits(name string) agent.Traits {
	return s.loader.driver(name, s.Config.Agents[name]).Traits()
}

// Fingerprint covers what a running agent cannot change: its command, what it
// may load, the programs that it finds, and who pays. The environment is hashed
// so that no key outlives the launch.
func (s Setup) Fingerprint(launch agent.Launch, traits agent.Traits) [sha256.Size]byte {
	prefixes := append([]string{"PATH=", "HOME="}, traits.LoginEnv...)
	var env []string
	for _, entry := range launch.Env {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasSuffix(name, "_API_KEY") || name == launch.Config.APIKeyEnv || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(strings.ToUpper(entry), p) }) {
			env = append(env, entry)
		}
	}
	slices.Sort(env)
	if !launch.Trusted {
		s.files = nil
	}
	s.files = slices.DeleteFunc(slices.Clone(s.files), func(f project.File) bool { return isOurs(f.Path) })
	c := launch.Config
	if traits.Forgetful { // It alone reads these after its start.
		env = append(env, fmt.Sprint(c.BaseURL, " ", c.API, " ", c.APIKeyEnv, " ", c.MaxSteps, c.Handover()))
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %q %v %q %q", env, launch.Wrapper, c.Protocol, c.Command, c.Args, c.Log, launch.Trusted, s.files, launch.Servers))
}

// Wanted is what a user asks of a new session. The preset, and then the configuration, fills in what is unset.
type Wanted struct {
	Agent        string
	Preset       string
	Settings     transcript.Settings
	Instructions string // Added to the preset's.
}

// ApplyPreset fills in what is wanted from its preset, and returns the preset's rules.
func (s Setup) ApplyPreset(w Wanted) (Wanted, []transcript.Rule, error) {
	preset, ok := s.Config.Presets[w.Preset]
	if !ok && w.Preset != "" {
		return w, nil, s.unknown("preset", w.Preset, slices.Sorted(maps.Keys(s.Config.Presets)))
	}
	settings := preset.Settings()
	if w.Agent != "" && preset.Agent != "" && w.Agent != preset.Agent { // Its model is the other agent's.
		settings.Model, settings.Effort = "", ""
	}
	w.Agent, w.Settings = cmp.Or(w.Agent, preset.Agent), Overlay(settings, w.Settings)
	if preset.Instructions != "" {
		w.Instructions = strings.TrimSpace(preset.Instructions + "\n\n" + w.Instructions)
	}
	return w, preset.Rules(), nil
}

// CheckInstructions refuses those that an event could not hold whole.
func CheckInstructions(instructions string) error {
	if len(instructions) > transcript.MaxField {
		return fault.New(fault.TooLarge, "the instructions are longer than the limit of 64 KiB")
	}
	return nil
}
