package session

import (
	"path/filepath"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// observe has the on_event hooks catch up with the log. They read it as a
// subscriber does, so they hold up nothing and miss nothing.
func (s *Session) observe() {
	if s.observing || len(s.config.Hooks.OnEvent) == 0 || s.log == nil || s.observed >= s.log.LastSeq() || s.manager.closed.Load() {
		return
	}
	s.observing = true
	view, after := s.log.View(), s.observed
	s.manager.chores.Go(func() {
		s.passOn(view, after)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.observing, s.observed = false, max(s.observed, view.LastSeq)
		s.observe()
	})
}

func (s *Session) passOn(view store.View, after int64) {
	for e, err := range view.Whole(after) {
		if err != nil || s.manager.ctx.Err() != nil {
			return
		}
		s.mu.Lock()
		at := s.site()
		s.mu.Unlock()
		e.SessionID = s.id
		s.notifyHooks(at, e)
	}
}

func (s *Session) notifyHooks(at site, e transcript.Event) {
	for _, hook := range at.config.Hooks.OnEvent {
		if !hook.Observes(e.Type) || s.manager.crashes.of(hook) != nil || !at.stillTrusts(hook) {
			continue
		}
		_, err := s.runHook(s.manager.ctx, at, hook, append(jsonx.MustMarshal(e), '\n'))
		if s.manager.ctx.Err() != nil {
			return
		} else if err != nil {
			s.manager.logger.Warn("a hook failed", zap.String("session", s.id), zap.Error(err))
		}
	}
}

// stillTrusts reports whether a hook is the user's own, or its project is trusted now.
// Events also come between prompts, when a checkout may have replaced the hook's script.
func (at site) stillTrusts(hook config.Hook) bool {
	own := at.env.ConfigFile()
	if hook.File == own || hook.File == filepath.Join(filepath.Dir(own), "extensions", hook.Extension, config.ManifestName) {
		return true
	}
	current, err := at.manager.survey(at.cwd, at.env)
	return err == nil && current.trusted
}
