package session

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Editors are those that the user has open. Their methods must not wait for one,
// since a session's lock may be held.
type Editors interface {
	// Unsaved returns a file as the user sees it, if that differs from what is on disk.
	Unsaved(path string) (text string, ok bool)
	// Touched says that an agent may have changed files.
	Touched()
	// Check asks for fresh diagnostics of files, and reports whether any editor gives those.
	Check(paths []string) bool
}

type noEditors struct{}

func (noEditors) Unsaved(string) (string, bool) { return "", false }
func (noEditors) Touched()                      {}

func (noEditors) Check([]string) bool { return false }

// unsaved returns the files with unsaved changes that a call would edit.
func (s *Session) unsaved(call transcript.ToolStarted) (paths []string) {
	if call.Kind != transcript.KindEdit {
		return nil
	}
	for _, l := range call.Locations {
		if _, ok := s.manager.editors.Unsaved(l.Path); ok && !slices.Contains(paths, l.Path) {
			paths = append(paths, l.Path)
		}
	}
	return paths
}

// noteEffects tells the editors of a call's end, and warns of an edit over
// unsaved changes that the agent did not let us ask about.
func (s *Session) noteEffects(c call, status transcript.ToolStatus) {
	if paths := s.unasked[c.CallID]; paths != nil && status == transcript.ToolOK {
		s.notify("The agent did not ask before it edited a file with unsaved changes in an editor: " + baseNames(paths) + ". Saving there would undo that edit.")
	}
	delete(s.unasked, c.CallID)
	if c.Kind != transcript.KindRead && c.Kind != transcript.KindSearch && c.Kind != transcript.KindFetch {
		s.manager.editors.Touched()
		if t := s.turn; t != nil && !t.finishing && status != transcript.ToolDenied {
			t.touched = true
		}
	}
}

func unsavedNote(call transcript.ToolStarted, paths []string) string {
	if len(call.Locations) == 1 {
		return " (it has unsaved changes)"
	}
	return " (unsaved changes in " + text.Line(baseNames(paths), 200) + ")"
}

func baseNames(paths []string) string {
	names := make([]string, len(paths))
	for i, path := range paths {
		names[i] = filepath.Base(path)
	}
	return strings.Join(names, ", ")
}
