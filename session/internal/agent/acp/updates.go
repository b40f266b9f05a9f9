package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// receive handles a request or a notification of the agent.
func (c *conversation) receive(m tape.Value) {
	c.mu.Lock()
	defer c.mu.Unlock()
	method, params, id := m.Get("method"), m.Get("params"), m.Get("id")
	switch serve := c.server(method); {
	case id.Exists() && !json.Valid(id.Raw()): // The tape lets it pass, but no answer could repeat it.
	case method.Is(sdk.ClientMethodSessionUpdate):
		if c.id == "" || params.Get("sessionId").Is(c.id) {
			c.update(params.Get("update"))
		}
		return
	case serve != nil && id.Exists():
		if c.listens(clone(id), params.Get("toolCall").Get("title").Or(method).Str()) {
			serve(clone(id), params)
		}
		return
	case method.Is("$/cancel_request"):
		c.cancelRequest(string(params.Get("requestId").Raw()))
		return
	case id.Exists():
		c.conn.send(object{"id": clone(id), "error": object{"code": codeUnknownMethod, "message": "threadls does not offer " + method.Str()}})
	}
	// Extensions may be ignored, and OpenCode tells of its edits with fs/write_text_file although we do not offer that.
	if name := method.Str(); !strings.HasPrefix(name, "_") && !strings.HasPrefix(name, "fs/") {
		c.host.Emit("", agent.Raw(name, m.Raw()))
	}
}

// server returns the handler of a request that waits for the session, or nil.
func (c *conversation) server(method tape.Value) func(id json.RawMessage, params tape.Value) {
	switch {
	case method.Is(sdk.ClientMethodSessionRequestPermission):
		return c.ask
	case method.Is("cursor/ask_question"):
		return c.askForCursor
	case method.Is("cursor/create_plan"):
		return c.proposeForCursor
	case method.Is("elicitation/create") && c.program.asksByForm:
		return c.askByForm
	}
	return nil
}

// update handles what holds for the session, and passes on what belongs to a turn.
func (c *conversation) update(u tape.Value) {
	switch kind := u.Get("sessionUpdate").Word(); string(kind) {
	case "agent_message_chunk":
		c.chunk(transcript.DeltaMessage, u)
	case "agent_thought_chunk":
		c.chunk(transcript.DeltaThinking, u)
	case "tool_call", "tool_call_update":
		if c.turn != nil {
			c.updateCall(decode[sdk.ToolCallUpdate](u), string(kind) == "tool_call")
		} else if string(kind) == "tool_call" { // An update is the late end of a call that the turn has closed.
			c.stray(u.Get("title").Str())
		}
	case "plan":
		if c.turn != nil {
			c.host.Emit("", planOf(u.Get("entries")))
		}
	case "usage_update":
		c.spent(decode[sdk.SessionUsageUpdate](u))
	case "compaction_update":
		if c.turn != nil && !c.turn.compacts && u.Get("status").Is("completed") {
			c.host.Emit("", transcript.ContextCompacted{})
		}
	case "notice":
		c.host.Emit("", transcript.Notice{Text: text.Line(u.Get("title").Str()+" "+u.Get("description").Str(), 500)})
	case "available_commands_update":
		if c.commands == nil {
			close(c.announced)
		}
		c.commands = []agent.Command{}
		for _, command := range decode[sdk.SessionAvailableCommandsUpdate](u).AvailableCommands {
			c.commands = append(c.commands, agent.Command{Name: command.Name, Description: command.Description})
		}
		if c.listsProof() {
			c.prove.Do(func() { close(c.proven) })
		}
	case "current_mode_update":
		c.offer.mode.current = u.Get("currentModeId").Str()
	case "config_option_update":
		c.offer.update(decode[sdk.SessionConfigOptionUpdate](u).ConfigOptions)
		c.useModel()
	case "user_message_chunk", "session_info_update", "compaction_summary_chunk", "prompt_suggestions_update":
	default:
		c.host.Emit("", agent.Raw(string(kind), u.Raw()))
	}
}

// stray tells the user, once, that the agent acts between turns. That cannot be a turn, since the protocol would mark no end of it.
func (c *conversation) stray(what string) {
	if c.prompted && !c.strayed {
		c.strayed = true
		c.host.Emit("", transcript.Notice{Text: fmt.Sprintf(
			"%s went on after its turn had ended, with %q. Until the next prompt, nothing more is recorded and its requests are refused.", c.program.title, text.Line(what, 300))})
	}
}

// A liveText is the message or thought that is being streamed, if itemID is set.
type liveText struct {
	itemID    string
	messageID string // The agent's, if it gives one.
	kind      transcript.DeltaKind
	all       text.Growing
}

// chunk is the hot path, so it reads the line in place rather than through the SDK's types.
func (c *conversation) chunk(kind transcript.DeltaKind, u tape.Value) {
	more := textOf(u.Get("content"))
	if more == "" && c.program.usageInChunks {
		c.countCall(u.Get("_meta"))
	}
	if more == "" || u.Get("_meta").Get("opencode/child-session").Exists() || // A subagent's answer comes again as its call's result.
		c.program.status != nil && c.program.status(c, more) {
		return
	}
	if c.turn == nil {
		c.stray(more)
		return
	}
	c.turn.complaint = ""
	if said, ok := strings.CutPrefix(more, "Error: "); ok && c.program.failsInWords && kind == transcript.DeltaMessage {
		c.turn.complaint = said
	}
	t := &c.turn.text
	if id := u.Get("messageId"); t.kind != kind || id.Exists() && !id.Is(t.messageID) {
		c.endText(false)
		t.itemID, t.messageID, t.kind = uuid.NewString(), id.Str(), kind
	}
	t.all.Add(more)
	c.host.Stream("", t.itemID, kind, more)
}

// textOf returns a content block as text, or says what it was.
func textOf(block tape.Value) string {
	switch kind := block.Get("type"); {
	case kind.Is("text"), !kind.Exists():
		return block.Get("text").Str()
	case kind.Is("resource"):
		return block.Get("resource").Get("text").Or(block.Get("resource").Get("uri")).Str()
	default:
		return cmp.Or(block.Get("uri").Str(), "["+kind.Str()+"]")
	}
}

// endText ends the live text. The protocol marks no end, so whatever comes next does.
func (c *conversation) endText(partial bool) {
	t := &c.turn.text
	switch item := (transcript.Streamed{ItemID: t.itemID, Text: t.all.String(), Partial: partial}); t.kind {
	case transcript.DeltaMessage:
		c.host.Emit("", transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: item})
	case transcript.DeltaThinking:
		c.host.Emit("", transcript.ThinkingCompleted{Streamed: item})
	}
	*t = liveText{}
}

func planOf(entries tape.Value) (plan transcript.PlanUpdated) {
	for entry := range entries.Items() {
		plan.Steps = append(plan.Steps, transcript.Step{Text: entry.Get("content").Str(), Status: vendors.StepStatus(entry.Get("status").Str())})
	}
	return plan
}
