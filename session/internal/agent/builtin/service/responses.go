package service

import (
	"slices"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// This file speaks OpenAI's Responses API. The service stores nothing, so each request has the whole conversation.

func responsesBody(d *draft) object {
	var input, tools []object
	for _, r := range d.replays {
		input = append(input, responsesItems(r)...)
	}
	for _, t := range d.Tools { // A strict tool could have no optional argument.
		tools = append(tools, object{"type": "function", "name": t.Name, "description": t.Description, "parameters": t.Schema, "strict": false})
	}
	body, reasoning := object{"model": d.Model, "instructions": d.System, "input": input, "tools": tools, "stream": true, "store": false}, object{}
	if d.Effort != "" {
		reasoning["effort"] = d.Effort
	}
	if d.Effort != "none" && d.has(withSummaries) {
		reasoning["summary"] = "auto"
	}
	if len(reasoning) > 0 {
		body["reasoning"] = reasoning
	}
	if d.has(withEncrypted) {
		body["include"] = []string{"reasoning.encrypted_content"}
	}
	if d.has(withCacheKey) {
		body["prompt_cache_key"] = d.cacheKey
	}
	return body
}

func responsesItems(r replay) (items []object) {
	var content []object
	for _, b := range r.Blocks {
		if b.MimeType == "" {
			content = append(content, object{"type": "input_text", "text": b.Text})
		} else {
			content = append(content, object{"type": "input_image", "image_url": dataURL(b)})
		}
	}
	if content != nil {
		return []object{{"type": "message", "role": "user", "content": content}}
	}
	called := func(call Call) object {
		return object{"type": "function_call", "call_id": r.id(call), "name": call.Name, "arguments": call.Arguments}
	}
	for _, p := range r.parts {
		if p.CallID != "" {
			p.Given = with(p.Given, called(r.call(p.CallID)))
		}
		items = append(items, p.Given)
	}
	if r.parts == nil && !isBlank(r.Text) {
		items = append(items, object{"type": "message", "role": "assistant", "content": r.Text})
	}
	for _, call := range r.Calls {
		if r.parts == nil {
			items = append(items, called(call))
		}
	}
	for _, call := range r.Calls {
		items = append(items, object{"type": "function_call_output", "call_id": r.id(call), "output": call.Result})
	}
	return items
}

func listenToResponses(r *reception) func(tape.Value) {
	var done []tape.Value
	return func(event tape.Value) {
		switch response := event.Get("response"); string(event.Get("type").Word()) {
		case "response.output_text.delta", "response.refusal.delta":
			r.say(event.Get("delta").Str())
		case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
			r.think(event.Get("delta").Str())
		case "response.reasoning_summary_part.added":
			if event.Get("summary_index").Int() > 0 {
				r.think("\n\n")
			}
		case "response.output_item.added":
			if event.Get("item").Get("type").Is("message") && r.text.Len() > 0 {
				r.say("\n\n")
			}
		case "response.output_item.done":
			done = append(done, tape.Parse(slices.Clone(event.Get("item").Raw())))
		case "response.failed":
			r.failure = complaintOf(0, response)
		case "response.completed", "response.incomplete":
			if all := slices.Collect(response.Get("output").Items()); len(all) > 0 { // Azure has the encrypted reasoning only here.
				done = all
			}
			r.finishResponse(response, done)
		}
	}
}

func (r *reception) finishResponse(response tape.Value, items []tape.Value) {
	for _, item := range items {
		switch kind := item.Get("type"); {
		case kind.Is("function_call"):
			r.addCall(item.Get("name").Str(), item.Get("arguments").Str(), objectOf(item, "name", "arguments"), false)
		case kind.Is("message"):
			r.parts = append(r.parts, part{Given: objectOf(item)})
		case kind.Is("reasoning") && item.Get("encrypted_content").Or(item.Get("content")).Exists(): // An id alone names nothing that is stored.
			r.parts = append(r.parts, part{Given: objectOf(item), IsReasoning: true})
		}
	}
	used, details := response.Get("usage"), response.Get("usage").Get("input_tokens_details")
	r.usage = transcript.Usage{
		InputTokens: used.Get("input_tokens").Int(), CachedInputTokens: details.Get("cached_tokens").Int(), CacheWriteTokens: details.Get("cache_write_tokens").Int(),
		OutputTokens: used.Get("output_tokens").Int(), CostUSD: used.Get("cost").Float(),
	}
	r.cut = map[string]Cut{"max_output_tokens": CutAtLimit, "content_filter": CutByFilter}[response.Get("incomplete_details").Get("reason").Str()]
	r.isFinished, r.isOver = true, true
}
