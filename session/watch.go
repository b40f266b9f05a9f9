package session

import (
	"context"
	"sync"

	"github.com/threadls/threadls/transcript"
)

// A Watcher hears of changes to any session, such as a list or a status line
// would show. If it is slow, it gets only the latest state of each.
type Watcher struct {
	wake signal

	mu      sync.Mutex
	changed []transcript.Session // At most one for each session.
	manager *Manager
}

// Watch begins to collect changes. The caller must call [Watcher.Run].
func (m *Manager) Watch() *Watcher {
	w := &Watcher{wake: newSignal(), manager: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers[w] = struct{}{}
	return w
}

// Run passes on changes until ctx ends or send fails.
func (w *Watcher) Run(ctx context.Context, send func(transcript.Session) error) {
	defer func() {
		w.manager.mu.Lock()
		defer w.manager.mu.Unlock()
		delete(w.manager.watchers, w)
	}()
	for w.wake.wait(ctx) {
		w.mu.Lock()
		changed := w.changed
		w.changed = nil
		w.mu.Unlock()
		for _, info := range changed {
			if send(info) != nil {
				return
			}
		}
	}
}

func (m *Manager) announce(info transcript.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for w := range m.watchers {
		w.note(info)
	}
}

func (w *Watcher) note(info transcript.Session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.wake.raise()
	for i := range w.changed {
		if w.changed[i].ID == info.ID {
			w.changed[i] = info
			return
		}
	}
	w.changed = append(w.changed, info)
}

// A signal wakes one goroutine. Raising it never blocks, and is never missed.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns false if ctx ended first.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
