// Package pi reads the session files of Pi.
package pi

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// Format is that of Pi.
var Format = history.Format{
	Agent: "pi",
	Matches: func(entry tape.Value) bool {
		kind := entry.Get("type")
		return kind.Is("session") && entry.Get("id").IsString() || kind.Is("message") && entry.Get("message").Get("role").Exists()
	},
	New:      func(b *history.Builder) history.Decoder { return &decoder{b: b} },
	Branches: branches,
	Title:    title,
}

var kinds = map[string]transcript.ToolKind{
	"read": transcript.KindRead, "edit": transcript.KindEdit, "write": transcript.KindEdit, "bash": transcript.KindExecute,
	"grep": transcript.KindSearch, "find": transcript.KindSearch, "ls": transcript.KindSearch,
}

func links(entry tape.Value) (id, parent history.Key) {
	return history.KeyOf(entry.Get("id").Word()), history.KeyOf(entry.Get("parentId").Word())
}

func branches() func(tape.Value) bool {
	var last history.Key
	return func(entry tape.Value) bool {
		if entry.Get("type").Is("session") {
			return false
		}
		id, parent := links(entry)
		jumps := parent != last
		last = id
		return jumps
	}
}

func title(entry tape.Value) history.Title {
	if entry.Get("type").Is("session_info") {
		return history.Title{Text: entry.Get("name").Str()}
	}
	return history.Title{}
}

type decoder struct {
	b *history.Builder

	Tree    history.Tree `json:",omitzero"`
	Fork    bool         `json:",omitzero"` // The file begins with a copy of another.
	Working bool         `json:",omitzero"` // The model has results to answer, so what the user says steers it.
	Failure string       `json:",omitzero"` // Why the last model call failed. Pi may yet try again.
}

func (d *decoder) Begin(string) {}

func (d *decoder) Flush() {
	if d.Failure != "" {
		d.b.At(d.b.Last, func() { d.b.Fail(d.Failure) })
		d.Failure = ""
	}
}

func (d *decoder) Record(entry tape.Value) {
	b, h := d.b, &d.b.Header
	id, parent := links(entry)
	b.Inherited = d.Fork && b.Now.At.Before(h.CreatedAt)
	switch string(entry.Get("type").Word()) {
	case "session":
		if h.ID == "" {
			h.ID, h.Cwd, h.Model = entry.Get("id").Str(), entry.Get("cwd").Str(), entry.Get("modelId").Str()
			d.Fork = entry.Get("parentSession").Or(entry.Get("branchedFrom")).Exists()
		}
		return
	case "message":
		if d.message(entry.Get("message"), id, parent) {
			return
		}
	case "model_change":
		h.Model = cmp.Or(entry.Get("modelId").Str(), h.Model)
	case "compaction":
		b.Note(transcript.ContextCompacted{})
	case "session_info":
		b.Rename(title(entry))
	}
	d.Tree.Link(b, id, parent)
}

// message reports whether it has given the entry its place in the tree.
func (d *decoder) message(m tape.Value, id, parent history.Key) bool {
	switch string(m.Get("role").Word()) {
	case "user":
		in := prompt(m.Get("content"))
		if _, branches := d.b.Find(parent); !d.Working || len(d.b.Calls) > 0 || branches && id != 0 {
			d.ask(in, id, parent)
			return true
		}
		d.b.Say(transcript.RoleUser, "", in.Prompt)
	case "assistant":
		d.assistant(m)
	case "toolResult":
		d.result(m)
	case "bashExecution":
		d.ask(transcript.Input{Prompt: "!" + m.Get("command").Str()}, id, parent)
		d.b.Say(transcript.RoleDeveloper, "", m.Get("output").Str())
		d.b.End(transcript.TurnDone)
	default:
		return false
	}
	d.Tree.Step(id)
	return true
}

func (d *decoder) ask(in transcript.Input, id, parent history.Key) {
	d.Flush()
	d.Working = false
	d.Tree.Prompt(d.b, in, id, parent)
}

func prompt(content tape.Value) transcript.Input {
	in := transcript.Input{Prompt: content.Str()}
	for part := range content.Items() {
		history.AddText(&in, part.Get("text").Str())
		history.AddImage(&in, part.Get("mimeType").Str(), part.Get("data").Str())
	}
	return in
}

func (d *decoder) assistant(m tape.Value) {
	b := d.b
	b.Header.Model = cmp.Or(m.Get("model").Str(), b.Header.Model)
	b.Say(transcript.RoleAssistant, "", m.Get("content").Str())
	for part := range m.Get("content").Items() {
		switch string(part.Get("type").Word()) {
		case "text":
			b.Say(transcript.RoleAssistant, "", part.Get("text").Str())
		case "thinking":
			b.Think("", part.Get("thinking").Str())
		case "toolCall":
			name, args := part.Get("name").Str(), part.Get("arguments")
			if call := b.Start(vendors.Call(part.Get("id").Str(), name, kinds[name], args, b.Header.Cwd)); name == "edit" {
				call.Diff = editDiff(args)
			}
		}
	}
	u := m.Get("usage")
	cached, output := u.Get("cacheRead").Int(), u.Get("output").Int()
	input := u.Get("input").Int() + u.Get("cacheWrite").Int() + cached
	b.Spend(
		transcript.Usage{InputTokens: input, CachedInputTokens: cached, OutputTokens: output, CostUSD: u.Get("cost").Get("total").Float()},
		transcript.Context{Tokens: input + output},
	)
	d.Working, d.Failure = false, ""
	switch reason := m.Get("stopReason"); {
	case reason.Is("aborted"):
		b.End(transcript.TurnInterrupted)
	case reason.Is("error"):
		d.Failure = cmp.Or(m.Get("errorMessage").Str(), "The model call failed.")
	case len(b.Calls) > 0:
		d.Working = true
	case reason.Is("stop"), reason.Is("length"):
		b.End(transcript.TurnDone)
	}
}

// editDiff returns the diff of the fragments that an edit replaces. The one in
// its result is drawn for a terminal, and is no unified diff.
func editDiff(args tape.Value) (diff string) {
	path := args.Get("path").Str()
	add := func(edit tape.Value) {
		diff += patch.Between(path, path, edit.Get("oldText").Str()+"\n", edit.Get("newText").Str()+"\n")
	}
	add(args)
	for edit := range args.Get("edits").Items() {
		add(edit)
	}
	return diff
}

func (d *decoder) result(m tape.Value) {
	result := transcript.ToolCompleted{CallID: m.Get("toolCallId").Str(), Status: transcript.ToolOK, Output: history.Text(m.Get("content"))}
	result.Attachments = vendors.Images(m.Get("content"))
	if m.Get("isError").Bool() {
		result.Status = transcript.ToolError
	}
	if m.Get("toolName").Is("bash") {
		const failed = "Command exited with code "
		if result.Status == transcript.ToolOK {
			result.ExitCode = new(0)
		} else if i := strings.LastIndex(result.Output, failed); i >= 0 {
			if code, err := strconv.Atoi(strings.TrimSpace(result.Output[i+len(failed):])); err == nil {
				result.ExitCode = &code
			}
		}
	}
	result.Diff = m.Get("details").Get("patch").Str()
	d.b.Complete(result)
}
