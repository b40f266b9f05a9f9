package claude

import (
	"bytes"
	"os"
	"strconv"
)

// alive reports whether the process that registered still runs.
func (r registration) alive() bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(r.PID) + "/stat")
	// The fields after the name, which may hold anything, are described in proc_pid_stat(5).
	const state, startTime = 0, 19
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	return len(fields) > startTime && string(fields[state]) != "Z" && (r.ProcStart == "" || r.ProcStart == string(fields[startTime]))
}
