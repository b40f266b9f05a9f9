//go:build unix && agents

package integration

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func TestKillDuringALongCommand(t *testing.T) {
	for victim, kill := range map[string]func(*h.World){
		"daemon": (*h.World).KillDaemon,
		"agent":  func(w *h.World) { w.Signal(w.AgentPID(), syscall.SIGKILL) },
	} {
		t.Run(victim, func(t *testing.T) {
			h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
				latch := w.NewLatch()
				w.Model.Script(
					model.Reply{model.Say("Basil it is.")},
					model.Reply{model.Run("echo ran >> runs; setsid sleep 600 >/dev/null 2>&1 & " + latch.Command)},
				)
				ed := w.Editor()
				ed.Start(transcript.ModeFull, "")
				ed.Turn("Plant basil")
				ed.Prompt("Run the long command")
				latch.AwaitReached()
				ed.Prompt("A queued prompt")

				kill(w)
				ed.AwaitEnd(transcript.TurnFailed)
				call := only(t, h.All[transcript.ToolCompleted](ed))
				equal(t, "the call", call.Status, transcript.ToolUnknown)
				equal(t, "the processes", w.Processes(), nil)
				equal(t, "the queued prompt is held", only(t, ed.Get().Queue).Held, true)
				equal(t, "the model calls", len(w.Model.Requests()), 2)

				ed.Turn("What happened?")
				contains(t, "the request", w.Model.Last().Body, "Plant basil", "Basil it is.", "was cut off while", "outcome is unknown", "echo ran", call.CallID, "What happened?")
				lacks(t, "the request", w.Model.Last().Body, "A queued prompt")

				h.Do(ed, command.Resume, command.Target{})
				ed.AwaitEnd(transcript.TurnDone)
				equal(t, "the notes", strings.Count(w.Model.Last().Body, "was cut off while"), 1)
				equal(t, "the prompts", prompts(ed), []string{"Plant basil", "Run the long command", "What happened?", "A queued prompt"})
				equal(t, "the runs", w.Read("runs"), "ran\n")
			})
		})
	}
}

func TestKillWithACallInTheBackground(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		server, hold := w.NewLatch(), model.NewHold()
		w.Model.Script(model.Reply{model.RunInBackground(server.Command)}, model.Reply{model.Say("Started.")}, model.Reply{model.Say("Thinking").Until(hold)})
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "")
		ed.Turn("Start the server")
		ed.Prompt("Go on")
		w.Receive("the second turn runs", hold.Reached)
		w.KillDaemon()
		ed.AwaitEnd(transcript.TurnFailed)
		only(t, h.All[transcript.ToolStarted](ed))
		equal(t, "the results", statuses(ed), []transcript.ToolStatus{transcript.ToolUnknown})
		equal(t, "the processes", w.Processes(), nil)
	})
}

func TestKillWhileTheModelSpeaksOrAnApprovalWaits(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.Model.Script(model.Reply{model.Say("Half an answer").Until(model.NewHold())}, model.Reply{model.Run("touch never")})
		ed := w.Editor()
		s := ed.Start(transcript.ModeAsk, "Speak")
		w.Eventually("the unfinished text is in the log", func() bool { return strings.Contains(w.Read(w.LogFile(s.ID)), "answer") })
		w.KillDaemon()
		equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailDaemonStopped)
		said := only(t, h.All[transcript.MessageCompleted](ed))
		equal(t, "the message", said.Streamed, transcript.Streamed{ItemID: said.ItemID, Text: "Half an answer", Partial: true})

		ed.Prompt("Ask")
		h.Await[transcript.ApprovalRequested](ed)
		w.KillDaemon()
		ed.AwaitEnd(transcript.TurnFailed)
		equal(t, "a call that was never let through", statuses(ed), []transcript.ToolStatus{transcript.ToolInterrupted})
		equal(t, "the approvals", ed.Get().Approvals, nil)

		ed.Turn("Go on")
		contains(t, "the request", w.Model.Last().Body, "Speak", "Ask", "Go on")
		equal(t, "the command ran", w.Exists("never"), false)
		equal(t, "the prompts", prompts(ed), []string{"Speak", "Ask", "Go on"})
	})
}

func TestWhatHappenedUnseenIsRecoveredFromTheAgentsFile(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		first, last := model.NewHold(), model.NewHold()
		unseen := model.Reply{model.Say("Seen").Until(first), model.Say("Said unseen."), model.Run("echo ran >> runs; echo printed unseen")}
		w.Model.Script(unseen, model.Reply{model.Say("Still going").Until(last)})
		w.ConfigureCodex("model = \"gpt-5.5\"\napproval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"\nfeatures.hooks = false", w.Model.URL) // So it waits for nothing.
		ed := w.Editor()
		ed.Start(transcript.ModeNative, "Work")
		ed.AwaitLive("Seen")
		file := only(t, h.All[transcript.AgentBound](ed)).Path

		w.Signal(w.DaemonPID(), syscall.SIGSTOP)
		first.Release()
		if agent == "codex" {
			w.Receive("Codex has run the command", last.Reached)
		}
		w.Eventually("the agent has written its file", func() bool { return strings.Contains(w.Read(file), "echo ran") })
		w.KillDaemon()
		ed.AwaitEnd(transcript.TurnFailed)

		contains(t, "the transcript", h.Do(ed, command.Export, command.ExportArgs{}).Content, "Seen", "Said unseen.", "echo ran")
		contains(t, "the notices", notices(ed), "Recovered from the agent's own file: 1 call")
		if result := only(t, h.All[transcript.ToolCompleted](ed)); agent == "codex" {
			equal(t, "the recovered result", string(result.Status)+" "+result.Output, "ok printed unseen\n")
			equal(t, "the runs", w.Read("runs"), "ran\n")
		} else {
			equal(t, "the runs of a call that waits for us", w.Read("runs"), "")
		}
		equal(t, "the processes", w.Processes(), nil)
	})
}

func TestAConversationThatTheAgentLostIsRebuilt(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.Model.Script(model.Reply{model.Run("echo fertile soil")}, model.Reply{model.Say("Basil it is.")})
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "")
		ed.Turn("Plant basil")
		h.Do(ed, command.Stop, command.Target{})
		if err := os.Remove(only(t, h.All[transcript.AgentBound](ed)).Path); err != nil {
			t.Fatal(err)
		}
		ed.Turn("What is planted?")
		contains(t, "the request", w.Model.Last().Body, "Plant basil", "fertile soil", "Basil it is.", "What is planted?")
		equal(t, "why it was handed over", only(t, h.All[transcript.AgentUnbound](ed)).Reason, transcript.UnboundLost)
		ed.Turn("And again?")
		equal(t, "how often the model has the old answer", strings.Count(w.Model.Last().Body, "Basil it is."), 1)
	})
}

func TestATurnSurvivesTheHangUpOfItsTerminal(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		latch := w.NewLatch()
		w.Model.Script(model.Reply{model.Run(latch.Command + "; touch finished")})
		terminal := w.Terminal(h.Binary(), "run", "--mode", "full", "Work") // It starts the daemon.
		latch.AwaitReached()
		terminal.HangUp()
		terminal.Wait()
		latch.Open()
		ed := w.Editor()
		ed.Join("")
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the command finished", w.Exists("finished"), true)
	})
}

func TestAFullDiskStopsTheAgent(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.UseSmallDisk()
		hold := model.NewHold()
		w.Model.Script(model.Reply{model.Say("Before").Until(hold), model.Say(strings.Repeat("long", 3000)), model.Run("touch unrecorded")})
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "Work")
		ed.AwaitLive("Before")
		makeRoom := w.FillDisk()
		hold.Release()
		contains(t, "the error", ed.AwaitStatus(transcript.StatusBroken).Error, "disk is full")
		w.Eventually("the agent has ended", func() bool { return len(w.Processes()) == 0 })
		h.Refused(ed, command.Prompt, command.PromptArgs{Text: "More"}, fault.StoreFailed, "disk is full")

		makeRoom()
		contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, "disk is full")
		equal(t, "the command ran", w.Exists("unrecorded"), false)
		ed.Turn("Go on")
	})
}

func TestTimeoutAndRequestID(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "")
		once := command.PromptArgs{Text: "Only once", RequestID: "r1"}
		turn := h.Do(ed, command.Prompt, once)
		ed.AwaitEnd(transcript.TurnDone)

		w.Model.Always(model.Say("Never done").Until(model.NewHold()))
		h.Do(ed, command.Prompt, command.PromptArgs{Text: "Take your time", TimeoutMs: 500})
		equal(t, "the failure", ed.AwaitEnd(transcript.TurnInterrupted).Error.Code, transcript.FailTimeout)

		w.StopDaemon()
		equal(t, "the repeated request", h.Do(ed, command.Prompt, once), turn)
		equal(t, "the turns", ed.Get().Totals.Turns, 2)
	})
}

func TestAnAgentThatIgnoresAnInterruptIsKilled(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		latch := w.NewLatch()
		w.Model.Script(model.Reply{model.Run(latch.Command)})
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "Work")
		latch.AwaitReached()
		w.Signal(w.AgentPID(), syscall.SIGSTOP)
		h.Do(ed, command.Interrupt, command.Target{})
		ed.AwaitEnd(transcript.TurnInterrupted)
		equal(t, "the processes", w.Processes(), nil)
		contains(t, "the notices", notices(ed), "was killed")
		ed.Turn("Go on")
	})
}

func TestBackgroundCommands(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.Configure(`idle_timeout = "50ms"`)
		server, watcher := w.NewLatch(), w.NewLatch()
		w.Model.Script(model.Reply{model.RunInBackground(server.Command)}, model.Reply{model.RunInBackground(watcher.Command + "; echo watched")})
		ed := w.Editor()
		ed.Start(transcript.ModeFull, "Start both")
		ed.AwaitEnd(transcript.TurnDone)
		server.AwaitReached()
		watcher.AwaitReached()
		s := ed.Get()
		if s.Status != transcript.StatusBackground || len(s.Background) != 2 {
			t.Fatalf("the session is %+v", s)
		}
		contains(t, "daemon status", w.CLI("daemon", "status").Stdout, "working")

		calls := h.All[transcript.ToolStarted](ed)
		h.Do(ed, command.StopCall, command.StopCallArgs{CallID: calls[0].CallID})
		stopped, _ := h.Await[transcript.ToolCompleted](ed)
		equal(t, "the stopped call", stopped.CallID+" "+string(stopped.Status), calls[0].CallID+" interrupted")
		w.Eventually("the first has ended", func() bool { return !server.Waiting() })
		equal(t, "the second still runs", watcher.Waiting(), true)

		watcher.Open()
		finished, _ := h.Await[transcript.ToolCompleted](ed)
		equal(t, "the second call", finished.Status, transcript.ToolOK)
		contains(t, "its output", finished.Output, "watched")
		w.Eventually("the idle agent has been stopped", func() bool { return len(w.Processes()) == 0 })
		ed.AwaitStatus(transcript.StatusIdle)
	})
}

func TestSubagents(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.ConfigureCodex("", w.Model.URL)
		touch := model.Call(model.Tool{Name: "exec", Args: `await tools.exec_command({cmd: "touch delegated"});`}, model.Tool{Name: "Bash", Args: map[string]any{"command": "touch delegated"}})
		hold, forever := model.NewHold(), model.NewHold()
		w.Model.Script(model.Reply{model.Delegate()}, model.Reply{model.Say("Delegated.")})
		w.Model.ScriptSubagent(model.Reply{model.Say("On it").Until(hold), touch}, model.Reply{model.Say("The report.")}, model.Reply{model.Say("Never done").Until(forever)})
		ed := w.Editor()
		ed.Start(transcript.ModeAsk, "Delegate")
		ed.AwaitEnd(transcript.TurnDone)
		helper := only(t, ed.Get().Background)
		equal(t, "the kind", helper.Kind, transcript.KindAgent)

		hold.Release()
		approval, asked := h.Await[transcript.ApprovalRequested](ed) // It outlives the turn.
		equal(t, "the approval's parent", asked.ParentCallID, helper.CallID)
		h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: approval.ApprovalID, Decision: transcript.Allow})
		h.Await[transcript.ToolCompleted](ed)
		report, _ := h.Await[transcript.ToolCompleted](ed)
		equal(t, "the subagent's end", report.CallID+" "+report.Output, helper.CallID+" The report.")
		equal(t, "the file exists", w.Exists("delegated"), true)
		if agent == "claude" {
			started, _ := h.Await[transcript.TurnStarted](ed)
			equal(t, "the origin of the turn that follows", started.Origin, transcript.OriginAgent)
			ed.AwaitEnd(transcript.TurnDone)
		}

		h.Do(ed, command.Start, command.StartArgs{})
		w.Model.Script(model.Reply{model.Delegate()})
		ed.Turn("Delegate again")
		w.Receive("the subagent is at work", forever.Reached)
		h.Do(ed, command.StopCall, command.StopCallArgs{CallID: only(t, ed.Get().Background).CallID})
		stopped, _ := h.Await[transcript.ToolCompleted](ed)
		equal(t, "the stopped subagent", stopped.Status, transcript.ToolInterrupted)
	})
}

func TestAnAgentGetsTheEnvironmentOfTheClientThatPrompts(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		base := w.Env
		w.Env = base.With("FLAVOUR", "starter")
		w.Editor() // It starts the daemon.
		w.Env = base.With("FLAVOUR", "basil")
		ed := w.Editor()
		w.Model.Script(model.Reply{model.Run("echo $FLAVOUR > flavour")})
		s := ed.Start(transcript.ModeFull, "Taste")
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the flavour", w.Read("flavour"), "basil\n")

		restarts := func(name, value string) bool {
			t.Helper()
			before := w.AgentPID()
			w.Env = w.Env.With(name, value)
			equal(t, "run", w.CLI("run", "--session", s.ID, "Again").Code, 0)
			return w.AgentPID() != before
		}
		equal(t, "another terminal restarts it", restarts("WINDOWID", "7"), false)
		equal(t, "another PATH restarts it", restarts("PATH", base.Get("PATH")+":/opt/tools"), true)
		w.Env = w.Env.With("SCRIPTED_API_KEY", "another-dummy-key")
		equal(t, "another key restarts it", restarts("ANTHROPIC_API_KEY", "another-dummy-key"), true)
		last := w.Model.Last()
		contains(t, "the key in use", last.Header.Get("Authorization")+last.Header.Get("X-Api-Key"), "another-dummy-key")
		contains(t, "the request", last.Body, "Taste", "Again")
	})
}
