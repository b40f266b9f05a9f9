package opencode

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

var kinds = map[string]transcript.ToolKind{
	"read": transcript.KindRead, "bash": transcript.KindExecute, "shell": transcript.KindExecute,
	"edit": transcript.KindEdit, "multiedit": transcript.KindEdit, "write": transcript.KindEdit, "patch": transcript.KindEdit, "apply_patch": transcript.KindEdit,
	"glob": transcript.KindSearch, "grep": transcript.KindSearch, "list": transcript.KindSearch,
	"webfetch": transcript.KindFetch, "websearch": transcript.KindFetch, "task": transcript.KindAgent, "subagent": transcript.KindAgent,
}

// A decoder reads the messages of both versions, which differ mostly in their names for things.
type decoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder
}

func (d *decoder) Record(message tape.Value) {
	b, id := d.b, message.Get("id").Str()
	b.MoveTo(history.Millis(message.Get("time").Get("created").Int()))
	b.Original = message.Get("original").Str()
	b.Inherited = b.Original != ""
	switch string(message.Get("type").Word()) {
	case "user":
		d.prompt(message)
	case "assistant":
		d.step(message)
	case "synthetic", "system":
		b.Say(transcript.RoleDeveloper, id, message.Get("text").Str())
	case "shell":
		b.Shell(message.Get("command").Str())
		b.StartTool(id, "shell", transcript.KindExecute, tape.Parse(history.Record(history.Members(message, "command"))))
		output := message.Get("output")
		b.Finish(transcript.ToolCompleted{CallID: id, Status: transcript.ToolOK, Output: output.Get("output").Or(output).Str(), ExitCode: history.ExitCode(message.Get("exit"))})
	case "compaction":
		if d.spend(message); message.Get("status").Is("completed") {
			b.Note(transcript.ContextCompacted{})
			b.Say(transcript.RoleDeveloper, id, message.Get("summary").Str())
		}
	case "idle":
		d.end(message.Get("outcome").Is("interrupted"), message.Get("error"))
	}
	if to, ok := b.Find(history.KeyOf(message.Get("undoFrom").Word())); ok {
		b.Rewind(to)
	}
}

func (d *decoder) prompt(message tape.Value) {
	in := transcript.Input{Prompt: message.Get("text").Str()}
	for file := range message.Get("files").Items() {
		attach(&in, file)
	}
	var notes []string
	for part := range message.Get("content").Items() {
		switch kind := part.Get("type"); {
		case kind.Is("file"):
			attach(&in, part)
		case kind.Is("subtask"):
			history.AddText(&in, part.Get("prompt").Str())
		case kind.Is("compaction"):
			d.b.Note(transcript.ContextCompacted{})
		case part.Get("synthetic").Bool(): // Such as the text of a file that the prompt mentions.
			notes = append(notes, part.Get("text").Str())
		default:
			d.checkWhole(part)
			history.AddText(&in, part.Get("text").Str())
		}
	}
	if !history.Empty(in) {
		d.b.Prompt(in, history.KeyOf(message.Get("id").Word()))
	}
	d.b.Say(transcript.RoleDeveloper, "", strings.Join(notes, "\n"))
}

func attach(in *transcript.Input, file tape.Value) {
	mimeType, url := file.Get("mime").Str(), file.Get("url").Or(file.Get("uri")).Str()
	encoded := file.Get("data").Str()
	if _, inURL, ok := strings.Cut(url, ";base64,"); ok {
		encoded, url = inURL, ""
	}
	if strings.HasPrefix(mimeType, "image/") && encoded != "" {
		history.AddImage(in, mimeType, encoded)
		return
	}
	attached := transcript.Attachment{Type: transcript.AttachFile, Path: cmp.Or(history.LocalPath(url), file.Get("filename").Or(file.Get("name")).Str())}
	if strings.HasPrefix(mimeType, "text/") {
		attached.Data, _ = base64.StdEncoding.DecodeString(encoded) // What is damaged is left out.
	}
	in.Attachments = append(in.Attachments, attached)
}

func (d *decoder) checkWhole(part tape.Value) {
	if !part.IsObject() {
		d.b.Notice("A part of a message is damaged, and was skipped.")
	}
}

func (d *decoder) step(message tape.Value) {
	b, role := d.b, transcript.RoleAssistant
	if message.Get("summary").Bool() {
		role = transcript.RoleDeveloper
	}
	b.Header.Model = cmp.Or(modelOf(message), b.Header.Model)
	for part := range message.Get("content").Items() {
		switch d.checkWhole(part); string(part.Get("type").Word()) {
		case "text":
			b.Say(role, "", part.Get("text").Str())
		case "reasoning":
			b.Think("", part.Get("text").Str())
		case "tool":
			d.call(part)
		}
	}
	b.MoveTo(history.Millis(message.Get("time").Get("completed").Int()))
	d.spend(message)
	if failure := message.Get("error"); failure.Exists() {
		d.end(failure.Get("name").Is("MessageAbortedError") || failure.Get("type").Is("aborted"), failure)
	}
}

func (d *decoder) end(interrupted bool, failure tape.Value) {
	switch {
	case interrupted:
		d.b.End(transcript.TurnInterrupted)
	case failure.Exists():
		d.b.Fail(failure.Get("data").Or(failure).Get("message").Str())
	default:
		d.b.End(transcript.TurnDone)
	}
}

func modelOf(message tape.Value) string {
	return message.Get("modelID").Or(message.Get("model").Get("id")).Str()
}

// spend adds up the tokens, of which OpenCode counts each under one name only.
func (d *decoder) spend(message tape.Value) {
	tokens := message.Get("tokens")
	used := transcript.Usage{
		CachedInputTokens: tokens.Get("cache").Get("read").Int(), CacheWriteTokens: tokens.Get("cache").Get("write").Int(),
		OutputTokens: tokens.Get("output").Int() + tokens.Get("reasoning").Int(), CostUSD: message.Get("cost").Float(),
	}
	used.InputTokens = tokens.Get("input").Int() + used.CachedInputTokens + used.CacheWriteTokens
	d.b.Spend(transcript.UsageUpdated{Usage: used, Model: modelOf(message), Context: transcript.Context{Tokens: used.InputTokens + used.OutputTokens}})
}

func (d *decoder) call(part tape.Value) {
	state, name := part.Get("state"), part.Get("tool").Or(part.Get("name")).Str()
	details, failure := state.Get("metadata"), state.Get("error")
	call := d.b.StartTool(part.Get("callID").Or(part.Get("id")).Str(), name, kinds[name], state.Get("input"))
	result := transcript.ToolCompleted{
		CallID: call.ID, Status: transcript.ToolOK, Output: history.Text(state.Get("output").Or(state.Get("content"))),
		ExitCode: history.ExitCode(details.Get("exit")), Diff: d.diff(details), Attachments: images(state.Get("attachments").Or(state.Get("content"))),
	}
	switch status := state.Get("status"); {
	case status.Is("error"):
		result.Status, result.Output = transcript.ToolError, strings.TrimSpace(result.Output+"\n"+failure.Get("message").Or(failure).Str())
	case !status.Is("completed"): // Its program was killed.
		result.Status, result.Output = transcript.ToolUnknown, details.Get("output").Str()
	}
	d.b.Finish(result)
}

func (d *decoder) diff(details tape.Value) (diff string) {
	add := func(file tape.Value) {
		path := vendors.Short(d.b.Header.Cwd, file.Get("file").Or(file.Get("filePath")).Str())
		if _, hunks, ok := strings.Cut(file.Get("patch").Or(file.Get("diff")).Str(), "\n@@"); ok {
			diff += patch.FromHunks(path, path, "@@"+hunks)
		}
	}
	add(details.Get("filediff"))
	for file := range details.Get("files").Items() {
		add(file)
	}
	return diff
}

func images(files tape.Value) []transcript.Attachment {
	var found transcript.Input
	for file := range files.Items() {
		history.AddDataURL(&found, file.Get("url").Or(file.Get("uri")).Str())
	}
	return found.Attachments
}
