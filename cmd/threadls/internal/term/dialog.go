package term

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Approval prints what an approval is about, in full.
func (p *Printer) Approval(a transcript.ApprovalRequested) {
	if it := p.item(a.CallID); a.Kind == transcript.ApprovalTool {
		if it.title != a.Title {
			p.last = "retitled"
		}
		it.title, it.preview = a.Title, a.Diff != ""
		p.resume(a.CallID, "")
	} else if p.begin(a.ApprovalID); a.Kind != transcript.ApprovalQuestion {
		p.line(p.style.Yellow("? ") + p.style.Bold(a.Title))
	}
	if !strings.HasSuffix(a.Title, " "+a.Detail) {
		for _, line := range splitLines(a.Detail) {
			p.line(p.style.Dim("  │ ") + text.Printable(line))
		}
	}
	p.diff("", a.Diff, math.MaxInt)
	if a.Blob != nil {
		p.line(p.style.Yellow(fmt.Sprintf("  Only the start of %d bytes is shown.", a.Blob.Size)))
	}
	if a.Reason != "" {
		p.line("  " + text.Line(a.Reason, 500))
	}
}

// A Dialog collects the user's answer to one approval, a line at a time.
type Dialog struct {
	Approval transcript.ApprovalRequested

	// The answer, once Read has returned true.
	Decision transcript.Decision
	Reason   string
	Mode     transcript.Mode
	Answers  map[string][]string
}

type choice struct {
	key, label string
	decision   transcript.Decision
	mode       transcript.Mode
}

func (d *Dialog) choices() []choice {
	switch a := d.Approval; {
	case a.Kind == transcript.ApprovalPlan:
		return []choice{
			{"y", "accept, and ask before changes", transcript.Allow, transcript.ModeAsk},
			{"e", "accept, and allow edits", transcript.Allow, transcript.ModeEdits},
			{"f", "accept, and allow everything", transcript.Allow, transcript.ModeFull},
			{"n", "reject (n COMMENTS sends it back)", transcript.Deny, ""},
		}
	case a.Kind == transcript.ApprovalTrust:
		return []choice{{"y", "trust", transcript.Allow, ""}, {"n", "go on without", transcript.Deny, ""}}
	case len(a.Rules) == 0:
		return []choice{{"y", "allow", transcript.Allow, ""}, {"n", "deny (n REASON)", transcript.Deny, ""}}
	}
	return []choice{
		{"y", "allow", transcript.Allow, ""},
		{"s", "for this session", transcript.AllowSession, ""},
		{"p", "for this project", transcript.AllowProject, ""},
		{"n", "deny (n REASON)", transcript.Deny, ""},
	}
}

func (d *Dialog) question() (transcript.Question, bool) {
	if questions := d.Approval.Questions; len(d.Answers) < len(questions) {
		return questions[len(d.Answers)], true
	}
	return transcript.Question{}, false
}

// Ask prints what the dialog wants to know next.
func (p *Printer) Ask(d *Dialog) {
	key := func(k, label string) string { return p.style.Yellow("["+k+"]") + " " + text.Line(label, 200) }
	if q, ok := d.question(); ok {
		p.line(p.style.Yellow("? ") + p.style.Bold(q.Text))
		for i, o := range q.Options {
			p.line("  " + key(strconv.Itoa(i+1), o.Label) + "  " + p.style.Dim(text.Line(o.Description, 200)))
		}
		hint := "a number"
		if q.Multiple {
			hint = "numbers such as 1,3"
		}
		p.line(p.style.Dim("  Type " + hint + " or your own answer, or n to skip."))
		return
	}
	var keys []string
	for _, c := range d.choices() {
		keys = append(keys, key(c.key, c.label))
	}
	separator := "  "
	if d.Approval.Kind == transcript.ApprovalPlan {
		separator = "\n  "
	}
	p.line("  " + strings.Join(keys, separator))
	for _, rule := range d.Approval.Rules {
		p.line(p.style.Dim("  s and p add the rule: " + text.Line(rule.String(), 300)))
	}
}

// Read takes a line of the user's, and reports whether the answer is complete.
func (d *Dialog) Read(line string) bool {
	line = strings.TrimSpace(line)
	word, rest, _ := strings.Cut(line, " ")
	word = strings.ToLower(word)
	word = cmp.Or(map[string]string{"yes": "y", "no": "n"}[word], word)
	if q, ok := d.question(); ok {
		if line == "n" {
			d.Decision, d.Answers = transcript.Deny, nil
			return true
		}
		if line != "" {
			d.answer(q, line)
		}
		_, more := d.question()
		return !more
	}
	for _, c := range d.choices() {
		// Words after a yes would be lost, so they do not count as one.
		if c.key == word && (rest == "" || c.decision == transcript.Deny) {
			d.Decision, d.Mode, d.Reason = c.decision, c.mode, strings.TrimSpace(rest)
			return true
		}
	}
	return false
}

func (d *Dialog) answer(q transcript.Question, line string) {
	var chosen []string
	for field := range strings.SplitSeq(line, ",") {
		n, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || len(q.Options) == 0 {
			chosen = []string{line}
			break
		} else if n < 1 || n > len(q.Options) || len(chosen) > 0 && !q.Multiple {
			return
		}
		chosen = append(chosen, q.Options[n-1].Label)
	}
	if d.Answers == nil {
		d.Answers = map[string][]string{}
	}
	d.Answers[q.ID] = chosen
}
