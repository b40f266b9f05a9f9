package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Checkpoints bound the snapshots of a workspace.
type Checkpoints struct {
	Timeout    Duration `toml:"timeout"` // Zero unless the user has set one.
	MaxFileMB  int64    `toml:"max_file_mb"`
	MaxStoreMB int64    `toml:"max_store_mb"`
	KeepDays   int64    `toml:"keep_days"`
}

// Verify says what is checked after a turn that changed files. Its pointers are nil only in a file.
type Verify struct {
	MaxRepairs  *int   `toml:"max_repairs"`
	Diagnostics *bool  `toml:"diagnostics"`
	Baseline    *bool  `toml:"baseline"`
	Gates       []Gate `toml:"gates"`
}

// DiagnosticsGate is the name of the built-in gate.
const DiagnosticsGate = "diagnostics"

// A Gate is a command that must succeed.
type Gate struct {
	Name    string   `toml:"name"`
	Command []string `toml:"command"`
	Timeout Duration `toml:"timeout"`
	Paths   []string `toml:"paths"`
	Dir     string   `toml:"dir"`
}

// Worktree says how a session's own worktree is made ready.
type Worktree struct {
	Copy  []string `toml:"copy"`
	Setup []string `toml:"setup"`
}

func defaultCheckpoints() Checkpoints {
	return Checkpoints{MaxFileMB: 10, MaxStoreMB: 2000, KeepDays: 30}
}

func (c Checkpoints) overlay(top Checkpoints) Checkpoints {
	return Checkpoints{cmp.Or(top.Timeout, c.Timeout), cmp.Or(top.MaxFileMB, c.MaxFileMB), cmp.Or(top.MaxStoreMB, c.MaxStoreMB), cmp.Or(top.KeepDays, c.KeepDays)}
}

// overlay adds gates, and replaces those with the same name.
func (v Verify) overlay(top Verify) Verify {
	gates := slices.DeleteFunc(slices.Clone(v.Gates), func(g Gate) bool {
		return slices.ContainsFunc(top.Gates, func(h Gate) bool { return g.Name == h.Name })
	})
	return Verify{cmp.Or(top.MaxRepairs, v.MaxRepairs), cmp.Or(top.Diagnostics, v.Diagnostics), cmp.Or(top.Baseline, v.Baseline), append(gates, top.Gates...)}
}

// checkWorkspace checks the checkpoints, the gates and the worktree of one file.
func (c Config) checkWorkspace(f File) error {
	const mostRepairs, huge = 8, 100_000
	if n := c.Verify.MaxRepairs; n != nil && (*n < 0 || *n > mostRepairs) {
		return f.Errorf("verify.max_repairs", "verify.max_repairs is %d; it must be from 0 to %d", *n, mostRepairs)
	}
	for _, limit := range []struct {
		key         string
		value, most int64
	}{
		{"checkpoints.max_file_mb", c.Checkpoints.MaxFileMB, huge},
		{"checkpoints.max_store_mb", c.Checkpoints.MaxStoreMB, 1000 * huge},
		{"checkpoints.keep_days", c.Checkpoints.KeepDays, huge},
	} {
		if (limit.value < 1 || limit.value > limit.most) && f.has(limit.key) {
			return f.Errorf(limit.key, "%s is %d; it must be from 1 to %d", limit.key, limit.value, limit.most)
		}
	}
	names := []string{DiagnosticsGate}
	for i, g := range c.Verify.Gates {
		table := fmt.Sprintf("verify.gates.%d", i)
		switch {
		case g.Name == "" || len(g.Command) == 0 || g.Command[0] == "":
			return f.Errorf(table, `each [[verify.gates]] needs a name, and a command such as ["go", "test", "./..."]`)
		case slices.Contains(names, g.Name):
			return f.Errorf(table+".name", "there is already a gate called %q", g.Name)
		case g.Dir != "" && !filepath.IsLocal(g.Dir):
			return f.Errorf(table+".dir", "the dir of the gate %q must be a folder inside the workspace, and relative to it", g.Name)
		}
		if err := checkPatterns("the paths of the gate "+g.Name, g.Paths); err != nil {
			return f.Errorf(table+".paths", "%w", err)
		}
		names = append(names, g.Name)
	}
	if err := checkPatterns("worktree.copy", c.Worktree.Copy); err != nil {
		return f.Errorf("worktree.copy", "%w", err)
	}
	return nil
}

func checkPatterns(what string, patterns []string) error {
	for _, p := range patterns {
		if !doublestar.ValidatePattern(p) || !filepath.IsLocal(p) || filepath.ToSlash(filepath.Clean(p)) != strings.TrimSuffix(p, "/") {
			return fmt.Errorf(`%s has %q, which is not a pattern relative to the workspace, such as "src/**/*.go"`, what, p)
		}
	}
	return nil
}
