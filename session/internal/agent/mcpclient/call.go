package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/threadls/threadls/transcript"
)

// Call calls a tool, within the server's time limit. A server that was lost is
// started again first, but a call that may have reached it is never repeated.
func (c *Client) Call(ctx context.Context, tool string, arguments json.RawMessage) (*mcp.CallToolResult, error) {
	if c.link != nil && c.link.hasEnded() {
		c.lose(errors.New("it ended"))
	}
	if c.link == nil {
		if err := c.connect(ctx); err != nil {
			return nil, fmt.Errorf("the MCP server %s did not start again: %s", c.Name, c.Discreet(err.Error()))
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("it was cancelled at its time limit of %v", c.Timeout))
	defer cancel()
	result, err := c.link.call(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case isRefusal(err):
		return nil, errors.New(c.Discreet(err.Error()))
	}
	c.lose(err)
	return nil, fmt.Errorf("the MCP server %s was lost, so the call may or may not have taken effect", c.Name)
}

// call stops a program that does not take a cancellation, since a write to it heeds no context.
func (l *link) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-returned:
		case <-time.After(time.Second):
			l.close()
		}
	})()
	return l.CallTool(ctx, params)
}

// isRefusal reports whether the server, or HTTP on the way to it, refused just this call.
func isRefusal(err error) bool {
	return errors.As(err, new(*jsonrpc.Error)) && !errors.Is(err, mcp.ErrConnectionClosed) && !errors.Is(err, mcp.ErrSessionMissing)
}

func (l *link) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

func (c *Client) lose(err error) {
	cause := c.Discreet(c.link.fail(err).Error())
	c.link = nil
	c.host.Emit("", transcript.Notice{Text: fmt.Sprintf("The MCP server %s was lost, and is started again for the next call. The cause: %s", c.Name, cause)})
}
