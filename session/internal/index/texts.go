package index

import (
	"iter"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// Texts returns what can be searched for in an event: all that was said or done in it.
func Texts(p transcript.Payload) []string {
	switch p := p.(type) {
	case transcript.TurnStarted:
		if p.Withheld { // Agents can search.
			return nil
		}
		return withAttached(p.Attachments, p.Prompt, p.Sent)
	case transcript.MessageCompleted:
		if !p.Discarded {
			return withAttached(p.Attachments, p.Text)
		}
	case transcript.ThinkingCompleted:
		return []string{p.Text}
	case transcript.ToolStarted:
		texts := slices.Collect(Strings(tape.Parse(p.Input)))
		if p.Name == "exec" { // A script of Codex's has commands and patches in its strings, where a word may follow an escape.
			for i, script := range texts {
				texts[i] = unescaped.Replace(script)
			}
		}
		return texts
	case transcript.ToolCompleted: // A diff repeats the arguments of its call.
		return []string{p.Output}
	case transcript.PlanUpdated:
		var texts []string
		for _, step := range p.Steps {
			texts = append(texts, step.Text)
		}
		return texts
	case transcript.ApprovalRequested:
		if p.Kind == transcript.ApprovalPlan {
			return []string{p.Detail}
		}
	case transcript.SessionRenamed:
		return []string{p.Title}
	}
	return nil
}

var unescaped = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t")

func withAttached(attachments []transcript.Attachment, texts ...string) []string {
	for _, a := range attachments {
		if texts = append(texts, a.Path); a.Type != transcript.AttachImage {
			texts = append(texts, string(a.Data))
		}
	}
	return texts
}

// bookkeeping are the members of agents' records that hold nothing that was said.
var bookkeeping = []string{"type", "role", "cwd", "workdir", "gitBranch", "model", "signature", "encrypted_content", "stop_reason", "userType"}

// Strings yields the string values in a JSON value, and decodes each only then. A string
// that is itself a JSON object gives its own strings.
func Strings(v tape.Value) iter.Seq[string] {
	return func(yield func(string) bool) { yieldStrings(v, yield) }
}

func yieldStrings(v tape.Value, yield func(string) bool) bool {
	for name, member := range v.Members() {
		if (!member.IsString() || !slices.Contains(bookkeeping, name)) && !yieldStrings(member, yield) {
			return false
		}
	}
	for item := range v.Items() {
		if !yieldStrings(item, yield) {
			return false
		}
	}
	s := v.Str()
	if strings.HasPrefix(s, `{"`) {
		if inner, n := new(tape.Parser).Prefix([]byte(s)); n == len(s) {
			return yieldStrings(inner, yield)
		}
	}
	return s == "" || yield(s)
}
