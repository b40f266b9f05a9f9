package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
)

// Load returns c overlaid with the file at path, if there is one. protocols
// are the values that an agent's protocol may have.
func (c Config) Load(path string, protocols []string) (Config, error) {
	return c.load(path, protocols, false)
}

// LoadProject is Load for a project's file, which has no say in what is done with the agents' history or at a usage limit, and cannot waive deny rules.
func (c Config) LoadProject(path string, protocols []string) (Config, error) {
	return c.load(path, protocols, true)
}

func (c Config) load(path string, protocols []string, isProject bool) (Config, error) {
	file, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	unseen := errors.Is(err, fs.ErrPermission) || fault.CodeOf(err) == fault.TooLarge
	if err == nil {
		c, err = c.loadFile(file, protocols, isProject)
	}
	if unseen || err != nil && mentionsDeny.Match(file.Text) {
		err = lostDenials{err}
	}
	return c, err
}

// mentionsDeny goes by the text, since a file may not even parse.
var mentionsDeny = regexp.MustCompile(`(?im)^[^#\n]*\b(deny|before_tool)\b`)

type lostDenials struct{ error }

func (e lostDenials) Unwrap() error { return e.error }

// LosesDenials reports whether an error of [Config.Load] is about a file that may have deny rules or before_tool hooks.
func LosesDenials(err error) bool { return errors.As(err, new(lostDenials)) }

func (c Config) loadFile(file File, protocols []string, isProject bool) (Config, error) {
	var top Config
	if err := file.Decode(&top); err != nil {
		return c, err
	}
	if isProject && file.has("history") {
		return c, file.Errorf("history", "[history] counts only in your own configuration, not in a project's")
	}
	for _, key := range []string{"fallback", "resume_at_reset"} {
		if isProject && file.has(key) {
			return c, file.Errorf(key, "%s counts only in your own configuration, not in a project's", key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(top.Agents)) {
		if key := "agents." + name + ".accept_unchecked_calls"; isProject && top.Agents[name].AcceptUncheckedCalls {
			return c, file.Errorf(key, "%s counts only in your own configuration, not in a project's", key)
		}
	}
	top.locate(file, "")
	top.Skills.locate(file)
	merged := c.overlay(top)
	if err := cmp.Or(merged.checkAgents(file, top, protocols), top.check(file), top.checkWorkspace(file), top.checkPrices(file, isProject), top.Archive.check(file, isProject)); err != nil {
		return c, err
	}
	if err := cmp.Or(merged.checkEndpoints(file, top), top.Parts.check(file, merged), top.Skills.check(file), top.Delegation.check(file, merged)); err != nil {
		return c, err
	}
	return merged, nil
}

// checkAgents checks what a file says of agents, once all that it says, top, is part of c.
func (c Config) checkAgents(f File, top Config, protocols []string) error {
	if err := c.checkAgent(top.Agent); err != nil {
		return f.Errorf("agent", "%w", err)
	}
	for _, name := range top.Fallback {
		if err := c.checkAgent(cmp.Or(name, `""`)); err != nil {
			return f.Errorf("fallback", "%w", err)
		}
	}
	set, _ := f.keys()
	for _, name := range slices.Sorted(maps.Keys(top.Agents)) {
		switch a, table := c.Agents[name], "agents."+name; {
		case a.Protocol == "":
			return f.Errorf(table, "%q is not a known agent, so %s.protocol must be set, to one of: %s", name, table, strings.Join(protocols, ", "))
		case !slices.Contains(protocols, a.Protocol):
			return f.Errorf(table+".protocol", "%s.protocol is %q; it must be one of: %s", table, a.Protocol, strings.Join(protocols, ", "))
		case a.Protocol == "acp" && len(a.Command) == 0:
			return f.Errorf(table+".command", `%s.command must be the whole command that speaks ACP, such as ["other-agent", "acp"]`, table)
		case a.Mode.Check() != nil:
			return f.Errorf(table+".mode", "%w", a.Mode.Check())
		case a.Handover().Budget < 1000:
			return f.Errorf(table+".history_tokens", "%s.history_tokens must be at least 1000", table)
		case top.Agents[name].MaxSteps < 1 && set[table+".max_steps"] != 0:
			return f.Errorf(table+".max_steps", "%s.max_steps must be at least 1", table)
		}
	}
	return nil
}

// check checks the mode, the history and the rules of one file.
func (c Config) check(f File) error {
	if err := c.Mode.Check(); err != nil {
		return f.Errorf("mode", "%w", err)
	}
	for _, folder := range c.History.Exclude {
		if !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~/") {
			return f.Errorf("history.exclude", "history.exclude has %q; a folder there must be absolute, or begin with ~/", folder)
		}
		if strings.Contains(folder, "*") { // It would exclude nothing, and nobody would notice.
			return f.Errorf("history.exclude", "history.exclude has %q; it takes no wildcard, and a folder includes all that is in it", folder)
		}
	}
	return checkRules(f, "", c.Rules())
}

// Duration is a positive length of time, written as in "90s" or "5m".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration <= 0 {
		return fmt.Errorf("%q is %w", text, errNotDuration)
	}
	return nil
}

var errNotDuration = errors.New(`not a length of time such as "90s" or "5m"`)
