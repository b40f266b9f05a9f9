// Package rollout reads the history files that agents keep for themselves,
// and writes new ones for some of them. Each format is a package under internal.
//
// A path names one session: a file, which may be packed with Zstandard, or DATABASE/ID. Most files are
// logs of lines, for which memory follows the longest line. What an agent changes in place is read as if
// it were such a log. Unknown records are skipped, and damage becomes a [transcript.Notice]. The files
// belong to their agents, and are never changed.
package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

var (
	// ErrNotHistory reports a file that holds no agent's conversation.
	ErrNotHistory = errors.New("it holds no conversation of " + products())
	// ErrRewritten reports a file that no longer begins with what was read from it.
	ErrRewritten = errors.New("the history file was rewritten")
)

// A Header says which session a file holds.
type Header struct {
	// Agent names the format, such as codex or claude. ID is the agent's own id,
	// made safe as a file name. Title is the one that the session was given, or
	// else its first prompt, as one line.
	Agent, ID, Cwd, Title, Model string
	CreatedAt, UpdatedAt         time.Time
	// These are set for a subagent's file, the call only where it is recorded.
	ParentID, ParentCallID string
	// Partial says that the file lacks the times and the calls' results, which another of the same session may have.
	Partial bool `json:",omitzero"`
}

// A Place is where the record that holds an entry's text begins.
type Place struct {
	Path   string // Set only for another file, such as a fork's parent or a result stored beside.
	Offset int64  // In the unpacked bytes of a log, and otherwise the record's number.
}

// An Entry is one event of a conversation.
type Entry struct {
	transcript.Entry
	Place      Place
	Ours       bool   // It is part of a turn that threadls ran.
	Original   string // The session from which a fork has it, if that is known.
	NativeTurn string // The agent's own id for its turn, if the file tells.
}

// header completes what the records of a file say about its session.
func (l *log) header(b *history.Builder) Header {
	h, path, name := Header(b.Header), l.path, l.about.Title
	if l.format.Name != nil {
		name = l.format.Name(path, h.ID)
	}
	h.Title = cmp.Or(redact.Title(name, history.TitleLength), b.Title.Text, h.Title)
	base := filepath.Base(source.Plain(path))
	h.ID = cmp.Or(h.ID, strings.TrimSuffix(base, filepath.Ext(base)), "session")
	if _, tag := source.CutAside(path); tag != "" {
		h.ID += "-" + tag
	}
	h.ID = safeID(h.ID)
	if h.ParentID != "" {
		h.ParentID = safeID(h.ParentID)
	}
	if h.UpdatedAt = cmp.Or(l.about.UpdatedAt, h.UpdatedAt); l.file != nil {
		h.UpdatedAt = cmp.Or(h.UpdatedAt, l.file.ModTime)
	}
	h.CreatedAt = cmp.Or(h.CreatedAt, h.UpdatedAt)
	if h.UpdatedAt.Before(h.CreatedAt) {
		h.UpdatedAt = h.CreatedAt
	}
	return h
}

// safeID returns id if it matches ^[A-Za-z0-9][A-Za-z0-9_-]{0,99}$, and else a
// likeness that does, with a checksum to keep it distinct.
func safeID(id string) string {
	safe := strings.TrimLeft(strings.Map(func(r rune) rune {
		if lower := r | 0x20; 'a' <= lower && lower <= 'z' || '0' <= r && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, id), "-_")
	if safe == id && len(id) <= 100 {
		return id
	}
	return fmt.Sprintf("%s-%08x", cmp.Or(safe[:min(len(safe), 90)], "id"), history.KeyOf(id))
}
