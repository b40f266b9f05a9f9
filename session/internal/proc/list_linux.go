package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

func attributes() *syscall.SysProcAttr {
	// Without Pdeathsig, Claude Code carries on with its turn after we die.
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func processes(tag []byte) (all []entry) {
	dirs, _ := os.ReadDir("/proc")
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		stat, err := os.ReadFile("/proc/" + dir.Name() + "/stat")
		// The fields after the name, which may hold anything, are described in proc_pid_stat(5).
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if err != nil || len(fields) < 20 || string(fields[0]) == "Z" {
			continue
		}
		parent, _ := strconv.Atoi(string(fields[1]))
		started, _ := strconv.ParseInt(string(fields[19]), 10, 64)
		environment, _ := os.ReadFile("/proc/" + dir.Name() + "/environ")
		all = append(all, entry{identity{pid, started}, parent, hasTag(environment, tag)})
	}
	return all
}
