package session

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/policy"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// checkPrompt checks a prompt against the agent, the skills, and the rules of the configuration and of its session.
func (s setup) checkPrompt(p Prompt, traits agent.Traits, own []transcript.Rule) (checkedPrompt, error) {
	_, isSkill, err := s.expandSkill(p.command())
	if err != nil {
		return checkedPrompt{}, err
	}
	if isSkill {
		traits.TerminalOnly = nil
	}
	rules := policy.Policy{Rules: slices.Concat(s.config.Rules(), own), Workspace: s.project.Dir, Home: s.env.Home()}
	checked, err := p.check(traits, rules, s.env, s.manager.editors)
	// The user may yet trust the project, and its hooks then count for this prompt.
	mayGainHooks := slices.ContainsFunc(s.untrusted, func(f project.File) bool { return isOurs(f.Path) })
	checked.setup, checked.mayChange = s, isSkill || len(s.config.Hooks.BeforePrompt) > 0 || mayGainHooks
	return checked, err
}

// putOff keeps a turn's first event until skills and hooks have had its prompt.
func (t *turn) putOff(started transcript.TurnStarted) {
	started.Withheld = true
	t.unopened = &started
}

// rewrite returns a prompt as skills and hooks leave it, and records the start of its turn.
func (s *Session) rewrite(t *turn, current setup, traits agent.Traits, typed string) (string, error) {
	s.mu.Lock()
	due := t.unopened != nil
	s.mu.Unlock()
	if !due {
		return typed, nil
	}
	sent, err := s.applyHooks(t, current, typed)
	if err == nil && sent != typed {
		err = checkText(sent, traits)
	}
	if err != nil {
		return "", &transcript.Failure{Code: transcript.FailHook, Message: fmt.Sprintf("The prompt was not sent: %v.", err)}
	}
	s.mu.Lock()
	defer s.unlock()
	if t.unopened == nil { // It was cut short meanwhile.
		return "", t.ctx.Err()
	}
	if t.unopened.Withheld = false; sent != typed {
		t.unopened.Sent, t.rewritten = sent, sent
	}
	return sent, s.openTurn()
}

func (s *Session) applyHooks(t *turn, current setup, prompt string) (string, error) {
	prompt, isSkill, err := current.expandSkill(prompt)
	// An agent's own command is one only while it stands alone.
	if _, _, isCommand := agent.SlashCommand(prompt); err != nil || isCommand && !isSkill {
		return prompt, err
	}
	for _, hook := range current.config.Hooks.BeforePrompt {
		if s.manager.crashes.of(hook) != nil {
			continue
		}
		output, err := s.runHook(t.ctx, current.site(s.id), hook, []byte(prompt))
		if err != nil {
			return "", err
		}
		if len(bytes.TrimSpace(output)) > 0 && string(output) != prompt {
			prompt = agent.Literal(strings.TrimRight(strings.ToValidUTF8(string(output), "?"), "\r\n"))
		}
	}
	return prompt, nil
}

// openTurn records the start of the running turn, if that was put off for its hooks.
func (s *Session) openTurn() error {
	t := s.turn
	if t == nil || t.unopened == nil {
		return nil
	}
	started := *t.unopened
	t.unopened = nil
	return s.commit(scope{TurnID: t.id}, started)
}
