package builtin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

// unnamed stands for the name of a tool that has none.
const unnamed = "unnamed"

// call makes a call, if the session lets it through. Whatever is wrong with it is in its result.
func (c *conversation) call(ctx context.Context, wanted service.Call) (transcript.ToolStarted, transcript.ToolCompleted) {
	call, act, err := c.parse(wanted)
	if err == nil {
		err = act.describe(c.workspace, &call)
	}
	var result transcript.ToolCompleted
	if err != nil {
		c.host.Emit("", call)
		result = failed(err)
	} else {
		result = c.gate(ctx, call, act)
	}
	result.CallID, result.Output = call.CallID, text.Ends(strings.ToValidUTF8(result.Output, "?"), c.workspace.maxOutput)
	c.host.Emit("", result)
	return call, result
}

// gate touches no file before the deny rules have seen the call.
func (c *conversation) gate(ctx context.Context, call transcript.ToolStarted, act action) transcript.ToolCompleted {
	if _, err := c.host.Claim("", call); err != nil {
		return transcript.ToolCompleted{Status: transcript.ToolDenied, Output: err.Error()}
	}
	request := agent.Request{Kind: transcript.ApprovalTool, Call: call}
	if p, ok := act.(previewer); ok {
		var err error
		if request.Diff, err = p.preview(c.workspace); err != nil {
			return failed(err)
		}
	}
	switch reply := c.ask(ctx, request); {
	case ctx.Err() != nil:
		return transcript.ToolCompleted{Status: transcript.ToolInterrupted}
	case !reply.Allow:
		return transcript.ToolCompleted{Status: transcript.ToolDenied, Output: reply.Reason}
	}
	result := act.run(ctx, c.workspace, call)
	result.Diff = request.Diff
	if result.Status != transcript.ToolOK {
		result.Diff = ""
	}
	return result
}

// parse returns a call that the log and any endpoint accept, however malformed the wanted one is.
func (c *conversation) parse(wanted service.Call) (transcript.ToolStarted, action, error) {
	name := handover.LegalName(wanted.Name, unnamed)
	call := transcript.ToolStarted{CallID: wanted.ID, Name: name, Kind: transcript.KindOther, Title: "Malformed call of " + name}
	call.Input = []byte(cmp.Or(strings.TrimSpace(wanted.Arguments), "{}"))
	var given map[string]any
	syntax := jsonx.Unmarshal(call.Input, &given)
	if syntax != nil || given == nil {
		given, call.Input = nil, jsonx.MustMarshal(map[string]string{"input": wanted.Arguments})
	}
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == wanted.Name })
	served := slices.IndexFunc(c.serverTools, func(t serverTool) bool { return t.alias == wanted.Name })
	switch {
	case i < 0 && served < 0:
		var names []string
		for _, d := range c.definitions() {
			names = append(names, d.Name)
		}
		return call, nil, fmt.Errorf("there is no tool %q; the tools are: %s", text.Line(wanted.Name, 80), text.List(names))
	case given == nil:
		return call, nil, fmt.Errorf("the arguments are not one whole JSON object; call %s again", name)
	case served >= 0:
		return call, c.serverTools[served], nil
	}
	t := tools[i]
	act := t.action()
	if err := jsonx.UnmarshalStrict(call.Input, act); err != nil {
		return call, nil, fmt.Errorf("the arguments do not fit %s: %w", name, err)
	}
	for _, p := range t.parameters {
		if p.required && given[p.name] == nil {
			return call, nil, fmt.Errorf("%s needs the argument %q", name, p.name)
		}
	}
	call.Kind = t.kind
	return call, act, nil
}

func succeeded(output string) transcript.ToolCompleted {
	return transcript.ToolCompleted{Status: transcript.ToolOK, Output: output}
}

func failed(err error) transcript.ToolCompleted {
	return transcript.ToolCompleted{Status: transcript.ToolError, Output: err.Error()}
}
