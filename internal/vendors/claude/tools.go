package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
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
	args := jsonx.Peek[map[string]any](input)
	arg := func(key string) string { s, _ := args[key].(string); return s }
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
		line, _ := args["offset"].(float64)
		call.Locations = []transcript.Location{{Path: vendors.Absolute(cwd, path), Line: int(line)}}
	}
	call.Title = vendors.Title(name, subject)
	return call
}

// Result describes a tool_result block. details is the structured result that
// Claude Code keeps beside it.
func Result(b Block, details json.RawMessage) transcript.ToolCompleted {
	result := transcript.ToolCompleted{CallID: b.ToolUseID, Status: transcript.ToolOK, Output: b.Content.Text()}
	if b.IsError {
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
	d := jsonx.Peek[struct {
		Type     string  `json:"type"`
		FilePath string  `json:"filePath"`
		Content  any     `json:"content"`
		Stdout   *string `json:"stdout"`
		Meaning  string  `json:"returnCodeInterpretation"` // A status other than 0 that is no error, as from grep.
		Hunks    []hunk  `json:"structuredPatch"`
	}](details)
	if d.Stdout != nil && d.Meaning == "" {
		result.ExitCode = new(0)
	}
	if content, ok := d.Content.(string); ok && d.Type == "create" {
		result.Diff = patch.Between(patch.NoFile, d.FilePath, "", content)
	} else if len(d.Hunks) > 0 {
		result.Diff = patch.FromHunks(d.FilePath, d.FilePath, formatHunks(d.Hunks))
	}
	return result
}

type hunk struct {
	OldStart int      `json:"oldStart"`
	OldLines int      `json:"oldLines"`
	NewStart int      `json:"newStart"`
	NewLines int      `json:"newLines"`
	Lines    []string `json:"lines"`
}

func formatHunks(hunks []hunk) string {
	var b strings.Builder
	for _, h := range hunks {
		fmt.Fprintf(&b, "@@ -%d,%d +%d,%d @@\n%s\n", h.OldStart, h.OldLines, h.NewStart, h.NewLines, strings.Join(h.Lines, "\n"))
	}
	return b.String()
}
