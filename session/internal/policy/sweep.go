package policy

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/session/internal/shell"
)

// A sweep is the files under some folders that a command goes through.
type sweep struct {
	roots       []string         // As the command spells them.
	depth       int              // The most levels under a root, or 0 for all.
	follows     bool             // It follows links, to files and to folders.
	opensLinks  bool             // It follows those to files.
	ignores     bool             // The walk is to read ignore files, for [entry.ignored].
	unlessPiped bool             // With a pipe for its input, it reads that instead.
	skips       func(entry) bool // It does not open that file or folder. Nil skips nothing.
}

// A folder is one that a walk has come to.
type folder struct {
	path     string // With no link in it.
	shown    string // As the command would print it.
	depth    int
	wanted   bool // All that is in it is what the walk looks for.
	ignoring ignoring
}

// An entry is something in a folder.
type entry struct {
	in            *folder
	name          string
	isDir, isLink bool
}

func (e entry) path() string  { return filepath.Join(e.in.path, e.name) }
func (e entry) shown() string { return strings.TrimSuffix(e.in.shown, "/") + "/" + e.name }
func (e entry) hidden() bool  { return e.name[0] == '.' }

// A quarry is what a walk looks for. Its paths are absolute.
type quarry struct {
	mayName  func(name string) bool // A quick test, which is true wherever is would be in a folder that is not wanted.
	is       func(path string) bool
	mayLieIn func(dir string) bool
}

// The agent waits for Decide, so all the walks and questions to git of one check share these bounds.
const (
	mostEntries = 500_000
	patience    = 5 * time.Second
)

// A budget is what is left of them.
type budget struct {
	entries  int
	deadline time.Time
}

func newBudget() *budget { return &budget{mostEntries, time.Now().Add(patience)} }

var errTooMuch = errors.New("too many files to check")

// find returns the first of the quarry's files that a sweep from a folder would open, nearest first.
func (p Policy) find(s *sweep, dir string, q quarry, left *budget) (string, error) {
	var queue []*folder
	seen := map[string]bool{}
	push := func(f *folder) {
		if !seen[f.path] && (s.depth == 0 || f.depth < s.depth) && (s.follows || s.opensLinks || q.mayLieIn(f.path)) {
			queue = append(queue, f)
			if s.follows {
				seen[f.path] = true
			}
		}
	}
	dir = strings.ReplaceAll(dir, shell.Unknown, "")
	for _, root := range s.roots {
		if !shell.Known(root) || root == "{}" {
			root = "."
		}
		if path := p.join(dir, root); isDir(path) {
			f := &folder{path: resolve(path), shown: root, wanted: q.is(path)}
			if s.ignores {
				f.ignoring = ignoringAbove(f.path)
			}
			push(f)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		in := queue[0]
		entries, err := left.list(in.path)
		if err != nil {
			return "", err
		}
		if s.ignores {
			in.ignoring = in.ignoring.enter(in.path, func(name string) bool {
				return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
			})
		}
		for _, found := range entries {
			e := entry{in: in, name: found.Name(), isDir: found.IsDir(), isLink: found.Type()&fs.ModeSymlink != 0}
			if e.isLink && !s.follows && !s.opensLinks {
				continue
			}
			wanted := in.wanted || (e.isLink || q.mayName(e.name)) && q.is(e.path())
			if !wanted && !e.isDir && !e.isLink {
				continue
			}
			path := e.path()
			if e.isLink {
				left.entries -= 20 // What it costs to resolve.
				if path, e.isDir = resolve(path), isDir(path); e.isDir && !s.follows {
					continue
				}
			}
			switch {
			case s.skips != nil && s.skips(e):
			case e.isDir:
				push(&folder{path: path, shown: e.shown(), depth: in.depth + 1, wanted: wanted, ignoring: in.ignoring})
			case wanted:
				return e.path(), nil
			}
		}
	}
	return "", nil
}

// list returns a folder's entries, unsorted. What it may not read, the command may not either.
func (b *budget) list(dir string) (entries []fs.DirEntry, err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, nil
	}
	defer f.Close()
	for {
		more, err := f.ReadDir(4096)
		if b.entries -= len(more); b.entries < 0 || time.Now().After(b.deadline) {
			return nil, errTooMuch
		}
		if entries = append(entries, more...); err != nil {
			return entries, nil
		}
	}
}
