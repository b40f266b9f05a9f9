package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
)

func FuzzAFileIsUsableOrRefusedByName(f *testing.F) {
	seeds := []string{`agent = "mine"
mode = "edits"
idle_timeout = "1h"
wrapper = ["nice"]
history.exclude = ["~/private"]
[agents.mine]
protocol = "replay"
command = ["mine", "--stdio"]
history_tokens = 2000
[[deny]]
prefix = "rm -r"
[[allow]]
tool = "edit"
path = "src/**"
`, `mcp.shed = {command = ["./shed"], timeout = "5s"}
[presets.careful]
mode = "plan"
[delegation]
max_depth = 2
[checkpoints]
keep_days = 3
`}
	fuzzseed.Add(f, 300, seeds...)
	path := filepath.Join(f.TempDir(), "config.toml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Default("codex").Load(path, []string{"codex", "replay"})
		if err != nil {
			if !strings.Contains(err.Error(), path) || text == seeds[0] || text == seeds[1] {
				t.Errorf("%q is refused with %q", text, err)
			}
			return
		}
		if _, ok := c.Agents[c.Agent]; !ok && c.Agent != "" || c.Settings(c.Agent).Mode.Check() != nil || c.IdleTimeout.Duration <= 0 {
			t.Errorf("%q gives %+v", text, c)
		}
		for name, server := range c.MCP {
			if len(server.Command) == 0 && server.URL == "" {
				t.Errorf("%q gives the server %s, which cannot be started", text, name)
			}
		}
	})
}
