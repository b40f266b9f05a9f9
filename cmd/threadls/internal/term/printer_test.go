package term

import (
	"strings"
	"testing"

	"github.com/threadls/threadls/transcript"
)

func TestAWholeEventShowsWhatASearchFound(t *testing.T) {
	said := transcript.Streamed{Text: "basil"}
	for _, payload := range []transcript.Payload{
		transcript.MessageCompleted{Streamed: said, Role: transcript.RoleAssistant},
		transcript.ThinkingCompleted{Streamed: said},
		transcript.TurnStarted{Input: transcript.Input{Prompt: "Look", Attachments: []transcript.Attachment{{Path: "basil.csv"}}}},
		transcript.ApprovalRequested{Kind: transcript.ApprovalPlan, Detail: "basil"},
		transcript.ToolCompleted{Status: transcript.ToolDenied, Output: "basil"},
		transcript.SessionRenamed{Title: "basil"},
	} {
		for _, whole := range []bool{false, true} {
			var out strings.Builder
			p := Printer{Whole: whole, out: &out, items: map[string]*item{}}
			if p.Event(transcript.Event{ParentCallID: "subagent"}, payload); strings.Contains(out.String(), "basil") != whole {
				t.Errorf("%T, whole %v: %q", payload, whole, out.String())
			}
		}
	}
}
