//go:build unix

package harness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/threadls/threadls/internal/socket"
)

// A Process is one that runs in a world.
type Process struct {
	PID     int
	Parent  int
	Command string
}

// Processes returns the agents of this world and all that they started. It
// knows them by their folder, so it does not rely on what threadls relies on.
func (w *World) Processes() (found []Process) {
	w.T.Helper()
	if !isolated {
		Unavailable(w.T, "processes can be counted only in a namespace")
	}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		cwd, _ := os.Readlink(dir + "/cwd")
		program, _ := os.Readlink(dir + "/exe")
		if !strings.HasPrefix(cwd+"/", w.Home+"/") || program == "" || strings.HasPrefix(program, Binary()) {
			continue
		}
		stat, _ := os.ReadFile(dir + "/stat")
		command, _ := os.ReadFile(dir + "/cmdline")
		p := Process{Command: strings.TrimSpace(string(bytes.ReplaceAll(command, []byte{0}, []byte{' '})))}
		p.PID, _ = strconv.Atoi(filepath.Base(dir))
		var state string
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.Parent); err == nil && state != "Z" {
			found = append(found, p)
		}
	}
	return found
}

// Running reports whether a process has the given words in its command.
func (w *World) Running(words string) bool {
	return slices.ContainsFunc(w.Processes(), func(p Process) bool { return strings.Contains(p.Command, words) })
}

// DaemonPID returns the id of the daemon's process.
func (w *World) DaemonPID() int {
	w.T.Helper()
	holder, held := socket.HolderOf(w.Store())
	if !held || holder.PID == 0 {
		w.T.Fatal("no daemon is running")
	}
	return holder.PID
}

// Megabytes returns a figure of a process's memory, such as VmRSS or its peak, VmHWM.
func (w *World) Megabytes(pid int, field string) float64 {
	w.T.Helper()
	_, rest, _ := strings.Cut(w.Read(fmt.Sprintf("/proc/%d/status", pid)), field+":")
	var kilobytes float64
	_, err := fmt.Sscan(rest, &kilobytes)
	w.must(err)
	return kilobytes * 1024 / 1e6
}

// AgentPID returns the id of the process of the one running agent.
func (w *World) AgentPID() int {
	w.T.Helper()
	daemon := w.DaemonPID()
	agents := slices.DeleteFunc(w.Processes(), func(p Process) bool { return p.Parent != daemon })
	if len(agents) != 1 {
		w.T.Fatalf("the daemon has the children %v, want one", agents)
	}
	return agents[0].PID
}

// Signal sends a signal to a process of this world.
func (w *World) Signal(pid int, signal syscall.Signal) {
	w.T.Helper()
	w.must(syscall.Kill(pid, signal))
}

// KillDaemon is kill -9. It returns once the daemon is dead.
func (w *World) KillDaemon() {
	w.T.Helper()
	pid := w.DaemonPID()
	w.Signal(pid, syscall.SIGKILL)
	w.Eventually("the daemon is dead", func() bool {
		holder, held := socket.HolderOf(w.Store())
		return !held || holder.PID != pid
	})
}

// A Latch is a point at which a shell command waits for the test.
type Latch struct {
	Command string // It returns once the latch is opened.
	world   *World
	path    string
}

// NewLatch returns a closed latch.
func (w *World) NewLatch() Latch {
	dir, err := os.MkdirTemp(w.Env.Get("TMPDIR"), "latch") // A sandbox lets a command write there.
	w.must(err)
	l := Latch{world: w, path: filepath.Join(dir, "fifo")}
	w.must(syscall.Mkfifo(l.path, 0o600))
	l.Command = fmt.Sprintf("{ touch %[1]s.reached; cat %[1]s; }", l.path)
	return l
}

// AwaitReached returns once a command is waiting.
func (l Latch) AwaitReached() {
	l.world.T.Helper()
	l.world.Eventually("the command is running", func() bool { return l.world.Exists(l.path + ".reached") })
}

// Waiting reports whether a command is still there to wait.
func (l Latch) Waiting() bool { return l.world.Running("cat " + l.path) }

// Open lets the waiting command go on.
func (l Latch) Open() {
	l.world.T.Helper()
	l.world.Eventually("the command waits at its latch", func() bool {
		f, err := os.OpenFile(l.path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
		return err == nil && f.Close() == nil
	})
}
