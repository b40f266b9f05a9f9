package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processes(tag []byte) (all []entry) {
	const zombie = 5 // SZOMB in <sys/proc.h>
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range infos {
		p := &infos[i].Proc
		if p.P_stat == zombie {
			continue
		}
		argsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", int(p.P_pid))
		all = append(all, entry{identity{int(p.P_pid), p.P_starttime.Nano()}, int(infos[i].Eproc.Ppid), hasTag(argsAndEnvironment, tag)})
	}
	return all
}
