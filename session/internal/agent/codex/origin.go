package codex

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// An origin is the model's call from which one of Codex's comes: the same
// call, or in code mode the script that makes it. A hook is not given its
// arguments, but Codex's own file has them. The zero value knows nothing.
type origin struct {
	callID        string
	escalates     bool // It seems to ask to leave the sandbox.
	plain         bool // It certainly does not.
	justification string
}

// A modelItem is a call of the model's, or its result.
type modelItem struct {
	Type      string          `json:"type"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"`
	Script    string          `json:"input"`
	Output    json.RawMessage `json:"output"`
}

// lastItem returns the latest item near the end of a rollout whose line has the given text, and that fits.
func lastItem(rollout, containing string, fits func(modelItem) bool) (modelItem, bool) {
	for _, line := range slices.Backward(bytes.Split(agent.FileEnd(rollout), []byte("\n"))) {
		if !bytes.Contains(line, []byte(containing)) {
			continue
		}
		if item := jsonx.Peek[struct {
			Payload modelItem `json:"payload"`
		}](line).Payload; fits(item) {
			return item, true
		}
	}
	return modelItem{}, false
}

func originOf(rollout, callID, command string) origin {
	item, direct := lastItem(rollout, callID, func(it modelItem) bool { return it.CallID == callID && strings.HasSuffix(it.Type, "_call") })
	if !direct {
		item, _ = lastItem(rollout, `"custom_tool_call"`, func(it modelItem) bool { return it.Type == "custom_tool_call" && it.Name == "exec" })
		return origin{callID: item.CallID, escalates: scriptEscalates(item.Script, command)}
	}
	args := jsonx.Peek[object]([]byte(item.Arguments))
	plain := args != nil && (args["sandbox_permissions"] == nil || args["sandbox_permissions"] == "use_default")
	justification, _ := args["justification"].(string)
	return origin{callID, args != nil && !plain, plain, justification}
}

// scriptEscalates guesses whether a script asks for one of its commands to leave the sandbox.
func scriptEscalates(script, command string) bool {
	calls := strings.Split(script, "exec_command")[1:]
	quoted := string(jsonx.MustMarshal(command))
	naming := slices.DeleteFunc(slices.Clone(calls), func(call string) bool {
		return !strings.Contains(call, quoted) && !strings.Contains(call, "'"+command+"'") && !strings.Contains(call, "`"+command+"`")
	})
	if len(naming) == 0 { // The script has built the command.
		return strings.Contains(script, "require_escalated")
	}
	return strings.Contains(strings.Join(naming, ""), "require_escalated")
}

// result returns what the model was told of its call, once that has ended.
func (o origin) result(rollout string) (output string, ended bool) {
	if o.callID == "" {
		return "", false
	}
	item, ended := lastItem(rollout, o.callID, func(it modelItem) bool { return it.CallID == o.callID && strings.HasSuffix(it.Type, "_output") })
	output = jsonx.Peek[string](item.Output)
	for _, part := range jsonx.Peek[[]transcript.Part](item.Output) {
		output += part.Text
	}
	if strings.HasPrefix(output, "Script running") {
		return "", false
	}
	return output, ended
}
