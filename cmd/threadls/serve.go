package main

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/lspserver"
	"github.com/threadls/threadls/lspserver/command"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Speak LSP on standard input and output",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := clientOptions()
			stdio := struct {
				io.ReadCloser
				io.Writer
			}{os.Stdin, os.Stdout}
			// Editors keep a server's standard error, and this half has only faults to log.
			return lspserver.Serve(cmd.Context(), stdio, lspserver.ServeOptions{Dir: options.Dir, Env: options.Env, Logger: newLogger(os.Stderr)})
		},
	}
	cmd.Flags().Bool("stdio", true, "accepted because some clients pass it")
	return cmd
}

func newLogger(w io.Writer) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime = zapcore.ISO8601TimeEncoder
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(config), zapcore.Lock(zapcore.AddSync(w)), zap.InfoLevel)
	return zap.New(core, zap.ErrorOutput(zapcore.AddSync(io.Discard)))
}

func callCommand() *cobra.Command {
	var names []cobra.Completion
	for _, c := range command.All() {
		names = append(names, strings.TrimPrefix(c.ID, command.Prefix))
	}
	return &cobra.Command{
		Use:       "call COMMAND [JSON]",
		Short:     "Run any command of the protocol, and print its result",
		Example:   `  threadls call configure '{"mode": "edits"}'`,
		Args:      cobra.RangeArgs(1, 2),
		ValidArgs: names,
		RunE: func(cmd *cobra.Command, args []string) error {
			arguments := json.RawMessage("{}")
			if len(args) == 2 {
				arguments = json.RawMessage(args[1])
			}
			if !json.Valid(arguments) {
				return usagef("the argument is not JSON")
			}
			c := client.New(clientOptions())
			defer c.Close()
			result, err := c.Execute(cmd.Context(), command.Prefix+strings.TrimPrefix(args[0], command.Prefix), arguments)
			if err != nil {
				return err
			}
			return printJSON(result)
		},
	}
}
