package history

import (
	"time"

	"github.com/threadls/threadls/transcript"
)

// A Session is a conversation that is about to be written in an agent's format.
type Session struct {
	ID, Cwd, Title string
	At             time.Time
	// Items begin with a user's message. Messages have one part, and each call is followed by its output.
	Items []transcript.Item
}

// An Object is a record to be written, or a part of one.
type Object = map[string]any

// Timestamp formats a time as the agents do.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
