// Package agent is the interface between a session and the program that does
// its work. Each sub-package adapts one protocol to it.
//
// The session alone owns turns, the queue and remembered approvals. An adapter
// translates: it reports what the agent does, and passes on what the session
// decides, which is never more than "allow once".
package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

// A Driver runs the agents of one protocol.
type Driver interface {
	Traits() Traits
	// Open starts an agent and returns once it can take a prompt. ctx bounds
	// only the start. If Open fails, no process is left.
	Open(ctx context.Context, launch Launch, options Options, host Host) (Agent, error)
	// Inspect asks the program what it offers, with no model call.
	Inspect(ctx context.Context, launch Launch) (Report, error)
}

// A Family is a [Driver] of a protocol that different programs speak.
type Family interface {
	// Known returns the commands of the programs that need no configuration, by agent name.
	Known() map[string][]string
	// Member returns the driver of one configured agent.
	Member(name string, command []string) Driver
}

// An Agent is one conversation in one process. Its methods may be called
// concurrently, and wait only for the agent to acknowledge.
type Agent interface {
	// Prompt begins a turn. Unless it fails, [Host.EndTurn] or [Host.Exited] follows.
	Prompt(ctx context.Context, p Prompt) error
	// Steer adds a text and its attachments to the running turn.
	Steer(ctx context.Context, p Prompt) error
	// Interrupt ends the running turn and its commands, but not background calls.
	Interrupt(ctx context.Context) error
	// StopCall ends one background call.
	StopCall(ctx context.Context, callID string) error
	// Configure applies settings, at the latest from the next turn on.
	Configure(ctx context.Context, settings transcript.Settings) error
	// Version returns that of the program, or "" if it has not said.
	Version() string
	// Close ends the agent and all that it started, and waits for that.
	Close()
}

// A Vetter is an [Agent] whose model may be unable to take what its [Traits] allow.
type Vetter interface {
	// Vet says why the model cannot be steered with p, before that is recorded as said.
	Vet(p Prompt) error
}

var (
	// ErrConversationLost is from Open: the agent no longer has Options.NativeID.
	ErrConversationLost = errors.New("the agent has lost this conversation")
	// ErrNeedsRestart is from Configure: only a new process can take these settings.
	ErrNeedsRestart = errors.New("the agent must restart to apply these settings")
)

// A Host is the session as its agent sees it. Its methods take effect in the
// order of their calls, and never wait for the user. An adapter may hold its
// own lock while it calls them.
type Host interface {
	// Emit records something that happened, in a subagent if parentCallID is set.
	// Repeating a tool.started, or completing a call that is not open, has no effect.
	Emit(parentCallID string, p transcript.Payload)
	// Stream appends to the live text of an item.
	Stream(parentCallID, itemID string, kind transcript.DeltaKind, text string)
	// Bind reports the agent's id for the conversation, and its own file.
	Bind(nativeID, path string)
	// UseModel reports the model that the main agent works with, if that is known.
	UseModel(name string)
	// ReportWindows passes on how much of the user's subscription is used.
	ReportWindows(windows []transcript.Window)
	// BeginTurn reports a turn that nobody prompted.
	BeginTurn()
	// EndTurn ends the turn of a prompt, or an unprompted one if turnID is empty.
	EndTurn(turnID string, status transcript.TurnStatus, failure *transcript.Failure)
	// Claim durably records a call for which the agent is waiting. The call must
	// not run if there is an error, which is worded for the model. With gate, it
	// must be put to Ask even if the agent's own rules would allow it; without, it
	// is put to Ask for the hooks only.
	Claim(parentCallID string, call transcript.ToolStarted) (gate bool, err error)
	// Ask puts a request to the policy and then to the user. reply is called at
	// most once, on a goroutine of its own. withdraw takes the request back.
	Ask(r Request, reply func(Reply)) (withdraw func())
	// Excuse reports that an open call runs by the agent's own rules. Any other edit or
	// command that runs before Ask has allowed it stops the agent, unless it needed nobody's answer.
	Excuse(callID string)
	// Unsaved returns a file as the user sees it, if an editor has unsaved changes to it.
	Unsaved(path string) (text string, ok bool)
	// Diagnostics returns the errors that editors have found in the files as they are now, a line each.
	Diagnostics() []string
	// Forbidden returns a test for the calls that the present deny rules match, and the commands
	// that have a denied file in their reach. It records nothing.
	Forbidden() func(transcript.ToolStarted) bool
	// HasDenials reports whether any deny rule is in force.
	HasDenials() bool
	// History returns the conversation, with the running turn as far as it has
	// come, cut to a number of tokens as [handover.History] cuts it.
	History(tokens int64) ([]transcript.Item, error)
	// Exited reports that the process has ended. It is the last call.
	Exited(cause error)
}

// A Request is something that the agent waits for.
type Request struct {
	Kind         transcript.ApprovalKind
	ParentCallID string
	Call         transcript.ToolStarted // Required for a tool. Ask claims it.
	Diff         string
	Reason       string
	Plan         string
	Questions    []transcript.Question
	// HooksOnly is for a call that Claim did not gate. Only hooks may deny it, and
	// if they do not, it is left to the agent's own rules.
	HooksOnly bool
	// HowToLeave, if set, denies a command that its sandbox is sure to block, where the user would
	// otherwise be asked about it in vain. It tells the model how to ask to leave the sandbox.
	HowToLeave string
	// Dialog names the program that shows a dialog of its own for this. The hooks have seen the call already.
	// With DialogOnly, no answer but that of a rule can reach the program, and only at once.
	Dialog     string
	DialogOnly bool
}

// A Reply answers a [Request].
type Reply struct {
	Allow   bool
	Reason  string              // With a denial, for the model.
	Mode    transcript.Mode     // The mode into which a plan was accepted.
	Answers map[string][]string // By question id.
}

// Launch says which program to run, where, and for whom.
type Launch struct {
	Config      config.Agent
	Wrapper     []string
	Cwd         string
	Env         environ.Env
	Store       string   // The folder of threadls's store.
	Owner       string   // See [proc.Spec].
	Servers     []Server // Of MCP, sorted by name.
	Trusted     bool     // The agent may load the project's own settings.
	ProjectDirs []string // The folders to which Trusted applies.
}

// A Server is an MCP server that the agent is to use: a program, or else an address.
// Its Env and Headers may hold secrets, so they must stay off command lines.
type Server struct {
	Name    string
	Command []string // The program is absolute, if it was found.
	Env     map[string]string
	URL     string // Of streamable HTTP.
	Headers map[string]string
	Timeout time.Duration // For one call.
}

// Spec returns the command that runs the program with the given arguments.
func (l Launch) Spec(args ...string) proc.Spec {
	return proc.Spec{Argv: slices.Concat(l.Wrapper, l.Config.Command, args), Dir: l.Cwd, Env: l.Env, Owner: l.Owner}
}

// Options describe the conversation to open.
type Options struct {
	NativeID     string // The conversation to resume, or "" for a new one.
	NativePath   string // Its file, as last given to [Host.Bind] or found on the disk.
	Settings     transcript.Settings
	Instructions string
	// History is the conversation so far, for a driver that is no [Importer], as
	// [handover.History] returns it. It is set if the agent does not have that
	// yet, and is given again at the next launch until the agent calls [Host.Bind].
	History []transcript.Item
}

// Traits are what is known of a protocol without running anything.
type Traits struct {
	Title       string // The product's name.
	InstallHint string // Empty if there is no program to install, or for an unknown member of a [Family].

	// Native is set if it needs no configuration: its agent and its program are named as its protocol is.
	Native bool
	// Forgetful is set if it keeps no conversation. Each launch then gets the history, and it binds no id.
	Forgetful bool

	// KeepsFailedPrompts is set if its model hears a prompt again after a call for that has failed.
	KeepsFailedPrompts bool
	// MayKeepFailedPrompts is set if that is not known, or depends on what has failed.
	MayKeepFailedPrompts bool
	// ReportsLastCallOnly is set if a version tells only what a turn's last model call has used. Its own file has the rest.
	ReportsLastCallOnly bool
	// Metered is set if it reports usage after each model call, so that it can be held to a budget.
	Metered bool

	Steer          bool
	Images         bool
	MCP            bool                       // It uses [Launch.Servers].
	CompactCommand string                     // The prompt that compacts the context, if any.
	TerminalOnly   []string                   // Slash commands that work only in the agent's own terminal program.
	MaxPromptChars int                        // A limit below ours, if any.
	Modes          map[transcript.Mode]string // How each supported mode is enforced.
	Lacks          map[transcript.Mode]string // Why it cannot keep a mode that a user may expect of it.
	HidesCalls     []transcript.Mode          // The modes in which it may run a call that no deny rule has seen.
	Tools          []string

	LoginEnv            []string // Prefixes of the variables that decide who pays.
	ProjectSettings     []string // Files and folders with which a project can make the agent run things.
	ProjectInstructions []string // Files with which a project instructs the model.

	// ResumeArgs make the program continue a conversation in a terminal. Nil if it cannot.
	ResumeArgs func(nativeID string) []string
}

// A Report is what an installed program says of itself.
type Report struct {
	Version  string
	LoggedIn bool
	Login    string   // Who would pay.
	Warnings []string // Each says what to do.
	NoImages bool     // It takes none, whatever [Traits] say.
	Models   []Model
	Commands []Command
}

// SetDefaultModel marks the model that the agent's own configuration names, if it names one, and lists it if need be.
func (r *Report) SetDefaultModel(id string) {
	if id == "" {
		return
	}
	if !slices.ContainsFunc(r.Models, func(m Model) bool { return m.ID == id }) {
		r.Models = slices.Insert(r.Models, 0, Model{ID: id, Name: id})
	}
	for i, m := range r.Models {
		r.Models[i].Default = m.ID == id
	}
}

// A Model is one that an agent offers.
type Model struct {
	ID      string
	Name    string
	Default bool
	Efforts []string
}

// A Command is a slash command or skill.
type Command struct {
	Name        string
	Description string
}
