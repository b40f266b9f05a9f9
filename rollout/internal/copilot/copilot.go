// Package copilot reads the sessions of Copilot CLI. Each is a folder:
//
//	session-state/ID/events.jsonl
//	session-state/ID/workspace.yaml
//
// A subagent's events stand among the others, and name the call that started it.
package copilot

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// Format is that of Copilot CLI.
var Format = history.Format{
	Agent:   "copilot",
	Product: "Copilot CLI",
	Matches: func(event tape.Value) bool {
		kind := event.Get("type")
		return event.Get("data").IsObject() && (kind.Is("session.start") || kind.Is("user.message") || kind.Is("assistant.message"))
	},
	New:      func(b *history.Builder) history.Decoder { return &decoder{b: b} },
	Branches: func() func(tape.Value) bool { return func(tape.Value) bool { return false } },
	Title:    func(tape.Value) history.Title { return history.Title{} },

	Name:       name,
	Roots:      roots,
	LogAmong:   logAmong,
	Companions: companions,
}

var kinds = map[string]transcript.ToolKind{
	"view": transcript.KindRead, "edit": transcript.KindEdit, "create": transcript.KindEdit, "apply_patch": transcript.KindEdit,
	"bash": transcript.KindExecute, "powershell": transcript.KindExecute,
	"glob": transcript.KindSearch, "grep": transcript.KindSearch, "rg": transcript.KindSearch,
	"web_fetch": transcript.KindFetch, "web_search": transcript.KindFetch, "task": transcript.KindAgent,
}

type decoder struct {
	b *history.Builder

	Began  time.Time `json:",omitzero"`
	Spent  spending  `json:",omitzero"`
	Images []image   `json:",omitempty"`
}

// An image has an event of its own, ahead of the first message or result that names it.
type image struct{ ID, MimeType, Data string }

// exitStatus ends a command's output.
var exitStatus = regexp.MustCompile(`with exit code (\d+)>$`)

func (d *decoder) Begin(string) {}

func (d *decoder) Flush() {}

func (d *decoder) Record(event tape.Value) {
	b, data := d.b, event.Get("data")
	b.Under = data.Get("parentToolCallId").Or(data.Get("usage").Get("parentToolCallId")).Str()
	if b.Under == "" && event.Get("agentId").Exists() {
		return // Such as a subagent's prompt, which its call has too.
	}
	b.Inherited = b.Now.At.Before(d.Began) // A fork's copies keep their times.
	switch string(event.Get("type").Word()) {
	case "session.start":
		d.Began = data.Get("startTime").Time()
		b.Header.ID, b.Header.Model = cmp.Or(b.Header.ID, data.Get("sessionId").Str()), data.Get("selectedModel").Str()
		b.Header.Cwd = cmp.Or(b.Header.Cwd, data.Get("context").Get("cwd").Str())
	case "session.info":
		d.info(data)
	case "session.resume":
		d.Spent.Answered = 0
	case "session.binary_asset":
		if data.Get("type").Is("image") {
			d.Images = history.Push(d.Images, image{data.Get("assetId").Str(), data.Get("mimeType").Str(), data.Get("data").Str()}, 16)
		}
	case "session.model_change":
		b.Header.Model = cmp.Or(data.Get("newModel").Str(), b.Header.Model)
	case "user.message":
		d.user(data)
	case "system.notification":
		b.Say(transcript.RoleDeveloper, "", data.Get("content").Str())
	case "assistant.message":
		d.answer(data)
	case "tool.user_requested":
		b.Shell(data.Get("arguments").Get("command").Str())
		d.start(data.Get("toolName"), data)
	case "tool.execution_start":
		d.start(data.Get("toolName"), data)
	case "tool.execution_complete":
		d.result(data)
	case "session.compaction_complete":
		if data.Get("success").Bool() {
			b.Note(transcript.ContextCompacted{})
			b.Say(transcript.RoleDeveloper, "", data.Get("summaryContent").Str())
			if d.Spent.Itemized {
				spend(b, event.Get("id").Str(), data.Get("compactionTokensUsed"))
			}
		}
	case "session.usage_record":
		if b.Inherited {
			b.Original = data.Get("usage").Get("accounting").Get("sourceSessionId").Str()
		}
		d.Spent.Itemized = true
		spend(b, event.Get("id").Str(), data.Get("usage"))
	case "session.shutdown":
		d.Spent.sum(b, event.Get("id").Str(), data.Get("modelMetrics"))
		b.Close()
	case "abort":
		b.End(transcript.TurnInterrupted)
	case "session.error":
		b.Fail(data.Get("message").Str())
	}
}

// forkedFrom finds the original in a message such as: Forked from "TITLE" (ID) as "TITLE (fork)" (ID).
var forkedFrom = regexp.MustCompile(`(?s)^Forked from .*?\(([0-9a-f-]{36})\) as `)

// info marks the end of a fork's copy, and so all that precedes it, as the original's. Within the copy, only a record of usage names that.
func (d *decoder) info(data tape.Value) {
	if m := forkedFrom.FindStringSubmatch(data.Get("message").Str()); m != nil && data.Get("infoType").Is("fork") {
		d.b.Inherited, d.b.Original = true, m[1]
		d.b.Notice("Forked from the session " + m[1] + ".")
		d.b.Original = ""
	}
}

func (d *decoder) user(data tape.Value) {
	in := transcript.Input{Prompt: data.Get("content").Str(), Attachments: d.images(data.Get("attachments"))}
	for a := range data.Get("attachments").Items() {
		if a.Get("type").Is("selection") {
			in.Attachments = append(in.Attachments, transcript.Attachment{Type: transcript.AttachSelection, Path: a.Get("filePath").Str(), Data: []byte(a.Get("text").Str())})
		}
	}
	switch source := data.Get("source"); {
	case strings.HasPrefix(source.Str(), "skill-"): // Instructions, which the program hides too.
	case source.Exists() && !source.Is("user") || data.Get("isAutopilotContinuation").Bool():
		d.b.Say(transcript.RoleDeveloper, "", in.Prompt)
	case data.Get("delivery").Is("steering"):
		d.b.Steer("", in)
	case !history.Empty(in):
		d.b.Prompt(in)
	}
}

// images returns those that a list holds or names.
func (d *decoder) images(list tape.Value) []transcript.Attachment {
	found := vendors.Images(list)
	for item := range list.Items() {
		if i := slices.IndexFunc(d.Images, func(m image) bool { return item.Get("assetId").Is(m.ID) }); i >= 0 {
			found = append(found, vendors.Image(d.Images[i].MimeType, d.Images[i].Data)...)
			d.Images = slices.Delete(d.Images, i, i+1)
		}
	}
	return found
}

func (d *decoder) answer(data tape.Value) {
	b := d.b
	d.Spent.Answered += data.Get("outputTokens").Int()
	if b.Under == "" {
		b.Header.Model = cmp.Or(data.Get("model").Str(), b.Header.Model)
	}
	b.Think("", data.Get("reasoningText").Str())
	b.Say(transcript.RoleAssistant, "", data.Get("content").Str())
	for request := range data.Get("toolRequests").Items() {
		d.start(request.Get("name"), request)
	}
}

// start emits a call, which the file has once as it is requested and once as it begins.
func (d *decoder) start(name, call tape.Value) {
	d.b.Start(vendors.Call(call.Get("toolCallId").Str(), name.Str(), kinds[name.Str()], call.Get("arguments"), d.b.Header.Cwd))
}

func (d *decoder) result(data tape.Value) {
	call, result := d.b.Call(data.Get("toolCallId").Str()), data.Get("result")
	if call == nil {
		return
	}
	r := transcript.ToolCompleted{
		CallID: call.ID, Status: transcript.ToolOK, Output: result.Get("content").Or(data.Get("error").Get("message")).Str(),
		Attachments: d.images(result.Get("binaryResultsForLlm")),
	}
	if call.Kind == transcript.KindExecute {
		if m := exitStatus.FindStringSubmatch(r.Output[max(0, len(r.Output)-32):]); m != nil {
			code, _ := strconv.Atoi(m[1])
			r.ExitCode = &code
		}
	}
	if !data.Get("success").Bool() || r.ExitCode != nil && *r.ExitCode != 0 { // A command succeeds by running at all.
		r.Status = transcript.ToolError
	}
	if call.Kind == transcript.KindEdit {
		r.Diff = unified(result.Get("detailedContent").Str())
	}
	d.b.Complete(r)
}
