package chat

import (
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// A chat file is read as source, so nothing is escaped. Code spans and fences
// keep an editor's highlighting from running on.

// Code returns s as a code span on one line.
func Code(s string) string {
	s = text.Line(s, 400)
	if ticks := ticksBeyond(s, 1); len(ticks) > 1 {
		return ticks + " " + s + " " + ticks
	}
	return "`" + s + "`"
}

// ticksBeyond returns a run of backticks that s does not have.
func ticksBeyond(s string, least int) string {
	longest, run := least-1, 0
	for _, c := range []byte(s) {
		if run++; c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return strings.Repeat("`", longest+1)
}

// Fenced returns the lines of a code block, each after a line break.
func Fenced(language, s string) string {
	s = strings.TrimRight(text.Printable(s), "\n")
	fence := ticksBeyond(s, 3)
	return "\n" + fence + language + "\n" + s + "\n" + fence
}

// A fence is the run of marks that opened the code block that a text is in, or "".
type fence string

// after returns the state after one more line.
func (f fence) after(line string) fence {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return f
	}
	rest := strings.TrimLeft(line, line[:1])
	switch marks := line[:len(line)-len(rest)]; {
	case f == "" && !strings.Contains(rest, "`"):
		return fence(marks)
	case rest == "" && strings.HasPrefix(marks, string(f)):
		return ""
	}
	return f
}

// closerOf returns what ends the code block that s leaves open, if any.
func closerOf(s string) string {
	var open fence
	for line := range strings.Lines(s) {
		open = open.after(line)
	}
	if open == "" {
		return ""
	}
	return "\n" + string(open)
}

// A Turn is a prompt and what follows it, as offsets in a chat file.
type Turn struct {
	Title      string
	Start, End int
}

// Turns returns the turns of a chat file.
func Turns(file string) (turns []Turn) {
	end, _, _ := Split(file)
	var open fence
	offset := 0
	for line := range strings.Lines(file[:end]) {
		open = open.after(line)
		switch last := len(turns) - 1; {
		case open == "" && strings.TrimSpace(line) == "## "+you:
			if last >= 0 {
				turns[last].End = offset - 1
			}
			turns = append(turns, Turn{Start: offset, End: end})
		case last >= 0 && turns[last].Title == "":
			turns[last].Title = text.Line(line, 80)
		}
		offset += len(line)
	}
	return turns
}
