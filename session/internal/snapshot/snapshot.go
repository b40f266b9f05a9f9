// Package snapshot keeps exact copies of workspaces, as trees in a private git
// directory for each project.
//
// Git says which files are ignored, and reads objects. Files are read, and objects
// written, here: no filter or line-ending rule touches them, and nothing writes
// to the user's repository. A tree records each file's permissions, and marks
// what it left out.
package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/safefile"
)

// A Store holds the snapshots of all projects. It is safe for concurrent use.
type Store struct {
	dir      string // The whole store, which is in no snapshot.
	launcher string // Tags each git.

	mu    sync.Mutex
	repos map[string]*repo // By folder.
}

// NewStore returns the snapshots of the store in dir. A proc.Sweep for launcher ends any git that
// a crash has left at work on them, which could prune what is stored next.
func NewStore(dir, launcher string) *Store {
	return &Store{dir: dir, launcher: launcher, repos: map[string]*repo{}}
}

func (s *Store) top() string { return filepath.Join(s.dir, "snapshots") }

// A repo is a private git directory.
type repo struct {
	dir  string
	lock chan struct{} // Full while it is in use, and guards the rest.

	workspaces map[string]*workspace // By folder.
	stored     map[ID]bool           // Objects that are known to be there.
	unsynced   []string              // Files that may not be on disk yet.
}

func (s *Store) repo(dir string) *repo {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.repos[dir] == nil {
		s.repos[dir] = &repo{dir: dir, lock: make(chan struct{}, 1)}
		s.repos[dir].forget()
	}
	return s.repos[dir]
}

func (r *repo) forget() {
	r.workspaces, r.stored, r.unsynced = map[string]*workspace{}, map[ID]bool{}, nil
}

// acquire waits for the sole use of the repo in a folder.
func (s *Store) acquire(ctx context.Context, dir string, env environ.Env) (*Vault, error) {
	r := s.repo(dir)
	select {
	case r.lock <- struct{}{}:
		return &Vault{repo: r, store: s, ctx: ctx, env: env, contents: map[ID][]byte{}}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}

// Limits bound a snapshot.
type Limits struct {
	FileBytes int64 // A larger file is left out.
	NewBytes  int64 // A snapshot that would store more fails.
}

// A Vault is the sole use of a project's snapshots, until it is closed.
type Vault struct {
	*repo
	store   *Store
	ctx     context.Context
	env     environ.Env
	limits  Limits
	objects *objectReader

	ahead     *objectReader // It has been asked for the expected objects.
	expected  []ID
	committed *objectReader // Of the user's repository.
	contents  map[ID][]byte // What has been read. It is nil where there was no room.
	held      int           // Their size.

	mu sync.Mutex // Guards the repo while files are stored side by side.
}

// Open waits for a project's snapshots. ctx bounds all that is done with them.
func (s *Store) Open(ctx context.Context, project string, env environ.Env, limits Limits) (*Vault, error) {
	if _, err := env.LookPath(project, "git"); err != nil { // Before anything is stored that only git could read.
		return nil, err
	}
	v, err := s.acquire(ctx, filepath.Join(s.top(), shortHash(project)), env)
	if err != nil {
		return nil, err
	}
	v.limits = limits
	if _, err := os.Lstat(filepath.Join(v.dir, "HEAD")); err != nil {
		v.forget()
		err := errors.Join(safefile.MkdirAll(s.dir, filepath.Join(v.dir, "objects", "pack")), safefile.Mkdir(filepath.Join(v.dir, "refs")))
		if err == nil {
			err = safefile.Write(filepath.Join(v.dir, "HEAD"), []byte("ref: refs/heads/none\n"))
		}
		if err != nil {
			v.Close()
			return nil, err
		}
	}
	return v, nil
}

// Close ends the use.
func (v *Vault) Close() {
	v.objects.close()
	v.ahead.close()
	v.committed.close()
	<-v.lock
}

// Keep saves a tree from being pruned, until it is too old or its owner is released.
// An owner is a session's id.
func (v *Vault) Keep(owner string, tree ID) error {
	dir := filepath.Join(v.dir, "refs", "owners", shortHash(owner))
	if err := safefile.MkdirAll(v.dir, dir); err != nil {
		return err
	}
	path := filepath.Join(dir, tree.String())
	if now := time.Now(); os.Chtimes(path, now, now) == nil {
		return nil
	}
	return v.writeFile(path, fmt.Appendln(nil, tree))
}

// Has reports whether a tree is still kept, for one owner or any other.
func (v *Vault) Has(owner string, tree ID) bool {
	if _, err := os.Lstat(filepath.Join(v.dir, "refs", "owners", shortHash(owner), tree.String())); err == nil {
		return true
	}
	owners, _ := os.ReadDir(filepath.Join(v.dir, "refs", "owners"))
	for _, owner := range owners {
		if _, err := os.Lstat(filepath.Join(v.dir, "refs", "owners", owner.Name(), tree.String())); err == nil {
			return true
		}
	}
	return false
}

// writeFile is atomic, but durable only after [Vault.Sync].
func (v *Vault) writeFile(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Join(v.dir, "objects"), "tmp_") // Pruning removes such leftovers.
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = safefile.Rename(f.Name(), path)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return err
	}
	const most = 10_000 // The system has long written those before.
	v.mu.Lock()
	defer v.mu.Unlock()
	v.unsynced = append(v.unsynced[max(0, len(v.unsynced)-most):], path)
	return nil
}

// Sync makes all that is stored survive a loss of power.
func (v *Vault) Sync() error {
	const many = 100
	if len(v.unsynced) > many && syncFileSystem(v.dir) {
		v.unsynced = nil
	}
	dirs := map[string]bool{}
	for _, path := range v.unsynced {
		f, err := os.OpenFile(path, os.O_RDWR, 0)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := errors.Join(flush(f), f.Close()); err != nil {
			return err
		}
		dirs[filepath.Dir(path)], dirs[filepath.Dir(filepath.Dir(path))] = true, true
	}
	for dir := range dirs {
		if f, err := os.Open(dir); err == nil {
			_ = errors.Join(flush(f), f.Close()) // Not every system can.
		}
	}
	if len(dirs) > 0 {
		safefile.SyncDir(v.dir) // On macOS, this makes all that was flushed durable.
	}
	v.unsynced = nil
	return nil
}
