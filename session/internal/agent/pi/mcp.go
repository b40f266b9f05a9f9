package pi

import (
	"regexp"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
)

// serverEntries returns MCP servers by name, in the form of Pi's mcp.json.
func serverEntries(servers []agent.Server) object {
	entries := object{}
	for _, s := range servers {
		entry := object{"url": s.URL, "headers": quoted(s.Headers)}
		if s.URL == "" {
			entry = object{"command": s.Command[0], "args": s.Command[1:], "env": quoted(s.Env)}
		}
		entry["timeout"], entry["exposure"] = max(s.Timeout, agent.ServerPatience).Seconds(), "direct" // The limit is also that of the start.
		entries[s.Name] = entry
	}
	return entries
}

// quoted keeps Pi from expanding $NAME in a value, and from running one that begins with "!".
func quoted(values map[string]string) map[string]string {
	quote, all := strings.NewReplacer("$", "$$", "!", "$!"), map[string]string{}
	for name, value := range values {
		all[name] = quote.Replace(value)
	}
	return all
}

// toolName returns Pi's name for a server's tool, from which ours cannot be told.
func toolName(server, tool string) string {
	return regexp.MustCompile(`\W`).ReplaceAllString(agent.Server{Name: server}.ToolName(tool), "_")
}
