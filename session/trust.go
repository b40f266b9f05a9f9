package session

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// Trust says whether a project's own settings count.
type Trust struct {
	Project   string   `json:"project"`   // Its main worktree.
	Trusted   bool     `json:"trusted"`   // Its settings are loaded.
	Files     []string `json:"files"`     // Its settings and instructions, relative to the worktree.
	Untrusted []string `json:"untrusted"` // Those that are new, or have changed since it was trusted.
}

func paths(files []project.File) (list []string) {
	for _, f := range files {
		list = append(list, f.Path)
	}
	return list
}

func (s setup) trust() Trust {
	return Trust{s.project.Key, s.trusted, paths(s.files), paths(s.untrusted)}
}

// SetTrust grants trust to the project that holds cwd, with its files as they
// are now, or revokes it. Agents take that up with their next prompt.
func (m *Manager) SetTrust(caller Caller, cwd string, trusted bool) (Trust, error) {
	dir, err := caller.folder(cwd)
	if err != nil {
		return Trust{}, err
	}
	current, err := m.survey(dir, caller.env())
	if err == nil {
		err = current.setTrust(trusted)
	}
	if err == nil {
		current, err = m.survey(dir, caller.env())
	}
	return current.trust(), err
}

func (s setup) setTrust(trusted bool) error {
	err := s.manager.ledger.Update(s.project.Key, func(g *project.Grants) {
		if trusted {
			g.Trust(s.files)
		} else {
			g.Trusted, g.Files = false, nil
		}
	})
	if err != nil {
		return fault.OfStore(err)
	}
	return nil
}

// offerTrust asks, within a turn, whether to load project settings that are
// new to the user. A session that has been told no does not ask again until they change.
func (s *Session) offerTrust(t *turn, env environ.Env) error {
	current, err := s.survey(env)
	if err != nil || len(current.untrusted) == 0 {
		return err
	}
	replies := make(chan agent.Reply, 1)
	s.mu.Lock()
	digest := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, current.untrusted)))
	asks := s.state.Declined != digest && t.ctx.Err() == nil && len(s.ancestors) == 0 // Its parent has asked.
	if asks {
		s.takeUp(current)
		s.request(newID(), scope{TurnID: t.id}, transcript.ApprovalRequested{
			Kind:   transcript.ApprovalTrust,
			Title:  "Trust the settings of " + text.Line(current.project.Root, 200),
			Reason: "These files instruct the agent, and can make it run programs. Unless you trust them, the session goes on without the project's settings.",
			Digest: digest,
			Detail: strings.Join(paths(current.untrusted), "\n"),
		}, &waiter{reply: func(r agent.Reply) { replies <- r }})
	}
	s.unlock()
	if !asks {
		return nil
	}
	select {
	case <-t.ctx.Done():
		return t.ctx.Err()
	case reply := <-replies:
		if reply.Allow {
			return s.adoptProject(current, env)
		}
	}
	s.mu.Lock()
	defer s.unlock()
	s.notify(fmt.Sprintf("The project is not trusted, so these are left out: %s. `threadls trust` loads them.", text.Line(strings.Join(paths(current.files), ", "), 600)))
	return nil
}

// adoptProject trusts the files that the user was shown. A session that has
// not launched an agent yet takes up the project's defaults too.
func (s *Session) adoptProject(shown setup, env environ.Env) error {
	if err := shown.setTrust(true); err != nil {
		return err
	}
	current, err := s.manager.setup(shown.project.Dir, env)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.unlock()
	if s.requested != nil {
		if chosen := current.choose(*s.requested); chosen.Agent != s.state.Info.Agent || chosen.Settings != s.state.Info.Settings {
			s.record(scope{}, chosen)
		}
	}
	return nil
}
