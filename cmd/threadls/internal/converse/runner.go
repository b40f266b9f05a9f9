package converse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// A runner follows one turn to its end.
type runner struct {
	*console
	json          bool
	lines         <-chan string
	decide        func(transcript.ApprovalRequested) error // If set, it answers in the user's place.
	approvesPause bool                                     // It allows the next pause of a workflow.
	turnID        string
	started       bool
	retrying      bool // The turn has failed, and its retry is queued.
	hungUp        bool // The terminal's input has ended.
	refused       int  // The calls that were denied since nobody was there.
	end           *transcript.TurnCompleted
}

// follow has begin start a turn, and shows that to its end.
func follow(ctx context.Context, asJSON bool, begin func(*runner) error) error {
	out, feed := os.Stdout, socket.FeedBoth
	if asJSON {
		out, feed = os.Stderr, socket.FeedEvents
	}
	r := &runner{console: newConsole(ctx, out), json: asJSON, lines: cli.TerminalLines()}
	if r.out.DrawMarkdown(); !asJSON {
		r.pageLongApprovals()
	}
	defer r.connect(feed)()
	defer term.MarkPastes()()
	if err := begin(r); err != nil {
		return err
	}
	cli.NoteSession(r.target.SessionID)
	return r.follow()
}

// FollowTurn calls begin with a daemon and the session that target names, and shows any turn that it begins to its end.
func FollowTurn(ctx context.Context, target command.Target, begin func(client.Executor, command.Target) (turnID string, err error)) error {
	return followTurn(ctx, target, func(r *runner) (turn wire.Turn, err error) {
		defer r.inbox.unbound()()
		turn.TurnID, err = begin(r.daemon, r.target)
		return turn, err
	})
}

func followTurn(ctx context.Context, target command.Target, begin func(*runner) (wire.Turn, error)) error {
	err := follow(ctx, false, func(r *runner) error {
		got, err := call(r.console, command.Subscribe, command.SubscribeArgs{Target: target})
		if r.target.SessionID = got.Session.ID; err != nil {
			return err
		}
		turn, err := begin(r)
		if r.target.SessionID = cmp.Or(turn.SessionID, r.target.SessionID); turn.Notice != "" {
			r.out.Warn("%s", turn.Notice)
		}
		if r.turnID = turn.TurnID; err == nil && r.turnID == "" {
			return errTurnEnded
		}
		return err
	})
	if errors.Is(err, errTurnEnded) {
		return nil
	}
	return err
}

func (r *runner) send(f runFlags, p prompt) error {
	if f.workflow != "" {
		return r.startWorkflow(f, p.String())
	}
	attachments, err := f.attachments()
	if err != nil {
		return err
	}
	r.out.Typed = p.String()
	if !f.resume && f.session == "" {
		return r.start(command.StartArgs{
			Agent: f.agent, Preset: f.preset, Worktree: f.worktree, Settings: f.settings,
			Prompt: p.typed, Quoted: p.piped, Mentions: true, Attachments: attachments, TimeoutMs: f.timeout.Milliseconds(), Budget: f.budget,
		})
	}
	got, err := call(r.console, command.Subscribe, command.SubscribeArgs{Target: command.Target{SessionID: f.session}})
	if err != nil {
		return err
	}
	r.target.SessionID = got.Session.ID
	waiting := got.Session.Approvals
	if f.agent != "" && f.agent != got.Session.Agent {
		switched, err := call(r.console, command.SwitchAgent, command.SwitchAgentArgs{Target: r.target, Agent: f.agent, Settings: f.settings})
		if got.Session = switched.Session; err != nil {
			return err
		}
	} else if f.settings != (transcript.Settings{}) {
		if got, err = call(r.console, command.Configure, command.ConfigureArgs{Target: r.target, Settings: f.settings}); err != nil {
			return err
		}
	}
	sent, err := r.sendPrompt(command.PromptArgs{Target: r.target, Text: p.typed, Quoted: p.piped, Mentions: true, Attachments: attachments, TimeoutMs: f.timeout.Milliseconds(), Budget: f.budget, TakeOver: f.takeOver}, r.lines)
	if err != nil {
		return err
	}
	if sent.Notice != "" {
		r.out.Warn("%s", sent.Notice)
	}
	if r.target.SessionID, r.turnID = sent.SessionID, sent.TurnID; !r.json {
		if got, err = call(r.console, command.Get, r.target); err != nil {
			return err
		}
		r.out.Session(got.Session)
	}
	for _, a := range waiting {
		if f.detach {
			cli.Tell(waitsFor(got.Session, a))
		} else {
			r.offer(a)
		}
	}
	return nil
}

func (r *runner) start(args command.StartArgs) error {
	got, err := call(r.console, command.Start, args)
	if r.target.SessionID, r.turnID = got.Session.ID, got.Session.TurnID; err == nil && !r.json {
		r.out.Session(got.Session)
	}
	return err
}

var errTurnEnded = errors.New("the turn ended")

func (r *runner) follow() error {
	for interrupted := false; ; {
		var err error
		select {
		case <-r.inbox.ready:
			err = r.dispatch(r)
		case line, open := <-r.lines:
			r.read(line, open)
		case <-r.signals:
			if interrupted {
				return cli.ErrReported
			}
			interrupted, err = true, r.interrupt()
		}
		if r.hungUp && len(r.dialogs) > 0 && err == nil {
			return fmt.Errorf("the session waits for an answer; `threadls attach %s` asks again", text.ShortID(r.target.SessionID))
		}
		if errors.Is(err, errTurnEnded) {
			return r.finish()
		} else if err != nil {
			return err
		}
	}
}

// read takes what has come from the terminal: a line, or its end.
func (r *runner) read(line string, open bool) {
	if !open {
		r.lines, r.hungUp = nil, true
	} else if len(r.dialogs) > 0 {
		r.answer(line)
	}
}

func (r *runner) interrupt() error {
	if !r.started { // The running turn is someone else's.
		if _, err := call(r.console, command.Withdraw, command.WithdrawArgs{Target: r.target, TurnID: r.turnID}); err == nil {
			return nil
		}
	}
	_, err := call(r.console, command.Interrupt, r.target)
	return err
}

// items shows our turn, and what leads up to it. Its failure is left to the command's error.
func (r *runner) items(u view.Update) {
	u.Items = slices.DeleteFunc(u.Items, func(it view.Item) bool {
		leadsUp := it.TurnID == "" && it.Event == transcript.Notice{}.EventType() || it.Event == transcript.WorktreeCreated{}.EventType()
		return it.Failure != nil || !r.started && it.TurnID != r.turnID && !leadsUp
	})
	r.out.Items(u)
}

func (r *runner) event(e transcript.Event, payload transcript.Payload, raw []byte) error {
	ours := e.TurnID == r.turnID
	if _, ok := payload.(transcript.TurnStarted); ok && ours {
		r.started, r.retrying = true, false
		r.alert(term.Working)
	}
	if end, ok := payload.(transcript.TurnCompleted); ok && ours && end.Sequel() != "" {
		r.turnID, r.retrying = end.Sequel(), end.RetryID != ""
	} else if ok && ours {
		r.end = &end
	}
	if r.json {
		fmt.Printf("%s\n", raw)
	} else if ours && !r.retrying || !ours && r.started { // A retry is no prompt of the user's.
		r.noteQueue(e, payload)
	}
	switch p := payload.(type) {
	case transcript.ApprovalRequested:
		switch {
		case r.decide != nil:
			return r.decide(p)
		case r.approvesPause && ours && p.Kind == transcript.ApprovalConfirm && p.ChildID == "":
			r.approvesPause = false
			_, _ = call(r.console, command.Approve, command.ApproveArgs{Target: r.target, ApprovalID: p.ApprovalID, Decision: transcript.Allow}) // An editor may have answered first.
		case !ours || r.lines != nil || r.hungUp || p.Dialog != "":
			r.offer(p)
		default:
			return r.refuse(p)
		}
	case transcript.ApprovalResolved:
		r.settled(p.ApprovalID)
	case transcript.PromptWithdrawn:
		if ours && r.retrying {
			return errors.New("the wait for the usage limit was cancelled")
		} else if ours {
			return cli.ErrReported
		}
	case transcript.QueueHeld:
		if r.started && r.retrying { // It is first in the queue, and asking would start a daemon that has been stopped.
			return r.held(p.Reason)
		} else if !r.started {
			return r.checkHeld(p.Reason)
		}
	}
	if r.end != nil {
		r.alert(term.PhaseAfter(*r.end))
		return errTurnEnded
	}
	return nil
}

// alert is silent in the demo, where the user has nothing to come back for.
func (r *runner) alert(phase term.Phase) {
	if r.decide == nil {
		r.out.Alert(phase)
	}
}

// offer asks about an approval if there is a terminal. Otherwise it is another turn's or another terminal's, and not ours to deny.
func (r *runner) offer(a transcript.ApprovalRequested) {
	if r.lines != nil || r.hungUp {
		r.ask(a)
	} else {
		r.out.Warn("The session waits for an answer, which %s can give: %s", answerer(a, "attach", r.target.SessionID), a.Title)
	}
}

// checkHeld fails if our prompt is among those that have been held, since it would wait for ever.
func (r *runner) checkHeld(reason string) error {
	got, err := call(r.console, command.Get, r.target)
	if slices.ContainsFunc(got.Session.Queue, func(q transcript.Queued) bool { return q.TurnID == r.turnID && q.Held }) {
		return r.held(reason)
	}
	return err
}

func (r *runner) held(reason string) error {
	return fmt.Errorf("the prompt is held, because %s; `threadls resume %s` runs it", reason, text.ShortID(r.target.SessionID))
}

// refuse denies an approval that nobody is there to answer.
func (r *runner) refuse(a transcript.ApprovalRequested) error {
	args := command.ApproveArgs{Target: r.target, ApprovalID: a.ApprovalID, Decision: transcript.Deny, Reason: "nobody is there to answer"}
	hint := "Run this in a terminal to answer."
	switch a.Kind {
	case transcript.ApprovalTool: // If it offers no rule, none would spare the question.
		if len(a.Rules) > 0 && a.Rules[0].LeaveSandbox {
			hint = "Run this in a terminal, add an allow rule with leave_sandbox = true, or use --mode full."
		} else if len(a.Rules) > 0 {
			hint = "Run this in a terminal, add an allow rule, or use --mode edits (for edits) or --mode full."
		}
	case transcript.ApprovalTrust:
		args.Reason, hint = "", "Run `threadls trust` first to load the project's settings."
	case transcript.ApprovalPlan: // A reason would have the plan reworked.
		args.Reason, hint = "", "To carry it out: threadls run --continue --mode edits 'Carry out the plan'"
	}
	if !r.json {
		r.out.Approval(a)
	}
	if _, err := call(r.console, command.Approve, args); err == nil { // An editor may have answered first.
		if a.Kind == transcript.ApprovalTool {
			r.refused++
		}
		fmt.Fprintf(os.Stderr, "threadls: denied, since there is no terminal to ask on: %s. %s\n", text.Line(a.Title, 120), hint)
	} else if fault.CodeOf(err) == fault.Denied { // We are an agent's process.
		r.offer(a)
	}
	return nil
}

func errUnapproved(calls int) error {
	return &transcript.Failure{Code: transcript.FailNotApproved, Message: "the work may not be done, since nobody was there to approve " + text.Count(calls, "call")}
}

func (r *runner) finish() error {
	got, _ := call(r.console, command.Get, r.target) // It only adds hints.
	if r.hintResume(got.Session); len(got.Session.Background) > 0 && got.Session.Attached == nil {
		r.out.Warn("Still running: %s. `threadls attach %s` follows the session, and `threadls stop` ends it.",
			text.Count(len(got.Session.Background), "background call"), text.ShortID(r.target.SessionID))
	}
	switch {
	case r.end.Verification == transcript.VerdictFailed:
		return errors.New("verification failed")
	case r.end.Status == transcript.TurnDone && r.refused > 0:
		return errUnapproved(r.refused)
	case r.end.Status == transcript.TurnDone:
		return nil
	case r.end.Error != nil:
		r.out.EndLine()
		return withRetryHint(r.end.Error, got.Session)
	}
	return cli.ErrReported
}
