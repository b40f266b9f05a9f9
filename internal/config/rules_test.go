package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestARuleThatCannotHoldIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"[[deny]]\nprefix = 'a'\nleave_sandbox = true":                        ":3: the rule (deny prefix=\"a\" leave_sandbox=true) cannot have",
		"[[allow]]\npath = 'a'\nleave_sandbox = true":                         ":3: the rule (allow path=\"a\" leave_sandbox=true) needs a command",
		"[presets.p]\n[[presets.p.deny]]\nprefix = 'a'\nleave_sandbox = true": ":4: the rule",

		"[[deny]]\ntool = 'exec'":                   ":2: the tool of the rule (deny tool=\"exec\") is neither a known tool nor one of the kinds [read edit execute",
		"[[deny]]\ntool = 'Excute'":                 "write {Excute}",
		"[[deny]]\ntool = 'Bash(git push:*)'":       "has parentheses",
		"[[deny]]\ntool = 'read, edit'":             "is a list",
		"[[deny]]\ntool = '{read, edit}'":           "is a list",
		"[[allow]]\ntool = 'execute'\nprefix = ' '": ":3: the prefix of the rule (allow tool=\"execute\" prefix=\" \") is blank",
		"[[deny]]\ntool = 'edit'\nprefix = 'rm'":    ":2: the rule (deny tool=\"edit\" prefix=\"rm\") would match nothing",
		"[[deny]]\ntool = 'fetch'\npath = 'a.com'":  ":3: the rule (deny tool=\"fetch\" path=\"a.com\") would match nothing",
		"[[allow]]\ntool = 'Execute'\npath = 'a'":   "would allow nothing",
		"[[deny]]\npath = 'secrets\\key'":           ":2: the path of the rule",
		"[[deny]]\npath = 'secrets\\*'":             "has a backslash",
		"[[deny]]\npath = '$HOME/.ssh'":             "is not expanded",
		"[[deny]]\npath = '%USERPROFILE%/.ssh'":     "is not expanded",
		"[[deny]]\nprefix = 'git \"push'":           "one plain command",
		"[[deny]]\nprefix = '.\\deploy.ps1'":        "with / between folders",
		"[[deny]]\nprefix = '# rm'":                 "one plain command",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", content, err, want)
		}
	}
}

func TestARuleMeansItsCleanSpelling(t *testing.T) {
	c, err := load(t, `deny = [{tool = "Execute"}, {tool = " READ", path = ".env "}, {prefix = " git push "}, {tool = "WebFetch"}, {tool = "{deploy}"}, {path = 'app/\[id\].tsx'}]
[presets.p]
allow = [{tool = "Edit", path = " docs/**"}, {prefix = "npm ci", leave_sandbox = true}]`)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, r := range append(c.Rules(), c.Presets["p"].Rules()...) {
		got = append(got, r.String())
	}
	want := []string{
		`deny tool="execute"`, `deny tool="read" path=".env"`, `deny prefix="git push"`, `deny tool="WebFetch"`, `deny tool="{deploy}"`, `deny path="app/\\[id\\].tsx"`,
		`allow tool="edit" path="docs/**"`, `allow prefix="npm ci" leave_sandbox=true`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
