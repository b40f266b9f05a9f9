package archive

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/archive/internal/postgres"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// A local is a session of this machine that is to be in the archive.
type local struct {
	info    transcript.Session
	root    string         // Its repository's main worktree.
	batch   postgres.Batch // With no event yet.
	isQuiet bool           // It is in an agent's file, whose open turn counts as over.
	isLeft  bool           // Likewise, and nobody will go on with that turn.
	edition string         // It changes whenever there is something to push.
}

// remotes finds the projects of sessions, and asks git once for each repository.
type remotes struct {
	env    environ.Env
	roots  map[string]string    // By workspace.
	names  map[string]string    // By root.
	cloned map[string]time.Time // Likewise.
}

func newRemotes(env environ.Env) remotes {
	return remotes{env, map[string]string{}, map[string]string{}, map[string]time.Time{}}
}

// of returns a session's main worktree and its remote, or "".
func (r remotes) of(s *roster.Summary) (root, name string) {
	if _, known := r.roots[s.Cwd]; !known && s.Project == "" {
		// A folder that is gone may have been another repository than the one around it. Claude Code's worktrees are not.
		dir, _, _ := strings.Cut(s.Cwd, filepath.FromSlash("/.claude/worktrees/"))
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) {
			r.roots[s.Cwd] = project.KeyOfPast(dir, r.env)
		}
	}
	root = cmp.Or(s.Project, r.roots[s.Cwd])
	if _, known := r.names[root]; !known && filepath.IsAbs(root) {
		r.names[root] = project.Remote(root, r.env)
	}
	return root, r.names[root]
}

// locals returns the sessions of some projects that have the given ids, or with nil all, the most recently active first.
func (s *Service) locals(l link, projects map[string]bool, ids []string) (locals []local, err error) {
	entries, err := s.library.Entries(ids, 0, func(s *roster.Summary) bool { return s.Agent != "" })
	remotes := newRemotes(l.env)
	for _, e := range entries {
		root, remote := remotes.of(&e.Summary)
		if _, isNamed := projects[remote]; !isNamed {
			continue
		}
		info := s.library.Info(e)
		onlyLookedAt := info.Pulled != nil && info.Totals.Turns == info.Pulled.Turns
		if onlyLookedAt || info.File == "" && info.Totals.Turns == 0 || s.library.Catalog.Excludes(info.Cwd, info.File, root) {
			continue
		}
		locals = append(locals, s.local(l, info, root, remote))
	}
	return locals, err
}

func (s *Service) local(l link, info transcript.Session, root, remote string) local {
	b := postgres.Batch{
		Name: nameOf(info), Machine: l.machine, Ancestors: s.ancestors(info), Project: remote, Agent: info.Agent, UpdatedAt: info.UpdatedAt,
		About: postgres.About{
			Title: info.Title, Cwd: info.Cwd, Model: info.ModelInUse, CreatedAt: info.CreatedAt, LastTurn: info.LastTurn, Totals: info.Totals, Rewinds: info.Rewinds,
			Covered: info.File != "" && s.library.Store.Has(info.ParentID),
		},
	}
	if rel, err := filepath.Rel(root, info.Cwd); err == nil && filepath.IsLocal(rel) && rel != "." {
		b.About.Subfolder = filepath.ToSlash(rel)
	}
	if l.settings.Redacts() {
		b.About = redact.Copy(b.About)
	}
	isQuiet := info.File != "" && catalog.Abandoned(rollout.Header{UpdatedAt: info.UpdatedAt})
	isLeft := isQuiet && time.Since(info.UpdatedAt) > time.Hour
	edition := sha256.Sum256(jsonx.MustMarshal([]any{b, info.LastSeq, isQuiet, isLeft, l.settings.Redacts()}))
	return local{info, root, b, isQuiet, isLeft, fmt.Sprintf("%.12x", edition)}
}

// foreignSource returns a project, neither its own nor a shared one, whose conversation a session that is yet to be pushed has copied, or "".
func (s *Service) foreignSource(l link, private map[string]bool, one local, have postgres.Progress, vouched string) (string, error) {
	if info := one.info; have.Project == one.batch.Project || info.File != "" || info.ForkedFrom == "" && info.Pulled == nil {
		return "", nil
	}
	var sources []string // Remotes, or the folders that have none to push.
	remotes := newRemotes(l.env)
	var unproven string // The latest folder's repository, until a checkpoint has said which commit it had.
	add := func(cwd, key string, at time.Time) {
		root, remote := remotes.of(&roster.Summary{Cwd: cwd, Project: key})
		if unproven = ""; remote == "" || s.library.Catalog.Excludes(cwd, "", root) {
			remote = cmp.Or(cwd, "an unknown folder")
		} else if remote != vouched && remotes.predates(at, root) {
			remote = "before the clone in " + root
		} else if remote != vouched {
			unproven = root
		}
		sources = append(sources, remote)
	}
	for e, err := range s.entries(one, 0) {
		switch p := e.Payload.(type) {
		case transcript.SessionCreated:
			add(p.Cwd, p.Project, e.At)
		case transcript.SessionForked:
			add(p.Cwd, p.Project, e.At)
		case transcript.CheckpointTaken:
			if unproven != "" && p.Head != "" && !project.HasCommit(unproven, p.Head, l.env) {
				sources = append(sources, "before the clone in "+unproven)
			}
			unproven = ""
		case transcript.SessionImported:
			if p.Pulled != nil { // The folders so far are another machine's.
				sources = []string{p.Pulled.Project}
				if p.Pulled.Cwd != "" {
					add(p.Pulled.Cwd, p.Project, e.At)
				}
			}
		}
		if err != nil {
			return "", err
		}
	}
	for _, source := range sources {
		if isPrivate, isNamed := private[source]; source != one.batch.Project && (isPrivate || !isNamed) {
			return source, nil
		}
	}
	return "", nil
}

func nameOf(info transcript.Session) postgres.Name {
	if info.Pulled == nil {
		return postgres.Name{ID: info.ID}
	}
	return postgres.Name{ID: info.ID, PulledAt: info.Pulled.At.UnixMilli()}
}

func (s *Service) ancestors(info transcript.Session) (ids []string) {
	for id := info.ParentID; id != "" && !slices.Contains(ids, id); {
		ids = append(ids, id)
		found, _ := s.library.Entries([]string{id}, 1, func(*roster.Summary) bool { return true }) // It fails only when it lists them all.
		if len(found) == 0 {
			break
		}
		id = s.library.Info(found[0]).ParentID
	}
	return ids
}

// entries yields a session's events from a seq on, or from before it.
func (s *Service) entries(l local, from int64) iter.Seq2[rollout.Entry, error] {
	if l.info.File != "" {
		return s.checkpoints.read(l, from)
	}
	return func(yield func(rollout.Entry, error) bool) {
		log, err := s.library.Roster.Log(l.info.ID)
		if err != nil {
			yield(rollout.Entry{}, err)
			return
		}
		for e, err := range log.Entries(max(0, from-1)) {
			// What has come since the session was looked at is for the next push, which will have its title and totals too.
			if e.Seq > l.info.LastSeq && from <= l.info.LastSeq || !yield(rollout.Entry{Entry: e}, err) {
				return
			}
		}
	}
}

// checkpoints remember how far the agents' files that were pushed last have been read, the latest last. They hold
// words of the conversation, so they stay in memory. Without one, a push reads the whole file, and still sends only what is new.
type checkpoints []checkpoint

type checkpoint struct {
	path string
	at   rollout.Checkpoint
	last rollout.Entry
}

var errStopped = errors.New("the push has stopped")

func (known *checkpoints) read(l local, from int64) iter.Seq2[rollout.Entry, error] {
	const most = 64
	return func(yield func(rollout.Entry, error) bool) {
		c := checkpoint{path: l.info.File}
		if i := slices.IndexFunc(*known, func(k checkpoint) bool { return k.path == c.path }); i >= 0 {
			if (*known)[i].at.LastSeq <= from {
				c = (*known)[i]
			}
			*known = slices.Delete(*known, i, i+1)
		}
		resumed := c.last // It is passed on once the file is known to go on from it.
		pass := func(e rollout.Entry) bool {
			first := resumed
			resumed = rollout.Entry{}
			return (first.Seq == 0 || yield(first, nil)) && (e.Seq == 0 || yield(e, nil))
		}
		emit := func(e rollout.Entry) error {
			if c.last = e; !pass(e) {
				return errStopped
			}
			return nil
		}
		err := rollout.Read(c.path, &c.at, emit)
		if errors.Is(err, rollout.ErrRewritten) {
			c.at, resumed = rollout.Checkpoint{}, rollout.Entry{}
			err = rollout.Read(c.path, &c.at, emit)
		}
		if err != nil {
			_ = errors.Is(err, errStopped) || yield(rollout.Entry{}, err)
			return
		}
		*known = append((*known)[max(0, len(*known)-most+1):], c)
		closing := c.at.Closing()
		// The turn may go on, as after a long command, and then all of the session would have to be replaced.
		// But if its end has been pushed, the file must be compared with that.
		if !l.isLeft && (!l.isQuiet || c.at.Working() || !endsWell(closing)) {
			closing = slices.DeleteFunc(closing, func(e rollout.Entry) bool { return e.Seq > from })
		}
		for _, e := range append([]rollout.Entry{{}}, closing...) {
			if !pass(e) {
				return
			}
		}
	}
}

// endsWell reports whether the entries that close a file leave no turn cut off.
func endsWell(closing []rollout.Entry) bool {
	return !slices.ContainsFunc(closing, func(e rollout.Entry) bool {
		end, ended := e.Payload.(transcript.TurnCompleted)
		return ended && end.Status == transcript.TurnInterrupted
	})
}
