package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
func (a ApprovalResolved) String() string {
	verdict := map[Decision]string{
		Allow: "Allowed", AllowSession: "Allowed for this session", AllowProject: "Allowed for this project",
		Deny: "Denied", Cancelled: "Not answered",
	}[a.Decision]
	if len(a.Answers) > 0 {
		verdict = "Answered"
	}
	s := cmp.Or(verdict, string(a.Decision)) + ": " + a.Title
	if a.Reason != "" {
		s += " (" + a.Reason + ")"
	}
	return s
}

// String names the agent and its settings, as in "codex · high · ask mode".
func (c SessionConfigured) String() string {
	facts := []string{c.Agent, c.Model, c.Effort}
	if c.Mode != "" {
		facts = append(facts, string(c.Mode)+" mode")
	}
	return strings.Join(slices.DeleteFunc(facts, blank), " · ")
}

const timeFormat = "2006-01-02 15:04 MST"

// subtitle says who worked where and when.
func subtitle(s Session) string {
	facts := []string{s.Agent, s.Model, s.Cwd}
	if !s.CreatedAt.IsZero() {
		facts = append(facts, s.CreatedAt.Format(timeFormat))
	}
	return strings.Join(slices.DeleteFunc(facts, blank), " · ")
}

// summary gives the totals that are known, on one line.
func (t Totals) summary() string {
	var facts []string
	for _, c := range []count{{t.Turns, "turn"}, {t.ToolCalls, "tool call"}, {t.Errors, "error"}} {
		facts = append(facts, tally(c))
	}
	if u := t.Usage; u.InputTokens+u.OutputTokens > 0 {
		facts = append(facts, grouped(u.InputTokens)+" tokens in, "+grouped(u.OutputTokens)+" out")
	}
	if cost := t.Usage.CostUSD; cost >= 0.005 {
		facts = append(facts, fmt.Sprintf("estimated cost $%.2f", cost))
	} else if cost > 0 {
		facts = append(facts, "estimated cost under $0.01")
	}
	return strings.Join(slices.DeleteFunc(facts, blank), " · ")
}

// grouped writes a count as in "48,210".
func grouped(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
