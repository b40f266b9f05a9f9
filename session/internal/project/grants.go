package project

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/transcript"
)

// Grants is what the user has granted one project, or the folder of their own configuration.
type Grants struct {
	Key     string            `json:"project"`
	Trusted bool              `json:"trusted"`
	Files   []File            `json:"files"` // Every version that was trusted: worktrees may differ.
	Rules   []transcript.Rule `json:"rules"`
	// Extensions has, for each that is enabled, all that the user has seen it bring.
	Extensions map[string][]string `json:"extensions,omitempty"`
}

// Untrusted returns those of files that the user has not trusted as they are.
func (g Grants) Untrusted(files []File) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return g.Trusted && (f.Hash == "" || slices.Contains(g.Files, f))
	})
}

// Trust adds these versions of the project's files.
func (g *Grants) Trust(files []File) {
	g.Files, g.Trusted = append(g.Files, g.Untrusted(files)...), true
}

// A Ledger keeps the grants of all projects, in a file each.
type Ledger struct {
	Dir string
	mu  sync.Mutex // Serialises updates.
}

func (l *Ledger) path(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(l.Dir, hex.EncodeToString(sum[:16])+".json")
}

// Read returns a project's grants.
func (l *Ledger) Read(key string) (Grants, error) {
	g := Grants{Key: key}
	data, err := safefile.Read(l.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return g, nil
	}
	if err == nil {
		err = jsonx.Unmarshal(data, &g)
	}
	if err != nil {
		return Grants{}, fmt.Errorf("cannot read %s (%w); delete it to reset the trust and rules of %s", l.path(key), err, key)
	}
	return g, nil
}

// Move gives a project that has been renamed the grants that it had, unless it has some of its own.
func (l *Ledger) Move(from, to string) error {
	if IsGone(l.path(from)) || !IsGone(l.path(to)) {
		return nil
	}
	old, err := l.Read(from)
	if old.Key = to; err == nil {
		err = l.Update(to, func(g *Grants) { *g = old })
	}
	if err != nil {
		return err
	}
	return os.Remove(l.path(from)) // Another project may come to have that path.
}

// Update changes a project's grants durably.
func (l *Ledger) Update(key string, change func(*Grants)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	g, err := l.Read(key)
	if err != nil {
		return err
	}
	change(&g)
	if err := safefile.Mkdir(l.Dir); err != nil {
		return err
	}
	return safefile.Write(l.path(key), jsonx.MustMarshal(g))
}
