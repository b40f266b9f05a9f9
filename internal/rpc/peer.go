package rpc

import (
	"context"
	"encoding/json"
	"io"
	"runtime"
	"sync"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
)

// A Request is a call or a notification from the other end.
type Request struct {
	Method string
	Params json.RawMessage
	IsCall bool
	// Async lets later messages be handled while this one still is. Until it is
	// called, at most once, messages are handled one at a time and in order.
	Async func()
	// Replied is closed once the reply has been written. What waits for it
	// cannot overtake the reply.
	Replied <-chan struct{}
}

// A Handler answers a request. ctx ends when the other end cancels it or goes away.
type Handler func(ctx context.Context, r Request) (any, error)

// A Peer is our end of one connection.
type Peer struct {
	conn   jsonrpc2.Conn
	logger *zap.Logger
	ctx    context.Context

	mu      sync.Mutex
	cancels map[jsonrpc2.ID]context.CancelFunc
}

type codec struct{}

func (codec) Marshal(v any) ([]byte, error) {
	data, err := jsonx.Marshal(v)
	if len(data) >= MaxMessage/8 { // The frame can then take the place of the encoder's buffers, which are twice as large.
		runtime.GC()
	}
	return data, err
}

func (codec) Unmarshal(data []byte, v any) error { return jsonx.Unmarshal(data, v) }

// NewPeer prepares to serve conn. Nothing is read until [Peer.Go].
func NewPeer(conn io.ReadWriteCloser, logger *zap.Logger) *Peer {
	stream := NewStream(conn)
	p := &Peer{conn: jsonrpc2.NewConn(stream, jsonrpc2.WithCodec(codec{})), logger: logger, cancels: map[jsonrpc2.ID]context.CancelFunc{}}
	p.ctx, stream.ended = context.WithCancelCause(context.Background())
	return p
}

// Context ends when the other end has stopped sending. Its cause says why.
func (p *Peer) Context() context.Context { return p.ctx }

// Notify sends a notification. It blocks for as long as the other end does not read.
func (p *Peer) Notify(method string, params any) error {
	return p.conn.Notify(context.Background(), method, params)
}

// Call makes a request of the other end. A handler must call [Request.Async] first.
func (p *Peer) Call(ctx context.Context, method string, params, result any) error {
	_, err := p.conn.Call(ctx, method, params, result)
	return FromWire(err)
}

// Go starts to pass messages to handle. A panic or an error costs only its own message.
func (p *Peer) Go(handle Handler) {
	// The library recycles the context that it passes, so nothing may be derived from it.
	p.conn.Go(context.Background(), func(pooled context.Context, in *jsonrpc2.Request) (any, error) {
		r := Request{Method: in.Method(), Params: json.RawMessage(in.Params()), IsCall: in.IsCall(), Replied: pooled.Done()}
		r.Async = func() { jsonrpc2.Async(pooled) }
		if r.IsCall {
			ctx, done := p.begin(in.ID())
			defer done()
			result, err := p.guard(ctx, r, handle)
			return result, toWire(err)
		}
		if r.Method == protocol.MethodCancelRequest {
			p.cancel(r.Params)
		} else if _, err := p.guard(p.ctx, r, handle); err != nil {
			p.logger.Warn("dropped a notification", zap.String("method", r.Method), zap.Error(err))
		}
		return nil, nil
	})
}

func (p *Peer) guard(ctx context.Context, r Request, handle Handler) (result any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.logger.Error("a handler panicked", zap.String("method", r.Method), zap.Any("cause", cause), zap.Stack("stack"))
			result, err = nil, jsonrpc2.Errorf(jsonrpc2.InternalError, "a bug in threadls: %v", cause)
		}
	}()
	return handle(ctx, r)
}

func (p *Peer) begin(id jsonrpc2.ID) (ctx context.Context, done func()) {
	ctx, cancel := context.WithCancel(p.ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cancels[id] = cancel
	return ctx, func() {
		cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.cancels, id)
	}
}

func (p *Peer) cancel(params []byte) {
	var id jsonrpc2.ID
	switch given := jsonx.Peek[map[string]any](params)["id"].(type) {
	case string:
		id = jsonrpc2.NewStringID(given)
	case float64:
		id = jsonrpc2.NewNumberID(int64(given))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if cancel := p.cancels[id]; cancel != nil {
		cancel()
	}
}
