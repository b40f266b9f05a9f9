// Package mcpserver is an MCP server for agents to use in tests. Its tools are:
//
//	look-up {word}   answers "WORD means SECRET", and adds the word to a log; it claims only to read
//	hang             logs "hanging", waits until it is cancelled, and logs "cancelled"
//	flood            answers with a megabyte
//	die              ends the process
//
// SECRET is the variable of that name, or over HTTP the header X-Secret.
package mcpserver

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Description is that of the tool look-up.
const Description = "Finds a word in the garden's glossary."

type question struct {
	Word string `json:"word"`
}

// New returns a server that logs to the given file.
func New(logPath string) *mcp.Server {
	log := func(line string) error {
		f, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer f.Close()
		_, err = fmt.Fprintln(f, line)
		return err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "glossary", Version: "1"}, nil)
	lookUp := &mcp.Tool{Name: "look-up", Description: Description, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, lookUp, func(_ context.Context, r *mcp.CallToolRequest, q question) (*mcp.CallToolResult, any, error) {
		secret := os.Getenv("SECRET")
		if r.Extra != nil && r.Extra.Header != nil {
			secret = r.Extra.Header.Get("X-Secret")
		}
		return answer(q.Word + " means " + secret), nil, log(q.Word)
	})
	add := func(name string, run func(context.Context) (string, error)) {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: "Misbehaves."}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
			text, err := run(ctx)
			return answer(text), nil, err
		})
	}
	add("hang", func(ctx context.Context) (string, error) {
		if err := log("hanging"); err != nil {
			return "", err
		}
		<-ctx.Done()
		return "", log("cancelled")
	})
	add("flood", func(context.Context) (string, error) { return strings.Repeat("water\n", 1<<20/6), nil })
	add("die", func(context.Context) (string, error) {
		fmt.Fprintln(os.Stderr, "out of compost")
		os.Exit(1)
		return "", nil
	})
	return server
}

func answer(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
