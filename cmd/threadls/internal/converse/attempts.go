package converse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// A race follows the first turns of several attempts to their ends. Its target is the one whose approval is being asked.
type race struct {
	runner
	groupID  string
	attempts []*attempt
	asks     []ask  // The approvals that have yet to be shown.
	held     []step // The progress that waits for the user's answer, which it would push off the screen.

	succeeded bool // An attempt has completed, and no gate of its has failed.
}

// An attempt is one session of a race.
type attempt struct {
	transcript.Session
	teller   view.Teller
	printed  map[string]bool // By key, the running calls that have had their line.
	ended    bool
	retryID  string // The queued turn that is to go on with its task.
	hindered bool   // A call was denied since nobody was there.
}

type ask struct {
	*attempt
	approval transcript.ApprovalRequested
}

type step struct {
	*attempt
	item view.Item
}

// runAttempts starts several attempts and, unless it is to detach, shows them to their ends and then side by side.
func runAttempts(ctx context.Context, f runFlags, p prompt) error {
	attachments, err := f.attachments()
	if err != nil {
		return err
	}
	out, feed := os.Stdout, socket.FeedBoth
	if f.json || f.detach {
		out, feed = os.Stderr, socket.FeedEvents
	}
	r := &race{runner: runner{console: newConsole(ctx, out), json: f.json}}
	defer r.connect(feed)()
	started, err := call(r.console, command.StartAttempts, command.StartAttemptsArgs{
		Agents: f.agents(), Count: f.attempts, Preset: f.preset, Settings: f.settings,
		Prompt: p.typed, Quoted: p.piped, Mentions: true, Attachments: attachments, TimeoutMs: f.timeout.Milliseconds(), Budget: f.budget,
	})
	if err != nil {
		return err
	}
	if cli.NoteSession(started.GroupID); !f.json {
		r.out.Attempts(started.Sessions)
	}
	if r.groupID = started.GroupID; f.detach {
		r.announce(started.Sessions)
		return nil
	}
	if r.lines = cli.TerminalLines(); !f.json {
		r.pageLongApprovals()
	}
	defer term.MarkPastes()()
	for _, s := range started.Sessions {
		r.attempts = append(r.attempts, &attempt{Session: s, printed: map[string]bool{}})
		if _, err := call(r.console, command.Subscribe, command.SubscribeArgs{Target: command.Target{SessionID: s.ID}, AfterSeq: new(int64)}); err != nil {
			r.lose(r.attempts[len(r.attempts)-1], err.Error())
		}
	}
	if err := r.follow(); err != nil {
		return err
	}
	c, err := call(r.console, command.Compare, command.Group{GroupID: r.groupID})
	if err != nil {
		return err
	}
	return r.conclude(c, r.succeeded)
}

// announce prints where detached attempts are, and warns of those that have failed already.
func (r *race) announce(sessions []transcript.Session) {
	var ids []string
	for _, s := range sessions {
		if ids = append(ids, s.ID); s.LastTurn == transcript.TurnFailed {
			cli.Tell(fmt.Sprintf("attempt %s has failed; `threadls compare %s` says why", s.AttemptLabel(), text.ShortID(r.groupID)))
		}
	}
	if r.json {
		fmt.Printf("%s\n", jsonx.MustMarshal(map[string]any{"groupId": r.groupID, "sessionIds": ids}))
	} else {
		cli.Say("%s", r.groupID)
	}
}

func (r *race) follow() error {
	r.out.Alert(term.Working)
	for interrupted := false; slices.ContainsFunc(r.attempts, func(a *attempt) bool { return !a.ended }); {
		select {
		case <-r.inbox.ready:
			for _, n := range r.inbox.take() {
				r.notified(n)
			}
		case line, open := <-r.lines:
			r.read(line, open)
		case <-r.signals:
			if interrupted {
				return cli.ErrReported
			}
			interrupted = true
			r.out.Warn("Interrupting the attempts that are still at work.")
			for _, a := range r.attempts {
				if !a.ended {
					_, _ = call(r.console, command.Interrupt, command.Target{SessionID: a.ID}) // It may have ended just now.
				}
			}
		}
		if r.catchUp(); r.hungUp && len(r.dialogs) > 0 {
			return fmt.Errorf("an attempt waits for an answer; `threadls approve %s` asks again", text.ShortID(r.groupID))
		}
	}
	r.dialogs, r.asks = nil, nil // They are of turns that someone else has begun since.
	r.catchUp()
	return nil
}

// followed returns the attempt with a session's id, unless it has ended.
func (r *race) followed(sessionID string) *attempt {
	if i := slices.IndexFunc(r.attempts, func(a *attempt) bool { return a.ID == sessionID && !a.ended }); i >= 0 {
		return r.attempts[i]
	}
	return nil
}

func (r *race) notified(n notification) {
	switch n.method {
	case protocol.MethodWindowShowMessage:
		r.out.Note("%s", jsonx.Peek[protocol.ShowMessageParams](n.params).Message)
	case command.NotifyItems:
		if u := jsonx.Peek[view.Update](n.params); r.followed(u.SessionID) != nil {
			a := r.followed(u.SessionID)
			a.teller.Tell(u, func(news view.News) {
				if a.isStep(news) {
					r.held = append(r.held, step{a, view.Item{Kind: news.Kind, CallID: news.CallID, Tone: news.Tone, Summary: news.Summary, Facts: news.Facts}})
				}
			})
		}
	case command.NotifyEvent:
		if e := jsonx.Peek[transcript.Event](n.params); r.followed(e.SessionID) != nil {
			r.event(r.followed(e.SessionID), e, n.params)
		}
	case command.NotifySessionChanged:
		s := jsonx.Peek[command.SessionResult](n.params).Session
		if a := r.followed(s.ID); a != nil && s.Status == transcript.StatusDeleted {
			r.lose(a, "The session was deleted")
		} else if a != nil && s.Status == transcript.StatusBroken {
			r.lose(a, s.Error)
		}
	}
}

// isStep reports whether some news gets a line. A call gets one when it begins, and another if it goes wrong.
func (a *attempt) isStep(n view.News) bool {
	switch {
	case n.Parent != "" || n.Withdrawn:
		return false
	case n.Kind == view.Call && n.State != "":
		first := n.State != view.Waiting && !a.printed[n.Key]
		a.printed[n.Key] = a.printed[n.Key] || first
		return first
	case n.Kind == view.Call:
		defer delete(a.printed, n.Key)
		return !a.printed[n.Key] || n.Tone == view.Error || n.Tone == view.Warning
	case n.Kind == view.Retry:
		return n.Was == nil
	case n.Kind == view.Note:
		return n.Tone != view.Plain
	}
	return n.State == "" && (n.Kind == view.Answer || n.Kind == view.Gate || n.Kind == view.End)
}

func (r *race) event(a *attempt, e transcript.Event, raw []byte) {
	if r.json {
		fmt.Printf("%s\n", raw)
	}
	payload, _ := e.Payload() // A damaged one shows as nothing.
	switch p := payload.(type) {
	case transcript.ApprovalRequested:
		r.asks = append(r.asks, ask{a, p})
		r.held = slices.DeleteFunc(r.held, func(s step) bool { return s.attempt == a && p.CallID != "" && s.item.CallID == p.CallID }) // The question shows it.
	case transcript.ApprovalResolved:
		if a.ID == r.target.SessionID {
			r.settled(p.ApprovalID)
		}
	case transcript.TurnCompleted:
		if a.retryID == "" { // Otherwise the agent has begun that turn by itself, during the wait.
			a.ended, r.succeeded = p.Sequel() == "", r.succeeded || term.PhaseAfter(p) == term.Done && !a.hindered
			a.retryID = p.RetryID
		}
	case transcript.TurnStarted:
		if e.TurnID == a.retryID {
			a.retryID = ""
		}
	case transcript.PromptWithdrawn, transcript.QueueHeld:
		if a.retryID != "" && (e.TurnID == a.retryID || e.TurnID == "") {
			r.lose(a, "It no longer waits for its usage limit to reset")
		}
	}
}

// lose gives up an attempt that can no longer be followed.
func (r *race) lose(a *attempt, why string) {
	if a.ended = true; a.ID == r.target.SessionID {
		r.dialogs = nil
	}
	r.held = append(r.held, step{a, view.Item{Kind: view.End, Tone: view.Error, Summary: why}})
}

// catchUp prints the progress, and then asks or denies the next approvals, unless one is being asked.
func (r *race) catchUp() {
	for len(r.dialogs) == 0 {
		for _, s := range r.held {
			r.out.Progress(s.Session, s.item)
		}
		if r.held = nil; len(r.asks) == 0 {
			return
		}
		next := r.asks[0]
		r.asks, r.target.SessionID = r.asks[1:], next.ID
		got, err := call(r.console, command.Get, r.target)
		if err == nil && !slices.ContainsFunc(got.Session.Approvals, func(a transcript.ApprovalRequested) bool { return a.ApprovalID == next.approval.ApprovalID }) {
			continue // Another answer has settled it.
		}
		if r.out.Asker(next.Session, next.approval); r.lines != nil || r.hungUp {
			r.ask(next.approval)
		} else {
			before := r.refused
			_ = r.refuse(next.approval) // It reports its own failure.
			next.hindered = next.hindered || r.refused > before
		}
	}
}

// conclude prints a group's comparison, and fails unless an attempt has succeeded.
func (r *runner) conclude(c wire.Comparison, succeeded bool) error {
	if r.json {
		fmt.Printf("%s\n", jsonx.MustMarshal(map[string]any{"type": "comparison", "data": c}))
	} else {
		r.out.Comparison(c)
	}
	if succeeded {
		r.out.Alert(term.Done)
		return nil
	}
	if r.out.Alert(term.Failed); r.refused > 0 {
		return errUnapproved(r.refused)
	}
	return errors.New("no attempt has succeeded")
}
