package codex

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
)

func write(t *testing.T, path, content string, mode os.FileMode) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), mode); err != nil {
		t.Fatal(err)
	}
}

func mustRead(t *testing.T, dir string) *hooksFile {
	t.Helper()
	f, err := readHooksFile(dir)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestHooksFileIsAsItWasAfterwards(t *testing.T) {
	const group = `{ "matcher" : "x" , "hooks" : [ { "type" : "command" , "command" : "say\u0020é" } ] }`
	shapes := []string{
		``, ` `, `{ }`, `{ "description" : "mine" }`, `{ "hooks" : { } } `, `{ "hooks" : { "Stop" : [ ] , "PreCompact" : [ ] } , "description" : "" }`,
		` { "hooks" : { "PreToolUse" : [ ` + group + ` , { "hooks" : [ ] } ] , "PreCompact" : [ ` + group + ` ] } } `,
	}
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	spaces := []string{"", "", " ", "\n", "\n  ", "\r\n\t", "\n\n    "}
	for i := range 20 * len(shapes) {
		original := regexp.MustCompile(" ").ReplaceAllStringFunc(shapes[i%len(shapes)], func(string) string { return spaces[random.IntN(len(spaces))] })
		write(t, filepath.Join(dir, hooksFileName), original, 0o600)
		found := agent.Found{}
		edit := mustRead(t, dir).connect(found)
		write(t, edit.Path, string(edit.Content), 0o600)
		if f := mustRead(t, dir); len(f.connected()) != len(connectedEvents) || f.connect(agent.Found{}).Added != "" {
			t.Fatalf("%q is not connected:\n%s", original, edit.Content)
		}
		if err := mustRead(t, dir).disconnect(found, i%2 == 0); err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(edit.Path); err != nil || string(got) != original {
			t.Fatalf("got %q (%v), want %q", got, err, original)
		}
	}
}

func TestHooksFileThatTheUserHasChanged(t *testing.T) {
	ours := string(jsonx.MustMarshal(agent.HookHandler{Type: "command", Command: connectedCommand()}))
	const theirs = `{"command":"theirs"}`
	for _, c := range []struct {
		groups     string
		keepPlaces bool
		want       string
	}{
		{`{"hooks":[` + ours + `]},{"hooks":[` + theirs + `]}`, false, `{"hooks":[` + theirs + `]}`},
		{`{"hooks":[` + ours + `]},{"hooks":[` + theirs + `]}`, true, `{"hooks":[]},{"hooks":[` + theirs + `]}`},
		{`{"hooks":[` + theirs + ` ,` + ours + `]} ,{"hooks":[` + ours + `]}`, false, `{"hooks":[` + theirs + `]}`},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, hooksFileName), `{"hooks":{"Stop":[`+c.groups+`]}}`, 0o600)
		if err := mustRead(t, dir).disconnect(nil, c.keepPlaces); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(`{"hooks":{"Stop":[`+c.want+`]}}`, string(mustRead(t, dir).content)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestHooksFileThatCodexCannotRead(t *testing.T) {
	for content, want := range map[string]string{
		"{\n\"hooks\": {":           "line 2",
		"\ufeff{}":                  "byte order mark",
		"{} // Mine.\n":             "comment",
		"[]":                        "must be an object",
		`{"hooks": null}`:           "must be an object",
		`{"hooks": {"Stop": "ls"}}`: "Stop must be a list",
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, hooksFileName), content, 0o600)
		if _, err := readHooksFile(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), dir) {
			t.Errorf("%q: got %v, want the path and %q", content, err, want)
		}
	}
}

// Every user who has connected Codex would be asked to trust the hooks again, and have none until then.
func TestTheTrustedDefinitionNeverChanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has another command")
	}
	const command = `exec /bin/sh -c 'exec 2>/dev/null; p=${THREADLS_HOME:-${XDG_DATA_HOME:-$HOME/.local/share}/threadls}/bin/threadls; ` +
		`[ -x "$p" ] || p=$p-spare; [ -z "${p%%/*}" ] && [ -x "$p" ] || p=threadls; "$p" hook codex && printf %s "$THREADLS_PROBE" || cat >/dev/null; exit 0'`
	if diff := cmp.Diff(command, connectedCommand()); diff != "" {
		t.Error(diff)
	}
	timeouts := map[string]int{"PreToolUse": 604800, "PermissionRequest": 604800, "Stop": 604800, "Interrupt": 3, "SessionEnd": 3}
	for _, e := range connectedEvents {
		if want, special := timeouts[e.Name]; special && e.Timeout != want || !special && e.Timeout != 600 {
			t.Errorf("the timeout of %s has become %d", e.Name, e.Timeout)
		}
	}
}

func TestTheCommandNeverBreaksTheAgent(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has another command")
	}
	const (
		link   = ".local/share/threadls/bin/threadls"
		answer = "#!/bin/sh\necho $* $(wc -c)\n"
		want   = "hook codex 1048576\n"
	)
	for name, c := range map[string]struct{ path, program, env, want string }{
		"by the link":        {link, answer, "", want},
		"in another store":   {"store/bin/threadls", answer, "THREADLS_HOME=~/store", want},
		"in XDG's folder":    {"data/threadls/bin/threadls", answer, "XDG_DATA_HOME=~/data", want},
		"by the spare":       {link + "-spare", answer, "", want},
		"on PATH":            {"bin/threadls", answer, "", want},
		"not in the project": {"data/threadls/bin/threadls", answer, "XDG_DATA_HOME=data", ""},
		"gone":               {"other", answer, "", ""},
		"old, or in a panic": {link, "#!/bin/sh\necho unknown command >&2; exit 2\n", "", ""},
		"killed":             {link, "#!/bin/sh\nkill -KILL $$\n", "", ""},
	} {
		home := filepath.Join(t.TempDir(), `it's "a" $home\ !`)
		write(t, filepath.Join(home, c.path), c.program, 0o700)
		for _, shell := range []string{"sh", "bash", "zsh", "fish", "tcsh"} {
			if _, err := exec.LookPath(shell); err != nil {
				continue
			}
			cmd := exec.Command(shell, "-c", connectedCommand())
			cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=" + home + "/bin:/usr/bin:/bin"}
			if c.env != "" {
				cmd.Env = append(cmd.Env, strings.Replace(c.env, "~", home, 1))
			}
			input := strings.NewReader(strings.Repeat(" ", 1<<20))
			cmd.Stdin = input
			if got, err := cmd.CombinedOutput(); err != nil || string(got) != c.want || input.Len() > 0 {
				t.Errorf("%s, under %s: got %q (%v) with %d bytes unread, want %q", name, shell, got, err, input.Len(), c.want)
			}
		}
	}
}
