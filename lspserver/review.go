package lspserver

import (
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

// This file has the commands that review a workspace. Those that write stay in
// order, so that the prompt after a rewind comes after it.

func (c call) changes(s *session.Session, args command.ChangesArgs) (session.Changes, error) {
	c.async()
	return s.Changes(c.ctx, c.caller, args.TurnID)
}

func (c call) original(s *session.Session, args command.OriginalArgs) (command.OriginalResult, error) {
	c.async()
	content, err := s.Original(c.ctx, c.caller, args.TurnID, args.Path)
	if len(content) > rpc.MaxMessage/4 {
		return command.OriginalResult{}, fault.New(fault.TooLarge, "the file is over the limit of 16 MiB for a reply")
	} else if !utf8.Valid(content) {
		return command.OriginalResult{Data: content}, err
	}
	return command.OriginalResult{Text: string(content)}, err
}

func (c call) keep(s *session.Session, args command.KeepArgs) (command.KeepResult, error) {
	count, err := s.Keep(c.ctx, c.caller, args.Selection)
	return command.KeepResult{Hunks: count}, err
}

func (c call) revert(s *session.Session, args command.RevertArgs) (session.Restored, error) {
	return s.Revert(c.ctx, c.caller, args.Selection, args.Include)
}

func (c call) rewind(s *session.Session, args command.RewindArgs) (session.Restored, error) {
	return s.Rewind(c.ctx, c.caller, args.Rewind)
}

func (c call) undo(s *session.Session, args command.UndoArgs) (session.Restored, error) {
	return s.Undo(c.ctx, c.caller, args.UndoID, args.Include)
}

func (c call) checkpoint(s *session.Session, args command.CheckpointArgs) (session.Checkpoint, error) {
	return s.Checkpoint(c.ctx, c.caller, args.Name)
}

func (c call) checkpoints(s *session.Session, _ command.Target) (session.Checkpoints, error) {
	c.async()
	return s.Checkpoints()
}

func (c call) diagnostics(args command.DiagnosticsArgs) (command.Empty, error) {
	if !c.diagnoses.Swap(true) {
		c.sendPlace()
	}
	c.daemon.sessions.ReportDiagnostics(args.Files)
	return command.Empty{}, nil
}

func (c call) applyWorktree(s *session.Session, args command.ApplyWorktreeArgs) (session.Restored, error) {
	return s.ApplyWorktree(c.ctx, c.caller, args.Include)
}

func (c call) discardWorktree(s *session.Session, args command.DiscardWorktreeArgs) (command.SessionResult, error) {
	err := s.DiscardWorktree(c.ctx, c.caller, args.Confirm)
	return command.SessionResult{Session: s.Info()}, err
}
