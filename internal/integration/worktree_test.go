//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func leftToBringBack(ed *h.Editor) (counts []int) {
	for _, w := range h.Do(ed, command.Worktrees, command.WorktreesArgs{}).Worktrees {
		counts = append(counts, w.Files)
	}
	return counts
}

func TestWhatIsAppliedComesFromTheFiles(t *testing.T) {
	w := working(t)
	ed := inWorktree(w, "a")
	s := ed.Get()
	work(w, ed, "More", s.Cwd+"/b", "two", s.Cwd+"/c", "three")
	h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})

	// As if the daemon had died while it wrote the second file.
	w.StopDaemon()
	ed.Kill()
	log, _, _ := strings.Cut(w.Read(w.LogFile(s.ID)), "restore.completed")
	w.Write(w.LogFile(s.ID), log[:strings.LastIndex(log, "\n")+1])
	check(t, os.RemoveAll(filepath.Join(filepath.Dir(w.LogFile(s.ID)), "state.json")))
	check(t, os.Rename(w.Path("b"), w.Path(".threadls-TOKEN-1")))
	check(t, os.Remove(w.Path("c")))
	w.Write(filepath.Join(w.Store(), "restoring", "TOKEN"), w.Workspace)
	ed = w.Editor()
	h.Refused(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{}, fault.Conflict, "changes in 2 files")
	equal(t, "the temporary file is there", w.Exists(".threadls-TOKEN-1"), false)
	again := w.CLI("worktree", "apply")
	contains(t, "the next apply", again.Stdout, "Brought back changes in b, c.")
	equal(t, "its warnings", again.Stderr, "")

	w.Write("b", "two, and mine")
	check(t, os.Remove(w.Path("c")))
	contains(t, "the list after the user has dropped one file, and changed another", w.CLI("worktree", "list").Stdout, s.ID[28:], "1 file")
	w.CLI("worktree", "apply", s.ID)
	equal(t, "the files", w.Read("b")+w.Read("c"), "two, and minethree")
}

func TestADiscardIsToldAndCanBeUndone(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	ed := inWorktree(w, "a")
	cwd := ed.Get().Cwd
	for range 2 {
		contains(t, "the discard", w.CLI("worktree", "discard", "--yes").Stdout, "Discarded", "threadls undo")
		equal(t, "the worktree is there", w.Exists(cwd), false)
		w.KillDaemon()
		contains(t, "the undo", w.CLI("undo").Stdout, "Restored the worktree")
		equal(t, "the file and its review", fmt.Sprint(w.Read(cwd+"/a"), review(ed), leftToBringBack(ed)), "from the worktree[a added: pending] [1]")
	}
	contains(t, "one undo more", w.CLI("undo").Stderr, "nothing to undo")
	work(w, ed, "Go on")
	lacks(t, "what the agent is told", fmt.Sprint(h.All[transcript.MessageCompleted](ed)), "discarded")
	h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	h.Do(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{Confirm: true})
	work(w, ed, "Go on here")
	contains(t, "what the agent is told", fmt.Sprint(h.All[transcript.MessageCompleted](ed)), "has discarded your worktree", w.Workspace)
	equal(t, "who wrote what was brought back", blamed(ed, "a"), []string{"Work"})
}

func TestADiscardLosesNothingThatSnapshotsLeaveOut(t *testing.T) {
	w := working(t)
	w.Configure("checkpoints.max_file_mb = 1\nworktree.copy = [\".env\"]")
	w.Write(".gitignore", ".env\nresults/\nnode_modules/\n")
	w.Write(".env", "the project's")
	ed := inWorktree(w, "a")
	s := ed.Get()
	made := map[string]string{".env": "the worktree's", "model.bin": strings.Repeat("x", 2<<20)}
	for i := range 101 {
		made[fmt.Sprint("results/", i)] = "measured"
	}
	for name, content := range made {
		w.Write(s.Cwd+"/"+name, content)
	}
	w.Write(s.Cwd+"/node_modules/left-pad/index.js", "installed")
	contains(t, "the apply", w.CLI("worktree", "apply").Stderr, "stay in the worktree: model.bin, results\n")
	h.Refused(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{}, fault.Conflict, "oversized files: model.bin, results.")

	w.CLI("worktree", "discard", "--yes")
	w.KillDaemon()
	contains(t, "the undo", w.CLI("undo").Stdout, "Restored the worktree")
	for name, content := range made {
		equal(t, name+" is as it was", w.Read(s.Cwd+"/"+name) == content, true)
	}
	equal(t, "what npm installs again is there", w.Exists(s.Cwd+"/node_modules/left-pad/index.js"), false)

	w.CLI("worktree", "discard", "--yes")
	aside := func() []string {
		found, _ := filepath.Glob(w.Store() + "/discarded/*/*/model.bin")
		return found
	}
	check(t, os.Remove(only(t, aside())))
	contains(t, "an undo after a pruning", w.CLI("undo").Stdout, "had been pruned: model.bin.")

	w.Write(s.Cwd+"/model.bin", made["model.bin"])
	w.CLI("worktree", "discard", "--yes")
	equal(t, "the copies in the store", len(aside()), 1)
	w.CLI("delete", s.ID)
	equal(t, "the copies after a delete", len(aside()), 0)
}

func TestAnEditInASubmoduleIsBroughtBack(t *testing.T) {
	w := working(t)
	w.Write("~/parts/gear.txt", "old\n")
	for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-m", "Gear"}} {
		w.Git(append([]string{"-C", w.Path("~/parts")}, args...)...)
	}
	w.Git("-c", "protocol.file.allow=always", "submodule", "add", w.Path("~/parts"), "parts")
	ed := inWorktree(w, "parts/gear.txt")
	equal(t, "the review", review(ed), []string{"parts/gear.txt modified: pending"})
	h.Refused(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{Apply: wire.Apply{Branch: "gear"}}, fault.Unsupported, "submodule parts")
	h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	equal(t, "the file", w.Read("parts/gear.txt"), "from the worktree")
}

func TestAForksWorktreeLandsInTheProjectAndOutlivesItsParent(t *testing.T) {
	w := working(t)
	ed := inWorktree(w, "a")
	parent := ed.Get()
	fork := h.Do(ed, command.Fork, command.ForkArgs{}).Session
	equal(t, "the fork's origin, and whether it shares a folder", fmt.Sprint(fork.Worktree.Origin, fork.Cwd == parent.Cwd), w.Workspace+"false")
	h.Do(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{Target: command.Target{SessionID: parent.ID}, Confirm: true})
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: parent.ID})
	work(w, ed, "More", fork.Cwd+"/b", " and its fork")
	equal(t, "the fork's review", review(ed), []string{"a added: pending", "b added: pending"})
	h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	equal(t, "the files", w.Read("a")+w.Read("b"), "from the worktree and its fork")
}

func TestAConflictGetsMarkersOrGoesBackToTheAgent(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	w.Write("a", "first\n")
	ed := inWorktree(w, "a")
	apart := ed.Get().Cwd + "/a"
	w.Write("a", "mine\n")
	contains(t, "the refusal", w.CLI("worktree", "apply").Stderr, "nothing was brought back", "--markers", "--send-back", "--include")
	contains(t, "with markers", w.CLI("worktree", "apply", "--markers").Stdout, "Resolve the conflict markers in a.")
	const marked = "<<<<<<< project\nmine\n=======\nfrom the worktree\n>>>>>>> worktree\n"
	equal(t, "the project's file", w.Read("a"), marked)
	w.CLI("undo")

	sent := h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{Apply: wire.Apply{OnConflict: wire.ConflictSendBack}})
	a, e := h.Await[transcript.ApprovalRequested](ed)
	equal(t, "the turn, and the two files", e.TurnID+w.Read("a")+w.Read(apart), sent.TurnID+"mine\n"+marked)
	w.Write(apart, "both\n")
	h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.Allow})
	ed.AwaitEnd(transcript.TurnDone)
	h.Do(ed, command.ApplyWorktree, command.ApplyWorktreeArgs{})
	equal(t, "the file at last", w.Read("a"), "both\n")
}

func TestAWorktreeLandsOnANewBranch(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	w.Git("config", "user.name", "test")
	w.Git("config", "user.email", "test@example.com")
	w.Write("draft", "not committed")
	ed := inWorktree(w, "a")
	contains(t, "a wrong name", w.CLI("worktree", "apply", "--branch", "a b").Stderr, "not a valid name")
	contains(t, "the apply", w.CLI("worktree", "apply", "--branch", "beds").Stdout, "Committed 1 file on the new branch beds")
	equal(t, "the commit", w.Run(w.Command("git", "show", "--format=%s", "--name-only", "beds")).Stdout, "Work\n\na\n")
	equal(t, "the project has the file, and what is left", fmt.Sprint(w.Exists("a"), leftToBringBack(ed)), "false [0]")
	contains(t, "the same name again", w.CLI("worktree", "apply", "--branch", "beds").Stderr, "exists already")
	w.Git("merge", "beds")
	equal(t, "who wrote what was merged", blamed(ed, "a"), []string{"Work"})
}

func TestSessionsFollowAProjectThatIsRenamed(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	apart, ed := inWorktree(w, "a"), w.Editor()
	plain := ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Work here", "b", "1\n")
	inWorktree := apart.Get().ID
	for _, name := range []string{"renamed", "again"} {
		renamed := filepath.Join(filepath.Dir(w.Workspace), name)
		check(t, os.Rename(w.Workspace, renamed))
		w.Workspace = renamed
		contains(t, "the list", w.CLI("list").Stdout, plain.ID[28:], inWorktree[28:])
	}
	ed = w.Editor()
	equal(t, "the newest session's folder", h.Do(ed, command.Subscribe, command.SubscribeArgs{}).Session.Cwd, w.Workspace)
	work(w, ed, "Go on", "b", "1\n2\n")
	contains(t, "what the agent is told", fmt.Sprint(h.All[transcript.MessageCompleted](ed)), "has been renamed")
	w.CLI("rewind", "1", "--yes")
	contains(t, "the apply", w.CLI("worktree", "apply", inWorktree).Stdout, "Brought back changes in a.")
	w.CLI("worktree", "discard", "--yes", inWorktree)
	equal(t, "the files, and the delete", fmt.Sprint(w.Exists("b"), w.Read("a"), w.CLI("delete", inWorktree).Code), "falsefrom the worktree0")
}

func TestANewBranchLacksTheUsersUncommittedChanges(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	w.Git("config", "user.name", "test")
	w.Git("config", "user.email", "test@example.com")
	w.Write("apart", "1\n2\n3\n4\n")
	w.Write("touching", "1\n")
	w.Git("add", ".")
	w.Git("commit", "--quiet", "-m", "Begin")
	w.Write("apart", "mine\n2\n3\n4\n")
	w.Write("touching", "mine\n")
	ed := inWorktree(w, "a")
	w.Write(ed.Get().Cwd+"/apart", "mine\n2\n3\nnew\n")
	w.Write(ed.Get().Cwd+"/touching", "mine, changed\n")
	applied := w.CLI("worktree", "apply", "--branch", "beds")
	contains(t, "the apply", applied.Stdout+applied.Stderr, "the commit has both: touching")
	equal(t, "the files on the branch", w.Run(w.Command("git", "show", "beds:apart", "beds:touching")).Stdout, "1\n2\n3\nnew\nmine, changed\n")
	equal(t, "the file in the worktree", w.Read(ed.Get().Cwd+"/apart"), "mine\n2\n3\nnew\n")
}
