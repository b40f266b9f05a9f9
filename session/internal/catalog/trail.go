package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/index"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A trail is what the events of a session so far say about its hits. Most sessions have none.
type trail struct {
	Calls   index.OpenCalls `json:",omitempty"`
	Origins []origin        `json:",omitempty"`
}

// An origin is a session of which the events up to a seq are copies.
type origin struct {
	ID      string
	Through int64
}

// clone takes nil for an empty one.
func (t *trail) clone() *trail {
	if t == nil {
		return new(trail)
	}
	return &trail{maps.Clone(t.Calls), slices.Clone(t.Origins)}
}

func (t *trail) orNil() *trail {
	if len(t.Calls) == 0 && len(t.Origins) == 0 {
		return nil
	}
	return t
}

// follow takes the next event, and returns its kind, or "" if it is not to be found.
func (t *trail) follow(e transcript.Entry) wire.HitKind {
	switch p := e.Payload.(type) {
	case transcript.SessionForked:
		t.copied(p.From, e.Seq)
	case transcript.SessionImported:
		if p.Pulled != nil {
			t.copied(p.Pulled.SessionID, e.Seq)
		}
	case transcript.SessionRenamed:
		// A fork goes on with its settings, and then its original's title, which that has from one of its events.
		if n := len(t.Origins); n > 0 && e.Seq == t.Origins[n-1].Through+2 && strings.HasSuffix(p.Title, "(fork)") {
			return ""
		}
	}
	return t.Calls.Follow(e.Payload)
}

// copied notes that the events up to a seq are another session's.
func (t *trail) copied(id string, seq int64) {
	if i := slices.IndexFunc(t.Origins, func(o origin) bool { return o.ID == id }); i >= 0 {
		t.Origins[i].Through = seq
	} else {
		t.Origins = append(t.Origins, origin{id, seq})
	}
}
