package history

import (
	"encoding/json"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/claude"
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

// Verbatim is a member, which agents ignore, of records that were handed over.
// Their text means what it says, even if it looks like the agent's own markup.
const Verbatim = "threadlsVerbatim"

// VerbatimCall describes a call that was handed over, and so may be any agent's.
func VerbatimCall(id, name string, arguments json.RawMessage, cwd string) transcript.ToolStarted {
	switch name {
	case "exec_command":
		return vendors.Call(id, name, transcript.KindExecute, tape.Parse(arguments), cwd)
	case "apply_patch":
		return vendors.Call(id, name, transcript.KindEdit, tape.Parse(arguments), cwd)
	}
	return claude.Call(id, name, arguments, cwd)
}

// Timestamp formats a time as the agents do.
func Timestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
