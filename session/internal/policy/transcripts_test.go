//go:build unix

package policy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// TestFewRealCommandsAsk replays the commands in the history files under
// $THREADLS_TRANSCRIPTS, each in a stand-in for its project. With -v it lists those that ask.
func TestFewRealCommandsAsk(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(os.Getenv("THREADLS_TRANSCRIPTS"), "*", "*.json*"))
	if os.Getenv("THREADLS_TRANSCRIPTS") == "" {
		t.Skip("THREADLS_TRANSCRIPTS names no folder")
	}
	rules := []rule{{Effect: deny, Path: ".env"}}
	for _, prefix := range []string{"npm run check", "npm run build", "npm test", "npx tsc", "uv run pytest", "uv run pyright", "ruff", "git add", "git commit"} {
		rules = append(rules, rule{Effect: allow, Prefix: prefix})
	}
	total, asked := 0, 0
	for _, file := range files {
		conversation, err := rollout.Open(file)
		if err != nil {
			continue
		}
		p := newProject(t, transcript.ModeAsk, ".env", "")
		p.Rules = rules
		for entry, err := range conversation.Entries {
			check(t, err)
			call, ok := entry.Payload.(transcript.ToolStarted)
			if !ok || call.Command == "" {
				continue
			}
			if cwd := conversation.Session.Cwd; cwd != "" {
				call.Command, call.Cwd = strings.ReplaceAll(call.Command, cwd, p.Workspace), strings.Replace(call.Cwd, cwd, p.Workspace, 1)
			}
			if found := regexp.MustCompile(`^cd (\w[\w/-]*) `).FindStringSubmatch(call.Command); found != nil {
				check(t, os.MkdirAll(filepath.Join(p.Workspace, found[1]), 0o700))
			}
			total++
			if decided, _ := p.Decide(call); decided.Decision != allow {
				asked++
				t.Logf("%.110q", strings.ReplaceAll(call.Command, p.Workspace, "."))
			}
		}
	}
	if t.Logf("%d of %d commands ask", asked, total); total == 0 || asked > total/3 {
		t.Error("that is more than a third")
	}
}
