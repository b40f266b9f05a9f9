package policy

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/shell"
	"github.com/threadls/threadls/transcript"
)

// forbidden errs towards matching: any part of a command and any spelling of a path counts.
func (r request) forbidden() (transcript.PolicyDecided, bool) {
	rules := r.denyRules()
	if i := slices.IndexFunc(rules, func(rule transcript.Rule) bool { return rule.Path == "" }); i >= 0 {
		return byRules(r.call, transcript.Deny, rules[i]), true
	}
	if len(rules) == 0 {
		return transcript.PolicyDecided{}, false
	}
	denied := r.deniedPaths(rules)
	for _, path := range r.named() {
		if rule, ok := denied.covers(path); ok {
			denial := byRules(r.call, transcript.Deny, rule)
			if r.call.Command != "" && !strings.Contains(r.call.Command, filepath.Base(path)) { // A wildcard names it.
				denial.Reason += ", and the command names " + r.short(path) + ". Name only the files that you need"
			}
			return denial, true
		}
	}
	if r.Mode == transcript.ModeNative {
		if found := r.reach(); found != nil {
			return found.denial(r.call), true
		}
	}
	return transcript.PolicyDecided{}, false
}

// denyRules returns those that match the call in all but their paths.
func (r request) denyRules() []transcript.Rule {
	return slices.DeleteFunc(r.rules(transcript.Deny, r.call), func(rule transcript.Rule) bool {
		pattern := strings.TrimSpace(rule.Command + rule.Prefix)
		if pattern == "" || pattern == strings.TrimSpace(r.call.Command) {
			return false
		}
		want, ok := shell.Words(pattern, r.Home)
		if !ok {
			want = strings.Fields(pattern)
		}
		return !slices.ContainsFunc(r.commands, func(c shell.Command) bool { return invokes(c, c.Words, want) || invokes(c, c.Written, want) })
	})
}

// invokes reports whether words hold a deny rule's program, by any path and
// behind any wrapper, followed by the rule's other words in order.
func invokes(c shell.Command, words, want []string) bool {
	matched := 0
	for _, word := range slices.Concat(c.Env, words) {
		if matched == len(want) {
			break
		}
		word, next := strings.ReplaceAll(word, shell.Unknown, ""), want[matched]
		if word == next || c.Windows && strings.EqualFold(word, next) || matched == 0 && shell.Program(word) == shell.Program(next) {
			matched++
		}
	}
	return matched > 0 && matched == len(want)
}

// named returns every path that the call may name.
func (r request) named() (paths []string) {
	for _, l := range r.call.Locations {
		paths = append(paths, r.absolute("", l.Path))
	}
	for script := range r.script.All() {
		paths = append(append(paths, script.Inputs...), script.Outputs...)
	}
	opened := r.opensNamesFrom()
	for _, c := range r.commands {
		words := slices.Concat(c.Env, c.Words[:1])
		forms := r.forms(c)
		c = forms[len(forms)-1]
		u := r.useOf(c)
		if u.showsNames && !opened(c) { // What a wildcard matches, ls shows anyway.
			c.Words = c.Written
			u = r.useOf(c)
		}
		if words = slices.Concat(words, u.paths, u.inCode); u.printsText {
			words = append(words, c.Words...) // They may be piped to anything.
		}
		for _, word := range words {
			if strings.HasPrefix(word, shell.Unknown+"/") { // $DIR/.env
				word = "." + word
			}
			paths = append(paths, r.candidates(c.Dir, word)...)
		}
	}
	for i, path := range paths {
		paths[i] = strings.ReplaceAll(path, shell.Unknown, "")
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// short returns a path as it is shown to people.
func (p Policy) short(path string) string {
	rel, ok := under(p.Workspace, filepath.Clean(path))
	if !ok {
		if rel, ok = p.relative(path); !ok {
			rel = ""
		}
	}
	return text.Line(cmp.Or(rel, path), 200)
}
