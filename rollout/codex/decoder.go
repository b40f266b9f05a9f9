// Package codex reads the rollouts of Codex.
package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// NewDecoder returns a decoder for a rollout, from the start of any turn.
func NewDecoder() rollout.Decoder {
	return &decoder{open: map[string]bool{}, scripts: map[string]transcript.ToolStarted{}, ours: true}
}

// A rollout says most things twice: as a response_item for the model, and as an
// event_msg for people. Prompts and results are taken from the latter, which
// leaves out scaffolding and has exit codes and diffs.
type decoder struct {
	at     time.Time
	cwd    string
	ours   bool
	inTurn bool            // The current turn has had its prompt.
	open   map[string]bool // Calls that have started; false once they have ended.
	// In code mode the model calls a script, whose commands and patches are
	// events of their own. The script is shown only if it never returned.
	scripts map[string]transcript.ToolStarted
}

type payload struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Role      string          `json:"role"`
	Cwd       string          `json:"cwd"`
	Message   any             `json:"message"`
	ClientID  string          `json:"client_id"`
	Content   parts           `json:"content"`
	Summary   parts           `json:"summary"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Input     string          `json:"input"`
	Output    parts           `json:"output"`
	Item      item            `json:"item"`
}

type item struct {
	Type     string   `json:"type"`
	ID       string   `json:"id"`
	ClientID string   `json:"client_id"`
	Content  parts    `json:"content"`
	Command  []string `json:"command"`
	Status   string   `json:"status"`
	Output   string   `json:"aggregated_output"`
	Stdout   string   `json:"stdout"`
	Stderr   string   `json:"stderr"`
	ExitCode *int     `json:"exit_code"`
	Changes  map[string]struct {
		Type     string `json:"type"`
		Content  string `json:"content"`
		Hunks    string `json:"unified_diff"`
		MovePath string `json:"move_path"`
	} `json:"changes"`
}

// parts is text that is given as a string or as a list of parts.
type parts string

func (p *parts) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*p = parts(jsonx.Peek[string](data))
		return nil
	}
	var texts []string
	for _, part := range jsonx.Peek[[]transcript.Part](data) {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	*p = parts(strings.Join(texts, "\n"))
	return nil
}

func (d *decoder) Decode(line []byte, emit func(rollout.Entry)) {
	var record struct {
		At      time.Time `json:"timestamp"`
		Type    string    `json:"type"`
		Payload payload   `json:"payload"`
	}
	if jsonx.Unmarshal(line, &record) != nil {
		return
	}
	d.at = record.At
	switch p := record.Payload; record.Type {
	case "session_meta", "turn_context":
		d.cwd = p.Cwd
	case "compacted":
		d.emitter(emit)(transcript.ContextCompacted{})
	case "response_item":
		d.responseItem(p, d.emitter(emit))
	case "event_msg":
		d.event(p, d.emitter(emit))
	}
}

func (d *decoder) emitter(emit func(rollout.Entry)) func(transcript.Payload) {
	return func(p transcript.Payload) { emit(rollout.Entry{At: d.at, Payload: p, Ours: d.ours}) }
}

func (d *decoder) Flush(emit func(rollout.Entry)) { d.flushScripts(d.emitter(emit)) }

func (d *decoder) flushScripts(emit func(transcript.Payload)) {
	for _, id := range slices.Sorted(maps.Keys(d.scripts)) {
		d.start(d.scripts[id], emit)
	}
	clear(d.scripts)
}

func (d *decoder) start(call transcript.ToolStarted, emit func(transcript.Payload)) {
	if _, seen := d.open[call.CallID]; !seen {
		d.open[call.CallID] = true
		emit(call)
	}
}

func (d *decoder) complete(result transcript.ToolCompleted, emit func(transcript.Payload)) {
	if d.open[result.CallID] {
		d.open[result.CallID] = false
		emit(result)
	}
}

func (d *decoder) responseItem(p payload, emit func(transcript.Payload)) {
	switch p.Type {
	case "message":
		if p.Role == "assistant" && p.Content != "" {
			emit(transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: transcript.Streamed{ItemID: p.ID, Text: string(p.Content)}})
		}
	case "reasoning":
		if p.Summary != "" {
			emit(transcript.ThinkingCompleted{Streamed: transcript.Streamed{ItemID: p.ID, Text: string(p.Summary)}})
		}
	case "function_call", "custom_tool_call":
		arguments := []byte(cmp.Or(jsonx.Peek[string](p.Arguments), p.Input))
		switch p.Name {
		case "update_plan":
			emit(codex.Plan(arguments))
		case "exec":
			d.scripts[p.CallID] = codex.Other(p.CallID, p.Name, arguments)
		case "exec_command":
			d.start(codex.Command(p.CallID, jsonx.Peek[struct {
				Cmd string `json:"cmd"`
			}](arguments).Cmd, d.cwd), emit)
		case "apply_patch":
			call := codex.Edit(p.CallID, patchedFiles(p.Input), d.cwd)
			call.Input = codex.Other("", "", arguments).Input
			d.start(call, emit)
		default:
			d.start(codex.Other(p.CallID, p.Name, arguments), emit)
		}
	case "function_call_output", "custom_tool_call_output":
		delete(d.scripts, p.CallID)
		if status, ended := outputStatus(string(p.Output)); ended {
			d.complete(transcript.ToolCompleted{CallID: p.CallID, Status: status, Output: string(p.Output)}, emit)
		}
	}
}

// outputStatus reads the header that Codex puts on what it tells the model.
func outputStatus(output string) (status transcript.ToolStatus, ended bool) {
	header, _, _ := strings.Cut(output, "Output:")
	switch {
	case strings.Contains(header, "Process running with session ID"):
		return "", false
	case strings.Contains(header, "aborted by user"), output == "aborted":
		return transcript.ToolInterrupted, true
	case strings.Contains(header, "rejected by user"):
		return transcript.ToolDenied, true
	case strings.Contains(header, "Process exited with code ") && !strings.Contains(header, "with code 0\n"):
		return transcript.ToolError, true
	}
	return transcript.ToolOK, true
}

func patchedFiles(patch string) (changes []codex.Change) {
	for line := range strings.Lines(patch) {
		if verb, path, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(verb, "*** ") {
			changes = append(changes, codex.Change{Path: strings.TrimSpace(path)})
		}
	}
	return changes
}

func (d *decoder) event(p payload, emit func(transcript.Payload)) {
	switch p.Type {
	case "task_started":
		d.flushScripts(emit)
		d.inTurn = false
	case "user_message":
		text, _ := p.Message.(string)
		d.userMessage(p.ID, p.ClientID, text, emit)
	case "item_completed":
		d.item(p.Item, emit)
	}
}

func (d *decoder) userMessage(id, clientID, text string, emit func(transcript.Payload)) {
	if d.inTurn {
		emit(transcript.MessageCompleted{Role: transcript.RoleUser, Streamed: transcript.Streamed{ItemID: id, Text: text}})
		return
	}
	d.inTurn, d.ours = true, strings.HasPrefix(clientID, codex.ClientIDPrefix)
	emit(transcript.TurnStarted{Input: transcript.Input{Prompt: text}, Origin: transcript.OriginUser})
}

func (d *decoder) item(it item, emit func(transcript.Payload)) {
	result := transcript.ToolCompleted{CallID: it.ID, Status: codex.Status(it.Status)}
	switch it.Type {
	case "UserMessage":
		d.userMessage(it.ID, it.ClientID, string(it.Content), emit)
	case "CommandExecution":
		d.start(codex.Command(it.ID, codex.Script(it.Command), d.cwd), emit)
		result.Output, result.ExitCode = it.Output, it.ExitCode
		d.complete(result, emit)
	case "FileChange":
		var changes []codex.Change
		for _, path := range slices.Sorted(maps.Keys(it.Changes)) {
			c := it.Changes[path]
			changes = append(changes, codex.Change{Kind: c.Type, Path: path, MovePath: c.MovePath, Text: cmp.Or(c.Hunks, c.Content)})
		}
		d.start(codex.Edit(it.ID, changes, d.cwd), emit)
		result.Output, result.Diff = it.Stdout+it.Stderr, codex.Diff(changes)
		d.complete(result, emit)
	}
}
