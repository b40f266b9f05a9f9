//go:build unix

package proc

import (
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/threadls/threadls/internal/process"
)

// A family is a process and everything that it started.
type family struct {
	root *os.Process
	tag  string // Or its start.

	mu sync.Mutex
	// A child that cleared its environment is recognised by its parent, which
	// may end before it. So members are remembered.
	seen map[process.Identity]bool
	// macOS hides the tag of its own programs, such as sh and sleep. An orphan is
	// then known by its session, if a member began that. These are the members' ids.
	leaders map[int]bool
}

func adopt(root *os.Process, tagPrefix string) *family {
	f := &family{root: root, tag: tagPrefix, seen: map[process.Identity]bool{}, leaders: map[int]bool{}}
	if root != nil {
		f.leaders[root.Pid] = true
	}
	return f
}

// members returns the ids of the family's live processes.
func (f *family) members() (pids []int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := process.All()
	for _, p := range all {
		isRoot := f.root != nil && p.PID == f.root.Pid && f.root.Signal(syscall.Signal(0)) == nil
		if !isRoot && !f.seen[p.Identity] { // If a member had this id, it has been given to a stranger.
			delete(f.leaders, p.PID)
		}
	}
	member := map[int]bool{}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			// A daemon that an agent started has no tag, but may still be its child.
			if p.PID != os.Getpid() && !member[p.PID] && (strings.HasPrefix(p.Tag, f.tag) || f.seen[p.Identity] || member[p.Parent] || f.leaders[p.Session]) {
				member[p.PID], f.seen[p.Identity], f.leaders[p.PID], grown = true, true, true, true
				pids = append(pids, p.PID)
			}
		}
	}
	return pids
}

// remember notes the members while their parents live.
func (f *family) remember() { f.members() }

// terminate asks the root to end. If it is a wrapper, the agent shares its process group.
func (f *family) terminate() {
	f.remember()
	if f.root.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-f.root.Pid, syscall.SIGTERM)
	}
}

// kill ends all members, including those that are forked meanwhile.
func (f *family) kill() {
	for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		pids := f.members()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}

// Sweep ends every process that was launched for owner, by any daemon.
func Sweep(owner string) {
	f := adopt(nil, owner+"/")
	pids := f.members()
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGTERM)
	}
	// An agent that is let finish its own file can be recovered from it.
	for deadline := time.Now().Add(grace / 2); len(pids) > 0 && time.Now().Before(deadline); pids = f.members() {
		time.Sleep(10 * time.Millisecond)
	}
	if len(pids) > 0 {
		f.kill()
	}
}
