package service

import (
	"crypto/rand"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// A reception is an answer that is coming in.
type reception struct {
	show     func(transcript.DeltaKind, string)
	hasShown bool

	text  strings.Builder
	calls []Call
	parts []part
	usage transcript.Usage
	cut   Cut

	isFinished bool // The answer is whole.
	isOver     bool // And nothing follows it.
	failure    *complaint
}

func (r *reception) say(more string) {
	if r.text.WriteString(more); more != "" {
		r.hasShown = true
		r.show(transcript.DeltaMessage, more)
	}
}

func (r *reception) think(more string) {
	if more != "" {
		r.hasShown = true
		r.show(transcript.DeltaThinking, more)
	}
}

// NewID names items and calls. A model's own ids may be missing, or repeat.
func NewID() string { return rand.Text()[:9] }

// addCall takes the rest of what the service has said of a call.
func (r *reception) addCall(name, arguments string, rest object, isSigned bool) {
	call := Call{ID: NewID(), Name: name, Arguments: arguments}
	r.calls, r.parts = append(r.calls, call), append(r.parts, part{Given: rest, CallID: call.ID, IsReasoning: isSigned})
}

func (r *reception) answer(service string) Answer {
	return Answer{Message: Message{Text: r.text.String(), Calls: r.calls, Signed: sign(service, r.parts, r.calls)}, Usage: r.usage, Cut: r.cut}
}

// objectOf returns the members of a value, except some.
func objectOf(v tape.Value, except ...string) object {
	members := object{}
	_ = jsonx.Unmarshal(v.Raw(), &members) // Anything else has none.
	if members == nil {
		return object{}
	}
	for _, name := range except {
		delete(members, name)
	}
	return members
}
