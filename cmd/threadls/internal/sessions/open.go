package sessions

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
)

// OpenCommand returns `threadls open`.
func OpenCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "open [ID]",
		Short:             "Continue a session in its agent's own terminal program",
		Long:              "Continue a session in its agent's own terminal program. When that ends, the turns added there are taken in.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cli.CompleteSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			options := cli.ClientOptions()
			options.Notify = func(string, json.RawMessage) {} // So that it renews the release if the daemon restarts.
			c := client.New(options)
			defer c.Close()
			released, err := client.Do(cmd.Context(), c, command.Release, cli.Target(args))
			if err != nil {
				return err
			}
			before := released.Session
			cli.NoteSession(before.ID)
			argv, err := options.Env.Command(before.Cwd, append(released.Command, released.HookArgs...))
			if err != nil {
				return err
			}
			program := exec.Command(argv[0], argv[1:]...)
			program.Dir, program.Stdin, program.Stdout, program.Stderr = before.Cwd, os.Stdin, os.Stdout, os.Stderr
			program.Env = options.Env.With(environ.Opened, before.ID)
			signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is the program's to handle.
			ended := program.Run()

			after, err := client.Do(cmd.Context(), c, command.Reclaim, command.Target{SessionID: before.ID})
			if err != nil {
				return err
			}
			cli.Say("Back in threadls, with %s added to %s.", text.Count(after.Session.Totals.Turns-before.Totals.Turns, "turn"), cli.Describe(before))
			if ended != nil {
				return fmt.Errorf("%s: %w", released.Command[0], ended)
			}
			return nil
		},
	}
}
