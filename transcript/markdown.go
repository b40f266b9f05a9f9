package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"html"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// WriteMarkdown streams the conversation as GitHub-flavoured Markdown, with
// thinking and tool calls folded. No text of the conversation can become HTML
// or reach outside its own block.
func WriteMarkdown(w io.Writer, c Conversation) error {
	session := c.Session
	m := markdown{out: bufio.NewWriter(w), agent: session.Agent, calls: map[string]startedCall{}}
	m.block("# " + literal(cmp.Or(session.Title, "Untitled session")))
	m.block(literal(fmt.Sprintf("%s · %s · %s", session.Agent, session.Cwd, session.CreatedAt.Format("2006-01-02 15:04 MST"))))
	if err := c.standing(m.event); err != nil {
		return err
	}
	for _, call := range slices.SortedFunc(maps.Values(m.calls), func(a, b startedCall) int { return cmp.Compare(a.seq, b.seq) }) {
		m.call(call, ToolCompleted{Status: "running"})
	}
	return m.out.Flush()
}

type markdown struct {
	out     *bufio.Writer // It keeps its first error for Flush.
	agent   string
	speaker string                 // The last heading.
	calls   map[string]startedCall // A call is written when it ends, with its result.
}

type startedCall struct {
	ToolStarted
	seq      int64
	subagent bool
}

func (m *markdown) event(e Entry) error {
	switch p := e.Payload.(type) {
	case TurnStarted:
		if p.Origin != OriginAgent {
			m.prompt(p.Input)
		}
	case MessageCompleted:
		if p.shown() {
			m.message(p, e.ParentCallID != "")
		}
	case ThinkingCompleted:
		if p.shown() {
			m.folded("Thinking", contained(p.Text))
		}
	case PlanUpdated:
		m.plan(p.Steps)
	case ToolStarted:
		m.calls[p.CallID] = startedCall{p, e.Seq, e.ParentCallID != ""}
	case ToolCompleted:
		m.call(m.calls[p.CallID], p)
		delete(m.calls, p.CallID)
	case ApprovalRequested:
		if p.Kind == ApprovalPlan {
			m.heading(m.agent)
			m.block(contained(p.Detail))
		}
	case ApprovalResolved:
		m.decision(p)
	case ContextCompacted:
		m.remark("The agent compacted its context.")
	case Notice:
		m.remark(p.Text)
	case TurnCompleted:
		if p.Error != nil {
			m.remark(fmt.Sprintf("Turn %s: %s", p.Status, p.Error.Message))
		} else if p.Status != TurnDone {
			m.remark(fmt.Sprintf("Turn %s.", p.Status))
		}
	}
	return nil
}

func (m *markdown) block(s string) {
	if s != "" {
		fmt.Fprint(m.out, s, "\n\n")
	}
}

func (m *markdown) remark(s string) { m.block("> " + literal(s)) }

func (m *markdown) heading(speaker string) {
	if m.speaker != speaker {
		m.speaker = speaker
		m.block("## " + literal(speaker))
	}
}

func (m *markdown) folded(summary string, blocks ...string) {
	m.heading(m.agent)
	m.block("<details><summary>" + html.EscapeString(text.Line(summary, 200)) + "</summary>")
	for _, b := range blocks {
		m.block(b)
	}
	m.block("</details>")
}

func (m *markdown) prompt(in Input) {
	m.speaker = ""
	m.heading("You")
	m.block(contained(in.Prompt))
	for _, a := range in.Attachments {
		m.remark("Attached: " + a.String())
	}
}

func (m *markdown) message(p MessageCompleted, subagent bool) {
	switch {
	case subagent:
		m.folded("Subagent: "+p.Text, contained(p.Text))
	case p.Role == RoleDeveloper:
		m.folded("Note to the agent", fenced("", p.Text))
	case p.Role == RoleUser:
		m.prompt(Input{Prompt: p.Text})
	default:
		m.heading(m.agent)
		m.block(contained(p.Text))
	}
}

func (m *markdown) plan(steps []Step) {
	m.heading(m.agent)
	lines := make([]string, len(steps))
	for i, step := range steps {
		box := "- [ ] "
		if step.Status == StepCompleted {
			box = "- [x] "
		}
		lines[i] = box + literal(step.Text)
	}
	m.block(strings.Join(lines, "\n"))
}

func (m *markdown) call(call startedCall, end ToolCompleted) {
	summary := text.Line(cmp.Or(call.Title, end.CallID), 160)
	if call.subagent {
		summary = "Subagent: " + summary
	}
	if outcome := end.Outcome(); outcome != "" {
		summary += " (" + outcome + ")"
	}
	input := fenced("json", string(call.Input))
	switch {
	case end.Diff != "":
		input = fenced("diff", end.Diff)
	case call.Command != "":
		input = fenced("sh", call.Command)
	}
	m.folded(summary, input, fenced("", end.Output))
}

func (m *markdown) decision(p ApprovalResolved) {
	var answers []string
	for _, id := range slices.Sorted(maps.Keys(p.Answers)) {
		answers = append(answers, p.Answers[id]...)
	}
	m.heading(m.agent)
	m.remark(strings.TrimSpace(p.String() + " " + strings.Join(answers, ", ")))
}
