//go:build unix

package integration

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// working returns a world whose agent runs a command in each turn, until an approval is answered. What a test does then stands for its work.
func working(t *testing.T) *h.World {
	t.Parallel()
	w := h.NewWorld(t)
	w.Record(turn("", commandAtWork...)...)
	return w
}

var commandAtWork = []transcript.Payload{
	transcript.ToolStarted{CallID: "work", Name: "shell", Kind: transcript.KindExecute, Title: "make", Command: "make", Input: []byte("{}")},
	transcript.ApprovalRequested{Kind: transcript.ApprovalPlan},
	transcript.ToolCompleted{CallID: "work", Status: transcript.ToolOK},
}

// workingOrThinking is working, but in a turn with the prompt "Think" no call runs. What a test does then is the user's.
func workingOrThinking(t *testing.T) *h.World {
	w := working(t)
	w.Record(slices.Concat(turn("Work", commandAtWork...), turn("Think", transcript.ApprovalRequested{Kind: transcript.ApprovalPlan}))...)
	return w
}

func beginWork(ed *h.Editor, prompt string) (turnID string, end func()) {
	turnID = ed.Prompt(prompt)
	a, _ := h.Await[transcript.ApprovalRequested](ed)
	return turnID, func() {
		h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.Allow})
	}
}

// work runs a turn that writes pairs of a file and its content.
func work(w *h.World, ed *h.Editor, prompt string, pairs ...string) (turnID string) {
	turnID, end := beginWork(ed, prompt)
	for i := 0; i < len(pairs); i += 2 {
		w.Write(pairs[i], pairs[i+1])
	}
	end()
	ed.AwaitEnd(transcript.TurnDone)
	return turnID
}

func review(ed *h.Editor) (list []string) {
	for _, f := range h.Do(ed, command.Changes, command.ChangesArgs{}).Files {
		line := fmt.Sprintf("%s %s:", f.Path, f.Status)
		for _, hunk := range f.Hunks {
			line += " " + string(hunk.State)
		}
		list = append(list, line+map[bool]string{true: " (user)"}[f.UserSaved])
	}
	return list
}

var everything = command.RevertArgs{Selection: wire.Selection{All: true}}

func TestTheUsersOwnWorkIsLeftAlone(t *testing.T) {
	w := working(t)
	for _, name := range []string{"saved", "unsaved", "clash", "plain", "old"} {
		w.Write(name, name+"\n")
	}
	check(t, os.Chtimes(w.Path("old"), time.Time{}, time.Now().Add(-time.Hour))) // A rename keeps that.
	w.Git("add", ".")
	w.Git("commit", "-m", "Begin")
	ed := w.TextEditor(true)
	ed.Start(transcript.ModeAsk, "")
	turnID, end := beginWork(ed.Editor, "Work")
	for _, name := range []string{"unsaved", "clash", "plain", "image"} {
		w.Write(name, "agent\n"+map[string]string{"image": "\x00"}[name])
	}
	w.Git("mv", "old", "new")
	w.Git("commit", "-m", "Move")
	ed.Open("saved")
	ed.Type(" by me")
	ed.Save()
	h.Refused(ed.Editor, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: turnID}}, fault.Conflict, "running a turn")
	h.Refused(ed.Editor, command.Revert, everything, fault.Conflict, "running a turn")
	end()
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the count of files, in which a rename is one", h.All[transcript.CheckpointTaken](ed.Editor)[1].Files, 5)
	w.Write("clash", "mine\n")
	ed.Open("unsaved")
	ed.Type(" and me")
	equal(t, "the review", review(ed.Editor), []string{
		"clash modified: conflict", "image added: pending", "new renamed: pending", "plain modified: pending", "saved modified: other (user)", "unsaved modified: pending",
	})
	equal(t, "an original", h.Do(ed.Editor, command.Original, command.OriginalArgs{Path: w.Path("plain")}).Text, "plain\n")
	h.Refused(ed.Editor, command.Revert, command.RevertArgs{Selection: wire.Selection{Path: "clash"}}, fault.Conflict, "changed since")
	h.Refused(ed.Editor, command.Revert, command.RevertArgs{}, fault.InvalidInput, "give one of")
	h.Refused(ed.Editor, command.Rewind, command.RewindArgs{}, fault.InvalidInput, "never guesses")

	files := func() (all string) {
		for _, name := range []string{"saved", "unsaved", "clash", "plain", "old", "new", "image"} {
			all += w.Read(name)
		}
		return all
	}
	reverted := h.Do(ed.Editor, command.Revert, everything)
	contains(t, "the result", reverted.Summary+fmt.Sprint(reverted.Warnings), "image, new, plain", "Left clash alone", "Left saved alone", "Left unsaved alone", "HEAD has moved")
	equal(t, "the files", files(), "saved by me\nagent\nmine\nplain\nold\n")
	rewound := h.Do(ed.Editor, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: turnID, Include: []string{"saved", "clash", "unsaved"}}})
	equal(t, "the files when they are chosen", files(), "saved\nagent\nclash\nplain\nold\n")
	h.Do(ed.Editor, command.Undo, command.UndoArgs{UndoID: rewound.UndoID})
	equal(t, "the files after an undo", files(), "saved by me\nagent\nmine\nplain\nold\n")
}

func TestACrashLosesNoWayBack(t *testing.T) {
	w := working(t)
	ed := w.Editor()
	s := ed.Start(transcript.ModeAsk, "")
	first := work(w, ed, "One", "a", "agent", "b", "agent")
	undoID := h.Do(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: first}}).UndoID

	// As if the daemon had died after the first file.
	w.StopDaemon()
	ed.Kill()
	log, _, _ := strings.Cut(w.Read(w.LogFile(s.ID)), "restore.completed")
	w.Write(w.LogFile(s.ID), log[:strings.LastIndex(log, "\n")+1])
	check(t, os.RemoveAll(filepath.Join(filepath.Dir(w.LogFile(s.ID)), "state.json")))
	w.Write("b", "agent")
	ed = w.Editor()
	ed.Join("")
	closed, _ := h.Await[transcript.RestoreCompleted](ed)
	contains(t, "the restore's end", closed.Error, "Only some files", undoID[28:])
	h.Do(ed, command.Undo, command.UndoArgs{UndoID: undoID})
	equal(t, "the files", w.Read("a")+w.Read("b"), "agentagent")
	equal(t, "the rewinds in force", ed.Get().Rewinds, nil)

	beginWork(ed, "Two")
	w.KillDaemon()
	w.Write("c", "whose?")
	ed.AwaitEnd(transcript.TurnFailed)
	equal(t, "a turn with no second checkpoint", review(ed)[2], "c added: other (user)")

	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: s.ID})
	left, _ := os.ReadDir(filepath.Join(w.Store(), "snapshots"))
	equal(t, "the snapshots after a delete", len(left), 0)
}

func TestNothingIsWrittenUnlessAllCanBeRead(t *testing.T) {
	w := working(t)
	w.Write("a", "first")
	w.Write("z", "last")
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "One", "a", "agent", "z", "agent")
	id := strings.TrimSpace(w.Run(w.Command("sh", "-c", "printf last | git hash-object --stdin")).Stdout)
	objects, _ := filepath.Glob(filepath.Join(w.Store(), "snapshots", "*", "objects", id[:2], id[2:]))
	w.Write(only(t, objects), "damaged")
	h.Refused(ed, command.Revert, everything, fault.StoreFailed, "lost the object")
	equal(t, "the files", w.Read("a")+w.Read("z"), "agentagent")
}

func TestNamedCheckpointsAndPartialRewinds(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	check(t, os.RemoveAll(w.Path(".git")))
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "One", "a", "1\n")
	contains(t, "adding", w.CLI("checkpoints", "--add", "good").Stdout, `"good"`)
	w.Write("mine", "mine\n")
	work(w, ed, "Two", "a", "2\n")
	work(w, ed, "Three", "sub/b", "3\n")
	contains(t, "one turn's changes", w.CLI("changes", "--turn", "2").Stdout, "a modified · +1 −1", "line 1 · pending", "-1", "+2")

	contains(t, "the conversation alone", w.CLI("rewind", "last", "--only", "conversation", "--yes").Stdout, "Rewound the conversation.")
	equal(t, "the file then", w.Read("sub/b"), "3\n")
	contains(t, "the files alone", w.CLI("rewind", "good", "--only", "files", "--yes").Stdout, "Rewound a, sub/b.", "Left mine alone", "--include mine")
	equal(t, "the files then", fmt.Sprint(w.Read("a"), w.Read("mine"), w.Exists("sub")), "1\nmine\nfalse")
	contains(t, "the list", w.CLI("checkpoints").Stdout, "1 ", "One", "good", "2 ", "Two", "Three (rewound)", "Rewound the conversation")
	fork := h.Do(ed, command.Fork, command.ForkArgs{}).Session
	lacks(t, "a fork", w.CLI("export", fork.ID).Stdout, "Three")
	equal(t, "reverting by name", w.CLI("revert", "--turn", "1", "a").Code, 0)
	equal(t, "the file that the first turn made is there", w.Exists("a"), false)
}

func TestATurnGoesAheadWithNoCheckpoint(t *testing.T) {
	for why, prepare := range map[string]func(*h.World) string{
		"is all of":          func(w *h.World) string { return w.Home },
		"git is not on PATH": func(w *h.World) string { w.Env = w.Env.With("PATH", w.Path("~/bin")); return "" },
		"longer than 1ns":    func(w *h.World) string { w.Configure(`checkpoints.timeout = "1ns"`); return "" },
	} {
		t.Run(why, func(t *testing.T) {
			w := working(t)
			cwd := prepare(w)
			ed := w.Editor()
			h.Do(ed, command.Start, command.StartArgs{Cwd: cwd})
			turnID := work(w, ed, "One", "a", "1")
			contains(t, "the checkpoint", only(t, h.All[transcript.CheckpointTaken](ed)).Error, why)
			changes := h.Do(ed, command.Changes, command.ChangesArgs{})
			contains(t, "the changes", only(t, changes.Warnings)+changes.Advice, "no checkpoint", why)
			h.Refused(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: turnID}}, fault.NotFound, "only the conversation")
			h.Do(ed, command.Rewind, command.RewindArgs{Rewind: wire.Rewind{TurnID: turnID, Only: wire.RewindConversation}})
		})
	}
}

func TestATurnWaitsForASlowFirstSnapshot(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	latch := w.NewLatch()
	slowGit(w, "~/bin", `echo "$*" | grep -q ls-files`, latch)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	ed.Prompt("One")
	notice, _ := h.Await[transcript.Notice](ed)
	contains(t, "the notice", notice.Text, "waits for a snapshot")
	latch.Open()
	h.Await[transcript.ToolStarted](ed)
	w.Write("a", "1")
	ed.Decide(transcript.Allow)
	ed.AwaitEnd(transcript.TurnDone)
	h.Do(ed, command.Revert, everything)
	equal(t, "the agent's file is there", w.Exists("a"), false)
}

func TestTwoSessionsInOneFolderAreWarned(t *testing.T) {
	w := working(t)
	first, second := w.Editor(), w.Editor()
	a, b := first.Start(transcript.ModeAsk, ""), second.Start(transcript.ModeAsk, "")
	_, end := beginWork(first, "One")
	work(w, second, "Two", "a", "1")
	end()
	first.AwaitEnd(transcript.TurnDone)
	contains(t, "the notices", notices(first)+notices(second), b.ID[28:], "cannot be told apart", a.ID[28:])
	contains(t, "the review", only(t, h.Do(first, command.Changes, command.ChangesArgs{}).Warnings), "Another session")
}

func verdicts(ed *h.Editor) (list []string) {
	for _, v := range h.All[transcript.VerificationCompleted](ed) {
		list = append(list, strings.TrimPrefix(v.String(), "Verification "))
	}
	return list
}

func TestGatesAreBounded(t *testing.T) {
	w := working(t)
	w.Configure(`verify.max_repairs = 0
verify.gates = [
  {name = "docs", command = ["false"], paths = ["**/*.md"]},
  {name = "here", command = ["test", "-f", "a.go"], dir = "src", paths = ["src"]},
  {name = "missing", command = ["no-such-program"]},
  {name = "loud", command = ["sh", "-c", "echo first; yes | head -c 30000000; echo last >&2; exit 3"]},
  {name = "slow", command = ["sh", "-c", "setsid sleep 601 & sleep 602"], timeout = "200ms"},
]`)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	work(w, ed, "Talk")
	equal(t, "the gates after no change", verdicts(ed), nil)
	work(w, ed, "Work", "src/a.go", "x")
	equal(t, "the gates", verdicts(ed), []string{"here: passed", "missing: unknown", "loud: failed", "slow: failed"})
	results := h.All[transcript.VerificationCompleted](ed)
	contains(t, "the long output", results[2].Output, "first\n", "shortened", "last\n[exit status 3]")
	contains(t, "the slow gate", results[3].Output, "time limit of 200ms")
	equal(t, "the output is cut to a blob, or a process is left", results[2].Blob != nil || w.Running("sleep 60"), false)
	equal(t, "the turns", ed.Get().Totals.Turns, 2)
}

func TestAnInterruptEndsTheRepairLoop(t *testing.T) {
	w := working(t)
	w.Configure(`verify = {baseline = true, gates = [{name = "old", command = ["false"]}, {name = "test", command = ["sh", "-c", "test ! -f a || sleep 603"]}]}`)
	ed := w.Editor()
	ed.Start(transcript.ModeAsk, "")
	_, end := beginWork(ed, "Work")
	w.Write("a", "x")
	end()
	ed.Prompt("Queued")
	w.Eventually("the gate runs", func() bool { return w.Running("sleep 603") })
	h.Do(ed, command.Interrupt, command.Target{})
	equal(t, "the repair that follows", ed.AwaitEnd(transcript.TurnInterrupted).RepairID, "")
	equal(t, "the gates", verdicts(ed), []string{"old: failed before the turn", "test: passed before the turn", "old: failed, as it did before the turn", "test: unknown"})
	equal(t, "the queued prompt is held", only(t, ed.Get().Queue).Held, true)
}

func TestOnlyNewAndFreshDiagnosticsCount(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	w.Configure("verify = {diagnostics = true, max_repairs = 0}")
	w.Write("a.go", "old\r\n")
	w.Write("caller.go", "call\n")
	ed := w.Editor()
	report := func(name, text string, messages ...string) {
		d := wire.Diagnostics{Path: w.Path(name), Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
		for _, message := range messages {
			d.Errors = append(d.Errors, wire.Diagnostic{Line: 1, Message: message})
		}
		h.Do(ed, command.Diagnostics, command.DiagnosticsArgs{Files: []wire.Diagnostics{d}})
	}
	check := func(content string, reports func()) string {
		_, end := beginWork(ed, "Work")
		w.Write("a.go", content+"\r\n")
		end()
		h.Await[transcript.VerificationStarted](ed)
		reports()
		result, _ := h.Await[transcript.VerificationCompleted](ed)
		ed.AwaitEnd(transcript.TurnDone)
		return fmt.Sprint(result.Status, " ", result.Output)
	}
	ed.Start(transcript.ModeAsk, "")
	equal(t, "with no editor that reports", check("zero", func() {}), "unknown No editor has checked the present text of a.go.")
	report("a.go", "forgotten")
	w.StopDaemon()
	ed.AwaitDaemon()
	equal(t, "after a restart", check("half", func() { ed.AwaitNotification(command.NotifyCheckFiles, "a.go"); report("a.go", "half") }), "passed ")
	report("a.go", "half", "was there")
	report("caller.go", "call")
	equal(t, "with an old error", check("one", func() { report("a.go", "one", "was there") }), "passed ")
	equal(t, "with new errors", check("two", func() {
		report("caller.go", "call", "broken call")
		report("a.go", "two", "was there", "is new")
	}), "failed a.go:1: is new\ncaller.go:1: broken call")
	contains(t, "with a report on older text", check("three", func() { report("a.go", "two", "stale") }), "unknown")
}

func TestReviewInAPlainEditor(t *testing.T) {
	testsuite.FullOnly(t)
	w := working(t)
	w.Write("plan.txt", "roses\r\n2\r\n3\r\ntulips\r\n")
	ed := chatting(w, "Replant")
	ed.Expect("Needs your answer")
	chat := ed.Focus()
	w.Write("plan.txt", "daisies\r\n2\r\n3\r\nthistles\r\n")
	ed.Act("Accept the plan")
	ed.Expect("*Changed 1 file.*", "*Done")

	ed.Open("plan.txt")
	ed.ActOn("thistles", nil, "threadls: Revert this change (+1 −1)")
	ed.Expect("daisies\r\n2\r\n3\r\ntulips\r\n")
	lacks(t, "the actions on another line", fmt.Sprint(ed.Actions("3", nil)), "Revert")
	ed.Palette("changes")
	ed.Expect("### Line 1, pending", "+daisies", "### Line 4, reverted")
	contains(t, "the definition of a hunk", string(ed.Query(protocol.MethodTextDocumentDefinition, "+daisies", nil)), "plan.txt")
	ed.ActOn("+daisies", nil, "Keep this change")
	ed.Told("Kept 1 hunk")

	ed.Open(chat)
	ed.Act("Rewind…")
	ed.Act("Before “Replant” (1 file)")
	ed.Act("Rewind the conversation and plan.txt")
	ed.Expect("Send.\n\n*Rewound the conversation and plan.txt.*" + inputHeading + "\nReplant")
	equal(t, "the file", w.Read("plan.txt"), "roses\r\n2\r\n3\r\ntulips\r\n")
	ed.Act("Undo a revert")
	ed.Act("Undo: Rewound")
	ed.Expect("## You\n\nReplant", "*Restored the conversation and plan.txt.*")
}
