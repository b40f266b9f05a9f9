package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/safefile"
)

func (c *Catalog) deletedFile() string { return filepath.Join(c.dir, "deleted") }

func (c *Catalog) readDeleted() error {
	data, err := safefile.Read(c.deletedFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	c.deleted = map[string]bool{}
	for id := range strings.FieldsSeq(string(data)) {
		c.deleted[id] = true
	}
	return nil
}

// Delete forgets a session for good, with the files that it was bound to and
// those of its subagents. Their kept copies are removed; the agents' files stay.
// Even if it fails, it returns those of [Catalog.Natives] that are no longer listed.
func (c *Catalog) Delete(id string) (gone []Native, err error) {
	c.mu.Lock()
	ids := c.family(id)
	for _, id := range ids {
		if n, ok := c.native(id); ok {
			gone = append(gone, n)
		}
	}
	var copies []string
	for _, id := range ids {
		c.deleted[id] = true
		delete(c.owners, id)
		c.reconsider(name{id, false}, false)
		for _, f := range c.holders[id] {
			if f.kept {
				copies = append(copies, f.path)
			} else {
				copies = append(copies, c.copyOf(f.path))
			}
		}
	}
	delete(c.own, id)
	if r := c.records[name{id, true}]; r != nil {
		void := *r
		void.Void = true
		c.records[r.Name] = &void
	}
	c.reconsider(name{id, true}, false)
	c.mu.Unlock()

	for _, path := range copies { // First, since that makes room on a full disk.
		err = errors.Join(err, c.removeCopy(path))
	}
	return gone, errors.Join(err, c.noteDeleted(ids))
}

// family returns the native ids that go with a session.
func (c *Catalog) family(id string) []string {
	ids := slices.Clone(c.own[id].NativeIDs)
	if len(c.holders[id]) > 0 {
		ids = append(ids, id)
	}
	for i := 0; i < len(ids); i++ {
		for child, holders := range c.holders {
			if holders[0].header.ParentID == ids[i] && c.isNative(child) && !slices.Contains(ids, child) {
				ids = append(ids, child)
			}
		}
	}
	return ids
}

func (c *Catalog) noteDeleted(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	f, err := safefile.Open(c.deletedFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer f.Close()
	// The first line feed sets these apart from an id that a crash has cut short.
	if _, err := f.WriteString("\n" + strings.Join(ids, "\n")); err != nil {
		return err
	}
	return f.Sync()
}
