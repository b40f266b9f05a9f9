package lspserver

import (
	"strings"

	"github.com/threadls/threadls/internal/export"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/rpc"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript/view"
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
	events, more, err := s.History(wire.Page{AfterSeq: args.AfterSeq, BeforeSeq: args.BeforeSeq, Epoch: args.Epoch, Limit: args.Limit})
	return command.HistoryResult{Events: events, HasMore: more}, err
}

// items holds back updates until the reply has gone. A client ignores an update to an
// item that it lacks, so one that overtook the page would leave that item stale.
func (c call) items(s *session.Session, args command.ItemsArgs) (view.Page, error) {
	c.paging.Lock()
	go func() {
		<-c.request.Replied
		c.paging.Unlock()
	}()
	return s.Items(args.Range, args.Epoch)
}

func (call) blob(s *session.Session, args command.BlobArgs) (command.BlobResult, error) {
	part, size, err := s.Blob(args.ID, args.Offset, args.Limit)
	return command.BlobResult{Data: part, Size: size, HasMore: args.Offset+int64(len(part)) < size}, err
}

func (call) get(s *session.Session, _ command.Target) (command.SessionResult, error) {
	info := s.Info()
	if info.Agent == "" { // Nothing is known of it but what is wrong.
		return command.SessionResult{}, fault.New(fault.StoreFailed, "%s", info.Error)
	}
	return command.SessionResult{Session: info}, nil
}

func (c call) list(args command.ListArgs) (wire.Listing, error) {
	c.async()
	if asked, err := c.asksArchive(args.InArchive); err != nil {
		return wire.Listing{}, err
	} else if asked {
		return c.daemon.archive.List(c.ctx, c.caller, args.Filter, args.ParentID)
	}
	list, err := c.daemon.library.List(c.caller, args.Filter, args.ParentID)
	if err == nil && list.Notice == "" {
		list.Notice = c.pendingNotice()
	}
	return list, err
}

// pendingNotice returns a notice for a client that gets none as a message.
func (c call) pendingNotice() string {
	if c.shows || !c.isUser() {
		return ""
	}
	return c.daemon.library.PendingNotice()
}

func (c call) search(args wire.Search) (wire.Hits, error) {
	c.async()
	if asked, err := c.asksArchive(args.InArchive); err != nil {
		return wire.Hits{}, err
	} else if asked {
		return c.daemon.archive.Search(c.ctx, c.caller, args)
	}
	hits, err := c.daemon.library.Search(c.ctx, c.caller, args)
	if err == nil && hits.Notice == "" {
		hits.Notice = c.pendingNotice()
	}
	return hits, err
}

func (c call) usage(args wire.UsageQuery) (wire.UsageReport, error) {
	c.async()
	if asked, err := c.asksArchive(args.InArchive); err != nil {
		return wire.UsageReport{}, err
	} else if asked {
		return c.daemon.archive.Usage(c.ctx, c.caller, args)
	}
	report, err := c.daemon.library.Usage(c.ctx, c.caller, args)
	if err == nil {
		report.Notice = c.pendingNotice()
	}
	return report, err
}

func (c call) sync(command.Empty) (command.SyncResult, error) {
	c.async()
	count, err := c.daemon.library.Sync(c.ctx, c.caller)
	if err != nil {
		return command.SyncResult{}, err
	}
	return command.SyncResult{Sessions: count, Notice: c.pendingNotice()}, nil
}

func (c call) importFiles(args command.ImportArgs) (wire.Imported, error) {
	c.async()
	return c.daemon.library.Import(c.ctx, c.caller, args.Path)
}

func (c call) export(args command.ExportArgs) (result command.ExportResult, err error) {
	if export.WritesFile(args) {
		if err := c.userOnly("have the daemon write an export to a file"); err != nil {
			return result, err
		}
	}
	id, err := c.targetID(args.SessionID)
	if err != nil {
		return result, err
	}
	conversation, err := c.daemon.library.Conversation(id)
	if err != nil {
		return result, err
	}
	c.async()
	var content inline
	result, err = export.Run(c.ctx, c.caller, conversation, args, &content)
	result.Content = content.text.String()
	return result, err
}

// inline collects an export that must fit into one reply, even once it is quoted.
type inline struct{ text strings.Builder }

func (b *inline) Write(p []byte) (int, error) {
	const limit = rpc.MaxMessage/2 - 1024
	switch size := b.text.Len() + len(p); {
	case size > limit:
		return 0, fault.New(fault.TooLarge, "the transcript is over the limit of 32 MiB for a reply; export it to a path")
	case size > limit/8: // Growing in steps would leave four times its size as garbage.
		b.text.Grow(limit - b.text.Len())
	}
	return b.text.Write(p)
}

func (c call) rename(s *session.Session, args command.RenameArgs) (command.SessionResult, error) {
	err := s.Rename(c.caller, args.Title)
	return command.SessionResult{Session: s.Info()}, err
}

func (c call) delete(args command.DeleteArgs) (result command.DeleteResult, err error) {
	if args.SessionID == "" {
		return result, fault.New(fault.InvalidInput, "sessionId is required: delete never guesses")
	}
	l := c.daemon.library
	if id, err := l.Resolve(args.SessionID); err == nil && l.Store.Has(id) {
		if a := l.Session(id).Info().Attached; a != nil {
			result.Notice = a.Program + " still has the conversation open, and the rest of it will not be recorded. After /clear there, the next one will."
		}
	}
	id, err := l.Delete(c.caller, args.SessionID, c.daemon.forget)
	if err == nil {
		c.unfollow(id)
		c.sendPlace()
	}
	return result, err
}
