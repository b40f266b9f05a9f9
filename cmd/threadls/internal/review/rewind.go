package review

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// findCheckpoint reads a turn's number or the word last, or else a checkpoint's name or a turn's id.
func findCheckpoint(cmd *cobra.Command, target command.Target, typed string) (wire.Rewind, error) {
	all, err := cli.Do(cmd.Context(), command.Checkpoints, target)
	if err != nil {
		return wire.Rewind{}, err
	}
	isName := typed != "" && slices.ContainsFunc(all.Checkpoints, func(c wire.Checkpoint) bool { return c.Name == typed })
	turns := slices.DeleteFunc(all.Checkpoints, func(c wire.Checkpoint) bool { return c.TurnID == "" || c.Rewound && typed == "last" })
	n, err := strconv.Atoi(typed)
	if typed == "last" {
		n, err = len(turns), nil
	}
	switch {
	case n >= 1 && n <= len(turns) && len(typed) <= 6: // The end of an id may be all digits.
		return wire.Rewind{TurnID: turns[n-1].TurnID}, nil
	case isName:
		return wire.Rewind{Checkpoint: typed}, nil
	case typed != "" && (err != nil || len(typed) > 6):
		return wire.Rewind{TurnID: typed}, nil
	}
	return wire.Rewind{}, fmt.Errorf("the session has %s; `threadls checkpoints` lists them", text.Count(len(turns), "turn"))
}

// RewindCommand returns `threadls rewind`.
func RewindCommand() *cobra.Command {
	var args command.RewindArgs
	var yes, fork bool
	cmd := &cobra.Command{
		Use:     "rewind TURN|CHECKPOINT",
		Short:   "Take files and conversation back to before a turn",
		Long:    "Take files and conversation back to before a turn, or to a checkpoint. TURN is its number, its id, or last.\nIt shows what will happen, and asks.",
		Example: "  threadls rewind last\n  threadls rewind 3 --only files",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, names []string) error {
			if !slices.Contains([]wire.RewindPart{"", wire.RewindFiles, wire.RewindConversation}, args.Only) {
				return cli.Usagef("--only takes files or conversation, not %q", args.Only)
			}
			got, err := cli.Do(cmd.Context(), command.Get, args.Target)
			if err != nil {
				return err
			}
			args.SessionID = got.Session.ID
			to, err := findCheckpoint(cmd, args.Target, names[0])
			if args.TurnID, args.Checkpoint = to.TurnID, to.Checkpoint; err != nil {
				return err
			}
			if dryRun := args.DryRun; dryRun || !yes {
				args.DryRun = true
				preview, err := cli.Do(cmd.Context(), command.Rewind, args)
				if args.DryRun = false; err != nil {
					return err
				}
				if printPreview(cli.Describe(got.Session), preview); got.Session.Attached != nil && args.Only == "" {
					cli.Say("The conversation stays, since it is open in %s%s.", got.Session.Attached, got.Session.Attached.Lingering())
				}
				if dryRun {
					return nil
				} else if preview.Turns+len(preview.Files) == 0 {
					cli.Say("To go further back, give `threadls rewind` the number of an earlier turn, from `threadls checkpoints`.")
					return offerFork(cmd, args.Target, preview, fork, !yes)
				} else if err := cli.Confirm("Rewind?"); err != nil {
					return err
				}
			}
			restored, err := cli.Do(cmd.Context(), command.Rewind, args)
			if !yes {
				restored.Skipped = nil // The preview has said how to include them.
			}
			if err := printRestored(args.Target, restored, err); err != nil {
				return err
			}
			return offerFork(cmd, args.Target, restored, fork, !yes)
		},
	}
	cli.SessionFlag(cmd, &args.Target)
	includeFlag(cmd, &args.Include)
	cmd.Flags().StringVar((*string)(&args.Only), "only", "", "files or conversation")
	cmd.Flags().BoolVar(&args.DryRun, "dry-run", false, "only show what would happen")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&fork, "fork", false, "if the agent's own terminal UI has the conversation, go on in a fork from before the turn")
	cmd.MarkFlagsMutuallyExclusive("fork", "only")
	cli.CompleteFlag(cmd, "only", wire.RewindFiles, wire.RewindConversation)
	return cmd
}

// offerFork stands in for the rewind of a conversation that the agent's own terminal program has open.
func offerFork(cmd *cobra.Command, of command.Target, r wire.Restored, wanted, mayAsk bool) error {
	if r.ForkAtSeq == 0 {
		return nil
	} else if !wanted && mayAsk {
		answer, _ := cli.Ask("Go on in a fork from before that turn? [y/N] ") // With no terminal, the command is named.
		wanted = cli.IsYes(answer)
	}
	if !wanted {
		cli.Say("`threadls fork %s --at %d` goes on from before that turn.", text.ShortID(of.SessionID), r.ForkAtSeq)
		return nil
	}
	fork, err := cli.Do(cmd.Context(), command.Fork, command.ForkArgs{Target: of, ForkOptions: wire.ForkOptions{AtSeq: r.ForkAtSeq}})
	if err == nil {
		cli.NoteSession(fork.Session.ID)
		cli.Say("Made %s.\n`threadls attach %s` continues it.", cli.Describe(fork.Session), text.ShortID(fork.Session.ID))
	}
	return err
}

func printPreview(name string, r wire.Restored) {
	cli.Say("In %s:", name)
	if r.Turns > 0 {
		cli.Say("  forget   %s, from %q on", text.Count(r.Turns, "turn"), text.Line(r.Prompt, 50))
	}
	for _, f := range r.Files {
		verb := cmp.Or(map[wire.FileStatus]string{wire.FileAdded: "delete", wire.FileRenamed: "move"}[f.Status], "restore")
		cli.Say("  %-8s %s%s", verb, text.Line(f.Path, 400), map[bool]string{true: " *"}[f.ByCommand])
	}
	for _, f := range r.Skipped {
		cli.Say("  leave    %s%s: %s", map[bool]string{true: "a part of "}[f.Partly], text.Line(f.Path, 400), f.Reason)
	}
	if slices.ContainsFunc(r.Files, func(f wire.RestoredFile) bool { return f.ByCommand }) {
		cli.Say("  * Changed while a command ran. If that was you, in another program, an undo restores it.")
	}
	if r.Turns+len(r.Files) == 0 {
		cli.Say("  nothing would change")
	}
	printLeftovers(r, "")
}

// UndoCommand returns `threadls undo`.
func UndoCommand() *cobra.Command {
	var args command.UndoArgs
	cmd := &cobra.Command{
		Use:   "undo [UNDO-ID]",
		Short: "Take back a revert, a rewind, or a worktree's apply or discard, by default the last",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) == 1 {
				args.UndoID = ids[0]
			} else if all, err := cli.Do(cmd.Context(), command.Checkpoints, args.Target); err != nil {
				return err
			} else if len(all.Undos) == 0 {
				return errors.New("there is nothing to undo")
			} else {
				args.UndoID = all.Undos[len(all.Undos)-1].UndoID
			}
			undone, err := cli.Do(cmd.Context(), command.Undo, args)
			return printRest(args.Target, undone, err, undoLine(args.Target, args.UndoID)+" ")
		},
	}
	cli.SessionFlag(cmd, &args.Target)
	includeFlag(cmd, &args.Include)
	return cmd
}

// CheckpointsCommand returns `threadls checkpoints`.
func CheckpointsCommand() *cobra.Command {
	var args command.CheckpointArgs
	cmd := &cobra.Command{
		Use:               "checkpoints [ID]",
		Short:             "List where a session can be rewound to, or add a checkpoint",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if args.Target = cli.Target(ids); cmd.Flags().Changed("add") {
				if _, err := strconv.Atoi(args.Name); err == nil || args.Name == "last" {
					return cli.Usagef("%q would name a turn; choose another name", args.Name)
				}
				added, err := cli.Do(cmd.Context(), command.Checkpoint, args)
				if err == nil {
					cli.Say("Added the checkpoint %q.", added.Name)
				}
				return err
			}
			all, err := cli.Do(cmd.Context(), command.Checkpoints, args.Target)
			if err == nil {
				printCheckpoints(args.Target, all)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&args.Name, "add", "", "snapshot the workspace now, under this name")
	return cmd
}

func printCheckpoints(of command.Target, all wire.Checkpoints) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TURN\tWHEN\tCHANGED\tPROMPT OR NAME")
	turns := 0
	for _, c := range all.Checkpoints {
		number, changed, title := "", "", text.Line(c.Name+c.Title, 44)
		if c.TurnID != "" {
			turns++
			number, changed = strconv.Itoa(turns), text.Count(c.Files, "file")
		}
		if !c.HasFiles {
			changed = "unknown"
		}
		if c.Rewound {
			title = term.StyleFor(os.Stdout).Dim(title + " (rewound)")
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", number, text.Age(c.At), changed, title)
	}
	_ = table.Flush()
	for _, u := range all.Undos {
		cli.Say("`%s`: %s", undoLine(of, u.UndoID), u.Title)
	}
}
