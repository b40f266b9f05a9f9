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

// MadeAt returns when a folder's repository was cloned or made, or a later time. Git writes some of its files only then.
func MadeAt(dir string, env environ.Env) time.Time {
	made := time.Now()
	gitDir, _ := git(dir, env, "rev-parse", "--path-format=absolute", "--git-common-dir")
	entries, _ := os.ReadDir(strings.TrimSuffix(gitDir, "\n"))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && info.ModTime().Before(made) {
			made = info.ModTime()
		}
	}
	return made
}
