package httpapi

import (
	"context"
	"net"
	"sync"

	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/socket"
)

// A request has the role of the process that sent it, so that an agent gains nothing by finding the token.

type peerKey struct{}

// withPeer has a connection judged when its first command is run, and so only once it has shown the token.
func (s *Server) withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, sync.OnceValue(func() role.Peer {
		store, _ := s.options.Env.StoreDir() // The command reports that.
		daemon, _ := socket.HolderOf(store)
		return role.NewJudge(store, daemon.PID).Loopback(conn.(*net.TCPConn))
	}))
}

func peerOf(request context.Context) role.Peer { return request.Value(peerKey{}).(func() role.Peer)() }
