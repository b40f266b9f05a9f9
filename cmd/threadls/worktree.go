package main

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

func worktreeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worktree",
		Short: "List, bring back or discard the work of `run --worktree`",
		RunE:  func(*cobra.Command, []string) error { return usagef("name what to do: list, apply or discard") },
	}
	for _, sub := range []*cobra.Command{worktreeListCommand(), applyCommand(), discardCommand()} {
		acceptSessionFlag(sub)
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
			list, err := do(cmd.Context(), command.Worktrees, args)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(list)
			case len(list.Worktrees) == 0:
				say("No session has a worktree.")
				return nil
			}
			table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "ID\tSTATUS\tTO BRING BACK\tTITLE\tWORKTREE")
			for _, w := range list.Worktrees {
				left := text.Count(w.Files, "file")
				if w.Error != "" {
					left = "unknown"
					defer tell(w.Error)
				}
				fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", text.ShortID(w.Session.ID), term.Status(w.Session), left, text.Line(w.Session.Title, 30), text.Line(tilde(w.Path), 400))
			}
			return table.Flush()
		},
	}
	cmd.Flags().BoolVar(&args.All, "all", false, "those of every repository")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the worktrees command's result")
	return cmd
}

func applyCommand() *cobra.Command {
	var args command.ApplyWorktreeArgs
	var markers, sendBack bool
	cmd := &cobra.Command{
		Use:               "apply [ID]",
		Short:             "Make the worktree's changes in the project, or commit them on a new branch",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if args.Target = target(ids); cmd.Flags().Changed("branch") && args.Branch == "" {
				return usagef("--branch needs a name")
			} else if markers {
				args.OnConflict = session.ConflictMarkers
			} else if sendBack {
				args.OnConflict = session.ConflictSendBack
				return followCommand(cmd.Context(), args.Target, func(r *runner) (string, error) {
					args.Target = r.target
					sent, err := call(r.console, command.ApplyWorktree, args)
					return sent.TurnID, printRestored(sent, err)
				})
			}
			return printRestored(do(cmd.Context(), command.ApplyWorktree, args))
		},
	}
	cmd.Flags().StringArrayVar(&args.Include, "include", nil, "a file for which the worktree's version wins a conflict (repeatable)")
	cmd.Flags().BoolVar(&markers, "markers", false, "put conflict markers into the project's files")
	cmd.Flags().BoolVar(&sendBack, "send-back", false, "have the agent resolve conflicts in its worktree, for a later apply")
	cmd.Flags().StringVar(&args.Branch, "branch", "", "commit on a new branch of this name, and leave the project's files alone")
	cmd.MarkFlagsMutuallyExclusive("markers", "send-back", "branch")
	return cmd
}

func discardCommand() *cobra.Command {
	var args command.DiscardWorktreeArgs
	cmd := &cobra.Command{
		Use:               "discard [ID]",
		Short:             "Delete the worktree, and move the session back",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, ids []string) error {
			got, err := do(cmd.Context(), command.Get, target(ids))
			if err != nil {
				return err
			}
			args.SessionID = got.Session.ID
			result, err := do(cmd.Context(), command.DiscardWorktree, args)
			if loss, asks := fault.Question(err); asks {
				if args.Confirm, err = true, confirm(loss+" Discard that of "+named(got.Session)+"?"); err == nil {
					result, err = do(cmd.Context(), command.DiscardWorktree, args)
				}
			}
			return printRestored(session.Restored{Summary: "Discarded. The session goes on in " + tilde(result.Session.Cwd) + ".", UndoID: result.UndoID}, err)
		},
	}
	cmd.Flags().BoolVarP(&args.Confirm, "yes", "y", false, "do not ask")
	return cmd
}
