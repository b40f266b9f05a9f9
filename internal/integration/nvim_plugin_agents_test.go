//go:build unix && agents

package integration

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
)

// keepNoCopies spares a story the notice about kept copies, which may come at any moment.
const keepNoCopies = "history.keep = false"

// withPlugin starts the newest Neovim on a wide screen.
func withPlugin(w *h.World, args ...string) *h.Neovim {
	if !w.Exists("~/.local/share/nvim/site") {
		w.InstallNeovimPlugin()
		w.Configure(keepNoCopies)
	}
	return w.Neovim(h.NewestNeovim, 160, 50, args...)
}

// choose takes the entry of Neovim's own picker that has the words.
func choose(t *testing.T, n *h.Neovim, words string) {
	t.Helper()
	n.Expect("\n1: ", words, "Type number")
	text := n.Text()
	list := text[strings.LastIndex(text, "\n1: "):]
	entry := regexp.MustCompile(`\n(\d+): ` + regexp.QuoteMeta(words)).FindStringSubmatch(list)
	if entry == nil {
		entry = regexp.MustCompile(`\n(\d+): .*` + regexp.QuoteMeta(words)).FindStringSubmatch(list)
	}
	n.Press(entry[1] + "<CR>")
	n.ExpectGone("Type number")
}

const pluginStatus = "require('threadls').status()"

func TestNeovimPluginFromPromptToExport(t *testing.T) {
	story := func(program string, columns, rows int) func(t *testing.T, w *h.World, agent string) {
		return func(t *testing.T, w *h.World, agent string) {
			path, hold := w.Path("bed plan.txt"), model.NewHold()
			w.Write(path, "basil 🌿\r\nroses\r\n")
			w.Model.Script(
				model.Reply{model.Think("Count the beds first.\n\nThen decide."), model.Run(`printf 'one\r\n\033[31mtwo 🌱\033[0m\r\n' | tee counted`)},
				model.Reply{model.Run("touch paved")},
				model.Reply{model.Read(path)},
				model.Reply{model.Edit(path, "roses", "tulips 🌷")},
				model.Reply{model.Say("Planted **tulips** 🌷\r\nin `one` bed").Until(hold)},
			)
			w.InstallNeovimPlugin()
			w.Configure(keepNoCopies)
			w.Write("~/.config/nvim/init.lua", `
vim.keymap.set({ 'n', 'x' }, ' a', '<Plug>(threadls-toggle)')
Seen = {}
vim.api.nvim_create_autocmd('User', { pattern = { 'ThreadlsOpen', 'ThreadlsApproval', 'ThreadlsDone' }, callback = function(e) table.insert(Seen, e.match:sub(9)) end })`)
			n := w.Neovim(program, columns, rows, path)
			equal(t, "before the first use", n.Lua(pluginStatus+" .. #vim.api.nvim_get_proc_children(vim.fn.getpid())"), "0")

			n.Press("V a")
			n.Expect("New session", `@"bed plan.txt":1`, "INSERT")
			height := n.Lua("vim.fn.winheight(1)")
			n.Press("Replant 🌼<CR>all of it<CR>today")
			n.AwaitLua("vim.fn.winheight(0)", "3")
			n.Press("<C-s>")
			n.Expect("Thought  Count the beds first.", "tee counted", "y allow")
			equal(t, "the height of the file's window", n.Lua("vim.fn.winheight(1)"), height)
			contains(t, "the request", w.Model.Last().Body, `Replant 🌼\nall of it\ntoday`)
			contains(t, "the attachment", w.Model.Last().Body, "basil 🌿")
			contains(t, "the status", n.Lua(pluginStatus), agent+" · waiting", "1 to answer")
			n.Press("y")
			n.Expect("Run touch paved", "y allow")
			n.Press("N")
			n.Expect("Tell the agent:")
			n.Press("no paving<CR>")
			n.Expect("Denied (no paving)", "-roses", "+tulips 🌷", "y allow")
			n.Photograph(fmt.Sprintf("plugin-%s-%d", agent, columns))
			n.Press("y")

			n.Expect("Planted tulips 🌷", "in one bed", "Working")
			n.AwaitLua("vim.fn.getbufoneline(1, 2):gsub('\\r', '')", "tulips 🌷")
			hold.Release()
			n.Expect("Done")
			equal(t, "the commands that ran", fmt.Sprint(w.Exists("counted"), w.Exists("paved")), "true false")
			contains(t, "the request", w.Model.Last().Body, "no paving")
			equal(t, "the autocommands", n.Lua("table.concat(Seen, ' ')"), "Open Approval Approval Approval Done")

			n.Press("<C-w>k?tee counted<CR>zt")
			n.Expect("│ one", "│ two 🌱")
			lacks(t, "the screen", n.Text(), "^M", "^[")
			n.Press("/+tulips<CR><CR>")
			n.AwaitLua("vim.fn.expand('%:t') .. ':' .. vim.fn.line('.')", "bed plan.txt:2")
			n.Press(":Threadls locations<CR>")
			n.Expect("bed plan.txt|2| Edit")

			n.Press(":Threadls export notes.md<CR>")
			n.Expect("exported to notes.md")
			contains(t, "the export", w.Read("notes.md"), "Replant 🌼", "+tulips 🌷", "Planted **tulips**")
			n.Press(":Threadls export notes.md<CR>")
			n.Expect("that file exists")
			n.Quit()
		}
	}
	t.Parallel()
	t.Run("newest", func(t *testing.T) { h.EachAgent(t, story(h.NewestNeovim, 160, 50)) })
	t.Run("oldest", func(t *testing.T) { h.EachAgent(t, story(h.OldestNeovim, 80, 30)) })
}

func TestNeovimPluginOutlivesRestarts(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		first := model.NewHold()
		w.Model.Script(
			model.Reply{model.Say("Sowing 🌱 now").Until(first), model.Run("touch sown")},
			model.Reply{model.Say("Watering slowly").Until(model.NewHold())},
			model.Reply{model.Say("Weeded.")},
			model.Reply{model.Say("Harvested.")},
		)
		n := withPlugin(w)
		n.Press(":Threadls prompt Sow<CR>")
		n.Expect("Sowing 🌱 now")
		n.Press(":Threadls open<CR>iWeed 🧤 later")
		n.Expect("Weed 🧤 later")
		n.Quit()

		n = withPlugin(w)
		n.Expect("❯ Sow", "Sowing 🌱 now", "Working", "Weed 🧤 later")
		first.Release()
		n.Expect("Run touch sown", "y allow")
		n.Kill()

		n = withPlugin(w)
		n.Expect("Run touch sown", "y allow")
		n.Press(":Threadls approve<CR>")
		n.Expect("✓ Run touch sown", "Watering slowly")
		server, err := strconv.Atoi(n.Lua("vim.api.nvim_get_proc_children(vim.fn.getpid())[1]"))
		check(t, err)
		n.Lua("vim.cmd('set cmdheight=3')") // Neovim's own message has a long path, and would wait for Enter.
		w.Signal(server, syscall.SIGKILL)
		n.AwaitLua("#vim.lsp.get_clients({ id = 2 })", "1")
		n.Press(":Threadls open<CR><CR>")
		n.Expect("Queued  Weed 🧤 later")

		w.KillDaemon()
		n.Expect("Held  Weed 🧤 later")
		n.Press(":Threadls resume<CR>")
		n.Expect("❯ Weed 🧤 later", "Weeded.", "Done")

		equal(t, "a prompt from a terminal", w.CLI("run", "--continue", "Harvest").Code, 0)
		n.Expect("❯ Harvest", "Harvested.", "Done")
		for _, answer := range []string{"Sowing 🌱 now", "Watering slowly"} {
			equal(t, "how often the chat shows "+answer, strings.Count(n.Text(), answer), 1)
		}
		n.Quit()
	})
}

func TestNeovimPluginTellsOfAHiddenSession(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		asking, ending := model.NewHold(), model.NewHold()
		w.Model.Script(
			model.Reply{model.Say("Thinking it over").Until(asking), model.Run("touch dug")},
			model.Reply{model.Run("touch dug")},
			model.Reply{model.Say("Nearly there").Until(ending)},
		)
		n := withPlugin(w)
		n.Press(":Threadls prompt Dig<CR>")
		n.Expect("Thinking it over")
		n.Press(":Threadls<CR>")
		n.ExpectGone("Thinking it over")
		asking.Release()
		n.Expect(agent + " asks: Run touch dug (g<CR> to go there)")

		n.Press(":Threadls approve<CR>") // What is out of view is shown, not answered.
		n.Expect("Run touch dug", "y allow")
		n.Press("kyyG") // Above the last line, y yanks.
		n.AwaitLua("vim.fn.getreg('0')", "Run touch dug\n")
		equal(t, "the command ran", w.Exists("dug"), false)
		n.Press("Y")
		choose(t, n, "Allow for this session")
		n.Expect("✓ Run touch dug", "✓ Run touch dug", "Nearly there")

		n.Press("q")
		n.ExpectGone("Nearly there")
		ending.Release()
		n.Expect(agent + " is done: Dig")
		n.Press("g\r")
		n.Expect("Nearly there", "Done")
		n.Quit()
	})
}

func TestNeovimPluginQueuesSteersAndInterrupts(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		latch := w.NewLatch()
		w.Model.Script(
			model.Reply{model.Todo("Turn the soil")},
			model.Reply{model.Run(latch.Command)},
			model.Reply{model.Say("On and on").Until(model.NewHold())},
		)
		n := withPlugin(w)
		n.Press(":Threadls mode full<CR>:Threadls prompt Dig<CR>")
		n.Expect("full", "Plan", "○ Turn the soil", "● Run")
		latch.AwaitReached()
		n.Press(":Threadls prompt Then rake<CR>")
		n.Expect("Queued  Then rake")
		n.Press(":Threadls open<CR><C-w>k?Queued<CR>ddG")
		n.ExpectGone("Queued  Then")
		n.Expect("❯ Then rake")

		n.Press("A gently<Esc>gs")
		n.Expect("Write a prompt")
		n.AwaitLua("next(vim.lsp.get_clients()[1].requests)", "nil") // The reply says that the agent has it.
		latch.Open()
		n.Expect("On and on")
		contains(t, "the request", w.Model.Last().Body, "Then rake gently")
		n.Press("<C-c>")
		n.Expect("On and on", "Interrupted")
		n.Quit()
	})
}

func TestNeovimPluginPlansAndHandsOver(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.Install(other[agent])
		w.Model.Script(
			model.Reply{model.Question("Which herb?", "Basil", "Mint")},
			model.Reply{model.ProposePlan("1. Sow the **mint**")},
			model.Reply{model.Create(w.Path("mint.txt"), "sown")},
			model.Reply{model.Say("Sown.")},
			model.Reply{model.Say("Taken over.")},
		)
		n := withPlugin(w)
		n.Press(":Threadls agent<CR>")
		choose(t, n, agent)
		n.Press(":Threadls mode<CR>")
		choose(t, n, "plan")
		n.Press(":Threadls prompt<CR>")
		n.Expect("INSERT")
		n.Press("Plan the garden<C-s>")
		n.Expect("Which herb?", "Basil", "Mint", "y answer")
		n.Press("y")
		choose(t, n, "Mint")
		n.Expect("Which herb? → Mint", "Sow the mint", "y accept")
		equal(t, "how often the plan is shown", strings.Count(n.Text(), "1. Sow the mint"), 1)
		n.Photograph("plugin-plan-" + agent)
		n.Press("Y")
		choose(t, n, "allow everything")
		n.Expect(agent+" · full · idle", "mint.txt", "+sown", "Done")
		equal(t, "the cursor after a question and a plan", n.Lua(focusAndMode), "threadls_input n")

		n.Press(":Threadls model<CR>")
		name := map[string]string{"codex": "gpt-5.5", "claude": "sonnet"}[agent]
		choose(t, n, name)
		n.Expect("Now " + agent + " · " + name)

		n.Press(":Threadls agent " + other[agent] + "<CR>")
		n.Expect("Hand over to "+other[agent]+"?", "Carried 1 prompt", "y hand over")
		contains(t, "the status while the report is shown", n.Lua(pluginStatus), agent)
		n.Press("y")
		n.Expect("Now " + other[agent])
		n.Press(":Threadls prompt Go on<CR>")
		n.Expect("Handed over to "+other[agent], "Taken over.", "Done")
		contains(t, "the request", w.Model.Last().Body, "Plan the garden", "Sown.", "Go on")
		n.Quit()
	})
}

func TestNeovimPluginKnowsUnsavedBuffers(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		path := w.Path("plan.txt")
		w.Write(path, "roses\ntulips\n# Why these? AI?\n")
		w.Model.Script(model.Reply{model.Read(path)}, model.Reply{model.Edit(path, "roses", "daisies")}, model.Reply{model.Say("Left alone.")}, model.Reply{model.Say("They bloom.")})
		n := withPlugin(w, "plan.txt")
		n.Press("jcclilies 🌸<Esc>:Threadls mode full<CR>:Threadls buffer Improve<CR>")
		n.Expect("❯ Improve @plan.txt", "+daisies", "plan.txt has unsaved changes", "y allow")
		contains(t, "the prompt", w.Model.Requests()[0].Body, "lilies 🌸")
		n.Press(":Threadls deny mine<CR>")
		n.Expect("Denied (mine)", "Left alone.", "Done")

		n.Press("Ggra")
		choose(t, n, "threadls: Answer this comment")
		n.Expect("❯ Answer the question", "They bloom.")
		n.Press("ggVjgra")
		choose(t, n, "threadls: Ask about the selection")
		n.Expect("❯ About @plan.txt:1-2:", "INSERT")
		equal(t, "the file", w.Read(path), "roses\ntulips\n# Why these? AI?\n")
		n.Quit()
	})
}

func TestNeovimPluginShowsASubagentUnderItsCall(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	w.Model.Script(model.Reply{model.Delegate()})
	w.Model.ScriptSubagent(model.Reply{model.Run("touch helped")}, model.Reply{model.Say("The helper's report.")})
	w.Configure(`mode = "full"`)
	w.InstallNeovimPlugin()
	n := w.Neovim(h.NewestNeovim, 160, 50)
	n.Press(":Threadls prompt Delegate<CR>")
	n.Expect("✓", "helper", "1 step")
	n.Expect("keeps compressed copies") // A long message of the server's stops nothing.
	lacks(t, "the folded call", n.Text(), "touch helped")
	n.Press(":Threadls open<CR><C-w>k?1 step<CR><Tab>")
	n.Expect("✓   Run touch helped", "The helper's report.")
	n.Quit()
}
