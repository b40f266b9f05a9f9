package client

import (
	"context"
	"errors"
	"syscall"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/self"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/version"
)

// patience is how long the holder of a store has to answer.
const patience = 5 * time.Second

// connect returns the live link, or makes one. With start, it starts a daemon if there is none.
func (c *Client) connect(start bool) (*link, error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	if l := c.link; l != nil && l.usable() {
		return l, nil
	} else if l != nil {
		select { // Its last events must be counted before we ask for what follows them.
		case <-l.ended:
		case <-ctx.Done():
			return nil, fault.New(fault.StoreFailed, "the daemon is still stopping; try again")
		}
	}
	store, err := c.options.Env.StoreDir()
	if err != nil {
		return nil, fault.New(fault.StoreFailed, "%w", err)
	}
	// After a downgrade our own program starts an older daemon, which must not be asked to make way for ever.
	const mostTakeovers = 3
	spawned := 0
	for delay := time.Duration(0); ; delay = min(2*delay+2*time.Millisecond, 100*time.Millisecond) {
		l, err := c.dial(ctx, store, start && spawned < mostTakeovers)
		if err == nil {
			c.link = l
			c.shareBuffers(l)
			go c.serve(l)
			return l, nil
		}
		holder, held := socket.HolderOf(store)
		switch {
		case fault.CodeOf(err) != "":
			return nil, err
		case held && errors.Is(err, syscall.EPERM):
			return nil, fault.New(fault.Denied, "the daemon cannot be reached from inside a sandbox (%w); run this outside it, or use the tools of `threadls mcp`", err)
		case ctx.Err() != nil && held:
			return nil, fault.New(fault.StoreFailed, "the store %s is held by %v, which does not answer; end that process, or set THREADLS_HOME to another store", store, holder)
		case ctx.Err() != nil:
			return nil, fault.New(fault.StoreFailed, "cannot reach a daemon for the store %s: %w", store, err)
		case !held && !start:
			return nil, ErrNoDaemon
		case !held:
			spawned++
			if err := c.spawn(ctx, store); err != nil && ctx.Err() == nil {
				return nil, fault.New(fault.StoreFailed, "cannot start the daemon: %w", err)
			}
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

func (c *Client) spawn(ctx context.Context, store string) (err error) {
	program := c.options.Program
	if program == "" {
		if program, err = self.Find(store, c.options.Env); err != nil {
			return err
		}
	}
	return socket.Spawn(ctx, program, store, c.options.Env)
}

func (c *Client) dial(ctx context.Context, store string, upgrade bool) (*link, error) {
	conn, err := socket.Dial(store)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	l := newLink(rpc.NewStream(conn))
	hello := socket.Hello{
		Protocol: socket.Protocol, Version: version.Current, Program: self.Path(), Name: c.options.Name, Dir: c.options.Dir, Env: c.options.Env,
		Events: c.options.Notify != nil, Feed: c.options.Feed, Shows: c.options.Shows, Upgrade: upgrade, Place: c.currentPlace(), For: c.options.For,
	}
	if l.welcome, err = greet(ctx, l.stream, hello); err == nil && hello.Feed != socket.FeedEvents && !l.welcome.Items {
		err = fault.New(fault.Unsupported, "the running daemon (%v) is too old to show a chat; this threadls takes over once its sessions are idle, or after `threadls daemon stop`", l.welcome.Holder)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return l, nil
}

func greet(ctx context.Context, stream *rpc.Stream, hello socket.Hello) (welcome socket.Welcome, err error) {
	if _, err := stream.Write(ctx, jsonrpc2.NewCall(jsonrpc2.NewNumberID(0), socket.MethodHello, jsonx.MustMarshal(hello))); err != nil {
		return welcome, err
	}
	message, _, err := stream.Read(ctx)
	if err != nil {
		return welcome, err
	}
	reply, ok := message.(*jsonrpc2.Response)
	if ok && reply.Err() != nil {
		return welcome, rpc.FromWire(reply.Err())
	}
	if !ok || jsonx.Unmarshal(reply.Result(), &welcome) != nil || welcome.Yielding {
		return welcome, errors.New("the daemon is leaving")
	}
	return welcome, nil
}

func (c *Client) serve(l *link) {
	defer context.AfterFunc(c.ctx, func() { _ = l.stream.Close() })()
	l.read(func(method string, params []byte) { c.notified(l, method, params) })
	if c.options.Notify != nil {
		c.reconnect(l)
	}
}
