// Package review finds what some turns changed, hunk by hunk, and how to take
// that back without losing what anyone has done since.
//
// Each file has three versions: its base before the turns, its tip after them,
// and the one that is there now.
package review

import (
	"maps"
	"slices"

	"github.com/threadls/threadls/session/internal/snapshot"
)

// A Span is a stretch of work between two snapshots.
type Span struct {
	From, To snapshot.ID
	// Users reports whether the user may have changed a file meanwhile. It may be nil.
	Users func(path string) bool
}

// A Review is valid while its vault is open.
type Review struct {
	Files     []*File  // By path.
	Uncovered []string // Files that came into or dropped out of the snapshots, as when they were ignored.

	vault    *snapshot.Vault
	now      snapshot.ID
	reverted map[string]bool
	folders  map[string]snapshot.Change
}

// New compares spans, which are in order, with a snapshot of now. reverted has
// the ids of the hunks that are known to have been taken back.
func New(vault *snapshot.Vault, spans []Span, now snapshot.ID, reverted map[string]bool) (*Review, error) {
	r := &Review{vault: vault, now: now, reverted: reverted, folders: map[string]snapshot.Change{}}
	files := map[string]*File{}
	for _, span := range spans {
		changes, err := vault.Diff(span.From, span.To)
		for _, c := range changes {
			if err == nil {
				err = r.add(files, span, c)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	paths := slices.Sorted(maps.Keys(files))
	present, err := vault.At(now, paths)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if f := files[path]; f.base != f.tip || f.mixed {
			if err := r.judge(f, present[path]); err != nil {
				return nil, err
			}
			r.Files = append(r.Files, f)
		}
	}
	slices.Sort(r.Uncovered)
	r.Uncovered = slices.Compact(r.Uncovered)
	r.findRenames()
	return r, nil
}

// leaf treats a folder as no file.
func leaf(e snapshot.Entry) snapshot.Entry {
	if e.Kind == snapshot.Folder {
		return snapshot.Entry{}
	}
	return e
}

func (r *Review) add(files map[string]*File, span Span, c snapshot.Change) error {
	if c.From.Kind == snapshot.LeftOut || c.To.Kind == snapshot.LeftOut {
		if c.From.IsLeaf() || c.To.IsLeaf() {
			r.Uncovered = append(r.Uncovered, c.Path)
		}
		return nil
	}
	if c.From.Kind == snapshot.Folder || c.To.Kind == snapshot.Folder {
		whole := c
		if earlier, ok := r.folders[c.Path]; ok && earlier.To.Kind == c.From.Kind {
			whole.From = earlier.From
		}
		r.folders[c.Path] = whole
	}
	from, to := leaf(c.From), leaf(c.To)
	if from == to {
		return nil
	}
	f := files[c.Path]
	if f == nil {
		f = &File{Path: c.Path, first: from, base: from, tip: from}
		files[c.Path] = f
	}
	if err := r.rebase(f, from); err != nil {
		return err
	}
	f.tip, f.Users = to, f.Users || span.Users != nil && span.Users(c.Path)
	return nil
}

// rebase moves what was done to a file between two spans into its base.
func (r *Review) rebase(f *File, between snapshot.Entry) error {
	if between == f.tip {
		return nil
	}
	if err := r.judge(f, between); err != nil {
		return err
	}
	f.mixed = f.mixed || slices.ContainsFunc(f.Hunks, func(h *Hunk) bool { return h.State == Conflict })
	var err error
	f.base, err = r.without(f, func(*Hunk) bool { return true })
	return err
}

// findRenames joins a deleted and an added file that are alike.
func (r *Review) findRenames() {
	const mostPairs = 2500
	var added, deleted []*File
	for _, f := range r.Files {
		if f.Status() == Added && f.Hunks[0].State != Conflict {
			added = append(added, f)
		} else if f.Status() == Deleted && f.Hunks[0].State != Conflict {
			deleted = append(deleted, f)
		}
	}
	byContent := map[snapshot.ID][]*File{}
	for _, f := range deleted {
		byContent[f.base.ID] = append(byContent[f.base.ID], f)
	}
	for _, f := range added {
		candidates := byContent[f.tip.ID]
		if len(added)*len(deleted) <= mostPairs {
			candidates = slices.Concat(candidates, deleted)
		}
		for _, old := range candidates {
			if old.renamed || old.Hunks[0].State != f.Hunks[0].State || old.Users || f.Users || old.mixed || f.mixed {
				continue
			}
			if len(f.tipLines) > 0 && (old.base.ID == f.tip.ID || !f.Binary && alike(old.baseLines, f.tipLines)) {
				old.renamed, f.Old = true, old
				f.Hunks[0].Diff = describe(old.baseLines, diff(old.baseLines, f.tipLines), f.Binary)
				break
			}
		}
	}
	r.Files = slices.DeleteFunc(r.Files, func(f *File) bool { return f.renamed })
}
