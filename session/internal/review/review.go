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
	// Older reports whether a file was last written before the span. It may be nil.
	Older func(path string) bool
}

// A Review is valid while its vault is open.
type Review struct {
	Files     []*File  // By path.
	Uncovered []string // Files that came into or dropped out of the snapshots, as when they were ignored, or that went while they were out.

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
		lost := slices.ContainsFunc(changes, isLost)
		for _, c := range changes {
			// What was left out may have been moved here, and could not be put back.
			moved := lost && c.From.Kind == snapshot.Absent && span.Older != nil && span.Older(c.Path)
			if err == nil {
				err = r.add(files, c, moved || span.Users != nil && span.Users(c.Path))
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
		f := files[path]
		if err := r.judgeStanding(f, present[path]); err != nil {
			return nil, err
		}
		if f.base != f.tip || f.mixed {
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

// isLost reports whether something is gone of which there is no copy.
func isLost(c snapshot.Change) bool {
	return c.From.Kind == snapshot.LeftOut && c.To.Kind == snapshot.Absent
}

func (r *Review) add(files map[string]*File, c snapshot.Change, users bool) error {
	if c.From.Kind == snapshot.LeftOut || c.To.Kind == snapshot.LeftOut {
		if c.From.IsLeaf() || c.To.IsLeaf() || isLost(c) {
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
	if from != f.tip {
		if err := r.judgeStanding(f, from); err != nil {
			return err
		}
	}
	f.steps = append(f.steps, step{from, to, f.base, f.tip, f.mixed, f.Users})
	if err := r.rebase(f, from); err != nil {
		return err
	}
	f.tip, f.Users = to, f.Users || users
	return nil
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
