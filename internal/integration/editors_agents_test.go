//go:build unix && agents

package integration

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
)

// A plainEditor is a real editor with nothing but the configuration that the manual gives.
type plainEditor interface {
	screen() *h.Screen
	openChat()
	// follow waits until the end of the chat shows the words.
	follow(words ...string)
	// write types at the cursor, a key at a time, and returns to where commands are taken.
	write(text string)
	// act runs a code action. first is the one at the top of the menu.
	act(first, title string)
	// asked waits until an approval is put to the user. It presses no key, which might dismiss that.
	asked(title string)
	allow(title string)
	// showsFile checks that a file's buffer has the words, and returns to the chat.
	showsFile(name, words string)
}

// sendFirst opens a new chat, and sends a prompt.
func sendFirst(ed plainEditor, prompt string) {
	ed.openChat()
	ed.screen().Expect("# Chat", "## Your message")
	ed.write(prompt)
	ed.act("Send", "Send")
}

func shipped(w *h.World, path string) string {
	abs, _ := filepath.Abs(filepath.Join("..", "..", path))
	return w.Read(abs)
}

func typeKeys(s *h.Screen, text string) {
	for _, key := range text {
		s.Type(string(key))
	}
}

type helix struct {
	*h.Screen
	world *h.World
}

func startHelix(w *h.World, columns int, file string) plainEditor {
	w.Write("~/.config/helix/languages.toml", shipped(w, "editors/helix/languages.toml"))
	w.Write("~/.config/helix/config.toml", shipped(w, "editors/helix/config.toml"))
	s := w.Screen(columns, 45, "hx", file)
	s.Expect("NOR")
	return helix{s, w}
}

func (e helix) screen() *h.Screen { return e.Screen }

// offerChat opens the code actions of a source file. There are none until Helix has started the server and sent it the file.
func (e helix) offerChat() {
	const offer = "Open the chat"
	answer := regexp.MustCompile(offer + "|No configured language server|No code actions")
	e.world.Eventually("the server has the file", func() bool {
		e.Keys("Escape")
		e.world.Eventually("the last answer has gone", func() bool { return !answer.MatchString(e.Text()) })
		e.Keys("Space", "a")
		e.world.Eventually("Helix has answered", func() bool { return answer.MatchString(e.Text()) })
		return strings.Contains(e.Text(), offer)
	})
}

func (e helix) openChat() {
	e.offerChat()
	e.Keys("Enter")
}

// Helix scrolls to its cursor only after a key.
func (e helix) follow(words ...string) { e.Retry("Escape", words...) }

func (e helix) write(text string) {
	e.Keys("i")
	e.Expect("INS")
	typeKeys(e.Screen, text)
	e.Keys("Escape")
	e.Expect("NOR")
}

func (e helix) act(first, title string) {
	e.Keys("Space", "a")
	row := func(words string) int {
		item := regexp.MustCompile(`  ` + regexp.QuoteMeta(words) + ` *(▐|$)`)
		return slices.IndexFunc(strings.Split(e.Text(), "\n"), item.MatchString)
	}
	e.world.Eventually("the menu has "+title, func() bool { return row(first) >= 0 && row(title) >= 0 })
	for range row(title) - row(first) {
		e.Keys("Down")
	}
	e.Keys("Enter")
}

func (e helix) asked(title string) { e.Expect("Answer with a code action", title) }
func (e helix) allow(title string) { e.act("Send", "Allow: "+title) }

func (e helix) showsFile(name, words string) {
	e.Type(":open " + name + "\r")
	e.Expect(words, name)
	e.Keys("g", "a")
}

type neovim struct {
	*h.Screen
	world *h.World
}

func startNeovim(w *h.World, columns int, file string) plainEditor {
	_, config, _ := strings.Cut(shipped(w, "docs/editors.md"), "```lua\n")
	config, _, _ = strings.Cut(config, "```")
	w.Write("~/.config/nvim/init.lua", config+"vim.o.statusline = '%t %{v:lua.Clients()} clients'\nfunction Clients() return #vim.lsp.get_clients({bufnr = 0}) end\n"+
		"vim.api.nvim_create_autocmd('LspAttach', {command = 'redrawstatus'})")
	s := w.Screen(columns, 45, "nvim", file)
	s.Expect("1 clients")
	return neovim{s, w}
}

func (e neovim) screen() *h.Screen { return e.Screen }
func (e neovim) openChat()         { e.act("", "threadls: Open the chat") }

func (e neovim) follow(words ...string) { e.Expect(words...) }

func (e neovim) write(text string) {
	e.Keys("A")
	e.Expect("-- INSERT --")
	typeKeys(e.Screen, text)
	e.Keys("Escape")
	e.ExpectGone("-- INSERT --")
}

func (e neovim) pick(title string) {
	e.Expect(": "+title, "Type number")
	e.Type(regexp.MustCompile(`(\d+): ` + regexp.QuoteMeta(title)).FindStringSubmatch(e.Text())[1] + "\r")
	e.ExpectGone(": " + title)
}

func (e neovim) act(_, title string) {
	e.Type("gra")
	e.pick(title)
}

func (e neovim) asked(title string) { e.Expect("asks: "+title, "Type number") }
func (e neovim) allow(string)       { e.pick("Allow") }

func (e neovim) showsFile(name, words string) {
	e.Type(":buffer " + name + "\r")
	e.Expect(words, name)
	e.Type(":buffer #\r")
}

type emacs struct{ *h.Screen }

// eglotAttached is in a chat's mode line once it has a server. Eglot's message about that lasts only until the next.
const eglotAttached = "(Threadls Flymake"

func startEmacs(w *h.World, columns int, file string) plainEditor {
	w.Write("~/threadls.el", shipped(w, "editors/emacs/threadls.el"))
	// Any later, and it has begun to compile its own libraries in the background.
	w.Write("~/.emacs.d/early-init.el", "(setq native-comp-jit-compilation nil native-comp-enable-subr-trampolines nil)")
	const settings = `(progn (setq auto-revert-interval 0.2) (global-auto-revert-mode))`
	s := w.Screen(columns, 70, "emacs", "-nw", "--no-site-file", "--no-splash", "-l", w.Path("~/threadls.el"), "--eval", settings, file)
	s.Expect("package")
	return emacs{s}
}

func (e emacs) screen() *h.Screen { return e.Screen }

func (e emacs) openChat() {
	e.Keys("M-x")
	e.Type("threadls-chat\r")
	e.Expect(eglotAttached)
}

func (e emacs) follow(words ...string) { e.Expect(words...) }
func (e emacs) write(text string)      { typeKeys(e.Screen, text) }

func (e emacs) act(_, title string) {
	if title == "Send" {
		e.Keys("C-c", "C-c")
		return
	}
	e.Keys("C-c", "C-a")
	e.Expect("Pick an action")
	e.Keys("C-q")
	e.Type(strings.ReplaceAll(title, " ", "\x11 ") + "\r")
}

func (e emacs) asked(title string) { e.Expect("asks: "+title, "Later") }

func (e emacs) allow(string) {
	e.Keys("C-a", "C-k")
	e.Type("Allow\r")
}

func (e emacs) showsFile(_, words string) { e.Expect(words) }

func TestTheWholeLoopWithNoPlugin(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start func(*h.World, int, string) plainEditor
		agent string
	}{"Helix": {startHelix, "claude"}, "Neovim": {startNeovim, "codex"}, "Emacs": {startEmacs, "claude"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(c.agent)
			w.Write("plan.go", "package plan\r\n\r\n// 🌹 roses\r\nvar bed = 1\r\n")
			hold, path := model.NewHold(), w.Path("plan.go")
			words := strings.Repeat("grow 🌱 ", 150)
			w.Model.Script(
				model.Reply{model.Say("I will look.\r\n" + words + "there").Slowly().Until(hold), model.Read(path)},
				model.Reply{model.Edit(path, "var bed = 1", "var bed = 2")},
				model.Reply{model.Say("The bed is moved.")},
				model.Reply{model.Say("You are welcome.")},
			)
			ed := c.start(w, 80, "plan.go")
			s := ed.screen()
			sendFirst(ed, "Tend 🌹 it")
			s.Expect("## You", "Tend 🌹", "I will look.", "grow")
			const typed = "typed 🌻 while the answer came in 0123456789"
			ed.write(typed)
			ed.follow("there", "## Your message", "0123456789")
			hold.Release()
			ed.asked("Edit plan.go")
			s.Photograph(strings.ToLower(name) + "-approval")
			ed.follow("+var bed = 2")
			ed.allow("Edit plan.go")
			ed.follow("The bed is moved.", "Done", "## Your message")
			contains(t, "the file", w.Read(path), "roses\r\n", "var bed = 2")
			s.Photograph(strings.ToLower(name) + "-80")
			ed.showsFile("plan.go", "var bed = 2")

			ed.act("Send", "Send")
			ed.follow("You are welcome.", "Done")
			equal(t, "the prompts", promptsOf(w), []string{"Tend 🌹 it", typed})
			ed.act("Review the changes", "Export as Markdown")
			s.Expect("<details>")
			exports, _ := filepath.Glob(filepath.Join(w.Store(), "chats", "*", "*.*.md"))
			contains(t, "the export", w.Read(only(t, exports)), "Tend 🌹 it", words, "+var bed = 2", typed)
		})
	}
}

func TestHelixKeys(t *testing.T) {
	w := withBuiltin(t, "")
	w.Write("plan.go", "package plan\n")
	w.Model.Script(model.Reply{model.Say("I am digging").Until(model.NewHold())})
	ed := startHelix(w, 100, "plan.go")
	s := ed.screen()
	ed.(helix).offerChat()
	s.Keys("Escape")
	s.ExpectGone("Open the chat")
	s.Keys("Space", "t", "n")
	s.Expect("# Chat", "## Your message")
	ed.write("Dig the bed")
	s.Keys("Space", "t", "s")
	s.Expect("## You", "Dig the bed", "I am digging")
	s.Keys("Space", "t", "i")
	s.Expect("I am digging", "Interrupted")
	s.Keys("Space", "t", "l")
	s.Expect("# Sessions", "Dig the bed")
	s.Keys("Space", "t", "t")
	s.Expect("I am digging", "## Your message")
}

func TestHelixTellsOfAnApprovalAgainAfterTyping(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Write("plan.go", "package plan\n")
	w.Record(turn("Build", gated("make", "")...)...)
	ed := startHelix(w, 100, "plan.go")
	s := ed.screen()
	sendFirst(ed, "Build")
	ed.asked("Run make")
	s.Type("gaAt") // Back to the source file. The first key clears the message.
	s.Expect("package plant", "Answer with a code action", "Run make")
}

func TestEmacsAsksAboutTheRegionAndInterrupts(t *testing.T) {
	w := withBuiltin(t, "")
	w.Write("my plan.txt", "package plan\nroses\nasters\nweeds\n")
	w.Model.Script(model.Reply{model.Say("I am thinking").Until(model.NewHold())})
	s := startEmacs(w, 200, "my plan.txt").screen()
	s.Keys("C-n")
	s.Type("red ")
	s.Keys("C-a", "C-Space", "C-n", "C-n", "M-x")
	s.Type("threadls-ask\r")
	s.Expect("## Your message", `my plan.txt":2-3:`, eglotAttached)
	s.Type("Which first?")
	s.Keys("C-c", "C-c")
	s.Expect("Which first?", "I am thinking")
	contains(t, "the model's request", w.Model.Last().Body, `red roses\nasters`)
	lacks(t, "the model's request", w.Model.Last().Body, "weeds")
	s.Keys("C-c", "C-k")
	s.Expect("I am thinking", "Interrupted")

	s.Type("Compare")
	s.Keys("C-x", "o", "M-<", "C-Space", "C-e", "M-x")
	s.Type("threadls-ask\r")
	s.Expect("## Your message", "Compare\n", "|  About @", `my plan.txt":1-1:`)
}

func TestAModelIsPickedInAChatFile(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	w.Model.Always(model.Say("Answered."))
	ed := chatting(w, "First")
	ed.Expect("First", "*Done")
	lacks(t, "the first request", w.Model.Last().Body, `"model":"claude-haiku`)
	ed.Act("Change the model…")
	ed.Act("Model: Haiku")
	ed.Expect("*Now claude", "haiku")
	ed.Type("Second")
	ed.Act("Send")
	ed.Expect("Second", "Answered.", "*Done")
	contains(t, "the next request", w.Model.Last().Body, `"model":"claude-haiku`)
}

func promptsOf(w *h.World) []string {
	ed := w.Editor()
	ed.Join("")
	for range ed.Get().Totals.Turns {
		ed.AwaitEnd("completed")
	}
	return prompts(ed)
}

func TestNeovimAndHelixFollowOneSession(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	w.Write("plan.go", "package plan\n")
	hold := model.NewHold()
	w.Model.Script(
		model.Reply{model.Think("The tests come first."), model.Say("I will run the tests in `plan.go`").Until(hold), model.Run("printf 'ok  plan 0.2s\\n' | tee log")},
		model.Reply{model.Say("They pass:\n\n```go\nfunc TestBed(t *testing.T)\n```")},
	)
	first, second := startNeovim(w, 160, "plan.go"), startHelix(w, 160, "plan.go")
	sendFirst(first, "Do the tests pass?")
	first.screen().Expect("I will run the tests")
	second.openChat()
	second.screen().Expect("Do the tests pass?", "I will run the tests")
	second.write("Thanks")
	hold.Release()
	const title = "Run printf 'ok plan 0.2s\\n' | tee log"
	first.asked(title)
	second.asked(title)
	second.allow(title)
	first.screen().Keys("Escape")
	for name, ed := range map[string]plainEditor{"neovim": first, "helix": second} {
		ed.screen().Expect("Allowed", "ok  plan 0.2s", "func TestBed", "Done")
		equal(t, "how often "+name+" shows the answer", strings.Count(ed.screen().Text(), "I will run the tests"), 1)
		lacks(t, name+"'s screen", ed.screen().Text(), "Workspace edit")
		ed.screen().Photograph(name + "-160")
	}
}

// Neovim reports a change at once if it has reported none for 150 ms, and the next change that much later.
func TestABusyNeovimShowsEachTurnOnce(t *testing.T) {
	w := withBuiltin(t, "")
	w.Write("plan.go", "package plan\n")
	w.Write("~/.config/nvim/plugin/busy.lua", `local apply = vim.lsp.handlers['workspace/applyEdit']
vim.lsp.handlers['workspace/applyEdit'] = function(...)
  vim.uv.sleep(200)
  return apply(...)
end`)
	w.Model.Script(model.Reply{model.Say("Tended.")}, model.Reply{model.Say("Watered.")})
	ed := startNeovim(w, 80, "plan.go")
	s := ed.screen()
	sendFirst(ed, "Tend it")
	s.Expect("Tended.", "Done", "## Your message")
	w.Eventually("the draft has gone", func() bool { return strings.Count(s.Text(), "Tend it") == 1 })
	ed.write("Water it")
	ed.act("Send", "Send")
	s.Expect("Watered.", "Done", "## Your message")
	for _, words := range []string{"Tend it", "Tended.", "Watered."} {
		equal(t, "how often the chat has "+words, strings.Count(s.Text(), words), 1)
	}
}

// To make the race certain, the editor changes the chat just as an edit for it arrives.
func TestNeovimKeepsKeysThatRaceTheStream(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, draft string }{
		"a key in the draft": {`vim.api.nvim_buf_set_text(0, -1, -1, -1, -1, {'x'})`, "Mine x"},
		"a line more above":  {`vim.fn.append(1, 'A note')`, "Mine"},
		"a line less above":  {`vim.fn.deletebufline('', vim.fn.search('^Row', 'bnw'))`, "Mine"},
		"many lines less":    {`vim.cmd('silent! g/^Row/d')`, "Mine"},
	} {
		t.Run(name, func(t *testing.T) {
			w := withBuiltin(t, "")
			w.Write("plan.go", "package plan\n")
			w.Write("~/meddle.lua", `local apply = vim.lsp.handlers['workspace/applyEdit']
vim.lsp.handlers['workspace/applyEdit'] = function(err, params, ctx)
  if vim.fn.filereadable('raced') == 0 and params.edit.documentChanges[1].edits[1].newText:find('roses') then
    vim.fn.writefile({}, 'raced')
    `+c.change+`
  end
  return apply(err, params, ctx)
end
print('Racing')`)
			first, second := model.NewHold(), model.NewHold()
			w.Model.Script(model.Reply{
				model.Say(strings.Repeat("Row\n", 8) + "The bed is dug.").Until(first),
				model.Say(strings.Repeat(" roses", 20)).Until(second),
				model.Say(" there"),
			})
			ed := startNeovim(w, 80, "plan.go")
			s := ed.screen()
			sendFirst(ed, "Tend it")
			s.Expect("The bed is dug.", "## Your message")
			ed.write("Mine ")
			s.Type(":luafile ~/meddle.lua\r")
			s.Expect("Racing")
			first.Release()
			w.Eventually("the race has been run", func() bool { return w.Exists("raced") })
			second.Release()
			s.Expect("there", "Done", "## Your message")
			s.Type(":call writefile(getline(1, '$') + [execute('messages')], 'seen') | echo 'Kept' 'it'\r")
			s.Expect("Kept it")
			transcript, draft, _ := strings.Cut(w.Read("seen"), inputHeading)
			equal(t, "how much of the answer is there", strings.Count(transcript, "roses"), 20)
			equal(t, "the draft, and Neovim's messages", strings.Fields(strings.ReplaceAll(draft, "\x00", " ")), strings.Fields(c.draft+" Racing"))
		})
	}
}
