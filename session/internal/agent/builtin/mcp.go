package builtin

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/session/internal/agent/mcpclient"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

// A serverTool is a tool of an MCP server. It is also the [action] of its calls, whose arguments the server checks.
type serverTool struct {
	client *mcpclient.Client
	tool   *mcp.Tool
	alias  string // Its name for the model.
	schema map[string]any
}

func serverTools(clients []*mcpclient.Client) (all []serverTool) {
	for _, client := range clients {
		for _, tool := range client.Tools {
			all = append(all, serverTool{client, tool, alias(client.ToolName(tool.Name)), completeSchema(tool.InputSchema)})
		}
	}
	return all
}

// alias returns a name that endpoints accept, and that no other tool has.
func alias(name string) string {
	legal := handover.LegalName(name, unnamed)
	if legal == name {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s_%x", text.Head(legal, 55), sum[:4])
}

func (t serverTool) definition() service.Tool {
	return service.Tool{Name: t.alias, Description: t.tool.Description, Schema: t.schema}
}

func (t serverTool) describe(_ workspace, call *transcript.ToolStarted) error {
	call.Name = t.client.ToolName(t.tool.Name)
	call.Title = text.Line(call.Name, 120)
	return nil
}

func (t serverTool) run(ctx context.Context, _ workspace, call transcript.ToolStarted) transcript.ToolCompleted {
	answer, err := t.client.Call(ctx, t.tool.Name, call.Input)
	if err != nil && ctx.Err() != nil {
		return transcript.ToolCompleted{Status: transcript.ToolInterrupted}
	} else if err != nil {
		return failed(err)
	}
	var parts []string
	for _, part := range answer.Content {
		parts = append(parts, textOf(part))
	}
	if len(parts) == 0 && answer.StructuredContent != nil {
		parts = append(parts, string(jsonx.MustMarshal(answer.StructuredContent)))
	}
	result := succeeded(strings.Join(parts, "\n"))
	if answer.IsError {
		result.Status = transcript.ToolError
	}
	return result
}

func textOf(part mcp.Content) string {
	switch part := part.(type) {
	case *mcp.TextContent:
		return part.Text
	case *mcp.ResourceLink:
		return part.URI
	case *mcp.EmbeddedResource:
		if part.Resource != nil {
			return cmp.Or(part.Resource.Text, part.Resource.URI)
		}
	}
	return "[A part that is not text is left out.]"
}
