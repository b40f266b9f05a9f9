package snapshot

import (
	"bytes"
	"encoding/gob"
	"hash/maphash"
	"os"
	"path/filepath"
	"time"

	"github.com/threadls/threadls/internal/safefile"
)

// worthSaving is how many bytes must have been read before the next daemon is spared that.
const worthSaving = 8 << 20

// A workspace is what earlier snapshots of a folder have taught. It is a cache.
type workspace struct {
	root         string
	known        map[string]knownFile // By path.
	knownFolders []string
	listing      listing
	seed         maphash.Seed
}

// A listing is what git last said is not ignored. It is used again while the
// names and the rules in the workspace are the same. Missing a change to rules
// elsewhere is safe, since a restore leaves alone what either tree left out.
type listing struct {
	paths     map[string]bool
	signature uint64
	at        time.Time
}

const listingLife = 10 * time.Minute

type knownFile struct {
	Stamp stamp
	ID    ID
}

func (r *repo) knownDir() string { return filepath.Join(r.dir, "known") }

func (v *Vault) workspace(root string) *workspace {
	if v.workspaces[root] == nil {
		w := &workspace{root: root, seed: maphash.MakeSeed()}
		data, _ := safefile.Read(filepath.Join(v.knownDir(), shortHash(root)))
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&w.known) != nil {
			w.known = map[string]knownFile{}
		}
		v.workspaces[root] = w
	}
	return v.workspaces[root]
}

func (v *Vault) saveKnown(w *workspace) {
	var data bytes.Buffer
	if gob.NewEncoder(&data).Encode(w.known) == nil && safefile.Mkdir(v.knownDir()) == nil {
		_ = v.writeFile(filepath.Join(v.knownDir(), shortHash(w.root)), data.Bytes()) // The files are then read again.
	}
}

// forgetKnown must come before any object goes.
func (r *repo) forgetKnown() error {
	r.forget()
	return os.RemoveAll(r.knownDir())
}
