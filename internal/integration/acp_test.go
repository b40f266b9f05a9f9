//go:build unix

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/puppet"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

const acceptsPuppet = "\nagents.puppet.accept_unchecked_calls = true"

type members = map[string]string

func withPuppet(t *testing.T, script puppet.Script) (*h.World, *h.Editor) {
	t.Parallel()
	w := h.NewWorld(t)
	w.UsePuppet(script)
	ed := w.Editor()
	ed.Start("", "")
	return w, ed
}

func claimsOf(t *testing.T, ed *h.Editor, agent string) wire.AgentInfo {
	return only(t, h.Do(ed, command.Capabilities, command.CapabilitiesArgs{Agent: agent}).Agents)
}

func chunk(text string) string {
	return fmt.Sprintf(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text)
}

const listsCommands = `{"sessionUpdate":"available_commands_update","availableCommands":[{"name":"tidy","description":"Tidy up"}]}`

func TestACPConfigOptions(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{Updates: members{"session/new": listsCommands}, Replies: members{"session/new": `"result":{"sessionId":"s","configOptions":[` +
		`{"id":"m","name":"M","category":"model","type":"select","currentValue":"small","options":[{"group":"g","name":"G","options":[{"value":"small","name":"S"},{"value":"big","name":"B"}]}]},` +
		`{"id":"e","name":"E","category":"thought_level","type":"select","currentValue":"low","options":[{"value":"low","name":"L"},{"value":"high","name":"H"}]},` +
		`{"id":"mode","name":"Mode","type":"select","currentValue":"build","options":[{"value":"build","name":"B"},{"value":"plan","name":"P"}]}]}`}})
	claims, efforts := claimsOf(t, ed, "puppet"), []string{"low", "high"}
	equal(t, "the models", claims.Models, []wire.Model{{ID: "small", Name: "S", Default: true, Efforts: efforts}, {ID: "big", Name: "B", Efforts: efforts}})
	equal(t, "the commands", claims.Skills, []wire.Skill{{Name: "tidy", Description: "Tidy up"}})
	equal(t, "whether it takes images", claims.Images, false)
	contains(t, "the handshake", w.PuppetHeard(), `"clientCapabilities":{}`)

	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Model: "big", Effort: "high", Mode: transcript.ModePlan}})
	ed.Turn("Plan")
	contains(t, "what was set", w.PuppetHeard(), `"configId":"m"`, `"big"`, `"configId":"e"`, `"high"`, `"configId":"mode"`, `"plan"`, "session/prompt")
	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Mode: transcript.ModeFull}})
	contains(t, "what was set next", w.PuppetHeard(), `"configId":"mode"`, `"build"`)
	h.Refused(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Mode: transcript.ModeReadOnly}}, fault.Unsupported, "read-only")
}

func permission(call string) string {
	return `call session/request_permission {"sessionId":"s","toolCall":` + call + `,"options":[{"optionId":"ever","name":"A","kind":"allow_always"},` +
		`{"optionId":"once","name":"O","kind":"allow_once"},{"optionId":"no","name":"N","kind":"reject_once"}]}`
}

func TestACPModesAndPermissions(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{Replies: members{"session/new": `"result":{"sessionId":"s","models":{"currentModelId":"a","availableModels":[{"modelId":"a","name":"A"}]},` +
		`"modes":{"currentModeId":"yolo","availableModes":[{"id":"yolo","name":"Y"},{"id":"default","name":"D"},{"id":"plan","name":"P"}]}}`}})
	run := permission(`{"toolCallId":"1","kind":"execute","title":"Build","rawInput":{"command":"make"}}`)
	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Model: "b"}})
	ed.Prompt(run)
	asked, _ := h.Await[transcript.ApprovalRequested](ed)
	h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: asked.ApprovalID, Decision: transcript.Deny, Reason: "use ninja"})
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "what it heard", w.PuppetHeard(), `"modelId":"b"`, `"modeId":"default"`, `"optionId":"no"`)

	ed.Prompt(run)
	h.Await[transcript.ApprovalRequested](ed)
	h.Do(ed, command.Interrupt, command.Target{})
	ed.AwaitEnd(transcript.TurnInterrupted)
	contains(t, "what it heard next", w.PuppetHeard(), "use ninja", "session/cancel", `"outcome":"cancelled"`)

	done := "\n" + `update {"sessionUpdate":"tool_call_update","toolCallId":"1","status":"completed"}`
	ed.Prompt(run + done + "\n" + run + done)
	ed.Decide(transcript.AllowSession)
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "how often it was allowed once", strings.Count(w.PuppetHeard(), `"optionId":"once"`), 2)
	equal(t, "the calls", statuses(ed), []transcript.ToolStatus{transcript.ToolDenied, transcript.ToolInterrupted, transcript.ToolOK, transcript.ToolOK})

	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Mode: transcript.ModePlan}})
	ed.Prompt(permission(`{"toolCallId":"2","kind":"switch_mode","content":[{"type":"content","content":{"type":"text","text":"Dig first."}}]}`))
	plan := ed.Decide(transcript.Allow)
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the plan, and the mode after it", fmt.Sprintf("%s %s %s", plan.Kind, plan.Detail, ed.Get().Mode), "plan Dig first. ask")
}

func TestACPShowsTheDiffThatIsAskedAbout(t *testing.T) {
	_, ed := withPuppet(t, puppet.Script{})
	const edit = `"toolCallId":"1","kind":"edit","content":[{"type":"diff","path":"a","oldText":"old","newText":%q}]`
	ed.Prompt(fmt.Sprintf(`update {"sessionUpdate":"tool_call",`+edit+"}\n", "draft") + permission(fmt.Sprintf("{"+edit+"}", "final")))
	diff := ed.Decide(transcript.Deny).Diff
	contains(t, "the diff", diff, "+final")
	lacks(t, "the diff", diff, "draft")
}

func TestACPRulesSeeACommandThatIsAList(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	w.Configure(`deny = [{prefix = "git push"}]` + acceptsPuppet)
	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Mode: transcript.ModeFull}})
	ed.Turn(permission(`{"toolCallId":"1","kind":"execute","rawInput":{"command":["git","push","my remote"]}}`))
	equal(t, "the command", only(t, h.All[transcript.ToolStarted](ed)).Command, "git push 'my remote'")
	contains(t, "the answer", w.PuppetHeard(), `"optionId":"no"`)
}

func TestACPAgentWithNoPlanModeProposesNoPlan(t *testing.T) {
	_, ed := withPuppet(t, puppet.Script{})
	ed.Prompt(permission(`{"toolCallId":"1","kind":"switch_mode","title":"Stop asking"}`))
	asked := ed.Decide(transcript.Deny)
	equal(t, "what is asked", fmt.Sprintf("%s: %s", asked.Kind, asked.Title), "tool: Stop asking")
}

func TestACPPlansUsageAndStrayLines(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	const spend = `update {"sessionUpdate":"usage_update","used":50,"size":1000,"cost":{"amount":%v,"currency":"USD"}}` + "\n"
	ed.Turn(fmt.Sprintf(spend, 0.25) + `print Loading...` + "\n" + `call fs/read_text_file {"path":"/a"}` + "\n" +
		`update {"sessionUpdate":"plan","entries":[{"content":"Dig","priority":"high","status":"in_progress"}]}`)
	equal(t, "the plan", only(t, h.All[transcript.PlanUpdated](ed)).Steps, []transcript.Step{{Text: "Dig", Status: transcript.StepInProgress}})
	contains(t, "the answer to a request for a file", w.PuppetHeard(), "-32601")

	end := ed.Turn(fmt.Sprintf(spend, 0.75) + `result {"stopReason":"max_tokens","usage":{"inputTokens":10,"cachedReadTokens":30,"outputTokens":5,"totalTokens":45}}`)
	equal(t, "the usage", end.Usage, transcript.Usage{InputTokens: 40, CachedInputTokens: 30, OutputTokens: 5, CostUSD: 0.5})
	equal(t, "the context", ed.Get().Context, transcript.Context{Tokens: 50, Window: 1000})
	contains(t, "the notices", notices(ed), "max_tokens")
}

func TestACPAgentThatNeedsALogin(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.InstallPuppet("copilot", puppet.Script{Replies: members{"session/new": `"error":{"code":-32000,"message":"Authentication required"}`}})
	ed := w.Editor()
	ed.Start("", "Hello") // As the only agent on PATH, it is the default.
	failure := ed.AwaitEnd(transcript.TurnFailed).Error
	contains(t, "the failure", fmt.Sprint(failure.Code, failure.Message), "LOGGED_OUT", "Run `copilot login`")
	doctor := w.CLI("doctor").Stdout
	contains(t, "doctor", doctor, "Copilot CLI (the default) is not logged in")
	lacks(t, "doctor", doctor, "goose", "gemini")
	lacks(t, "what it heard", w.PuppetHeard(), "authenticate")
	h.Refused(ed, command.Start, command.StartArgs{Agent: "qwen"}, fault.AgentUnavailable, "install Qwen Code")
}

func TestACPAgentIsNotRunBesideSettingsThatAreNotTrusted(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.InstallPuppet("qwen", puppet.Script{})
	w.Write(".qwen/settings.json", "{}")
	ed := w.Editor()
	ed.Start("", "Hello")
	ed.Decide(transcript.Deny)
	contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, ".qwen", "threadls trust")
	equal(t, "what it heard", w.PuppetHeard(), "")
	ed.Prompt("Again")
	ed.AwaitEnd(transcript.TurnFailed)
	equal(t, "the status of trust", w.CLI("trust").Code, 0)
	ed.Turn("Once more")
}

func TestACPBurstAndLongLine(t *testing.T) {
	testsuite.FullOnly(t)
	w, ed := withPuppet(t, puppet.Script{})
	const count, size = 50_000, 12 << 20
	ed.Turn(fmt.Sprint("stream ", count, " 0"))
	ed.Turn(fmt.Sprint("long ", size))
	items := jsonx.Peek[struct {
		Items []transcript.Item `json:"items"`
	}]([]byte(w.CLI("export", ed.Get().ID, "--format", "json").Stdout)).Items
	if len(items) != 4 {
		t.Fatalf("got %d items, want two prompts and two answers", len(items))
	}
	chunks := strings.Split(strings.TrimSuffix(items[1].Content[0].Text, ";"), ";")
	equal(t, "the chunks", len(chunks), count)
	for i, chunk := range chunks {
		if !strings.HasPrefix(chunk, fmt.Sprint(i, ":")) {
			t.Fatalf("chunk %d is %q", i, chunk)
		}
	}
	equal(t, "the long answer", len(items[3].Content[0].Text), size)
}

func TestACPResumes(t *testing.T) {
	testsuite.FullOnly(t)
	const loads = `"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
	for _, c := range []struct {
		name      string
		replies   members
		method    string
		handsOver bool
	}{
		{"neither", nil, "session/new", true},
		{"load", members{"initialize": loads}, "session/load", false},
		{"lost", members{"initialize": loads, "session/load": `"error":{"code":-32603,"message":"no such session"}`}, "session/new", true},
		{"resume", members{"initialize": `"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"resume":{}}}}`}, "session/resume", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			w, ed := withPuppet(t, puppet.Script{Replies: c.replies, Updates: members{"session/load": chunk("replayed")}})
			ed.Turn("first-prompt\nupdate " + chunk("an answer"))
			h.Do(ed, command.Stop, command.Target{})
			w.PuppetHeard()
			ed.Turn("/tidy")
			heard := w.PuppetHeard()
			contains(t, "what it heard", heard, c.method, `"prompt":[{"text":"/tidy","type":"text"}]`)
			for _, want := range []bool{c.handsOver, false} {
				ed.Turn("Go on")
				equal(t, "whether it was given the history", strings.Contains(w.PuppetHeard(), "first-prompt"), want)
			}
			equal(t, "the answers", len(h.All[transcript.MessageCompleted](ed)), 1)
		})
	}
}

func TestACPHandsOverAgainIfThatTurnFailed(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	ed.Turn("first-prompt")
	h.Do(ed, command.Stop, command.Target{})
	ed.Prompt(`error {"code":429,"message":"slow down"}`)
	equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailOutOfQuota)
	w.PuppetHeard()
	ed.Turn("Go on")
	contains(t, "what it heard", w.PuppetHeard(), "session/new", "first-prompt", "Go on")
}

func TestACPAgentIsToldThatARetryIsNoSecondRequest(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	ed.Prompt(`error {"code":-32603,"message":"overloaded"}`)
	ed.AwaitEnd(transcript.TurnFailed)
	lacks(t, "what it heard", w.PuppetHeard(), "one request")
	h.Do(ed, command.Retry, command.RetryArgs{})
	ed.AwaitEnd(transcript.TurnFailed)
	contains(t, "what it heard", w.PuppetHeard(), "overloaded", "the two are one request")
}

func TestACPErrorThatNamesNoRequestFailsTheTurn(t *testing.T) {
	_, ed := withPuppet(t, puppet.Script{})
	ed.Turn(`print {"level":"warn","error":{"message":"a log line"}}`)
	ed.Prompt(`print {"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}`)
	contains(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Message, "Parse error")
}

func TestACPRulesSeeAPathThatIsOnlyAnArgument(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	w.Configure(`deny = [{tool = "edit", path = "vault/**"}]` + acceptsPuppet)
	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Mode: transcript.ModeFull}})
	ed.Turn(permission(`{"toolCallId":"1","kind":"edit","rawInput":{"file_path":"vault/key"}}`) + "\n" +
		permission(`{"toolCallId":"2","kind":"move","rawInput":{"source":"key","destination":"vault/key"}}`))
	equal(t, "the calls", statuses(ed), []transcript.ToolStatus{transcript.ToolDenied, transcript.ToolDenied})
}

func TestACPAgentThatGoesOnAfterItsTurnIsReported(t *testing.T) {
	_, ed := withPuppet(t, puppet.Script{
		Replies: members{"session/new": `"result":{"sessionId":"s","models":{"currentModelId":"a","availableModels":[{"modelId":"a","name":"A"}]}}`},
		Updates: members{"session/set_model": chunk("an afterthought")},
	})
	ed.Turn("Hello")
	h.Do(ed, command.Configure, command.ConfigureArgs{Settings: transcript.Settings{Model: "b"}})
	notice, _ := h.Await[transcript.Notice](ed)
	contains(t, "the notice", notice.Text, "after its turn had ended", "an afterthought")
}

func TestACPCommandThatIsMistypedIsRefusedAtOnce(t *testing.T) {
	w, ed := withPuppet(t, puppet.Script{})
	w.Configure(`agents.other = {protocol = "acp", command = ["pupet"]}`)
	h.Refused(ed, command.Start, command.StartArgs{Agent: "other"}, fault.AgentUnavailable, "check agents.other.command")
}

func TestACPAgentThatTakesNoURLGetsTheOtherServers(t *testing.T) {
	testsuite.FullOnly(t)
	w, ed := withPuppet(t, puppet.Script{})
	w.Configure(fmt.Sprintf("mcp.far.url = %q\nmcp.near.command = [%q]", w.ServeMCP(), w.InstallMCP()))
	ed.Turn("Hello")
	heard := w.PuppetHeard()
	contains(t, "what it heard", heard, `"args":[]`, `"name":"near"`)
	lacks(t, "what it heard", heard, `"far"`)
	contains(t, "the notices", notices(ed), "far", "url")
}
