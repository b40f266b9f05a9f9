package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/environ"
)

// A ref keeps one tree for one owner.
type ref struct {
	repo, path string
	at         time.Time
}

// refs returns them all, oldest first.
func (s *Store) refs() (refs []ref) {
	paths, _ := fs.Glob(os.DirFS(s.top()), "*/refs/owners/*/*") // The pattern is valid.
	for _, p := range paths {
		path := filepath.Join(s.top(), p)
		if info, err := os.Lstat(path); err == nil {
			refs = append(refs, ref{filepath.Join(path, "..", "..", "..", ".."), path, info.ModTime()})
		}
	}
	slices.SortFunc(refs, func(a, b ref) int { return a.at.Compare(b.at) })
	return refs
}

func (r ref) isOwnedBy(owner string) bool {
	return filepath.Base(filepath.Dir(r.path)) == shortHash(owner)
}

// Release removes the snapshots that only one owner has kept.
func (s *Store) Release(ctx context.Context, env environ.Env, owner string) error {
	return s.drop(ctx, env, slices.DeleteFunc(s.refs(), func(r ref) bool { return !r.isOwnedBy(owner) }))
}

// Prune removes the snapshots that are too old, and then the oldest until the
// rest fit a size. It spares those of some owners.
func (s *Store) Prune(ctx context.Context, env environ.Env, age time.Duration, size int64, spared []string) error {
	refs := slices.DeleteFunc(s.refs(), func(r ref) bool { return slices.ContainsFunc(spared, r.isOwnedBy) })
	n, _ := slices.BinarySearchFunc(refs, time.Now().Add(-age), func(r ref, t time.Time) int { return r.at.Compare(t) })
	for {
		if err := s.drop(ctx, env, refs[:n]); err != nil {
			return err
		}
		if refs = refs[n:]; len(refs) == 0 || s.size() <= size {
			return nil
		}
		n = (len(refs) + 3) / 4
	}
}

func (s *Store) size() (bytes int64) {
	_ = filepath.WalkDir(s.top(), func(_ string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			if info, err := e.Info(); err == nil && !isShared(info) {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}

func (s *Store) drop(ctx context.Context, env environ.Env, refs []ref) (err error) {
	byRepo := map[string][]ref{}
	for _, r := range refs {
		byRepo[r.repo] = append(byRepo[r.repo], r)
	}
	for dir, refs := range byRepo {
		v := &Vault{repo: s.repo(dir), ctx: ctx, env: env}
		if err := v.acquire(ctx); err != nil {
			return err
		}
		err = errors.Join(err, v.drop(refs))
		v.Close()
	}
	return err
}

func (v *Vault) drop(refs []ref) (err error) {
	if err := v.forgetKnown(); err != nil {
		return err
	}
	for _, r := range refs {
		if info, err := os.Lstat(r.path); err == nil && info.ModTime().Equal(r.at) { // Or else it was kept again just now.
			_ = os.Remove(r.path)
			_ = os.Remove(filepath.Dir(r.path)) // If that was the last.
		}
	}
	if owners, _ := os.ReadDir(filepath.Join(v.dir, "refs", "owners")); len(owners) == 0 {
		return errors.Join(os.Remove(filepath.Join(v.dir, "HEAD")), os.RemoveAll(v.dir))
	}
	if v.git, err = v.env.LookPath(v.dir, "git"); err == nil {
		_, err = v.private(nil, "prune", "--expire=now")
	}
	return err
}
