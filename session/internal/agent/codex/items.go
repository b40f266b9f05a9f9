package codex

import (
	"cmp"
	"encoding/json"
	"os"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/transcript"
)

// item has the members of all the thread items that matter to us.
type item struct {
	Type      string   `json:"type"`
	ID        string   `json:"id"`
	Status    string   `json:"status"`
	Text      string   `json:"text"`
	Summary   []string `json:"summary"`
	Questions []struct {
		Title   string   `json:"title"`
		Options []string `json:"options"`
	} `json:"questions"`

	Command  string `json:"command"`
	Cwd      string `json:"cwd"`
	Output   string `json:"aggregatedOutput"`
	ExitCode *int   `json:"exitCode"`
	Actions  []struct {
		Type string `json:"type"`
		Path string `json:"path"`
	} `json:"commandActions"`
	Changes []struct {
		Path string `json:"path"`
		Diff string `json:"diff"`
		Kind struct {
			Type     string `json:"type"`
			MovePath string `json:"move_path"`
		} `json:"kind"`
	} `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    json.RawMessage `json:"result"`
	Content   json.RawMessage `json:"contentItems"`
	Error     struct {
		Message string `json:"message"`
	} `json:"error"`
	Query string `json:"query"`
	Path  string `json:"path"`

	Kind          string   `json:"kind"`
	Prompt        string   `json:"prompt"`
	AgentPath     string   `json:"agentPath"`
	AgentThreadID string   `json:"agentThreadId"`
	Receivers     []string `json:"receiverThreadIds"`
}

// An openCall is a tool call that has not completed.
type openCall struct {
	transcript.ToolStarted
	threadID   string
	parent     string
	diff       string
	background bool // It has outlived a turn.
	stopped    bool // We ended it, so its failure is an interruption.
	asked      bool // Codex has made a request about it.
	denied     bool // For an MCP call, which then merely fails.
	reported   bool // Codex has sent its item.

	// These are for a call that our hook has held.
	origin  origin
	rollout string
	waiting bool    // For the session's answer.
	decided bool    // That answer is ours, and not left to Codex's own rules.
	blocked *string // The output of a command that has ended with no item, which means that the sandbox blocked it.
}

// item reports whether the item's type is known.
func (t *thread) item(threadID string, it item, completed bool) bool {
	parent := t.parentOf(threadID)
	if call, ok := it.call(t.launch.Cwd); ok {
		t.toolItem(threadID, it, call, completed)
		return true
	}
	if t.turn != nil && threadID == t.id {
		t.turn.writing = it.discarded(completed)
	}
	if !completed && it.Type != "subAgentActivity" {
		return true
	}
	switch it.Type {
	case "agentMessage":
		t.host.Emit(parent, transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: transcript.Streamed{ItemID: it.ID, Text: it.message()}})
	case "reasoning":
		t.host.Emit(parent, transcript.ThinkingCompleted{Streamed: transcript.Streamed{ItemID: it.ID, Text: strings.Join(it.Summary, "\n\n")}})
	case "plan":
		if t.turn != nil && threadID == t.id {
			t.turn.plan = it.Text
		}
	case "contextCompaction":
		t.host.Emit(parent, transcript.ContextCompacted{})
	case "subAgentActivity":
		if it.Kind == "started" && !completed {
			t.spawned(parent, it.ID, it.AgentThreadID, path.Base(it.AgentPath))
		}
	case "collabAgentToolCall":
		if it.Tool == "spawnAgent" && len(it.Receivers) > 0 {
			t.spawned(parent, it.ID, it.Receivers[0], it.Prompt)
		}
	case "userMessage", "hookPrompt", "functionCallOutput", "sleep", "enteredReviewMode", "exitedReviewMode":
	default:
		return false
	}
	return true
}

// discarded returns the event that takes back a text that has only begun.
// Codex starts afresh after a broken stream, and never completes it.
func (it item) discarded(completed bool) transcript.Payload {
	switch text := (transcript.Streamed{ItemID: it.ID, Discarded: true}); {
	case !completed && it.Type == "agentMessage":
		return transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: text}
	case !completed && it.Type == "reasoning":
		return transcript.ThinkingCompleted{Streamed: text}
	}
	return nil
}

// message adds the questions that Codex asks without waiting. A prompt or steering answers them.
func (it item) message() string {
	text := it.Text
	for _, q := range it.Questions {
		if !strings.Contains(it.Text, q.Title) {
			text += "\n\n" + strings.Join(append([]string{q.Title}, q.Options...), "\n- ")
		}
	}
	return text
}

func (t *thread) toolItem(threadID string, it item, call transcript.ToolStarted, completed bool) {
	c := t.calls[it.ID]
	if c == nil {
		if completed { // It was given up with its turn.
			return
		}
		c = &openCall{ToolStarted: call, threadID: threadID, parent: t.parentOf(threadID), diff: codex.Diff(it.changes())}
		t.calls[it.ID] = c
		t.host.Emit(c.parent, call)
	}
	if c.reported = true; !covers(c.ToolStarted, call) {
		c.ToolStarted, c.decided = call, false
	}
	if !completed {
		return
	}
	delete(t.calls, it.ID)
	result := transcript.ToolCompleted{CallID: it.ID, Status: codex.Status(it.Status), Output: it.output(), ExitCode: it.ExitCode}
	switch {
	case result.Status == transcript.ToolOK:
		result.Diff, result.Attachments = codex.Diff(it.changes()), it.images()
	case c.denied:
		result.Status = transcript.ToolDenied
	case c.stopped:
		result.Status, result.ExitCode = transcript.ToolInterrupted, nil
	}
	t.host.Emit(c.parent, result)
}

func (it item) call(cwd string) (call transcript.ToolStarted, ok bool) {
	switch it.Type {
	case "commandExecution":
		call = codex.Command(it.ID, script(it.Command), it.Cwd)
		for _, action := range it.Actions {
			if action.Type == "read" {
				call.Locations = append(call.Locations, transcript.Location{Path: vendors.Absolute(it.Cwd, action.Path)})
			}
		}
	case "fileChange":
		call = codex.Edit(it.ID, it.changes(), cwd)
	case "mcpToolCall":
		call = codex.Other(it.ID, "mcp__"+it.Server+"__"+it.Tool, it.Arguments)
	case "dynamicToolCall", "imageGeneration":
		call = codex.Other(it.ID, cmp.Or(it.Tool, "image_generation"), it.Arguments)
	case "webSearch":
		call = webSearch(it.ID, it.Query)
	case "imageView":
		call = viewImage(it.ID, it.Path, cwd)
	}
	return call, call.CallID != ""
}

func webSearch(id, query string) transcript.ToolStarted {
	call := codex.Other(id, "web_search", jsonx.MustMarshal(object{"query": query}))
	call.Kind, call.Title = transcript.KindFetch, vendors.Title("Search the web", query)
	return call
}

func viewImage(id, path, cwd string) transcript.ToolStarted {
	call := codex.Other(id, "view_image", jsonx.MustMarshal(object{"path": path}))
	call.Kind, call.Title = transcript.KindRead, vendors.Title("View", vendors.Short(cwd, path))
	call.Locations = []transcript.Location{{Path: path}}
	return call
}

// covers reports whether a decision on the call that our hook described holds for the one that Codex has made of it.
func covers(decided, made transcript.ToolStarted) bool {
	return decided.Name == made.Name && (made.Kind != transcript.KindEdit ||
		!slices.ContainsFunc(made.Locations, func(l transcript.Location) bool { return !slices.Contains(decided.Locations, l) }))
}

// script undoes the quoting with which Codex shows a command's arguments.
func script(command string) string {
	argv, err := shell.Fields(command, func(string) string { return "" })
	if err != nil {
		return command
	}
	return codex.Script(argv)
}

func (it item) changes() (changes []codex.Change) {
	for _, c := range it.Changes {
		changes = append(changes, codex.Change{Kind: c.Kind.Type, Path: c.Path, MovePath: c.Kind.MovePath, Text: c.Diff})
	}
	return changes
}

func (it item) output() string {
	var texts []string
	for _, part := range jsonx.Peek[struct {
		Content []transcript.Part `json:"content"`
	}](it.Result).Content {
		texts = append(texts, cmp.Or(part.Text, "["+part.Type+"]"))
	}
	return cmp.Or(it.Output, it.Error.Message, strings.Join(texts, "\n"), it.Query)
}

// images returns those that a call gave the model.
func (it item) images() []transcript.Attachment {
	switch it.Type {
	case "imageView": // Codex reports only the path.
		return imageFile(it.Path)
	case "imageGeneration":
		return vendors.Image("image/png", tape.Parse(it.Result).Str())
	}
	return vendors.Images(tape.Parse(it.Result).Get("content").Or(tape.Parse(it.Content)))
}

func imageFile(path string) []transcript.Attachment {
	const largest = 20 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	data, err := os.ReadFile(path)
	if mimeType := vendors.ImageType(data); err == nil && mimeType != "" {
		return []transcript.Attachment{{Type: transcript.AttachImage, Path: path, MimeType: mimeType, Data: data}}
	}
	return nil
}
