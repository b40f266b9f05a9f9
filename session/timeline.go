package session

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/transcript"
)

// A timeline is the fold of what a log says of the workspace. It grows with the
// session, so it is kept out of the state, and read when it is first needed.
type timeline struct {
	lastSeq  int64
	cwd      string
	base     string // The first snapshot of its worktree.
	points   []*point
	restores []transcript.RestoreStarted
	undone   map[string]bool // By undo id.
	kept     map[string]bool // By hunk id.
}

// A point is a turn or a named checkpoint.
type point struct {
	Checkpoint
	before, after transcript.CheckpointTaken
	restores      []transcript.RestoreStarted // Those in the workspace until the next point.
	// unsure is set if the turn has no second checkpoint. The next snapshot stands
	// in, but may hold the user's work too.
	unsure bool
	edited map[string]bool // By its calls, while it runs. Once it has ended, anyone may have gone on there.
}

// mayBeUsers reports whether the user may have made some of a turn's changes to a file.
func (p *point) mayBeUsers(path string) bool {
	return p.unsure && !p.edited[path] || slices.Contains(p.after.UserSaved, path)
}

// A Checkpoint is a moment to which a session can be rewound.
type Checkpoint struct {
	TurnID   string    `json:"turnId,omitempty"` // The turn that followed it.
	Title    string    `json:"title,omitempty"`  // The start of that turn's prompt.
	Name     string    `json:"name,omitempty"`   // Of one that the user asked for.
	Seq      int64     `json:"seq"`              // Its first event.
	At       time.Time `json:"at"`               // Its time.
	HasFiles bool      `json:"hasFiles"`         // A snapshot was taken. Otherwise only the conversation can be rewound.
	Files    int       `json:"files"`            // How many files the turn changed.
	Rewound  bool      `json:"rewound,omitzero"` // The conversation no longer has it.
}

// timeline returns a copy that is up to date. The lock must not be held.
func (s *Session) timeline() (timeline, error) {
	s.folding.Lock()
	defer s.folding.Unlock()
	s.mu.Lock()
	if err := s.readable(); err != nil {
		s.mu.Unlock()
		return timeline{}, err
	}
	view, rewinds, tl := s.log.View(), slices.Clone(s.state.Info.Rewinds), s.folded
	if tl == nil || s.view != nil { // An agent's own file may be rewritten.
		tl = &timeline{undone: map[string]bool{}, kept: map[string]bool{}}
	}
	if s.view == nil {
		s.folded = tl
	}
	s.mu.Unlock()
	for e, err := range view.Events(tl.lastSeq) {
		if err != nil {
			return timeline{}, fault.OfStore(err)
		}
		family, _, _ := strings.Cut(e.Type, ".")
		if slices.Contains([]string{"checkpoint", "changes", "restore"}, family) && jsonx.Peek[transcript.Overflow](e.Data).Blob != nil {
			for e, err = range view.Whole(e.Seq - 1) {
				if err != nil {
					return timeline{}, fault.OfStore(err)
				}
				break
			}
		}
		if tl.lastSeq = e.Seq; e.Type != "tool.completed" && family != "message" && family != "thinking" {
			tl.add(e.Entry())
		}
	}
	now := timeline{base: tl.base, restores: slices.Clip(tl.restores), undone: maps.Clone(tl.undone), kept: maps.Clone(tl.kept)}
	for _, p := range tl.points {
		p = new(*p)
		p.edited, p.Rewound = maps.Clone(p.edited), slices.ContainsFunc(rewinds, func(r transcript.Rewind) bool { return r.TakesBack(p.Seq) })
		now.points = append(now.points, p)
	}
	return now, nil
}

func (tl *timeline) add(e transcript.Entry) {
	turn := tl.turn(e.TurnID)
	switch p := e.Payload.(type) {
	case transcript.SessionCreated:
		tl.cwd = p.Cwd
	case transcript.SessionForked:
		tl.move(p.Cwd)
	case transcript.WorktreeCreated:
		tl.base = p.Base
	case transcript.WorktreeRemoved: // What was done to its origin can still be undone.
		inOrigin := slices.DeleteFunc(slices.Clone(tl.restores), func(r transcript.RestoreStarted) bool { return !project.Within(p.Cwd, r.Dir) })
		tl.move(p.Cwd)
		tl.restores = inOrigin
	case transcript.SessionImported: // A file must not say where to write.
		tl.move("")
	case transcript.TurnStarted:
		title := cmp.Or(titleOf(p.Input), "(the agent went on by itself)")
		tl.points = append(tl.points, &point{Checkpoint: Checkpoint{TurnID: e.TurnID, Title: title, Seq: e.Seq, At: e.At}, unsure: true, edited: map[string]bool{}})
	case transcript.ToolStarted:
		for _, l := range p.Locations {
			if rel, err := filepath.Rel(tl.cwd, l.Path); err == nil && p.Kind == transcript.KindEdit && turn != nil && turn.edited != nil {
				turn.edited[filepath.ToSlash(rel)] = true
			}
		}
	case transcript.TurnCompleted:
		if turn != nil {
			turn.edited = nil
		}
	case transcript.CheckpointTaken:
		switch {
		case p.Kind == transcript.CheckpointNamed:
			tl.points = append(tl.points, &point{Checkpoint: Checkpoint{Name: p.Name, Seq: e.Seq, At: e.At, HasFiles: true}, before: p})
		case turn == nil || p.SnapshotID == "":
		case p.Kind == transcript.CheckpointAfter:
			turn.after, turn.Files, turn.unsure, turn.edited = p, p.Files, false, nil
		case !turn.HasFiles:
			tl.standIn(p.SnapshotID)
			turn.before, turn.HasFiles = p, true
		}
	case transcript.ChangesKept:
		for _, id := range p.HunkIDs {
			tl.kept[id] = true
		}
	case transcript.RestoreStarted:
		if p.Dir == tl.cwd {
			tl.standIn(p.From)
			if n := len(tl.points); n > 0 {
				tl.points[n-1].restores = append(tl.points[n-1].restores, p)
			}
		}
		tl.restores, tl.undone[p.Undoes] = append(tl.restores, p), true
	}
}

// turn looks from the end, where it nearly always is.
func (tl *timeline) turn(id string) *point {
	if id == "" {
		return nil
	}
	for _, p := range slices.Backward(tl.points) {
		if p.TurnID == id {
			return p
		}
	}
	return nil
}

func (tl *timeline) standIn(snapshotID string) {
	for _, p := range slices.Backward(tl.points) {
		if p.HasFiles && p.TurnID != "" {
			p.after.SnapshotID = cmp.Or(p.after.SnapshotID, snapshotID)
			return
		}
	}
}

// move forgets what another session did to the workspace, and in another folder the snapshots too.
func (tl *timeline) move(cwd string) {
	for _, p := range tl.points {
		if cwd != tl.cwd || cwd == "" {
			p.HasFiles, p.before, p.after = false, transcript.CheckpointTaken{}, transcript.CheckpointTaken{}
		}
	}
	tl.cwd, tl.restores = cmp.Or(cwd, tl.cwd), nil
}

// reverted returns the ids of the hunks that have been taken back.
func (tl timeline) reverted() map[string]bool {
	ids := map[string]bool{}
	for _, r := range tl.restores {
		for _, id := range r.HunkIDs {
			ids[id] = !tl.undone[r.UndoID]
		}
	}
	return ids
}

// find returns the place of a turn, given the start or the end of its id, or of the latest checkpoint with a name.
func (tl timeline) find(turnID, name string) (int, error) {
	var ids []string
	for i, p := range slices.Backward(tl.points) {
		if ids = append(ids, p.TurnID); name != "" && p.Name == name {
			return i, nil
		}
	}
	if matches := matchID(ids, turnID); turnID != "" && len(matches) == 1 {
		return slices.IndexFunc(tl.points, func(p *point) bool { return p.TurnID == matches[0] }), nil
	}
	return 0, fault.New(fault.NotFound, "%q is not one turn or checkpoint of the session; `threadls checkpoints` lists them", text.Line(turnID+name, 80))
}

// Checkpoints are the ways back that a session has.
type Checkpoints struct {
	Checkpoints []Checkpoint `json:"checkpoints"` // Its turns and its named checkpoints, oldest first.
	Undos       []Undo       `json:"undos"`       // What can be undone and has not been, oldest first.
}

// An Undo is a revert, a rewind or the like.
type Undo struct {
	UndoID string `json:"undoId"` // For the undo command.
	Title  string `json:"title"`  // What was done.
}

// Checkpoints returns the ways back.
func (s *Session) Checkpoints() (c Checkpoints, err error) {
	tl, err := s.timeline()
	for _, p := range tl.points {
		c.Checkpoints = append(c.Checkpoints, p.Checkpoint)
	}
	forward := map[string]bool{} // A plain undo is left out, so that undoing the last goes further back each time.
	for _, r := range tl.restores {
		if forward[r.UndoID] = !forward[r.Undoes]; forward[r.UndoID] && !tl.undone[r.UndoID] {
			c.Undos = append(c.Undos, Undo{r.UndoID, text.Line(r.String(), 200)})
		}
	}
	return c, err
}
