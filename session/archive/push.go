package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/archive/internal/postgres"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/internal/ledger"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// Push sends what is new in the projects that the user has named. Whenever it is cut off, the archive has the
// start of each session, and the next push goes on from there.
func (s *Service) Push(ctx context.Context, caller session.Caller, o wire.PushOptions) (wire.Pushed, error) {
	settings, err := s.settings(caller.Env)
	if err == nil && len(settings.Projects)+len(settings.Private) == 0 {
		err = fault.New(fault.InvalidInput, `nothing is pushed until you name a project: under [archive] in %s, add projects = ["~/work/shop"], `+
			`or private = […] for those that only you may read`, caller.Env.ConfigFile())
	}
	var vouched string
	if err == nil && o.Earlier != "" {
		vouched, err = projectNamed(o.Earlier, caller.Dir, caller.Env)
	}
	if err != nil {
		return wire.Pushed{}, err
	}
	result, err := s.push(ctx, caller, nil, vouched)
	if err == nil {
		s.auto.noteOutcome(nil)
	}
	return result, err
}

// push takes the ids of the sessions that may have changed, or nil for all. vouched is a
// [doubt.voucher] that the user has given, or "".
func (s *Service) push(ctx context.Context, caller session.Caller, ids []string, vouched string) (result wire.Pushed, err error) {
	select {
	case s.pushing <- struct{}{}:
		defer func() { <-s.pushing }()
	case <-ctx.Done():
		return result, ctx.Err()
	}
	l, err := s.connect(ctx, caller.Env, true)
	if err != nil {
		return result, err
	}
	defer l.Close()
	if ids == nil {
		_, err = s.library.Sync(ctx, caller)
	} else {
		err = s.library.Include(caller) // For what it excludes.
	}
	if err == nil {
		err = s.carryOver(ctx, l)
	}
	if err != nil {
		return result, err
	}
	projects, err := l.declare(ctx)
	if err != nil {
		return result, err
	}
	locals, err := s.locals(l, projects, ids)
	if err != nil {
		return result, err
	}
	notes := s.gaps(projects, locals)
	var related []string
	for _, one := range locals {
		related = append(append(related, one.info.ID), one.batch.Ancestors...)
	}
	pushed, removed, err := l.Pushed(ctx, l.machine, related)
	if err != nil {
		return result, err
	}
	remotes, doubtful := newRemotes(l.env), doubts{}
	for _, one := range locals {
		have := pushed[one.batch.Name]
		if have.Edition == one.edition || removed[one.info.ID] || slices.ContainsFunc(one.batch.Ancestors, func(id string) bool { return removed[id] }) {
			continue
		}
		if one.batch.Project != have.Project {
			if d, isDoubtful := s.doubtAbout(remotes, one); isDoubtful && d.voucher() != vouched {
				doubtful[one.info.ID] = d
				continue
			}
		}
		if source, err := s.foreignSource(l, projects, one, have, vouched); err != nil {
			result.Skipped = append(result.Skipped, wire.Skipped{Path: one.info.ID, Reason: err.Error()})
			continue
		} else if source != "" {
			notes = append(notes, fmt.Sprintf("%s stays here: it begins with a conversation from %s, which is not among your shared projects.", text.ShortID(one.info.ID), text.Line(source, 200)))
			continue
		}
		sent, err := s.send(ctx, l, one, have)
		result.Sessions, result.Events, result.Redacted = result.Sessions+int(min(sent.events, 1)), result.Events+sent.events, result.Redacted+sent.redactor.Count()
		switch code := fault.CodeOf(err); {
		case err == nil || errors.Is(err, postgres.ErrRemoved):
		case ctx.Err() != nil || code == fault.ArchiveFailed || code == fault.Denied:
			return result, err
		default:
			result.Skipped = append(result.Skipped, wire.Skipped{Path: one.info.ID, Reason: err.Error()})
		}
	}
	s.auto.noteLeftOut(ids, doubtful)
	leftOut := doubtful.describe()
	result.Summary = strings.Join(slices.Concat([]string{summary(result, leftOut != nil)}, notes, leftOut), "\n")
	return result, nil
}

// gaps says what a user may expect to be pushed, and is not.
func (s *Service) gaps(projects map[string]bool, locals []local) (notes []string) {
	for _, name := range slices.Sorted(maps.Keys(projects)) {
		if !slices.ContainsFunc(locals, func(l local) bool { return l.batch.Project == name }) {
			notes = append(notes, fmt.Sprintf("This machine has no session of %s to push.", name))
		}
	}
	if unreadable := s.library.Catalog.Unreadable(); unreadable != "" {
		notes = append(notes, unreadable)
	}
	return notes
}

func summary(p wire.Pushed, hasLeftOut bool) string {
	switch {
	case p.Sessions == 0 && len(p.Skipped) == 0 && !hasLeftOut:
		return "The archive is up to date."
	case p.Redacted == 0:
		return fmt.Sprintf("Pushed %s of %s.", text.Count(p.Events, "event"), text.Count(p.Sessions, "session"))
	}
	return fmt.Sprintf("Pushed %s of %s, with %s redacted.", text.Count(p.Events, "event"), text.Count(p.Sessions, "session"), text.Count(p.Redacted, "secret"))
}

// A sender takes a session's events to the archive, a batch at a time.
type sender struct {
	link
	session  local
	redactor *redact.Redactor // Nil if the user has turned that off.
	events   int64            // How many have arrived.

	batch postgres.Batch
	spent ledger.Writer
	size  int
}

// send goes on from what the archive has. It replaces that if the session no longer begins so, or if that has secrets.
func (s *Service) send(ctx context.Context, l link, one local, have postgres.Progress) (*sender, error) {
	w := &sender{link: l, session: one}
	if l.settings.Redacts() {
		w.redactor = redact.New()
	}
	err := errDiverged
	if !have.Unredacted || w.redactor == nil {
		w.begin(have, false)
		err = w.addAll(ctx, s.entries(one, have.LastSeq))
	}
	if errors.Is(err, errDiverged) {
		w.begin(have, true)
		err = w.addAll(ctx, s.entries(one, 0))
	}
	if err == nil {
		w.batch.Reaches.Edition = one.edition
		err = w.flush(ctx)
	}
	return w, err
}

var errDiverged = errors.New("the session does not go on from what the archive has")

// begin starts a batch.
func (w *sender) begin(have postgres.Progress, replace bool) {
	w.batch, w.spent, w.size = w.session.batch, ledger.Writer{}, 0
	if w.batch.After, w.batch.Replaces = have, replace; !replace {
		w.batch.Reaches = postgres.Progress{LastSeq: have.LastSeq, Digest: have.Digest, Unredacted: have.Unredacted, Calls: maps.Clone(have.Calls)}
	}
}

func (w *sender) addAll(ctx context.Context, entries iter.Seq2[rollout.Entry, error]) error {
	const mostEvents, mostBytes = 500, 4 << 20
	last, joined := w.batch.Reaches, w.batch.Reaches.LastSeq == 0
	for e, err := range entries {
		switch {
		case err != nil:
			return err
		case joined:
			w.add(e)
		case e.Seq >= last.LastSeq:
			if joined = digest(e.Entry) == last.Digest; !joined {
				return errDiverged
			}
		}
		if len(w.batch.Events) >= mostEvents || w.size >= mostBytes {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
	}
	if !joined {
		return errDiverged
	}
	return nil
}

// digest tells an event from another at the same place. It leaves out the content, from which a secret could be guessed.
func digest(e transcript.Entry) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Append(nil, e.Seq, e.At.UnixMilli(), e.TurnID, e.Payload.EventType())))
}

func (w *sender) add(e rollout.Entry) {
	b := &w.batch
	b.Reaches.LastSeq, b.Reaches.Digest = e.Seq, digest(e.Entry)
	b.Reaches.Unredacted = b.Reaches.Unredacted || w.redactor == nil
	w.spent.Add(e.Entry, e.Ours)
	if origin := originOf(e, w.session.info.Pulled); origin != "" {
		b.Origin, b.Copied, b.Natives = origin, e.Seq, nil
	}
	if bound, ok := e.Payload.(transcript.AgentBound); ok && w.session.info.File == "" {
		b.Natives = append(b.Natives, bound.NativeID)
	}
	if e.Payload = shared(e.Payload); e.Payload == nil {
		return
	}
	e.Payload = redact.With(w.redactor, e.Payload)
	if call, ok := e.Payload.(transcript.ToolStarted); ok && call.Kind != transcript.KindSearch {
		for _, l := range call.Locations {
			b.Files = append(b.Files, filepath.ToSlash(filepath.Clean(l.Path)))
		}
	}
	stored := postgres.Event{Event: e.Event(), Kind: b.Reaches.Calls.Follow(e.Payload), Words: index.Words(e.Payload)}
	b.Events, w.size = append(b.Events, stored), w.size+len(stored.Data)+len(stored.Words)
}

// originOf returns the session of which an event, and all before it, are copies, or "".
func originOf(e rollout.Entry, pulled *transcript.Pull) string {
	if pulled != nil && e.Seq > pulled.Seq && e.At.Equal(pulled.At) { // The pull has added it, as it does the title.
		return pulled.SessionID
	} else if p, ok := e.Payload.(transcript.SessionForked); ok {
		return p.From
	} else if p, ok := e.Payload.(transcript.SessionImported); ok && p.Pulled != nil {
		return p.Pulled.SessionID
	}
	return e.Original
}

func (w *sender) flush(ctx context.Context) error {
	w.batch.Spending = w.spent.Entries
	if err := w.Append(ctx, w.batch); err != nil {
		return err
	}
	w.events += int64(len(w.batch.Events))
	w.begin(w.batch.Reaches, false)
	return nil
}
