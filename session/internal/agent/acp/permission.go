package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// ask puts a request for permission to the session. c.mu is held.
func (c *conversation) ask(id json.RawMessage, params tape.Value) {
	t := c.turn
	if t == nil {
		c.stray(params.Get("toolCall").Get("title").Str())
	}
	if t == nil || t.interrupted {
		c.answer(id, "")
		return
	}
	asked := decode[sdk.RequestPermissionRequest](params)
	k := t.calls[string(asked.ToolCall.ToolCallId)]
	if c.program.asksEarly && k != nil && !k.started && !k.ended {
		t.requests[string(id)] = &request{withdraw: func() { k.early = nil }}
		k.early = func() { c.decide(id, asked) }
		return
	}
	c.decide(id, asked)
}

// decide answers a request whose call is known as well as it will be.
func (c *conversation) decide(id json.RawMessage, asked sdk.RequestPermissionRequest) {
	t := c.turn
	delete(t.requests, string(id))
	option := func(kind sdk.PermissionOptionKind) sdk.PermissionOptionId {
		if i := slices.IndexFunc(asked.Options, func(o sdk.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
			return asked.Options[i].OptionId
		}
		return ""
	}
	// Never "always": the agent would stop asking, and might write that into its settings.
	allow, reject := option(sdk.PermissionOptionKindAllowOnce), option(sdk.PermissionOptionKindRejectOnce)
	if k := t.calls[string(asked.ToolCall.ToolCallId)]; k != nil && c.gated && c.program.asksInVain != nil && c.program.asksInVain(k, asked.ToolCall) {
		c.answer(id, allow)
		return
	}
	k := c.merge(asked.ToolCall, true)
	if diff := diffOf(given(asked.ToolCall.Content)); diff != "" { // An earlier one may have been a draft.
		k.diff = diff
	}
	if allow == "" {
		k.denied = true
		c.host.Emit("", transcript.Notice{Text: c.program.title + " offered no way to allow a call only once, so it was denied."})
		c.answer(id, reject)
		return
	}
	waiting := new(request)
	request := agent.Request{Kind: transcript.ApprovalTool, Call: c.describe(k), Diff: k.diff}
	if plan := c.offer.mode.find("plan"); k.kind == sdk.ToolKindSwitchMode && plan != "" && c.offer.mode.current == plan {
		request.Kind, request.Plan = transcript.ApprovalPlan, cmp.Or(k.text, k.title)
		c.host.Emit("", request.Call)
	}
	k.started, k.text = true, "" // That described the call, and is not its output.
	t.requests[string(id)] = waiting
	waiting.withdraw = c.host.Ask(request, func(reply agent.Reply) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if t.requests[string(id)] != waiting {
			return
		}
		delete(t.requests, string(id))
		if reply.Allow {
			c.answer(id, allow)
			return
		}
		if k.denied, t.denied = true, true; reply.Reason != "" {
			c.denials = append(c.denials, fmt.Sprintf("The call %q was denied: %s", request.Call.Title, reply.Reason))
		}
		c.answer(id, reject)
		if !k.ended { // Not every agent reports the end of a call that it never ran.
			c.complete(k, true, tape.Value{})
		}
	})
}

// answer selects an option or, given none, cancels the request.
func (c *conversation) answer(id json.RawMessage, option sdk.PermissionOptionId) {
	outcome := object{"outcome": "cancelled"}
	if option != "" {
		outcome = object{"outcome": "selected", "optionId": option}
	}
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
