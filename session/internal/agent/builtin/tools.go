package builtin

import (
	"context"

	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
)

// An action is the arguments of one call.
type action interface {
	// describe fills in what the rules and the user judge the call by. It touches no file.
	describe(workspace, *transcript.ToolStarted) error
	// run carries out the call once it is allowed.
	run(context.Context, workspace, transcript.ToolStarted) transcript.ToolCompleted
}

// A previewer is an action that changes a file. It is run only after its preview.
type previewer interface {
	preview(workspace) (diff string, err error)
}

type tool struct {
	name        string
	kind        transcript.ToolKind
	action      func() action
	description string
	parameters  []parameter
}

type parameter struct {
	name, jsonType string
	required       bool
	description    string
}

const aboutPath = "Relative to the project's folder, and inside it."

var tools = []tool{
	{"read", transcript.KindRead, func() action { return new(readFile) },
		"Read a text file as the user sees it, with any unsaved changes.", []parameter{
			{"path", "string", true, aboutPath},
			{"offset", "integer", false, "The first line, counted from 1."},
			{"limit", "integer", false, "How many lines."},
		}},
	{"list", transcript.KindRead, func() action { return new(listFolder) },
		"List what is directly in a folder. The names of folders end in a slash.", []parameter{
			{"path", "string", false, aboutPath},
		}},
	{"search", transcript.KindSearch, func() action { return new(searchFiles) },
		"Find the lines that match a pattern, in a file or under a folder. Skips what git ignores.", []parameter{
			{"pattern", "string", true, "A regular expression (RE2). Begin it with (?i) to ignore case."},
			{"path", "string", false, aboutPath},
		}},
	{"write", transcript.KindEdit, func() action { return new(writeFile) },
		"Create a file, with its folders, or replace all of one.", []parameter{
			{"path", "string", true, aboutPath},
			{"content", "string", true, "The whole file."},
		}},
	{"edit", transcript.KindEdit, func() action { return new(editFile) },
		"Replace one passage of a file.", []parameter{
			{"path", "string", true, aboutPath},
			{"old_text", "string", true, "Text that occurs exactly once in the file, white space included."},
			{"new_text", "string", true, "What takes its place."},
		}},
	{"run", transcript.KindExecute, func() action { return new(runCommand) },
		"Run a shell command in the project's folder, with no input. Whatever it starts ends with it.", []parameter{
			{"command", "string", true, "The command."},
			{"timeout_seconds", "number", false, "The time limit: 120 by default, and at most 3600."},
		}},
	{"diagnostics", transcript.KindRead, func() action { return new(listDiagnostics) },
		"List the errors that the user's editor has found in the project's files.", nil},
}

// definitions describes the tools to the model.
func (c *conversation) definitions() (all []service.Tool) {
	type object = map[string]any
	for _, t := range tools {
		properties, required := object{}, []string{}
		for _, p := range t.parameters {
			properties[p.name] = object{"type": p.jsonType, "description": p.description}
			if p.required {
				required = append(required, p.name)
			}
		}
		all = append(all, service.Tool{Name: t.name, Description: t.description, Schema: object{"type": "object", "properties": properties, "required": required}})
	}
	for _, t := range c.serverTools {
		all = append(all, t.definition())
	}
	return all
}
