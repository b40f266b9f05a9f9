//go:build unix

package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/socket"
)

// Patience is how long a test waits for something that is about to happen.
const Patience = 60 * time.Second

// A World is one user's machine.
type World struct {
	T         testing.TB
	Home      string
	Workspace string      // A git repository.
	Env       environ.Env // For what is started from now on.
	Model     *model.Server
	Offers    bool // Editors offer to connect the installed agents, as on a first run.

	config   strings.Builder
	browsers int // How many are running.
}

// NewWorld returns a machine with no agent installed. When the test ends, it
// stops the daemon and checks that no process is left.
func NewWorld(t testing.TB) *World {
	t.Helper()
	home, err := os.MkdirTemp(homes(), "")
	if err != nil {
		t.Fatal(err)
	}
	return newWorld(t, home)
}

// OnDisk keeps the worlds on a disk, for a soak or a benchmark. It must be set before the first.
var OnDisk bool

// homes is the folder of all worlds. It is in memory if it can be, where a sync costs nothing.
var homes = sync.OnceValue(func() string {
	dir := filepath.Join(scratch, "homes")
	if OnDisk || os.Mkdir(dir, 0o700) != nil || mountMemory(dir, "4g") != nil {
		return scratch
	}
	return dir
})

// NewWorldAt is NewWorld with its home at a fixed path, for a store that was written there. What it holds is seen by no other run.
func NewWorldAt(t testing.TB, home string) *World {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(home, 0o755), mountDisk(t, home, "64m")); err != nil {
		Unavailable(t, "cannot mount a home: "+err.Error())
	}
	return newWorld(t, home)
}

func newWorld(t testing.TB, home string) *World {
	noteSources()
	w := &World{T: t, Home: home, Workspace: filepath.Join(home, "project")}
	w.Env = environ.Env{
		"HOME=" + home, "TMPDIR=" + w.mkdir("tmp"), "PATH=" + w.mkdir("bin") + ":/usr/bin:/bin", "LANG=C.UTF-8", "TERM=xterm-256color",
		"SHELL=/bin/bash", "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(home, "race"),
		"NODE_COMPILE_CACHE=" + filepath.Join(scratch, "node-cache"), // Compiling is a fifth of the start of an agent in JavaScript.
	}
	// The system's folders may hold agents, which are not ours to run.
	w.Configure(fmt.Sprintf("agents.codex.command = [%q]\nagents.claude.command = [%q]", home+"/bin/codex", home+"/bin/claude"))
	w.Configure(fmt.Sprintf("agents.pi.command = [%q]", home+"/bin/pi"))
	w.mkdir("project")
	w.Git("init", "--quiet")
	t.Cleanup(w.tearDown)
	return w
}

// noteSources has `go test` notice changes to the one package that tests cannot import.
var noteSources = sync.OnceFunc(func() {
	_ = filepath.Walk(filepath.Join(moduleRoot(), "cmd"), func(string, os.FileInfo, error) error { return nil })
})

func (w *World) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

func (w *World) mkdir(name string) string {
	dir := filepath.Join(w.Home, name)
	w.must(os.MkdirAll(dir, 0o700))
	return dir
}

// Path returns the path of a file in the workspace, or with "~/" in the home.
func (w *World) Path(name string) string { return w.Env.Expand(w.Workspace, name) }

// Write writes a file, and makes it executable if it is a script.
func (w *World) Write(name, content string) {
	w.T.Helper()
	mode := os.FileMode(0o600)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	w.must(os.MkdirAll(filepath.Dir(w.Path(name)), 0o700))
	w.must(os.WriteFile(w.Path(name), []byte(content), mode))
}

// Read returns a file's content, or "" if there is none.
func (w *World) Read(name string) string {
	content, _ := os.ReadFile(w.Path(name))
	return string(content)
}

// Exists reports whether a file exists.
func (w *World) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Configure adds lines to the user's configuration. They should use dotted keys and inline tables.
func (w *World) Configure(lines string) {
	fmt.Fprintln(&w.config, lines)
	w.Write("~/.config/threadls/config.toml", w.config.String())
}

// Command returns a command that runs in the workspace.
func (w *World) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.T.Context(), program, args...)
	cmd.Dir, cmd.Env = w.Workspace, w.Env
	return cmd
}

// Git runs git in the workspace.
func (w *World) Git(args ...string) {
	w.T.Helper()
	if out, err := w.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput(); err != nil {
		w.T.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

// Store returns the store's folder.
func (w *World) Store() string {
	dir, err := w.Env.StoreDir()
	w.must(err)
	return dir
}

// LogFile returns the path of a session's log.
func (w *World) LogFile(sessionID string) string {
	return filepath.Join(w.Store(), "sessions", sessionID, "events.jsonl")
}

const smallDiskSize = 8 << 20

// UseSmallDisk moves the store to a file system for [World.FillDisk].
func (w *World) UseSmallDisk() {
	dir := w.mkdir("disk")
	if err := mountDisk(w.T, dir, fmt.Sprint(smallDiskSize)); err != nil {
		Unavailable(w.T, "cannot mount a small disk: "+err.Error())
	}
	w.Env = w.Env.With("THREADLS_HOME", dir)
	w.T.Cleanup(w.StopDaemon)
}

// FillDisk leaves no room for the store, until undo is called.
func (w *World) FillDisk() (undo func()) {
	w.T.Helper()
	if got := w.CLI("sync"); got.Code != 0 { // An index that is still being made would give its room back.
		w.T.Fatalf("sync: %+v", got)
	}
	ballast := filepath.Join(w.Store(), "ballast")
	if os.WriteFile(ballast, make([]byte, smallDiskSize), 0o600) == nil {
		w.T.Fatal("the disk is not full")
	}
	return func() { w.must(os.Remove(ballast)) }
}

// MakeReadOnly keeps every process from writing to a folder, until undo is called.
func (w *World) MakeReadOnly(dir string) (undo func()) {
	unmount, err := mountReadOnly(dir)
	if err != nil {
		Unavailable(w.T, "cannot make a folder read-only: "+err.Error())
	}
	undo = sync.OnceFunc(unmount)
	w.T.Cleanup(undo)
	return undo
}

// StopDaemon stops the daemon, if there is one.
func (w *World) StopDaemon() {
	w.T.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	c := client.New(client.Options{Env: w.Env})
	defer c.Close()
	if _, held := socket.HolderOf(w.Store()); held {
		if err := c.StopDaemon(ctx); err != nil {
			w.T.Errorf("stopping the daemon: %v", err)
		}
	}
}

func (w *World) tearDown() {
	w.StopDaemon()
	if isolated {
		if left := w.Processes(); len(left) > 0 {
			w.T.Errorf("processes are left after the daemon has stopped: %v", left)
		}
	}
	races, _ := filepath.Glob(filepath.Join(w.Home, "race.*"))
	for _, path := range races {
		w.T.Errorf("a data race in threadls:\n%s", w.Read(path))
	}
	if log := w.Read(socket.LogFile(w.Store())); strings.Contains(log, "panic") {
		w.T.Errorf("the daemon panicked:\n%s", log)
	} else if w.T.Failed() {
		w.T.Logf("the daemon's log:\n%s", log)
	}
	_ = os.RemoveAll(w.Home)
}

// Eventually waits for something that gives no event, such as the end of a process.
func (w *World) Eventually(what string, holds func() bool) {
	w.T.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > Patience {
			w.T.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(15*time.Millisecond+waited/10, 200*time.Millisecond)) // Looking takes time from what is awaited.
	}
}

// Receive waits for a channel.
func (w *World) Receive(what string, c <-chan struct{}) {
	w.T.Helper()
	select {
	case <-c:
	case <-time.After(Patience):
		w.T.Fatalf("gave up waiting until %s", what)
	}
}
