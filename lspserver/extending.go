package lspserver

import (
	"cmp"

	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/transcript"
)

// This file has the commands for hooks, extensions, delegation and workflows.

func (c call) inventory(args command.Folder) (session.Inventory, error) {
	return c.daemon.sessions.Inventory(c.caller, args.Cwd)
}

func (c call) reload(args command.Folder) (session.Inventory, error) {
	return c.daemon.sessions.Reload(c.caller, args.Cwd)
}

func (c call) enableExtension(args command.EnableExtensionArgs) (session.Inventory, error) {
	return c.daemon.sessions.EnableExtension(c.caller, args.Cwd, args.Name, args.Digest)
}

func (c call) disableExtension(args command.ExtensionArgs) (session.Inventory, error) {
	return c.daemon.sessions.DisableExtension(c.caller, args.Cwd, args.Name)
}

func (c call) requestApproval(s *session.Session, args command.RequestApprovalArgs) (command.RequestApprovalResult, error) {
	c.async()
	answer, err := s.RequestApproval(c.ctx, args.Title, args.Detail)
	return command.RequestApprovalResult{Decision: answer.Decision, By: answer.By, Reason: answer.Reason}, err
}

func (call) setLabel(s *session.Session, args command.SetLabelArgs) (command.Empty, error) {
	return command.Empty{}, s.SetLabel(transcript.Label{Name: args.Name, Text: args.Text})
}

func (c call) problems(args command.Folder) (command.ProblemsResult, error) {
	c.async()
	problems, err := c.daemon.sessions.Problems(c.caller, args.Cwd)
	return command.ProblemsResult{Problems: problems}, err
}

// delegate begins work though it is async: the parent's turn keeps the daemon from stopping meanwhile.
func (c call) delegate(args command.DelegateArgs) (result session.Delegated, err error) {
	var parent *session.Session
	if args.ParentID != "" {
		if parent, err = c.daemon.sessions.Find(args.ParentID); err != nil {
			return result, err
		}
	}
	c.async()
	return c.daemon.sessions.Delegate(c.ctx, c.caller, parent, args.Task)
}

func (c call) runWorkflow(args session.WorkflowOptions) (command.SessionResult, error) {
	s, info, err := c.daemon.sessions.RunWorkflow(c.caller, args)
	if err == nil {
		_, err = c.follow(s, new(int64), 0, c.request.Replied)
	}
	return command.SessionResult{Session: info}, err
}

func (c call) resumeWorkflow(s *session.Session, _ command.Target) (session.Turn, error) {
	turn, err := s.ResumeWorkflow(c.caller)
	return turn, cmp.Or(err, c.prompted(s, turn))
}
