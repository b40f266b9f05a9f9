package model

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

// Every model call reports these counts.
const (
	InputTokens  = 100
	CachedTokens = 40
	OutputTokens = 20
)

// Say streams a message, word by word.
func Say(text string) Step { return Step{text: text} }

// Think streams reasoning.
func Think(text string) Step { return Step{thinking: text} }

// Call makes a tool call, in the terms of whichever agent is asking.
func Call(codex, claude Tool) Step { return Step{codex: &codex, claude: &claude} }

func (s Step) or(others map[string]Tool) Step {
	s.others = others
	return s
}

// Raw makes a call whose arguments need not be JSON, for an agent that uses Chat Completions.
func Raw(name, arguments string) Step {
	return Step{}.or(map[string]Tool{"": {Name: name, Args: arguments}})
}

// Run runs a shell command and waits for it.
func Run(command string) Step {
	return Call(Tool{Name: "exec_command", Args: object{"cmd": command, "yield_time_ms": 30000}}, Tool{Name: "Bash", Args: object{"command": command}}).or(map[string]Tool{
		"gemini":    {Name: "run_shell_command", Args: object{"command": command}},
		"opencode":  {Name: "bash", Args: object{"command": command, "description": "Run it"}},
		"opencode2": {Name: "shell", Args: object{"command": command}},
		"pi":        {Name: "bash", Args: object{"command": command}},
		"builtin":   {Name: "run", Args: object{"command": command}},
	})
}

// RunOutside is [Run] with a request to leave the agent's sandbox.
func RunOutside(command string) Step {
	return Call(
		Tool{Name: "exec_command", Args: object{"cmd": command, "yield_time_ms": 30000, "sandbox_permissions": "require_escalated"}},
		Tool{Name: "Bash", Args: object{"command": command, "dangerouslyDisableSandbox": true}},
	)
}

// RunInBackground starts a shell command and goes on.
func RunInBackground(command string) Step {
	return Call(
		Tool{Name: "exec_command", Args: object{"cmd": command, "yield_time_ms": 250}},
		Tool{Name: "Bash", Args: object{"command": command, "run_in_background": true}},
	)
}

// Create writes a new file of one line.
func Create(path, line string) Step {
	return Call(
		Tool{Name: "apply_patch", Args: fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line)},
		Tool{Name: "Write", Args: object{"file_path": path, "content": line + "\n"}},
	).or(map[string]Tool{
		"gemini":   {Name: "write_file", Args: object{"file_path": path, "content": line + "\n"}},
		"opencode": {Name: "write", Args: object{"filePath": path, "content": line + "\n"}},
		"":         {Name: "write", Args: object{"path": path, "content": line + "\n"}},
	})
}

// Read reads a file, as each agent would.
func Read(path string) Step {
	return Call(Tool{Name: "exec_command", Args: object{"cmd": "cat " + path}}, Tool{Name: "Read", Args: object{"file_path": path}}).or(map[string]Tool{
		"gemini":   {Name: "read_file", Args: object{"file_path": path}},
		"opencode": {Name: "read", Args: object{"filePath": path}},
		"":         {Name: "read", Args: object{"path": path}},
	})
}

// Search shows the lines that match in a folder, hidden files included. Codex and Claude Code have no tool for that.
func Search(pattern, dir string) Step {
	return Run("grep -r " + pattern + " " + dir).or(map[string]Tool{
		"gemini":  {Name: "grep_search", Args: object{"pattern": pattern, "dir_path": dir}},
		"builtin": {Name: "search", Args: object{"pattern": pattern, "path": dir}},
		"":        {Name: "grep", Args: object{"pattern": pattern, "path": dir}},
	})
}

// Edit replaces a line of a file that has been read.
func Edit(path, oldLine, newLine string) Step {
	return Call(
		Tool{Name: "apply_patch", Args: fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, oldLine, newLine)},
		Tool{Name: "Edit", Args: object{"file_path": path, "old_string": oldLine, "new_string": newLine}},
	).or(map[string]Tool{
		"gemini":    {Name: "replace", Args: object{"file_path": path, "instruction": "Edit it", "old_string": oldLine, "new_string": newLine}},
		"opencode":  {Name: "edit", Args: object{"filePath": path, "oldString": oldLine, "newString": newLine}},
		"opencode2": {Name: "edit", Args: object{"path": path, "oldString": oldLine, "newString": newLine}},
		"pi":        {Name: "edit", Args: object{"path": path, "edits": []object{{"oldText": oldLine, "newText": newLine}}}},
		"builtin":   {Name: "edit", Args: object{"path": path, "old_text": oldLine, "new_text": newLine}},
	})
}

// MCP calls a tool of an MCP server, by the name that each agent gives it.
func MCP(server, tool string, args map[string]any) Step {
	if args == nil {
		args = object{}
	}
	name, plain := "mcp__"+server+"__"+tool, strings.NewReplacer("-", "_").Replace
	return Call(Tool{Name: plain(tool), Namespace: plain("mcp__" + server), Args: args}, Tool{Name: name, Args: args}).or(map[string]Tool{
		"gemini":    {Name: "mcp_" + server + "_" + tool, Args: args},
		"opencode":  {Name: server + "_" + tool, Args: args},
		"opencode2": {Name: server + "_" + tool, Args: args},
		"pi":        {Name: plain(name), Args: args},
		"builtin":   {Name: name, Args: args},
	})
}

// Todo adds a step to the agent's to-do list.
func Todo(step string) Step {
	return Call(
		Tool{Name: "update_plan", Args: object{"plan": []object{{"step": step, "status": "pending"}}}},
		Tool{Name: "TaskCreate", Args: object{"subject": step, "description": step}},
	)
}

// Question asks the user to choose.
func Question(text string, labels ...string) Step {
	var options []object
	for _, label := range labels {
		options = append(options, object{"label": label, "description": "about " + strings.ToLower(label)})
	}
	return Call(
		Tool{Name: "request_user_input", Namespace: "message_user", Args: object{"questions": []object{{"id": "q", "header": "Choice", "question": text, "options": options}}}},
		Tool{Name: "AskUserQuestion", Args: object{"questions": []object{{"header": "Choice", "question": text, "options": options, "multiSelect": false}}}},
	)
}

// ProposePlan ends planning with a plan.
func ProposePlan(plan string) Step {
	return Step{text: "<proposed_plan>\n" + plan + "\n</proposed_plan>", plan: plan}
}

const subagentTask = "Do the delegated task."

// Delegate starts a subagent in the background. Codex needs its default model for that.
func Delegate() Step {
	return Call(
		Tool{Name: "spawn_agent", Namespace: "collaboration", Args: object{"task_name": "helper", "message": subagentTask}},
		Tool{Name: "Agent", Args: object{"description": "helper", "prompt": subagentTask, "subagent_type": "general-purpose"}},
	)
}

// Fail answers with an HTTP error.
func Fail(status int, kind, message string) Step {
	return Step{status: status, kind: kind, complaint: message}
}

// Reject answers as a service does to a malformed request. Claude Code asks
// many times before it gives up; see [Server.RejectIf].
func Reject(message string) Step {
	return Fail(http.StatusBadRequest, "invalid_request_error", message)
}

// Until keeps a call or an error unsent, or a message unfinished after its last word, until h is released.
func (s Step) Until(h *Hold) Step {
	s.hold = h
	return s
}

// Slowly leaves a moment between a message's words, so that a user can act while it streams.
func (s Step) Slowly() Step {
	s.pace = 8 * time.Millisecond
	return s
}

// Cut drops the connection after a message's last word.
func (s Step) Cut() Step {
	s.cut = true
	return s
}

// A Hold is a point at which the model waits for the test.
type Hold struct {
	Reached  <-chan struct{}
	Release  func()
	reach    func()
	released chan struct{}
}

// NewHold returns a hold for [Step.Until].
func NewHold() *Hold {
	reached, released := make(chan struct{}), make(chan struct{})
	return &Hold{reached, sync.OnceFunc(func() { close(released) }), sync.OnceFunc(func() { close(reached) }), released}
}
