package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/text"
)

// An output keeps its first error, so that not every write needs a check.
type output struct{ *bufio.Writer }

func newOutput(w io.Writer) output { return output{bufio.NewWriterSize(w, 64<<10)} }

func (o output) put(s string) { _, _ = o.WriteString(s) }

func (o output) err() error {
	_, err := o.Write(nil)
	return err
}

// A layout puts the parts of a document for people into one format. Every
// string that it is given is untrusted.
type layout interface {
	begin(title, subtitle string)
	// section starts what the user or an agent says.
	section(speaker string, user bool, at time.Time)
	prose(markdown string)
	attachment(Attachment)
	plan([]Step)
	remark(tone, string)
	step(step)
	// fold hides the steps that body writes behind a summary.
	fold(summary string, body func())
	end(notes []string)
}

// A tone is how much a remark or an outcome matters.
type tone string

const (
	tonePlain   tone = "plain"
	toneWarning tone = "warning"
	toneError   tone = "error"
)

// A narrator decides what a document tells of a conversation, and in what order.
type narrator struct {
	layout
	agent    string
	speaker  string                       // The agent whose section is open, if any.
	subagent string                       // The call in which the last step happened.
	calls    map[string]Entry             // A call is told when it ends, with its result.
	requests map[string]ApprovalRequested // Questions that wait for an answer.
	run      run
}

// narrate streams a document in the layout that newLayout puts on a writer.
func narrate(w io.Writer, c Conversation, o RenderOptions, newLayout func(output) layout) (redacted int, err error) {
	r := o.redactor()
	out := newOutput(w)
	session := r.session(c)
	n := narrator{layout: newLayout(out), agent: cmp.Or(session.Agent, "Agent"), calls: map[string]Entry{}, requests: map[string]ApprovalRequested{}}
	n.begin(cmp.Or(session.Title, "Untitled session"), subtitle(session))
	var counted Session // For a file, whose totals are not known until it has been read.
	err = c.standing(func(e Entry) error {
		counted.count(e)
		e.Payload = redact(r, e.Payload)
		n.entry(e)
		return out.err()
	})
	if err != nil {
		return r.count(), err
	}
	for _, start := range slices.SortedFunc(maps.Values(n.calls), func(a, b Entry) int { return cmp.Compare(a.Seq, b.Seq) }) {
		n.add(start, callStep(start, ToolCompleted{Status: "running"}, time.Time{}))
	}
	n.run.flush(n.layout)
	notes := []string{cmp.Or(session.Totals, counted.Totals).summary()}
	if o.Redact {
		notes = append(notes, fmt.Sprintf("%s redacted.", text.Count(r.count(), "secret")))
	}
	n.end(slices.DeleteFunc(notes, blank))
	return r.count(), out.Flush()
}

func (n *narrator) entry(e Entry) {
	switch p := e.Payload.(type) {
	case SessionCreated:
		n.agent = cmp.Or(p.Agent, n.agent)
	case SessionConfigured:
		n.agent = cmp.Or(p.Agent, n.agent)
	case TurnStarted:
		if p.Origin == OriginRepair {
			n.speak(e).remark(tonePlain, "The agent was asked to repair that.")
		} else if p.Origin != OriginAgent {
			n.prompt(e, p.Input)
		}
		if p.Sent != "" {
			n.add(e, step{title: "The prompt as it was sent", code: []code{{"", p.Sent}}})
		}
	case MessageCompleted:
		if p.shown() {
			n.message(e, p)
		}
	case ThinkingCompleted:
		if p.shown() {
			n.add(e, step{title: "Thinking", prose: p.Text})
		}
	case PlanUpdated:
		n.speak(e).plan(p.Steps)
	case ToolStarted:
		n.calls[p.CallID] = e
	case ToolCompleted:
		n.add(e, callStep(n.calls[p.CallID], p, e.At))
		delete(n.calls, p.CallID)
	case ApprovalRequested:
		if p.Kind == ApprovalPlan {
			n.speak(e).prose(p.Detail)
		} else if len(p.Questions) > 0 {
			n.requests[p.ApprovalID] = p
		}
	case ApprovalResolved:
		n.decision(e, p)
	case AgentBound:
		if p.Report != nil {
			n.speak(e).remark(tonePlain, "The conversation was handed over. "+p.Report.String())
		}
	case ContextCompacted:
		n.speak(e).remark(tonePlain, "The agent compacted its context.")
	case Notice:
		n.speak(e).remark(toneWarning, p.Text)
	case TurnCompleted:
		if p.Error != nil {
			n.speak(e).remark(toneError, fmt.Sprintf("Turn %s: %s", p.Status, p.Error.Message))
		} else if p.Status != TurnDone {
			n.speak(e).remark(toneWarning, fmt.Sprintf("Turn %s.", p.Status))
		}
	case VerificationCompleted:
		n.speak(e).step(step{title: p.String(), code: []code{{"", p.Output}}})
	case RestoreStarted:
		n.speak(e).remark(tonePlain, p.String()+".")
	}
}

// speak returns the layout, ready for something of the agent's that no run may hide.
func (n *narrator) speak(e Entry) layout {
	n.run.flush(n.layout)
	if n.speaker != n.agent {
		n.speaker = n.agent
		n.section(n.agent, false, e.At)
	}
	n.subagent = ""
	return n.layout
}

// add tells a step, and first which subagent took it if that has changed.
func (n *narrator) add(e Entry, s step) {
	if n.speaker != n.agent {
		n.speak(e)
	}
	if s.subagent = e.ParentCallID != ""; s.subagent && n.subagent != e.ParentCallID {
		if parent, ok := n.calls[e.ParentCallID].Payload.(ToolStarted); ok {
			n.run.add(n.layout, step{title: "Subagent: " + cmp.Or(parent.Title, parent.Name)})
		}
	}
	n.subagent = e.ParentCallID
	n.run.add(n.layout, s)
}

func (n *narrator) prompt(e Entry, in Input) {
	n.run.flush(n.layout)
	n.speaker = ""
	n.section("You", true, e.At)
	n.prose(in.Prompt)
	for _, a := range in.Attachments {
		n.attachment(a)
	}
}

func (n *narrator) message(e Entry, p MessageCompleted) {
	switch {
	case e.ParentCallID != "":
		n.add(e, step{title: p.Text, prose: p.Text})
	case p.Role == RoleDeveloper:
		n.add(e, step{title: "Note to the agent", code: []code{{"", p.Text}}})
	case p.Role == RoleUser:
		n.prompt(e, Input{Prompt: p.Text})
	default:
		n.speak(e).prose(p.Text)
	}
}

func (n *narrator) decision(e Entry, p ApprovalResolved) {
	_, forCall := n.calls[p.CallID]
	switch {
	case len(p.Answers) > 0:
		for _, line := range answerLines(n.requests[p.ApprovalID], p) {
			n.speak(e).remark(tonePlain, "Answered: "+line)
		}
	case !p.Decision.Allows():
		n.speak(e).remark(toneWarning, p.String())
	case forCall: // Routine, so it must not break up a run.
		n.add(e, step{title: p.String()})
	default:
		n.speak(e).remark(tonePlain, p.String())
	}
	delete(n.requests, p.ApprovalID)
}
