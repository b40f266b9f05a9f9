//go:build unix && agents

package integration

import (
	"os"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/transcript"
)

// VS Code puts each version of an extension into a folder of its own, and deletes the last.
func TestCodexsTurnGoesOnWhenAnUpgradeDeletesTheDaemonsProgram(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	w.Configure(`deny = [{prefix = "touch ruled"}]`)
	hold := model.NewHold()
	w.Model.Script(model.Reply{model.Say("Soon").Until(hold), model.Run("touch ruled")}, model.Reply{model.Run("touch fine")}, model.Reply{model.Say("Done")})
	old := putAt(w, h.Binary(), "~/extensions/old/threadls")
	ed := w.EditorWith(old)
	ed.Start(transcript.ModeFull, "Plant basil")
	w.Receive("the model is at work", hold.Reached)

	w.EditorWith(putAt(w, w.NewerBinary(), "~/extensions/new/threadls"))
	check(t, os.Remove(old))
	hold.Release()
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the calls", statuses(ed), []transcript.ToolStatus{transcript.ToolDenied, transcript.ToolOK})
	equal(t, "what has run", []bool{w.Exists("ruled"), w.Exists("fine")}, []bool{false, true})

	w.StopDaemon()
	ed.AwaitDaemon()
	contains(t, "the daemon that the old window starts", w.CLI("daemon", "status").Stdout, h.NewerVersion)
}
