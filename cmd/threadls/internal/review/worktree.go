package review

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/converse"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// WorktreeCommand returns `threadls worktree`.
func WorktreeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worktree",
		Short: "List, bring back or discard the work of `run --worktree`",
		RunE:  func(*cobra.Command, []string) error { return cli.Usagef("name what to do: list, apply or discard") },
	}
	for _, sub := range []*cobra.Command{worktreeListCommand(), applyCommand(), discardCommand()} {
		cli.AcceptSessionFlag(sub)
		cmd.AddCommand(sub)
	}
	return cmd
}

func worktreeListCommand() *cobra.Command {
	var args command.WorktreesArgs
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the worktrees of this repository's sessions",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			list, err := cli.Do(cmd.Context(), command.Worktrees, args)
			switch {
			case err != nil:
				return err
			case asJSON:
				return cli.PrintJSON(list)
			case len(list.Worktrees) == 0:
				cli.Say("No session has a worktree.")
				return nil
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tSTATUS\tTO BRING BACK\tTITLE\tWORKTREE")
			for _, w := range list.Worktrees {
				left := text.Count(w.Files, "file")
				if w.Error != "" {
					left = "unknown"
					defer cli.Tell(w.Error)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", text.ShortID(w.Session.ID), term.Status(w.Session), left, text.Line(w.Session.Title, 30), text.Line(cli.Tilde(w.Path), 400))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&args.All, "all", false, "those of every repository")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the worktrees command's result")
	return cmd
}

// applyFlags say how a worktree's changes are to reach the project.
type applyFlags struct {
	wire.Apply
	markers, sendBack bool
}

func (f *applyFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.Include, "include", nil, "a file for which the worktree's version wins a conflict (repeatable)")
	cmd.Flags().BoolVar(&f.markers, "markers", false, "put conflict markers into the project's files")
	cmd.Flags().BoolVar(&f.sendBack, "send-back", false, "have the agent resolve conflicts in its worktree, for a later apply")
	cmd.Flags().StringVar(&f.Branch, "branch", "", "commit on a new branch of this name, and leave the project's files alone")
	cmd.MarkFlagsMutuallyExclusive("markers", "send-back", "branch")
}

// resolve completes Apply, once the flags are parsed.
func (f *applyFlags) resolve(cmd *cobra.Command) error {
	switch {
	case cmd.Flags().Changed("branch") && f.Branch == "":
		return cli.Usagef("--branch needs a name")
	case f.markers:
		f.OnConflict = wire.ConflictMarkers
	case f.sendBack:
		f.OnConflict = wire.ConflictSendBack
	}
	return nil
}

func applyCommand() *cobra.Command {
	var f applyFlags
	cmd := &cobra.Command{
		Use:               "apply [ID]",
		Short:             "Make the worktree's changes in the project, or commit them on a new branch",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if err := f.resolve(cmd); err != nil {
				return err
			}
			args := command.ApplyWorktreeArgs{Target: cli.Target(ids), Apply: f.Apply}
			if f.sendBack {
				return converse.FollowTurn(cmd.Context(), args.Target, func(daemon client.Executor, to command.Target) (string, error) {
					args.Target = to
					sent, err := client.Do(cmd.Context(), daemon, command.ApplyWorktree, args)
					return sent.TurnID, printRestored(to, sent, err)
				})
			}
			applied, err := cli.Do(cmd.Context(), command.ApplyWorktree, args)
			return printRestored(args.Target, applied, err)
		},
	}
	f.add(cmd)
	return cmd
}

func discardCommand() *cobra.Command {
	var args command.DiscardWorktreeArgs
	cmd := &cobra.Command{
		Use:               "discard [ID]",
		Short:             "Delete the worktree, and move the session back",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			got, err := cli.Do(cmd.Context(), command.Get, cli.Target(ids))
			if err != nil {
				return err
			}
			args.SessionID = got.Session.ID
			result, err := cli.Do(cmd.Context(), command.DiscardWorktree, args)
			if loss, asks := fault.Question(err); asks {
				if args.Confirm, err = true, cli.Confirm(loss+" Discard that of "+cli.Describe(got.Session)+"?"); err == nil {
					result, err = cli.Do(cmd.Context(), command.DiscardWorktree, args)
				}
			}
			return printRestored(args.Target, wire.Restored{Summary: "Discarded. The session goes on in " + cli.Tilde(result.Session.Cwd) + ".", UndoID: result.UndoID}, err)
		},
	}
	cmd.Flags().BoolVarP(&args.Confirm, "yes", "y", false, "do not ask")
	return cmd
}
