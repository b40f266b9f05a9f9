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
		c.informed.share(socket.NotifyBuffer, b)
	}
}

// Saved tells the daemon, if there is one, that the user has saved a file.
func (c *Client) Saved(path string) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	if c.informed != nil {
		c.informed.share(socket.NotifySaved, socket.Buffer{Path: path})
	}
}

func (c *Client) shareBuffers(l *link) {
	c.sharing.Lock()
	defer c.sharing.Unlock()
	c.informed = l
	for _, b := range c.buffers {
		l.share(socket.NotifyBuffer, b)
	}
}

// share ignores errors: the next link is sent everything.
func (l *link) share(method string, b socket.Buffer) {
	_, _ = l.stream.Write(context.Background(), jsonrpc2.NewNotification(method, jsonx.MustMarshal(b)))
}
