package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/review"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/transcript"
)

// inWorkspace has create make a session in a folder or, with worktree, in a copy of that.
func (m *Manager) inWorkspace(current setup, worktree bool, create func(id, cwd string, more ...transcript.Payload) (*Session, error)) (*Session, error) {
	id := newID()
	if !worktree {
		return create(id, current.project.Dir)
	}
	created, cwd, err := m.makeWorktree(current, id)
	if err != nil {
		return nil, err
	}
	s, err := create(id, cwd, created)
	if err != nil {
		_ = removeWorktree(created.Worktree, current.site(id)) // The first error says more.
	}
	return s, err
}

// makeWorktree gives a session that is about to be made a copy of a folder's
// worktree, with what is not committed yet. It returns the session's cwd there.
func (m *Manager) makeWorktree(current setup, id string) (created transcript.WorktreeCreated, cwd string, err error) {
	at, origin := current.site(id), current.project.Root
	created.Origin, created.Path = origin, filepath.Join(m.dir, "worktrees", text.Tail(id, 12), filepath.Base(origin))
	if current.project.Worktrees == nil {
		return created, "", fault.New(fault.Unsupported, "%s is not in a git repository, so it can have no worktree", at.cwd)
	}
	if !project.HasCommit(origin, at.env) {
		return created, "", fault.New(fault.Conflict, "%s has no commit yet, so it can have no worktree; commit something first", origin)
	}
	if err := safefile.MkdirAll(m.dir, filepath.Dir(created.Path)); err != nil {
		return created, "", fault.OfStore(err)
	}
	if err = project.AddWorktree(m.ctx, m.owner, origin, created.Path, at.env); err == nil {
		err = at.withVault(m.ctx, restorePatience, func(v *snapshot.Vault) error {
			base, err := mirror(v, origin, created.Path, at.config.Worktree.Copy)
			if created.Base = base.String(); err == nil {
				err = v.Keep(id, base)
			}
			return err
		})
	}
	rel, _ := filepath.Rel(origin, at.cwd)
	if cwd = filepath.Join(created.Path, rel); err == nil {
		err = os.MkdirAll(cwd, 0o700)
	}
	if err != nil {
		_ = removeWorktree(created.Worktree, at) // The first error says more.
		return created, "", fault.New(fault.Conflict, "no worktree can be made of %s: %w", origin, err)
	}
	return created, cwd, nil
}

// mirror makes a new worktree like its origin, and returns its snapshot.
func mirror(v *snapshot.Vault, origin, worktree string, ignored []string) (snapshot.ID, error) {
	want, err := v.Take(origin)
	if err != nil {
		return want, err
	}
	have, err := v.Take(worktree)
	if err != nil {
		return have, err
	}
	restore, err := v.Prepare(worktree, have, want)
	if err == nil {
		err = restore.Run()
	}
	if err == nil {
		err = project.CopyMissing(origin, worktree, ignored)
	}
	if err != nil {
		return have, err
	}
	return v.Take(worktree)
}

func removeWorktree(w transcript.Worktree, at site) error {
	if err := project.RemoveWorktree(at.project, w.Path, at.env); err != nil {
		if _, statErr := os.Lstat(w.Path); !errors.Is(statErr, fs.ErrNotExist) {
			return err
		}
	}
	return os.RemoveAll(filepath.Dir(w.Path))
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

// baseBefore returns the snapshot of the worktree that had been brought back before a restore, or with "" now.
func (tl timeline) baseBefore(undoID string) string {
	base := tl.base
	for _, r := range tl.restores {
		if r.UndoID == undoID {
			break
		} else if r.Base != "" {
			base = r.Base
		}
	}
	return base
}

// inspectWorktree calls f with a review in which taking back is bringing the worktree's changes to its origin.
func (s *Session) inspectWorktree(ctx context.Context, at site, w transcript.Worktree, f func(in *inspection, latest snapshot.ID) error) error {
	tl, err := s.timeline()
	if err != nil {
		return err
	}
	return at.inspect(context.WithoutCancel(ctx), tl, w.Origin, func(in *inspection) error {
		base, ok := in.tree(tl.baseBefore(""))
		if !ok {
			return fault.New(fault.NotFound, "the worktree's first snapshot is gone; bring its changes back from %s with git", w.Path)
		}
		latest, err := in.vault.Take(w.Path)
		if err == nil {
			err = in.compare([]review.Span{{From: latest, To: base}}, nil)
		}
		if err != nil {
			return err
		}
		return f(in, latest)
	})
}

// ApplyWorktree makes the changes of the session's worktree in the one that it
// came from: all of them, or if any would harm work there, none.
func (s *Session) ApplyWorktree(ctx context.Context, caller Caller, include []string) (Restored, error) {
	release, err := s.occupy(caller, false)
	if err != nil {
		return Restored{}, err
	}
	defer release()
	w := s.Info().Worktree
	if w == nil {
		return Restored{}, errNoWorktree
	}
	at, err := s.siteFor(caller.env())
	if err != nil {
		return Restored{}, err
	}
	r := &restoration{event: transcript.RestoreStarted{Action: transcript.ActionApplyWorktree}}
	err = s.inspectWorktree(ctx, at, *w, func(in *inspection, latest snapshot.ID) error {
		if err := in.prepare(r, in.everything(), include, true); err != nil {
			return err
		}
		if r.Skipped != nil {
			return fault.New(fault.Conflict, "nothing was brought back, because of %s in %s, such as %s: %s. Make the two agree there, or include the file to take the worktree's",
				text.Count(len(r.Skipped), "file"), w.Origin, r.Skipped[0].Path, r.Skipped[0].Reason)
		}
		if r.event.Base = latest.String(); in.vault.Keep(s.id, latest) != nil {
			r.event.Base = ""
		}
		return s.carryOut(in, r)
	})
	return r.result(), err
}

// DiscardWorktree removes the session's worktree, and moves the session back to
// where that came from. Without confirm, it only says what would be lost.
func (s *Session) DiscardWorktree(ctx context.Context, caller Caller, confirm bool) error {
	release, err := s.occupy(caller, true)
	if err != nil {
		return err
	}
	defer release()
	info := s.Info()
	w := info.Worktree
	if w == nil {
		return errNoWorktree
	}
	current, err := s.manager.setup(w.Origin, caller.env())
	if err != nil {
		return err
	}
	at := current.site(s.id)
	if !confirm {
		lost := "all changes that have not been brought back"
		_ = s.inspectWorktree(ctx, at, *w, func(in *inspection, _ snapshot.ID) error { // Otherwise the words stay vague.
			var r restoration
			err := in.prepare(&r, in.everything(), nil, true)
			lost = "changes in " + text.Count(len(r.Files)+len(r.Skipped), "file") + " that have not been brought back"
			return err
		})
		return fault.Unconfirmed(fmt.Sprintf("Discarding the worktree loses %s, its ignored and oversized files, and any commits that are on no branch.", lost))
	}
	<-s.Stop()
	if err := removeWorktree(*w, at); err != nil {
		return fault.New(fault.Conflict, "the worktree cannot be removed: %w", err)
	}
	rel, _ := filepath.Rel(w.Path, info.Cwd)
	s.mu.Lock()
	defer s.unlock()
	s.holdQueue("the worktree was discarded")
	return s.commit(scope{}, transcript.WorktreeRemoved{Cwd: filepath.Join(w.Origin, rel)})
}
