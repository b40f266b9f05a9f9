package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// A Task is work that an agent hands to another.
type Task struct {
	Text      string          `json:"text"`               // The prompt. The child sees nothing else of its parent's conversation.
	Agent     string          `json:"agent,omitempty"`    // One of delegation.agents. By default the preset's, or else the first.
	Preset    string          `json:"preset,omitempty"`   // Its allow rules do not count.
	Mode      transcript.Mode `json:"mode,omitempty"`     // At most the parent's, which is the default.
	TimeoutMs int64           `json:"timeoutMs,omitzero"` // At most delegation.timeout, which is the default.
}

// Delegated is how a [Task] went.
type Delegated struct {
	SessionID    string                `json:"sessionId"`              // The child.
	Agent        string                `json:"agent"`                  // Its agent.
	Status       transcript.TurnStatus `json:"status"`                 // How its turn ended.
	Answer       string                `json:"answer"`                 // Its last message.
	Problem      string                `json:"problem,omitempty"`      // Why it did not complete.
	Verification transcript.Verdict    `json:"verification,omitempty"` // The worst result of its gates, if any ran.
}

// permissiveness orders the modes that a child may have.
var permissiveness = []transcript.Mode{transcript.ModeReadOnly, transcript.ModeAsk, transcript.ModeEdits, transcript.ModeFull}

// mostFor returns the most that a child of a session in a mode may have.
func mostFor(parent transcript.Mode) transcript.Mode {
	switch {
	case parent == transcript.ModeNative: // What that allows cannot be known.
		return transcript.ModeAsk
	case slices.Contains(permissiveness, parent):
		return parent
	}
	return transcript.ModeReadOnly
}

func within(mode, most transcript.Mode) bool {
	i := slices.Index(permissiveness, mode)
	return i >= 0 && i <= slices.Index(permissiveness, most)
}

// A mandate is what a child gets from its parent.
type mandate struct {
	site
	lineage
	ctx  context.Context // Ends with the parent's turn.
	most transcript.Mode
}

// Delegate runs a task as a child of a session whose turn is running, and waits
// for it. With no parent, the child can only read. It is stopped if ctx ends.
func (m *Manager) Delegate(ctx context.Context, caller Caller, parent *Session, task Task) (Delegated, error) {
	var given mandate
	var err error
	if parent != nil {
		given, err = parent.mandate()
		err = cmp.Or(caller.MayDirect(parent), err)
	} else {
		given, err = m.mandate(caller)
	}
	if err != nil {
		return Delegated{}, err
	}
	options, limit, err := given.options(task)
	if err == nil && (parent != nil || caller.limited) {
		err = given.checkGuards()
	}
	if err != nil {
		return Delegated{}, err
	}
	release, err := m.admit(parent, given.config.Delegation.MaxChildren)
	if err != nil {
		return Delegated{}, err
	}
	defer release()
	caller = Caller{Name: caller.Name, Dir: caller.Dir, Env: given.env} // The mandate is its limit.
	child, _, err := m.Start(caller, options)
	if err != nil {
		return Delegated{}, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOverdue)
	defer cancel()
	defer context.AfterFunc(given.ctx, cancel)()
	e := &errand{parent: parent, child: child}
	err = e.run(ctx, caller, Prompt{Quoted: task.Text, origin: transcript.OriginDelegate})
	result := Delegated{SessionID: child.id, Agent: e.agent, Status: transcript.TurnInterrupted, Answer: e.answer}
	switch {
	case errors.Is(err, errOverdue):
		result.Problem = "It was stopped at its time limit of " + limit.String() + "."
	case errors.Is(err, context.Canceled):
		result.Problem = "It was stopped, since its parent's turn has ended."
	case err != nil:
		return result, err
	default:
		result.Status, result.Problem, result.Verification = e.end.Status, e.problem(), e.end.Verification
	}
	return result, nil
}

var errOverdue = errors.New("it reached its time limit")

func (s *Session) mandate() (mandate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.writable(); err != nil {
		return mandate{}, err
	}
	if s.turn == nil || s.turn.finishing || s.env == nil {
		return mandate{}, fault.New(fault.Conflict, "a session delegates only while its turn is running")
	}
	heir := lineage{parentID: s.id, depth: s.state.Depth + 1, rules: denials(s.state.PresetRules)}
	return mandate{s.site(), heir, s.turn.ctx, mostFor(s.state.Info.Mode)}, nil
}

func (m *Manager) mandate(caller Caller) (mandate, error) {
	if caller.limited {
		own, err := caller.rights()
		if err != nil {
			return mandate{}, err
		}
		own.mode = transcript.ModeReadOnly
		return own.mandate(), nil
	}
	dir, err := caller.folder("")
	if err != nil {
		return mandate{}, err
	}
	current, err := m.setup(dir, caller.env())
	return mandate{current.site(""), lineage{depth: 1}, m.ctx, transcript.ModeReadOnly}, err
}

func denials(rules []transcript.Rule) []transcript.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r transcript.Rule) bool { return r.Effect != transcript.Deny })
}

// options checks a task against the bounds.
func (g mandate) options(task Task) (o StartOptions, limit time.Duration, err error) {
	bounds, preset := g.config.Delegation, g.config.Presets[task.Preset]
	if len(bounds.Agents) == 0 {
		return o, 0, fault.New(fault.Denied, "delegation is off; the user turns it on by naming agents in delegation.agents")
	}
	o = StartOptions{Agent: cmp.Or(task.Agent, preset.Agent, bounds.Agents[0]), Cwd: g.cwd, Preset: task.Preset, lineage: g.lineage}
	if o.Settings.Mode = cmp.Or(task.Mode, preset.Mode); o.Settings.Mode == "" || task.Mode == "" && !within(preset.Mode, g.most) {
		o.Settings.Mode = lesser(preset, g.most)
	}
	switch limit = bounds.Timeout.Duration; {
	case strings.TrimSpace(task.Text) == "" || task.TimeoutMs < 0:
		err = fault.New(fault.InvalidInput, "a task needs a text, and its timeoutMs must not be negative")
	case !slices.Contains(bounds.Agents, o.Agent):
		err = fault.New(fault.Denied, "%q is not one of the agents to which work may be delegated: %s", text.Line(o.Agent, 80), text.List(bounds.Agents))
	case g.depth > bounds.MaxDepth:
		err = fault.New(fault.Denied, "this session is itself a delegate, at the limit of delegation.max_depth, %d; do the task yourself", bounds.MaxDepth)
	case !within(o.Settings.Mode, g.most):
		err = fault.New(fault.Denied, "a child cannot have more permission than its parent; its mode must be one of: %s", text.List(permissiveness[:slices.Index(permissiveness, g.most)+1]))
	case task.TimeoutMs > 0 && task.TimeoutMs < limit.Milliseconds():
		limit = time.Duration(task.TimeoutMs) * time.Millisecond
	}
	return o, limit, err
}

// checkGuards fails if a child would be free of something that binds its parent.
// A child reads the files afresh, and its parent may have changed them, or made trust lapse.
func (g mandate) checkGuards() error {
	current, err := g.manager.setup(g.cwd, g.env)
	if err != nil {
		return err
	}
	if lost := lostGuard(g.config, current.config); lost != "" {
		return fault.New(fault.Denied, "that would be free of %s, since the settings have changed during this turn; do the task yourself", lost)
	}
	return nil
}

// lostGuard names a guard that one configuration has and another lacks, or returns "".
func lostGuard(before, after config.Config) (lost string) {
	for _, rule := range denials(before.Rules()) {
		if !slices.Contains(after.Rules(), rule) {
			lost = "the rule (" + rule.String() + ")"
		}
	}
	for _, hook := range before.Hooks.BeforeTool {
		if !slices.ContainsFunc(after.Hooks.BeforeTool, func(h config.Hook) bool { return hookKey(h) == hookKey(hook) && slices.Equal(h.Tools, hook.Tools) }) {
			lost = hook.String()
		}
	}
	if len(before.Wrapper) > 0 && !slices.Equal(before.Wrapper, after.Wrapper) {
		lost = "the wrapper"
	}
	return lost
}

// lesser returns the mode of a child whose preset names none that it may have.
func lesser(preset config.Preset, most transcript.Mode) transcript.Mode {
	if wanted := mostFor(preset.Mode); preset.Mode != "" && within(wanted, most) {
		return wanted
	}
	return most
}

// admit counts a child: until its parent's next turn or, if it has no parent, for as long as it runs.
func (m *Manager) admit(parent *Session, most int) (release func(), err error) {
	refusal := fault.New(fault.Denied, "that would be more children than the limit of delegation.max_children, %d; do the task yourself", most)
	if parent == nil {
		if int(m.unparented.Add(1)) > most {
			m.unparented.Add(-1)
			return nil, refusal
		}
		return func() { m.unparented.Add(-1) }, nil
	}
	parent.mu.Lock()
	defer parent.mu.Unlock()
	if parent.delegated >= most {
		return nil, refusal
	}
	parent.delegated++
	return func() {}, nil
}

// restrainChildren lowers the modes of the delegates that are at work to what the session's now allows.
// One that cannot be lowered is stopped.
func (s *Session) restrainChildren(ctx context.Context, caller Caller) (err error) {
	s.mu.Lock()
	children, most := slices.Clone(s.children), mostFor(s.state.Info.Mode)
	if s.turn != nil && s.turn.runsWorkflow { // Its steps have the modes that the workflow gives them.
		children = nil
	}
	s.mu.Unlock()
	for _, child := range children {
		if within(child.Info().Mode, most) {
			continue
		}
		if cause := child.Configure(ctx, caller, transcript.Settings{Mode: most}); cause != nil {
			child.Stop()
			err = fault.New(fault.Conflict, "the mode has changed, but the child %s could not follow, and was stopped: %w", text.ShortID(child.id), cause)
		}
	}
	return err
}
