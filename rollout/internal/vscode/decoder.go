package vscode

import (
	"cmp"
	"path"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// The states of a request.
const (
	pending    = 0
	cancelled  = 2
	needsInput = 4
)

var kinds = map[string]transcript.ToolKind{
	"read_file": transcript.KindRead, "run_in_terminal": transcript.KindExecute, "fetch_webpage": transcript.KindFetch, "runSubagent": transcript.KindAgent,
	"create_file": transcript.KindEdit, "insert_edit_into_file": transcript.KindEdit, "replace_string_in_file": transcript.KindEdit,
	"multi_replace_string_in_file": transcript.KindEdit, "apply_patch": transcript.KindEdit, "edit_notebook_file": transcript.KindEdit,
	"list_dir": transcript.KindSearch, "file_search": transcript.KindSearch, "grep_search": transcript.KindSearch, "semantic_search": transcript.KindSearch,
}

// A decoder reads requests, each of which is a whole turn.
type decoder struct {
	history.Stateless `json:"-"`
	b                 *history.Builder
}

func (d *decoder) Record(request tape.Value) {
	b, result := d.b, request.Get("result")
	details := result.Get("metadata")
	b.MoveTo(history.Millis(request.Get("timestamp").Int()))
	if model := details.Get("resolvedModel").Or(request.Get("modelId")).Str(); model != "" {
		b.Header.Model = path.Base(model)
	}
	b.Prompt(input(request))
	if !d.rounds(details) {
		d.shown(request.Get("response"))
	}
	b.MoveTo(history.Millis(request.Get("modelState").Get("completedAt").Int()))
	counted := result.Get("usage").Or(details)
	used := transcript.Usage{InputTokens: counted.Get("promptTokens").Int(), OutputTokens: counted.Get("completionTokens").Or(counted.Get("outputTokens")).Int()}
	b.Spend(transcript.UsageUpdated{Usage: used, Context: transcript.Context{Tokens: used.InputTokens + used.OutputTokens}, MessageID: details.Get("responseId").Str()})
	switch failure, state := result.Get("errorDetails"), request.Get("modelState").Get("value"); {
	case request.Get("isCanceled").Bool() || state.Int() == cancelled || state.Exists() && !result.Exists():
		b.End(transcript.TurnInterrupted)
	case failure.Exists():
		b.Fail(failure.Get("message").Str())
	default:
		b.End(transcript.TurnDone)
	}
}

func input(request tape.Value) transcript.Input {
	message := request.Get("message")
	in := transcript.Input{Prompt: message.Get("text").Or(message).Str()}
	for variable := range request.Get("variableData").Get("variables").Items() {
		switch value := variable.Get("value"); {
		case variable.Get("kind").Is("image"):
			history.AddImage(&in, cmp.Or(variable.Get("mimeType").Str(), "image/png"), value.Get("$base64").Str())
		case variable.Get("kind").Is("paste"):
			in.Attachments = append(in.Attachments, transcript.Attachment{Type: transcript.AttachSelection, Path: variable.Get("name").Str(), Data: []byte(variable.Get("code").Str())})
		case variable.Get("kind").Is("file"):
			in.Attachments = append(in.Attachments, transcript.Attachment{Type: transcript.AttachFile, Path: fileOf(value)})
		}
	}
	return in
}

// fileOf returns the path in a URI, or in a location that has one.
func fileOf(v tape.Value) string {
	uri := v.Get("uri").Or(v)
	return uri.Get("fsPath").Or(uri.Get("path")).Str()
}

// rounds reads Copilot's own record of its model calls, which has their arguments and results, and reports whether there is one.
func (d *decoder) rounds(details tape.Value) (found bool) {
	b, results := d.b, map[string]tape.Value{}
	for id, result := range details.Get("toolCallResults").Members() {
		results[id] = result
	}
	for round := range details.Get("toolCallRounds").Items() {
		found = true
		b.Think("", joined(round.Get("thinking").Get("text")))
		b.Say(transcript.RoleAssistant, "", round.Get("response").Str())
		for call := range round.Get("toolCalls").Items() {
			name := call.Get("name").Str()
			id := b.StartTool(call.Get("id").Str(), name, kinds[name], tape.Parse([]byte(call.Get("arguments").Str()))).ID
			var output strings.Builder
			writeResult(&output, results[id].Get("content"))
			b.Complete(transcript.ToolCompleted{CallID: id, Status: transcript.ToolOK, Output: output.String()})
		}
	}
	return found
}

// joined returns a string, or a list of them as one.
func joined(v tape.Value) string {
	pieces := []string{v.Str()}
	for piece := range v.Items() {
		pieces = append(pieces, piece.Str())
	}
	return strings.Join(pieces, "")
}

// writeResult writes the texts of a result, which may be a tree of a prompt's elements.
func writeResult(w *strings.Builder, v tape.Value) {
	if text := v.Get("text").Or(v).Str(); text != "" {
		if w.Len() > 0 && v.Get("lineBreakBefore").Bool() && !strings.HasSuffix(w.String(), "\n") {
			w.WriteByte('\n')
		}
		w.WriteString(text)
	}
	for item := range v.Items() {
		writeResult(w, item)
	}
	if inner := v.Get("value").Or(v.Get("node")).Or(v.Get("children")); inner.Exists() {
		writeResult(w, inner)
	}
}

// shown reads a response as the chat drew it. That is all there is of a cancelled turn, or of another extension's.
func (d *decoder) shown(response tape.Value) {
	var said strings.Builder
	flush := func() {
		d.b.Say(transcript.RoleAssistant, "", strings.TrimSpace(said.String()))
		said.Reset()
	}
	for part := range response.Items() {
		switch kind := part.Get("kind"); {
		case !kind.Exists() || kind.Is("markdownContent") || kind.Is("markdownVuln"):
			said.WriteString(part.Get("content").Or(part).Get("value").Str())
		case kind.Is("inlineReference"):
			target := part.Get("inlineReference")
			said.WriteString("`" + cmp.Or(part.Get("name").Or(target.Get("name")).Str(), vendors.Short(d.b.Header.Cwd, fileOf(target))) + "`")
		case kind.Is("thinking"):
			flush()
			d.b.Think("", joined(part.Get("value")))
		case kind.Is("toolInvocationSerialized") && !part.Get("presentation").Is("hidden"):
			flush()
			d.shownCall(part)
		case kind.Is("textEditGroup"):
			flush()
			args := history.Members(part, "edits")
			args["path"] = fileOf(part)
			id := d.b.StartTool("", "edit", transcript.KindEdit, tape.Parse(history.Record(args))).ID
			d.b.Complete(transcript.ToolCompleted{CallID: id, Status: transcript.ToolOK})
		}
	}
	flush()
}

func (d *decoder) shownCall(part tape.Value) {
	said, terminal := part.Get("pastTenseMessage").Or(part.Get("invocationMessage")), part.Get("toolSpecificData")
	args, kind := history.Object{"description": said.Get("value").Or(said).Str()}, transcript.KindOther
	if command := terminal.Get("commandLine").Get("original").Or(terminal.Get("command")); command.IsString() {
		args, kind = history.Object{"command": command.Str()}, transcript.KindExecute
	}
	result := transcript.ToolCompleted{
		Status: transcript.ToolOK, Output: terminal.Get("terminalCommandOutput").Get("text").Str(),
		ExitCode: history.ExitCode(terminal.Get("terminalCommandState").Get("exitCode")),
	}
	result.CallID = d.b.StartTool(part.Get("toolCallId").Str(), part.Get("toolId").Str(), kind, tape.Parse(history.Record(args))).ID
	d.b.Finish(result)
}
