package transcript

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/text"
)

// A Session is the present state of a conversation.
type Session struct {
	ID        string    `json:"id"`        // A UUIDv7, or the id that an agent gave it.
	Agent     string    `json:"agent"`     // The agent's name in the configuration.
	Cwd       string    `json:"cwd"`       // The workspace.
	Title     string    `json:"title"`     // The first prompt, until it is renamed.
	Status    Status    `json:"status"`    // What it is doing.
	CreatedAt time.Time `json:"createdAt"` // The time of the first event.
	UpdatedAt time.Time `json:"updatedAt"` // The time of the last event, other than workspace.moved or agent.detached.
	LastSeq   int64     `json:"lastSeq"`   // The seq of the last event.
	Epoch     int       `json:"epoch"`     // Changes whenever an existing seq may mean something else.
	Settings
	ModelInUse   string              `json:"modelInUse,omitempty"`   // The model that its agent really uses, where known, even if model is not set.
	NativeID     string              `json:"nativeId,omitempty"`     // The agent's own id for the conversation.
	TurnID       string              `json:"turnId,omitempty"`       // The running turn.
	LastTurn     TurnStatus          `json:"lastTurn,omitempty"`     // How the latest turn ended.
	External     bool                `json:"external,omitzero"`      // The latest turn was begun in another program, such as the agent's own terminal UI.
	Failure      *Failure            `json:"failure,omitempty"`      // Why that turn did not complete, until the next begins.
	ResumesAt    time.Time           `json:"resumesAt,omitzero"`     // Set while it waits for a usage limit to reset.
	Verification Verdict             `json:"verification,omitempty"` // The worst result of the gates, in the latest turn that ran any.
	Totals       Totals              `json:"totals"`                 // Sums over all turns.
	Cost         string              `json:"cost,omitempty"`         // The agent's estimate for all turns, as people read it: "$0.42" or "under $0.01".
	Context      Context             `json:"context,omitzero"`       // How full the model's context is.
	Queue        []Queued            `json:"queue"`                  // Prompts that have not started.
	Approvals    []ApprovalRequested `json:"approvals"`              // What waits for the user.
	Background   []BackgroundCall    `json:"background"`             // Commands and subagents that run on their own.
	Preset       string              `json:"preset,omitempty"`       // The one that it was started with.
	Labels       []Label             `json:"labels,omitempty"`       // The status texts that hooks and extensions have set.
	Workflow     *Run                `json:"workflow,omitempty"`     // Set if it is a run of one.
	File         string              `json:"file,omitempty"`         // Set for a session that is read from this file of an agent's, until a change copies it into the store.
	ParentID     string              `json:"parentId,omitempty"`     // The session whose subagent, delegate or step this is.
	Subagents    int                 `json:"subagents,omitzero"`     // How many sessions have this one as their parent. Only list counts them.
	ForkedFrom   string              `json:"forkedFrom,omitempty"`   // The session of which this began as a copy.
	Archived     *Archived           `json:"archived,omitempty"`     // Set in a list of the archive. Such a session must be pulled before any other command can use it.
	Pulled       *Pull               `json:"pulled,omitempty"`       // Set if it began as a copy of a session in the archive.
	Worktree     *Worktree           `json:"worktree,omitempty"`     // Set if its cwd is in a worktree of its own.
	Attempt      *Attempt            `json:"attempt,omitempty"`      // Set if it is one of several at the same prompt.
	Rewinds      []Rewind            `json:"rewinds,omitempty"`      // Those in force. A chat leaves out what they take back.
	ReviewSeq    int64               `json:"reviewSeq,omitzero"`     // Its last event that bears on what changes returns. Ask again when that differs.
	Comments     int                 `json:"comments,omitzero"`      // How many review comments have not been sent yet.
	Attached     *Terminal           `json:"attached,omitempty"`     // Set while it is open in its agent's own terminal program, which reports to threadls.
	Error        string              `json:"error,omitempty"`        // Why the session cannot be read or written.
}

// A Terminal is the agent's own terminal program that has a session open.
type Terminal struct {
	Program string `json:"program"` // Its name for people.
	Prompts bool   `json:"prompts"` // It takes prompts from other clients.
	Steers  bool   `json:"steers"`  // It also takes steering and interrupts.
}

// Lingering returns what to add, in brackets, to saying that the program has a conversation open, since the user may have quit it.
func (t Terminal) Lingering() string {
	if t.Steers { // It runs in a server, through which it is steered.
		return " (and for about a minute after you quit)"
	}
	return ""
}

// A Label is a status text for editors to show beside a session. It is not stored.
type Label struct {
	Name string `json:"name"` // Who set it.
	Text string `json:"text"` // One short line.
}

// Status is what a session is doing.
type Status string

// The states of a session.
const (
	StatusIdle       Status = "idle"
	StatusRunning    Status = "running"
	StatusWaiting    Status = "waiting"    // For the user's answer.
	StatusBackground Status = "background" // No turn runs, but a background call does.
	StatusPaused     Status = "paused"     // It goes on by itself once a usage limit resets.
	StatusReleased   Status = "released"   // Open in the agent's own terminal program.
	StatusBroken     Status = "broken"     // Its log cannot be read or written.
	StatusDeleted    Status = "deleted"
)

// Settings are the choices that can change during a session.
type Settings struct {
	Model  string `json:"model,omitempty"`  // The model, if not the agent's default.
	Effort string `json:"effort,omitempty"` // The reasoning effort, if not the model's default.
	Mode   Mode   `json:"mode,omitempty"`   // What the agent may do unasked.
}

// Mode says what an agent may do without asking.
type Mode string

// The modes.
const (
	ModeReadOnly Mode = "read-only"
	ModePlan     Mode = "plan"
	ModeAsk      Mode = "ask"
	ModeEdits    Mode = "edits"
	ModeFull     Mode = "full"
	ModeNative   Mode = "native"
)

// Modes returns every mode.
func Modes() []Mode { return []Mode{ModeReadOnly, ModePlan, ModeAsk, ModeEdits, ModeFull, ModeNative} }

// Check fails for a mode that is set and unknown.
func (m Mode) Check() error {
	if m == "" || slices.Contains(Modes(), m) {
		return nil
	}
	return fmt.Errorf("there is no mode %q; the modes are: %s", string(m), text.List(Modes()))
}

// Totals sum up a session.
type Totals struct {
	Turns     int   `json:"turns"`     // Turns started.
	ToolCalls int   `json:"toolCalls"` // Calls started, those of subagents included.
	Errors    int   `json:"errors"`    // Failed turns and failed calls.
	Usage     Usage `json:"usage"`     // Tokens and cost.
}

// Usage is what model calls consumed.
type Usage struct {
	InputTokens          int64   `json:"inputTokens"`                   // All input, cached or not.
	CachedInputTokens    int64   `json:"cachedInputTokens"`             // The part of the input that was read from a cache.
	CacheWriteTokens     int64   `json:"cacheWriteTokens,omitzero"`     // The part of the input that was written to a cache.
	HourCacheWriteTokens int64   `json:"hourCacheWriteTokens,omitzero"` // The part of those that is kept for an hour, which costs more.
	OutputTokens         int64   `json:"outputTokens"`                  // All output, reasoning included.
	CostUSD              float64 `json:"costUsd,omitzero"`              // The agent's own estimate, where it gives one.
}

// Add returns the sum of u and v. Its cost stays finite, since JSON has no infinity.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		InputTokens:          u.InputTokens + v.InputTokens,
		CachedInputTokens:    u.CachedInputTokens + v.CachedInputTokens,
		CacheWriteTokens:     u.CacheWriteTokens + v.CacheWriteTokens,
		HourCacheWriteTokens: u.HourCacheWriteTokens + v.HourCacheWriteTokens,
		OutputTokens:         u.OutputTokens + v.OutputTokens,
		CostUSD:              max(-math.MaxFloat64, min(u.CostUSD+v.CostUSD, math.MaxFloat64)),
	}
}

// Beyond returns the tokens of u that exceed those of v, with the cost of u.
func (u Usage) Beyond(v Usage) Usage {
	return Usage{
		InputTokens:          max(0, u.InputTokens-v.InputTokens),
		CachedInputTokens:    max(0, u.CachedInputTokens-v.CachedInputTokens),
		CacheWriteTokens:     max(0, u.CacheWriteTokens-v.CacheWriteTokens),
		HourCacheWriteTokens: max(0, u.HourCacheWriteTokens-v.HourCacheWriteTokens),
		OutputTokens:         max(0, u.OutputTokens-v.OutputTokens),
		CostUSD:              u.CostUSD,
	}
}

// Context is how full the model's context is.
type Context struct {
	Tokens int64 `json:"tokens"`          // In use after the latest model call.
	Window int64 `json:"window,omitzero"` // The capacity, where known.
}

// Queued is a prompt that has not started.
type Queued struct {
	TurnID    string    `json:"turnId"`             // The turn that it will become.
	Seq       int64     `json:"seq"`                // Its prompt.queued event, which has the whole prompt.
	Title     string    `json:"title"`              // The start of the prompt.
	Held      bool      `json:"held"`               // It waits for the resume command.
	Retry     bool      `json:"retry,omitzero"`     // It goes on with the task of the latest turn, and has no text of the user's.
	NotBefore time.Time `json:"notBefore,omitzero"` // It waits until then, and so do those behind it.
}

// A BackgroundCall is a command or subagent that may outlive its turn.
type BackgroundCall struct {
	CallID string   `json:"callId"` // For the stopCall command.
	Kind   ToolKind `json:"kind"`   // As in tool.started.
	Title  string   `json:"title"`  // As in tool.started.
}

// SessionCreated is the first event of every session.
type SessionCreated struct {
	Agent   string `json:"agent"`   // The agent's name in the configuration.
	Cwd     string `json:"cwd"`     // The workspace.
	Project string `json:"project"` // The same for every folder and worktree of one repository.
	Settings
	Instructions string   `json:"instructions,omitempty"` // Added to the agent's own.
	Preset       string   `json:"preset,omitempty"`       // The one that it was started with.
	Rules        []Rule   `json:"rules,omitempty"`        // Those of its preset, and the deny rules of its parent's.
	ParentID     string   `json:"parentId,omitempty"`     // The session that delegated to it, or whose step it is.
	Depth        int      `json:"depth,omitzero"`         // How many delegations lead to it.
	Attempt      *Attempt `json:"attempt,omitempty"`      // Its place among several at the same prompt.
	Overflow
}

// SessionConfigured gives the agent and the settings that hold from now on.
type SessionConfigured struct {
	Agent string `json:"agent"` // The agent's name in the configuration.
	Settings
}

// SessionRenamed sets the title.
type SessionRenamed struct {
	Title string `json:"title"` // The new title.
}

// SessionRewound takes back the events between toSeq and itself. The log keeps
// them, and the conversation leaves them out.
type SessionRewound struct {
	ToSeq int64 `json:"toSeq"` // The last event that stands.
}

// SessionForked follows the events that were copied from another session. The
// copy has none of that session's agents, queue or remembered rules.
type SessionForked struct {
	From         string `json:"from"`                   // The other session's id.
	Cwd          string `json:"cwd"`                    // The workspace from now on.
	Project      string `json:"project"`                // As in session.created.
	Instructions string `json:"instructions,omitempty"` // If set, they replace the earlier ones.
	Copied       bool   `json:"copied,omitzero"`        // Its workspace is a copy of the other's, so the checkpoints hold there too.
}

// SessionImported follows the events that were read from a file. Like a fork,
// the session keeps no agent, queue or rule from them.
type SessionImported struct {
	Path     string `json:"path"`               // The file.
	Project  string `json:"project"`            // As in session.created.
	ParentID string `json:"parentId,omitempty"` // The session whose subagent this is.
	Pulled   *Pull  `json:"pulled,omitempty"`   // Set if the events come from the archive, and not from a file.
}

// A Pull says where in the archive a session's first events come from.
type Pull struct {
	Archived
	SessionID string    `json:"sessionId"` // Its id there.
	Seq       int64     `json:"seq"`       // The last event that the archive had.
	Turns     int       `json:"turns"`     // How many turns those are.
	At        time.Time `json:"at"`        // When it was pulled.
	Cwd       string    `json:"cwd"`       // The workspace from then on. It is empty if the project has no known clone here.
}

// Archived is a session's place in the archive.
type Archived struct {
	Key     int64  `json:"key"`     // For pullArchive. Several machines may have pushed a session of one id.
	User    string `json:"user"`    // The role in PostgreSQL that has pushed it.
	Machine string `json:"machine"` // The machine that has pushed it.
	Project string `json:"project"` // Its repository's remote, as in github.com/acme/shop.
}

// String names who has pushed it, as in "dev@laptop".
func (a Archived) String() string { return text.Line(a.User, 40) + "@" + text.Line(a.Machine, 40) }

// AgentBound records an id under which an agent keeps the conversation.
type AgentBound struct {
	Agent    string  `json:"agent"`            // The agent's name in the configuration.
	Protocol string  `json:"protocol"`         // Its protocol, which is also the format of its file.
	NativeID string  `json:"nativeId"`         // The agent's own id.
	Path     string  `json:"path,omitempty"`   // The agent's own history file.
	Report   *Report `json:"report,omitempty"` // Set if the conversation so far was handed over to it.
}

// AgentUnbound says that the agent's own conversation no longer matches the
// session. The next prompt hands the conversation over anew.
type AgentUnbound struct {
	Reason UnboundReason `json:"reason"` // Why.
}

// UnboundReason is why a conversation must be handed over.
type UnboundReason string

// The reasons for a hand-over.
const (
	UnboundSwitched  UnboundReason = "switched"  // The session moved to another agent.
	UnboundLost      UnboundReason = "lost"      // The agent no longer has the conversation.
	UnboundOvertaken UnboundReason = "overtaken" // Turns were added in an agent that had it earlier.
	UnboundRewound   UnboundReason = "rewound"   // The conversation was rewound, or that was undone.
	UnboundRejected  UnboundReason = "rejected"  // The model service refused the history, so calls go as text from now on.
)

// AgentAttached says that the agent's own terminal program has opened the conversation, and
// reports to threadls. The session's mode is native until agent.detached.
type AgentAttached struct {
	Protocol string `json:"protocol"`         // As in agent.bound.
	NativeID string `json:"nativeId"`         // Likewise.
	Program  string `json:"program"`          // Its name for people.
	PID      int    `json:"pid,omitzero"`     // The id of its process, if that is known.
	Started  int64  `json:"started,omitzero"` // When that began, in a unit of the system's.
	Offset   int64  `json:"offset,omitzero"`  // From which byte the agent's own file is followed.
}

// AgentDetached says that the agent's own terminal program has closed the conversation.
type AgentDetached struct{}

// AgentRaw is a message that an adapter does not know. Only the first few of
// each kind are kept.
type AgentRaw struct {
	Kind string `json:"kind"` // The agent's name for it.
	Text string `json:"text"` // Its first 4 KiB.
}

// Notice is something that threadls or the agent wants the user to know.
type Notice struct {
	Text string `json:"text"` // One or two sentences.
}

func (SessionCreated) EventType() string { return "session.created" }

func (SessionConfigured) EventType() string { return "session.configured" }

func (SessionRenamed) EventType() string { return "session.renamed" }

func (AgentBound) EventType() string { return "agent.bound" }

func (AgentUnbound) EventType() string { return "agent.unbound" }

func (AgentAttached) EventType() string { return "agent.attached" }

func (AgentDetached) EventType() string { return "agent.detached" }

func (SessionForked) EventType() string { return "session.forked" }

func (SessionImported) EventType() string { return "session.imported" }

func (AgentRaw) EventType() string { return "agent.raw" }

func (Notice) EventType() string { return "notice" }

func (SessionRewound) EventType() string { return "session.rewound" }
