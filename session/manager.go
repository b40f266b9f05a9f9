// Package session is the core of the daemon: each session's lock, and when its prompts begin.
//
// A [Manager] owns every session of one store. Each [Session] is an append-only
// log, the state that it folds into, and at most one running agent. An event is
// in the log before anyone sees it, and whatever dies, every turn and every call
// gets its one closing event. The sessions in the agents' own files are
// sessions too, read-only until the first change copies them into the store.
//
// The parts under internal do the work, and this package joins them. It must not know of
// LSP, nor of listing, review or workflows: packages library, review and errand build those on it.
//
// Errors that are meant for the user say what to do.
package session

import (
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/chore"
	"github.com/threadls/threadls/session/internal/editors"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/meter"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/session/internal/resident"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// A Manager holds the sessions of a store. It is safe for concurrent use.
type Manager struct {
	// These are shared with the packages that build on this one.
	Dir        string
	Store      *store.Store
	Setups     *setup.Loader
	Workspaces *workspace.Service
	Editors    *editors.Set
	Catalog    *catalog.Catalog
	Roster     *roster.Roster
	Meters     *meter.Meters
	Chores     *chore.Group
	Logger     *zap.Logger

	loaded   resident.Set[Session]
	usualEnv atomic.Pointer[environ.Env] // That of the user's latest client.
	scanning sync.Mutex                  // Held until what a scan has found is recovered.
	tidying  *time.Timer
	tidiedAt atomic.Uint64 // How many bytes had been allocated by then.

	mu      sync.Mutex // Never held while taking a session's lock.
	mirrors []*Session // Of the agents' own files, the most recently used last.
	pruned  time.Time
}

// Open takes over the store in dir, and ends any process that an earlier
// manager of it left behind. The caller must make sure that there is no other.
// The editors may be nil.
func Open(dir string, open editors.Connections, logger *zap.Logger) (*Manager, error) {
	s, err := store.Open(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fault.New(fault.StoreFailed, "cannot open the store: %w", err)
	}
	owner := role.Owner(dir)
	proc.Sweep(owner)
	m := &Manager{Dir: dir, Store: s, Setups: setup.NewLoader(dir, owner), Editors: editors.NewSet(open), Chores: chore.NewGroup(), Logger: logger}
	m.Workspaces = workspace.Open(dir, owner, m.Editors, m.Chores)
	m.Meters = meter.Open(dir, cataloged{m}.latestFiles, logger)
	if m.Catalog, err = catalog.Open(dir, cataloged{m}, logger); err != nil {
		return nil, fault.New(fault.StoreFailed, "cannot open the store: %w", err)
	}
	m.Roster, m.tidying = roster.New(s, m.Catalog), time.AfterFunc(tidyAfter, m.tidy)
	m.Chores.Go(func() { m.Meters.Run(m.Chores.Context()) })
	return m, nil
}

// Close stops every agent and ends every turn, with all that they run. Subscriptions
// end once they have delivered that. It does not wait for calls that are under way.
func (m *Manager) Close() {
	m.Chores.Stop()
	m.tidying.Stop()
	m.mu.Lock()
	mirrors := slices.Clone(m.mirrors)
	m.mu.Unlock()
	var stopping sync.WaitGroup
	stopping.Go(m.Catalog.Close)
	for _, s := range append(mirrors, m.loaded.All()...) {
		stopping.Go(s.close)
	}
	stopping.Wait()
	m.Chores.Finish()
}

// HasWork reports whether a turn, a background call or an on_event hook is running, or a session is released. It waits for no session.
func (m *Manager) HasWork() bool { return m.loaded.HasWork() }

// Session returns the session of an id that is in the store, loaded if it can be.
func (m *Manager) Session(id string) *Session {
	s := m.resident(id)
	s.mu.Lock()
	if s.load() {
		s.mu.Unlock()
	} else {
		s.mu.UnlockUnchanged()
	}
	return s
}

// Scan has the roster know every session of the store, and closes what a crash has left open in any.
func (m *Manager) Scan() error {
	m.scanning.Lock()
	defer m.scanning.Unlock()
	defer m.TidySoon()
	unfinished, err := m.Roster.Scan()
	for _, id := range unfinished {
		m.Session(id)
	}
	return err
}

// Create adds a session whose log holds what fill appends.
func (m *Manager) Create(id string, fill func(*store.Log, *fold.State) error) (*Session, error) {
	if m.Chores.Stopping() {
		return nil, chore.ErrStopping
	}
	st := new(fold.State)
	log, err := m.Store.Stage(id, 1, st)
	if err != nil {
		return nil, fault.OfStore(err)
	}
	defer log.Discard()
	if err = fill(log, st); err == nil {
		err = log.Keep()
	}
	if err != nil {
		return nil, fault.OfStore(err)
	}
	return m.Session(id), nil
}

// Make is [Manager.Create] for a new session of some events, in which it puts a setup in force.
func (m *Manager) Make(id string, current setup.Setup, payloads ...transcript.Payload) (*Session, error) {
	var records []store.Record
	for _, p := range payloads {
		records = append(records, fold.Event(time.Now(), fold.Scope{}, p))
	}
	s, err := m.Create(id, func(log *store.Log, _ *fold.State) error { return log.Append(records...) })
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.takeUpAfter(0, current) // Its hooks get all of its events.
	}
	return s, err
}

func (m *Manager) resident(id string) *Session {
	return m.loaded.Get(id, func() *Session { return newSession(m, id) })
}

// pruneNowAndThen removes old snapshots in the background, at most once an hour.
func (m *Manager) pruneNowAndThen(env environ.Env) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.pruned) < time.Hour || m.Chores.Stopping() {
		return
	}
	m.pruned = time.Now()
	m.Chores.Go(func() {
		ctx, err := m.Chores.Context(), m.Scan()
		var spared []string
		for s := range m.Roster.Newest {
			if s.Worktree != nil || !s.Idle {
				spared = append(spared, s.ID)
			}
		}
		// A project's configuration has no say over other projects' snapshots.
		user, configErr := m.Setups.Config(env)
		if limits := user.Checkpoints; err == nil && configErr == nil {
			age, size := time.Duration(limits.KeepDays)*24*time.Hour, limits.MaxStoreMB<<20
			err = errors.Join(m.Workspaces.Snapshots.Prune(ctx, env, age, size, spared), m.Workspaces.PruneLeftovers(age, size))
		}
		if err != nil && ctx.Err() == nil {
			m.Logger.Warn("cannot prune snapshots", zap.Error(err))
		}
	})
}
