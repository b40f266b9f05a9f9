// Package qwen reads the chats of Qwen Code, whose rows are linked like Claude Code's and hold messages like Gemini CLI's:
//
//	projects/SLUG/chats/ID.jsonl
//	projects/SLUG/subagents/ID/agent-AGENT.jsonl
//	projects/SLUG/subagents/ID/agent-AGENT.meta.json
package qwen

import (
	"cmp"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/claude"
	"github.com/threadls/threadls/rollout/internal/gemini"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// Format is that of Qwen Code.
var Format = history.Format{
	Agent:   "qwen",
	Product: "Qwen Code",
	Matches: func(row tape.Value) bool {
		return row.Get("uuid").Exists() && row.Get("message").Get("parts").Or(row.Get("systemPayload")).Exists()
	},
	New: func(b *history.Builder) history.Decoder { return &decoder{b: b} },
	Branches: func() func(tape.Value) bool {
		return func(row tape.Value) bool { return row.Get("subtype").Is("rewind") }
	},
	Title: title,

	Roots: roots,
}

func roots(env environ.Env) []history.Root {
	variable := "QWEN_RUNTIME_DIR"
	if env.Get(variable) == "" {
		variable = "QWEN_HOME"
	}
	return history.RootsAt(history.Folder(env, variable, ".qwen"), "projects")
}

// kinds has the tools whose names differ from Gemini CLI's.
var kinds = map[string]transcript.ToolKind{
	"edit": transcript.KindEdit, "notebook_edit": transcript.KindEdit, "web_search": transcript.KindFetch,
	"agent": transcript.KindAgent, "task": transcript.KindAgent,
}

func title(row tape.Value) history.Title {
	payload := row.Get("systemPayload")
	return history.Title{Text: payload.Get("customTitle").Str(), Generated: payload.Get("titleSource").Is("auto")}
}

type decoder struct {
	b    *history.Builder
	path string

	Asking bool   `json:",omitzero"` // The model owes an answer.
	Error  string `json:",omitzero"` // Why it has given none so far. A retry may still bring one.
}

func (d *decoder) Begin(path string) { d.path = path }

func (d *decoder) Flush() {
	if d.Error != "" {
		d.b.At(d.b.Last, func() { d.b.Fail(d.Error) })
	}
	d.Asking, d.Error = false, ""
}

func (d *decoder) Record(row tape.Value) {
	b, h := d.b, &d.b.Header
	if h.ID == "" {
		h.ID, h.Cwd = row.Get("sessionId").Str(), row.Get("cwd").Str()
		if row.Get("isSidechain").Bool() {
			claude.NameSubagent(h, d.path, h.ID, row.Get("agentId").Str())
		}
	}
	b.Original = row.Get("forkedFrom").Get("sessionId").Str()
	b.Inherited = b.Original != ""
	switch string(row.Get("type").Word()) {
	case "user":
		d.user(row)
	case "assistant":
		d.Asking, d.Error = false, ""
		d.answer(row)
	case "tool_result":
		d.Asking = true
		d.results(row)
	case "system":
		d.system(row)
	}
}

func (d *decoder) user(row tape.Value) {
	in := gemini.Input(row.Get("message").Get("parts"))
	typed := in
	typed.Prompt = cmp.Or(row.Get("systemPayload").Get("displayText").Str(), in.Prompt) // Without the files that it mentions.
	switch subtype := row.Get("subtype"); {
	case subtype.Is("mid_turn_user_message"):
		d.b.Steer("", typed)
	case subtype.Exists(): // Such as news of a background task.
		d.b.Say(transcript.RoleDeveloper, "", in.Prompt)
	case !history.Empty(typed):
		d.Flush()
		d.b.Prompt(typed, parentOf(row))
	}
	d.Asking = true
}

// parentOf returns the key by which a rewind names the point before a prompt.
func parentOf(row tape.Value) history.Key { return history.KeyOf(row.Get("parentUuid").Word()) }

func (d *decoder) answer(row tape.Value) {
	b := d.b
	b.Header.Model = cmp.Or(row.Get("model").Str(), b.Header.Model)
	if b.Header.Model == "" && b.Header.ParentID != "" {
		meta := claude.SubagentMeta(d.path)
		b.Header.Model = meta.Get("model").Or(meta.Get("persistedCliFlags").Get("model")).Str()
	}
	for part := range row.Get("message").Get("parts").Items() {
		switch call := part.Get("functionCall"); {
		case call.Exists():
			name := call.Get("name").Str()
			b.Start(vendors.Call(call.Get("id").Str(), name, cmp.Or(kinds[name], gemini.KindOf(name)), call.Get("args"), b.Header.Cwd))
		case part.Get("thought").Bool():
			b.Think("", part.Get("text").Str())
		default:
			b.Say(transcript.RoleAssistant, "", part.Get("text").Str())
		}
	}
	// Whether the candidates' tokens include the thoughts depends on the service. The total has each once.
	used := row.Get("usageMetadata")
	input := used.Get("promptTokenCount").Int()
	output := max(used.Get("candidatesTokenCount").Int(), used.Get("totalTokenCount").Int()-input)
	b.Spend(transcript.UsageUpdated{
		Usage:     transcript.Usage{InputTokens: input, CachedInputTokens: used.Get("cachedContentTokenCount").Int(), OutputTokens: output},
		Context:   transcript.Context{Tokens: input + output, Window: row.Get("contextWindowSize").Int()},
		MessageID: row.Get("uuid").Str(),
	})
}

func (d *decoder) results(row tape.Value) {
	outcome := row.Get("toolCallResult")
	for part := range row.Get("message").Get("parts").Items() {
		if response := part.Get("functionResponse"); response.Exists() {
			result := gemini.Result(response.Get("id").Or(outcome.Get("callId")).Str(), outcome, response)
			result.ExitCode = history.ExitCode(outcome.Get("resultDisplay").Get("exitCode"))
			d.b.Complete(result)
		}
	}
}

func (d *decoder) system(row tape.Value) {
	b, payload := d.b, row.Get("systemPayload")
	switch string(row.Get("subtype").Word()) {
	case "custom_title":
		b.Rename(title(row))
	case "chat_compression":
		b.Note(transcript.ContextCompacted{})
	case "rewind":
		if to, ok := b.Find(parentOf(row)); ok {
			d.Flush()
			b.Rewind(to)
		}
	case "ui_telemetry":
		event := payload.Get("uiEvent")
		isOwn := strings.Contains(event.Get("prompt_id").Str(), "########") // The calls of subagents and the like are numbered otherwise.
		if d.Asking && isOwn && event.Get("event.name").Is("qwen-code.api_error") {
			d.Error = event.Get("error_message").Or(event.Get("error")).Str()
		}
	}
}
