//go:build unix

package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// The Neovims that `make tools` installs, as [Need] finds them.
const (
	NewestNeovim = "nvim"
	OldestNeovim = "../../oldest-nvim/bin/nvim"
)

// pluginFiles are the parts of the repository that make up the Neovim plugin.
var pluginFiles = []string{"plugin", "lua", "editors/nvim"}

// notePlugin has `go test` notice changes to the plugin.
var notePlugin = sync.OnceFunc(func() {
	for _, name := range pluginFiles {
		_ = filepath.Walk(filepath.Join(moduleRoot(), name), func(string, os.FileInfo, error) error { return nil })
	}
})

// InstallNeovimPlugin makes the repository a package that Neovim loads at start-up.
func (w *World) InstallNeovimPlugin() {
	w.T.Helper()
	notePlugin()
	w.must(os.Symlink(moduleRoot(), filepath.Join(w.mkdir(".local/share/nvim/site/pack/test/start"), "threadls")))
}

// PublishNeovimPlugin commits the plugin's files to a new repository, and returns its URL.
func (w *World) PublishNeovimPlugin() string {
	w.T.Helper()
	notePlugin()
	dir := w.mkdir("published/threadls")
	for _, name := range pluginFiles {
		w.must(os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(moduleRoot(), name))))
	}
	w.Git("-C", dir, "init", "--quiet")
	w.Git("-C", dir, "add", ".")
	w.Git("-C", dir, "commit", "--quiet", "--message", "Publish")
	return "file://" + dir
}

// A Neovim is a real one on a [Screen], which can also be asked what the screen does not show.
type Neovim struct {
	*Screen
	address string
}

// Neovim starts one with the home's configuration. A test ends it with [Neovim.Quit] or [Neovim.Kill].
func (w *World) Neovim(program string, columns, rows int, args ...string) *Neovim {
	w.T.Helper()
	dir, err := os.MkdirTemp(w.Home, "")
	w.must(err)
	n := &Neovim{address: filepath.Join(dir, "nvim")}
	n.Screen = w.Screen(columns, rows, program, append([]string{"-n", "-i", "NONE", "--listen", n.address}, args...)...)
	w.Eventually("Neovim has drawn its screen", func() bool { return strings.TrimSpace(n.Text()) != "" })
	return n
}

var keyNames = strings.NewReplacer("<CR>", "\r", "<Esc>", escapeKey, "<Tab>", "\t", "<C-c>", "\x03", "<C-n>", "\x0e", "<C-s>", "\x13", "<C-w>", "\x17")

// Press types keys, with <CR>, <Esc>, <Tab> and some of <C-x> written as in a mapping.
func (n *Neovim) Press(keys string) { n.Type(keyNames.Replace(keys)) }

// Lua returns the value of an expression, as text.
func (n *Neovim) Lua(expression string) string {
	n.world.T.Helper()
	quoted := strings.ReplaceAll("tostring("+expression+")", "'", "''")
	got := n.world.Run(n.world.Command(Need(n.world.T, NewestNeovim), "--clean", "--headless", "--server", n.address, "--remote-expr", "luaeval('"+quoted+"')"))
	if got.Code != 0 {
		n.world.T.Fatalf("%s: %s", expression, got.Stderr)
	}
	return got.Stdout
}

// AwaitLua waits until an expression has a value.
func (n *Neovim) AwaitLua(expression, want string) {
	n.world.T.Helper()
	n.world.Eventually(fmt.Sprintf("%s is %q", expression, want), func() bool { return n.Lua(expression) == want })
}

func (n *Neovim) end(how func(pid int)) {
	n.world.T.Helper()
	if messages := n.Lua("vim.fn.execute('messages')"); strings.Contains(messages, "stack traceback") {
		n.world.T.Errorf("Neovim's messages:\n%s", messages)
	}
	pid, err := strconv.Atoi(n.Lua("vim.fn.getpid()"))
	n.world.must(err)
	how(pid)
	n.world.Eventually("Neovim has ended", func() bool { return !n.world.Running(n.address) })
}

// Quit leaves Neovim. It fails the test if Lua has reported an error.
func (n *Neovim) Quit() {
	n.world.T.Helper()
	n.end(func(int) { n.Press("<Esc>:qall!<CR>") })
}

// Kill is Quit by kill -9.
func (n *Neovim) Kill() {
	n.world.T.Helper()
	n.end(func(pid int) { n.world.Signal(pid, syscall.SIGKILL) })
}
