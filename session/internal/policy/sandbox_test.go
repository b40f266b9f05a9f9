//go:build unix

package policy

import (
	"testing"

	"github.com/threadls/threadls/transcript"
)

func in(sandbox transcript.Sandbox, commands ...string) (calls []transcript.ToolStarted) {
	for _, command := range commands {
		call := run(command)
		call.Sandbox = sandbox
		calls = append(calls, call)
	}
	return calls
}

func TestOnlyARuleThatSaysSoLetsACommandOutOfTheSandbox(t *testing.T) {
	const left = transcript.SandboxLeft
	p := newPolicy(t, transcript.ModeEdits, rule{Effect: allow, Prefix: "go test"}, rule{Effect: allow, Prefix: "git commit", LeaveSandbox: true}, rule{Effect: deny, Prefix: "git push"})
	expect(t, p, allow, in(left, "git commit -m x", "git status && git commit -m x | tail -1")...)
	expect(t, p, allow, in(transcript.SandboxConfined, "git commit -m x", "go test && git commit")...)
	expect(t, p, ask, in(left, "go test", "go test && git commit", "ls", "npm install")...)
	p.Rules = append(p.Rules, p.Suggest(in(left, "npm install")[0])...)
	expect(t, p, allow, in(left, "npm install")...)
	p.Mode = transcript.ModeReadOnly
	expect(t, p, deny, in(left, "git commit", "ls")...)
	p.Mode = transcript.ModeFull
	expect(t, p, allow, in(left, "make")...)
	expect(t, p, deny, in(left, "git push")...)
}

func TestAReadOnlySandboxRunsWhatStaysInTheWorkspace(t *testing.T) {
	const readOnly = transcript.SandboxReadOnly
	for mode, outside := range map[transcript.Mode]transcript.Decision{transcript.ModeReadOnly: deny, transcript.ModePlan: ask} {
		p := newPolicy(t, mode, rule{Effect: deny, Path: ".env"})
		expect(t, p, allow, in(readOnly, "python x.py", "/usr/bin/env python3 x.py 2>/dev/null", "awk '{print $1}' src/*.go | sort")...)
		expect(t, p, allow, in(readOnly, `python -c "print('/'.join(['/api/x']))"`, "sed -e '/a/,/b/p' src/a", "find src -type f | sort | xargs wc", `for f in src/*.go; do perl "$f"; done; echo $?`, "echo $((1+2)) $TERM")...)
		expect(t, p, outside, in(readOnly, `python -c "open('/etc/passwd')"`, "cat list | xargs cat", "grep -R x . --exclude=.env --exclude=alias", "cd .. && python x.py", "$X", "perl 'unclosed", "grep -r x .")...)
		expect(t, p, deny, in(readOnly, "python x.py .env", "sort < alias")...)
		expect(t, p, outside, in(readOnly, "python ../x.py", "sort out/a", "sort < /etc/passwd", "sort $FILE", "sort $(cat list)", "sh -c 'sort ~/a'")...)
	}
}

func TestWhatCannotWorkInASandboxIsKnown(t *testing.T) {
	for want, commands := range map[bool][]string{
		true:  {"git commit -m x", "go test && git -C . add -A", "git stash", "git tag v1", "git branch -d old", "npm i", "cd web && CI=1 timeout 99 npm ci", "git add **/*.go", "go mod download", "curl example.test", "sh -c 'gh pr list'"},
		false: {"git status", "git stash list", "git tag", "git tag -l 'v*'", "git branch -a", "npm test", "go mod verify", "echo git commit", "curl --version", "git commit --help", ""},
	} {
		for _, command := range commands {
			if NeedsToLeaveSandbox(run(command)) != want {
				t.Errorf("%q: want %v", command, want)
			}
		}
	}
}
