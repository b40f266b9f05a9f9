package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
)

type responsesItem struct {
	Type      string          `json:"type"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Encrypted string          `json:"encrypted_content"`
	Arguments json.RawMessage `json:"arguments"`
}

func checkResponses(items []responsesItem) error {
	open, used := map[string]bool{}, map[string]bool{}
	for _, item := range items {
		isCall := item.Type == "function_call" || item.Type == "custom_tool_call"
		switch {
		case item.Type == "reasoning" && item.Encrypted == "":
			return errors.New("a reasoning item has no encrypted_content")
		case isCall && (len(item.CallID) > 64 || !legalID.MatchString(item.CallID) || used[item.CallID]):
			return fmt.Errorf("call_id %q is illegal or repeated", item.CallID)
		case isCall && !legalName.MatchString(item.Name):
			return fmt.Errorf("the call %s has the illegal name %q", item.CallID, item.Name)
		case item.Type == "function_call" && !strings.HasPrefix(string(item.Arguments), `"`):
			return fmt.Errorf("the arguments of %s are not a string", item.CallID)
		case isCall:
			open[item.CallID], used[item.CallID] = true, true
		case item.Type != "function_call_output" && item.Type != "custom_tool_call_output":
		case !open[item.CallID]:
			return fmt.Errorf("no tool call found for the output %s", item.CallID)
		default:
			delete(open, item.CallID)
		}
	}
	for id := range open {
		return fmt.Errorf("no tool output found for the call %s", id)
	}
	return nil
}

func (s *Server) responses(x exchange) {
	body := jsonx.Peek[struct {
		Input []responsesItem `json:"input"`
	}]([]byte(x.request.Body))
	reply := Reply{Say(`{"title":"A title"}`)} // Codex's terminal UI asks for one beside the first turn.
	if !strings.Contains(x.r.Header.Get("X-Codex-Turn-Metadata"), `"thread_title"`) {
		reply = x.inTermsOfBuiltin(s.next(x.request, x.r.Header.Get("X-Openai-Subagent") != ""))
	}
	if s.refused(x, checkResponses(body.Input), reply) {
		return
	}
	id := newID("resp")
	x.event("response.created", object{"response": object{"id": id}})
	for _, step := range reply {
		x.event("response.output_item.done", object{"item": x.responsesItem(step)})
	}
	x.event("response.completed", object{"response": object{"id": id, "usage": object{
		"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens},
		"output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
	}}})
}

// responsesItem streams a step, and returns the finished item.
func (x exchange) responsesItem(step Step) object {
	if tool := step.codex; tool != nil {
		x.pause(step)
		if input, ok := tool.Args.(string); ok {
			return object{"type": "custom_tool_call", "call_id": newID("call"), "name": tool.Name, "input": input}
		}
		item := object{"type": "function_call", "call_id": newID("call"), "name": tool.Name, "arguments": string(jsonx.MustMarshal(tool.Args))}
		if tool.Namespace != "" {
			item["namespace"] = tool.Namespace
		}
		return item
	}
	item := object{"type": "message", "id": newID("msg"), "role": "assistant", "content": []object{}}
	list, part, delta := "content", "output_text", "response.output_text.delta"
	if step.thinking != "" {
		item = object{"type": "reasoning", "id": newID("rs"), "summary": []object{}, "encrypted_content": "b3BhcXVl"}
		list, part, delta = "summary", "summary_text", "response.reasoning_summary_text.delta"
	}
	x.event("response.output_item.added", object{"item": item})
	for word := range step.words() {
		x.event(delta, object{"item_id": item["id"], "summary_index": 0, "delta": word})
	}
	x.pause(step)
	item[list] = []object{{"type": part, "text": step.text + step.thinking}}
	return item
}
