//go:build unix

package policy

import (
	"testing"

	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/transcript"
)

func TestLetterCaseCountsOnlyWhereTheSystemMindsIt(t *testing.T) {
	p := newProject(t, transcript.ModeFull, "keys/Site.PEM", "")
	p.Rules = []rule{{Effect: deny, Path: ".env"}, {Effect: deny, Path: "*.pem"}, {Effect: deny, Path: "Café/**"}}
	for name, want := range map[system]transcript.Decision{"linux": allow, "darwin": deny, "windows": deny} {
		p.system = name
		expect(t, p, want, edit(".ENV"), edit(p.Home+"/WORK/.env"), edit("cafe\u0301/menu"), run("cat .Env"), run("grep -r x keys"))
	}
	p.system = "windows"
	expect(t, p, deny, edit(".env."), edit(".env "), edit(".env::$DATA"), edit(`src\.env`))
	expect(t, p, allow, edit(".env.example"))
}

func TestWindowsPaths(t *testing.T) {
	const windows, linux = system("windows"), system("linux")
	for path, want := range map[string]string{"/c/Users/a": "C:/Users/a", "/d": "D:/", "/cygdrive/c/x": "C:/x", "/etc/passwd": "/etc/passwd", `\Users`: `\Users`, "C:notes": "C:notes", `src\a`: `C:\work/src\a`} {
		if got := (Policy{system: windows}).join(`C:\work`, path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
	if g := (Policy{system: windows}).globFor("keys/*", "//server/share", ""); !g.covers("//server/share/keys/a") {
		t.Errorf("on a share, the rule is %v", g)
	}
	if got := linux.native("/c/Users"); got != "/c/Users" {
		t.Errorf("on Linux it is %s", got)
	}
	if got := windows.fold(`\\?\C:\Work.\.ENV`); got != "c:/work/.env" {
		t.Errorf("folded, it is %s", got)
	}
}

func TestRulesSeeThroughPowerShellAndCmd(t *testing.T) {
	p := newProject(t, transcript.ModeAsk, ".env", "", "src/a.go", "", "src/git.bat", "")
	p.Rules = []rule{{Effect: allow, Prefix: "go test"}, {Effect: deny, Prefix: "git push"}, {Effect: deny, Prefix: "Remove-Item -Recurse"}, {Effect: deny, Path: ".env"}}
	under := func(argv ...string) func(transcript.Decision, ...string) {
		return func(want transcript.Decision, scripts ...string) {
			t.Helper()
			for _, script := range scripts {
				expectCommands(t, p, want, codex.Script(append(argv, script)))
			}
		}
	}
	powerShell := under(`C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe`, "-NoProfile", "-Command")
	powerShell(allow, `go test .\...`, "git status; go test -run 'A B' 2>&1", `Get-Content src\a.go`, "cd src; Get-ChildItem -Recurse", "rg -n word src")
	powerShell(deny, "git push", `& "C:\Program Files\Git\cmd\git.exe" push`, "if ($true) { g`it push }", "remove-item x -recurse", `gc src\..\.env`, "gc a,.env", "gc *env", `iex 'git push'`, `echo "$(git push)"`, "cmd /c git push", "echo x > .env")
	powerShell(ask, "go test; rm x", "go test $env:X", "go test (rm x)", "go test @args", "go test 'a&calc'", `cat ..\outside\key`, `cat ~\x`, "cat Env:TOKEN", "cat a,b", "ls | cat", "gci -r | sls x", "sort /o x", "go test ‘;rm x’", "go test > x", "go test &&")
	cmd := under("cmd.exe", "/c")
	cmd(allow, "go test && git status", `type src\a.go`)
	cmd(deny, "g^it push", "dir & git push", `type .\.env`)
	cmd(ask, "go test & del x", "go test %X%", "go test 'a & del x'", "go test ; x")
	under("pwsh", "-enc")(deny, "ZwBpAHQAIABwAHUAcwBoAA==")
	under(`.\powershell.exe`, "-Command")(ask, "go test")
	under("pwsh", "-WorkingDirectory", "..", "-Command")(ask, "go test")

	own := run(`gc src\..\.env`)
	own.Name = "PowerShell"
	expect(t, p, deny, own)
	own.Name, p.system = "exec_command", "windows" // Its shell is not told.
	expect(t, p, deny, own)
	own.Command = "go test ./..."
	expect(t, p, allow, own)
}
