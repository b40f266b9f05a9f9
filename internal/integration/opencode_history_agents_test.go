//go:build unix && agents

package integration

import (
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func TestASessionGoesBackAndForthBetweenOpenCodesOwnProgramAndThreadls(t *testing.T) {
	t.Parallel()
	for agent, flags := range map[string][]string{"opencode": {"run"}, "opencode2": {"run", "--standalone"}} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			w.Install("builtin")
			w.Env = w.Env.With("OPENCODE_CONFIG_DIR", w.Path("~/.config/"+agent)).With("npm_config_fetch_retries", "0")
			w.Configure(`agents.opencode.command = ["` + agent + `", "acp"]`)
			byHand := func(args ...string) {
				t.Helper()
				if ran := w.Run(w.Command(w.Path("~/bin/"+agent), append(flags, args...)...)); ran.Code != 0 {
					t.Fatalf("OpenCode failed: %+v", ran)
				}
			}
			ed := w.Editor()
			equal(t, "the sessions before OpenCode has a database", synced(ed).Sessions, 0)

			w.Model.Script(model.Reply{model.Run("echo watered")}, model.Reply{model.Say("first-answer")})
			byHand("--title", "Garden work", "first-prompt")
			equal(t, "the sessions", titles(ed, command.ListArgs{}), []string{"Garden work"})
			equal(t, "the hits", excerpts(ed, wire.Search{Query: "watered"}), []string{"echo watered", "echo watered"})
			id := h.Do(ed, command.List, command.ListArgs{}).Sessions[0].ID
			contains(t, "the export", w.CLI("export", id).Stdout, "first-prompt", "echo watered", "first-answer")
			spent := func() int64 { return h.Do(ed, command.Usage, wire.UsageQuery{Agent: "opencode"}).Total.InputTokens }
			equal(t, "the tokens of two calls", spent(), 200)

			ed.Join(id)
			ed.AwaitEnd(transcript.TurnDone)
			w.Write("bed.txt", "weeds\n")
			w.Model.Script(model.Reply{model.Read(w.Path("bed.txt"))}, model.Reply{model.Say("second-answer")})
			ed.Turn("second-prompt")
			onceEach(t, w, "first-prompt", "first-answer", "second-prompt")

			w.Model.Script(model.Reply{model.Say("third-answer")})
			byHand("--session", id, "third-prompt")
			equal(t, "the sessions", synced(ed).Sessions, 1)
			equal(t, "the hits in a turn that OpenCode has added", excerpts(ed, wire.Search{Query: "third-answer"}), []string{"third-answer"})
			equal(t, "the tokens of five calls", spent(), 500)

			ed.AwaitEnd(transcript.TurnDone)
			if agent == "opencode" {
				t.Log("After an undo, a new turn takes the place of the last, so the session is no longer than it was.")
				undo := w.Run(w.Command(w.Path("~/bin/"+agent), "db", "DELETE FROM message WHERE id IN (SELECT id FROM message ORDER BY time_created DESC, id DESC LIMIT 2)"))
				equal(t, "the status of the undo", undo.Code, 0)
			}
			w.Model.Script(model.Reply{model.Say("other-answer")})
			byHand("--session", id, "other-prompt")
			synced(ed)
			ed.AwaitEnd(transcript.TurnDone)
			equal(t, "the tokens of six calls", spent(), 600)

			h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: "builtin"})
			w.Model.Script(model.Reply{model.Say("fourth-answer")})
			equal(t, "the next agent's turn", ed.Turn("fourth-prompt").Status, transcript.TurnDone)
			onceEach(t, w, "first-prompt", "first-answer", "second-prompt", "second-answer", "third-prompt", "third-answer", "other-prompt", "other-answer", "fourth-prompt")
		})
	}
}

func TestWhatOpenCodeDoesAfterASwitchInMidTurnIsKept(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("opencode")
	w.Install("builtin")
	w.Env = w.Env.With("OPENCODE_CONFIG_DIR", w.Path("~/.config/opencode")).With("npm_config_fetch_retries", "0")
	w.Model.Script(model.Reply{model.Run("touch began; until [ -e switched ]; do sleep 0.1; done; echo water$((1+1))")}, model.Reply{model.Say("first-answer")})
	done := make(chan h.Result)
	go func() {
		done <- w.Run(w.Command(w.Path("~/bin/opencode"), "run", "--title", "Garden work", "first-prompt"))
	}()
	w.Eventually("the command runs", func() bool { return w.Exists("began") })
	ed := w.Editor()
	synced(ed)
	ed.Join(h.Do(ed, command.List, command.ListArgs{}).Sessions[0].ID)
	h.Do(ed, command.SwitchAgent, command.SwitchAgentArgs{Agent: "builtin"})
	w.Write("switched", "")
	equal(t, "OpenCode's status", (<-done).Code, 0)

	synced(ed)
	equal(t, "the hits", excerpts(ed, wire.Search{Query: "water2"}), []string{"water2"})
	equal(t, "the tokens", h.Do(ed, command.Usage, wire.UsageQuery{Agent: "opencode"}).Total.InputTokens, 200)
	equal(t, "the status of the next agent's turn", w.CLI("run", "--session", ed.Get().ID, "second-prompt").Code, 0)
	onceEach(t, w, "first-prompt", "water2", "first-answer", "second-prompt")
}
