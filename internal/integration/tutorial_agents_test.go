//go:build linux && agents

package integration

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```$")
	// typedLine matches what the reader types: after "$" in a shell, and after ">" in Claude Code.
	typedLine = regexp.MustCompile(`(?m)^([$>]) (.*)\n`)
	// answeredLine matches a question that lists its keys, and the reader's answer.
	answeredLine = regexp.MustCompile(`(?m)^(.*\[y[,/].*\]\??) (\w)$`)

	// shownID matches the id of a session, a hunk or an undo, and an event's number after --at or before a search hit.
	shownID  = regexp.MustCompile(`(?m)\b[0-9a-f]{8,10}\b|--at \d+|^ +\d+  `)
	shownAge = regexp.MustCompile(`just now|\b\d+ ?(s|m|min) ago`)
)

// onEveryRun returns output without what differs from run to run. Paths need nothing, since threadls shows the home as ~.
func onEveryRun(output string) string {
	return strings.TrimSpace(shownAge.ReplaceAllString(shownID.ReplaceAllString(output, "ID"), "AGE"))
}

func TestTheTutorialPrintsWhatItsPageShows(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	w.Configure(`hook_patience = "60s"`)                       // The machine may be far busier than a reader's.
	check(t, os.Symlink(h.Binary(), w.Path("~/bin/threadls"))) // In place of the page's `go install`.
	const ready = "ready$ "
	shell := w.Terminal("env", "PS1="+ready, "sh")
	shell.Expect(ready)

	const title = "Fix the greeting"
	w.Model.Entitle(title)
	script := w.Path("~/hello/greet.sh")
	w.Model.Script(
		model.Reply{model.Read(script)},
		model.Reply{model.Edit(script, `echo "Helo, $1"`, `echo "Hello, $1"`)},
		model.Reply{model.Run("echo 'Be polite.' >> notes.txt")},
		model.Reply{model.Say("I fixed the typo, and added the note.")},
		model.Reply{model.Run("mv greet.sh welcome.sh")},
		model.Reply{model.Say("The script is now welcome.sh.")},
	)
	awaitSession := func(what string, holds func(transcript.Session) bool) {
		ed := w.Editor() // A new one each time, in the project that the page has made.
		w.Eventually(what, func() bool {
			return slices.ContainsFunc(h.Do(ed, command.List, command.ListArgs{}).Sessions, holds)
		})
	}

	var claude *h.Screen
	turns := 0
	for _, block := range consoleBlock.FindAllStringSubmatch(shipped(w, "docs/tutorial.md"), -1) {
		outputs := typedLine.Split(block[1], -1)
		equal(t, "what a block has before its first command", outputs[0], "")
		for i, typed := range typedLine.FindAllStringSubmatch(block[1], -1) {
			line, shown, printed := typed[2], outputs[i+1], ""
			switch {
			case line == "claude":
				w.Workspace = w.Path("~/hello")
				claude = ownUI(w, "claude")
			case line == "/exit":
				claude.Quit()
				awaitSession("Claude Code has left the session", func(s transcript.Session) bool { return s.Attached == nil })
			case typed[1] == ">":
				claude.Prompt(line)
				turns++
				awaitSession("the turn has ended", func(s transcript.Session) bool {
					return s.Totals.Turns == turns && s.Status == transcript.StatusIdle && s.Title == title
				})
			default:
				before := len(shell.Text())
				shell.Type(line + "\r")
				for _, asked := range answeredLine.FindAllStringSubmatch(shown, -1) {
					shell.Expect(asked[1] + " ")
					shell.Type(asked[2] + "\r")
				}
				shell.Expect(ready)
				printed = strings.TrimSuffix(strings.TrimPrefix(shell.Text()[before:], line+"\n"), ready)
			}
			if onEveryRun(printed) != onEveryRun(shown) {
				t.Errorf("`%s` printed:\n%s\nThe page shows:\n%s", line, printed, shown)
			}
		}
	}
	equal(t, "the turns that the page makes", turns, 2)
	equal(t, "the files at the end", []string{w.Read("greet.sh"), w.Read("notes.txt"), w.Read("welcome.sh")}, []string{"echo \"Hello, $1\"\n", "Greets people.\n", ""})
}
