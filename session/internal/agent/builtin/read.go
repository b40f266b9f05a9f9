package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// noteRoom is what a result leaves free for the notes around it.
const noteRoom = 200

type readFile struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (a *readFile) describe(w workspace, call *transcript.ToolStarted) error {
	if err := w.locate(call, "Read", &a.Path); err != nil {
		return err
	}
	if a.Offset < 0 || a.Limit < 0 {
		return errors.New("offset and limit cannot be negative")
	}
	call.Locations[0].Line = a.Offset
	return nil
}

// run numbers no lines, so that the model can quote them to edit as they are.
func (a *readFile) run(_ context.Context, w workspace, _ transcript.ToolStarted) transcript.ToolCompleted {
	root, err := w.open()
	if err != nil {
		return failed(err)
	}
	defer root.Close()
	d, err := w.load(root, a.Path)
	if err != nil {
		return failed(err)
	}
	lines, first := slices.Collect(strings.Lines(withLF(d.text))), max(a.Offset, 1)
	if first > max(len(lines), 1) {
		return failed(fmt.Errorf("%s has only %s", a.Path, text.Count(len(lines), "line")))
	}
	var b strings.Builder
	if d.unsaved {
		b.WriteString("[This is the user's editor buffer, with changes that are not on disk.]\n")
	}
	room := w.maxOutput - noteRoom
	for i, line := range lines[first-1:] {
		if i > 0 && (i == a.Limit || b.Len()+len(line) > room) {
			fmt.Fprintf(&b, "[Lines %d to %d of %d. Go on with offset %d.]", first, first+i-1, len(lines), first+i)
			break
		}
		b.WriteString(text.Ends(line, room))
	}
	return succeeded(cmp.Or(b.String(), "[The file is empty.]"))
}

type listFolder struct {
	Path string `json:"path"`
}

func (a *listFolder) describe(w workspace, call *transcript.ToolStarted) error {
	return w.locate(call, "List", &a.Path)
}

func (a *listFolder) run(_ context.Context, w workspace, call transcript.ToolStarted) transcript.ToolCompleted {
	root, err := w.open()
	if err != nil {
		return failed(err)
	}
	defer root.Close()
	target, err := w.follow(a.Path)
	if err != nil {
		return failed(err)
	}
	if info, err := root.Stat(target); err == nil && !info.IsDir() {
		return failed(fmt.Errorf("%s is not a folder", a.Path))
	}
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(target))
	if err != nil {
		return failed(err)
	}
	var b strings.Builder
	hidden := w.hidden(call)
	for _, e := range entries {
		switch {
		case hidden(filepath.Join(a.Path, e.Name())):
		case e.IsDir():
			b.WriteString(e.Name() + "/\n")
		default:
			b.WriteString(e.Name() + "\n")
		}
	}
	return succeeded(cmp.Or(b.String(), "[The folder is empty.]"))
}

type listDiagnostics struct{}

func (*listDiagnostics) describe(w workspace, call *transcript.ToolStarted) error {
	call.Title, call.Locations = "Read the editor's diagnostics", []transcript.Location{{Path: w.launch.Cwd}}
	return nil
}

func (*listDiagnostics) run(_ context.Context, w workspace, call transcript.ToolStarted) transcript.ToolCompleted {
	hidden := w.hidden(call)
	lines := slices.DeleteFunc(w.host.Diagnostics(), func(line string) bool { // A message may quote its file.
		name, _, _ := strings.Cut(line, ":")
		return hidden(name)
	})
	return succeeded(cmp.Or(strings.Join(lines, "\n"), "[No editor has reported an error in the files as they are now. It may not have checked them.]"))
}
