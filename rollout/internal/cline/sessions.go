// Package cline reads the history of Cline and of its forks, which write a JSON document anew at each change:
//
//	sessions/ID/ID.messages.json            Cline's sessions, with ID.json and those of its subagents beside
//	tasks/ID/api_conversation_history.json  the tasks of Cline's older extension, of Roo Code, and of Kilo before version 7
package cline

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
	"github.com/threadls/threadls/transcript"
)

const messagesEnding = ".messages.json"

// Sessions is the format of Cline's terminal program, and of its extension since that shares the program's core.
var Sessions = history.Format{
	Agent:   "cline",
	Product: "Cline",
	New:     func(b *history.Builder) history.Decoder { return &sessionDecoder{b: b} },
	Claims:  func(path string) bool { return strings.HasSuffix(path, messagesEnding) },
	Load:    loadSession,
	Roots: func(env environ.Env) []history.Root {
		if env.Get("CLINE_SESSION_DATA_DIR") != "" {
			return history.RootsAt(history.Folder(env, "CLINE_SESSION_DATA_DIR", ""))
		}
		return history.RootsAt(dataFolder(env), "sessions")
	},
	WrittenWith: func(path string) []string {
		if !strings.HasSuffix(path, messagesEnding) {
			return nil
		}
		return []string{manifestOf(path)}
	},
}

func dataFolder(env environ.Env) string {
	if env.Get("CLINE_DATA_DIR") != "" {
		return history.Folder(env, "CLINE_DATA_DIR", "")
	} else if dir := history.Folder(env, "CLINE_DIR", ".cline"); dir != "" {
		return filepath.Join(dir, "data")
	}
	return ""
}

// manifestOf returns the file that describes a session, or a subagent's parent.
func manifestOf(path string) string {
	dir := filepath.Dir(path)
	return filepath.Join(dir, filepath.Base(dir)+".json")
}

func loadSession(path string) (s history.Stored, err error) {
	document, err := source.ReadDocument(path)
	if err != nil {
		return s, err
	} else if version := document.Get("version"); version.Int() > 1 {
		return s, fmt.Errorf("%w: %s", history.ErrUnknownVersion, version.Raw())
	}
	messages, manifest := slices.Collect(document.Get("messages").Items()), source.ReadJSON(manifestOf(path))
	s.Header = history.Header{ID: document.Get("sessionId").Str(), Cwd: manifest.Get("cwd").Str(), UpdatedAt: document.Get("updated_at").Time()}
	if parent := manifest.Get("session_id").Str(); parent == s.Header.ID {
		s.Header.Title, s.Header.CreatedAt = manifest.Get("metadata").Get("title").Str(), manifest.Get("started_at").Time()
	} else if !document.Get("agent").Is("lead") {
		s.Header.ParentID = cmp.Or(document.Get("origin").Get("parentThreadId").Str(), parent)
	}
	s.Len, s.Settled = int64(len(messages)), int64(len(messages))
	s.Load = func(i int64) ([]byte, error) { return messages[i].Raw(), nil }
	return s, nil
}

var kinds = map[string]transcript.ToolKind{
	"read_files": transcript.KindRead, "editor": transcript.KindEdit, "apply_patch": transcript.KindEdit, "run_commands": transcript.KindExecute,
	"search_codebase": transcript.KindSearch, "fetch_web_content": transcript.KindFetch, "spawn_agent": transcript.KindAgent,

	// Those of tasks.
	"read_file": transcript.KindRead, "execute_command": transcript.KindExecute, "new_task": transcript.KindAgent, "use_subagents": transcript.KindAgent,
	"write_to_file": transcript.KindEdit, "replace_in_file": transcript.KindEdit, "apply_diff": transcript.KindEdit, "insert_content": transcript.KindEdit,
	"search_and_replace": transcript.KindEdit, "edit_file": transcript.KindEdit, "edit": transcript.KindEdit, "delete_file": transcript.KindEdit,
	"search_files": transcript.KindSearch, "list_files": transcript.KindSearch, "list_code_definition_names": transcript.KindSearch,
	"codebase_search": transcript.KindSearch, "web_fetch": transcript.KindFetch, "web_search": transcript.KindFetch,
	"browser_action": transcript.KindOther, "use_mcp_tool": transcript.KindOther, "access_mcp_resource": transcript.KindOther,
	"switch_mode": transcript.KindOther, "update_todo_list": transcript.KindOther, "fetch_instructions": transcript.KindOther,
}

type sessionDecoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder
}

func (d *sessionDecoder) Record(message tape.Value) {
	b, content := d.b, message.Get("content")
	b.MoveTo(history.Millis(message.Get("ts").Int()))
	switch {
	case message.Get("metadata").Get("displayRole").Is("error"):
		b.Fail(history.Text(content))
	case message.Get("role").Is("assistant"):
		d.answer(message)
	default:
		d.user(message)
	}
}

func (d *sessionDecoder) user(message tape.Value) {
	in := transcript.Input{Prompt: message.Get("content").Str(), Attachments: vendors.Images(message.Get("content"))}
	for part := range message.Get("content").Items() {
		switch kind := part.Get("type"); {
		case kind.Is("tool_result"):
			d.result(part)
		case kind.Is("file"):
			in.Attachments = append(in.Attachments, transcript.Attachment{Type: transcript.AttachFile, Path: part.Get("path").Str(), Data: []byte(part.Get("content").Str())})
		default:
			history.AddText(&in, part.Get("text").Str())
		}
	}
	before, typed, after, isTyped := history.CutTag(in.Prompt, "user_input")
	switch span := message.Get("metadata").Get("userRunSpan"); {
	case isTyped:
		in.Prompt = strings.TrimSpace(before + typed + after)
		d.b.Prompt(in)
	case span.Exists() || strings.HasPrefix(in.Prompt, "[SYSTEM]"):
		d.b.Say(transcript.RoleDeveloper, "", in.Prompt)
	case !history.Empty(in):
		d.b.Prompt(in)
	}
}

func (d *sessionDecoder) answer(message tape.Value) {
	b := d.b
	b.Header.Model = cmp.Or(message.Get("modelInfo").Get("id").Str(), b.Header.Model)
	for part := range message.Get("content").Items() {
		if part.Get("type").Is("tool_use") {
			startCall(b, part.Get("id").Str(), part.Get("name").Str(), part.Get("input"))
		}
		b.Think("", part.Get("thinking").Str())
		b.Say(transcript.RoleAssistant, "", part.Get("text").Str())
	}
	counted := message.Get("metrics")
	used := transcript.Usage{
		InputTokens: counted.Get("inputTokens").Int(), CachedInputTokens: counted.Get("cacheReadTokens").Int(), CacheWriteTokens: counted.Get("cacheWriteTokens").Int(),
		OutputTokens: counted.Get("outputTokens").Int(), CostUSD: counted.Get("cost").Float(),
	}
	spend(b, used, message.Get("id").Str())
}

// spend counts a call. Whether its input includes the cache depends on the version and the service, but input is never less.
func spend(b *history.Builder, used transcript.Usage, messageID string) {
	if cached := used.CachedInputTokens + used.CacheWriteTokens; used.InputTokens < cached {
		used.InputTokens += cached
	}
	b.Spend(transcript.UsageUpdated{Usage: used, Context: transcript.Context{Tokens: used.InputTokens + used.OutputTokens}, MessageID: messageID})
}

// startCall knows the tools that take a list of commands, files or queries.
func startCall(b *history.Builder, id, name string, args tape.Value) {
	var subjects []string
	for item := range args.Get("commands").Or(args.Get("files")).Or(args.Get("queries")).Items() {
		subjects = append(subjects, item.Get("path").Or(item.Get("command")).Or(item).Str())
	}
	if len(subjects) == 0 {
		b.StartTool(id, name, kinds[name], args)
		return
	}
	call := vendors.Call(id, name, kinds[name], args, b.Header.Cwd)
	for i, path := range subjects {
		if call.Kind == transcript.KindRead {
			call.Locations = append(call.Locations, transcript.Location{Path: vendors.Absolute(b.Header.Cwd, path)})
			subjects[i] = vendors.Short(b.Header.Cwd, path)
		}
	}
	if call.Title = vendors.Title(name, strings.Join(subjects, ", ")); call.Kind == transcript.KindExecute {
		call.Command = strings.Join(subjects, "\n")
		call.Title = vendors.Title("Run", strings.Join(subjects, "; "))
	}
	b.Start(call)
}

// result reads a list with an outcome for each command or file, or one outcome, which may be JSON in a string.
func (d *sessionDecoder) result(part tape.Value) {
	content := part.Get("content")
	result := transcript.ToolCompleted{CallID: part.Get("tool_use_id").Str(), Status: transcript.ToolOK, Attachments: vendors.Images(content)}
	outcomes := slices.Collect(content.Items())
	if !content.IsArray() {
		outcomes = append(outcomes, content)
		if inner := tape.Parse([]byte(content.Str())); inner.Get("result").Or(inner.Get("error")).Or(inner.Get("text")).IsString() {
			outcomes[0] = inner
		}
	}
	var texts []string
	for _, outcome := range outcomes {
		said, failure := history.Text(outcome.Get("result").Or(outcome.Get("text")).Or(outcome)), outcome.Get("error").Str()
		if !strings.Contains(said, failure) {
			said = strings.TrimSpace(said + "\n" + failure)
		}
		if said == "" && outcome.IsObject() && !outcome.Get("result").Or(outcome.Get("type")).Exists() {
			said = string(outcome.Raw())
		}
		if texts = append(texts, said); failure != "" || part.Get("is_error").Bool() {
			result.Status = transcript.ToolError
		}
		var code int
		if _, err := fmt.Sscanf(failure, "Command exited with code %d", &code); err == nil {
			result.ExitCode = &code
		}
	}
	result.Output = strings.Join(texts, "\n")
	d.b.Complete(result)
}
