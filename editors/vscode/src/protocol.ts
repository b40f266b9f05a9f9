// Code generated from lspserver/command by `go generate ./...`. DO NOT EDIT.

/** Every enumeration may grow. */
type Open<Known extends string> = Known | (string & {});

/** The commands, by their ids without the prefix. */
export interface Commands {
  /** Makes a session, subscribes the caller to it from its first event, and sends the prompt, if there is one. That prompt's turn is the session's `turnId`. */
  start: { args: StartArgs; result: SessionResult };
  /** Begins a turn, or queues it while the session is busy. It returns once the prompt is on disk. A prompt that begins with `/name` runs one of the agent's commands or skills. If another program has the conversation open, the prompt goes to a new fork, to which the caller is subscribed. */
  prompt: { args: PromptArgs; result: TurnResult };
  /** Adds a message to the running turn. */
  steer: { args: SteerArgs; result: Empty };
  /** Ends the running turn, or the wait for a usage limit to reset, and holds the queue. An agent that has not obeyed in 5 seconds is killed. Background calls go on. */
  interrupt: { args: Target; result: Empty };
  /** Takes a prompt out of the queue, and returns it to be edited and sent again. */
  withdraw: { args: WithdrawArgs; result: Draft };
  /** Lets held prompts run. The queue is held after an interrupt, a failed turn, a stop or a restart. */
  resume: { args: Target; result: Empty };
  /** Goes on with the task of the latest turn, if that has failed or was interrupted: now, on another agent, or once a usage limit resets. The model hears the prompt once, and the prompts that the failure has held follow. It also cuts a wait short, and `interrupt` cancels one. For a run of a workflow it is `resumeWorkflow`. */
  retry: { args: RetryArgs; result: TurnResult };
  /** Returns what each agent has last reported of its usage limits, in a session or in its own history. It asks no service, and starts no agent. */
  limits: { args: Empty; result: Meters };
  /** Changes the model, the effort or the mode. The mode decides gated calls at once; the agent takes up the rest by its next turn. */
  configure: { args: ConfigureArgs; result: SessionResult };
  /** Has the agent summarise its context, in a turn of its own. */
  compact: { args: CompactArgs; result: TurnResult };
  /** Ends one background command or subagent. */
  stopCall: { args: StopCallArgs; result: Empty };
  /** Ends the agent and all that it started. The next prompt resumes the conversation. */
  stop: { args: Target; result: Empty };
  /** Answers an approval. The first answer wins; a later one gets `CONFLICT`. An answer about trust also holds for the other attempts of a group that ask the same. */
  approve: { args: ApproveArgs; result: Empty };
  /** Answers an approval of the kind `question`. */
  answer: { args: AnswerArgs; result: Empty };
  /** Lists the rules in force for a session, or for the workspace if it has none. */
  rules: { args: Target; result: RulesResult };
  /** Removes a rule that `allowSession` or `allowProject` added. */
  withdrawRule: { args: WithdrawRuleArgs; result: Empty };
  /** Trusts a project's settings as they are now, or revokes that. */
  trust: { args: TrustArgs; result: Trust };
  /** Sends every later event, once and in order, and the live text. They follow the reply, and go on across a restart of the daemon. It replaces the caller's earlier subscription to the session. */
  subscribe: { args: SubscribeArgs; result: SessionResult };
  /** Ends a subscription. No event of it follows the reply. */
  unsubscribe: { args: Target; result: Empty };
  /** Returns a page of events: forwards from `afterSeq`, or else the newest page. */
  history: { args: HistoryArgs; result: HistoryResult };
  /** Returns a page of what people see of a session, ready to draw. What a rewind has taken back is left out. */
  items: { args: ItemsArgs; result: Page };
  /** Returns part of a cut field, a shortened block or an attachment. */
  blob: { args: BlobArgs; result: BlobResult };
  /** Returns a session with its totals, queue, waiting approvals and background calls. */
  get: { args: Target; result: SessionResult };
  /** Lists sessions, the agents' own included, the most recently active first. */
  list: { args: ListArgs; result: ListResult };
  /** Sets a session's title. */
  rename: { args: RenameArgs; result: SessionResult };
  /** Stops a session and removes it, and any kept copy of it, from the store. The agent's own files stay, and are no longer listed. */
  delete: { args: DeleteArgs; result: DeleteResult };
  /** Renders the transcript, or writes it as a new session of an agent's own. Only the user can have it write a file. */
  export: { args: ExportArgs; result: ExportResult };
  /** Finds events in all that was said and done, tool arguments and output included. */
  search: { args: SearchArgs; result: SearchResult };
  /** Sums up the model calls of all history, with an estimate of their cost. It waits until all history is read. */
  usage: { args: UsageQuery; result: UsageReport };
  /** Returns once all history that exists now can be searched. */
  sync: { args: Empty; result: SyncResult };
  /** Copies history files or JSON exports into the store. Sessions that are already there are skipped. */
  import: { args: ImportArgs; result: ImportResult };
  /** Makes a new session from the start of another, and subscribes the caller to it. It runs no agent. */
  fork: { args: ForkArgs; result: SessionResult };
  /** Has another agent continue an idle session. It runs no agent: the next prompt hands the conversation over. */
  switchAgent: { args: SwitchAgentArgs; result: SwitchAgentResult };
  /** Connects to the archive, makes or migrates its tables, and says what this machine pushes there. */
  archiveStatus: { args: Empty; result: ArchiveStatus };
  /** Sends the archive what is new in the projects that the configuration names. It can be repeated, and cut off at any point. */
  pushArchive: { args: PushOptions; result: Pushed };
  /** Imports a session of the archive, with no mode, rule or trust, unless it is already here. Its events keep their seqs, some as events of the type `omitted`. */
  pullArchive: { args: PullOptions; result: Pulled };
  /** Deletes one of the user's own sessions from the archive, with its subagents. It is not pushed again. */
  removeFromArchive: { args: DeleteArgs; result: Removed };
  /** Returns what a turn or the session changed in the workspace, by any means, and the review state of each hunk. */
  changes: { args: ChangesArgs; result: Changes };
  /** Returns a changed file as it would be with every hunk reverted that can be: the left side of a diff. */
  original: { args: OriginalArgs; result: OriginalResult };
  /** Marks hunks as reviewed. */
  keep: { args: KeepArgs; result: KeepResult };
  /** Takes hunks back, and tells the agent so with the next prompt. Later changes survive: a hunk or a file that they touch gives `CONFLICT`, and `all` skips it. It is refused while a turn runs. */
  revert: { args: RevertArgs; result: Restored };
  /** Takes files, conversation or both back to before a turn, and holds the queue. It touches only what the turns from there on changed, and is refused while one runs. */
  rewind: { args: RewindArgs; result: Restored };
  /** Takes back a revert, a rewind, an applyWorktree or a discardWorktree, even one that a crash cut short. An undo of an undo restores only files. */
  undo: { args: UndoArgs; result: Restored };
  /** Snapshots the workspace under a name, to which it can be rewound. */
  checkpoint: { args: CheckpointArgs; result: Checkpoint };
  /** Lists the turns and checkpoints to which a session can be rewound, and what can be undone. */
  checkpoints: { args: Target; result: Checkpoints };
  /** Reports an editor's errors, for the gate of that name. Run it whenever a language server publishes diagnostics, and once with no files on connecting. */
  diagnostics: { args: DiagnosticsArgs; result: Empty };
  /** Makes the changes of the session's worktree, committed or not, in the files of the one that it came from. If any conflicts, it makes none, unless `onConflict` says otherwise. */
  applyWorktree: { args: ApplyWorktreeArgs; result: Restored };
  /** Deletes the session's worktree, and moves the session back to the folder that it came from. */
  discardWorktree: { args: DiscardWorktreeArgs; result: DiscardWorktreeResult };
  /** Lists the sessions' worktrees, with how much of each has not been brought back. */
  worktrees: { args: WorktreesArgs; result: WorktreesResult };
  /** Sends one prompt to several new sessions, each in a worktree of the same files, and subscribes the caller to none. An attempt whose agent cannot start gets a failed turn; if none can, the command is refused. A model cannot go with different agents. */
  startAttempts: { args: StartAttemptsArgs; result: StartAttemptsResult };
  /** Puts a group of attempts side by side, in words that are ready to lay out. Ask again when one of its sessions changes. */
  compare: { args: Group; result: Comparison };
  /** Returns the diff between two attempts, or between one and the files from which all began. */
  diffAttempts: { args: DiffAttemptsArgs; result: AttemptsDiff };
  /** Applies one attempt as `applyWorktree` does, and discards nothing. It is refused for one that runs or has no changes, and while another is applied. */
  pickAttempt: { args: PickAttemptArgs; result: Picked };
  /** Stops the attempts of a group and discards their worktrees, except those that are applied. Their sessions stay. */
  discardAttempts: { args: DiscardAttemptsArgs; result: DiscardedAttempts };
  /** Says which session and turn wrote each line of a file, with any editor's unsaved changes. */
  blame: { args: BlameArgs; result: Blame };
  /** Keeps a review comment on some lines or a hunk as a draft, which `changes` lists for every client. If `revert` is refused, the draft is kept all the same. */
  comment: { args: CommentArgs; result: CommentAdded };
  /** Drops a draft. */
  withdrawComment: { args: WithdrawCommentArgs; result: Empty };
  /** Sends all drafts to the agent as one prompt, each with the code that it refers to. */
  sendComments: { args: SendCommentsArgs; result: TurnResult };
  /** Runs the gates now, whatever their `paths`, and waits for them. A session's log gets the results. Nothing is repaired. */
  verify: { args: VerifyArgs; result: Verified };
  /** Stops an idle agent and returns the command that continues the conversation in its own terminal program. Prompts are refused until `reclaim`, or until the caller disconnects. */
  release: { args: Target; result: ReleaseResult };
  /** Ends a release, and takes in the turns that another program has added. Every prompt takes those in too. */
  reclaim: { args: Target; result: SessionResult };
  /** Asks the agents what they offer. It starts each of them briefly, and calls no model. */
  capabilities: { args: CapabilitiesArgs; result: Capabilities };
  /** Adds threadls's hooks to the user's settings of Claude Code or Codex, so that its own terminal UI reports to threadls. Show the user a dry run first. It can be repeated. */
  connect: { args: ConnectArgs; result: Connecting };
  /** Takes those hooks out, and leaves the settings as they were. */
  disconnect: { args: DisconnectArgs; result: Disconnected };
  /** Says of each installed agent that can be connected whether that works. It starts a connected one briefly, and runs its hook once. */
  connections: { args: Empty; result: ConnectionsResult };
  /** Returns the agents that the caller should offer to connect. Each is returned once, to one client. It starts no agent. */
  takeOffers: { args: Empty; result: TakeOffersResult };
  /** Lists the hooks, skills, presets, MCP servers, workflows and extensions, with the reason for each that is not loaded. It runs nothing. */
  inventory: { args: Folder; result: Inventory };
  /** Has running sessions take up the configuration and the extensions now, and gives programs that crashed another chance. If the files are invalid it says why, and the last valid set stays in force. */
  reload: { args: Folder; result: Inventory };
  /** Enables an extension, once the user has seen what it brings, and reloads. */
  enableExtension: { args: EnableExtensionArgs; result: Inventory };
  /** Disables an extension, and reloads. */
  disableExtension: { args: ExtensionArgs; result: Inventory };
  /** Asks the user for a yes or a no, as an approval of the kind `confirm`, and waits for the answer. It is withdrawn if the caller cancels or disconnects. */
  requestApproval: { args: RequestApprovalArgs; result: RequestApprovalResult };
  /** Sets a status text that editors show beside a session, until the next reload. */
  setLabel: { args: SetLabelArgs; result: Empty };
  /** Returns the errors that editors have reported for the files as they are now. */
  problems: { args: Folder; result: ProblemsResult };
  /** Runs a task in a child session, within the bounds of the configuration, and waits for its answer. Its approvals also appear in the parent. It is stopped if the parent's turn ends, or the caller cancels or disconnects. */
  delegate: { args: DelegateArgs; result: Delegated };
  /** Checks a whole workflow, makes a session whose turn runs it, and subscribes the caller from its first event. The turn completes only if every step does. Each prompt goes to a child session, whose calls and approvals also appear in the run. */
  runWorkflow: { args: WorkflowOptions; result: SessionResult };
  /** Goes on with a run that failed or was cut off, in a new turn. A step that has completed is not repeated. */
  resumeWorkflow: { args: Target; result: TurnResult };
  /** Offers ways to finish an `@file` or a `/command` in a prompt. Letters may be left out. The first `/` starts the agent briefly. */
  complete: { args: CompleteArgs; result: CompleteResult };
  /** Writes a session's chat file and has the editor open it. If the workspace has no session, it starts one. */
  chat: { args: Target; result: ChatResult };
  /** Carries out a code action. */
  act: { args: ActArgs; result: Empty };
}

/** The parameters of each notification. */
export interface Notifications {
  /** A durable event of a session that the client subscribes to. A field of `data` over 64 KiB is cut, and `data.blob` refers to the whole of it. */
  'threadls/event': Event;
  /** Live text. The first after a pause goes at once, and later ones may merge. Over 1 MiB comes in parts. None comes ahead of earlier events or after its item's end. A late subscriber gets the last 64 KiB, so `offset` may lie beyond what it has. */
  'threadls/delta': Delta;
  /** The items of a session that the client subscribes to have changed. Only a client that adds `"items": true` to the capability gets it; `"events": false` there spares it events and deltas. A subscription begins with one, and each event gives at least one. */
  'threadls/items': Update;
  /** Something that a list or a status line shows has changed, in any session. It needs no subscription, and a slow client gets only the latest state. */
  'threadls/sessionChanged': SessionResult;
  /** A large amount of history is being indexed. Editors that support it also get `$/progress`. */
  'threadls/indexing': Progress;
  /** An agent has reported on its usage limits, or a window has reset. It needs no subscription, and a slow client gets only the latest state. */
  'threadls/limits': Meters;
  /** The user has run one of the server's code actions in a source file. The client puts the text into its chat, and sends it with `mentions`. */
  'threadls/compose': Compose;
  /** An agent has changed files that the client has open with no unsaved changes, so it should read them again. */
  'threadls/filesChanged': Files;
  /** A turn has changed these files. A client that has ever run `diagnostics` should load them, so that its language servers check them within 5 seconds. */
  'threadls/checkFiles': Files;
}

/** The data of each type of event. */
export interface Payloads {
  /** `session.created` is the first event of every session. */
  'session.created': SessionCreated;
  /** `session.configured` gives the agent and the settings that hold from now on. */
  'session.configured': SessionConfigured;
  /** `session.renamed` sets the title. */
  'session.renamed': SessionRenamed;
  /** `session.rewound` takes back the events between toSeq and itself. The log keeps them, and the conversation leaves them out. */
  'session.rewound': SessionRewound;
  /** `session.forked` follows the events that were copied from another session. The copy has none of that session's agents, queue or remembered rules. */
  'session.forked': SessionForked;
  /** `session.imported` follows the events that were read from a file. Like a fork, the session keeps no agent, queue or rule from them. */
  'session.imported': SessionImported;
  /** `prompt.queued` stores a prompt that arrived while the session was busy. A retry goes to the front of the queue, in place of any with its turn's id. */
  'prompt.queued': PromptQueued;
  /** `prompt.withdrawn` takes the event's turn out of the queue. */
  'prompt.withdrawn': PromptWithdrawn;
  /** `queue.held` keeps all queued prompts from starting until the user resumes them. */
  'queue.held': QueueHeld;
  /** `queue.resumed` lets held prompts start again. */
  'queue.resumed': QueueResumed;
  /** `turn.started` opens a turn. */
  'turn.started': TurnStarted;
  /** `message.completed` is an answer, a user's steering, or a note from threadls to the agent. */
  'message.completed': MessageCompleted;
  /** `thinking.completed` is the model's reasoning, or its summary. */
  'thinking.completed': ThinkingCompleted;
  /** `answer.signed` precedes an answer of the built-in agent's model, and holds the reasoning that its service wants back. */
  'answer.signed': AnswerSigned;
  /** `plan.updated` replaces the agent's to-do list. */
  'plan.updated': PlanUpdated;
  /** `tool.started` claims a call. Where the agent waits for threadls, it is logged before the call runs. */
  'tool.started': ToolStarted;
  /** `tool.backgrounded` says that a call runs on while the agent continues. It may outlive its turn, and still ends with tool.completed. */
  'tool.backgrounded': ToolBackgrounded;
  /** `tool.completed` closes a call. */
  'tool.completed': ToolCompleted;
  /** `approval.requested` asks the user. The first answer from any client wins. */
  'approval.requested': ApprovalRequested;
  /** `approval.resolved` records the answer to an approval, and who gave it. */
  'approval.resolved': ApprovalResolved;
  /** `policy.decided` records a decision for which nobody was asked. */
  'policy.decided': PolicyDecided;
  /** `rule.withdrawn` removes a rule that allowSession added. */
  'rule.withdrawn': RuleWithdrawn;
  /** `usage.updated` reports model calls. */
  'usage.updated': UsageUpdated;
  /** `context.compacted` says that the agent replaced its history by a summary. The log keeps everything. */
  'context.compacted': ContextCompacted;
  /** `turn.completed` closes a turn. Every turn has exactly one. */
  'turn.completed': TurnCompleted;
  /** `checkpoint.taken` records a snapshot of the workspace, or why there is none. */
  'checkpoint.taken': CheckpointTaken;
  /** `workspace.observed` records a snapshot during a turn, and who made the changes since the last one. A change that it does not give to a call is not the agent's. */
  'workspace.observed': WorkspaceObserved;
  /** `changes.kept` marks hunks as reviewed. */
  'changes.kept': ChangesKept;
  /** `restore.started` comes before the first write of a revert, a rewind or the like. */
  'restore.started': RestoreStarted;
  /** `restore.completed` closes a restore. Every restore has one, even after a crash. */
  'restore.completed': RestoreCompleted;
  /** `verification.started` says that a gate is running. */
  'verification.started': VerificationStarted;
  /** `verification.completed` is the result of a gate. It comes before its turn's end, unless the verify command ran it. */
  'verification.completed': VerificationCompleted;
  /** `worktree.created` says that the session's cwd is in a worktree of its own. */
  'worktree.created': WorktreeCreated;
  /** `worktree.prepared` says that the set-up command has succeeded there. */
  'worktree.prepared': WorktreePrepared;
  /** `worktree.removed` moves the session back to where its worktree was made from. */
  'worktree.removed': WorktreeRemoved;
  /** `worktree.committed` says that the worktree's changes are on a new branch. */
  'worktree.committed': WorktreeCommitted;
  /** `workspace.moved` says that the project's folder has been renamed. Each path of the session's moves with it. */
  'workspace.moved': WorkspaceMoved;
  /** `comment.added` is a remark on the code that has not been sent to the agent yet. */
  'comment.added': CommentAdded;
  /** `comments.removed` says that comments are drafts no more. */
  'comments.removed': CommentsRemoved;
  /** `workflow.started` makes the session a run of a workflow. It holds all that is needed to resume that. */
  'workflow.started': WorkflowStarted;
  /** `step.started` opens a step of a workflow. */
  'step.started': WorkflowStepStarted;
  /** `step.completed` closes a step, unless the run's turn was cut off first. */
  'step.completed': WorkflowStepCompleted;
  /** `agent.bound` records an id under which an agent keeps the conversation. */
  'agent.bound': AgentBound;
  /** `agent.unbound` says that the agent's own conversation no longer matches the session. The next prompt hands the conversation over anew. */
  'agent.unbound': AgentUnbound;
  /** `agent.attached` says that the agent's own terminal program has opened the conversation, and reports to threadls. The session's mode is native until agent.detached. */
  'agent.attached': AgentAttached;
  /** `agent.detached` says that the agent's own terminal program has closed the conversation. */
  'agent.detached': AgentDetached;
  /** `agent.retrying` says that a model call failed and will be tried again. */
  'agent.retrying': AgentRetrying;
  /** `agent.raw` is a message that an adapter does not know. Only the first few of each kind are kept. */
  'agent.raw': AgentRaw;
  /** `notice` is something that threadls or the agent wants the user to know. */
  'notice': Notice;
}

/** ActArgs are the arguments of Act. */
export interface ActArgs {
  /** From a code action. */
  id?: string;
}

/** An Action is something that the user can do with an item. Leave out one whose name is unknown. */
export interface Action {
  /** What to do. */
  name: ActionName;
  /** For a button or a menu. */
  label: string;
  /** To what. */
  id?: string;
}

/** ActionName is what an action does. */
export type ActionName = Open<'rewind' | 'review' | 'undo' | 'open' | 'stopCall' | 'resume' | 'resumeWorkflow' | 'retry' | 'retryAtReset' | 'retryElsewhere' | 'withdraw' | 'chooseModel' | 'compact' | 'editPrompt' | 'showHooks'>;

/** An Addition is what one file gains. */
export interface Addition {
  /** Absolute. */
  path: string;
  /** There was no such file. */
  new: boolean;
  /** As JSON. What the file had stays. */
  text: string;
}

/** AgentAttached says that the agent's own terminal program has opened the conversation, and reports to threadls. The session's mode is native until agent.detached. */
export interface AgentAttached {
  /** As in agent.bound. */
  protocol: string;
  /** Likewise. */
  nativeId: string;
  /** Its name for people. */
  program: string;
  /** The id of its process, if that is known. */
  pid?: number;
  /** When that began, in a unit of the system's. */
  started?: number;
  /** From which byte the agent's own file is followed. */
  offset?: number;
}

/** AgentBound records an id under which an agent keeps the conversation. */
export interface AgentBound {
  /** The agent's name in the configuration. */
  agent: string;
  /** Its protocol, which is also the format of its file. */
  protocol: string;
  /** The agent's own id. */
  nativeId: string;
  /** The agent's own history file. */
  path?: string;
  /** Set if the conversation so far was handed over to it. */
  report?: HandoverReport;
}

/** AgentDetached says that the agent's own terminal program has closed the conversation. */
export type AgentDetached = Record<string, never>;

/** AgentInfo is what one agent can do, as its program reports it. */
export interface AgentInfo {
  /** For the start command. */
  name: string;
  /** The product's name. */
  title: string;
  /** As in the configuration. */
  protocol: string;
  /** It is installed and, if it was asked, has answered. */
  available: boolean;
  /** Why not, and what to do. */
  error?: string;
  /** The program's version. */
  version?: string;
  /** It has something to pay with. */
  loggedIn: boolean;
  /** Who would pay. */
  login?: string;
  /** Each says what to do. */
  warnings: string[];
  /** It takes steering. */
  steer: boolean;
  /** It takes images. */
  images: boolean;
  /** It uses the configured MCP servers. */
  mcp: boolean;
  /** It compacts on request. */
  compact: boolean;
  /** It has a terminal program to release a session to. */
  terminal: boolean;
  /** Its own limit for a prompt with its attached text. */
  maxPromptChars?: number;
  /** What the configuration gives a new session. */
  defaults: Settings;
  /** The modes that it has. */
  modes: ModeInfo[];
  /** The models that it offers. Others may work. */
  models: Model[];
  /** The names of its main tools, for rules. */
  tools: string[];
  /** Its slash commands and skills, after those of the inventory. */
  skills: Skill[];
}

/** AgentRaw is a message that an adapter does not know. Only the first few of each kind are kept. */
export interface AgentRaw {
  /** The agent's name for it. */
  kind: string;
  /** Its first 4 KiB. */
  text: string;
}

/** AgentRetrying says that a model call failed and will be tried again. */
export interface AgentRetrying {
  /** Counts from 1. */
  attempt: number;
  /** Why the call failed. */
  cause: Failure;
}

/** AgentUnbound says that the agent's own conversation no longer matches the session. The next prompt hands the conversation over anew. */
export interface AgentUnbound {
  /** Why. */
  reason: UnboundReason;
}

/** AnswerArgs are the arguments of Answer. */
export interface AnswerArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From approval.requested. */
  approvalId: string;
  /** For each question's id, labels or free text. */
  answers: Record<string, string[]>;
}

/** AnswerSigned precedes an answer of the built-in agent's model, and holds the reasoning that its service wants back. */
export interface AnswerSigned {
  /** The API, the host and the model. No other is given it. */
  service: string;
  /** As the service has sent them, in part encrypted. */
  parts: string;
  /** The calls of the answer. */
  callIds: string[];
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** ApplyWorktreeArgs are the arguments of ApplyWorktree. */
export interface ApplyWorktreeArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Files for which the worktree's version wins a conflict. */
  include?: string[];
  /** What to do about other conflicts. By default nothing is brought back. */
  onConflict?: OnConflict;
  /** Instead, commit the changes on a new branch of this name. No file of the project changes. */
  branch?: string;
  /** Only say what would happen. Conflicts are then listed as skipped. */
  dryRun?: boolean;
}

/** ApprovalKind is what an approval asks. */
export type ApprovalKind = Open<'tool' | 'plan' | 'question' | 'trust' | 'confirm'>;

/** ApprovalRequested asks the user. The first answer from any client wins. */
export interface ApprovalRequested {
  /** For the approve and answer commands. */
  approvalId: string;
  /** What is asked. */
  kind: ApprovalKind;
  /** One line for people. */
  title: string;
  /** The call that waits. */
  callId?: string;
  /** The whole command, arguments or plan, or the files to trust. */
  detail?: string;
  /** The proposed edit. */
  diff?: string;
  /** Why the agent asks, in its words. */
  reason?: string;
  /** What allowSession and allowProject would add. */
  rules?: Rule[];
  /** The files of the edit that have unsaved changes in an editor. No mode or rule allows that unasked. */
  unsaved?: string[];
  /** For the answer command. */
  questions?: Question[];
  /** Of the files to trust. A session does not ask twice about the same. */
  digest?: string;
  /** The child session that asks. It can be answered in either. */
  childId?: string;
  /** The agent's own terminal program, if that asks the same in a dialog. The first answer wins there too. */
  dialog?: string;
  /** Only that dialog can answer, so there are no choices. */
  dialogOnly?: boolean;
  /** With dialog, a sentence that says where to answer. Events leave it out. */
  where?: string;
  /** The ways to answer with the approve command, the usual one first. Events leave them out. */
  choices?: Choice[];
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** ApprovalResolved records the answer to an approval, and who gave it. */
export interface ApprovalResolved {
  /** As in approval.requested. */
  approvalId: string;
  /** As in approval.requested. */
  title: string;
  /** As in approval.requested. */
  callId?: string;
  /** The answer. */
  decision: Decision;
  /** Who or what decided. */
  by: Decider;
  /** The program or the paired device in which the user answered. */
  client?: string;
  /** What the agent is told with a denial. */
  reason?: string;
  /** The rules that were added. */
  rules?: Rule[];
  /** By question id. */
  answers?: Record<string, string[]>;
}

/** ApproveArgs are the arguments of Approve. */
export interface ApproveArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From approval.requested. */
  approvalId: string;
  /** Any but cancelled. */
  decision: Decision;
  /** With a denial, for the agent. It sends a plan back to be reworked. */
  reason?: string;
  /** For an accepted plan: ask (the default), edits or full. */
  mode?: Mode;
}

/** ArchiveStatus is how this machine stands with the archive. */
export interface ArchiveStatus {
  /** The role that the URL logs in as. */
  user: string;
  /** The name under which this machine pushes. */
  machine: string;
  /** Those that the configuration names. */
  projects: ArchivedProject[];
  /** The daemon pushes after each turn. */
  autoPush: boolean;
  /** Secrets are left out. */
  redact: boolean;
  /** Why the daemon's last push has failed, unless one has succeeded since. */
  failure?: string;
  /** When that was. */
  failedAt?: string;
  /** All of this in words. */
  lines: string[];
}

/** Archived is a session's place in the archive. */
export interface Archived {
  /** For pullArchive. Several machines may have pushed a session of one id. */
  key: number;
  /** The role in PostgreSQL that has pushed it. */
  user: string;
  /** The machine that has pushed it. */
  machine: string;
  /** Its repository's remote, as in github.com/acme/shop. */
  project: string;
}

/** An ArchivedProject is one whose sessions are pushed. */
export interface ArchivedProject {
  /** Its remote. */
  project: string;
  /** Only you can read your sessions of it, since this machine or another of yours says so. */
  private: boolean;
  /** How many this machine has pushed. */
  sessions: number;
  /** How many of those went with redaction off, and have not been replaced. */
  unredacted?: number;
}

/** Attached is an attachment with its name. */
export interface Attached {
  /** Relative to the workspace, with any lines. */
  name: string;
  /** What it is. */
  type: AttachmentType;
  /** Where it came from. */
  path?: string;
  /** The first line of a selection, from 1. */
  startLine?: number;
  /** The last line of a selection. */
  endLine?: number;
  /** The type of an image. */
  mimeType?: string;
  /** Set if threadls reads it from its path. Otherwise the client gave the content. */
  namedBy?: Naming;
  /** The content. A whole file that threadls reads has none while its prompt is queued. */
  blob?: Blob;
  /** The content, in an export. Events have only the blob. */
  data?: string;
}

/** An Attachment is a file, selection or image as it was when it was sent. */
export interface Attachment {
  /** What it is. */
  type: AttachmentType;
  /** Where it came from. */
  path?: string;
  /** The first line of a selection, from 1. */
  startLine?: number;
  /** The last line of a selection. */
  endLine?: number;
  /** The type of an image. */
  mimeType?: string;
  /** Set if threadls reads it from its path. Otherwise the client gave the content. */
  namedBy?: Naming;
  /** The content. A whole file that threadls reads has none while its prompt is queued. */
  blob?: Blob;
  /** The content, in an export. Events have only the blob. */
  data?: string;
}

/** An Attachment is a file, a selection or an image to send with a prompt. */
export interface AttachmentInput {
  /** Inferred from the other fields if left out. */
  type?: AttachmentType;
  /** Absolute, or relative to the session's cwd. Unless text or data is given, it is read with any editor's unsaved changes: a whole file when the turn starts, and a selection now. */
  path?: string;
  /** The text as the user sees it. */
  text?: string;
  /** The first line of a selection, from 1. */
  startLine?: number;
  /** The last line of a selection. */
  endLine?: number;
  /** A PNG, JPEG, GIF or WebP image. */
  data?: string;
  /** Accepted, but the content decides. */
  mimeType?: string;
}

/** AttachmentType is the kind of an attachment. */
export type AttachmentType = Open<'file' | 'selection' | 'image'>;

/** An Attempt is a session's place in a group of sessions that got the same prompt, each in a copy of the same files. */
export interface Attempt {
  /** The same for all of them. It is no session's id, and sorts by its time. */
  groupId: string;
  /** From 1. */
  number: number;
  /** How many were started. */
  of: number;
}

/** An AttemptFile is one that an attempt has changed. */
export interface AttemptFile {
  /** From the top of the worktree, with slashes. */
  path: string;
  /** What happened to it. */
  status: FileStatus;
  /** How many lines it has gained. */
  inserted: number;
  /** How many it has lost. */
  removed: number;
}

/** AttemptState is how far an attempt is. */
export type AttemptState = Open<'running' | 'waiting' | 'done' | 'failed' | 'interrupted' | 'applied' | 'discarded'>;

/** AttemptsDiff is how one attempt's files differ from another's. */
export interface AttemptsDiff {
  /** What is compared, as in "1 codex → 2 claude". */
  title: string;
  /** By path from the top of the worktrees. Their hunks can be neither kept nor reverted. */
  files: ChangedFile[];
  /** With path: that file's whole text in from, unless it is binary. */
  before?: string;
  /** Likewise in to. */
  after?: string;
}

/** A BackgroundCall is a command or subagent that may outlive its turn. */
export interface BackgroundCall {
  /** For the stopCall command. */
  callId: string;
  /** As in tool.started. */
  kind: ToolKind;
  /** As in tool.started. */
  title: string;
}

/** Blame says who wrote the lines of a file. */
export interface Blame {
  /** In order. */
  lines: BlamedLine[];
}

/** BlameArgs are the arguments of Blame. */
export interface BlameArgs {
  /** Absolute, or relative to the client's workspace. */
  path: string;
  /** Only this one, from 1. */
  line?: number;
}

/** A BlamedLine has only its number if no agent is known to have written it. */
export interface BlamedLine {
  /** From 1, in the file as the user sees it. */
  line: number;
  /** The session that wrote it. */
  sessionId?: string;
  /** The turn. */
  turnId?: string;
  /** Its number in the session, from 1. */
  turn?: number;
  /** Its first event. */
  seq?: number;
  /** The first 1,000 bytes of its prompt. */
  prompt?: string;
  /** The agent that had the turn. */
  agent?: string;
  /** When the line was written. */
  at?: string;
}

/** A Blob refers to content that is stored beside the log. */
export interface Blob {
  /** For the blob command. */
  id: string;
  /** In bytes. */
  size: number;
  /** The field that was cut. */
  field?: string;
  /** The field is not a string, so the blob holds its JSON. */
  json?: boolean;
}

/** BlobArgs are the arguments of Blob. */
export interface BlobArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From an event or an item. */
  id: string;
  /** In bytes. */
  offset?: number;
  /** In bytes: 1 MiB by default, at most 4 MiB. */
  limit?: number;
}

/** BlobResult is the result of Blob. */
export interface BlobResult {
  /** The part. Text is UTF-8, and a part may end inside a character. */
  data: string;
  /** Of the whole blob. */
  size: number;
  /** More follows this part. */
  hasMore: boolean;
}

/** A Block is a part of an item's body. */
export interface Block {
  /** How to draw it. */
  format: BlockFormat;
  /** Set for a block that is folded away on its own, behind these words. */
  label?: string;
  /** For when it is open. Long output has its true start and end, with a line between them that says how much is left out. */
  text: string;
  /** For when it is folded, if anything should show then. It is shortened in the same way. */
  preview?: string;
  /** Set if text is not the whole of it. */
  blob?: Blob;
}

/** BlockFormat is how a block is drawn. */
export type BlockFormat = Open<'markdown' | 'text' | 'command' | 'json' | 'output' | 'diff'>;

/** Capabilities is what can be done in one folder, with one client's environment. */
export interface Capabilities {
  /** Every configured agent, installed or not. */
  agents: AgentInfo[];
  /** The one that start uses unless it is told. */
  defaultAgent: string;
  /** Every mode. Each agent says how it enforces them. */
  modes: Mode[];
  /** Whether the project's settings count. */
  trust: Trust;
  /** Past one of these, a command is refused. */
  limits: Limits;
  /** In the order in which they run, each named by its point. */
  hooks: Part[];
  /** One that is loaded is /name on every agent. */
  skills: Part[];
  /** For the start command. */
  presets: Part[];
  /** Of MCP. */
  servers: Part[];
  /** For the runWorkflow command. */
  workflows: Part[];
  /** Enabled or not. */
  extensions: Extension[];
  /** The agents to which work may be delegated. */
  delegates: string[];
  /** Why the files are not in force as they are. The rest is then the last set that was valid. */
  problem?: string;
}

/** CapabilitiesArgs are the arguments of Capabilities. */
export interface CapabilitiesArgs {
  /** By default the client's workspace. */
  cwd?: string;
  /** Ask only this agent. */
  agent?: string;
  /** Start no agent, and leave out what only an agent can tell, such as its login and its models. */
  brief?: boolean;
}

/** A Cell is a figure or an outcome, as people read it. */
export interface Cell {
  /** A few words, or "-". */
  text: string;
  /** How it went. */
  tone: Tone;
}

/** A ChangedFile is one that turns changed. */
export interface ChangedFile {
  /** With slashes. */
  path: string;
  /** What happened to it. */
  status: FileStatus;
  /** Of a renamed file. */
  oldPath?: string;
  /** Its hunk has no diff. */
  binary?: boolean;
  /** Some of its hunks are not the agent's. */
  userSaved?: boolean;
  /** An editor has unsaved changes, so lines may be off there, and nothing is taken back. */
  unsaved?: boolean;
  /** In order. An added, deleted, renamed or binary file is one. */
  hunks: Hunk[];
}

/** Changes are what turns did to the workspace. */
export interface Changes {
  /** The paths are relative to this. */
  cwd: string;
  /** By path. */
  files: ChangedFile[];
  /** The drafts, oldest first, on the lines where their code is now. */
  comments: CommentAdded[];
  /** What the user should know, such as a moved HEAD or a turn with no checkpoint. */
  warnings: string[];
  /** Some turn has no checkpoint, so files that are not listed may have changed. A warning says more. */
  incomplete?: boolean;
  /** Why such a turn has none, or how later ones can get one. Show it after the warnings. */
  advice?: string;
}

/** ChangesArgs are the arguments of Changes. */
export interface ChangesArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Only this turn's. Its start or its end is enough. */
  turnId?: string;
}

/** ChangesKept marks hunks as reviewed. */
export interface ChangesKept {
  /** From the changes command. */
  hunkIds: string[];
  /** The lines of those hunks. */
  lines?: Lines[];
  /** The program or the paired device in which the user did it. */
  client?: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** ChatResult is the result of Chat. */
export interface ChatResult {
  /** The chat file. */
  path: string;
}

/** A Checkpoint is a moment to which a session can be rewound. */
export interface Checkpoint {
  /** The turn that followed it. */
  turnId?: string;
  /** The start of that turn's prompt. */
  title?: string;
  /** Of one that the user asked for. */
  name?: string;
  /** Its first event. */
  seq: number;
  /** Its time. */
  at: string;
  /** A snapshot was taken. Otherwise only the conversation can be rewound. */
  hasFiles: boolean;
  /** How many files the turn changed. */
  files: number;
  /** The conversation no longer has it. */
  rewound?: boolean;
  /** It went on with an earlier turn's prompt, and has that title. A rewind to it takes that turn back too. */
  retry?: boolean;
}

/** CheckpointArgs are the arguments of Checkpoint. */
export interface CheckpointArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** By default the time. */
  name?: string;
}

/** CheckpointKind is the occasion of a checkpoint. */
export type CheckpointKind = Open<'before' | 'after' | 'named'>;

/** CheckpointTaken records a snapshot of the workspace, or why there is none. */
export interface CheckpointTaken {
  /** When it was taken. */
  kind: CheckpointKind;
  /** The same for the same content. */
  snapshotId?: string;
  /** Why there is no snapshot. */
  error?: string;
  /** Of one that the user asked for. */
  name?: string;
  /** The commit that the repository had checked out. */
  head?: string;
  /** After a turn: how many files the agent changed. */
  files?: number;
  /** After a turn: the files that only someone else changed during it. */
  userSaved?: string[];
  /** Before a turn: workspace.observed events say which changes are the agent's. Otherwise all are, but for userSaved. */
  watched?: boolean;
  /** After a turn: another session worked in the folder meanwhile. */
  shared?: boolean;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** Checkpoints are the ways back that a session has. */
export interface Checkpoints {
  /** Its turns and its named checkpoints, oldest first. */
  checkpoints: Checkpoint[];
  /** What can be undone and has not been, oldest first. */
  undos: Undo[];
}

/** A Choice is a way to answer an approval. */
export interface Choice {
  /** For a button or a menu. */
  label: string;
  /** What it means, such as the rules that it adds. */
  hint?: string;
  /** For the approve command. */
  decision: Decision;
  /** Likewise. */
  mode?: Mode;
}

/** A Column is one thing that is compared. */
export interface Column {
  /** By which a client can align it, or leave it out. */
  name: ColumnName;
  /** A word. */
  heading: string;
}

/** ColumnName is what a column tells. */
export type ColumnName = Open<'agent' | 'model' | 'state' | 'gates' | 'files' | 'lines' | 'time' | 'cost'>;

/** CommentAdded is a remark on the code that has not been sent to the agent yet. */
export interface CommentAdded {
  /** For withdrawComment. */
  commentId: string;
  /** Relative to the workspace. */
  path: string;
  /** Its first line, from 1. */
  line: number;
  /** Its last. */
  endLine: number;
  /** What the user wrote. */
  text: string;
  /** Those lines as the user saw them, or a hunk's diff. */
  code: string;
  /** Set if it is on a hunk. */
  hunkId?: string;
  /** The hunk was reverted with it. */
  reverted?: boolean;
}

/** CommentArgs are the arguments of Comment. */
export interface CommentArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Absolute, or relative to the workspace. */
  path?: string;
  /** From 1, in the file as the user sees it. */
  line?: number;
  /** By default line. */
  endLine?: number;
  /** Instead of a path and a line. */
  hunkId?: string;
  /** The hunk is among this turn's changes. */
  turnId?: string;
  /** Also revert the hunk: the one named, or the pending one on that line. */
  revert?: boolean;
  /** The remark, of at most 8 KiB. */
  text: string;
}

/** CommentsRemoved says that comments are drafts no more. */
export interface CommentsRemoved {
  /** As in comment.added. */
  commentIds: string[];
  /** The turn whose prompt holds them, unless they were withdrawn. */
  sentIn?: string;
  /** In place of such a turn, what the agent is told with the next prompt in its own terminal program. */
  note?: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** CompactArgs are the arguments of Compact. */
export interface CompactArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** As for prompt. */
  noFork?: boolean;
}

/** A ComparedAttempt is one attempt, with all of its turns. */
export interface ComparedAttempt {
  /** As in its session's attempt. */
  number: number;
  /** Its name, as in "2 claude". */
  label: string;
  /** How far it is. */
  state: AttemptState;
  /** One for each column. */
  cells: Cell[];
  /** One line: what it waits for, why it failed, which gates failed, or else the start of its last answer. */
  note?: Cell;
  /** It is at rest, its last turn completed, and no gate has failed. */
  succeeded: boolean;
  /** It is at rest, has its worktree and some changes, and no other attempt is applied. */
  canPick: boolean;
  /** If it is applied to the project's files, what the undo command takes in its session. */
  undoId?: string;
  /** The worst of its gates' latest results. It is unknown if its work has been cut short or taken back since. */
  verification?: Verdict;
  /** Those that differ from the group's base, by path. */
  files: AttemptFile[];
  /** Of its turns and their gates, without the time that it waited for the user. */
  durationMs: number;
  /** Its present state. */
  session: Session;
}

/** A Comparison puts the attempts of a group side by side. Its texts are untrusted. */
export interface Comparison {
  /** As in each session's attempt. */
  groupId: string;
  /** The start of the prompt. */
  title: string;
  /** What each attempt's cells tell, in their order. */
  columns: Column[];
  /** By number. A deleted one is left out. */
  attempts: ComparedAttempt[];
  /** None runs or waits. */
  settled: boolean;
  /** How the group stands, in a sentence. */
  summary: string;
}

/** CompleteArgs are the arguments of Complete. */
export interface CompleteArgs {
  /** What has been typed, from its @ or slash on. */
  word: string;
  /** The session that the prompt is for. */
  sessionId?: string;
  /** Without a session: as for start. */
  cwd?: string;
  /** Without a session: as for start. */
  agent?: string;
}

/** CompleteResult is the result of Complete. */
export interface CompleteResult {
  /** At most 100, the closest first. */
  items: Completion[];
}

/** A Completion is a way to finish a word of a prompt. */
export interface Completion {
  /** The whole word, with its @ or slash. */
  text: string;
  /** What a command does. */
  detail?: string;
}

/** Compose is text for a client's own chat. */
export interface Compose {
  /** It names files as mentions. */
  text: string;
  /** It is a whole prompt. Otherwise the user goes on typing. */
  send?: boolean;
}

/** ConfigureArgs are the arguments of Configure. */
export interface ConfigureArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
}

/** ConnectArgs are the arguments of Connect. */
export interface ConnectArgs {
  /** claude or codex. */
  agent: string;
  /** Only say what would be added. */
  dryRun?: boolean;
  /** The user has said yes to the dry run's question. Without it, Codex asks at its next start. */
  trust?: boolean;
}

/** Connecting is what connecting an agent adds to the user's settings. */
export interface Connecting {
  /** As it is afterwards, or in a dry run as it is now. */
  connection: Connection;
  /** None if the hooks are there already. */
  additions: Addition[];
  /** The agent's names of the events that get a hook. */
  events: string[];
  /** What each hook runs. */
  command: string;
  /** In a dry run, what the additions do. Afterwards, the outcome. */
  summary: string;
  /** In a dry run, what to ask the user before setting trust, if the agent needs that. */
  question?: string;
  /** Says that the hooks have been trusted, and where that is kept. */
  trusted?: string;
}

/** A Connection says whether an agent's own terminal program tells threadls of its work. */
export interface Connection {
  /** Its name, for connect and disconnect. */
  agent: string;
  /** The product's name. */
  title: string;
  /** Whether it works. */
  state: ConnectionState;
  /** That in words, with what to do about it. */
  summary: string;
}

/** A ConnectionState is the state of a Connection. */
export type ConnectionState = Open<'notConnected' | 'connected' | 'outdated' | 'untrusted' | 'disabled' | 'broken'>;

/** ConnectionsResult is the result of Connections. */
export interface ConnectionsResult {
  /** By agent. */
  connections: Connection[];
}

/** Context is how full the model's context is. */
export interface Context {
  /** In use after the latest model call. */
  tokens: number;
  /** The capacity, where known. */
  window?: number;
}

/** ContextCompacted says that the agent replaced its history by a summary. The log keeps everything. */
export interface ContextCompacted {
  /** The tokens to which the log so far was cut, if that took the place of a summary. */
  budget?: number;
}

/** Decider is who or what made a decision. */
export type Decider = Open<'user' | 'rule' | 'mode' | 'hook' | 'expiry' | 'session'>;

/** Decision is an answer to an approval. */
export type Decision = Open<'allow' | 'allowSession' | 'allowProject' | 'deny' | 'cancelled'>;

/** DelegateArgs are the arguments of Delegate. */
export interface DelegateArgs {
  /** A session whose turn is running. Without one, the child can only read. */
  parentId?: string;
  /** The prompt. The child sees nothing else of its parent's conversation. */
  text: string;
  /** One of delegation.agents. By default the preset's, or else the first. */
  agent?: string;
  /** Its allow rules do not count. */
  preset?: string;
  /** At most the parent's, which is the default. */
  mode?: Mode;
  /** At most delegation.timeout, which is the default. */
  timeoutMs?: number;
}

/** Delegated is how a Task went. */
export interface Delegated {
  /** The child. */
  sessionId: string;
  /** Its agent. */
  agent: string;
  /** How its turn ended. */
  status: TurnStatus;
  /** Its last message. */
  answer: string;
  /** Why it did not complete. */
  problem?: string;
  /** The worst result of its gates, if any ran. */
  verification?: Verdict;
}

/** DeleteArgs are the arguments of Delete and RemoveFromArchive. */
export interface DeleteArgs {
  /** Required: delete never guesses. */
  sessionId: string;
}

/** DeleteResult is the result of Delete. */
export interface DeleteResult {
  /** Something to tell the user. */
  notice?: string;
}

/** A Delta is live text of an item that has not ended yet. */
export interface Delta {
  /** The session. */
  sessionId: string;
  /** For tool output, the callId. */
  itemId: string;
  /** As in an event. */
  parentCallId?: string;
  /** What the text is. */
  kind: DeltaKind;
  /** Where text replaces the item's text, in UTF-16 units. */
  offset: number;
  /** The new text. */
  text: string;
}

/** DeltaKind tells what live text is part of. */
export type DeltaKind = Open<'message' | 'thinking' | 'toolOutput'>;

/** A Diagnostic is one error. */
export interface Diagnostic {
  /** From 1. */
  line: number;
  /** What is wrong. */
  message: string;
}

/** Diagnostics are the errors that an editor's language servers have just found in a file. */
export interface Diagnostics {
  /** Absolute. */
  path: string;
  /** Of the text that they were found in: its SHA-256 in hex, with line feeds alone, and with no byte order mark or final line feed. */
  digest: string;
  /** Empty if it is clean. Leave out warnings. */
  errors: Diagnostic[];
}

/** DiagnosticsArgs are the arguments of Diagnostics. */
export interface DiagnosticsArgs {
  /** Those whose diagnostics have just been published. */
  files: Diagnostics[];
}

/** DiffAttemptsArgs are the arguments of DiffAttempts. */
export interface DiffAttemptsArgs {
  /** Its id or that of one of its sessions, or a unique start or end of either. By default that of the session which the client used last, or else the workspace's latest. */
  groupId?: string;
  /** An attempt's number. By default the files from which all began. */
  from?: number;
  /** An attempt's number. */
  to: number;
  /** Only this file, with both of its texts. */
  path?: string;
}

/** DiscardAttemptsArgs are the arguments of DiscardAttempts. */
export interface DiscardAttemptsArgs {
  /** Its id or that of one of its sessions, or a unique start or end of either. By default that of the session which the client used last, or else the workspace's latest. */
  groupId?: string;
  /** The number of an attempt to spare, such as the one just picked. */
  keep?: number;
  /** Without it, the command is refused, and the error's data.loss says what would be lost. */
  confirm?: boolean;
}

/** DiscardWorktreeArgs are the arguments of DiscardWorktree. */
export interface DiscardWorktreeArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Without it, the command is refused, and the error's data.loss says what would be lost. */
  confirm?: boolean;
}

/** DiscardWorktreeResult is the result of DiscardWorktree. */
export interface DiscardWorktreeResult {
  /** As it is now. */
  session: Session;
  /** For the undo command, unless the worktree was gone already. */
  undoId?: string;
}

/** A DiscardedAttempt is one whose worktree has just been deleted. */
export interface DiscardedAttempt {
  /** As in compare. */
  label: string;
  /** Its session, which stays. */
  sessionId: string;
  /** For the undo command in that session. */
  undoId?: string;
}

/** DiscardedAttempts says what became of the attempts that were to be discarded. */
export interface DiscardedAttempts {
  /** By number. */
  discarded: DiscardedAttempt[];
  /** For each that could not be, why. */
  warnings: string[];
  /** In a sentence. */
  summary: string;
}

/** DisconnectArgs are the arguments of Disconnect. */
export interface DisconnectArgs {
  /** claude or codex. */
  agent: string;
}

/** Disconnected is the outcome of disconnecting an agent. */
export interface Disconnected {
  /** What was done, and whatever had to stay. */
  summary: string;
}

/** A Draft is a prompt that has been taken back, in the form in which the prompt command takes it. */
export interface Draft {
  /** All of its text. */
  text: string;
  /** With an image's data and a selection's text. The files that the text mentions are left out. */
  attachments: AttachmentInput[];
}

/** Empty is the result of a command that has nothing to say. */
export type Empty = Record<string, never>;

/** EnableExtensionArgs are the arguments of EnableExtension. */
export interface EnableExtensionArgs {
  /** By default the client's workspace. */
  cwd?: string;
  /** From inventory. */
  name: string;
  /** From inventory. If it now brings something else, that gives CONFLICT. */
  digest: string;
}

/** Code is the kind of a failure. */
export type ErrorCode = Open<'INVALID_INPUT' | 'NOT_FOUND' | 'CONFLICT' | 'DENIED' | 'UNTRUSTED' | 'TOO_LARGE' | 'AGENT_UNAVAILABLE' | 'UNSUPPORTED' | 'ARCHIVE_FAILED' | 'STORE_FAILED'>;

/** An Event is one durable fact about a session. */
export interface Event {
  /** Counts from 1, with no gaps. */
  seq: number;
  /** When it happened. */
  at: string;
  /** Decides the shape of data. */
  type: string;
  /** The turn that it belongs to. */
  turnId?: string;
  /** The call that started the subagent that caused it. */
  parentCallId?: string;
  /** The payload. */
  data: unknown;
  /** The session. */
  sessionId?: string;
}

/** ExportArgs are the arguments of Export. */
export interface ExportArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** By default what path ends in, or else markdown. */
  format?: Format;
  /** A file to write, absolute or relative to the client's workspace. Of an agent's format, it gets a copy. */
  path?: string;
  /** Replace the file if it exists. */
  overwrite?: boolean;
  /** Hide keys and tokens. By default in Markdown and HTML. */
  redact?: boolean;
  /** For an agent's format: its workspace. By default the session's or, if that is gone, the client's. */
  cwd?: string;
  /** For an agent's format: the model to resume with. */
  model?: string;
  /** For an agent's format: the effort to resume with. */
  effort?: string;
  /** For Codex: its multi_agent_version. By default it follows the user's configuration. */
  multiAgent?: string;
  /** For an agent's format: fold tool calls into text. */
  asText?: boolean;
  /** For an agent's format: only report what would be carried. */
  dryRun?: boolean;
}

/** ExportResult is the result of Export. */
export interface ExportResult {
  /** Without a path. */
  content?: string;
  /** The file that was written. */
  path?: string;
  /** How many secrets were hidden. */
  redacted: number;
  /** For an agent's format: the shell command that continues it. */
  resumeCommand?: string;
  /** For an agent's format: what was carried. */
  report?: HandoverReport;
  /** That report in a sentence or two. */
  summary?: string;
}

/** An Extension is a folder of hooks, skills, presets and MCP servers. */
export interface Extension {
  /** For commands. */
  name: string;
  /** One line. */
  description: string;
  /** Whether it can be used. */
  status: PartStatus;
  /** Why not. A fault in a file has its line. */
  reason?: string;
  /** Where it is declared, unless threadls ships it. */
  file?: string;
  /** The one that brings it. */
  extension?: string;
  /** The user has enabled it. Its status says whether it runs. */
  enabled: boolean;
  /** All that it would add, a line each. Show this before enabling it. */
  brings: string[];
  /** Of that, for enableExtension. */
  digest: string;
}

/** ExtensionArgs are the arguments of DisableExtension. */
export interface ExtensionArgs {
  /** By default the client's workspace. */
  cwd?: string;
  /** From inventory. */
  name: string;
}

/** A Fact is a figure or an outcome, as people read it. */
export interface Fact {
  /** By which a client can style it, or leave it out. */
  name: FactName;
  /** A few words. */
  text: string;
}

/** FactName is what a fact tells. */
export type FactName = Open<'outcome' | 'changes' | 'steps' | 'attempt' | 'duration' | 'tokens' | 'cost' | 'context'>;

/** A Failure is why a turn or a model call did not succeed. */
export interface Failure {
  /** For programs. */
  code: FailureCode;
  /** The cause, and what to do. */
  message: string;
  /** With OUT_OF_QUOTA: which kind. */
  limit?: Limit;
  /** When that limit ends, if the agent has said. */
  resetsAt?: string;
}

/** FailureCode is the kind of a Failure. */
export type FailureCode = Open<'AGENT_UNAVAILABLE' | 'AGENT_EXITED' | 'LOGGED_OUT' | 'OUT_OF_QUOTA' | 'UNREACHABLE' | 'CONTEXT_FULL' | 'REJECTED' | 'MODEL_ERROR' | 'UNSUPPORTED' | 'SETUP_FAILED' | 'TIMEOUT' | 'OVER_BUDGET' | 'STEP_LIMIT' | 'HOOK_FAILED' | 'WORKFLOW_FAILED' | 'NOT_APPROVED' | 'RAN_UNASKED' | 'DAEMON_STOPPED' | 'STORE_FAILED'>;

/** A FileEdit says which call changed a file. */
export interface FileEdit {
  /** Relative to the workspace. */
  path: string;
  /** As in tool.started. */
  callId: string;
}

/** FileStatus is what happened to a file. */
export type FileStatus = Open<'modified' | 'added' | 'deleted' | 'renamed'>;

/** Files names files. */
export interface Files {
  /** Absolute. */
  paths: string[];
}

/** Folder names a workspace. */
export interface Folder {
  /** By default the client's workspace. */
  cwd?: string;
}

/** ForkArgs are the arguments of Fork. */
export interface ForkArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Keeps the events up to this one, and the rest of its turn. By default all. */
  atSeq?: number;
  /** Instead, keeps this many turns, not counting those that are rewound. */
  turns?: number;
  /** By default the original's. */
  agent?: string;
  /** By default the original's. */
  mode?: Mode;
  /** By default the original's. */
  cwd?: string;
  /** They replace the original's. */
  instructions?: string;
  /** The fork gets a git worktree of its own, with the files as they are now. That of a session in a worktree always does. */
  worktree?: boolean;
}

/** Format is a form in which a transcript is exported. */
export type Format = Open<'markdown' | 'html' | 'json' | 'codex' | 'claude' | 'pi'>;

/** Found is the item that a page was asked around. */
export interface Found {
  /** The item. If the event has none, the nearest before it. */
  key: string;
  /** The word or phrase of the query to mark, as the item spells it. */
  word?: string;
  /** The index of the first block whose text has that word, or -1. */
  block: number;
}

/** Group names a group of attempts. */
export interface Group {
  /** Its id or that of one of its sessions, or a unique start or end of either. By default that of the session which the client used last, or else the workspace's latest. */
  groupId?: string;
}

/** A Report says what a hand-over carried and what it left behind. */
export interface HandoverReport {
  /** Prompts carried. */
  prompts: number;
  /** Answers carried. */
  answers: number;
  /** Calls carried. */
  toolCalls: number;
  /** Approvals, plans, verification results and notes to the agent carried. */
  notes: number;
  /** Images carried. */
  images: number;
  /** Carried prompts that lost their middle or their images. */
  shortenedPrompts: number;
  /** Carried calls whose output lost its middle. */
  shortenedOutputs: number;
  /** Carried calls whose output was left out. */
  droppedOutputs: number;
  /** Calls left out with their output. */
  droppedCalls: number;
  /** Answers left out. */
  droppedAnswers: number;
  /** Prompts left out. */
  droppedPrompts: number;
  /** Notes left out. */
  droppedNotes: number;
  /** Images left out. */
  droppedImages: number;
  /** Turns of /compact or /clear, and those before a /clear. No other field counts their content. */
  droppedTurns: number;
  /** Blocks of thinking, which no other model accepts. */
  droppedThinking: number;
  /** Messages and calls inside subagents. Their results are carried. */
  droppedSubagent: number;
  /** The estimated size of the history with no budget. */
  tokensBefore: number;
  /** The estimated size of what was carried. */
  tokensAfter: number;
  /** The limit in tokens, or 0 for none. */
  budget: number;
  /** Calls were folded into text. */
  asText: boolean;
}

/** HistoryArgs are the arguments of History. */
export interface HistoryArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Only events after this one. */
  afterSeq?: number;
  /** Only events before this one. */
  beforeSeq?: number;
  /** The epoch of those seqs. A stale one gives CONFLICT. */
  epoch?: number;
  /** 512 by default, at most 4096. A page also ends at 4 MiB. */
  limit?: number;
}

/** HistoryResult is the result of History. */
export interface HistoryResult {
  /** Oldest first. */
  events: Event[];
  /** With afterSeq, newer events remain; otherwise older ones. */
  hasMore: boolean;
}

/** A Hit is an event that matches. */
export interface Hit {
  /** Its session. */
  sessionId: string;
  /** The event. */
  seq: number;
  /** The epoch of that seq. */
  epoch: number;
  /** What the event is. */
  kind: HitKind;
  /** A rewind has taken it out of the conversation. */
  rewound?: boolean;
  /** One line around the match. */
  excerpt: string;
  /** The event's time, to the second. */
  at: string;
  /** The session's title. */
  title: string;
  /** The session's agent. */
  agent: string;
  /** The session's workspace. */
  cwd: string;
  /** Set for a hit in the archive. Pull the session to open it. */
  archived?: Archived;
}

/** HitKind is what a Hit was found in. */
export type HitKind = Open<'prompt' | 'answer' | 'thinking' | 'read' | 'edit' | 'command' | 'search' | 'fetch' | 'subagent' | 'tool' | 'plan' | 'gate' | 'note'>;

/** A Hunk is a change that can be kept or reverted on its own. */
export interface Hunk {
  /** It stays the same while the rest of the file changes, and never names other text. */
  id: string;
  /** How far its review is. */
  state: HunkState;
  /** Its first line in the file as that is now, from 1. Of a deletion, the line after it. */
  line: number;
  /** How many lines it put there. */
  inserted: number;
  /** How many it took away. */
  removed: number;
  /** In unified form, with no header. It is cut at 64 KiB, or once the reply has 16 MiB. */
  diff: string;
  /** Only a command accounts for it, so it may hold what was saved outside an attached editor while that ran. */
  byCommand?: boolean;
}

/** HunkState is how far a hunk's review is. */
export type HunkState = Open<'pending' | 'kept' | 'reverted' | 'conflict' | 'other'>;

/** ImportArgs are the arguments of Import. */
export interface ImportArgs {
  /** A file or a folder, absolute or relative to the client's workspace. */
  path: string;
}

/** Imported says what became of the files of an import. */
export interface ImportResult {
  /** Those that are new. */
  sessions: Session[];
  /** The files that gave none. */
  skipped: Skipped[];
}

/** An Inventory is all that is added to the sessions of a folder. */
export interface Inventory {
  /** In the order in which they run, each named by its point. */
  hooks: Part[];
  /** One that is loaded is /name on every agent. */
  skills: Part[];
  /** For the start command. */
  presets: Part[];
  /** Of MCP. */
  servers: Part[];
  /** For the runWorkflow command. */
  workflows: Part[];
  /** Enabled or not. */
  extensions: Extension[];
  /** The agents to which work may be delegated. */
  delegates: string[];
  /** Why the files are not in force as they are. The rest is then the last set that was valid. */
  problem?: string;
}

/** An Item is one thing that a person sees of a conversation. Its texts are untrusted. */
export interface Item {
  /** Unique in its session, and the same for as long as the item exists. */
  key: string;
  /** Its place: the event that began it. Text that is still being written has none, and comes last. */
  seq?: number;
  /** The last event that changed it. */
  lastSeq?: number;
  /** The key of the call whose subagent made it. That may lie on an earlier page. */
  parent?: string;
  /** What it is. */
  kind: Kind;
  /** The type of the event that began it, by which to choose an icon. */
  event?: string;
  /** How it went. */
  tone: Tone;
  /** Set until it has ended. */
  state?: State;
  /** One line. For a prompt, an answer or thinking, the start of the text. */
  summary: string;
  /** To follow the summary, in this order. */
  facts?: Fact[];
  /** What there is to read. */
  body?: Block[];
  /** What can be done with it now, the usual thing first. */
  actions?: Action[];
  /** When it began. For a call that was asked about, when that was answered. */
  at?: string;
  /** Its turn. */
  turnId?: string;
  /** Who was at work: an agent's name, or "workflow". */
  agent: string;
  /** The conversation no longer has it. Only a page around such an item holds any. */
  rewound?: boolean;
  /** Of a prompt. */
  sender?: Sender;
  /** What came with a prompt, or the images that a call returned. */
  attachments?: Attached[];
  /** Of a call. */
  callId?: string;
  /** What a call does. */
  tool?: ToolKind;
  /** How a call or a gate ended. */
  status?: ToolStatus;
  /** The files of a call. */
  locations?: Location[];
  /** What it asks, while it waits. */
  approval?: ApprovalRequested;
  /** What was answered, or why a rule denied it, as a phrase. */
  decision?: string;
  /** Of a plan. */
  steps?: Step[];
  /** Of a retry: the latest. */
  attempt?: number;
  /** Of an end: how the turn ended, whatever its gates said. */
  ending?: TurnStatus;
  /** Of an end: why the turn failed. */
  failure?: Failure;
}

/** ItemsArgs are the arguments of Items. */
export interface ItemsArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The items just before the one with this seq. */
  before?: number;
  /** The items just after the one with this seq, or with 0 the first. */
  after?: number;
  /** The item that shows this event, such as a search hit, with its neighbours. */
  around?: number;
  /** With around: what was searched for. That item then shows it, however much else is left out. */
  query?: string;
  /** 200 by default, at most 1000. A page also ends at about 4 MiB. */
  limit?: number;
  /** The epoch of those seqs. A stale one gives CONFLICT. */
  epoch?: number;
}

/** KeepArgs are the arguments of Keep. */
export interface KeepArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Among this turn's changes. By default among the session's. */
  turnId?: string;
  /** One hunk. */
  hunkId?: string;
  /** Those of a file that are not reviewed yet or, if all are kept, those. */
  path?: string;
  /** All that are not reviewed yet. */
  all?: boolean;
}

/** KeepResult is the result of Keep. */
export interface KeepResult {
  /** How many were marked. */
  hunks: number;
}

/** Kind is what an item is. Draw one of an unknown kind by its summary. */
export type Kind = Open<'prompt' | 'answer' | 'thinking' | 'call' | 'gate' | 'plan' | 'approval' | 'retry' | 'note' | 'end'>;

/** A Label is a status text for editors to show beside a session. It is not stored. */
export interface Label {
  /** Who set it. */
  name: string;
  /** One short line. */
  text: string;
}

/** Limit is the kind of usage limit at which a model's service has refused a call. */
export type Limit = Open<'subscription' | 'billing' | 'rate'>;

/** Limits are the largest sizes that commands accept. */
export interface Limits {
  /** A prompt's text. */
  promptBytes: number;
  /** One attachment. */
  attachmentBytes: number;
  /** Attachments of one prompt. */
  attachments: number;
  /** Prompts in one session's queue. */
  queuedPrompts: number;
  /** Events in a page of history. */
  pageEvents: number;
  /** A page of history, or a part of a blob. */
  pageBytes: number;
  /** A field of an event, before it is cut. */
  fieldBytes: number;
}

/** Lines names lines of a file by where they came from. Its lists hold pairs of a first line and one past the last. The line 0 stands for the file itself, with its permissions. */
export interface Lines {
  /** Relative to the workspace. */
  path: string;
  /** The seq of the snapshot that first had the change, or 0 for this event's. Negated for a restore's own. */
  step: number;
  /** By their numbers in that snapshot. */
  added?: number[];
  /** By their numbers in the one before. */
  removed?: number[];
}

/** ListArgs are the arguments of List. */
export interface ListArgs {
  /** Only this folder's repository, with its subfolders and worktrees. By default the client's workspace. */
  cwd?: string;
  /** Every repository. */
  all?: boolean;
  /** Only this agent's sessions. */
  agent?: string;
  /** Only sessions that are not idle. A list then has subagents too. */
  busy?: boolean;
  /** By default 100 sessions, or 20 hits. */
  limit?: number;
  /** The nextCursor of the page before. */
  cursor?: string;
  /** Ask the archive, and not this machine. Only the user can. A project is then known by its remote, which may be given as cwd. */
  archive?: boolean;
  /** In the archive: only what this machine has pushed. */
  machine?: string;
  /** In the archive: only what this role has pushed. */
  user?: string;
  /** Lists this session's subagents, which are otherwise left out. */
  parentId?: string;
}

/** A Listing is a page of sessions. */
export interface ListResult {
  /** One that cannot be read is in every list, as broken. */
  sessions: Session[];
  /** Set if there are more. */
  nextCursor?: string;
  /** Something to tell the user. */
  notice?: string;
}

/** A Rule is a rule that is in force, and where it comes from. */
export interface ListedRule {
  /** For the withdrawRule command. */
  id: string;
  /** Where it is kept. */
  source: RuleSource;
  /** Either allow or deny. */
  effect: Decision;
  /** A kind of tool, or a pattern for its name. */
  tool?: string;
  /** Exactly this command. */
  command?: string;
  /** This command, with any further arguments. */
  prefix?: string;
  /** A pattern for files, absolute or relative to the workspace. */
  path?: string;
  /** The command may also run outside the agent's sandbox. Only for allow. */
  leaveSandbox?: boolean;
}

/** A Location is a place in a file. */
export interface Location {
  /** Absolute. */
  path: string;
  /** From 1, where known. */
  line?: number;
}

/** MessageCompleted is an answer, a user's steering, or a note from threadls to the agent. */
export interface MessageCompleted {
  /** As in its deltas. */
  itemId: string;
  /** The whole text. */
  text: string;
  /** It was cut short. */
  partial?: boolean;
  /** The agent took it back; remove it. */
  discarded?: boolean;
  /** Who speaks. */
  role: Role;
  /** What came with a user's steering. */
  attachments?: Attachment[];
  /** The calls of unknown outcome that a note tells the agent about. */
  callIds?: string[];
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** A Meter is what is known of one agent's limits. */
export interface Meter {
  /** Its name in the configuration. */
  agent: string;
  /** How it stands. */
  state: MeterState;
  /** One line for people, without the agent or the age. */
  summary: string;
  /** A word or two for a status line: the fullest window, "at its limit" or "unknown". */
  brief: string;
  /** Those that have not reset since they were reported. */
  windows: Window[];
  /** The kind that is reached. */
  limit?: Limit;
  /** When that ends, if known. */
  resetsAt?: string;
  /** When the agent last told. Show its age, since use elsewhere is not seen. */
  reportedAt?: string;
}

/** MeterState is how near an agent is to a limit. */
export type MeterState = Open<'unknown' | 'ok' | 'near' | 'reached'>;

/** Meters are what the agents have reported of their usage limits. */
export interface Meters {
  /** Those that are installed or have reported anything, by name. */
  agents: Meter[];
  /** Only in a notification, and once for each window: that a limit is near. */
  warning?: string;
}

/** Mode says what an agent may do without asking. */
export type Mode = Open<'read-only' | 'plan' | 'ask' | 'edits' | 'full' | 'native'>;

/** ModeInfo says what a mode amounts to with one agent. */
export interface ModeInfo {
  /** The mode. */
  mode: Mode;
  /** What enforces it, and which calls the rules see. */
  enforcement: string;
}

/** A Model is one that an agent offers. */
export interface Model {
  /** For the model setting. */
  id: string;
  /** For people. */
  name: string;
  /** The one that the agent uses unless a session names another, by the agent's own configuration. */
  default: boolean;
  /** For the effort setting. */
  efforts: string[];
}

/** More is text to add to the only block of an item. */
export interface More {
  /** The item. */
  key: string;
  /** What follows. */
  text: string;
}

/** Naming is how a user has named a file to attach. */
export type Naming = Open<'mention' | 'path'>;

/** Notice is something that threadls or the agent wants the user to know. */
export interface Notice {
  /** One or two sentences. */
  text: string;
}

/** An Offer invites the user to connect an agent. */
export interface Offer {
  /** Its name, for connect. */
  agent: string;
  /** The product's name. */
  title: string;
  /** The question. */
  text: string;
}

/** OnConflict is a way to deal with files that both the project and a worktree have changed. */
export type OnConflict = Open<'markers' | 'sendBack'>;

/** An Option is a suggested answer. */
export interface Option {
  /** The answer. */
  label: string;
  /** What it means. */
  description?: string;
}

/** Origin is who began a turn. */
export type Origin = Open<'user' | 'agent' | 'repair' | 'retry' | 'delegate' | 'workflow'>;

/** OriginalArgs are the arguments of Original. */
export interface OriginalArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Only this turn's. Its start or its end is enough. */
  turnId?: string;
  /** From changes. */
  path: string;
}

/** OriginalResult is the result of Original. */
export interface OriginalResult {
  /** Empty if the file was added. */
  text: string;
  /** In its place, content that is not UTF-8. */
  data?: string;
}

/** A Page is a run of items. It has none of the text that is still being written. */
export interface Page {
  /** Oldest first. */
  items: Item[];
  /** With after, newer items remain; otherwise older ones. */
  hasMore: boolean;
  /** Newer items remain. */
  hasNewer: boolean;
  /** The last event that it accounts for. Subscribe from there. */
  lastSeq: number;
  /** The epoch of the seqs. */
  epoch: number;
  /** With around, unless there is no item at all. */
  found?: Found;
}

/** A Part is one thing in an Inventory. */
export interface Part {
  /** For commands. */
  name: string;
  /** One line. */
  description: string;
  /** Whether it can be used. */
  status: PartStatus;
  /** Why not. A fault in a file has its line. */
  reason?: string;
  /** Where it is declared, unless threadls ships it. */
  file?: string;
  /** The one that brings it. */
  extension?: string;
}

/** PartStatus says whether a Part can be used. */
export type PartStatus = Open<'loaded' | 'skipped' | 'failed'>;

/** PickAttemptArgs are the arguments of PickAttempt. */
export interface PickAttemptArgs {
  /** Its id or that of one of its sessions, or a unique start or end of either. By default that of the session which the client used last, or else the workspace's latest. */
  groupId?: string;
  /** The attempt's. */
  number: number;
  /** Files for which the worktree's version wins a conflict. */
  include?: string[];
  /** What to do about other conflicts. By default nothing is brought back. */
  onConflict?: OnConflict;
  /** Instead, commit the changes on a new branch of this name. No file of the project changes. */
  branch?: string;
  /** Only say what would happen. Conflicts are then listed as skipped. */
  dryRun?: boolean;
}

/** Picked says what picking an attempt did. */
export interface Picked {
  /** For the undo command, unless nothing was done. */
  undoId?: string;
  /** Those that change. */
  files: RestoredFile[];
  /** Those that stay as they are. */
  skipped: SkippedFile[];
  /** How many turns leave the conversation. */
  turns: number;
  /** That of the first of them, to edit and send again. With forkAtSeq, it is for the fork. */
  prompt?: string;
  /** Those of that prompt, as withdraw gives them. */
  attachments?: AttachmentInput[];
  /** As for changes. */
  warnings: string[];
  /** The turn in which the agent resolves the conflicts that were sent back. */
  turnId?: string;
  /** The files of the project that an apply has given conflict markers. */
  marked?: string[];
  /** Set if a terminal program has the conversation, which therefore stays. A fork with this atSeq has it as it was before the turn. */
  forkAtSeq?: number;
  /** All that, in a sentence or two. */
  summary: string;
  /** The attempt's, in which undoId and turnId hold. */
  sessionId: string;
  /** The question whether to discard the rest. There is none after a conflict or a dry run, or if no other is left. */
  offer?: string;
}

/** PlanUpdated replaces the agent's to-do list. */
export interface PlanUpdated {
  /** The whole list. */
  steps: Step[];
}

/** PolicyDecided records a decision for which nobody was asked. */
export interface PolicyDecided {
  /** The call. */
  callId: string;
  /** Either allow or deny. */
  decision: Decision;
  /** Either rule, mode or hook. */
  by: Decider;
  /** In words. */
  reason: string;
  /** The rules that matched. */
  rules?: Rule[];
}

/** ProblemsResult is the result of Problems. */
export interface ProblemsResult {
  /** Each as PATH:LINE: MESSAGE. */
  problems: string[];
}

/** Progress is how far the indexing of a large amount of history has come. */
export interface Progress {
  /** Bytes that have been indexed. */
  done: number;
  /** Bytes in all, or 0 once it has ended. */
  total: number;
}

/** PromptArgs are the arguments of Prompt. */
export interface PromptArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** At most 2 MiB. */
  text: string;
  /** Text that the user did not type, such as piped input. It follows text, and nothing in it is a mention or a command. */
  quoted?: string;
  /** At most 20 MiB each. A file that a deny rule forbids reading gives DENIED. */
  attachments?: AttachmentInput[];
  /** Also attach the files that the text names as @path, @path:3-9 or @"a path":3, unless they are attached already. One that looks like a path and names nothing gives a notice. */
  mentions?: boolean;
  /** Repeating one gives the first turnId, even after a restart. */
  requestId?: string;
  /** The turn is interrupted this long after its start. Its gates and its repairs count too. */
  timeoutMs?: number;
  /** In dollars at API prices, if not zero. */
  maxCostUsd?: number;
  /** Input, cached or not, and output together, if not zero. */
  maxTokens?: number;
  /** If another program has the conversation open, give CONFLICT with a loss to put to the user, and make no fork. */
  noFork?: boolean;
  /** If the session is attached to a terminal program that takes no prompts, queue this one until that has closed. Otherwise that gives CONFLICT with data.takeOver, and a loss to put to the user. */
  takeOver?: boolean;
}

/** PromptQueued stores a prompt that arrived while the session was busy. A retry goes to the front of the queue, in place of any with its turn's id. */
export interface PromptQueued {
  /** What the user typed. */
  prompt: string;
  /** What came with it. */
  attachments: Attachment[];
  /** The user typed none of the prompt, so it is no command, however it begins. */
  literal?: boolean;
  /** The files that the user named as @path are attached. */
  mentions?: boolean;
  /** How much of the prompt's end the user did not type. */
  quotedBytes?: number;
  /** The client's key against sending twice. */
  requestId?: string;
  /** The turn's time limit. */
  timeoutMs?: number;
  /** In dollars at API prices, if not zero. */
  maxCostUsd?: number;
  /** Input, cached or not, and output together, if not zero. */
  maxTokens?: number;
  /** It waits only for its hooks, so do not show it as queued. */
  starting?: boolean;
  /** Who sent it, if not the user. */
  origin?: Origin;
  /** It waits until then, for a usage limit to reset. */
  notBefore?: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** PromptWithdrawn takes the event's turn out of the queue. */
export type PromptWithdrawn = Record<string, never>;

/** A Pull says where in the archive a session's first events come from. */
export interface Pull {
  /** For pullArchive. Several machines may have pushed a session of one id. */
  key: number;
  /** The role in PostgreSQL that has pushed it. */
  user: string;
  /** The machine that has pushed it. */
  machine: string;
  /** Its repository's remote, as in github.com/acme/shop. */
  project: string;
  /** Its id there. */
  sessionId: string;
  /** The last event that the archive had. */
  seq: number;
  /** How many turns those are. */
  turns: number;
  /** When it was pulled. */
  at: string;
  /** The workspace from then on. It is empty if the project has no known clone here. */
  cwd: string;
}

/** PullOptions name a session of the archive. Of several with one id, the latest that another machine has pushed is meant. */
export interface PullOptions {
  /** Its id, or the start or the end of that. */
  sessionId?: string;
  /** Instead, the key that a list or a hit has given. */
  key?: number;
  /** Only as this machine has pushed it. */
  machine?: string;
  /** Only as this role has pushed it. */
  user?: string;
  /** Its workspace here. By default a clone of its project: the client's workspace, or one in which you have a session. */
  cwd?: string;
}

/** Pulled is the session that stands here for one of the archive. */
export interface Pulled {
  /** It has the same id, unless another session here has that. */
  session: Session;
  /** Nothing was copied. */
  wasHere?: boolean;
  /** The same in a sentence or two. */
  summary: string;
}

/** PushOptions add to what a push sends. */
export interface PushOptions {
  /** A project, by its remote or its folder, whose sessions are sent even if they are older than its clone. For a renamed project, its old remote. */
  earlier?: string;
}

/** Pushed says what a push has sent. */
export interface Pushed {
  /** How many had something new. */
  sessions: number;
  /** How many events those were. */
  events: number;
  /** How many secrets were left out of them. */
  redacted: number;
  /** The sessions that could not be read, by id. */
  skipped: Skipped[];
  /** The same in a sentence, and a line for each thing that was left out. */
  summary: string;
}

/** A Question is something that the agent wants to know. */
export interface Question {
  /** Its key in the answers. */
  id: string;
  /** The question. */
  text: string;
  /** Suggested answers. Free text is accepted too. */
  options: Option[];
  /** Several answers may be given. */
  multiple?: boolean;
  /** The answer is kept out of the log. */
  secret?: boolean;
}

/** QueueHeld keeps all queued prompts from starting until the user resumes them. */
export interface QueueHeld {
  /** What happened. */
  reason: string;
}

/** QueueResumed lets held prompts start again. */
export interface QueueResumed {
  /** If set, only these. */
  turnIds?: string[];
}

/** Queued is a prompt that has not started. */
export interface Queued {
  /** The turn that it will become. */
  turnId: string;
  /** Its prompt.queued event, which has the whole prompt. */
  seq: number;
  /** The start of the prompt. */
  title: string;
  /** It waits for the resume command. */
  held: boolean;
  /** It goes on with the task of the latest turn, and has no text of the user's. */
  retry?: boolean;
  /** It waits until then, and so do those behind it. */
  notBefore?: string;
}

/** ReleaseResult is the result of Release. */
export interface ReleaseResult {
  /** To run in a terminal, in the session's cwd. */
  command: string[];
  /** Append these, and the program reports to threadls as a connected one does. */
  hookArgs?: string[];
  /** The session. */
  session: Session;
}

/** Removed says what a removal from the archive has deleted. */
export interface Removed {
  /** The whole id, which will not be pushed again. */
  sessionId: string;
  /** How many were deleted, counting subagents and each machine's. */
  sessions: number;
  /** The same in a sentence. */
  summary: string;
}

/** RenameArgs are the arguments of Rename. */
export interface RenameArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** It is made one line of at most 200 characters. */
  title: string;
}

/** RequestApprovalArgs are the arguments of RequestApproval. */
export interface RequestApprovalArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The question, in one line. */
  title: string;
  /** What the user needs to know for it. */
  detail?: string;
}

/** RequestApprovalResult is the result of RequestApproval. */
export interface RequestApprovalResult {
  /** One of allow, deny and cancelled. */
  decision: Decision;
  /** Who or what decided. */
  by: Decider;
  /** What the user said with it. */
  reason?: string;
}

/** RestoreAction is why files are restored. */
export type RestoreAction = Open<'revert' | 'rewind' | 'undo' | 'applyWorktree' | 'sendBack'>;

/** RestoreCompleted closes a restore. Every restore has one, even after a crash. */
export interface RestoreCompleted {
  /** As in restore.started. */
  undoId: string;
  /** Why only a part was done. An undo takes that part back. */
  error?: string;
}

/** RestoreStarted comes before the first write of a revert, a rewind or the like. */
export interface RestoreStarted {
  /** For the undo command. */
  undoId: string;
  /** What the user asked for. */
  action: RestoreAction;
  /** The folder that is written to. */
  dir: string;
  /** Its snapshot until now, unless only the conversation changes. */
  from?: string;
  /** Its snapshot from now on. */
  to?: string;
  /** The files that change. */
  paths: string[];
  /** The hunks that are taken back. */
  hunkIds?: string[];
  /** The lines whose change is taken back, or made again. */
  lines?: Lines[];
  /** For an undo: the undoId that it was given. */
  undoes?: string;
  /** The seq of the session.rewound that goes with it, or that it undoes. */
  rewind?: number;
  /** For a worktree: the snapshot of it that counts as brought back. */
  base?: string;
  /** What the agent is told with the next prompt. */
  note?: string;
  /** The program or the paired device in which the user asked for it. */
  client?: string;
  /** What an agent is told if its own program resumes the conversation as it was before this rewind or undo. */
  noteIfResumed?: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** Restored says what a revert, a rewind or an undo did, or would do. */
export interface Restored {
  /** For the undo command, unless nothing was done. */
  undoId?: string;
  /** Those that change. */
  files: RestoredFile[];
  /** Those that stay as they are. */
  skipped: SkippedFile[];
  /** How many turns leave the conversation. */
  turns: number;
  /** That of the first of them, to edit and send again. With forkAtSeq, it is for the fork. */
  prompt?: string;
  /** Those of that prompt, as withdraw gives them. */
  attachments?: AttachmentInput[];
  /** As for changes. */
  warnings: string[];
  /** The turn in which the agent resolves the conflicts that were sent back. */
  turnId?: string;
  /** The files of the project that an apply has given conflict markers. */
  marked?: string[];
  /** Set if a terminal program has the conversation, which therefore stays. A fork with this atSeq has it as it was before the turn. */
  forkAtSeq?: number;
  /** All that, in a sentence or two. */
  summary: string;
}

/** A RestoredFile is one whose changes are taken back. */
export interface RestoredFile {
  /** Relative to the workspace. */
  path: string;
  /** What had happened to it, so an added file is removed. */
  status: FileStatus;
  /** As for a hunk. */
  byCommand?: boolean;
}

/** RetryArgs are those of retry. */
export interface RetryArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** If set, it must be the latest turn, or the one that waits. A stale button then does nothing. */
  turnId?: string;
  /** Hand the session to this agent first. */
  agent?: string;
  /** For that agent. By default the session's. */
  mode?: Mode;
  /** Wait until the usage limit resets. */
  atReset?: boolean;
}

/** RevertArgs are the arguments of Revert. */
export interface RevertArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Among this turn's changes. By default among the session's. */
  turnId?: string;
  /** One hunk. */
  hunkId?: string;
  /** Those of a file that are not reviewed yet or, if all are kept, those. */
  path?: string;
  /** All that are not reviewed yet. */
  all?: boolean;
  /** As for rewind. */
  include?: string[];
  /** Only say what would happen. A conflict is then listed as skipped. */
  dryRun?: boolean;
}

/** A Rewind takes back the events after ToSeq, up to its own Seq. */
export interface Rewind {
  /** The last event that stands. */
  toSeq: number;
  /** Its session.rewound event. */
  seq: number;
}

/** RewindArgs are the arguments of Rewind. */
export interface RewindArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** To before this turn. */
  turnId?: string;
  /** Or else to the checkpoint with this name. */
  checkpoint?: string;
  /** By default both files and conversation go back. */
  only?: RewindPart;
  /** Files to take back though that may lose work of the user's, which an undo restores. */
  include?: string[];
  /** Only say what would happen. */
  dryRun?: boolean;
}

/** RewindPart is one of the two things that a rewind takes back. */
export type RewindPart = Open<'files' | 'conversation'>;

/** Role is who speaks. */
export type Role = Open<'user' | 'assistant' | 'developer'>;

/** A Rule allows or denies the calls that match all of its fields. */
export interface Rule {
  /** Either allow or deny. */
  effect: Decision;
  /** A kind of tool, or a pattern for its name. */
  tool?: string;
  /** Exactly this command. */
  command?: string;
  /** This command, with any further arguments. */
  prefix?: string;
  /** A pattern for files, absolute or relative to the workspace. */
  path?: string;
  /** The command may also run outside the agent's sandbox. Only for allow. */
  leaveSandbox?: boolean;
}

/** RuleSource is where a rule is kept. */
export type RuleSource = Open<'config' | 'preset' | 'project' | 'session'>;

/** RuleWithdrawn removes a rule that allowSession added. */
export interface RuleWithdrawn {
  /** The rule. */
  rule: Rule;
}

/** RulesResult is the result of Rules. */
export interface RulesResult {
  /** Deny rules win, whatever their place. */
  rules: ListedRule[];
}

/** A Run is how far a workflow has come. */
export interface Run {
  /** The workflow's. */
  name: string;
  /** In the order in which they run. */
  steps: RunStep[];
  /** Every step has completed. Until then, resumeWorkflow goes on with the next. */
  finished: boolean;
}

/** A RunStep is how far one step has come. */
export interface RunStep {
  /** As in the workflow. */
  name: string;
  /** One that was cut off is pending again. A resume repeats one that failed. */
  status: StepStatus;
  /** Where its prompt went. */
  sessionId?: string;
}

/** Sandbox is how an agent's own sandbox holds a command. */
export type Sandbox = Open<'read-only' | 'confined' | 'left'>;

/** A Search says what to look for, and where. */
export interface SearchArgs {
  /** Words, "phrases" and prefixes*, all of which one event must have. */
  query: string;
  /** Only this folder's repository, with its subfolders and worktrees. By default the client's workspace. */
  cwd?: string;
  /** Every repository. */
  all?: boolean;
  /** Only this agent's sessions. */
  agent?: string;
  /** Only sessions that are not idle. A list then has subagents too. */
  busy?: boolean;
  /** By default 100 sessions, or 20 hits. */
  limit?: number;
  /** The nextCursor of the page before. */
  cursor?: string;
  /** Ask the archive, and not this machine. Only the user can. A project is then known by its remote, which may be given as cwd. */
  archive?: boolean;
  /** In the archive: only what this machine has pushed. */
  machine?: string;
  /** In the archive: only what this role has pushed. */
  user?: string;
  /** Only in this session. */
  sessionId?: string;
  /** Only events from this time on. */
  since?: string;
  /** Only events before this time. */
  until?: string;
  /** Only in sessions that read or changed this file or folder. The end of its path is enough. */
  file?: string;
  /** The most hits from one session: by default 3, or all with sessionId. */
  perSession?: number;
  /** Hide keys and tokens in excerpts, as an export does. */
  redact?: boolean;
}

/** Hits are a page of a search's results. */
export interface SearchResult {
  /** The most recently active session first, and in it the latest event. */
  hits: Hit[];
  /** Set if there are more. */
  nextCursor?: string;
  /** Some history has yet to be indexed; sync waits for that. */
  incomplete?: boolean;
  /** Something to tell the user. */
  notice?: string;
}

/** SendCommentsArgs are the arguments of SendComments. */
export interface SendCommentsArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** Words to put before the comments. */
  text?: string;
  /** As for prompt. */
  noFork?: boolean;
}

/** Sender is who sent a prompt. */
export type Sender = Open<'user' | 'steering' | 'delegate' | 'workflow'>;

/** A Session is the present state of a conversation. */
export interface Session {
  /** A UUIDv7, or the id that an agent gave it. */
  id: string;
  /** The agent's name in the configuration. */
  agent: string;
  /** The workspace. */
  cwd: string;
  /** The first prompt, until it is renamed. */
  title: string;
  /** What it is doing. */
  status: Status;
  /** The time of the first event. */
  createdAt: string;
  /** The time of the last event, other than workspace.moved or agent.detached. */
  updatedAt: string;
  /** The seq of the last event. */
  lastSeq: number;
  /** Changes whenever an existing seq may mean something else. */
  epoch: number;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
  /** The model that its agent really uses, where known, even if model is not set. */
  modelInUse?: string;
  /** The agent's own id for the conversation. */
  nativeId?: string;
  /** The running turn. */
  turnId?: string;
  /** How the latest turn ended. */
  lastTurn?: TurnStatus;
  /** The latest turn was begun in another program, such as the agent's own terminal UI. */
  external?: boolean;
  /** Why that turn did not complete, until the next begins. */
  failure?: Failure;
  /** Set while it waits for a usage limit to reset. */
  resumesAt?: string;
  /** The worst result of the gates, in the latest turn that ran any. */
  verification?: Verdict;
  /** Sums over all turns. */
  totals: Totals;
  /** The agent's estimate for all turns, as people read it: "$0.42" or "under $0.01". */
  cost?: string;
  /** How full the model's context is. */
  context?: Context;
  /** Prompts that have not started. */
  queue: Queued[];
  /** What waits for the user. */
  approvals: ApprovalRequested[];
  /** Commands and subagents that run on their own. */
  background: BackgroundCall[];
  /** The one that it was started with. */
  preset?: string;
  /** The status texts that hooks and extensions have set. */
  labels?: Label[];
  /** Set if it is a run of one. */
  workflow?: Run;
  /** Set for a session that is read from this file of an agent's, until a change copies it into the store. */
  file?: string;
  /** The session whose subagent, delegate or step this is. */
  parentId?: string;
  /** How many sessions have this one as their parent. Only list counts them. */
  subagents?: number;
  /** The session of which this began as a copy. */
  forkedFrom?: string;
  /** Set in a list of the archive. Such a session must be pulled before any other command can use it. */
  archived?: Archived;
  /** Set if it began as a copy of a session in the archive. */
  pulled?: Pull;
  /** Set if its cwd is in a worktree of its own. */
  worktree?: Worktree;
  /** Set if it is one of several at the same prompt. */
  attempt?: Attempt;
  /** Those in force. A chat leaves out what they take back. */
  rewinds?: Rewind[];
  /** Its last event that bears on what changes returns. Ask again when that differs. */
  reviewSeq?: number;
  /** How many review comments have not been sent yet. */
  comments?: number;
  /** Set while it is open in its agent's own terminal program, which reports to threadls. */
  attached?: Terminal;
  /** Why the session cannot be read or written. */
  error?: string;
}

/** SessionConfigured gives the agent and the settings that hold from now on. */
export interface SessionConfigured {
  /** The agent's name in the configuration. */
  agent: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
}

/** SessionCreated is the first event of every session. */
export interface SessionCreated {
  /** The agent's name in the configuration. */
  agent: string;
  /** The workspace. */
  cwd: string;
  /** The same for every folder and worktree of one repository. */
  project: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
  /** Added to the agent's own. */
  instructions?: string;
  /** The one that it was started with. */
  preset?: string;
  /** Those of its preset, and the deny rules of its parent's. */
  rules?: Rule[];
  /** The session that delegated to it, or whose step it is. */
  parentId?: string;
  /** How many delegations lead to it. */
  depth?: number;
  /** Its place among several at the same prompt. */
  attempt?: Attempt;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** SessionForked follows the events that were copied from another session. The copy has none of that session's agents, queue or remembered rules. */
export interface SessionForked {
  /** The other session's id. */
  from: string;
  /** The workspace from now on. */
  cwd: string;
  /** As in session.created. */
  project: string;
  /** If set, they replace the earlier ones. */
  instructions?: string;
  /** Its workspace is a copy of the other's, so the checkpoints hold there too. */
  copied?: boolean;
}

/** SessionImported follows the events that were read from a file. Like a fork, the session keeps no agent, queue or rule from them. */
export interface SessionImported {
  /** The file. */
  path: string;
  /** As in session.created. */
  project: string;
  /** The session whose subagent this is. */
  parentId?: string;
  /** Set if the events come from the archive, and not from a file. */
  pulled?: Pull;
}

/** SessionRenamed sets the title. */
export interface SessionRenamed {
  /** The new title. */
  title: string;
}

/** SessionResult holds a session. */
export interface SessionResult {
  /** Its present state. */
  session: Session;
}

/** SessionRewound takes back the events between toSeq and itself. The log keeps them, and the conversation leaves them out. */
export interface SessionRewound {
  /** The last event that stands. */
  toSeq: number;
}

/** SetLabelArgs are the arguments of SetLabel. */
export interface SetLabelArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** It replaces the text of the same name. */
  name?: string;
  /** It is cut to one line of 120 bytes. An empty one removes the label. */
  text: string;
}

/** Settings are the choices that can change during a session. */
export interface Settings {
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
}

/** A Skill is run by a prompt that begins with a slash and its name. */
export interface Skill {
  /** Without the slash. */
  name: string;
  /** One line. */
  description: string;
}

/** Skipped is a file that was not imported. */
export interface Skipped {
  /** The file. */
  path: string;
  /** Why. */
  reason: string;
}

/** A SkippedFile is one that is left alone. */
export interface SkippedFile {
  /** Relative to the workspace. */
  path: string;
  /** Why. */
  reason: string;
  /** Naming it in include takes it back all the same. */
  canChoose: boolean;
  /** The agent's own changes to it are taken back. */
  partly?: boolean;
}

/** Spent is the tokens of some model calls, and an estimate of their cost. */
export interface Spent {
  /** All input, cached or not. */
  inputTokens: number;
  /** The part of the input that was read from a cache. */
  cachedInputTokens: number;
  /** The part of the input that was written to a cache. */
  cacheWriteTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** At API prices, without the unpriced models. A row that has only those has none. */
  costUsd?: number;
  /** The models whose tokens are counted, but have no price. */
  unpriced?: string[];
}

/** StartArgs are the arguments of Start. */
export interface StartArgs {
  /** A new UUID to give it, for a client that must name it beforehand. It cannot be combined with worktree. */
  id?: string;
  /** By default the configured one, or else the first that is installed. */
  agent?: string;
  /** By default the client's workspace. */
  cwd?: string;
  /** It fills in the agent and the settings that are left out, and adds rules and instructions. */
  preset?: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
  /** Added to the agent's own. */
  instructions?: string;
  /** The session gets a git worktree of its own, with the files as they are now. */
  worktree?: boolean;
  /** The first prompt. */
  prompt?: string;
  /** For the first prompt. */
  quoted?: string;
  /** For the first prompt. */
  attachments?: AttachmentInput[];
  /** For the first prompt. */
  mentions?: boolean;
  /** For the first prompt. */
  timeoutMs?: number;
  /** In dollars at API prices, if not zero. */
  maxCostUsd?: number;
  /** Input, cached or not, and output together, if not zero. */
  maxTokens?: number;
}

/** StartAttemptsArgs are the arguments of StartAttempts. */
export interface StartAttemptsArgs {
  /** By default the one that start would take. A name may repeat. */
  agents?: string[];
  /** How many attempts each makes: 1 by default, and at most 8 in all. */
  count?: number;
  /** As for start. */
  cwd?: string;
  /** As for start. */
  preset?: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
  /** As for start. */
  instructions?: string;
  /** What each is asked. */
  prompt: string;
  /** As for prompt. */
  quoted?: string;
  /** As for prompt. */
  attachments?: AttachmentInput[];
  /** As for prompt. */
  mentions?: boolean;
  /** For each attempt, as for prompt. */
  timeoutMs?: number;
  /** In dollars at API prices, if not zero. */
  maxCostUsd?: number;
  /** Input, cached or not, and output together, if not zero. */
  maxTokens?: number;
}

/** StartAttemptsResult is the result of StartAttempts. */
export interface StartAttemptsResult {
  /** For compare. */
  groupId: string;
  /** By number. */
  sessions: Session[];
}

/** State is what an item that has not ended is doing. */
export type State = Open<'running' | 'waiting' | 'background'>;

/** Status is what a session is doing. */
export type Status = Open<'idle' | 'running' | 'waiting' | 'background' | 'paused' | 'released' | 'broken' | 'deleted'>;

/** SteerArgs are the arguments of Steer. */
export interface SteerArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The message. */
  text: string;
  /** As for prompt. */
  attachments?: AttachmentInput[];
  /** As for prompt. */
  mentions?: boolean;
}

/** A Step is an entry of a to-do list. */
export interface Step {
  /** What to do. */
  text: string;
  /** How far it is. */
  status: StepStatus;
}

/** StepStatus is how far a step is. */
export type StepStatus = Open<'pending' | 'inProgress' | 'completed' | 'failed'>;

/** StopCallArgs are the arguments of StopCall. */
export interface StopCallArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** One of the session's background calls. */
  callId: string;
}

/** SubscribeArgs are the arguments of Subscribe. */
export interface SubscribeArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The last event that the client has, or 0. By default, from now. */
  afterSeq?: number;
  /** The epoch of that seq. A stale one gives CONFLICT. */
  epoch?: number;
}

/** SwitchAgentArgs are the arguments of SwitchAgent. */
export interface SwitchAgentArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** The agent that takes over. */
  agent: string;
  /** The model, if not the agent's default. */
  model?: string;
  /** The reasoning effort, if not the model's default. */
  effort?: string;
  /** What the agent may do unasked. */
  mode?: Mode;
  /** Only report what would be carried. */
  dryRun?: boolean;
}

/** SwitchAgentResult is the result of SwitchAgent. */
export interface SwitchAgentResult {
  /** Its present state. */
  session: Session;
  /** What the agent is given. */
  report: HandoverReport;
  /** The report in a sentence or two. */
  summary: string;
}

/** SyncResult is the result of Sync. */
export interface SyncResult {
  /** How many there are, in all folders. */
  sessions: number;
  /** Something to tell the user. */
  notice?: string;
}

/** TakeOffersResult is the result of TakeOffers. */
export interface TakeOffersResult {
  /** By agent. */
  offers: Offer[];
}

/** Target names a session. */
export interface Target {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
}

/** A Terminal is the agent's own terminal program that has a session open. */
export interface Terminal {
  /** Its name for people. */
  program: string;
  /** It takes prompts from other clients. */
  prompts: boolean;
  /** It also takes steering and interrupts. */
  steers: boolean;
}

/** ThinkingCompleted is the model's reasoning, or its summary. */
export interface ThinkingCompleted {
  /** As in its deltas. */
  itemId: string;
  /** The whole text. */
  text: string;
  /** It was cut short. */
  partial?: boolean;
  /** The agent took it back; remove it. */
  discarded?: boolean;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** Tone is how something went. */
export type Tone = Open<'plain' | 'good' | 'warning' | 'error'>;

/** ToolBackgrounded says that a call runs on while the agent continues. It may outlive its turn, and still ends with tool.completed. */
export interface ToolBackgrounded {
  /** As in tool.started. */
  callId: string;
}

/** ToolCompleted closes a call. */
export interface ToolCompleted {
  /** As in tool.started. */
  callId: string;
  /** How it ended. */
  status: ToolStatus;
  /** What it printed or returned. */
  output: string;
  /** A command's exit status. */
  exitCode?: number;
  /** An edit's unified diff. */
  diff?: string;
  /** The images that it returned. */
  attachments?: Attachment[];
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** ToolKind is what a tool does. */
export type ToolKind = Open<'read' | 'edit' | 'execute' | 'search' | 'fetch' | 'agent' | 'other'>;

/** ToolStarted claims a call. Where the agent waits for threadls, it is logged before the call runs. */
export interface ToolStarted {
  /** Pairs it with tool.completed. */
  callId: string;
  /** The agent's name for the tool. */
  name: string;
  /** What the tool does. */
  kind: ToolKind;
  /** One line for people. */
  title: string;
  /** The arguments, as an object. */
  input: unknown;
  /** The files that it reads or changes. */
  locations: Location[];
  /** The shell command that it runs. */
  command?: string;
  /** Where the command runs, if known. */
  cwd?: string;
  /** How the agent's own sandbox holds the command, if that is known. */
  sandbox?: Sandbox;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** ToolStatus is how a call ended. */
export type ToolStatus = Open<'ok' | 'error' | 'denied' | 'interrupted' | 'unknown'>;

/** Totals sum up a session. */
export interface Totals {
  /** Turns started. */
  turns: number;
  /** Calls started, those of subagents included. */
  toolCalls: number;
  /** Failed turns and failed calls. */
  errors: number;
  /** Tokens and cost. */
  usage: Usage;
}

/** Trust says whether a project's own settings count. */
export interface Trust {
  /** Its main worktree. */
  project: string;
  /** Its settings are loaded. */
  trusted: boolean;
  /** Its settings and instructions, relative to the worktree. */
  files: string[];
  /** Those that are new, or have changed since it was trusted. */
  untrusted: string[];
}

/** TrustArgs are the arguments of Trust. */
export interface TrustArgs {
  /** A folder of the project. By default the client's workspace. */
  cwd?: string;
  /** Take the trust back. */
  revoke?: boolean;
}

/** TurnCompleted closes a turn. Every turn has exactly one. */
export interface TurnCompleted {
  /** How it ended. */
  status: TurnStatus;
  /** This turn's. */
  usage: Usage;
  /** Why it did not complete, unless the user interrupted it. */
  error?: Failure;
  /** The worst result of its gates, if any ran. */
  verification?: Verdict;
  /** The repair turn that follows at once. */
  repairId?: string;
  /** The queued turn that goes on with the task, on another agent or once a usage limit resets. */
  retryId?: string;
  /** It ended before its agent was given the prompt. */
  unsent?: boolean;
}

/** A Turn is where a prompt went. */
export interface TurnResult {
  /** Its events carry this id. It is empty for comments that wait for the next prompt in a terminal program. */
  turnId: string;
  /** The session that was prompted or, if another program had that open, a fork of it. */
  sessionId: string;
  /** For the user: that it went to a fork, or waits for a terminal program. */
  notice?: string;
  /** In such a fork, the last event before that notice. */
  afterSeq?: number;
}

/** TurnStarted opens a turn. */
export interface TurnStarted {
  /** What the user typed. */
  prompt: string;
  /** What came with it. */
  attachments: Attachment[];
  /** The user typed none of the prompt, so it is no command, however it begins. */
  literal?: boolean;
  /** The files that the user named as @path are attached. */
  mentions?: boolean;
  /** How much of the prompt's end the user did not type. */
  quotedBytes?: number;
  /** The client's key against sending twice. */
  requestId?: string;
  /** The turn's time limit. */
  timeoutMs?: number;
  /** In dollars at API prices, if not zero. */
  maxCostUsd?: number;
  /** Input, cached or not, and output together, if not zero. */
  maxTokens?: number;
  /** What the agent was given instead of prompt, if a skill or a hook changed that. */
  sent?: string;
  /** Who began it. */
  origin: Origin;
  /** It ended before its hooks had let the prompt pass, so no agent is ever given that. */
  withheld?: boolean;
  /** It was begun in another program. It has checkpoints only if that was attached. */
  external?: boolean;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** TurnStatus is how a turn ended. */
export type TurnStatus = Open<'completed' | 'interrupted' | 'failed'>;

/** UnboundReason is why a conversation must be handed over. */
export type UnboundReason = Open<'switched' | 'lost' | 'overtaken' | 'rewound' | 'rejected'>;

/** An Undo is a revert, a rewind or the like. */
export interface Undo {
  /** For the undo command. */
  undoId: string;
  /** What was done. */
  title: string;
}

/** UndoArgs are the arguments of Undo. */
export interface UndoArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From the command that is to be undone. Its start or its end is enough. */
  undoId: string;
  /** As for rewind. */
  include?: string[];
}

/** An Update says how a session's items have changed. Apply its parts in this order. */
export interface Update {
  /** The session. */
  sessionId: string;
  /** The last event that it accounts for. */
  lastSeq: number;
  /** A subscription begins or goes on after a break: drop the items that have no seq. Those still being written follow. */
  fresh?: boolean;
  /** The keys of items that are gone. */
  removed?: string[];
  /** Each is new, or replaces the item with its key. Ignore one whose seq lies beyond the pages that you hold. */
  items?: Item[];
  /** Text for an answer or thinking that is being written. */
  appended?: More;
}

/** Usage is what model calls consumed. */
export interface Usage {
  /** All input, cached or not. */
  inputTokens: number;
  /** The part of the input that was read from a cache. */
  cachedInputTokens: number;
  /** The part of the input that was written to a cache. */
  cacheWriteTokens?: number;
  /** The part of those that is kept for an hour, which costs more. */
  hourCacheWriteTokens?: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** The agent's own estimate, where it gives one. */
  costUsd?: number;
}

/** UsageGrouping is what the rows of a report stand for. */
export type UsageGrouping = Open<'day' | 'agent' | 'model' | 'project' | 'session' | 'machine' | 'user'>;

/** UsageLine is one line of a report's table. */
export interface UsageLine {
  /** A label, input, cache reads, cache writes, output and cost. */
  cells: string[];
  /** The length of its bar in a chart, where the longest is 1. */
  bar?: number;
}

/** UsageQuery says what to report of the model calls in all history. */
export interface UsageQuery {
  /** What a row is. By default a day. */
  by?: UsageGrouping;
  /** The first day, as in 2026-03-01, today or yesterday; the last days with today, as in 7d; an age, as in 12h; or an RFC 3339 time. */
  since?: string;
  /** The last day, or a time, in the same forms. */
  until?: string;
  /** Only this agent's calls. */
  agent?: string;
  /** That of the days, such as Europe/Berlin. By default the client's TZ, or else the system's. */
  timeZone?: string;
  /** Also give the report in words, ready to lay out. */
  table?: boolean;
  /** Ask the archive, and not this machine. Only the user can. A project is then known by its remote, which may be given as cwd. */
  archive?: boolean;
  /** In the archive: only what this machine has pushed. */
  machine?: string;
  /** In the archive: only what this role has pushed. */
  user?: string;
}

/** UsageReport is what was spent on models. */
export interface UsageReport {
  /** What a row is. */
  by: UsageGrouping;
  /** Days from the oldest, and other rows from the dearest. One with no call is left out. */
  rows: UsageRow[];
  /** Of all rows. It always has a cost. */
  total: Spent;
  /** That of the days. */
  timeZone: string;
  /** The day on which the shipped prices were current. */
  pricesDate: string;
  /** If it was asked for: the headings, a line for each row, and the total. */
  table?: UsageLine[];
  /** Sentences to show below the figures. */
  notes: string[];
  /** Something to tell the user once. */
  notice?: string;
}

/** UsageRow is one row of a report. */
export interface UsageRow {
  /** A day as in 2026-03-01, an agent, a model, a project's folder or remote, a session's id, a user or user@machine. If no record tells, it is `unknown`. */
  key: string;
  /** The same for people, on one line. */
  label: string;
  /** All input, cached or not. */
  inputTokens: number;
  /** The part of the input that was read from a cache. */
  cachedInputTokens: number;
  /** The part of the input that was written to a cache. */
  cacheWriteTokens: number;
  /** All output, reasoning included. */
  outputTokens: number;
  /** At API prices, without the unpriced models. A row that has only those has none. */
  costUsd?: number;
  /** The models whose tokens are counted, but have no price. */
  unpriced?: string[];
}

/** UsageUpdated reports model calls. */
export interface UsageUpdated {
  /** What was used since the last such event. */
  usage: Usage;
  /** How full the context is now. */
  context?: Context;
  /** The model that was called, where known. */
  model?: string;
  /** The agent that called it, if not the session's. */
  agent?: string;
  /** The agent's id for the model's answer, which a copy keeps. */
  messageId?: string;
  /** If the event is about one call, all of that call's input. Long calls may cost more. */
  callInput?: number;
  /** Another session has spent it, such as a subagent's, and it counts there. */
  relayed?: boolean;
}

/** A Verdict is what a gate found. */
export type Verdict = Open<'passed' | 'failed' | 'unknown'>;

/** VerificationCompleted is the result of a gate. It comes before its turn's end, unless the verify command ran it. */
export interface VerificationCompleted {
  /** The gate's. */
  name: string;
  /** What it found. */
  status: Verdict;
  /** The start and the end of what it printed. */
  output: string;
  /** It ran before the agent did anything. */
  baseline?: boolean;
  /** It failed before the turn too, so it is not repaired. */
  known?: boolean;
  /** What it checked. */
  snapshotId?: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** VerificationStarted says that a gate is running. */
export interface VerificationStarted {
  /** The gate's. */
  name: string;
}

/** Verified is what gates have found. */
export interface Verified {
  /** Where they ran. */
  cwd: string;
  /** In the order of the configuration. */
  results: VerificationCompleted[];
}

/** VerifyArgs are the arguments of Verify. */
export interface VerifyArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** By name. By default all. */
  gates?: string[];
}

/** A Window is a span of time in which a subscription allows so much use. */
export interface Window {
  /** Such as "5-hour" or "weekly". */
  name: string;
  /** From 0 to 100. */
  usedPercent: number;
  /** When it begins anew, if the agent has said. */
  resetsAt?: string;
}

/** WithdrawArgs are the arguments of Withdraw. */
export interface WithdrawArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** What prompt returned. */
  turnId: string;
}

/** WithdrawCommentArgs are the arguments of WithdrawComment. */
export interface WithdrawCommentArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From changes. Its start or its end is enough. */
  commentId: string;
}

/** WithdrawRuleArgs are the arguments of WithdrawRule. */
export interface WithdrawRuleArgs {
  /** The id, or a unique start or end of it. */
  sessionId?: string;
  /** From the rules command. */
  ruleId: string;
}

/** WorkflowOptions describe a run. */
export interface WorkflowOptions {
  /** A name from inventory, or the path of a .toml file. */
  workflow: string;
  /** What {{input}} stands for. */
  input?: string;
  /** By default the client's workspace. */
  cwd?: string;
  /** All its steps work in one git worktree of its own. */
  worktree?: boolean;
}

/** WorkflowStarted makes the session a run of a workflow. It holds all that is needed to resume that. */
export interface WorkflowStarted {
  /** The workflow's. */
  name: string;
  /** What the user gave it. */
  input: string;
  /** In the order in which they run. */
  steps: WorkflowStep[];
  /** It runs only while the project is trusted. */
  fromProject?: boolean;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** A WorkflowStep is one of a prompt, a gate and a pause. Its texts may have {{input}} and {{steps.NAME}}. */
export interface WorkflowStep {
  /** Unique in its workflow. */
  name: string;
  /** The steps that must complete first. */
  needs: string[];
  /** For a session of its own. */
  prompt?: string;
  /** With a prompt: as for start. */
  preset?: string;
  /** With a prompt: as for start. */
  agent?: string;
  /** With a prompt: as for start. */
  mode?: Mode;
  /** The name of a configured gate that must pass. */
  gate?: string;
  /** Or a command that must succeed. */
  command?: string[];
  /** What to ask the user. */
  approval?: string;
  /** The time limit of a prompt or a gate. */
  timeoutMs?: number;
}

/** WorkflowStepCompleted closes a step, unless the run's turn was cut off first. */
export interface WorkflowStepCompleted {
  /** The step's. */
  name: string;
  /** Only a step that has passed is never run again. */
  status: Verdict;
  /** The agent's answer, what the gate printed, or the user's reason. */
  output: string;
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** WorkflowStepStarted opens a step of a workflow. */
export interface WorkflowStepStarted {
  /** The step's. */
  name: string;
  /** Where its prompt goes. */
  sessionId?: string;
}

/** WorkspaceMoved says that the project's folder has been renamed. Each path of the session's moves with it. */
export interface WorkspaceMoved {
  /** Where the project was. */
  from: string;
  /** Where it is. */
  to: string;
}

/** WorkspaceObserved records a snapshot during a turn, and who made the changes since the last one. A change that it does not give to a call is not the agent's. */
export interface WorkspaceObserved {
  /** As in checkpoint.taken. */
  snapshotId: string;
  /** Likewise. */
  head?: string;
  /** The files that edit calls changed. */
  edits?: FileEdit[];
  /** A command that was running. It accounts for the remaining changes, but for others. */
  callId?: string;
  /** The files that an editor or another session wrote meanwhile. */
  others?: string[];
  /** Files that the command rewrote, and of which there is no copy. */
  ignored?: string[];
  /** Ignored or oversized files that an edit named. Snapshots hold them from now on. */
  pinned?: string[];
  /** The whole of a field that was cut. */
  blob?: Blob;
  /** The same for any further cut fields. */
  moreBlobs?: Blob[];
}

/** A Worktree is a git worktree of a session's own. */
export interface Worktree {
  /** Its top. */
  path: string;
  /** The top of the user's worktree, to which its changes are brought back. */
  origin: string;
}

/** WorktreeCommitted says that the worktree's changes are on a new branch. */
export interface WorktreeCommitted {
  /** Its name. */
  branch: string;
  /** Its tip. */
  commit: string;
}

/** WorktreeCreated says that the session's cwd is in a worktree of its own. */
export interface WorktreeCreated {
  /** Its top. */
  path: string;
  /** The top of the user's worktree, to which its changes are brought back. */
  origin: string;
  /** Its snapshot without the changes that are to be brought back. */
  base: string;
  /** The undoId of the discard that this takes back. */
  undoes?: string;
  /** With undoes: the workspace from now on. */
  cwd?: string;
}

/** A WorktreeInfo is a worktree that a session has. */
export interface WorktreeInfo {
  /** Its top. */
  path: string;
  /** The top of the user's worktree, to which its changes are brought back. */
  origin: string;
  /** Its owner. */
  session: Session;
  /** How many have changes that are neither brought back nor on a branch. */
  files: number;
  /** Why that is not known. */
  error?: string;
}

/** WorktreePrepared says that the set-up command has succeeded there. */
export type WorktreePrepared = Record<string, never>;

/** WorktreeRemoved moves the session back to where its worktree was made from. */
export interface WorktreeRemoved {
  /** The workspace from now on. */
  cwd: string;
  /** For the undo command, if there is a snapshot. */
  undoId?: string;
  /** Of the worktree at its end. */
  snapshotId?: string;
  /** The commit that it had checked out. */
  head?: string;
  /** What the agent is told with the next prompt. */
  note?: string;
}

/** WorktreesArgs are the arguments of Worktrees. */
export interface WorktreesArgs {
  /** As for list. */
  cwd?: string;
  /** Those of every repository. */
  all?: boolean;
}

/** WorktreesResult is the result of Worktrees. */
export interface WorktreesResult {
  /** The most recently active first. */
  worktrees: WorktreeInfo[];
}
