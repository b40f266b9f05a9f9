package rollout_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// These files come from other projects, and so are not part of the repository.
const transcripts = "../../shared/transcripts"

func TestPublishedTranscripts(t *testing.T) {
	data, err := os.ReadFile(filepath.Join(transcripts, "expected.json"))
	if err != nil {
		t.Skip("the published transcripts are not here")
	}
	var expected map[string]struct {
		Calls    int    `json:"tool_calls"`
		Results  int    `json:"tool_results"`
		Side     int    `json:"side_tool_calls"`
		Hosted   int    `json:"hosted_tool_calls"`
		Prompt   string `json:"first_prompt"`
		Answer   string `json:"last_answer"`
		Argument string `json:"tool_argument"`
	}
	check(t, json.Unmarshal(data, &expected))
	for name, want := range expected {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(transcripts, name)
			entries, c := readAll(t, path)
			equal(t, "agent", c.Header.Agent, filepath.Dir(name))
			equal(t, "calls", len(payloads[transcript.ToolStarted](entries)), want.Calls+want.Hosted)
			results := slices.DeleteFunc(payloads[transcript.ToolCompleted](entries), func(r transcript.ToolCompleted) bool {
				return r.Status == transcript.ToolInterrupted && r.Output == ""
			})
			equal(t, "results", len(results), want.Results+want.Hosted)
			equal(t, "notices", payloads[transcript.Notice](entries), nil)

			conversation, err := rollout.Open(path)
			check(t, err)
			equal(t, "rewinds", conversation.Rewinds, slices.Concat(c.Rewinds))
			counted, err := conversation.Counted()
			check(t, err)
			equal(t, "totals", counted.Session.Totals, c.Totals)
			var prompt, answer, arguments string
			mainCalls := 0
			_, err = transcript.Fold(conversation, func(item transcript.Item) error {
				arguments += item.Arguments
				switch {
				case item.ParentCallID != "":
				case item.Type == transcript.ItemCall:
					mainCalls++
				case item.Role == transcript.RoleAssistant:
					answer = item.Content[0].Text
				case item.Role == transcript.RoleUser && (prompt == "" || prompt[0] == '/'):
					prompt = item.Content[0].Text
				}
				return nil
			})
			check(t, err)
			equal(t, "calls of the main line", mainCalls, want.Calls+want.Hosted-want.Side)
			for _, pair := range [][2]string{{prompt, want.Prompt}, {answer, want.Answer}, {arguments, want.Argument}} {
				if !strings.Contains(pair[0], pair[1]) {
					t.Errorf("%.300q lacks %q", pair[0], pair[1])
				}
			}
			if h, err := rollout.Describe(path); len(entries) == 0 {
				equal(t, "refused", errors.Is(err, rollout.ErrNotHistory), true)
			} else {
				h.Model = c.Header.Model               // That may change after the start.
				if h.Agent == "codex" && h.Cwd == "" { // Early records have no times.
					h.UpdatedAt = c.Header.UpdatedAt
				}
				equal(t, "header", h, c.Header)
			}
		})
	}
}
