package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// unlanded counts the files of a worktree with changes that neither its origin nor a branch has.
func (s *Session) unlanded(ctx context.Context, at site, w transcript.Worktree) (count int, err error) {
	err = s.inspectWorktree(ctx, at, w, func(in worktreeInspection) error {
		var r restoration
		if err := in.prepare(&r, in.everything(), nil, true); err != nil {
			return err
		}
		paths := r.event.Paths
		for _, f := range r.Skipped {
			paths = append(paths, f.Path)
		}
		if count = len(paths); count == 0 || !project.IsOnBranch(w.Path, at.env) {
			return nil
		}
		committed, _ := in.vault.Commits(w.Path, "", "HEAD") // Without them, all count as lost.
		now, err := in.vault.At(in.latest, paths)
		count = len(slices.DeleteFunc(paths, func(path string) bool {
			return in.here().landed && !now[path].IsLeaf() && committed != nil && committed[path].To == snapshot.Entry{} ||
				now[path].IsLeaf() && now[path].ID == committed[path].To.ID && now[path].Perm&0o100 == committed[path].To.Perm&0o100
		}))
		return err
	})
	return count, err
}

// DiscardWorktree removes the session's worktree, and moves the session back to
// where that came from. Without confirm, it only says what would be lost.
func (s *Session) DiscardWorktree(ctx context.Context, caller Caller, confirm bool) (undoID string, err error) {
	release, err := s.occupy(caller, true)
	if err != nil {
		return "", err
	}
	defer release()
	w, cwd := s.worktree(), s.Info().Cwd
	if w == nil {
		return "", errNoWorktree
	}
	current, err := s.manager.setup(w.Origin, caller.env())
	if err != nil {
		return "", err
	}
	at := current.site(s.id)
	if !confirm {
		count, err := s.unlanded(ctx, at, *w)
		if err != nil {
			return "", fault.Unconfirmed("Discarding the worktree loses all changes that have not been brought back, and its ignored and oversized files.")
		}
		return "", fault.Unconfirmed(fmt.Sprintf("Discarding the worktree drops changes in %s that have not been brought back, which an undo restores. "+
			"It loses the ignored and oversized files there.", text.Count(count, "file")))
	}
	<-s.Stop()
	removed := transcript.WorktreeRemoved{Cwd: project.Rebased(cwd, w.Path, w.Origin)}
	removed.Note = fmt.Sprintf("The user has discarded your worktree, %s. You work in %s now, which has only those of your changes that were brought back. Look before you rely on any.", w.Path, removed.Cwd)
	if err := s.snapshotWorktree(ctx, at, *w, cwd, &removed); err != nil && !project.IsGone(w.Path) {
		return "", fault.New(fault.Conflict, "the worktree was not discarded, since it could not be saved for an undo (%w); delete %s yourself, and then discard again", err, w.Path)
	}
	s.mu.Lock()
	s.holdQueue("the worktree was discarded")
	err = s.commit(scope{}, removed)
	if s.unlock(); err != nil {
		return "", err
	}
	if err := removeWorktree(w.Path, at); err != nil {
		return removed.UndoID, fault.New(fault.Conflict, "the session has left its worktree, but %s cannot be removed: %w", w.Path, err)
	}
	return removed.UndoID, nil
}

// snapshotWorktree fills in what an undo of a discard needs.
func (s *Session) snapshotWorktree(ctx context.Context, at site, w transcript.Worktree, cwd string, removed *transcript.WorktreeRemoved) error {
	rel, _ := filepath.Rel(w.Path, cwd)
	pinned := s.pinned()
	for i := range pinned {
		pinned[i] = path.Join(filepath.ToSlash(rel), pinned[i])
	}
	return at.withVault(context.WithoutCancel(ctx), restorePatience, func(v *snapshot.Vault) error {
		taken, head, err := workspace.Snapshot(v, s.id, w.Path, pinned)
		if err = errors.Join(err, v.Sync()); err == nil {
			removed.UndoID, removed.SnapshotID, removed.Head = newID(), taken.Tree.String(), head
		}
		return err
	})
}

// undoDiscard makes the worktree again, and moves the session into it.
func (s *Session) undoDiscard(ctx context.Context, at site, tl timeline, undoID string) (Restored, error) {
	was := tl.places[slices.IndexFunc(tl.places, func(p place) bool { return p.removal.UndoID == undoID })]
	w, commit := *was.worktree, was.removal.Head
	if info := s.Info(); len(info.Background) > 0 {
		return Restored{}, fault.New(fault.Conflict, "the session has a call running in the background; stop the session first")
	} else if s.manager.isOurWorktree(w.Origin) {
		w.Origin = at.project
	}
	tree, _ := snapshot.ParseID(was.removal.SnapshotID)
	base, _ := snapshot.ParseID(was.base)
	err := at.withVault(ctx, restorePatience, func(v *snapshot.Vault) error {
		if !v.Has(s.id, tree) {
			return fault.New(fault.NotFound, "the snapshots of that worktree have been pruned")
		} else if v.Has(s.id, base) {
			return v.Keep(s.id, base)
		}
		return nil
	})
	if err != nil {
		return Restored{}, err
	}
	if !project.HasCommit(w.Origin, commit, at.env) { // It was on no branch, and git has collected it.
		commit = "HEAD"
	}
	if err = removeWorktree(w.Path, at); err == nil { // A crash may have left it, or half of it from an undo.
		_, err = at.checkOut(w.Path, w.Origin, commit, func(*snapshot.Vault) (snapshot.ID, error) { return tree, nil })
	}
	if err = errors.Join(err, os.MkdirAll(was.cwd, 0o700)); err != nil {
		return Restored{}, fault.New(fault.Conflict, "the worktree cannot be made again: %w", err)
	}
	<-s.Stop()
	s.mu.Lock()
	defer s.unlock()
	s.holdQueue("the worktree was restored")
	err = s.commit(scope{}, transcript.WorktreeCreated{Worktree: w, Base: was.base, Undoes: undoID, Cwd: was.cwd})
	return Restored{Summary: "Restored the worktree. The session goes on in " + was.cwd + "."}, err
}
