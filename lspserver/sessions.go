package lspserver

import (
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
)

// This file has the commands that read and keep sessions.

func (c call) subscribe(s *session.Session, args command.SubscribeArgs) (command.SessionResult, error) {
	info, err := c.follow(s, args.AfterSeq, args.Epoch, c.request.Replied)
	return command.SessionResult{Session: info}, err
}

func (c call) unsubscribe(s *session.Session, _ command.Target) (command.Empty, error) {
	c.unfollow(s.ID())
	c.sendPlace()
	return command.Empty{}, nil
}

func (call) history(s *session.Session, args command.HistoryArgs) (command.HistoryResult, error) {
	events, more, err := s.History(session.Page{After: args.AfterSeq, Before: args.BeforeSeq, Epoch: args.Epoch, Limit: args.Limit})
	return command.HistoryResult{Events: events, HasMore: more}, err
}

func (call) blob(s *session.Session, args command.BlobArgs) (command.BlobResult, error) {
	part, size, err := s.Blob(args.ID, args.Offset, args.Limit)
	return command.BlobResult{Data: part, Size: size, HasMore: args.Offset+int64(len(part)) < size}, err
}

func (call) get(s *session.Session, _ command.Target) (command.SessionResult, error) {
	info := s.Info()
	if info.Cwd == "" { // Nothing is known of it but what is wrong.
		return command.SessionResult{}, fault.New(fault.StoreFailed, "%s", info.Error)
	}
	return command.SessionResult{Session: info}, nil
}

func (c call) list(args command.ListArgs) (command.ListResult, error) {
	c.async()
	sessions, next, err := c.daemon.sessions.List(c.caller, session.Filter(args))
	return command.ListResult{Sessions: sessions, NextCursor: next}, err
}

func (call) rename(s *session.Session, args command.RenameArgs) (command.SessionResult, error) {
	err := s.Rename(args.Title)
	return command.SessionResult{Session: s.Info()}, err
}

func (c call) delete(args command.DeleteArgs) (command.Empty, error) {
	if args.SessionID == "" {
		return command.Empty{}, fault.New(fault.InvalidInput, "sessionId is required: delete never guesses")
	}
	s, err := c.daemon.sessions.Find(args.SessionID)
	if err == nil {
		err = s.Delete()
	}
	if err == nil {
		_, err = c.unsubscribe(s, command.Target{})
	}
	return command.Empty{}, err
}
