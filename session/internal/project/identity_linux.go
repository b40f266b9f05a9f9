package project

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identity is a file handle, which unlike an inode's number is not used again.
func identity(dir string) string {
	handle, _, err := unix.NameToHandleAt(unix.AT_FDCWD, dir, 0)
	if err == nil {
		return string(handle.Bytes())
	}
	var st unix.Statx_t // The file systems of containers give no handles.
	if unix.Statx(unix.AT_FDCWD, dir, 0, unix.STATX_INO|unix.STATX_BTIME, &st) != nil || st.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprint(st.Ino, st.Btime.Sec, st.Btime.Nsec)
}
