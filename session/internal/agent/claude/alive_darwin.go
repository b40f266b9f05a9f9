package claude

import "golang.org/x/sys/unix"

// alive reports whether the process that registered still runs. One that began later has merely taken its id.
func (r registration) alive() bool {
	const zombie = 5 // SZOMB in <sys/proc.h>
	info, err := unix.SysctlKinfoProc("kern.proc.pid", r.PID)
	return err == nil && info.Proc.P_stat != zombie && info.Proc.P_starttime.Nano()/1e6 <= r.StartedAt
}
