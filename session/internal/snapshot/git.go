package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
		return v.listPlain(dir)
	}
	return out, nil
}

// listPlain is list for a folder that is to count as being in no repository.
func (v *Vault) listPlain(dir string) (string, error) {
	return v.run(dir, nil, "--git-dir="+v.dir, "--work-tree=.", "ls-files", "-z", "--others", "--exclude-standard")
}

// A Side is one of the two versions of a merge.
type Side struct {
	Label   string
	Content []byte
}

// Merge joins what two sides have made of a text, with git's markers where they conflict.
func (v *Vault) Merge(base []byte, first, second Side) ([]byte, error) {
	dir, err := os.MkdirTemp(filepath.Join(v.dir, "objects"), "tmp_")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	for name, content := range map[string][]byte{"first": first.Content, "base": base, "second": second.Content} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	merged, err := v.command(dir, "--git-dir="+v.dir, "merge-file", "--stdout", "-L", first.Label, "-L", "base", "-L", second.Label, "first", "base", "second").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() > 0 && exit.ExitCode() < 128 { // It counts the conflicts.
		err = nil
	}
	return merged, err
}
