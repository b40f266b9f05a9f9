package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/process"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/attached"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/runner"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/turn"
	"github.com/threadls/threadls/transcript"
)

// This file ties a session to its agent's own terminal program.

// A Hook is one run of the hook in an agent's own terminal program.
type Hook struct {
	agent.Signal
	Protocol string
	Program  process.Identity // Zero if it is not known.
	Env      environ.Env
	Hold     func() // Keeps the hook waiting for as long as the daemon lives.
}

// isFrom reports whether the hook is that of an attachment, as far as can be told.
func (h Hook) isFrom(a *fold.Attachment) bool {
	return h.NativeID == a.NativeID && (h.Program.PID == 0 || h.Program == process.Identity{PID: a.PID, Started: a.Started})
}

// Attached returns the session of a conversation that is being followed already, or nil.
func (m *Manager) Attached(nativeID string) *Session {
	s := m.loaded.Find(cmp.Or(m.Catalog.Owner(nativeID), nativeID))
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.UnlockUnchanged()
	if !s.follows(nativeID) {
		return nil
	}
	return s
}

func (s *Session) follows(nativeID string) bool {
	return s.attached != nil && s.journal.State.Attached.NativeID == nativeID
}

// Hear answers a hook, and first attaches the session to its program if need be.
// An error means that the hook must apply the rules alone.
func (s *Session) Hear(ctx context.Context, h Hook) (agent.Response, error) {
	s.mu.Lock()
	// The user may have the conversation open in two terminals. It goes to the one that sets to work.
	a := s.journal.State.Attached
	stranger, begins := a != nil && !h.isFrom(a), h.Kind == agent.Prompted || h.Kind == agent.Opened
	if stranger && !begins && h.Kind != agent.Calling {
		s.mu.UnlockUnchanged()
		return agent.Response{}, attached.ErrUnfollowed
	}
	if stranger || begins || !s.follows(h.NativeID) {
		s.mu.UnlockUnchanged()
		if err := s.attach(h); err != nil {
			return agent.Response{}, err
		}
		s.mu.Lock()
	}
	defer s.mu.Unlock()
	if !s.follows(h.NativeID) {
		return agent.Response{}, attached.ErrUnfollowed
	}
	return s.attached.Hear(ctx, h.Signal, h.Hold)
}

// attach reads the setup afresh, and has the session follow a hook's program.
func (s *Session) attach(h Hook) error {
	s.attaching.Lock()
	defer s.attaching.Unlock()
	current, err := s.Setup(h.Env)
	if err = cmp.Or(err, current.CheckKept()); err != nil {
		return err
	}
	s.mu.Lock()
	err = s.recordAttachment(h, current)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return s.follow(current)
}

func (s *Session) recordAttachment(h Hook, current setup.Setup) error {
	event := transcript.AgentAttached{
		Protocol: h.Protocol, NativeID: h.NativeID, Program: s.manager.Setups.Drivers[h.Protocol].Traits().Title, PID: h.Program.PID, Started: h.Program.Started,
	}
	midTurn := s.mirror != nil && s.mirror.IsIn(h.TurnID)
	if s.mirror != nil {
		if err := s.adopt(current, transcript.Settings{Mode: transcript.ModeNative}, midTurn); err != nil {
			return err
		}
	}
	if err := s.writable(); err != nil {
		return err
	}
	s.takeUp(current)
	st := s.journal.State
	if a, b := st.Attached, st.Binding(h.NativeID); a != nil {
		sameFile := b != nil && (h.Path == "" || h.Path == b.Path)
		if sameFile && h.isFrom(a) {
			return nil
		}
		if s.busy() || st.HasWork() { // Another program is at work on it, or the end of one has yet to be noticed.
			return attached.ErrUnfollowed
		}
		s.detach()
	} else if s.busy() || st.HasWork() && !midTurn {
		return attached.ErrUnfollowed
	}
	s.driver.Requested = nil
	s.agent.Release()
	offset, err := s.files.Attach(h.Protocol, h.NativeID, h.Path, h.Kind == agent.Opened || h.Kind == agent.Prompted)
	if err != nil {
		return err
	}
	if !midTurn {
		event.Offset = offset
	}
	if b := s.journal.State.Binding(h.NativeID); b != nil && len(b.Missed) > 0 && len(s.journal.State.Info.Rewinds) > 0 {
		s.journal.Notify(event.Program + " has resumed its own copy of the conversation, which still has what you rewound. It is told to leave that aside. `threadls open` goes on without it.")
	}
	if s.journal.Record(fold.Scope{}, event); current.MayGainHooks() {
		s.journal.Notify("The project is not trusted, so its rules, hooks and gates for threadls are left out. `threadls trust` loads them.")
	}
	return s.journal.Broken()
}

// follow gives the log's attachment its runner, unless it has one. s.attaching is held, and the lock is not.
func (s *Session) follow(current setup.Setup) error {
	s.mu.Lock()
	if err := s.writable(); err != nil || s.attached != nil || s.journal.State.Attached == nil {
		s.mu.Unlock()
		return err
	}
	s.takeUp(current)
	st, log, folder := s.journal.State.Clone(), s.journal.Log().View(), s.manager.Workspaces.Folder(s.inForce())
	s.mu.Unlock()
	reporter, ok := s.manager.Setups.Drivers[st.Attached.Protocol].(agent.Reporter)
	if !ok {
		return fmt.Errorf("this release cannot follow %s", st.Attached.Program)
	}
	r, err := attached.New(s.forRunner(), st, log, current.Env)
	if err != nil {
		return fault.OfStore(err)
	}
	recording := s.tracker.Resume(s.manager.Chores.Context(), folder, st)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.writable(); err != nil || s.journal.State.Attached != st.Attached || s.turn.Phase != turn.Idle {
		return cmp.Or(err, attached.ErrUnfollowed)
	}
	s.attached = r
	r.Start(reporter, func(in turn.Joined) { s.driver.Rejoin(in, r, recording) })
	return nil
}

func (s *Session) forRunner() attached.Session {
	return attached.Session{
		Lock: &s.mu, Journal: s.journal, InForce: s.inForce, Desk: s.desk, Tracker: s.tracker, Editors: s.manager.Editors,
		Turn: s.turn, Step: s.driver.Step, Stepped: s.driver.WhenStepped, Join: func(in turn.Joined) { s.driver.Join(in, s.attached) },
		Occupied: func() bool { return s.occupied != nil }, Detach: s.detach,
	}
}

// letGo stops following the program, and leaves the log as it is.
func (s *Session) letGo() {
	if s.attached != nil {
		s.attached.Close()
		s.attached = nil
	}
}

func (s *Session) detach() {
	s.letGo()
	_ = s.journal.Commit(fold.Scope{}, transcript.AgentDetached{}) // After a failure the log is followed again.
}

// Exclude ends the attachment of a session whose folder the user has excluded since. The program goes on.
func (s *Session) Exclude() {
	s.attaching.Lock()
	defer s.attaching.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journal.State.Attached == nil || s.writable() != nil {
		return
	}
	s.detach()
	s.journal.Notify("The folder is in history.exclude now, so no more of this conversation is recorded.")
	s.halt(turn.Stopped(nil))
	// With no turn running, the log may still have background calls open, or an earlier daemon's turn.
	s.driver.Step(turn.Recover{TurnID: s.journal.State.Info.TurnID, Reason: "the folder was excluded", Ending: turn.Stopped(nil)})
}

// seekProgram follows an attachment that the log has from an earlier daemon, with the environment of the user's latest client.
func (s *Session) seekProgram() {
	env := s.manager.usualEnv.Load()
	if s.journal.State.Attached == nil || s.attached != nil || s.seeking || env == nil || s.turn.Phase != turn.Idle || s.journal.Broken() != nil || s.journal.Log() == nil || s.manager.Chores.Stopping() {
		return
	}
	s.seeking = true
	s.manager.Chores.Go(func() {
		s.attaching.Lock()
		defer s.attaching.Unlock()
		current, err := s.Setup(*env)
		if err == nil {
			err = s.follow(current)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.seeking = false; err != nil && s.attached == nil && s.journal.State.Attached != nil && s.writable() == nil {
			s.recover(fmt.Sprintf("threadls lost sight of this turn: %v.", err))
			s.detach()
		}
	})
}

// nextRunner returns the one that would take a prompt, or why none would.
func (s *Session) nextRunner() (runner.Runner, error) {
	a := s.journal.State.Attached
	switch {
	case a == nil && s.released:
		return nil, errReleased
	case a == nil:
		return s.agent, nil
	case s.attached != nil && s.attached.Describe().Prompts:
		return s.attached, nil
	}
	return nil, fault.NeedsTakeOver(fmt.Sprintf("Session %s is open in %s's own terminal program, which takes no prompt from elsewhere. "+
		"threadls can keep the prompt, and take the session over once that has closed.", text.ShortID(s.id), a.Program))
}

// checkDetached fails if the agent's own terminal program has the session.
func (s *Session) checkDetached() error {
	if a := s.journal.State.Attached; a != nil {
		var lingering string
		if s.attached != nil {
			lingering = s.attached.Describe().Lingering()
		}
		return fault.New(fault.Conflict, "the session is open in %s's own terminal program%s; do that there, or quit it first", a.Program, lingering)
	} else if s.released {
		return errReleased
	}
	return nil
}

// CheckStop fails for a session whose agent threadls has not launched, and so never stops.
func (s *Session) CheckStop() error {
	if a := s.Info().Attached; a != nil {
		return fault.New(fault.Unsupported, "%s runs in its own terminal, and threadls stops no program that it has not launched; interrupt or quit it there", a.Program)
	}
	return nil
}
