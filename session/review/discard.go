package review

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/approval"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/journal"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// DiscardWorktree removes the session's worktree, and moves the session back to
// where that came from. Without confirm, it only says what would be lost.
func (s *Session) DiscardWorktree(ctx context.Context, confirm bool) (undoID string, err error) {
	release, err := s.Occupy(s.caller, true)
	if err != nil {
		return "", err
	}
	defer release()
	w, cwd := s.Worktree(), s.Info().Cwd
	if w == nil {
		return "", errNoWorktree
	}
	current, err := s.library.Setups.Load(w.Origin, s.caller.Env)
	if err != nil {
		return "", err
	}
	at := s.library.Workspaces.Folder(current.For(s.ID()))
	if !confirm {
		return "", fault.Unconfirmed(s.loss(ctx, at, *w))
	}
	<-s.Stop()
	removed := transcript.WorktreeRemoved{Cwd: project.Rebased(cwd, w.Path, w.Origin)}
	removed.Note = fmt.Sprintf("The user has discarded your worktree, %s. You work in %s now, which has only those of your changes that were brought back. Look before you rely on any.", w.Path, removed.Cwd)
	leftovers, err := s.snapshotWorktree(ctx, at, *w, cwd, &removed)
	if err != nil && !project.IsGone(w.Path) {
		return "", fault.New(fault.Conflict, "the worktree was not discarded, since it could not be saved for an undo (%w); delete %s yourself, and then discard again", err, w.Path)
	}
	if err := s.relocate("the worktree was discarded", removed); err != nil {
		return "", err
	}
	if err := removeWorktree(at, w.Path, leftovers, removed.UndoID); err != nil {
		return removed.UndoID, fault.New(fault.Conflict, "the session has left its worktree, but %s cannot be removed: %w", w.Path, err)
	}
	return removed.UndoID, nil
}

// loss says what a discard takes away.
func (s *Session) loss(ctx context.Context, at workspace.Folder, w transcript.Worktree) string {
	dropped := "all changes that have not been brought back, and its ignored and oversized files"
	_ = s.inspectWorktree(ctx, at, w, func(in worktreeInspection) error { // If that fails, the general words hold.
		count, err := in.unlanded(at)
		if err != nil {
			return err
		}
		dropped = fmt.Sprintf("changes in %s that have not been brought back", text.Count(count, "file"))
		if names := s.stayingBehind(in); names != "" {
			dropped += ", and these ignored or oversized files: " + names
		}
		return nil
	})
	return fmt.Sprintf("Discarding the worktree drops %s. An undo restores them, until they are pruned or you delete the session.", dropped)
}

// removeWorktree spares what only an undo can bring back.
func removeWorktree(at workspace.Folder, path string, leftovers workspace.Leftovers, undoID string) error {
	if err := leftovers.MoveTo(at.Aside(undoID)); err != nil {
		return err
	}
	return at.RemoveWorktree(path)
}

// relocate records that the session works elsewhere. The queued prompts were not meant for there.
func (s *Session) relocate(why string, event transcript.Payload) error {
	return s.Continue(func(j *journal.Journal, _ *approval.Desk) error {
		j.HoldQueue(why)
		return j.Commit(fold.Scope{}, event)
	})
}

// snapshotWorktree fills in what an undo of a discard needs.
func (s *Session) snapshotWorktree(ctx context.Context, at workspace.Folder, w transcript.Worktree, cwd string, removed *transcript.WorktreeRemoved) (leftovers workspace.Leftovers, err error) {
	rel, _ := filepath.Rel(w.Path, cwd)
	pinned := slices.Clone(s.State().Pinned)
	for i := range pinned {
		pinned[i] = path.Join(filepath.ToSlash(rel), pinned[i])
	}
	err = at.WithVault(context.WithoutCancel(ctx), workspace.Patience, func(v *snapshot.Vault) error {
		taken, head, err := weave.Snapshot(v, s.ID(), w.Path, pinned)
		if err == nil {
			leftovers, err = workspace.FindLeftovers(v, w.Path, taken.Tree)
		}
		if err = errors.Join(err, v.Sync()); err == nil {
			removed.UndoID, removed.SnapshotID, removed.Head = ident.New(), taken.Tree.String(), head
		}
		return err
	})
	return leftovers, err
}

// undoDiscard makes the worktree again, and moves the session into it.
func (s *Session) undoDiscard(ctx context.Context, at workspace.Folder, tl timeline.Timeline, undoID string) (wire.Restored, error) {
	was := tl.Places[slices.IndexFunc(tl.Places, func(p timeline.Place) bool { return p.Removal.UndoID == undoID })]
	w, commit := *was.Worktree, was.Removal.Head
	if info := s.Info(); len(info.Background) > 0 {
		return wire.Restored{}, fault.New(fault.Conflict, "the session has a call running in the background; stop the session first")
	} else if at.IsOurWorktree(w.Origin) {
		w.Origin = at.Project.Key
	}
	tree, _ := snapshot.ParseID(was.Removal.SnapshotID)
	base, _ := snapshot.ParseID(was.Base)
	var leftovers workspace.Leftovers
	err := at.WithVault(ctx, workspace.Patience, func(v *snapshot.Vault) (err error) {
		if !v.Has(s.ID(), tree) {
			if aside := at.Aside(undoID); !project.IsGone(aside) {
				return fault.New(fault.NotFound, "the snapshots of that worktree have been pruned; its ignored and oversized files are still in %s", aside)
			}
			return fault.New(fault.NotFound, "the snapshots of that worktree have been pruned")
		} else if leftovers, err = workspace.FindLeftovers(v, w.Path, tree); err == nil && v.Has(s.ID(), base) {
			return v.Keep(s.ID(), base)
		}
		return err
	})
	if err != nil {
		return wire.Restored{}, err
	}
	if !project.HasCommit(w.Origin, commit, at.Env) { // It was on no branch, and git has collected it.
		commit = "HEAD"
	}
	if err = removeWorktree(at, w.Path, leftovers, undoID); err == nil { // A crash may have left it, or half of it from an undo.
		_, err = at.CheckOut(w.Path, w.Origin, commit, func(*snapshot.Vault) (snapshot.ID, error) { return tree, nil })
	}
	summary := "Restored the worktree. The session goes on in " + was.Cwd + "."
	if pruned := leftovers.MissingFrom(at.Aside(undoID)); len(pruned) > 0 {
		summary += " These ignored or oversized files had been pruned: " + text.Line(strings.Join(pruned, ", "), 300) + "."
	}
	if err == nil {
		err = leftovers.MoveBack(at.Aside(undoID))
	}
	if err = errors.Join(err, os.MkdirAll(was.Cwd, 0o700)); err != nil {
		return wire.Restored{}, fault.New(fault.Conflict, "the worktree cannot be made again: %w", err)
	}
	<-s.Stop()
	err = s.relocate("the worktree was restored", transcript.WorktreeCreated{Worktree: w, Base: was.Base, Undoes: undoID, Cwd: was.Cwd})
	return wire.Restored{Summary: summary}, err
}
