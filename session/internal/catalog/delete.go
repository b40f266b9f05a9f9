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

// Doom has the next catalog of this store hide the files that go with a session,
// so that they cannot stand in for it if a crash comes before [Catalog.Delete].
// This catalog [Catalog.Ignores] them at once, so that no hook brings the session back.
func (c *Catalog) Doom(id string) {
	c.mu.Lock()
	ids := c.family(id)
	for _, id := range ids {
		c.doomed[id] = true
	}
	c.mu.Unlock()
	_ = c.noteDeleted(ids) // On a full disk, Delete does it once there is room.
}

// Delete forgets a session for good, with the files that it was bound to and those of its
// subagents. Nothing of them is left in the index or the kept copies; the agents' files stay.
// Even if it fails, it returns the agents' own sessions that are no longer listed.
func (c *Catalog) Delete(id string) (gone []Native, err error) {
	c.mu.Lock()
	ids := c.family(id)
	for _, id := range ids {
		if n, ok := c.native(id); ok {
			gone = append(gone, n)
		}
	}
	for _, id := range ids {
		c.deleted[id] = true
		delete(c.doomed, id)
		delete(c.owners, id)
		c.reconsider(name{id, false}, false)
	}
	delete(c.own, id)
	if r := c.records[name{id, true}]; r != nil {
		void := *r
		void.Void = true
		c.records[r.Name] = &void
	}
	c.reconsider(name{id, true}, false)
	c.mu.Unlock()

	err = c.purge() // First, since that makes room on a full disk.
	return gone, errors.Join(err, c.noteDeleted(ids))
}

// family returns the native ids that go with a session.
func (c *Catalog) family(id string) []string {
	var ids []string
	if own := c.own[id]; own != nil {
		ids = slices.Clone(own.NativeIDs)
	}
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
