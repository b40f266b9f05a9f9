//go:build unix

package snapshot

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func readFolder(path string) ([]item, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	dir := os.NewFile(uintptr(fd), path)
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	items := make([]item, 0, len(names))
	for _, name := range names {
		var st unix.Stat_t
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		it := item{name, stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano()}, byte(st.Mode >> 12), Entry{Kind: Kind(st.Mode & unix.S_IFMT), Perm: fs.FileMode(st.Mode).Perm()}}
		switch {
		case os.IsNotExist(err):
			continue
		case it.Kind == Link:
			it.Perm = 0
		case it.Kind != File && it.Kind != Folder:
			it.Entry = leftOut
		}
		items = append(items, it)
	}
	return items, nil
}

// isShared reports whether a file has another name, and so takes no space of ours.
func isShared(info fs.FileInfo) bool {
	st, ok := info.Sys().(*syscall.Stat_t)
	return ok && st.Nlink > 1
}
