// Package cursor reads the three places in which Cursor keeps a conversation:
//
//	User/globalStorage/state.vscdb                the editor's, all in one database
//	chats/HASH/ID/store.db                        the terminal program's, each in a database of its own
//	projects/SLUG/agent-transcripts/ID/ID.jsonl   both write these too, with no results and no times
package cursor

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

const agent, product = "cursor", "Cursor"

// kinds has the names that the model uses, and then those that the editor stores.
var kinds = map[string]transcript.ToolKind{
	"Read": transcript.KindRead, "Shell": transcript.KindExecute, "Task": transcript.KindAgent,
	"Write": transcript.KindEdit, "StrReplace": transcript.KindEdit, "Delete": transcript.KindEdit, "ApplyPatch": transcript.KindEdit, "EditNotebook": transcript.KindEdit,
	"Glob": transcript.KindSearch, "Grep": transcript.KindSearch, "LS": transcript.KindSearch, "SemanticSearch": transcript.KindSearch,
	"WebSearch": transcript.KindFetch, "WebFetch": transcript.KindFetch,

	"read_file": transcript.KindRead, "run_terminal_cmd": transcript.KindExecute, "run_terminal_command": transcript.KindExecute, "task": transcript.KindAgent,
	"edit_file": transcript.KindEdit, "search_replace": transcript.KindEdit, "write": transcript.KindEdit, "delete_file": transcript.KindEdit, "apply_patch": transcript.KindEdit,
	"glob_file_search": transcript.KindSearch, "ripgrep_raw_search": transcript.KindSearch, "grep": transcript.KindSearch, "grep_search": transcript.KindSearch,
	"list_dir": transcript.KindSearch, "codebase_search": transcript.KindSearch, "web_search": transcript.KindFetch, "web_fetch": transcript.KindFetch,
}

// A messageDecoder reads messages as the model got them, from a chat or a transcript.
type messageDecoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder
}

func (d *messageDecoder) Record(message tape.Value) {
	b, content := d.b, message.Get("message").Or(message).Get("content")
	switch role, status := message.Get("role"), message.Get("status"); {
	case message.Get("providerOptions").Get("cursor").Get("isSummary").Bool():
		b.Note(transcript.ContextCompacted{})
		b.Say(transcript.RoleDeveloper, "", history.Text(content))
	case role.Is("user"):
		d.results(content)
		d.prompt(history.Text(content))
	case role.Is("assistant"):
		d.answer(content)
	case role.Is("tool"):
		d.results(content)
	case !message.Get("type").Is("turn_ended"):
	case status.Is("error"):
		b.Fail(message.Get("error").Str())
	case status.Is("aborted"):
		b.End(transcript.TurnInterrupted)
	default:
		b.End(transcript.TurnDone)
	}
}

// prompt leaves out the rules and the state of the workspace, which come in elements around the user's words or in a message of their own.
func (d *messageDecoder) prompt(text string) {
	around, typed, _, found := history.CutTag(text, "user_query")
	switch {
	case found:
		d.b.Prompt(transcript.Input{Prompt: typed})
	case text == "" || strings.HasPrefix(text, "<"):
		around = text
	default:
		d.b.Prompt(transcript.Input{Prompt: text})
	}
	for _, tag := range []string{"attached_files", "system_notification", "task_notification", "agent_notification"} {
		_, note, _, _ := history.CutTag(around, tag)
		d.b.Say(transcript.RoleDeveloper, "", note)
	}
}

func (d *messageDecoder) answer(content tape.Value) {
	b := d.b
	b.Say(transcript.RoleAssistant, "", content.Str())
	for part := range content.Items() {
		switch string(part.Get("type").Word()) {
		case "tool-call", "tool_use", "tool_call":
			name := part.Get("toolName").Or(part.Get("name")).Str()
			id := b.StartTool(part.Get("toolCallId").Str(), name, kinds[name], part.Get("args").Or(part.Get("input"))).ID
			if b.Header.Partial {
				b.Complete(transcript.ToolCompleted{CallID: id, Status: transcript.ToolUnknown})
			}
		case "reasoning", "thinking":
			b.Think("", part.Get("text").Or(part.Get("thinking")).Str())
		default: // A transcript has this mark for thinking that the service keeps to itself.
			b.Say(transcript.RoleAssistant, "", strings.TrimSpace(strings.TrimSuffix(part.Get("text").Str(), "[REDACTED]")))
		}
	}
}

func (d *messageDecoder) results(content tape.Value) {
	for part := range content.Items() {
		if part.Get("type").Is("tool-result") {
			result := transcript.ToolCompleted{CallID: part.Get("toolCallId").Str(), Status: transcript.ToolOK, Output: outputOf(part.Get("result"))}
			if part.Get("isError").Bool() {
				result.Status = transcript.ToolError
			}
			d.b.Complete(result)
		}
	}
}

// outputOf returns the text of a result, or its JSON if it is not known where that has the text.
func outputOf(result tape.Value) string {
	texts := []tape.Value{result, result.Get("output"), result.Get("contents")}
	if i := slices.IndexFunc(texts, tape.Value.IsString); i >= 0 {
		return texts[i].Str()
	} else if !result.Exists() {
		return ""
	}
	return strings.ToValidUTF8(string(result.Raw()), "\uFFFD")
}
