package session

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/snapshot"
	"github.com/threadls/threadls/session/internal/workspace"
	"github.com/threadls/threadls/transcript"
)

// Blame says who wrote the lines of a file.
type Blame struct {
	Lines []BlamedLine `json:"lines"` // In order.
}

// A BlamedLine has only its number if no agent is known to have written it.
type BlamedLine struct {
	Line      int       `json:"line"`                // From 1, in the file as the user sees it.
	SessionID string    `json:"sessionId,omitempty"` // The session that wrote it.
	TurnID    string    `json:"turnId,omitempty"`    // The turn.
	Turn      int       `json:"turn,omitzero"`       // Its number in the session, from 1.
	Seq       int64     `json:"seq,omitzero"`        // Its first event.
	Prompt    string    `json:"prompt,omitempty"`    // The first 1,000 bytes of its prompt.
	Agent     string    `json:"agent,omitempty"`     // The agent that had the turn.
	At        time.Time `json:"at,omitzero"`         // When the line was written.
}

// A blaming is the search for the authors of one file.
type blaming struct {
	manager *Manager
	caller  Caller
	path    string
	earlier []string // The paths that git knows it to have had.
	text    string
	lines   []BlamedLine
	latest  []workspace.Credit // By line. It stays where the line is disputed, and has no author.
	covered map[string]bool    // The turns that have snapshots.
}

// Blame credits each line of a file, or only one, to the turn that last wrote it.
func (m *Manager) Blame(ctx context.Context, caller Caller, path string, line int) (Blame, error) {
	b := &blaming{manager: m, caller: caller, path: realLocation(caller.env().Expand(caller.Dir, path)), covered: map[string]bool{}}
	lines, err := m.linesOf(b.path)
	if err != nil {
		return Blame{}, err
	} else if line < 0 || line > len(lines) {
		return Blame{}, fault.New(fault.InvalidInput, "there is no line %d: %s has %s", line, filepath.Base(b.path), text.Count(len(lines), "line"))
	}
	b.text, b.lines, b.latest = strings.Join(lines, ""), make([]BlamedLine, len(lines)), make([]workspace.Credit, len(lines))
	b.earlier = project.EarlierNames(ctx, project.Find(filepath.Dir(b.path), caller.env()).Root, b.path, caller.env())
	if err = b.bySnapshots(ctx); err == nil {
		err = b.byRecordedDiffs(ctx)
	}
	for i := range b.lines {
		b.lines[i].Line = i + 1
	}
	if line > 0 {
		b.lines = b.lines[line-1 : line]
	}
	return Blame{b.lines}, err
}

// credit gives lines to the turns of a session, unless another has written them later.
// Sessions come oldest first, so that a fork takes nothing from its original, and a child has the last word.
func (b *blaming) credit(credits []workspace.Credit, turns map[string]BlamedLine) {
	for i, c := range credits[:min(len(credits), len(b.lines))] {
		turn, known := turns[c.TurnID]
		turn.At = c.At
		switch rival := b.latest[i]; {
		case !known, c.TurnID == rival.TurnID && !c.At.After(rival.At):
		case !c.Overlaps(rival):
			if c.At.After(rival.At) {
				b.lines[i], b.latest[i] = turn, c
			}
		case !c.SameCall(rival): // Commands of two sessions ran at once, and either may have written it.
			b.lines[i] = BlamedLine{}
		case b.lines[i].SessionID != "":
			b.lines[i], b.latest[i] = turn, c
		}
	}
}

func oldestFirst(a, b *transcript.Session) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

func (b *blaming) bySnapshots(ctx context.Context) error {
	ids, err := b.manager.store.IDs()
	if len(ids) == 0 {
		return fault.OfStore(err)
	}
	var sessions []*transcript.Session
	err = b.manager.each(ids, func(s *transcript.Session, _ string) {
		if (s.ReviewSeq > 0 || s.TurnID != "") && (project.Within(b.path, s.Cwd) || s.Worktree != nil && project.Within(b.path, s.Worktree.Origin)) {
			sessions = append(sessions, new(*s))
		}
	})
	slices.SortFunc(sessions, oldestFirst)
	now := map[string]*folderNow{}
	for _, info := range sessions {
		s := b.manager.session(info.ID)
		s.catchUp(ctx)
		tl, problem := s.timeline()
		for _, p := range tl.places {
			dir := p.cwd
			if p.landed && p.worktree != nil && !project.Within(b.path, dir) {
				dir = project.Rebased(dir, p.worktree.Path, p.worktree.Origin)
			}
			if problem == nil && !p.history.IsEmpty() && project.Within(b.path, dir) {
				problem = b.replay(ctx, s, tl, p, dir, now)
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// A session that cannot be read may have written any line after the others. No answer is better than a wrong one.
		if err = cmp.Or(err, problem); err != nil {
			return fault.OfStore(err)
		}
	}
	return err
}

// A folderNow is the snapshot that all sessions of a folder are compared with.
type folderNow struct {
	site
	tree snapshot.ID
}

func (b *blaming) replay(ctx context.Context, s *Session, tl timeline, p place, dir string, known map[string]*folderNow) error {
	relative := func(path string) string {
		rel, _ := filepath.Rel(dir, path)
		return filepath.ToSlash(rel)
	}
	var pinned, earlier []string
	if slices.Contains(s.pinned(), relative(b.path)) {
		pinned = []string{relative(b.path)}
	}
	for _, path := range b.earlier {
		earlier = append(earlier, relative(path))
	}
	key := strings.Join(append(pinned, dir), "\x00")
	now := known[key]
	if now == nil {
		current, err := b.manager.setup(dir, b.caller.env())
		if err != nil {
			return err
		}
		now = &folderNow{site: current.site("")}
		known[key] = now
	}
	return now.withVault(ctx, restorePatience, func(v *snapshot.Vault) error {
		if now.tree == (snapshot.ID{}) {
			taken, err := v.TakePinned(dir, pinned)
			if now.tree = taken.Tree; err != nil {
				return err
			}
		}
		credits, covered, err := p.history.Blame(workspace.Place{Vault: v, Owner: s.id, Dir: dir, Now: now.tree}, relative(b.path), earlier, b.text)
		for _, turnID := range covered {
			b.covered[turnID] = true
		}
		b.credit(credits, tl.blamedTurns(s.id))
		return err
	})
}

// blamedTurns returns, by id, what a line says of each turn.
func (tl timeline) blamedTurns(sessionID string) map[string]BlamedLine {
	turns := map[string]BlamedLine{}
	for _, p := range tl.points {
		if p.TurnID != "" {
			turns[p.TurnID] = BlamedLine{SessionID: sessionID, TurnID: p.TurnID, Turn: len(turns) + 1, Seq: p.Seq, Prompt: p.prompt, Agent: p.agent}
		}
	}
	return turns
}
