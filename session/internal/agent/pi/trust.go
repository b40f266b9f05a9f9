package pi

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
)

// trustArgs have Pi go by our decision, whatever it has saved itself.
func trustArgs(launch agent.Launch) []string {
	switch _, err := os.Stat(filepath.Join(launch.Cwd, ".pi", "settings.json")); {
	case launch.Trusted:
		return []string{"--approve"}
	case err == nil: // Pi takes the sessionDir even from a project that it does not trust.
		return []string{"--no-approve", "--session-dir", usersSessionDir(launch)}
	}
	return []string{"--no-approve"}
}

// usersSessionDir returns where Pi would keep a session if the project had no say.
func usersSessionDir(launch agent.Launch) string {
	agentDir := launch.Env.Expand(launch.Cwd, cmp.Or(launch.Env.Get("PI_CODING_AGENT_DIR"), "~/.pi/agent"))
	settings, _ := os.ReadFile(filepath.Join(agentDir, "settings.json"))
	folder := strings.NewReplacer("/", "-", `\`, "-", ":", "-").Replace(strings.TrimPrefix(realPath(launch.Cwd), "/"))
	return cmp.Or(launch.Env.Get("PI_CODING_AGENT_SESSION_DIR"), tape.Parse(settings).Get("sessionDir").Str(), filepath.Join(agentDir, "sessions", "--"+folder+"--"))
}

// distrusted returns the folders whose instructions the extension is to leave out.
func distrusted(launch agent.Launch) (dirs []string) {
	if launch.Trusted {
		return nil
	}
	for _, dir := range launch.ProjectDirs {
		dirs = append(dirs, dir, realPath(dir))
	}
	return dirs
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}
