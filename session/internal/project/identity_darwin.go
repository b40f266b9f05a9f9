package project

import (
	"fmt"
	"syscall"
)

func identity(dir string) string {
	var st syscall.Stat_t
	if syscall.Stat(dir, &st) != nil {
		return ""
	}
	return fmt.Sprint(st.Ino, st.Birthtimespec)
}
