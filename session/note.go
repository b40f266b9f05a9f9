package session

import (
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// note returns what the agent must be told before the turn's prompt. Its text is empty if there is nothing.
func (s *Session) note(t *turn) (transcript.MessageCompleted, error) {
	note := transcript.MessageCompleted{Role: transcript.RoleDeveloper, Streamed: transcript.Streamed{ItemID: newID()}}
	var b strings.Builder
	if s.state.Lost {
		recap, err := recap(s.conversation(), t.id)
		if err != nil {
			return note, storeFault(err)
		}
		if recap != "" {
			s.notify("The agent no longer has this conversation, so it is given the transcript as text.")
			fmt.Fprintf(&b, "You are continuing a conversation that you no longer have. This is its record; do not run its calls again.\n\n%s\n", recap)
		}
	}
	if len(s.state.Untold) > 0 {
		b.WriteString("This session was cut off while the calls below were running. Their outcome is unknown: each may have had all, " +
			"part or none of its effect. Check before you run any of them again.\n")
		for _, c := range s.state.Untold {
			fmt.Fprintf(&b, "- %s (call %s)\n", c.Title, c.CallID)
			note.CallIDs = append(note.CallIDs, c.CallID)
		}
	}
	note.Text = strings.TrimSpace(b.String())
	return note, nil
}

// recap returns the end of the conversation before a turn as plain text, or ""
// if the agent never said or did anything.
func recap(c transcript.Conversation, beforeTurn string) (string, error) {
	const limit, perResult = 200 << 10, 4 << 10
	var b strings.Builder
	answered, shortened := false, false
	_, err := transcript.Fold(c, func(item transcript.Item) error {
		switch {
		case item.TurnID == beforeTurn, item.ParentCallID != "", item.Role == transcript.RoleDeveloper:
		case item.Type == transcript.ItemMessage:
			answered = answered || item.Role == transcript.RoleAssistant
			fmt.Fprintf(&b, "[%s]\n%s\n\n", item.Role, item.Content[0].Text)
		case item.Type == transcript.ItemCall:
			answered = true
			fmt.Fprintf(&b, "[call %s: %s]\n%s\n\n", item.CallID, item.Name, text.Head(item.Arguments, perResult))
		case item.Type == transcript.ItemCallOutput:
			fmt.Fprintf(&b, "[result of %s: %s]\n%s\n\n", item.CallID, item.Status, text.Head(*item.Output, perResult))
		}
		if b.Len() > 2*limit {
			end := text.Tail(b.String(), limit)
			b.Reset()
			b.WriteString(end)
			shortened = true
		}
		return nil
	})
	switch {
	case !answered:
		return "", err
	case shortened || b.Len() > limit:
		return "[The beginning is left out.]\n" + text.Tail(b.String(), limit), err
	}
	return b.String(), err
}
