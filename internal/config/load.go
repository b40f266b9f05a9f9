package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/transcript"
)

// Load returns c overlaid with the file at path, if there is one. protocols
// are the values that an agent's protocol may have.
func (c Config) Load(path string, protocols []string) (Config, error) {
	file, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	var top Config
	if err == nil {
		err = file.Decode(&top)
	}
	if err != nil {
		return c, err
	}
	top.Parts.locate(file, "")
	top.Skills.locate(file)
	merged := c.overlay(top)
	if err := merged.check(protocols); err != nil {
		return c, fault.New(fault.InvalidInput, "%s: %w", path, err)
	}
	if err := cmp.Or(merged.checkEndpoints(file, top), top.Parts.check(file, merged), top.Skills.check(file), top.Delegation.check(file, merged)); err != nil {
		return c, err
	}
	return merged, nil
}

func (c Config) check(protocols []string) error {
	if err := c.Mode.Check(); err != nil {
		return err
	}
	if err := c.CheckAgent(c.Agent); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Agents)) {
		a := c.Agents[name]
		if !slices.Contains(protocols, a.Protocol) {
			return fmt.Errorf("agents.%s.protocol is %q; it must be one of: %s", name, a.Protocol, strings.Join(protocols, ", "))
		}
		if err := a.Mode.Check(); err != nil {
			return fmt.Errorf("agents.%s: %w", name, err)
		}
		if a.Handover().Budget < 1000 {
			return fmt.Errorf("agents.%s.history_tokens must be at least 1000", name)
		}
	}
	for _, folder := range c.History.Exclude {
		if !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~/") {
			return fmt.Errorf("history.exclude has %q; a folder there must be absolute, or begin with ~/", folder)
		}
		if strings.Contains(folder, "*") { // It would exclude nothing, and nobody would notice.
			return fmt.Errorf("history.exclude has %q; it takes no wildcard, and a folder includes all that is in it", folder)
		}
	}
	if err := checkRules(c.Rules()); err != nil {
		return err
	}
	return c.checkWorkspace()
}

func checkRules(rules []transcript.Rule) error {
	for _, r := range rules {
		switch {
		case strings.TrimSpace(r.Tool+r.Command+r.Prefix+r.Path) == "":
			return fmt.Errorf("a [[%s]] rule needs a tool, command, prefix or path", r.Effect)
		case r.Command != "" && r.Prefix != "":
			return fmt.Errorf("the rule (%s) has both command and prefix; keep one", r)
		case r.Effect == transcript.Allow && r.Path != "" && r.Command+r.Prefix != "":
			return fmt.Errorf("the rule (%s) would allow nothing: what a command touches cannot be known, so keep either the command or the path", r)
		case strings.ContainsAny(r.Prefix, ";&|<>$`*\n"):
			return fmt.Errorf("the prefix of the rule (%s) must be the first words of one plain command, with no wildcard", r)
		case !doublestar.ValidatePattern(r.Path) || !doublestar.ValidatePattern(r.Tool):
			return fmt.Errorf("the rule (%s) has a malformed pattern", r)
		}
	}
	return nil
}

// Duration is a positive length of time, written as in "90s" or "5m".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration <= 0 {
		return notDuration(text)
	}
	return nil
}

type notDuration string

func (n notDuration) Error() string {
	return fmt.Sprintf(`%q is not a length of time such as "90s" or "5m"`, string(n))
}
