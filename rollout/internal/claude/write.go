package claude

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/claude"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// File returns where Claude Code looks for a session.
func File(configDir string, s history.Session) string {
	return claude.SessionFile(configDir, s.Cwd, s.ID)
}

// Rows returns a session file. It names no model, since none of Claude Code's
// may have given these answers.
func Rows(s history.Session) (rows []history.Object) {
	var parent any
	messages := messagesOf(s.Items)
	for i, m := range messages {
		message := history.Object{"role": m.role, "content": m.content}
		if m.role == transcript.RoleAssistant { // Claude Code merges rows that share an id, or lack one.
			message["type"], message["id"] = "message", "msg_"+strings.ReplaceAll(uuid.NewString(), "-", "")
		}
		id, at := uuid.NewString(), s.At.Add(time.Duration(i+1-len(messages))*time.Millisecond)
		rows = append(rows, history.Object{
			"type": m.role, "message": message, "uuid": id, "parentUuid": parent, "timestamp": history.Timestamp(at),
			"sessionId": s.ID, "cwd": s.Cwd, "isSidechain": false, "userType": "external", "entrypoint": version.Name, history.Verbatim: true,
		})
		parent = id
	}
	if s.Title != "" {
		rows = append(rows, history.Object{"type": "custom-title", "customTitle": s.Title, "sessionId": s.ID})
	}
	return rows
}

type message struct {
	role    transcript.Role
	content claude.Content
}

// messagesOf gives the blocks that the assistant wrote in a row one message,
// and every prompt and result its own.
func messagesOf(items []transcript.Item) (messages []message) {
	for _, item := range items {
		role := transcript.RoleUser
		if item.Role == transcript.RoleAssistant || item.Type == transcript.ItemCall {
			role = transcript.RoleAssistant
		}
		if last := len(messages) - 1; role == transcript.RoleAssistant && messages[last].role == role {
			messages[last].content = append(messages[last].content, blocksOf(item)...)
		} else {
			messages = append(messages, message{role, blocksOf(item)})
		}
	}
	return messages
}

func blocksOf(item transcript.Item) (blocks claude.Content) {
	switch item.Type {
	case transcript.ItemCall:
		return claude.Content{{Type: "tool_use", ID: item.CallID, Name: item.Name, Input: vendors.Object([]byte(item.Arguments))}}
	case transcript.ItemCallOutput:
		failed := item.Status != transcript.ToolOK && item.Status != ""
		return claude.Content{{Type: "tool_result", ToolUseID: item.CallID, IsError: failed, Content: claude.Content{{Type: "text", Text: *item.Output}}}}
	}
	for _, a := range item.Attachments {
		blocks = append(blocks, claude.Block{Type: "image", Source: &claude.Image{Type: "base64", MediaType: a.MimeType, Data: base64.StdEncoding.EncodeToString(a.Data)}})
	}
	return append(blocks, claude.Block{Type: "text", Text: item.Content[0].Text})
}
