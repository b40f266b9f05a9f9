package session

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

const (
	defaultPageEvents = 512
	maxPageEvents     = 4096
	maxPageBytes      = 4 << 20
	defaultBlobBytes  = 1 << 20
)

// A Page selects events. With After it is read forwards from there; otherwise
// it is the newest page before Before, or before the end.
type Page struct {
	After  *int64
	Before *int64
	Epoch  int
	Limit  int
}

// History returns a page of events in order, and whether more lie beyond it in
// the direction of reading.
func (s *Session) History(p Page) (events []transcript.Event, more bool, err error) {
	limit := int64(cmp.Or(p.Limit, defaultPageEvents))
	switch {
	case limit < 0, p.Before != nil && *p.Before < 0:
		return nil, false, fault.New(fault.InvalidInput, "limit and beforeSeq must not be negative")
	case limit > maxPageEvents:
		return nil, false, fault.New(fault.TooLarge, "limit is over the most that a page holds, which is %d events", maxPageEvents)
	}
	var after int64
	if p.After != nil {
		after = *p.After
	}
	s.mu.Lock()
	if err := s.checkPosition(after, p.Epoch); err != nil {
		s.mu.Unlock()
		return nil, false, err
	}
	view := s.log.View()
	s.mu.Unlock()
	if p.Before != nil {
		view.LastSeq = min(view.LastSeq, *p.Before-1)
	}
	forwards := p.After != nil
	if !forwards {
		after = max(0, view.LastSeq-limit)
	}

	weight := func(e transcript.Event) int { return len(e.Data) + 256 }
	size := 0
	for e, err := range view.Events(after) {
		if err != nil {
			return nil, false, fault.OfStore(err)
		}
		if size += weight(e); forwards && len(events) > 0 && (size > maxPageBytes || int64(len(events)) == limit) {
			return events, true, nil
		}
		e.SessionID = s.id
		for events = append(events, e); size > maxPageBytes && len(events) > 1; events = events[1:] {
			size -= weight(events[0])
		}
	}
	return events, !forwards && len(events) > 0 && events[0].Seq > 1, nil
}

// Blob returns at most limit bytes of a blob from offset on, and its whole size.
func (s *Session) Blob(id string, offset, limit int64) (part []byte, size int64, err error) {
	switch limit = cmp.Or(limit, defaultBlobBytes); {
	case offset < 0 || limit < 0:
		return nil, 0, fault.New(fault.InvalidInput, "offset and limit must not be negative")
	case limit > maxPageBytes:
		return nil, 0, fault.New(fault.TooLarge, "limit is over the most that one reply holds, which is 4 MiB")
	}
	s.mu.Lock()
	log, err := s.log, s.readable()
	s.mu.Unlock()
	if err != nil {
		return nil, 0, err
	}
	f, err := log.Blobs().Open(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, fault.New(fault.NotFound, "the session has no blob %q", text.Line(id, 80))
	} else if err != nil {
		return nil, 0, fault.OfStore(err)
	}
	defer f.Close()
	if size, err = f.Seek(0, io.SeekEnd); err == nil {
		part, err = io.ReadAll(io.NewSectionReader(f, offset, limit))
	}
	if err != nil {
		return nil, 0, fault.OfStore(err)
	}
	return part, size, nil
}

// conversation returns the whole session as it is now.
func (s *Session) conversation() (transcript.Conversation, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readable(); err != nil {
		return transcript.Conversation{}, err
	}
	return transcript.Conversation{Session: s.info(), Entries: s.log.View().Entries(0), Rewinds: slices.Clone(s.state.Info.Rewinds)}, nil
}
