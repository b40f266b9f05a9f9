package httpapi

import (
	"context"
	"encoding/json"
	"time"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

const (
	heartbeatEvery = 5 * time.Second
	checkEvery     = time.Second
)

// A feed is one subscription. It has no queue: while its reader is busy the
// daemon waits, and later catches it up from the log.
type feed struct {
	ctx    context.Context
	client *client.Client
	id     string
	first  transcript.Session // As of subscribing.
	seq    int64              // Of the last event that was taken.

	events chan transcript.Event
	deltas chan transcript.Delta
	states chan transcript.Session
	ended  chan *ending // The first reason why no more events will come.
}

// subscribe begins a feed that lasts as long as ctx. args has the session's whole id.
func subscribe(ctx context.Context, options client.Options, args command.SubscribeArgs) (*feed, error) {
	f := &feed{
		ctx: ctx, id: args.SessionID, ended: make(chan *ending, 1),
		events: make(chan transcript.Event), deltas: make(chan transcript.Delta), states: make(chan transcript.Session),
	}
	options.Notify = f.notified
	f.client = connect(ctx, options)
	got, err := client.Do(ctx, f.client, command.Subscribe, args)
	if err != nil {
		return nil, err
	}
	if f.first, f.seq = got.Session, got.Session.LastSeq; args.AfterSeq != nil {
		f.seq = *args.AfterSeq
	}
	go f.watch()
	return f, nil
}

func pass[T any](ctx context.Context, to chan<- T, v T) {
	select {
	case to <- v:
	case <-ctx.Done():
	}
}

// notified blocks only for what follows the reply to subscribe, or that would never be read.
func (f *feed) notified(method string, params json.RawMessage) {
	switch method {
	case command.NotifyEvent:
		pass(f.ctx, f.events, jsonx.Peek[transcript.Event](params))
	case command.NotifyDelta:
		pass(f.ctx, f.deltas, jsonx.Peek[transcript.Delta](params))
	case command.NotifySessionChanged:
		switch s := jsonx.Peek[command.SessionResult](params).Session; {
		case s.ID != f.id:
		case s.Status == transcript.StatusDeleted:
			f.end(&ending{Reason: endDeleted})
		case s.Status == transcript.StatusBroken && s.LastSeq == 0: // With events to read, it ends after them.
			f.end(&ending{Reason: endBroken, Message: s.Error})
		}
	}
}

func (f *feed) end(e *ending) {
	select {
	case f.ended <- e:
	default:
	}
}

// watch asks for the session's state, since a stopped daemon and a new epoch
// only make a subscription fall silent. It starts no daemon.
func (f *feed) watch() {
	for failed := false; ; {
		select {
		case <-f.ctx.Done():
			return
		case <-time.After(checkEvery):
		}
		var got command.SessionResult
		_, err := f.client.Status()
		if err == nil {
			got, err = client.Do(f.ctx, f.client, command.Get, command.Target{SessionID: f.id})
		}
		if err == nil {
			pass(f.ctx, f.states, got.Session)
		} else if failed { // Once may be the moment between a crash and the next daemon.
			f.end(endingOf(f.ctx, err))
			return
		}
		failed = err != nil
	}
}

// endingOf returns the end of a stream whose command has failed.
func endingOf(ctx context.Context, err error) *ending {
	switch {
	case ctx.Err() != nil:
		return &ending{Reason: endShutdown, Message: "threadls http is stopping; the session goes on"}
	case fault.CodeOf(err) == fault.NotFound:
		return &ending{Reason: endDeleted}
	}
	return &ending{Reason: endLost, Message: err.Error()}
}

// A selection is the part of a feed that a stream carries. An ending that is not nil ends the stream.
type selection interface {
	event(transcript.Event) (send bool, end *ending)
	wantsDeltas() bool
	// state is given the session as it was after the latest event.
	state(transcript.Session) *ending
}

// relay copies a selection to out, and returns why it stopped.
func (f *feed) relay(out stream, part selection) (end *ending) {
	heartbeats := time.NewTicker(heartbeatEvery)
	defer heartbeats.Stop()
	for state := f.first; end == nil; {
		switch {
		case state.Epoch != f.first.Epoch:
			return &ending{Reason: endRewritten, Message: "the agent's file was rewritten; read the session again from the start"}
		case state.LastSeq != f.seq:
		case state.Status == transcript.StatusBroken:
			return &ending{Reason: endBroken, Message: state.Error}
		default:
			if end = part.state(state); end != nil {
				return end
			}
		}
		select {
		case e := <-f.events:
			var send bool
			if send, end = part.event(e); send {
				out.send(eventID(f.first.Epoch, e.Seq), e.Type, e)
			}
			f.seq = e.Seq
		case d := <-f.deltas:
			if part.wantsDeltas() {
				out.send("", "delta", d)
			}
		case <-heartbeats.C:
			out.heartbeat()
		case state = <-f.states:
		case end = <-f.ended:
		case <-f.ctx.Done():
			end = endingOf(f.ctx, f.ctx.Err())
		}
	}
	return end
}
