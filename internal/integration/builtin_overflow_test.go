//go:build unix

package integration

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

var overflow = model.Reject("This exceeds the model's maximum context length")

// chatAtLength starts a session with answers of about 500 tokens each.
func chatAtLength(w *h.World, answers int) *h.Editor {
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	for i := range answers {
		w.Model.Script(model.Reply{model.Say(fmt.Sprintf("answer-%d. %s", i, strings.Repeat("x", 1750)))})
		ed.Turn("Talk")
	}
	return ed
}

func TestBuiltinFailsAPromptThatTheModelCannotHoldAndGoesOn(t *testing.T) {
	for name, c := range map[string]struct {
		keys     string
		restarts bool
	}{"at once": {}, "after a restart": {restarts: true}, "over the budget": {", history_tokens = 5000", true}} {
		t.Run(name, func(t *testing.T) {
			w := withBuiltin(t, c.keys)
			ed := chatAtLength(w, 3)
			w.Model.Holds(20_000)
			ed.Prompt(strings.Repeat("word ", 6000))
			equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailContextFull)
			if c.restarts {
				h.Do(ed, command.Stop, command.Target{})
			}
			ed.Turn("short-prompt")
			contains(t, "the next request", w.Model.Last().Body, "answer-0.", "answer-2.", "short-prompt")
		})
	}
}

func TestBuiltinCutsAllElseBeforeALongPrompt(t *testing.T) {
	w := withBuiltin(t, "")
	ed := chatAtLength(w, 4)
	w.Model.Holds(20_000)
	ed.Turn(strings.Repeat("word ", 2400))
	equal(t, "the words that the model got", strings.Count(w.Model.Last().Body, "word"), 2400)
	equal(t, "the compactions", len(h.All[transcript.ContextCompacted](ed)), 1)
}

func TestBuiltinTakesBackCutsThatDidNotHelp(t *testing.T) {
	w := withBuiltin(t, "")
	ed := chatAtLength(w, 6)
	w.Model.Always(overflow)
	ed.Prompt("Go on")
	equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailContextFull)
	equal(t, "the compactions", len(h.All[transcript.ContextCompacted](ed)), 0)
	w.Model.Always(model.Say("ok"))
	for range 2 {
		ed.Turn("Try again")
		contains(t, "the request", w.Model.Last().Body, "answer-0.", "answer-5.")
		h.Do(ed, command.Stop, command.Target{})
	}
}

func TestBuiltinCountsReasoningInItsBudget(t *testing.T) {
	w := withService(t, "deepseek", "m", ", history_tokens = 3000")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	for i := range 8 {
		w.Model.Script(model.Reply{model.Think(strings.Repeat("~", 3000)), model.Say(fmt.Sprintf("answer-%d.", i))})
		ed.Turn("Think")
		if size := strings.Count(w.Model.Last().Body, "~"); size > 3000*7/2 {
			t.Fatalf("request %d has %d bytes of reasoning", i, size)
		}
	}
	contains(t, "the last request", w.Model.Last().Body, "answer-0.", "answer-6.")
}

func TestBuiltinKeepsUnansweredSteeringLastWhenItCompacts(t *testing.T) {
	w := withService(t, "anthropic", "m", ", history_tokens = 3000")
	ed := chatAtLength(w, 5)
	hold := model.NewHold()
	w.Model.Script(model.Reply{model.Say(strings.Repeat("x", 1750) + " All done").Until(hold)})
	ed.Prompt("Work")
	ed.AwaitLive("All done")
	h.Do(ed, command.Steer, command.SteerArgs{Text: "one-more-thing"})
	hold.Release()
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the compactions", len(h.All[transcript.ContextCompacted](ed)), 1)
	_, afterAnswer, _ := strings.Cut(w.Model.Last().Body, "All done")
	contains(t, "what follows the answer", afterAnswer, "one-more-thing")
	onceEach(t, w, "one-more-thing")
}

func TestBuiltinSendsSteeringOnceThatCameDuringAnOverflow(t *testing.T) {
	w := withBuiltin(t, "")
	ed := chatAtLength(w, 6)
	hold := model.NewHold()
	w.Model.Script(model.Reply{overflow.Until(hold)})
	ed.Prompt(strings.Repeat("word ", 2400))
	<-hold.Reached
	h.Do(ed, command.Steer, command.SteerArgs{Text: "one-more-thing " + strings.Repeat("y", 14_000)})
	hold.Release()
	ed.AwaitEnd(transcript.TurnDone)
	onceEach(t, w, "one-more-thing")
	equal(t, "the words of the prompt that the model got", strings.Count(w.Model.Last().Body, "word"), 2400)
}
