package model

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
)

type chatMessage struct {
	Role   string `json:"role"`
	CallID string `json:"tool_call_id"`
	Calls  []struct {
		ID       string `json:"id"`
		Function struct {
			Name string `json:"name"`
		} `json:"function"`
	} `json:"tool_calls"`
}

func checkChat(messages []chatMessage) error {
	var open []string
	for _, m := range messages {
		if i := slices.Index(open, m.CallID); m.Role == "tool" && i < 0 {
			return fmt.Errorf("the result %q follows no call", m.CallID)
		} else if m.Role == "tool" {
			open = slices.Delete(open, i, i+1)
		} else if len(open) > 0 {
			break
		}
		for _, call := range m.Calls {
			if !legalID.MatchString(call.ID) || !legalName.MatchString(call.Function.Name) {
				return fmt.Errorf("the call %q of %q has an illegal id or name", call.ID, call.Function.Name)
			}
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		return errors.New("no result follows the calls " + strings.Join(open, ", "))
	}
	return nil
}

func (x exchange) data(v any) {
	x.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(x.w, "data: %s\n\n", jsonx.MustMarshal(v))
	_ = http.NewResponseController(x.w).Flush()
}

// chat speaks OpenAI's Chat Completions API to an agent.
func (s *Server) chat(x exchange, agent string) {
	body := jsonx.Peek[struct {
		Messages []chatMessage `json:"messages"`
		Tools    []any         `json:"tools"`
	}]([]byte(x.request.Body))
	reply := Reply{Say("A title, or a summary.")}
	if len(body.Tools) > 0 {
		reply = s.next(x.request, false)
	}
	if s.refused(x, checkChat(body.Messages), reply) {
		return
	}
	id := newID("chatcmpl")
	chunk := func(choices []object, usage any) {
		x.data(object{"id": id, "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": choices, "usage": usage})
	}
	delta := func(d object, finish any) { chunk([]object{{"index": 0, "delta": d, "finish_reason": finish}}, nil) }
	delta(object{"role": "assistant"}, nil)
	finish, calls := "stop", 0
	for _, step := range reply {
		if tool, ok := step.toolOf(agent); ok {
			arguments, isText := tool.Args.(string)
			if !isText {
				arguments = string(jsonx.MustMarshal(tool.Args))
			}
			call := object{"index": calls, "id": newID("call"), "type": "function", "function": object{"name": tool.Name, "arguments": ""}}
			if x.service() == "gemini" && calls == 0 {
				call["extra_content"] = object{"google": object{"thought_signature": signature}}
			}
			delta(object{"tool_calls": []object{call}}, nil)
			delta(object{"tool_calls": []object{{"index": calls, "function": object{"arguments": arguments}}}}, nil)
			finish, calls = "tool_calls", calls+1
			continue
		}
		for word := range step.words() {
			if step.thinking == "" {
				delta(object{"content": word}, nil)
			} else {
				delta(x.thinkingDelta(word, !strings.HasSuffix(word, " ")), nil)
			}
		}
		x.pause(step)
	}
	delta(object{}, finish)
	chunk(nil, object{
		"prompt_tokens": InputTokens, "prompt_tokens_details": object{"cached_tokens": CachedTokens},
		"completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens,
	})
	fmt.Fprint(x.w, "data: [DONE]\n\n")
}
