package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/lazy"
	"github.com/threadls/threadls/internal/process"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// This file reads and answers the hooks of Codex's own terminal program.

var _ agent.Reporter = Driver{}

// signalInput has the members of all the hooks' inputs that matter to us.
type signalInput struct {
	hookInput
	SessionID string `json:"session_id"`
	TurnID    string `json:"turn_id"`
	AgentID   string `json:"agent_id"`
	Model     string `json:"model"`
	Prompt    string `json:"prompt"`
	Answer    string `json:"last_assistant_message"`
}

var signalKinds = map[string]agent.SignalKind{
	"SessionStart": agent.Opened, "UserPromptSubmit": agent.Prompted, "PreToolUse": agent.Calling, "PermissionRequest": agent.Asking,
	"PostToolUse": agent.Called, "SubagentStart": agent.SubagentBegan, "SubagentStop": agent.SubagentEnded,
	"Stop": agent.Stopping, "Interrupt": agent.Halted, "SessionEnd": agent.Left,
}

// Hear implements [agent.Reporter].
func (Driver) Hear(input []byte, _ environ.Env) agent.Signal {
	in := jsonx.Peek[signalInput](input)
	s := agent.Signal{Kind: signalKinds[in.Event], NativeID: in.SessionID, Path: in.Rollout, Cwd: in.Cwd, Model: in.Model, TurnID: in.TurnID, Prompt: in.Prompt}
	if in.AgentID != "" {
		s.Path, s.Subagent = "", agent.Subagent{ID: in.AgentID, Title: "Agent " + text.ShortID(in.AgentID)}
		if strings.Contains(in.Rollout, in.AgentID) {
			s.Subagent.Path = in.Rollout
		}
	}
	switch {
	case in.ReviewOnly, s.Kind == agent.Prompted && in.AgentID != "":
		s.Kind = agent.Nothing
	case s.Kind == agent.Calling, s.Kind == agent.Asking:
		s.Request.Kind, s.Dialog = transcript.ApprovalTool, agent.DialogAfter
		s.Request.Call, s.Request.Diff = in.call(in.Cwd, func(given string) string { return given })
		s.Inert = in.isInternal()
		if s.Kind == agent.Asking && in.Tool == "Bash" { // Codex does not say whether it asks to leave the sandbox.
			s.Request.Call.Sandbox, s.Request.Reason = transcript.SandboxLeft, tape.Parse(in.Input).Get("description").Str()
		}
	case s.Kind == agent.Called:
		s.Result = transcript.ToolCompleted{CallID: cmp.Or(in.OuterCallID, in.CallID), Status: transcript.ToolOK, Output: tape.Parse(in.Output).Str()}
	case s.Kind == agent.Stopping:
		s.Lingers, s.Overtakes = true, true
	case s.Kind == agent.SubagentEnded:
		s.Result = transcript.ToolCompleted{Status: transcript.ToolOK, Output: in.Answer}
	case s.Kind == agent.Halted && in.AgentID != "":
		s.Kind, s.Result.Status = agent.SubagentEnded, transcript.ToolInterrupted
	}
	return s
}

// isInternal reports whether a call is of a tool with which Codex manages its own work, such as its plan or its subagents.
func (in hookInput) isInternal() bool {
	return !slices.Contains([]string{"Bash", "apply_patch", "view_image"}, in.Tool) && !strings.HasPrefix(in.Tool, "mcp__")
}

// namespaced finds a tool's name in what a hook is given, which has the tool's namespace in front with nothing between.
// The user can rename the namespace of the tools for subagents, so those are known by their own names.
var namespaced = lazy.Regexp(`^(?:clock|message_user)(.+)$|((?:spawn|wait|interrupt|resume|close)_agent|list_agents|followup_task|send_message|send_input)$`)

// internalCall gives a call the name that it has in Codex's file, and by which rules know it.
func (in hookInput) internalCall() transcript.ToolStarted {
	name := in.Tool
	if m := namespaced().FindStringSubmatch(name); m != nil {
		name = cmp.Or(m[1], m[2])
	}
	call := codex.Other(in.CallID, name, in.Input)
	if args := tape.Parse(in.Input); name == "spawn_agent" {
		call.Kind, call.Title = transcript.KindAgent, vendors.Title("Agent", args.Get("task_name").Or(args.Get("message")).Str())
	}
	return call
}

// Word implements [agent.Reporter].
func (Driver) Word(s agent.Signal, r agent.Response) any {
	if r.Reply != nil {
		return agent.DialogOutput(agent.DialogDecision(*r.Reply))
	}
	return agent.HookOutput(s, r)
}

// RunsHooks implements [agent.Reporter]. Under Codex's shared daemon, that is the one.
func (Driver) RunsHooks(ancestor process.Info, _ environ.Env) bool {
	return strings.HasPrefix(ancestor.Name, "codex")
}
