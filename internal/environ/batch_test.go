package environ

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAnAgentFromNpmGetsItsInstructionsWithoutCmd(t *testing.T) {
	bin, nodeDir := t.TempDir(), t.TempDir()
	env := Env{"PATH=" + nodeDir}
	write := func(dir, name string, lines ...string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\r\n")+"\r\n"), 0o700); err != nil {
			t.Fatal(err)
		}
		return path
	}
	const instructions = "Be brief.\nSay \"yes\" & no more, 100% of the time."
	runs := func(path string, want ...string) {
		t.Helper()
		if got, err := env.withoutBatch(path, []string{instructions}); err != nil || !slices.Equal(got, append(want, instructions)) {
			t.Errorf("%s runs %q (%v), want %q", filepath.Base(path), got, err, want)
		}
	}
	refuses := func(path string) {
		t.Helper()
		if got, err := env.withoutBatch(path, []string{instructions}); err == nil || !strings.Contains(err.Error(), path+" is a batch file") {
			t.Errorf("%s runs %q (%v), want a refusal", filepath.Base(path), got, err)
		}
	}
	script := func(options string) []string {
		return []string{`SET "_prog=%dp0%\node.exe"`, `SET "_prog=node"`, `title %COMSPEC% & "%_prog%" ` + options + ` "%dp0%\node_modules\agent\cli.js" %*`}
	}
	cli := filepath.Join(bin, "node_modules", "agent", "cli.js")

	runs(write(bin, "claude.CMD", "@ECHO off", `"%dp0%\node_modules\agent\claude.exe"   %*`), filepath.Join(bin, "node_modules", "agent", "claude.exe"))
	codex := write(bin, "codex.cmd", script("")...)
	refuses(codex) // Node is not installed.
	node := write(nodeDir, "node.exe")
	runs(node, node)
	runs(codex, node, cli)
	runs(write(bin, "gemini.cmd", script("--no-warnings")...), node, "--no-warnings", cli)
	runs(codex, write(bin, "node.exe"), cli) // The one beside it comes first.

	refuses(write(bin, "with-variable.cmd", append([]string{"@SET MODE=fast"}, script("")...)...))
	refuses(write(bin, "nested.cmd", `"%dp0%\other.cmd" %*`))
	own := write(bin, "own.bat", "agent.exe %*")
	refuses(own)
	if got, err := env.withoutBatch(own, []string{"-y", "@scope/server@1.2"}); err != nil || !slices.Equal(got, []string{own, "-y", "@scope/server@1.2"}) {
		t.Errorf("with plain arguments, the user's own batch file runs %q (%v)", got, err)
	}
}
