package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/project"
)

// noteTrouble takes the outcome of reading a file or a database, and reports whether that is one to tell the user of.
func (c *Catalog) noteTrouble(path string, err error) bool {
	if err == nil || errors.Is(err, rollout.ErrNotHistory) || errors.Is(err, fs.ErrNotExist) {
		delete(c.troubles, path)
		return false
	}
	if c.troubles[path] == nil {
		c.logger.Warn("cannot read a history file", zap.String("path", path), zap.Error(err))
	}
	c.troubles[path] = err
	return true
}

// forgetTroubles drops those of the files under a path that have gone.
func (c *Catalog) forgetTroubles(under string, found map[string]stamp) {
	maps.DeleteFunc(c.troubles, func(path string, _ error) bool {
		_, exists := found[path]
		return !exists && project.Within(path, under)
	})
}

// Unreadable returns a notice of the history that could not be read at the last look, or "".
func (c *Catalog) Unreadable() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(c.troubles)), func(path string) bool { return c.excluded(path) })
	if len(paths) == 0 {
		return ""
	}
	notice := fmt.Sprintf("Some history is missing, because threadls cannot read %s: %v.", paths[0], c.troubles[paths[0]])
	if more := len(paths) - 1; more > 0 {
		notice += fmt.Sprintf(" The daemon's log names %s.", text.Count(more, "more file"))
	}
	return text.Printable(text.Line(notice, 1000)) + " To stop searching there and hide this notice, add the path to exclude under [history] in the configuration."
}
