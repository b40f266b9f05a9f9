package codex

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// requestParams has the members of all the requests that we answer.
type requestParams struct {
	ThreadID    string          `json:"threadId"`
	ItemID      string          `json:"itemId"`
	Kind        string          `json:"kind"`
	Reason      string          `json:"reason"`
	ApprovalID  string          `json:"approvalId"` // Set if it is not about the item's own command.
	Network     object          `json:"networkApprovalContext"`
	Command     string          `json:"command"`
	Cwd         string          `json:"cwd"`
	Permissions json.RawMessage `json:"permissions"`
	Questions   []struct {
		ID       string              `json:"id"`
		Question string              `json:"question"`
		Secret   bool                `json:"isSecret"`
		Options  []transcript.Option `json:"options"`
	} `json:"questions"`

	Server  string `json:"serverName"`
	Message string `json:"message"`
	URL     string `json:"url"`
	Meta    struct {
		Arguments json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
	Schema struct {
		Properties object `json:"properties"`
	} `json:"requestedSchema"`
}

// request answers one of Codex's requests. t.mu is held.
func (t *thread) request(m message, line []byte) {
	p := jsonx.Peek[requestParams](m.Params)
	r := agent.Request{Kind: transcript.ApprovalTool, ParentCallID: t.parentOf(p.ThreadID), Reason: p.Reason}
	c := t.calls[p.ItemID]
	if c != nil {
		r.Call, r.Diff = c.ToolStarted, c.diff
	}
	result := func(reply agent.Reply) object { return object{"decision": verdict(reply)} }
	switch m.Method {
	case "item/commandExecution/requestApproval":
		ownCommand := c != nil && c.Kind == transcript.KindExecute && p.ApprovalID == "" && p.Network == nil && p.Kind != "writeStdin"
		// Codex does not say whether it asks to leave the sandbox, so it does unless we know better.
		leaves := t.sandboxOf(p.ThreadID) != "" && (!ownCommand || !c.origin.plain || c.asked || !t.own.mayEscalate())
		if ownCommand && c.decided && !c.asked && (!leaves || c.Sandbox == transcript.SandboxLeft) {
			c.asked = true
			t.server.respond(m.ID, object{"decision": "accept"})
			return
		}
		// The request, not the item, says what is about to run: it may be a child of the item's command.
		if command := script(p.Command); ownCommand {
			c.asked = true
		} else if p.Kind == "writeStdin" || command == "" {
			r.Call = codex.Other(p.ItemID, cmp.Or(p.Kind, "command"), m.Params)
			r.Call.Kind = transcript.KindExecute
		} else {
			r.Call = codex.Command(p.ItemID, command, p.Cwd)
		}
		if leaves {
			r.Call.Sandbox = transcript.SandboxLeft
		}
	case "item/fileChange/requestApproval":
		if c == nil {
			r.Call = codex.Edit(p.ItemID, nil, t.launch.Cwd)
		} else if c.decided {
			t.server.respond(m.ID, object{"decision": "accept"})
			return
		}
	case "item/permissions/requestApproval":
		r.Call = codex.Other(p.ItemID, "request_permissions", p.Permissions)
		r.Call.Sandbox = transcript.SandboxLeft
		result = func(reply agent.Reply) object {
			t.endAskingCall(r, reply)
			if !reply.Allow {
				return object{"permissions": object{}, "scope": "turn"}
			}
			return object{"permissions": p.Permissions, "scope": "turn"}
		}
	case "item/tool/requestUserInput":
		r.Kind = transcript.ApprovalQuestion
		for _, q := range p.Questions {
			r.Questions = append(r.Questions, transcript.Question{ID: q.ID, Text: q.Question, Options: q.Options, Secret: q.Secret})
		}
		result = func(reply agent.Reply) object {
			answers := object{}
			for id, chosen := range reply.Answers {
				answers[id] = object{"answers": chosen}
			}
			return object{"answers": answers}
		}
	case "mcpServer/elicitation/request": // Codex asks about an MCP tool with an empty form.
		c, sure := t.mcpCall(p)
		if len(p.Schema.Properties) > 0 || p.URL != "" || c == nil {
			t.notice("the MCP server " + p.Server + " asked for input that threadls cannot collect, and was declined: " + p.Message)
			t.server.respond(m.ID, object{"action": "decline", "content": object{}})
			return
		}
		if c.decided && !c.asked && sure {
			c.asked = true
			t.server.respond(m.ID, object{"action": "accept", "content": object{}})
			return
		}
		if r.Call, r.Reason, c.asked = c.ToolStarted, p.Message, true; !sure { // No rule for one tool matches this name.
			r.Call = codex.Other(c.CallID, "mcp__"+p.Server+"__", nil)
		}
		result = func(reply agent.Reply) object {
			t.mu.Lock()
			defer t.mu.Unlock()
			c.denied = !reply.Allow
			return object{"action": verdict(reply), "content": object{}}
		}
	default:
		t.host.Emit(r.ParentCallID, agent.Raw(m.Method, line))
		t.server.process.Send(object{"id": m.ID, "error": object{"code": -32601, "message": "threadls does not support " + m.Method}})
		return
	}
	t.requests[string(m.ID)] = t.host.Ask(r, func(reply agent.Reply) {
		if reply.Reason != "" {
			t.tell(p.ThreadID, "That call was denied: "+reply.Reason)
		}
		t.server.respond(m.ID, result(reply))
	})
}

func verdict(reply agent.Reply) string {
	if reply.Allow {
		return "accept"
	}
	return "decline"
}

// endAskingCall ends a call that is nothing but its request, and so has no item.
func (t *thread) endAskingCall(r agent.Request, reply agent.Reply) {
	result := transcript.ToolCompleted{CallID: r.Call.CallID, Status: transcript.ToolDenied}
	if reply.Allow {
		result.Status = transcript.ToolOK
	}
	t.host.Emit(r.ParentCallID, result)
}

// tell adds a note to what the model reads next. A refusal has no room for a reason.
func (t *thread) tell(threadID, note string) {
	content := []object{{"type": "input_text", "text": agent.Note(note)}}
	items := []object{{"type": "message", "role": "user", "content": content}}
	_ = t.server.call(context.Background(), "thread/inject_items", object{"threadId": threadID, "items": items}, nil) // The refusal stands without it.
}

// proposePlan keeps our turn open after Codex's has ended with a plan. The
// user's answer starts the next of Codex's turns. t.mu is held.
func (t *thread) proposePlan(current *turn) {
	request := agent.Request{Kind: transcript.ApprovalPlan, Plan: current.plan}
	current.plan = ""
	current.withdraw = t.host.Ask(request, func(reply agent.Reply) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.turn != current {
			return
		}
		current.withdraw = nil
		next := reply.Reason
		if reply.Allow {
			next, t.settings.Mode = "The plan is accepted. Carry it out.", reply.Mode
		}
		if next == "" {
			t.endTurn(transcript.TurnDone, nil)
			return
		}
		params := t.turnParams(inputOf([]agent.Block{{Text: next}}))
		t.mu.Unlock()
		err := t.confine(context.Background())
		if err == nil {
			err = t.server.call(context.Background(), "turn/start", params, nil)
		}
		t.mu.Lock()
		if err != nil && t.turn == current {
			t.endTurn(transcript.TurnFailed, &transcript.Failure{Code: transcript.FailAgentUnavailable, Message: title + " did not take the answer to its plan: " + err.Error()})
		}
	})
}
