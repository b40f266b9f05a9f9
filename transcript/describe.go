package transcript

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// String names the attachment, as in "main.go:3-9".
func (a Attachment) String() string {
	name := cmp.Or(a.Path, string(a.Type))
	if a.StartLine > 0 {
		return fmt.Sprintf("%s:%d-%d", name, a.StartLine, a.EndLine)
	}
	return name
}

// Outcome says in a word or two what went wrong, or nothing if the call succeeded.
func (c ToolCompleted) Outcome() string {
	switch {
	case c.Status == ToolOK:
		return ""
	case c.Status == ToolUnknown:
		return "outcome unknown"
	case c.Status == ToolError && c.ExitCode != nil:
		return fmt.Sprintf("exit %d", *c.ExitCode)
	}
	return string(c.Status)
}

// String says what was decided, as in "Denied: Run make (too slow)".
func (a ApprovalResolved) String() string { return a.verb() + ": " + a.Title + a.because() }

// Verdict is String without the title.
func (a ApprovalResolved) Verdict() string { return a.verb() + a.because() }

func (a ApprovalResolved) verb() string {
	if len(a.Answers) > 0 {
		return "Answered"
	}
	verbs := map[Decision]string{
		Allow: "Allowed", AllowSession: "Allowed for this session", AllowProject: "Allowed for this project",
		Deny: "Denied", Cancelled: "Not answered",
	}
	return cmp.Or(verbs[a.Decision], string(a.Decision))
}

func (a ApprovalResolved) because() string {
	if a.Reason == "" {
		return ""
	}
	return " (" + a.Reason + ")"
}

// String names the agent and its settings, as in "codex · high · ask mode".
func (c SessionConfigured) String() string {
	facts := []string{c.Agent, c.Model, c.Effort}
	if c.Mode != "" {
		facts = append(facts, string(c.Mode)+" mode")
	}
	return strings.Join(slices.DeleteFunc(facts, text.Blank), " · ")
}

// Summary gives the totals that are known, on one line.
func (t Totals) Summary() string {
	facts := []string{text.Some(t.Turns, "turn"), text.Some(t.ToolCalls, "tool call"), text.Some(t.Errors, "error")}
	if u := t.Usage; u.InputTokens+u.OutputTokens > 0 {
		facts = append(facts, text.Grouped(u.InputTokens)+" tokens in, "+text.Grouped(u.OutputTokens)+" out")
	}
	return strings.Join(slices.DeleteFunc(append(facts, t.Usage.Cost()), text.Blank), " · ")
}

// Cost gives the agent's estimate in words, or nothing if it made none.
func (u Usage) Cost() string {
	if amount := u.Amount(); amount != "" {
		return "estimated cost " + amount
	}
	return ""
}

// Amount is the sum of money in [Usage.Cost].
func (u Usage) Amount() string {
	switch {
	case u.CostUSD >= 0.005:
		return fmt.Sprintf("$%.2f", u.CostUSD)
	case u.CostUSD > 0:
		return "under $0.01"
	}
	return ""
}

// AnswerLines pairs each question with its answers.
func AnswerLines(request ApprovalRequested, decision ApprovalResolved) (lines []string) {
	for _, id := range slices.Sorted(maps.Keys(decision.Answers)) {
		question, answer := cmp.Or(decision.Title, id), strings.Join(decision.Answers[id], ", ")
		for _, q := range request.Questions {
			if q.ID == id {
				if question = q.Text; q.Secret {
					answer = "(secret)"
				}
			}
		}
		lines = append(lines, question+" → "+answer)
	}
	return lines
}

// Marks are the words that set a session apart in a list: that it is a fork or an attempt, that it has a worktree, and where it is open.
func (s Session) Marks() (marks []string) {
	if s.ForkedFrom != "" {
		marks = append(marks, "fork")
	}
	if s.Pulled != nil {
		marks = append(marks, "pulled from "+s.Pulled.String())
	}
	if s.Attempt != nil {
		marks = append(marks, s.Attempt.String())
	}
	if s.Worktree != nil {
		marks = append(marks, "worktree")
	}
	if s.Attached != nil {
		marks = append(marks, "in "+s.Attached.String())
	}
	return marks
}

// String names the place, as in "Claude Code's own terminal".
func (t Terminal) String() string { return t.Program + "'s own terminal" }

// Steerable reports whether a turn is running that a client can add to or interrupt.
func (s Session) Steerable() bool { return s.TurnID != "" && (s.Attached == nil || s.Attached.Steers) }

// TakesPrompts is false while a prompt would have to wait for the agent's own terminal program to close.
func (s Session) TakesPrompts() bool { return s.Attached == nil || s.Attached.Prompts }

// HasTurns reports whether a turn is running, or a queued prompt is about to.
func (s Session) HasTurns() bool {
	return s.TurnID != "" || slices.ContainsFunc(s.Queue, func(q Queued) bool { return !q.Held })
}
