package index

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadls/threadls/transcript"
)

// Texts returns what can be searched for in an event: all that was said or done in it.
func Texts(p transcript.Payload) []string {
	switch p := p.(type) {
	case transcript.TurnStarted:
		texts := []string{p.Prompt}
		for _, a := range p.Attachments {
			if texts = append(texts, a.Path); a.Type != transcript.AttachImage {
				texts = append(texts, string(a.Data))
			}
		}
		return texts
	case transcript.MessageCompleted:
		if p.Role != transcript.RoleDeveloper && !p.Discarded {
			return []string{p.Text}
		}
	case transcript.ThinkingCompleted:
		return []string{p.Text}
	case transcript.ToolStarted:
		return Strings(p.Input)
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

// bookkeeping are the members of agents' records that hold nothing that was said.
var bookkeeping = []string{"type", "role", "cwd", "workdir", "gitBranch", "model", "signature", "encrypted_content", "stop_reason", "userType"}

// Strings returns the string values in a JSON text, as far as that is well
// formed. A string that is itself a JSON object gives its own strings.
func Strings(data []byte) (values []string) {
	d := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	var name string
	for {
		token, err := d.ReadToken()
		if err != nil {
			return values
		}
		if token.Kind() != '"' {
			continue
		}
		s := token.String()
		switch container, length := d.StackIndex(d.StackDepth()); {
		case container == '{' && length%2 == 1:
			name = s
		case container == '{' && slices.Contains(bookkeeping, name):
		case strings.HasPrefix(s, `{"`) && jsontext.Value(s).IsValid():
			values = append(values, Strings([]byte(s))...)
		default:
			values = append(values, s)
		}
	}
}
