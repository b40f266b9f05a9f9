//go:build unix && agents

package integration

import (
	"strings"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
)

const herbs = "basil\nchives\ndill\nfennel\nlovage\nmint\noregano\nparsley\nrosemary\nsage\nthyme\n"

// reviewAndRewind starts a session of its own, in a window that another story has opened.
func reviewAndRewind(w *h.World, code *h.VSCode) {
	chat := code.Chat()
	w.Write("herbs.txt", herbs)
	w.Write("seeds.json", "{}\n")
	w.Model.Script(
		model.Reply{model.Run("sed -i 's/chives/garlic/; s/sage/sorrel/' herbs.txt; echo water > chores.txt")},
		model.Reply{model.Say("Replanted.")},
	)
	code.Run("View: Close All Editors")
	code.Run("threadls: New Session")
	code.Pick("Which agent?", "Claude Code")
	chat.Press("Mode: default")
	code.Pick("unasked", "Full access")
	chat.Role("button", "Mode: Full access").Expect()
	send(code, chat, "Replant the bed")
	chat.Expect("Replanted.", "2 files changed", "Done")

	w.T.Log("The turn's changes open in the multi-file diff.")
	chat.Press("Review")
	diff := code.Find(".multiDiffEditor")
	diff.Find(".modified .view-lines").Expect("water")
	diff.Find(".original .view-lines").Expect("chives", "sage")
	diff.Find(".modified .view-lines").Expect("garlic", "sorrel")
	code.Find(`.editor-actions [aria-label^="Keep All Changes"]`).Expect()
	code.Photograph("changes")

	w.T.Log("One hunk is reverted in the file, and the other is kept.")
	code.OpenFile("herbs.txt")
	lenses := code.Find(".codelens-decoration a")
	code.Find(".codelens-decoration >> nth=1").Expect("Keep", "Revert")
	code.Photograph("review")
	lenses.Click("Revert")
	chat.Expect("Reverted 1 change in herbs.txt")
	code.Editor().Expect("chives", "sorrel")
	code.Find(".codelens-decoration >> nth=1").ExpectGone()
	lenses.Click("Keep")
	lenses.ExpectGone()
	reviewed := strings.Replace(herbs, "sage", "sorrel", 1)
	equal(w.T, "the file", w.Read("herbs.txt"), reviewed)

	w.T.Log("A rewind takes back the files and the turn, and an undo brings both back.")
	chat.Press("Rewind to before this turn…")
	code.Pick("What should go back?", "Files and conversation")
	code.Dialog().Expect("Replant the bed", "Delete chores.txt", "Restore herbs.txt")
	equal(w.T, "the file during the preview", w.Read("herbs.txt"), reviewed)
	code.Photograph("rewind")
	code.Dialog().Press("Rewind")
	expectDraft(chat, "Replant the bed")
	chat.Expect("Rewound", "2 files restored")
	chat.Find(".is-answer").ExpectGone()
	equal(w.T, "the rewound file", w.Read("herbs.txt"), herbs)
	equal(w.T, "the new file exists", w.Exists("chores.txt"), false)
	chat.Press("Undo")
	chat.Expect("Replant the bed", "Replanted.", "Undid the rewind")
	code.Editor().Expect("chives", "sorrel")
	equal(w.T, "the new file", w.Read("chores.txt"), "water\n")

	w.T.Log("VS Code's JSON server fails the gate on a file that was not open, and passes its repair.")
	w.Configure("verify.diagnostics = true")
	code.OpenFile("seeds.json") // The server must have started, to answer within the gate's time.
	code.Type("x")
	code.Find(".squiggly-error").Expect()
	code.Run("View: Revert and Close Editor")
	w.Model.Script(
		model.Reply{model.Run(`echo '{"beds" 3}' > beds.json`)}, model.Reply{model.Say("Counted.")},
		model.Reply{model.Run(`echo '{"beds": 3}' > beds.json`)}, model.Reply{model.Say("Mended.")},
	)
	send(code, chat, " and count")
	chat.Expect("Counted.", "Verify diagnostics", "failed", "beds.json:1: Colon expected", "asks the agent for a repair",
		"Mended.", "Verify diagnostics", "passed", "Done")
	contains(w.T, "the repair", w.Model.Last().Body, "beds.json:1: Colon expected")
	chat.Find(".prompt").ExpectGone("Colon expected")
	code.Find(".tabs-container .tab").ExpectGone("beds.json")
	code.Photograph("gate")

	w.T.Log("The files go back to a named checkpoint, with one that would be skipped. Then all that is not kept is reverted.")
	code.Run("threadls: Save Checkpoint")
	code.Enter("A name", "tidy")
	chat.Expect("Checkpoint “tidy”")
	w.Model.Script(model.Reply{model.Run("rm beds.json; echo weed > chores.txt")}, model.Reply{model.Say("Cleared.")})
	send(code, chat, "Clear it")
	chat.Expect("Cleared.", "No editor has checked", "Done", "verification unknown")
	w.Write("chores.txt", "rest\n")
	code.Run("threadls: Rewind")
	code.Pick("which checkpoint", "tidy")
	code.Pick("What should go back?", "Files only")
	code.Pick("work of yours", "chores.txt")
	code.Find(".quick-input-widget").Press("OK")
	code.Dialog().Press("Rewind")
	chat.Expect("Cleared.", "Rewound the files", "2 files restored")
	w.Eventually("the included file is restored", func() bool { return w.Read("chores.txt") == "water\n" })
	code.Run("threadls: Review Changes of a Turn")
	code.Pick("Which turn", "Replant the bed", "2 files")
	diff.Find(".modified .view-lines").Expect("sorrel")
	diff.Expect("6 hidden lines") // The reverted hunk is among them.
	code.Find(`.editor-actions [aria-label^="Keep All Changes"]`).Click()
	code.Notification().Expect("Kept 1 change")
	code.Run("View: Close All Editors")
	code.Run("threadls: Revert All Changes")
	code.Dialog().Press("Revert")
	w.Eventually("the file that was not kept is gone", func() bool { return !w.Exists("beds.json") })
	equal(w.T, "the kept file", w.Read("chores.txt"), "water\n")
	equal(w.T, "the file with the kept hunk", w.Read("herbs.txt"), reviewed)
}

func workInAWorktree(w *h.World, code *h.VSCode) {
	chat := code.Chat()
	w.Git("init")
	w.Git("commit", "--allow-empty", "-m", "Begin")
	code.Run("threadls: Fork into Worktree")
	chat.Expect("Works in a worktree of its own")
	w.Model.Script(model.Reply{model.Run("printf '\\0' > pond.bin")}, model.Reply{model.Say("Dug.")})
	send(code, chat, "Dig a pond")
	chat.Expect("Dug.", "1 file changed", "Done")
	equal(w.T, "the file is in the workspace", w.Exists("pond.bin"), false)
	code.Run("threadls: Apply Worktree")
	w.Eventually("the file is brought back", func() bool { return w.Exists("pond.bin") })
	chat.Expect("Applied pond.bin from the worktree")
	code.Run("threadls: Discard Worktree")
	code.Dialog().Press("Discard")
	chat.Expect("The worktree is discarded")

	code.Run("threadls: New Session in Worktree")
	code.Pick("Which agent?", "Codex")
	chat.Role("button", "Agent: codex").Expect()
	chat.Expect("Works in a worktree of its own")
}
