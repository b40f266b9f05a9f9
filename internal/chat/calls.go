package chat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Of a call's output, the first lines are shown as they come, and the last ones when it ends.
const (
	headLines = 6
	tailLines = 4
	diffLines = 60
)

// A call is an item of a list, with its output and its approval indented under it.
type call struct {
	title  string
	kind   transcript.ToolKind
	began  time.Time
	indent string
	lines  []string // Of its output, those written so far.
	tall   bool     // It has lines under its title.
	open   bool     // Its output's code block is.
	asked  bool     // An approval has shown what it does.
}

func (r *Renderer) startCall(e transcript.Event, p transcript.ToolStarted) {
	c := &call{title: p.Title, kind: p.Kind, began: e.At, indent: "  "}
	if e.ParentCallID != "" {
		c.indent = "    "
	}
	b := r.block(p.CallID)
	b.call = c
	r.resume(b)
}

// resume writes a call's title, unless the last lines are already under it.
func (r *Renderer) resume(b *block) *call {
	if b.call == nil {
		b.call = &call{title: "An earlier call", indent: "  "}
	}
	if r.last == b {
		return b.call
	}
	if r.last != nil && r.last.call != nil && !r.last.call.tall {
		r.write("\n")
	} else {
		r.paragraph(r.actor())
	}
	r.last, b.call.tall = b, false
	r.write(b.call.indent[2:] + "- " + Code(b.call.title))
	return b.call
}

// under writes lines, each of which begins with a line break, under a call's title.
func (r *Renderer) under(c *call, lines string) {
	r.endOutput(c)
	c.tall = true
	r.write(strings.ReplaceAll(lines, "\n", "\n"+c.indent))
}

func (r *Renderer) noteOnCall(callID, note string) {
	r.under(r.resume(r.block(callID)), "\n"+text.Line(note, 2000))
}

func (r *Renderer) liveOutput(b *block, more string) {
	b.held += more
	for b.call == nil || len(b.call.lines) < headLines {
		line, rest, whole := strings.Cut(b.held, "\n")
		if !whole {
			break
		}
		c := r.resume(b)
		r.output(c, line)
		b.held, c.lines = rest, append(c.lines, line)
	}
	b.held = text.Head(b.held, 4<<10)
}

func (r *Renderer) output(c *call, line string) {
	if !c.open {
		r.under(c, "\n```text")
		c.open = true
	}
	line = strings.TrimSuffix(line, "\r")
	line = text.Printable(text.Head(line[strings.LastIndexByte(line, '\r')+1:], 400)) // What a progress bar leaves.
	if strings.HasPrefix(strings.TrimSpace(line), "```") {
		line = "\\" + line // The fence was written before this line was known.
	}
	r.write(strings.TrimRight("\n"+c.indent+line, " \t"))
}

func (r *Renderer) endOutput(c *call) {
	if c.open {
		r.write("\n" + c.indent + "```")
		c.open = false
	}
}

func (r *Renderer) endCall(e transcript.Event, result transcript.ToolCompleted) {
	c := r.resume(r.block(result.CallID))
	delete(r.blocks, result.CallID)
	ok := result.Status == transcript.ToolOK
	switch quiet := ok && c.kind != transcript.KindExecute; {
	case e.Seq == r.Whole:
		r.under(c, Fenced("text", cmp.Or(result.Output, result.Diff)))
	case result.Status == transcript.ToolDenied:
	case ok && result.Diff != "" && !c.asked:
		r.under(c, r.diff(firstLines(result.Diff, diffLines)))
	case !quiet:
		r.restOfOutput(c, result)
	}
	outcome := "✓"
	if !ok {
		outcome = "✗ " + text.Line(result.Outcome(), 60)
	}
	if took := e.At.Sub(c.began); !c.began.IsZero() && took >= time.Second {
		outcome += " " + text.Duration(took)
	}
	if c.tall {
		r.under(c, "\n"+outcome)
	} else {
		r.write(" " + outcome)
	}
}

// firstLines ends in an ellipsis if s has more.
func firstLines(s string, n int) string {
	lines := strings.SplitAfterN(s, "\n", n+1)
	if len(lines) > n && lines[n] != "" {
		lines[n] = "…"
	}
	return strings.Join(lines, "")
}

// diff names files from the workspace on.
func (r *Renderer) diff(diff string) string {
	headers := strings.NewReplacer("\n--- "+r.cwd+"/", "\n--- ", "\n+++ "+r.cwd+"/", "\n+++ ")
	return Fenced("diff", headers.Replace("\n" + diff)[1:])
}

func (r *Renderer) restOfOutput(c *call, result transcript.ToolCompleted) {
	var lines []string
	if output := strings.TrimRight(result.Output, "\r\n"); output != "" {
		lines = strings.Split(output, "\n")
	}
	i := 0 // Live output may have missed the first lines.
	for i < min(len(lines), len(c.lines)) && strings.TrimSpace(lines[i]) == strings.TrimSpace(c.lines[i]) {
		i++
	}
	for ; i < len(lines); i++ {
		if skipped := len(lines) - tailLines - i; i >= headLines && skipped > 1 {
			r.output(c, fmt.Sprintf("… %d more lines", skipped))
			i += skipped
		}
		r.output(c, lines[i])
	}
	if result.Blob != nil {
		r.output(c, "… and more, "+text.Size(result.Blob.Size)+" in all")
	}
}

// request shows all of what the user is asked to approve.
func (r *Renderer) request(a transcript.ApprovalRequested) {
	body := "\n**Needs your answer:** " + text.Line(a.Title, 400)
	c := r.blocks[a.CallID].callOrNil()
	if c != nil && a.Kind == transcript.ApprovalTool {
		if rest, same := strings.CutPrefix(a.Title, c.title); same {
			body = "\n**Needs your answer**" + text.Printable(rest)
		}
		r.resume(r.blocks[a.CallID])
		c.asked = a.Diff != ""
	}
	if a.Reason != "" {
		body += "\n" + text.Line(a.Reason, 2000)
	}
	if a.Detail != "" && !strings.HasSuffix(a.Title, " "+a.Detail) {
		body += Fenced(map[transcript.ApprovalKind]string{transcript.ApprovalPlan: "markdown"}[a.Kind], a.Detail)
	}
	if a.Diff != "" {
		body += r.diff(a.Diff)
	}
	if a.Blob != nil {
		body += "\n**This is only the start of it.** An export has the rest."
	}
	for _, q := range a.Questions {
		if text.Line(q.Text, 400) != a.Title {
			body += "\n\n" + text.Line(q.Text, 2000)
		}
		for _, o := range q.Options {
			body += "\n- " + strings.TrimSuffix(text.Line(o.Label+": "+o.Description, 400), ":")
		}
	}
	if c != nil && a.Kind == transcript.ApprovalTool {
		r.under(c, body)
	} else {
		r.paragraph(r.actor())
		r.write(body[1:])
	}
}

func (b *block) callOrNil() *call {
	if b == nil {
		return nil
	}
	return b.call
}

func (r *Renderer) resolve(a transcript.ApprovalResolved) {
	words := a.String()
	for _, id := range slices.Sorted(maps.Keys(a.Answers)) {
		words += " › " + strings.Join(a.Answers[id], ", ")
	}
	if c := r.blocks[a.CallID].callOrNil(); c != nil && strings.HasPrefix(a.Title, c.title) {
		c.began = time.Time{} // Its duration would be the user's.
		r.noteOnCall(a.CallID, strings.Replace(words, ": "+a.Title, "", 1))
	} else {
		r.remark("%s", words)
	}
}
