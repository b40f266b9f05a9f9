package session

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/transcript"
)

// Include has the manager follow the history that the caller's agents keep. It does not wait.
func (m *Manager) Include(caller Caller) error {
	_, err := m.include(caller)
	return err
}

// include goes by the last valid configuration, and returns a notice if that is not the present one.
func (m *Manager) include(caller Caller) (notice string, err error) {
	c, err := m.config(caller.env().Without("PATH")) // Looking for agents would cost more than a search.
	if err != nil {
		_, informed := m.config(caller.env())
		var kept bool
		if c.History, kept = m.lastValid.history(caller.env().ConfigFile()); !kept { // It may be the one that excludes a folder.
			return "", cmp.Or(informed, err)
		}
		notice = keptNotice(cmp.Or(informed, err))
	}
	settings := catalog.Settings{Roots: rollout.Roots(caller.Env), Keep: c.History.Keep == nil || *c.History.Keep}
	for _, folder := range c.History.Exclude {
		folder = caller.env().Expand("", folder)
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && resolved != folder {
			settings.Exclude = append(settings.Exclude, resolved)
		}
		settings.Exclude = append(settings.Exclude, folder)
	}
	m.catalog.Include(settings)
	return notice, nil
}

// Sync returns once all that exists now can be searched, with the number of sessions.
func (m *Manager) Sync(ctx context.Context, caller Caller) (sessions int, err error) {
	if err := m.Include(caller); err != nil {
		return 0, err
	}
	for range 2 { // The first round may take in turns from elsewhere, which the second indexes.
		if err := m.catalog.Sync(ctx); err != nil {
			return 0, fault.OfStore(err)
		}
	}
	err = m.each(nil, func(*transcript.Session, string) { sessions++ })
	return sessions, err
}

// Progress is how far the indexing of a large amount of history has come.
type Progress struct {
	Done  int64 `json:"done"`  // Bytes that have been indexed.
	Total int64 `json:"total"` // Bytes in all, or 0 once it has ended.
}

// WatchIndexing passes on the progress of indexing, a few times a second, until
// ctx ends. If tell is set, it gets what [Manager.Untold] has.
func (m *Manager) WatchIndexing(ctx context.Context, send func(Progress), tell func(string)) {
	var told catalog.Progress
	for {
		now, changed := m.catalog.Progress()
		if now != told {
			told = now
			send(Progress(now))
			time.Sleep(100 * time.Millisecond)
		}
		if tell != nil && now.Total == 0 {
			if notice := m.Untold(); notice != "" {
				tell(notice)
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// Untold returns what the user must be told of their history, or "". Each thing is returned only once.
func (m *Manager) Untold() string {
	copies, ok := m.catalog.UntoldCopies()
	if !ok {
		return ""
	}
	return fmt.Sprintf("Claude Code and Gemini CLI delete sessions after 30 days, so threadls keeps compressed copies: %s in %s. "+
		"To turn that off, set keep = false under [history] in the configuration.", text.Size(copies.Size), copies.Dir)
}

// cataloged is the manager as its catalog sees it.
type cataloged struct{ *Manager }

func (m cataloged) LoadAll() {
	ids, _ := m.store.IDs() // Whoever lists them next reports that.
	for _, id := range ids {
		m.session(id)
	}
}

func (m cataloged) Entries(id string, after int64) iter.Seq2[transcript.Entry, error] {
	err := errUnknownSession(id)
	if s := m.ifLoaded(id); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if err = s.readable(); err == nil {
			return s.log.View().Entries(after)
		}
	}
	return func(yield func(transcript.Entry, error) bool) { yield(transcript.Entry{}, err) }
}

func (m cataloged) TakeIn(id string) bool {
	s := m.ifLoaded(id)
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.unlock()
	return s.atRest() == nil && s.takeInExternalTurns(false)
}

func (m cataloged) Changed(n catalog.Native) {
	if s := m.ifViewed(n.ID); s != nil {
		s.refresh()
	} else {
		m.announce(nativeInfo(n))
	}
}
