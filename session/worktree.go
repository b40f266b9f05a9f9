package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/transcript"
)

// inWorkspace has create make a session in a folder or, with worktree, in a copy of that.
func (m *Manager) inWorkspace(current setup, worktree bool, create func(id, cwd string, more ...transcript.Payload) (*Session, error)) (*Session, error) {
	id := newID()
	if m.places.Note(current.project.Key); !worktree {
		return create(id, current.project.Dir)
	}
	created, cwd, err := m.makeWorktree(current, id)
	if err != nil {
		return nil, err
	}
	s, err := create(id, cwd, created)
	if err != nil {
		_ = removeWorktree(created.Path, current.site(id)) // The first error says more.
	}
	return s, err
}

func (m *Manager) isOurWorktree(path string) bool {
	return project.Within(path, filepath.Join(m.dir, "worktrees"))
}

// makeWorktree gives a session that is about to be made a copy of a folder's
// worktree, with what is not committed yet. It returns the session's cwd there.
func (m *Manager) makeWorktree(current setup, id string) (created transcript.WorktreeCreated, cwd string, err error) {
	at, source := current.site(id), current.project.Root
	created.Origin, created.Path = source, filepath.Join(m.dir, "worktrees", text.Tail(id, 12), filepath.Base(source))
	if current.project.Worktrees == nil {
		return created, "", fault.New(fault.Unsupported, "%s is not in a git repository, so it can have no worktree", at.cwd)
	}
	if !project.HasCommit(source, "HEAD", at.env) {
		return created, "", fault.New(fault.Conflict, "%s has no commit yet, so it can have no worktree; commit something first", source)
	}
	made, err := at.checkOut(created.Path, source, "HEAD", func(v *snapshot.Vault) (snapshot.ID, error) { return v.Take(source) })
	if created.Base = made.String(); err == nil && m.isOurWorktree(source) {
		err = m.inherit(&created, at, source)
	}
	if cwd = project.Rebased(at.cwd, source, created.Path); err == nil {
		err = os.MkdirAll(cwd, 0o700)
	}
	if err != nil {
		_ = removeWorktree(created.Path, at) // The first error says more.
		return created, "", fault.New(fault.Conflict, "no worktree can be made of %s: %w", source, err)
	}
	return created, cwd, nil
}

// inherit has the copy of another session's worktree land where that one would, with what that has not brought back.
func (m *Manager) inherit(created *transcript.WorktreeCreated, at site, source string) error {
	parent, err := m.Find(filepath.Base(filepath.Dir(source)))
	if err != nil {
		return err
	}
	w := parent.worktree()
	if w == nil {
		return errNoWorktree
	}
	return parent.inspectWorktree(m.ctx, at, *w, func(in worktreeInspection) error {
		created.Origin, created.Base = w.Origin, in.base.String()
		return in.vault.Keep(at.owner, in.base)
	})
}

// checkOut adds a worktree at a commit of source's, makes its files those of a snapshot, and returns its own.
func (at site) checkOut(path, source, commit string, wanted func(*snapshot.Vault) (snapshot.ID, error)) (made snapshot.ID, err error) {
	m := at.manager
	if err := safefile.MkdirAll(m.dir, filepath.Dir(path)); err != nil {
		return made, fault.OfStore(err)
	}
	if err := project.AddWorktree(m.ctx, m.owner, source, path, commit, at.env); err != nil {
		return made, err
	}
	err = at.withVault(m.ctx, restorePatience, func(v *snapshot.Vault) error {
		want, err := wanted(v)
		if err == nil {
			err = mirror(v, path, want)
		}
		if err == nil {
			err = project.CopyMissing(source, path, at.config.Worktree.Copy)
		}
		if err == nil {
			made, err = v.Take(path)
		}
		if err != nil {
			return err
		}
		return v.Keep(at.owner, made)
	})
	return made, err
}

func mirror(v *snapshot.Vault, dir string, want snapshot.ID) error {
	have, err := v.Take(dir)
	if err != nil {
		return err
	}
	restore, err := v.Prepare(dir, have, want)
	if err != nil {
		return err
	}
	return restore.Run()
}

// removeWorktree leaves a worktree whole or not at all, even if it is cut off.
func removeWorktree(path string, at site) error {
	doomed := path + ".discarded"
	if err := errors.Join(os.RemoveAll(doomed), os.Rename(path, doomed)); err != nil && !project.IsGone(path) {
		return err
	}
	_ = project.RemoveWorktree(at.project, path, at.env) // The repository may be gone, and git prunes such entries by itself.
	return os.RemoveAll(filepath.Dir(path))
}

// prepareWorktree runs the set-up command, before each turn until it has succeeded.
func (s *Session) prepareWorktree(t *turn, at site) error {
	argv := at.config.Worktree.Setup
	s.mu.Lock()
	w := s.state.Info.Worktree
	due := w != nil && !s.state.Prepared && len(argv) > 0 && s.turn == t
	if due {
		s.notify("Setting up the worktree: " + text.Line(strings.Join(argv, " "), 200))
	}
	s.unlock()
	if !due {
		return nil
	}
	output, err := at.run(t.ctx, argv, w.Path, 15*time.Minute)
	if err != nil {
		return &transcript.Failure{Code: transcript.FailSetup, Message: fmt.Sprintf("The worktree's set-up command failed (%v), and runs again with the next prompt. %s", err, text.Tail(output, 1000))}
	}
	s.mu.Lock()
	defer s.unlock()
	return s.commit(scope{TurnID: t.id}, transcript.WorktreePrepared{})
}

var errNoWorktree = fault.New(fault.Conflict, "the session has no worktree of its own")

// worktree returns the session's own, or nil.
func (s *Session) worktree() *transcript.Worktree {
	info, key := s.listing()
	if w := info.Worktree; w != nil && s.manager.isOurWorktree(w.Origin) { // Release 0.1.0 gave a fork its parent's worktree as its origin.
		return &transcript.Worktree{Path: w.Path, Origin: key}
	}
	return info.Worktree
}

// A WorktreeInfo is a worktree that a session has.
type WorktreeInfo struct {
	transcript.Worktree
	Session transcript.Session `json:"session"`         // Its owner.
	Files   int                `json:"files"`           // How many have changes that are neither brought back nor on a branch.
	Error   string             `json:"error,omitempty"` // Why that is not known.
}

// Worktrees lists those of the sessions in a scope, the most recently active first.
func (m *Manager) Worktrees(ctx context.Context, caller Caller, f Filter) (list []WorktreeInfo, err error) {
	matches, err := f.matcher(caller)
	if err != nil {
		return nil, err
	}
	var owners []*transcript.Session
	err = m.each(nil, func(s *transcript.Session, key string) {
		if s.Worktree != nil && matches(s, key) {
			owners = append(owners, new(*s))
		}
	})
	newestFirst(owners)
	for _, owner := range owners {
		s := m.session(owner.ID)
		w := s.worktree()
		if w == nil {
			continue
		}
		info := WorktreeInfo{Worktree: *w, Session: *owner}
		at, problem := s.siteFor(caller.env())
		if problem == nil {
			info.Files, problem = s.unlanded(ctx, at, *w)
		}
		if problem != nil {
			info.Error = problem.Error()
		}
		list = append(list, info)
	}
	return list, err
}
