package session

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// ForkOptions say where a fork branches, and how it differs from its original.
type ForkOptions struct {
	AtSeq        int64           `json:"atSeq,omitzero"`         // Keeps the events up to this one, and the rest of its turn. By default all.
	Turns        int             `json:"turns,omitzero"`         // Instead, keeps this many turns.
	Agent        string          `json:"agent,omitempty"`        // By default the original's.
	Mode         transcript.Mode `json:"mode,omitempty"`         // By default the original's.
	Cwd          string          `json:"cwd,omitempty"`          // By default the original's.
	Instructions string          `json:"instructions,omitempty"` // They replace the original's.
	Worktree     bool            `json:"worktree,omitzero"`      // The fork gets a git worktree of its own, with the files as they are now. That of a session in a worktree always does.
}

// Fork makes a new session from the start of another, which is left as it is.
// It runs no agent: the first prompt hands the conversation over.
func (m *Manager) Fork(caller Caller, id string, o ForkOptions) (*Session, error) {
	if err := checkInstructions(o.Instructions); err != nil {
		return nil, err
	}
	c, err := m.Conversation(id)
	if err != nil {
		return nil, err
	}
	from := c.Session
	cwd, err := workspaceOf(from)
	if o.Cwd != "" {
		cwd, err = caller.folder(o.Cwd)
	}
	if err != nil {
		return nil, err
	}
	current, err := m.setup(cwd, caller.env())
	if err != nil {
		return nil, err
	}
	settings, named := transcript.Settings{Mode: from.Mode}, o.Agent != ""
	if o.Agent = cmp.Or(o.Agent, from.Agent); o.Agent == from.Agent && from.Mode != "" { // Only our own sessions have chosen a model.
		settings = from.Settings
	}
	chosen, _, err := current.check(o.Agent, overlay(settings, transcript.Settings{Mode: o.Mode}))
	if _, known := current.config.Agents[o.Agent]; !known && !named && fault.CodeOf(err) == fault.InvalidInput {
		return nil, fault.New(fault.InvalidInput, "the session's agent, %s, is not one that threadls can run (%s); name an agent for the fork", o.Agent, strings.Join(current.agentNames(), ", "))
	} else if err != nil {
		return nil, err
	}
	rules, err := presetRules(c)
	if err = cmp.Or(err, current.checkDenials(chosen.Agent, chosen.Mode, rules)); err != nil {
		return nil, err
	}
	last, err := o.lastSeq(c)
	if err != nil {
		return nil, err
	}
	own := o.Worktree || o.Cwd == "" && m.isOurWorktree(cwd) // It must outlive its original's.
	return m.inWorkspace(current, own, func(id, cwd string, more ...transcript.Payload) (*Session, error) {
		if err := m.snapshots.Share(from.ID, id); err != nil { // It can still use them while its original has them.
			m.logger.Warn("cannot give a fork its checkpoints", zap.String("session", id), zap.Error(err))
		}
		return m.copy(id, through(c, func(e transcript.Entry) bool { return e.Seq <= last }), time.Now(), append([]transcript.Payload{
			transcript.SessionForked{From: from.ID, Cwd: cwd, Project: current.project.Key, Instructions: o.Instructions, Copied: own && current.project.Dir == from.Cwd}, chosen,
			transcript.SessionRenamed{Title: strings.TrimSpace(strings.TrimSuffix(from.Title, " (fork)") + " (fork)")},
		}, more...)...)
	})
}

// presetRules returns those with which a conversation began. A fork keeps the ones that deny.
func presetRules(c transcript.Conversation) ([]transcript.Rule, error) {
	for first, err := range c.Entries {
		if err != nil {
			return nil, fault.OfStore(err)
		}
		created, _ := first.Payload.(transcript.SessionCreated)
		return created.Rules, nil
	}
	return nil, nil
}

// lastSeq returns the last event that a fork keeps.
func (o ForkOptions) lastSeq(c transcript.Conversation) (int64, error) {
	switch {
	case o.AtSeq < 0 || o.Turns < 0 || o.AtSeq > 0 && o.Turns > 0:
		return 0, fault.New(fault.InvalidInput, "give either atSeq or turns, as a positive number")
	case o.AtSeq == 0 && o.Turns == 0:
		return math.MaxInt64, nil
	}
	var last int64
	turns, open := 0, false
	reached := func() bool { return last >= o.AtSeq && turns >= o.Turns }
	for e, err := range c.Entries {
		if err != nil {
			return 0, fault.OfStore(err)
		}
		switch last = e.Seq; e.Payload.(type) {
		case transcript.TurnStarted:
			if open = true; !slices.ContainsFunc(c.Rewinds, func(r transcript.Rewind) bool { return r.TakesBack(e.Seq) }) {
				turns++
			}
		case transcript.TurnCompleted:
			open = false
		}
		if reached() && !open {
			break
		}
	}
	if !reached() {
		return 0, fault.New(fault.InvalidInput, "the session has only %s and %s", text.Count(turns, "turn"), text.Count(last, "event"))
	}
	return last, nil
}
