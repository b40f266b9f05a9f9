package snapshot

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A Kind is what is at a path. The values are those of a mode in git's trees.
type Kind uint32

// The kinds. Git does not look behind the one that stands for what was left out.
const (
	Absent  Kind = 0
	Folder  Kind = 0o040000
	File    Kind = 0o100000
	Link    Kind = 0o120000
	LeftOut Kind = 0o160000 // It is ignored, too large, unreadable or special, or lies in such a folder.
)

// An Entry is what a tree has at a path.
type Entry struct {
	Kind Kind
	Perm fs.FileMode // Of a file or a folder.
	ID   ID
}

var leftOut = Entry{Kind: LeftOut, ID: ID{19: 1}}

// IsLeaf reports whether it is a file or a link.
func (e Entry) IsLeaf() bool { return e.Kind == File || e.Kind == Link }

type namedEntry struct {
	name string
	Entry
}

func encodeTree(entries []namedEntry) (content []byte) {
	key := func(e namedEntry) string {
		if e.Kind == Folder {
			return e.name + "/"
		}
		return e.name
	}
	slices.SortFunc(entries, func(a, b namedEntry) int { return cmp.Compare(key(a), key(b)) })
	for _, e := range entries {
		content = strconv.AppendUint(content, uint64(e.Kind)|uint64(e.Perm), 8)
		content = append(append(append(append(content, ' '), e.name...), 0), e.ID[:]...)
	}
	return content
}

// children returns what is in a folder, and nothing for any other entry.
func (v *Vault) children(e Entry) (map[string]Entry, error) {
	entries := map[string]Entry{}
	if e.Kind != Folder {
		return entries, nil
	}
	content, err := v.read("tree", e.ID)
	for len(content) > 0 {
		head, rest, _ := bytes.Cut(content, []byte{0})
		digits, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(digits, 8, 32)
		if err != nil || len(rest) < len(ID{}) {
			return nil, fmt.Errorf("the tree %s is malformed", e.ID)
		}
		entries[name], content = Entry{Kind(mode &^ 0o7777), fs.FileMode(mode).Perm(), ID(rest)}, rest[len(ID{}):]
	}
	return entries, err
}

// At returns what a tree has at each of some paths, which have slashes.
func (v *Vault) At(tree ID, paths []string) (map[string]Entry, error) {
	found, folders := map[string]Entry{".": {Kind: Folder, ID: tree}}, map[string]map[string]Entry{}
	var find func(p string) (Entry, error)
	find = func(p string) (e Entry, err error) {
		if e, ok := found[p]; ok {
			return e, nil
		}
		dir := path.Dir(p)
		if e, err = find(dir); err == nil && folders[dir] == nil {
			folders[dir], err = v.children(e)
		}
		if e.Kind != LeftOut {
			e = folders[dir][path.Base(p)]
		}
		found[p] = e
		return e, err
	}
	for _, p := range paths {
		if _, err := find(p); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// LeftOut returns, sorted, the paths that a tree marks as left out.
func (v *Vault) LeftOut(tree ID) (paths []string, err error) {
	var walk func(dir string, folder Entry) error
	walk = func(dir string, folder Entry) error {
		entries, err := v.children(folder)
		for name, e := range entries {
			if e.Kind == LeftOut {
				paths = append(paths, path.Join(dir, name))
			} else if e.Kind == Folder && err == nil {
				err = walk(path.Join(dir, name), e)
			}
		}
		return err
	}
	err = walk("", Entry{Kind: Folder, ID: tree})
	slices.Sort(paths)
	return paths, err
}

// A Change is a path at which two trees differ. Folders count as changed only in themselves.
type Change struct {
	Path     string
	From, To Entry
}

// Diff returns the changes between two trees, each folder before what is in it.
func (v *Vault) Diff(from, to ID) (changes []Change, err error) {
	var walk func(dir string, from, to Entry) error
	walk = func(dir string, from, to Entry) error {
		before, err := v.children(from)
		if err != nil {
			return err
		}
		after, err := v.children(to)
		if err != nil {
			return err
		}
		names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			c := Change{path.Join(dir, name), before[name], after[name]}
			if from.Kind == LeftOut {
				c.From = leftOut
			} else if to.Kind == LeftOut {
				c.To = leftOut
			}
			if c.From == c.To {
				continue
			}
			if c.From.Kind != Folder || c.To.Kind != Folder || c.From.Perm != c.To.Perm {
				changes = append(changes, c)
			}
			if err := walk(c.Path, c.From, c.To); err != nil {
				return err
			}
		}
		return nil
	}
	if from != to {
		err = walk("", Entry{Kind: Folder, ID: from}, Entry{Kind: Folder, ID: to})
	}
	return changes, err
}

// With returns a tree that has other entries at some paths. A folder that is set
// keeps what it has. What was left out stays, and so does a folder that is not
// emptied, or a file that is where a folder is needed: [Vault.At] tells.
func (v *Vault) With(tree ID, entries map[string]Entry) (ID, error) {
	below := map[string][]string{} // By folder, the paths in it that are or lead to entries.
	listed := map[string]bool{".": true}
	for p := range entries {
		for ; !listed[p]; p = path.Dir(p) {
			below[path.Dir(p)], listed[p] = append(below[path.Dir(p)], p), true
		}
	}
	trees := map[ID][]byte{}
	var rebuild func(p string, old Entry) (Entry, error)
	rebuild = func(p string, old Entry) (Entry, error) {
		want, set := entries[p]
		if old.Kind == LeftOut || old.IsLeaf() && !set {
			return old, nil
		}
		children, err := v.children(old)
		for _, child := range below[p] {
			if err == nil {
				children[path.Base(child)], err = rebuild(child, children[path.Base(child)])
			}
		}
		var kept []namedEntry
		for name, e := range children {
			if e.Kind != Absent {
				kept = append(kept, namedEntry{name, e})
			}
		}
		switch {
		case err != nil, want.IsLeaf() && (kept == nil || old.Kind != Folder):
			return want, err
		case kept == nil && want.Kind != Folder && (set || old.Kind != Folder):
			return Entry{}, nil
		}
		content := encodeTree(kept)
		folder := Entry{Folder, 0o755, hash("tree", content)}
		if trees[folder.ID] = content; want.Kind == Folder {
			folder.Perm = want.Perm
		} else if old.Kind == Folder {
			folder.Perm = old.Perm
		}
		return folder, nil
	}
	root, err := rebuild(".", Entry{Kind: Folder, ID: tree})
	return root.ID, cmp.Or(err, v.putTrees(trees))
}
