package session

import (
	"errors"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// copy makes a session of a conversation, closes what that leaves open, and adds the given events.
func (m *Manager) copy(id string, c transcript.Conversation, at time.Time, more ...transcript.Payload) (*Session, error) {
	s, err := m.create(id, func(log *store.Log, st *state) error {
		for e, err := range c.Entries {
			if err != nil {
				return fault.New(fault.InvalidInput, "the conversation cannot be read: %w", err)
			}
			if err := log.Copy(e); errors.Is(err, store.ErrOutOfOrder) {
				return fault.New(fault.InvalidInput, "the conversation is damaged: %w", err)
			} else if err != nil {
				return err
			}
		}
		if st.Info.Agent == "" {
			return fault.New(fault.InvalidInput, "the conversation does not begin with a session.created event")
		}
		records := st.closing(at)
		for _, p := range more {
			records = append(records, eventRecord(at, scope{}, p))
		}
		return log.Append(records...)
	})
	if err == nil {
		m.announce(s.Info())
	}
	return s, err
}

// closing returns the events that end all that is open in a copy. It goes on only in the original.
func (st *state) closing(at time.Time) (records []store.Record) {
	for _, a := range st.Approvals {
		records = append(records, eventRecord(at, a.Scope, transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Title: a.Title, CallID: a.CallID, Decision: transcript.Cancelled, By: transcript.BySession}))
	}
	for _, c := range slices.Backward(st.Calls) {
		records = append(records, eventRecord(at, c.Scope, transcript.ToolCompleted{CallID: c.CallID, Status: transcript.ToolInterrupted}))
	}
	if id := st.Info.TurnID; id != "" {
		records = append(records, eventRecord(at, scope{TurnID: id}, transcript.TurnCompleted{Status: transcript.TurnInterrupted, Usage: st.TurnUsage}))
	}
	return records
}
