package proc

import "syscall"

func attributes() *syscall.SysProcAttr {
	// Without Pdeathsig, Claude Code carries on with its turn after we die.
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}
