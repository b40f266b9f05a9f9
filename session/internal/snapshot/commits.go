package snapshot

import (
	"cmp"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// This file reads the user's own repository.

// Committed is a file in two commits. Its ids are for [Vault.ReadCommitted].
type Committed struct{ From, To Entry }

// Commits returns, by path, the files under dir in which two commits differ. With no first commit, that is all of them.
func (v *Vault) Commits(dir, from, to string) (map[string]Committed, error) {
	out, err := v.run(dir, nil, "diff-tree", "-r", "-z", "--no-renames", "--relative", "--end-of-options", cmp.Or(from, hash("tree", nil).String()), to)
	files := map[string]Committed{}
	for pair := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		if f := strings.Fields(strings.TrimPrefix(pair[0], ":")); len(pair) == 2 && len(f) == 5 {
			files[pair[1]] = Committed{committedEntry(f[0], f[2]), committedEntry(f[1], f[3])}
		}
	}
	return files, err
}

func committedEntry(digits, name string) Entry {
	mode, _ := strconv.ParseUint(digits, 8, 32)
	id, _ := ParseID(name)
	return Entry{Kind(mode &^ 0o7777), fs.FileMode(mode).Perm(), id}
}

// ReadCommitted returns the content of a file in the repository that holds dir.
func (v *Vault) ReadCommitted(dir string, id ID) ([]byte, error) {
	if v.stored[id] { // Most often a snapshot has the same.
		return v.Read(id)
	}
	if v.committed == nil {
		var err error
		if v.committed, err = v.openReader(dir); err != nil {
			return nil, err
		}
	}
	v.committed.request(id)
	return v.committed.next("blob", id)
}
