package session

import (
	"fmt"
	"strings"

	"github.com/threadls/threadls/transcript"
)

// maxNote bounds what is told of one restore.
const maxNote = 8 << 10

// note returns what the agent must be told before the next prompt. Its text is empty if there is nothing.
func (s *Session) note() transcript.MessageCompleted {
	note := transcript.MessageCompleted{Role: transcript.RoleDeveloper, Streamed: transcript.Streamed{ItemID: newID()}}
	var b strings.Builder
	if len(s.state.Untold) > 0 {
		b.WriteString("This session was cut off while the calls below were running. Their outcome is unknown: each may have had all, " +
			"part or none of its effect. Check before you run any of them again.\n")
		for _, c := range s.state.Untold {
			fmt.Fprintf(&b, "- %s (call %s)\n", c.Title, c.CallID)
			note.CallIDs = append(note.CallIDs, c.CallID)
		}
	}
	for _, n := range s.state.Notes {
		if b.Len()+len(n.Text) < transcript.MaxField { // The rest waits for a later prompt.
			b.WriteString("\n" + n.Text + "\n")
		}
	}
	note.Text = strings.TrimSpace(b.String())
	return note
}
