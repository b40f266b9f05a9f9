package project

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/threadls/threadls/internal/environ"
)

// HasCommit reports whether a name, such as HEAD, is that of a commit in a repository.
func HasCommit(dir, name string, env environ.Env) bool {
	_, err := Commit(dir, name, env)
	return err == nil
}

// Commit returns the id of the commit that a name stands for in a repository.
func Commit(dir, name string, env environ.Env) (string, error) {
	id, err := git(dir, env, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	return strings.TrimSpace(id), err
}

// AddWorktree checks out a commit of a repository at a new path, on no branch, and runs none of its hooks.
// Its filters do run, and may download for long, so they are launched for an owner and end with ctx.
func AddWorktree(ctx context.Context, owner, dir, path, commit string, env environ.Env) error {
	git := gitIn(dir, env)
	git.Owner = owner
	return git.Run(ctx, "-c", "core.hooksPath="+os.DevNull, "worktree", "add", "--quiet", "--force", "--detach", path, commit)
}

// RemoveWorktree deletes a worktree with all that is in it.
func RemoveWorktree(dir, path string, env environ.Env) error {
	_, err := gitIn(dir, env).Output(context.Background(), nil, "worktree", "remove", "--force", "--force", path)
	return err
}

// CopyMissing copies the files and folders that match some patterns, where the target has none.
func CopyMissing(from, to string, patterns []string) error {
	target, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer target.Close()
	source := os.DirFS(from)
	for _, pattern := range patterns {
		matches, err := doublestar.Glob(source, pattern, doublestar.WithNoFollow())
		for _, match := range matches {
			err = errors.Join(err, fs.WalkDir(source, match, func(path string, e fs.DirEntry, err error) error {
				if _, exists := target.Lstat(path); err != nil || e.IsDir() && e.Name() != ".git" || exists == nil && !e.IsDir() {
					return err
				} else if e.IsDir() {
					return fs.SkipDir
				}
				return copyFile(target, filepath.Join(from, path), path, e)
			}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func copyFile(target *os.Root, from, to string, e fs.DirEntry) error {
	info, err := e.Info()
	if err == nil {
		err = target.MkdirAll(filepath.Dir(to), 0o755)
	}
	if link, notLink := os.Readlink(from); err == nil && notLink == nil {
		return target.Symlink(link, to)
	} else if err != nil || !info.Mode().IsRegular() {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	f, err := target.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(f, source)
	return errors.Join(err, f.Close())
}

// IsDistrusted reports whether git refuses a folder's repository because another user owns it.
func IsDistrusted(dir string, env environ.Env) bool {
	_, err := git(dir, env.With("LC_ALL", "C"), "rev-parse", "--git-dir")
	return err != nil && strings.Contains(err.Error(), "safe.directory")
}
