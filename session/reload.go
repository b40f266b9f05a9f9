package session

import (
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
)

// lastValid keeps, for each list of configuration files, what they last gave without an error.
type lastValid struct {
	mu        sync.Mutex
	configs   map[string]keptConfig
	histories map[string]config.History // By the user's file, which alone has a say in them.
}

const mostKept = 256

type keptConfig struct {
	config config.Config
	told   string // The error for which a reload was refused. The user knows that this set stays.
}

// settle keeps a setup's configuration if that is valid, and otherwise gives it the one that was.
func (l *lastValid) settle(s *setup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s.problem == nil {
		if l.configs == nil || len(l.configs) > mostKept {
			l.configs = map[string]keptConfig{}
		}
		l.configs[s.configKey()] = keptConfig{config: s.config}
	} else if kept, ok := l.configs[s.configKey()]; ok {
		s.config, s.kept, s.told = kept.config, true, kept.told == s.problem.Error()
	}
}

func (l *lastValid) tell(s setup) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.configs[s.configKey()] = keptConfig{s.config, s.problem.Error()}
}

func (l *lastValid) keepHistory(file string, h config.History) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.histories == nil || len(l.histories) > mostKept {
		l.histories = map[string]config.History{}
	}
	l.histories[file] = h
}

func (l *lastValid) history(file string) (h config.History, kept bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, kept = l.histories[file]
	return h, kept
}

// drop takes an extension out of every set, so that an invalid file cannot keep it running.
func (l *lastValid) drop(manifest string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, kept := range l.configs {
		l.configs[key] = keptConfig{kept.config.Without(manifest), kept.told}
	}
}

func keptNotice(problem error) string {
	return fmt.Sprintf("The last valid configuration stays in force: %v.", problem)
}

// checkKept fails if the last valid configuration may lack a deny rule that the user has since written, and counts on.
func (s setup) checkKept() error {
	if s.told || !config.LosesDenials(s.problem) {
		return nil
	}
	return fmt.Errorf("%w. No turn starts until that is mended, since a new deny rule in the file would not hold", s.problem)
}

func (s setup) configKey() string {
	return strings.Join(append(s.projectConfigs(), s.env.ConfigFile()), "\x00")
}

// Reload has the caller's sessions take up the configuration and the extensions
// now, rather than with their next prompt. If those are invalid, nothing changes.
func (m *Manager) Reload(caller Caller, cwd string) (Inventory, error) {
	current, err := m.lenientSetup(caller, cwd)
	switch {
	case err != nil:
		return Inventory{}, err
	case current.lapsed:
		return Inventory{}, fault.New(fault.Untrusted, "nothing was reloaded, since these have changed: %s. Run `threadls trust` first", text.Line(text.List(paths(current.untrusted)), 300))
	case current.kept:
		m.lastValid.tell(current)
		return Inventory{}, fault.New(cmp.Or(fault.CodeOf(current.problem), fault.InvalidInput), "%w. The last valid configuration stays in force", current.problem)
	case current.problem != nil:
		return Inventory{}, current.problem
	}
	m.refresh(caller)
	return m.Inventory(caller, cwd)
}

// refresh gives programs that crashed another chance, and each session that shares the caller's configuration what is valid for it now.
func (m *Manager) refresh(caller Caller) {
	m.crashes.reset()
	for _, s := range m.loaded() {
		s.mu.Lock()
		at := s.site()
		s.mu.Unlock()
		if at.env == nil || at.env.ConfigFile() != caller.env().ConfigFile() {
			continue
		}
		if current, err := m.setup(at.cwd, at.env); (err == nil || current.kept) && !current.lapsed {
			s.mu.Lock()
			s.labels = nil
			s.takeUp(current)
			s.reconsider()
			s.unlock()
		}
	}
}

// takeUp puts a setup in force.
func (s *Session) takeUp(current setup) {
	if len(s.config.Hooks.OnEvent) == 0 && s.log != nil {
		s.observed = s.log.LastSeq()
	}
	s.config, s.env = current.config, current.env
	problem := ""
	if current.problem != nil {
		problem = keptNotice(current.problem)
	}
	if problem != s.problem && problem != "" {
		s.notify(problem)
	}
	s.problem = problem
}
