//go:build unix

package integration

import (
	"fmt"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/puppet"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// costByModel returns the rows of a report as the tokens of input and their cost.
func costByModel(w *h.World) map[string]string {
	rows := map[string]string{}
	for _, row := range usageReport(w, "--by", "model").Rows {
		rows[row.Key] = fmt.Sprintf("%d $%.4f", row.InputTokens, row.Dollars())
	}
	return rows
}

func TestALiveSessionOfCopilotIsPricedByTheModelsThatItCalls(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.InstallPuppet("copilot", puppet.Script{})
	const call = `{"type":"session.usage_record","data":{"usage":{"model":%q,"inputTokens":%d}}}` + "\n"
	const answer = `{"type":"assistant.message","data":{"model":%q%s}}` + "\n"
	const sum = `result {"stopReason":"end_turn","usage":{"inputTokens":%d,"outputTokens":0,"totalTokens":%[1]d}}`
	w.Env = w.Env.With("COPILOT_HOME", w.Path("~/elsewhere"))
	const file = "~/elsewhere/session-state/s/events.jsonl"
	w.Write(file, fmt.Sprintf(call, "of-an-earlier-run", 500))
	ed := w.Editor()
	h.Do(ed, command.Start, startIn("copilot", transcript.ModeFull))
	ed.Turn("Hello")

	t.Log("A subagent has a cheaper model than the main agent.")
	w.Write(file, w.Read(file)+fmt.Sprintf(call+answer+call+answer, "gpt-4.1", 1000, "gpt-4.1", "", "gpt-4.1-mini", 2000, "gpt-4.1-mini", `,"parentToolCallId":"task"`))
	equal(t, "the turn's input", ed.Turn(fmt.Sprintf(sum, 3000)).Usage.InputTokens, 3000)
	equal(t, "the session's model", ed.Get().ModelInUse, "gpt-4.1")
	equal(t, "the report", costByModel(w), map[string]string{"gpt-4.1": "1000 $0.0020", "gpt-4.1-mini": "2000 $0.0008"})

	t.Log("What no record of a call covers, as with an older version, goes by the model that has answered.")
	w.Write(file, w.Read(file)+fmt.Sprintf(answer, "gpt-4.1-nano", ""))
	ed.Turn(fmt.Sprintf(sum, 7000))
	equal(t, "the report", costByModel(w), map[string]string{"gpt-4.1": "1000 $0.0020", "gpt-4.1-mini": "2000 $0.0008", "gpt-4.1-nano": "4000 $0.0004"})
}

func TestALiveSessionOfQwenIsPricedByTheRealNameOfItsModel(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Configure(`prices."qwen3-coder-plus" = {input = 1, output = 5}`)
	const options = `"configOptions":[{"id":"model","name":"Model","category":"model","type":"select","currentValue":%q,"options":[{"value":%[1]q,"name":%q}]}]`
	w.InstallPuppet("qwen", puppet.Script{Replies: members{
		"session/new": `"result":{"sessionId":"s",` + fmt.Sprintf(options, "$runtime|openai|qwen3-coder-plus(openai)", "qwen3-coder-plus") + `}`,
	}})
	ed := w.Editor()
	h.Do(ed, command.Start, startIn("qwen", transcript.ModeFull))
	const call = `update {"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},"_meta":{"usage":{"inputTokens":1000,"outputTokens":0,"totalTokens":1000}}}`
	ed.Turn(call)
	equal(t, "the session's model", ed.Get().ModelInUse, "qwen3-coder-plus")

	t.Log("The agent changes its model, to one from its settings and to one that has several endpoints.")
	for id, label := range map[string]string{"gpt-4.1(openai)": "My favourite", "qwen-route:v1:3f9a": "gpt-4.1-mini"} {
		ed.Turn(`update {"sessionUpdate":"config_option_update",` + fmt.Sprintf(options, id, label) + "}\n" + call)
	}
	equal(t, "the report", costByModel(w), map[string]string{"qwen3-coder-plus": "1000 $0.0010", "gpt-4.1": "1000 $0.0020", "gpt-4.1-mini": "1000 $0.0004"})
}
