package snapshot

import (
	"bytes"
	"encoding/gob"
	"os"
	"path/filepath"

	"github.com/threadls/threadls/internal/safefile"
)

// worthSaving is how many bytes must have been read before the next daemon is spared that.
const worthSaving = 8 << 20

// A workspace is what earlier snapshots of a folder have taught. It is a cache.
type workspace struct {
	root         string
	known        map[string]knownFile // By path.
	knownFolders []string
}

type knownFile struct {
	Stamp stamp
	ID    ID
}

func (r *repo) knownDir() string { return filepath.Join(r.dir, "known") }

func (v *Vault) workspace(root string) *workspace {
	if v.workspaces[root] == nil {
		w := &workspace{root: root}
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
