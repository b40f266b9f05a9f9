package view_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
	"github.com/threadls/threadls/transcript/view/viewtest"
)

// told returns what the last page says after some events, an item a line.
func told(t *testing.T, steps ...any) (lines []string) {
	for _, it := range itemsOf(t, steps...) {
		line := fmt.Sprintf("%s %s: %s", it.Tone, it.Kind, it.Line())
		for _, more := range []string{string(it.State), it.Decision} {
			line += strings.TrimSuffix(" / "+more, " / ")
		}
		for _, a := range it.Actions {
			line += " [" + a.Label + "]"
		}
		lines = append(lines, line)
	}
	return lines
}

func itemsOf(t *testing.T, steps ...any) []view.Item {
	s := viewtest.Follow(t, func(view.Update) {})
	s.Add(transcript.SessionCreated{Agent: "codex", Cwd: "/w"})
	s.Add(steps...)
	page, err := s.Page(view.Range{}, s.LastSeq())
	if err != nil {
		t.Fatal(err)
	}
	return page.Items
}

var (
	ask    = transcript.TurnStarted{Input: transcript.Input{Prompt: "Weed"}, Origin: transcript.OriginUser}
	run    = transcript.ToolStarted{CallID: "c", Kind: transcript.KindExecute, Title: "Run make", Command: "make"}
	may    = transcript.ApprovalRequested{ApprovalID: "a", CallID: "c", Kind: transcript.ApprovalTool, Title: "Run make"}
	queued = transcript.PromptQueued{Input: ask.Input, Starting: true}
	revert = transcript.RestoreStarted{UndoID: "u", Action: transcript.ActionRevert, Paths: []string{"a.go"}}
)

const asked = "plain prompt: Weed [Rewind to before this turn]"

// unseen are the events that people are told of in another way.
var unseen = map[string]string{
	"session.imported":   "the events before it are the conversation",
	"rule.withdrawn":     "the rules command lists those in force",
	"workspace.observed": "the changes command gives what follows from it",
	"changes.kept":       "likewise",
	"comment.added":      "likewise",
	"comments.removed":   "likewise",
	"workflow.started":   "its steps are a plan",
	"step.started":       "likewise, and each is a call",
	"step.completed":     "likewise",
	"answer.signed":      "it is for the model's service; thinking.completed has what can be read of it",
	"agent.raw":          "nobody knows what it means; the JSON export has it",
	"session.renamed":    "the session has the title",
}

func TestEveryTypeOfEventHasAPlace(t *testing.T) {
	placed := map[string]bool{}
	for _, c := range []struct {
		events []any // The last is the one that has a place.
		want   []string
	}{
		{[]any{transcript.SessionCreated{ParentID: "12345678"}}, []string{"plain note: Works for session 12345678. [Open]"}},
		{[]any{transcript.SessionConfigured{Agent: "pi", Settings: transcript.Settings{Mode: "ask"}}}, []string{"plain note: Now pi · ask mode"}},
		{[]any{revert, transcript.SessionForked{From: "12345678"}}, []string{"plain note: Reverted changes in a.go.", "plain note: Forked from 12345678 here. [Open]"}},
		{[]any{ask, transcript.SessionRewound{ToSeq: 1}}, []string{"plain note: Rewound to here."}},
		{[]any{queued}, []string{"plain prompt: Weed"}},
		{[]any{queued, transcript.PromptWithdrawn{}}, nil},
		{[]any{queued, transcript.QueueHeld{Reason: "of a crash"}}, []string{"warning note: Queued prompts are held, because of a crash. [Resume]"}},
		{[]any{transcript.QueueHeld{Reason: "of a crash"}, transcript.QueueResumed{}}, []string{"warning note: Queued prompts are held, because of a crash."}},
		{[]any{queued, ask}, []string{asked}},
		{[]any{transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: transcript.Streamed{Text: "I", Partial: true}}}, []string{"plain answer: I · cut short"}},
		{[]any{transcript.ThinkingCompleted{Streamed: transcript.Streamed{Text: "**Hm**"}}}, []string{"plain thinking: Hm"}},
		{[]any{transcript.PlanUpdated{}, transcript.PlanUpdated{Steps: []transcript.Step{{Text: "Dig"}}}}, []string{"plain plan: Plan"}},
		{[]any{transcript.ToolStarted{CallID: "c", Kind: transcript.KindRead, Title: "Read /w/a.go"}}, []string{"plain call: Read a.go / running"}},
		{[]any{run, transcript.ToolBackgrounded{CallID: "c"}}, []string{"plain call: Run make · in the background / background [Stop]"}},
		{[]any{run, transcript.ToolCompleted{CallID: "c", Status: transcript.ToolError, ExitCode: new(3)}}, []string{"error call: Run make · exit 3"}},
		{[]any{run, may}, []string{"plain call: Run make / waiting"}},
		{[]any{run, may, transcript.ApprovalResolved{ApprovalID: "a", Decision: transcript.Deny, Reason: "slow"}}, []string{"plain call: Run make / running / Denied (slow)"}},
		{[]any{run, transcript.ApprovalRequested{CallID: "c", Kind: transcript.ApprovalPlan, Title: "Accept?"}}, []string{"plain approval: Accept? / waiting"}},
		{[]any{run, transcript.PolicyDecided{CallID: "c", Decision: transcript.Deny, Reason: "of a rule"}}, []string{"plain call: Run make / running / Denied, because of a rule"}},
		{[]any{transcript.ContextCompacted{}}, []string{"plain note: The agent compacted its context."}},
		{[]any{transcript.TurnCompleted{Status: transcript.TurnFailed, Error: &transcript.Failure{Code: transcript.FailContextFull, Message: "full"}}}, []string{"error end: full [Compact the context] [Retry]"}},
		{[]any{transcript.CheckpointTaken{Kind: transcript.CheckpointAfter, Files: 2}}, []string{"plain note: Changed 2 files. [Review]"}},
		{[]any{revert}, []string{"plain note: Reverted changes in a.go. [Undo]"}},
		{[]any{transcript.RestoreCompleted{Error: "The disk is full."}}, []string{"warning note: The disk is full."}},
		{[]any{transcript.VerificationStarted{Name: "test"}}, []string{"plain gate: Verify test / running"}},
		{[]any{transcript.VerificationStarted{Name: "test"}, transcript.VerificationCompleted{Name: "test", Status: transcript.VerdictFailed}}, []string{"error gate: Verify test · failed"}},
		{[]any{transcript.WorktreeCreated{Worktree: transcript.Worktree{Path: "/t"}}}, []string{"plain note: In the worktree /t"}},
		{[]any{transcript.WorktreePrepared{}}, []string{"plain note: The worktree is set up."}},
		{[]any{transcript.WorktreeRemoved{Cwd: "/w", UndoID: "u"}}, []string{"plain note: The worktree is discarded. Now in /w [Undo]"}},
		{[]any{transcript.WorktreeCommitted{Branch: "b", Commit: "0123456789"}}, []string{"plain note: Committed on the new branch b, as 01234567."}},
		{[]any{transcript.WorkspaceMoved{From: "/w", To: "/v"}}, []string{"plain note: The project has moved to /v"}},
		{[]any{transcript.AgentBound{Agent: "pi", Report: &transcript.Report{Prompts: 1}}}, []string{"plain note: Handed over to pi. Carried 1 prompt (about 0 tokens)."}},
		{[]any{transcript.AgentUnbound{Reason: transcript.UnboundLost}}, []string{"warning note: The agent no longer has this conversation."}},
		{[]any{transcript.AgentAttached{Program: "Codex"}}, []string{"plain note: Open in Codex's own terminal."}},
		{[]any{transcript.AgentDetached{}}, []string{"plain note: Closed in the agent's own terminal."}},
		{[]any{transcript.AgentRetrying{Attempt: 1}, transcript.AgentRetrying{Attempt: 2}, transcript.AgentRetrying{Attempt: 3, Cause: transcript.Failure{Message: "busy"}}}, []string{"warning retry: Retrying: busy · attempt 3"}},
		{[]any{transcript.Notice{Text: "Mind the gap."}}, []string{"warning note: Mind the gap."}},
	} {
		placed[c.events[len(c.events)-1].(transcript.Payload).EventType()] = true
		if got := told(t, c.events...); !slices.Equal(got, c.want) {
			t.Errorf("%+v gives\n%q, want\n%q", c.events, got, c.want)
		}
	}
	placed["usage.updated"] = true // In the next test.
	for _, p := range transcript.Payloads() {
		if _, excused := unseen[p.EventType()]; excused == placed[p.EventType()] {
			t.Errorf("%s needs either a place in the view or a reason to have none", p.EventType())
		} else if got := told(t, p); excused && got != nil {
			t.Errorf("%s is shown after all: %q", p.EventType(), got)
		}
	}
}

func TestATurnAndItsRepairHaveOneEnd(t *testing.T) {
	used := transcript.Usage{InputTokens: 600, OutputTokens: 5, CostUSD: 0.002}
	got := told(t, ask,
		transcript.TurnCompleted{Status: transcript.TurnDone, Verification: transcript.VerdictFailed, Usage: used, RepairID: "repair"},
		transcript.TurnStarted{Origin: transcript.OriginRepair},
		transcript.UsageUpdated{Context: transcript.Context{Tokens: 1, Window: 4}},
		transcript.TurnCompleted{Status: transcript.TurnDone, Verification: transcript.VerdictFailed, Usage: used},
	)
	want := []string{asked, "plain note: The agent is asked to repair that.", "error end: Verification failed · 1.2k tokens in, 10 out · estimated cost under $0.01 · context 25% full"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAWaitForALimitSaysHowItStands(t *testing.T) {
	reset := time.Unix(3600, 0)
	at, full := text.Clock(reset, time.Unix(1, 0)), &transcript.Failure{Code: transcript.FailOutOfQuota, Message: "full", Limit: transcript.LimitSubscription, ResetsAt: reset}
	failed, wait := transcript.TurnCompleted{Status: transcript.TurnFailed, Error: full}, transcript.PromptQueued{Origin: transcript.OriginRetry, NotBefore: reset}
	const offers, held = " [Continue on another agent] [Retry now] [Cancel the wait]", "warning note: Queued prompts are held, because of a crash."
	waits, crash := "warning note: The task goes on at "+at+", when the usage limit of codex resets."+offers, transcript.QueueHeld{Reason: "of a crash"}
	for _, c := range []struct {
		events []any
		want   []string
	}{
		{[]any{failed}, []string{"error end: full [Continue on another agent] [Continue at " + at + "] [Retry now]"}},
		{[]any{failed, wait}, []string{"error end: full", waits}},
		{[]any{wait, crash}, []string{"plain note: The task was set to go on at " + at + ".", held + " [Resume]"}},
		{[]any{wait, crash, transcript.QueueResumed{}}, []string{waits, held}},
		{[]any{wait, transcript.PromptWithdrawn{}}, []string{"plain note: The wait until " + at + " was cancelled. [Retry now] [Continue on another agent]"}},
		{
			[]any{transcript.TurnCompleted{Status: transcript.TurnFailed, Error: full, RetryID: "turn"}, wait, transcript.TurnStarted{Origin: transcript.OriginRetry}},
			[]string{"warning note: codex has reached a usage limit.", "plain note: The task was set to go on at " + at + ".", "plain note: codex goes on with the task."},
		},
	} {
		if got := told(t, c.events...); !slices.Equal(got, c.want) {
			t.Errorf("%+v gives\n%q, want\n%q", c.events, got, c.want)
		}
	}
}

func TestActionsLastOnlyWhileTheyApply(t *testing.T) {
	got := told(t,
		transcript.TurnCompleted{Status: transcript.TurnFailed, Error: &transcript.Failure{Message: "broke"}}, ask,
		revert, transcript.RestoreStarted{Action: transcript.ActionUndo, Undoes: "u", Paths: revert.Paths},
	)
	if want := []string{"error end: broke", asked, "plain note: Reverted changes in a.go.", "plain note: Restored a.go."}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestADiffHasRelativePathsAndItsOwnLinesUnchanged(t *testing.T) {
	const lines = "@@ -1,2 +1 @@\n--- /w/not a header\n-two\n+/w/three\n"
	it := itemsOf(t, transcript.ToolStarted{CallID: "c", Kind: transcript.KindEdit}, transcript.ToolCompleted{CallID: "c", Status: transcript.ToolOK, Diff: "--- /w/a\n+++ /w/a\n" + lines})[0]
	if got := it.Block(view.Diff); got.Preview != "--- a\n+++ a\n"+lines || got.Blob != nil || it.Fact(view.FactChanges) != "+1 −2" {
		t.Errorf("got %+v", it)
	}
}

func numbers(from, to int) (lines string) {
	var b strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&b, n)
	}
	return b.String()
}

func TestOutputKeepsItsTrueEndsHoweverItArrives(t *testing.T) {
	whole := numbers(1, 50_000) + "\x1b[31m5%\rREAL-ERROR\x1b[0m\r\n"
	shape := regexp.MustCompile("^" + numbers(1, 6) + "… (289 kB more|49,991 more lines)\n" + numbers(49_998, 50_000) + "REAL-ERROR\n$")
	for _, chunk := range []int{977, 20_000, len(whole)} {
		var latest view.Item
		s := viewtest.Follow(t, func(u view.Update) { latest = append([]view.Item{latest}, u.Items...)[len(u.Items)] })
		s.Add(run)
		for at := 0; at < len(whole); at += chunk {
			s.Add(transcript.Delta{ItemID: "c", Kind: transcript.DeltaToolOutput, Offset: at, Text: whole[at:min(at+chunk, len(whole))]})
		}
		live := latest.Block(view.Output).Preview
		s.Add(transcript.ToolCompleted{CallID: "c", Status: transcript.ToolError, Output: whole})
		if ended := latest.Block(view.Output); !shape.MatchString(live) || !shape.MatchString(ended.Preview) || !strings.HasSuffix(ended.Text, "\nREAL-ERROR\n") || s.Read(*ended.Blob, 0) != whole {
			t.Errorf("in chunks of %d it reads\n%s\nand at its end\n%s", chunk, live, ended.Preview)
		}
	}
}

func TestAHitShowsItsWordWhereverThatIs(t *testing.T) {
	s := viewtest.Follow(t, func(view.Update) {})
	s.Add(ask, run, transcript.ToolCompleted{CallID: "c", Status: transcript.ToolOK, Output: numbers(1, 1000) + "a Sly-Snail\n" + numbers(1, 1000)}, transcript.SessionRewound{})
	page, err := s.Page(view.Range{Around: 3, Query: `"sly snail" absent`, Limit: 3}, s.LastSeq())
	if err != nil || len(page.Items) != 3 {
		t.Fatalf("%+v, %v", page, err)
	}
	hit := page.Items[1]
	if found := *page.Found; found.Key != hit.Key || found.Word != "Sly-Snail" || !strings.Contains(hit.Body[found.Block].Text, "1000\na Sly-Snail\n1\n") {
		t.Errorf("%+v is found in %+v", found, hit.Body)
	}
	if !page.Items[0].Rewound || !hit.Rewound || page.Items[2].Rewound {
		t.Errorf("the wrong items are marked as rewound: %+v", page.Items)
	}
}

func TestAPageOfLargeItemsEndsEarlyAndMissesNone(t *testing.T) {
	s := viewtest.Follow(t, func(view.Update) {})
	for range 150 {
		s.Add(transcript.ThinkingCompleted{Streamed: transcript.Streamed{Text: strings.Repeat("hm ", 20_000)}})
	}
	newest, _ := s.Page(view.Range{}, s.LastSeq())
	older, _ := s.Page(view.Range{Before: newest.Items[0].Seq}, s.LastSeq())
	if n := len(newest.Items); n > 90 || !newest.HasMore || newest.HasNewer || older.Items[len(older.Items)-1].Seq != int64(150-n) || !older.HasNewer {
		t.Errorf("the pages have %d and %d items", n, len(older.Items))
	}
}
