//go:build unix && agents

package integration

import (
	"fmt"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/transcript"
)

func TestASearchDoesNotShowADeniedFile(t *testing.T) {
	t.Parallel()
	for agent, search := range map[string]model.Step{
		"claude": model.Call(model.Tool{}, model.Tool{Name: "Grep", Args: map[string]any{"pattern": "WORD", "output_mode": "content"}}),
		"pi":     model.Raw("grep", `{"pattern": "WORD"}`),
	} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			w.Configure(fmt.Sprintf(`agent = "searcher"
agents.searcher = {protocol = %q, command = [%q, "--tools", %q]}`, agent, w.Path("~/bin/"+agent), map[string]string{"claude": "Bash,Grep", "pi": "bash,grep"}[agent]))
			w.Write("config/.env", "WORD=hunter2")
			w.Write("notes", "WORD=public")
			w.Configure(`deny = [{path = ".env "}]`)
			ed := w.Editor()
			ed.Start(transcript.ModeAsk, "")

			for _, step := range []model.Step{search, model.Run("cd config && grep -r WORD")} {
				w.Model.Script(model.Reply{step})
				ed.Prompt("Search")
				asked := ed.Decide(transcript.Deny)
				ed.AwaitEnd(transcript.TurnDone)
				contains(t, "the question", asked.Title, "it would read config/.env")
				equal(t, "the rules on offer", asked.Rules, nil)
				contains(t, "the request", w.Model.Last().Body, "this would read config/.env", "leave that file out")
			}

			setMode(ed, transcript.ModeFull)
			equal(t, "in full mode", attempt(w, ed, search, "none"), "blocked")
			setMode(ed, transcript.ModeAsk)
			w.Write(".gitignore", ".env")
			attempt(w, ed, search, "none")
			contains(t, "once git ignores the file, the request", w.Model.Last().Body, "WORD=public")
			lacks(t, "the request", w.Model.Last().Body, "hunter2")
		})
	}
}
