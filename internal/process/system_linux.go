package process

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func pids() (all []int) {
	dirs, _ := os.ReadDir("/proc")
	for _, dir := range dirs {
		if pid, err := strconv.Atoi(dir.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

// All returns the live processes.
func All() (all []Info) {
	for _, pid := range pids() {
		if p, err := Lookup(pid); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// Lookup fails for a process that has ended.
func Lookup(pid int) (Info, error) {
	const mostPauses, mostRereads = 50, 50
	for pauses, rereads := 0, 0; ; {
		environment, hidden := os.ReadFile(procPath(pid, "environ"))
		s, err := readStat(pid)
		info := Info{Identity{pid, s.number(startTime)}, int(s.number(parentID)), int(s.number(sessionID)), s.name, tagIn(environment)}
		// During an exec the environment reads as empty or cut short, and an orphan would lose its tag.
		switch {
		case err != nil:
			return Info{}, err
		case info.Tag != "" || hidden != nil || s.number(memorySize) == 0 || !showsLayout():
			return info, nil
		case s.number(codeStart) == 0 && pauses < mostPauses:
			time.Sleep(time.Duration(pauses) * time.Millisecond)
			pauses++
		case s.number(environEnd)-s.number(environStart) != int64(len(environment)) && rereads < mostRereads:
			rereads++
		default:
			return info, nil
		}
	}
}

// A stat is a process's file of that name.
type stat struct {
	name   string
	fields [][]byte // From the third on.
}

// The numbers of its fields, as in proc_pid_stat(5).
const (
	parentID     = 4
	sessionID    = 6
	startTime    = 22
	memorySize   = 23
	codeStart    = 26 // The last thing that an exec sets.
	environStart = 50
	environEnd   = 51
)

func readStat(pid int) (stat, error) {
	line, err := os.ReadFile(procPath(pid, "stat"))
	nameEnd := bytes.LastIndexByte(line, ')') // The name may hold anything.
	fields := bytes.Fields(line[nameEnd+1:])
	if err != nil || len(fields) <= startTime-3 || string(fields[0]) == "Z" {
		return stat{}, errGone
	}
	return stat{string(line[bytes.IndexByte(line, '(')+1 : nameEnd]), fields}, nil
}

func (s stat) number(field int) (n int64) {
	if field-3 < len(s.fields) {
		n, _ = strconv.ParseInt(string(s.fields[field-3]), 10, 64)
	}
	return n
}

// showsLayout is false where Linux is emulated, and leaves those fields zero.
var showsLayout = sync.OnceValue(func() bool {
	shows := func(pid int) bool {
		s, _ := readStat(pid)
		return s.number(codeStart) != 0 && s.number(environEnd) != 0
	}
	return shows(os.Getpid()) || shows(os.Getppid()) // qemu makes up only a process's own line.
})

// Arguments returns a process's command line, as far as the system shows it.
func Arguments(pid int) []string {
	line, _ := os.ReadFile(procPath(pid, "cmdline"))
	return strings.FieldsFunc(string(line), func(r rune) bool { return r == 0 })
}

func withPeer(fd uintptr, inspect func(pid int)) error {
	credentials, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return err
	} else if credentials.Pid == 0 {
		return ErrElsewhere
	}
	inspect(int(credentials.Pid))
	// If the process that connected is still there, nothing else has had its id.
	pidfd, err := unix.GetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_PEERPIDFD)
	if errors.Is(err, unix.ENOPROTOOPT) { // Before Linux 6.5.
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(pidfd)
	if errors.Is(unix.PidfdSendSignal(pidfd, 0, nil, 0), unix.ESRCH) {
		return errGone
	}
	return nil
}

func holders(socket ends) ([]int, error) {
	// A table is read in pieces, and a row can slip between two while others come and go.
	for _, name := range slices.Repeat([]string{"/proc/net/tcp", "/proc/net/tcp6"}, 3) {
		table, _ := os.ReadFile(name)
		if inode, uid, ok := socket.inProcTable(string(table)); ok {
			return holdersOf("socket:["+inode+"]", uid)
		}
	}
	return nil, errNoSocket
}

// holdersOf falls back on those of the owner's processes that hide their descriptors:
// all of another user's, or the sshd at the end of a tunnel.
func holdersOf(link string, owner int) ([]int, error) {
	var hiding []int
	for _, pid := range slices.Backward(slices.Sorted(slices.Values(pids()))) { // A client is mostly among the newest.
		var dir unix.Stat_t
		if held, err := holds(pid, link); held {
			return []int{pid}, nil
		} else if errors.Is(err, fs.ErrPermission) && unix.Stat(procPath(pid, ""), &dir) == nil && int(dir.Uid) == owner {
			hiding = append(hiding, pid)
		}
	}
	switch other := owner != os.Geteuid(); {
	case other && len(hiding) == 0:
		return nil, ErrElsewhere
	case other, slices.ContainsFunc(hiding, isSSHD):
		return hiding, nil
	}
	return nil, errNoSocket
}

func holds(pid int, link string) (bool, error) {
	descriptors, err := os.ReadDir(procPath(pid, "fd"))
	for _, d := range descriptors {
		if target, err := os.Readlink(procPath(pid, "fd/"+d.Name())); target == link || errors.Is(err, fs.ErrPermission) {
			return target == link, err
		}
	}
	return false, err
}

func isSSHD(pid int) bool {
	name, _ := os.ReadFile(procPath(pid, "comm"))
	return strings.HasPrefix(string(name), "sshd")
}

// InPipeline reports whether our standard input is a pipe from another process's standard output, as a shell's | makes.
func InPipeline() bool {
	pipe, _ := os.Readlink("/proc/self/fd/0")
	writes := func(pid int) bool {
		output, _ := os.Readlink(procPath(pid, "fd/1"))
		return output == pipe
	}
	return strings.HasPrefix(pipe, "pipe:") && (followsInJob() || slices.ContainsFunc(pids(), writes)) // Another user's, as under sudo, does not show.
}
