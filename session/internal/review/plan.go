package review

import (
	"maps"
	"path"
	"slices"

	"github.com/threadls/threadls/session/internal/snapshot"
)

// A Choice is what to take back of a file.
type Choice struct {
	File  *File
	Hunks []*Hunk
	Force bool // All of it goes back to how it was before the first span, whatever has been done since.
}

// A Plan is the workspace without some changes.
type Plan struct {
	Tree    snapshot.ID
	Done    []Choice // Those that change something.
	Blocked []*File  // Something that must stay is in their place.
}

// Plan takes back changes in a copy of now. Folders go with their files, or with all every one that is empty.
func (r *Review) Plan(choices []Choice, all bool) (p Plan, err error) {
	wanted := map[*File]map[string]snapshot.Entry{}
	for _, c := range choices {
		entries := map[string]snapshot.Entry{}
		if entries[c.File.Path], err = r.without(c.File, func(h *Hunk) bool { return slices.Contains(c.Hunks, h) }); err != nil {
			return p, err
		}
		if c.Force {
			entries[c.File.Path] = c.File.first
		}
		if entries[c.File.Path] == c.File.now {
			continue
		}
		if old := c.File.Old; old != nil {
			entries[old.Path] = old.base
		}
		wanted[c.File], p.Done = entries, append(p.Done, c)
	}
	for blocked := -1; blocked < len(p.Blocked); {
		blocked = len(p.Blocked)
		entries := map[string]snapshot.Entry{}
		for _, c := range p.Done {
			maps.Copy(entries, wanted[c.File])
		}
		paths := slices.Collect(maps.Keys(entries))
		if err := r.addFolders(entries, all); err != nil {
			return p, err
		}
		if p.Tree, err = r.vault.With(r.now, entries); err != nil {
			return p, err
		}
		got, err := r.vault.At(p.Tree, paths)
		if err != nil {
			return p, err
		}
		p.Done = slices.DeleteFunc(p.Done, func(c Choice) bool {
			for path, want := range wanted[c.File] {
				if leaf(got[path]) != want {
					p.Blocked = append(p.Blocked, c.File)
					return true
				}
			}
			return false
		})
	}
	return p, nil
}

func (r *Review) addFolders(entries map[string]snapshot.Entry, all bool) error {
	concerned := map[string]bool{}
	for p := range entries {
		for ; p != "."; p = path.Dir(p) {
			concerned[p] = true
		}
	}
	now, err := r.vault.At(r.now, slices.Collect(maps.Keys(r.folders)))
	for p, c := range r.folders {
		e, set := entries[p]
		untouched := now[p].Kind == c.To.Kind && now[p].Perm == c.To.Perm
		if (all || concerned[p]) && untouched && !e.IsLeaf() && (set || !c.To.IsLeaf()) && (set || !c.From.IsLeaf()) {
			if entries[p] = c.From; c.From.IsLeaf() {
				entries[p] = e
			}
		}
	}
	return err
}
