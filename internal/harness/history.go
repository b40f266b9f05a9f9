//go:build unix

package harness

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/jsonx"
)

type object = map[string]any

// A History is a session file in the shape that an agent writes, for tests and
// benchmarks that need many, old or growing ones. Its methods gather records until Save.
type History struct {
	ID, Path string
	Size     int64 // Saved or not.

	TurnID, CallID string // Codex's for the latest turn, and that of the latest call.
	Live           bool   // A record has the time at which it is made, and is not a second after the last.

	world       *World
	agent, cwd  string
	now         time.Time
	last, reply string // The uuid of Claude Code's last row, and the id of its model's message.
	tokens      int
	unsaved     bytes.Buffer
}

// NewHistory begins a session of Codex or Claude Code.
func (w *World) NewHistory(agent, cwd string, start time.Time) *History {
	h := &History{ID: uuid.NewString(), world: w, agent: agent, cwd: cwd, now: start.UTC()}
	if agent == "claude" {
		h.Path = w.Path("~/.claude/projects/" + regexp.MustCompile(`\W|_`).ReplaceAllString(cwd, "-") + "/" + h.ID + ".jsonl")
		return h
	}
	h.Path = w.Path("~/.codex/sessions/" + h.now.Format("2006/01/02/rollout-2006-01-02T15-04-05-") + h.ID + ".jsonl")
	h.codex("session_meta", object{"id": h.ID, "timestamp": h.now, "cwd": cwd, "originator": "codex_cli_rs", "cli_version": "0.128.0", "source": "cli"})
	return h
}

// Subagent begins the file of a subagent of a Claude Code session.
func (h *History) Subagent(name string) *History {
	path := filepath.Join(filepath.Dir(h.Path), h.ID, "subagents", "agent-"+name+".jsonl")
	return &History{ID: h.ID, Path: path, world: h.world, agent: h.agent, cwd: h.cwd, now: h.now}
}

func (h *History) write(record any) {
	n, _ := h.unsaved.Write(append(jsonx.MustMarshal(record), '\n'))
	h.Size, h.now = h.Size+int64(n), h.now.Add(time.Second)
}

func (h *History) codex(kind string, payload object) {
	if h.Live {
		h.now = time.Now().UTC()
	}
	h.write(struct {
		At      time.Time `json:"timestamp"`
		Type    string    `json:"type"`
		Payload object    `json:"payload"`
	}{h.now, kind, payload})
}

func (h *History) claude(role string, content, details any) {
	message := object{"role": role, "content": content}
	if role == "assistant" {
		if h.reply == "" {
			h.reply = "msg_" + uuid.NewString()
		}
		message["id"], message["model"], message["usage"] = h.reply, "claude-sonnet-4-5", object{"input_tokens": 100, "output_tokens": 10}
	} else {
		h.reply = ""
	}
	row := object{"parentUuid": nil, "type": role, "message": message, "uuid": uuid.NewString(), "timestamp": h.now, "cwd": h.cwd, "sessionId": h.ID, "userType": "external", "version": "2.1.132"}
	if name, ok := bytes.CutPrefix([]byte(filepath.Base(h.Path)), []byte("agent-")); ok {
		row["isSidechain"], row["agentId"] = true, string(bytes.TrimSuffix(name, []byte(".jsonl")))
	}
	if h.last != "" {
		row["parentUuid"] = h.last
	}
	if details != nil {
		row["toolUseResult"] = details
	}
	h.last = row["uuid"].(string)
	h.write(row)
}

func (h *History) countTokens() {
	h.tokens++
	usage := func(calls int) object {
		return object{"input_tokens": 100 * calls, "cached_input_tokens": 0, "output_tokens": 10 * calls, "reasoning_output_tokens": 0, "total_tokens": 110 * calls}
	}
	h.codex("event_msg", object{"type": "token_count", "info": object{"total_token_usage": usage(h.tokens), "last_token_usage": usage(1), "model_context_window": 258400}})
}

// Prompt begins a turn.
func (h *History) Prompt(text string) *History {
	if h.agent == "claude" {
		h.claude("user", text, nil)
		return h
	}
	h.TurnID = uuid.NewString()
	h.codex("event_msg", object{"type": "task_started", "turn_id": h.TurnID})
	h.codex("response_item", object{"type": "message", "role": "user", "content": []object{{"type": "input_text", "text": text}}})
	h.codex("event_msg", object{"type": "user_message", "message": text})
	return h
}

// Think adds reasoning, with the opaque data that comes with it.
func (h *History) Think(text, opaque string) *History {
	if h.agent == "claude" {
		h.claude("assistant", []object{{"type": "thinking", "thinking": text, "signature": opaque}}, nil)
	} else {
		h.codex("response_item", object{"type": "reasoning", "summary": []object{{"type": "summary_text", "text": text}}, "encrypted_content": opaque})
	}
	return h
}

// Begin adds a shell command, and returns the function that adds its output.
// Like every reply of the model, it costs 100 tokens in and 10 out.
func (h *History) Begin(command string) (end func(output string) *History) {
	return h.call("exec_command", object{"cmd": command}, "Bash", object{"command": command})
}

// Run adds a shell command and its output.
func (h *History) Run(command, output string) *History { return h.Begin(command)(output) }

// Create adds an edit that makes a file.
func (h *History) Create(path, line string) *History {
	patch := object{"input": fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line)}
	return h.call("apply_patch", patch, "Write", object{"file_path": path, "content": line})("Done")
}

// Delegate adds the call with which an agent starts a subagent, and returns what adds its result.
func (h *History) Delegate(task string) (end func(output string) *History) {
	return h.call("spawn_agent", object{"task_name": "helper", "message": task}, "Agent", object{"description": "helper", "prompt": task})
}

func (h *History) call(codexName string, codexInput object, claudeName string, claudeInput object) func(string) *History {
	id := "call_" + uuid.NewString()[:23]
	if h.CallID = id; h.agent == "claude" {
		h.claude("assistant", []object{{"type": "tool_use", "id": id, "name": claudeName, "input": claudeInput}}, nil)
	} else {
		h.codex("response_item", object{"type": "function_call", "name": codexName, "arguments": string(jsonx.MustMarshal(codexInput)), "call_id": id})
	}
	return func(output string) *History {
		if h.agent == "claude" {
			h.claude("user", []object{{"type": "tool_result", "tool_use_id": id, "content": output}}, object{"stdout": output})
		} else {
			h.codex("response_item", object{"type": "function_call_output", "call_id": id, "output": "Wall time: 0.1 seconds\nProcess exited with code 0\nOutput:\n" + output})
			h.countTokens()
		}
		return h
	}
}

// Answer ends a turn.
func (h *History) Answer(text string) *History {
	if h.agent == "claude" {
		h.claude("assistant", []object{{"type": "text", "text": text}}, nil)
		return h
	}
	h.codex("event_msg", object{"type": "agent_message", "message": text})
	h.codex("response_item", object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}})
	h.countTokens()
	h.codex("event_msg", object{"type": "task_complete", "last_agent_message": text})
	return h
}

// Abort ends a turn of Codex as Esc does.
func (h *History) Abort() *History {
	h.codex("event_msg", object{"type": "turn_aborted", "turn_id": h.TurnID, "reason": "interrupted"})
	return h
}

// Save appends what has been gathered to the file.
func (h *History) Save() *History {
	h.world.must(os.MkdirAll(filepath.Dir(h.Path), 0o700))
	f, err := os.OpenFile(h.Path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	h.world.must(err)
	defer f.Close()
	_, err = h.unsaved.WriteTo(f)
	h.world.must(err)
	return h
}
