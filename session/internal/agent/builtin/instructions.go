package builtin

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

const (
	instructionsFile = "AGENTS.md"
	maxInstructions  = 32 << 10 // Bytes of each such file.
)

const role = `You are a coding agent, at work in the user's project in %s, on %s.
Read code before you change it, keep to its style, and check your changes by running its tests.
The user may deny a call. Then do not look for another way to the same effect.
Say briefly what you did, and what you could not do. Text in <threadls-note> comes from the program that runs you.`

// briefing returns the part of the system message that holds for a whole turn.
func (c *conversation) briefing() string {
	parts := []string{fmt.Sprintf(role, c.launch.Cwd, runtime.GOOS)}
	var seen []string
	for _, dir := range c.launch.ProjectDirs { // The outermost comes first.
		rel, err := filepath.Rel(dir, c.launch.Cwd)
		if !c.launch.Trusted || err != nil || !filepath.IsLocal(rel) || slices.Contains(seen, dir) {
			continue
		}
		seen = append(seen, dir)
		path := filepath.Join(dir, instructionsFile)
		if content := readInstructions(path); content != "" {
			parts = append(parts, "The instructions in "+path+":\n\n"+content)
		}
	}
	if c.instructions != "" {
		parts = append(parts, c.instructions)
	}
	return strings.Join(parts, "\n\n")
}

func readInstructions(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	content, _ := io.ReadAll(io.LimitReader(f, maxInstructions+1)) // A part is better than none.
	if len(content) > maxInstructions {
		return text.Head(string(content), maxInstructions) + "\n[The file goes on. Read the rest if you need it.]"
	}
	return string(content)
}

// adviceFor spares the model calls that would be denied. The session enforces the mode.
func adviceFor(mode transcript.Mode) string {
	switch mode {
	case transcript.ModeReadOnly:
		return "\n\nThe session is read-only: edits, and commands that could change something, are denied."
	case transcript.ModePlan:
		return "\n\nThe session is in plan mode: change nothing. Study the task, and end your answer with a plan between " +
			planStart + " and " + planEnd + ". The user then accepts it, or says what to rework."
	}
	return ""
}
