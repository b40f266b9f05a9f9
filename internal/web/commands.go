package web

import (
	"encoding/json"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
)

// An effect is what a command that the page uses can do. The page can run no other.
type effect int

const (
	looks  effect = iota + 1 // It changes nothing. A view-only device has only these.
	probes                   // It changes nothing, but starts an agent or lists the user's files.
	acts                     // It must happen once, whatever becomes of the link.
)

func effectOf(id string) effect {
	switch id {
	case command.List.ID(), command.Get.ID(), command.Items.ID(), command.Subscribe.ID(), command.Unsubscribe.ID(), command.Blob.ID(),
		command.Search.ID(), command.Usage.ID(), command.Limits.ID(), command.Changes.ID(), command.Checkpoints.ID(),
		command.Compare.ID(), command.DiffAttempts.ID():
		return looks
	case command.Capabilities.ID(), command.Complete.ID():
		return probes
	case command.Start.ID(), command.Prompt.ID(), command.Steer.ID(), command.Interrupt.ID(), command.Withdraw.ID(), command.Resume.ID(),
		command.Retry.ID(), command.Configure.ID(), command.Compact.ID(), command.StopCall.ID(), command.Stop.ID(), command.Approve.ID(),
		command.Answer.ID(), command.Rename.ID(), command.Fork.ID(), command.SwitchAgent.ID(), command.ResumeWorkflow.ID(),
		command.Keep.ID(), command.Revert.ID(), command.Rewind.ID(), command.Undo.ID(), command.Comment.ID(), command.WithdrawComment.ID(),
		command.SendComments.ID(), command.ApplyWorktree.ID(), command.PickAttempt.ID(), command.DiscardAttempts.ID(),
		command.PullArchive.ID():
		return acts
	}
	return 0
}

// The server's own commands, which concern only the device that sends them.
const (
	notifyCommand  = "web.notify" // Its argument is a push subscription, or null.
	signOutCommand = "web.signOut"
)

// run begins a request, in order with those before it. done is called once.
func (t *tab) run(r request, done func(client.Reply)) {
	finish := func(err error) { done(client.Reply{Err: err}) }
	switch effect := effectOf(r.Command); {
	case r.Command == notifyCommand:
		finish(t.server.pusher.Subscribe(t.device.ID, r.Args))
	case r.Command == signOutCommand:
		finish(t.server.Devices.Revoke(t.device.ID))
	case effect == 0:
		finish(fault.New(fault.Unsupported, "the page cannot run %q", text.Line(r.Command, 80)))
	case effect != looks && t.device.ViewOnly:
		finish(fault.New(fault.Denied, "this device is paired as view-only"))
	case effect == acts:
		t.desk.act(r, done)
	default:
		t.daemon.Send(r.params(), done)
	}
}

func (r request) params() json.RawMessage {
	params := protocol.ExecuteCommandParams{Command: r.Command}
	if len(r.Args) > 0 {
		params.Arguments = []protocol.LSPAny{protocol.LSPAny(r.Args)}
	}
	return jsonx.MustMarshal(params)
}
