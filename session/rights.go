package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/role"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

// This file keeps what an agent, a gate or a hook has started to the rights of the session that it runs for.

// launcher returns the [proc.Spec.Owner] of what is run for a session.
func (m *Manager) launcher(sessionID string) string { return m.owner + "/" + sessionID }

// Limit returns the caller for a process that is not the user's. The environment
// decides which rules hold and which programs run, so it gets its session's, or else usual.
func (m *Manager) Limit(caller Caller, peer role.Peer, usual []string) Caller {
	caller.limited, caller.Env = true, usual
	if s := m.ifLoaded(strings.TrimPrefix(proc.OwnerOf(peer.Root, peer.Tag), m.launcher(""))); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.env != nil {
			caller.own, caller.Env = s, s.env
		}
	}
	return caller
}

// Own returns the id of the session that a limited caller runs for, or "".
func (c Caller) Own() string {
	if c.own == nil {
		return ""
	}
	return c.own.id
}

func beyondRights(format string, args ...any) error {
	return fault.New(fault.Denied, "only the user can do this: a process that an agent, a gate or a hook has started cannot "+format, args...)
}

// rights are what a session may do at one moment.
type rights struct {
	site
	agent string
	mode  transcript.Mode
	depth int
	rules []transcript.Rule // Its preset's, and those that it was given as answers.
}

func (s *Session) rights() rights {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := rights{s.site(), s.state.Info.Agent, s.state.Info.Mode, s.state.Depth, slices.Concat(s.state.PresetRules, s.state.Rules)}
	if s.turn != nil && s.turn.runsWorkflow { // It passes steering on to steps of any mode.
		r.agent = ""
	}
	return r
}

func (c Caller) rights() (rights, error) {
	if c.own == nil {
		return rights{}, beyondRights("act for a session unless it is known to belong to one, and this one is not")
	}
	return c.own.rights(), nil
}

// mandate returns what a session that is made on r's behalf gets.
func (r rights) mandate() mandate {
	return mandate{r.site, lineage{depth: r.depth + 1, rules: denials(r.rules)}, r.manager.ctx, mostFor(r.mode)}
}

// covers reports whether an agent in a mode may do no more than r. Another agent may have no sandbox.
func (r rights) covers(agent string, mode transcript.Mode) bool {
	return within(mode, mostFor(r.mode)) && agent != "" &&
		(agent == r.agent || mode == transcript.ModeReadOnly || slices.Contains(r.config.Delegation.Agents, agent))
}

// MayDirect fails if the caller is limited, and s may do something that the caller's own session may not.
func (c Caller) MayDirect(s *Session) error {
	if !c.limited || s == c.own {
		return nil
	}
	own, err := c.rights()
	if err != nil {
		return err
	}
	other := s.rights()
	wider := other.cwd != own.cwd || !own.covers(other.agent, other.mode) ||
		other.env != nil && (other.env.ConfigFile() != own.env.ConfigFile() || lostGuard(own.config, other.config) != "") ||
		slices.ContainsFunc(denials(own.rules), func(r transcript.Rule) bool { return !slices.Contains(other.rules, r) }) ||
		slices.ContainsFunc(other.rules, func(r transcript.Rule) bool { return r.Effect != transcript.Deny && !slices.Contains(own.rules, r) })
	if wider {
		return beyondRights("direct session %s, which has rights that its own session lacks", text.ShortID(s.id))
	}
	return nil
}

// mayLaunchIn fails if the caller is limited, and dir is not its session's folder. A folder can decide what a command runs.
func (c Caller) mayLaunchIn(dir string) error {
	if !c.limited {
		return nil
	}
	own, err := c.rights()
	if err == nil && dir != own.cwd {
		err = beyondRights("have an agent run in another folder than its session's, %s", own.cwd)
	}
	return err
}

// limitPrompt returns a prompt as the caller may send it. That of a limited one is only text.
func (c Caller) limitPrompt(p Prompt) (Prompt, error) {
	if !c.limited {
		return p, nil
	}
	if slices.ContainsFunc(p.Attachments, func(a Attachment) bool { return a.Path != "" }) {
		return p, beyondRights("attach a file by its path; put its text in the prompt")
	}
	own, err := c.rights()
	if err != nil {
		return p, err
	}
	p.Text, p.Quoted, p.origin = "", p.whole(), transcript.OriginDelegate
	return p, own.mandate().checkGuards()
}

// limitStart returns the options with which the caller may start a session in dir.
// That of a limited one is bound as a child is, but is listed and answered by itself.
func (c Caller) limitStart(dir string, o StartOptions) (StartOptions, error) {
	if !c.limited {
		return o, nil
	}
	own, err := c.rights()
	if err = cmp.Or(err, c.mayLaunchIn(dir)); err != nil {
		return o, err
	}
	given, preset := own.mandate(), own.config.Presets[o.Preset]
	o.Agent, o.Settings.Mode, o.lineage = cmp.Or(o.Agent, preset.Agent, own.agent), cmp.Or(o.Settings.Mode, lesser(preset, given.most)), given.lineage
	switch {
	case o.Worktree: // Git would run the repository's hooks.
		return o, beyondRights("make a worktree")
	case !own.covers(o.Agent, o.Settings.Mode):
		return o, beyondRights("start a session with more rights than its own. The mode can be at most %s, and another agent must be read-only or one of delegation.agents", given.most)
	case o.depth > own.config.Delegation.MaxDepth:
		return o, beyondRights("start a session from one that is at the limit of delegation.max_depth, %d", own.config.Delegation.MaxDepth)
	}
	if o.Prompt != nil {
		p, err := c.limitPrompt(*o.Prompt)
		if o.Prompt = &p; err != nil {
			return o, err
		}
	}
	if err := given.checkGuards(); err != nil {
		return o, err
	}
	_, err = own.manager.admit(c.own, own.config.Delegation.MaxChildren)
	return o, err
}
