package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// A timeline is the fold of what a log says of the workspace. It grows with the
// session, so it is kept out of the state, and read when it is first needed.
type timeline struct {
	lastSeq  int64
	agent    string
	places   []place // Every folder in which it has worked.
	at       int     // The one in which it works now.
	points   []*point
	restores []transcript.RestoreStarted // Those that concern that folder, or its origin.
	undone   map[string]bool             // By undo id.
	bases    map[string]string           // By undo id, the base of the worktree before that restore.
}

// A point is a turn or a named checkpoint.
type point struct {
	Checkpoint
	prompt        string // Its start.
	agent         string
	place         int
	before, after transcript.CheckpointTaken
	beforeSeq     int64 // That of the first, if there is one.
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
		tl = &timeline{places: []place{{}}, undone: map[string]bool{}, bases: map[string]string{}}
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
		if slices.Contains([]string{"checkpoint", "workspace", "changes", "restore"}, family) && jsonx.Peek[transcript.Overflow](e.Data).Blob != nil {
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
	return tl.clone(rewinds), nil
}

func (tl *timeline) clone(rewinds []transcript.Rewind) timeline {
	now := timeline{places: slices.Clone(tl.places), at: tl.at, restores: slices.Clone(tl.restores), undone: maps.Clone(tl.undone), bases: maps.Clone(tl.bases)}
	for i, p := range now.places {
		now.places[i].history = p.history.Clone()
	}
	for _, p := range tl.points {
		if p = new(*p); p.place != tl.at {
			p.HasFiles = false
		}
		p.Rewound = slices.ContainsFunc(rewinds, func(r transcript.Rewind) bool { return r.TakesBack(p.Seq) })
		now.points = append(now.points, p)
	}
	return now
}

func (tl *timeline) add(e transcript.Entry) {
	turn := tl.turn(e.TurnID)
	tl.here().history.Add(e, tl.here().cwd)
	switch p := e.Payload.(type) {
	case transcript.SessionCreated:
		tl.agent, tl.here().cwd = p.Agent, p.Cwd
	case transcript.SessionConfigured:
		tl.agent = p.Agent
	case transcript.TurnStarted:
		title := cmp.Or(titleOf(p.Input), "(the agent went on by itself)")
		tl.points = append(tl.points, &point{Checkpoint: Checkpoint{TurnID: e.TurnID, Title: title, Seq: e.Seq, At: e.At}, prompt: text.Head(p.Prompt, 1000), agent: tl.agent, place: tl.at})
	case transcript.CheckpointTaken:
		if here := tl.here(); here.worktree != nil {
			here.firstHead = cmp.Or(here.firstHead, p.Head)
		}
		switch {
		case p.Kind == transcript.CheckpointNamed:
			tl.points = append(tl.points, &point{Checkpoint: Checkpoint{Name: p.Name, Seq: e.Seq, At: e.At, HasFiles: true}, place: tl.at, before: p, beforeSeq: e.Seq})
		case turn == nil || p.SnapshotID == "":
		case p.Kind == transcript.CheckpointAfter:
			turn.after, turn.Files = p, p.Files
		case !turn.HasFiles:
			turn.before, turn.beforeSeq, turn.HasFiles = p, e.Seq, true
		}
	case transcript.RestoreStarted:
		if tl.restores, tl.undone[p.Undoes] = append(tl.restores, p), true; p.Action == transcript.ActionUndo {
			tl.rebase(p)
		}
	case transcript.RestoreCompleted:
		if i := slices.IndexFunc(tl.restores, func(r transcript.RestoreStarted) bool { return r.UndoID == p.UndoID }); i >= 0 && p.Error == "" && tl.restores[i].Action != transcript.ActionUndo {
			tl.rebase(tl.restores[i])
		}
	default:
		tl.move(p)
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
			if c.Undos = append(c.Undos, Undo{r.UndoID, text.Line(r.String(), 200)}); r.Action == actionDiscard {
				c.Undos[len(c.Undos)-1].Title = "Discarded the worktree"
			}
		}
	}
	return c, err
}
