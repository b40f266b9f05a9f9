package snapshot

import (
	"path"
	"slices"
)

// Taken is a snapshot, with what it has seen of the files that git ignores or that are too large.
type Taken struct {
	Tree    ID
	Pinned  []string         // Those that it holds all the same.
	leftOut map[string]stamp // The rest, in the folders that it has read.
}

// RewrittenSince returns, sorted, the files that both snapshots left out, and that changed in between.
func (t Taken) RewrittenSince(earlier Taken) (paths []string) {
	for p, now := range t.leftOut {
		if was, ok := earlier.leftOut[p]; ok && (was.Size != now.Size || was.Modified != now.Modified) {
			paths = append(paths, p)
		}
	}
	slices.Sort(paths)
	return paths
}

func (s *scan) pin(paths []string) {
	s.pinned, s.taken.leftOut = map[string]bool{}, map[string]stamp{}
	for _, p := range paths {
		for dir := path.Dir(p); dir != "." && !s.pinned[dir]; dir = path.Dir(dir) {
			s.pinned[dir] = false
		}
		s.pinned[p] = true
	}
}

// holdsAnyway reports whether a file that is ignored or too large goes into the snapshot.
func (s *scan) holdsAnyway(p string, it *item) bool {
	if s.pinned[p] && it.stamp.Size <= s.limits.NewBytes/4 {
		s.taken.Pinned = append(s.taken.Pinned, p)
		return true
	}
	s.taken.leftOut[p] = it.stamp
	return false
}
