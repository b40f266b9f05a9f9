package client

import (
	"context"

	"go.lsp.dev/jsonrpc2"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/socket"
)

// Share tells the daemon, and every later one, of a buffer's state. It starts no daemon.
func (c *Client) Share(b socket.Buffer) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	if known := c.buffers[b.Path]; known == b || !known.Unsaved && !b.Unsaved {
		return
	}
	if delete(c.buffers, b.Path); b.Unsaved {
		c.buffers[b.Path] = b
	}
	if c.informed != nil {
		c.informed.share(b)
	}
}

func (c *Client) shareBuffers(l *link) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	c.informed = l
	for _, b := range c.buffers {
		l.share(b)
	}
}

// share ignores errors: the next link is sent everything.
func (l *link) share(b socket.Buffer) {
	_, _ = l.stream.Write(context.Background(), jsonrpc2.NewNotification(socket.NotifyBuffer, jsonx.MustMarshal(b)))
}
