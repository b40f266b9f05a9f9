package command

import (
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// Target names a session.
type Target struct {
	SessionID string `json:"sessionId,omitempty"` // The id, or a unique start or end of it.
}

// Session returns the id, for all the arguments that embed a Target.
func (t Target) Session() string { return t.SessionID }

// Empty is the result of a command that has nothing to say.
type Empty struct{}

// SessionResult holds a session.
type SessionResult struct {
	Session transcript.Session `json:"session"` // Its present state.
}

// StartArgs are the arguments of [Start].
type StartArgs struct {
	ID     string `json:"id,omitempty"`     // A new UUID to give it, for a client that must name it beforehand. It cannot be combined with worktree.
	Agent  string `json:"agent,omitempty"`  // By default the configured one, or else the first that is installed.
	Cwd    string `json:"cwd,omitempty"`    // By default the client's workspace.
	Preset string `json:"preset,omitempty"` // It fills in the agent and the settings that are left out, and adds rules and instructions.
	transcript.Settings
	Instructions string            `json:"instructions,omitempty"` // Added to the agent's own.
	Worktree     bool              `json:"worktree,omitzero"`      // The session gets a git worktree of its own, with the files as they are now.
	Prompt       string            `json:"prompt,omitempty"`       // The first prompt.
	Quoted       string            `json:"quoted,omitempty"`       // For the first prompt.
	Attachments  []wire.Attachment `json:"attachments,omitempty"`  // For the first prompt.
	Mentions     bool              `json:"mentions,omitzero"`      // For the first prompt.
	TimeoutMs    int64             `json:"timeoutMs,omitzero"`     // For the first prompt.
	transcript.Budget
}

// PromptArgs are the arguments of [Prompt].
type PromptArgs struct {
	Target
	Text        string            `json:"text"`                  // At most 2 MiB.
	Quoted      string            `json:"quoted,omitempty"`      // Text that the user did not type, such as piped input. It follows text, and nothing in it is a mention or a command.
	Attachments []wire.Attachment `json:"attachments,omitempty"` // At most 20 MiB each. A file that a deny rule forbids reading gives DENIED.
	Mentions    bool              `json:"mentions,omitzero"`     // Also attach the files that the text names as @path, @path:3-9 or @"a path":3, unless they are attached already. One that looks like a path and names nothing gives a notice.
	RequestID   string            `json:"requestId,omitempty"`   // Repeating one gives the first turnId, even after a restart.
	TimeoutMs   int64             `json:"timeoutMs,omitzero"`    // The turn is interrupted this long after its start. Its gates and its repairs count too.
	transcript.Budget
	NoFork   bool `json:"noFork,omitzero"`   // If another program has the conversation open, give CONFLICT with a loss to put to the user, and make no fork.
	TakeOver bool `json:"takeOver,omitzero"` // If the session is attached to a terminal program that takes no prompts, queue this one until that has closed. Otherwise that gives CONFLICT with data.takeOver, and a loss to put to the user.
}

// CompactArgs are the arguments of [Compact].
type CompactArgs struct {
	Target
	NoFork bool `json:"noFork,omitzero"` // As for prompt.
}

// SteerArgs are the arguments of [Steer].
type SteerArgs struct {
	Target
	Text        string            `json:"text"`                  // The message.
	Attachments []wire.Attachment `json:"attachments,omitempty"` // As for prompt.
	Mentions    bool              `json:"mentions,omitzero"`     // As for prompt.
}

// RetryArgs are those of retry.
type RetryArgs struct {
	Target
	wire.Retry
}

// WithdrawArgs are the arguments of [Withdraw].
type WithdrawArgs struct {
	Target
	TurnID string `json:"turnId"` // What prompt returned.
}

// ConfigureArgs are the arguments of [Configure].
type ConfigureArgs struct {
	Target
	transcript.Settings
}

// StopCallArgs are the arguments of [StopCall].
type StopCallArgs struct {
	Target
	CallID string `json:"callId"` // One of the session's background calls.
}

// ApproveArgs are the arguments of [Approve].
type ApproveArgs struct {
	Target
	ApprovalID string              `json:"approvalId"`       // From approval.requested.
	Decision   transcript.Decision `json:"decision"`         // Any but cancelled.
	Reason     string              `json:"reason,omitempty"` // With a denial, for the agent. It sends a plan back to be reworked.
	Mode       transcript.Mode     `json:"mode,omitempty"`   // For an accepted plan: ask (the default), edits or full.
}

// AnswerArgs are the arguments of [Answer].
type AnswerArgs struct {
	Target
	ApprovalID string              `json:"approvalId"` // From approval.requested.
	Answers    map[string][]string `json:"answers"`    // For each question's id, labels or free text.
}

// RulesResult is the result of [Rules].
type RulesResult struct {
	Rules []wire.Rule `json:"rules"` // Deny rules win, whatever their place.
}

// WithdrawRuleArgs are the arguments of [WithdrawRule].
type WithdrawRuleArgs struct {
	Target
	RuleID string `json:"ruleId"` // From the rules command.
}

// TrustArgs are the arguments of [Trust].
type TrustArgs struct {
	Cwd    string `json:"cwd,omitempty"`   // A folder of the project. By default the client's workspace.
	Revoke bool   `json:"revoke,omitzero"` // Take the trust back.
}

// SubscribeArgs are the arguments of [Subscribe].
type SubscribeArgs struct {
	Target
	AfterSeq *int64 `json:"afterSeq,omitzero"` // The last event that the client has, or 0. By default, from now.
	Epoch    int    `json:"epoch,omitzero"`    // The epoch of that seq. A stale one gives CONFLICT.
}

// HistoryArgs are the arguments of [History].
type HistoryArgs struct {
	Target
	AfterSeq  *int64 `json:"afterSeq,omitzero"`  // Only events after this one.
	BeforeSeq *int64 `json:"beforeSeq,omitzero"` // Only events before this one.
	Epoch     int    `json:"epoch,omitzero"`     // The epoch of those seqs. A stale one gives CONFLICT.
	Limit     int    `json:"limit,omitzero"`     // 512 by default, at most 4096. A page also ends at 4 MiB.
}

// HistoryResult is the result of [History].
type HistoryResult struct {
	Events  []transcript.Event `json:"events"`  // Oldest first.
	HasMore bool               `json:"hasMore"` // With afterSeq, newer events remain; otherwise older ones.
}

// ItemsArgs are the arguments of [Items].
type ItemsArgs struct {
	Target
	view.Range
	Epoch int `json:"epoch,omitzero"` // The epoch of those seqs. A stale one gives CONFLICT.
}

// BlobArgs are the arguments of [Blob].
type BlobArgs struct {
	Target
	ID     string `json:"id"`              // From an event or an item.
	Offset int64  `json:"offset,omitzero"` // In bytes.
	Limit  int64  `json:"limit,omitzero"`  // In bytes: 1 MiB by default, at most 4 MiB.
}

// BlobResult is the result of [Blob].
type BlobResult struct {
	Data    []byte `json:"data"`    // The part. Text is UTF-8, and a part may end inside a character.
	Size    int64  `json:"size"`    // Of the whole blob.
	HasMore bool   `json:"hasMore"` // More follows this part.
}

// ListArgs are the arguments of [List].
type ListArgs struct {
	wire.Filter
	ParentID string `json:"parentId,omitempty"` // Lists this session's subagents, which are otherwise left out.
}

// SyncResult is the result of [Sync].
type SyncResult struct {
	Sessions int    `json:"sessions"`         // How many there are, in all folders.
	Notice   string `json:"notice,omitempty"` // Something to tell the user.
}

// ImportArgs are the arguments of [Import].
type ImportArgs struct {
	Path string `json:"path"` // A file or a folder, absolute or relative to the client's workspace.
}

// ForkArgs are the arguments of [Fork].
type ForkArgs struct {
	Target
	wire.ForkOptions
}

// SwitchAgentArgs are the arguments of [SwitchAgent].
type SwitchAgentArgs struct {
	Target
	Agent string `json:"agent"` // The agent that takes over.
	transcript.Settings
	DryRun bool `json:"dryRun,omitzero"` // Only report what would be carried.
}

// SwitchAgentResult is the result of [SwitchAgent].
type SwitchAgentResult struct {
	Session transcript.Session `json:"session"` // Its present state.
	Report  transcript.Report  `json:"report"`  // What the agent is given.
	Summary string             `json:"summary"` // The report in a sentence or two.
}

// RenameArgs are the arguments of [Rename].
type RenameArgs struct {
	Target
	Title string `json:"title"` // It is made one line of at most 200 characters.
}

// DeleteArgs are the arguments of [Delete] and [RemoveFromArchive].
type DeleteArgs struct {
	SessionID string `json:"sessionId"` // Required: delete never guesses.
}

// DeleteResult is the result of [Delete].
type DeleteResult struct {
	Notice string `json:"notice,omitempty"` // Something to tell the user.
}

// ExportArgs are the arguments of [Export].
type ExportArgs struct {
	Target
	Format    Format `json:"format,omitempty"`   // By default what path ends in, or else markdown.
	Path      string `json:"path,omitempty"`     // A file to write, absolute or relative to the client's workspace. Of an agent's format, it gets a copy.
	Overwrite bool   `json:"overwrite,omitzero"` // Replace the file if it exists.
	Redact    *bool  `json:"redact,omitzero"`    // Hide keys and tokens. By default in Markdown and HTML.
	wire.Handover
}

// Format is a form in which a transcript is exported.
type Format string

// The formats.
const (
	Markdown Format = "markdown"
	HTML     Format = "html"
	JSON     Format = "json"
	Codex    Format = "codex"  // A new session of Codex's own.
	Claude   Format = "claude" // A new session of Claude Code's own.
	Pi       Format = "pi"     // A new session of Pi's own.
)

// ExportResult is the result of [Export].
type ExportResult struct {
	Content       string             `json:"content,omitempty"`       // Without a path.
	Path          string             `json:"path,omitempty"`          // The file that was written.
	Redacted      int                `json:"redacted"`                // How many secrets were hidden.
	ResumeCommand string             `json:"resumeCommand,omitempty"` // For an agent's format: the shell command that continues it.
	Report        *transcript.Report `json:"report,omitempty"`        // For an agent's format: what was carried.
	Summary       string             `json:"summary,omitempty"`       // That report in a sentence or two.
}

// ReleaseResult is the result of [Release].
type ReleaseResult struct {
	Command  []string           `json:"command"`            // To run in a terminal, in the session's cwd.
	HookArgs []string           `json:"hookArgs,omitempty"` // Append these, and the program reports to threadls as a connected one does.
	Session  transcript.Session `json:"session"`            // The session.
}

// CapabilitiesArgs are the arguments of [Capabilities].
type CapabilitiesArgs struct {
	Cwd   string `json:"cwd,omitempty"`   // By default the client's workspace.
	Agent string `json:"agent,omitempty"` // Ask only this agent.
	Brief bool   `json:"brief,omitzero"`  // Start no agent, and leave out what only an agent can tell, such as its login and its models.
}

// CompleteArgs are the arguments of [Complete].
type CompleteArgs struct {
	Word      string `json:"word"`                // What has been typed, from its @ or slash on.
	SessionID string `json:"sessionId,omitempty"` // The session that the prompt is for.
	Cwd       string `json:"cwd,omitempty"`       // Without a session: as for start.
	Agent     string `json:"agent,omitempty"`     // Without a session: as for start.
}

// CompleteResult is the result of [Complete].
type CompleteResult struct {
	Items []wire.Completion `json:"items"` // At most 100, the closest first.
}

// ChatResult is the result of [Chat].
type ChatResult struct {
	Path string `json:"path"` // The chat file.
}

// ActArgs are the arguments of [Act].
type ActArgs struct {
	ID string `json:"id,omitempty"` // From a code action.
}

// Compose is text for a client's own chat.
type Compose struct {
	Text string `json:"text"`          // It names files as mentions.
	Send bool   `json:"send,omitzero"` // It is a whole prompt. Otherwise the user goes on typing.
}

// Files names files.
type Files struct {
	Paths []string `json:"paths"` // Absolute.
}
