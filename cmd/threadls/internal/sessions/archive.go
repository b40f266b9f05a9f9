package sessions

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// ArchiveCommand returns `threadls archive`.
func ArchiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "archive",
		Short: "Share sessions between machines and people, through PostgreSQL",
		Long: "Share sessions between machines and people, through a PostgreSQL database of your own. Nothing is sent until you name a project:\n\n" +
			"  [archive]\n  url_env = \"THREADLS_ARCHIVE_URL\"\n  projects = [\"~/work/shop\"]\n\n`list`, `search` and `usage` read the archive with --archive.",
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return cli.Usagef("name what to do: status, push, pull or remove")
		},
	}
	for _, sub := range []*cobra.Command{archiveStatus(), archivePush(), archivePull(), archiveRemove()} {
		sub.Flags().Bool("json", false, "print the command's result")
		cli.ExplainArgs(sub)
		cli.AcceptSessionFlag(sub)
		cmd.AddCommand(sub)
	}
	return cmd
}

// report prints a result as JSON if that was asked for, and otherwise says a sentence.
func report(cmd *cobra.Command, result any, sentence string, err error) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); err == nil && asJSON {
		return cli.PrintJSON(result)
	} else if err == nil {
		fmt.Println(text.Printable(sentence))
	}
	return err
}

func archiveStatus() *cobra.Command {
	return &cobra.Command{
		Use:   "status",
		Short: "Set the archive up, and show what this machine pushes",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := cli.Do(cmd.Context(), command.ArchiveStatus, command.Empty{})
			return report(cmd, status, strings.Join(status.Lines, "\n"), err)
		},
	}
}

func archivePush() *cobra.Command {
	var options wire.PushOptions
	cmd := &cobra.Command{
		Use:   "push",
		Short: "Send what is new in the projects that you have named",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			pushed, err := whileIndexing(cmd.Context(), command.PushArchive, options)
			if err := report(cmd, pushed, pushed.Summary, err); err != nil || len(pushed.Skipped) == 0 {
				return err
			}
			for _, skipped := range pushed.Skipped {
				cli.Say("Skipped %s: %s", text.ShortID(skipped.Path), skipped.Reason)
			}
			return cli.ErrReported
		},
	}
	cmd.Flags().StringVar(&options.Earlier, "earlier", "", "also send this project's sessions from before its present clone, or under this old remote")
	return cmd
}

func archivePull() *cobra.Command {
	var options wire.PullOptions
	cmd := &cobra.Command{
		Use:   "pull ID",
		Short: "Bring a session here, to read it or to go on with any agent",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.SessionID = args[0]
			pulled, err := cli.Do(cmd.Context(), command.PullArchive, options)
			return report(cmd, pulled, pulled.Summary, err)
		},
	}
	cmd.Flags().StringVar(&options.Cwd, "cwd", "", "its workspace here (default: your clone of its project)")
	cmd.Flags().StringVar(&options.Machine, "machine", "", "take it as this machine has pushed it (default: the latest from another machine)")
	cmd.Flags().StringVar(&options.User, "user", "", "take it as this user has pushed it")
	return cmd
}

func archiveRemove() *cobra.Command {
	return &cobra.Command{
		Use:   "remove ID",
		Short: "Delete one of your sessions from the archive, and never push it again",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			removed, err := cli.Do(cmd.Context(), command.RemoveFromArchive, command.DeleteArgs{SessionID: args[0]})
			return report(cmd, removed, removed.Summary, err)
		},
	}
}

// archiveFlags adds those that turn a command to the archive.
func archiveFlags(cmd *cobra.Command, in *wire.InArchive) {
	cmd.Flags().BoolVar(&in.Archive, "archive", false, "read the archive, and not this machine's history")
	cmd.Flags().StringVar(&in.Machine, "machine", "", "with --archive: only what this machine has pushed")
	cmd.Flags().StringVar(&in.User, "user", "", "with --archive: only what this user has pushed")
}
