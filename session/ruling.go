package session

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/transcript"
)

// This file puts calls to the policy.

func (s *Session) policy() policy.Policy {
	grants, _ := s.manager.ledger.Read(s.state.Project) // It holds only allow rules, so without it we ask.
	names := s.manager.projectNames()
	guarded := []string{".git", ".envrc", ".github/workflows"}
	for _, path := range names.Settings {
		if top, _, _ := strings.Cut(path, "/"); top != ".github" { // Most of that is not an agent's.
			path = top
		}
		guarded = append(guarded, path)
	}
	return policy.Policy{
		Mode:      s.state.Info.Mode,
		Rules:     slices.Concat(s.config.Rules(), s.state.PresetRules, grants.Rules, s.state.Rules),
		Workspace: s.state.Info.Cwd,
		Home:      s.env.Home(),
		Env:       s.env,
		Harmless:  harmlessTools(s.config),
		Guarded:   guarded,

		SearchObeys: s.config.Agents[s.state.Info.Agent].Protocol == "builtin",
	}
}

// consult lets go of the lock while f asks the policy, which may walk folders for seconds. It repeats
// f until the answer is that of the policy in force. Anything else may have changed by its return.
func (s *Session) consult(f func(policy.Policy)) {
	for p := s.policy(); ; {
		s.unlock()
		f(p)
		s.mu.Lock()
		asked := p
		if p = s.policy(); p.Mode == asked.Mode && p.Workspace == asked.Workspace && slices.Equal(p.Rules, asked.Rules) {
			return
		}
	}
}

// A ruling is what the policy says of a call. Its Decision is empty if the user must make that.
type ruling struct {
	transcript.PolicyDecided
	concern policy.Concern
}

// rule returns the ruling on a request, if that needs one. It lets go of the lock, as consult does.
func (s *Session) rule(r agent.Request) (ruled ruling) {
	if r.Kind != transcript.ApprovalTool || r.HooksOnly {
		return ruling{}
	}
	s.consult(func(p policy.Policy) {
		decided, ok := p.Decide(r.Call)
		if ruled = (ruling{PolicyDecided: decided}); !ok {
			ruled.concern, _ = p.Concern(r.Call)
		}
	})
	return ruled
}

// stands reports whether a decision spares the user a question. Only the user
// may allow an edit over unsaved changes, or a call whose hook is disabled.
func (s *Session) stands(d transcript.PolicyDecided, call transcript.ToolStarted) bool {
	return d.Decision == transcript.Deny || d.Decision == transcript.Allow && s.unsaved(call) == nil && !s.unguarded(call)
}
