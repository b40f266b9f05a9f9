package pi

import (
	"cmp"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors/pi"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// An openCall is a tool call that has no result yet.
type openCall struct {
	transcript.ToolStarted
	denied bool
	output string // As of its last update.
}

func (c *conversation) open(event, args tape.Value) *openCall {
	name := event.Get("toolName").Str()
	call := &openCall{ToolStarted: pi.Call(event.Get("toolCallId").Str(), cmp.Or(c.toolNames[name], name), args, c.launch.Cwd)}
	if name == "read" && len(call.Locations) == 1 {
		if other := respelled(c.launch.Env.Expand(c.launch.Cwd, call.Locations[0].Path)); other != "" {
			call.Locations = append(call.Locations, transcript.Location{Path: other})
		}
	}
	c.calls[call.CallID] = call
	return call
}

// announceCall does not yet tell the session, since Pi may mend the arguments before the gate.
func (c *conversation) announceCall(event tape.Value) { c.open(event, event.Get("args")) }

// gate answers the extension's question whether a call may run.
func (c *conversation) gate(dialogID string, question tape.Value) {
	args := question.Get("input")
	call := c.open(question, args)
	answer := func(reply agent.Reply) {
		value := "allow"
		if call.denied = !reply.Allow; call.denied {
			value = strings.TrimSpace("This call was denied. " + reply.Reason)
		}
		c.respond(dialogID, object{"value": value})
	}
	switch gated, err := c.host.Claim("", call.ToolStarted); {
	case err != nil:
		answer(agent.Reply{Reason: err.Error()})
	case !gated:
		c.ask(agent.Request{Kind: transcript.ApprovalTool, Call: call.ToolStarted, HooksOnly: true}, answer)
	default:
		c.ask(agent.Request{Kind: transcript.ApprovalTool, Call: call.ToolStarted, Diff: c.proposedDiff(call.ToolStarted, args)}, answer)
	}
}

// proposedDiff works out what an edit would do.
func (c *conversation) proposedDiff(call transcript.ToolStarted, args tape.Value) string {
	if call.Kind != transcript.KindEdit || len(call.Locations) == 0 {
		return ""
	}
	path := c.launch.Env.Expand(c.launch.Cwd, call.Locations[0].Path)
	oldPath, before := patch.OldSide(path)
	if call.Name == "write" {
		return patch.Between(oldPath, path, before, args.Get("content").Str())
	}
	after, edits := before, pi.Edits(args)
	for _, e := range edits {
		if strings.Count(before, e.Old) != 1 || strings.Count(after, e.Old) != 1 { // Pi matches more loosely than we do.
			return pi.FragmentDiff(path, edits)
		}
		after = strings.Replace(after, e.Old, e.New, 1)
	}
	return patch.Between(oldPath, path, before, after)
}

// streamOutput passes on what is new in an update, which has all the output so far or, if that is long, its end.
func (c *conversation) streamOutput(event tape.Value) {
	call, output := c.calls[event.Get("toolCallId").Str()], pi.Text(event.Get("partialResult").Get("content"))
	if call == nil {
		return
	}
	added, grew := strings.CutPrefix(output, call.output)
	if _, rest, overlaps := strings.Cut(output, text.Tail(call.output, 1<<10)); !grew && overlaps {
		added = rest
	}
	call.output = output
	c.host.Stream("", call.CallID, transcript.DeltaToolOutput, added)
}

func (c *conversation) endCall(event tape.Value) {
	result := pi.Result(event, event.Get("result"))
	call := c.calls[result.CallID]
	if call == nil {
		return
	}
	delete(c.calls, result.CallID)
	if call.denied {
		result.Status = transcript.ToolDenied
	} else if result.Status == transcript.ToolError && result.ExitCode == nil && c.turn != nil && c.turn.interrupted {
		result.Status = transcript.ToolInterrupted
	}
	c.host.Emit("", call.ToolStarted) // A malformed call never reached the gate.
	c.host.Emit("", result)
}
