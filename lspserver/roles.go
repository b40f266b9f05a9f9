package lspserver

import (
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

// This file keeps the user's decisions from any other process.

// introduce settles who the client is. Its hello can lower the role that the system
// gives it, but not raise it. It returns the part of the hello that counts.
func (c *connection) introduce(hello socket.Hello) socket.Hello {
	if c.isUser() && hello.For != nil {
		c.peer = *hello.For
	}
	c.caller = session.Caller{Name: hello.Name, Dir: hello.Dir, Env: hello.Env}
	if c.isUser() {
		c.daemon.sessions.Meet(c.caller)
		c.daemon.archive.Meet(c.caller)
		return hello
	}
	c.caller = c.daemon.sessions.Limit(c.caller, c.peer)
	hello.Upgrade, hello.Shows, hello.Place.Released, hello.Place.Diagnoses = false, false, nil, false
	return hello
}

func (c *connection) isUser() bool { return c.peer.Role == role.User }

// userOnly fails unless the client is the user's. action continues "only the user can".
func (c *connection) userOnly(action string) error {
	switch {
	case c.isUser():
		return nil
	case c.peer.Guest:
		return fault.New(fault.Denied, "only the user can %s, and what runs in an agent's terminal program counts as the agent's, even if you typed it; use another terminal or an editor", action)
	case c.peer.Role == role.Agent:
		return fault.New(fault.Denied, "only the user can %s, and this process was started by an agent, a gate or a hook; ask the user to do it", action)
	}
	return fault.New(fault.Denied, "only the user can %s, and the system does not show who started this process; try again from a terminal or an editor", action)
}

// permit fails if the client's role rules a command out, whatever its arguments.
func (c *connection) permit(id string, access command.Access) error {
	switch {
	case access != command.Anyone && access != command.WithinRights:
		return c.userOnly("run " + strings.TrimPrefix(id, command.Prefix))
	case c.caller.Env == nil: // Without a configuration, it would read what the user has excluded.
		return c.userOnly("be the daemon's first client")
	}
	return nil
}
