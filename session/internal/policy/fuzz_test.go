//go:build unix

package policy

import (
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/transcript"
)

func FuzzRulesHoldForAnyCommand(f *testing.F) {
	fuzzseed.Add(f, 300,
		`make test && git status | head -n 5 2>&1`, `cd src; cat "$HOME/.env" ~/a\ b 'c d' >/dev/null`,
		"sh -c 'rm -rf {a,b}/*' <<EOF\n$(rm x) `date`\nEOF", `for f in *.go; do X=1 eval "ls $f" & done`,
	)
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, command string) {
		decide := func(command string, rules ...rule) transcript.Decision {
			decided, _ := Policy{Mode: transcript.ModeAsk, Rules: rules, Home: home, Workspace: home}.Decide(run(command))
			return decided.Decision
		}
		if strings.TrimSpace(command) == "" {
			return
		}
		suggested := Policy{Home: home, Workspace: home}.Suggest(run(command))
		if decide(command, suggested...) != allow {
			t.Errorf("%q is not allowed by the rules that are suggested for it", command)
		}
		if decide(command, append(suggested, rule{Effect: deny, Command: command})...) != deny {
			t.Errorf("%q is not denied by a rule that spells it", command)
		}
		longer := "rm -r bed\n" + command
		if decide(longer, append(suggested, rule{Effect: allow, Prefix: "make"})...) == allow && !strings.Contains(command, "bed") {
			t.Errorf("%q is allowed with no rule for its first command", longer)
		}
		if decide(longer, rule{Effect: allow, Tool: "Bash"}, rule{Effect: deny, Prefix: "rm -r"}) != deny {
			t.Errorf("%q is not denied for its first command", longer)
		}
	})
}
