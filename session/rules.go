package session

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// A Rule is a rule that is in force, and where it comes from.
type Rule struct {
	ID     string     `json:"id"`     // For the withdrawRule command.
	Source RuleSource `json:"source"` // Where it is kept.
	transcript.Rule
}

// RuleSource is where a rule is kept.
type RuleSource string

// The sources of rules.
const (
	FromConfig  RuleSource = "config"  // A config.toml.
	FromPreset  RuleSource = "preset"  // The preset of the session, or of its parent.
	FromProject RuleSource = "project" // The answer allowProject.
	FromSession RuleSource = "session" // The answer allowSession.
)

func label(source RuleSource, rules []transcript.Rule) (labelled []Rule) {
	for _, r := range rules {
		sum := sha256.Sum256([]byte(string(source) + r.String()))
		labelled = append(labelled, Rule{hex.EncodeToString(sum[:4]), source, r})
	}
	return labelled
}

// Rules returns the rules of a session or, if s is nil, those of the caller's workspace.
func (m *Manager) Rules(caller Caller, s *Session) ([]Rule, error) {
	rules, _, err := m.rules(caller, s)
	return rules, err
}

func (m *Manager) rules(caller Caller, s *Session) (rules []Rule, projectKey string, err error) {
	dir, own := caller.Dir, []Rule(nil)
	if s != nil {
		s.mu.Lock()
		dir, projectKey, own, err = s.state.Info.Cwd, s.state.Project, append(label(FromPreset, s.state.PresetRules), label(FromSession, s.state.Rules)...), s.readable()
		s.mu.Unlock()
		if err != nil {
			return nil, "", err
		}
	}
	current, err := m.setup(dir, caller.env())
	if err != nil {
		return nil, "", err
	}
	if s == nil {
		projectKey = current.project.Key
	}
	grants, err := m.ledger.Read(projectKey)
	if err != nil {
		return nil, "", fault.OfStore(err)
	}
	return slices.Concat(label(FromConfig, current.config.Rules()), label(FromProject, grants.Rules), own), projectKey, nil
}

// WithdrawRule removes one of the rules that [Manager.Rules] returns, with immediate effect.
func (m *Manager) WithdrawRule(caller Caller, s *Session, id string) error {
	rules, projectKey, err := m.rules(caller, s)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(rules, func(r Rule) bool { return r.ID == id })
	if i < 0 {
		return fault.New(fault.NotFound, "there is no rule %q; `threadls rules` lists them", text.Line(id, 80))
	}
	switch rule := rules[i]; rule.Source {
	case FromProject:
		err := m.ledger.Update(projectKey, func(g *project.Grants) {
			g.Rules = slices.DeleteFunc(g.Rules, func(r transcript.Rule) bool { return r == rule.Rule })
		})
		if err != nil {
			return fault.OfStore(err)
		}
		return nil
	case FromSession:
		s.mu.Lock()
		defer s.unlock()
		if err := s.writable(); err != nil {
			return err
		}
		return s.commit(scope{}, transcript.RuleWithdrawn{Rule: rule.Rule})
	case FromPreset:
		return fault.New(fault.InvalidInput, "that rule came with the session's preset; start a session without it")
	default:
		return fault.New(fault.InvalidInput, "that rule is in a config.toml; remove it there")
	}
}
