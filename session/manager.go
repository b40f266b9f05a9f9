// Package session is the session store and the turn loop.
//
// A [Manager] owns every session of one store. Each [Session] is an append-only
// log, the state that it folds into, and at most one running agent. An event is
// in the log before anyone sees it, and whatever dies, every turn and every call
// gets its one closing event.
//
// Errors that are meant for the user say what to do.
package session

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/claude"
	"github.com/threadls/threadls/session/internal/agent/codex"
	"github.com/threadls/threadls/session/internal/agent/replay"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// A Caller is the client on whose behalf something is done.
type Caller struct {
	Name string   // The program, as recorded with its decisions.
	Dir  string   // Its workspace, against which relative paths are resolved.
	Env  []string // Its environment, which agents that it launches get. It is never stored.
}

func (c Caller) env() environ.Env { return c.Env }

// folder returns the real path of the folder that the caller names, by default its workspace.
func (c Caller) folder(path string) (string, error) {
	path = c.env().Expand(c.Dir, path)
	dir, err := filepath.EvalSymlinks(path)
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.IsDir() {
		return "", fault.New(fault.InvalidInput, "the workspace %s is not a folder", path)
	}
	return dir, nil
}

// A Manager holds the sessions of a store. It is safe for concurrent use.
type Manager struct {
	store   *store.Store
	ledger  *project.Ledger
	drivers map[string]agent.Driver // By protocol.
	owner   string                  // Tags the processes of this store.
	logger  *zap.Logger
	closed  atomic.Bool

	mu       sync.Mutex // Never held while taking a session's lock.
	sessions map[string]*Session
	watchers map[*Watcher]struct{}
}

// Open takes over the store in dir, and ends any process that an earlier
// manager of it left behind. The caller must make sure that there is no other.
func Open(dir string, logger *zap.Logger) (*Manager, error) {
	s, err := store.Open(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, fault.New(fault.StoreFailed, "cannot open the store: %w", err)
	}
	sum := sha256.Sum256([]byte(dir))
	m := &Manager{
		store:    s,
		ledger:   &project.Ledger{Dir: filepath.Join(dir, "projects")},
		drivers:  map[string]agent.Driver{"codex": codex.Driver{}, "claude": claude.Driver{}, "replay": replay.Driver{}},
		owner:    hex.EncodeToString(sum[:8]),
		logger:   logger,
		sessions: map[string]*Session{},
		watchers: map[*Watcher]struct{}{},
	}
	proc.Sweep(m.owner)
	return m, nil
}

// Close stops every agent and ends every turn. Subscriptions end once they
// have delivered that.
func (m *Manager) Close() {
	m.closed.Store(true)
	var stopping sync.WaitGroup
	for _, s := range m.loaded() {
		stopping.Go(s.close)
	}
	stopping.Wait()
}

// HasWork reports whether a turn or a background call is running, or a session is released.
func (m *Manager) HasWork() bool {
	return slices.ContainsFunc(m.loaded(), func(s *Session) bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.working() || s.released
	})
}

func (m *Manager) loaded() []*Session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.sessions))
}

// StartOptions describe a new session. The configuration fills in what is unset.
type StartOptions struct {
	Agent        string
	Cwd          string
	Settings     transcript.Settings
	Instructions string
	Prompt       *Prompt // The first, if any. If it is refused, no session is made.
}

// Start makes a session, and returns it with its state at that moment. Its agent is launched by its first prompt.
func (m *Manager) Start(caller Caller, o StartOptions) (*Session, transcript.Session, error) {
	cwd, err := caller.folder(o.Cwd)
	if err != nil {
		return nil, transcript.Session{}, err
	}
	setup, err := m.setup(cwd, caller.env())
	if err != nil {
		return nil, transcript.Session{}, err
	}
	chosen := setup.choose(transcript.SessionConfigured{Agent: o.Agent, Settings: o.Settings})
	driver, launch, err := setup.launch(chosen.Agent)
	if err != nil {
		return nil, transcript.Session{}, err
	}
	if err := checkSettings(driver.Traits(), chosen.Settings); err != nil {
		return nil, transcript.Session{}, err
	}
	if err := checkEffort(driver, launch, o.Settings.Effort); err != nil {
		return nil, transcript.Session{}, err
	}
	if len(o.Instructions) > transcript.MaxField {
		return nil, transcript.Session{}, fault.New(fault.TooLarge, "the instructions are longer than the limit of 64 KiB")
	}
	var first checkedPrompt
	if o.Prompt != nil {
		if first, err = o.Prompt.check(driver.Traits(), cwd, caller.env()); err != nil {
			return nil, transcript.Session{}, err
		}
	}
	id := newID()
	created := transcript.SessionCreated{Agent: chosen.Agent, Cwd: cwd, Project: setup.project.Key, Settings: chosen.Settings, Instructions: o.Instructions}
	if err := m.store.Create(id, transcript.NewEvent(time.Now(), created)); err != nil {
		return nil, transcript.Session{}, storeFault(err)
	}
	s := m.session(id)
	s.mu.Lock()
	defer s.unlock()
	s.requested = &transcript.SessionConfigured{Agent: o.Agent, Settings: o.Settings}
	if err = s.writable(); err == nil && o.Prompt != nil {
		_, err = s.accept(first, caller.env())
	}
	return s, s.info(), err
}

func newID() string { return uuid.Must(uuid.NewV7()).String() }

// Find returns the session whose id is, begins with or ends with the given text.
func (m *Manager) Find(id string) (*Session, error) {
	if m.store.Has(id) {
		return m.session(id), nil
	}
	ids, err := m.store.IDs()
	if err != nil {
		return nil, storeFault(err)
	}
	switch matches := matchID(ids, id); len(matches) {
	case 0:
		return nil, fault.New(fault.NotFound, "there is no session %q; `threadls list --all` shows them", text.Line(id, 80))
	case 1:
		return m.session(matches[0]), nil
	default:
		return nil, fault.New(fault.InvalidInput, "%q fits %d sessions; give the end of the id, as `threadls list` shows it", id, len(matches))
	}
}

// matchID returns the id that equals part, or else those that begin or end with it.
func matchID(ids []string, part string) []string {
	if slices.Contains(ids, part) {
		return []string{part}
	}
	return slices.DeleteFunc(ids, func(id string) bool {
		return part == "" || !strings.HasPrefix(id, part) && !strings.HasSuffix(id, part)
	})
}

// session returns the session of an id that is in the store, loaded if it can be.
func (m *Manager) session(id string) *Session {
	m.mu.Lock()
	s := m.sessions[id]
	if s == nil {
		s = newSession(m, id)
		m.sessions[id] = s
	}
	m.mu.Unlock()
	s.load()
	return s
}

// Filter selects sessions.
type Filter struct {
	Cwd    string // A folder of the repository to list. The default is the caller's.
	All    bool   // Every repository.
	Agent  string
	Limit  int
	Cursor string // From the previous page.
}

// List returns a page of sessions, the most recently active first, and the
// cursor of the next page, if there is one. A session that cannot be read is
// in every list, since its folder is unknown.
func (m *Manager) List(caller Caller, f Filter) (page []transcript.Session, next string, err error) {
	if f.Limit < 0 {
		return nil, "", fault.New(fault.InvalidInput, "limit must not be negative")
	}
	if _, err := time.Parse(positionTime, text.Head(f.Cursor, len(positionTime))); f.Cursor != "" && err != nil {
		return nil, "", fault.New(fault.InvalidInput, "the cursor is not one that list returned")
	}
	ids, err := m.store.IDs()
	if err != nil {
		return nil, "", storeFault(err)
	}
	var scope project.Project
	if !f.All {
		scope = project.Find(caller.env().Expand(caller.Dir, f.Cwd), caller.env())
	}
	for _, id := range ids {
		info, key := m.session(id).listing()
		inScope := f.All || info.Cwd == "" || scope.Holds(key, info.Cwd)
		if inScope && (f.Agent == "" || f.Agent == info.Agent) && (f.Cursor == "" || position(info) < f.Cursor) {
			page = append(page, info)
		}
	}
	slices.SortFunc(page, func(a, b transcript.Session) int {
		return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(b.ID, a.ID))
	})
	if limit := cmp.Or(f.Limit, defaultListLimit); len(page) > limit {
		return page[:limit], position(page[limit-1]), nil
	}
	return page, "", nil
}

const (
	defaultListLimit = 100
	positionTime     = "20060102T150405.000"
)

// position sorts as the list does, and so serves as its cursor.
func position(s transcript.Session) string { return s.UpdatedAt.Format(positionTime) + "_" + s.ID }
