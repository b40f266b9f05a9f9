package httpapi

import (
	"net/http"

	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// events is the action that follows a session.
func (s *Server) events(w http.ResponseWriter, r *http.Request, id string, given arguments) (err error) {
	var args command.SubscribeArgs
	if err := jsonx.UnmarshalStrict(given.encode(), &args); err != nil {
		return fault.New(fault.InvalidInput, "wrong argument for %s: %w", id, err)
	}
	// It overrides the query, which a client that reconnects sends again.
	if last := r.Header.Get("Last-Event-ID"); last != "" {
		args.AfterSeq = new(int64)
		if args.Epoch, *args.AfterSeq, err = parseEventID(last); err != nil {
			return err
		}
	}
	c := connect(r.Context(), s.options)
	got, err := client.Do(r.Context(), c, command.Get, args.Target)
	if c.Close(); err != nil {
		return err
	}
	args.SessionID = got.Session.ID
	f, err := subscribe(r.Context(), s.options, args)
	if err != nil {
		return err
	}
	out := newStream(w)
	// The id lets a client resume that is cut off before the first event.
	out.send(eventID(f.first.Epoch, f.seq), "session", command.SessionResult{Session: f.first})
	out.end(f.relay(out, everything{}))
	return nil
}

// everything is the selection of a whole session.
type everything struct{}

func (everything) event(transcript.Event) (bool, *ending) { return true, nil }
func (everything) wantsDeltas() bool                      { return true }
func (everything) state(transcript.Session) *ending       { return nil }
