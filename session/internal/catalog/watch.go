package catalog

import (
	"runtime"
	"sync"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"
)

// A watcher hears of changes in folders. A nil one follows none, and a folder
// that is not followed is searched whenever somebody looks.
type watcher struct {
	events *fsnotify.Watcher

	mu     sync.Mutex
	dirs   map[string]bool
	failed bool // A folder could not be watched.
}

// newWatcher passes touch each path that has changed, or "" if changes were missed.
func newWatcher(touch func(path string), logger *zap.Logger) *watcher {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" { // kqueue takes a descriptor for every file.
		return nil
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		logger.Warn("cannot watch the agents' history", zap.Error(err))
		return nil
	}
	w := &watcher{events: events, dirs: map[string]bool{}}
	go func() {
		for e := range events.Events {
			if e.Has(fsnotify.Remove | fsnotify.Rename) {
				w.mu.Lock()
				delete(w.dirs, e.Name)
				w.mu.Unlock()
			}
			touch(e.Name)
		}
	}()
	go func() {
		for range events.Errors {
			touch("")
		}
	}()
	return w
}

// add reports whether any of the folders is newly watched.
func (w *watcher) add(dirs []string) (added bool) {
	if w == nil {
		return false
	}
	for _, dir := range dirs {
		// Adding again is cheap, and renews the watch of a folder whose parent was replaced.
		err := w.events.Add(dir)
		w.mu.Lock()
		added = added || err == nil && !w.dirs[dir]
		w.dirs[dir], w.failed = err == nil, w.failed || err != nil
		w.mu.Unlock()
	}
	return added
}

func (w *watcher) follows(root string) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.dirs[root] && !w.failed
}

func (w *watcher) close() {
	if w != nil {
		_ = w.events.Close()
	}
}
