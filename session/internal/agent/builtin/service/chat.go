package service

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// This file speaks Chat Completions, with what DeepSeek, Gemini and OpenRouter add for reasoning.

func chatBody(d *draft) object {
	messages := []object{{"role": "system", "content": d.System}}
	for _, r := range d.replays {
		if r.Blocks != nil {
			if last := messages[len(messages)-1]["role"]; d.needsAnswers && (last == "tool" || last == "user") {
				messages = append(messages, d.chatAnswer(replay{Message: Message{Text: "[No answer was given.]"}}))
			}
			messages = append(messages, object{"role": "user", "content": chatContent(r.Blocks)})
			continue
		}
		messages = append(messages, d.chatAnswer(r))
		for _, call := range r.Calls {
			messages = append(messages, object{"role": "tool", "tool_call_id": r.id(call), "content": call.Result})
		}
	}
	var tools []object
	for _, t := range d.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": t.Name, "description": t.Description, "parameters": t.Schema}})
	}
	body := object{"model": d.Model, "messages": messages, "tools": tools, "stream": true}
	if d.Effort != "" {
		body["reasoning_effort"] = d.Effort
	}
	if d.has(withUsage) {
		body["stream_options"] = object{"include_usage": true}
	}
	if d.host == "openrouter.ai" && strings.Contains(d.Model, "anthropic/") && d.has(withCacheMark) { // Other models cache unasked.
		body["cache_control"] = ephemeral
	}
	return body
}

// chatContent has parts only if there is an image, since some endpoints take nothing but a string.
func chatContent(blocks []agent.Block) any {
	var texts []string
	var parts []object
	for _, b := range blocks {
		if b.MimeType == "" {
			texts, parts = append(texts, b.Text), append(parts, object{"type": "text", "text": b.Text})
		} else {
			parts = append(parts, object{"type": "image_url", "image_url": object{"url": dataURL(b)}})
		}
	}
	if len(texts) == len(parts) {
		return strings.Join(texts, "\n\n")
	}
	return parts
}

func (d *draft) chatAnswer(r replay) object {
	message := object{"role": "assistant"}
	if r.Text != "" {
		message["content"] = r.Text
	}
	if d.needsReasoning {
		message["reasoning_content"] = ""
	}
	given := map[string]object{}
	for _, p := range r.parts {
		if given[p.CallID] = p.Given; p.CallID == "" {
			message = with(message, p.Given)
		}
	}
	var calls []object
	for i, call := range r.Calls {
		one := object{"id": r.id(call), "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}}
		if signature := given[call.ID]["extra_content"]; signature != nil {
			one["extra_content"] = signature
		} else if i == 0 && d.needsSignature {
			one["extra_content"] = object{"google": object{"thought_signature": "skip_thought_signature_validator"}}
		}
		calls = append(calls, one)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	return message
}

// A chatListener puts an answer together from its chunks.
type chatListener struct {
	*reception
	field     string // In which the thinking has come.
	thinking  strings.Builder
	details   []object
	signature any
	begun     []*partialCall
}

type partialCall struct {
	index     int64
	id, name  string
	arguments []byte
	signature object
}

func listenToChat(r *reception) func(tape.Value) { return (&chatListener{reception: r}).take }

func (l *chatListener) take(chunk tape.Value) {
	if used := chunk.Get("usage"); used.Exists() {
		input, details := used.Get("prompt_tokens").Int(), used.Get("prompt_tokens_details")
		l.usage = transcript.Usage{
			InputTokens: input, CachedInputTokens: details.Get("cached_tokens").Or(used.Get("prompt_cache_hit_tokens")).Int(), CacheWriteTokens: details.Get("cache_write_tokens").Int(),
			OutputTokens: max(used.Get("completion_tokens").Int(), used.Get("total_tokens").Int()-input), // Gemini and xAI count reasoning only in the total.
			CostUSD:      used.Get("cost").Float(),
		}
	}
	for choice := range chunk.Get("choices").Items() {
		if l.isFinished {
			return
		}
		l.delta(choice.Get("delta"))
		if reason := choice.Get("finish_reason").Str(); reason != "" {
			l.finish(reason)
		}
	}
}

func (l *chatListener) delta(delta tape.Value) {
	for _, field := range []string{"reasoning_content", "reasoning"} { // Some services fill both.
		if more := delta.Get(field).Str(); more != "" {
			l.field = field
			l.thinking.WriteString(more)
			l.think(more)
			break
		}
	}
	for detail := range delta.Get("reasoning_details").Items() {
		l.addDetail(objectOf(detail))
	}
	if signature := delta.Get("extra_content"); signature.Exists() {
		l.signature = objectOf(signature)
	}
	l.say(delta.Get("content").Str() + delta.Get("refusal").Str())
	for piece := range delta.Get("tool_calls").Items() {
		call, function := l.callOf(piece), piece.Get("function")
		call.name, call.arguments = cmp.Or(call.name, function.Get("name").Str()), append(call.arguments, function.Get("arguments").Str()...)
		if signature := piece.Get("extra_content"); signature.Exists() {
			call.signature = objectOf(signature)
		}
	}
}

// addDetail joins the pieces in which OpenRouter streams one block of reasoning.
func (l *chatListener) addDetail(piece object) {
	kind, _ := piece["type"].(string)
	field, isText := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	if n := len(l.details); isText && n > 0 && l.details[n-1]["type"] == kind && fmt.Sprint(l.details[n-1]["index"]) == fmt.Sprint(piece["index"]) {
		before, _ := l.details[n-1][field].(string)
		more, _ := piece[field].(string)
		maps.DeleteFunc(piece, func(_ string, value any) bool { return value == nil || value == "" })
		l.details[n-1] = with(with(l.details[n-1], piece), object{field: before + more})
		return
	}
	l.details = append(l.details, piece)
}

// callOf finds the call that a piece continues, or begins one. An endpoint may give all calls one index, and no id.
func (l *chatListener) callOf(piece tape.Value) *partialCall {
	index, id, isNamed := piece.Get("index").Int(), piece.Get("id").Str(), piece.Get("function").Get("name").Str() != ""
	for _, call := range slices.Backward(l.begun) {
		if call.index != index {
			continue
		} else if !isNamed || id != "" && id == call.id || id == "" && !isWhole(call.arguments) {
			return call
		}
	}
	l.begun = append(l.begun, &partialCall{index: index, id: id})
	return l.begun[len(l.begun)-1]
}

func (l *chatListener) finish(reason string) {
	if reason == "error" {
		l.failure = &complaint{status: http.StatusBadGateway, said: "it has ended the answer with an error"}
		return
	}
	l.isFinished, l.cut = true, map[string]Cut{"length": CutAtLimit, "content_filter": CutByFilter}[reason]
	reasoning := object{}
	if l.details != nil {
		reasoning["reasoning_details"] = l.details
	} else if l.field != "" {
		reasoning[l.field] = l.thinking.String()
	}
	if l.signature != nil {
		reasoning["extra_content"] = l.signature
	}
	l.parts = []part{{Given: reasoning, IsReasoning: len(reasoning) > 0}, {Given: object{}}} // The second stands for the text.
	for _, call := range l.begun {
		given := object{"id": call.id}
		if call.signature != nil {
			given["extra_content"] = call.signature
		}
		l.addCall(call.name, string(call.arguments), given, call.signature != nil)
	}
}
