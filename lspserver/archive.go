package lspserver

import (
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// asksArchive reports whether a list, a search or a report is for the archive. An agent is kept from other people's sessions.
func (c call) asksArchive(in wire.InArchive) (bool, error) {
	if in.Archive {
		return true, c.userOnly("read the archive")
	} else if in != (wire.InArchive{}) {
		return false, fault.New(fault.InvalidInput, "only the archive knows machines and users; ask for the archive too")
	}
	return false, nil
}

func (c call) archiveStatus(command.Empty) (wire.ArchiveStatus, error) {
	c.async()
	return c.daemon.archive.Status(c.ctx, c.caller)
}

func (c call) pushArchive(args wire.PushOptions) (wire.Pushed, error) {
	c.async()
	return c.daemon.archive.Push(c.ctx, c.caller, args)
}

func (c call) pullArchive(args wire.PullOptions) (wire.Pulled, error) {
	c.async()
	return c.daemon.archive.Pull(c.ctx, c.caller, args)
}

func (c call) removeFromArchive(args command.DeleteArgs) (wire.Removed, error) {
	c.async()
	return c.daemon.archive.Remove(c.ctx, c.caller, args.SessionID)
}
