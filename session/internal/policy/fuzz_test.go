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

func FuzzASecretIsDeniedWhateverFollows(f *testing.F) {
	fuzzseed.Add(f, 300,
		`find . '(' -name '*.go' -o ! -type d ')' -exec grep -rn -A3 --include=a x {} + | xargs -0 rg -uug '!a' -e b`, "cd src || exit; for f in **/*.{a,b}; do sed -n '/a/p' \"$f\"; done",
		`powershell -Command 'gc "a$(b)" | sls x; cmd /c "type a & b" 2>&1'`, "printf '%s\\n' a | env -S 'git -C x show a:b' | timeout 5 awk -F: '{print}' - <<E\n$a\nE",
	)
	p := newProject(f, transcript.ModeReadOnly, "src/a.go", "")
	p.Rules, p.Env = []rule{{Effect: deny, Path: ".env"}}, nil
	f.Fuzz(func(t *testing.T, command string) {
		for _, p.system = range []system{"linux", "windows"} {
			call := transcript.ToolStarted{Kind: transcript.KindExecute, Command: command, Sandbox: transcript.SandboxReadOnly}
			p.Decide(call)
			p.Concern(call)
			NeedsToLeaveSandbox(call)
			call.Command = "cat .env\n" + command
			if decided, _ := p.Decide(call); decided.By != transcript.ByRule {
				t.Errorf("on %s, %q is not denied by the rule", p.system, call.Command)
			}
		}
	})
}
