//go:build unix

package harness

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/threadls/threadls/internal/harness/mcpserver"
)

// MCPLog is where the servers of package mcpserver log their calls.
const MCPLog = "~/mcp.log"

// InstallMCP returns the path of a program that is the test binary, acting as an
// MCP server. It is slow to start, as real ones are.
func (w *World) InstallMCP() string {
	w.T.Helper()
	self, err := os.Executable()
	w.must(err)
	const program = "~/bin/mcp-server"
	w.Write(program, fmt.Sprintf("#!/bin/sh\nsleep 2\n%s=mcp exec '%s' '%s'\n", stageVariable, self, w.Path(MCPLog)))
	return w.Path(program)
}

// ServeMCP returns the address of an MCP server that lasts until the test ends.
func (w *World) ServeMCP() string {
	server := mcpserver.New(w.Path(MCPLog))
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	w.T.Cleanup(func() {
		w.StopDaemon() // Or its agent would open a stream again, for which Close waits.
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}

func beMCPServer() int {
	if err := mcpserver.New(os.Args[1]).Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}
