package native

import (
	"context"
	"os"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

// HistoryFor returns the conversation before a turn, or with no turn all of it. The lock must not be held.
func (f *Files) HistoryFor(turnID string, entry config.Agent) (c transcript.Conversation, items []transcript.Item, report transcript.Report, err error) {
	f.Lock.Lock()
	options := entry.Handover()
	options.AsText = options.AsText || f.Journal.State.AsText
	c, err = f.Journal.Conversation()
	f.Lock.UnlockUnchanged()
	if err != nil {
		return c, nil, report, err
	}
	if turnID != "" {
		c = Through(c, func(e transcript.Entry) bool {
			_, started := e.Payload.(transcript.TurnStarted)
			return !started || e.TurnID != turnID
		})
	}
	if items, report, err = handover.History(c, options); err != nil {
		err = fault.OfStore(err)
	}
	return c, items, report, err
}

func (f *Files) isUnbound() bool {
	f.Lock.Lock()
	defer f.Lock.UnlockUnchanged()
	return f.Journal.State.Unbound
}

// HandOver has an [agent.Importer] write the conversation before a turn as a session of its own, and binds the session to that.
// It does nothing for another driver, or if the session is bound already. The lock must not be held.
func (f *Files) HandOver(ctx context.Context, turnID string, driver agent.Driver, launch agent.Launch) error {
	importer, ok := driver.(agent.Importer)
	if !ok || !f.isUnbound() {
		return nil
	}
	c, items, report, err := f.HistoryFor(turnID, launch.Config)
	if err != nil || len(items) == 0 {
		return err
	}
	written, err := Import(ctx, importer, launch, agent.History{Title: c.Session.Title, Items: items, Model: c.Session.Model, Effort: c.Session.Effort})
	if err != nil {
		return err
	}
	bound := transcript.AgentBound{Agent: c.Session.Agent, Protocol: launch.Config.Protocol, NativeID: written.ID, Path: written.Path, Report: &report}
	f.Lock.Lock()
	defer f.Lock.Unlock()
	if err = f.bindTo(bound); f.Journal.State.Binding(written.ID) == nil {
		_ = os.Remove(written.Path) // It would be listed as a session of its own.
	}
	return err
}

// bindTo ties the session to the file that a hand-over has written.
func (f *Files) bindTo(bound transcript.AgentBound) error {
	if f.Journal.State.Info.Agent != bound.Agent || !f.Journal.State.Unbound { // The turn was interrupted, and the session has gone on.
		return context.Canceled
	}
	if err := f.Journal.Readable(); err != nil {
		return err
	}
	file, err := os.Stat(bound.Path)
	if err != nil {
		return err
	}
	f.Journal.Append(fold.Event(time.Now(), f.Journal.State.ScopeUnder(""), bound), store.Record{Mark: &store.Mark{NativeID: bound.NativeID, Seq: f.Journal.Log().LastSeq() + 1, Offset: file.Size()}})
	return f.Journal.Sync()
}

// Import has an agent write a conversation as a session of its own.
func Import(ctx context.Context, importer agent.Importer, launch agent.Launch, history agent.History) (agent.Native, error) {
	ctx, cancel := agent.WhileStarting(ctx)
	defer cancel()
	written, err := importer.Import(ctx, launch, history)
	if err != nil && fault.CodeOf(err) == "" {
		err = fault.New(fault.AgentUnavailable, "the conversation could not be handed over: %w", err)
	}
	return written, err
}

// Through returns the start of a conversation, for as long as goOn holds.
func Through(c transcript.Conversation, goOn func(transcript.Entry) bool) transcript.Conversation {
	entries := c.Entries
	c.Entries = func(yield func(transcript.Entry, error) bool) {
		for e, err := range entries {
			if err == nil && !goOn(e) || !yield(e, err) {
				return
			}
		}
	}
	return c
}

// Opening returns the history with which to open an agent that is no [agent.Importer], if that lacks the
// conversation before a turn. The report is set if the history is a hand-over. The lock must not be held.
func (f *Files) Opening(turnID string, driver agent.Driver, entry config.Agent) ([]transcript.Item, *transcript.Report, error) {
	unbound := f.isUnbound()
	if _, imports := driver.(agent.Importer); imports || !unbound && !driver.Traits().Forgetful {
		return nil, nil, nil
	}
	c, items, report, err := f.HistoryFor(turnID, entry)
	switch {
	case err != nil || len(items) == 0:
		return nil, nil, err
	case unbound:
		return items, &report, nil
	}
	options := entry.Handover()
	options.AsText = report.AsText
	items, err = asCompacted(c, items, options)
	return items, nil, err
}
