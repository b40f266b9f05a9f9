// Package mcpclient connects to MCP servers: for the built-in agent, which calls
// their tools, and for the adapters whose agents say too little about them.
package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
)

// maxTools ends a list of tools that would never end.
const maxTools = 1000

// A Client uses one server. Its methods must not be called concurrently.
type Client struct {
	agent.Server
	Tools []*mcp.Tool // As of the first connection.

	launch agent.Launch
	host   agent.Host
	link   *link // Nil while there is no connection.
}

// A link is one connection, and for a program one process.
type link struct {
	*mcp.ClientSession
	pipe  *proc.Pipe // Nil for an address.
	web   *http.Client
	ended chan struct{}
}

// Connect connects to all of a launch's servers at once. It gives a notice for
// each that fails, and returns the rest, which the caller must close.
func Connect(ctx context.Context, launch agent.Launch, host agent.Host) []*Client {
	clients := make([]*Client, len(launch.Servers))
	var all sync.WaitGroup
	for i, s := range launch.Servers {
		all.Go(func() {
			c := &Client{Server: s, launch: launch, host: host}
			if err := c.connect(ctx); err == nil {
				clients[i] = c
			} else if ctx.Err() == nil {
				host.Emit("", s.Failed(err.Error()))
			}
		})
	}
	all.Wait()
	return slices.DeleteFunc(clients, func(c *Client) bool { return c == nil })
}

// Try is [Connect] for an agent that runs the servers itself. It closes them
// again, and returns those that work. With spell, which gives the agent's name
// for a tool, it also returns our names by the agent's.
func Try(ctx context.Context, launch agent.Launch, host agent.Host, spell func(server, tool string) string) (working []agent.Server, names map[string]string) {
	names = map[string]string{}
	for _, c := range Connect(ctx, launch, host) {
		c.Close()
		working = append(working, c.Server)
		for _, tool := range c.Tools {
			names[spell(c.Name, tool.Name)] = c.ToolName(tool.Name)
		}
	}
	return working, names
}

func (c *Client) connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, agent.ServerPatience, fmt.Errorf("it did not answer in %v", agent.ServerPatience))
	defer cancel()
	l := &link{ended: make(chan struct{})}
	transport, err := c.transport(l)
	if err != nil {
		return err
	}
	if l.pipe != nil { // A write to a program that does not read heeds no context.
		defer context.AfterFunc(ctx, func() { _ = l.pipe.Close() })()
	}
	client := mcp.NewClient(&mcp.Implementation{Name: version.Name, Version: version.Current}, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
	// With a later version the SDK opens with a request that older servers do not survive.
	if l.ClientSession, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: "2025-11-25"}); err == nil && c.Tools == nil {
		c.Tools, err = l.tools(ctx)
	}
	if err != nil {
		return l.fail(cmp.Or(context.Cause(ctx), err))
	}
	go func() {
		_ = l.Wait() // The next call reports it.
		close(l.ended)
	}()
	c.link = l
	return nil
}

func (c *Client) transport(l *link) (_ mcp.Transport, err error) {
	if c.URL != "" {
		l.web = c.launch.HTTPClient()
		web := *l.web
		web.Transport = withHeaders{web.Transport, c.Headers}
		return &mcp.StreamableClientTransport{Endpoint: c.URL, HTTPClient: &web, DisableStandaloneSSE: true}, nil
	}
	spec := proc.Spec{Argv: slices.Concat(c.launch.Wrapper, c.Command), Dir: c.launch.Cwd, Env: c.launch.Env, Owner: c.launch.Owner}
	for name, value := range c.Env {
		spec.Env = spec.Env.With(name, value)
	}
	l.pipe, err = proc.Open(spec)
	return &mcp.IOTransport{Reader: l.pipe, Writer: l.pipe}, err
}

func (l *link) tools(ctx context.Context) (tools []*mcp.Tool, err error) {
	if can := l.InitializeResult().Capabilities; can == nil || can.Tools == nil {
		return nil, nil
	}
	for tool, err := range l.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		if tools = append(tools, tool); len(tools) > maxTools {
			return nil, fmt.Errorf("it has more than the limit of %d tools", maxTools)
		}
	}
	return tools, nil
}

// fail closes the link, and adds to err what the program last said.
func (l *link) fail(err error) error {
	if l.close(); l.pipe != nil && l.pipe.LastWords() != "" {
		return errors.New(err.Error() + ". It said: " + l.pipe.LastWords())
	}
	return err
}

func (l *link) close() {
	if l.pipe != nil { // First, since the session would wait for its calls.
		_ = l.pipe.Close()
	}
	if l.ClientSession != nil {
		_ = l.Close()
	}
	if l.web != nil {
		l.web.CloseIdleConnections()
	}
}

// Close ends the connection, and the program with all that it started.
func (c *Client) Close() {
	if c.link != nil {
		c.link.close()
		c.link = nil
	}
}
