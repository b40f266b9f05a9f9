package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
)

// Leftovers are the files and folders of a worktree that its snapshot has left out, and that no tool is sure to make again.
// A discard moves them aside, which costs the same at any size, and pushes no snapshot out of the store.
type Leftovers struct {
	Paths    []string // With slashes, from the worktree's top.
	worktree string
}

// FindLeftovers returns those of a worktree, given its snapshot.
func FindLeftovers(v *snapshot.Vault, worktree string, tree snapshot.ID) (Leftovers, error) {
	paths, err := v.LeftOut(tree)
	return Leftovers{slices.DeleteFunc(paths, isInstalledOrCached), worktree}, err
}

func isInstalledOrCached(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		return slices.Contains([]string{"node_modules", ".venv", ".tox", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache"}, name)
	})
}

// MoveTo takes them out of the worktree. It can be repeated if it, or [Leftovers.MoveBack], is cut off.
func (l Leftovers) MoveTo(aside string) error { return move(l.MissingFrom(aside), l.worktree, aside) }

// MissingFrom returns those that a folder lacks.
func (l Leftovers) MissingFrom(aside string) []string {
	return slices.DeleteFunc(slices.Clone(l.Paths), func(p string) bool { return !project.IsGone(filepath.Join(aside, p)) })
}

// MoveBack undoes [Leftovers.MoveTo]. They take the place of the copies that a new worktree begins with.
func (l Leftovers) MoveBack(aside string) error {
	if err := move(l.Paths, aside, l.worktree); err != nil {
		return err
	}
	return os.RemoveAll(aside)
}

func move(paths []string, from, to string) (err error) {
	for _, p := range paths {
		if source, target := filepath.Join(from, p), filepath.Join(to, p); !project.IsGone(source) {
			err = errors.Join(err, os.RemoveAll(target), os.MkdirAll(filepath.Dir(target), 0o700), safefile.Rename(source, target))
		}
	}
	return err
}

func (s *Service) discarded() string { return filepath.Join(s.store, "discarded") }

// Aside returns the folder for the leftovers of one of the session's discards.
func (f Folder) Aside(undoID string) string {
	return filepath.Join(f.discarded(), f.SessionID, filepath.Base(undoID))
}

// DropLeftovers deletes those of a session.
func (s *Service) DropLeftovers(sessionID string) error {
	if !filepath.IsLocal(sessionID) {
		return nil
	}
	return os.RemoveAll(filepath.Join(s.discarded(), sessionID))
}

// PruneLeftovers deletes those that were moved aside too long ago, and those for which the newer leave no room.
// Those of the last day stay whatever their size, so that a discard by mistake can be undone.
func (s *Service) PruneLeftovers(age time.Duration, room int64) (failure error) {
	folders, _ := fs.Glob(os.DirFS(s.discarded()), "*/*") // The pattern is valid.
	ages := map[string]time.Duration{}
	for _, folder := range folders {
		aside := filepath.Join(s.discarded(), folder)
		if info, err := os.Lstat(aside); err == nil {
			ages[aside] = time.Since(info.ModTime())
		}
	}
	for _, aside := range slices.SortedFunc(maps.Keys(ages), func(a, b string) int { return cmp.Compare(ages[a], ages[b]) }) {
		if size := sizeOf(aside); ages[aside] > age || size > room && ages[aside] > 24*time.Hour {
			failure = errors.Join(failure, os.RemoveAll(aside))
		} else if size <= room { // One that stays only for today must not push out the rest.
			room -= size
		}
	}
	return failure
}

func sizeOf(folder string) (bytes int64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
