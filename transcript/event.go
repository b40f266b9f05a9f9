// Package transcript defines the events of a session, and folds them into a
// conversation. Its sub-packages hand a conversation over, redact, render and export it.
//
// It knows nothing of files, processes or any one agent. Readers should ignore
// event types and enumeration values that they do not know.
package transcript

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
)

// An Event is one durable fact about a session.
type Event struct {
	Seq          int64           `json:"seq"`                    // Counts from 1, with no gaps.
	At           time.Time       `json:"at"`                     // When it happened.
	Type         string          `json:"type"`                   // Decides the shape of data.
	TurnID       string          `json:"turnId,omitempty"`       // The turn that it belongs to.
	ParentCallID string          `json:"parentCallId,omitempty"` // The call that started the subagent that caused it.
	Data         json.RawMessage `json:"data"`                   // The payload.
	SessionID    string          `json:"sessionId,omitempty"`    // The session.
}

// Events is a sequence of events. An error ends it.
type Events = iter.Seq2[Event, error]

// A Payload is the data of one type of event.
type Payload interface {
	EventType() string
}

// NewEvent returns an event that holds p and has no place in a session yet.
func NewEvent(at time.Time, p Payload) Event {
	return Event{At: at.UTC().Truncate(time.Millisecond), Type: p.EventType(), Data: jsonx.MustMarshal(p)}
}

// Payload decodes the event's data. It returns nil for an unknown type.
func (e Event) Payload() (Payload, error) {
	decode, ok := decoders[e.Type]
	if !ok {
		return nil, nil
	}
	p, err := decode(e.Data)
	if err != nil {
		return nil, fmt.Errorf("event %d (%s) is damaged: %w", e.Seq, e.Type, err)
	}
	return p, nil
}

var decoders = map[string]func([]byte) (Payload, error){}

func register[P Payload]() Payload {
	var zero P
	decoders[zero.EventType()] = func(data []byte) (Payload, error) {
		var p P
		err := jsonx.Unmarshal(data, &p)
		return p, err
	}
	return zero
}

var payloads = []Payload{
	register[SessionCreated](), register[SessionConfigured](), register[SessionRenamed](), register[SessionRewound](),
	register[SessionForked](), register[SessionImported](),
	register[PromptQueued](), register[PromptWithdrawn](), register[QueueHeld](), register[QueueResumed](),
	register[TurnStarted](), register[MessageCompleted](), register[ThinkingCompleted](), register[AnswerSigned](), register[PlanUpdated](),
	register[ToolStarted](), register[ToolBackgrounded](), register[ToolCompleted](),
	register[ApprovalRequested](), register[ApprovalResolved](), register[PolicyDecided](), register[RuleWithdrawn](),
	register[UsageUpdated](), register[ContextCompacted](), register[TurnCompleted](),
	register[CheckpointTaken](), register[WorkspaceObserved](), register[ChangesKept](), register[RestoreStarted](), register[RestoreCompleted](),
	register[VerificationStarted](), register[VerificationCompleted](), register[WorktreeCreated](), register[WorktreePrepared](), register[WorktreeRemoved](),
	register[WorktreeCommitted](), register[WorkspaceMoved](), register[CommentAdded](), register[CommentsRemoved](),
	register[WorkflowStarted](), register[WorkflowStepStarted](), register[WorkflowStepCompleted](),
	register[AgentBound](), register[AgentUnbound](), register[AgentAttached](), register[AgentDetached](),
	register[AgentRetrying](), register[AgentRaw](), register[Notice](),
}

// Payloads returns the zero payload of every known type of event.
func Payloads() []Payload { return append([]Payload(nil), payloads...) }

// MaxField is the size in bytes above which a field of an event is cut.
const MaxField = 64 << 10

// A Blob refers to content that is stored beside the log.
type Blob struct {
	ID    string `json:"id"`              // For the blob command.
	Size  int64  `json:"size"`            // In bytes.
	Field string `json:"field,omitempty"` // The field that was cut.
	JSON  bool   `json:"json,omitzero"`   // The field is not a string, so the blob holds its JSON.
}

// Overflow says which fields of a payload were cut at [MaxField].
type Overflow struct {
	Blob      *Blob  `json:"blob,omitempty"`      // The whole of a field that was cut.
	MoreBlobs []Blob `json:"moreBlobs,omitempty"` // The same for any further cut fields.
}

// A Delta is live text of an item that has not ended yet.
type Delta struct {
	SessionID    string    `json:"sessionId"`              // The session.
	ItemID       string    `json:"itemId"`                 // For tool output, the callId.
	ParentCallID string    `json:"parentCallId,omitempty"` // As in an event.
	Kind         DeltaKind `json:"kind"`                   // What the text is.
	Offset       int       `json:"offset"`                 // Where text replaces the item's text, in UTF-16 units.
	Text         string    `json:"text"`                   // The new text.
}

// DeltaKind tells what live text is part of.
type DeltaKind string

// The kinds of live text.
const (
	DeltaMessage    DeltaKind = "message"
	DeltaThinking   DeltaKind = "thinking"
	DeltaToolOutput DeltaKind = "toolOutput"
)
