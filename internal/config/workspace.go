package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// Checkpoints bound the snapshots of a workspace.
type Checkpoints struct {
	Timeout    Duration `toml:"timeout"`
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
	return Checkpoints{Timeout: Duration{10 * time.Second}, MaxFileMB: 10, MaxStoreMB: 2000, KeepDays: 30}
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

func (c Config) checkWorkspace() error {
	const mostRepairs, huge = 8, 100_000
	if n := *c.Verify.MaxRepairs; n < 0 || n > mostRepairs {
		return fmt.Errorf("verify.max_repairs is %d; it must be from 0 to %d", n, mostRepairs)
	}
	if l := c.Checkpoints; min(l.MaxFileMB, l.MaxStoreMB, l.KeepDays) < 1 || max(l.MaxFileMB, l.MaxStoreMB/1000, l.KeepDays) > huge {
		return errors.New("the sizes and days under [checkpoints] must be positive, and not absurdly large")
	}
	names := []string{DiagnosticsGate}
	for _, g := range c.Verify.Gates {
		switch {
		case g.Name == "" || len(g.Command) == 0 || g.Command[0] == "":
			return errors.New(`each [[verify.gates]] needs a name, and a command such as ["go", "test", "./..."]`)
		case slices.Contains(names, g.Name):
			return fmt.Errorf("there is already a gate called %q", g.Name)
		case g.Dir != "" && !filepath.IsLocal(g.Dir):
			return fmt.Errorf("the dir of the gate %q must be a folder inside the workspace, and relative to it", g.Name)
		}
		if err := checkPatterns("the paths of the gate "+g.Name, g.Paths); err != nil {
			return err
		}
		names = append(names, g.Name)
	}
	return checkPatterns("worktree.copy", c.Worktree.Copy)
}

func checkPatterns(what string, patterns []string) error {
	for _, p := range patterns {
		if !doublestar.ValidatePattern(p) || !filepath.IsLocal(p) || filepath.ToSlash(filepath.Clean(p)) != strings.TrimSuffix(p, "/") {
			return fmt.Errorf(`%s has %q, which is not a pattern relative to the workspace, such as "src/**/*.go"`, what, p)
		}
	}
	return nil
}
