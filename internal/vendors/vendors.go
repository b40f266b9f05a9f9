// Package vendors words the tool calls of different agents alike. Its
// sub-packages hold what is shared by an agent's adapter and its file reader.
package vendors

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Title returns a call's title, such as "Run make test". It is never empty.
func Title(verb, subject string) string {
	return cmp.Or(text.Line(verb+" "+subject, 120), "An unnamed tool")
}

// Short returns path relative to cwd if it lies there.
func Short(cwd, path string) string {
	if rel, err := filepath.Rel(cwd, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// Absolute resolves path against cwd. It leaves "~" and ".." for the policy to judge.
func Absolute(cwd, path string) string {
	if cwd == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	return cwd + string(filepath.Separator) + path
}

// Object returns a call's arguments as a JSON object. Anything else becomes its member "input".
func Object(arguments []byte) json.RawMessage {
	if len(arguments) == 0 || string(arguments) == "null" {
		return json.RawMessage("{}")
	}
	// Formatting also mends invalid UTF-8 and lone surrogates, which services refuse.
	object, err := jsontext.AppendFormat(nil, arguments, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err == nil && object[0] == '{' {
		return object
	}
	return jsonx.MustMarshal(map[string]string{"input": string(arguments)})
}

// StepStatus reads the ways in which agents spell the state of a to-do.
func StepStatus(status string) transcript.StepStatus {
	switch status {
	case "in_progress", "inProgress":
		return transcript.StepInProgress
	case "completed":
		return transcript.StepCompleted
	}
	return transcript.StepPending
}

// Call describes a call of a tool whose arguments have the usual names.
func Call(id, name string, kind transcript.ToolKind, args tape.Value, cwd string) transcript.ToolStarted {
	call := transcript.ToolStarted{CallID: id, Name: name, Kind: cmp.Or(kind, transcript.KindOther), Input: Object(args.Raw())}
	first := func(names ...string) string {
		for _, name := range names {
			if s := args.Get(name).Str(); s != "" {
				return s
			}
		}
		return ""
	}
	path := first("file_path", "absolute_path", "path", "dir_path", "filePath", "target_file", "targetFile", "relativeWorkspacePath")
	subject := first("url", "query", "pattern", "description", "glob_pattern", "globPattern", "search_term", "regex")
	switch kind {
	case transcript.KindExecute:
		call.Command, call.Cwd = first("command", "cmd"), cwd
		call.Title = Title("Run", call.Command)
		return call
	case transcript.KindRead, transcript.KindEdit, transcript.KindSearch:
		if path != "" {
			call.Locations = []transcript.Location{{Path: Absolute(cwd, path)}}
			subject = cmp.Or(subject, Short(cwd, path))
		}
	}
	call.Title = Title(name, subject)
	return call
}
