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

	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// Prefix begins the id of every command.
const Prefix = "threadls."

// The commands. Each takes one JSON object.
var (
	Start     = declare[StartArgs, SessionResult]("start", WithinRights, "Makes a session, subscribes the caller to it from its first event, and sends the prompt, if there is one. That prompt's turn is the session's `turnId`.")
	Prompt    = declare[PromptArgs, wire.Turn]("prompt", WithinRights, "Begins a turn, or queues it while the session is busy. It returns once the prompt is on disk. A prompt that begins with `/name` runs one of the agent's commands or skills. If another program has the conversation open, the prompt goes to a new fork, to which the caller is subscribed.")
	Steer     = declare[SteerArgs, Empty]("steer", WithinRights, "Adds a message to the running turn.")
	Interrupt = declare[Target, Empty]("interrupt", WithinRights, "Ends the running turn, or the wait for a usage limit to reset, and holds the queue. An agent that has not obeyed in 5 seconds is killed. Background calls go on.")
	Withdraw  = declare[WithdrawArgs, wire.Draft]("withdraw", UserOnly, "Takes a prompt out of the queue, and returns it to be edited and sent again.")
	Resume    = declare[Target, Empty]("resume", UserOnly, "Lets held prompts run. The queue is held after an interrupt, a failed turn, a stop or a restart.")
	Retry     = declare[RetryArgs, wire.Turn]("retry", UserOnly, "Goes on with the task of the latest turn, if that has failed or was interrupted: now, on another agent, or once a usage limit resets. The model hears the prompt once, and the prompts that the failure has held follow. It also cuts a wait short, and `interrupt` cancels one. For a run of a workflow it is `resumeWorkflow`.")
	Limits    = declare[Empty, wire.Meters]("limits", Anyone, "Returns what each agent has last reported of its usage limits, in a session or in its own history. It asks no service, and starts no agent.")
	Configure = declare[ConfigureArgs, SessionResult]("configure", UserOnly, "Changes the model, the effort or the mode. The mode decides gated calls at once; the agent takes up the rest by its next turn.")
	Compact   = declare[CompactArgs, wire.Turn]("compact", UserOnly, "Has the agent summarise its context, in a turn of its own.")
	StopCall  = declare[StopCallArgs, Empty]("stopCall", WithinRights, "Ends one background command or subagent.")
	Stop      = declare[Target, Empty]("stop", WithinRights, "Ends the agent and all that it started. The next prompt resumes the conversation.")

	Approve      = declare[ApproveArgs, Empty]("approve", UserOnly, "Answers an approval. The first answer wins; a later one gets `CONFLICT`. An answer about trust also holds for the other attempts of a group that ask the same.")
	Answer       = declare[AnswerArgs, Empty]("answer", UserOnly, "Answers an approval of the kind `question`.")
	Rules        = declare[Target, RulesResult]("rules", Anyone, "Lists the rules in force for a session, or for the workspace if it has none.")
	WithdrawRule = declare[WithdrawRuleArgs, Empty]("withdrawRule", UserOnly, "Removes a rule that `allowSession` or `allowProject` added.")
	Trust        = declare[TrustArgs, wire.Trust]("trust", UserOnly, "Trusts a project's settings as they are now, or revokes that.")

	Subscribe   = declare[SubscribeArgs, SessionResult]("subscribe", Anyone, "Sends every later event, once and in order, and the live text. They follow the reply, and go on across a restart of the daemon. It replaces the caller's earlier subscription to the session.")
	Unsubscribe = declare[Target, Empty]("unsubscribe", Anyone, "Ends a subscription. No event of it follows the reply.")
	History     = declare[HistoryArgs, HistoryResult]("history", Anyone, "Returns a page of events: forwards from `afterSeq`, or else the newest page.")
	Items       = declare[ItemsArgs, view.Page]("items", Anyone, "Returns a page of what people see of a session, ready to draw. What a rewind has taken back is left out.")
	Blob        = declare[BlobArgs, BlobResult]("blob", Anyone, "Returns part of a cut field, a shortened block or an attachment.")
	Get         = declare[Target, SessionResult]("get", Anyone, "Returns a session with its totals, queue, waiting approvals and background calls.")
	List        = declare[ListArgs, wire.Listing]("list", Anyone, "Lists sessions, the agents' own included, the most recently active first.")
	Rename      = declare[RenameArgs, SessionResult]("rename", WithinRights, "Sets a session's title.")
	Delete      = declare[DeleteArgs, DeleteResult]("delete", UserOnly, "Stops a session and removes it, and any kept copy of it, from the store. The agent's own files stay, and are no longer listed.")
	Export      = declare[ExportArgs, ExportResult]("export", Anyone, "Renders the transcript, or writes it as a new session of an agent's own. Only the user can have it write a file.")

	Search      = declare[wire.Search, wire.Hits]("search", Anyone, "Finds events in all that was said and done, tool arguments and output included.")
	Usage       = declare[wire.UsageQuery, wire.UsageReport]("usage", Anyone, "Sums up the model calls of all history, with an estimate of their cost. It waits until all history is read.")
	Sync        = declare[Empty, SyncResult]("sync", Anyone, "Returns once all history that exists now can be searched.")
	Import      = declare[ImportArgs, wire.Imported]("import", UserOnly, "Copies history files or JSON exports into the store. Sessions that are already there are skipped.")
	Fork        = declare[ForkArgs, SessionResult]("fork", UserOnly, "Makes a new session from the start of another, and subscribes the caller to it. It runs no agent.")
	SwitchAgent = declare[SwitchAgentArgs, SwitchAgentResult]("switchAgent", UserOnly, "Has another agent continue an idle session. It runs no agent: the next prompt hands the conversation over.")

	ArchiveStatus     = declare[Empty, wire.ArchiveStatus]("archiveStatus", UserOnly, "Connects to the archive, makes or migrates its tables, and says what this machine pushes there.")
	PushArchive       = declare[wire.PushOptions, wire.Pushed]("pushArchive", UserOnly, "Sends the archive what is new in the projects that the configuration names. It can be repeated, and cut off at any point.")
	PullArchive       = declare[wire.PullOptions, wire.Pulled]("pullArchive", UserOnly, "Imports a session of the archive, with no mode, rule or trust, unless it is already here. Its events keep their seqs, some as events of the type `omitted`.")
	RemoveFromArchive = declare[DeleteArgs, wire.Removed]("removeFromArchive", UserOnly, "Deletes one of the user's own sessions from the archive, with its subagents. It is not pushed again.")

	Changes         = declare[ChangesArgs, wire.Changes]("changes", Anyone, "Returns what a turn or the session changed in the workspace, by any means, and the review state of each hunk.")
	Original        = declare[OriginalArgs, OriginalResult]("original", Anyone, "Returns a changed file as it would be with every hunk reverted that can be: the left side of a diff.")
	Keep            = declare[KeepArgs, KeepResult]("keep", UserOnly, "Marks hunks as reviewed.")
	Revert          = declare[RevertArgs, wire.Restored]("revert", UserOnly, "Takes hunks back, and tells the agent so with the next prompt. Later changes survive: a hunk or a file that they touch gives `CONFLICT`, and `all` skips it. It is refused while a turn runs.")
	Rewind          = declare[RewindArgs, wire.Restored]("rewind", UserOnly, "Takes files, conversation or both back to before a turn, and holds the queue. It touches only what the turns from there on changed, and is refused while one runs.")
	Undo            = declare[UndoArgs, wire.Restored]("undo", UserOnly, "Takes back a revert, a rewind, an applyWorktree or a discardWorktree, even one that a crash cut short. An undo of an undo restores only files.")
	Checkpoint      = declare[CheckpointArgs, wire.Checkpoint]("checkpoint", WithinRights, "Snapshots the workspace under a name, to which it can be rewound.")
	Checkpoints     = declare[Target, wire.Checkpoints]("checkpoints", Anyone, "Lists the turns and checkpoints to which a session can be rewound, and what can be undone.")
	Diagnostics     = declare[DiagnosticsArgs, Empty]("diagnostics", UserOnly, "Reports an editor's errors, for the gate of that name. Run it whenever a language server publishes diagnostics, and once with no files on connecting.")
	ApplyWorktree   = declare[ApplyWorktreeArgs, wire.Restored]("applyWorktree", UserOnly, "Makes the changes of the session's worktree, committed or not, in the files of the one that it came from. If any conflicts, it makes none, unless `onConflict` says otherwise.")
	DiscardWorktree = declare[DiscardWorktreeArgs, DiscardWorktreeResult]("discardWorktree", UserOnly, "Deletes the session's worktree, and moves the session back to the folder that it came from.")
	Worktrees       = declare[WorktreesArgs, WorktreesResult]("worktrees", Anyone, "Lists the sessions' worktrees, with how much of each has not been brought back.")

	StartAttempts   = declare[StartAttemptsArgs, StartAttemptsResult]("startAttempts", UserOnly, "Sends one prompt to several new sessions, each in a worktree of the same files, and subscribes the caller to none. An attempt whose agent cannot start gets a failed turn; if none can, the command is refused. A model cannot go with different agents.")
	Compare         = declare[Group, wire.Comparison]("compare", Anyone, "Puts a group of attempts side by side, in words that are ready to lay out. Ask again when one of its sessions changes.")
	DiffAttempts    = declare[DiffAttemptsArgs, wire.AttemptsDiff]("diffAttempts", Anyone, "Returns the diff between two attempts, or between one and the files from which all began.")
	PickAttempt     = declare[PickAttemptArgs, wire.Picked]("pickAttempt", UserOnly, "Applies one attempt as `applyWorktree` does, and discards nothing. It is refused for one that runs or has no changes, and while another is applied.")
	DiscardAttempts = declare[DiscardAttemptsArgs, wire.DiscardedAttempts]("discardAttempts", UserOnly, "Stops the attempts of a group and discards their worktrees, except those that are applied. Their sessions stay.")

	Blame           = declare[BlameArgs, wire.Blame]("blame", Anyone, "Says which session and turn wrote each line of a file, with any editor's unsaved changes.")
	Comment         = declare[CommentArgs, transcript.CommentAdded]("comment", UserOnly, "Keeps a review comment on some lines or a hunk as a draft, which `changes` lists for every client. If `revert` is refused, the draft is kept all the same.")
	WithdrawComment = declare[WithdrawCommentArgs, Empty]("withdrawComment", UserOnly, "Drops a draft.")
	SendComments    = declare[SendCommentsArgs, wire.Turn]("sendComments", UserOnly, "Sends all drafts to the agent as one prompt, each with the code that it refers to.")
	Verify          = declare[VerifyArgs, wire.Verified]("verify", UserOnly, "Runs the gates now, whatever their `paths`, and waits for them. A session's log gets the results. Nothing is repaired.")

	Release      = declare[Target, ReleaseResult]("release", UserOnly, "Stops an idle agent and returns the command that continues the conversation in its own terminal program. Prompts are refused until `reclaim`, or until the caller disconnects.")
	Reclaim      = declare[Target, SessionResult]("reclaim", UserOnly, "Ends a release, and takes in the turns that another program has added. Every prompt takes those in too.")
	Capabilities = declare[CapabilitiesArgs, wire.Capabilities]("capabilities", WithinRights, "Asks the agents what they offer. It starts each of them briefly, and calls no model.")

	Connect     = declare[ConnectArgs, wire.Connecting]("connect", UserOnly, "Adds threadls's hooks to the user's settings of Claude Code or Codex, so that its own terminal UI reports to threadls. Show the user a dry run first. It can be repeated.")
	Disconnect  = declare[DisconnectArgs, wire.Disconnected]("disconnect", UserOnly, "Takes those hooks out, and leaves the settings as they were.")
	Connections = declare[Empty, ConnectionsResult]("connections", UserOnly, "Says of each installed agent that can be connected whether that works. It starts a connected one briefly, and runs its hook once.")
	TakeOffers  = declare[Empty, TakeOffersResult]("takeOffers", UserOnly, "Returns the agents that the caller should offer to connect. Each is returned once, to one client. It starts no agent.")

	Inventory        = declare[Folder, wire.Inventory]("inventory", Anyone, "Lists the hooks, skills, presets, MCP servers, workflows and extensions, with the reason for each that is not loaded. It runs nothing.")
	Reload           = declare[Folder, wire.Inventory]("reload", UserOnly, "Has running sessions take up the configuration and the extensions now, and gives programs that crashed another chance. If the files are invalid it says why, and the last valid set stays in force.")
	EnableExtension  = declare[EnableExtensionArgs, wire.Inventory]("enableExtension", UserOnly, "Enables an extension, once the user has seen what it brings, and reloads.")
	DisableExtension = declare[ExtensionArgs, wire.Inventory]("disableExtension", UserOnly, "Disables an extension, and reloads.")
	RequestApproval  = declare[RequestApprovalArgs, RequestApprovalResult]("requestApproval", Anyone, "Asks the user for a yes or a no, as an approval of the kind `confirm`, and waits for the answer. It is withdrawn if the caller cancels or disconnects.")
	SetLabel         = declare[SetLabelArgs, Empty]("setLabel", Anyone, "Sets a status text that editors show beside a session, until the next reload.")
	Problems         = declare[Folder, ProblemsResult]("problems", Anyone, "Returns the errors that editors have reported for the files as they are now.")
	Delegate         = declare[DelegateArgs, wire.Delegated]("delegate", WithinRights, "Runs a task in a child session, within the bounds of the configuration, and waits for its answer. Its approvals also appear in the parent. It is stopped if the parent's turn ends, or the caller cancels or disconnects.")
	RunWorkflow      = declare[wire.WorkflowOptions, SessionResult]("runWorkflow", UserOnly, "Checks a whole workflow, makes a session whose turn runs it, and subscribes the caller from its first event. The turn completes only if every step does. Each prompt goes to a child session, whose calls and approvals also appear in the run.")
	ResumeWorkflow   = declare[Target, wire.Turn]("resumeWorkflow", UserOnly, "Goes on with a run that failed or was cut off, in a new turn. A step that has completed is not repeated.")

	Complete = declare[CompleteArgs, CompleteResult]("complete", WithinRights, "Offers ways to finish an `@file` or a `/command` in a prompt. Letters may be left out. The first `/` starts the agent briefly.")
	Chat     = declare[Target, ChatResult]("chat", UserOnly, "Writes a session's chat file and has the editor open it. If the workspace has no session, it starts one.")
	Act      = declare[ActArgs, Empty]("act", UserOnly, "Carries out a code action.")
)

// The notifications, for clients that set capabilities.experimental.threadls to {"version": 1}.
const (
	NotifyEvent          = "threadls/event"
	NotifyDelta          = "threadls/delta"
	NotifyItems          = "threadls/items"
	NotifySessionChanged = "threadls/sessionChanged"
	NotifyIndexing       = "threadls/indexing"
	NotifyLimits         = "threadls/limits"
	NotifyCompose        = "threadls/compose"
	NotifyFilesChanged   = "threadls/filesChanged"
	NotifyCheckFiles     = "threadls/checkFiles"
)

// A Command is a command whose argument is an A and whose result is an R.
type Command[A, R any] struct {
	name   string
	access Access
}

// Access says who may run a command.
type Access int

// The user may run every command. These say what is left to a process that an agent, a gate or a hook has started.
const (
	UserOnly     Access = iota // Nothing.
	WithinRights               // Only what its own session may do.
	Anyone                     // All: the command only reads, or puts something before the user.
)

// Access returns who may run the command.
func (c Command[A, R]) Access() Access { return c.access }

// ID returns the name under which workspace/executeCommand knows the command.
func (c Command[A, R]) ID() string { return Prefix + c.name }

// A Declaration describes a command or a notification.
type Declaration struct {
	ID     string
	Doc    string
	Access Access // Of a command.
	Args   reflect.Type
	Result reflect.Type // Nil for a notification.
}

var commands []Declaration

func declare[A, R any](name string, access Access, doc string) Command[A, R] {
	commands = append(commands, Declaration{Prefix + name, doc, access, reflect.TypeFor[A](), reflect.TypeFor[R]()})
	return Command[A, R]{name, access}
}

// All returns every command.
func All() []Declaration { return slices.Clone(commands) }

// Notifications returns every notification.
func Notifications() []Declaration {
	return []Declaration{
		{ID: NotifyEvent, Args: reflect.TypeFor[transcript.Event](), Doc: "A durable event of a session that the client subscribes to. A field of `data` over 64 KiB is cut, and `data.blob` refers to the whole of it."},
		{ID: NotifyDelta, Args: reflect.TypeFor[transcript.Delta](), Doc: "Live text. The first after a pause goes at once, and later ones may merge. Over 1 MiB comes in parts. None comes ahead of earlier events or after its item's end. A late subscriber gets the last 64 KiB, so `offset` may lie beyond what it has."},
		{ID: NotifyItems, Args: reflect.TypeFor[view.Update](), Doc: "The items of a session that the client subscribes to have changed. Only a client that adds `\"items\": true` to the capability gets it; `\"events\": false` there spares it events and deltas. A subscription begins with one, and each event gives at least one."},
		{ID: NotifySessionChanged, Args: reflect.TypeFor[SessionResult](), Doc: "Something that a list or a status line shows has changed, in any session. It needs no subscription, and a slow client gets only the latest state."},
		{ID: NotifyIndexing, Args: reflect.TypeFor[wire.Progress](), Doc: "A large amount of history is being indexed. Editors that support it also get `$/progress`."},
		{ID: NotifyLimits, Args: reflect.TypeFor[wire.Meters](), Doc: "An agent has reported on its usage limits, or a window has reset. It needs no subscription, and a slow client gets only the latest state."},
		{ID: NotifyCompose, Args: reflect.TypeFor[Compose](), Doc: "The user has run one of the server's code actions in a source file. The client puts the text into its chat, and sends it with `mentions`."},
		{ID: NotifyFilesChanged, Args: reflect.TypeFor[Files](), Doc: "An agent has changed files that the client has open with no unsaved changes, so it should read them again."},
		{ID: NotifyCheckFiles, Args: reflect.TypeFor[Files](), Doc: "A turn has changed these files. A client that has ever run `diagnostics` should load them, so that its language servers check them within 5 seconds."},
	}
}
