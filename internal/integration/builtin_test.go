//go:build unix

package integration

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// withBuiltin returns a world whose default is the built-in agent, with more keys of its table.
func withBuiltin(t *testing.T, keys string) *h.World {
	t.Parallel()
	w := h.NewWorld(t)
	w.Model = model.Start(t)
	w.Env = w.Env.With("MODEL_KEY", h.DummyKey)
	w.Configure(fmt.Sprintf(`agent = "local"
agents.local = {protocol = "builtin", base_url = "%s/builtin/v1", api_key_env = "MODEL_KEY", model = "scripted"%s}`, w.Model.URL, keys))
	return w
}

func TestBuiltinReusesAFinishedCallAfterACrash(t *testing.T) {
	w := withBuiltin(t, "")
	hold := model.NewHold()
	w.Model.Script(model.Reply{model.Run("echo result-$((40+2)) | tee -a ran")}, model.Reply{model.Say("So far").Until(hold)})
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "Run")
	ed.AwaitLive("So far")
	w.KillDaemon()
	ed.AwaitEnd(transcript.TurnFailed)
	ed.Turn("Go on")
	contains(t, "the request after the crash", w.Model.Last().Body, `"content":"result-42\n","role":"tool"`)
	equal(t, "what the command did", w.Read("ran"), "result-42\n")
}

func TestBuiltinReadsSteeringThatComesWithItsLastWords(t *testing.T) {
	w := withBuiltin(t, "")
	hold := model.NewHold()
	w.Model.Script(model.Reply{model.Say("All done").Until(hold)})
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "Work")
	ed.AwaitLive("All done")
	h.Do(ed, command.Steer, command.SteerArgs{Text: "one-more-thing"})
	hold.Release()
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "the last request", w.Model.Last().Body, "All done", "one-more-thing")
}

func TestBuiltinCompactsInsideATurn(t *testing.T) {
	w := withBuiltin(t, ", history_tokens = 3000")
	ed := w.Editor()
	w.Model.Script(model.Reply{model.Run("touch no")})
	ed.Start(transcript.ModeAsk, "first-prompt")
	ed.Decide(transcript.Deny)
	ed.AwaitEnd(transcript.TurnDone)
	const files = 12
	for i := range files {
		w.Write(fmt.Sprint(i), fmt.Sprintf("content-%d. %s", i, strings.Repeat("word ", 340)))
		w.Model.Script(model.Reply{model.Read(fmt.Sprint(i))})
	}
	before := len(w.Model.Requests())
	ed.Turn("second-prompt")
	equal(t, "whether it compacted", len(h.All[transcript.ContextCompacted](ed)) > 0, true)
	for i, request := range w.Model.Requests()[before+1:] {
		contains(t, "a request", request.Body, "first-prompt", "second-prompt", fmt.Sprintf("content-%d.", i))
		lacks(t, "a request", request.Body, "No answer was recorded")
		equal(t, "whether it is within the budget", strings.Count(request.Body, "word ")*5 < 3000*7/2, true)
	}
	contains(t, "the last request", w.Model.Last().Body, "The user's decision")
	lacks(t, "the last request", w.Model.Last().Body, "content-0.")

	full := len(w.Model.Last().Body)
	w.Model.Script(model.Reply{model.Reject("This exceeds the model's maximum context length")})
	ed.Turn("third-prompt")
	equal(t, "whether the endpoint's complaint shrank the request", len(w.Model.Last().Body) < full, true)
	contains(t, "that request", w.Model.Last().Body, "first-prompt", "third-prompt")
}

func TestBuiltinGoesOnFromItsCompactionAfterARestart(t *testing.T) {
	for name, c := range map[string]struct{ keys, prompt string }{"on request": {"", "/compact"}, "inside a turn": {", history_tokens = 5000", "Go on"}} {
		t.Run(name, func(t *testing.T) {
			w := withBuiltin(t, c.keys)
			ed := w.Editor()
			ed.Start(transcript.ModeAsk, "")
			read := func(from, to int) {
				for i := from; i < to; i++ {
					w.Write(fmt.Sprint(i), fmt.Sprintf("content-%d. %s", i, strings.Repeat("word ", 340)))
					w.Model.Script(model.Reply{model.Read(fmt.Sprint(i))})
				}
				ed.Turn("Read")
			}
			read(0, 11)
			ed.Turn(c.prompt)
			read(11, 12)
			had := regexp.MustCompile(`content-\d+\.|\[[A-Z][^]]*\]`)
			before := had.FindAllString(w.Model.Last().Body, -1)
			equal(t, "the compactions", len(h.All[transcript.ContextCompacted](ed)), 1)

			h.Do(ed, command.Stop, command.Target{})
			ed.Turn("Go on")
			equal(t, "the outputs and the marks of cuts", had.FindAllString(w.Model.Last().Body, -1), before)
			contains(t, "the request", w.Model.Last().Body, "content-10.", "content-11.")
			lacks(t, "the request", w.Model.Last().Body, "content-0.")
		})
	}
}

func TestBuiltinClearsItsContext(t *testing.T) {
	w := withBuiltin(t, "")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	ed.Turn("first-prompt")
	ed.Prompt("/compact keep the tests")
	contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, "takes no instructions")
	ed.Turn("/compact")
	ed.Turn("/clear")
	equal(t, "the model calls", len(w.Model.Requests()), 1)
	for range 2 {
		ed.Turn("second-prompt")
		lacks(t, "the request", w.Model.Last().Body, "first-prompt")
		h.Do(ed, command.Stop, command.Target{})
	}
}

func TestBuiltinLetsNoEditGuessAtAFileThatMayNotBeRead(t *testing.T) {
	w := withBuiltin(t, "")
	w.Configure(`deny = [{tool = "read", path = ".env"}]`)
	w.Write(".env", "pin=1234\n")
	w.Model.Script(model.Reply{model.Edit(".env", "pin=1", "x"), model.Edit(".env", "pin=2", "x")})
	ed := w.Editor()
	ed.Start(transcript.ModeReadOnly, "Guess")
	ed.AwaitEnd(transcript.TurnDone)
	results := h.All[transcript.ToolCompleted](ed)
	equal(t, "what a right guess is told", results[0].Output, results[1].Output)
	contains(t, "that", results[0].Output, "a rule denies reading")
}

func TestBuiltinSeesBuffersAndObeysRules(t *testing.T) {
	w := withBuiltin(t, "")
	w.Configure(`deny = [{tool = "read", path = ".env"}]`)
	w.Write(".env", "lilies-secret\n")
	check(t, os.Symlink(".env", w.Path("alias")))
	w.Write("plan.txt", "roses\ntulips\n")
	ed := w.TextEditor(true)
	ed.Open("plan.txt")
	ed.Replace("tulips", "lilies")
	w.Model.Script(model.Reply{model.Raw("search", `{"pattern": "lil.es"}`), model.Read("alias"), model.Raw("diagnostics", ""), model.Edit("plan.txt", "roses", "daisies")})
	ed.Start(transcript.ModeEdits, "Improve it")
	equal(t, "the unsaved files", ed.Decide(transcript.Allow).Unsaved, []string{w.Path("plan.txt")})
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "the results", w.Model.Last().Body, "plan.txt:2: lilies", "The call was denied", "No editor has reported")
	lacks(t, "the results", w.Model.Last().Body, "lilies-secret")
	equal(t, "the file", w.Read("plan.txt"), "daisies\nlilies\n")
}

func TestBuiltinPlansThenActs(t *testing.T) {
	w := withBuiltin(t, "")
	w.Model.Script(model.Reply{model.Create("early", "x")}, model.Reply{model.ProposePlan("Plant")}, model.Reply{model.ProposePlan("Dig, then plant")}, model.Reply{model.Create("bed", "dug")})
	ed := w.Editor()
	ed.Start(transcript.ModePlan, "Plan a bed")
	first, _ := h.Await[transcript.ApprovalRequested](ed)
	contains(t, "the request while planning", w.Model.Last().Body, "The session is in plan mode")
	h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: first.ApprovalID, Decision: transcript.Deny, Reason: "dig-first"})
	second, _ := h.Await[transcript.ApprovalRequested](ed)
	h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: second.ApprovalID, Decision: transcript.Allow, Mode: transcript.ModeEdits})
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the plans", []string{first.Detail, second.Detail}, []string{"Plant", "Dig, then plant"})
	equal(t, "which files exist", []bool{w.Exists("early"), w.Exists("bed")}, []bool{false, true})
	contains(t, "the last request", w.Model.Last().Body, "dig-first", "The plan is accepted")
	lacks(t, "the last request", w.Model.Last().Body, "The session is in plan mode")
}

func TestBuiltinGivesItsKeyOnlyToTheEndpoint(t *testing.T) {
	w := withBuiltin(t, "")
	ed := w.Editor()
	info := only(t, h.Do(ed, command.Capabilities, command.CapabilitiesArgs{Agent: "local"}).Agents)
	equal(t, "the models", fmt.Sprint(info.Models), "[{other other false []} {scripted scripted true []}]")
	w.Model.Script(model.Reply{model.Run("env")}, model.Reply{model.Fail(401, "authentication_error", "wrong: "+h.DummyKey)})
	ed.Start(transcript.ModeFull, "Look around")
	contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, "Check MODEL_KEY")
	contains(t, "the command's output", w.Model.Last().Body, "PATH=")
	equal(t, "the header", w.Model.Last().Header.Get("Authorization"), "Bearer "+h.DummyKey)
	check(t, filepath.WalkDir(w.Store(), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			content, _ := os.ReadFile(path) // A temporary file may be gone.
			lacks(t, path, string(content), h.DummyKey)
		}
		return nil
	}))

	w.Env = w.Env.Without("MODEL_KEY")
	keyless := w.CLI("run", "--continue", "Again")
	contains(t, "a prompt from a shell without the key", keyless.Stdout+keyless.Stderr, "is missing. Set MODEL_KEY")
}

func TestBuiltinSoonGivesUpOnALocalEndpointThatIsNotRunning(t *testing.T) {
	testsuite.FullOnly(t)
	t.Parallel()
	w := h.NewWorld(t)
	w.Configure(`agent = "local"
agents.local = {protocol = "builtin", base_url = "http://127.0.0.1:1/v1", model = "any"}`)
	ed := w.Editor()
	ed.Start("", "Hello")
	contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, "cannot be reached")
	equal(t, "the retries", len(h.All[transcript.AgentRetrying](ed)), 2)
}

// callsMCP has the model call a tool of the server "garden", and returns the result.
func callsMCP(w *h.World, ed *h.Editor, tool string, args map[string]any) transcript.ToolCompleted {
	w.Model.Script(model.Reply{model.MCP("garden", tool, args)})
	ed.Prompt("Call")
	result, _ := h.Await[transcript.ToolCompleted](ed)
	ed.AwaitEnd(transcript.TurnDone)
	return result
}

func TestBuiltinOutlastsAnMCPServerThatMisbehaves(t *testing.T) {
	testsuite.FullOnly(t)
	w := withBuiltin(t, "")
	w.Configure(fmt.Sprintf("mcp.garden.command = [%q]", w.InstallMCP()))
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	if size := len(callsMCP(w, ed, "flood", nil).Output); size == 0 || size > 32<<10 {
		t.Errorf("a flood came through as %d bytes", size)
	}
	equal(t, "a call with wrong arguments", callsMCP(w, ed, "look-up", nil).Status, transcript.ToolError)

	w.Model.Script(model.Reply{model.MCP("garden", "hang", nil)})
	ed.Prompt("Wait")
	w.Eventually("the server has the call", func() bool { return w.Read(h.MCPLog) == "hanging\n" })
	h.Do(ed, command.Interrupt, command.Target{})
	ed.AwaitEnd(transcript.TurnInterrupted)
	w.Eventually("the server has been told", func() bool { return w.Read(h.MCPLog) == "hanging\ncancelled\n" })
	equal(t, "the notices so far", notices(ed), "")

	contains(t, "the call that killed it", callsMCP(w, ed, "die", nil).Output, "may or may not have taken effect")
	contains(t, "the notices", notices(ed), "garden", "out of compost")
	contains(t, "the next call", callsMCP(w, ed, "look-up", map[string]any{"word": "rose"}).Output, "rose means")
}

func TestBuiltinCancelsAnMCPCallAtItsTimeLimit(t *testing.T) {
	w := withBuiltin(t, "")
	w.Configure(fmt.Sprintf(`mcp.garden = {url = %q, timeout = "100ms"}`, w.ServeMCP()))
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	contains(t, "the result", callsMCP(w, ed, "hang", nil).Output, "time limit of 100ms")
}
