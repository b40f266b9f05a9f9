package builtin

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
)

// store replaces a file atomically, so that neither a crash nor a full disk
// leaves half of it. name must not be a link. Other hard links keep the old
// content: they may lie outside the workspace, as in a package manager's cache.
func store(root *os.Root, name, content string) error {
	old, err := writable(root, name)
	mode := fs.FileMode(0o600) // Until it has the old file's.
	if errors.Is(err, fs.ErrNotExist) {
		mode, err = 0o666, root.MkdirAll(filepath.Dir(name), 0o777)
	}
	if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".threadls-"+service.NewID())
	f, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err = errors.Join(fill(f, content, old), f.Close()); err == nil {
		err = safefile.WhenFree(func() error { return root.Rename(temporary, name) })
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}

// writable describes a file unless it is write-protected, which a rename would not heed.
func writable(root *os.Root, name string) (fs.FileInfo, error) {
	f, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Stat()
}

// fill gives f its content, and the owner and mode of old if that is not nil.
func fill(f *os.File, content string, old fs.FileInfo) error {
	if _, err := f.WriteString(content); err != nil {
		return err
	}
	if old != nil {
		keepOwner(f, old)
		if err := f.Chmod(old.Mode()); err != nil {
			return err
		}
	}
	return f.Sync()
}
