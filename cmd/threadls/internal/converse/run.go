// Package converse has the subcommands that follow a turn as it happens, and put
// its approvals to the user: run, attach, resume and demo.
//
// It knows nothing of hunks, checkpoints or any one agent, and leaves drawing to package term.
package converse

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/process"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

type runFlags struct {
	agent    string
	attempts int
	preset   string
	workflow string
	settings transcript.Settings
	session  string
	resume   bool
	files    []string
	timeout  time.Duration
	budget   transcript.Budget
	json     bool
	worktree bool
	detach   bool
	takeOver bool
}

// RunCommand returns `threadls run`. The names are for completion.
func RunCommand(agentNames []string) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:        "run [PROMPT]",
		SuggestFor: []string{"prompt", "start", "new"},
		Short:      "Send a prompt to an agent, and show the turn",
		Long: "Send a prompt to an agent, and show the turn. What is piped in is added to PROMPT, or takes its place.\n" +
			"An @path in PROMPT attaches that file. What is piped in is only text.\n" +
			"Approvals are asked on the terminal, and denied if there is none. Ctrl-C interrupts the turn.",
		Example: "  threadls run 'Why does the build fail?'\n  threadls run --continue --mode edits 'Fix it'\n  threadls run --agent codex,claude --mode edits 'Fix it'",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("attempts") && f.attempts < 1 {
				return cli.Usagef("--attempts must be at least 1")
			} else if cost := f.budget.MaxCostUSD; cmd.Flags().Changed("max-cost") && (math.IsNaN(cost) || cost <= 0 || math.IsInf(cost, 0)) {
				return cli.Usagef("--max-cost must be a number of dollars above zero, as in 2.50")
			} else if cmd.Flags().Changed("max-tokens") && f.budget.MaxTokens < 1 {
				return cli.Usagef("--max-tokens must be at least 1")
			} else if err := f.check(); err != nil {
				return err
			}
			p, err := readPrompt(args, f.workflow == "")
			if err != nil {
				return err
			}
			if f.isGroup() {
				return runAttempts(cmd.Context(), f, p)
			}
			if f.resume {
				s, err := cli.DefaultSession(cmd.Context())
				if f.session = s.ID; err != nil {
					return err
				}
			}
			begin := func(r *runner) error { return r.send(f, p) }
			if f.detach {
				return detach(cmd.Context(), f.json, begin)
			}
			return follow(cmd.Context(), f.json, begin)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.agent, "agent", "", "the agent, to which a continued session switches, or several for an attempt each, as in codex,claude (default: the configured one, else the first installed)")
	flags.IntVar(&f.attempts, "attempts", 0, fmt.Sprintf("make this many attempts with each agent, in worktrees, and compare them (at most %d in all)", wire.MaxAttempts))
	flags.StringVar((*string)(&f.settings.Mode), "mode", "", "one of "+text.List(transcript.Modes())+" (default: the session's, else the configured one, else ask)")
	flags.StringVar(&f.settings.Model, "model", "", "the model")
	flags.StringVar(&f.settings.Effort, "effort", "", "the reasoning effort")
	flags.StringVar(&f.preset, "preset", "", "start from this preset, such as review or plan")
	flags.StringVar(&f.workflow, "workflow", "", "run the workflow with this name or path, with PROMPT as its input")
	flags.StringVar(&f.session, "session", "", "continue the session with this id")
	flags.BoolVarP(&f.resume, "continue", "c", false, "continue this terminal's last session, else this folder's newest")
	flags.BoolVar(&f.takeOver, "take-over", false, "if the agent's own terminal UI has the session and takes no prompt from here, run this one once that has closed")
	flags.StringArrayVar(&f.files, "attach", nil, "send this file or image along (repeatable)")
	flags.DurationVar(&f.timeout, "timeout", 0, "interrupt the turn, its gates and its repairs after this long, as in 10m")
	flags.Float64Var(&f.budget.MaxCostUSD, "max-cost", 0, "end the turn and its repairs once they have cost this many dollars, at API prices")
	flags.Int64Var(&f.budget.MaxTokens, "max-tokens", 0, "end the turn and its repairs once they have used this many tokens, in and out")
	flags.BoolVar(&f.worktree, "worktree", false, "work in a git worktree of the session's own")
	flags.BoolVarP(&f.detach, "detach", "d", false, "print the session's id and return; its approvals wait for an answer")
	flags.BoolVar(&f.json, "json", false, "print one event a line")
	cli.CompleteFlag(cmd, "mode", transcript.Modes()...)
	cli.CompleteFlag(cmd, "agent", agentNames...)
	cli.CompleteSessionFlag(cmd, "session")
	return cmd
}

func (f runFlags) check() error {
	switch continues := f.resume || f.session != ""; {
	case f.settings.Mode.Check() != nil:
		return cli.UsageError{Err: f.settings.Mode.Check()}
	case f.timeout < 0:
		return cli.Usagef("--timeout must not be negative")
	case f.resume && f.session != "":
		return cli.Usagef("give either --continue or --session")
	case f.takeOver && !continues:
		return cli.Usagef("--take-over goes with --continue or --session")
	case f.isGroup():
		return f.checkGroup(continues)
	case f.worktree && continues:
		return cli.Usagef("--worktree is for a new session; `threadls fork --worktree` gives one to a copy of an old one")
	case f.preset != "" && continues:
		return cli.Usagef("--preset is for a new session")
	case f.workflow != "" && continues:
		return cli.Usagef("--workflow begins a new run; `threadls resume` goes on with one")
	case f.workflow != "" && (f.agent+f.preset != "" || f.settings != transcript.Settings{} || f.files != nil || f.timeout != 0 || f.budget != transcript.Budget{}):
		return cli.Usagef("a workflow's steps name their own agents, presets, modes and time limits; only --detach, --json and --worktree go with it")
	}
	return nil
}

// isGroup reports whether the flags ask for several attempts.
func (f runFlags) isGroup() bool { return f.attempts > 0 || strings.Contains(f.agent, ",") }

func (f runFlags) agents() (names []string) {
	for name := range strings.SplitSeq(f.agent, ",") {
		if f.agent != "" {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func (f runFlags) checkGroup(continues bool) error {
	switch agents := f.agents(); {
	case continues:
		return cli.Usagef("attempts are new sessions, so --continue and --session go with neither --attempts nor a list of agents")
	case f.workflow != "":
		return cli.Usagef("a workflow's steps name their own agents, so --workflow goes with neither --attempts nor a list of agents")
	case slices.Contains(agents, ""):
		return cli.Usagef("--agent %q has an empty name; write it as in codex,claude", f.agent)
	case f.attempts > wire.MaxAttempts || max(1, f.attempts)*len(agents) > wire.MaxAttempts:
		return cli.Usagef("that is over the limit of %d attempts in all", wire.MaxAttempts)
	case f.settings.Model != "" && len(slices.Compact(agents)) > 1:
		return cli.Usagef("--model is one agent's, so it cannot go with several; set each agent's model in its table of the configuration")
	}
	return nil
}

func (f runFlags) attachments() (attachments []wire.Attachment, err error) {
	for _, file := range f.files {
		path, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, wire.Attachment{Path: path})
	}
	return attachments, nil
}

// A prompt is what the user typed, and what was piped in.
type prompt struct{ typed, piped string }

func (p prompt) String() string { return strings.Trim(p.typed+"\n\n"+p.piped, "\n") }

func readPrompt(args []string, required bool) (p prompt, err error) {
	wait := len(args) == 0 && required || slices.Contains(args, "-")
	p.typed = strings.Join(slices.DeleteFunc(args, func(arg string) bool { return arg == "-" }), " ")
	if in := bufio.NewReader(os.Stdin); !term.IsTerminal(os.Stdin) && (wait || hasInput(in)) {
		const enoughToRefuse = 2<<20 + 1
		data, err := io.ReadAll(io.LimitReader(text.Decoded(in), enoughToRefuse))
		if err != nil {
			return p, err
		}
		if len(data) == enoughToRefuse {
			return p, errors.New("the input is over the limit of 2 MiB; put it in a file for the agent to read")
		}
		if p.piped = strings.Trim(string(data), "\r\n"); strings.Contains(p.piped, "\x00") {
			return p, errors.New("the input is neither UTF-8 text nor UTF-16 with a byte order mark; send an image with --attach")
		}
	}
	if strings.TrimSpace(p.String()) == "" && required {
		return p, cli.Usagef("give a prompt, as an argument or on standard input")
	}
	return p, nil
}

// hasInput waits long only for an earlier command of a pipeline. A script or ssh may have left us a pipe that nobody writes to.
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
	}
	if !process.InPipeline() {
		fmt.Fprintln(os.Stderr, "threadls: nothing came on standard input in 2 seconds, so it is left out; the argument - waits for it")
		return false
	}
	fmt.Fprintln(os.Stderr, "threadls: waiting for the command that is piped in")
	return <-peeked == nil
}
