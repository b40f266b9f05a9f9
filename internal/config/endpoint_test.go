package config

import (
	"strings"
	"testing"
)

func TestCheckEndpoint(t *testing.T) {
	const local = "http://localhost:11434/v1"
	for _, c := range []struct {
		agent Agent
		key   string // At fault.
	}{
		{Agent{Protocol: "builtin", BaseURL: local, APIKeyEnv: "MY_KEY", MaxSteps: 5}, ""},
		{Agent{Protocol: "builtin"}, "base_url"},
		{Agent{Protocol: "builtin", BaseURL: "localhost:11434"}, "base_url"},
		{Agent{Protocol: "builtin", BaseURL: "http://me:secret@localhost"}, "base_url"},
		{Agent{Protocol: "builtin", BaseURL: local, APIKeyEnv: "sk-secret"}, "api_key_env"},
		{Agent{Protocol: "builtin", BaseURL: local, MaxSteps: -1}, "max_steps"},
		{Agent{Protocol: "codex", BaseURL: local}, "protocol"},
	} {
		var message string
		if err := c.agent.checkEndpoint(); err != nil {
			message = err.Error()
		}
		if key, _, _ := strings.Cut(message, " "); key != c.key || strings.Contains(message, "secret") {
			t.Errorf("%+v gives %q; want a complaint about %q, without the secret", c.agent, message, c.key)
		}
	}
}
