package wire

import (
	"time"

	"github.com/threadls/threadls/transcript"
)

// Filter selects sessions.
type Filter struct {
	Cwd    string `json:"cwd,omitempty"`    // Only this folder's repository, with its subfolders and worktrees. By default the client's workspace.
	All    bool   `json:"all,omitzero"`     // Every repository.
	Agent  string `json:"agent,omitempty"`  // Only this agent's sessions.
	Busy   bool   `json:"busy,omitzero"`    // Only sessions that are not idle. A list then has subagents too.
	Limit  int    `json:"limit,omitzero"`   // By default 100 sessions, or 20 hits.
	Cursor string `json:"cursor,omitempty"` // The nextCursor of the page before.
	InArchive
}

// A Listing is a page of sessions.
type Listing struct {
	Sessions   []transcript.Session `json:"sessions"`             // One that cannot be read is in every list, as broken.
	NextCursor string               `json:"nextCursor,omitempty"` // Set if there are more.
	Notice     string               `json:"notice,omitempty"`     // Something to tell the user.
}

// A Search says what to look for, and where.
type Search struct {
	Query string `json:"query"` // Words, "phrases" and prefixes*, all of which one event must have.
	Filter
	SessionID  string    `json:"sessionId,omitempty"` // Only in this session.
	Since      time.Time `json:"since,omitzero"`      // Only events from this time on.
	Until      time.Time `json:"until,omitzero"`      // Only events before this time.
	File       string    `json:"file,omitempty"`      // Only in sessions that read or changed this file or folder. The end of its path is enough.
	PerSession int       `json:"perSession,omitzero"` // The most hits from one session: by default 3, or all with sessionId.
	Redact     bool      `json:"redact,omitzero"`     // Hide keys and tokens in excerpts, as an export does.
}

// A Hit is an event that matches.
type Hit struct {
	SessionID string               `json:"sessionId"`          // Its session.
	Seq       int64                `json:"seq"`                // The event.
	Epoch     int                  `json:"epoch"`              // The epoch of that seq.
	Kind      HitKind              `json:"kind"`               // What the event is.
	Rewound   bool                 `json:"rewound,omitzero"`   // A rewind has taken it out of the conversation.
	Excerpt   string               `json:"excerpt"`            // One line around the match.
	At        time.Time            `json:"at"`                 // The event's time, to the second.
	Title     string               `json:"title"`              // The session's title.
	Agent     string               `json:"agent"`              // The session's agent.
	Cwd       string               `json:"cwd"`                // The session's workspace.
	Archived  *transcript.Archived `json:"archived,omitempty"` // Set for a hit in the archive. Pull the session to open it.
}

// IsBeside reports whether two hits are in the same session.
func (h Hit) IsBeside(other Hit) bool {
	return h.SessionID == other.SessionID && (h.Archived == nil || other.Archived == nil || h.Archived.Key == other.Archived.Key)
}

// Label says in a word or two what it was found in.
func (h Hit) Label() string {
	if h.Rewound {
		return "rewound " + string(h.Kind)
	}
	return string(h.Kind)
}

// HitKind is what a [Hit] was found in.
type HitKind string

// The kinds of hit.
const (
	HitPrompt   HitKind = "prompt" // A prompt, or steering.
	HitAnswer   HitKind = "answer"
	HitThinking HitKind = "thinking"
	HitRead     HitKind = "read"
	HitEdit     HitKind = "edit"
	HitCommand  HitKind = "command"
	HitSearch   HitKind = "search"
	HitFetch    HitKind = "fetch"
	HitSubagent HitKind = "subagent"
	HitTool     HitKind = "tool" // A call of any other tool.
	HitPlan     HitKind = "plan"
	HitGate     HitKind = "gate" // The output of a failed gate, as a repair was given it.
	HitNote     HitKind = "note" // Anything else, such as a title.
)

// Hits are a page of a search's results.
type Hits struct {
	Hits       []Hit  `json:"hits"`                 // The most recently active session first, and in it the latest event.
	NextCursor string `json:"nextCursor,omitempty"` // Set if there are more.
	Incomplete bool   `json:"incomplete,omitzero"`  // Some history has yet to be indexed; sync waits for that.
	Notice     string `json:"notice,omitempty"`     // Something to tell the user.
}

// Progress is how far the indexing of a large amount of history has come.
type Progress struct {
	Done  int64 `json:"done"`  // Bytes that have been indexed.
	Total int64 `json:"total"` // Bytes in all, or 0 once it has ended.
}

// Imported says what became of the files of an import.
type Imported struct {
	Sessions []transcript.Session `json:"sessions"` // Those that are new.
	Skipped  []Skipped            `json:"skipped"`  // The files that gave none.
}

// Skipped is a file that was not imported.
type Skipped struct {
	Path   string `json:"path"`   // The file.
	Reason string `json:"reason"` // Why.
}

// ForkOptions say where a fork branches, and how it differs from its original.
type ForkOptions struct {
	AtSeq        int64           `json:"atSeq,omitzero"`         // Keeps the events up to this one, and the rest of its turn. By default all.
	Turns        int             `json:"turns,omitzero"`         // Instead, keeps this many turns, not counting those that are rewound.
	Agent        string          `json:"agent,omitempty"`        // By default the original's.
	Mode         transcript.Mode `json:"mode,omitempty"`         // By default the original's.
	Cwd          string          `json:"cwd,omitempty"`          // By default the original's.
	Instructions string          `json:"instructions,omitempty"` // They replace the original's.
	Worktree     bool            `json:"worktree,omitzero"`      // The fork gets a git worktree of its own, with the files as they are now. That of a session in a worktree always does.
}

// A Handover says how to write a conversation as a new session of an agent's own.
type Handover struct {
	Cwd        string `json:"cwd,omitempty"`        // For an agent's format: its workspace. By default the session's or, if that is gone, the client's.
	Model      string `json:"model,omitempty"`      // For an agent's format: the model to resume with.
	Effort     string `json:"effort,omitempty"`     // For an agent's format: the effort to resume with.
	MultiAgent string `json:"multiAgent,omitempty"` // For Codex: its multi_agent_version. By default it follows the user's configuration.
	AsText     bool   `json:"asText,omitzero"`      // For an agent's format: fold tool calls into text.
	DryRun     bool   `json:"dryRun,omitzero"`      // For an agent's format: only report what would be carried.
}
