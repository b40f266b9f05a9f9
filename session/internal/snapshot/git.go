package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// command returns a git that runs no program of a repository's choosing, and takes no lock.
func (v *Vault) command(dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(v.ctx, v.git, append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Env = dir, slices.DeleteFunc(slices.Clone(v.env), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_CONFIG") // They would name another repository.
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1")
	return cmd
}

func (v *Vault) run(dir string, input []byte, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := v.command(dir, args...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	out, err := cmd.Output()
	switch {
	case v.ctx.Err() != nil:
		return "", context.Cause(v.ctx)
	case err != nil:
		return "", fmt.Errorf("git failed (%w): %s", err, text.Line(stderr.String(), 300))
	}
	return string(out), nil
}

// private runs git on the private directory.
func (v *Vault) private(input []byte, args ...string) (string, error) {
	return v.run(v.dir, input, append([]string{"--git-dir=" + v.dir}, args...)...)
}

// Head returns the commit that a folder's repository has checked out, or "".
func (v *Vault) Head(dir string) string {
	out, _ := v.run(dir, nil, "rev-parse", "--quiet", "--verify", "HEAD")
	return strings.TrimSpace(out)
}

// list returns the paths under dir that are tracked or not ignored, each ended by a
// NUL. A nested repository is one path.
func (v *Vault) list(dir string) (string, error) {
	out, err := v.run(dir, nil, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil || out == "" { // It is in no repository, or that ignores all of it.
		return v.run(dir, nil, "--git-dir="+v.dir, "--work-tree=.", "ls-files", "-z", "--others", "--exclude-standard")
	}
	return out, nil
}
