package claude

import "golang.org/x/sys/windows"

// alive reports whether the process that registered still runs. One that began later has merely taken its id.
func (r registration) alive() bool {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(r.PID))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process)
	const stillActive = 259
	var status uint32
	var created, exited, kernel, user windows.Filetime
	return windows.GetExitCodeProcess(process, &status) == nil && status == stillActive &&
		windows.GetProcessTimes(process, &created, &exited, &kernel, &user) == nil && created.Nanoseconds()/1e6 <= r.StartedAt
}
