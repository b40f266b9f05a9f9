package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// An editor drops the result of a command, so we show it.

// Prompter returns what asks the user for the arguments of a command that came
// with none, or nil if it needs none.
func (u *UI) Prompter(id string) func() {
	with := map[string]func(transcript.Session) error{
		command.Prompt.ID():          u.send,
		command.Steer.ID():           u.steer,
		command.Rename.ID():          u.rename,
		command.Approve.ID():         u.askAgain,
		command.Answer.ID():          u.askAgain,
		command.Configure.ID():       u.pickSetting,
		command.SwitchAgent.ID():     u.pickAgent,
		command.Withdraw.ID():        u.withdraw,
		command.StopCall.ID():        u.stopCall,
		command.WithdrawRule.ID():    u.withdrawRule,
		command.Delete.ID():          u.confirmDelete,
		command.Keep.ID():            u.showChangesOf,
		command.Revert.ID():          u.confirmRevert,
		command.Rewind.ID():          u.pickRewind,
		command.Checkpoints.ID():     u.pickRewind,
		command.Undo.ID():            u.pickUndo,
		command.DiscardWorktree.ID(): u.confirmDiscard,
		command.ApplyWorktree.ID():   u.apply,
		command.WithdrawComment.ID(): u.showChangesOf,
		command.Export.ID():          func(s transcript.Session) error { return u.export(s, command.Markdown) },
		command.History.ID():         func(s transcript.Session) error { return u.open(s.ID) },
	}[id]
	sessionless := map[string]func() error{
		command.Search.ID():           func() error { return u.showPage("search", sessionsPage("Search", "", ""), searchLineNumber) },
		command.RunWorkflow.ID():      u.pickWorkflowFromPalette,
		command.EnableExtension.ID():  u.pickToEnable,
		command.DisableExtension.ID(): u.pickToDisable,
		command.Connect.ID():          u.pickToConnect,
		command.Disconnect.ID():       u.pickToDisconnect,
	}[id]
	switch {
	case !u.plain():
		return nil
	case sessionless != nil:
		return func() { u.complain(sessionless()) }
	case with == nil:
		return nil
	}
	u.stopTyping()
	return func() {
		got, err := do(u, command.Get, on(u.currentID()))
		if err == nil {
			err = with(got.Session)
		}
		u.complain(err)
	}
}

// Show shows the outcome of a command that the editor has run. Helix only logs an error.
func (u *UI) Show(id string, args, result json.RawMessage, err error) {
	if u.plain() && err == nil {
		err = u.present(id, args, result)
	} else if u.plain() && id == command.Reload.ID() {
		u.showFault(err)
	}
	if u.plain() {
		u.complain(err)
	}
}

// tell runs a command and shows its result.
func tell[A, R any](u *UI, cmd command.Command[A, R], args A) error {
	encoded := jsonx.MustMarshal(args)
	result, err := u.daemon.Execute(u.ctx, cmd.ID(), encoded)
	if err != nil {
		return err
	}
	return u.present(cmd.ID(), encoded, result)
}

// pick returns a choice that is [tell].
func pick[A, R any](u *UI, title string, cmd command.Command[A, R], args A) choice {
	return choice{title, func() error { return tell(u, cmd, args) }}
}

// run returns [tell] for a command that takes only a session.
func run[R any](u *UI, cmd command.Command[command.Target, R]) func(transcript.Session) error {
	return func(s transcript.Session) error { return tell(u, cmd, on(s.ID)) }
}

var acknowledgements = map[string]string{
	command.Interrupt.ID():       "Interrupting.",
	command.Stop.ID():            "The agent is stopped. The next prompt resumes it.",
	command.Resume.ID():          "The held prompts run.",
	command.StopCall.ID():        "The call is stopped.",
	command.WithdrawRule.ID():    "The rule is withdrawn.",
	command.Comment.ID():         "The comment is noted. A code action in the chat sends all of them.",
	command.WithdrawComment.ID(): "The comment is withdrawn.",
	command.DiscardWorktree.ID(): "The worktree is discarded.",
	command.Unsubscribe.ID():     "The session is no longer followed. The code action “Redraw the transcript” follows it again.",
}

func (u *UI) present(id string, args, result json.RawMessage) error {
	s := jsonx.Peek[command.SessionResult](result).Session
	switch id {
	case command.Start.ID(), command.Fork.ID(), command.Subscribe.ID(), command.RunWorkflow.ID():
		if b := u.chatOf(s.ID); b != nil { // The new subscription may have left a gap.
			u.complain(b.load(s.ID))
		}
		_, err := u.openChat(s, "")
		return err
	case command.Prompt.ID(), command.Compact.ID(), command.ResumeWorkflow.ID(), command.Retry.ID():
		return u.open(jsonx.Peek[wire.Turn](result).SessionID)
	case command.Get.ID(), command.Configure.ID(), command.Rename.ID(), command.Reclaim.ID():
		u.say("%s", describe(s))
	case command.Delete.ID():
		u.say("%s", strings.TrimSpace("The session is deleted. "+jsonx.Peek[command.DeleteResult](result).Notice))
	case command.SwitchAgent.ID():
		u.say("%s is on %s. %s", named(s), s.Agent, jsonx.Peek[command.SwitchAgentResult](result).Summary)
	case command.Release.ID():
		u.say("Continue it in a terminal with %q, and then run %s.", jsonx.Peek[command.ReleaseResult](result).Command, command.Reclaim.ID())
	case command.SendComments.ID():
		u.say("%s", cmp.Or(jsonx.Peek[wire.Turn](result).Notice, "The comments are sent."))
	case command.Connect.ID():
		u.say("%s", jsonx.Peek[wire.Connecting](result).Summary)
	case command.Disconnect.ID():
		u.say("%s", jsonx.Peek[wire.Disconnected](result).Summary)
	case command.Connections.ID():
		for _, c := range jsonx.Peek[command.ConnectionsResult](result).Connections {
			u.say("%s.", c.Summary)
		}
	case command.Sync.ID():
		u.say("Up to date: %s.", text.Count(jsonx.Peek[command.SyncResult](result).Sessions, "session"))
	case command.PushArchive.ID(), command.PullArchive.ID(), command.RemoveFromArchive.ID():
		u.say("%s", jsonx.Peek[map[string]any](result)["summary"])
	case command.ArchiveStatus.ID():
		u.say("%s", strings.Join(jsonx.Peek[wire.ArchiveStatus](result).Lines, " "))
	case command.Import.ID():
		imported := jsonx.Peek[wire.Imported](result)
		u.say("Imported %s, and skipped %s.", text.Count(len(imported.Sessions), "session"), text.Count(len(imported.Skipped), "file"))
	case command.Trust.ID():
		trust := jsonx.Peek[wire.Trust](result)
		u.say("%s is %s.", trust.Project, map[bool]string{true: "trusted", false: "not trusted"}[trust.Trusted])
	case command.Keep.ID():
		u.say("Kept %s.", text.Count(jsonx.Peek[command.KeepResult](result).Hunks, "hunk"))
	case command.Checkpoint.ID():
		u.say("Added the checkpoint %s.", jsonx.Peek[wire.Checkpoint](result).Name)
	case command.Revert.ID(), command.Rewind.ID(), command.Undo.ID(), command.ApplyWorktree.ID():
		return decoded(u.showRestored, args, result)
	case command.Withdraw.ID():
		return decoded(u.showWithdrawn, args, result)
	case command.Verify.ID():
		return decoded(u.showVerified, args, result)
	case command.Compare.ID():
		return decoded(u.showComparison, args, result)
	case command.PickAttempt.ID():
		u.say("%s", jsonx.Peek[wire.Picked](result).Summary)
	case command.DiscardAttempts.ID():
		discarded := jsonx.Peek[wire.DiscardedAttempts](result)
		u.say("%s %s", discarded.Summary, strings.Join(discarded.Warnings, " "))
	case command.Changes.ID():
		return decoded(u.showChanges, args, result)
	case command.List.ID():
		return decoded(u.showSessions, args, result)
	case command.Search.ID():
		return decoded(u.showHits, args, result)
	case command.Limits.ID():
		return decoded(u.showLimits, args, result)
	case command.Capabilities.ID():
		return decoded(u.showCapabilities, args, result)
	case command.Inventory.ID():
		return decoded(u.showInventory, args, result)
	case command.Reload.ID():
		return u.showReloaded("Reloaded.", jsonx.Peek[wire.Inventory](result))
	case command.EnableExtension.ID():
		return u.showReloaded("The extension is enabled.", jsonx.Peek[wire.Inventory](result))
	case command.DisableExtension.ID():
		return u.showReloaded("The extension is disabled.", jsonx.Peek[wire.Inventory](result))
	case command.Problems.ID():
		return decoded(u.showProblems, args, result)
	case command.Rules.ID():
		return decoded(u.showRules, args, result)
	case command.Export.ID():
		return decoded(u.showExport, args, result)
	default:
		if words := acknowledgements[id]; words != "" {
			u.say("%s", words)
		}
	}
	return nil
}

func decoded[A, R any](show func(A, R) error, args, result json.RawMessage) error {
	return show(jsonx.Peek[A](args), jsonx.Peek[R](result))
}

func (u *UI) showExport(_ command.ExportArgs, e command.ExportResult) error {
	switch {
	case e.Summary != "":
		u.say("%s %s", e.Summary, e.ResumeCommand)
		return nil
	case e.Path == "":
		return u.showPage("export", e.Content, 0)
	}
	err := u.show(e.Path, &protocol.Position{}, filepath.Ext(e.Path) == ".html")
	redacted := ""
	if e.Redacted > 0 {
		redacted = fmt.Sprintf(", with %s redacted", text.Count(e.Redacted, "secret"))
	}
	u.say("Exported%s: %s", redacted, e.Path)
	return cmp.Or(u.ctx.Err(), err)
}
