// Package vendors words the tool calls of different agents alike. Its
// sub-packages hold what is shared by an agent's adapter and its file reader.
package vendors

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Title returns a call's title, such as "Run make test".
func Title(verb, subject string) string { return text.Line(verb+" "+subject, 120) }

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
	switch {
	case len(arguments) == 0 || string(arguments) == "null":
		return json.RawMessage("{}")
	case arguments[0] == '{' && json.Valid(arguments):
		return append(json.RawMessage(nil), arguments...)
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
