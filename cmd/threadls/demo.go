package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/editor"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

//go:embed demo.jsonl
var demoRecording []byte

const demoPrompt = "The tests fail. Find out why, and fix it."

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Play a recorded session through the real server; needs no agent or key",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			scratch, err := os.MkdirTemp("", "threadls-demo-")
			if err != nil {
				return err
			}
			// Only the transcript is kept.
			home := filepath.Join(scratch, "home")
			defer os.RemoveAll(home)
			env, err := prepareDemo(home)
			if err != nil {
				return err
			}
			defer stopDemoDaemon(env)
			return playDemo(cmd.Context(), env, filepath.Join(scratch, "transcript.md"))
		},
	}
}

func prepareDemo(home string) (environ.Env, error) {
	config, recording := filepath.Join(home, "config.toml"), filepath.Join(home, "recording.jsonl")
	env := environ.Env(os.Environ()).With("HOME", home).With("THREADLS_HOME", filepath.Join(home, "store")).With("THREADLS_CONFIG", config)
	return env, errors.Join(
		os.Mkdir(home, 0o700),
		os.WriteFile(recording, demoRecording, 0o600),
		os.WriteFile(config, fmt.Appendf(nil, "[agents.recording]\nprotocol = \"replay\"\nlog = %q\n", recording), 0o600),
	)
}

func stopDemoDaemon(env environ.Env) {
	c := client.New(client.Options{Env: env})
	defer c.Close()
	_ = c.StopDaemon(context.Background()) // At worst it leaves when it is idle.
}

func playDemo(ctx context.Context, env environ.Env, transcriptPath string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	r := &runner{console: newConsole(ctx, os.Stdout)}
	r.out.Warn("This is a recording: no agent runs, and no file of yours is touched.")
	r.out.Note("The rest is real: this program acts as an editor, and speaks LSP to `threadls serve`, in a scratch store.")

	server := exec.Command(program, "serve")
	server.Dir, server.Env, server.Stderr = env.Home(), env, os.Stderr
	lsp, err := editor.Start(ctx, server, editor.Options{Name: "threadls demo", Notify: r.inbox.add})
	if err != nil {
		return err
	}
	defer lsp.Kill()
	r.daemon = lsp
	r.decide = func(a transcript.ApprovalRequested) error {
		r.out.Approval(a)
		_, err := call(r.console, command.Approve, command.ApproveArgs{ApprovalID: a.ApprovalID, Decision: transcript.Allow, Reason: "by the demo; you would be asked"})
		return err
	}
	if err := r.start(command.StartArgs{Agent: "recording", Prompt: demoPrompt}); err != nil {
		return err
	}
	if err := r.follow(); err != nil {
		return err
	}
	exported, err := call(r.console, command.Export, command.ExportArgs{Path: transcriptPath})
	if err != nil {
		return err
	}
	r.out.Note("Exported the transcript to %s", exported.Path)
	r.out.Note("For a real session, check your agents with `threadls doctor`, then: threadls run 'your prompt'")
	return nil
}
