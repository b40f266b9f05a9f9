package session

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// This file makes sessions out of other conversations: forks and imports.

// ForkOptions say where a fork branches, and how it differs from its original.
type ForkOptions struct {
	AtSeq        int64  `json:"atSeq,omitzero"`         // Keeps the events up to this one, and the rest of its turn. By default all.
	Turns        int    `json:"turns,omitzero"`         // Instead, keeps this many turns.
	Agent        string `json:"agent,omitempty"`        // By default the original's.
	Cwd          string `json:"cwd,omitempty"`          // By default the original's.
	Instructions string `json:"instructions,omitempty"` // They replace the original's.
}

// Fork makes a new session from the start of another, which is left as it is.
// It runs no agent: the first prompt hands the conversation over.
func (m *Manager) Fork(caller Caller, id string, o ForkOptions) (*Session, error) {
	if err := checkInstructions(o.Instructions); err != nil {
		return nil, err
	}
	c, err := m.Conversation(id)
	if err != nil {
		return nil, err
	}
	from := c.Session
	cwd, err := workspaceOf(from)
	if o.Cwd != "" {
		cwd, err = caller.folder(o.Cwd)
	}
	if err != nil {
		return nil, err
	}
	current, err := m.setup(cwd, caller.env())
	if err != nil {
		return nil, err
	}
	settings := transcript.Settings{Mode: from.Mode}
	if o.Agent = cmp.Or(o.Agent, from.Agent); o.Agent == from.Agent && from.Mode != "" { // Only our own sessions have chosen a model.
		settings = from.Settings
	}
	chosen, _, err := current.check(o.Agent, settings)
	if err != nil {
		return nil, err
	}
	last, err := o.lastSeq(c)
	if err != nil {
		return nil, err
	}
	return m.copy(newID(), through(c, func(e transcript.Entry) bool { return e.Seq <= last }), time.Now(),
		transcript.SessionForked{From: from.ID, Cwd: cwd, Project: current.project.Key, Instructions: o.Instructions}, chosen,
		transcript.SessionRenamed{Title: strings.TrimSpace(strings.TrimSuffix(from.Title, " (fork)") + " (fork)")})
}

// lastSeq returns the last event that a fork keeps.
func (o ForkOptions) lastSeq(c transcript.Conversation) (int64, error) {
	switch {
	case o.AtSeq < 0 || o.Turns < 0 || o.AtSeq > 0 && o.Turns > 0:
		return 0, fault.New(fault.InvalidInput, "give either atSeq or turns, as a positive number")
	case o.AtSeq == 0 && o.Turns == 0:
		return math.MaxInt64, nil
	}
	var last int64
	turns, open := 0, false
	reached := func() bool { return last >= o.AtSeq && turns >= o.Turns }
	for e, err := range c.Entries {
		if err != nil {
			return 0, storeFault(err)
		}
		switch last = e.Seq; e.Payload.(type) {
		case transcript.TurnStarted:
			if open = true; !slices.ContainsFunc(c.Rewinds, func(r transcript.Rewind) bool { return r.ToSeq < e.Seq && e.Seq < r.Seq }) {
				turns++
			}
		case transcript.TurnCompleted:
			open = false
		}
		if reached() && !open {
			break
		}
	}
	if !reached() {
		return 0, fault.New(fault.InvalidInput, "the session has only %s and %s", text.Count(turns, "turn"), text.Count(last, "event"))
	}
	return last, nil
}

// copy makes a session of a conversation, closes what that leaves open, and adds the given events.
func (m *Manager) copy(id string, c transcript.Conversation, at time.Time, more ...transcript.Payload) (*Session, error) {
	s, err := m.create(id, func(log *store.Log, st *state) error {
		for e, err := range c.Entries {
			if err != nil {
				return fault.New(fault.InvalidInput, "the conversation cannot be read: %w", err)
			}
			if err := log.Copy(e); errors.Is(err, store.ErrOutOfOrder) {
				return fault.New(fault.InvalidInput, "the conversation is damaged: %w", err)
			} else if err != nil {
				return err
			}
		}
		if st.Info.Agent == "" {
			return fault.New(fault.InvalidInput, "the conversation does not begin with a session.created event")
		}
		records := st.closing(at)
		for _, p := range more {
			records = append(records, eventRecord(at, scope{}, p))
		}
		return log.Append(records...)
	})
	if err == nil {
		m.announce(s.Info())
	}
	return s, err
}

// closing returns the events that end all that is open in a copy. It goes on only in the original.
func (st *state) closing(at time.Time) (records []store.Record) {
	for _, a := range st.Approvals {
		records = append(records, eventRecord(at, a.Scope, transcript.ApprovalResolved{ApprovalID: a.ApprovalID, Title: a.Title, CallID: a.CallID, Decision: transcript.Cancelled, By: transcript.BySession}))
	}
	for _, c := range slices.Backward(st.Calls) {
		records = append(records, eventRecord(at, c.Scope, transcript.ToolCompleted{CallID: c.CallID, Status: transcript.ToolInterrupted}))
	}
	if id := st.Info.TurnID; id != "" {
		records = append(records, eventRecord(at, scope{TurnID: id}, transcript.TurnCompleted{Status: transcript.TurnInterrupted, Usage: st.TurnUsage}))
	}
	return records
}

// ReadFile returns the conversation in an agent's history file, a wtagent
// folder or a JSON export. It needs no store.
func ReadFile(path string) (transcript.Conversation, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return transcript.Conversation{}, fault.New(fault.NotFound, "%s does not exist", path)
	}
	c, err := transcript.Conversation{}, transcript.ErrNotExport
	if info != nil && info.Mode().IsRegular() {
		c, err = transcript.ReadJSON(func() (io.ReadCloser, error) { return os.Open(path) })
	}
	if errors.Is(err, transcript.ErrNotExport) {
		c, err = rollout.Open(path)
	}
	if err != nil {
		return c, errUnreadable(path, err)
	}
	return c, nil
}

// Imported says what became of the files of an import.
type Imported struct {
	Sessions []transcript.Session `json:"sessions"` // Those that are new.
	Skipped  []Skipped            `json:"skipped"`  // The files that gave none.
}

// Skipped is a file that was not imported.
type Skipped struct {
	Path   string `json:"path"`   // The file.
	Reason string `json:"reason"` // Why.
}

// Import copies the conversations in a file or a folder into the store, each
// under its own id. They bring no permission with them, and no agent.
func (m *Manager) Import(ctx context.Context, caller Caller, path string) (result Imported, err error) {
	if strings.TrimSpace(path) == "" {
		return result, fault.New(fault.InvalidInput, "name a file or a folder to import")
	}
	path = caller.env().Expand(caller.Dir, path)
	if err := m.Include(caller); err != nil {
		return result, err
	}
	m.catalog.Look()
	files := []string{path}
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if isFolder {
		if files = importable(path); len(files) == 0 {
			return result, fault.New(fault.NotFound, "%s holds no history file and no JSON export", path)
		}
	}
	for _, file := range files {
		s, err := m.importFile(caller, file)
		switch code := fault.CodeOf(err); {
		case err == nil:
			result.Sessions = append(result.Sessions, s.Info())
		case code == fault.StoreFailed, !isFolder && code != fault.Conflict:
			return result, err
		default:
			result.Skipped = append(result.Skipped, Skipped{file, err.Error()})
		}
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
	}
	return result, nil
}

// importable returns the history files and the exports in a folder. Of the
// files that a session has left behind, the latest comes first.
func importable(dir string) []string {
	files, dirs := rollout.Find(dir)
	slices.Reverse(files)
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			path := dir + string(os.PathSeparator) + e.Name()
			if e.Type().IsRegular() && strings.HasSuffix(path, ".json") && !slices.Contains(files, path) {
				if _, err := transcript.ReadJSON(func() (io.ReadCloser, error) { return os.Open(path) }); err == nil {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

func (m *Manager) importFile(caller Caller, path string) (*Session, error) {
	c, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	from := c.Session
	if h, err := rollout.Describe(path); err == nil {
		from.ParentID = h.ParentID
	} else if from.Epoch == 0 { // Only an export of ours has one.
		return nil, errUnreadable(path, rollout.ErrNotHistory)
	}
	if _, listed := m.catalog.Lookup(from.ID); listed || m.store.Has(from.ID) || m.catalog.Owner(from.ID) != "" {
		return nil, fault.New(fault.Conflict, "session %s is already here", text.ShortID(from.ID))
	}
	if !store.IsID(from.ID) {
		from.ID = newID()
	}
	config, err := m.config(caller.env())
	if err != nil {
		return nil, err
	}
	more := []transcript.Payload{
		transcript.SessionImported{Path: path, Project: project.Find(from.Cwd, caller.env()).Key, ParentID: from.ParentID},
		transcript.SessionConfigured{Agent: cmp.Or(text.Line(from.Agent, 80), "unknown"), Settings: config.Settings(from.Agent)},
	}
	if from.Title != "" {
		more = append(more, transcript.SessionRenamed{Title: text.Line(from.Title, 200)})
	}
	return m.copy(from.ID, c, from.UpdatedAt, more...)
}
