package cline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// A taskDecoder reads messages in which markup tells the user's words from results, and often a model's calls from its words.
type taskDecoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder

	Open []openCall `json:",omitempty"` // In order, since a result in markup names only its tool.
}

type openCall struct{ ID, Tool string }

// speech has the tools by which the model talks to the user, and the argument with its words. Their result is the user's reply.
var speech = map[string]string{
	"attempt_completion": "result", "ask_followup_question": "question", "plan_mode_respond": "response", "act_mode_respond": "response",
}

var (
	resultHeader = regexp.MustCompile(`^\[(\w+)(?s:.*?)\] Result:\s?`)
	startTag     = regexp.MustCompile(`<(\w+)>`)
)

func (d *taskDecoder) Record(message tape.Value) {
	b, content := d.b, message.Get("content")
	for request := range message.Get("requests").Items() {
		b.MoveTo(history.Millis(request.Get("ts").Int()))
	}
	b.MoveTo(history.Millis(message.Get("ts").Int()))
	switch {
	case message.Get("isTruncationMarker").Bool():
	case message.Get("isSummary").Bool():
		b.Note(transcript.ContextCompacted{})
		b.Say(transcript.RoleDeveloper, "", history.Text(content))
	case message.Get("type").Is("reasoning"):
		b.Think("", cmp.Or(message.Get("text").Str(), history.Text(message.Get("summary"))))
	case message.Get("role").Is("assistant"):
		d.answer(message)
	default:
		d.user(content)
	}
}

func (d *taskDecoder) answer(message tape.Value) {
	b, content := d.b, message.Get("content")
	b.Header.Model = cmp.Or(message.Get("modelInfo").Get("modelId").Str(), b.Header.Model)
	b.Think("", message.Get("reasoning_content").Str())
	d.markedUp(content.Str())
	for part := range content.Items() {
		switch string(part.Get("type").Word()) {
		case "tool_use":
			d.call(part.Get("id").Str(), part.Get("name").Str(), part.Get("input"))
		case "thinking", "reasoning":
			b.Think("", part.Get("thinking").Or(part.Get("text")).Str())
		default:
			d.markedUp(part.Get("text").Str())
		}
	}
	for request := range message.Get("requests").Items() {
		used := transcript.Usage{
			InputTokens: request.Get("tokensIn").Int(), CachedInputTokens: request.Get("cacheReads").Int(), CacheWriteTokens: request.Get("cacheWrites").Int(),
			OutputTokens: request.Get("tokensOut").Int(), CostUSD: request.Get("cost").Float(),
		}
		if b.Header.Agent == "cline" { // Its forks count the cache as input.
			used.InputTokens += used.CachedInputTokens + used.CacheWriteTokens
		}
		spend(b, used, "")
	}
	if tokens := message.Get("metrics").Get("tokens"); tokens.Exists() {
		cached := tokens.Get("cached").Int()
		spend(b, transcript.Usage{
			InputTokens: tokens.Get("prompt").Int() + cached, CachedInputTokens: cached,
			OutputTokens: tokens.Get("completion").Int(), CostUSD: message.Get("metrics").Get("cost").Float(),
		}, "")
	}
}

// markedUp reads a model's text, in which thinking and calls are elements.
func (d *taskDecoder) markedUp(text string) {
	said := 0
	for at := 0; ; {
		tag := startTag.FindStringSubmatchIndex(text[at:])
		if tag == nil {
			break
		}
		start, name := at+tag[0], text[at+tag[2]:at+tag[3]]
		if at += tag[1]; name != "thinking" && kinds[name] == "" && speech[name] == "" {
			continue
		}
		inside, _, closed := strings.Cut(text[at:], "</"+name+">")
		if !closed {
			break
		}
		d.b.Say(transcript.RoleAssistant, "", strings.TrimSpace(text[said:start]))
		if name == "thinking" {
			d.b.Think("", strings.TrimSpace(inside))
		} else {
			d.call("", name, arguments(inside))
		}
		at += len(inside) + len("</"+name+">")
		said = at
	}
	d.b.Say(transcript.RoleAssistant, "", strings.TrimSpace(text[said:]))
}

// arguments returns the elements in a call as an object.
func arguments(markup string) tape.Value {
	args := history.Object{}
	for tag := startTag.FindStringSubmatch(markup); tag != nil; tag = startTag.FindStringSubmatch(markup) {
		before, _, _ := strings.Cut(markup, tag[0])
		_, inside, after, found := history.CutTag(markup[len(before):], tag[1])
		if !found {
			break
		}
		args[tag[1]], markup = inside, after
	}
	return tape.Parse(history.Record(args))
}

func (d *taskDecoder) call(id, tool string, args tape.Value) {
	if argument := speech[tool]; argument != "" {
		d.b.Say(transcript.RoleAssistant, "", args.Get(argument).Str())
		return
	}
	id = cmp.Or(id, d.b.NewID("call"))
	startCall(d.b, id, tool, args)
	d.Open = history.Push(d.Open, openCall{id, tool}, 64)
}

// A block is a result with the parts that continue it, or any other part of a message to the model.
type block struct {
	callID, text string
	failed       bool
	images       []transcript.Attachment
}

func (d *taskDecoder) user(content tape.Value) {
	var in transcript.Input
	var notes []string
	for _, block := range d.blocks(content) {
		if block.callID != "" {
			d.complete(block)
			continue
		}
		in.Attachments = append(in.Attachments, block.images...)
		if typed, rest, ok := cutTyped(block.text); ok {
			history.AddText(&in, typed)
			notes = append(notes, rest) // The files that it mentions.
		} else if d.b.LastSeq == 0 && in.Prompt == "" {
			in.Prompt = block.text
		} else {
			notes = append(notes, block.text)
		}
	}
	if !history.Empty(in) {
		d.b.Prompt(in)
		d.Open = nil
	}
	d.b.Say(transcript.RoleDeveloper, "", strings.TrimSpace(strings.Join(notes, "\n")))
}

func (d *taskDecoder) blocks(content tape.Value) (blocks []block) {
	parts := slices.Collect(content.Items())
	if content.IsString() {
		parts = append(parts, content)
	}
	continued := false // The last block is a result in markup.
	for _, part := range parts {
		next := block{text: history.Text(part.Get("text").Or(part.Get("content")).Or(part)), failed: part.Get("is_error").Bool(), images: imagesIn(part)}
		header := resultHeader.FindStringSubmatch(next.text)
		switch {
		case d.isInstruction(next.text):
			continued = false
			continue
		case part.Get("type").Is("tool_result"):
			next.callID, continued = d.close(func(c openCall) bool { return part.Get("tool_use_id").Is(c.ID) }), false
		case header != nil:
			next.callID = d.close(func(c openCall) bool { return c.Tool == header[1] })
			if continued = next.callID != ""; !continued && next.text == header[0]+"Done" {
				continue
			}
		case continued && !strings.HasPrefix(next.text, "[TASK RESUMPTION]"):
			last := &blocks[len(blocks)-1]
			last.text, last.images = strings.TrimLeft(last.text+"\n"+next.text, "\n"), append(last.images, next.images...)
			continue
		}
		if header != nil {
			next.text = next.text[len(header[0]):]
		}
		blocks = append(blocks, next)
	}
	return blocks
}

func imagesIn(part tape.Value) []transcript.Attachment {
	if source := part.Get("source"); source.Exists() {
		return vendors.Image(source.Get("media_type").Str(), source.Get("data").Str())
	}
	return vendors.Images(part.Get("content"))
}

// isInstruction reports whether a text is one that the extension adds to every message. It takes the model's name from it.
func (d *taskDecoder) isInstruction(text string) bool {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "<environment_details>") {
		_, model, _, _ := history.CutTag(text, "model")
		d.b.Header.Model = cmp.Or(model, d.b.Header.Model)
		return true
	}
	return strings.HasPrefix(text, "# task_progress") || strings.HasPrefix(text, "# TODO LIST")
}

// close returns the id of the first open call that fits, or "".
func (d *taskDecoder) close(fits func(openCall) bool) (id string) {
	if i := slices.IndexFunc(d.Open, fits); i >= 0 {
		id = d.Open[i].ID
		d.Open = slices.Delete(d.Open, i, i+1)
	}
	return id
}

func (d *taskDecoder) complete(b block) {
	result := transcript.ToolCompleted{CallID: b.callID, Status: transcript.ToolOK, Output: b.text, Attachments: b.images}
	switch says := func(start string) bool { return strings.HasPrefix(b.text, start) }; {
	case says("The user denied this operation") || says(`{"status":"denied"`):
		result.Status = transcript.ToolDenied
	case b.failed || says("The tool execution failed") || says(`{"status":"error"`):
		result.Status = transcript.ToolError
	}
	d.b.Complete(result)
}

// cutTyped returns what the user typed in a text that is no result, and what follows that.
func cutTyped(text string) (typed, rest string, found bool) {
	first := len(text)
	for _, tag := range []string{"task", "user_message", "feedback", "answer"} {
		if before, inside, after, ok := history.CutTag(text, tag); ok && len(before) < first {
			first, typed, rest, found = len(before), inside, after, true
		}
	}
	return typed, rest, found
}
