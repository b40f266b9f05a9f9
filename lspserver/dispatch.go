package lspserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A call is one run of a command.
type call struct {
	*connection
	ctx     context.Context
	request rpc.Request
	async   func()
}

// A client's commands take effect in the order in which it sent them. One that
// waits for an agent, or may be slow, calls async first: it then holds up no
// later command, and must begin no work.
var handlers = map[string]func(c call, args []byte) (any, error){}

func init() {
	handle(command.Start, call.start)
	handle(command.List, call.list)
	handle(command.Delete, call.delete)
	handle(command.Export, call.export)
	handle(command.Search, call.search)
	handle(command.Usage, call.usage)
	handle(command.Sync, call.sync)
	handle(command.Import, call.importFiles)
	handle(command.ArchiveStatus, call.archiveStatus)
	handle(command.PushArchive, call.pushArchive)
	handle(command.PullArchive, call.pullArchive)
	handle(command.RemoveFromArchive, call.removeFromArchive)
	handle(command.Fork, call.fork)
	handle(command.Trust, call.trust)
	handle(command.Rules, call.rules)
	handle(command.WithdrawRule, call.withdrawRule)
	handle(command.Capabilities, call.capabilities)
	handle(command.Connect, call.connect)
	handle(command.Disconnect, call.disconnect)
	handle(command.Connections, call.connections)
	handle(command.TakeOffers, call.takeOffers)
	handle(command.Diagnostics, call.diagnostics)
	handle(command.Complete, call.complete)
	handle(command.Inventory, call.inventory)
	handle(command.Reload, call.reload)
	handle(command.EnableExtension, call.enableExtension)
	handle(command.DisableExtension, call.disableExtension)
	handle(command.Problems, call.problems)
	handle(command.Limits, call.limits)
	handle(command.Delegate, call.delegate)
	handle(command.RunWorkflow, call.runWorkflow)
	handle(command.Worktrees, call.worktrees)
	handle(command.Blame, call.blame)
	handle(command.Verify, call.verify)
	handle(command.StartAttempts, call.startAttempts)
	handle(command.Compare, call.compare)
	handle(command.DiffAttempts, call.diffAttempts)
	handle(command.PickAttempt, call.pickAttempt)
	handle(command.DiscardAttempts, call.discardAttempts)
	handlers[command.Chat.ID()], handlers[command.Act.ID()] = onlyInEditor, onlyInEditor

	handleOn(command.Prompt, call.prompt)
	handleOn(command.Retry, call.retry)
	handleOn(command.Steer, call.steer)
	handleOn(command.Interrupt, call.interrupt)
	handleOn(command.Withdraw, call.withdraw)
	handleOn(command.Resume, call.resume)
	handleOn(command.Configure, call.configure)
	handleOn(command.Compact, call.compact)
	handleOn(command.StopCall, call.stopCall)
	handleOn(command.Stop, call.stop)
	handleOn(command.Approve, call.approve)
	handleOn(command.Answer, call.answer)
	handleOn(command.Subscribe, call.subscribe)
	handleOn(command.Unsubscribe, call.unsubscribe)
	handleOn(command.History, call.history)
	handleOn(command.Items, call.items)
	handleOn(command.Blob, call.blob)
	handleOn(command.Get, call.get)
	handleOn(command.Rename, call.rename)
	handleOn(command.SwitchAgent, call.switchAgent)
	handleOn(command.Changes, call.changes)
	handleOn(command.Original, call.original)
	handleOn(command.Keep, call.keep)
	handleOn(command.Revert, call.revert)
	handleOn(command.Rewind, call.rewind)
	handleOn(command.Undo, call.undo)
	handleOn(command.Checkpoint, call.checkpoint)
	handleOn(command.Checkpoints, call.checkpoints)
	handleOn(command.ApplyWorktree, call.applyWorktree)
	handleOn(command.DiscardWorktree, call.discardWorktree)
	handleOn(command.Comment, call.comment)
	handleOn(command.WithdrawComment, call.withdrawComment)
	handleOn(command.SendComments, call.sendComments)
	handleOn(command.Release, call.release)
	handleOn(command.Reclaim, call.reclaim)
	handleOn(command.RequestApproval, call.requestApproval)
	handleOn(command.SetLabel, call.setLabel)
	handleOn(command.ResumeWorkflow, call.resumeWorkflow)
}

func handle[A, R any](cmd command.Command[A, R], run func(call, A) (R, error)) {
	handlers[cmd.ID()] = func(c call, data []byte) (any, error) {
		if err := c.permit(cmd.ID(), cmd.Access()); err != nil {
			return nil, err
		}
		return withArgs(cmd.ID(), data, func(args A) (R, error) { return run(c, args) })
	}
}

func withArgs[A, R any](id string, data []byte, run func(A) (R, error)) (any, error) {
	var args A
	if err := jsonx.UnmarshalStrict(data, &args); err != nil {
		return nil, fault.New(fault.InvalidInput, "wrong argument for %s: %w", id, err)
	}
	return run(args)
}

// onlyInEditor stands in for a command that [Serve] runs itself.
func onlyInEditor(call, []byte) (any, error) { //nolint:unparam // It is a handler.
	return nil, fault.New(fault.Unsupported, "only an editor can run this command")
}

// handleOn is handle for a command whose arguments embed a [command.Target].
func handleOn[A interface{ Session() string }, R any](cmd command.Command[A, R], run func(call, *session.Session, A) (R, error)) {
	handle(cmd, func(c call, args A) (result R, err error) {
		find := c.target
		if cmd.Access() == command.WithinRights {
			find = c.directed
		}
		s, err := find(args.Session())
		if err != nil {
			return result, err
		}
		return run(c, s, args)
	})
}

// commandOf decodes the parameters of workspace/executeCommand. No argument gives "{}".
func commandOf(data []byte) (id string, args []byte, err error) {
	// The protocol package's decoder is avoided here, as it adds about 1 MB to an idle daemon.
	var params struct {
		Command   string            `json:"command"`
		Arguments []json.RawMessage `json:"arguments"`
	}
	if jsonx.Unmarshal(data, &params) != nil || len(params.Arguments) > 1 {
		return "", nil, fault.New(fault.InvalidInput, `the parameters must be {"command": NAME, "arguments": [one object]}`)
	}
	// Lua encodes an empty table as a list.
	if len(params.Arguments) == 0 || slices.Contains([]string{"[]", "null"}, string(bytes.TrimSpace(params.Arguments[0]))) {
		return params.Command, []byte("{}"), nil
	}
	return params.Command, params.Arguments[0], nil
}

func (c *connection) execute(ctx context.Context, r rpc.Request) (any, error) {
	id, args, err := commandOf(r.Params)
	if err != nil {
		return nil, err
	}
	run, ok := handlers[id]
	if !ok {
		return nil, fault.New(fault.Unsupported, "the daemon (threadls %s) has no command %q; docs/protocol.md lists them. A newer threadls takes over when no session is working", version.Current, text.Line(id, 80))
	}
	c.daemon.commanding.RLock()
	leave := c.daemon.commanding.RUnlock
	defer func() { leave() }()
	ctx, done, err := c.daemon.admit(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	defer c.daemon.sessions.TidySoon()
	c.daemon.library.FollowMove(c.caller)
	async := false
	result, err := run(call{connection: c, ctx: ctx, request: r, async: func() {
		leave()
		leave, async = func() {}, true
		r.Async()
	}}, args)
	if c.daemon.ctx.Err() != nil && (async || errors.Is(err, context.Canceled)) { // It may have been cut short.
		return nil, errStopping
	}
	return result, err
}

var errNoSession = fault.New(fault.NotFound, "this workspace has no session yet; start one")

// targetID returns the id of the session that a command names. A palette can pass
// none, which means the one that this client used last, or else the workspace's newest.
func (c *connection) targetID(id string) (string, error) {
	if id = strings.TrimSpace(id); id != "" {
		return id, nil
	}
	c.mu.Lock()
	current := c.current
	c.mu.Unlock()
	if current != "" {
		if id, err := c.daemon.library.Resolve(current); err == nil {
			return id, nil
		}
	}
	list, err := c.daemon.library.List(c.caller, wire.Filter{}, "")
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(list.Sessions, func(s transcript.Session) bool { return s.Agent != "" }); i >= 0 {
		return list.Sessions[i].ID, nil
	}
	return "", errNoSession
}

func (c *connection) target(id string) (*session.Session, error) {
	id, err := c.targetID(id)
	if err != nil {
		return nil, err
	}
	s, err := c.daemon.library.Find(id)
	if err == nil {
		c.daemon.library.FollowWorktree(c.caller, s.ID())
	}
	return s, err
}

// directed is target for a command that acts on the session. An agent's process means its own.
func (c *connection) directed(id string) (*session.Session, error) {
	s, err := c.target(cmp.Or(strings.TrimSpace(id), c.caller.Own()))
	if err != nil {
		return nil, err
	}
	return s, c.caller.MayDirect(s)
}

// optionalTarget is target for a command that also works where there is no session.
func (c *connection) optionalTarget(id string) (*session.Session, error) {
	s, err := c.target(id)
	if errors.Is(err, errNoSession) {
		return nil, nil
	}
	return s, err
}
