// Package policy decides whether a tool call may run: by deny rules first,
// then by the mode and the allow rules, and otherwise by asking the user.
package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/threadls/threadls/transcript"
)

// Policy is what holds for one session.
type Policy struct {
	Mode      transcript.Mode
	Rules     []transcript.Rule
	Workspace string
	Home      string
	Harmless  []string // Names of tools that only read what belongs to the project.
	Guarded   []string // Paths, from any folder, of files and folders that configure what runs. Only an exact rule lets an edit of one through.
}

// Forbids returns the denial of a call that a deny rule matches.
func (p Policy) Forbids(call transcript.ToolStarted) (transcript.PolicyDecided, bool) {
	for _, rule := range p.rules(transcript.Deny, call) {
		if p.denies(rule, call) {
			return byRules(call, transcript.Deny, rule), true
		}
	}
	return transcript.PolicyDecided{}, false
}

// Decide returns the decision on a call, or false if the user must make it.
func (p Policy) Decide(call transcript.ToolStarted) (transcript.PolicyDecided, bool) {
	if denial, ok := p.Forbids(call); ok {
		return denial, true
	}
	byMode := func(decision transcript.Decision, what string) (transcript.PolicyDecided, bool) {
		reason := fmt.Sprintf("the session is in %s mode, which %s", p.Mode, what)
		return transcript.PolicyDecided{CallID: call.CallID, Decision: decision, By: transcript.ByMode, Reason: reason}, true
	}
	changes := call.Kind != transcript.KindRead && call.Kind != transcript.KindSearch && call.Kind != transcript.KindFetch
	leaves := call.Sandbox == transcript.SandboxLeft
	switch {
	case p.Mode == transcript.ModeFull:
		return byMode(transcript.Allow, "allows everything")
	case p.Mode == transcript.ModeReadOnly && leaves:
		return byMode(transcript.Deny, "allows nothing outside the sandbox")
	case p.Mode == transcript.ModePlan && call.Kind == transcript.KindEdit:
		return byMode(transcript.Deny, "allows no edits until a plan is accepted")
	case leaves: // No other mode lets a call out.
	case p.Mode != transcript.ModeNative && call.Sandbox == transcript.SandboxReadOnly && p.staysInside(call):
		return byMode(transcript.Allow, "allows reading the workspace")
	case p.Mode == transcript.ModeReadOnly && call.Sandbox == transcript.SandboxReadOnly:
		return byMode(transcript.Deny, "allows no command that may read outside the workspace")
	case p.Mode != transcript.ModeNative && p.onlyReadsWorkspace(call):
		return byMode(transcript.Allow, "allows reading the workspace")
	case p.Mode != transcript.ModeNative && slices.Contains(p.Harmless, call.Name):
		return byMode(transcript.Allow, "allows reading the project's history and diagnostics")
	case p.Mode == transcript.ModeReadOnly && changes:
		return byMode(transcript.Deny, "allows nothing that could change something")
	case p.Mode == transcript.ModeEdits && call.Kind == transcript.KindEdit && p.everyLocation(call, p.editable):
		return byMode(transcript.Allow, "allows edits inside the workspace")
	}
	if rules, ok := p.allowedBy(call); ok {
		return byRules(call, transcript.Allow, rules...), true
	}
	return transcript.PolicyDecided{}, false
}

// Suggest returns the narrowest rules that would allow the call again.
func (p Policy) Suggest(call transcript.ToolStarted) []transcript.Rule {
	rules := p.narrowest(call)
	for i := range rules {
		rules[i].LeaveSandbox = call.Sandbox == transcript.SandboxLeft
	}
	return rules
}

func (p Policy) narrowest(call transcript.ToolStarted) (rules []transcript.Rule) {
	switch {
	case p.runsElsewhere(call):
		return nil
	case call.Command != "":
		return []transcript.Rule{{Effect: transcript.Allow, Command: strings.TrimSpace(call.Command)}}
	case len(call.Locations) > 0:
		for _, l := range call.Locations {
			rules = append(rules, transcript.Rule{Effect: transcript.Allow, Tool: string(call.Kind), Path: p.patternFor(l.Path)})
		}
		return rules
	case call.Kind == transcript.KindFetch, call.Kind == transcript.KindOther:
		return []transcript.Rule{{Effect: transcript.Allow, Tool: escapePattern(call.Name)}}
	}
	return nil // An edit or a command that does not say what it touches.
}

func byRules(call transcript.ToolStarted, decision transcript.Decision, rules ...transcript.Rule) transcript.PolicyDecided {
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = rule.String()
	}
	reason := "the user has the rule: " + strings.Join(names, "; ")
	return transcript.PolicyDecided{CallID: call.CallID, Decision: decision, By: transcript.ByRule, Reason: reason, Rules: rules}
}

// rules returns those with the given effect that apply to the call's tool.
func (p Policy) rules(effect transcript.Decision, call transcript.ToolStarted) []transcript.Rule {
	return slices.DeleteFunc(slices.Clone(p.Rules), func(r transcript.Rule) bool {
		// A search shows the content of files, and so may any command that names one.
		shows := call.Kind == transcript.KindSearch || effect == transcript.Deny && r.Path != "" && call.Command != ""
		kind := r.Tool == string(call.Kind) || r.Tool == string(transcript.KindRead) && shows
		return r.Effect != effect || r.Tool != "" && !kind && !doublestar.MatchUnvalidated(r.Tool, call.Name)
	})
}

// denies errs towards matching: any part of a command and any spelling of a path counts.
func (p Policy) denies(rule transcript.Rule, call transcript.ToolStarted) bool {
	commands := mentions(call.Command)
	if pattern := rule.Command + rule.Prefix; pattern != "" {
		exact := strings.TrimSpace(call.Command) == strings.TrimSpace(pattern)
		if !exact && !slices.ContainsFunc(commands, func(words []string) bool { return invokes(words, pattern) }) {
			return false
		}
	}
	if rule.Path == "" {
		return true
	}
	var paths []string
	for _, l := range call.Locations {
		paths = append(paths, l.Path)
	}
	dirs := []string{call.Cwd}
	for _, words := range commands {
		for _, dir := range dirs {
			for _, word := range words {
				paths = append(paths, expand(p.candidates(dir, word))...)
			}
		}
		const mostDirs = 8
		if len(words) > 1 && (words[0] == "cd" || words[0] == "pushd") && len(dirs) < mostDirs {
			dirs = append(dirs, p.absolute(dirs[len(dirs)-1], words[len(words)-1]))
		}
	}
	return slices.ContainsFunc(paths, func(path string) bool { return p.couldMatch(rule.Path, path) })
}

// allowedBy returns the rules that together cover all of a call.
func (p Policy) allowedBy(call transcript.ToolStarted) (used []transcript.Rule, ok bool) {
	rules := slices.DeleteFunc(p.rules(transcript.Allow, call), func(r transcript.Rule) bool {
		return call.Sandbox == transcript.SandboxLeft && !r.LeaveSandbox
	})
	covered := func(matches func(transcript.Rule) bool) bool {
		i := slices.IndexFunc(rules, matches)
		if i >= 0 && !slices.Contains(used, rules[i]) {
			used = append(used, rules[i])
		}
		return i >= 0
	}
	switch {
	case p.runsElsewhere(call):
	case call.Command != "":
		ok = covered(func(r transcript.Rule) bool {
			return r.Path == "" && r.Prefix == "" && (r.Command == "" || strings.TrimSpace(r.Command) == strings.TrimSpace(call.Command))
		}) || everyCommand(call.Command, func(words []string) bool {
			return covered(func(r transcript.Rule) bool { return r.Path == "" && spells(words, r) }) || p.harmless(call, words)
		})
	case len(call.Locations) > 0:
		ok = p.everyLocation(call, func(path string) bool {
			return covered(func(r transcript.Rule) bool { return r.Command+r.Prefix == "" && p.allowsPath(r, call.Kind, path) })
		})
	default:
		ok = covered(func(r transcript.Rule) bool { return r.Command+r.Prefix+r.Path == "" })
	}
	return used, ok && len(used) > 0
}

// runsElsewhere reports whether a command starts outside the workspace, where the same words do something else.
func (p Policy) runsElsewhere(call transcript.ToolStarted) bool {
	return call.Command != "" && call.Cwd != "" && !p.inside(call.Cwd)
}

func (p Policy) allowsPath(rule transcript.Rule, kind transcript.ToolKind, path string) bool {
	if kind == transcript.KindEdit && p.guarded(path) {
		return rule.Path == p.patternFor(path)
	}
	return rule.Path == "" || p.matches(rule.Path, path)
}

func (p Policy) onlyReadsWorkspace(call transcript.ToolStarted) bool {
	if call.Command != "" {
		return everyCommand(call.Command, func(words []string) bool { return p.harmless(call, words) })
	}
	return (call.Kind == transcript.KindRead || call.Kind == transcript.KindSearch) && p.everyLocation(call, p.inside)
}

func (Policy) everyLocation(call transcript.ToolStarted, test func(path string) bool) bool {
	return len(call.Locations) > 0 && !slices.ContainsFunc(call.Locations, func(l transcript.Location) bool { return !test(l.Path) })
}
