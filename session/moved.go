package session

import (
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// This file has sessions follow a project whose folder has been renamed.

// FollowMove brings along the sessions of the caller's project, if that has been renamed since they were made.
func (m *Manager) FollowMove(caller Caller) {
	if from, to, moved := m.places.Moved(caller.Dir); moved {
		m.moveProject(caller, from, to)
	}
}

// FollowMove is [Manager.FollowMove] for a move that only the session's worktree shows, as one to another disk.
func (s *Session) FollowMove(caller Caller) {
	info, key := s.listing()
	if w := info.Worktree; w != nil && project.IsGone(key) {
		if found := project.Find(caller.Dir, caller.env()); slices.Contains(found.Worktrees, w.Path) && found.Root != w.Path {
			s.manager.moveProject(caller, key, found.Key)
		}
	}
}

// moveProject leaves everything for a later command while one of the sessions is at work.
func (m *Manager) moveProject(caller Caller, from, to string) {
	m.moving.Lock()
	defer m.moving.Unlock()
	ids, err := m.store.IDs()
	var sessions []*Session
	for _, id := range ids {
		s := m.session(id)
		if info, key := s.listing(); project.Within(key, from) || project.Within(info.Cwd, from) {
			if sessions = append(sessions, s); info.TurnID != "" {
				return
			}
		}
	}
	for _, s := range sessions {
		err = errors.Join(err, s.move(caller, transcript.WorkspaceMoved{From: from, To: to}))
	}
	if err = errors.Join(err, m.ledger.Move(from, to)); err != nil {
		m.logger.Warn("cannot follow a project that has moved", zap.String("to", to), zap.Error(err))
		return
	}
	m.places.Set(to)
}

func (s *Session) move(caller Caller, moved transcript.WorkspaceMoved) error {
	info, key := s.listing()
	if project.Within(key, moved.From) {
		now := project.Rebased(key, moved.From, moved.To)
		if err := s.manager.snapshots.Move(s.manager.ctx, caller.env(), key, now); err != nil {
			return err
		}
		if w := info.Worktree; w != nil && !project.IsGone(w.Path) {
			if err := project.RepairWorktree(now, w.Path, caller.env()); err != nil {
				return err
			}
		}
	}
	if project.Within(info.Cwd, moved.From) {
		<-s.Stop()
	}
	s.mu.Lock()
	defer s.unlock()
	if err := s.writable(); err != nil {
		return err
	}
	return s.commit(scope{}, moved)
}

func movedWorktree(w *transcript.Worktree, moved transcript.WorkspaceMoved) *transcript.Worktree {
	if w == nil {
		return nil
	}
	return &transcript.Worktree{Path: w.Path, Origin: project.Rebased(w.Origin, moved.From, moved.To)}
}
