// Package safefile reads and writes private files. It follows no symbolic link
// in a path's last element, and replaces whole files atomically.
package safefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Open is [os.OpenFile] with mode 0600 that refuses a symbolic link.
func Open(path string, flag int) (*os.File, error) {
	f, err := os.OpenFile(path, flag|NoFollow, 0o600)
	if err != nil && IsLink(path) {
		return nil, linkError(path)
	}
	return f, err
}

// Read returns the content of a file that is not a symbolic link.
func Read(path string) ([]byte, error) {
	f, err := Open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

// CheckDir fails unless path is a real folder.
func CheckDir(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		return linkError(path)
	case !info.IsDir():
		return fmt.Errorf("%s is not a folder", path)
	}
	return nil
}

// Mkdir makes sure that path is a real folder, private if it is new.
func Mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return CheckDir(path)
}

// MkdirAll is [Mkdir] for path and every folder between base and it.
func MkdirAll(base, path string) error {
	if parent := filepath.Dir(path); parent != base && parent != path {
		if err := MkdirAll(base, parent); err != nil {
			return err
		}
	}
	return Mkdir(path)
}

// Write replaces path with data, durably and atomically.
func Write(path string, data []byte) error {
	return Replace(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// unfinished begins the name of a file that [Replace] is still filling.
const unfinished = ".threadls-"

// RemoveUnfinished removes from a folder what a killed [Replace] has left. One that is under way fails.
func RemoveUnfinished(dir string) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), unfinished) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}

// Replace replaces path with what fill writes, durably and atomically.
func Replace(path string, fill func(io.Writer) error) error {
	return replace(path, func(f *os.File) error { return fill(f) })
}

func replace(path string, fill func(*os.File) error) error {
	f, err := os.CreateTemp(filepath.Dir(path), unfinished+"*")
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			cause.Path = path // The temporary name would only confuse.
		}
		return err
	}
	if err = fill(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	SyncDir(filepath.Dir(path))
	return nil
}

// SyncDir makes a folder's entries durable, on systems that can.
func SyncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

// IsLink reports whether path is a symbolic link.
func IsLink(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode()&fs.ModeSymlink != 0
}

func linkError(path string) error {
	return fmt.Errorf("%s is a symbolic link, which threadls does not follow", path)
}
