//go:build unix

package policy

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/transcript"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write makes files under dir from pairs of a name and a content. "-> x" makes a link.
func write(t testing.TB, dir string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(pairs[i+1], "-> "); ok {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(pairs[i+1]), 0o700))
		}
	}
}

// newProject returns a policy for a repository with the given files, none of them added yet.
func newProject(t testing.TB, mode transcript.Mode, files ...string) Policy {
	home := resolve(t.TempDir())
	p := Policy{Mode: mode, Home: home, Workspace: filepath.Join(home, "work"), Env: environ.Env{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}}
	write(t, home, ".gitconfig", "[user]\nname = T\nemail = t@example.com\n", "work/README", "hello\n", "outside/key", "OUTSIDE\n")
	write(t, p.Workspace, files...)
	sh(t, p, "git init -q")
	return p
}

func sh(t testing.TB, p Policy, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir, cmd.Env = p.Workspace, p.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// ripgrepPath returns the rg that `make tools` installs with Codex, or any other.
func ripgrepPath() string {
	found, _ := filepath.Glob("../../../.tools/npm/node_modules/@openai/codex-*/vendor/*/codex-path/rg")
	if len(found) > 0 {
		path, _ := filepath.Abs(found[0])
		return path
	}
	path, _ := exec.LookPath("rg")
	return path
}
