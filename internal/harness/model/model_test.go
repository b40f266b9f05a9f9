package model

import (
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
)

func TestResponsesHistories(t *testing.T) {
	const (
		call   = `{"type":"function_call","call_id":"a","name":"ls","arguments":"{}"}`
		output = `{"type":"function_call_output","call_id":"a"}`
	)
	for items, valid := range map[string]bool{
		call + "," + output: true,
		call:                false,
		output:              false,
		call + "," + output + "," + call + "," + output:                                  false,
		`{"type":"reasoning"}`:                                                           false,
		`{"type":"function_call","call_id":"a","name":"l s","arguments":"{}"},` + output: false,
		`{"type":"function_call","call_id":"a|","name":"ls","arguments":"{}"},{"type":"function_call_output","call_id":"a|"}`: false,
	} {
		if err := checkResponses(jsonx.Peek[[]responsesItem]([]byte("[" + items + "]"))); (err == nil) != valid {
			t.Errorf("%s gives %v", items, err)
		}
	}
}

func TestMessagesHistories(t *testing.T) {
	const (
		call   = `{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"ls","input":{}}]}`
		result = `{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"x"}]}`
	)
	for messages, valid := range map[string]bool{
		call + "," + result: true,
		call:                false,
		result:              false,
		call + "," + result + "," + call + "," + result:        false,
		call + `,{"role":"user","content":"wait"},` + result:   false,
		`{"role":"assistant","content":[{"type":"thinking"}]}`: false,
	} {
		if err := checkMessages(jsonx.Peek[[]message]([]byte("[" + messages + "]"))); (err == nil) != valid {
			t.Errorf("%s gives %v", messages, err)
		}
	}
}
