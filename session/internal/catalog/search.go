package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// A Request says what to search for.
type Request struct {
	Query        index.Query
	Since, Until time.Time // Either may be zero.
	File         string    // If set, only in sessions that touched it.
	Redact       bool      // Excerpts are to have no secrets.
}

// A Hit is an event that matches.
type Hit struct {
	Seq     int64
	At      time.Time
	Kind    wire.HitKind
	Excerpt func() string // It reads the event again. Those of several hits may run at once.
}

// Results are the matches of a request, to be read a session at a time.
type Results struct {
	// IDs are the sessions that may have a match. If it is nil, any may.
	IDs []string
	// Incomplete says that some history has yet to be indexed.
	Incomplete bool

	ctx         context.Context
	catalog     *Catalog
	query       index.Query
	hideSecrets bool
	search      *index.Search
	touching    map[int64]bool // Nil without a file.
}

// Search passes read the results of a request, which are valid until it
// returns. It waits for recent changes to be indexed, but not for a long round.
// read is called again if the index turns out damaged.
func (c *Catalog) Search(ctx context.Context, request Request, read func(*Results) error) error {
	err := c.search(ctx, request, read)
	if index.Damaged(err) {
		c.dropIndex(err)
		err = c.search(ctx, request, read)
	}
	return err
}

func (c *Catalog) search(ctx context.Context, request Request, read func(*Results) error) (err error) {
	failure := c.awaitRound(ctx, true)
	progress, _ := c.Progress()
	c.indexing.RLock()
	defer c.indexing.RUnlock()
	if c.index == nil {
		return cmp.Or(failure, errors.New("the search index is being built anew; try again"))
	}
	r := &Results{Incomplete: failure != nil || progress.Total > 0, ctx: ctx, catalog: c, query: request.Query, hideSecrets: request.Redact}
	if r.search, err = c.index.Search(ctx, request.Query, request.Since, request.Until); err != nil {
		return err
	}
	if request.File != "" {
		if r.touching, err = c.index.Touching(ctx, request.File); err != nil {
			return err
		}
	}
	if keys, known := r.search.Keys(); known {
		r.IDs = []string{}
		c.mu.Lock()
		for key := range keys {
			if id, ok := c.ids[key]; ok {
				r.IDs = append(r.IDs, id)
			}
		}
		c.mu.Unlock()
		slices.Sort(r.IDs) // A session that is being adopted has two keys.
		r.IDs = slices.Compact(r.IDs)
	}
	return read(r)
}

// Touching returns the sessions whose calls have named any of some files. Like a search, it does not wait for a long round.
func (c *Catalog) Touching(ctx context.Context, paths []string) (ids []string, err error) {
	failure := c.awaitRound(ctx, true)
	c.indexing.RLock()
	defer c.indexing.RUnlock()
	if c.index == nil {
		return nil, failure
	}
	for _, path := range paths {
		keys, err := c.index.Touching(ctx, filepath.ToSlash(path))
		if err != nil {
			return nil, err
		}
		c.mu.Lock()
		for key := range keys {
			if id, ok := c.ids[key]; ok {
				ids = append(ids, id)
			}
		}
		c.mu.Unlock()
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// A Scope reports whether a search covers a session, and returns a test for the events that are rewound there.
type Scope func(id string) (rewound func(seq int64) bool, covered bool)

// In returns at most limit hits in a session, the latest first, from before a seq if that is not zero.
// It leaves out what a fork has from a session in which the search finds that too.
func (r *Results) In(id string, before int64, limit int, scope Scope) (hits []Hit, err error) {
	record := r.record(id)
	if record == nil || limit == 0 {
		return nil, nil
	}
	repeats, err := r.repeats(record, scope)
	if err != nil {
		return nil, err
	}
	matches, err := r.search.In(r.ctx, record.Key, limit, func(seq int64) bool { return (before == 0 || seq < before) && !repeats[seq] })
	for _, m := range matches {
		hits = append(hits, Hit{m.Seq, m.At, m.Kind, func() string { return r.excerpt(record, m) }})
	}
	return hits, err
}

// record returns what the index has of a session, or nil if that can have no hit.
func (r *Results) record(id string) *record {
	c := r.catalog
	c.mu.Lock()
	defer c.mu.Unlock()
	_, own := c.own[id]
	record := c.records[name{id, own}]
	if record == nil || record.Void || r.touching != nil && !r.touching[record.Key] {
		return nil
	}
	return record
}

// repeats returns the seqs of a fork's matches that one of its originals has too.
// A match that stands in the fork is no repeat of one that has been rewound.
func (r *Results) repeats(fork *record, scope Scope) (map[int64]bool, error) {
	if fork.Trail == nil || len(fork.Trail.Origins) == 0 {
		return nil, nil
	}
	left, err := r.search.Digests(r.ctx, fork.Key)
	if len(left) == 0 {
		return nil, err
	}
	rewoundHere, covered := scope(fork.Name.ID)
	repeats := map[int64]bool{}
	for _, o := range slices.Backward(fork.Trail.Origins) {
		r.catalog.mu.Lock()
		id := cmp.Or(r.catalog.owners[o.ID], o.ID)
		r.catalog.mu.Unlock()
		original := r.record(id)
		if !covered || original == nil || id == fork.Name.ID || len(left) == 0 {
			continue
		}
		rewoundThere, covered := scope(id)
		if !covered {
			continue
		}
		digests, err := r.search.Digests(r.ctx, original.Key)
		if err != nil {
			return nil, err
		}
		stands := map[int64]bool{}
		for seq, digest := range digests {
			stands[digest] = stands[digest] || !rewoundThere(seq)
		}
		maps.DeleteFunc(left, func(seq, digest int64) bool {
			standing, found := stands[digest]
			repeats[seq] = found && seq <= o.Through && (standing || rewoundHere(seq))
			return repeats[seq]
		})
	}
	return repeats, nil
}

// excerpt reads a match again, since the index holds no text.
func (r *Results) excerpt(in *record, m index.Match) (excerpt string) {
	var entries func(func(transcript.Entry, error) bool)
	if in.Name.Own {
		entries = r.catalog.store.Entries(in.Name.ID, m.Seq-1)
	} else if rollout.Peek(cmp.Or(m.Place.Path, in.Path), m.Place.Offset, func(record []byte) { excerpt = r.query.Excerpt(r.texts(record)) }) == nil {
		return excerpt
	} else if conversation, err := rollout.Open(in.Path); err == nil { // The other file that it lay in has moved.
		entries = conversation.Entries
	} else {
		return ""
	}
	for e, err := range entries {
		if err == nil && e.Seq == m.Seq {
			if r.hideSecrets {
				e = redact.Copy(e)
			}
			return r.query.Excerpt(slices.Values(index.Texts(e.Payload)))
		}
	}
	return ""
}

// texts returns those of a record in an agent's file.
func (r *Results) texts(record []byte) iter.Seq[string] {
	if r.hideSecrets {
		record = redact.Copy(json.RawMessage(record))
	}
	var texts iter.Seq[string]
	if object := tape.Parse(record); object.IsObject() {
		texts = index.Strings(object)
	} else {
		texts = slices.Values([]string{string(record)})
	}
	if r.hideSecrets { // Some were JSON within a string.
		return slices.Values(redact.Copy(slices.Collect(texts)))
	}
	return texts
}
