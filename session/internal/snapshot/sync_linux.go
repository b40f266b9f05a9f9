package snapshot

import (
	"os"

	"golang.org/x/sys/unix"
)

func flush(f *os.File) error { return f.Sync() }

// syncFileSystem reports whether all on a folder's file system is now on disk.
func syncFileSystem(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd())) == nil
}
