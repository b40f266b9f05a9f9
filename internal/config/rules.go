package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"

	"github.com/threadls/threadls/transcript"
)

var kinds = []transcript.ToolKind{
	transcript.KindRead, transcript.KindEdit, transcript.KindExecute, transcript.KindSearch, transcript.KindFetch, transcript.KindAgent, transcript.KindOther,
}

// oneWordTools are the agents' tools whose names are one word. Any other such word is taken for a misspelt kind.
var oneWordTools = strings.Fields(`bash codesearch diagnostics find glob grep list ls lsp monitor multiedit patch powershell question
	replace run shell skill task todoread todowrite webfetch websearch workflow write`)

// clean returns a rule in the spelling that it means: with no space around a value, and a kind in lower case.
func (r Rule) clean(effect transcript.Decision) transcript.Rule {
	trim := func(value string) string {
		if trimmed := strings.TrimSpace(value); trimmed != "" {
			return trimmed
		}
		return value // To drop the key would widen the rule, so it is refused.
	}
	rule := transcript.Rule{Effect: effect, Tool: trim(r.Tool), Command: trim(r.Command), Prefix: trim(r.Prefix), Path: trim(r.Path), LeaveSandbox: r.LeaveSandbox}
	if kind := strings.ToLower(rule.Tool); isKind(kind) {
		rule.Tool = kind
	}
	return rule
}

func isKind(tool string) bool { return slices.Contains(kinds, transcript.ToolKind(tool)) }

// checkRules checks the rules that a file has under a table, given as "" or as in "presets.docs.".
func checkRules(f File, table string, rules []transcript.Rule) error {
	seen := map[transcript.Decision]int{}
	for _, r := range rules {
		at := fmt.Sprintf("%s%s.%d.", table, r.Effect, seen[r.Effect])
		if r.Tool+r.Command+r.Prefix+r.Path == "" {
			return f.Errorf(at, "a [[%s]] rule needs a tool, command, prefix or path", r.Effect)
		}
		for _, field := range []struct {
			key, value string
			fault      func(string) string
		}{{"tool", r.Tool, toolFault}, {"command", r.Command, nil}, {"prefix", r.Prefix, prefixFault}, {"path", r.Path, pathFault}} {
			if field.value != "" && strings.TrimSpace(field.value) == "" {
				return f.Errorf(at+field.key, "the %s of the rule (%s) is blank", field.key, r)
			}
			if field.value != "" && field.fault != nil && field.fault(field.value) != "" {
				return f.Errorf(at+field.key, "the %s of the rule (%s) %s", field.key, r, field.fault(field.value))
			}
		}
		if key, fault := keysFault(r); fault != "" {
			return f.Errorf(at+key, "the rule (%s) %s", r, fault)
		}
		seen[r.Effect]++
	}
	return nil
}

// keysFault says why a rule's keys do not go together, and which is to blame.
func keysFault(r transcript.Rule) (key, fault string) {
	hasCommand, kind := r.Command+r.Prefix != "", transcript.ToolKind(r.Tool)
	switch {
	case r.LeaveSandbox && r.Effect == transcript.Deny:
		return "leave_sandbox", "cannot have leave_sandbox: a deny rule holds both inside and outside the sandbox"
	case r.LeaveSandbox && !hasCommand && r.Tool == "":
		return "leave_sandbox", "needs a command, prefix or tool, to say what may leave the sandbox"
	case r.Command != "" && r.Prefix != "":
		return "", "has both command and prefix; keep one"
	case r.Effect == transcript.Allow && r.Path != "" && (hasCommand || kind == transcript.KindExecute):
		return "path", "would allow nothing: what a command touches cannot be known, so keep either the command or the path"
	case hasCommand && isKind(r.Tool) && kind != transcript.KindExecute && (kind != transcript.KindRead || r.Path == ""):
		return "tool", `would match nothing: only a tool of the kind "execute" runs a command`
	case r.Path != "" && (kind == transcript.KindFetch || kind == transcript.KindAgent):
		return "path", "would match nothing: a tool of that kind has no path"
	}
	return "", ""
}

var (
	oneWord   = regexp.MustCompile(`^([A-Za-z][a-z]*|[A-Z]+)$`)
	braces    = regexp.MustCompile(`\{[^{}]*\}`)
	separator = regexp.MustCompile(`\\[^][{}!# ]`) // A backslash that escapes nothing, or a star as in secrets\*.
	variable  = regexp.MustCompile(`^(\$[A-Z{]|\$env:|%\w+%|~[^/$]+/)`)
)

func toolFault(tool string) string {
	switch {
	case !doublestar.ValidatePattern(tool):
		return "is a malformed pattern"
	case strings.Contains(tool, "("):
		return "has parentheses; give a command as prefix or command, and a file as path"
	case strings.ContainsAny(braces.ReplaceAllString(tool, ""), ",|") || strings.Contains(braces.FindString(tool), ", "):
		return "is a list; write a rule for each tool, or a pattern with no spaces such as {read,edit}"
	case oneWord.MatchString(tool) && !isKind(tool) && !slices.Contains(oneWordTools, strings.ToLower(tool)):
		return fmt.Sprintf("is neither a known tool nor one of the kinds %v; if a tool does have that name, write {%s}", kinds, tool)
	}
	return ""
}

func prefixFault(prefix string) string {
	const fault = "must be the first words of one plain command, with no wildcard, and with / between folders"
	file, err := syntax.NewParser().Parse(strings.NewReader(prefix), "")
	if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Negated || strings.ContainsAny(prefix, ";&|<>$`*\n") {
		return fault
	}
	call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 || strings.Contains(strings.ReplaceAll(call.Args[0].Lit(), `\ `, ""), `\`) {
		return fault
	}
	return ""
}

func pathFault(path string) string {
	switch {
	case strings.HasPrefix(path, "!"):
		return "cannot be negated; a name that begins with ! is written **/!name"
	case separator.MatchString(path):
		return "has a backslash; write / between folders on every system, and [*] for a star in a name"
	case variable.MatchString(path):
		return "begins with a variable or a user's name, which is not expanded; write ~/ or the whole path, or **/ before a name that begins so"
	case !doublestar.ValidatePattern(path):
		return "is a malformed pattern"
	}
	return ""
}
