package converse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

type approveFlags struct {
	approval string
	yes      bool
	scope    string
	mode     transcript.Mode
	deny     bool
	reason   string
	answers  []string
	dryRun   bool
}

var scopes = map[string]transcript.Decision{"": transcript.Allow, "session": transcript.AllowSession, "project": transcript.AllowProject}

// ApproveCommand returns `threadls approve`.
func ApproveCommand() *cobra.Command {
	var f approveFlags
	cmd := &cobra.Command{
		Use:   "approve [ID]",
		Short: "Show what a session waits for, and allow, deny or answer it",
		Long: "Show what a session has waited for longest, and answer it. On a terminal it asks you, unless a flag gives the answer.\n" +
			"If standard input is no terminal it allows, unless a flag says otherwise.",
		Example:           "  threadls approve\n  threadls approve 3f9a01c2 --deny --reason 'Use make'\n  threadls approve 3f9a01c2 --answer 2",
		SuggestFor:        []string{"allow", "deny", "answer"},
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		Annotations:       cli.ChoosesSession,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if _, known := scopes[f.scope]; !known {
				return cli.Usagef("--for takes session or project, not %q", f.scope)
			} else if f.reason != "" && !f.deny {
				return cli.Usagef("--reason goes with --deny")
			}
			if len(ids) == 0 {
				s, err := cli.WaitingSession(cmd.Context())
				if ids = []string{s.ID}; err != nil {
					return err
				}
			}
			return f.run(cmd.Context(), cli.Target(ids))
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "allow it once, without asking")
	flags.StringVar(&f.scope, "for", "", "allow it, and add its rule for the session or the project")
	flags.StringVar((*string)(&f.mode), "mode", "", "accept a plan, and go on in this mode: ask, edits or full")
	flags.BoolVar(&f.deny, "deny", false, "deny it, or leave a question unanswered")
	flags.StringVar(&f.reason, "reason", "", "with --deny, what to tell the agent")
	flags.StringArrayVar(&f.answers, "answer", nil, "an option's number, or your own words (once for each question)")
	flags.StringVar(&f.approval, "approval", "", "answer only the approval with this id")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only show all that waits, with the ids")
	cmd.MarkFlagsMutuallyExclusive("for", "mode", "deny", "answer", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("yes", "deny")
	cli.CompleteFlag(cmd, "for", "session", "project")
	cli.CompleteFlag(cmd, "mode", transcript.ModeAsk, transcript.ModeEdits, transcript.ModeFull)
	return cmd
}

func (f approveFlags) run(ctx context.Context, target command.Target) error {
	daemon := client.New(cli.ClientOptions())
	defer daemon.Close()
	c := newConsole(ctx, os.Stdout)
	signal.Stop(c.signals) // There is no turn of ours for Ctrl-C to interrupt.
	c.daemon = daemon
	got, err := call(c, command.Get, target)
	if group, ok := cli.AsGroup(ctx, target.SessionID, err); ok {
		got.Session, err = f.firstWaiting(group)
	}
	if err != nil {
		return err
	}
	s := got.Session
	c.target.SessionID = s.ID
	waiting := slices.DeleteFunc(slices.Clone(s.Approvals), func(a transcript.ApprovalRequested) bool { return !strings.HasSuffix(a.ApprovalID, f.approval) })
	if len(waiting) == 0 && f.approval != "" {
		return fmt.Errorf("no approval %q waits in %s", f.approval, cli.Describe(s))
	} else if len(waiting) == 0 {
		return fmt.Errorf("nothing waits for an answer in %s", cli.Describe(s))
	}
	if c.out.Session(s); f.dryRun {
		for _, a := range waiting {
			c.out.Note("approval %s", text.ShortID(a.ApprovalID))
			c.out.Approval(a)
			if c.out.Questions(a); a.Where != "" {
				c.out.Note("%s", a.Where)
			}
		}
		return nil
	}
	first := slices.IndexFunc(waiting, func(a transcript.ApprovalRequested) bool { return !a.DialogOnly })
	if first < 0 {
		c.out.Approval(waiting[0])
		c.out.Questions(waiting[0])
		return fmt.Errorf("only %s's own dialog can answer this; go to its terminal", waiting[0].Dialog)
	}
	d := &term.Dialog{Approval: waiting[first]}
	if f.asks() {
		c.out.Pager = cli.TryPager
	}
	c.out.Approval(d.Approval)
	if err := f.decide(c.out, d); err != nil {
		return err
	}
	if err := c.submit(d); err != nil {
		return err
	}
	switch {
	case d.Answers != nil:
		c.out.Note("Answered.")
	case d.Decision.Allows():
		c.out.Note("Allowed.")
	default:
		c.out.Note("Denied.")
	}
	if more := len(s.Approvals) - 1; more > 0 {
		c.out.Note("The session also waits for %s.", text.Count(more, "other answer"))
	}
	return nil
}

// asks reports whether the answer is to come from the terminal.
func (f approveFlags) asks() bool {
	return !f.yes && !f.deny && f.scope == "" && f.mode == "" && f.answers == nil && term.IsTerminal(os.Stdin)
}

// firstWaiting returns the first attempt that has an approval which the flags may mean.
func (f approveFlags) firstWaiting(group wire.Comparison) (transcript.Session, error) {
	for _, a := range group.Attempts {
		if slices.ContainsFunc(a.Session.Approvals, func(a transcript.ApprovalRequested) bool { return strings.HasSuffix(a.ApprovalID, f.approval) }) {
			return a.Session, nil
		}
	}
	return transcript.Session{}, fmt.Errorf("nothing waits for that answer in the attempts %s", text.ShortID(group.GroupID))
}

// decide completes a dialog, from the flags or else from the terminal.
func (f approveFlags) decide(out *term.Printer, d *term.Dialog) error {
	questions := d.Approval.Questions
	switch {
	case f.deny:
		out.Questions(d.Approval)
		d.Decision, d.Reason = transcript.Deny, f.reason
		return nil
	case f.asks():
		for {
			out.Ask(d)
			switch line, err := cli.Ask(""); {
			case errors.Is(err, cli.ErrNoTerminal):
				return errors.New("nothing was answered, since standard error is no terminal to ask on; --yes allows")
			case err != nil:
				return errors.New("nothing was answered")
			case line == "v" && out.HasPaged():
				out.Approval(d.Approval)
			case d.Read(line):
				return nil
			}
		}
	case len(questions)+len(f.answers) > 0:
		if out.Questions(d.Approval); len(f.answers) != len(questions) {
			return fmt.Errorf("the session asks %s, but got %s; give one --answer for each, or --deny", text.Count(len(questions), "question"), text.Count(len(f.answers), "answer"))
		}
		for i, answer := range f.answers {
			if d.Answer(questions[i], answer); answer == "" || len(d.Answers) == i {
				return fmt.Errorf("%q is no answer to %q", answer, text.Line(questions[i].Text, 80))
			}
		}
		return nil
	}
	for _, choice := range d.Approval.WithChoices().Choices {
		if choice.Decision == scopes[f.scope] && choice.Mode == cmp.Or(f.mode, choice.Mode) {
			d.Decision, d.Mode = choice.Decision, choice.Mode
			for _, rule := range d.Approval.Rules {
				if f.scope != "" {
					out.Note("The rule for the %s: %s", f.scope, text.Line(rule.String(), 300))
				}
			}
			return nil
		}
	}
	if f.mode != "" && d.Approval.Dialog != "" {
		return fmt.Errorf("%s keeps its own mode in its terminal, so leave out --mode", d.Approval.Dialog)
	}
	return errors.New("that is not among this approval's answers: --for needs a call that offers a rule, and --mode a plan and ask, edits or full")
}
