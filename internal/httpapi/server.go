// Package httpapi offers the commands over HTTP, on loopback.
//
// Each request has its own connection to the daemon. So it has no current
// session and no subscription but its own, a slow reader holds up only itself,
// and a command is cancelled when its caller goes.
package httpapi

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
)

// A Server listens on a loopback address.
type Server struct {
	URL   string `json:"url"`
	Token string `json:"token"` // Every request must bear it.

	listener net.Listener
	options  client.Options
}

// Listen binds HOST:PORT, where port 0 means any free one. An address that is
// not on loopback gives [fault.InvalidInput]. Commands will be run with options.
func Listen(address string, options client.Options) (*Server, error) {
	// The name is not looked up, since a resolver could send it anywhere.
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		address = "127.0.0.1:" + port
	}
	at, err := netip.ParseAddrPort(address)
	if err != nil || !at.Addr().IsLoopback() {
		return nil, fault.New(fault.InvalidInput, "%q is not a loopback address with a port, such as 127.0.0.1:8080", address)
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return nil, err
	}
	return &Server{URL: "http://" + listener.Addr().String(), Token: rand.Text(), listener: listener, options: options}, nil
}

// Serve answers requests until ctx ends, and then ends those that are open. Sessions go on.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:                      guard(s.Token, s.routes()),
		BaseContext:                  func(net.Listener) context.Context { return ctx },
		ConnContext:                  s.withPeer,
		ReadHeaderTimeout:            10 * time.Second,
		ReadTimeout:                  30 * time.Second, // It stops counting at the body's end.
		IdleTimeout:                  time.Minute,
		MaxHeaderBytes:               64 << 10,
		DisableGeneralOptionsHandler: true, // It would answer without the token.
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = server.Shutdown(grace) // Close deals with clients that do not read.
	return nil
}

// connect returns a client that lasts as long as a request's context.
func connect(ctx context.Context, options client.Options) *client.Client {
	options.For = new(peerOf(ctx))
	c := client.New(options)
	context.AfterFunc(ctx, c.Close)
	return c
}
