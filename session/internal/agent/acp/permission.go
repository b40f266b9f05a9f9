package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// listens reports whether a request can be put to the session, and cancels it otherwise. c.mu is held, as in all of this file.
func (c *conversation) listens(id json.RawMessage, about string) bool {
	if c.turn == nil {
		c.stray(about)
	}
	if c.turn == nil || c.turn.interrupted {
		c.answer(id, "")
		return false
	}
	return true
}

// await puts a request to the session, and calls then with the reply, unless the request is withdrawn first.
func (c *conversation) await(id json.RawMessage, r agent.Request, then func(agent.Reply)) {
	t, waiting := c.turn, new(request)
	c.endText(false)
	t.requests[string(id)] = waiting
	waiting.withdraw = c.host.Ask(r, func(reply agent.Reply) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.requests[string(id)] == waiting {
			delete(t.requests, string(id))
			then(reply)
		}
	})
}

// ask serves a request for permission.
func (c *conversation) ask(id json.RawMessage, params tape.Value) {
	t, asked := c.turn, decode[sdk.RequestPermissionRequest](params)
	callID := string(asked.ToolCall.ToolCallId)
	switch k, questions := t.calls[callID], params.Get("toolCall").Get("_meta").Get("qwenQuestions"); {
	case questions.IsArray():
		c.askForQwen(id, questions, firstOf(asked, sdk.PermissionOptionKindAllowOnce), firstOf(asked, sdk.PermissionOptionKindRejectOnce))
	case c.program.asksEarly != nil && c.program.asksEarly(callID) && (k == nil || !k.started && !k.ended):
		k = c.merge(sdk.ToolCallUpdate{ToolCallId: asked.ToolCall.ToolCallId}, false)
		t.requests[string(id)] = &request{withdraw: func() { k.early = nil }}
		k.early = func() {
			delete(t.requests, string(id))
			c.decide(id, asked)
		}
	default:
		c.decide(id, asked)
	}
}

// decide answers a request whose call is known as well as it will be.
func (c *conversation) decide(id json.RawMessage, asked sdk.RequestPermissionRequest) {
	// Never "always": the agent would stop asking, and might write that into its settings.
	// Nor Qwen Code's way back to its earlier mode, which may be one that does not ask.
	allows := slices.DeleteFunc(slices.Clone(asked.Options), func(o sdk.PermissionOption) bool {
		return o.Kind != sdk.PermissionOptionKindAllowOnce || o.OptionId == "restore_previous"
	})
	t, reject := c.turn, firstOf(asked, sdk.PermissionOptionKindRejectOnce)
	if k := t.calls[string(asked.ToolCall.ToolCallId)]; k != nil && len(allows) == 1 && c.gated && c.program.asksInVain != nil && c.program.asksInVain(c, k, asked.ToolCall) {
		c.answer(id, allows[0].OptionId)
		return
	}
	k := c.merge(asked.ToolCall, true)
	if diff := diffOf(given(asked.ToolCall.Content)); diff != "" { // An earlier one may have been a draft.
		k.diff = diff
	}
	if len(allows) == 0 {
		k.denied = true
		c.host.Emit("", transcript.Notice{Text: c.program.title + " offered no way to allow a call only once, so it was denied."})
		c.answer(id, reject)
		return
	}
	request, about := agent.Request{Kind: transcript.ApprovalTool, Call: c.describe(k), Diff: k.diff}, cmp.Or(k.text, k.title)
	k.started, k.text = true, "" // That described the call, and is not its output.
	switch kimiAsks := k.title == "AskUserQuestion"; {
	case c.isPlanning() && (k.kind == sdk.ToolKindSwitchMode || k.title == "ExitPlanMode"):
		request.Kind, request.Plan, about = transcript.ApprovalPlan, about, "Which way should the plan be carried out?"
		c.host.Emit("", request.Call)
	case (len(allows) > 1 || kimiAsks) && request.Call.Kind == transcript.KindOther && !c.host.Forbidden()(request.Call):
		c.host.Emit("", request.Call)
		c.choose(id, about, allows, reject)
		return
	}
	c.await(id, request, func(reply agent.Reply) {
		switch {
		case reply.Allow && len(allows) > 1:
			c.choose(id, about, allows, reject)
		case reply.Allow:
			c.answer(id, allows[0].OptionId)
		default:
			if k.denied, t.denied = true, true; reply.Reason != "" {
				c.denials = append(c.denials, fmt.Sprintf("The call %q was denied: %s", request.Call.Title, reply.Reason))
			}
			c.answer(id, reject)
			if !k.ended { // Not every agent reports the end of a call that it never ran.
				c.complete(k, true, tape.Value{})
			}
		}
	})
}

// firstOf returns the first option of a kind, or "".
func firstOf(asked sdk.RequestPermissionRequest, kind sdk.PermissionOptionKind) sdk.PermissionOptionId {
	if i := slices.IndexFunc(asked.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
		return asked.Options[i].OptionId
	}
	return ""
}

func (c *conversation) isPlanning() bool {
	plan := c.offer.mode.find("plan")
	return plan != "" && c.offer.mode.current == plan
}

// writesPlan reports whether an agent that is planning writes its plan, which it keeps in a folder of its own.
func (c *conversation) writesPlan(call transcript.ToolStarted) bool {
	if !c.isPlanning() || call.Kind != transcript.KindEdit || len(call.Locations) != 1 {
		return false
	}
	path := call.Locations[0].Path
	inside, err := filepath.Rel(c.launch.Cwd, path)
	return filepath.Ext(path) == ".md" && filepath.Base(filepath.Dir(path)) == "plans" && (err != nil || !filepath.IsLocal(inside))
}

// excuses reports whether the agent's own rules account for a call that it does not ask about.
func (c *conversation) excuses(call transcript.ToolStarted) bool {
	return (c.overruled || c.writesPlan(call)) && !c.host.Forbidden()(call)
}

// answer selects an option or, given none, cancels the request.
func (c *conversation) answer(id json.RawMessage, option sdk.PermissionOptionId) {
	outcome := object{"outcome": "cancelled"}
	if option != "" {
		outcome = object{"outcome": "selected", "optionId": option}
	}
	c.conclude(id, outcome)
}

func (c *conversation) conclude(id json.RawMessage, outcome object) {
	c.conn.send(object{"id": id, "result": object{"outcome": outcome}})
}

func (c *conversation) cancelRequest(id string) {
	if t := c.turn; t != nil && t.requests[id] != nil {
		t.requests[id].withdraw()
		delete(t.requests, id)
		c.answer(json.RawMessage(id), "")
	}
}

func (c *conversation) cancelRequests() {
	for id := range c.turn.requests {
		c.cancelRequest(id)
	}
}
