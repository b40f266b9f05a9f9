package config

import (
	"strings"
	"testing"
)

func TestARuleThatCannotHoldIsRefusedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"[[deny]]\nprefix = 'a'\nleave_sandbox = true":                        ":3: the rule (deny prefix=\"a\" leave_sandbox=true) cannot have",
		"[[allow]]\npath = 'a'\nleave_sandbox = true":                         ":3: the rule (allow path=\"a\" leave_sandbox=true) needs a command",
		"[presets.p]\n[[presets.p.deny]]\nprefix = 'a'\nleave_sandbox = true": ":4: the rule",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", content, err, want)
		}
	}
}
