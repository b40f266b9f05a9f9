package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/threadls/threadls/internal/safefile"
)

// A Restore makes a folder that is like one tree like another.
type Restore struct {
	vault   *Vault
	dir     string
	changes []Change
}

// Prepare checks that all that a restore needs can be read. It writes nothing.
func (v *Vault) Prepare(dir string, from, to ID) (Restore, error) {
	changes, err := v.Diff(from, to)
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.From.Kind == LeftOut || c.To.Kind == LeftOut })
	var unread []ID
	for _, c := range changes {
		for _, e := range []Entry{c.From, c.To} { // The first is for an undo.
			if _, read := v.contents[e.ID]; e.IsLeaf() && !read {
				unread = append(unread, e.ID)
			}
		}
	}
	v.ReadAhead(unread)
	for _, id := range unread {
		if err == nil {
			_, err = v.Read(id)
		}
	}
	return Restore{v, dir, changes}, err
}

// Paths returns the absolute paths that change.
func (r Restore) Paths() (paths []string) {
	for _, c := range r.changes {
		paths = append(paths, filepath.Join(r.dir, filepath.FromSlash(c.Path)))
	}
	return paths
}

// Run replaces each file atomically. It stops at one that is no longer as it was in the first tree.
func (r Restore) Run() error {
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, c := range slices.Backward(r.changes) {
		if c.From.Kind == Absent || c.From.Kind == c.To.Kind || c.From.IsLeaf() && c.To.IsLeaf() {
			continue
		}
		if err := r.check(c.Path, c.From); err != nil {
			return err
		}
		if err := root.Remove(c.Path); err != nil {
			return err
		}
	}
	var leaves []Change
	for _, c := range r.changes {
		if c.To.IsLeaf() {
			leaves = append(leaves, c)
		} else if c.To.Kind == Folder && c.From.Kind != Folder {
			if err := root.Mkdir(c.Path, 0o700); err != nil {
				return err
			}
		}
	}
	if err := r.writeAll(root, leaves); err != nil {
		return err
	}
	for _, c := range slices.Backward(r.changes) { // Last, since a folder may be read-only.
		if c.To.Kind == Folder {
			if err := root.Chmod(c.Path, c.To.Perm); err != nil {
				return err
			}
		}
	}
	return nil
}

func entryOf(mode fs.FileMode) Entry {
	switch mode.Type() {
	case 0:
		return Entry{Kind: File, Perm: mode.Perm()}
	case fs.ModeDir:
		return Entry{Kind: Folder, Perm: mode.Perm()}
	case fs.ModeSymlink:
		return Entry{Kind: Link}
	}
	return leftOut
}

func (r Restore) check(p string, want Entry) error {
	var found Entry
	name := filepath.Join(r.dir, filepath.FromSlash(p))
	if info, err := os.Lstat(name); err == nil {
		found = entryOf(info.Mode())
	}
	if found.ID = want.ID; found.IsLeaf() {
		content, err := readLeaf(name, found.Kind)
		if err != nil {
			return err
		}
		found.ID = hash("blob", content)
	}
	if found != want {
		return fmt.Errorf("%s has just been changed by something else", p)
	}
	return nil
}

func (r Restore) writeAll(root *os.Root, leaves []Change) error {
	prefix, done, err := r.vault.store.noteTemporaries(r.dir, leaves)
	if err != nil {
		return err
	}
	defer done()
	var reading sync.Mutex
	return each(r.vault.ctx, len(leaves), func(i int) error {
		reading.Lock()
		content, err := r.vault.Read(leaves[i].To.ID)
		if reading.Unlock(); err != nil {
			return err
		}
		return r.write(root, leaves[i], content, path.Join(path.Dir(leaves[i].Path), prefix+strconv.Itoa(i)))
	})
}

// write is not durable, as git's checkout is not: the snapshots are.
func (r Restore) write(root *os.Root, c Change, content []byte, temporary string) (err error) {
	if c.To.Kind == Link {
		err = root.Symlink(string(content), temporary)
	} else {
		err = writeNew(root, temporary, content, c.To.Perm)
	}
	if !c.From.IsLeaf() { // It has been removed.
		c.From = Entry{}
	}
	if err == nil {
		err = r.check(c.Path, c.From)
	}
	if err == nil {
		err = safefile.WhenFree(func() error { return root.Rename(temporary, c.Path) })
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

func writeNew(root *os.Root, name string, content []byte, perm fs.FileMode) error {
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Chmod(perm), f.Close())
}
