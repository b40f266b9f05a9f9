package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
)

const signature = "signed-by-the-scripted-model"

type message struct {
	Role    string `json:"role"`
	Content blocks `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	IsError   bool            `json:"is_error"`
	Content   blocks          `json:"content"`
}

func (b block) isBlank() bool { return b.Type == "text" && strings.TrimSpace(b.Text) == "" }

type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return jsonx.Unmarshal(data, (*[]block)(b))
	}
	if text := jsonx.Peek[string](data); text != "" {
		*b = blocks{{Type: "text", Text: text}}
	}
	return nil
}

func (b blocks) mention(words string) bool {
	return slices.ContainsFunc(b, func(one block) bool { return strings.Contains(one.Text, words) })
}

var (
	planFile  = regexp.MustCompile(`/[\w/.-]+/plans/[\w-]+\.md`)
	legalID   = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	legalName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`)
	blockType = regexp.MustCompile(`^(text|image|document|search_result|(redacted_)?thinking|\w*tool_use|\w*tool_result)$`)
)

func checkMessages(all []message) error {
	var merged []message
	for _, m := range all {
		switch last := len(merged) - 1; {
		case m.Role == "system":
		case len(m.Content) == 0:
			return fmt.Errorf("a %s message is empty", m.Role)
		case last >= 0 && merged[last].Role == m.Role:
			merged[last].Content = append(merged[last].Content, m.Content...)
		default:
			merged = append(merged, m)
		}
	}
	used := map[string]bool{}
	var due []string // Calls whose results must open the next message.
	for _, m := range merged {
		var calls []string
		for _, b := range m.Content {
			switch {
			case !blockType.MatchString(b.Type):
				return fmt.Errorf("unknown block type %q", b.Type)
			case b.Type == "tool_result" && !slices.Contains(due, b.ToolUseID):
				return fmt.Errorf("unexpected tool_result %s", b.ToolUseID)
			case b.Type == "tool_result" && b.IsError && len(b.Content) == 0:
				return fmt.Errorf("the error result of %s is empty", b.ToolUseID)
			case b.Type == "tool_result" && slices.ContainsFunc(b.Content, block.isBlank):
				return fmt.Errorf("the result of %s has an empty text block", b.ToolUseID)
			case b.Type == "tool_result":
				due = slices.DeleteFunc(due, func(id string) bool { return id == b.ToolUseID })
			case len(due) > 0:
				return fmt.Errorf("tool_use %s has no tool_result right after it", due[0])
			case b.isBlank():
				return fmt.Errorf("a text block of a %s message is empty", m.Role)
			case b.Type == "thinking" && b.Signature != signature:
				return fmt.Errorf("invalid signature %q in a thinking block", b.Signature)
			case b.Type == "tool_use" && (!legalID.MatchString(b.ID) || used[b.ID] || !isObject(b.Input)):
				return fmt.Errorf("tool_use %q has a bad or repeated id, or an input that is no object", b.ID)
			case b.Type == "tool_use" && !legalName.MatchString(b.Name):
				return fmt.Errorf("tool_use %s has the illegal name %q", b.ID, b.Name)
			case b.Type == "tool_use":
				used[b.ID], calls = true, append(calls, b.ID)
			}
		}
		due = append(due, calls...)
	}
	if len(due) > 0 {
		return fmt.Errorf("tool_use %s has no tool_result", due[0])
	}
	return nil
}

func (s *Server) messages(x exchange) {
	body := jsonx.Peek[struct {
		Model    string    `json:"model"`
		Stream   bool      `json:"stream"`
		Tools    []any     `json:"tools"`
		Messages []message `json:"messages"`
	}]([]byte(x.request.Body))
	prompts := slices.DeleteFunc(slices.Clone(body.Messages), func(m message) bool { return m.Role != "user" })
	var reply Reply
	switch {
	case len(body.Tools) == 0 || len(prompts) == 0: // A title, or a probe of the model.
		reply = s.titleReply()
	case prompts[len(prompts)-1].Content.mention("summary of the conversation"):
		reply = s.unlessAtLimit(Say("<summary>The summary.</summary>"))
	default:
		reply = x.inTermsOfBuiltin(s.next(x.request, prompts[0].Content.mention(subagentTask)))
	}
	if s.refused(x, checkMessages(body.Messages), reply) {
		return
	}
	if plan := reply[0].plan; plan != "" { // Claude Code shows only a plan that is in the file that it has named.
		reply = Reply{Create(planFile.FindString(x.request.Body), plan), Call(Tool{}, Tool{Name: "ExitPlanMode", Args: object{}})}
	}
	stop := "end_turn"
	if slices.ContainsFunc(reply, func(step Step) bool { return step.claude != nil }) {
		stop = "tool_use"
	}
	usage := object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": OutputTokens}
	answer := object{"id": newID("msg"), "type": "message", "role": "assistant", "model": body.Model, "content": []object{}, "usage": usage}
	if !body.Stream {
		var content []object
		for _, step := range reply {
			content = append(content, wholeBlock(step))
		}
		answer["content"], answer["stop_reason"] = content, stop
		x.json(http.StatusOK, answer)
		return
	}
	x.event("message_start", object{"message": answer})
	for i, step := range reply {
		x.streamBlock(i, step)
	}
	x.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	x.event("message_stop", object{})
}

func wholeBlock(step Step) object {
	switch {
	case step.claude != nil:
		return object{"type": "tool_use", "id": newID("toolu"), "name": step.claude.Name, "input": step.claude.Args}
	case step.thinking != "":
		return object{"type": "thinking", "thinking": step.thinking, "signature": signature}
	}
	return object{"type": "text", "text": step.text}
}

func (x exchange) streamBlock(index int, step Step) {
	delta := func(kind, key, value string) {
		x.event("content_block_delta", object{"index": index, "delta": object{"type": kind, key: value}})
	}
	opening := wholeBlock(step)
	kind, _ := opening["type"].(string)
	if kind == "tool_use" {
		opening["input"] = object{}
	} else {
		opening[kind] = ""
	}
	x.event("content_block_start", object{"index": index, "content_block": opening})
	if kind == "tool_use" {
		delta("input_json_delta", "partial_json", string(jsonx.MustMarshal(step.claude.Args)))
	} else {
		for word := range step.words() {
			delta(kind+"_delta", kind, word)
		}
	}
	if kind == "thinking" {
		delta("signature_delta", "signature", signature)
	}
	x.pause(step)
	x.event("content_block_stop", object{"index": index})
}
