package session

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/session/internal/approval"
	"github.com/threadls/threadls/session/internal/attached"
	"github.com/threadls/threadls/session/internal/chore"
	"github.com/threadls/threadls/session/internal/driver"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/hooks"
	"github.com/threadls/threadls/session/internal/journal"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/session/internal/queue"
	"github.com/threadls/threadls/session/internal/resident"
	"github.com/threadls/threadls/session/internal/runner"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/turn"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// A Session is one conversation. It is safe for concurrent use.
type Session struct {
	id        string
	manager   *Manager
	timeline  timeline.Cache
	attaching sync.Mutex // Held while a program is attached. It comes before mu.

	mu journal.Lock // It guards the rest.

	journal  *journal.Journal
	hooks    *hooks.Runner
	desk     *approval.Desk
	tracker  *workspace.Tracker
	files    *native.Files
	agent    *runner.Owned
	attached *attached.Runner // Set while the log's attachment is followed.
	driver   *driver.Driver
	turn     *turn.State // Only the driver changes it.
	mirror   *mirror     // Set while the session is only an agent's own file.
	queue    *queue.Queue
	family   family

	setup    setup.Setup // As of the latest turn or reload. Its environment is never stored.
	labels   []transcript.Label
	released bool          // The agent's own terminal program has the conversation.
	occupied chan struct{} // Set while turns are kept from starting, and closed after that.

	mending     bool // A timer tries to write again.
	hooksSought bool // It has looked for on_event hooks that are behind the log.
	seeking     bool // The log's attachment is being taken up.
	use         resident.Use
	announced   transcript.Session
}

func newSession(m *Manager, id string) *Session {
	s := &Session{id: id, manager: m, setup: m.Setups.Empty(), driver: new(driver.Driver)}
	s.mu.Settle, s.turn = s.settle, &s.driver.Turn
	lock, j := &s.mu, journal.New(id, &s.mu, s.writeFailed)
	s.journal = j
	s.hooks = &hooks.Runner{Lock: lock, Journal: j, InForce: s.inForce, Chores: m.Chores, Logger: m.Logger}
	s.tracker = m.Workspaces.NewTracker(lock, j, func() { s.driver.Step(turn.RunnerWrites{}) })
	s.desk = &approval.Desk{Lock: lock, Journal: j, InForce: s.inForce, Hooks: s.hooks, Editors: m.Editors, Chores: m.Chores, OnEnd: s.tracker.Ended}
	s.files = &native.Files{Lock: lock, Journal: j, Catalog: m.Catalog, OnOvertaken: func() { s.agent.Outdate() }}
	s.files.ReportsLastCallOnly = func(name string) bool { return m.Setups.KnownTraits(name).ReportsLastCallOnly }
	s.agent = &runner.Owned{
		Lock: lock, Journal: j, InForce: s.inForce, Desk: s.desk, Tracker: s.tracker, Files: s.files, Editors: m.Editors, Meters: m.Meters, Logger: m.Logger,
		Turn: s.turn, Step: s.driver.Step, Halt: func(end turn.Ending) { s.halt(end) },
	}
	s.queue = &queue.Queue{Lock: lock, Journal: j, Chores: m.Chores}
	*s.driver = driver.Driver{
		Lock: lock, Journal: j, Desk: s.desk, Tracker: s.tracker, Files: s.files, Hooks: s.hooks, Agent: s.agent, Queue: s.queue,
		Workspaces: m.Workspaces, Editors: m.Editors, Meters: m.Meters, Chores: m.Chores, Logger: m.Logger,
		InForce: s.inForce, Settle: s.settleSetup, OnCheckpoint: m.pruneNowAndThen, OnEnd: m.TidySoon,
	}
	return s
}

// load reads the log, unless that has been done, and closes what a crash left open in it. It reports whether it has.
func (s *Session) load() bool {
	if s.mirror != nil || !s.journal.Load(s.manager.Store) {
		return false
	}
	st := s.journal.State
	if st.Info.Totals.Turns > 0 {
		s.announced = headline(s.info()) // Being loaded is no news, but being new is.
	}
	if id := st.Restoring; id != "" {
		s.journal.Record(fold.Scope{}, transcript.RestoreCompleted{UndoID: id, Error: fold.CutShort("the daemon stopped", id)})
	}
	if st.Attached != nil { // The program has outlived the daemon, and so may its turn.
		s.journal.HoldQueue("the daemon restarted")
		s.desk.CancelAll()
	} else {
		s.recover("The daemon stopped during this turn. " + st.HowToContinue())
	}
	return true
}

// recover closes what the log has open, when nobody is at work on that any more.
func (s *Session) recover(message string) {
	s.driver.Step(turn.Recover{TurnID: s.journal.State.Info.TurnID, Reason: "the daemon restarted", Ending: turn.Crashed(transcript.FailDaemonStopped, message)})
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Info returns the session's present state.
func (s *Session) Info() transcript.Session {
	s.mu.Lock()
	defer s.mu.UnlockUnchanged()
	return s.info()
}

func (s *Session) info() transcript.Session {
	info := s.journal.State.Session()
	if s.mirror != nil {
		info = s.mirror.Info()
	}
	if t := s.turn; t.ID != "" && !t.Opened { // Only the log has it as queued.
		info.TurnID, info.Title = t.ID, cmp.Or(info.Title, fold.Title(t.Start.Input))
		info.Queue = slices.DeleteFunc(info.Queue, func(q transcript.Queued) bool { return q.TurnID == t.ID })
		if info.Status != transcript.StatusWaiting {
			info.Status = transcript.StatusRunning
		}
	}
	if s.attached != nil {
		info.Attached = s.attached.Describe()
	}
	if info.Labels = s.labels; s.released && info.Status == transcript.StatusIdle {
		info.Status = transcript.StatusReleased
	}
	return s.journal.Complete(info)
}

// headline leaves out what changes with every event.
func headline(info transcript.Session) transcript.Session {
	info.LastSeq, info.UpdatedAt, info.Totals.ToolCalls = 0, time.Time{}, 0
	return info
}

// settle does whatever follows from the session's state. It runs each time that the lock is released after a change.
func (s *Session) settle() {
	st := s.journal.State
	if st.Unbound && !s.working() { // The next agent must be handed the conversation anew.
		s.agent.Release()
	}
	s.seekProgram()
	s.agent.WatchBudget()
	s.advance()
	s.agent.WatchIdleness(s.working())
	s.seekHooks()
	s.hooks.Observe()
	log := s.journal.Log()
	if log != nil && s.turn.Phase == turn.Idle && (s.mirror != nil || !st.HasWork()) {
		log.Rest()
	}
	if now := s.presentUse(); now != s.use {
		s.use = now
		s.manager.loaded.Note(s, now)
	}
	info := s.info()
	if log != nil && s.mirror == nil {
		s.manager.Roster.Put(s.journal, info, s.use != resident.Unused)
	}
	s.journal.Wake()
	if !reflect.DeepEqual(headline(info), s.announced) {
		s.announced = headline(info)
		s.manager.Roster.Announce(info)
	}
}

func (s *Session) presentUse() resident.Use {
	switch {
	case s.journal.Log() == nil || s.mirror != nil:
		return resident.Unused
	case s.working() || s.released || s.occupied != nil || s.hooks.Observing() || s.queue.Waits():
		return resident.Working
	case s.agent.Launched() || s.journal.State.Attached != nil || len(s.labels) > 0 || s.journal.Broken() != nil:
		return resident.Holding
	}
	return resident.Unused
}

func (s *Session) working() bool {
	return s.turn.Phase != turn.Idle || s.desk.Waiting() || s.agent.Launched() && s.journal.State.HasWork()
}

// busy reports whether a prompt would have to wait.
func (s *Session) busy() bool {
	st := s.journal.State
	return s.turn.Phase != turn.Idle || s.occupied != nil || st.Attached != nil && st.Info.TurnID != "" || s.attached != nil && s.attached.Joining()
}

// writable fails if the session cannot be changed now.
func (s *Session) writable() error {
	if s.manager.Chores.Stopping() {
		return chore.ErrStopping
	}
	if err := s.journal.Readable(); err != nil {
		return err
	}
	if s.mirror != nil {
		return fault.New(fault.Conflict, "the session is %s's own, and nothing of it runs here until it gets a prompt", s.info().Agent)
	}
	s.mend()
	return s.journal.Broken()
}

// atRest fails unless the session's agent can be taken from it now.
func (s *Session) atRest() error {
	what, st := "a turn", s.journal.State
	switch err := s.writable(); {
	case err != nil:
		return err
	case st.Attached != nil && s.busy() && s.occupied == nil:
		return fault.New(fault.Conflict, "%s is running a turn in its own terminal; wait for that, or interrupt it there", st.Attached.Program)
	case !s.busy() && (s.checkDetached() != nil || !st.HasWork()):
		return s.checkDetached()
	case s.occupied != nil:
		what = "a restore, or its gates"
	case s.turn.ID == "" && len(st.Calls) > 0:
		what = fmt.Sprintf("%q in the background", st.Calls[0].Title)
	}
	return fault.New(fault.Conflict, "the session is running %s; wait for that, or stop the session first", what)
}
