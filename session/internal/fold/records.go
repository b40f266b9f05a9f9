package fold

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// Event returns the record of an event.
func Event(at time.Time, in Scope, p transcript.Payload) store.Record {
	r := store.EventRecord(at, p)
	r.Event.TurnID, r.Event.ParentCallID = in.TurnID, in.Parent
	return r
}

// Closing returns the events that end all that is open in a copy. It goes on only in the original.
func (st *State) Closing(at time.Time) (records []store.Record) {
	for _, a := range st.Approvals {
		records = append(records, Event(at, a.Scope, transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Title: a.Title, CallID: a.CallID, Decision: transcript.Cancelled, By: transcript.BySession}))
	}
	for _, c := range slices.Backward(st.Calls) {
		records = append(records, Event(at, c.Scope, transcript.ToolCompleted{CallID: c.CallID, Status: transcript.ToolInterrupted}))
	}
	if id := st.Info.TurnID; id != "" {
		records = append(records, Event(at, Scope{TurnID: id}, transcript.TurnCompleted{Status: transcript.TurnInterrupted, Usage: st.TurnUsage}))
	}
	return records
}

// Note returns what the agent must be told before the next prompt. Its text is empty if there is nothing.
func (st *State) Note(itemID string) transcript.MessageCompleted {
	note := transcript.MessageCompleted{Role: transcript.RoleDeveloper, Streamed: transcript.Streamed{ItemID: itemID}}
	var b strings.Builder
	if len(st.UnknownCalls) > 0 {
		b.WriteString("This session was cut off while the calls below were running. Their outcome is unknown: each may have had all, " +
			"part or none of its effect. Check before you run any of them again.\n")
		for _, c := range st.UnknownCalls {
			fmt.Fprintf(&b, "- %s (call %s)\n", c.Title, c.CallID)
			note.CallIDs = append(note.CallIDs, c.CallID)
		}
	}
	for _, n := range st.unheard() {
		if b.Len()+len(n.Text) < transcript.MaxField { // The rest waits for a later prompt.
			b.WriteString("\n" + n.Text + "\n")
		}
	}
	note.Text = strings.TrimSpace(b.String())
	return note
}

// unheard returns the notes for the conversation that has the next prompt. Of a rewind that a resumed one has missed, it hears only that.
func (st *State) unheard() []Note {
	b := st.resumed()
	if b == nil {
		return st.Notes
	}
	isMissed := func(n Note) bool {
		return slices.ContainsFunc(b.Missed, func(missed Note) bool { return missed.UndoID == n.UndoID })
	}
	return append(slices.DeleteFunc(slices.Clone(st.Notes), isMissed), b.Missed...)
}

// resumed returns the conversation that an agent's own program has open, or nil.
func (st *State) resumed() *Binding {
	if st.Attached == nil {
		return nil
	}
	return st.Binding(st.Attached.NativeID)
}
