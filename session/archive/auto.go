package archive

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/chore"
	"github.com/threadls/threadls/transcript"
)

const (
	gatherFor     = time.Second // Lets the changes of several sessions go together.
	firstRetry    = 5 * time.Second
	lastRetry     = 5 * time.Minute
	mostNewcomers = 8
)

// auto is what the daemon has yet to push by itself. Noting a change never waits for the archive.
type auto struct {
	wake chore.Signal

	// Only Run uses these two.
	env      environ.Env // The latest that has had the URL.
	pushedAs string      // The settings of the last push. Others may cover more.

	mu        sync.Mutex
	newcomers []environ.Env   // Those of the clients since the last look.
	changed   map[string]bool // By id. While it is nil, any session may have changed.
	quiet     map[string]*time.Timer
	failure   string
	failedAt  time.Time
	leftOut   doubts // For the status, since nobody reads what the daemon's own pushes say.
}

func newAuto() auto {
	return auto{wake: chore.NewSignal(), quiet: map[string]*time.Timer{}, leftOut: doubts{}}
}

// Meet notes a client of the user's, whose environment may have the archive's URL.
func (s *Service) Meet(user session.Caller) {
	s.auto.mu.Lock()
	defer s.auto.mu.Unlock()
	s.auto.newcomers = append(s.auto.newcomers[max(0, len(s.auto.newcomers)-mostNewcomers+1):], user.Env)
	s.auto.wake.Raise()
}

// Run pushes each session when its turn ends, if the user has asked for that, until ctx ends. What fails is tried again.
func (s *Service) Run(ctx context.Context) {
	a := &s.auto
	watch := s.library.Watch()
	go watch(ctx, func(info transcript.Session) error { //nolint:unparam // Other watchers can fail.
		if info.TurnID == "" {
			a.note(info.ID)
		}
		if info.File != "" { // An agent's file may not say that its turn has ended.
			a.noteWhenQuiet(info.ID)
		}
		return nil
	})
	for pause := gatherFor; a.wake.Wait(ctx); {
		chore.Sleep(ctx, time.Now().Add(pause), nil)
		err := s.pushChanged(ctx)
		if ctx.Err() != nil {
			return
		}
		if isNews := a.noteOutcome(err); isNews {
			s.library.Logger.Warn("cannot push to the archive", zap.Error(err))
		}
		if err == nil {
			pause = gatherFor
		} else {
			pause = min(max(2*pause, firstRetry), lastRetry)
			a.wake.Raise()
		}
	}
}

func (a *auto) note(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.changed != nil {
		a.changed[id] = true
	}
	a.wake.Raise()
}

func (a *auto) noteWhenQuiet(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if timer := a.quiet[id]; timer != nil {
		timer.Stop()
	}
	a.quiet[id] = time.AfterFunc(catalog.Quiet+gatherFor, func() {
		a.mu.Lock()
		delete(a.quiet, id)
		a.mu.Unlock()
		a.note(id)
	})
}

func (s *Service) pushChanged(ctx context.Context) error {
	a := &s.auto
	env, wanted := s.usableEnv()
	a.mu.Lock()
	changed, isFirst := a.changed, a.changed == nil || a.pushedAs != wanted
	if a.changed, a.pushedAs = map[string]bool{}, wanted; wanted == "" {
		a.changed = nil
	}
	a.mu.Unlock()
	var ids []string
	if wanted == "" || !isFirst && len(changed) == 0 {
		return nil
	} else if !isFirst {
		ids = slices.Collect(maps.Keys(changed))
	}
	result, err := s.push(ctx, session.Caller{Env: env}, ids, "")
	for _, skipped := range result.Skipped {
		s.library.Logger.Warn("cannot push a session to the archive", zap.String("session", skipped.Path), zap.String("reason", skipped.Reason))
	}
	if err != nil {
		a.mu.Lock()
		a.changed = nil
		a.mu.Unlock()
	}
	return err
}

// usableEnv returns the latest environment that has the archive's URL, and its settings in a form
// to compare, which is "" unless they ask for pushes. An editor that was started from a dock may lack the URL.
func (s *Service) usableEnv() (environ.Env, string) {
	a := &s.auto
	a.mu.Lock()
	candidates := append([]environ.Env{a.env}, a.newcomers...)
	a.newcomers = nil
	a.mu.Unlock()
	for _, env := range slices.Backward(candidates) {
		if env == nil {
			continue
		}
		settings, err := s.settings(env)
		if err != nil || env.Get(settings.URLEnv) == "" {
			continue
		}
		if a.env = env; settings.AutoPush && len(settings.Projects)+len(settings.Private) > 0 {
			return env, string(jsonx.MustMarshal(settings)) + env.Get(settings.URLEnv)
		}
		break
	}
	return nil, ""
}

// noteOutcome reports whether a push has failed in another way than the one before.
func (a *auto) noteOutcome(err error) (isNews bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil {
		a.failure, a.failedAt = "", time.Time{}
		return false
	}
	isNews, a.failure, a.failedAt = a.failure != err.Error(), err.Error(), time.Now()
	return isNews
}

// noteLeftOut takes the ids that a push has looked at, or nil for all.
func (a *auto) noteLeftOut(examined []string, found doubts) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if examined == nil {
		clear(a.leftOut)
	}
	for _, id := range examined {
		delete(a.leftOut, id)
	}
	maps.Copy(a.leftOut, found)
}

func (a *auto) shortfalls() (failure string, failedAt time.Time, leftOut []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failure, a.failedAt, a.leftOut.describe()
}
