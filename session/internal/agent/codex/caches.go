package codex

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/session/internal/agent"
)

// cacheVariables place the caches without which a build fails. The usual ones
// lie outside the sandbox, and must: other projects run what they hold.
var cacheVariables = []string{"GOCACHE", "GOLANGCI_LINT_CACHE", "STATICCHECK_CACHE", "CCACHE_DIR"}

// buildCaches makes a folder for the project's own caches, and returns it with the settings that
// point commands to it. It returns neither if that fails: a command then fares as it does in Codex alone.
func buildCaches(launch agent.Launch, user userConfig) (dir string, config object) {
	all := launch.Env.CacheDir()
	if all == "" || len(launch.ProjectDirs) == 0 {
		return "", nil
	}
	all = filepath.Join(all, "builds")
	project := sha256.Sum256([]byte(launch.ProjectDirs[len(launch.ProjectDirs)-1]))
	dir = filepath.Join(all, fmt.Sprintf("%x", project[:8]))
	if os.MkdirAll(dir, 0o700) != nil || os.Chtimes(dir, time.Time{}, time.Now()) != nil {
		return "", nil
	}
	go removeUnused(all)
	config = object{}
	for _, name := range cacheVariables {
		if user.Shell.Set[name] == nil {
			config["shell_environment_policy.set."+name] = filepath.Join(dir, strings.ToLower(name))
		}
	}
	return dir, config
}

func removeUnused(all string) {
	const keep = 30 * 24 * time.Hour
	entries, _ := os.ReadDir(all)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > keep {
			_ = os.RemoveAll(filepath.Join(all, e.Name())) // The next launch tries again.
		}
	}
}
