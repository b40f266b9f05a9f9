package config

import (
	"os"
	"path/filepath"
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
		{Agent{Protocol: "builtin", BaseURL: local + "/chat/completions"}, "base_url"},
		{Agent{Protocol: "codex", BaseURL: local}, "base_url"},
		{Agent{Protocol: "acp", APIKeyEnv: "MY_KEY"}, "api_key_env"},
		{Agent{Protocol: "pi", MaxSteps: 5}, "max_steps"},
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

func TestAKeyThatWouldNotCountIsReportedWithItsLine(t *testing.T) {
	const builtin = "protocol = 'builtin'\nbase_url = 'http://localhost/v1'\n"
	path := filepath.Join(t.TempDir(), "config.toml")
	for content, want := range map[string]string{
		"[agents.codex]\ncommand = ['a']\n[agents.local]\n" + builtin + "command = ['b']": ":6: agents.local.command does not count",
		"# Mine\nagents.local = {protocol = 'builtin', command = ['b']}":                  ":2: agents.local.command does not count",
		"[agents]\ncodex.model = 'm'\n'codex'.max_steps = 3":                              ":3: agents.codex.max_steps counts only",
		"[[deny]]\ntool = 'run'\n[agents.local]\nprotocol = 'builtin'":                    ":3: agents.local.base_url must be",
		"[agents.codex]\n" + builtin:                                                      "",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Default("codex").Load(path, []string{"codex", "builtin"})
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), path+want) {
			t.Errorf("%q gives %v; want %q", content, err, want)
		}
	}
}
