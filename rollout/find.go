package rollout

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/rollout/internal/claude"
	"github.com/threadls/threadls/rollout/internal/gemini"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/rollout/internal/wtagent"
)

// A Root is a folder in which an agent keeps its history.
type Root struct {
	Agent, Dir string
	Expires    bool // The agent deletes old history, and the user has not said for how long to keep it.
}

// Roots returns the folders that the agents use in an environment, whether or not they exist.
func Roots(env []string) (roots []Root) {
	e := environ.Env(env)
	// folder returns what a variable names, or else a folder in the user's home.
	folder := func(variable, usual string) string {
		dir := cmp.Or(e.Get(variable), "~/"+usual)
		if strings.HasPrefix(dir, "~/") && e.Home() == "" {
			return ""
		}
		dir, _ = filepath.Abs(e.Expand("", dir))
		return dir
	}
	if dir := folder("CODEX_HOME", ".codex"); dir != "" {
		roots = append(roots, Root{"codex", filepath.Join(dir, "sessions"), false}, Root{"codex", filepath.Join(dir, "archived_sessions"), false})
	}
	if dir := folder("CLAUDE_CONFIG_DIR", ".claude"); dir != "" {
		roots = append(roots, Root{"claude", filepath.Join(dir, "projects"), !claude.HasRetention(dir)})
	}
	if e.Get("PI_CODING_AGENT_SESSION_DIR") != "" {
		if dir := folder("PI_CODING_AGENT_SESSION_DIR", ""); dir != "" {
			roots = append(roots, Root{"pi", dir, false})
		}
	} else if dir := folder("PI_CODING_AGENT_DIR", ".pi/agent"); dir != "" {
		roots = append(roots, Root{"pi", filepath.Join(dir, "sessions"), false})
	}
	if home := folder("GEMINI_CLI_HOME", ""); home != "" {
		dir := filepath.Join(home, ".gemini")
		roots = append(roots, Root{"gemini", filepath.Join(dir, "tmp"), !gemini.HasRetention(dir)})
	}
	return roots
}

// Find returns the files under dir that may hold a session, judging by name and
// place alone, and the folders in which more may appear. Below dir it follows
// no link to a folder.
func Find(dir string) (files, dirs []string) {
	var walk func(dir string)
	walk = func(dir string) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return
		}
		dirs = append(dirs, dir)
		has := func(name string) bool {
			_, found := slices.BinarySearchFunc(entries, name, func(e os.DirEntry, name string) int { return strings.Compare(e.Name(), name) })
			return found
		}
		if log := wtagent.LogAmong(dir, entries); log != "" {
			files = append(files, log)
			return
		}
		for _, e := range entries {
			switch name := e.Name(); {
			case e.IsDir():
				if !slices.Contains(barren, name) {
					walk(filepath.Join(dir, name))
				}
			case isCandidate(source.Plain(name)) && (name == source.Plain(name) || !has(source.Plain(name))):
				files = append(files, filepath.Join(dir, name))
			}
		}
	}
	walk(dir)
	return files, dirs
}

// barren are folders that never hold sessions.
var barren = []string{claude.ResultsFolder, "tool-outputs", "memory", "checkpoints", "node_modules", ".git"}

func isCandidate(name string) bool {
	if strings.HasSuffix(name, ".json") {
		return strings.HasPrefix(name, "session-")
	}
	return strings.HasSuffix(name, ".jsonl") && name != "session_index.jsonl"
}

// Companions returns the existing files that reading path uses, other than
// those of other sessions. Copies of them all in the same layout read the same,
// even if each is packed and has ".zst" added to its name.
func Companions(path string) []string {
	path = wtagent.Log(path)
	var files []string
	for _, name := range slices.Concat(claude.Companions(path), gemini.Companions(path), wtagent.Companions(path)) {
		if name = source.Existing(name); name != "" && !slices.Contains(files, name) {
			files = append(files, name)
		}
	}
	return files
}

// Aside returns a name beside path under which a copy of that file reads the
// same, but as a session of its own: its id ends in the tag.
func Aside(path, tag string) string {
	endings := filepath.Ext(source.Plain(path)) + path[len(source.Plain(path)):]
	return strings.TrimSuffix(path, endings) + source.AsideMark + tag + endings
}
