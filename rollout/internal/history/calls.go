package history

import (
	"slices"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/internal/vendors/codex"
	"github.com/threadls/threadls/transcript"
)

// A Call is a tool call that has no result yet.
type Call struct {
	ID    string
	Kind  transcript.ToolKind
	Under string `json:",omitzero"` // The call that started its subagent.
	Task  Key    `json:",omitzero"` // The prompt that it gave a subagent.
	Diff  string `json:",omitzero"` // What it changes if it succeeds, where the result will not say.

	// These close the call if its turn ends first.
	Status transcript.ToolStatus `json:",omitzero"`
	Output string                `json:",omitzero"`
}

// Call returns the open call with an id, or nil. It is valid until the next entry.
func (b *Builder) Call(id string) *Call {
	for i := range b.Calls {
		if b.Calls[i].ID == id {
			return &b.Calls[i]
		}
	}
	return nil
}

// Knows reports whether a call is open or has ended lately.
func (b *Builder) Knows(id string) bool {
	return b.Call(id) != nil || slices.Contains(b.Ended, KeyOf(id))
}

// Start emits a call unless it is open already, and returns it as [Builder.Call] does.
func (b *Builder) Start(p transcript.ToolStarted) *Call {
	if p.CallID == "" {
		p.CallID = b.NewID("call")
	}
	if c := b.Call(p.CallID); c != nil {
		return c
	}
	b.Add(p)
	b.Totals.ToolCalls++
	b.Calls = append(b.Calls, Call{ID: p.CallID, Kind: p.Kind, Under: b.Under})
	return &b.Calls[len(b.Calls)-1]
}

// Complete emits a result, unless its call is not open.
func (b *Builder) Complete(p transcript.ToolCompleted) {
	i := slices.IndexFunc(b.Calls, func(c Call) bool { return c.ID == p.CallID })
	if i < 0 {
		return
	}
	switch {
	case p.Status == transcript.ToolError:
		b.Totals.Errors++
	case p.Status == transcript.ToolOK && p.Diff == "":
		p.Diff = b.Calls[i].Diff
	}
	under := b.Under
	b.Under = b.Calls[i].Under
	b.emit(p)
	b.Under = under
	b.Calls = slices.Delete(b.Calls, i, i+1)
	b.Ended = Push(b.Ended, KeyOf(p.CallID), 16)
}

// StartTool is [Builder.Start] for a tool whose arguments have the usual names. It gives an edit its diff, if they tell that.
func (b *Builder) StartTool(id, name string, kind transcript.ToolKind, args tape.Value) *Call {
	cwd := b.Header.Cwd
	if source := args.Get("patchText").Or(args.Get("patch")).Or(args.Get("input")).Or(args).Str(); kind == transcript.KindEdit {
		if changes, diff := codex.ReadPatch(source); len(changes) > 0 {
			started := codex.EditWith(args.Raw(), id, changes, cwd)
			started.Name = name
			call := b.Start(started)
			call.Diff = diff
			return call
		}
	}
	started := vendors.Call(id, name, kind, args, cwd)
	call := b.Start(started)
	before := args.Get("oldString").Or(args.Get("old_string")).Or(args.Get("old_text"))
	after := args.Get("newString").Or(args.Get("new_string")).Or(args.Get("new_text"))
	if kind == transcript.KindEdit && len(started.Locations) > 0 && before.IsString() {
		path := vendors.Short(cwd, started.Locations[0].Path)
		call.Diff = patch.Between(path, path, before.Str()+"\n", after.Str()+"\n")
	}
	return call
}

// Finish is [Builder.Complete] for a call that may be a command. One that has exited with a status has failed.
func (b *Builder) Finish(p transcript.ToolCompleted) {
	if p.Status == transcript.ToolOK && p.ExitCode != nil && *p.ExitCode != 0 {
		p.Status = transcript.ToolError
	}
	b.Complete(p)
}
