package lspserver

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/self"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/archive"
	"github.com/threadls/threadls/session/attempts"
	"github.com/threadls/threadls/session/connect"
	"github.com/threadls/threadls/session/errand"
	"github.com/threadls/threadls/session/library"
)

// DaemonOptions describe a daemon.
type DaemonOptions struct {
	Store       string        // The store's folder.
	IdleTimeout time.Duration // It leaves after this long with no client and no work.
	Guests      *role.Guests  // It gets the programs whose hooks report.
	// Locked is called once the store is ours, and returns the logger, and what says who has made a connection.
	Locked func() (*zap.Logger, func(*net.UnixConn) role.Peer)
	// Ready is called once clients can connect.
	Ready func()
}

// Daemon holds a store and serves its clients, until ctx ends, a client stops
// it, or it has been idle for long enough. It leaves no process running. It fails
// at once if the store has a daemon.
func Daemon(ctx context.Context, options DaemonOptions) error {
	unlock, err := socket.Lock(options.Store)
	if errors.Is(err, socket.ErrHeld) {
		return err
	} else if err != nil {
		return fault.OfStore(err)
	}
	d := &daemon{store: options.Store, guests: options.Guests, connections: map[*connection]struct{}{}, lastActive: time.Now()}
	d.logger, d.identify = options.Locked()
	// Clients take the end of their connection to mean that the store is free.
	defer d.disconnectAll()
	defer unlock()
	if d.sessions, err = session.Open(options.Store, d, d.logger); err != nil {
		return err
	}
	d.library, d.errands = library.New(d.sessions), errand.NewDispatcher(d.sessions)
	d.attempts, d.archive = attempts.New(d.library), archive.New(d.library)
	d.connector = connect.New(d.sessions)
	d.connector.Relink(self.Path())
	listener, err := socket.Listen(options.Store)
	if err != nil {
		return err
	}
	d.ctx, d.stop = context.WithCancelCause(ctx)
	d.closed, d.markClosed = context.WithCancel(context.Background())
	d.logger.Info("started", zap.String("version", version.Current))
	options.Ready()
	d.commands.Go(func() { d.archive.Run(d.ctx) })
	go d.leaveWhenIdle(options.IdleTimeout)
	context.AfterFunc(d.ctx, func() { _ = listener.Close() })
	d.accept(listener)

	d.logger.Info("stopping", zap.NamedError("because", context.Cause(d.ctx)))
	d.shutDown()
	return nil
}

type daemon struct {
	store     string
	sessions  *session.Manager
	library   *library.Library
	errands   *errand.Dispatcher
	attempts  *attempts.Groups
	archive   *archive.Service
	connector *connect.Service
	guests    *role.Guests
	identify  func(*net.UnixConn) role.Peer
	logger    *zap.Logger
	ctx       context.Context // Ends when the daemon is to stop.
	stop      context.CancelCauseFunc

	closed     context.Context // Ends once the sessions are closed, and cancels every command.
	markClosed context.CancelFunc
	commands   sync.WaitGroup // Those that are under way.
	firstHello sync.Once

	// commanding is held for reading by every command that can begin work, so
	// that none begins between finding the daemon idle and stopping it.
	commanding sync.RWMutex

	bufferSerial atomic.Int64

	mu          sync.Mutex
	connections map[*connection]struct{}
	lastActive  time.Time
}

func (d *daemon) accept(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // Most likely out of descriptors, which passes.
			d.logger.Warn("cannot accept a client", zap.Error(err))
			time.Sleep(100 * time.Millisecond)
			continue
		}
		c := newConnection(d, conn)
		d.mu.Lock()
		d.connections[c] = struct{}{}
		d.mu.Unlock()
		go func() {
			c.serve()
			d.mu.Lock()
			defer d.mu.Unlock()
			if delete(d.connections, c); !c.passive.Load() {
				d.lastActive = time.Now()
			}
		}()
	}
}

func (d *daemon) connected() []*connection {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.connections))
}

func (d *daemon) leaveWhenIdle(timeout time.Duration) {
	ticker := time.NewTicker(timeout / 15)
	defer ticker.Stop()
	for {
		select {
		case <-d.ctx.Done():
			return
		case <-ticker.C:
		}
		working := d.sessions.HasWork()
		d.mu.Lock()
		if working || len(d.connections) > 0 {
			d.lastActive = time.Now()
		}
		idle := time.Since(d.lastActive) >= timeout
		d.mu.Unlock()
		if idle {
			d.stopUnlessWorking(errors.New("it was idle"))
		}
	}
}

func (d *daemon) stopUnlessWorking(cause error) {
	if !d.commanding.TryLock() { // To wait would hold up every other client.
		return
	}
	defer d.commanding.Unlock()
	if !d.sessions.HasWork() {
		d.stop(cause)
	}
}

var errStopping = fault.New(fault.Conflict, "the daemon is stopping; try again")

// admit counts a command as under way until done is called, unless the daemon is stopping.
func (d *daemon) admit(ctx context.Context) (_ context.Context, done func(), err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ctx.Err() != nil {
		return nil, nil, errStopping
	}
	d.commands.Add(1)
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(d.closed, cancel)
	return ctx, func() {
		forget()
		cancel()
		d.commands.Done()
	}, nil
}

// shutDown ends the work, and gives clients a moment to hear how it ended.
func (d *daemon) shutDown() {
	var told sync.WaitGroup
	for _, c := range d.connected() {
		told.Go(c.sayGoodbye)
	}
	d.sessions.Close()
	d.markClosed()
	for _, c := range d.connected() {
		_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	}
	told.Wait()
	d.awaitCommands()
}

// awaitCommands keeps a command from writing to the store, or leaving a process, after
// we have let go. One that is stuck in the file system must not hold the store for ever.
func (d *daemon) awaitCommands() {
	ended := make(chan struct{})
	go func() {
		d.commands.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(15 * time.Second):
		d.logger.Warn("left a command unfinished")
	}
}

func (d *daemon) disconnectAll() {
	for _, c := range d.connected() {
		_ = c.socket.Close()
	}
}
