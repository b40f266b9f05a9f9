// Package command declares the workspace commands and the notifications of
// threadls. Dispatch, docs/protocol.md, the JSON Schema and the TypeScript types
// all derive from it.
//
// Clients are written against these declarations, so they only ever grow.
package command

//go:generate go run ./internal/gen ../..

import (
	"reflect"
	"slices"

	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
)

// Prefix begins the id of every command.
const Prefix = "threadls."

// The commands. Each takes one JSON object.
var (
	Start     = declare[StartArgs, SessionResult]("start", "Makes a session, subscribes the caller to it from its first event, and sends the prompt, if there is one. That prompt's turn is the session's `turnId`.")
	Prompt    = declare[PromptArgs, session.Turn]("prompt", "Begins a turn, or queues it while the session is busy. It returns once the prompt is on disk. A prompt that begins with `/name` runs one of the agent's commands or skills. If another program has the conversation open, the prompt goes to a new fork, to which the caller is subscribed.")
	Steer     = declare[SteerArgs, Empty]("steer", "Adds a message to the running turn.")
	Interrupt = declare[Target, Empty]("interrupt", "Ends the running turn and holds the queue. An agent that has not obeyed in 5 seconds is killed. Background calls go on.")
	Withdraw  = declare[WithdrawArgs, Empty]("withdraw", "Takes a prompt out of the queue.")
	Resume    = declare[Target, Empty]("resume", "Lets held prompts run. The queue is held after an interrupt, a failed turn, a stop or a restart.")
	Configure = declare[ConfigureArgs, SessionResult]("configure", "Changes the model, the effort or the mode. The mode decides gated calls at once; the agent takes up the rest by its next turn.")
	Compact   = declare[Target, session.Turn]("compact", "Has the agent summarise its context, in a turn of its own.")
	StopCall  = declare[StopCallArgs, Empty]("stopCall", "Ends one background command or subagent.")
	Stop      = declare[Target, Empty]("stop", "Ends the agent and all that it started. The next prompt resumes the conversation.")

	Approve      = declare[ApproveArgs, Empty]("approve", "Answers an approval. The first answer wins; a later one gets `CONFLICT`.")
	Answer       = declare[AnswerArgs, Empty]("answer", "Answers an approval of the kind `question`.")
	Rules        = declare[Target, RulesResult]("rules", "Lists the rules in force for a session, or for the workspace if it has none.")
	WithdrawRule = declare[WithdrawRuleArgs, Empty]("withdrawRule", "Removes a rule that `allowSession` or `allowProject` added.")
	Trust        = declare[TrustArgs, session.Trust]("trust", "Trusts a project's settings as they are now, or revokes that.")

	Subscribe   = declare[SubscribeArgs, SessionResult]("subscribe", "Sends every later event, once and in order, and the live text. They follow the reply, and go on across a restart of the daemon. It replaces the caller's earlier subscription to the session.")
	Unsubscribe = declare[Target, Empty]("unsubscribe", "Ends a subscription. No event of it follows the reply.")
	History     = declare[HistoryArgs, HistoryResult]("history", "Returns a page of events: forwards from `afterSeq`, or else the newest page.")
	Blob        = declare[BlobArgs, BlobResult]("blob", "Returns part of a cut field or an attachment.")
	Get         = declare[Target, SessionResult]("get", "Returns a session with its totals, queue, waiting approvals and background calls.")
	List        = declare[ListArgs, session.Listing]("list", "Lists sessions, the agents' own included, the most recently active first.")
	Rename      = declare[RenameArgs, SessionResult]("rename", "Sets a session's title.")
	Delete      = declare[DeleteArgs, Empty]("delete", "Stops a session and removes it, and any kept copy of it, from the store. The agent's own files stay, and are no longer listed.")
	Export      = declare[ExportArgs, ExportResult]("export", "Renders the transcript, or writes it as a new session of an agent's own.")

	Search      = declare[session.Search, session.Hits]("search", "Finds events in all that was said and done, tool arguments and output included.")
	Sync        = declare[Empty, SyncResult]("sync", "Returns once all history that exists now can be searched.")
	Import      = declare[ImportArgs, session.Imported]("import", "Copies history files or JSON exports into the store. Sessions that are already there are skipped.")
	Fork        = declare[ForkArgs, SessionResult]("fork", "Makes a new session from the start of another, and subscribes the caller to it. It runs no agent.")
	SwitchAgent = declare[SwitchAgentArgs, SwitchAgentResult]("switchAgent", "Has another agent continue an idle session. It runs no agent: the next prompt hands the conversation over.")

	Changes         = declare[ChangesArgs, session.Changes]("changes", "Returns what a turn or the session changed in the workspace, by any means, and the review state of each hunk.")
	Original        = declare[OriginalArgs, OriginalResult]("original", "Returns a changed file as it would be with every hunk reverted that can be: the left side of a diff.")
	Keep            = declare[KeepArgs, KeepResult]("keep", "Marks hunks as reviewed.")
	Revert          = declare[RevertArgs, session.Restored]("revert", "Takes hunks back, and tells the agent so with the next prompt. Later changes survive: a hunk or a file that they touch gives `CONFLICT`, and `all` skips it. It is refused while a turn runs.")
	Rewind          = declare[RewindArgs, session.Restored]("rewind", "Takes files, conversation or both back to before a turn, and holds the queue. It touches only what the turns from there on changed, and is refused while one runs.")
	Undo            = declare[UndoArgs, session.Restored]("undo", "Takes back a revert, a rewind or an applyWorktree, even one that a crash cut short. An undo of an undo restores only files.")
	Checkpoint      = declare[CheckpointArgs, session.Checkpoint]("checkpoint", "Snapshots the workspace under a name, to which it can be rewound.")
	Checkpoints     = declare[Target, session.Checkpoints]("checkpoints", "Lists the turns and checkpoints to which a session can be rewound, and what can be undone.")
	Diagnostics     = declare[DiagnosticsArgs, Empty]("diagnostics", "Reports an editor's errors, for the gate of that name. Run it whenever a language server publishes diagnostics, and once with no files on connecting.")
	ApplyWorktree   = declare[ApplyWorktreeArgs, session.Restored]("applyWorktree", "Makes the changes of the session's worktree, committed or not, in the files of the one that it came from. If any conflicts, it makes none.")
	DiscardWorktree = declare[DiscardWorktreeArgs, SessionResult]("discardWorktree", "Deletes the session's worktree, and moves the session back to the folder that it came from.")

	Release      = declare[Target, ReleaseResult]("release", "Stops an idle agent and returns the command that continues the conversation in its own terminal program. Prompts are refused until `reclaim`, or until the caller disconnects.")
	Reclaim      = declare[Target, SessionResult]("reclaim", "Ends a release, and takes in the turns that another program has added. Every prompt takes those in too.")
	Capabilities = declare[CapabilitiesArgs, session.Capabilities]("capabilities", "Asks the agents what they offer. It starts each of them briefly, and calls no model.")

	Inventory        = declare[Folder, session.Inventory]("inventory", "Lists the hooks, skills, presets, MCP servers, workflows and extensions, with the reason for each that is not loaded. It runs nothing.")
	Reload           = declare[Folder, session.Inventory]("reload", "Has running sessions take up the configuration and the extensions now, and gives programs that crashed another chance. If the files are invalid it says why, and the last valid set stays in force.")
	EnableExtension  = declare[EnableExtensionArgs, session.Inventory]("enableExtension", "Enables an extension, once the user has seen what it brings, and reloads.")
	DisableExtension = declare[ExtensionArgs, session.Inventory]("disableExtension", "Disables an extension, and reloads.")
	RequestApproval  = declare[RequestApprovalArgs, RequestApprovalResult]("requestApproval", "Asks the user for a yes or a no, as an approval of the kind `confirm`, and waits for the answer. It is withdrawn if the caller cancels or disconnects.")
	SetLabel         = declare[SetLabelArgs, Empty]("setLabel", "Sets a status text that editors show beside a session, until the next reload.")
	Problems         = declare[Folder, ProblemsResult]("problems", "Returns the errors that editors have reported for the files as they are now.")
	Delegate         = declare[DelegateArgs, session.Delegated]("delegate", "Runs a task in a child session, within the bounds of the configuration, and waits for its answer. Its approvals also appear in the parent. It is stopped if the parent's turn ends, or the caller cancels or disconnects.")
	RunWorkflow      = declare[session.WorkflowOptions, SessionResult]("runWorkflow", "Checks a whole workflow, makes a session whose turn runs it, and subscribes the caller from its first event. The turn completes only if every step does. Each prompt goes to a child session, whose calls and approvals also appear in the run.")
	ResumeWorkflow   = declare[Target, session.Turn]("resumeWorkflow", "Goes on with a run that failed or was cut off, in a new turn. A step that has completed is not repeated.")

	Complete = declare[CompleteArgs, CompleteResult]("complete", "Offers ways to finish an `@file` or a `/command` in a prompt. Letters may be left out. The first `/` starts the agent briefly.")
	Chat     = declare[Target, ChatResult]("chat", "Writes a session's chat file and has the editor open it. If the workspace has no session, it starts one.")
	Act      = declare[ActArgs, Empty]("act", "Carries out a code action.")
)

// The notifications, for clients that set capabilities.experimental.threadls to {"version": 1}.
const (
	NotifyEvent          = "threadls/event"
	NotifyDelta          = "threadls/delta"
	NotifySessionChanged = "threadls/sessionChanged"
	NotifyIndexing       = "threadls/indexing"
	NotifyCompose        = "threadls/compose"
	NotifyFilesChanged   = "threadls/filesChanged"
	NotifyCheckFiles     = "threadls/checkFiles"
)

// A Command is a command whose argument is an A and whose result is an R.
type Command[A, R any] struct{ name string }

// ID returns the name under which workspace/executeCommand knows the command.
func (c Command[A, R]) ID() string { return Prefix + c.name }

// A Declaration describes a command or a notification.
type Declaration struct {
	ID     string
	Doc    string
	Args   reflect.Type
	Result reflect.Type // Nil for a notification.
}

var commands []Declaration

func declare[A, R any](name, doc string) Command[A, R] {
	commands = append(commands, Declaration{Prefix + name, doc, reflect.TypeFor[A](), reflect.TypeFor[R]()})
	return Command[A, R]{name}
}

// All returns every command.
func All() []Declaration { return slices.Clone(commands) }

// Notifications returns every notification.
func Notifications() []Declaration {
	return []Declaration{
		{ID: NotifyEvent, Args: reflect.TypeFor[transcript.Event](), Doc: "A durable event of a session that the client subscribes to. A field of `data` over 64 KiB is cut, and `data.blob` refers to the whole of it."},
		{ID: NotifyDelta, Args: reflect.TypeFor[transcript.Delta](), Doc: "Live text. The first after a pause goes at once, and later ones may merge. Over 1 MiB comes in parts. None comes ahead of earlier events or after its item's end. A late subscriber gets the last 64 KiB, so `offset` may lie beyond what it has."},
		{ID: NotifySessionChanged, Args: reflect.TypeFor[SessionResult](), Doc: "Something that a list or a status line shows has changed, in any session. It needs no subscription, and a slow client gets only the latest state."},
		{ID: NotifyIndexing, Args: reflect.TypeFor[session.Progress](), Doc: "A large amount of history is being indexed. Editors that support it also get `$/progress`."},
		{ID: NotifyCompose, Args: reflect.TypeFor[Compose](), Doc: "The user has run one of the server's code actions in a source file. The client puts the text into its chat, and sends it with `mentions`."},
		{ID: NotifyFilesChanged, Args: reflect.TypeFor[Files](), Doc: "An agent has changed files that the client has open with no unsaved changes, so it should read them again."},
		{ID: NotifyCheckFiles, Args: reflect.TypeFor[Files](), Doc: "A turn has changed these files. A client that has ever run `diagnostics` should load them, so that its language servers check them within 5 seconds."},
	}
}
