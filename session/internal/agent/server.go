package agent

import (
	"fmt"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// ServerPatience is how long an MCP server has to start.
const ServerPatience = 30 * time.Second

// ToolName returns the name by which rules and hooks know one of the server's tools, on every agent.
func (s Server) ToolName(tool string) string { return "mcp__" + s.Name + "__" + tool }

// Failed tells the user that the agent goes without the server.
func (s Server) Failed(cause string) transcript.Notice {
	return transcript.Notice{Text: fmt.Sprintf("The MCP server %s did not start, so its tools are missing. Check mcp.%[1]s in the configuration. The cause: %s", s.Name, s.Discreet(cause))}
}

// Discreet returns a complaint as one line, without the credentials that it may quote from the server's settings.
func (s Server) Discreet(complaint string) string {
	const shortest = 8 // A shorter value would match ordinary words.
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			if value = strings.TrimPrefix(value, "Bearer "); len(value) >= shortest {
				complaint = strings.ReplaceAll(complaint, value, "["+name+"]")
			}
		}
	}
	return text.Line(complaint, 600)
}
