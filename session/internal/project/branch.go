package project

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/session/internal/proc"
)

// CommitToBranch commits some of a worktree's files on top of its HEAD, makes a new
// branch of that, and moves the worktree there. Any contents take the place of their files'. It runs none of the repository's hooks.
func CommitToBranch(ctx context.Context, worktree, branch, message string, paths []string, contents map[string][]byte, env environ.Env) (commit string, err error) {
	if _, err := git(worktree, env, "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") || branch == "HEAD" {
		return "", fmt.Errorf("%q is not a valid name for a branch", branch)
	} else if HasCommit(worktree, "refs/heads/"+branch, env) {
		return "", fmt.Errorf("the branch %s exists already; choose another name", branch)
	}
	index := filepath.Join(filepath.Dir(worktree), "index")
	defer os.Remove(index)
	run := func(git proc.Git, input string, args ...string) (out string) {
		if err == nil {
			out, err = git.Output(ctx, []byte(input), append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)...)
		}
		return strings.TrimSpace(out)
	}
	usual := gitIn(worktree, env)
	apart := proc.Git{Dir: worktree, Env: usual.Env.With("GIT_INDEX_FILE", index)}
	run(apart, "", "read-tree", "HEAD")
	run(apart, strings.Join(paths, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	for path, content := range contents {
		mode, _, _ := strings.Cut(run(apart, "", "--literal-pathspecs", "ls-files", "--stage", "--", path), " ")
		run(apart, "", "update-index", "--cacheinfo", mode, run(apart, string(content), "hash-object", "-w", "--stdin", "--path="+path), path)
	}
	tree := run(apart, "", "write-tree")
	if commit = run(usual, "", "rev-parse", "HEAD"); tree != run(usual, "", "rev-parse", "HEAD^{tree}") { // The agent may have committed it all.
		commit = run(usual, message, "commit-tree", "-p", commit, tree)
	}
	run(usual, "", "branch", branch, commit)
	run(usual, "", "update-ref", "--no-deref", "HEAD", commit)
	run(usual, "", "reset", "--quiet")
	return commit, err
}

// Submodules returns the paths of those that a worktree's HEAD has.
func Submodules(worktree string, env environ.Env) (paths []string) {
	out, _ := git(worktree, env, "ls-tree", "-r", "-d", "-z", "HEAD")
	for entry := range strings.SplitSeq(out, "\x00") {
		if facts, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(facts, "160000") {
			paths = append(paths, path)
		}
	}
	return paths
}

// IsOnBranch reports whether some branch has a worktree's HEAD.
func IsOnBranch(worktree string, env environ.Env) bool {
	out, _ := git(worktree, env, "for-each-ref", "--count=1", "--contains", "HEAD", "refs/heads")
	return out != ""
}

// EarlierNames returns the absolute paths from which git knows a file to have been renamed.
func EarlierNames(ctx context.Context, root, path string, env environ.Env) (paths []string) {
	rel, _ := filepath.Rel(root, path)
	follow := func(args ...string) {
		out, _ := gitIn(root, env).Output(ctx, nil, append([]string{"--literal-pathspecs", "-c", "log.showSignature=false"}, args...)...)
		for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
			if fields[2] == rel {
				rel, paths = fields[1], append(paths, filepath.Join(root, fields[1]))
			}
		}
	}
	rel = filepath.ToSlash(rel)
	follow("diff-index", "--cached", "-M", "--diff-filter=R", "--name-status", "-z", "HEAD")
	follow("log", "--follow", "--format=", "--diff-filter=R", "--name-status", "-z", "--", rel)
	return paths
}
