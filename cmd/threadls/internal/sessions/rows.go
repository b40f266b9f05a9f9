package sessions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// This file lays out `threadls list`. Only a title or a folder is ever cut to make room.

const (
	gap        = "  "
	leastTitle = 12
	indent     = "          " // An id and a gap.
)

// listOf returns a table or, if the terminal is too narrow for one, a paragraph for each session.
func listOf(sessions []transcript.Session, withFolder bool, columns int) string {
	lines, room := make([]string, 1+len(sessions)), columns
	column := func(heading string, cell func(transcript.Session) string) {
		cells, widest := []string{heading}, len(heading)
		for i, s := range sessions {
			cells = append(cells, cell(s))
			widest = max(widest, term.Width(cells[i+1]))
		}
		for i, cell := range cells {
			lines[i] += cell + strings.Repeat(" ", widest-term.Width(cell)) + gap
		}
		room -= widest + len(gap)
	}
	column("ID", shortID)
	inArchive := len(sessions) > 0 && sessions[0].Archived != nil
	column(map[bool]string{false: "STATUS", true: "FROM"}[inArchive], statusOf)
	column("AGENT", agentOf)
	if slices.ContainsFunc(sessions, func(s transcript.Session) bool { return s.ModelInUse != "" }) {
		column("MODEL", func(s transcript.Session) string { return cmp.Or(modelOf(s), "-") })
	}
	column("UPDATED", func(s transcript.Session) string { return text.Age(s.UpdatedAt) })
	if most := min(60, max(8, room/3)); withFolder {
		column(map[bool]string{false: "FOLDER", true: "PROJECT"}[inArchive], func(s transcript.Session) string { return folder(placeOf(s.Cwd, s.Archived), most) })
	}
	if room < leastTitle {
		return paragraphsOf(sessions, withFolder, columns)
	}
	lines[0] += "TITLE"
	for i, s := range sessions {
		if marks := marksOf(s); room-term.Width(marks) >= leastTitle {
			lines[i+1] += titleOf(s, room-term.Width(marks)) + marks
		} else {
			lines[i+1] += titleOf(s, room) + below(marks, columns)
		}
	}
	return strings.Join(lines, "\n")
}

func paragraphsOf(sessions []transcript.Session, withFolder bool, columns int) string {
	room := max(leastTitle, columns-len(indent))
	var paragraphs []string
	for _, s := range sessions {
		facts := []string{statusOf(s), agentOf(s), modelOf(s), text.Age(s.UpdatedAt)}
		if withFolder {
			facts = append(facts, folder(placeOf(s.Cwd, s.Archived), room))
		}
		about := strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), " · ")
		paragraphs = append(paragraphs, shortID(s)+gap+titleOf(s, room)+below(about+marksOf(s), columns))
	}
	return strings.Join(paragraphs, "\n")
}

// below puts words on lines of their own, under a row.
func below(words string, columns int) string {
	return "\n" + indent + strings.Join(term.Wrap(strings.TrimSpace(words), max(leastTitle, columns-len(indent))), "\n"+indent)
}

func shortID(s transcript.Session) string { return text.Printable(text.ShortID(s.ID)) }

// statusOf says who has pushed a session of the archive, which knows no status.
func statusOf(s transcript.Session) string {
	if s.Archived != nil {
		return s.Archived.String()
	}
	return term.Status(s)
}

// placeOf prefers a project's remote to another machine's folder.
func placeOf(cwd string, archived *transcript.Archived) string {
	if archived != nil {
		return archived.Project
	}
	return cwd
}

func agentOf(s transcript.Session) string { return text.Line(s.Agent, 20) }

func modelOf(s transcript.Session) string { return term.CutStart(text.Line(s.ModelInUse, 200), 32) }

// titleOf gives the whole reason for a session that cannot be read.
func titleOf(s transcript.Session, columns int) string {
	if s.ForkedFrom != "" { // Its marks say so.
		s.Title = strings.TrimSuffix(s.Title, " (fork)")
	}
	return cmp.Or(text.Line(s.Error, 400), term.CutEnd(cmp.Or(text.Line(s.Title, 60), "(no prompt yet)"), columns))
}

// marksOf returns what follows a title.
func marksOf(s transcript.Session) (marks string) {
	words := s.Marks()
	if s.Workflow != nil {
		marks = progress(*s.Workflow)
	} else if s.Subagents > 0 {
		words = append(words, text.Count(s.Subagents, "subagent"))
	}
	if words != nil {
		marks += " (" + strings.Join(words, ", ") + ")"
	}
	return marks
}

// folder shows a workspace in some columns.
func folder(path string, columns int) string {
	return term.CutStart(text.Line(cli.Tilde(path), 4096), columns)
}
