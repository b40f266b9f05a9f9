// Package timeline folds what a log says of the workspace: the turns and checkpoints to which a
// session can go back, the restores that it has had, and the folders in which it has worked.
//
// The package must not know of files, snapshots' contents or a session's lock.
package timeline

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// A Timeline is the fold of what a log says of the workspace.
type Timeline struct {
	Places   []Place // Every folder in which the session has worked.
	Points   []*Point
	Restores []transcript.RestoreStarted // Those that concern its present folder, or the origin of that.
	Undone   map[string]bool             // By undo id.
	Bases    map[string]string           // By undo id, the base of the worktree before that restore.

	lastSeq int64
	agent   string
	at      int // The place in which it works now.
}

// A Point is a turn or a named checkpoint.
type Point struct {
	wire.Checkpoint
	Before, After transcript.CheckpointTaken
	BeforeSeq     int64  // That of the first, if there is one.
	RanIn         string // For a turn that was read from an agent's own file, that agent.
	Failure       string // Why the first could not be taken, if that was tried.
	Withheld      bool   // A hook has kept its prompt from every agent.
	Inert         bool   // It was begun in another program, and the agent made no call in it, as in /compact or the user's own !command.

	prompt string // Its start.
	agent  string
	place  int
}

// promptHead is how much of its prompt a point keeps.
const promptHead = 1000

// A Cache keeps a session's timeline, which grows with the session and so is kept out of its state.
// The zero value is ready, and safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	folded *Timeline
}

// Read returns a copy that covers at least a view of the log.
func (c *Cache) Read(view store.View, rewinds []transcript.Rewind) (Timeline, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folded == nil {
		c.folded = &Timeline{Places: []Place{{}}, Undone: map[string]bool{}, Bases: map[string]string{}}
	}
	tl := c.folded
	for e, err := range view.Events(tl.lastSeq) {
		family, _, _ := strings.Cut(e.Type, ".")
		if err == nil && slices.Contains([]string{"checkpoint", "workspace", "changes", "restore"}, family) && jsonx.Peek[transcript.Overflow](e.Data).Blob != nil {
			e, err = view.Event(e.Seq)
		}
		if err != nil {
			return Timeline{}, fault.OfStore(err)
		}
		if tl.lastSeq = e.Seq; e.Type != "tool.completed" && family != "message" && family != "thinking" {
			tl.add(e.Entry())
		}
	}
	return tl.clone(rewinds), nil
}

func (tl *Timeline) clone(rewinds []transcript.Rewind) Timeline {
	now := Timeline{Places: slices.Clone(tl.Places), at: tl.at, Restores: slices.Clone(tl.Restores), Undone: maps.Clone(tl.Undone), Bases: maps.Clone(tl.Bases)}
	for i, p := range now.Places {
		now.Places[i].History = p.History.Clone()
	}
	for _, p := range tl.Points {
		if p = new(*p); p.place != tl.at {
			p.HasFiles = false
		}
		p.Rewound = slices.ContainsFunc(rewinds, func(r transcript.Rewind) bool { return r.TakesBack(p.Seq) })
		now.Points = append(now.Points, p)
	}
	return now
}

func (tl *Timeline) add(e transcript.Entry) {
	turn := tl.turn(e.TurnID)
	tl.Here().History.Add(e, tl.Here().Cwd)
	switch p := e.Payload.(type) {
	case transcript.SessionCreated:
		tl.agent, tl.Here().Cwd = p.Agent, p.Cwd
	case transcript.SessionConfigured:
		tl.agent = p.Agent
	case transcript.TurnStarted:
		title := cmp.Or(fold.Title(p.Input), "(the agent went on by itself)")
		tl.Points = append(tl.Points, &Point{Checkpoint: wire.Checkpoint{TurnID: e.TurnID, Title: title, Seq: e.Seq, At: e.At}, prompt: text.Head(p.Prompt, promptHead), agent: tl.agent, place: tl.at})
		if turn = tl.Points[len(tl.Points)-1]; p.Origin == transcript.OriginRetry {
			turn.Retry = true
			asked := tl.Points[tl.Asked(len(tl.Points)-1)]
			turn.Title, turn.prompt = asked.Title, asked.prompt
		}
		if turn.Withheld = p.Withheld; p.External {
			turn.RanIn, turn.Inert = tl.agent, true
		}
	case transcript.ToolStarted:
		if turn != nil && turn.prompt != text.Head("!"+p.Command, promptHead) {
			turn.Inert = false
		}
	case transcript.CheckpointTaken:
		if here := tl.Here(); here.Worktree != nil {
			here.FirstHead = cmp.Or(here.FirstHead, p.Head)
		}
		switch {
		case p.Kind == transcript.CheckpointNamed:
			tl.Points = append(tl.Points, &Point{Checkpoint: wire.Checkpoint{Name: p.Name, Seq: e.Seq, At: e.At, HasFiles: true}, place: tl.at, Before: p, BeforeSeq: e.Seq})
		case turn == nil:
		case p.SnapshotID == "":
			if p.Kind == transcript.CheckpointBefore {
				turn.Failure = p.Error
			}
		case p.Kind == transcript.CheckpointAfter:
			turn.After, turn.Files = p, p.Files
		case !turn.HasFiles:
			turn.Before, turn.BeforeSeq, turn.HasFiles = p, e.Seq, true
		}
	case transcript.RestoreStarted:
		if tl.Restores, tl.Undone[p.Undoes] = append(tl.Restores, p), true; p.Action == transcript.ActionUndo {
			tl.rebase(p)
		}
	case transcript.RestoreCompleted:
		if i := slices.IndexFunc(tl.Restores, func(r transcript.RestoreStarted) bool { return r.UndoID == p.UndoID }); i >= 0 && p.Error == "" && tl.Restores[i].Action != transcript.ActionUndo {
			tl.rebase(tl.Restores[i])
		}
	default:
		tl.move(p)
	}
}

// Asked returns the index of the turn with whose prompt a retry went on. That of any other point is its own.
func (tl *Timeline) Asked(i int) int {
	for j := i; tl.Points[i].Retry && j >= 0; j-- {
		if p := tl.Points[j]; !p.Retry && p.prompt != "" {
			return j
		}
	}
	return i
}

// turn looks from the end, where it nearly always is.
func (tl *Timeline) turn(id string) *Point {
	if id == "" {
		return nil
	}
	for _, p := range slices.Backward(tl.Points) {
		if p.TurnID == id {
			return p
		}
	}
	return nil
}
