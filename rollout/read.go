package rollout

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
)

// A Checkpoint is how far a file has been read. It survives encoding as JSON,
// and its zero value is the start of a file.
type Checkpoint struct {
	Header          Header
	Totals          transcript.Totals
	Context         transcript.Context
	Rewinds         []transcript.Rewind
	LastSeq, Offset int64
	Due             time.Time       `json:",omitzero"`  // If set, reading on after this time gives more, even if the session stays as it is.
	State           json.RawMessage `json:",omitempty"` // Private to this package.

	// Live is for a reader that keeps a command open after its turn. That gets a second result, when the command really ends.
	Live bool `json:"-"`
}

// From returns a checkpoint at the start of a turn in the middle of a file.
// Reading from it knows nothing of earlier turns, and numbers entries from 1.
func From(offset int64) *Checkpoint { return &Checkpoint{Offset: offset} }

// stateVersion must change when a file would give other entries than before,
// so that those who hold a checkpoint read it again.
const stateVersion = 11

type state struct {
	Version int
	Variant string `json:",omitzero"`
	Seal    history.Key
	Builder *history.Builder
	Decoder json.RawMessage
}

// A reader is a checkpoint at work.
type reader struct {
	format  *history.Format
	builder *history.Builder
	decoder history.Decoder
}

// restore fails for state that this release did not write.
func (c *Checkpoint) restore() (r reader, seal history.Key, ok bool) {
	var s state
	if jsonx.Unmarshal(c.State, &s) != nil || s.Version != stateVersion || s.Builder == nil {
		return r, 0, false
	}
	i := slices.IndexFunc(formats, func(f *history.Format) bool { return f.Agent == s.Builder.Header.Agent && f.Variant == s.Variant })
	if i < 0 {
		return r, 0, false
	}
	r = reader{formats[i], s.Builder, formats[i].New(s.Builder)}
	return r, s.Seal, jsonx.Unmarshal(s.Decoder, r.decoder) == nil
}

// resume opens a session, and returns a reader for what follows c. That has no format if the file is too short to have one.
func (c *Checkpoint) resume(path string) (*log, reader, error) {
	fresh := len(c.State) == 0 || string(c.State) == "null"
	r, want, restored := c.restore()
	l, err := openLog(path, r.format)
	if err != nil {
		return nil, r, err
	}
	seal, err := l.seal(c.Offset)
	if err == nil && !fresh && (!restored || seal != want) {
		err = ErrRewritten
	}
	if err != nil {
		l.close()
		return nil, r, err
	}
	if fresh && l.format != nil {
		r = l.newReader()
		r.builder.Midway = c.Offset > 0
	}
	return l, r, nil
}

// Read emits the entries that follow c and advances it, reading only what was
// appended. Reading a file in any number of pieces gives the entries of reading
// it at once. On any error, c is unchanged.
//
// If the file is no longer an extension of what c covers, Read emits nothing and
// returns [ErrRewritten]. A file that was moved or packed is not rewritten.
func Read(path string, c *Checkpoint, emit func(Entry) error) error {
	return ReadTo(path, c, math.MaxInt64, emit)
}

// ReadTo is [Read] of only the records that begin before an offset.
func ReadTo(path string, c *Checkpoint, end int64, emit func(Entry) error) error {
	_, err := read(path, c, end, emit)
	return err
}

// read also reports whether the file ends in part of a record.
func read(path string, c *Checkpoint, end int64, emit func(Entry) error) (unfinished bool, err error) {
	l, r, err := c.resume(path)
	if err != nil {
		return false, err
	}
	defer l.close()
	if r.format == nil {
		return false, nil
	}

	b, rewinds := r.builder, slices.Clip(c.Rewinds)
	b.Live = c.Live
	var refusal error
	b.Emit = func(e history.Entry) {
		if p, ok := e.Payload.(transcript.SessionRewound); ok {
			rewinds = append(rewinds, transcript.Rewind{ToSeq: p.ToSeq, Seq: e.Seq})
		}
		if refusal == nil {
			refusal = emit(exported(e))
		}
	}
	r.decoder.Begin(l.path)
	left := int64(math.MaxInt64) // Where the first record after end begins.
	extent, err := l.Scan(c.Offset, func(record source.Record) bool {
		if record.Offset >= end {
			left = record.Offset
			return false
		}
		b.Feed(r.decoder, "", record)
		return refusal == nil
	})
	if refusal != nil {
		return false, refusal
	}
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", path, err)
	}

	extent.End = min(extent.End, left)
	seal, err := l.seal(extent.End)
	if err != nil {
		return false, err
	}
	decoder, err := jsonx.Marshal(r.decoder)
	if err != nil {
		return false, err
	}
	saved, err := jsonx.Marshal(state{stateVersion, r.format.Variant, seal, b, decoder})
	if err != nil {
		return false, err
	}
	*c = Checkpoint{l.header(b), b.Totals, b.Context, rewinds, b.LastSeq, extent.End, l.due, saved, c.Live}
	return extent.Unfinished, nil
}

// Closing returns the entries that would close the open calls and the open
// turn, numbered after LastSeq, without advancing c. If a new prompt comes next
// in the file, [Read] emits exactly these first. There are none if the file
// itself has ended the turn.
func (c *Checkpoint) Closing() (entries []Entry) {
	if r, _, ok := c.restore(); ok {
		r.builder.Emit = func(e history.Entry) { entries = append(entries, exported(e)) }
		r.decoder.Flush()
		r.builder.Close()
	}
	return entries
}

// Working reports whether the agent has begun a turn whose end it will record, and has yet to.
func (c *Checkpoint) Working() bool {
	r, _, _ := c.restore()
	d, tells := r.decoder.(interface{ Working() bool })
	return tells && d.Working()
}

func exported(e history.Entry) Entry {
	return Entry{e.Entry, Place(e.Place), e.Ours, e.Original, e.NativeTurn}
}
