// Package rollout reads the history files that agents keep for themselves.
//
// Each sub-package knows one agent's format and decodes it into the payloads of
// package transcript. The files belong to their agents and are never changed.
package rollout

import (
	"errors"
	"io"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/transcript"
)

// An Entry is one thing that happened in a conversation.
type Entry struct {
	At      time.Time
	Payload transcript.Payload
	Ours    bool // It is part of a turn that threadls ran.
}

// A Decoder turns the lines of one file into entries.
type Decoder interface {
	// Decode skips what it does not understand. The line is valid only during the call.
	Decode(line []byte, emit func(Entry))
	// Flush emits what Decode held back in case a later line explained it.
	Flush(emit func(Entry))
}

// Read decodes r, and returns the size of its complete lines. The rest may be a
// line that the agent is still writing.
func Read(r io.Reader, d Decoder, emit func(Entry)) (int64, error) {
	lines := jsonx.NewLines(r, 64<<10)
	for {
		switch line, err := lines.Next(); {
		case err == nil:
			d.Decode(line, emit)
		case errors.Is(err, io.EOF):
			d.Flush(emit)
			return lines.Offset(), nil
		case !errors.Is(err, jsonx.ErrLineTooLong):
			return lines.Offset(), err
		}
	}
}
