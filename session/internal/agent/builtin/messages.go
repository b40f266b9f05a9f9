package builtin

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
)

type message = service.Message

func userSays(text string) message { return userMessage([]agent.Block{{Text: text}}) }

func userMessage(blocks []agent.Block) message {
	return message{Blocks: append([]agent.Block{}, blocks...)}
}

// messagesOf translates what [handover.History] returns. That has each call followed by its output, and
// any decision of the user's after that. The calls of a signed answer go back together, as they came.
func messagesOf(items []transcript.Item) (messages []message) {
	current := -1 // The latest answer.
	for _, item := range items {
		isCall := item.Type == transcript.ItemCall
		if isCall || item.Role == transcript.RoleAssistant {
			if current < 0 || item.Signed != nil || !continues(messages[current], current == len(messages)-1, item) {
				messages, current = append(messages, message{Signed: item.Signed}), len(messages)
			}
		}
		switch {
		case isCall:
			messages[current].Calls = append(messages[current].Calls, service.Call{ID: item.CallID, Name: alias(item.Name), Arguments: item.Arguments})
		case item.Type == transcript.ItemCallOutput:
			call := &messages[current].Calls[len(messages[current].Calls)-1]
			call.Result, call.Failed = *item.Output, item.Status != transcript.ToolOK
		case item.Role == transcript.RoleAssistant:
			messages[current].Text = strings.TrimPrefix(messages[current].Text+"\n\n"+item.Content[0].Text, "\n\n")
		default:
			var blocks []agent.Block
			for _, image := range item.Attachments {
				blocks = append(blocks, agent.Block{MimeType: image.MimeType, Image: image.Data})
			}
			messages = append(messages, userMessage(append(blocks, agent.Block{Text: item.Content[0].Text})))
		}
	}
	return messages
}

// continues reports whether an item is part of an answer.
func continues(answer message, isLast bool, item transcript.Item) bool {
	if answer.Signed != nil {
		return slices.Contains(answer.Signed.CallIDs, item.CallID)
	}
	return isLast && len(answer.Calls) == 0
}
