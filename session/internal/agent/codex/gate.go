package codex

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/lazy"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// This file puts to the session the calls that our hook holds.

// A hookRun is Codex's own report of a hook.
type hookRun struct {
	ID      string `json:"id"` // It ends with the call's.
	Event   string `json:"eventName"`
	Source  string `json:"source"`
	Status  string `json:"status"`
	Entries []struct {
		Text string `json:"text"`
	} `json:"entries"`
}

// A heldCall is one for which our hook is running.
type heldCall struct {
	announced chan struct{} // Closed once Codex has reported the hook, and so all that came before the call.
	threadID  string
	heard     bool // The hook has reached us.
}

// held returns the record of a call, which the hook and Codex's report of it race to make. t.mu is held.
func (t *thread) held(callID string) *heldCall {
	if t.holding[callID] == nil {
		t.holding[callID] = &heldCall{announced: make(chan struct{})}
	}
	return t.holding[callID]
}

// hookNews handles the start or the end of a hook. t.mu is held.
func (t *thread) hookNews(threadID string, run hookRun) {
	if run.Event != "preToolUse" || run.Source != "sessionFlags" {
		return
	}
	callID := run.ID[strings.LastIndexByte(run.ID, ':')+1:]
	h := t.held(callID)
	if run.Status == "running" {
		if h.threadID == "" && threadID != "" {
			h.threadID = threadID
			close(h.announced)
		}
		return
	}
	if delete(t.holding, callID); !h.heard && len(run.Entries) > 0 && t.turn != nil && !t.turn.interrupted {
		t.notice("a call was blocked, since it could not be put to threadls. A wrapper must keep threadls's program, the environment and loopback within reach. " +
			"The cause: " + text.Line(run.Entries[0].Text, 300))
	}
}

// threadOf waits until the events that precede a call have been handled, and returns the thread that makes it.
func (t *thread) threadOf(callID string) string {
	t.mu.Lock()
	h := t.held(callID)
	h.heard = true
	t.mu.Unlock()
	select {
	case <-h.announced:
	case <-time.After(5 * time.Second): // The order of the log is not worth a call that hangs.
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(h.threadID, t.id)
}

// hook answers our hook.
func (t *thread) hook(ctx context.Context, in hookInput) (object, error) {
	if in.Event == "PostToolUse" {
		t.mu.Lock()
		defer t.mu.Unlock()
		if c := t.calls[in.CallID]; c != nil && !c.reported {
			c.blocked = new(jsonx.Peek[string](in.Output))
		}
		return nil, nil
	}
	threadID := t.threadOf(in.CallID)
	if in.ReviewOnly {
		return nil, nil
	} else if in.isInternal() {
		return nil, t.screen(threadID, in.internalCall())
	}
	c := t.describe(ctx, in, threadID)
	replies := make(chan agent.Reply, 1)
	withdraw := t.submit(c, func(reply agent.Reply) { replies <- reply })
	var reply agent.Reply
	select {
	case reply = <-replies:
	case <-ctx.Done(): // The turn was interrupted.
		withdraw()
		return nil, ctx.Err()
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	if c.waiting = false; !reply.Allow {
		delete(t.calls, c.CallID)
		t.host.Emit(c.parent, transcript.ToolCompleted{CallID: c.CallID, Status: transcript.ToolDenied, Output: reply.Reason})
		return nil, errors.New(strings.TrimSpace("This call was denied. " + reply.Reason))
	}
	if c.Sandbox != transcript.SandboxReadOnly {
		return nil, nil
	}
	// A command whose every part matches one of Codex's own allow rules would skip the sandbox.
	// With a further part it does not, and Codex's other rules still match.
	return object{"hookSpecificOutput": object{
		"hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": object{"command": noOperation() + c.Command},
	}}, nil
}

// screen applies the deny rules to a call that needs no approval. One that they let pass is recorded from Codex's items, if at all.
func (t *thread) screen(threadID string, call transcript.ToolStarted) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.host.Forbidden()(call) {
		return nil
	}
	parent := t.parentOf(threadID)
	_, err := t.host.Claim(parent, call)
	err = cmp.Or(err, errors.New("denied by a rule")) // The rule may have gone meanwhile, but the call is in the log now.
	t.host.Emit(parent, transcript.ToolCompleted{CallID: call.CallID, Status: transcript.ToolDenied, Output: err.Error()})
	return fmt.Errorf("this call was %w", err)
}

// showsFile matches the commands with which Codex reads a file, having no tool for that.
var showsFile = lazy.Regexp(`^(?:cat|nl -ba|(?:head|tail)(?: -n)? -?\d+|sed -n '?[\d,]+p'?) ([\w./][\w./-]*)(?: \||$)`)

// describe returns a call as the session is to see it.
func (t *thread) describe(ctx context.Context, in hookInput, threadID string) *openCall {
	c := &openCall{threadID: threadID, waiting: true, rollout: in.Rollout}
	c.origin = originOf(in.Rollout, in.CallID, tape.Parse(in.Input).Get("command").Str())
	c.ToolStarted, c.diff = in.call(t.launch.Cwd, func(given string) string { return t.mcpName(ctx, threadID, given) })
	return c
}

// call returns the call that a hook is about, and the diff of an edit. name returns that by which rules know an MCP tool.
func (in hookInput) call(workspace string, name func(given string) string) (call transcript.ToolStarted, diff string) {
	args := jsonx.Peek[struct {
		Command string `json:"command"`
		Path    string `json:"path"`
	}](in.Input)
	source, isPatch := args.Command, in.Tool == "apply_patch"
	if in.Tool == "Bash" {
		source, isPatch = patchIn(args.Command)
	}
	switch {
	case isPatch:
		changes := proposedChanges(source, in.Cwd)
		return codex.Edit(cmp.Or(in.OuterCallID, in.CallID), changes, workspace), codex.Diff(changes)
	case in.Tool == "Bash":
		call = codex.Command(in.CallID, args.Command, in.Cwd)
		if m := showsFile().FindStringSubmatch(args.Command); m != nil {
			call.Locations = []transcript.Location{{Path: within(in.Cwd, m[1])}}
		}
		return call, ""
	case in.Tool == "view_image":
		return viewImage(in.CallID, within(in.Cwd, args.Path), workspace), ""
	case in.isInternal():
		return in.internalCall(), ""
	}
	return codex.Other(in.CallID, name(in.Tool), in.Input), ""
}

// submit opens a call, and has the session decide it.
func (t *thread) submit(c *openCall, reply func(agent.Reply)) (withdraw func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if outer := t.calls[c.CallID]; outer != nil && outer.Kind == transcript.KindEdit && outer.diff == c.diff && !outer.waiting {
		reply(agent.Reply{Allow: true}) // The command was known for a patch, and has been decided as one.
		return func() {}
	}
	if c.Kind == transcript.KindExecute {
		if c.Sandbox = t.sandboxOf(c.threadID); c.Sandbox != "" && t.mayLeave(c) {
			c.Sandbox = transcript.SandboxLeft
		}
	}
	c.parent, t.calls[c.CallID] = t.parentOf(c.threadID), c
	gated, err := t.host.Claim(c.parent, c.ToolStarted)
	if err != nil {
		reply(agent.Reply{Reason: err.Error()})
		return func() {}
	}
	c.decided = gated
	r := agent.Request{Kind: transcript.ApprovalTool, ParentCallID: c.parent, Call: c.ToolStarted, Diff: c.diff, Reason: c.origin.justification, HooksOnly: !gated}
	if t.turn != nil && c.Sandbox == transcript.SandboxConfined && t.own.mayEscalate() && !t.turn.tried[c.Command] {
		t.turn.tried[c.Command] = true
		r.HowToLeave = "It has not run, since it needs the network or writes to .git, and the sandbox would block that. " +
			`Call it again with sandbox_permissions set to "require_escalated", and the user is asked just once. If it needs neither, call it again as it is.`
	}
	return t.host.Ask(r, reply)
}

var forcedRemoval = lazy.Regexp(`\brm\s[^;&|\n]*(?:-[a-zA-Z]*f|--force)`)

// mayLeave reports whether Codex is going to ask about a command in a way that may be a request to leave
// the sandbox. Knowing that early saves the user a second approval. t.mu is held.
func (t *thread) mayLeave(c *openCall) bool {
	// Codex asks about a forced removal in the same words, and only a direct call shows that it is not both.
	return c.origin.escalates || t.own.reruns() || !c.origin.plain && forcedRemoval().MatchString(c.Command) && c.Sandbox != transcript.SandboxReadOnly
}

// endUnreported closes the calls of a thread for which Codex has sent no item, and will send none. t.mu is held.
func (t *thread) endUnreported(threadID string, turnEnded bool) {
	for _, id := range slices.Sorted(maps.Keys(t.calls)) {
		c := t.calls[id]
		if c.threadID != threadID || c.reported || c.stopped && !turnEnded || c.waiting && !turnEnded {
			continue
		}
		result := transcript.ToolCompleted{CallID: id, Status: transcript.ToolError}
		if c.blocked != nil {
			result.Output = *c.blocked + "[Codex's sandbox blocked the command.]"
		} else if output, ended := c.origin.result(c.rollout); ended || turnEnded {
			result.Output = cmp.Or(output, "Codex did not run the call.")
		} else {
			continue
		}
		delete(t.calls, id)
		t.host.Emit(c.parent, result)
	}
}
