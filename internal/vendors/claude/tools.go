package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/patch"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/transcript"
)

var kinds = map[string]transcript.ToolKind{
	"Read": transcript.KindRead, "NotebookRead": transcript.KindRead,
	"Edit": transcript.KindEdit, "MultiEdit": transcript.KindEdit, "Write": transcript.KindEdit, "NotebookEdit": transcript.KindEdit,
	"Bash": transcript.KindExecute, "PowerShell": transcript.KindExecute, "Monitor": transcript.KindExecute,
	"Glob": transcript.KindSearch, "Grep": transcript.KindSearch, "LS": transcript.KindSearch,
	"WebFetch": transcript.KindFetch, "WebSearch": transcript.KindFetch,
	"Agent": transcript.KindAgent, "Task": transcript.KindAgent,
}

// Call describes a tool_use block. cwd is where the agent was at the time.
func Call(id, name string, input json.RawMessage, cwd string) transcript.ToolStarted {
	args := tape.Parse(input)
	arg := func(key string) string { return args.Get(key).Str() }
	call := transcript.ToolStarted{CallID: id, Name: name, Kind: cmp.Or(kinds[name], transcript.KindOther), Input: vendors.Object(input)}
	path := cmp.Or(arg("file_path"), arg("notebook_path"), arg("path"))
	subject := cmp.Or(arg("url"), arg("query"), arg("pattern"), arg("description"), arg("subject"), arg("skill"))
	switch call.Kind {
	case transcript.KindExecute:
		call.Command, call.Cwd = arg("command"), cwd
		call.Title = vendors.Title("Run", cmp.Or(call.Command, subject))
		return call
	case transcript.KindRead, transcript.KindEdit:
		subject = vendors.Short(cwd, path)
	case transcript.KindSearch:
		if path = cmp.Or(path, cwd); name == "Glob" && !filepath.IsLocal(subject) {
			path = subject
		}
	default:
		path = ""
	}
	if path != "" {
		call.Locations = []transcript.Location{{Path: vendors.Absolute(cwd, path), Line: int(args.Get("offset").Int())}}
	}
	call.Title = vendors.Title(name, subject)
	return call
}

// Plan reads the arguments of TodoWrite.
func Plan(args tape.Value) (plan transcript.PlanUpdated) {
	for todo := range args.Get("todos").Items() {
		plan.Steps = append(plan.Steps, transcript.Step{Text: todo.Get("content").Str(), Status: vendors.StepStatus(todo.Get("status").Str())})
	}
	return plan
}

// Result describes a tool_result block. details is the structured result that
// Claude Code keeps beside it.
func Result(b Block, details json.RawMessage) transcript.ToolCompleted {
	result := Outcome(b.ToolUseID, b.Content.Text(), b.IsError, tape.Parse(details))
	for _, part := range b.Content {
		if part.Type == "image" && part.Source != nil {
			result.Attachments = append(result.Attachments, vendors.Image(part.Source.MediaType, part.Source.Data)...)
		}
	}
	return result
}

// Outcome is [Result] for a block that has been taken apart.
func Outcome(id, output string, failed bool, details tape.Value) transcript.ToolCompleted {
	result := transcript.ToolCompleted{CallID: id, Status: transcript.ToolOK, Output: output}
	if failed {
		result.Status = transcript.ToolError
		var code int
		if _, err := fmt.Sscanf(result.Output, "Exit code %d", &code); err == nil {
			result.ExitCode = &code
			_, result.Output, _ = strings.Cut(result.Output, "\n")
		}
		if strings.HasPrefix(result.Output, "The user doesn't want to") {
			result.Status = transcript.ToolDenied
		}
		return result
	}
	// An interpretation explains a status other than 0 that is no error, as from grep.
	if details.Get("stdout").IsString() && len(details.Get("returnCodeInterpretation").Word()) == 0 {
		result.ExitCode = new(0)
	}
	path := details.Get("filePath")
	if content := details.Get("content"); content.IsString() && details.Get("type").Is("create") {
		result.Diff = patch.Between(patch.NoFile, path.Str(), "", content.Str())
	} else if hunks := formatHunks(details.Get("structuredPatch")); hunks != "" {
		result.Diff = patch.FromHunks(path.Str(), path.Str(), hunks)
	}
	return result
}

func formatHunks(hunks tape.Value) string {
	var b strings.Builder
	for h := range hunks.Items() {
		fmt.Fprintf(&b, "@@ -%d,%d +%d,%d @@\n", h.Get("oldStart").Int(), h.Get("oldLines").Int(), h.Get("newStart").Int(), h.Get("newLines").Int())
		for line := range h.Get("lines").Items() {
			b.WriteString(line.Str())
			b.WriteByte('\n')
		}
	}
	return b.String()
}
