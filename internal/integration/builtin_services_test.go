//go:build unix

package integration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func TestBuiltinGivesEachServiceItsReasoningBackEvenAfterARestart(t *testing.T) {
	t.Parallel()
	const signed = "signed-by-the-scripted-model"
	proofs := map[string]string{"openai": `"encrypted_content":"b3BhcXVl"`, "anthropic": signed, "gemini": signed, "openrouter": signed, "deepseek": "Look at both"}
	for service := range proofs {
		t.Run(service, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install("builtin")
			w.Configure(fmt.Sprintf(`agent = "builtin"
				agents.hosted = {protocol = "builtin", api = %q, base_url = "%s/builtin/%s/v1", api_key_env = "SCRIPTED_API_KEY", model = "m", effort = "high"}`, model.Services[service], w.Model.URL, service))
			w.Write("bed.txt", "weeds\n")
			ed := w.Editor()
			proofsSent := func() int { return strings.Count(w.Model.Last().Body, proofs[service]) }

			t.Log("The session begins with another model, whose calls nobody has signed.")
			w.Model.Script(model.Reply{model.Run("echo dug")}, model.Reply{model.Say("Dug.")})
			ed.Start(transcript.ModeFull, "Dig")
			ed.AwaitEnd(transcript.TurnDone)
			h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: "hosted"})

			w.Model.Script(model.Reply{model.Think("Look at both"), model.Say("Looking."), model.Read("bed.txt"), model.Run("exit 3")}, model.Reply{model.Say("Only weeds.")})
			h.Do(ed, command.Prompt, command.PromptArgs{Text: "Look", Attachments: []wire.Attachment{{Type: transcript.AttachImage, Data: h.Image()}}})
			ed.AwaitEnd(transcript.TurnDone)
			contains(t, "the request after the calls", w.Model.Last().Body, "dug", "iVBOR", "Looking.", "weeds", "exit code 3")
			equal(t, "how often it has the reasoning", proofsSent(), 1)

			w.KillDaemon()
			ed.AwaitDaemon()
			w.Model.Script(model.Reply{model.Say("Planted.")})
			equal(t, "the turn after a restart", ed.Turn("Plant").Status, transcript.TurnDone)
			onceEach(t, w, "Looking.", "Only weeds.", "Plant\"")
			equal(t, "how often its request has the reasoning", proofsSent(), 1)
			equal(t, "the tokens", ed.Get().Totals.Usage, transcript.Usage{InputTokens: 500, CachedInputTokens: 200, OutputTokens: 100})
			equal(t, "the retries", len(h.All[transcript.AgentRetrying](ed)), 0)

			h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: "builtin"})
			ed.Turn("Go on")
			equal(t, "how often another model gets it", proofsSent(), 0)
		})
	}
}

// withService is [withBuiltin] for one of [model.Services].
func withService(t *testing.T, service, modelName, keys string) *h.World {
	t.Parallel()
	w := h.NewWorld(t)
	w.Model = model.Start(t)
	w.Env = w.Env.With("MODEL_KEY", h.DummyKey)
	w.Configure(fmt.Sprintf(`agent = "hosted"
agents.hosted = {protocol = "builtin", api = %q, base_url = "%s/builtin/%s/v1", api_key_env = "MODEL_KEY", model = %q%s}`, model.Services[service], w.Model.URL, service, modelName, keys))
	return w
}

func TestBuiltinOffersOpenAIAnMCPToolThatHasNoArguments(t *testing.T) {
	w := withService(t, "openai", "m", "")
	w.Configure(fmt.Sprintf(`mcp.garden.url = %q`, w.ServeMCP()))
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "Hello")
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "the request", w.Model.Last().Body, "mcp__garden__flood")
}

func TestBuiltinGoesOnWithoutARefusedImageAndSaysSo(t *testing.T) {
	w := withService(t, "deepseek", model.TextOnly, "")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	told := func() int { return strings.Count(notices(ed), "does not support image input") }
	for i := range 2 {
		h.Do(ed, command.Prompt, command.PromptArgs{Text: "Look", Attachments: []wire.Attachment{{Type: transcript.AttachImage, Data: h.Image()}}})
		ed.AwaitEnd(transcript.TurnDone)
		ed.Turn("Go on")
		equal(t, "the notices, one for each image", told(), i+1)
	}
	h.Do(ed, command.Stop, command.Target{})
	ed.Turn("Go on after a restart")
	equal(t, "the placeholders", strings.Count(w.Model.Last().Body, "You have not seen it"), 2)
}

func TestBuiltinGoesOnWithMistralAfterATurnThatEndedInACall(t *testing.T) {
	w := withService(t, "mistral", "m", ", max_steps = 1")
	w.Model.Script(model.Reply{model.Run("echo dug")})
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "Dig")
	equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailStepLimit)
	ed.Turn("Plant")
	contains(t, "the request", w.Model.Last().Body, "dug", "Plant")
}

func TestBuiltinTakesAnotherAgentsCallsToMistral(t *testing.T) {
	w := withService(t, "mistral", "m", "")
	earlier := w.NewHistory("claude", w.Workspace, time.Now().Add(-time.Hour)).Prompt("Dig").Run("dig", "dug").Answer("Done.").Save()
	equal(t, "the exit status", w.CLI("run", "--session", earlier.ID, "--agent", "hosted", "Plant").Code, 0)
	contains(t, "the request", w.Model.Last().Body, "tool_calls", "dug", "Plant")
}

func TestBuiltinCountsTheTokensOfCallsThatBreakOrAreInterrupted(t *testing.T) {
	w := withService(t, "anthropic", "m", "")
	w.Model.Script(model.Reply{model.Say("Half").Cut()}, model.Reply{model.Say("So far").Until(model.NewHold())})
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "Work")
	ed.AwaitLive("So far")
	h.Do(ed, command.Interrupt, command.Target{})
	equal(t, "the turn's input", ed.AwaitEnd(transcript.TurnInterrupted).Usage.InputTokens, 2*model.InputTokens)
}
