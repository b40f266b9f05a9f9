//go:build unix

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Neovim is a real one in a terminal. Tests type into it and read its screen, as its user does.
type Neovim struct {
	world   *World
	dir     string // It holds the sockets of tmux and of Neovim.
	program string
	pid     int
}

// NeovimOptions say which Neovim to start, and how. The zero value is the pinned one at 160 by 50.
type NeovimOptions struct {
	Program       string
	Columns, Rows int
	Args          []string
}

// OldestNeovim returns the path of the oldest release that the plugin supports.
func OldestNeovim(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(moduleRoot(), ".tools", "oldest-nvim", "bin", "nvim"))
	if err != nil {
		Unavailable(t, "the oldest Neovim is not in .tools; `make tools` installs it")
	}
	return path
}

// PluginFiles are the parts of the repository that make up the Neovim plugin.
var PluginFiles = []string{"plugin", "lua", "editors/nvim"}

// notePlugin has `go test` notice changes to the plugin.
var notePlugin = sync.OnceFunc(func() {
	for _, name := range PluginFiles {
		_ = filepath.Walk(filepath.Join(moduleRoot(), name), func(string, os.FileInfo, error) error { return nil })
	}
})

// InstallNeovimPlugin makes the repository a package of Neovim's, and puts threadls on PATH.
func (w *World) InstallNeovimPlugin() {
	w.T.Helper()
	notePlugin()
	w.must(os.Symlink(moduleRoot(), filepath.Join(w.mkdir(".local/share/nvim/site/pack/test/start"), "threadls")))
	w.Env = w.Env.With("PATH", filepath.Dir(Binary())+":"+w.Env.Get("PATH"))
}

// PublishNeovimPlugin commits the plugin's files to a new repository, and returns its URL.
func (w *World) PublishNeovimPlugin() string {
	w.T.Helper()
	notePlugin()
	dir := w.mkdir("published/threadls")
	for _, name := range PluginFiles {
		w.must(os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(moduleRoot(), name))))
	}
	w.Git("-C", dir, "init", "--quiet")
	w.Git("-C", dir, "add", ".")
	w.Git("-C", dir, "commit", "--quiet", "--message", "Publish")
	return "file://" + dir
}

// Neovim starts one in the workspace, with the home's configuration. It fails the test if Neovim reports an error.
func (w *World) Neovim(options NeovimOptions) *Neovim {
	w.T.Helper()
	dir, err := os.MkdirTemp(w.Home, "nvim")
	w.must(err)
	n := &Neovim{world: w, dir: dir, program: options.Program}
	if n.program == "" {
		n.program = Need(w.T, "nvim")
	}
	if options.Columns == 0 {
		options.Columns, options.Rows = 160, 50
	}
	pid := n.tmux(slices.Concat([]string{
		"-u", "-f", os.DevNull, "new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", fmt.Sprint(options.Columns), "-y", fmt.Sprint(options.Rows),
		n.program, "-n", "-i", "NONE", "--listen", filepath.Join(dir, "nvim"),
	}, options.Args)...)
	_, err = fmt.Sscan(pid, &n.pid)
	w.must(err)
	w.T.Cleanup(func() {
		if n.running() {
			if w.T.Failed() {
				w.T.Logf("Neovim showed:\n%s", n.Screen())
			}
			n.tmux("kill-server")
			n.awaitEnd()
		}
	})
	w.Eventually("Neovim has drawn its screen", func() bool { return strings.TrimSpace(n.Screen()) != "" })
	return n
}

// run does not use the test's context, which has ended by the time of a clean-up.
func (n *Neovim) run(program string, args ...string) string {
	n.world.T.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = n.world.Workspace, n.world.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.world.T.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (n *Neovim) tmux(args ...string) string {
	n.world.T.Helper()
	return n.run(Need(n.world.T, "tmux"), append([]string{"-S", filepath.Join(n.dir, "tmux")}, args...)...)
}

func (n *Neovim) running() bool { return syscall.Kill(n.pid, 0) == nil }

// awaitEnd waits for the terminal's process, for the editor behind that, and for tmux.
func (n *Neovim) awaitEnd() {
	n.world.T.Helper()
	n.world.Eventually("Neovim has ended", func() bool { return !n.running() && !(isolated && n.world.Running(n.dir)) })
}

var keyNames = strings.NewReplacer("<CR>", "\r", "<Esc>", "\x1b[27u", "<Tab>", "\t", "<C-c>", "\x03", "<C-n>", "\x0e", "<C-s>", "\x13", "<C-w>", "\x17")

// Type types keys, with <CR>, <Esc>, <Tab> and some of <C-x> as in a mapping.
func (n *Neovim) Type(keys string) {
	n.world.T.Helper()
	args := []string{"send-keys", "-H"}
	for _, b := range []byte(keyNames.Replace(keys)) {
		args = append(args, fmt.Sprintf("%x", b))
	}
	n.tmux(args...)
}

// Screen returns the text that is on the screen.
func (n *Neovim) Screen() string { return n.tmux("capture-pane", "-p") }

// Colours is Screen with the escape sequences of its colours.
func (n *Neovim) Colours() string { return n.tmux("capture-pane", "-p", "-e", "-N") }

func (n *Neovim) await(what string, holds func(screen string) bool) {
	n.world.T.Helper()
	n.world.Eventually(what, func() bool {
		screen := n.Screen()
		if strings.Contains(screen, "stack traceback") || strings.Contains(screen, "E5108") {
			n.world.T.Fatalf("Neovim reports an error while waiting until %s", what)
		}
		if !holds(screen) {
			time.Sleep(20 * time.Millisecond) // Each look starts a process.
			return false
		}
		return true
	})
}

// Expect waits until the screen has all of the words, in that order.
func (n *Neovim) Expect(words ...string) {
	n.world.T.Helper()
	n.await(fmt.Sprintf("Neovim shows %q", words), func(rest string) (found bool) {
		for _, word := range words {
			if _, rest, found = strings.Cut(rest, word); !found {
				break
			}
		}
		return found
	})
}

// ExpectGone waits until the screen does not have the words.
func (n *Neovim) ExpectGone(words string) {
	n.world.T.Helper()
	n.await(fmt.Sprintf("Neovim no longer shows %q", words), func(screen string) bool { return !strings.Contains(screen, words) })
}

// Lua returns the value of an expression, as text.
func (n *Neovim) Lua(expression string) string {
	n.world.T.Helper()
	quoted := strings.ReplaceAll("tostring("+expression+")", "'", "''")
	return n.run(n.program, "--clean", "--headless", "--server", filepath.Join(n.dir, "nvim"), "--remote-expr", "luaeval('"+quoted+"')")
}

// AwaitLua waits until an expression has a value.
func (n *Neovim) AwaitLua(expression, want string) {
	n.world.T.Helper()
	n.await(fmt.Sprintf("%s is %q", expression, want), func(string) bool { return n.Lua(expression) == want })
}

// Quit leaves Neovim, after checking that it has met no error.
func (n *Neovim) Quit() {
	n.world.T.Helper()
	if messages := n.Lua("vim.fn.execute('messages')"); strings.Contains(messages, "stack traceback") {
		n.world.T.Errorf("Neovim's messages:\n%s", messages)
	}
	n.Type("<Esc>:qall!<CR>")
	n.awaitEnd()
}
