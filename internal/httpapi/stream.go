package httpapi

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// A stream writes server-sent events. It ignores errors, since a write that
// fails also ends the request's context.
type stream struct{ w http.ResponseWriter }

func newStream(w http.ResponseWriter) stream {
	w.Header().Set("Content-Type", "text/event-stream")
	return stream{w}
}

// send writes an event, with no id if that is empty. JSON keeps any text in data on its one line.
func (s stream) send(id, name string, data any) {
	var frame []byte
	if id != "" {
		frame = fmt.Appendf(frame, "id: %s\n", id)
	}
	s.flush(fmt.Appendf(frame, "event: %s\ndata: %s\n\n", text.Line(name, 80), jsonx.MustMarshal(data)))
}

func (s stream) heartbeat() { s.flush([]byte(": heartbeat\n\n")) }

func (s stream) flush(frame []byte) {
	if write(s.w, frame) == nil {
		_ = http.NewResponseController(s.w).Flush()
	}
}

// An ending is the data of a stream's last event.
type ending struct {
	Reason       string                 `json:"reason"`                 // A turn's status, or one of those below.
	Message      string                 `json:"message,omitempty"`      // The cause, and what to do.
	Code         transcript.FailureCode `json:"code,omitempty"`         // As in turn.completed.
	Verification transcript.Verdict     `json:"verification,omitempty"` // As in turn.completed.
}

// The reasons for which a stream ends, other than a turn's end.
const (
	endWithdrawn = "withdrawn"
	endHeld      = "held"
	endDeleted   = "deleted"
	endBroken    = "broken"
	endRewritten = "rewritten"
	endLost      = "lost"
	endShutdown  = "shutdown"
)

func (s stream) end(e *ending) { s.send("", "end", e) }

const firstEpoch = 1

// eventID is SEQ in a session's first epoch, which most never leave, and EPOCH:SEQ in a later one.
func eventID(epoch int, seq int64) string {
	if epoch == firstEpoch {
		return strconv.FormatInt(seq, 10)
	}
	return fmt.Sprintf("%d:%d", epoch, seq)
}

func parseEventID(id string) (epoch int, seq int64, err error) {
	epoch = firstEpoch
	rest := id
	if before, after, ok := strings.Cut(id, ":"); ok {
		epoch, err = strconv.Atoi(before)
		rest = after
	}
	if err == nil {
		seq, err = strconv.ParseInt(rest, 10, 64)
	}
	if err != nil || epoch < firstEpoch {
		return 0, 0, fault.New(fault.InvalidInput, "Last-Event-ID is %q, which is not the id of an event", text.Line(id, 80))
	}
	return epoch, seq, nil
}
