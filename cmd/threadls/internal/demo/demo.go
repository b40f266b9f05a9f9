// Package demo is a small project, and a scripted model that works on it.
package demo

import (
	"embed"
	"io/fs"
	"os"
)

//go:embed project
var files embed.FS

// WriteProject creates the project in dir.
func WriteProject(dir string) error {
	project, err := fs.Sub(files, "project")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, project)
}

// Prompt is the task for which the script was written.
const Prompt = "Make slug.sh drop punctuation, and run the checks."

// A step is one answer of the model.
type step struct {
	after     string // What the last call's result must have for this answer to be true.
	say       string
	tool      string
	arguments map[string]string
}

var script = []step{
	{say: "I'll read the script first.", tool: "read", arguments: map[string]string{"path": "slug.sh"}},
	{
		after: "tr ' ' '-'", say: "It passes punctuation through. I'll keep only letters and spaces.",
		tool: "edit", arguments: map[string]string{"path": "slug.sh", "old_text": "\ttr ' ' '-'", "new_text": "\ttr -cd 'a-z \\n' |\n\ttr ' ' '-'"},
	},
	{after: "Changed slug.sh", tool: "run", arguments: map[string]string{"command": "sh check.sh"}},
	{
		after: "got top--tips", say: "A check fails: my filter drops digits too.",
		tool: "edit", arguments: map[string]string{"path": "slug.sh", "old_text": "a-z ", "new_text": "a-z0-9 "},
	},
	{after: "Changed slug.sh", tool: "run", arguments: map[string]string{"command": "sh check.sh"}},
	{after: "all checks pass", say: "`slug.sh` now drops punctuation and keeps digits. Both checks pass."},
}
