package service

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
)

// This file speaks Anthropic's Messages API.

var ephemeral = object{"type": "ephemeral"}

func messagesBody(d *draft) object {
	var messages, tools []object
	var last []object // The content of the last message.
	add := func(role string, content []object) {
		if n := len(messages); n > 0 && messages[n-1]["role"] == role {
			last = append(last, content...)
			messages[n-1]["content"] = last
		} else if len(content) > 0 {
			messages, last = append(messages, object{"role": role, "content": content}), content
		}
	}
	for _, r := range d.replays {
		add("assistant", answerBlocks(r))
		add("user", userBlocks(r))
	}
	for _, t := range d.Tools {
		tools = append(tools, object{"name": t.Name, "description": t.Description, "input_schema": t.Schema})
	}
	system := object{"type": "text", "text": d.System}
	if len(last) > 0 && d.has(withCacheMark) { // One mark for what all sessions share, and one for the conversation so far.
		system["cache_control"], last[len(last)-1] = ephemeral, with(last[len(last)-1], object{"cache_control": ephemeral})
	}
	limit := 8192
	if !d.isCramped() && d.has(withLongLimit) {
		limit = 64_000
	}
	return with(d.thinking(limit), object{"model": d.Model, "max_tokens": limit, "system": []object{system}, "messages": messages, "tools": tools, "stream": true})
}

// thinking lets the model decide how much. An older one takes a budget.
func (d *draft) thinking(limit int) object {
	switch adaptive := (object{"thinking": object{"type": "adaptive", "display": "summarized"}}); {
	case d.Effort == "none":
		return object{"thinking": object{"type": "disabled"}}
	case !d.has(withAdaptive):
	case d.Effort == "":
		return adaptive
	default:
		return with(adaptive, object{"output_config": object{"effort": d.Effort}})
	}
	if d.Effort == "" {
		return object{}
	}
	budget := cmp.Or(map[string]int{"minimal": 1024, "low": 2048, "medium": 8192}[d.Effort], 16_384)
	return object{"thinking": object{"type": "enabled", "budget_tokens": min(budget, limit/2)}}
}

func userBlocks(r replay) (blocks []object) {
	for _, call := range r.Calls {
		result := object{"type": "tool_result", "tool_use_id": r.id(call), "is_error": call.Failed}
		if !isBlank(call.Result) {
			result["content"] = call.Result
		}
		blocks = append(blocks, result)
	}
	for _, b := range r.Blocks {
		if b.MimeType != "" {
			blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": b.MimeType, "data": b.Image}})
		} else if !isBlank(b.Text) {
			blocks = append(blocks, object{"type": "text", "text": b.Text})
		}
	}
	return blocks
}

func answerBlocks(r replay) (blocks []object) {
	called := func(call Call) object {
		return object{"type": "tool_use", "id": r.id(call), "name": call.Name, "input": json.RawMessage(call.Arguments)}
	}
	for _, p := range r.parts {
		if p.CallID != "" {
			p.Given = called(r.call(p.CallID))
		}
		blocks = append(blocks, p.Given)
	}
	if r.parts != nil {
		return blocks
	}
	if !isBlank(r.Text) {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	for _, call := range r.Calls {
		blocks = append(blocks, called(call))
	}
	return blocks
}

// A messagesListener reads one block of content after the other.
type messagesListener struct {
	*reception
	block     object
	content   strings.Builder
	signature string
	fresh     int64 // The input that no cache had or got.
}

func listenToMessages(r *reception) func(tape.Value) { return (&messagesListener{reception: r}).take }

func (l *messagesListener) take(event tape.Value) {
	switch delta := event.Get("delta"); string(event.Get("type").Word()) {
	case "message_start":
		l.count(event.Get("message").Get("usage"))
	case "content_block_start":
		l.block = objectOf(event.Get("content_block"))
		l.content.Reset()
		l.signature = ""
		l.add(event.Get("content_block"))
	case "content_block_delta":
		l.add(delta)
	case "content_block_stop":
		l.endBlock()
	case "message_delta":
		l.count(event.Get("usage"))
		if reason := delta.Get("stop_reason").Str(); reason != "" {
			l.isFinished, l.cut = true, map[string]Cut{"max_tokens": CutAtLimit, "model_context_window_exceeded": CutAtLimit, "refusal": CutByFilter}[reason]
		}
	case "message_stop":
		l.isOver = true
	}
}

func (l *messagesListener) add(piece tape.Value) {
	text, thinking := piece.Get("text").Str(), piece.Get("thinking").Str()
	l.think(thinking)
	l.say(text)
	l.content.WriteString(text + thinking + piece.Get("partial_json").Str())
	l.signature = cmp.Or(piece.Get("signature").Str(), l.signature)
}

func (l *messagesListener) endBlock() {
	switch content := l.content.String(); l.block["type"] {
	case "tool_use":
		name, _ := l.block["name"].(string)
		l.addCall(name, cmp.Or(content, string(jsonx.MustMarshal(l.block["input"]))), object{"id": l.block["id"]}, false)
	case "text":
		if !isBlank(content) {
			l.parts = append(l.parts, part{Given: object{"type": "text", "text": content}})
		}
	case "thinking":
		l.parts = append(l.parts, part{Given: object{"type": "thinking", "thinking": content, "signature": l.signature}, IsReasoning: true})
	case "redacted_thinking":
		l.parts = append(l.parts, part{Given: l.block, IsReasoning: true})
	}
	l.block = nil
}

// count takes the figures that an event has. Each is the sum so far.
func (l *messagesListener) count(used tape.Value) {
	for name, figure := range map[string]*int64{
		"input_tokens": &l.fresh, "cache_read_input_tokens": &l.usage.CachedInputTokens, "cache_creation_input_tokens": &l.usage.CacheWriteTokens, "output_tokens": &l.usage.OutputTokens,
	} {
		if v := used.Get(name); v.Exists() {
			*figure = v.Int()
		}
	}
	l.usage.InputTokens = l.fresh + l.usage.CachedInputTokens + l.usage.CacheWriteTokens
}
