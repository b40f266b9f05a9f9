package process

import (
	"encoding/binary"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// All returns this user's live processes.
func All() (all []Info) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for i := range infos {
		if p, err := describe(&infos[i]); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// Lookup fails for a process that has ended.
func Lookup(pid int) (Info, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Info{}, errGone
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (Info, error) {
	const zombie = 5 // SZOMB in <sys/proc.h>
	p := &info.Proc
	if p.P_stat == zombie {
		return Info{}, errGone
	}
	argsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", int(p.P_pid))
	session, _ := unix.Getsid(int(p.P_pid))
	return Info{Identity{int(p.P_pid), p.P_starttime.Nano()}, int(info.Eproc.Ppid), session, unix.ByteSliceToString(p.P_comm[:]), tagIn(argsAndEnvironment)}, nil
}

// Arguments returns a process's command line, as far as the system shows it.
func Arguments(pid int) []string {
	// Their number comes first, then the program's path, and the environment last.
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	if len(data) < 4 {
		return nil
	}
	words := strings.FieldsFunc(string(data[4:]), func(r rune) bool { return r == 0 })
	return words[min(1, len(words)):min(1+int(binary.NativeEndian.Uint32(data)), len(words))]
}

func withPeer(fd uintptr, inspect func(pid int)) error {
	pid, err := unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID)
	if err == nil {
		inspect(pid)
	}
	return err
}

// holders asks lsof, since the system's own interface needs cgo.
func holders(socket ends) ([]int, error) {
	output, err := exec.Command("/usr/sbin/lsof", "-nP", "-Fpn", "-iTCP:"+strconv.Itoa(int(socket.local.Port()))).Output()
	return socket.inLsof(string(output)), err
}

// InPipeline reports whether we are a later command of a pipeline, which shows only in an interactive shell.
func InPipeline() bool { return followsInJob() }
