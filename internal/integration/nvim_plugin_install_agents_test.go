//go:build unix && agents

package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
)

func repositoryFile(w *h.World, name string) string {
	path, _ := filepath.Abs(filepath.Join("../..", name))
	return w.Read(path)
}

func TestNeovimPluginInstallsAsTheManualSays(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	_, example, _ := strings.Cut(repositoryFile(w, "docs/neovim.md"), "```lua\n")
	example, _, _ = strings.Cut(example, "```")
	example = strings.ReplaceAll(example, "URL", w.PublishNeovimPlugin())
	w.Write("~/.config/nvim/init.lua", example)
	n := w.Neovim(h.NewestNeovim, 160, 50)
	n.Expect("Proceed?")
	n.Press("y")
	n.AwaitLua("vim.v.vim_did_enter", "1")
	n.Press(`<Esc>\a`)
	n.Expect("New session")
	n.Press("iHello<C-s>")
	n.Expect("❯ Hello", "ok", "Done")
	n.Press("g?")
	n.Expect("threadls-keys", "send_insert")
	n.Press(":checkhealth threadls<CR>")
	n.Expect("The server is", "answers", "Codex 0.")
	n.Quit()

	// A configuration may call the plugin before plugins have loaded.
	w.Write("~/.config/nvim/init.lua", example+"require('threadls').setup({ position = 'left', colour = 'red' })")
	n = w.Neovim(h.NewestNeovim, 160, 50)
	n.Expect("❯ Hello", "Done")
	contains(t, "the messages", n.Lua("vim.fn.execute('messages')"), `there is no option "colour"`)
	equal(t, "the first window", n.Lua("vim.bo[vim.fn.winbufnr(1)].filetype"), "threadls")
	n.Quit()
}

func TestNeovimPluginSaysHowToInstallTheProgram(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	n := withPlugin(w)
	check(t, os.Remove(w.Path("~/bin/threadls")))
	n.Press(":Threadls<CR>")
	n.Expect("is not on PATH")
	message := only(t, strings.Split(strings.TrimSpace(n.Lua("vim.fn.execute('messages')")), "\n"))
	_, clone, _ := strings.Cut(message, "Install it with: go install -C ")
	equal(t, "what the advice builds exists", w.Exists(strings.Replace(clone, " ./", "/", 1)+"/main.go"), true)
	equal(t, "the windows", n.Lua("vim.fn.winnr('$')"), "1")
	n.Press(":checkhealth threadls<CR>")
	n.Expect("ERROR", "go install")

	check(t, os.Symlink(h.Binary(), w.Path("~/bin/threadls")))
	n.Press(":Threadls<CR>")
	n.Expect("New session")
	n.Quit()
}

func TestNeovimPluginsHelpIsComplete(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	help := repositoryFile(w, "editors/nvim/doc/threadls.txt")
	w.Write("doc/threadls.txt", help)
	n := withPlugin(w, "-c", "helptags doc", "-c", `execute "normal \<Plug>(threadls-close)"`) // The first use makes the mappings.
	list := func(expression string) []string {
		return slices.Sorted(slices.Values(strings.Fields(n.Lua("table.concat(" + expression + ", ' ')"))))
	}
	actions := list("vim.fn.getcompletion('Threadls ', 'cmdline')")
	equal(t, "the <Plug> mappings", list("vim.iter(vim.api.nvim_get_keymap('n')):map(function(m) return m.lhs:match('threadls%-(%a+)%)') end):totable()"), actions)
	for _, action := range actions {
		contains(t, "the help", help, "*:Threadls*", "\n  "+action)
	}
	for _, option := range list("vim.tbl_keys(require('threadls.config').options)") {
		contains(t, "the help", help, "*threadls-option-"+option+"*")
	}
	for _, key := range list("vim.tbl_keys(require('threadls.config').options.keys)") {
		contains(t, "the help", help, "*threadls-keys*", "\t"+key+"\t")
	}
	equal(t, "the completions of a mode", list("vim.fn.getcompletion('Threadls mode e', 'cmdline')"), []string{"edits"})
	equal(t, "the tags; :helptags makes them", repositoryFile(w, "editors/nvim/doc/tags"), w.Read("doc/tags"))
	n.Quit()
}
