//go:build unix

package socket

import (
	"fmt"
	"os"
	"syscall"
)

// checkOwner keeps a client's environment, keys and all, from another user's socket.
func checkOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user; set THREADLS_HOME to a store of your own", dir)
	}
	return nil
}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
