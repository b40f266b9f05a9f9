package lspserver

import (
	"math"
	"time"

	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

// This file has the commands that make an agent work, or stop it.

func (c call) start(args command.StartArgs) (command.SessionResult, error) {
	options := session.StartOptions{Agent: args.Agent, Cwd: args.Cwd, Settings: args.Settings, Instructions: args.Instructions}
	if args.Prompt != "" || len(args.Attachments) > 0 {
		options.Prompt = &session.Prompt{Text: args.Prompt, Attachments: args.Attachments, Timeout: milliseconds(args.TimeoutMs)}
	}
	s, info, err := c.daemon.sessions.Start(c.caller, options)
	if err == nil {
		_, err = c.follow(s, new(int64), 0, c.request.Replied)
	}
	return command.SessionResult{Session: info}, err
}

func milliseconds(n int64) time.Duration {
	const most = math.MaxInt64 / int64(time.Millisecond)
	return time.Duration(max(-1, min(n, most))) * time.Millisecond
}

func (c call) prompt(s *session.Session, args command.PromptArgs) (command.TurnResult, error) {
	id, err := s.Prompt(c.caller, session.Prompt{Text: args.Text, Attachments: args.Attachments, RequestID: args.RequestID, Timeout: milliseconds(args.TimeoutMs)})
	if err == nil {
		c.setCurrent(s.ID())
	}
	return command.TurnResult{TurnID: id}, err
}

func (c call) compact(s *session.Session, _ command.Target) (command.TurnResult, error) {
	id, err := s.Compact(c.caller)
	return command.TurnResult{TurnID: id}, err
}

func (c call) steer(s *session.Session, args command.SteerArgs) (command.Empty, error) {
	c.async()
	return command.Empty{}, s.Steer(c.ctx, args.Text)
}

func (call) interrupt(s *session.Session, _ command.Target) (command.Empty, error) {
	return command.Empty{}, s.Interrupt()
}

func (call) withdraw(s *session.Session, args command.WithdrawArgs) (command.Empty, error) {
	return command.Empty{}, s.Withdraw(args.TurnID)
}

func (c call) resume(s *session.Session, _ command.Target) (command.Empty, error) {
	return command.Empty{}, s.Resume(c.caller)
}

// configure stays in order though it waits for the agent: the prompt that follows must get the new mode.
func (c call) configure(s *session.Session, args command.ConfigureArgs) (command.SessionResult, error) {
	err := s.Configure(c.ctx, c.caller, args.Settings)
	return command.SessionResult{Session: s.Info()}, err
}

func (c call) stopCall(s *session.Session, args command.StopCallArgs) (command.Empty, error) {
	c.async()
	return command.Empty{}, s.StopCall(c.ctx, args.CallID)
}

func (c call) stop(s *session.Session, _ command.Target) (command.Empty, error) {
	stopped := s.Stop()
	c.async()
	<-stopped
	return command.Empty{}, nil
}

func (c call) release(s *session.Session, _ command.Target) (command.ReleaseResult, error) {
	argv, err := c.releaseTo(s)
	c.sendPlace()
	return command.ReleaseResult{Command: argv, Session: s.Info()}, err
}

func (c call) reclaim(s *session.Session, _ command.Target) (command.SessionResult, error) {
	c.mu.Lock()
	delete(c.released, s)
	c.mu.Unlock()
	c.sendPlace()
	err := s.Reclaim()
	return command.SessionResult{Session: s.Info()}, err
}

func (c call) capabilities(args command.CapabilitiesArgs) (session.Capabilities, error) {
	c.async()
	return c.daemon.sessions.Capabilities(c.ctx, c.caller, args.Cwd, args.Agent)
}
