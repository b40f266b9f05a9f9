package client

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/socket"
)

// A link is one connection to one daemon. It does not use [jsonrpc2.Conn],
// which hands replies to other goroutines and so loses their order among the
// notifications.
type link struct {
	stream   *rpc.Stream
	welcome  socket.Welcome
	since    time.Time
	stopping atomic.Bool   // The daemon has said that it is leaving.
	broken   atomic.Bool   // A read or a write has failed.
	ended    chan struct{} // Closed when all that arrived has been handled.

	sending sync.RWMutex // Read-locked until it is known whether a call went out.

	mu      sync.Mutex
	lastID  int64
	waiting map[jsonrpc2.ID]func(Reply) // Nil once reading has ended.
}

func newLink(stream *rpc.Stream) *link {
	return &link{stream: stream, since: time.Now(), ended: make(chan struct{}), waiting: map[jsonrpc2.ID]func(Reply){}}
}

func (l *link) usable() bool { return !l.stopping.Load() && !l.broken.Load() }

var (
	errNotSent = fault.New(fault.StoreFailed, "the daemon went away before it got the command; try again")
	errLost    = fault.New(fault.StoreFailed, "the daemon went away before it answered, so the command may or may not have taken effect; a prompt with a requestId is safe to repeat")
)

// send returns errNotSent, or else done will be called.
func (l *link) send(method string, params json.RawMessage, done func(Reply)) (cancel func(), err error) {
	l.sending.RLock()
	defer l.sending.RUnlock()
	l.mu.Lock()
	if l.waiting == nil {
		l.mu.Unlock()
		return nil, errNotSent
	}
	l.lastID++
	number := l.lastID
	id := jsonrpc2.NewNumberID(number)
	l.waiting[id] = done
	l.mu.Unlock()

	if _, err := l.stream.Write(context.Background(), jsonrpc2.NewCall(id, method, jsonrpc2.RawMessage(params))); err != nil {
		if l.broken.Store(true); l.take(id) != nil {
			return nil, errNotSent
		}
	}
	return func() {
		params := jsonx.MustMarshal(map[string]int64{"id": number})
		_, _ = l.stream.Write(context.Background(), jsonrpc2.NewNotification(protocol.MethodCancelRequest, params))
	}, nil
}

func (l *link) take(id jsonrpc2.ID) func(Reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	done := l.waiting[id]
	delete(l.waiting, id)
	return done
}

func (l *link) read(notified func(method string, params []byte)) {
	for {
		message, _, err := l.stream.Read(context.Background())
		if err != nil {
			break
		}
		switch m := message.(type) {
		case *jsonrpc2.Notification:
			notified(m.Method(), m.Params())
		case *jsonrpc2.Response:
			if done := l.take(m.ID()); done != nil {
				done(Reply{json.RawMessage(m.Result()), rpc.FromWire(m.Err())})
			}
		}
	}
	_ = l.stream.Close()
	l.broken.Store(true)
	l.sending.Lock() // A call whose write fails is not lost, and can be sent again.
	l.mu.Lock()
	unanswered := l.waiting
	l.waiting = nil
	l.mu.Unlock()
	l.sending.Unlock()
	close(l.ended)
	for _, done := range unanswered {
		go done(Reply{Err: errLost})
	}
}
