package setup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/self"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/session/wire"
)

// OwnerFor returns the [proc.Spec.Owner] of what is run for a session.
func (l *Loader) OwnerFor(sessionID string) string { return l.Owner + "/" + sessionID }

// Command returns how to run a command of the configuration's, with its wrapper. An agent can edit what
// that runs, so it does not get the variables with the built-in agents' keys.
func (s Setup) Command(argv []string, dir string) proc.Spec {
	env := s.programEnv()
	for _, a := range s.Config.Agents {
		if a.APIKeyEnv != "" {
			env = env.Without(a.APIKeyEnv)
		}
	}
	return proc.Spec{Argv: slices.Concat(s.Config.Wrapper, argv), Dir: dir, Env: env, Owner: s.loader.OwnerFor(s.SessionID)}
}

// programEnv is the environment without the archive's URL, which is the user's access to other people's sessions.
func (s Setup) programEnv() environ.Env {
	if name := s.Config.Archive.URLEnv; name != "" {
		return s.Env.Without(name)
	}
	return s.Env
}

// HookCommand returns how to run a hook.
func (s Setup) HookCommand(hook config.Hook) proc.Spec {
	spec := s.Command(hook.Command, s.Project.Dir)
	for name, value := range s.introduction(hook.Extension) {
		spec.Env = spec.Env.With(name, value)
	}
	return spec
}

// introduction returns the variables with which a program reaches its session.
func (s Setup) introduction(extension string) map[string]string {
	path := s.Env.Get("PATH")
	if program, err := self.Find(s.loader.Store, s.Env); err == nil { // An editor may have brought its own.
		path += string(os.PathListSeparator) + filepath.Dir(program)
	}
	return map[string]string{"THREADLS_HOME": s.loader.Store, environ.Session: s.SessionID, environ.Extension: extension, "PATH": path}
}

// StillTrusts reports whether a hook is the user's own, or its project is trusted now.
// Events also come between prompts, when a checkout may have replaced the hook's script.
func (s Setup) StillTrusts(hook config.Hook) bool {
	own := s.Env.ConfigFile()
	if hook.File == own || hook.File == filepath.Join(filepath.Dir(own), "extensions", hook.Extension, config.ManifestName) {
		return true
	}
	current, err := s.loader.Survey(s.Project.Dir, s.Env)
	return err == nil && current.Trusted
}

// mcpServers returns those that are in force. Delegation needs our own.
func mcpServers(c config.Config) map[string]config.Server {
	if _, configured := c.MCP[config.OwnServer]; configured || len(c.Delegation.Agents) == 0 {
		return c.MCP
	}
	all := map[string]config.Server{config.OwnServer: {}}
	maps.Copy(all, c.MCP)
	return all
}

func isOwnServer(s config.Server) bool { return len(s.Command) == 0 && s.URL == "" }

// harmlessTools are those of our own MCP server that only read.
func harmlessTools(c config.Config) []string {
	if server, ok := mcpServers(c)[config.OwnServer]; !ok || !isOwnServer(server) {
		return nil
	}
	return []string{"mcp__threadls__search_sessions", "mcp__threadls__read_session", "mcp__threadls__diagnostics"}
}

// allServers returns those in force with their variables filled in, and the client's own that have other names.
func (s Setup) allServers() map[string]config.Server {
	all := map[string]config.Server{}
	for name, c := range jsonx.Peek[map[string]wire.Server]([]byte(s.Env.Get(environ.Servers))) {
		if brought := (config.Server{Command: c.Command, Env: c.Env, URL: c.URL, Headers: c.Headers}); !isOwnServer(brought) {
			all[name] = brought
		}
	}
	for name, c := range mcpServers(s.Config) {
		c.Env, c.Headers = s.substitute(c.Env), s.substitute(c.Headers)
		all[name] = c
	}
	return all
}

// servers returns the MCP servers as a session's agent is to run them.
func (s Setup) servers() (list []agent.Server) {
	all := s.allServers()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		server := agent.Server{Name: name, Command: slices.Clone(c.Command), URL: c.URL, Headers: c.Headers, Timeout: cmp.Or(c.Timeout.Duration, 5*time.Minute)}
		if isOwnServer(c) {
			program, _ := self.Find(s.loader.Store, s.Env)
			server.Command, server.Timeout = []string{cmp.Or(program, self.Path()), "mcp"}, max(server.Timeout, s.Config.Delegation.Timeout.Duration+time.Minute)
		}
		if server.URL == "" {
			server.Env = s.introduction(c.Extension)
			if file := s.Env.ConfigFile(); isOwnServer(c) { // Some agents give a server almost no environment.
				server.Env["THREADLS_CONFIG"] = file
			}
			maps.Copy(server.Env, c.Env)
			if path, err := s.Env.With("PATH", server.Env["PATH"]).LookPath(s.Project.Dir, server.Command[0]); err == nil {
				server.Command[0] = path
			}
		}
		list = append(list, server)
	}
	return list
}

// substitute replaces each ${NAME} from the client's environment, so that no secret need be in a file.
func (s Setup) substitute(values map[string]string) map[string]string {
	variable, filled := regexp.MustCompile(`\$\{\w+\}`), map[string]string{}
	for key, value := range values {
		filled[key] = variable.ReplaceAllStringFunc(value, func(found string) string { return s.Env.Get(found[2 : len(found)-1]) })
	}
	return filled
}
