package agents_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agents"
)

// A hook that fails lets its call run, so no input may keep a refusal from being printed.
func FuzzAnyInputOfAHookCanBeLoggedAndRefused(f *testing.F) {
	var seeds []string
	for _, event := range []string{"PreToolUse", "PermissionRequest", "PostToolUse", "UserPromptSubmit", "SubagentStop", "Stop", "StopFailure"} {
		for _, call := range []string{
			`"Bash","tool_input":{"command":"water the bed"},"tool_response":{"stdout":"wet","backgroundTaskId":"1"}`,
			`"Edit","tool_input":{"file_path":"/garden/bed.txt","old_string":"weeds","new_string":"basil"},"agent_id":"scout"`,
			`"apply_patch","tool_input":{"command":"*** Begin Patch\n*** Update File: bed.txt\n@@\n-weeds\n+basil\n*** End Patch"},"tool_response":"Done"`,
			`"AskUserQuestion","tool_input":{"questions":[{"question":"Which?","options":[{"label":"Basil"}]}]}`,
		} {
			seeds = append(seeds, fmt.Sprintf(`{"hook_event_name":%q,"session_id":"one","cwd":"/garden","prompt":"Plant","tool_use_id":"1","tool_name":%s}`, event, call))
		}
	}
	fuzzseed.Add(f, 200, seeds...)
	f.Fuzz(func(t *testing.T, input string) {
		for name, driver := range agents.Drivers() {
			reporter, ok := driver.(agent.Reporter)
			if !ok {
				continue
			}
			signal := reporter.Hear([]byte(input), nil)
			refusal := reporter.Word(signal, agent.Response{Refusal: "A rule denies it"})
			if signal.Kind == agent.Calling && refusal == nil {
				t.Errorf("%s is not told of the refusal", name)
			}
			for _, value := range []any{refusal, signal.Request.Call, signal.Result} {
				if encoded, err := jsonx.Marshal(value); err != nil || !json.Valid(encoded) || !utf8.Valid(encoded) {
					t.Errorf("%s: %+v is encoded as %q (%v)", name, value, encoded, err)
				}
			}
		}
	})
}
