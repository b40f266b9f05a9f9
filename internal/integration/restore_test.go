//go:build unix

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func TestRewindingOneTurnAtATime(t *testing.T) {
	w := working(t)
	w.Write("old", "0\n.\n.\n")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	for _, n := range []string{"1", "2", "3"} {
		work(w, ed, n, "old", n+"\n.\n.\n", "new", n+"\n")
	}
	w.CLI("rewind", "last", "--yes")
	equal(t, "the review", review(ed), []string{"new added: pending", "old modified: pending"})
	w.Write("old", "2\n.\nmine\n")
	w.CLI("rewind", "last", "--yes")
	equal(t, "the files after two", w.Read("old")+w.Read("new"), "1\n.\nmine\n1\n")
	work(w, ed, "4", "old", "4\n.\nmine\n", "new", "4\n")
	lacks(t, "the last rewind", w.CLI("rewind", "1", "--yes").Stdout, "alone")
	equal(t, "the files at last", fmt.Sprint(w.Read("old"), w.Exists("new")), "0\n.\nmine\nfalse")
}

func TestWhatARewoundTurnWasToldOfARevertIsToldAgain(t *testing.T) {
	w := withBuiltin(t, `, mode = "full"`)
	w.Model.Script(model.Reply{model.Run("touch mint.txt sage.txt")}, model.Reply{model.Say("Planted.")})
	w.Model.Always(model.Say("Noted."))
	ed := w.Editor()
	h.Do(ed, command.Start, command.StartArgs{})
	ed.Turn("Plant")
	rejections := func(prompt string) []int {
		ed.Turn(prompt)
		request := w.Model.Last().Body
		return []int{strings.Count(request, "mint.txt (all"), strings.Count(request, "sage.txt (all")}
	}
	w.CLI("revert", "mint.txt")
	w.CLI("revert", "sage.txt")
	beforeHearing := ed.Get().LastSeq
	equal(t, "what the agent hears", rejections("Go on"), []int{1, 1})
	for range 2 {
		w.CLI("rewind", "last", "--yes")
		equal(t, "what it hears after a rewind", rejections("Go on"), []int{1, 1})
	}
	fork := h.Do(ed, command.Fork, command.ForkArgs{ForkOptions: wire.ForkOptions{AtSeq: beforeHearing}}).Session
	ed = w.Editor()
	ed.Join(fork.ID)
	ed.AwaitEnd(transcript.TurnDone) // The copy of the first.
	equal(t, "what a fork from before that hears", rejections("Go on"), []int{1, 1})

	w.CLI("rewind", "1", "--yes")
	equal(t, "what it hears once it has forgotten the work too", rejections("Start over"), []int{0, 0})
}

func TestARewindOfTheFilesOutdatesTheNoteThatTheyWereKept(t *testing.T) {
	w := withBuiltin(t, `, mode = "full"`)
	w.Model.Script(model.Reply{model.Say("Looked.")}, model.Reply{model.Run("touch mint.txt")}, model.Reply{model.Say("Planted.")}, model.Reply{model.Run("touch sage.txt")})
	w.Model.Always(model.Say("Noted."))
	ed := w.Editor()
	h.Do(ed, command.Start, command.StartArgs{})
	request := func(prompt string) string {
		ed.Turn(prompt)
		return w.Model.Last().Body
	}
	for _, prompt := range []string{"Look", "Plant mint", "Plant sage"} {
		ed.Turn(prompt)
	}
	w.CLI("rewind", "3", "--only", "conversation", "--yes")
	contains(t, "the request", request("Go on"), "but not the files")
	w.CLI("rewind", "last", "--yes")
	contains(t, "the request while the sage is there", request("Go on"), "but not the files")
	w.CLI("rewind", "2", "--yes")
	equal(t, "the sage is there", w.Exists("sage.txt"), false)
	lacks(t, "the request once it is gone", request("Go on"), "but not the files")
}

func TestARewindInAWorktreeSaysThatWhatWasBroughtBackStays(t *testing.T) {
	w := working(t)
	ed := inWorktree(w, "a")
	applied := h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	undo := text.ShortID(applied.UndoID)
	contains(t, "the warning", w.CLI("rewind", "last", "--yes").Stderr, "only the session's worktree", "threadls undo "+undo)
	equal(t, "the project's file is there", w.Exists("a"), true)
	w.CLI("undo", undo)
	equal(t, "it is there after the undo", w.Exists("a"), false)
}

func TestAFileThatMayBeAMovedIgnoredOneIsNotDeleted(t *testing.T) {
	w := working(t)
	w.Write(".gitignore", ".env\n")
	w.Write(".env", "KEY=1\n")
	yesterday := time.Now().Add(-24 * time.Hour)
	check(t, os.Chtimes(w.Path(".env"), yesterday, yesterday))
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	_, end := beginWork(ed, "Tidy")
	check(t, os.Rename(w.Path(".env"), w.Path("settings")))
	w.Write("new", "agent")
	end()
	ed.AwaitEnd(transcript.TurnDone)
	reverted := h.Do(ed, command.Revert, everything)
	equal(t, "the files", fmt.Sprint(w.Read("settings"), w.Exists("new")), "KEY=1\nfalse")
	contains(t, "the warning", only(t, reverted.Warnings), "not covered", ".env")
}

func TestWorkAfterACrashedTurnIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Write("a", "first\n")
	edit := transcript.ToolStarted{CallID: "c", Kind: transcript.KindEdit, Locations: []transcript.Location{{Path: w.Path("a")}}}
	w.Record(turn("", edit, transcript.ApprovalRequested{Kind: transcript.ApprovalPlan})...)
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	beginWork(ed, "Work")
	w.Write("a", "agent\n")
	equal(t, "the review meanwhile", review(ed), []string{"a modified: pending"})
	w.KillDaemon()
	ed.AwaitEnd(transcript.TurnFailed)
	w.Write("a", "agent\nan hour of mine\n")
	h.Do(ed, command.Revert, everything)
	equal(t, "the file", w.Read("a"), "first\nan hour of mine\n")
}

func TestASaveDuringTheFirstCheckpointIsTheUsers(t *testing.T) {
	w := working(t)
	git, err := exec.LookPath("git")
	check(t, err)
	check(t, syscall.Mkfifo(w.Path("~/go"), 0o600))
	w.Write("~/bin/git", fmt.Sprintf("#!/bin/sh\ncase $* in *--verify*) mkdir ~/held 2>/dev/null && read _ <~/go;; esac\nexec %s \"$@\"\n", git))
	check(t, os.Chmod(w.Path("~/bin/git"), 0o700))
	w.Write("a", "first\n")
	ed := w.TextEditor(true)
	ed.Start(transcript.ModeAsk, "")
	ed.Open("a")
	ed.Prompt("Work")
	w.Eventually("the checkpoint is held up", func() bool { return w.Exists("~/held") })
	ed.Type(" by me")
	ed.Save()
	ed.Get() // The daemon has heard of the save.
	check(t, os.WriteFile(w.Path("~/go"), []byte("\n"), 0))
	a, _ := h.Await[transcript.ApprovalRequested](ed.Editor)
	w.Write("a", "first by me and the agent\n")
	h.Do(ed.Editor, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.Allow})
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the review", review(ed.Editor), []string{"a modified: other (user)"})
}

// inWorktree returns an editor whose session has written a file in a worktree of its own.
func inWorktree(w *h.World, name string) *h.Editor {
	w.Git("commit", "--allow-empty", "-m", "Begin")
	ed := w.Editor()
	s := h.Do(ed, command.Start, command.StartArgs{Worktree: true}).Session
	work(w, ed, "Work", s.Cwd+"/"+name, "from the worktree")
	return ed
}

func TestWhatIsBroughtBackDuringAnotherSessionsTurnIsNotItsWork(t *testing.T) {
	w := working(t)
	apart, ed := inWorktree(w, "a"), w.Editor()
	ed.Start(transcript.ModeAsk, "")
	_, end := beginWork(ed, "Work")
	h.Do(apart, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	end()
	ed.AwaitEnd(transcript.TurnDone)
	h.Do(ed, command.Revert, everything)
	equal(t, "the file", w.Read("a"), "from the worktree")
}

func TestBringingBackIsUndoneAfterADiscard(t *testing.T) {
	w := working(t)
	w.Write("a", "mine")
	ed := inWorktree(w, "a")
	w.Write("a", "mine, later")
	applied := h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{Apply: wire.Apply{Include: []string{"a"}}})
	h.Do(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{Confirm: true})
	h.Do(ed, command.Undo, command.UndoArgs{UndoID: applied.UndoID})
	equal(t, "the file", w.Read("a"), "mine, later")
}

func TestUndoGoesFurtherBackEachTime(t *testing.T) {
	w := working(t)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Work", "a", "1", "b", "2")
	w.CLI("revert", "a")
	w.CLI("revert", "b")
	w.CLI("undo")
	w.CLI("undo")
	equal(t, "the files", w.Read("a")+w.Read("b"), "12")
	contains(t, "a third undo", w.CLI("undo").Stderr, "nothing to undo")
}

func TestTheAgentIsToldWhenAnUndoIsUndone(t *testing.T) {
	w := working(t)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	rewound := h.Do(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: work(w, ed, "Work", "plan.txt", "1")}})
	undone := h.Do(ed, command.Undo, command.UndoArgs{UndoID: rewound.UndoID})
	h.Do(ed, command.Undo, command.UndoArgs{UndoID: undone.UndoID})
	work(w, ed, "Again")
	contains(t, "the messages", fmt.Sprint(h.All[transcript.MessageCompleted](ed)), "has undone", "plan.txt")
}

func TestTheDiagnosticsGateFollowsNoLink(t *testing.T) {
	w := working(t)
	w.Configure("verify.diagnostics = true")
	check(t, syscall.Mkfifo(w.Path("~/pipe"), 0o600))
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	_, end := beginWork(ed, "Work")
	check(t, os.Symlink(w.Path("~/pipe"), w.Path("link")))
	end()
	equal(t, "the verdict", ed.AwaitEnd(transcript.TurnDone).Verification, transcript.VerdictPassed)
}

func TestTheCommandLineSaysHowToGoOn(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Work", "a b", "1", "c", "2")
	w.Write("c", "mine")
	contains(t, "a conflict", w.CLI("revert", "c").Stderr, "changed since", "--include c")
	contains(t, "a mistyped hunk", w.CLI("revert", "0123abcd").Stderr, "no hunk or changed file 0123abcd")

	w.CLI("revert", "a b")
	w.Write("a b", "mine")
	_, hint, _ := strings.Cut(w.CLI("undo").Stdout, "`")
	hint, _, _ = strings.Cut(hint, "`")
	contains(t, "the hint", hint, "threadls undo ", "--include 'a b'")
	w.Run(w.Command("sh", "-c", h.Binary()+strings.TrimPrefix(hint, "threadls")))
	equal(t, "the file after following it", w.Read("a b"), "1")

	contains(t, "a name that is a turn's", w.CLI("checkpoints", "--add", "1").Stderr, "would name a turn")
	h.Do(ed, command.Checkpoint, command.CheckpointArgs{Name: "1"})
	contains(t, "the turn, if an editor has taken its name", w.CLI("changes", "--turn", "1").Stdout, "c added")

	work(w, ed, "Talk")
	idle := w.CLI("rewind", "last", "--only", "files")
	equal(t, "the exit status of a rewind with nothing to ask about", idle.Code, 0)
}

func TestARewindIsNoWorkOfTheUsersSinceACheckpoint(t *testing.T) {
	w := working(t)
	w.Write("a", "0\n")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	w.CLI("checkpoints", "--add", "good")
	work(w, ed, "One", "a", "1\n")
	work(w, ed, "Two", "a", "2\n")
	w.Write("mine", "mine\n")
	w.CLI("rewind", "last", "--yes")
	w.CLI("rewind", "good", "--yes")
	equal(t, "the files", w.Read("a")+w.Read("mine"), "0\nmine\n")
}

func TestAForkKeepsItsCheckpointsWhenItsOriginalIsDeleted(t *testing.T) {
	w := working(t)
	ed := w.Editor()
	original := ed.Start("", "")
	w.Write("plan.txt", "roses\n")
	work(w, ed, "Replant", "plan.txt", "daisies\n")
	h.Do(ed, command.Fork, command.ForkArgs{})
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: original.ID})
	h.Do(ed, command.Revert, command.RevertArgs{Selection: wire.Selection{All: true}})
	equal(t, "the file", w.Read("plan.txt"), "roses\n")
}

func TestARepositoryWithNoCommitHasNoWorktree(t *testing.T) {
	w := withModel(t)
	contains(t, "the refusal", w.CLI("run", "--worktree", "Go").Stderr, "has no commit yet")
}
