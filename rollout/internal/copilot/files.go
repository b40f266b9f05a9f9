package copilot

import (
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

const logName, workspaceName = "events.jsonl", "workspace.yaml"

func roots(env environ.Env) []history.Root {
	return history.RootsAt(history.Folder(env, "COPILOT_HOME", ".copilot"), "session-state")
}

// logAmong keeps the files that a session has made in its folder from being taken for history.
func logAmong(dir string, entries []os.DirEntry) string {
	named := func(name string) int {
		return slices.IndexFunc(entries, func(e os.DirEntry) bool { return source.Plain(e.Name()) == name })
	}
	if log := named(logName); log >= 0 && named(workspaceName) >= 0 {
		return filepath.Join(dir, entries[log].Name())
	}
	return ""
}

func companions(log string) []string {
	if filepath.Base(source.Plain(log)) != logName {
		return nil
	}
	return []string{filepath.Join(filepath.Dir(log), workspaceName)}
}

// name returns "" for a workspace that is missing or damaged, so that the first prompt is the title.
func name(log, _ string) string {
	var workspace struct{ Name string }
	content, _ := source.ReadFile(filepath.Join(filepath.Dir(log), workspaceName))
	_ = yaml.Unmarshal(content, &workspace)
	return workspace.Name
}
