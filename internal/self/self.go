// Package self finds threadls's own program, for a process that may outlive an upgrade.
package self

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/version"
)

// installed is noted at the start. Linux follows a running file that is moved, and npm moves a package aside to delete it.
var installed = func() string {
	program, _ := os.Executable()
	return Lasting(program)
}()

// Path returns the [Lasting] path at which this program was when it started, or "". An upgrade may have replaced or removed it.
func Path() string { return installed }

// Lasting returns a program's real path, or "" if there is no such file. Homebrew deletes each
// version's folder, so there it returns the path through the link that Homebrew moves to the next.
func Lasting(program string) string {
	if !filepath.IsAbs(program) {
		return ""
	}
	file, err := filepath.EvalSymlinks(program)
	if errors.Is(err, os.ErrNotExist) {
		return ""
	} else if err != nil { // Windows cannot resolve the paths of some volumes.
		return program
	}
	if prefix, keg, ok := strings.Cut(file, "/Cellar/"); ok {
		formula, rest, _ := strings.Cut(keg, "/")
		_, rest, _ = strings.Cut(rest, "/")
		opt := filepath.Join(prefix+"/opt", formula, rest)
		if target, _ := filepath.EvalSymlinks(opt); target == file {
			return opt
		}
	}
	return file
}

// Link returns the path of a store's link to the program, which a newer threadls takes over when it connects.
func Link(store string) string { return filepath.Join(store, "bin", version.Name) }

// Spare returns the path of a store's copy of the program, with which hooks apply the deny rules while the [Link] leads nowhere.
func Spare(store string) string { return Link(store) + "-spare" }

// Find returns a threadls to run: the one at [Path], or if that has gone, the one behind the store's [Link] or on PATH.
// It is never the [Spare], so that no daemon starts once threadls is uninstalled.
func Find(store string, env environ.Env) (string, error) {
	for _, program := range []string{installed, Link(store)} {
		if _, err := os.Stat(program); err == nil && filepath.Base(program) != filepath.Base(Spare(store)) {
			return program, nil
		}
	}
	if program, err := env.LookPath(store, version.Name); err == nil {
		return program, nil
	}
	return "", errors.New("threadls is no longer at " + installed + ", and is not on PATH; install it again, and restart what was using it")
}
