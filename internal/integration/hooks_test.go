//go:build unix

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func hook(point, script, more string) string {
	return fmt.Sprintf("[[hooks.%s]]\ncommand = [\"sh\", \"-c\", %q]\n%s", point, script, more)
}

func TestGatesAndHooksDoNotGetTheAgentsKey(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_prompt", "env >~/hook", "") + "[[verify.gates]]\nname = \"env\"\ncommand = [\"sh\", \"-c\", \"env >~/gate\"]")
	w.Model.Script(model.Reply{model.Create("bed.txt", "basil")}, model.Reply{model.Say("Planted.")})
	equal(t, "the exit status", w.CLI("run", "--mode", "edits", "Plant").Code, 0)
	for _, file := range []string{"~/hook", "~/gate"} {
		contains(t, file, w.Read(file), "HOME=")
		lacks(t, file, w.Read(file), h.DummyKey)
	}
}

func TestPromptHooksRunInTurnAndCanRefuse(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_prompt", "cat; echo ' one'", "") + hook("before_prompt", "true", "") +
		hook("before_prompt", `p=$(cat); case $p in *secret*) echo 'it has a secret' >&2; exit 2;; *endless*) yes;; esac; echo "$p two"`, ""))
	ed := w.Editor()
	s := ed.Start("", "Typed $(touch quoted)")
	started, event := h.Await[transcript.TurnStarted](ed)
	equal(t, "the turn that start named", event.TurnID, s.TurnID)
	equal(t, "the prompt", []string{started.Prompt, started.Sent}, []string{"Typed $(touch quoted)", "Typed $(touch quoted) one two"})
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "whether the prompt was run", w.Exists("quoted"), false)

	for prompt, want := range map[string]string{"A secret": "refused it: it has a secret", "An endless one": "limit of 2048 KiB"} {
		ed.Prompt(prompt)
		end := ed.AwaitEnd(transcript.TurnFailed)
		equal(t, "the failure", end.Error.Code, transcript.FailHook)
		contains(t, "its message", end.Error.Message, want)
		contains(t, "the prompts in the log", strings.Join(prompts(ed), "\n"), prompt)
	}
	equal(t, "the model's requests", len(w.Model.Requests()), 1)
	ed.Turn("Fine")
	lacks(t, "the request", w.Model.Last().Body, "A secret")
	h.Do(ed, command.Stop, command.Target{})
	ed.Turn("After a relaunch")
	lacks(t, "the history that a new agent gets", w.Model.Last().Body, "A secret")
}

func TestTheNoteOfARewindQuotesNoRefusedPrompt(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_prompt", "grep -v hunter || exit 2", ""))
	ed := w.Editor()
	ed.Start("", "Log in with hunter2")
	ed.AwaitEnd(transcript.TurnFailed)
	ed.Turn("Ask me for the password")
	w.CLI("rewind", "1", "--only", "conversation", "--yes")
	rewind, _ := h.Await[transcript.RestoreStarted](ed)
	contains(t, "the note", rewind.NoteIfResumed, `by 1 turn, from "Ask me for the password" on`)
}

func TestARefusedPromptIsNoTitleAndNoToolShowsIt(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_prompt", "grep -v hunter || exit 2", ""))
	ed := w.Editor()
	s := ed.Start("", "My hunter is Orion")
	ed.AwaitEnd(transcript.TurnFailed)
	equal(t, "the title", ed.Get().Title, "")
	ed.Turn("My star is Rigel")
	equal(t, "the title", ed.Get().Title, "My star is Rigel")
	synced(ed)
	use := ownTools(t, w)
	for tool, args := range map[string]map[string]any{"search_sessions": {"query": "my"}, "read_session": {"session": s.ID}} {
		answer := use(tool, args)
		contains(t, tool, answer, "Rigel")
		lacks(t, tool, answer, "Orion")
	}
}

func TestAPromptIsSafeWhileItsHooksRun(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_prompt", "test -e go || sleep 611; cat; echo ' hooked'", ""))
	ed := w.Editor()
	ed.Start("", "Interrupted")
	w.Eventually("the hook runs", func() bool { return w.Running("sleep 611") })
	s := ed.Get()
	equal(t, "the session", fmt.Sprint(s.Status, " ", s.Title, " ", len(s.Queue)), "running Interrupted 0")
	h.Do(ed, command.Interrupt, command.Target{})
	ed.AwaitEnd(transcript.TurnInterrupted)
	equal(t, "what is left", []int{len(w.Processes()), len(h.All[transcript.QueueHeld](ed))}, []int{0, 0})

	ed.Prompt("Crashed")
	w.Eventually("the hook runs", func() bool { return w.Running("sleep 611") })
	w.KillDaemon()
	h.Await[transcript.QueueHeld](ed)
	equal(t, "the hook is left", w.Running("sleep 611"), false)
	w.Write("go", "")
	h.Do(ed, command.Resume, command.Target{})
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "the request", only(t, w.Model.Requests()).Body, "Crashed hooked")
}

func TestAToolHookThatFailsOrTimesOutDenies(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("before_tool", "sleep 612", "timeout = \"50ms\"\ntools = [\"list\"]\n") + hook("before_tool", "kill -9 $$", "tools = [\"execute\"]\n") +
		"[[hooks.before_tool]]\ncommand = [\"./missing\"]\ntools = [\"wri*\"]")
	w.Write("missing", "#!/bin/sh\n") // It is not where the configuration is.
	ed := w.Editor()
	w.Model.Script(model.Reply{model.Raw("list", "{}"), model.Run("touch broken"), model.Create("unguarded", "x"), model.Read("missing")})
	ed.Start(transcript.ModeFull, "Go")
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the calls", statuses(ed), []transcript.ToolStatus{"denied", "denied", "denied", "ok"})
	contains(t, "what the model is told", w.Model.Last().Body, "time limit of 50ms", "signal: killed", "is not a program")
	equal(t, "who decided", h.All[transcript.PolicyDecided](ed)[0].By, transcript.ByHook)
	equal(t, "what is left", w.Processes(), nil)
}

func TestAnEventHookSeesAllAndDelaysNothing(t *testing.T) {
	w := withModel(t)
	latch := w.NewLatch()
	w.Configure(hook("on_event", latch.Command, "timeout = \"10m\"\nevents = [\"session.created\"]\n") + hook("on_event", "cat >> ~/seen", "") + hook("on_event", "exit 7", ""))
	ed := w.Editor()
	ed.Start("", "Go")
	latch.AwaitReached()
	ed.AwaitEnd(transcript.TurnDone)
	latch.Open()
	notice, event := h.Await[transcript.Notice](ed)
	contains(t, "the notice", notice.Text, "exit status 7", "disabled until the next reload")
	w.Eventually("the hook has seen every event", func() bool { return strings.Count(w.Read("~/seen"), "\n") == int(event.Seq) })
	for i, line := range strings.Split(strings.TrimSpace(w.Read("~/seen")), "\n") {
		contains(t, "an event", line, fmt.Sprintf(`{"seq":%d,`, i+1), event.SessionID)
	}
}

func TestAProjectsEventHookRunsOnlyWhileItIsTrusted(t *testing.T) {
	w := withModel(t)
	const onRename = `events = ["session.renamed"]`
	w.Write(".threadls/config.toml", "[[hooks.on_event]]\ncommand = [\"./note\"]\n"+onRename)
	w.Write(".threadls/note", "#!/bin/sh\necho trusted >> ~/ran\n")
	w.Write(userFolder+"extensions/last/extension.toml", hook("on_event", "echo own >> ~/ran", onRename))
	w.CLI("trust")
	w.CLI("extension", "enable", "-y", "last")
	ed := w.Editor()
	ed.Start("", "")
	for i, title := range []string{"Before", "After"} {
		h.Do(ed, command.Rename, command.RenameArgs{Title: title})
		w.Eventually("the hooks have run", func() bool { return strings.Count(w.Read("~/ran"), "own") > i })
		w.Write(".threadls/note", "#!/bin/sh\necho replaced >> ~/ran\n")
	}
	equal(t, "what ran", w.Read("~/ran"), "trusted\nown\nown\n")
}

func TestAnEventHookIsWorkAndEndsWithTheDaemon(t *testing.T) {
	w := withModel(t)
	w.Configure(hook("on_event", "sleep 616", `timeout = "10m"`))
	w.CLI("run", "Go")
	w.Eventually("the hook runs", func() bool { return w.Running("sleep 616") })
	c := client.New(client.Options{Env: w.Env})
	status, err := c.Status()
	c.Close()
	check(t, err)
	equal(t, "whether the daemon may be replaced", !status.Working, false)
	w.StopDaemon()
	equal(t, "what is left", w.Processes(), nil)
}

func TestAScriptAsksTheUser(t *testing.T) {
	w := withModel(t)
	ed := w.Editor()
	ed.Start("", "")
	results := make(chan h.Result)
	go func() { results <- w.CLI("ask", "Publish?") }()
	a, _ := h.Await[transcript.ApprovalRequested](ed)
	equal(t, "the status", ed.Get().Status, transcript.StatusWaiting)
	ed.Turn("A turn does not end the question")
	h.Refused(ed, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.AllowSession}, fault.InvalidInput, "no rule")
	h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.Deny, Reason: "not today"})
	equal(t, "the script's end", <-results, h.Result{Stderr: "threadls: not approved: not today\n", Code: 1})

	script := w.Terminal(h.Binary(), "ask", "Still there?")
	h.Await[transcript.ApprovalRequested](ed)
	script.HangUp()
	withdrawn, _ := h.Await[transcript.ApprovalResolved](ed)
	equal(t, "the question of a script that has gone", withdrawn.Decision, transcript.Cancelled)
	h.Refused(ed, command.RequestApproval, command.RequestApprovalArgs{}, fault.InvalidInput, "title")
}
