package library

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/journal"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/start"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// Fork makes a new session from the start of another, which is left as it is.
// It runs no agent: the first prompt hands the conversation over.
func (l *Library) Fork(caller session.Caller, id string, o wire.ForkOptions) (*session.Session, error) {
	if err := setup.CheckInstructions(o.Instructions); err != nil {
		return nil, err
	}
	c, err := l.Conversation(id)
	if err != nil {
		return nil, err
	}
	from := c.Session
	cwd, err := setup.WorkspaceOf(from)
	if o.Cwd != "" {
		cwd, err = caller.Folder(o.Cwd)
	}
	if err != nil {
		return nil, err
	}
	current, err := l.Setups.Load(cwd, caller.Env)
	if err != nil {
		return nil, err
	}
	settings, named := transcript.Settings{Mode: from.Mode}, o.Agent != ""
	if o.Agent = cmp.Or(o.Agent, from.Agent); o.Agent == from.Agent && from.Mode != "" { // Only our own sessions have chosen a model.
		settings = from.Settings
	}
	chosen, _, err := current.Check(o.Agent, setup.Overlay(settings, transcript.Settings{Mode: o.Mode}))
	if _, known := current.Config.Agents[o.Agent]; !known && !named && fault.CodeOf(err) == fault.InvalidInput {
		return nil, fault.New(fault.InvalidInput, "the session's agent, %s, is not one that threadls can run (%s); name an agent for the fork", o.Agent, strings.Join(current.AgentNames(), ", "))
	} else if err != nil {
		return nil, err
	}
	rules, err := presetRules(c)
	if err = cmp.Or(err, current.CheckDenials(chosen.Agent, chosen.Mode, rules)); err != nil {
		return nil, err
	}
	last, err := lastSeq(c, o)
	if err != nil {
		return nil, err
	}
	own := o.Worktree || o.Cwd == "" && l.Workspaces.IsOurWorktree(cwd) // It must outlive its original's.
	return start.InWorkspace(l.Manager, current, own, func(id, cwd string, more ...transcript.Payload) (*session.Session, error) {
		if err := l.Workspaces.Snapshots.Share(from.ID, id); err != nil { // It can still use them while its original has them.
			l.Logger.Warn("cannot give a fork its checkpoints", zap.String("session", id), zap.Error(err))
		}
		fork, err := l.Copy(id, through(c, last), time.Now(), append([]transcript.Payload{
			transcript.SessionForked{From: from.ID, Cwd: cwd, Project: current.Project.Key, Instructions: o.Instructions, Copied: own && current.Project.Dir == from.Cwd}, chosen,
			transcript.SessionRenamed{Title: strings.TrimSpace(strings.TrimSuffix(from.Title, " (fork)") + " (fork)")},
		}, more...)...)
		if err == nil && chosen.Agent == from.Agent && chosen.Model == from.Model {
			_ = fork.Change(func(j *journal.Journal) error { // Its first turn tells the same.
				j.UseModel(from.ModelInUse)
				return nil
			})
		}
		return fork, err
	})
}

// through returns a conversation up to an event. A rewind that has been undone takes nothing back there, even if the undo is cut off.
func through(c transcript.Conversation, last int64) transcript.Conversation {
	entries := native.Through(c, func(e transcript.Entry) bool { return e.Seq <= last }).Entries
	c.Entries = func(yield func(transcript.Entry, error) bool) {
		for e, err := range entries {
			if p, ok := e.Payload.(transcript.SessionRewound); ok && last < c.Session.LastSeq && !slices.Contains(c.Rewinds, transcript.Rewind{ToSeq: p.ToSeq, Seq: e.Seq}) {
				e.Payload = transcript.SessionRewound{ToSeq: e.Seq - 1}
			}
			if !yield(e, err) {
				return
			}
		}
	}
	return c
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
func lastSeq(c transcript.Conversation, o wire.ForkOptions) (int64, error) {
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

// Copy makes a session of a conversation, closes what that leaves open, and adds the given events.
func (l *Library) Copy(id string, c transcript.Conversation, at time.Time, more ...transcript.Payload) (*session.Session, error) {
	s, err := l.Create(id, func(log *store.Log, st *fold.State) error {
		for e, err := range c.Entries {
			if err != nil {
				return fault.New(fault.InvalidInput, "the conversation cannot be read: %w", err)
			}
			if err := log.Copy(e); errors.Is(err, store.ErrOutOfOrder) {
				return fault.New(fault.InvalidInput, "the conversation is damaged: %w", err)
			} else if err != nil {
				return err
			}
		}
		if st.Info.Agent == "" {
			return fault.New(fault.InvalidInput, "the conversation does not begin with a session.created event")
		}
		records := st.Closing(at)
		for _, p := range more {
			records = append(records, fold.Event(at, fold.Scope{}, p))
		}
		return log.Append(records...)
	})
	if err == nil {
		l.Roster.Announce(s.Info())
	}
	return s, err
}

// Prompt is [session.Session.Prompt], but leaves a conversation to a program that has it open, and goes on in a fork.
func (l *Library) Prompt(caller session.Caller, s *session.Session, p wire.Prompt) (wire.Turn, error) {
	turn, err := s.Prompt(caller, p)
	held, isHeld := errors.AsType[session.HeldError](err)
	if !isHeld {
		return turn, err
	} else if p.NoFork {
		return turn, fault.Unconfirmed(fmt.Sprintf("Session %s seems to be open in %s, which would not see this prompt.", text.ShortID(s.ID()), held.Program))
	}
	fork, err := l.Fork(caller, s.ID(), wire.ForkOptions{})
	if err != nil {
		return turn, err
	}
	notice, after := fmt.Sprintf("Session %s is open in %s, so this goes on in a fork, %s.", text.ShortID(s.ID()), held.Program, text.ShortID(fork.ID())), fork.Info().LastSeq
	if err = fork.Commit(transcript.Notice{Text: notice}); err == nil {
		turn, err = fork.Prompt(caller, p)
	}
	turn.Notice, turn.AfterSeq = notice, after
	s.Redirected(p.RequestID, turn)
	return turn, err
}
