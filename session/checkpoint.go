package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// A site is where a session works, and for whom.
type site struct {
	manager      *Manager
	owner        string // The session's id.
	cwd, project string
	env          environ.Env
	config       config.Config
}

func (s *Session) siteFor(env environ.Env) (site, error) {
	current, err := s.survey(env)
	return current.site(s.id), err
}

func (s setup) site(owner string) site {
	return site{s.manager, owner, s.project.Dir, s.project.Key, s.env, s.config}
}

// withVault calls f with the project's snapshots, for a limited time.
func (at site) withVault(ctx context.Context, limit time.Duration, f func(*snapshot.Vault) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it took longer than %v", limit))
	defer cancel()
	limits := snapshot.Limits{FileBytes: at.config.Checkpoints.MaxFileMB << 20, NewBytes: at.config.Checkpoints.MaxStoreMB << 20 / 2}
	vault, err := at.manager.snapshots.Open(ctx, at.project, at.env, limits)
	if err != nil {
		return err
	}
	defer vault.Close()
	return f(vault)
}

// A checkpoint is an event, and what has changed since an earlier one.
type checkpoint struct {
	transcript.CheckpointTaken
	taken   snapshot.Taken
	changed []string
	renamed []string // The old paths among those.
}

// checkpoint snapshots the session's workspace. A failure is in the event.
func (s *Session) checkpoint(ctx context.Context, at site, kind transcript.CheckpointKind) checkpoint {
	var taken snapshot.Taken
	pinned := s.pinned()
	c := at.snapshot(ctx, "", func(v *snapshot.Vault) (_ snapshot.ID, head string, err error) {
		taken, head, err = workspace.Snapshot(v, at.owner, at.cwd, pinned)
		return taken.Tree, head, err
	})
	c.Kind, c.taken = kind, taken
	return c
}

func (s *Session) pinned() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.state.Pinned)
}

func (at site) snapshot(ctx context.Context, since string, take func(*snapshot.Vault) (tree snapshot.ID, head string, err error)) (c checkpoint) {
	err := at.withVault(ctx, at.config.Checkpoints.Timeout.Duration, func(v *snapshot.Vault) error {
		tree, head, err := take(v)
		if c.Head = head; err != nil {
			return err
		}
		c.SnapshotID = tree.String()
		c.changed, err = changedFiles(v, since, tree)
		if from, _ := snapshot.ParseID(since); err == nil && len(c.changed) > 1 {
			c.renamed, err = workspace.RenamedFiles(v, from, tree)
		}
		return err
	})
	if err != nil {
		c.SnapshotID, c.Error = "", text.Line(err.Error(), 400)
	}
	return c
}

func changedFiles(v *snapshot.Vault, since string, tree snapshot.ID) (paths []string, err error) {
	from, ok := snapshot.ParseID(since)
	if !ok {
		return nil, nil
	}
	changes, err := v.Diff(from, tree)
	for _, c := range changes {
		if (c.From.IsLeaf() || c.To.IsLeaf()) && c.From.Kind != snapshot.LeftOut && c.To.Kind != snapshot.LeftOut {
			paths = append(paths, c.Path)
		}
	}
	return paths, err
}

// A bracket is what a turn needs for the checkpoint and the gates at its end.
// The session's lock guards it.
type bracket struct {
	site
	session *Session
	before  string           // Empty if there is no such checkpoint.
	watch   *workspace.Watch // Nil if there is none.
	above   []*bracket       // Those of the turns that wait for this one, in the same folder.
	shared  bool
	closed  bool // The second checkpoint has been begun.
	loop    *repairLoop

	due    atomic.Bool // An observation is waiting for the vault.
	sealed atomic.Bool // The last has been made.
}

// openBracket takes the checkpoint before a turn.
func (s *Session) openBracket(t *turn, at site) {
	s.mu.Lock()
	b, isRetry, ancestors := &bracket{site: at, session: s, loop: t.loop}, t.bracket != nil, s.ancestors
	s.mu.Unlock()
	if isRetry {
		return
	}
	began, c := time.Now(), s.checkpoint(t.ctx, at, transcript.CheckpointBefore)
	if b.loop == nil {
		var ran bool
		if b.loop, ran = s.beginLoop(t, at, c.SnapshotID); ran { // A gate may write files.
			began, c = time.Now(), s.checkpoint(t.ctx, at, transcript.CheckpointBefore)
		}
	}
	if c.Watched = c.Error == ""; c.Watched {
		b.watch = workspace.NewWatch(at.cwd, s.id, &s.manager.outsiders, c.taken, began, c.Head)
	}
	s.manager.brackets(func(other *Session, above *bracket) {
		if slices.Contains(ancestors, other.id) && above.watch != nil && above.overlaps(at.cwd) {
			b.above = append(b.above, above)
		}
	})
	s.mu.Lock()
	opened := s.turn == t && !t.finishing && s.halting == nil
	if opened {
		b.before, t.bracket = c.SnapshotID, b
		s.record(scope{TurnID: t.id}, c.CheckpointTaken)
		for _, w := range s.writers {
			if w.stop != nil && b.watch != nil { // It runs in the background, or the agent has not waited.
				b.watch.Begin(w.Claim)
			}
		}
	}
	s.unlock()
	if opened {
		s.warnOfNeighbours(at.cwd)
		s.manager.places.Note(at.project)
		s.manager.pruneNowAndThen(at)
	}
}

func (at site) overlaps(dir string) bool {
	return project.Within(dir, at.cwd) || project.Within(at.cwd, dir)
}

// closeBracket takes the checkpoint after a turn, unless that has been done. The lock must not be held.
func (s *Session) closeBracket(t *turn) (c checkpoint) {
	s.mu.Lock()
	b := t.bracket
	due := b != nil && b.before != "" && !b.closed
	if due {
		b.closed = true
	}
	s.mu.Unlock()
	if !due {
		return c
	}
	c = b.observe(context.Background(), true)
	for _, path := range slices.Sorted(slices.Values(c.changed)) {
		switch {
		case slices.Contains(c.renamed, path):
		case b.watch.ChangedByAgent(path):
			c.Files++
		default:
			c.UserSaved = append(c.UserSaved, path)
		}
	}
	s.mu.Lock()
	defer s.unlock()
	if c.Kind, c.Shared = transcript.CheckpointAfter, b.shared; s.turn == t {
		s.record(scope{TurnID: t.id}, c.CheckpointTaken)
	}
	return c
}

// brackets calls visit, with its lock held, for each session whose turn is between its checkpoints.
func (m *Manager) brackets(visit func(*Session, *bracket)) {
	for _, s := range m.loaded() {
		s.mu.Lock()
		if s.turn != nil && s.turn.bracket != nil {
			visit(s, s.turn.bracket)
			s.settle()
		}
		s.mu.Unlock()
	}
}

// warnOfNeighbours tells sessions that work in one folder of each other.
func (s *Session) warnOfNeighbours(cwd string) {
	warn := func(b *bracket, to *Session, of []string) {
		if !b.shared {
			to.notify(fmt.Sprintf("Session %s is working in this folder too, so what their commands change at the same time cannot be told apart. A worktree keeps a session's changes apart.", strings.Join(of, " and ")))
		}
		b.shared = true
	}
	var others []string
	s.mu.Lock()
	ancestors := s.ancestors // What it changes is theirs too.
	s.mu.Unlock()
	s.manager.brackets(func(other *Session, b *bracket) {
		if other != s && !b.closed && !slices.Contains(ancestors, other.id) && b.overlaps(cwd) {
			others = append(others, text.ShortID(other.id))
			warn(b, other, []string{text.ShortID(s.id)})
		}
	})
	s.mu.Lock()
	defer s.unlock()
	if others != nil && s.turn != nil && s.turn.bracket != nil {
		warn(s.turn.bracket, s, others)
	}
}

// Checkpoint snapshots the workspace under a name.
func (s *Session) Checkpoint(ctx context.Context, caller Caller, name string) (Checkpoint, error) {
	if name = text.Line(name, 80); name == "" {
		name = time.Now().Format(time.DateTime)
	}
	at, err := s.siteFor(caller.env())
	if err == nil {
		err = s.adopt(caller)
	}
	if err != nil {
		return Checkpoint{}, err
	}
	s.catchUp(ctx)
	c := s.checkpoint(ctx, at, transcript.CheckpointNamed)
	if c.Name = name; c.Error != "" {
		return Checkpoint{}, fault.New(fault.Unsupported, "no snapshot can be taken: %s", c.Error)
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return Checkpoint{}, err
	}
	err = s.commit(scope{}, c.CheckpointTaken)
	return Checkpoint{Name: name, Seq: s.log.LastSeq(), At: s.state.Info.UpdatedAt, HasFiles: true}, err
}

// pruneNowAndThen removes old snapshots in the background, at most once an hour.
func (m *Manager) pruneNowAndThen(at site) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.pruned) < time.Hour || m.closed.Load() {
		return
	}
	m.pruned = time.Now()
	m.chores.Go(func() {
		ids, err := m.store.IDs()
		spared := slices.DeleteFunc(ids, func(id string) bool {
			info := m.session(id).Info()
			return info.Worktree == nil && info.Status == transcript.StatusIdle
		})
		// A project's configuration has no say over other projects' snapshots.
		user, configErr := m.config(at.env)
		if limits := user.Checkpoints; err == nil && configErr == nil {
			err = m.snapshots.Prune(m.ctx, at.env, time.Duration(limits.KeepDays)*24*time.Hour, limits.MaxStoreMB<<20, spared)
		}
		if err != nil && m.ctx.Err() == nil {
			m.logger.Warn("cannot prune snapshots", zap.Error(err))
		}
	})
}
