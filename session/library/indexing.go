package library

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/wire"
)

// Include has the library follow the history that the caller's agents keep. It does not wait.
func (l *Library) Include(caller session.Caller) error {
	_, err := l.include(caller)
	return err
}

// include goes by the last valid configuration, and returns a notice if that is not the present one.
func (l *Library) include(caller session.Caller) (notice string, err error) {
	history, notice, err := l.Setups.History(caller.Env)
	if err != nil {
		return "", err
	}
	settings := catalog.Settings{Roots: rollout.Roots(caller.Env), Keep: history.Keep == nil || *history.Keep}
	for _, folder := range history.Exclude {
		folder = caller.Env.Expand("", folder)
		if resolved, err := filepath.EvalSymlinks(folder); err == nil && resolved != folder {
			settings.Exclude = append(settings.Exclude, resolved)
		}
		settings.Exclude = append(settings.Exclude, folder)
	}
	l.Catalog.Include(settings)
	return notice, nil
}

// withUnreadable adds to a notice what history cannot be read.
func (l *Library) withUnreadable(notice string) string {
	return strings.TrimSpace(notice + " " + l.Catalog.Unreadable())
}

// Sync returns once all that exists now can be searched, with the number of sessions.
func (l *Library) Sync(ctx context.Context, caller session.Caller) (sessions int, err error) {
	if err := l.Include(caller); err != nil {
		return 0, err
	}
	for range 2 { // The first round may take in turns from elsewhere, which the second indexes.
		if err := l.Catalog.Sync(ctx); err != nil {
			return 0, fault.OfStore(err)
		}
	}
	_, err = l.Entries(nil, 0, func(*roster.Summary) bool {
		sessions++
		return false
	})
	return sessions, err
}

// WatchIndexing passes on the progress of indexing, a few times a second, until
// ctx ends. If tell is set, it gets what [Library.PendingNotice] has.
func (l *Library) WatchIndexing(ctx context.Context, send func(wire.Progress), tell func(string)) {
	var told catalog.Progress
	for {
		now, changed := l.Catalog.Progress()
		if now != told {
			told = now
			send(wire.Progress(now))
			time.Sleep(100 * time.Millisecond)
		}
		if tell != nil && now.Total == 0 {
			if notice := l.PendingNotice(); notice != "" {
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

// PendingNotice returns what the user must be told of their history, or "". Each thing is returned only once.
func (l *Library) PendingNotice() string {
	copies, ok := l.Catalog.UnannouncedCopies()
	if !ok {
		return ""
	}
	return fmt.Sprintf("Claude Code and Gemini CLI delete sessions after 30 days, so threadls keeps compressed copies: %s in %s. "+
		"To turn that off, set keep = false under [history] in the configuration.", text.Size(copies.Size), copies.Dir)
}
