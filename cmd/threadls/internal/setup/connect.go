package setup

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// ConnectCommand returns `threadls connect`.
func ConnectCommand(agents []string) *cobra.Command {
	var yes, dryRun bool
	cmd := &cobra.Command{
		Use:       "connect AGENT",
		Short:     "Bring review, rewind, rules and approvals to an agent's own terminal UI",
		Long:      "Bring review, rewind, rules and approvals to the terminal UI of " + strings.Join(agents, " or ") + ". It shows the hooks that it will add to the agent's settings, and asks.",
		Args:      cobra.ExactArgs(1),
		ValidArgs: agents,
		RunE: func(cmd *cobra.Command, names []string) error {
			preview, err := cli.Do(cmd.Context(), command.Connect, command.ConnectArgs{Agent: names[0], DryRun: true})
			if err != nil {
				return err
			} else if dryRun {
				printWhole(preview)
				return nil
			}
			printAdditions(preview)
			args := command.ConnectArgs{Agent: names[0], Trust: yes && preview.Question != ""}
			if !yes {
				if args.Trust, err = askToConnect(preview); err != nil {
					return err
				}
			}
			done, err := cli.Do(cmd.Context(), command.Connect, args)
			if err != nil {
				return err
			}
			return printOutcome(done)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask, and have Codex trust the hooks")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print all that would be added, and change nothing")
	return cmd
}

func printWhole(c wire.Connecting) {
	for _, a := range c.Additions {
		cli.Say("%s would gain:\n%s", cli.Tilde(a.Path), a.Text)
	}
	if len(c.Additions) == 0 {
		cli.Say("Nothing would be added. %s.", withTildes(c.Connection.Summary))
	}
}

func printAdditions(c wire.Connecting) {
	if len(c.Additions) == 0 && c.Question == "" {
		return
	}
	style := term.StyleFor(os.Stdout)
	for _, a := range c.Additions {
		verb := "Adds to"
		if a.New {
			verb = "Creates"
		}
		fmt.Println(verb, style.Bold(text.Printable(cli.Tilde(a.Path))))
	}
	if len(c.Additions) > 0 {
		fmt.Println()
	}
	fmt.Printf("%s gets a hook for each of these events:\n%s\n", c.Connection.Title, style.Dim(wrapped("  ", text.List(c.Events))))
	fmt.Printf("Each runs threadls, and never fails if that is gone:\n%s\n\n", style.Dim(wrapped("  ", c.Command)))
	fmt.Println(wrapped("", "Your other settings stay as they are. `threadls disconnect "+c.Connection.Agent+"` takes the hooks out again."))
}

// wrapped fits a paragraph to the terminal, if there is one.
func wrapped(indent, paragraph string) string {
	lines := []string{text.Printable(paragraph)}
	if term.IsTerminal(os.Stdout) {
		lines = term.Wrap(lines[0], max(20, term.Columns(os.Stdout)-len(indent)))
	}
	return indent + strings.Join(lines, "\n"+indent)
}

func askToConnect(c wire.Connecting) (trust bool, err error) {
	if len(c.Additions) > 0 {
		err = cli.Confirm("Connect " + c.Connection.Title + "?")
	}
	if err != nil || c.Question == "" {
		return false, err
	}
	// No answer is a no, and the outcome then says what is left to do.
	answer, _ := cli.Ask(wrapped("", withTildes(c.Question)+" [y/N]") + " ")
	return cli.IsYes(answer), nil
}

func printOutcome(c wire.Connecting) error {
	if c.Trusted != "" {
		cli.Say("%s", withTildes(c.Trusted))
	}
	switch summary := withTildes(c.Connection.Summary); {
	case c.Connection.State == wire.Connected && len(c.Additions) == 0 && c.Trusted == "":
		cli.Say("%s already.", summary)
	case c.Connection.State == wire.Connected:
		cli.Say("%s, from its next start. Run `%s` as always.", summary, c.Connection.Agent)
	case c.Connection.State == wire.ConnectionUntrusted:
		cli.Say("%s.", summary)
	default:
		return errors.New(summary)
	}
	return nil
}

// DisconnectCommand returns `threadls disconnect`.
func DisconnectCommand(agents []string) *cobra.Command {
	return &cobra.Command{
		Use:       "disconnect AGENT",
		Short:     "Take threadls's hooks out of an agent's settings",
		Args:      cobra.ExactArgs(1),
		ValidArgs: agents,
		RunE: func(cmd *cobra.Command, names []string) error {
			done, err := cli.Do(cmd.Context(), command.Disconnect, command.DisconnectArgs{Agent: names[0]})
			if err == nil {
				cli.Say("%s", done.Summary)
			}
			return err
		},
	}
}
