package lspserver

import (
	"cmp"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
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
	return s.Revert(c.ctx, c.caller, args.Selection, args.Include, args.DryRun)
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
	return s.ApplyWorktree(c.ctx, c.caller, args.Apply)
}

func (c call) discardWorktree(s *session.Session, args command.DiscardWorktreeArgs) (command.DiscardWorktreeResult, error) {
	undoID, err := s.DiscardWorktree(c.ctx, c.caller, args.Confirm)
	return command.DiscardWorktreeResult{Session: s.Info(), UndoID: undoID}, err
}

func (c call) worktrees(args command.WorktreesArgs) (command.WorktreesResult, error) {
	c.async()
	list, err := c.daemon.sessions.Worktrees(c.ctx, c.caller, session.Filter{Cwd: args.Cwd, All: args.All})
	return command.WorktreesResult{Worktrees: list}, err
}

func (c call) blame(args command.BlameArgs) (session.Blame, error) {
	c.async()
	return c.daemon.sessions.Blame(c.ctx, c.caller, args.Path, args.Line)
}

func (c call) comment(s *session.Session, args command.CommentArgs) (transcript.CommentAdded, error) {
	return s.Comment(c.ctx, c.caller, args.Comment)
}

func (c call) withdrawComment(s *session.Session, args command.WithdrawCommentArgs) (command.Empty, error) {
	return command.Empty{}, s.WithdrawComment(args.CommentID)
}

func (c call) sendComments(s *session.Session, args command.SendCommentsArgs) (session.Turn, error) {
	turn, err := s.SendComments(c.caller, args.Text)
	return turn, cmp.Or(err, c.prompted(s, turn))
}

func (c call) verify(args command.VerifyArgs) (session.Verified, error) {
	s, err := c.optionalTarget(args.SessionID)
	if c.async(); err != nil {
		return session.Verified{}, err
	} else if s == nil || s.Info().File != "" { // An agent's own session is not copied into the store for this.
		return c.daemon.sessions.Verify(c.ctx, c.caller, args.Gates)
	}
	return s.Verify(c.ctx, c.caller, args.Gates)
}
