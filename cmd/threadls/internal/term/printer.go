package term

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// A Printer writes a session as it happens. It only ever appends, so its output
// reads as well in a file as on a screen.
type Printer struct {
	// Typed is the prompt that the user has just typed, which is not printed again.
	Typed string
	// Whole prints prompts, arguments and output without leaving any out, and what only a search would look for.
	Whole bool

	out     io.Writer
	style   Style
	midLine bool
	last    string           // The item that was printed last.
	items   map[string]*item // Open ones, by id.
	context transcript.Context
	labels  []transcript.Label
}

type item struct {
	title   string
	text    string   // Of a message, what has been printed; of a call, its unfinished line.
	lines   []string // Of a call's output, those printed so far.
	dialog  bool     // It only carries a question or a plan, which its approval shows.
	preview bool     // Its diff has been shown in an approval.
}

// NewPrinter returns a printer that writes to f.
func NewPrinter(f *os.File) *Printer {
	return &Printer{out: f, style: StyleFor(f), items: map[string]*item{}}
}

func (p *Printer) write(s string) {
	if s != "" {
		fmt.Fprint(p.out, s)
		p.midLine = !strings.HasSuffix(strings.TrimSuffix(s, "\x1b[0m"), "\n")
	}
}

// EndLine finishes the line that streamed text has left open.
func (p *Printer) EndLine() {
	if p.midLine {
		p.write("\n")
	}
}

// line writes styled text on a line of its own.
func (p *Printer) line(s string) {
	p.EndLine()
	p.write(s + "\n")
}

// begin sets an item apart from the one before, and reports whether that was another.
func (p *Printer) begin(id string) bool {
	if p.last == id {
		return false
	}
	if p.last != "" {
		p.line("")
	}
	p.last = id
	return true
}

func (p *Printer) item(id string) *item {
	if p.items[id] == nil {
		p.items[id] = &item{}
	}
	return p.items[id]
}

// Note prints a remark of the program's own.
func (p *Printer) Note(format string, args ...any) {
	p.begin("note")
	p.line(p.style.Dim(fmt.Sprintf(format, args...)))
}

// Warn prints something that needs the user's attention.
func (p *Printer) Warn(format string, args ...any) {
	p.begin("note")
	p.line(p.style.Yellow("! " + fmt.Sprintf(format, args...)))
}

// Session prints where a session stands.
func (p *Printer) Session(s transcript.Session) {
	about := transcript.SessionConfigured{Agent: s.Agent, Settings: s.Settings}.String()
	if s.Workflow != nil {
		about = "workflow " + s.Workflow.Name
	} else if s.Preset != "" {
		about += " · preset " + s.Preset
	}
	p.Note("session %s · %s", text.ShortID(s.ID), about)
	p.context, p.labels = s.Context, nil
	p.Labels(s.Labels)
}

// Labels prints the status texts that are new.
func (p *Printer) Labels(labels []transcript.Label) {
	for _, l := range labels {
		if !slices.Contains(p.labels, l) {
			p.Note("%s: %s", l.Name, l.Text)
		}
	}
	p.labels = labels
}

// Work prints a session's totals, queue and background calls.
func (p *Printer) Work(s transcript.Session) {
	p.Note("%s · %s · %s", Status(s), text.Count(s.Totals.Turns, "turn"), usage(s.Totals.Usage, s.Context))
	for _, q := range s.Queue {
		p.Note("%-10s  %s  %s", map[bool]string{false: "queued", true: "held"}[q.Held], text.ShortID(q.TurnID), q.Title)
	}
	for _, c := range s.Background {
		p.Note("background  %s  %s", text.ShortID(c.CallID), c.Title)
	}
}

// Delta prints live text.
func (p *Printer) Delta(d transcript.Delta) {
	switch it := p.item(d.ItemID); {
	case d.Kind == transcript.DeltaToolOutput:
		it.text += d.Text
		for len(it.lines) < headLines {
			line, rest, whole := strings.Cut(it.text, "\n")
			if !whole {
				break
			}
			p.resume(d.ItemID, d.ParentCallID)
			p.output(d.ParentCallID, line)
			it.text, it.lines = rest, append(it.lines, line)
		}
		it.text = text.Head(it.text, 4<<10)
	case d.ParentCallID == "":
		p.prose(d.ItemID, d.Text, d.Kind == transcript.DeltaThinking)
		it.text += d.Text
	}
}

func (p *Printer) prose(id, words string, thinking bool) {
	if words == "" {
		return
	}
	if p.begin(id); thinking {
		p.write(p.style.Dim(words))
	} else {
		p.write(text.Printable(words))
	}
}

func (p *Printer) endProse(s transcript.Streamed, cut *transcript.Blob, thinking bool) {
	shown := p.item(s.ItemID).text
	delete(p.items, s.ItemID)
	rest, continues := strings.CutPrefix(s.Text, shown)
	switch {
	case s.Discarded:
		p.Note("(The agent took that back.)")
	case continues:
		if p.prose(s.ItemID, rest, thinking); cut != nil {
			p.Note("(The rest is in `threadls export`.)")
		}
	}
}

// Event prints an event. A request for approval is left to [Printer.Approval].
func (p *Printer) Event(e transcript.Event, payload transcript.Payload) {
	switch d := payload.(type) {
	case transcript.TurnStarted:
		switch d.Origin {
		case transcript.OriginAgent:
			p.Note("The agent goes on by itself.")
		case transcript.OriginRepair:
			p.Note("The agent is asked to repair that.")
		default:
			p.prompt(e, d.Prompt)
		}
		if d.Sent != "" {
			p.Note("Sent as: %s", text.Line(d.Sent, 70))
		}
		if p.Whole {
			for _, a := range d.Attachments {
				p.line(p.style.Dim("  Attached: " + a.String()))
			}
		}
	case transcript.MessageCompleted:
		if d.Role == transcript.RoleUser {
			p.prompt(e, d.Text)
		} else if d.Role == transcript.RoleAssistant && (e.ParentCallID == "" || p.Whole) {
			p.endProse(d.Streamed, d.Blob, false)
		}
	case transcript.ThinkingCompleted:
		if e.ParentCallID == "" || p.Whole {
			p.endProse(d.Streamed, d.Blob, true)
		}
	case transcript.PlanUpdated:
		p.plan(e, d.Steps)
	case transcript.ToolStarted:
		p.item(d.CallID).title = d.Title
		if p.resume(d.CallID, e.ParentCallID); p.Whole {
			p.output(e.ParentCallID, string(d.Input))
		}
	case transcript.ToolBackgrounded:
		p.resume(d.CallID, e.ParentCallID)
		p.line(indent(e.ParentCallID) + p.style.Dim("  … goes on in the background"))
	case transcript.ToolCompleted:
		p.result(e.ParentCallID, d)
	case transcript.ApprovalRequested:
		p.item(d.CallID).dialog = d.Kind != transcript.ApprovalTool
		if p.Whole && d.Kind == transcript.ApprovalPlan {
			p.prose(d.ApprovalID, d.Detail, false)
		}
	case transcript.ApprovalResolved:
		p.resolved(d)
	case transcript.UsageUpdated:
		p.context = cmp.Or(d.Context, p.context)
	case transcript.TurnCompleted:
		p.ended(d)
	default:
		p.remark(e, payload)
	}
}

func (p *Printer) prompt(e transcript.Event, prompt string) {
	if prompt == p.Typed {
		p.Typed = ""
		return
	}
	p.begin(fmt.Sprint(e.Seq))
	p.line(p.style.Bold("› " + strings.ReplaceAll(p.head(strings.TrimSpace(prompt), 2000), "\n", "\n  ")))
}

func (p *Printer) head(s string, n int) string {
	if p.Whole {
		return s
	}
	return text.Head(s, n)
}

func (p *Printer) plan(e transcript.Event, steps []transcript.Step) {
	p.begin(fmt.Sprint(e.Seq))
	for _, step := range steps {
		box := map[transcript.StepStatus]string{transcript.StepCompleted: "[x]", transcript.StepInProgress: "[~]", transcript.StepFailed: "[!]"}[step.Status]
		p.line(p.style.cyan(cmp.Or(box, "[ ]")) + " " + text.Line(step.Text, 200))
	}
}

func (p *Printer) ended(end transcript.TurnCompleted) {
	p.begin("end")
	switch {
	case end.Error != nil:
		p.line(p.style.Red("✗ " + end.Error.Message))
	case end.Status != transcript.TurnDone:
		p.line(p.style.Yellow("Interrupted."))
	case end.Usage == transcript.Usage{}:
		p.line(p.style.Dim("Done."))
	default:
		p.line(p.style.Dim("Done · " + usage(end.Usage, p.context)))
	}
}
