package project

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/environ"
)

// Remote returns the name that a folder's repository has on any machine: that of its origin, or of its only remote. It may have none.
func Remote(dir string, env environ.Env) string {
	address, err := git(dir, env, "remote", "get-url", "origin")
	if err != nil {
		listed, _ := git(dir, env, "remote")
		if names := strings.Fields(listed); len(names) == 1 {
			address, _ = git(dir, env, "remote", "get-url", "--", names[0])
		}
	}
	address = strings.TrimSpace(address)
	if strings.HasPrefix(address, ".") { // Such a path is the same in unrelated repositories.
		address = filepath.Join(dir, address)
	}
	return RemoteName(address)
}

var scpLike = regexp.MustCompile(`^(?:[^/]*@)?([^/:]{2,}):`)

// RemoteName returns the same name, such as github.com/acme/shop, for each way to write a remote's address. It has no login.
func RemoteName(address string) string {
	if !strings.Contains(address, "://") {
		address = scpLike.ReplaceAllString(address, "$1/")
	} else if parsed, err := url.Parse(address); err == nil {
		address = parsed.Hostname() + parsed.Path
	} else {
		return ""
	}
	parts := strings.Split(strings.ToLower(filepath.ToSlash(address)), "/")
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.TrimSuffix(strings.TrimSuffix(strings.Join(parts, "/"), "/.git"), ".git")
}

// ClonedAt returns when a folder's repository was cloned, or a later time. Git writes some of its files only then.
// It is zero for one that began in the folder, where work often comes before `git init`.
func ClonedAt(dir string, env environ.Env) time.Time {
	out, _ := git(dir, env, "rev-parse", "--path-format=absolute", "--git-common-dir")
	gitDir := strings.TrimSuffix(out, "\n")
	moves, _ := os.ReadFile(filepath.Join(gitDir, "logs", "HEAD"))
	first, _, _ := strings.Cut(string(moves), "\n")
	if _, err := git(dir, env, "rev-parse", "--verify", "--quiet", "HEAD"); err != nil || strings.Contains(first, "\tcommit (initial)") {
		return time.Time{}
	}
	cloned := time.Now()
	entries, _ := os.ReadDir(gitDir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(cloned) {
			cloned = info.ModTime()
		}
	}
	return cloned
}
