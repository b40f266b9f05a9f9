package catalog

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/transcript"
)

// A record is what the index holds of a session. One that is in the map of records never changes.
type record struct {
	Name        name
	Key         int64 `json:"-"`
	Indexed     bool  // Otherwise it only notes how a bound file was when it was last taken in.
	Void        bool  `json:"-"` // Its session was deleted, so one with the same id is another.
	LastSeq     int64
	Trail       *trail `json:",omitzero"`
	*fileRecord        // For a session of the store it is noFile, since there may be very many.
}

// A fileRecord is how an agent's file was when it was read.
type fileRecord struct {
	Root, Path string
	Stamp      stamp
	Epoch      int
	Due        time.Time `json:",omitzero"` // As in [rollout.Checkpoint].
	Header     rollout.Header
	Totals     transcript.Totals
	Context    transcript.Context
	Rewinds    []transcript.Rewind `json:",omitempty"`
}

var noFile = new(fileRecord)

func (r *fileRecord) isDue() bool { return !r.Due.IsZero() && time.Now().After(r.Due) }

// A job brings the index up to date with one session.
type job struct {
	old   *record // Nil if the index has nothing.
	want  *record // Nil if it is to have nothing.
	owner string  // The session that is bound to the file.
	news  bool
}

// perEvent is about how many bytes an event of our own has.
const perEvent = 1 << 10

// size estimates the bytes of history that a record stands for.
func (r *record) size() int64 {
	switch {
	case !r.Indexed:
		return 0
	case r.Name.Own:
		return r.LastSeq * perEvent
	}
	return r.Stamp.Size
}

// size estimates the bytes to read.
func (j job) size() int64 {
	old := cmp.Or(j.old, &record{fileRecord: noFile})
	if j.want == nil || !j.want.Indexed {
		return 0
	}
	return max(0, j.want.Stamp.Size-old.Stamp.Size, (j.want.LastSeq-old.LastSeq)*perEvent)
}

// plan turns what is pending into each shard's jobs, in the order of their keys. New
// sessions get theirs newest first, so that those are searchable soonest.
func (c *Catalog) plan() (shards map[int][]job, size int64) {
	var jobs []job
	c.mu.Lock()
	defer c.mu.Unlock()
	for n, news := range c.pending {
		if j := c.jobFor(n); !j.isDone() {
			j.news = news
			jobs = append(jobs, j)
		}
	}
	c.pending = map[name]bool{} // Clearing would keep its room, which at the start is for every session.
	order := func(j job) (key, age int64) {
		if j.old != nil {
			return j.old.Key, 0
		} else if j.want.Name.Own {
			return math.MaxInt64, math.MinInt64
		}
		return math.MaxInt64, -j.want.Header.UpdatedAt.Unix()
	}
	slices.SortFunc(jobs, func(a, b job) int {
		aKey, aAge := order(a)
		bKey, bAge := order(b)
		return cmp.Or(cmp.Compare(aKey, bKey), cmp.Compare(aAge, bAge))
	})
	var room allotter
	if len(jobs) > 0 && jobs[len(jobs)-1].old == nil {
		room.survey(c.records)
	}
	shards = map[int][]job{}
	for _, j := range jobs {
		if j.old == nil {
			j.want.Key = room.allot(j.size())
		} else if j.want != nil {
			j.want.Key = j.old.Key
		}
		shard := index.ShardOf(j.key())
		shards[shard], size = append(shards[shard], j), size+j.size()
	}
	return shards, size
}

func (c *Catalog) jobFor(n name) job {
	j := job{old: c.records[n]}
	if own, ok := c.own[n.ID]; n.Own && ok && !c.excluded(own.Cwd) {
		j.want = &record{Name: n, Indexed: true, LastSeq: own.LastSeq, fileRecord: noFile}
	}
	if n.Own || len(c.holders[n.ID]) == 0 {
		return j
	}
	f := c.holders[n.ID][0]
	if c.excluded(f.header.Cwd, f.path) { // Its new turns are not copied to its owner either.
		return j
	}
	j.owner = c.owners[n.ID]
	if indexed := c.isNative(n.ID); indexed || j.owner != "" {
		j.want = &record{Name: n, Indexed: indexed, fileRecord: &fileRecord{Root: f.root, Path: f.path, Stamp: f.stamp, Epoch: c.epoch(n.ID), Header: f.header}}
	}
	return j
}

func (j job) isDone() bool {
	switch old, want := j.old, j.want; {
	case old == nil || want == nil:
		return old == want
	case old.Void || old.Indexed != want.Indexed:
		return false
	case want.Name.Own:
		return old.LastSeq == want.LastSeq
	default:
		return old.Path == want.Path && old.Stamp == want.Stamp && old.Epoch == want.Epoch && !old.isDue()
	}
}

// extends reports whether what the index has of the session can stay.
func (j job) extends() bool {
	old, want := j.old, j.want
	return old != nil && want != nil && !old.Void && old.Indexed && want.Indexed && (!want.Name.Own || old.LastSeq <= want.LastSeq)
}

func (j job) name() name { return cmp.Or(j.want, j.old).Name }
func (j job) key() int64 { return cmp.Or(j.want, j.old).Key }
