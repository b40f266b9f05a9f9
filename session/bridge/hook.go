// Package bridge carries the hooks of an agent's own terminal program to its session. It has two halves, which run
// in different processes: [Hook] is the program that the agent runs, and [Receive] is the daemon's end.
//
// The package must not know of any one agent, or of how a turn runs.
package bridge

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"time"

	"go.lsp.dev/jsonrpc2"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/process"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/self"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agents"
	"github.com/threadls/threadls/session/internal/chore"
)

// Hook is the hook of an agent's own terminal program. It returns what that must print, which is mostly
// nothing, and never fails: whatever is wrong with threadls, the agent goes on. ctx ends when the agent ends the hook.
func Hook(ctx context.Context, protocol string, input []byte, env environ.Env) string {
	driver, ok := agents.Drivers()[protocol].(agent.Reporter)
	if !ok || env.Get(environ.AgentTag) != "" { // An agent that threadls has launched reports in another way.
		return ""
	}
	signal := driver.Hear(input, env)
	store, err := env.StoreDir()
	if signal.Kind == agent.Nothing || err != nil {
		return ""
	}
	h := &hook{store: store, signal: signal, env: env, message: socket.Hook{Agent: protocol, Input: input, Env: env, Program: programOf(driver, env)}}
	output, err := h.ask(ctx)
	if h.message.Program.PID != 0 { // After the daemon, whose first start says how to mark it.
		role.MarkGuest(store, h.message.Program.PID)
	}
	if err == nil || ctx.Err() != nil {
		return output
	}
	return printed(driver.Word(signal, h.decideAlone(ctx)))
}

func printed(output any) string {
	if output == nil {
		return ""
	}
	return string(jsonx.MustMarshal(output))
}

// programOf returns the process that has run this hook, perhaps through some shells.
func programOf(driver agent.Reporter, env environ.Env) process.Identity {
	const mostShells = 4
	for pid, shells := os.Getppid(), 0; shells <= mostShells; shells++ {
		p, err := process.Lookup(pid)
		if err != nil {
			break
		} else if driver.RunsHooks(p, env) {
			return p.Identity
		}
		pid = p.Parent
	}
	return process.Identity{}
}

// A hook is the state of [Hook].
type hook struct {
	store   string
	signal  agent.Signal
	env     environ.Env
	message socket.Hook
}

var errOverdue = errors.New("the daemon has not answered in time")

// ask returns the daemon's answer. It starts a daemon if there is none, and another if that dies meanwhile.
func (h *hook) ask(ctx context.Context) (output string, err error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	alive := chore.NewSignal()
	go h.bePatient(ctx, alive, giveUp)
	for attempts, answered := 0, false; attempts < 2 && !answered && ctx.Err() == nil; attempts++ {
		output, answered, err = h.exchange(ctx, alive)
	}
	if overdue := socket.OverdueFile(h.store); errors.Is(context.Cause(ctx), errOverdue) && err != nil {
		_ = os.WriteFile(overdue, nil, 0o600)
	} else {
		_ = os.Remove(overdue)
	}
	return output, err
}

// bePatient gives up when the daemon has been silent for too long. It does so sooner while that has been failing other hooks.
func (h *hook) bePatient(ctx context.Context, alive chore.Signal, giveUp context.CancelCauseFunc) {
	limit := sync.OnceValue(func() time.Duration { return patienceOf(h.env) })
	const shares = 6
	for silent := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-alive:
			silent = 0
			continue
		case <-time.After(socket.Pulse):
			silent += socket.Pulse
		}
		overdue, err := os.Stat(socket.OverdueFile(h.store))
		_, held := socket.HolderOf(h.store)
		if failing := err == nil && held && time.Since(overdue.ModTime()) < time.Minute; silent >= limit() || failing && silent > limit()/shares {
			giveUp(errOverdue)
			return
		}
	}
}

// exchange makes the request once. It has been answered unless the daemon has gone.
func (h *hook) exchange(ctx context.Context, alive chore.Signal) (output string, answered bool, err error) {
	conn, err := h.dial(ctx)
	if err != nil {
		return "", true, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request, void, err := socket.Issue(h.store, h.message)
	if err != nil {
		return "", true, err
	}
	defer void()
	stream := rpc.NewStream(conn)
	if _, err := stream.Write(ctx, jsonrpc2.NewCall(jsonrpc2.NewNumberID(0), socket.MethodHook, jsonx.MustMarshal(request))); err != nil {
		return "", false, err
	}
	for {
		message, _, err := stream.Read(ctx)
		if err != nil {
			return "", false, err
		}
		if reply, ok := message.(*jsonrpc2.Response); ok {
			return jsonx.Peek[socket.HookReply](reply.Result()).Output, true, reply.Err()
		}
		alive.Raise()
	}
}

func (h *hook) dial(ctx context.Context) (*net.UnixConn, error) {
	for spawned := false; ; time.Sleep(5 * time.Millisecond) {
		conn, err := socket.Dial(h.store)
		if err == nil || ctx.Err() != nil || errors.Is(err, fs.ErrPermission) {
			return conn, err
		}
		if _, held := socket.HolderOf(h.store); held { // It is about to listen, or to leave.
			continue
		} else if spawned || h.signal.Kind == agent.Left {
			return nil, err
		}
		program, err := self.Find(h.store, h.env)
		if spawned = true; err == nil {
			err = socket.Spawn(ctx, program, h.store, h.env)
		}
		if err != nil {
			return nil, err
		}
	}
}
