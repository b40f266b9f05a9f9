// Package catalog knows the sessions in the agents' own files, and keeps the
// search index in step with those and with the store's own.
//
// Looking at files is quick, and is done by whoever asks. Reading them whole,
// for the index and for kept copies, is left to one worker. In the store it has:
//
//	index/   a cache, which may be deleted at any time
//	kept/    packed copies of the files that their agents will delete
//	deleted  the ids of the agents' sessions that the user has deleted here
package catalog

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// A Store holds our own sessions. The catalog holds no lock while it calls one.
type Store interface {
	// LoadAll has [Catalog.Own] called for every session.
	LoadAll()
	// Entries returns a session's events after a seq.
	Entries(id string, after int64) iter.Seq2[transcript.Entry, error]
	// Model returns the model that a session works with, if the agent is its present one.
	Model(id, agent string) string
	// TakeIn is told that a file to which a session is bound has changed. If it
	// returns false, it is told again later.
	TakeIn(id string) bool
	// Changed is told of a native session that is new or has grown.
	Changed(Native)
}

// Settings say where a client's agents keep their history, and what to do with it.
type Settings struct {
	Roots   []rollout.Root
	Keep    bool     // Copy the files of roots that expire.
	Exclude []string // Folders whose sessions are neither indexed nor copied.
}

// Own is what the catalog must know of a session in the store.
type Own struct {
	ID        string
	Cwd       string
	LastSeq   int64
	NativeIDs []string // Their files are not sessions of their own.
}

// A Native is a session in an agent's own file. Its totals are zero until it has been indexed.
type Native struct {
	rollout.Header
	Path    string
	Kept    bool // The agent has deleted its file, and Path is our copy.
	Epoch   int
	LastSeq int64
	Totals  transcript.Totals
	Context transcript.Context
	Rewinds []transcript.Rewind
}

// A name tells a session of the store from an agent's file with the same id.
type name struct {
	ID  string
	Own bool
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	dir    string
	store  Store
	logger *zap.Logger
	ctx    context.Context // Ends with Close.
	cancel context.CancelFunc
	wake   chan struct{} // There is work.
	hurry  chan struct{} // Somebody waits for it.
	worker sync.WaitGroup

	looking sync.Mutex // Held by Look, and guards watcher. It comes before the store's locks.
	begun   bool
	watcher *watcher
	absent  map[string]bool  // The roots that did not exist at the last look.
	listed  map[string]stamp // How each database was when its sessions were last listed.

	writing sync.Mutex   // Held to change the index or a kept copy. It comes before indexing.
	purges  atomic.Int32 // How many wait for writing. The worker gives way to them.

	indexing sync.RWMutex // Held for writing to replace index.
	index    *index.Index // Nil while it cannot be opened.

	books   books
	edition atomic.Int64 // It rises whenever a session, or what the index has of it, may have changed.

	mu       sync.Mutex
	roots    map[string]rollout.Root // By folder.
	keep     bool
	exclude  []string
	stale    map[string]bool    // Files and folders to look at again.
	files    map[string]*file   // By path.
	holders  map[string][]*file // By session id, the one to read first.
	troubles map[string]error   // Why a path could not be read.
	own      map[string]*Own
	owners   map[string]string // Our ids by native id.
	deleted  map[string]bool
	doomed   map[string]bool  // Those whose delete has begun.
	records  map[name]*record // What the index has.
	ids      map[int64]string // The session that last had each key.
	rewrites map[string]rewrite
	pending  map[name]bool // What the index may be behind on. True if that is news to clients.
	round    round

	copied     map[string]stamp     // How each file was when its copy was last seen to.
	uncopiable map[string]time.Time // When that last failed.
	copiesDue  atomic.Bool          // Something has changed since the copies were seen to.
}

// Open returns the catalog of the store in dir. It reads no history until [Catalog.Include].
func Open(dir string, store Store, logger *zap.Logger) (*Catalog, error) {
	c := &Catalog{
		dir: dir, store: store, logger: logger, wake: make(chan struct{}, 1), hurry: make(chan struct{}, 1),
		absent: map[string]bool{}, listed: map[string]stamp{}, troubles: map[string]error{},
		roots: map[string]rollout.Root{}, stale: map[string]bool{}, files: map[string]*file{}, holders: map[string][]*file{},
		own: map[string]*Own{}, owners: map[string]string{}, doomed: map[string]bool{}, records: map[name]*record{}, ids: map[int64]string{}, rewrites: map[string]rewrite{}, pending: map[name]bool{},
		copied: map[string]stamp{}, uncopiable: map[string]time.Time{}, round: round{changed: make(chan struct{})},
	}
	if err := c.readDeleted(); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.worker.Go(c.work)
	return c, nil
}

// Close stops the worker, and waits for that.
func (c *Catalog) Close() {
	c.cancel()
	c.worker.Wait()
	c.looking.Lock()
	defer c.looking.Unlock()
	c.watcher.close()
	_ = c.setIndex(func() (*index.Index, error) { return nil, c.ctx.Err() })
}

// Include adds a client's roots to those that are followed, and takes up its other settings.
func (c *Catalog) Include(s Settings) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := c.keep != s.Keep || !slices.Equal(c.exclude, s.Exclude)
	if !slices.Equal(c.exclude, s.Exclude) {
		for dir := range c.roots { // A database may have been excluded, or let in again.
			c.stale[dir] = true
		}
	}
	c.keep, c.exclude = s.Keep, s.Exclude
	for _, root := range s.Roots {
		if c.roots[root.Dir] != root {
			c.roots[root.Dir], c.stale[root.Dir], changed = root, true, true
		}
	}
	if changed {
		clear(c.copied)
		c.reconsiderAll()
	}
}

func (c *Catalog) reconsiderAll() {
	for id := range c.own {
		c.reconsider(name{id, true}, false)
	}
	for id := range c.holders {
		c.reconsider(name{id, false}, false)
	}
	for n := range c.records {
		c.reconsider(n, false)
	}
	raise(c.wake)
}

// reconsider has the worker check a session against the index.
func (c *Catalog) reconsider(n name, news bool) {
	c.pending[n] = c.pending[n] || news
	c.edition.Add(1)
	c.copiesDue.Store(true)
	raise(c.wake)
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// Own notes a session of the store as it is now.
func (c *Catalog) Own(now Own) {
	c.mu.Lock()
	defer c.mu.Unlock()
	id := now.ID
	if _, known := c.own[id]; !known && len(c.holders[id]) > 0 {
		c.reconsider(name{id, false}, false)
	}
	for _, nativeID := range now.NativeIDs {
		if c.owners[nativeID] != id {
			c.owners[nativeID] = id
			c.reconsider(name{nativeID, false}, false)
		}
	}
	c.own[id] = &now
	c.reconsider(name{id, true}, false)
}

// Owner returns the session of the store that is bound to a native id, or "".
func (c *Catalog) Owner(nativeID string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.owners[nativeID]
}

// An Activity is when a session was last active, in milliseconds of Unix time.
type Activity struct {
	ID string
	At int64
}

// Activities returns that of every session that only an agent's file holds, in no order.
func (c *Catalog) Activities() []Activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := make([]Activity, 0, len(c.holders))
	for id, holders := range c.holders {
		if c.isNative(id) {
			all = append(all, Activity{id, lastActive(holders[0], c.records[name{id, false}]).UnixMilli()})
		}
	}
	return all
}

// lastActive goes by a file's record, which may be nil, unless the file has changed since.
func lastActive(f *file, r *record) time.Time {
	if r != nil && r.Indexed && r.Stamp == f.stamp {
		return r.Header.UpdatedAt
	}
	return f.header.UpdatedAt
}

// Subagents counts the sessions that only an agent's file holds, by their parents.
func (c *Catalog) Subagents() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[string]int{}
	for id, holders := range c.holders {
		if r := c.records[name{id, false}]; len(holders) == 0 || holders[0].header.ParentID == "" && (r == nil || r.Header.ParentID == "") {
			continue
		}
		if n, ok := c.native(id); ok && n.ParentID != "" {
			counts[n.ParentID]++
		}
	}
	return counts
}

// Lookup returns a session that only an agent's file holds.
func (c *Catalog) Lookup(id string) (Native, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.native(id)
}

func (c *Catalog) isNative(id string) bool {
	_, own := c.own[id]
	holders := c.holders[id]
	return len(holders) > 0 && !own && c.owners[id] == "" && !c.deleted[id] && !c.deleted[holders[0].header.ParentID]
}

func (c *Catalog) native(id string) (Native, bool) {
	if !c.isNative(id) {
		return Native{}, false
	}
	f := c.holders[id][0]
	n := Native{Header: f.header, Path: f.path, Kept: f.kept, Epoch: c.epoch(id)}
	if r := c.records[name{id, false}]; r != nil && r.Indexed { // Reading it whole has told more.
		n.Header, n.LastSeq, n.Totals, n.Context, n.Rewinds = r.Header, r.LastSeq, r.Totals, r.Context, r.Rewinds
		n.UpdatedAt = lastActive(f, r)
	}
	n.ParentID = c.parent(id, n.ParentID)
	return n, true
}

// Parent returns the session that stands for the parent that a session names, or "" if none is here.
func (c *Catalog) Parent(id, named string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.parent(id, named)
}

func (c *Catalog) parent(id, named string) string {
	parent := cmp.Or(c.owners[named], named)
	if _, own := c.own[parent]; !own && !c.isNative(parent) || parent == id {
		return ""
	}
	return parent
}

// Ignores reports whether the user has deleted an agent's session here, or has excluded its folder or its file.
func (c *Catalog) Ignores(nativeID string, paths ...string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.deleted[nativeID] || c.doomed[nativeID] || c.excluded(paths...)
}

// Excludes reports whether the user has excluded any of some folders or files from history.
func (c *Catalog) Excludes(paths ...string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.excluded(paths...)
}

func (c *Catalog) excluded(paths ...string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return project.Within(path, c.exclude...) })
}

// A rewrite is the latest time that a file was found not to extend what had been read from it.
type rewrite struct {
	epoch int
	stamp stamp
}

func (c *Catalog) epoch(id string) int { return max(1, c.rewrites[id].epoch) }

// Rewritten begins a new epoch of a native session and returns it, unless the
// file, as it is now, has already begun one.
func (c *Catalog) Rewritten(id, path string) int {
	now, _ := rollout.Stat(path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rewrites[id].stamp != now {
		c.rewrites[id] = rewrite{c.epoch(id) + 1, now}
		c.reconsider(name{id, false}, false) // The index is what remembers an epoch.
	}
	return c.epoch(id)
}

// Quiet is how long a file must have had no new record before its open turn counts as over.
const Quiet = 30 * time.Second

// Abandoned reports whether a session's file has been [Quiet].
func Abandoned(h rollout.Header) bool { return time.Since(h.UpdatedAt).Abs() >= Quiet }
