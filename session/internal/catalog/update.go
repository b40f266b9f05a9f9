package catalog

import (
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/index"
)

func (c *Catalog) indexDir() string { return filepath.Join(c.dir, "index") }

func (c *Catalog) setIndex(open func() (*index.Index, error)) (err error) {
	c.indexing.Lock()
	defer c.indexing.Unlock()
	if c.index != nil {
		c.index.Close()
	}
	c.index, err = open()
	return err
}

// openIndex returns what the index has. If it cannot be read, the first round builds another.
func (c *Catalog) openIndex() (records []*record) {
	_ = c.setIndex(func() (*index.Index, error) {
		x, err := index.Open(c.indexDir())
		if err != nil {
			return nil, err
		}
		stored, err := x.Records()
		for key, data := range stored {
			records = append(records, &record{Key: key})
			err = errors.Join(err, jsonx.Unmarshal(data, records[len(records)-1]))
		}
		if err != nil {
			x.Close()
			records = nil
			return nil, err
		}
		return x, nil
	})
	return records
}

// dropIndex has the next round build the index anew.
func (c *Catalog) dropIndex(damage error) {
	c.logger.Warn("the index is damaged, and is built anew", zap.Error(damage))
	_ = c.setIndex(func() (*index.Index, error) { return nil, damage })
}

// updateIndex does all that is pending, and returns about how many bytes that read.
func (c *Catalog) updateIndex() (size int64, err error) {
	if size, err = c.tryUpdate(); index.Damaged(err) {
		c.dropIndex(err)
		size, err = c.tryUpdate()
	}
	return size, err
}

func (c *Catalog) tryUpdate() (size int64, err error) {
	c.indexing.RLock()
	defer c.indexing.RUnlock()
	if c.index == nil {
		c.mu.Lock()
		clear(c.records)
		c.mu.Unlock()
		c.indexing.RUnlock()
		err := c.setIndex(func() (*index.Index, error) { return index.Reset(c.indexDir()) })
		if c.indexing.RLock(); c.index == nil {
			return 0, fmt.Errorf("cannot make the search index: %w", err)
		}
		c.mu.Lock()
		c.reconsiderAll()
		c.mu.Unlock()
	}
	jobs := c.plan()
	for _, j := range jobs {
		size += j.size()
	}
	if size >= notable {
		c.updateRound(func(r *round) { r.progress = Progress{Total: size} })
		defer c.index.Rest()
	}
	if err = c.run(jobs); err != nil {
		c.postpone(jobs...)
	}
	return size, err
}

// postpone leaves jobs for the next round, without causing one.
func (c *Catalog) postpone(jobs ...job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, j := range jobs {
		c.pending[j.name()] = c.pending[j.name()] || j.news
	}
}

// A piece is part of a job, read and ready to be written.
type piece struct {
	job        job
	restart    bool // What the index has of the session goes first.
	documents  []index.Document
	last       bool
	checkpoint []byte
}

// run reads on one goroutine while it writes on another.
func (c *Catalog) run(jobs []job) error {
	pieces, failed := make(chan piece, 8), make(chan struct{})
	var reading sync.WaitGroup
	reading.Go(func() {
		defer close(pieces)
		r := reader{catalog: c, pieces: pieces, failed: failed}
		for _, j := range jobs {
			if r.read(j) != nil {
				return
			}
		}
	})
	err := c.write(pieces)
	close(failed)
	reading.Wait()
	return errors.Join(err, c.ctx.Err())
}

// write commits whole sessions only, so that each matches its checkpoint.
func (c *Catalog) write(pieces <-chan piece) error {
	const perTransaction = 24 << 20
	var w *index.Writer
	var done []job
	written, whole := 0, true
	for p := range pieces {
		if w == nil {
			w, done, written = c.index.Begin(), nil, 0
		}
		key := p.job.key()
		if p.restart {
			w.Remove(key)
		}
		for _, d := range p.documents {
			w.Add(key, d)
			written += d.Size()
		}
		if whole = p.last; !whole {
			continue
		}
		if p.job.want != nil {
			w.Save(key, jsonx.MustMarshal(p.job.want), p.checkpoint)
		}
		c.updateRound(func(r *round) { r.progress.Done = min(r.progress.Total, r.progress.Done+p.job.size()) })
		if done = append(done, p.job); written >= perTransaction {
			if err := c.commit(w, done); err != nil {
				return err
			}
			w = nil
		}
	}
	if w != nil && !whole {
		w.Abandon()
	} else if w != nil {
		return c.commit(w, done)
	}
	return nil
}

func (c *Catalog) commit(w *index.Writer, jobs []job) error {
	if err := w.Commit(); err != nil {
		return err
	}
	var news []Native
	c.mu.Lock()
	for _, j := range jobs {
		if now := c.records[j.name()]; j.want == nil {
			delete(c.records, j.name())
		} else {
			j.want.Void = now != j.old // It was deleted meanwhile.
			c.records[j.name()] = j.want
		}
		if n, ok := c.native(j.name().ID); ok && j.news {
			news = append(news, n)
		}
	}
	c.mu.Unlock()
	for _, n := range news {
		c.store.Changed(n)
	}
	return nil
}
