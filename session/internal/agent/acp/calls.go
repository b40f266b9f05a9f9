package acp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/transcript"
)

// A call is a tool call as its updates have described it so far.
type call struct {
	id, agentID string // An agent's ids need not be unique beyond its turn.
	cwd         string

	name, firstTitle, title string
	kind                    sdk.ToolKind
	input                   map[string]json.RawMessage
	locations               []transcript.Location
	text, diff              string
	images                  []transcript.Attachment

	streamed               string // Of text, which is given whole each time.
	started, denied, ended bool
	early                  func() // Takes up a request that came before the call's arguments.
}

// merge applies an update to the call that it names. If that has ended, isNew
// tells an id that is used again from a late update.
func (c *conversation) merge(u sdk.ToolCallUpdate, isNew bool) *call {
	k := c.turn.calls[string(u.ToolCallId)]
	if k == nil || k.ended && isNew {
		c.endText(false)
		k = &call{id: uuid.NewString(), agentID: string(u.ToolCallId), cwd: c.launch.Cwd, input: map[string]json.RawMessage{}}
		c.turn.calls[k.agentID] = k
	}
	k.name, k.title = cmp.Or(given(u.Name), k.name), cmp.Or(given(u.Title), k.title)
	k.firstTitle = cmp.Or(k.firstTitle, k.title)
	if kind := given(u.Kind); kind != "" && kind != sdk.ToolKindOther {
		k.kind = kind
	}
	// A request for permission may repeat only some of the arguments and files.
	maps.Copy(k.input, jsonx.Peek[map[string]json.RawMessage](vendors.Object(given(u.RawInput))))
	for _, l := range given(u.Locations) {
		k.locations = locate(k.locations, k.cwd, l.Path, int(*cmp.Or(l.Line, new(int64))))
	}
	if content, ok := u.Content.Value(); ok {
		k.show(content)
	}
	return k
}

func given[T any](p sdk.Patch[T]) T {
	v, _ := p.Value()
	return v
}

func endsCall(u sdk.ToolCallUpdate) bool {
	return given(u.Status) == sdk.ToolCallStatusCompleted || given(u.Status) == sdk.ToolCallStatusFailed
}

// locate adds a file to a list that lacks it.
func locate(list []transcript.Location, cwd, path string, line int) []transcript.Location {
	l := transcript.Location{Path: vendors.Absolute(cwd, path), Line: line}
	if path == "" || slices.ContainsFunc(list, func(known transcript.Location) bool { return known.Path == l.Path }) {
		return list
	}
	return append(list, l)
}

// show replaces the call's content. It keeps the first diff, since a later one may hold only a fragment.
func (k *call) show(content []sdk.ToolCallContent) {
	var texts []string
	k.images = nil
	for _, part := range content {
		switch d := part.Diff; {
		case d != nil:
			k.locations = locate(k.locations, k.cwd, d.Path, 0)
		case part.Content == nil:
		case part.Content.Content.Text != nil:
			texts = append(texts, part.Content.Content.Text.Text)
		case part.Content.Content.Image != nil:
			image := part.Content.Content.Image
			if data, err := base64.StdEncoding.DecodeString(image.Data); err == nil {
				k.images = append(k.images, transcript.Attachment{Type: transcript.AttachImage, MimeType: image.MimeType, Data: data})
			}
		default:
			texts = append(texts, textOf(tape.Parse(jsonx.MustMarshal(part.Content.Content))))
		}
	}
	if k.text = strings.Join(texts, "\n"); k.diff == "" {
		k.diff = diffOf(content)
	}
}

func diffOf(content []sdk.ToolCallContent) string {
	var all strings.Builder
	for _, part := range content {
		if d := part.Diff; d != nil {
			oldPath, before := d.Path, *cmp.Or(d.OldText, new(string))
			if before == "" {
				oldPath = patch.NoFile
			}
			all.WriteString(patch.Between(oldPath, d.Path, before, d.NewText))
		}
	}
	return all.String()
}

// commandOf takes a command line, or a program and its arguments.
func commandOf(command tape.Value) string {
	if !command.IsArray() {
		return command.Str()
	}
	var words []string
	for word := range command.Items() {
		words = append(words, word.Str())
	}
	return codex.Script(words)
}

// files adds to the call's locations the paths in its arguments, which an agent need not list.
func (k *call) files(args tape.Value) []transcript.Location {
	names := []string{"path", "file_path", "filePath", "filepath", "absolute_path", "dir_path"}
	if k.kind == sdk.ToolKindMove {
		names = append(names, "source", "source_path", "old_path", "oldPath", "from", "destination", "destination_path", "new_path", "newPath", "to")
	}
	all := slices.Clone(k.locations)
	for _, name := range names {
		all = locate(all, k.cwd, strings.TrimPrefix(args.Get(name).Str(), "./"), 0)
	}
	return all
}

// describe returns the call as the policy and the user are to see it.
func (c *conversation) describe(k *call) transcript.ToolStarted {
	input := jsonx.MustMarshal(k.input)
	args := tape.Parse(input)
	started := transcript.ToolStarted{
		CallID: k.id, Name: cmp.Or(k.name, string(k.kind), k.firstTitle, "tool"), Kind: transcript.KindOther, Input: input, Locations: slices.Clone(k.locations),
	}
	var verb string
	switch k.kind {
	case sdk.ToolKindRead:
		started.Kind, verb = transcript.KindRead, "Read"
	case sdk.ToolKindEdit:
		started.Kind, verb = transcript.KindEdit, "Edit"
	case sdk.ToolKindDelete:
		started.Kind, verb = transcript.KindEdit, "Delete"
	case sdk.ToolKindMove:
		// With one end unknown, it must not pass for an edit inside the workspace.
		if started.Locations = k.files(args); len(started.Locations) != 1 {
			started.Kind = transcript.KindEdit
		}
	case sdk.ToolKindSearch:
		started.Kind = transcript.KindSearch
	case sdk.ToolKindFetch:
		started.Kind = transcript.KindFetch
	case sdk.ToolKindExecute:
		started.Kind, started.Locations = transcript.KindExecute, nil // Its folder is not all that it touches.
		started.Command = commandOf(args.Get("command").Or(args.Get("cmd")))
		started.Cwd = k.cwd
		if dir := args.Get("workdir").Or(args.Get("cwd")).Or(args.Get("directory")).Str(); dir != "" {
			started.Cwd = vendors.Absolute(k.cwd, dir)
		}
	default: // A rule made for one such tool must not fit them all.
		started.Name = cmp.Or(k.name, k.firstTitle, started.Name)
	}
	if started.Kind == transcript.KindRead || started.Kind == transcript.KindEdit || started.Kind == transcript.KindSearch {
		started.Locations = k.files(args)
	}
	if c.program.refine != nil {
		c.program.refine(&started, k)
	}
	switch name := c.toolNames[started.Name]; {
	case name != "" && started.Kind == transcript.KindOther:
		started.Name, started.Title = name, text.Line(name, 120)
	case started.Command != "":
		if started.Title = vendors.Title("Run", started.Command); len(k.input) == 0 {
			started.Input = jsonx.MustMarshal(object{"command": started.Command})
		}
	case verb != "" && len(started.Locations) == 1:
		if started.Title = vendors.Title(verb, vendors.Short(k.cwd, started.Locations[0].Path)); len(k.input) == 0 {
			started.Input = jsonx.MustMarshal(object{"path": started.Locations[0].Path})
		}
	default:
		started.Title = text.Line(cmp.Or(k.title, started.Name), 120)
	}
	return started
}

// updateCall records a call only once it is past pending, or is asked about: until then it may lack its arguments.
func (c *conversation) updateCall(u sdk.ToolCallUpdate, isNew bool) {
	k, status := c.merge(u, isNew), given(u.Status)
	if whole := given(u.RawInput) != nil; c.program.streamsInput && !endsCall(u) && (!k.started || whole) {
		maps.Copy(k.input, jsonx.Peek[map[string]json.RawMessage]([]byte(k.text))) // A request may come before the whole does.
		if k.text = ""; !whole {
			return
		}
	}
	if k.ended || !k.started && (status == "" || status == sdk.ToolCallStatusPending) {
		return
	}
	first := !k.started
	if k.started = true; first {
		call := c.describe(k)
		if c.host.Emit("", call); c.excuses(call) {
			c.host.Excuse(call.CallID)
		}
	}
	if early := k.early; early != nil {
		k.early = nil
		early()
	}
	if endsCall(u) {
		c.complete(k, status == sdk.ToolCallStatusFailed, tape.Parse(given(u.RawOutput)))
	} else if more, grew := strings.CutPrefix(k.text, k.streamed); grew && !first && k.kind == sdk.ToolKindExecute && u.Content.Ptr() != nil {
		k.streamed = k.text
		c.host.Stream("", k.id, transcript.DeltaToolOutput, more)
	}
}

func (c *conversation) complete(k *call, failed bool, raw tape.Value) {
	result := transcript.ToolCompleted{CallID: k.id, Status: transcript.ToolOK, Output: cmp.Or(k.text, raw.Get("output").Or(raw).Str()), Attachments: k.images}
	if exit := raw.Get("metadata").Get("exit").Or(raw.Get("exitCode")).Or(raw.Get("exit_code")); exit.Exists() {
		result.ExitCode = new(int(exit.Int()))
		failed = failed || *result.ExitCode != 0
	}
	switch {
	case k.denied:
		result.Status = transcript.ToolDenied
	case c.turn.interrupted && (failed || k.kind == sdk.ToolKindExecute && result.ExitCode == nil): // Agents call a command that they killed completed.
		result.Status = transcript.ToolInterrupted
	case failed:
		result.Status = transcript.ToolError
	default:
		result.Diff = k.diff
	}
	c.host.Emit("", result)
	if todos := raw.Get("metadata").Get("todos"); todos.IsArray() { // OpenCode sends no plan.
		c.host.Emit("", planOf(todos))
	}
	*k = call{ended: true, input: map[string]json.RawMessage{}}
}
