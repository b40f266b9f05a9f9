package claude

import (
	"context"
	"fmt"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
)

// addServers adds MCP servers to the user's own, and waits until each has started or failed.
func (c *conversation) addServers(ctx context.Context, servers []agent.Server) error {
	if len(servers) == 0 {
		return nil
	}
	entries := object{}
	for _, s := range servers {
		entry := object{"type": "http", "url": s.URL, "headers": quoted(s.Headers)}
		if s.URL == "" {
			entry = object{"type": "stdio", "command": s.Command[0], "args": s.Command[1:], "env": s.Env}
		}
		entry["timeout"], entry["alwaysLoad"] = s.Timeout.Milliseconds(), true // Or the model would have to search for the tools.
		entries[s.Name] = entry
	}
	var reply struct {
		Errors map[string]string `json:"errors"`
	}
	if err := c.cli.control(ctx, "mcp_set_servers", object{"servers": entries}, &reply); err != nil {
		return fmt.Errorf("it did not take the MCP servers: %w", err)
	}
	for _, s := range servers {
		if cause, failed := reply.Errors[s.Name]; failed {
			c.host.Emit("", s.Failed(cause))
		}
	}
	return nil
}

// quoted keeps Claude Code from expanding ${NAME} in a header. It has no escape, but does not expand a default.
func quoted(headers map[string]string) map[string]string {
	all := map[string]string{}
	for name, value := range headers {
		all[name] = strings.ReplaceAll(value, "${", "${THREADLS_NEVER_SET:-$}{")
	}
	return all
}
