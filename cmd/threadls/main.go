// Threadls is a language server for coding-agent sessions, and its command line.
//
// Every subcommand is a client of the daemon, and calls the same commands that
// editors call.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/browser"
	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/converse"
	"github.com/threadls/threadls/cmd/threadls/internal/manpage"
	"github.com/threadls/threadls/cmd/threadls/internal/review"
	"github.com/threadls/threadls/cmd/threadls/internal/script"
	"github.com/threadls/threadls/cmd/threadls/internal/serve"
	"github.com/threadls/threadls/cmd/threadls/internal/sessions"
	"github.com/threadls/threadls/cmd/threadls/internal/setup"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/cmd/threadls/internal/tui"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/connect"
	"github.com/threadls/threadls/session/library"
)

const introduction = `Review, rewind and search what your coding agents do.

Start here:
  threadls                 Show this project's sessions, of every agent
  threadls connect claude  Record Claude Code, or codex, as you use it today
  threadls run PROMPT      Or have threadls run the agent
  threadls review          Keep or revert each change
  threadls rewind last     Take the last turn back
  threadls search WORDS    Find anything that was said or done
  threadls doctor          Check the agents and their logins`

func main() {
	parsed := false
	root := &cobra.Command{
		Use:              version.Name,
		Short:            "A language server for coding-agent sessions",
		Long:             introduction,
		Version:          version.Current,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { parsed = true },
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !term.IsScreen() {
				return cmd.Help()
			}
			return tui.Run(cmd.Context(), tui.Options{Client: cli.ClientOptions()})
		},
	}
	// Set none of its templates: with text/template, the linker keeps every method, which is 3 MB of the daemon.
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			cli.ExplainArgs(c)
			cli.AcceptSessionFlag(c)
			root.AddCommand(c)
		}
	}
	agentNames := library.KnownAgents() // For completion, which must not wait for agents to be asked.
	group("Work with an agent", converse.RunCommand(agentNames), converse.AttachCommand(), converse.RetryCommand(agentNames), converse.ResumeCommand(),
		sessions.SwitchCommand(agentNames), sessions.ForkCommand(agentNames), sessions.OpenCommand(), sessions.StopCommand())
	group("Walk away", sessions.StatusCommand(), converse.WaitCommand(), converse.ApproveCommand(), sessions.LimitsCommand(), browser.Command())
	group("Review its work", review.ChangesCommand(), review.Command(), review.KeepCommand(),
		review.RevertCommand(), review.CommentCommand(), review.CommentsCommand(), review.RewindCommand(), review.UndoCommand(),
		review.CheckpointsCommand(), review.VerifyCommand(), review.BlameCommand(), review.WorktreeCommand(), review.CompareCommand())
	group("Keep sessions", sessions.ListCommand(), sessions.SearchCommand(), sessions.UsageCommand(), sessions.ExportCommand(),
		sessions.ImportCommand(), sessions.ArchiveCommand(), sessions.SyncCommand(), sessions.RenameCommand(), sessions.DeleteCommand())
	group("Set up", converse.DemoCommand(), setup.ConnectCommand(connect.Agents()), setup.DisconnectCommand(connect.Agents()), setup.DoctorCommand(), setup.TrustCommand(),
		setup.RulesCommand(), setup.InventoryCommand(), setup.ExtensionCommand(), setup.ReloadCommand())
	group("For hooks and agents", script.AskCommand(), script.SteerCommand(), script.LabelCommand(), serve.MCPCommand())
	group("For editors and scripts", serve.Command(), serve.ACPCommand(agentNames), serve.ChatCommand(), script.CallCommand(), serve.HTTPCommand(), serve.DaemonCommand())
	root.AddCommand(serve.HookCommand(), manpage.Command())

	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.RunE = func(*cobra.Command, []string) error { return cli.Usagef("name a shell: bash, zsh, fish or powershell") }
	}

	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return
	case !parsed || errors.As(err, new(cli.UsageError)):
		fmt.Fprintf(os.Stderr, "threadls: %s\nRun `%s --help` for usage.\n", text.Printable(err.Error()), cmd.CommandPath())
		os.Exit(2)
	case !errors.Is(err, cli.ErrReported):
		fmt.Fprintf(os.Stderr, "threadls: %s%s\n", text.Printable(err.Error()), flagFor(err))
	}
	if converse.IsPaused(err) {
		os.Exit(converse.PausedStatus)
	}
	os.Exit(1)
}

// flagFor completes advice that the daemon words for any client.
func flagFor(err error) string {
	for ending, flag := range map[string]string{
		"ask to overwrite it":                                  " with --force",
		"has no session yet; start one":                        " with `threadls run PROMPT`",
		"back to the agent, or let the worktree's version win": " (--markers, --send-back, --include FILE)",
		"agree, or let the worktree's version win":             " with --include FILE",
		"only the conversation can be rewound":                 " (--only conversation)",
		"of one revert or rewind of this session":              "; name another with --session",
		"ask for the archive too":                              " with --archive",
		"name a project, or ask for all":                       " (--project REMOTE, --all)",
		"name an agent for the fork":                           " with --agent",
		"fork the session into a folder":                       " with `threadls fork --cwd`",
		"fork the session into another folder":                 " with `threadls fork --cwd`",
	} {
		if strings.HasSuffix(err.Error(), ending) {
			return flag
		}
	}
	return ""
}
