//go:build unix && agents

package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func TestWhatEndsATurnInAnAgentsOwnUIIsRecordedOnce(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		connected(w, agent)
		w.Env = w.Env.With("CLAUDE_CODE_MAX_RETRIES", "0")
		ed, ui := w.Editor(), ownUI(w, agent)

		t.Log("Esc while the model answers, and while a command runs.")
		forever, latch := model.NewHold(), w.NewLatch()
		w.Model.Script(model.Reply{model.Run("true")}, model.Reply{model.Say("Hmm").Until(forever)}, model.Reply{model.Run("echo half > cut.txt; " + latch.Command)})
		ui.Prompt("Ponder")
		follow(ed, w)
		w.Receive("the model is answering", forever.Reached)
		ui.Keys("Escape")
		ed.AwaitEnd(transcript.TurnInterrupted)
		ui.Prompt("Dig")
		latch.AwaitReached()
		ui.Keys("Escape")
		ed.AwaitEnd(transcript.TurnInterrupted)
		equal(t, "the agent's files", agentsFiles(ed), []string{"cut.txt"})

		t.Log("A usage limit, of which no hook of Codex's tells.")
		w.Model.Always(model.Fail(http.StatusTooManyRequests, "usage_limit_reached", "over the limit"))
		ui.Prompt("More")
		equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailOutOfQuota)
		w.Model.Always(model.Say("ok"))

		t.Log("A message that is typed during a turn's last words, and a compaction.")
		lastWords := model.NewHold()
		w.Model.Script(model.Reply{model.Say("Waiting.").Until(lastWords)}, model.Reply{model.Say("Hurrying.")})
		ui.Prompt("Wait")
		w.Receive("the model is answering", lastWords.Reached)
		ui.CutIn("And hurry")
		lastWords.Release()
		if ed.AwaitEnd(transcript.TurnDone); agent == "claude" { // It makes that a turn of its own.
			ed.AwaitEnd(transcript.TurnDone)
		}
		ui.Prompt("/compact")
		h.Await[transcript.ContextCompacted](ed)
		if agent == "codex" { // It compacts in a turn of its own.
			ed.AwaitEnd(transcript.TurnDone)
		}

		t.Log("The terminal is closed in the middle of a turn.")
		latch = w.NewLatch()
		w.Model.Script(model.Reply{model.Run("echo last > last.txt; " + latch.Command)})
		ui.Prompt("Last")
		latch.AwaitReached()
		ui.HangUp()
		equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailAgentExited)
		awaitDetached(ed, w)
		equal(t, "the agent's files", agentsFiles(ed), []string{"cut.txt", "last.txt"})
		equal(t, "the session", ed.Get().Status, transcript.StatusIdle)
		unfinished := strings.NewReplacer(" > Hmm", "", " > Waiting.", "") // An agent may drop words that the user has cut into.
		contains(t, "the story", unfinished.Replace(strings.Join(story(ed), "\n")), "Ponder > execute ok > interrupted\nDig > execute interrupted > interrupted\nMore > failed\n"+
			map[string]string{"claude": "Wait > completed\nAnd hurry > Hurrying. > completed", "codex": "Wait > And hurry > Hurrying. > completed\n(agent) > ok > completed"}[agent]+
			"\nLast > execute", "failed")
		equal(t, "the turns", len(story(ed)), 6)
		equal(t, "the notices", notices(ed), "")
	})
}

func TestEachConversationInAnAgentsOwnUIIsItsOwnSession(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		if agent == "codex" { // It would keep a conversation open for a minute after /clear.
			w.ConfigureCodex(directCalls+"thread_unload_delay_secs = 1", w.Model.URL)
		}
		connected(w, agent)
		left, right, cleared := w.Editor(), w.Editor(), w.Editor()

		t.Log("Two terminals in one folder work at the same time, and each answers for its own files.")
		hold := model.NewHold()
		w.Model.Script(model.Reply{model.Run("echo l > left.txt")}, model.Reply{model.Say("Left.").Until(hold)}, model.Reply{model.Run("echo r > right.txt")})
		one, two := ownUI(w, agent), ownUI(w, agent)
		one.Prompt("Left")
		first := follow(left, w).ID
		w.Receive("the model is answering", hold.Reached)
		two.Prompt("Right")
		second := follow(right, w, first).ID
		right.AwaitEnd(transcript.TurnDone)
		hold.Release()
		left.AwaitEnd(transcript.TurnDone)
		equal(t, "each one's files", fmt.Sprint(agentsFiles(left), agentsFiles(right)), "[left.txt] [right.txt]")
		two.Quit()
		awaitDetached(right, w)

		t.Log("/clear begins another session, and /resume goes back to one.")
		one.Prompt("/clear")
		w.Model.Script(model.Reply{model.Run("echo c > cleared.txt")})
		one.Prompt("Afresh")
		follow(cleared, w, first, second)
		const worked = " > execute ok > ok > completed"
		w.Eventually("the turn has ended", func() bool { return slices.Contains(story(cleared), "Afresh"+worked) })
		one.Prompt("/resume " + second)
		one.Expect("Right")
		w.Model.Script(model.Reply{model.Run("echo r > resumed.txt")})
		one.Prompt("Again")
		right.AwaitEnd(transcript.TurnDone)
		if agent == "claude" { // Codex lets go of a conversation only a minute later.
			awaitDetached(left, w)
			awaitDetached(cleared, w)
		}
		equal(t, "each one's files", fmt.Sprint(agentsFiles(cleared), agentsFiles(right)), "[cleared.txt] [resumed.txt right.txt]")
		lacks(t, "the new session's title", cleared.Get().Title, "/clear")
		afresh := slices.DeleteFunc(story(cleared), func(turn string) bool { return turn == "/clear > completed" }) // Claude Code's file begins with that.
		equal(t, "the stories", [][]string{story(left), story(right), afresh},
			[][]string{{"Left > execute ok > Left. > completed"}, {"Right" + worked, "Again" + worked}, {"Afresh" + worked}})
		equal(t, "the sessions", len(h.Do(left, command.List, command.ListArgs{}).Sessions), 3)
	})
}

func TestASubagentInAnAgentsOwnUIWorksWithinTheTurn(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		run := model.Run
		if agent == "codex" { // Only its default model has subagents, and that calls tools from a script.
			w.ConfigureCodex("", w.Model.URL)
			run = func(line string) model.Step {
				return model.Call(model.Tool{Name: "exec", Args: fmt.Sprintf(`await tools.exec_command({cmd: %q});`, line)}, model.Tool{})
			}
		}
		w.Configure(`deny = [{prefix = "touch forbidden"}]`)
		connected(w, agent)
		hold := model.NewHold()
		w.Model.Script(model.Reply{model.Delegate()}, model.Reply{model.Say("Delegated.")})
		w.Model.ScriptSubagent(model.Reply{model.Say("On it").Until(hold), run("touch forbidden")}, model.Reply{run("touch helped")}, model.Reply{model.Say("The report.")})
		ed, ui := w.Editor(), ownUI(w, agent)
		ui.Prompt("Delegate")
		follow(ed, w)
		w.Eventually("the main agent's answer is in the log", func() bool { return strings.Contains(fmt.Sprint(story(ed)), "Delegated.") }) // The screen has it sooner.
		equal(t, "the session while only its subagent works", ed.Get().Status, transcript.StatusRunning)
		hold.Release()
		w.Eventually("the subagent's work can be reviewed", func() bool { return ed.Get().Status == transcript.StatusIdle && w.Exists("helped") })
		ui.Prompt("Thanks")
		w.Eventually("the last turn has ended", func() bool { return strings.Contains(fmt.Sprint(story(ed)), "Thanks > ok > completed") })
		equal(t, "the agent's files", agentsFiles(ed), []string{"helped"})
		equal(t, "the turns", len(story(ed)), 2)
		contains(t, "the story", story(ed)[0], "Delegated. > execute denied > execute ok > agent ok")
		equal(t, "the sessions", len(h.Do(ed, command.List, command.ListArgs{}).Sessions), 1)
	})
}

func TestATurnInAnAgentsOwnUIOutlivesTheDaemon(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		connected(w, agent)
		ui := ownUI(w, agent)
		var want []string
		for i, end := range []func(){w.KillDaemon, w.StopDaemon} {
			latch := w.NewLatch()
			w.Model.Script(model.Reply{model.Say("First."), model.Run(fmt.Sprintf("touch before%d; %s", i, latch.Command))}, model.Reply{model.Run(fmt.Sprint("touch after", i))}, model.Reply{model.Say(fmt.Sprint("Done ", i))})
			ui.Prompt("Go")
			latch.AwaitReached()
			end()
			latch.Open()
			ui.Expect(fmt.Sprint("Done ", i))
			ed := w.Editor()
			follow(ed, w)
			want = append(want, fmt.Sprint("Go > First. > execute ok > execute ok > Done ", i, " > completed"))
			w.Eventually("the turn has ended", func() bool { return len(h.All[transcript.TurnCompleted](ed)) > i })
			equal(t, "the story", story(ed), want)
			contains(t, "the agent's files", fmt.Sprint(agentsFiles(ed)), fmt.Sprint("after", i), fmt.Sprint("before", i))
			contains(t, "the notices", notices(ed), "went on without threadls")
		}
	})
}

func TestOpenFollowsAnAgentThatIsNotConnected(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.Configure(`hook_patience = "60s"`)
		w.Write("~/.claude/settings.json", `{"permissions": {"allow": ["Bash"]}}`)
		ed := w.Editor()
		id := ed.Start(transcript.ModeFull, "Here").ID
		ed.AwaitEnd(transcript.TurnDone)
		ui := w.Open(agent, id)
		w.Model.Script(model.Reply{model.Run("echo x > there.txt")})
		ui.Prompt("There")
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the agent's files", agentsFiles(ed), []string{"there.txt"})
		ui.Quit()
		ed.Turn("Back")
		equal(t, "the story", story(ed), []string{"Here > ok > completed", "There > execute ok > ok > completed", "Back > ok > completed"})
		equal(t, "the mode, and the sessions", fmt.Sprint(ed.Get().Mode, " ", len(h.Do(ed, command.List, command.ListArgs{}).Sessions)), "full 1")
	})
}
