package transcript

import (
	"fmt"
	"time"
)

// An Item is one step of a conversation, shaped as in OpenAI's Responses API.
type Item struct {
	Type      ItemType `json:"type"`
	Role      Role     `json:"role,omitempty"`
	Content   []Part   `json:"content,omitempty"`
	Summary   []Part   `json:"summary,omitempty"`
	Name      string   `json:"name,omitempty"`
	Arguments string   `json:"arguments,omitempty"`
	CallID    string   `json:"call_id,omitempty"`
	Output    *string  `json:"output,omitempty"`

	// The rest goes beyond the Responses API.

	Seq          int64        `json:"seq"`
	At           time.Time    `json:"at"`
	TurnID       string       `json:"turnId,omitempty"`
	ParentCallID string       `json:"parentCallId,omitempty"`
	Attachments  []Attachment `json:"attachments,omitempty"`
	Sent         string       `json:"sent,omitempty"` // What the agent was given instead of a prompt.
	Partial      bool         `json:"partial,omitzero"`
	Kind         ToolKind     `json:"kind,omitempty"`
	Title        string       `json:"title,omitempty"`
	Locations    []Location   `json:"locations,omitempty"`
	Status       ToolStatus   `json:"status,omitempty"`
	ExitCode     *int         `json:"exitCode,omitempty"`
	Diff         string       `json:"diff,omitempty"`

	Signed   *AnswerSigned `json:"-"` // In a hand-over, set on the first item of a signed answer.
	Steering bool          `json:"-"` // In a hand-over, set on a message that the user added to a running turn.
}

// ItemType is the kind of an [Item].
type ItemType string

// The kinds of item.
const (
	ItemMessage    ItemType = "message"
	ItemReasoning  ItemType = "reasoning"
	ItemCall       ItemType = "function_call"
	ItemCallOutput ItemType = "function_call_output"
)

// A Part is a piece of a message or of reasoning.
type Part struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// Fold passes each item of the conversation to yield, and returns what a
// reader should know besides: notices, failures and unknown outcomes.
func Fold(c Conversation, yield func(Item) error) (warnings []string, err error) {
	err = c.Standing(func(e Entry) error {
		p := e.Payload
		if warning := warningOf(p); warning != "" {
			warnings = append(warnings, fmt.Sprintf("event %d: %s", e.Seq, warning))
		}
		item, ok := ItemOf(p)
		if !ok {
			return nil
		}
		item.Seq, item.At, item.TurnID, item.ParentCallID = e.Seq, e.At, e.TurnID, e.ParentCallID
		return yield(item)
	})
	return warnings, err
}

// ItemOf returns the item that a payload stands for, if any.
func ItemOf(p Payload) (Item, bool) {
	switch p := p.(type) {
	case TurnStarted:
		item := NewMessage(RoleUser, p.Prompt)
		if item.Attachments, item.Sent = p.Attachments, p.Sent; p.Origin == OriginRepair || p.Origin == OriginRetry {
			item.Role = RoleDeveloper
		}
		return item, p.Origin != OriginAgent
	case MessageCompleted:
		item := NewMessage(p.Role, p.Text)
		item.Partial, item.Attachments = p.Partial, p.Attachments
		return item, p.Shown()
	case ThinkingCompleted:
		return Item{Type: ItemReasoning, Summary: []Part{{"summary_text", p.Text}}, Partial: p.Partial}, p.Shown()
	case ToolStarted:
		return Item{Type: ItemCall, CallID: p.CallID, Name: p.Name, Arguments: string(p.Input), Kind: p.Kind, Title: p.Title, Locations: p.Locations}, true
	case ToolCompleted:
		return Item{Type: ItemCallOutput, CallID: p.CallID, Output: &p.Output, Status: p.Status, ExitCode: p.ExitCode, Diff: p.Diff, Attachments: p.Attachments}, true
	}
	return Item{}, false
}

// Shown reports whether it has text that belongs in the conversation.
func (s Streamed) Shown() bool { return !s.Discarded && s.Text != "" }

// NewMessage returns an item that says a text.
func NewMessage(role Role, text string) Item {
	part := Part{"input_text", text}
	if role == RoleAssistant {
		part.Type = "output_text"
	}
	return Item{Type: ItemMessage, Role: role, Content: []Part{part}}
}

func warningOf(p Payload) string {
	switch p := p.(type) {
	case Notice:
		return p.Text
	case TurnCompleted:
		if p.Error != nil {
			return p.Error.Message
		}
	case ToolCompleted:
		if p.Status == ToolUnknown {
			return fmt.Sprintf("the outcome of call %s is unknown", p.CallID)
		}
	}
	return ""
}
