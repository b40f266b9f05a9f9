package session

import (
	"context"
	"slices"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/transcript"
)

// Verified is what gates have found.
type Verified struct {
	Cwd     string                             `json:"cwd"`     // Where they ran.
	Results []transcript.VerificationCompleted `json:"results"` // In the order of the configuration.
}

// Verify runs the named gates, or all, in the caller's workspace.
func (m *Manager) Verify(ctx context.Context, caller Caller, names []string) (Verified, error) {
	dir, err := caller.folder("")
	if err != nil {
		return Verified{}, err
	}
	current, err := m.setup(dir, caller.env())
	if err != nil {
		return Verified{}, err
	}
	return current.verify(ctx, current.site(""), names, "", func(transcript.Payload) {})
}

// Verify runs the named gates, or all, in the session's workspace, and records what they find. Prompts wait meanwhile.
func (s *Session) Verify(ctx context.Context, caller Caller, names []string) (Verified, error) {
	release, err := s.occupy(caller, false)
	if err != nil {
		return Verified{}, err
	}
	defer release()
	current, err := s.survey(caller.env())
	if err != nil {
		return Verified{}, err
	}
	at := current.site(s.id)
	return current.verify(ctx, at, names, s.checkpoint(ctx, at, "").SnapshotID, func(p transcript.Payload) {
		s.mu.Lock()
		defer s.unlock()
		s.record(scope{}, p)
	})
}

func (s setup) verify(ctx context.Context, at site, names []string, snapshotID string, record func(transcript.Payload)) (v Verified, err error) {
	v.Cwd = at.cwd
	gates := slices.Clone(s.config.Verify.Gates)
	var known []string
	for _, gate := range gates {
		known = append(known, gate.Name)
	}
	if len(gates) == 0 && !s.hasUntrustedConfig() {
		return v, fault.New(fault.NotFound, "no gate is configured; add one as [[verify.gates]] to %s or %s", s.env.ConfigFile(), projectConfig)
	} else if len(gates) == 0 {
		return v, fault.New(fault.Untrusted, "no gate is configured, and the project's %s counts only after `threadls trust`", projectConfig)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return v, s.unknown("gate", name, known)
		}
	}
	for _, gate := range slices.DeleteFunc(gates, func(g config.Gate) bool { return len(names) > 0 && !slices.Contains(names, g.Name) }) {
		if ctx.Err() != nil {
			break
		}
		record(transcript.VerificationStarted{Name: gate.Name})
		result := transcript.VerificationCompleted{Name: gate.Name, SnapshotID: snapshotID}
		result.Status, result.Output = at.runGate(ctx, gate)
		record(result)
		v.Results = append(v.Results, result)
	}
	return v, ctx.Err()
}
