package session

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// A view is a session in an agent's own file, read into a staged log so that it
// can be paged and followed like any other. Adopting it keeps that log.
type view struct {
	native  catalog.Native
	at      rollout.Checkpoint
	closing []rollout.Entry // In the log after the checkpoint, though not in the file.
	timer   *time.Timer
}

// maxViews bounds the views that nobody subscribes to.
const maxViews = 16

func nativeInfo(n catalog.Native) transcript.Session {
	return transcript.Session{
		ID: n.ID, NativeID: n.ID, Agent: n.Agent, Cwd: n.Cwd, Title: n.Title, Status: transcript.StatusIdle, File: n.Path, ParentID: n.ParentID,
		CreatedAt: n.CreatedAt, UpdatedAt: n.UpdatedAt, LastSeq: n.LastSeq, Epoch: n.Epoch,
		Settings: transcript.Settings{Model: n.Model}, Totals: n.Totals, Context: n.Context,
	}
}

func (v *view) info() transcript.Session {
	n := v.native
	if v.at.LastSeq > 0 {
		n.Header, n.Totals, n.Context = v.at.Header, v.at.Totals, v.at.Context
		n.ParentID = v.native.ParentID
	}
	info := nativeInfo(n)
	info.Rewinds = v.at.Rewinds
	return info
}

func errUnreadable(path string, cause error) error {
	return fault.New(fault.InvalidInput, "cannot read %s: %w", path, cause)
}

// view returns the session of a native file, as that is now.
func (m *Manager) view(n catalog.Native) *Session {
	m.mu.Lock()
	s := m.sessions[n.ID] // It may have been adopted just now.
	if s == nil {
		if s = m.viewOf(n.ID); s == nil {
			s = newSession(m, n.ID)
			s.view = &view{native: n}
		}
		m.forgetView(s)
		m.views = append(m.views, s)
	}
	old := slices.Clone(m.views[:max(0, len(m.views)-maxViews)])
	m.mu.Unlock()
	for _, s := range old {
		s.evict()
	}
	s.refresh()
	return s
}

// viewOf returns the view of a session, or nil. The manager's lock is held.
func (m *Manager) viewOf(id string) *Session {
	if i := slices.IndexFunc(m.views, func(s *Session) bool { return s.id == id }); i >= 0 {
		return m.views[i]
	}
	return nil
}

// forgetView removes s from the list, and no later view with its id. The manager's lock is held.
func (m *Manager) forgetView(s *Session) {
	m.views = slices.DeleteFunc(m.views, func(other *Session) bool { return other == s })
}

func (m *Manager) ifViewed(id string) *Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.viewOf(id)
}

// evict frees a view, unless it is in use.
func (s *Session) evict() {
	if !s.mu.TryLock() {
		return
	}
	defer s.mu.Unlock()
	if len(s.subscriptions) == 0 {
		s.endView()
	}
}

func (m *Manager) dropView(id string) {
	if s := m.ifViewed(id); s != nil {
		s.mu.Lock()
		defer s.unlock()
		s.deleted = s.view != nil
		s.endView()
	}
}

func (s *Session) endView() {
	if s.view == nil {
		return
	}
	s.discard(store.ErrPutAway)
	s.closed = true
	s.manager.mu.Lock()
	defer s.manager.mu.Unlock()
	s.manager.forgetView(s)
}

func (s *Session) discard(why error) {
	if s.log != nil {
		s.log.Discard()
	}
	s.log, s.state, s.broken = nil, new(state), why
	s.view.at, s.view.closing = rollout.Checkpoint{}, nil
}

// refresh brings a view up to date with its file.
func (s *Session) refresh() {
	s.mu.Lock()
	defer s.unlock()
	v := s.view
	if v == nil || s.closed {
		return
	}
	if s.manager.closed.Load() { // Close may have missed it.
		s.endView()
		return
	}
	if n, ok := s.manager.catalog.Lookup(s.id); ok {
		v.native = n
	}
	first := s.announced.ID == ""
	err := s.readOn()
	if errors.Is(err, rollout.ErrRewritten) {
		v.native.Epoch = s.manager.catalog.Rewritten(s.id, v.native.Path)
		s.discard(nil)
		err = s.readOn()
	}
	switch {
	case err != nil:
	case catalog.Abandoned(v.at.Header):
		err = s.closeView()
	case v.timer == nil:
		v.timer = time.AfterFunc(catalog.Quiet, s.refresh)
	default:
		v.timer.Reset(catalog.Quiet)
	}
	if err != nil && fault.CodeOf(err) == "" {
		err = errUnreadable(v.native.Path, err)
	}
	if err != nil {
		s.discard(err)
	}
	if first {
		s.announced = headline(s.info()) // Being looked at is no news.
	}
}

func (s *Session) readOn() (err error) {
	v := s.view
	if s.log == nil || s.log.Epoch() != v.native.Epoch {
		s.discard(nil)
		if s.log, err = s.manager.store.Stage(s.id, v.native.Epoch, s.state); err != nil {
			return fault.OfStore(err)
		}
	}
	return rollout.Read(v.native.Path, &v.at, func(e rollout.Entry) error {
		if len(v.closing) == 0 {
			return s.copyIn(e)
		}
		// The turn that we took for over has gone on, unless the file now closes it as we did.
		if !bytes.Equal(jsonx.MustMarshal(e.Event()), jsonx.MustMarshal(v.closing[0].Event())) {
			return rollout.ErrRewritten
		}
		v.closing = v.closing[1:]
		return nil
	})
}

func (s *Session) copyIn(e rollout.Entry) error {
	if err := s.log.Copy(e.Entry); err != nil {
		return fault.OfStore(err)
	}
	return nil
}

// closeView ends the turn that the file leaves open.
func (s *Session) closeView() error {
	if v := s.view; len(v.closing) == 0 {
		v.closing = v.at.Closing()
		for _, e := range v.closing {
			if err := s.copyIn(e); err != nil {
				return err
			}
		}
	}
	return nil
}

// adopt makes a view a session of the store, with the same id and seqs. It does nothing to any other.
func (s *Session) adopt(caller Caller) error {
	info := s.Info()
	if info.File == "" {
		return nil
	}
	current, err := s.manager.setup(info.Cwd, caller.env())
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.unlock()
	if err := s.readable(); err != nil || s.view == nil {
		return err
	}
	if calls := s.state.Calls; len(calls) > 0 { // We would close it as interrupted, and lose its result.
		return fault.New(fault.Conflict, "%s is running %q in this session; wait for that, or fork the session", info.Agent, calls[0].Title)
	}
	m := s.manager
	m.mu.Lock()
	m.sessions[s.id] = s // Before the store has it, or it would be loaded a second time.
	m.mu.Unlock()
	if err = s.closeView(); err == nil {
		err = s.log.Append(s.adoption(current.project.Key, current.config.Settings(info.Agent))...)
	}
	if err == nil {
		err = s.log.Keep()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil {
		delete(m.sessions, s.id)
		s.discard(fault.OfStore(err))
		return s.broken
	}
	m.forgetView(s)
	s.view = nil
	return nil
}

// adoption returns the records that tie a view's log to its file.
func (s *Session) adoption(projectKey string, settings transcript.Settings) (records []store.Record) {
	v, info := s.view, s.view.info()
	add := func(p transcript.Payload) { records = append(records, eventRecord(time.Now(), scope{}, p)) }
	add(transcript.SessionImported{Path: info.File, Project: projectKey, ParentID: info.ParentID})
	add(transcript.SessionConfigured{Agent: info.Agent, Settings: settings})
	if title := cmp.Or(info.Title, s.state.Info.Title); title != s.state.Info.Title {
		add(transcript.SessionRenamed{Title: title})
	}
	bound := transcript.AgentBound{Agent: info.Agent, Protocol: info.Agent, NativeID: info.ID, Path: info.File}
	if v.native.Kept {
		bound.Path = ""
	}
	add(bound)
	if v.native.Kept || v.at.Header.ParentID != "" { // No agent resumes a subagent on its own.
		add(transcript.AgentUnbound{Reason: transcript.UnboundLost})
	}
	return append(records, store.Record{Mark: &store.Mark{NativeID: info.ID, Seq: s.log.LastSeq() + int64(len(records)), Offset: v.at.Offset}})
}
