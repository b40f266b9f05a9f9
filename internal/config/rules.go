package config

import (
	"fmt"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/threadls/threadls/transcript"
)

// checkRules checks the rules that a file has under a table, given as "" or as in "presets.docs.".
func checkRules(f File, table string, rules []transcript.Rule) error {
	seen := map[transcript.Decision]int{}
	for _, r := range rules {
		if key, err := checkRule(r); err != nil {
			return f.Errorf(fmt.Sprintf("%s%s.%d.%s", table, r.Effect, seen[r.Effect], key), "%w", err)
		}
		seen[r.Effect]++
	}
	return nil
}

// checkRule returns what is wrong with a rule, and the key that is to blame if there is one.
func checkRule(r transcript.Rule) (key string, err error) {
	switch {
	case r.LeaveSandbox && r.Effect == transcript.Deny:
		return "leave_sandbox", fmt.Errorf("the rule (%s) cannot have leave_sandbox: a deny rule holds both inside and outside the sandbox", r)
	case r.LeaveSandbox && strings.TrimSpace(r.Tool+r.Command+r.Prefix) == "":
		return "leave_sandbox", fmt.Errorf("the rule (%s) needs a command, prefix or tool, to say what may leave the sandbox", r)
	case strings.TrimSpace(r.Tool+r.Command+r.Prefix+r.Path) == "":
		return "", fmt.Errorf("a [[%s]] rule needs a tool, command, prefix or path", r.Effect)
	case r.Command != "" && r.Prefix != "":
		return "", fmt.Errorf("the rule (%s) has both command and prefix; keep one", r)
	case r.Effect == transcript.Allow && r.Path != "" && r.Command+r.Prefix != "":
		return "", fmt.Errorf("the rule (%s) would allow nothing: what a command touches cannot be known, so keep either the command or the path", r)
	case strings.ContainsAny(r.Prefix, ";&|<>$`*\n"):
		return "prefix", fmt.Errorf("the prefix of the rule (%s) must be the first words of one plain command, with no wildcard", r)
	case strings.HasPrefix(r.Path, "!"):
		return "path", fmt.Errorf("the path of the rule (%s) cannot be negated; a name that begins with ! is written **/!name", r)
	case !doublestar.ValidatePattern(r.Path) || !doublestar.ValidatePattern(r.Tool):
		return "", fmt.Errorf("the rule (%s) has a malformed pattern", r)
	}
	return "", nil
}
