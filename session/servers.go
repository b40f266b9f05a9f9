package session

import (
	"cmp"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/session/internal/agent"
)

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

// servers returns the MCP servers as a session's agent is to run them.
func (at site) servers() (list []agent.Server) {
	all := mcpServers(at.config)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		c := all[name]
		s := agent.Server{Name: name, Command: slices.Clone(c.Command), URL: c.URL, Headers: at.substitute(c.Headers), Timeout: cmp.Or(c.Timeout.Duration, 5*time.Minute)}
		if isOwnServer(c) {
			self, _ := os.Executable()
			s.Command, s.Timeout = []string{self, "mcp"}, max(s.Timeout, at.config.Delegation.Timeout.Duration+time.Minute)
		}
		if s.URL == "" {
			s.Env = at.introduction(c.Extension)
			if file := at.env.ConfigFile(); isOwnServer(c) { // Some agents give a server almost no environment.
				s.Env["THREADLS_CONFIG"] = file
			}
			maps.Copy(s.Env, at.substitute(c.Env))
			if path, err := at.env.With("PATH", s.Env["PATH"]).LookPath(at.cwd, s.Command[0]); err == nil {
				s.Command[0] = path
			}
		}
		list = append(list, s)
	}
	return list
}

// substitute replaces each ${NAME} from the client's environment, so that no secret need be in a file.
func (at site) substitute(values map[string]string) map[string]string {
	variable, filled := regexp.MustCompile(`\$\{\w+\}`), map[string]string{}
	for key, value := range values {
		filled[key] = variable.ReplaceAllStringFunc(value, func(found string) string { return at.env.Get(found[2 : len(found)-1]) })
	}
	return filled
}
