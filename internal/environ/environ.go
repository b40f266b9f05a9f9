// Package environ works on a client's environment. The daemon serves many
// clients, so it must never consult its own.
package environ

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Env is a list of NAME=value entries.
type Env []string

// AgentTag is the variable that marks every process that an agent started.
const AgentTag = "THREADLS_AGENT_TAG"

// The variables that tell a hook or an MCP server for whom it runs.
const (
	Session   = "THREADLS_SESSION"
	Extension = "THREADLS_EXTENSION"
)

// Opened is the variable with which `threadls open` tells the hooks of an agent's own terminal program its session.
const Opened = "THREADLS_OPENED"

// Servers is the variable in which a client brings MCP servers of its own, as JSON. They may hold secrets and belong to the client,
// so they go where its environment goes: to the agents of its prompts, and never into the store. No process inherits the variable.
const Servers = "THREADLS_CLIENT_SERVERS"

// HookURL is the variable that tells `threadls daemon hook` where to ask.
const HookURL = "THREADLS_HOOK_URL"

func names(entry, name string) bool {
	key, _, _ := strings.Cut(entry, "=")
	return key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name)
}

// Get returns a variable's value, or "" if it is not set.
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if names(entry, name) {
			_, value, _ := strings.Cut(entry, "=")
			return value
		}
	}
	return ""
}

// Without returns a copy that lacks a variable.
func (e Env) Without(name string) Env {
	return slices.DeleteFunc(append(Env{}, e...), func(entry string) bool { return names(entry, name) })
}

// With returns a copy in which a variable is set.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// Home returns the user's home folder, or "" if it is unknown.
func (e Env) Home() string { return cmp.Or(e.Get("HOME"), e.Get("USERPROFILE")) }

// StoreDir returns the folder of the user's store.
func (e Env) StoreDir() (string, error) {
	if dir := e.Get("THREADLS_HOME"); dir != "" {
		return filepath.Abs(dir)
	}
	if dir := e.userDir("XDG_DATA_HOME", "LOCALAPPDATA", ".local/share"); dir != "" {
		return dir, nil
	}
	return "", errors.New("there is no place for the store: set HOME or THREADLS_HOME")
}

// ConfigFile returns the path of the user's configuration, or "" if there is no place for one.
func (e Env) ConfigFile() string {
	if path := e.Get("THREADLS_CONFIG"); path != "" {
		return path
	}
	if dir := e.userDir("XDG_CONFIG_HOME", "APPDATA", ".config"); dir != "" {
		return filepath.Join(dir, "config.toml")
	}
	return ""
}

// CacheDir returns the folder for what can be made again, or "" if there is no place for one.
func (e Env) CacheDir() string { return e.userDir("XDG_CACHE_HOME", "TEMP", ".cache") }

func (e Env) userDir(xdg, windows, underHome string) string {
	switch {
	case filepath.IsAbs(e.Get(xdg)):
		return filepath.Join(e.Get(xdg), "threadls")
	case runtime.GOOS == "windows" && e.Get(windows) != "":
		return filepath.Join(e.Get(windows), "threadls")
	case e.Home() != "":
		return filepath.Join(e.Home(), filepath.FromSlash(underHome), "threadls")
	}
	return ""
}

// Expand makes a path absolute: "~/" is the home folder, and any other relative
// path starts at dir.
func (e Env) Expand(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(e.Home(), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// LookPath finds a program as a shell in dir would, except that relative
// entries of PATH are skipped: a cloned repository must not supply the agent.
// On Windows, bash and sh are also looked for beside git, and are never WSL's.
func (e Env) LookPath(dir, program string) (string, error) {
	if filepath.Base(program) != program {
		path, err := exec.LookPath(e.Expand(dir, program))
		if err != nil {
			return "", fmt.Errorf("%s is not a program that can be run", program)
		}
		return path, nil
	}
	folders := slices.DeleteFunc(filepath.SplitList(e.Get("PATH")), func(entry string) bool { return !filepath.IsAbs(entry) })
	if runtime.GOOS == "windows" {
		folders = foldersOnWindows(program, folders, hasGit)
	}
	for _, entry := range folders {
		if path, err := exec.LookPath(filepath.Join(entry, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not on PATH", program)
}
