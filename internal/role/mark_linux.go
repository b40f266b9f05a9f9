package role

import (
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/threadls/threadls/internal/safefile"
)

// The mark is the hard limit on file locks. Linux has not enforced that since 2.4, but
// hands it down through every fork and into every sandbox, and only root can raise it.
// A store records the limit of its user's processes, and its daemon lowers its own by one.
// So a store that an agent's tests make has those tests as its user.

// markFile returns the file that records what the user's processes are like.
func markFile(store string) string { return filepath.Join(store, "daemon", "level") }

// Mark marks this process, which holds the store's lock, and so all that it will start.
func Mark(store string) error {
	level := userLevel(store)
	// On a full disk the record of an earlier daemon stays.
	_ = safefile.Write(markFile(store), strconv.AppendUint(nil, level, 10))
	lower := min(max(level, 1), math.MaxInt32) - 1
	return unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: lower, Max: lower})
}

func markReader(store string) func(pid int) (bool, error) {
	user := userLevel(store)
	return func(pid int) (bool, error) {
		level, err := levelOf(pid)
		return level < user, err
	}
}

func userLevel(store string) uint64 {
	data, _ := safefile.Read(markFile(store))
	recorded, _ := strconv.ParseUint(string(data), 10, 64)
	own, _ := levelOf(os.Getpid())
	return max(recorded, own)
}

// levelOf reads /proc, since prlimit(2) is refused for a process of another group.
func levelOf(pid int) (uint64, error) {
	limits, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/limits")
	_, line, _ := strings.Cut(string(limits), "Max file locks")
	if softAndHard := strings.Fields(line); len(softAndHard) > 1 && softAndHard[1] != "unlimited" {
		return strconv.ParseUint(softAndHard[1], 10, 64)
	}
	return unix.RLIM_INFINITY, err
}
