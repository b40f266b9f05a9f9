// Package config reads the user's and the project's config.toml.
package config

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

// Config is the merged configuration. Zero fields are unset.
type Config struct {
	Agent           string           `toml:"agent"`
	Mode            transcript.Mode  `toml:"mode"`
	Wrapper         []string         `toml:"wrapper"`
	ApprovalTimeout Duration         `toml:"approval_timeout"`
	IdleTimeout     Duration         `toml:"idle_timeout"`
	RetryTimeout    Duration         `toml:"retry_timeout"`
	HookPatience    Duration         `toml:"hook_patience"`
	Fallback        []string         `toml:"fallback"`
	ResumeAtReset   bool             `toml:"resume_at_reset"`
	History         History          `toml:"history"`
	Archive         Archive          `toml:"archive"`
	Checkpoints     Checkpoints      `toml:"checkpoints"`
	Verify          Verify           `toml:"verify"`
	Worktree        Worktree         `toml:"worktree"`
	Agents          map[string]Agent `toml:"agents"`
	Allow           []Rule           `toml:"allow"`
	Deny            []Rule           `toml:"deny"`
	Skills          Skills           `toml:"skills"`
	Delegation      Delegation       `toml:"delegation"`
	Prices          map[string]Price `toml:"prices"`
	Parts

	Extensions []string `toml:"-"` // The folders of those that are in force.
}

// History says what is done with the agents' own files. Only the user's configuration counts.
type History struct {
	Keep    *bool    `toml:"keep"`
	Exclude []string `toml:"exclude"`
}

// Agent says how to run one agent.
type Agent struct {
	Protocol      string          `toml:"protocol"`
	Command       []string        `toml:"command"`
	Args          []string        `toml:"args"`
	Model         string          `toml:"model"`
	Effort        string          `toml:"effort"`
	Mode          transcript.Mode `toml:"mode"`
	HistoryTokens *int64          `toml:"history_tokens"`
	HistoryAsText *bool           `toml:"history_as_text"`
	BaseURL       string          `toml:"base_url"`    // Of a built-in agent's model endpoint.
	API           API             `toml:"api"`         // The one that it speaks. By default that follows from its host.
	APIKeyEnv     string          `toml:"api_key_env"` // The variable that holds its key.
	MaxSteps      int             `toml:"max_steps"`   // The most model calls in one of its turns.
	Log           string          `toml:"log"`         // What a replay agent plays.

	// AcceptUncheckedCalls lets it run with deny rules that it cannot be held to. Only the user's configuration counts.
	AcceptUncheckedCalls bool `toml:"accept_unchecked_calls"`

	// Absent is set for a known agent that is neither installed nor mentioned in a file.
	Absent bool `toml:"-"`
}

// Rule is a [transcript.Rule] whose table gives its effect.
type Rule struct {
	Tool    string `toml:"tool"`
	Command string `toml:"command"`
	Prefix  string `toml:"prefix"`
	Path    string `toml:"path"`

	LeaveSandbox bool `toml:"leave_sandbox"`
}

// Default returns the configuration of a user who has written none. Each of
// the given protocols is also an agent of that name.
func Default(protocols ...string) Config {
	c := Config{
		Mode:         transcript.ModeAsk,
		IdleTimeout:  Duration{5 * time.Minute},
		RetryTimeout: Duration{time.Minute},
		HookPatience: Duration{1500 * time.Millisecond},
		Checkpoints:  defaultCheckpoints(),
		Verify:       Verify{MaxRepairs: new(2), Diagnostics: new(false), Baseline: new(false)},
		Agents:       map[string]Agent{},
		Delegation:   Delegation{MaxDepth: 1, MaxChildren: 8, Timeout: Duration{15 * time.Minute}},
		Parts:        Parts{Presets: shippedPresets()},
	}
	for _, name := range protocols {
		c.Agents[name] = Agent{Protocol: name, Command: []string{name}}
	}
	return c
}

// AgentNames returns, sorted, those that are worth showing to the user.
func (c Config) AgentNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Agents)), func(name string) bool { return c.Agents[name].Absent })
}

// Rules returns the configured rules.
func (c Config) Rules() []transcript.Rule { return rulesOf(c.Deny, c.Allow) }

func rulesOf(deny, allow []Rule) (rules []transcript.Rule) {
	add := func(effect transcript.Decision, list []Rule) {
		for _, r := range list {
			rules = append(rules, r.clean(effect))
		}
	}
	add(transcript.Deny, deny)
	add(transcript.Allow, allow)
	return rules
}

// Settings returns the defaults for a new session on the named agent.
func (c Config) Settings(agent string) transcript.Settings {
	a := c.Agents[agent]
	return transcript.Settings{Model: a.Model, Effort: a.Effort, Mode: cmp.Or(a.Mode, c.Mode)}
}

// Handover returns how a conversation is given to the agent. The default budget
// leaves a model of 200,000 tokens room to work before it must compact.
func (a Agent) Handover() handover.Options {
	return handover.Options{Budget: *cmp.Or(a.HistoryTokens, new(int64(120_000))), AsText: a.HistoryAsText != nil && *a.HistoryAsText, Signed: a.Protocol == "builtin"}
}

// overlay returns c with every value that top sets. Rules add up.
func (c Config) overlay(top Config) Config {
	agents := maps.Clone(c.Agents)
	for name, a := range agents {
		if top.Mode != "" { // A project's mode outranks the user's mode for one agent.
			a.Mode = ""
			agents[name] = a
		}
	}
	for name, a := range top.Agents {
		base := agents[name]
		agents[name] = Agent{
			Protocol: cmp.Or(a.Protocol, base.Protocol),
			Command:  either(a.Command, base.Command),
			Args:     either(a.Args, base.Args),
			Model:    cmp.Or(a.Model, base.Model),
			Effort:   cmp.Or(a.Effort, base.Effort),
			Mode:     cmp.Or(a.Mode, base.Mode),
			Log:      cmp.Or(a.Log, base.Log),

			BaseURL:   cmp.Or(a.BaseURL, base.BaseURL),
			API:       cmp.Or(a.API, base.API),
			APIKeyEnv: cmp.Or(a.APIKeyEnv, base.APIKeyEnv),
			MaxSteps:  cmp.Or(a.MaxSteps, base.MaxSteps),

			HistoryTokens: cmp.Or(a.HistoryTokens, base.HistoryTokens),
			HistoryAsText: cmp.Or(a.HistoryAsText, base.HistoryAsText),

			AcceptUncheckedCalls: a.AcceptUncheckedCalls || base.AcceptUncheckedCalls,
		}
	}
	if top.Prices != nil {
		c.Prices = top.Prices
	}
	if top.Archive.URLEnv != "" {
		c.Archive = top.Archive
	}
	return Config{
		Agent:           cmp.Or(top.Agent, c.Agent),
		Mode:            cmp.Or(top.Mode, c.Mode),
		Wrapper:         either(top.Wrapper, c.Wrapper),
		ApprovalTimeout: cmp.Or(top.ApprovalTimeout, c.ApprovalTimeout),
		IdleTimeout:     cmp.Or(top.IdleTimeout, c.IdleTimeout),
		RetryTimeout:    cmp.Or(top.RetryTimeout, c.RetryTimeout),
		HookPatience:    cmp.Or(top.HookPatience, c.HookPatience),
		Fallback:        either(top.Fallback, c.Fallback),
		ResumeAtReset:   top.ResumeAtReset || c.ResumeAtReset,
		History:         History{cmp.Or(top.History.Keep, c.History.Keep), either(top.History.Exclude, c.History.Exclude)},
		Checkpoints:     c.Checkpoints.overlay(top.Checkpoints),
		Verify:          c.Verify.overlay(top.Verify),
		Worktree:        Worktree{either(top.Worktree.Copy, c.Worktree.Copy), either(top.Worktree.Setup, c.Worktree.Setup)},
		Agents:          agents,
		Allow:           slices.Concat(c.Allow, top.Allow),
		Deny:            slices.Concat(c.Deny, top.Deny),
		Skills:          Skills{slices.Concat(c.Skills.Dirs, top.Skills.Dirs), slices.Concat(c.Skills.Allow, top.Skills.Allow)},
		Delegation:      c.Delegation.overlay(top.Delegation),
		Prices:          c.Prices,
		Archive:         c.Archive,
		Parts:           c.Parts.overlay(top.Parts),
	}
}

// either prefers a list that is set, even to the empty list.
func either(first, second []string) []string {
	if first != nil {
		return first
	}
	return second
}
