package term

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Of a tool's output, the first lines are shown as they come, and the last ones when it ends.
const (
	headLines = 6
	tailLines = 4
	diffLines = 40
)

func indent(parent string) string {
	if parent == "" {
		return ""
	}
	return "    "
}

// resume prints a call's title, unless the last lines are already under it.
func (p *Printer) resume(callID, parent string) {
	if p.begin(callID) {
		p.line(indent(parent) + p.style.cyan("● ") + p.style.Bold(cmp.Or(p.item(callID).title, "An earlier call")))
	}
}

func (p *Printer) output(parent, line string) {
	line = strings.TrimSuffix(line, "\r")
	line = line[strings.LastIndexByte(line, '\r')+1:] // What a progress bar leaves.
	p.line(indent(parent) + p.style.Dim("  │ "+p.head(line, 300)))
}

func splitLines(s string) []string {
	if s = strings.TrimRight(s, "\n"); s == "" {
		return nil
	}
	return strings.Split(s, "\n")
}

func (p *Printer) result(parent string, r transcript.ToolCompleted) {
	it := p.item(r.CallID)
	defer delete(p.items, r.CallID)
	if it.dialog && !p.Whole {
		return
	}
	p.resume(r.CallID, parent)
	lines := splitLines(r.Output)
	switch {
	case r.Status == transcript.ToolDenied && !p.Whole, it.preview && r.Status == transcript.ToolOK:
	case r.Diff != "" && !p.Whole:
		p.diff(indent(parent), r.Diff, diffLines)
	default:
		shown := 0 // Live output may have missed the first lines.
		for shown < min(len(lines), len(it.lines)) && lines[shown] == it.lines[shown] {
			shown++
		}
		for i := shown; i < len(lines); i++ {
			if skipped := len(lines) - tailLines - i; i >= headLines && skipped > 1 && !p.Whole {
				p.output(parent, fmt.Sprintf("… %d more lines", skipped))
				i += skipped
			}
			p.output(parent, lines[i])
		}
		if r.Blob != nil {
			p.output(parent, "… and more; `threadls export` has all "+text.Size(r.Blob.Size))
		}
	}
	if r.Status == transcript.ToolOK {
		p.line(indent(parent) + p.style.Green("  ✓ done"))
	} else {
		p.line(indent(parent) + p.style.Red("  ✗ "+r.Outcome()))
	}
}

func (p *Printer) diff(prefix, diff string, most int) {
	lines := splitLines(diff)
	for _, line := range lines[:min(len(lines), most)] {
		p.line(prefix + p.style.Dim("  │ ") + p.style.DiffLine(line))
	}
	if len(lines) > most {
		p.line(prefix + p.style.Dim(fmt.Sprintf("  │ … %d more lines", len(lines)-most)))
	}
}

func (p *Printer) resolved(r transcript.ApprovalResolved) {
	words := r.String()
	if p.last == r.CallID || p.last == r.ApprovalID { // Its title is just above.
		words = "  " + strings.Replace(words, ": "+r.Title, "", 1)
	} else {
		p.begin(r.ApprovalID)
	}
	for _, id := range slices.Sorted(maps.Keys(r.Answers)) {
		words += " › " + strings.Join(r.Answers[id], ", ")
	}
	p.line(p.style.Dim(words))
}
