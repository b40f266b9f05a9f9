// Package chore runs work in the background, so that a daemon that stops can wait for it.
package chore

import (
	"context"
	"sync"

	"github.com/threadls/threadls/internal/fault"
)

// A Group is all the background work of one store.
type Group struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	stopping context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// ErrStopping is what work gets that is refused or cut short by the end of its group.
var ErrStopping = fault.New(fault.Conflict, "the daemon is stopping; try again")

// NewGroup returns a group, which must be ended with [Group.Finish].
func NewGroup() *Group {
	g := new(Group)
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	g.stopping, g.stop = context.WithCancel(context.Background())
	return g
}

// Go begins work for which Finish waits. The caller must hold a lock that is taken between
// Stop and Finish, and must have seen under it that the group is not stopping, or that a turn is open.
func (g *Group) Go(work func()) { g.running.Go(work) }

// Context ends with [Group.Finish].
func (g *Group) Context() context.Context { return g.ctx }

// Stop announces the end: no new work is to be taken on.
func (g *Group) Stop() { g.stop() }

// Stopping reports whether [Group.Stop] has been called.
func (g *Group) Stopping() bool { return g.stopping.Err() != nil }

// UntilStop returns a context that ends with [Group.Stop].
func (g *Group) UntilStop() context.Context { return g.stopping }

// Finish cancels the work that is left, and waits for it.
func (g *Group) Finish() {
	g.cancel(ErrStopping)
	g.running.Wait()
}

// A Signal wakes one goroutine. Raising it never blocks, and is never missed.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise wakes the goroutine, now or when it next waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait returns false if ctx ended first.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
