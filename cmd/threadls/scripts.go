package main

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/mcpserver"
	"github.com/threadls/threadls/lspserver/command"
)

// This file has the commands with which a hook, a script or an agent reaches its session.

// forSession returns a command that takes some words for a session: by default the hook's own.
func forSession(use, short string, run func(*cobra.Command, command.Target, string) error) *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use: use, Short: short, Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) error {
			return run(cmd, command.Target{SessionID: cmp.Or(id, os.Getenv(environ.Session))}, strings.Join(words, " "))
		},
	}
	cmd.Flags().StringVar(&id, "session", "", "the session (default: $"+environ.Session+", else this repository's newest)")
	return cmd
}

func steerCommand() *cobra.Command {
	return forSession("steer TEXT", "Add a message to a running turn", func(cmd *cobra.Command, to command.Target, message string) error {
		_, err := do(cmd.Context(), command.Steer, command.SteerArgs{Target: to, Text: message})
		return err
	})
}

func askCommand() *cobra.Command {
	var detail string
	cmd := forSession("ask QUESTION", "Ask the user of a session, and succeed only on a yes", func(cmd *cobra.Command, to command.Target, question string) error {
		answer, err := do(cmd.Context(), command.RequestApproval, command.RequestApprovalArgs{Target: to, Title: question, Detail: detail})
		if err == nil && !answer.Decision.Allows() {
			return errors.New(strings.TrimSuffix("not approved: "+answer.Reason, ": "))
		}
		return err
	})
	cmd.Flags().StringVar(&detail, "detail", "", "what the user needs to know to answer")
	return cmd
}

func labelCommand() *cobra.Command {
	var name string
	cmd := forSession("label TEXT", "Set a status text that editors show beside a session", func(cmd *cobra.Command, to command.Target, label string) error {
		_, err := do(cmd.Context(), command.SetLabel, command.SetLabelArgs{Target: to, Name: cmp.Or(name, os.Getenv(environ.Extension)), Text: label})
		return err
	})
	cmd.Flags().StringVar(&name, "name", "", "which text to replace, or with an empty TEXT remove (default: $"+environ.Extension+")")
	return cmd
}

func mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Give an agent tools for this project's history, diagnostics and delegation",
		Long:  "Speak MCP on standard input and output. With [mcp.threadls] in the configuration, every session's agent gets these tools.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := clientOptions()
			options.Name = "threadls mcp"
			c := client.New(options)
			defer c.Close()
			return mcpserver.Serve(cmd.Context(), c, os.Getenv(environ.Session))
		},
	}
}
