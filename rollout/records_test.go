package rollout_test

import (
	"fmt"
	"strings"
)

// This file makes records of each format. Texts are given as the inside of a JSON string.

const stamp = `"timestamp":"2026-03-02T10:00:00.000Z"`

func jsonl(records ...string) string { return strings.Join(records, "\n") + "\n" }

func codexRecord(kind, payload string) string {
	return fmt.Sprintf(`{%s,"type":%q,"payload":{%s}}`, stamp, kind, payload)
}

func codexMeta(id, more string) string {
	return codexRecord("session_meta", fmt.Sprintf(`"id":%q,%s,"cwd":"/garden"%s`, id, stamp, more))
}

func codexSays(role, text string) string {
	return codexRecord("response_item", fmt.Sprintf(`"type":"message","role":%q,"content":[{"type":"input_text","text":"%s"}]`, role, text))
}

func claudeRow(kind, id, parent, content, more string) string {
	link := "null"
	if parent != "" {
		link = `"` + parent + `"`
	}
	return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%s,%s,"sessionId":"s1","cwd":"/garden","message":{"content":%s}%s}`, kind, id, link, stamp, content, more)
}

func claudeSays(kind, id, parent, text string) string {
	return claudeRow(kind, id, parent, `"`+text+`"`, "")
}

func claudeCalls(id, parent, call, name, input string) string {
	return claudeRow("assistant", id, parent, fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":%q,"input":%s}]`, call, name, input), "")
}

func claudeResult(id, parent, call, text string) string {
	return claudeRow("user", id, parent, fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":"%s"}]`, call, text), "")
}

func piMessage(id, parent, message string) string {
	return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%q,%s,"message":{%s}}`, id, parent, stamp, message)
}

func piSays(role, id, parent, text string) string {
	return piMessage(id, parent, fmt.Sprintf(`"role":%q,"content":[{"type":"text","text":"%s"}]`, role, text))
}

func geminiSays(kind, id, text string) string {
	return fmt.Sprintf(`{"id":%q,%s,"type":%q,"content":"%s"}`, id, stamp, kind, text)
}

const (
	piHeader     = `{"type":"session","id":"s1",` + stamp + `,"cwd":"/garden"}`
	geminiHeader = `{"sessionId":"s1","projectHash":"0c","startTime":"2026-03-02T10:00:00.000Z"}`
)

// samples return one conversation in each format: a prompt, a call with its
// output, an answer, and then a second prompt and answer as the last two records.
var samples = map[string]func(prompt, output string) []string{
	"codex":   func(prompt, output string) []string { return codexSample("", prompt, output) },
	"wtagent": func(prompt, output string) []string { return codexSample(`,"originator":"wtagent"`, prompt, output) },
	"claude": func(prompt, output string) []string {
		return []string{
			claudeSays("user", "1", "", prompt), claudeCalls("2", "1", "c", "Bash", `{"command":"ls"}`), claudeResult("3", "2", "c", output),
			claudeSays("assistant", "4", "3", "Done"), claudeSays("user", "5", "4", "More"), claudeSays("assistant", "6", "5", "Finished"),
		}
	},
	"pi": func(prompt, output string) []string {
		return []string{
			piHeader, piSays("user", "1", "", prompt),
			piMessage("2", "1", `"role":"assistant","content":[{"type":"toolCall","id":"c","name":"bash","arguments":{"command":"ls"}}]`),
			piMessage("3", "2", `"role":"toolResult","toolCallId":"c","content":"`+output+`"`),
			piSays("assistant", "4", "3", "Done"), piSays("user", "5", "4", "More"), piSays("assistant", "6", "5", "Finished"),
		}
	},
	"gemini": func(prompt, output string) []string {
		return []string{
			geminiHeader, geminiSays("user", "1", prompt),
			`{"id":"2","type":"gemini","toolCalls":[{"id":"c","name":"run_shell_command","args":{"command":"ls"},"status":"success",` +
				`"result":[{"functionResponse":{"response":{"output":"` + output + `"}}}]}]}`,
			geminiSays("gemini", "4", "Done"), geminiSays("user", "5", "More"), geminiSays("gemini", "6", "Finished"),
		}
	},
}

func codexSample(meta, prompt, output string) []string {
	return []string{
		codexMeta("s1", meta), codexSays("user", prompt),
		codexRecord("response_item", `"type":"function_call","call_id":"c","name":"exec_command","arguments":"{\"cmd\":\"ls\"}"`),
		codexRecord("response_item", `"type":"function_call_output","call_id":"c","output":"`+output+`"`),
		codexSays("assistant", "Done"), codexSays("user", "More"), codexSays("assistant", "Finished"),
	}
}

func sampleStory(prompt, output string) []string {
	return []string{"user: " + prompt, "call: Run ls", "ok: " + output, "assistant: Done", "user: More", "assistant: Finished"}
}
