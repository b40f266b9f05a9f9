package pi

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

type object = history.Object

// File returns the name that Pi would give a session in dir.
func File(dir string, s history.Session) string {
	return filepath.Join(dir, strings.NewReplacer(":", "-", ".", "-").Replace(history.Timestamp(s.At))+"_"+s.ID+".jsonl")
}

// Entries returns a session file. Its answers name no model, since none of Pi's
// may have given them. The one to go on with, if any, is chosen after them.
func Entries(s history.Session, provider, model string) []object {
	messages := messagesOf(s.Items)
	at := s.At.Add(-time.Duration(len(messages)) * time.Millisecond)
	entries := []object{{"type": "session", "version": 3, "id": s.ID, "timestamp": history.Timestamp(at), "cwd": s.Cwd}}
	var parent any
	add := func(entry object) {
		id := fmt.Sprintf("%08x", len(entries))
		entry["id"], entry["parentId"], entry["timestamp"] = id, parent, history.Timestamp(at)
		entries, parent = append(entries, entry), id
	}
	if s.Title != "" {
		add(object{"type": "session_info", "name": s.Title})
	}
	for _, m := range messages {
		at = at.Add(time.Millisecond)
		m["timestamp"], m[ours] = at.UnixMilli(), true
		add(object{"type": "message", "message": m, history.Verbatim: true})
	}
	if model != "" {
		add(object{"type": "model_change", "provider": provider, "modelId": model})
	}
	return entries
}

// noUsage is there because Pi's footer and its totals expect every answer to have some.
var noUsage = object{
	"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 0,
	"cost": object{"input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": 0},
}

// messagesOf gives the blocks that the assistant wrote in a row one message,
// and every prompt and result its own.
func messagesOf(items []transcript.Item) (messages []object) {
	answer := func(block object, stopReason string) {
		if messages[len(messages)-1]["role"] != "assistant" {
			messages = append(messages, object{"role": "assistant", "usage": noUsage})
		}
		m := messages[len(messages)-1]
		content, _ := m["content"].([]object)
		m["content"], m["stopReason"] = append(content, block), stopReason
	}
	for i, item := range items {
		switch {
		case item.Type == transcript.ItemCall:
			answer(object{"type": "toolCall", "id": item.CallID, "name": item.Name, "arguments": vendors.Object([]byte(item.Arguments))}, "toolUse")
		case item.Type == transcript.ItemCallOutput:
			messages = append(messages, object{
				"role": "toolResult", "toolCallId": item.CallID, "toolName": items[i-1].Name,
				"content": []object{textBlock(*item.Output)}, "isError": item.Status != transcript.ToolOK && item.Status != "",
			})
		case item.Role == transcript.RoleAssistant:
			answer(textBlock(item.Content[0].Text), "stop")
		default:
			content := []object{textBlock(item.Content[0].Text)}
			for _, a := range item.Attachments {
				content = append(content, object{"type": "image", "mimeType": a.MimeType, "data": base64.StdEncoding.EncodeToString(a.Data)})
			}
			messages = append(messages, object{"role": "user", "content": content})
		}
	}
	return messages
}

func textBlock(text string) object { return object{"type": "text", "text": text} }
