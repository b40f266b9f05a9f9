package snapshot

import (
	"errors"
	"os"
	"syscall"
)

// flush takes a file only as far as the drive. [os.File.Sync] also empties the drive's cache, which is slow and is needed only once.
func flush(f *os.File) error {
	for {
		if err := syscall.Fsync(int(f.Fd())); !errors.Is(err, syscall.EINTR) {
			return os.NewSyscallError("fsync", err)
		}
	}
}

func syncFileSystem(string) bool { return false }
