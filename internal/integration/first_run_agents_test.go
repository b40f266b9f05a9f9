//go:build unix && agents

package integration

import (
	"testing"

	h "github.com/threadls/threadls/internal/harness"
)

func TestAFirstRunShowsTheHistoryAndOffersToConnect(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Offers = true
	w.Install("claude")
	w.Install("codex")
	w.NewHistory("claude", w.Path("~/elsewhere"), day(1)).Prompt("Plant the basil").Answer("Planted.").Save()
	s := w.Shell(100, 24, "threadls")
	s.Expect("all projects", "Press o to connect Claude Code and Codex", "Plant the basil")
	s.Keys("o")
	s.Expect("Connect", "Codex")
	s.Keys("Down", "Enter")
	s.Expect("Connect, and trust the hooks")
	s.Keys("Enter")
	s.Expect("Press o to connect Claude Code,")
	s.Keys("q")
	contains(t, "the doctor's report", w.CLI("doctor").Stdout, "Codex is connected, and its hooks reach threadls")

	t.Log("The offer is made once. The board of an empty project still says what there is.")
	s.Enter("threadls")
	s.Expect("There is no session here yet", "Press a to see the sessions of your other projects", "Agents found: ")
	lacks(t, "the second board", s.Text(), "to connect")
}

func TestDoctorNamesNoLoginThatOpenCodeLacks(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("opencode")
	contains(t, "the report", w.CLI("doctor").Stdout, "paid by what it has set up for scripted")
	w.Write("~/.config/opencode/opencode.json", "{}")
	contains(t, "the report with no provider", w.CLI("doctor").Stdout, "paid by nobody", "opencode auth login")
}
