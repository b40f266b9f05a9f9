package catalog

import (
	"errors"
	"os"

	"github.com/threadls/threadls/session/internal/index"
)

// errGaveWay ends a transaction of the worker's for which a purge would have had to wait.
var errGaveWay = errors.New("indexing gave way to a delete")

// purge removes all that is left of deleted sessions. It goes by what there
// is, not by one session, and so also finishes a purge that was cut off.
func (c *Catalog) purge() (err error) {
	c.purges.Add(1)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.purges.Add(-1)
	defer raise(c.wake) // For what it has left undone.

	copies, jobs := c.remains()
	for _, path := range copies {
		err = errors.Join(err, c.removeCopy(path))
	}
	if failure := c.purgeIndex(jobs); failure != nil { // Removing it works even on a full disk.
		c.dropIndex(failure)
		err = errors.Join(err, os.RemoveAll(c.indexDir()))
	}
	return err
}

// remains returns the copies that deleted sessions may have, and by shard the jobs that remove them from the index.
func (c *Catalog) remains() (copies []string, jobs map[int][]job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.deleted {
		for _, f := range c.holders[id] {
			if f.kept {
				copies = append(copies, f.path)
			} else {
				copies = append(copies, c.copyOf(f.path))
			}
		}
	}
	jobs = map[int][]job{}
	for n, r := range c.records {
		if r.Void || c.jobFor(n).want == nil {
			shard := index.ShardOf(r.Key)
			jobs[shard] = append(jobs[shard], job{old: r})
		}
	}
	return copies, jobs
}

func (c *Catalog) purgeIndex(shards map[int][]job) (err error) {
	c.indexing.RLock()
	defer c.indexing.RUnlock()
	if c.index == nil {
		return errors.New("it is not open")
	}
	for shard, jobs := range shards {
		w := c.index.Begin(shard)
		for _, j := range jobs {
			w.Remove(j.key())
		}
		if err := c.commit(w, jobs); err != nil {
			return err
		}
	}
	for more := true; more && err == nil; {
		more, err = c.index.Scrub()
	}
	return err
}

// scrubIndex clears away sessions that left the index without a delete, as when a
// file is rewritten or excluded, so that the next delete has only its own shard to do.
func (c *Catalog) scrubIndex() {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.indexing.RLock()
	defer c.indexing.RUnlock()
	var err error // A delete meets it again, and deals with it.
	for more := c.index != nil; more && err == nil && !c.isCalledAway(); {
		more, err = c.index.Scrub()
	}
}
