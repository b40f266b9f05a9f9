package session

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// This file tells a turn's watch which calls may be changing files. A snapshot
// is taken just before such a call is allowed, and another when it has ended.

// A writer is an open call that may change files. The session's lock guards it.
type writer struct {
	workspace.Claim
	startedAt time.Time
	asking    bool   // It waits for our answer, or has been denied.
	stop      func() // Set while it runs.
}

const delegateTool = "mcp__threadls__delegate"

// reportDelay is how much later than its first write an agent may tell us of a call that did not wait.
const reportDelay = time.Second

// expectWriting notes a call that has been announced. It may yet wait long for its turn, or for the user.
func (s *Session) expectWriting(call transcript.ToolStarted) {
	hidden := s.link != nil && slices.Contains(s.link.traits.HidesCalls, s.state.Info.Mode)
	if hidden || call.Kind == transcript.KindEdit || call.Kind == transcript.KindExecute { // Any other would ask, if it could write.
		s.addWriter(call, hidden)
	}
	if hidden {
		s.foundWriting(call.CallID)
	}
}

// awaitWriting notes that a call waits for an answer.
func (s *Session) awaitWriting(r agent.Request) {
	if w := s.writers[r.Call.CallID]; w != nil {
		s.stopWriting(w, w.Since.IsZero()) // One that we have allowed before may have run.
		delete(s.writers, r.Call.CallID)
	}
	inert := r.HooksOnly && r.Call.Kind == transcript.KindOther && s.state.Info.Mode != transcript.ModeNative
	if r.Kind == transcript.ApprovalTool && !inert {
		s.addWriter(r.Call, false).asking = true
	}
}

// addWriter leaves out a call that cannot write, or whose own calls we will see.
func (s *Session) addWriter(call transcript.ToolStarted, hidesCalls bool) *writer {
	w := &writer{Claim: workspace.Claim{CallID: call.CallID}, startedAt: time.Now()}
	if !s.policy().MayWrite(call) || call.Kind == transcript.KindAgent && !hidesCalls || call.Name == delegateTool {
		return w
	}
	if call.Kind == transcript.KindEdit {
		for _, l := range call.Locations {
			w.Edits, w.Paths = true, append(w.Paths, realLocation(s.env.Expand(s.state.Info.Cwd, l.Path)))
		}
	}
	s.writers[call.CallID] = w
	return w
}

// realLocation resolves the links in a path whose end need not exist yet.
func realLocation(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if dir := filepath.Dir(path); dir != path {
		return filepath.Join(realLocation(dir), filepath.Base(path))
	}
	return path
}

// foundWriting notes that a call is running, though perhaps it has not waited for a snapshot.
func (s *Session) foundWriting(callID string) {
	if w := s.writers[callID]; w != nil && w.stop == nil {
		w.Since = w.startedAt.Add(-reportDelay)
		s.beginWriting(w)
	}
}

func (s *Session) beginWriting(w *writer) {
	w.asking, w.stop = false, s.manager.outsiders.Write(w.Paths, append(slices.Clone(s.ancestors), s.id))
	for _, b := range s.watching() {
		b.watch.Begin(w.Claim)
	}
}

// endWriting notes a call's end.
func (s *Session) endWriting(callID string, status transcript.ToolStatus) {
	if w := s.writers[callID]; w != nil {
		if !w.asking && status != transcript.ToolDenied {
			s.foundWriting(callID)
		}
		s.stopWriting(w, status != transcript.ToolDenied)
		delete(s.writers, callID)
	}
}

func (s *Session) stopWriting(w *writer, ran bool) {
	if w.stop == nil {
		return
	}
	w.stop()
	w.stop = nil
	for _, b := range s.watching() {
		if b.watch.End(w.CallID, ran) && !b.due.Swap(true) {
			s.manager.chores.Go(func() { b.observe(s.manager.ctx, false) })
		}
	}
}

// clearForWriting takes the snapshot that parts an allowed call's work from what came before. The lock must not be held.
func (s *Session) clearForWriting(callID string) {
	s.mu.Lock()
	w, brackets := s.writers[callID], s.watching()
	due := w != nil && w.stop == nil
	s.mu.Unlock()
	if !due {
		return
	}
	var since time.Time
	for _, b := range brackets {
		if b.watch.Pin(workspace.Claim{Paths: w.Paths}); b.observe(s.manager.ctx, false).Error != "" {
			since = time.Now()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writers[callID] == w && w.stop == nil {
		w.Since = since
		s.beginWriting(w)
	}
}

// watching returns the brackets in which the session's calls count: that of its turn, and those of the turns that wait for it.
func (s *Session) watching() []*bracket {
	if s.turn == nil || s.turn.bracket == nil || s.turn.bracket.watch == nil || s.turn.bracket.closed {
		return nil
	}
	return append([]*bracket{s.turn.bracket}, s.turn.bracket.above...)
}

// catchUp accounts for what a running turn has changed so far. The lock must not be held.
func (s *Session) catchUp(ctx context.Context) {
	s.mu.Lock()
	brackets := s.watching()
	s.mu.Unlock()
	if brackets != nil {
		brackets[0].observe(ctx, false)
	}
}

// asCommand counts what is changed during f as a command's work.
func (s *Session) asCommand(id string, f func()) {
	s.mu.Lock()
	s.writers[id] = &writer{Claim: workspace.Claim{CallID: id}}
	s.mu.Unlock()
	s.clearForWriting(id)
	f()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endWriting(id, transcript.ToolOK)
}

// observe takes a snapshot, and records who made the changes since the one before. No session's lock may be held.
func (b *bracket) observe(ctx context.Context, last bool) (c checkpoint) {
	s, since := b.session, ""
	if last {
		since = b.before
	}
	return b.snapshot(ctx, since, func(v *snapshot.Vault) (snapshot.ID, string, error) {
		b.due.Store(false)
		sealed := b.sealed.Load()
		b.sealed.Store(sealed || last)
		return b.watch.Observe(v, func(seen transcript.WorkspaceObserved) {
			s.mu.Lock()
			defer s.unlock()
			if s.turn != nil && s.turn.bracket == b && !sealed {
				s.record(scope{TurnID: s.turn.id}, seen)
			}
		})
	})
}

// Saved notes that the user has saved a file, whose path has no links. A turn that is running did not make that change.
func (m *Manager) Saved(path string) { m.outsiders.Write([]string{path}, nil)() }
