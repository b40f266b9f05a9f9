package lspserver

import (
	"context"
	"errors"
	"maps"
	"net"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// A connection is the daemon's side of one client.
type connection struct {
	daemon    *daemon
	socket    *net.UnixConn
	rpc       *rpc.Peer
	touched   chan struct{} // The client has yet to hear that files may have changed.
	diagnoses atomic.Bool   // It reports diagnostics.
	paging    sync.RWMutex  // Held from reading a page of items until it has been sent.

	// Set by hello, which precedes every command.
	peer    role.Peer
	caller  session.Caller
	program string // The client's threadls.
	events  bool
	feed    socket.Feed
	shows   bool

	passive atomic.Bool // It would have started no daemon, as a status line that polls, and so keeps none alive.

	mu        sync.Mutex
	welcomed  <-chan struct{} // Closed once hello has been answered. Nil before it.
	current   string          // The session that commands default to.
	serial    int
	following map[string]*following // By session id.
	released  map[*session.Session]struct{}
	buffers   map[string]buffer // The unsaved ones, by real path.
}

// following is a subscription that is being relayed.
type following struct {
	start  socket.Position
	cancel context.CancelFunc
	done   chan struct{}
}

func newConnection(d *daemon, conn *net.UnixConn) *connection {
	return &connection{
		daemon: d, socket: conn, rpc: rpc.NewPeer(conn, d.logger), touched: make(chan struct{}, 1),
		following: map[string]*following{}, released: map[*session.Session]struct{}{}, buffers: map[string]buffer{},
	}
}

// serve returns when the client has gone.
func (c *connection) serve() {
	c.peer = c.daemon.identify(c.socket)
	c.rpc.Go(c.handle)
	<-c.rpc.Context().Done()
	_ = c.socket.Close() // That frees any writer that the client has left blocked.
	c.mu.Lock()
	released := slices.Collect(maps.Keys(c.released))
	c.mu.Unlock()
	for _, s := range released {
		_ = s.Reclaim() // The next prompt reports whatever is wrong.
	}
}

func (c *connection) handle(ctx context.Context, r rpc.Request) (any, error) {
	switch greeted := c.welcomed != nil; {
	case greeted && c.isUser() && r.Method == socket.NotifyBuffer:
		c.noteBuffer(jsonx.Peek[socket.Buffer](r.Params))
		return nil, nil
	case greeted && c.isUser() && r.Method == socket.NotifySaved:
		c.daemon.sessions.Workspaces.Saved(realPath(jsonx.Peek[socket.Buffer](r.Params).Path))
		return nil, nil
	case !r.IsCall:
		return nil, nil
	case !greeted && r.Method == socket.MethodHello:
		return c.hello(r)
	case !greeted && r.Method == socket.MethodHook:
		return c.hook(ctx, r)
	case !greeted:
		return nil, jsonrpc2.NewError(jsonrpc2.ServerNotInitialized, "the first request must be "+socket.MethodHello)
	case r.Method == protocol.MethodWorkspaceExecuteCommand:
		return c.execute(ctx, r)
	case r.Method == socket.MethodStop:
		err := c.userOnly("stop the daemon")
		if err == nil {
			c.daemon.stop(errors.New("a client asked"))
		}
		return nil, err
	}
	return nil, jsonrpc2.Errorf(jsonrpc2.MethodNotFound, "the daemon (threadls %s) does not implement %q", version.Current, r.Method)
}

func (c *connection) hello(r rpc.Request) (socket.Welcome, error) {
	d := c.daemon
	var hello socket.Hello
	if err := jsonx.Unmarshal(r.Params, &hello); err != nil || hello.Protocol < 1 {
		return socket.Welcome{}, jsonrpc2.NewError(jsonrpc2.InvalidParams, "the hello is malformed")
	}
	hello = c.introduce(hello)
	welcome := socket.Welcome{Holder: socket.Self(), Role: c.peer.Role, Items: true, Protocol: socket.Protocol, Clients: len(d.connected()) - 1, Working: d.sessions.HasWork(), Goroutines: runtime.NumGoroutine()}
	if hello.Upgrade && version.OlderThan(hello.Version) {
		d.stopUnlessWorking(errors.New("a newer threadls connected"))
	}
	if welcome.Yielding = d.ctx.Err() != nil; welcome.Yielding {
		return welcome, nil
	}
	if hello.Protocol != socket.Protocol {
		return welcome, fault.New(fault.Unsupported, "threadls %s cannot talk to the running daemon (%v); run `threadls daemon stop` with that version once its sessions are idle", hello.Version, welcome.Holder)
	}
	c.passive.Store(!hello.Upgrade && !hello.Events)
	c.events, c.feed, c.shows = hello.Events, hello.Feed, hello.Shows
	c.mu.Lock()
	c.welcomed, c.current = r.Replied, hello.Place.Current
	c.mu.Unlock()
	c.diagnoses.Store(hello.Place.Diagnoses)
	if c.isUser() {
		_ = d.library.Include(c.caller) // The commands that need the configuration report its faults.
		c.program = hello.Program
		if version.OlderThan(hello.Version) { // Our own program may be deleted while we still have work.
			d.connector.Link(c.program)
		}
		d.connector.Mend(c.program, c.caller.Env)
		d.firstHello.Do(func() { d.finishDeletes(c.caller) })
	}
	if c.events {
		watch, watchLimits := d.library.Watch(), d.sessions.Meters.Watch()
		go func() {
			<-r.Replied
			go watchLimits(c.rpc.Context(), c.limitsChanged)
			watch(c.rpc.Context(), c.sessionChanged)
		}()
		go func() {
			<-r.Replied
			go c.watchTouches()
			c.watchIndexing()
		}()
		c.carryOn(hello.Place, r.Replied)
	}
	return welcome, nil
}

func (c *connection) limitsChanged(warning string) {
	limits := c.daemon.library.KnownLimits(c.caller)
	limits.Warning = warning
	_ = c.rpc.Notify(command.NotifyLimits, limits) // If the client has gone, serve will notice.
}

// watchIndexing ignores errors: if the client has gone, serve will notice.
func (c *connection) watchIndexing() {
	var tell func(string)
	if c.shows {
		tell = func(notice string) {
			_ = c.rpc.Notify(protocol.MethodWindowShowMessage, protocol.ShowMessageParams{Type: protocol.MessageTypeInfo, Message: notice})
		}
	}
	c.daemon.library.WatchIndexing(c.rpc.Context(), func(p wire.Progress) { _ = c.rpc.Notify(command.NotifyIndexing, p) }, tell)
}

func (c *connection) sessionChanged(s transcript.Session) error {
	return c.rpc.Notify(command.NotifySessionChanged, command.SessionResult{Session: s})
}

// carryOn continues the subscriptions that the client had with an earlier daemon.
func (c *connection) carryOn(place socket.Place, welcomed <-chan struct{}) {
	for _, id := range place.Released {
		if s, err := c.daemon.library.Find(id); err == nil && s.ReleaseAgain(c.caller) == nil { // If it has been prompted meanwhile, it is too late.
			c.holdReleased(s)
		}
	}
	for id, position := range place.Following {
		c.serial = max(c.serial, position.Serial)
		s, err := c.daemon.library.Find(id)
		var sub wire.Subscription
		if err == nil {
			sub, _, err = s.Subscribe(&position.AfterSeq, position.Epoch)
		}
		if err == nil {
			c.relay(id, sub, position, welcomed)
			continue
		}
		go func() {
			<-welcomed
			c.lostTrack(id, err)
		}()
	}
}

// holdReleased has a session's release last for as long as this client stays.
func (c *connection) holdReleased(s *session.Session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released[s] = struct{}{}
}

// lostTrack tells the client that a subscription has ended against its will.
func (c *connection) lostTrack(id string, cause error) {
	c.daemon.logger.Warn("a subscription failed", zap.String("session", id), zap.Error(cause))
	_ = c.sessionChanged(transcript.Session{ID: id, Status: transcript.StatusBroken, Error: "its events can no longer be followed: " + cause.Error()})
}

// follow subscribes the client to a session. Events begin once replied is closed.
func (c *connection) follow(s *session.Session, after *int64, epoch int, replied <-chan struct{}) (transcript.Session, error) {
	sub, info, err := s.Subscribe(after, epoch)
	if err != nil {
		return info, err
	}
	c.unfollow(s.ID())
	c.serial++
	position := socket.Position{Serial: c.serial, AfterSeq: info.LastSeq, Epoch: info.Epoch}
	if after != nil {
		position.AfterSeq = *after
	}
	c.relay(s.ID(), sub, position, replied)
	c.setCurrent(s.ID())
	return info, nil
}

func (c *connection) relay(id string, sub wire.Subscription, start socket.Position, begin <-chan struct{}) {
	ctx, cancel := context.WithCancel(c.rpc.Context())
	f := &following{start, cancel, make(chan struct{})}
	c.mu.Lock()
	c.following[id] = f
	c.mu.Unlock()
	if !c.events { // It only wants replies.
		cancel()
	}
	go func() {
		defer close(f.done)
		defer cancel()
		<-begin
		if err := c.run(ctx, sub); err != nil && ctx.Err() == nil {
			c.lostTrack(id, err)
		}
	}()
}

// run sends what the client wants of a subscription.
func (c *connection) run(ctx context.Context, sub wire.Subscription) error {
	switch c.feed {
	case socket.FeedItems:
		return sub.RunItems(ctx, nil, c.sendItems)
	case socket.FeedBoth:
		return sub.RunItems(ctx, sink{c.rpc}, c.sendItems)
	}
	return sub.Run(ctx, sink{c.rpc})
}

func (c *connection) sendItems(u view.Update) error {
	c.paging.RLock()
	defer c.paging.RUnlock()
	return c.rpc.Notify(command.NotifyItems, u)
}

func (c *connection) follows(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.following[id] != nil
}

// unfollow returns once no more of the session's events will be sent.
func (c *connection) unfollow(id string) {
	c.mu.Lock()
	f := c.following[id]
	delete(c.following, id)
	c.mu.Unlock()
	if f != nil {
		f.cancel()
		<-f.done
	}
}

func (c *connection) setCurrent(id string) {
	c.mu.Lock()
	c.current = id
	c.mu.Unlock()
	c.sendPlace()
}

func (c *connection) sendPlace() {
	c.mu.Lock()
	place := socket.Place{Current: c.current, Diagnoses: c.diagnoses.Load(), Following: map[string]socket.Position{}}
	for id, f := range c.following {
		place.Following[id] = f.start
	}
	for s := range c.released {
		place.Released = append(place.Released, s.ID())
	}
	c.mu.Unlock()
	_ = c.rpc.Notify(socket.NotifyPlace, place) // If the client has gone, serve will notice.
}

// sayGoodbye returns once the client has been sent the last events of the closing sessions.
func (c *connection) sayGoodbye() {
	c.mu.Lock()
	welcomed, following := c.welcomed, slices.Collect(maps.Values(c.following))
	c.mu.Unlock()
	if welcomed == nil {
		return
	}
	<-welcomed
	_ = c.rpc.Notify(socket.NotifyStopping, command.Empty{})
	for _, f := range following {
		<-f.done
	}
}

type sink struct{ rpc *rpc.Peer }

func (s sink) Event(e transcript.Event) error { return s.rpc.Notify(command.NotifyEvent, e) }
func (s sink) Delta(d transcript.Delta) error { return s.rpc.Notify(command.NotifyDelta, d) }
