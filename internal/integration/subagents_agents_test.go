//go:build unix && agents

package integration

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/transcript"
)

func TestDenyRulesHoldForCodexsSubagentTools(t *testing.T) {
	t.Parallel()
	type args = map[string]any
	second := func(namespace string) []model.Tool {
		return []model.Tool{
			{Namespace: namespace, Name: "spawn_agent", Args: args{"task_name": "helper", "message": "Help."}},
			{Namespace: namespace, Name: "followup_task", Args: args{"target": "helper", "message": "More."}},
			{Namespace: namespace, Name: "send_message", Args: args{"target": "helper", "message": "Hello."}},
			{Namespace: namespace, Name: "interrupt_agent", Args: args{"target": "helper"}},
			{Namespace: namespace, Name: "list_agents", Args: args{}},
			{Namespace: namespace, Name: "wait_agent", Args: args{}},
		}
	}
	for name, c := range map[string]struct {
		config string
		tools  []model.Tool
		byKind bool
	}{
		"by name":           {tools: append(second("collaboration"), model.Tool{Namespace: "clock", Name: "sleep", Args: args{"duration_ms": 1}})},
		"by kind":           {tools: second("collaboration")[:1], byKind: true},
		"another namespace": {config: `features.multi_agent_v2 = {enabled = true, tool_namespace = "crew"}`, tools: second("crew")},
		"the first version": {config: `model = "gpt-5.5"`, tools: []model.Tool{
			{Namespace: "multi_agent_v1", Name: "spawn_agent", Args: args{"message": "Help."}},
			{Namespace: "multi_agent_v1", Name: "send_input", Args: args{"target": "helper", "message": "More."}},
			{Namespace: "multi_agent_v1", Name: "resume_agent", Args: args{"id": "helper"}},
			{Namespace: "multi_agent_v1", Name: "close_agent", Args: args{"target": "helper"}},
		}},
	} {
		for _, where := range []string{"launched", "in its own UI"} {
			t.Run(name+"/"+where, func(t *testing.T) {
				t.Parallel()
				w := h.NewWorld(t)
				w.Install("codex")
				w.ConfigureCodex(c.config, w.Model.URL)
				var rules, want []string
				for _, tool := range c.tools {
					rules, want = append(rules, fmt.Sprintf(`{tool = "{%s}"}`, tool.Name)), append(want, tool.Name+" denied")
					w.Model.Script(model.Reply{model.Call(tool, model.Tool{})})
				}
				if c.byKind {
					rules = []string{`{tool = "agent"}`}
				}
				w.Configure("deny = [" + strings.Join(rules, ", ") + "]")
				ed := w.Editor()
				if where == "launched" {
					ed.Start(transcript.ModeFull, "Delegate")
				} else {
					connected(w, "codex")
					ownUI(w, "codex").Prompt("Delegate")
					follow(ed, w)
				}
				ed.AwaitEnd(transcript.TurnDone)
				names := map[string]string{}
				for _, call := range h.All[transcript.ToolStarted](ed) {
					names[call.CallID] = call.Name
				}
				var got []string
				for _, result := range h.All[transcript.ToolCompleted](ed) {
					got = append(got, names[result.CallID]+" "+string(result.Status))
				}
				equal(t, "the calls", got, want)
				equal(t, "the refusals that the model has heard", strings.Count(w.Model.Last().Body, "denied, because"), len(want))
			})
		}
	}
}
