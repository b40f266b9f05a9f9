//go:build unix && agents

package integration

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

var other = map[string]string{"codex": "claude", "claude": "codex"}

// step scripts a turn whose command, output and answer are all different words.
func step(w *h.World, n int) (prompt string, words []string) {
	w.Model.Script(model.Reply{model.Think("Hm."), model.Run(fmt.Sprintf("echo result-$((%d00+1))", n))}, model.Reply{model.Say(fmt.Sprint("answer-", n))})
	prompt = fmt.Sprint("prompt-", n)
	return prompt, []string{prompt, fmt.Sprintf("result-%d01", n), fmt.Sprint("answer-", n)}
}

// headless runs an agent's own program for one prompt, in a conversation or with none in a new one.
func headless(w *h.World, agent, id, prompt string) {
	w.T.Helper()
	args := map[string][]string{"codex": {"exec", prompt}, "claude": {"-p", prompt}}[agent]
	if id != "" {
		args = map[string][]string{"codex": {"exec", "resume", id, prompt}, "claude": {"--resume", id, "-p", prompt}}[agent]
	}
	if got := w.Run(w.Command(w.Path("~/bin/"+agent), args...)); got.Code != 0 {
		w.T.Fatalf("%s %s: %+v", agent, args, got)
	}
}

func TestAConversationGoesToTheOtherAgentAndBack(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, first string) {
		w.Install(other[first])
		ed := w.Editor()
		s := h.Do(ed, command.Start, command.StartArgs{Agent: first, Settings: transcript.Settings{Mode: transcript.ModeFull}}).Session
		var said []string
		for n, agent := range []string{first, other[first], first} {
			if n > 0 {
				dry := h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: agent, DryRun: true})
				equal(t, "the agent after a dry run", dry.Session.Agent, other[agent])
				switched := h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: agent})
				equal(t, "the report", switched.Report, dry.Report)
				equal(t, "what it carries", fmt.Sprint(dry.Report.Prompts, dry.Report.ToolCalls, dry.Report.Answers, dry.Report.AsText), fmt.Sprint(n, n, n, false))
				equal(t, "the session", fmt.Sprint(switched.Session.ID, switched.Session.Agent, switched.Session.Mode), s.ID+agent+"full")
				w.StopDaemon()
			}
			prompt, words := step(w, n+1)
			ed.Turn(prompt)
			said = append(said, words...)
			onceEach(t, w, said[:len(said)-1]...)
		}
		h.Do(ed, command.Stop, command.Target{})
		ed.Turn("prompt-last")
		onceEach(t, w, append(said, "prompt-last")...)
		synced(ed)
		equal(t, "the list", titles(ed, command.ListArgs{Filter: everywhere}), []string{"prompt-1"})
		equal(t, "the hits", excerpts(ed, wire.Search{Query: "result-101"}), []string{"result-101"})

		// The second agent's own program goes on where that left off.
		w.Model.Script(model.Reply{model.Say("answer-aside")})
		headless(w, other[first], h.All[transcript.AgentBound](ed)[1].NativeID, "prompt-aside")
		ed.AwaitEnd(transcript.TurnDone)
		ed.Turn("prompt-after")
		onceEach(t, w, append(said, "prompt-last", "prompt-aside", "answer-aside", "prompt-after")...)

		h.Do(ed, command.Delete, command.DeleteArgs{SessionID: s.ID})
		equal(t, "the sessions after a delete", synced(ed).Sessions, 0)
	})
}

func TestTheAgentsContinueOurExports(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		skipOnboarding(w)
		file := w.NewHistory(other[agent], w.Workspace, day(1)).Prompt("Plant-basil").Think("Unsigned", "").Run("probe", "fertile-loam").Answer("Basil-it-is.").Prompt("Dig-deep")
		file.Begin("never-ends")
		file.Save()
		contains(t, "a dry run", w.CLI("export", file.Path, "--format", agent, "--dry-run").Stdout, "Carried 2 prompts, 1 answer and 2 tool calls")
		ed := w.Editor()
		equal(t, "the sessions after it", synced(ed).Sessions, 1)
		exported := h.Do(ed, command.Export, command.ExportArgs{Target: on(file.ID), Format: command.Format(agent)})
		synced(ed)
		written := only(t, h.Do(ed, command.List, command.ListArgs{Filter: wire.Filter{Agent: agent}}).Sessions)
		equal(t, "the new session", written.File+written.Title, exported.Path+"Plant-basil")
		headless(w, agent, written.ID, "Go-on")
		onceEach(t, w, "Plant-basil", "fertile-loam", "Basil-it-is.", "Dig-deep", "Go-on")

		again := w.CLI("export", file.Path, "--format", agent).Stdout
		lacks(t, "a second export", again, written.ID)
		_, resume, _ := strings.Cut(again, "Continue it with:\n")
		w.Terminal("/bin/sh", "-c", resume).Expect("Basil-it-is.")
	})
}

func TestAPromptContinuesAnAgentsOwnSession(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.Model.Script(model.Reply{model.Say("answer-1")}, model.Reply{model.Say("answer-2")}, model.Reply{model.Say("answer-3")})
		headless(w, agent, "", "prompt-1")
		ed := w.Editor()
		s := ed.Join("")
		ed.Prompt("prompt-2")
		ed.AwaitEnd(transcript.TurnDone)
		ed.AwaitEnd(transcript.TurnDone)
		onceEach(t, w, "prompt-1", "answer-1", "prompt-2")
		now := only(t, h.Do(ed, command.List, command.ListArgs{}).Sessions)
		equal(t, "the session", fmt.Sprint(now.ID, now.NativeID, now.File, now.Mode, now.Totals.Usage.OutputTokens), fmt.Sprint(s.ID, s.ID, transcript.ModeAsk, 2*model.OutputTokens))
		contains(t, "the agent's file", w.Read(s.File), "prompt-1", "prompt-2")

		h.Do(ed, command.Stop, command.Target{})
		headless(w, agent, s.ID, "prompt-3")
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the prompts", prompts(ed), []string{"prompt-1", "prompt-2", "prompt-3"})
		equal(t, "the hit", only(t, h.Do(ed, command.Search, wire.Search{Query: "answer-3"}).Hits).SessionID, s.ID)
	})
}

func TestAConversationThatIsOpenElsewhereContinuesInAFork(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		skipOnboarding(w)
		w.Model.Script(model.Reply{model.Say("answer-1")}, model.Reply{model.Say("answer-2")})
		headless(w, agent, "", "prompt-1")
		ed := w.Editor()
		s := ed.Get()
		resume := map[string][]string{"codex": {"resume", "--no-daemon", s.ID}, "claude": {"--resume", s.ID}}[agent]
		term := w.Terminal(w.Path("~/bin/"+agent), resume...)
		term.Expect("answer-1")
		term.Paste("prompt-2")
		term.Expect("answer-2")
		w.Eventually("the agent has saved its turn", func() bool { return strings.Contains(w.Read(s.File), "answer-2") })

		args := command.PromptArgs{Target: on(s.ID), Text: "prompt-3", RequestID: "once"}
		turn := h.Do(ed, command.Prompt, args)
		ed.AwaitEnd(transcript.TurnDone)
		onceEach(t, w, "prompt-1", "answer-1", "prompt-2", "answer-2", "prompt-3")
		contains(t, "the notice", turn.Notice+notices(ed), "is open in", "fork", "is open in")
		equal(t, "the current session", ed.Get().ID+ed.Get().ForkedFrom, turn.SessionID+s.ID)
		equal(t, "the same request again", h.Do(ed, command.Prompt, args), turn)
		lacks(t, "the other program's file", w.Read(s.File), "prompt-3")
	})
}

func TestARefusedHistoryIsGivenAgainAsText(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(other[agent], w.Workspace, day(1)).Prompt("Plant-basil").Run("probe", "fertile-loam").Answer("Basil-it-is.").Save()
		w.Model.RejectIf(func(r model.Request) bool {
			return strings.Contains(r.Body, `"function_call_output"`) || strings.Contains(r.Body, `"tool_result"`)
		})
		ed := w.Editor()
		h.Do(ed, command.Fork, command.ForkArgs{Target: on(file.ID), ForkOptions: wire.ForkOptions{Agent: agent}})
		ed.Turn("Go-on")
		onceEach(t, w, "Plant-basil", "fertile-loam", "Basil-it-is.", "Go-on")
		contains(t, "the notices", notices(ed), "refused", "as text")
		equal(t, "the prompts", prompts(ed), []string{"Go-on"})

		w.Model.RejectIf(func(model.Request) bool { return true })
		h.Do(ed, command.Fork, command.ForkArgs{Target: on(file.ID), ForkOptions: wire.ForkOptions{Agent: agent}})
		ed.Prompt("In-vain")
		equal(t, "the failure when text is refused too", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailRejected)
		equal(t, "how often it fell back in all", len(h.All[transcript.AgentUnbound](ed)), 2)
	})
}

func TestALongHistoryIsCompactedForItsTargetOnly(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.Configure(fmt.Sprintf("agents.%s.history_tokens = 4000", agent))
		file := w.NewHistory(other[agent], w.Workspace, day(1))
		for n := range 10 {
			file.Prompt(fmt.Sprint("prompt-", n)).Run("probe", strings.Repeat(fmt.Sprint("output-", n, " "), 300)).Answer(fmt.Sprint("answer-", n))
		}
		file.Save()
		contains(t, "the command line", w.CLI("switch", agent).Stdout, "Switched", "10 prompts", "to fit 4,000", "tool output")
		check(t, os.Remove(file.Path))
		contains(t, "the turn", w.CLI("run", "--continue", "Go-on").Stdout, "Handed over to "+agent)
		contains(t, "the request", w.Model.Last().Body, "prompt-0", "prompt-9", "output-9", "Go-on")
		lacks(t, "the request", w.Model.Last().Body, "output-0")
		contains(t, "the transcript", w.CLI("export").Stdout, "output-0", "output-9", "Handed over")

		hold := model.NewHold()
		w.Model.Script(model.Reply{model.Say("Slowly").Until(hold)})
		w.Install(other[agent])
		ed := w.Editor()
		ed.Prompt("Work")
		w.Receive("the model is at work", hold.Reached)
		h.Refused(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: other[agent]}, fault.Conflict, "running a turn")
		h.Refused(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: "nobody"}, fault.InvalidInput, "there is no agent")
	})
}

func TestAnImageThatALiveAgentViewsIsOnThePage(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		var picture bytes.Buffer
		check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		path := w.Path("leaf.png")
		w.Write(path, picture.String())
		view := model.Call(model.Tool{Name: "view_image", Args: map[string]any{"path": path}}, model.Tool{Name: "Read", Args: map[string]any{"file_path": path}})
		w.Model.Script(model.Reply{view}, model.Reply{model.Say("A leaf.")})
		ed := w.Editor()
		s := ed.Start(transcript.ModeFull, "")
		ed.Turn("Look")
		contains(t, "the page", w.CLI("export", s.ID, "--format", "html").Stdout, `src="data:image/png;base64,iVBOR`, "A leaf.")
		lacks(t, "the log", w.Read(w.LogFile(s.ID)), "iVBOR")
	})
}
