package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/transcript"
)

// Load returns c overlaid with the file at path, if there is one. protocols
// are the values that an agent's protocol may have.
func (c Config) Load(path string, protocols []string) (Config, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	}
	if err == nil { // Windows editors write byte order marks, and UTF-16.
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err != nil {
		return c, fault.New(fault.InvalidInput, "cannot read the configuration: %w", err)
	}
	var file Config
	if err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(&file); err != nil {
		return c, fault.New(fault.InvalidInput, "%s%s", path, explain(err))
	}
	merged := c.overlay(file)
	if err := merged.check(protocols); err != nil {
		return c, fault.New(fault.InvalidInput, "%s: %w", path, err)
	}
	if err := merged.checkEndpoints(file, data); err != nil {
		return c, fault.New(fault.InvalidInput, "%s:%w", path, err)
	}
	return merged, nil
}

// explain words a decoding error for someone who knows TOML but not Go.
func explain(err error) string {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Sprintf(":%d: unknown key %q", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if m := regexp.MustCompile(`^cannot decode TOML ([\w ]+?) into .*?(\S+)$`).FindStringSubmatch(message); m != nil {
		wanted := "a string"
		switch goType := m[2]; {
		case goType == "[]string":
			wanted = `a list of strings, such as ["program", "argument"]`
		case strings.HasPrefix(goType, "[]"):
			wanted = "tables, each under a heading such as [[allow]]"
		case strings.HasSuffix(goType, "bool"):
			wanted = "true or false"
		case strings.HasPrefix(goType, "int"):
			wanted = "a whole number"
		case strings.Contains(goType, "config."):
			wanted = "a table, such as [agents.NAME]"
		}
		message = fmt.Sprintf("expected %s; found a TOML %s", wanted, m[1])
	}
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := located.Position()
		return fmt.Sprintf(":%d: %s", line, message)
	}
	return ": " + message
}

func (c Config) check(protocols []string) error {
	if err := c.Mode.Check(); err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(c.Agents))
	if c.Agent != "" && !slices.Contains(names, c.Agent) {
		return fmt.Errorf("there is no agent %q; the agents are: %s", c.Agent, strings.Join(c.AgentNames(), ", "))
	}
	for _, name := range names {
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
	for _, r := range c.Rules() {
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
	return c.checkWorkspace()
}

// Duration is a positive length of time, written as in "90s" or "5m".
type Duration struct{ time.Duration }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) (err error) {
	if d.Duration, err = time.ParseDuration(string(text)); err != nil || d.Duration <= 0 {
		return fmt.Errorf(`%q is not a length of time such as "90s" or "5m"`, text)
	}
	return nil
}
