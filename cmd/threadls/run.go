package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
)

type runFlags struct {
	agent    string
	settings transcript.Settings
	session  string
	resume   bool
	files    []string
	timeout  time.Duration
	json     bool
	worktree bool
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [PROMPT]",
		Short: "Send a prompt to an agent, and show the turn",
		Long: "Send a prompt to an agent, and show the turn. What is piped in is added to PROMPT, or takes its place.\n" +
			"Approvals are asked on the terminal, and denied if there is none. Ctrl-C interrupts the turn.",
		Example: "  threadls run 'Why does the build fail?'\n  threadls run --continue --mode edits 'Fix it'",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.settings.Mode.Check(); err != nil {
				return usageError{err}
			}
			if f.timeout < 0 {
				return usagef("--timeout must not be negative")
			}
			if f.resume && f.session != "" {
				return usagef("give either --continue or --session")
			}
			if f.worktree && (f.resume || f.session != "") {
				return usagef("--worktree is for a new session; `threadls fork --worktree` gives one to a copy of an old one")
			}
			prompt, err := readPrompt(args)
			if err != nil {
				return err
			}
			out := os.Stdout
			if f.json {
				out = os.Stderr
			}
			r := &runner{console: newConsole(cmd.Context(), out), json: f.json, lines: terminalLines()}
			defer r.connect()()
			defer term.MarkPastes()()
			if err := r.send(f, prompt); err != nil {
				return err
			}
			return r.follow()
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.agent, "agent", "", "the agent, to which a continued session switches (default: the configured one, else the first installed)")
	flags.StringVar((*string)(&f.settings.Mode), "mode", "", "one of "+text.List(transcript.Modes())+" (default ask)")
	flags.StringVar(&f.settings.Model, "model", "", "the model")
	flags.StringVar(&f.settings.Effort, "effort", "", "the reasoning effort")
	flags.StringVar(&f.session, "session", "", "continue the session with this id")
	flags.BoolVarP(&f.resume, "continue", "c", false, "continue this repository's newest session")
	flags.StringArrayVar(&f.files, "attach", nil, "send this file or image along (repeatable)")
	flags.DurationVar(&f.timeout, "timeout", 0, "interrupt the turn after this long, as in 10m")
	flags.BoolVar(&f.worktree, "worktree", false, "work in a git worktree of the session's own")
	flags.BoolVar(&f.json, "json", false, "print one event a line")
	completeFlag(cmd, "mode", transcript.Modes()...)
	completeFlag(cmd, "agent", agentNames...)
	_ = cmd.RegisterFlagCompletionFunc("session", func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return completeSessions(cmd, nil, "")
	})
	return cmd
}

func readPrompt(args []string) (string, error) {
	wait := len(args) == 0 || slices.Contains(args, "-")
	prompt := strings.Join(slices.DeleteFunc(args, func(arg string) bool { return arg == "-" }), " ")
	if in := bufio.NewReader(os.Stdin); !term.IsTerminal(os.Stdin) && (wait || hasInput(in)) {
		const enoughToRefuse = 2<<20 + 1
		data, err := io.ReadAll(io.LimitReader(in, enoughToRefuse))
		if err != nil {
			return "", err
		}
		if len(data) == enoughToRefuse {
			return "", errors.New("the input is over the limit of 2 MiB; put it in a file for the agent to read")
		}
		prompt = strings.Trim(prompt+"\n\n"+strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	}
	if strings.TrimSpace(prompt) == "" {
		return "", usagef("give a prompt, as an argument or on standard input")
	}
	return prompt, nil
}

// hasInput does not wait long, since a script may have left us a pipe that nobody writes to.
func hasInput(in *bufio.Reader) bool {
	peeked := make(chan error, 1)
	go func() {
		_, err := in.Peek(1)
		peeked <- err
	}()
	select {
	case err := <-peeked:
		return err == nil
	case <-time.After(2 * time.Second):
		fmt.Fprintln(os.Stderr, "threadls: nothing came on standard input in 2 seconds, so it is left out; the argument - waits for it")
		return false
	}
}

// terminalLines returns what the user types, or nil if nobody is there to ask.
func terminalLines() <-chan string {
	if !term.IsTerminal(os.Stderr) {
		return nil
	}
	if term.IsTerminal(os.Stdin) {
		return term.Lines(os.Stdin)
	}
	if tty, err := os.Open("/dev/tty"); err == nil { // The prompt was piped in.
		return term.Lines(tty)
	}
	return nil
}

// A runner follows one turn to its end.
type runner struct {
	*console
	json    bool
	lines   <-chan string
	decide  func(transcript.ApprovalRequested) error // If set, it answers in the user's place.
	turnID  string
	started bool
	hungUp  bool // The terminal's input has ended.
	end     *transcript.TurnCompleted
}

func (r *runner) send(f runFlags, prompt string) error {
	var attachments []session.Attachment
	for _, file := range f.files {
		path, err := filepath.Abs(file)
		if err != nil {
			return err
		}
		attachments = append(attachments, session.Attachment{Path: path})
	}
	r.out.Typed = prompt
	if !f.resume && f.session == "" {
		return r.start(command.StartArgs{Agent: f.agent, Worktree: f.worktree, Settings: f.settings, Prompt: prompt, Attachments: attachments, TimeoutMs: f.timeout.Milliseconds()})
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
	sent, err := call(r.console, command.Prompt, command.PromptArgs{Target: r.target, Text: prompt, Attachments: attachments, TimeoutMs: f.timeout.Milliseconds()})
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
		r.offer(a)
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
			if !open {
				r.lines, r.hungUp = nil, true
			} else if len(r.dialogs) > 0 {
				r.answer(line)
			}
		case <-r.signals:
			if interrupted {
				return errReported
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

func (r *runner) interrupt() error {
	if !r.started { // The running turn is someone else's.
		if _, err := call(r.console, command.Withdraw, command.WithdrawArgs{Target: r.target, TurnID: r.turnID}); err == nil {
			return nil
		}
	}
	_, err := call(r.console, command.Interrupt, r.target)
	return err
}

func (r *runner) delta(d transcript.Delta) {
	if r.started && !r.json {
		r.out.Delta(d)
	}
}

func (r *runner) event(e transcript.Event, payload transcript.Payload, raw []byte) error {
	ours := e.TurnID == r.turnID
	if _, ok := payload.(transcript.TurnStarted); ok && ours {
		r.started = true
	}
	if end, ok := payload.(transcript.TurnCompleted); ok && ours && end.RepairID != "" {
		r.turnID = end.RepairID
	} else if ok && ours {
		r.end = &end
	}
	if r.json {
		fmt.Printf("%s\n", raw)
	} else if _, moved := payload.(transcript.WorktreeCreated); (ours || r.started || moved) && (r.end == nil || r.end.Error == nil) {
		r.out.Event(e, payload)
	}
	switch p := payload.(type) {
	case transcript.ApprovalRequested:
		switch {
		case r.decide != nil:
			return r.decide(p)
		case !ours || r.lines != nil || r.hungUp:
			r.offer(p)
		default:
			return r.refuse(p)
		}
	case transcript.ApprovalResolved:
		r.settled(p.ApprovalID)
	case transcript.PromptWithdrawn:
		if ours {
			return errReported
		}
	case transcript.QueueHeld:
		if !r.started {
			return r.checkHeld(p.Reason)
		}
	}
	if r.end != nil {
		return errTurnEnded
	}
	return nil
}

// offer asks about an approval if there is a terminal. Otherwise it is another turn's, and not ours to deny.
func (r *runner) offer(a transcript.ApprovalRequested) {
	if r.lines != nil || r.hungUp {
		r.ask(a)
	} else {
		r.out.Warn("The session waits for an answer, which `threadls attach %s` can give: %s", text.ShortID(r.target.SessionID), a.Title)
	}
}

// checkHeld fails if our prompt is among those that have been held, since it would wait for ever.
func (r *runner) checkHeld(reason string) error {
	got, err := call(r.console, command.Get, r.target)
	if slices.ContainsFunc(got.Session.Queue, func(q transcript.Queued) bool { return q.TurnID == r.turnID && q.Held }) {
		return fmt.Errorf("the prompt is held, because %s; in `threadls attach %s`, :resume runs it", reason, text.ShortID(r.target.SessionID))
	}
	return err
}

// refuse denies an approval that nobody is there to answer.
func (r *runner) refuse(a transcript.ApprovalRequested) error {
	args := command.ApproveArgs{Target: r.target, ApprovalID: a.ApprovalID, Decision: transcript.Deny, Reason: "nobody is there to answer"}
	hint := "Run this in a terminal, add an allow rule, or use --mode edits (for edits) or --mode full."
	switch a.Kind {
	case transcript.ApprovalTrust:
		args.Reason, hint = "", "Run `threadls trust` first to load the project's settings."
	case transcript.ApprovalPlan: // A reason would have the plan reworked.
		args.Reason, hint = "", "To carry it out: threadls run --continue --mode edits 'Carry out the plan'"
	case transcript.ApprovalQuestion:
		hint = "Run this in a terminal to answer."
	}
	if !r.json {
		r.out.Approval(a)
	}
	if _, err := call(r.console, command.Approve, args); err == nil { // An editor may have answered first.
		fmt.Fprintf(os.Stderr, "threadls: denied, since there is no terminal to ask on: %s. %s\n", text.Line(a.Title, 120), hint)
	}
	return nil
}

func (r *runner) finish() error {
	if got, err := call(r.console, command.Get, r.target); err == nil && len(got.Session.Background) > 0 {
		r.out.Warn("Still running: %s. `threadls attach %s` follows the session, and `threadls stop` ends it.",
			text.Count(len(got.Session.Background), "background call"), text.ShortID(r.target.SessionID))
	}
	switch {
	case r.end.Verification == transcript.VerdictFailed:
		return errors.New("verification failed")
	case r.end.Status == transcript.TurnDone:
		return nil
	case r.end.Error != nil:
		r.out.EndLine()
		return r.end.Error
	}
	return errReported
}
