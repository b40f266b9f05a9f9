package setup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agents"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A Loader reads setups for one store. It is safe for concurrent use.
type Loader struct {
	Store   string                  // The store's folder.
	Owner   string                  // Tags the processes of that store.
	Drivers map[string]agent.Driver // By protocol.
	Ledger  *project.Ledger
	Crashes Crashes

	lastValid lastValid
	files     recent[[]string] // For completion.
	skills    recent[[]wire.Skill]
}

// NewLoader returns the loader of the store in a folder.
func NewLoader(store, owner string) *Loader {
	return &Loader{Store: store, Owner: owner, Drivers: agents.Drivers(), Ledger: &project.Ledger{Dir: filepath.Join(store, "projects")}}
}

// Standalone returns a setup that needs no store, and so goes by the user's configuration alone.
func Standalone(dir string, env environ.Env) (s Setup, err error) {
	s = Setup{loader: &Loader{Owner: ident.New(), Drivers: agents.Drivers()}, Env: env, Project: project.Find(dir, env)}
	s.Config, err = s.loader.Config(env)
	return s, err
}

// Empty returns the setup of a session that no client has prompted since it was loaded.
func (l *Loader) Empty() Setup { return Setup{loader: l} }

// Load fails for an invalid configuration, unless the user knows that the last valid one stays.
func (l *Loader) Load(dir string, env environ.Env) (Setup, error) {
	s, err := l.LoadLeniently(dir, env)
	if err != nil || s.told {
		return s, err
	}
	return s, s.Problem
}

// LoadLeniently leaves an invalid configuration to its caller, in [Setup.Problem].
func (l *Loader) LoadLeniently(dir string, env environ.Env) (Setup, error) {
	s, err := l.Survey(dir, env)
	if err != nil {
		return s, err
	}
	if s.Config, s.Problem = l.Config(env, s.projectConfigs()...); s.Problem == nil {
		s.Config, s.Problem = s.extend(s.Config)
	}
	l.lastValid.settle(&s)
	return s, nil
}

// Salvage gives a setup with a [Setup.Problem] what its valid files say, since loading stops at the first that is not.
// It is for work that goes on regardless. The error is that of a file whose deny rules or hooks are then missing.
func (s Setup) Salvage() (_ Setup, lost error) {
	protocols := slices.Sorted(maps.Keys(s.loader.Drivers))
	note := func(err error) {
		if lost == nil && config.LosesDenials(err) {
			lost = err
		}
	}
	var err error
	s.Config, err = s.loader.Config(s.Env)
	note(err)
	for _, path := range s.projectConfigs() {
		if path != s.Env.ConfigFile() {
			s.Config, err = s.Config.LoadProject(path, protocols)
			note(err)
		}
	}
	for _, f := range slices.Backward(s.extensions(s.Config)) {
		if f.Enabled && f.err == nil {
			s.Config = s.Config.Extend(f.manifest)
		} else if f.guards {
			lost = cmp.Or(lost, f.err)
		}
	}
	return s, lost
}

// Survey is [Loader.Load] without the configuration.
func (l *Loader) Survey(dir string, env environ.Env) (Setup, error) {
	s := Setup{loader: l, Env: env, Project: project.Find(dir, env)}
	grants, err := l.Ledger.Read(s.Project.Key)
	if err != nil {
		return s, fault.New(fault.StoreFailed, "%w", err)
	}
	s.files = s.Project.Files(l.projectNames())
	s.untrusted = grants.Untrusted(s.files)
	s.Trusted, s.Lapsed = grants.Trusted && len(s.untrusted) == 0, grants.Trusted && len(s.untrusted) > 0
	return s, nil
}

// Config reads the user's configuration, and then the given files of a project.
func (l *Loader) Config(env environ.Env, paths ...string) (c config.Config, err error) {
	c = config.Default(agents.Native()...)
	for protocol, driver := range l.Drivers {
		if family, ok := driver.(agent.Family); ok {
			for name, command := range family.Known() {
				_, missing := env.LookPath(env.Home(), command[0])
				c.Agents[name] = config.Agent{Protocol: protocol, Command: command, Absent: missing != nil}
			}
		}
	}
	protocols := slices.Sorted(maps.Keys(l.Drivers))
	if c, err = c.Load(env.ConfigFile(), protocols); err == nil {
		l.lastValid.keepHistory(env.ConfigFile(), c.History)
	}
	for _, path := range paths {
		if err == nil && path != env.ConfigFile() {
			c, err = c.LoadProject(path, protocols)
		}
	}
	return c, err
}

func (l *Loader) projectNames() project.Names {
	names := project.Names{Settings: []string{projectFolder}}
	for _, driver := range l.Drivers {
		traits := driver.Traits()
		names.Settings = append(names.Settings, traits.ProjectSettings...)
		names.Instructions = append(names.Instructions, traits.ProjectInstructions...)
	}
	return names
}

func (l *Loader) driver(name string, entry config.Agent) agent.Driver {
	driver := l.Drivers[entry.Protocol]
	if family, ok := driver.(agent.Family); ok {
		return family.Member(name, entry.Command)
	}
	return driver
}

// KnownTraits returns those of the product with a name, whatever is configured, or none if threadls cannot run that.
func (l *Loader) KnownTraits(name string) agent.Traits {
	if driver := l.Drivers[name]; driver != nil {
		return driver.Traits()
	}
	for _, driver := range l.Drivers {
		if family, ok := driver.(agent.Family); ok {
			return family.Member(name, nil).Traits()
		}
	}
	return agent.Traits{}
}

// History returns the user's settings for the agents' history. If the configuration
// is invalid, they are the last valid ones, and notice says so.
func (l *Loader) History(env environ.Env) (h config.History, notice string, err error) {
	c, err := l.Config(env.Without("PATH")) // Looking for agents would cost more than a search.
	if err == nil {
		return c.History, "", nil
	}
	_, informed := l.Config(env)
	h, kept := l.lastValid.history(env.ConfigFile())
	if !kept { // It may be the one that excludes a folder.
		return h, "", cmp.Or(informed, err)
	}
	return h, KeptNotice(cmp.Or(informed, err)), nil
}

// RealFolder resolves the links in the path of a workspace, and fails if that is no folder.
func RealFolder(path string) (string, error) {
	dir, err := filepath.EvalSymlinks(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.New(fault.InvalidInput, "the workspace %s is not a folder", path)
	}
	return dir, nil
}

// WorkspaceOf is [RealFolder] for a session's workspace.
func WorkspaceOf(s transcript.Session) (string, error) {
	if !filepath.IsAbs(s.Cwd) {
		return "", fault.New(fault.Conflict, "the session's workspace is not known; fork the session into a folder")
	}
	cwd, err := RealFolder(s.Cwd)
	if err != nil {
		return "", fault.New(fault.Conflict, "the session's workspace %s is gone; if you have renamed it, run this there. Otherwise restore it, or fork the session into another folder", s.Cwd)
	}
	return cwd, nil
}
