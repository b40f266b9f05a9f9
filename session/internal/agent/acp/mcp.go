package acp

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/mcpclient"
	"github.com/threadls/threadls/transcript"
)

// prepareServers works out the MCP servers to pass, and gives a notice for the rest.
// It tries each first, since the protocol tells neither of one that fails nor whose tool a call is.
func (c *conversation) prepareServers(ctx context.Context) {
	launch := c.launch
	launch.Servers = slices.DeleteFunc(slices.Clone(launch.Servers), func(s agent.Server) bool {
		var why string
		switch {
		case c.program.serversNeedTrust && !launch.Trusted:
			why = "it uses none until you run `threadls trust` in this project"
		case s.URL != "" && !c.hello.AgentCapabilities.McpCapabilities.Http:
			why = "it takes none that has a url. Give the server a command instead"
		default:
			return false
		}
		c.host.Emit("", transcript.Notice{Text: fmt.Sprintf("%s goes without the MCP server %s: %s.", c.program.title, s.Name, why)})
		return true
	})
	working, names := mcpclient.Try(ctx, launch, c.host, func(server, tool string) string {
		if c.program.toolName == nil {
			return agent.Server{Name: server}.ToolName(tool)
		}
		return c.program.toolName(server, tool)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.toolNames = names
	for _, s := range working {
		entry := object{"type": "http", "name": s.Name, "url": s.URL, "headers": c.program.pairs(s.Headers)}
		if s.URL == "" {
			entry = object{"name": s.Name, "command": s.Command[0], "args": s.Command[1:], "env": c.program.pairs(s.Env)}
		}
		c.servers = append(c.servers, entry)
	}
}

// pairs lists variables or headers so that the program takes their values as they are.
func (p program) pairs(values map[string]string) []object {
	list := []object{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		value := values[name]
		if p.quote != nil {
			value = p.quote(value)
		}
		list = append(list, object{"name": name, "value": value})
	}
	return list
}
