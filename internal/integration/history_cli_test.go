//go:build unix

package integration

import (
	"strings"
	"testing"
	"unicode/utf8"

	h "github.com/threadls/threadls/internal/harness"
)

func TestListsFitTheTerminal(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	long := strings.Repeat("weed and water ", 6)
	w.NewHistory("codex", "/"+strings.Repeat("far/", 30)+"garden", day(1)).Prompt("Please " + long).Answer(long + "basil " + long).Save()
	w.CLI("sync")
	for _, args := range [][]string{{"list", "--all"}, {"search", "--all", "basil"}} {
		term := w.Terminal(h.Binary(), args...)
		equal(t, "the exit status", term.Wait(), 0)
		contains(t, args[0], term.Text(), "Please weed")
		contains(t, args[0], term.Text(), "far/garden")
		for line := range strings.Lines(term.Text()) {
			if line = strings.TrimRight(line, "\r\n"); utf8.RuneCountInString(line) > 120 {
				t.Errorf("%s has a line wider than the terminal: %q", args[0], line)
			}
		}
	}
}
