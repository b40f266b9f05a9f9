package catalog

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/project"
)

type stamp = rollout.Stamp

// A file is one look at a path, which may be that of a session in a database. It never changes.
type file struct {
	path   string
	root   string
	kept   bool
	stamp  stamp
	header rollout.Header // Its id is empty if the file holds no session.
}

// precedence orders the files of one session: a revert in Codex leaves the older ones behind.
func precedence(a, b *file) int {
	if a.kept != b.kept {
		return map[bool]int{false: -1, true: 1}[a.kept]
	} else if a.header.Partial != b.header.Partial {
		return map[bool]int{false: -1, true: 1}[a.header.Partial]
	}
	return cmp.Or(b.header.UpdatedAt.Compare(a.header.UpdatedAt), cmp.Compare(filepath.Base(b.path), filepath.Base(a.path)), cmp.Compare(a.path, b.path))
}

func isPacked(path string) bool { return strings.HasSuffix(path, packed) }

// Moved returns where a session's file is now that it has been moved, packed or unpacked, or "".
func (c *Catalog) Moved(id, from string) string {
	plain := func(path string) string { return strings.TrimSuffix(filepath.Base(path), packed) }
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.holders[id] {
		if !f.kept && plain(f.path) == plain(from) {
			return f.path
		}
	}
	return ""
}

// FileOf returns where an agent keeps the whole of a conversation, as of the last look, or "".
func (c *Catalog) FileOf(nativeID string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if holders := c.holders[nativeID]; len(holders) > 0 && !holders[0].kept && !holders[0].header.Partial {
		return holders[0].path
	}
	return ""
}

// Look returns once the catalog knows the files as they were when it was called.
func (c *Catalog) Look() {
	c.looking.Lock()
	defer c.looking.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	first := !c.begun
	if c.begun = true; first {
		c.begin()
	}
	for again := false; ; again = true {
		c.mu.Lock()
		for root := range c.roots {
			if !again && !c.watcher.follows(root) {
				_, err := os.Stat(root)
				if err == nil || !c.absent[root] {
					c.stale[root] = true
				}
				c.absent[root] = err != nil
			}
		}
		stale := slices.Sorted(maps.Keys(c.stale))
		clear(c.stale)
		c.mu.Unlock()
		// A kept copy counts only once its original is known to be gone.
		slices.SortStableFunc(stale, func(a, b string) int { return cmp.Compare(c.rank(a), c.rank(b)) })
		lost := false
		for _, path := range stale {
			lost = c.lookAt(path, !first) || lost
		}
		if !lost || again {
			return
		}
	}
}

func (c *Catalog) rank(path string) int {
	if project.Within(path, c.keptDir()) {
		return 1
	}
	return 0
}

// begin takes what the index remembers, so that unchanged files need not be opened.
func (c *Catalog) begin() {
	c.store.LoadAll()
	c.watcher = newWatcher(c.touch, c.logger)
	records := c.openIndex()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range records {
		if own := c.own[r.Name.ID]; own != nil {
			r.Name.ID = own.ID // So that the id is in memory once.
		}
		if c.records[r.Name], c.ids[r.Key] = r, r.Name.ID; r.Name.Own {
			continue
		}
		if r.Epoch > c.epoch(r.Name.ID) {
			c.rewrites[r.Name.ID] = rewrite{epoch: r.Epoch}
		}
		f := &file{r.Path, r.Root, r.Root == c.keptDir(), r.Stamp, r.Header}
		c.put(f.path, f)
		if _, known := c.roots[f.root]; !known && !f.kept { // Another client's.
			c.roots[f.root], c.stale[f.root] = rollout.Root{Agent: f.header.Agent, Dir: f.root}, true
		}
	}
	c.stale[c.keptDir()] = true
	c.reconsiderAll()
}

// touch notes a path that may have changed, or with "" that any may have.
func (c *Catalog) touch(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer raise(c.wake)
	switch path = rollout.Written(path); {
	case path == "":
		for n, r := range c.records {
			if r.isDue() {
				c.reconsider(n, true)
			}
		}
		for root := range c.roots {
			c.stale[root] = true
		}
		c.stale[c.keptDir()] = true
		c.copiesDue.Store(true) // Some only wait for time to pass.
	case c.files[path] != nil || c.roots[path].Dir != "":
		c.stale[path] = true
	default:
		c.stale[filepath.Dir(path)] = true
	}
}

// lookAt brings a file, or all in a folder or a database, up to date. It reports whether any has gone, or been emptied.
func (c *Catalog) lookAt(path string, news bool) (lost bool) {
	root, isFile := c.rootOf(path)
	if root == "" {
		return false
	}
	kept := root == c.keptDir()
	var found map[string]stamp
	if now, err := rollout.DatabaseStamp(root); err == nil {
		if found = c.list(root, now); found == nil {
			return false
		}
		path, isFile = root, false
	} else if delete(c.listed, root); isFile {
		found = stamps(path)
	} else {
		found = stamps(c.find(path, kept)...)
	}
	known := c.under(path, isFile)
	var changed []*file
	for path, now := range found {
		if known[path] == nil || known[path].stamp != now {
			changed = append(changed, &file{path: path, root: root, kept: kept, stamp: now})
		}
		delete(known, path)
	}
	failures := c.describe(changed)

	c.mu.Lock()
	defer c.mu.Unlock()
	for path := range known {
		c.put(path, nil)
		c.stale[filepath.Dir(path)] = true // It may have been packed, with a plain file as the only one known.
		c.stale[filepath.Dir(c.copyOf(path))] = true
	}
	lost = len(known) > 0
	c.forgetTroubles(path, found)
	for i, f := range changed {
		// Its agent may be in the middle of writing it, so what was read before still counts.
		if c.noteTrouble(f.path, failures[i]) && c.files[f.path] != nil {
			continue
		}
		if old := c.files[f.path]; old != nil && old.header.ID != "" && f.header.ID == "" {
			c.stale[filepath.Dir(c.copyOf(f.path))], lost = true, true
		}
		if c.put(f.path, f); f.header.ID != "" {
			c.reconsider(name{f.header.ID, false}, news)
		}
	}
	return lost
}

func stamps(paths ...string) map[string]stamp {
	found := make(map[string]stamp, len(paths))
	for _, path := range paths {
		if now, err := rollout.Stat(path); err == nil {
			found[path] = now
		}
	}
	return found
}

// rootOf returns the root that holds a path, or "", and whether the path is a known file.
func (c *Catalog) rootOf(path string) (root string, isFile bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.files[path]; f != nil {
		return f.root, true
	}
	for _, dir := range append(slices.Collect(maps.Keys(c.roots)), c.keptDir()) {
		if project.Within(path, dir) && len(dir) > len(root) {
			root = dir
		}
	}
	return root, false
}

// under returns the known files at or below a path.
func (c *Catalog) under(path string, isFile bool) map[string]*file {
	c.mu.Lock()
	defer c.mu.Unlock()
	if isFile {
		return map[string]*file{path: c.files[path]}
	}
	known := map[string]*file{}
	for _, f := range c.files {
		if project.Within(f.path, path) {
			known[f.path] = f
		}
	}
	return known
}

// list returns the sessions in a database, or nil if they are as at the last look or cannot be read. An excluded one is not opened, and has none.
func (c *Catalog) list(database string, now stamp) map[string]stamp {
	const commitTime = 2 * time.Second // SQLite writes a commit to its log before it lets readers see it.
	if c.Excludes(database) {
		delete(c.listed, database)
		return map[string]stamp{}
	} else if c.listed[database] == now {
		return nil
	}
	c.watcher.add([]string{filepath.Dir(database)})
	atRest := time.Since(time.Unix(0, now.ModTime)) > commitTime
	sessions, err := rollout.Sessions(database)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.noteTrouble(database, err); err != nil {
		return nil
	} else if atRest {
		c.listed[database] = now
	}
	return sessions
}

// find returns the files in a folder that may hold a session, and watches for more.
func (c *Catalog) find(dir string, kept bool) []string {
	paths, dirs := rollout.Find(dir)
	if !kept {
		if c.watcher.add(dirs) { // A file may have come before its folder was watched.
			return c.find(dir, kept)
		}
		return paths
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	shadowed := map[string]bool{}
	for _, f := range c.files {
		if !f.kept && f.header.ID != "" && len(paths) > 0 {
			shadowed[c.copyOf(f.path)] = true
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return shadowed[path] })
}

// describe fills in the headers, and returns each file's error.
func (c *Catalog) describe(files []*file) []error {
	var describing sync.WaitGroup
	failures, workers := make([]error, len(files)), min(runtime.GOMAXPROCS(0), 4, len(files))
	for first := range workers {
		describing.Go(func() {
			for i := first; i < len(files) && c.ctx.Err() == nil; i += workers {
				files[i].header, failures[i] = rollout.Describe(files[i].path)
			}
		})
	}
	describing.Wait()
	return failures
}

// put replaces what is known of a path, or with nil forgets it.
func (c *Catalog) put(path string, f *file) {
	if old := c.files[path]; old != nil && old.header.ID != "" {
		id := old.header.ID
		if c.holders[id] = slices.DeleteFunc(c.holders[id], func(f *file) bool { return f == old }); len(c.holders[id]) == 0 {
			delete(c.holders, id)
		}
		c.reconsider(name{id, false}, false)
	}
	if f == nil {
		delete(c.files, path)
		return
	}
	if c.files[path] = f; f.header.ID != "" {
		c.holders[f.header.ID] = append(c.holders[f.header.ID], f)
		slices.SortFunc(c.holders[f.header.ID], precedence)
	}
}
