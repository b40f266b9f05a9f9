package snapshot

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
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
	for _, c := range changes {
		for _, e := range []Entry{c.From, c.To} { // The first is for an undo.
			if e.IsLeaf() && err == nil {
				_, err = v.Read(e.ID)
			}
		}
	}
	return Restore{v, dir, changes}, err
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
	for _, c := range r.changes {
		if err := r.write(root, c); err != nil {
			return err
		}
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

func (r Restore) write(root *os.Root, c Change) error {
	if c.To.Kind == Folder && c.From.Kind != Folder {
		return root.Mkdir(c.Path, 0o700)
	} else if !c.To.IsLeaf() {
		return nil
	}
	content, err := r.vault.Read(c.To.ID)
	if err != nil {
		return err
	}
	temporary := path.Join(path.Dir(c.Path), ".threadls-"+rand.Text()[:8])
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
		err = root.Rename(temporary, c.Path)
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
	return errors.Join(err, f.Chmod(perm), f.Sync(), f.Close())
}
