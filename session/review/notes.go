package review

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/timeline"
	"github.com/threadls/threadls/session/internal/weave"
	"github.com/threadls/threadls/transcript"
)

// This file words what the agent is told of a restore.

// maxNote bounds what is told of one restore.
const maxNote = 8 << 10

// noteOf returns what the agent is told of changes that are gone. It quotes no file that may hold what the agent has never seen.
func (s *Session) noteOf(opening, dir string, choices []weave.Choice) string {
	var b strings.Builder
	pinned := s.State().Pinned
	for _, c := range choices {
		if c.Hunks = slices.DeleteFunc(slices.Clone(c.Hunks), func(h *weave.Hunk) bool { return h.State == weave.Others }); len(c.Hunks) == 0 {
			continue
		}
		if fmt.Fprintf(&b, "\n%s", c.File.Path); c.Status() != weave.Modified {
			b.WriteString(" (all of its changes)")
			continue
		} else if b.Len() > 4*maxNote || slices.Contains(pinned, c.File.Path) || s.mayQuote(filepath.Join(dir, c.File.Path)) != nil {
			continue
		}
		for _, h := range c.Hunks {
			b.WriteString("\n" + strings.TrimSuffix(text.Ends(h.Diff, 1<<10), "\n"))
		}
	}
	if b.Len() == 0 {
		return ""
	}
	return text.Ends(strings.ToValidUTF8(opening+b.String(), "?"), maxNote)
}

// tellAgain adds to a rewind's note those that the agent heard in the turns which it now forgets.
// Without them it would believe in work of its earlier turns that is gone.
func (s *Session) tellAgain(r *restoration, tl timeline.Timeline) error {
	remains := func(p *timeline.Point) bool { return p.TurnID != "" && !p.Rewound && p.Seq <= r.toSeq }
	if len(tl.Restores) == 0 || !slices.ContainsFunc(tl.Points, remains) {
		return nil
	}
	heard, err := s.toldAfter(r.toSeq)
	for _, earlier := range slices.Backward(tl.Restores) { // A later rewind's note may have an earlier one in it.
		isCovered := earlier.Rewind > r.toSeq // This rewind takes back the same turns, and says itself what is left of them.
		if !isCovered && !tl.Undone[earlier.UndoID] && strings.Contains(heard, earlier.Note) && !strings.Contains(r.event.Note, earlier.Note) {
			r.event.Note = strings.TrimSpace(earlier.Note + "\n\n" + r.event.Note)
		}
	}
	r.event.Note = text.Ends(r.event.Note, 2*maxNote)
	return err
}

// toldAfter joins the notes that the conversation has after a seq.
func (s *Session) toldAfter(seq int64) (string, error) {
	log, err := s.Log()
	if err != nil {
		return "", err
	}
	var told strings.Builder
	rewinds := s.Info().Rewinds
	for e, err := range log.Events(seq) {
		if err != nil {
			return "", fault.OfStore(err)
		} else if e.Type != (transcript.MessageCompleted{}).EventType() || slices.ContainsFunc(rewinds, func(r transcript.Rewind) bool { return r.TakesBack(e.Seq) }) {
			continue
		}
		if m := jsonx.Peek[transcript.MessageCompleted](e.Data); m.Role == transcript.RoleDeveloper {
			told.WriteString(m.Text)
		}
	}
	return told.String(), nil
}
