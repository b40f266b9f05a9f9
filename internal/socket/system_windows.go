package socket

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// checkOwner leaves it to the access list that the folder inherits from the user's profile.
func checkOwner(string) error { return nil }

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
