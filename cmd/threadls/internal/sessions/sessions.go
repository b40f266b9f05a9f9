// Package sessions has the subcommands that treat a session as a whole: they find,
// name, move, export, stop and delete it.
//
// It follows no turn, and knows nothing of the store's layout.
package sessions

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// ListCommand returns `threadls list`.
func ListCommand() *cobra.Command {
	var args command.ListArgs
	var asJSON bool
	cmd := &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"sessions", "history"},
		Short:      "List this repository's sessions, the agents' own included",
		Args:       cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if args.Limit < 0 {
				return cli.Usagef("--limit must not be negative")
			}
			list, err := cli.Do(cmd.Context(), command.List, args)
			defer cli.Tell(list.Notice)
			switch {
			case err != nil:
				return err
			case asJSON:
				return cli.PrintJSON(list)
			case len(list.Sessions) == 0 && args.ParentID != "":
				cli.Say("That session has no delegates, steps or subagents with files of their own.")
			case len(list.Sessions) == 0 && args.Archive:
				cli.Say("The archive has no such session%s.", map[bool]string{false: " of this project; --all lists those of every project"}[args.All])
			case len(list.Sessions) == 0 && args.Agent != "":
				cli.Say("There are no sessions of an agent named %q here.", args.Agent)
			case len(list.Sessions) == 0 && args.All:
				cli.Say("There are no sessions yet. `threadls run PROMPT` starts one.")
			case len(list.Sessions) == 0 && args.Cwd != "":
				cli.Say("There are no sessions in %s; --all lists those of every folder.", args.Cwd)
			case len(list.Sessions) == 0:
				cli.Say("There are no sessions here. `threadls run PROMPT` starts one, and --all lists those of other folders.")
			default:
				fmt.Println(listOf(list.Sessions, args.All, term.Columns(os.Stdout)))
				if list.NextCursor != "" {
					cli.Say("There are more; raise --limit to see them.")
				}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&args.All, "all", false, "list the sessions of every folder")
	cmd.Flags().StringVar(&args.Cwd, "project", "", "list the sessions of this folder's repository")
	cmd.Flags().StringVar(&args.Agent, "agent", "", "list only this agent's sessions")
	cmd.Flags().StringVar(&args.ParentID, "parent", "", "list the subagents, delegates or steps of the session with this id")
	cli.CompleteSessionFlag(cmd, "parent")
	cmd.Flags().IntVar(&args.Limit, "limit", 0, "list at most this many (default 100)")
	archiveFlags(cmd, &args.InArchive)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the list command's result")
	return cmd
}

// RenameCommand returns `threadls rename`.
func RenameCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "rename ID TITLE",
		Short:             "Give a session a title",
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := cli.Do(cmd.Context(), command.Rename, command.RenameArgs{Target: cli.Target(args), Title: strings.Join(args[1:], " ")})
			return err
		},
	}
}

// DeleteCommand returns `threadls delete`.
func DeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "delete ID",
		Short:             "Remove a session and any kept copy; the agent's own files stay",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := cli.Do(cmd.Context(), command.Delete, command.DeleteArgs{SessionID: args[0]})
			cli.Tell(result.Notice)
			return err
		},
	}
}

// StopCommand returns `threadls stop`.
func StopCommand() *cobra.Command {
	var callID string
	cmd := &cobra.Command{
		Use:               "stop [ID]",
		Short:             "End a session's agent and all that it started",
		SuggestFor:        []string{"interrupt", "cancel", "kill"},
		Long:              "End a session's agent and all that it started. The next prompt resumes the conversation.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		Annotations:       cli.TakesGroup,
		RunE: func(cmd *cobra.Command, args []string) error {
			got, err := cli.Do(cmd.Context(), command.Get, cli.Target(args))
			if group, ok := cli.AsGroup(cmd.Context(), cli.Target(args).SessionID, err); ok && callID == "" {
				return stopAttempts(cmd.Context(), group)
			} else if err != nil {
				return err
			}
			found := command.Target{SessionID: got.Session.ID}
			if callID != "" {
				_, err = cli.Do(cmd.Context(), command.StopCall, command.StopCallArgs{Target: found, CallID: callID})
			} else if _, err = cli.Do(cmd.Context(), command.Stop, found); err == nil {
				cli.Say("Stopped %s.", cli.Describe(got.Session))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&callID, "call", "", "end only this background call")
	return cmd
}

func stopAttempts(ctx context.Context, group wire.Comparison) (err error) {
	for _, a := range group.Attempts {
		_, failure := cli.Do(ctx, command.Stop, command.Target{SessionID: a.Session.ID})
		if err = errors.Join(err, failure); failure == nil {
			cli.Say("Stopped attempt %s, %s.", a.Label, cli.Describe(a.Session))
		}
	}
	return err
}

// progress follows the title of a run in a list.
func progress(run transcript.Run) string {
	done := slices.DeleteFunc(slices.Clone(run.Steps), func(s transcript.RunStep) bool { return s.Status != transcript.StepCompleted })
	return fmt.Sprintf(" (%d of %s)", len(done), text.Count(len(run.Steps), "step"))
}
