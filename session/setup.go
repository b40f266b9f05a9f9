package session

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

const projectConfig = ".threadls/config.toml"

// knownAgents need no configuration. The first that is installed is the default.
var knownAgents = []string{"codex", "claude", "pi"}

// A setup is what holds in one folder for one client at one moment. It is read
// afresh for each prompt, so that a change needs no restart.
type setup struct {
	manager *Manager
	env     environ.Env
	project project.Project
	config  config.Config

	files     []project.File // The project's settings.
	untrusted []project.File // Those that the user has not trusted as they are.
	trusted   bool
}

func (m *Manager) setup(dir string, env environ.Env) (setup, error) {
	s, err := m.survey(dir, env)
	if err != nil {
		return s, err
	}
	var paths []string
	if s.trusted {
		for _, folder := range s.project.Folders() {
			paths = append(paths, filepath.Join(folder, projectConfig))
		}
	}
	s.config, err = m.config(env, paths...)
	return s, err
}

// config reads the user's configuration, and then the given files.
func (m *Manager) config(env environ.Env, paths ...string) (c config.Config, err error) {
	c = config.Default(knownAgents...)
	for protocol, driver := range m.drivers {
		if family, ok := driver.(agent.Family); ok {
			for name, command := range family.Known() {
				_, missing := env.LookPath(env.Home(), command[0])
				c.Agents[name] = config.Agent{Protocol: protocol, Command: command, Absent: missing != nil}
			}
		}
	}
	for _, path := range append([]string{env.ConfigFile()}, paths...) {
		if c, err = c.Load(path, slices.Sorted(maps.Keys(m.drivers))); err != nil {
			break
		}
	}
	return c, err
}

// survey is setup without the configuration.
func (m *Manager) survey(dir string, env environ.Env) (setup, error) {
	s := setup{manager: m, env: env, project: project.Find(dir, env)}
	grants, err := m.ledger.Read(s.project.Key)
	if err != nil {
		return s, fault.New(fault.StoreFailed, "%w", err)
	}
	s.files = s.project.Files(m.projectNames())
	s.untrusted = grants.Untrusted(s.files)
	s.trusted = grants.Trusted && len(s.untrusted) == 0
	return s, nil
}

func (m *Manager) projectNames() project.Names {
	names := project.Names{Settings: []string{projectConfig}}
	for _, driver := range m.drivers {
		traits := driver.Traits()
		names.Settings = append(names.Settings, traits.ProjectSettings...)
		names.Instructions = append(names.Instructions, traits.ProjectInstructions...)
	}
	return names
}

// choose fills in the defaults for what the user left open.
func (s setup) choose(want transcript.SessionConfigured) transcript.SessionConfigured {
	name := cmp.Or(want.Agent, s.config.Agent)
	if name == "" {
		candidates := slices.Clone(knownAgents)
		for _, driver := range s.manager.drivers {
			if family, ok := driver.(agent.Family); ok {
				candidates = append(candidates, slices.Sorted(maps.Keys(family.Known()))...)
			}
		}
		i := slices.IndexFunc(candidates, func(name string) bool {
			_, _, err := s.launch(name)
			return err == nil
		})
		name = candidates[max(i, 0)]
	}
	return transcript.SessionConfigured{Agent: name, Settings: overlay(s.config.Settings(name), want.Settings)}
}

// check is choose, and fails unless the agent is installed and takes the settings.
func (s setup) check(name string, want transcript.Settings) (transcript.SessionConfigured, agent.Launch, error) {
	chosen := s.choose(transcript.SessionConfigured{Agent: name, Settings: want})
	driver, launch, err := s.launch(chosen.Agent)
	if err == nil {
		err = checkSettings(driver.Traits(), chosen.Settings)
	}
	if err == nil {
		err = checkEffort(driver, launch, want.Effort)
	}
	return chosen, launch, err
}

func overlay(base, top transcript.Settings) transcript.Settings {
	return transcript.Settings{Model: cmp.Or(top.Model, base.Model), Effort: cmp.Or(top.Effort, base.Effort), Mode: cmp.Or(top.Mode, base.Mode)}
}

func (s setup) agentNames() []string { return s.config.AgentNames() }

func (m *Manager) driver(name string, entry config.Agent) agent.Driver {
	driver := m.drivers[entry.Protocol]
	if family, ok := driver.(agent.Family); ok {
		return family.Member(name, entry.Command)
	}
	return driver
}

// launch says how to run the named agent. If that is configured but not
// installed, the driver is returned with the error.
func (s setup) launch(name string) (agent.Driver, agent.Launch, error) {
	entry, ok := s.config.Agents[name]
	if !ok {
		err := fmt.Errorf("there is no agent %q; the agents are: %s", text.Line(name, 80), strings.Join(s.agentNames(), ", "))
		if !s.trusted && slices.ContainsFunc(s.files, func(f project.File) bool { return strings.HasSuffix(f.Path, projectConfig) }) {
			return nil, agent.Launch{}, fault.New(fault.Untrusted, "%w. The project's %s counts only after `threadls trust`", err, projectConfig)
		}
		return nil, agent.Launch{}, fault.New(fault.InvalidInput, "%w", err)
	}
	driver := s.manager.driver(name, entry)
	traits := driver.Traits()
	if len(entry.Command) == 0 {
		entry.Command = []string{entry.Protocol}
	}
	launch := agent.Launch{
		Config: entry, Wrapper: s.config.Wrapper, Cwd: s.project.Dir, Env: s.env, Owner: s.manager.owner,
		Trusted: s.trusted, ProjectDirs: append(s.project.Folders(), s.project.Key),
	}
	if traits.InstallHint == "" {
		return driver, launch, nil
	}
	if _, err := s.env.LookPath(launch.Cwd, launch.Spec().Argv[0]); err != nil && len(launch.Wrapper) > 0 {
		return driver, launch, fault.New(fault.AgentUnavailable, "the wrapper %w; install it, or change wrapper in the configuration", err)
	} else if err != nil {
		return driver, launch, fault.New(fault.AgentUnavailable, "%w; install %s with `%s`, or set agents.%s.command in the configuration", err, traits.Title, traits.InstallHint, name)
	}
	return driver, launch, nil
}

// setup reads what holds for the session now, and finds its agent.
func (s *Session) setup(env environ.Env) (setup, agent.Driver, agent.Launch, error) {
	s.mu.Lock()
	info, err := s.info(), s.readable()
	s.mu.Unlock()
	if err != nil {
		return setup{}, nil, agent.Launch{}, err
	}
	cwd, err := workspaceOf(info)
	if err != nil {
		return setup{}, nil, agent.Launch{}, err
	}
	current, err := s.manager.setup(cwd, env)
	if err != nil {
		return current, nil, agent.Launch{}, err
	}
	driver, launch, err := current.launch(info.Agent)
	if driver == nil {
		err = fmt.Errorf("%w. Switch the session to one of them", err)
	}
	return current, driver, launch, err
}

func workspaceOf(s transcript.Session) (string, error) {
	if !filepath.IsAbs(s.Cwd) {
		return "", fault.New(fault.Conflict, "the session's workspace is not known; fork the session into a folder")
	}
	cwd, err := Caller{}.folder(s.Cwd)
	if err != nil {
		return "", fault.New(fault.Conflict, "the session's workspace %s is gone; restore it, or fork the session into another folder", s.Cwd)
	}
	return cwd, nil
}
