//go:build unix && agents

package integration

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// connected connects an agent. Its hooks get the patience of a test, since the machine may be far busier than a user's.
func connected(w *h.World, agent string) {
	w.Configure(`hook_patience = "60s"`)
	w.Connect(agent)
}

// ownUI starts an agent's terminal UI, in which it may write in the workspace unasked. Codex is one that cannot be joined.
func ownUI(w *h.World, agent string, args ...string) *h.Screen {
	if agent == "codex" {
		return w.OwnUI(agent, append(args, "--no-daemon")...)
	}
	w.Write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash", "Edit", "Write"]}}`)
	return w.OwnUI(agent, args...)
}

// follow has an editor follow the session that a terminal UI has attached, other than those given.
func follow(ed *h.Editor, w *h.World, but ...string) (s transcript.Session) {
	w.T.Helper()
	w.Eventually("an attached session is listed", func() bool {
		for _, s = range h.Do(ed, command.List, command.ListArgs{}).Sessions {
			if s.Attached != nil && s.Totals.Turns > 0 && !slices.Contains(but, s.ID) {
				return true
			}
		}
		return false
	})
	return ed.Join(s.ID)
}

func awaitDetached(ed *h.Editor, w *h.World) {
	w.T.Helper()
	h.Await[transcript.AgentDetached](ed)
}

func TestWorkInAnAgentsOwnUIIsReviewedAndRewound(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		connected(w, agent)
		w.Write("bed.txt", "weeds\n")
		w.StopDaemon()
		thinking, latch := model.NewHold(), w.NewLatch()
		w.Model.Script(
			model.Reply{model.Say("Looking."), model.Read(w.Path("bed.txt"))}, model.Reply{model.Edit(w.Path("bed.txt"), "weeds", "basil")},
			model.Reply{model.Say("Planted.").Until(thinking)},
			model.Reply{model.Run("echo wet > water.txt; " + latch.Command)}, model.Reply{model.Say("Watered.")},
		)
		ui := ownUI(w, agent)
		ui.Prompt("Plant basil")
		w.Receive("the model is answering", thinking.Reached)

		t.Log("The hook has started the daemon, and the session is live.")
		ed := w.Editor()
		s := follow(ed, w)
		equal(t, "the session", fmt.Sprint(s.Agent, " ", s.Status, " ", s.Mode), agent+" running native")
		w.Write("mine.txt", "by the user, meanwhile\n")
		thinking.Release()
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the agent's files", agentsFiles(ed), []string{"bed.txt"})

		t.Log("A command shows while it runs, and what it writes is the agent's.")
		ui.Prompt("Water it")
		_, second := h.Await[transcript.TurnStarted](ed)
		call, _ := h.Await[transcript.ToolStarted](ed)
		contains(t, "the running call", call.Title, "echo wet")
		h.Refused(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: second.TurnID}}, fault.Conflict, "own terminal")
		h.Refused(ed, command.Stop, command.Target{}, fault.Unsupported, "stops no program")
		latch.Open()
		usage := ed.AwaitEnd(transcript.TurnDone).Usage
		equal(t, "the turn's output tokens", usage.OutputTokens, 2*model.OutputTokens)
		equal(t, "the agent's files", agentsFiles(ed), []string{"bed.txt", "water.txt"})
		equal(t, "who wrote the line", only(t, h.Do(ed, command.Blame, command.BlameArgs{Path: "water.txt"}).Lines).Prompt, "Water it")

		t.Log("A rewind takes the files back and offers a fork, and the agent hears of that with its next prompt.")
		rewound := h.Do(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: second.TurnID}})
		contains(t, "the summary", rewound.Summary, "The conversation stays")
		equal(t, "the files", fmt.Sprint(w.Exists("water.txt"), " ", w.Read("bed.txt"), w.Read("mine.txt")), "false basil\nby the user, meanwhile\n")
		h.Do(ed, command.Revert, command.RevertArgs{Selection: wire.Selection{Path: "bed.txt"}})
		ui.Prompt("What now")
		ed.AwaitEnd(transcript.TurnDone)
		contains(t, "the request", w.Model.Last().Body, "rewound the files", "water.txt", "bed.txt")

		t.Log("Once the UI has closed, threadls goes on with the same conversation. Nothing is there twice.")
		ui.Quit()
		awaitDetached(ed, w)
		ed.Turn("And then")
		equal(t, "how often the model is told of the rewind", strings.Count(w.Model.Last().Body, "rewound the files"), 1)
		read := map[string]string{"claude": "read", "codex": "execute"}[agent]
		equal(t, "the story", story(ed), []string{
			"Plant basil > Looking. > " + read + " ok > edit ok > Planted. > completed",
			"Water it > execute ok > Watered. > completed", "What now > ok > completed", "And then > ok > completed",
		})
		equal(t, "the notices", notices(ed), "")
		equal(t, "the sessions", len(h.Do(ed, command.List, command.ListArgs{}).Sessions), 1)
		fork := h.Do(ed, command.Fork, command.ForkArgs{ForkOptions: wire.ForkOptions{AtSeq: rewound.ForkAtSeq}}).Session
		equal(t, "the fork", fmt.Sprint(fork.Totals.Turns, " ", fork.Attached), "1 <nil>")
	})
}

func TestAnAgentThatResumesItsOwnFileHearsOfARewind(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		connected(w, agent)
		w.Model.Script(model.Reply{model.Say("Looked.")}, model.Reply{model.Run("echo wet > water.txt")}, model.Reply{model.Say("Watered.")})
		ui, ed := ownUI(w, agent), w.Editor()
		ui.Prompt("Look around")
		s := follow(ed, w)
		ed.AwaitEnd(transcript.TurnDone)
		turn := func(prompt string) (request string) {
			ui.AwaitRest()
			ui.Prompt(prompt)
			ed.AwaitEnd(transcript.TurnDone)
			return w.Model.Last().Body
		}
		resume := func() {
			ui = ownUI(w, agent, map[string]string{"claude": "--resume", "codex": "resume"}[agent], s.ID)
		}
		quit := func() {
			ui.AwaitRest()
			ui.Quit()
			awaitDetached(ed, w)
		}
		turn("Water it")
		quit()

		t.Log("The user changes their mind twice, and the agent hears only of the rewind that stands.")
		w.CLI("rewind", "2", "--yes")
		w.CLI("undo")
		contains(t, "the rewind", w.CLI("rewind", "2", "--yes").Stdout, "Rewound the conversation and water.txt.", "`threadls open ")
		w.StopDaemon()
		resume()
		request := turn("What now")
		contains(t, "the request", request, "rewound this conversation by 1 turn", "Water it", "these changes are gone", "water.txt")
		equal(t, "how often it tells of a rewind", strings.Count(request, "rewound this conversation"), 1)
		lacks(t, "the request", request, "has undone")
		contains(t, "the notices", notices(ed), "still has what you rewound")

		t.Log("It hears of an undo too, and of nothing twice.")
		w.CLI("undo")
		equal(t, "the file", w.Read("water.txt"), "wet\n")
		contains(t, "the next request", turn("And now"), "has undone the rewind")
		quit()
		resume()
		request = turn("Once more")
		equal(t, "how often it tells of each", []int{strings.Count(request, "rewound this conversation"), strings.Count(request, "has undone")}, []int{1, 1})
	})
}

func TestOnlyTheResumedConversationHearsWhatItHasMissed(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	connected(w, "claude")
	w.Model.Always(model.Say("Noted."))
	ed := w.Editor()
	h.Do(ed, command.Start, command.StartArgs{Agent: "claude"})
	ed.Turn("Plant it")
	ed.Turn("Water it")
	nativeID := ed.Get().NativeID
	w.CLI("rewind", "2", "--yes")

	t.Log("The user resumes the old conversation, quits without a word, and goes on in the editor.")
	ui := ownUI(w, "claude", "--resume", nativeID)
	h.Await[transcript.AgentAttached](ed)
	ui.Quit()
	awaitDetached(ed, w)
	ed.Turn("Go on")
	lacks(t, "the request", w.Model.Last().Body, "You still see what was said")
}

func TestATerminalAsksWhenTheUserHasGoneOnInAnAgentsOwnUI(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	connected(w, "claude")
	w.Model.Script(model.Reply{model.Run("touch old.txt")}, model.Reply{model.Say("Done.")}, model.Reply{model.Run("touch new.txt")})
	w.Model.Always(model.Say("Done."))
	shell, ed := newPane(w), w.Editor()
	old := sessionIn(shell.do("t run --agent claude --mode full Old"))
	top := w.Workspace
	w.Write("sub/.keep", "")
	w.Workspace = w.Path("sub")
	ui := ownUI(w, "claude")
	w.Workspace = top
	ui.Prompt("New")
	current := text.ShortID(follow(ed, w).ID)
	ed.AwaitEnd(transcript.TurnDone)

	fresh := newPane(w)
	fresh.Type("t review\r")
	fresh.Expect("[1] " + current)
	shell.Type("t rewind last --yes\r")
	shell.Expect("[1] " + current)
	shell.Expect("[2] " + strings.TrimPrefix(old, "session "))
	shell.Expect("Which session?")
	shell.Type("1\r")
	shell.Expect("[exit 0]")
	equal(t, "the files", []bool{w.Exists("old.txt"), w.Exists("sub/new.txt")}, []bool{true, false})
	equal(t, "the next command's session", sessionIn(shell.do("t checkpoints")), "session "+current)

	t.Log("The undo that is printed works, whichever session is the terminal's.")
	rewound := shell.do("t rewind last --yes --" + old)
	shell.do("t " + regexp.MustCompile("`threadls (undo .*)`").FindStringSubmatch(rewound)[1])
	equal(t, "the older session's file is back", w.Exists("old.txt"), true)

	t.Log("Closing a UI is no work in its session.")
	ui.Quit()
	awaitDetached(ed, w)
	equal(t, "a new terminal's session", sessionIn(newPane(w).do("t checkpoints")), old)

	t.Log("A session that threadls has begun counts too, after a turn in the agent's UI.")
	begun := strings.TrimPrefix(sessionIn(shell.do("t run --agent claude Begin")), "session ")
	shell.do("t run --agent claude Newest")
	ed = w.Editor()
	ui = ownUI(w, "claude", "--resume", ed.Join(begun).NativeID)
	ui.Prompt("Go on")
	h.Await[transcript.AgentAttached](ed)
	ed.AwaitEnd(transcript.TurnDone)
	ui.AwaitRest()
	ui.Quit()
	awaitDetached(ed, w)
	shell.Type("t checkpoints\r")
	shell.Expect("[1] " + begun)
}
