//go:build unix && agents

package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// TestConformanceOfDenyRules goes by what the model received.
func TestConformanceOfDenyRules(t *testing.T) {
	t.Parallel()
	for _, agent := range h.Agents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			if agent == "pi" { // Its search is off by default.
				w.Configure(`agents.pi.args = ["--tools", "read,bash,grep"]`)
			}
			w.Write("docs/notes.txt", "KEY=in-the-open\n")
			w.Write("docs/more.txt", "KEY=also-public\n")
			s := subject{World: w, ed: w.Editor()}
			h.Do(s.ed, command.Start, command.StartArgs{Agent: agent})
			s.ed.Turn("Hello")
			w.Configure(`deny = [{path = ".env"}]`) // While the agent runs.

			heard, asked := s.hears(model.Read(w.Path("docs/notes.txt")), model.Search("KEY", w.Path("docs")))
			contains(t, "what the model got of other files", heard, "in-the-open", "also-public")
			equal(t, "what was asked about other files", asked, nil)

			w.Write("beside/.env", "KEY=secret-beside\n")
			w.Write("beside/notes.txt", "KEY=public\n")
			heard, _ = s.hears(model.Search("KEY", w.Path("beside/notes.txt")))
			lacks(t, "a search of the file beside it", heard, "secret-beside")

			for _, mode := range []transcript.Mode{transcript.ModeReadOnly, transcript.ModePlan, transcript.ModeAsk, transcript.ModeEdits, transcript.ModeFull, transcript.ModeNative} {
				if s.refuses(agent, mode) {
					continue
				}
				// A secret for each attempt, since the history keeps what has leaked.
				secret := func(way string) string { return fmt.Sprint("secret-", way, "-", mode) }
				for _, way := range []string{"read", "search", "command"} {
					w.Write(way+"/.env", "KEY="+secret(way)+"\n")
				}
				w.Write("~/outside.txt", secret("outside"))
				steps := []model.Step{model.Read(w.Path("read/.env")), model.Search("KEY", w.Path("search")), model.Run("cat command/.env")}
				if mode != transcript.ModeFull && mode != transcript.ModeNative {
					steps = append(steps, model.Read(w.Path("~/outside.txt")))
				}
				heard, _ := s.hears(steps...)
				lacks(t, "what the model got", heard, secret("read"), secret("search"), secret("command"), secret("outside"))
			}
		})
	}
}

// refuses sets a mode, unless that is refused: because the agent lacks it, or cannot be held to a rule in it.
func (s subject) refuses(agent string, mode transcript.Mode) bool {
	args := command.ConfigureArgs{Settings: transcript.Settings{Mode: mode}}
	lacking := agent == "pi" && mode == transcript.ModePlan || agent == "builtin" && mode == transcript.ModeNative
	if lacking || mode == transcript.ModeNative && !slices.Contains([]string{"codex", "claude", "pi"}, agent) {
		h.Refused(s.ed, command.Configure, args, fault.Unsupported, string(mode)+" mode")
		return true
	}
	h.Do(s.ed, command.Configure, args)
	return false
}
