package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/transcript"
)

// IsOurWorktree reports whether a path lies in the worktree of a session.
func (s *Service) IsOurWorktree(path string) bool {
	return project.Within(path, filepath.Join(s.store, "worktrees"))
}

// A Seed makes several worktrees alike, whatever happens to their source meanwhile. The first fills in the zero value.
type Seed struct {
	commit string
	tree   snapshot.ID
}

// MakeWorktree gives the folder's session, which is about to be made, a copy of the folder's
// worktree, with what is not committed yet. It returns the session's cwd there.
func (f Folder) MakeWorktree(seed *Seed) (created transcript.WorktreeCreated, cwd string, err error) {
	source := f.Project.Root
	created.Origin, created.Path = source, filepath.Join(f.store, "worktrees", text.Tail(f.SessionID, 12), filepath.Base(source))
	if f.Project.Worktrees == nil {
		if project.IsDistrusted(f.Dir(), f.Env) {
			return created, "", fault.New(fault.Unsupported, "git refuses the repository of %s, which belongs to another user; if you trust it, add it to git's safe.directory", f.Dir())
		}
		return created, "", fault.New(fault.Unsupported, "%s is not in a git repository, so it can have no worktree", f.Dir())
	}
	if !project.HasCommit(source, "HEAD", f.Env) {
		return created, "", fault.New(fault.Conflict, "%s has no commit yet, so it can have no worktree; commit something first", source)
	}
	made, err := f.CheckOut(created.Path, source, cmp.Or(seed.commit, "HEAD"), func(v *snapshot.Vault) (_ snapshot.ID, err error) {
		if seed.commit == "" {
			if seed.commit, err = project.Commit(created.Path, "HEAD", f.Env); err == nil {
				seed.tree, err = v.Take(source)
			}
		}
		if err != nil {
			return seed.tree, err
		}
		return seed.tree, v.Keep(f.SessionID, seed.tree)
	})
	if created.Base, cwd = made.String(), project.Rebased(f.Dir(), source, created.Path); err == nil {
		err = os.MkdirAll(cwd, 0o700)
	}
	if err != nil {
		_ = f.RemoveWorktree(created.Path) // The first error says more.
		return created, "", fault.New(fault.Conflict, "no worktree can be made of %s: %w", source, err)
	}
	return created, cwd, nil
}

// Inherit has the copy of another session's worktree land where that one would, with what that has not brought back.
func (f Folder) Inherit(created *transcript.WorktreeCreated, of transcript.Worktree, place *timeline.Place) error {
	return f.WithVault(f.chores.Context(), Patience, func(v *snapshot.Vault) error {
		origin, err := v.Take(of.Origin)
		if err != nil {
			return err
		}
		base, err := f.WorktreeBase(v, of, place, origin)
		if created.Origin, created.Base = of.Origin, base.String(); err != nil {
			return err
		}
		return v.Keep(f.SessionID, base)
	})
}

// WorktreeBase returns a worktree without the changes that its origin lacks, given a snapshot of that.
func (f Folder) WorktreeBase(v *snapshot.Vault, w transcript.Worktree, place *timeline.Place, origin snapshot.ID) (snapshot.ID, error) {
	base, ok := f.Tree(v, place.Base)
	if !ok {
		return base, fault.New(fault.NotFound, "the worktree's first snapshot is gone; bring its changes back from %s with git", w.Path)
	}
	var applies []weave.Apply
	for _, a := range place.Applies {
		from, hasFrom := f.Tree(v, a.From)
		to, hasTo := f.Tree(v, a.To)
		if before, hasBase := f.Tree(v, a.Base); hasFrom && hasTo && hasBase {
			applies = append(applies, weave.Apply{From: from, To: to, Base: before, Except: a.Except})
		}
	}
	return weave.Base(v, base, applies, origin)
}

// Tree returns a snapshot unless it has been pruned.
func (f Folder) Tree(v *snapshot.Vault, id string) (snapshot.ID, bool) {
	tree, ok := snapshot.ParseID(id)
	return tree, ok && v.Has(f.SessionID, tree)
}

// CheckOut adds a worktree at a commit of source's, makes its files those of a snapshot, and returns its own.
func (f Folder) CheckOut(path, source, commit string, wanted func(*snapshot.Vault) (snapshot.ID, error)) (made snapshot.ID, err error) {
	if err := safefile.MkdirAll(f.store, filepath.Dir(path)); err != nil {
		return made, fault.OfStore(err)
	}
	if err := project.AddWorktree(f.chores.Context(), f.owner, source, path, commit, f.Env); err != nil {
		return made, err
	}
	err = f.WithVault(f.chores.Context(), Patience, func(v *snapshot.Vault) error {
		want, err := wanted(v)
		if err == nil {
			err = mirror(v, path, want)
		}
		if err == nil {
			err = project.CopyMissing(source, path, f.Config.Worktree.Copy)
		}
		if err == nil {
			made, err = v.Take(path)
		}
		if err != nil {
			return err
		}
		return v.Keep(f.SessionID, made)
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

// RemoveWorktree leaves a worktree whole or not at all, even if it is cut off.
func (f Folder) RemoveWorktree(path string) error {
	doomed := path + ".discarded"
	if err := errors.Join(os.RemoveAll(doomed), safefile.Rename(path, doomed)); err != nil && !project.IsGone(path) {
		return err
	}
	_ = project.RemoveWorktree(f.Project.Key, path, f.Env) // The repository may be gone, and git prunes such entries by itself.
	return os.RemoveAll(filepath.Dir(path))
}

// SetUpWorktree runs the configuration's set-up command in a worktree.
func (f Folder) SetUpWorktree(ctx context.Context, path string) error {
	output, err := f.run(ctx, f.Config.Worktree.Setup, path, 15*time.Minute)
	if err != nil {
		return &transcript.Failure{Code: transcript.FailSetup, Message: fmt.Sprintf("The worktree's set-up command failed (%v), and runs again with the next prompt. %s", err, text.Tail(output, 1000))}
	}
	return nil
}

// WorktreeOf returns a session's own, or nil.
func (s *Service) WorktreeOf(st *fold.State) *transcript.Worktree {
	if w := st.Info.Worktree; w != nil && s.IsOurWorktree(w.Origin) { // Release 0.1.0 gave a fork its parent's worktree as its origin.
		return &transcript.Worktree{Path: w.Path, Origin: st.Project}
	}
	return st.Info.Worktree
}
