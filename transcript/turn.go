package transcript

import (
	"bytes"
	"cmp"
	"math"
	"strings"
	"time"
	"unicode/utf8"
)

// ImageType returns the media type of an image that models and browsers take, and otherwise nothing.
func (a Attachment) ImageType() string {
	if a.Type != AttachImage || len(a.Data) == 0 {
		return ""
	}
	declared := ""
	for _, format := range [][2]string{{"image/png", "\x89PNG"}, {"image/jpeg", "\xff\xd8\xff"}, {"image/gif", "GIF8"}, {"image/webp", "RIFF"}} {
		if bytes.HasPrefix(a.Data, []byte(format[1])) {
			return format[0]
		}
		if a.MimeType == format[0] {
			declared = a.MimeType
		}
	}
	return declared
}

// IsText reports whether it has data that can be shown as text.
func (a Attachment) IsText() bool {
	return a.Type != AttachImage && len(a.Data) > 0 && (utf8.Valid(a.Data) || bytes.IndexByte(a.Data, 0) < 0)
}

// Input is what a user asks for in one turn.
type Input struct {
	Prompt      string       `json:"prompt"`               // What the user typed.
	Attachments []Attachment `json:"attachments"`          // What came with it.
	Literal     bool         `json:"literal,omitzero"`     // The user typed none of the prompt, so it is no command, however it begins.
	Mentions    bool         `json:"mentions,omitzero"`    // The files that the user named as @path are attached.
	QuotedBytes int          `json:"quotedBytes,omitzero"` // How much of the prompt's end the user did not type.
	RequestID   string       `json:"requestId,omitempty"`  // The client's key against sending twice.
	TimeoutMs   int64        `json:"timeoutMs,omitzero"`   // The turn's time limit.
	Budget
}

// Request returns the prompt without the list of open files that Codex's editor extension puts before it.
func (in Input) Request() string {
	if strings.HasPrefix(in.Prompt, "# Context from my IDE setup:") || strings.HasPrefix(strings.TrimSpace(in.Prompt), "# Files mentioned by the user:") {
		parts := strings.Split(in.Prompt, "## My request for Codex:") // A selection may have those words too.
		return parts[len(parts)-1]
	}
	return in.Prompt
}

// Timeout returns the time limit, or 0.
func (in Input) Timeout() time.Duration {
	return time.Duration(min(in.TimeoutMs, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// Typed splits the prompt into what the user typed, and what follows that.
func (in Input) Typed() (typed, quoted string) {
	end := len(in.Prompt) - min(max(0, in.QuotedBytes), len(in.Prompt))
	return in.Prompt[:end], in.Prompt[end:]
}

// An Attachment is a file, selection or image as it was when it was sent.
type Attachment struct {
	Type      AttachmentType `json:"type"`               // What it is.
	Path      string         `json:"path,omitempty"`     // Where it came from.
	StartLine int            `json:"startLine,omitzero"` // The first line of a selection, from 1.
	EndLine   int            `json:"endLine,omitzero"`   // The last line of a selection.
	MimeType  string         `json:"mimeType,omitempty"` // The type of an image.
	NamedBy   Naming         `json:"namedBy,omitempty"`  // Set if threadls reads it from its path. Otherwise the client gave the content.
	Blob      Blob           `json:"blob,omitzero"`      // The content. A whole file that threadls reads has none while its prompt is queued.
	Data      []byte         `json:"data,omitempty"`     // The content, in an export. Events have only the blob.
}

// AttachmentType is the kind of an attachment.
type AttachmentType string

// The kinds of attachment.
const (
	AttachFile      AttachmentType = "file"
	AttachSelection AttachmentType = "selection"
	AttachImage     AttachmentType = "image"
)

// Naming is how a user has named a file to attach.
type Naming string

// The ways to name a file.
const (
	NamedByMention Naming = "mention" // As @path in the text.
	NamedByPath    Naming = "path"    // As an attachment with neither text nor data.
)

// ReadAtStart reports whether a queued prompt gets it as it is when the turn starts.
// A selection is read at once, since after an edit its line numbers would mean other code.
func (a Attachment) ReadAtStart() bool { return a.NamedBy != "" && a.StartLine == 0 }

// PromptQueued stores a prompt that arrived while the session was busy. A retry goes to the front of the queue, in place of any with its turn's id.
type PromptQueued struct {
	Input
	Starting  bool      `json:"starting,omitzero"`  // It waits only for its hooks, so do not show it as queued.
	Origin    Origin    `json:"origin,omitempty"`   // Who sent it, if not the user.
	NotBefore time.Time `json:"notBefore,omitzero"` // It waits until then, for a usage limit to reset.
	Overflow
}

// PromptWithdrawn takes the event's turn out of the queue.
type PromptWithdrawn struct{}

// QueueHeld keeps all queued prompts from starting until the user resumes them.
type QueueHeld struct {
	Reason string `json:"reason"` // What happened.
}

// QueueResumed lets held prompts start again.
type QueueResumed struct {
	TurnIDs []string `json:"turnIds,omitempty"` // If set, only these.
}

// TurnStarted opens a turn.
type TurnStarted struct {
	Input
	Sent     string `json:"sent,omitempty"`    // What the agent was given instead of prompt, if a skill or a hook changed that.
	Origin   Origin `json:"origin"`            // Who began it.
	Withheld bool   `json:"withheld,omitzero"` // It ended before its hooks had let the prompt pass, so no agent is ever given that.
	External bool   `json:"external,omitzero"` // It was begun in another program. It has checkpoints only if that was attached.
	Overflow
}

// Origin is who began a turn.
type Origin string

// The origins of a turn.
const (
	OriginUser     Origin = "user"
	OriginAgent    Origin = "agent"
	OriginRepair   Origin = "repair"   // A gate failed.
	OriginRetry    Origin = "retry"    // It goes on with the task of a turn that did not complete.
	OriginDelegate Origin = "delegate" // The agent of the parent session, or an agent's process.
	OriginWorkflow Origin = "workflow" // A run of a workflow, or one of its steps.
)

// Streamed is text that may have arrived as deltas first.
type Streamed struct {
	ItemID    string `json:"itemId"`             // As in its deltas.
	Text      string `json:"text"`               // The whole text.
	Partial   bool   `json:"partial,omitzero"`   // It was cut short.
	Discarded bool   `json:"discarded,omitzero"` // The agent took it back; remove it.
}

// MessageCompleted is an answer, a user's steering, or a note from threadls to the agent.
type MessageCompleted struct {
	Streamed
	Role        Role         `json:"role"`                  // Who speaks.
	Attachments []Attachment `json:"attachments,omitempty"` // What came with a user's steering.
	CallIDs     []string     `json:"callIds,omitempty"`     // The calls of unknown outcome that a note tells the agent about.
	Overflow
}

// Shown reports whether it belongs in the conversation. Steering needs no text for that.
func (m MessageCompleted) Shown() bool { return m.Streamed.Shown() || len(m.Attachments) > 0 }

// Role is who speaks.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleDeveloper Role = "developer" // Scaffolding that no person typed.
)

// ThinkingCompleted is the model's reasoning, or its summary.
type ThinkingCompleted struct {
	Streamed
	Overflow
}

// AnswerSigned precedes an answer of the built-in agent's model, and holds the reasoning that its service wants back.
type AnswerSigned struct {
	Service string   `json:"service"` // The API, the host and the model. No other is given it.
	Parts   string   `json:"parts"`   // As the service has sent them, in part encrypted.
	CallIDs []string `json:"callIds"` // The calls of the answer.
	Overflow
}

// PlanUpdated replaces the agent's to-do list.
type PlanUpdated struct {
	Steps []Step `json:"steps"` // The whole list.
}

// A Step is an entry of a to-do list.
type Step struct {
	Text   string     `json:"text"`   // What to do.
	Status StepStatus `json:"status"` // How far it is.
}

// StepStatus is how far a step is.
type StepStatus string

// The states of a step.
const (
	StepPending    StepStatus = "pending"
	StepInProgress StepStatus = "inProgress"
	StepCompleted  StepStatus = "completed"
	StepFailed     StepStatus = "failed" // Only in a workflow.
)

// UsageUpdated reports model calls.
type UsageUpdated struct {
	Usage   Usage   `json:"usage"`            // What was used since the last such event.
	Context Context `json:"context,omitzero"` // How full the context is now.

	Model     string `json:"model,omitempty"`     // The model that was called, where known.
	Agent     string `json:"agent,omitempty"`     // The agent that called it, if not the session's.
	MessageID string `json:"messageId,omitempty"` // The agent's id for the model's answer, which a copy keeps.
	CallInput int64  `json:"callInput,omitzero"`  // If the event is about one call, all of that call's input. Long calls may cost more.
	Relayed   bool   `json:"relayed,omitzero"`    // Another session has spent it, such as a subagent's, and it counts there.
}

// ContextCompacted says that the agent replaced its history by a summary. The
// log keeps everything.
type ContextCompacted struct {
	Budget int64 `json:"budget,omitzero"` // The tokens to which the log so far was cut, if that took the place of a summary.
}

// AgentRetrying says that a model call failed and will be tried again.
type AgentRetrying struct {
	Attempt int     `json:"attempt"` // Counts from 1.
	Cause   Failure `json:"cause"`   // Why the call failed.
}

// TurnCompleted closes a turn. Every turn has exactly one.
type TurnCompleted struct {
	Status       TurnStatus `json:"status"`                 // How it ended.
	Usage        Usage      `json:"usage"`                  // This turn's.
	Error        *Failure   `json:"error,omitempty"`        // Why it did not complete, unless the user interrupted it.
	Verification Verdict    `json:"verification,omitempty"` // The worst result of its gates, if any ran.
	RepairID     string     `json:"repairId,omitempty"`     // The repair turn that follows at once.
	RetryID      string     `json:"retryId,omitempty"`      // The queued turn that goes on with the task, on another agent or once a usage limit resets.
	Unsent       bool       `json:"unsent,omitzero"`        // It ended before its agent was given the prompt.
}

// Sequel returns the turn that goes on with the same prompt, or "" if its work is over.
func (t TurnCompleted) Sequel() string { return cmp.Or(t.RepairID, t.RetryID) }

// TurnStatus is how a turn ended.
type TurnStatus string

// The ends of a turn.
const (
	TurnDone        TurnStatus = "completed"
	TurnInterrupted TurnStatus = "interrupted"
	TurnFailed      TurnStatus = "failed"
)

// A Failure is why a turn or a model call did not succeed.
type Failure struct {
	Code     FailureCode `json:"code"`              // For programs.
	Message  string      `json:"message"`           // The cause, and what to do.
	Limit    Limit       `json:"limit,omitempty"`   // With OUT_OF_QUOTA: which kind.
	ResetsAt time.Time   `json:"resetsAt,omitzero"` // When that limit ends, if the agent has said.
}

func (f *Failure) Error() string { return f.Message }

// FailureCode is the kind of a [Failure].
type FailureCode string

// The kinds of failure.
const (
	FailAgentUnavailable FailureCode = "AGENT_UNAVAILABLE"
	FailAgentExited      FailureCode = "AGENT_EXITED"
	FailLoggedOut        FailureCode = "LOGGED_OUT"
	FailOutOfQuota       FailureCode = "OUT_OF_QUOTA"
	FailUnreachable      FailureCode = "UNREACHABLE"
	FailContextFull      FailureCode = "CONTEXT_FULL"
	FailRejected         FailureCode = "REJECTED" // The service refused the request as malformed.
	FailModel            FailureCode = "MODEL_ERROR"
	FailUnsupported      FailureCode = "UNSUPPORTED"
	FailSetup            FailureCode = "SETUP_FAILED" // The set-up command of its worktree.
	FailTimeout          FailureCode = "TIMEOUT"
	FailBudget           FailureCode = "OVER_BUDGET"     // The prompt has spent what it may.
	FailStepLimit        FailureCode = "STEP_LIMIT"      // The turn made as many model calls as it may.
	FailHook             FailureCode = "HOOK_FAILED"     // A before_prompt hook refused the prompt, or broke.
	FailWorkflow         FailureCode = "WORKFLOW_FAILED" // A step of a workflow failed.
	FailNotApproved      FailureCode = "NOT_APPROVED"    // A workflow stopped at a pause that was denied.
	FailUnasked          FailureCode = "RAN_UNASKED"     // The agent ran an edit or a command that should have waited for threadls.
	FailDaemonStopped    FailureCode = "DAEMON_STOPPED"
	FailStore            FailureCode = "STORE_FAILED"
)

func (PromptQueued) EventType() string { return "prompt.queued" }

func (PromptWithdrawn) EventType() string { return "prompt.withdrawn" }

func (QueueHeld) EventType() string { return "queue.held" }

func (QueueResumed) EventType() string { return "queue.resumed" }

func (TurnStarted) EventType() string { return "turn.started" }

func (MessageCompleted) EventType() string { return "message.completed" }

func (ThinkingCompleted) EventType() string { return "thinking.completed" }

func (AnswerSigned) EventType() string { return "answer.signed" }

func (PlanUpdated) EventType() string { return "plan.updated" }

func (UsageUpdated) EventType() string { return "usage.updated" }

func (ContextCompacted) EventType() string { return "context.compacted" }

func (AgentRetrying) EventType() string { return "agent.retrying" }

func (TurnCompleted) EventType() string { return "turn.completed" }
