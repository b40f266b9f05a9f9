package transcript

import (
	"cmp"
	"fmt"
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
