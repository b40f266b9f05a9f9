package archive

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/archive/internal/postgres"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/library"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

var errNoID = fault.New(fault.InvalidInput, "name a session, as `threadls list --archive` shows it")

// Pull imports a session of the archive, unless that is here as it is there. It changes no session that is here.
func (s *Service) Pull(ctx context.Context, caller session.Caller, o wire.PullOptions) (pulled wire.Pulled, err error) {
	if o.SessionID == "" && o.Key == 0 {
		return pulled, errNoID
	}
	l, err := s.connect(ctx, caller.Env, false)
	if err != nil {
		return pulled, err
	}
	defer l.Close()
	found, err := l.named(ctx, postgres.Filter{Key: o.Key, Part: o.SessionID, Machine: o.Machine, User: o.User})
	if err = cmp.Or(err, s.library.Include(caller)); err != nil {
		return pulled, err
	}
	s.library.Catalog.Look()
	theirs := slices.IndexFunc(found, func(a postgres.Session) bool { return !s.isFromHere(l, a) })
	err = l.Read(ctx, found[max(theirs, 0)].Key, func(a postgres.Session, events iter.Seq2[transcript.Event, error]) error {
		id, isHere := s.idFor(l, a)
		if pulled.WasHere = isHere; !isHere {
			if err := s.copy(caller, id, a, o.Cwd, events); err != nil {
				return err
			}
		}
		pulled.Session, _ = s.info(id)
		return nil
	})
	pulled.Summary = describePull(pulled)
	return pulled, err
}

func describePull(p wire.Pulled) string {
	s := p.Session
	said := fmt.Sprintf("%s (%s)", text.ShortID(s.ID), cmp.Or(text.Line(s.Title, 60), "no prompt"))
	if p.WasHere || s.Pulled == nil {
		return "The session is already here, as " + said + "."
	}
	if said = fmt.Sprintf("Pulled %s from %s", said, s.Pulled); s.Cwd == "" {
		said += fmt.Sprintf(". No clone of %s is known here, so to go on with it, run `threadls fork %s --cwd FOLDER`.", text.Line(s.Pulled.Project, 100), text.ShortID(s.ID))
	} else {
		said += " into " + s.Cwd + "."
	}
	if s.Pulled.SessionID != s.ID {
		said += " The copy is under a new id, since another session here has the original's."
	}
	return said
}

// info returns the session that has an id here, or that stands for the agent's session of that id.
func (s *Service) info(id string) (transcript.Session, bool) {
	_ = s.library.Scan() // A session that cannot be read is not found.
	found, _ := s.library.Entries([]string{cmp.Or(s.library.Catalog.Owner(id), id)}, 1, func(*roster.Summary) bool { return true })
	if len(found) == 0 {
		return transcript.Session{}, false
	}
	return s.library.Info(found[0]), true
}

// isFromHere reports whether a session of the archive was pushed from one that is still here.
func (s *Service) isFromHere(l link, a postgres.Session) bool {
	here, ok := s.info(a.ID)
	return ok && a.User == l.User && a.Machine == l.machine && nameOf(here) == a.Name
}

// idFor returns the id that a session of the archive has here, or is to have.
func (s *Service) idFor(l link, a postgres.Session) (id string, isHere bool) {
	// The same state always gets the same id, so a second pull finds the first.
	derived := uuid.NewSHA1(uuid.Nil, fmt.Append(nil, a.Archived, a.Name, a.LastSeq, a.UpdatedAt.UnixMilli())).String()
	here, _ := s.info(a.ID)
	switch {
	case s.isFromHere(l, a) || here.Pulled != nil && here.Pulled.Archived == a.Archived && here.Pulled.Seq == a.LastSeq:
		return a.ID, true
	case s.library.Has(derived):
		return derived, true
	case s.library.Has(a.ID) || s.library.Catalog.Ignores(a.ID):
		return derived, false
	}
	return a.ID, false
}

func (s *Service) copy(caller session.Caller, id string, a postgres.Session, cwd string, events iter.Seq2[transcript.Event, error]) (err error) {
	if cwd != "" {
		cwd, err = caller.Folder(cwd)
	} else {
		cwd = s.cloneOf(caller, a)
	}
	if err != nil {
		return err
	}
	user, err := s.library.Setups.Config(caller.Env)
	if err != nil {
		return err
	}
	agent := cmp.Or(text.Line(a.Agent, 80), "unknown")
	pull := &transcript.Pull{Archived: a.Archived, SessionID: a.ID, Seq: a.LastSeq, At: time.Now().UTC().Truncate(time.Millisecond), Cwd: cwd}
	imported := transcript.SessionImported{Pulled: pull}
	if cwd != "" {
		imported.Project = project.Find(cwd, caller.Env).Key
	}
	more := []transcript.Payload{imported, transcript.SessionConfigured{Agent: agent, Settings: user.Settings(agent)}}
	if a.Title != "" {
		more = append(more, transcript.SessionRenamed{Title: redact.Title(a.Title, 200)})
	}
	_, err = s.library.Copy(id, transcript.Conversation{Entries: received(a, events, &pull.Turns)}, pull.At, more...)
	return err
}

// received yields the events of a session with no gap, and counts its turns.
func received(a postgres.Session, events iter.Seq2[transcript.Event, error], turns *int) iter.Seq2[transcript.Entry, error] {
	return func(yield func(transcript.Entry, error) bool) {
		var last transcript.Entry
		farthest := int64(100_000) // Gaps are filled, so a few rows must not be able to fill the disk.
		for event, err := range events {
			e := event.Entry()
			if farthest += 100; err == nil && e.Seq > farthest {
				err = fmt.Errorf("event %d follows event %d", e.Seq, last.Seq)
			}
			if err != nil {
				yield(e, err)
				return
			}
			for last.Seq+1 < e.Seq {
				if last = (transcript.Entry{Seq: last.Seq + 1, At: last.At, Payload: omitted}); !yield(last, nil) {
					return
				}
			}
			switch p := shared(e.Payload).(type) {
			case nil:
				e.Payload = omitted
			case transcript.SessionRewound:
				if !slices.Contains(a.Rewinds, transcript.Rewind{ToSeq: p.ToSeq, Seq: e.Seq}) { // It has been undone.
					e.Payload = omitted
				}
			case transcript.TurnStarted:
				e.Payload = p
				*turns++
			default:
				e.Payload = p
			}
			if last = e; !yield(e, nil) {
				return
			}
		}
	}
}

// cloneOf returns a session's workspace in a clone of its project, or "". The folder that the archive names is another machine's.
func (s *Service) cloneOf(caller session.Caller, a postgres.Session) string {
	root := project.Find(caller.Dir, caller.Env).Root
	if !filepath.IsAbs(root) || project.Remote(root, caller.Env) != a.Project {
		known, _ := s.library.Entries(nil, 0, func(*roster.Summary) bool { return true }) // Without them there is no clone.
		remotes := newRemotes(caller.Env)
		if !slices.ContainsFunc(known, func(e library.Entry) bool {
			var remote string
			root, remote = remotes.of(&e.Summary)
			return remote == a.Project && remote != ""
		}) {
			return ""
		}
	}
	dir, err := caller.Folder(filepath.Join(root, filepath.FromSlash(a.Subfolder)))
	if err != nil || !project.Within(dir, root) || strings.Contains("/"+a.Subfolder, "/.") {
		return root
	}
	return dir
}

// Remove deletes one of the user's sessions from the archive, for good. One that is only here will never be pushed.
func (s *Service) Remove(ctx context.Context, caller session.Caller, part string) (removed wire.Removed, err error) {
	if part == "" {
		return removed, errNoID
	}
	l, err := s.connect(ctx, caller.Env, false)
	if err != nil {
		return removed, err
	}
	defer l.Close()
	if removed.SessionID, err = s.ownID(ctx, l, part); err != nil {
		return removed, err
	}
	here, _ := s.info(removed.SessionID)
	removed.Sessions, err = l.Remove(ctx, removed.SessionID, cmp.Or(here.NativeID, removed.SessionID))
	if removed.Summary = fmt.Sprintf("Removed %s from the archive. It will not be pushed again.", text.ShortID(removed.SessionID)); removed.Sessions == 0 {
		removed.Summary = fmt.Sprintf("The archive has no session %s of yours, and none will be pushed.", text.ShortID(removed.SessionID))
		if others, _ := l.Find(ctx, postgres.Filter{Part: removed.SessionID}, 1); len(others) > 0 {
			removed.Summary += fmt.Sprintf(" The session of that id pushed by %s stays, since you can remove only your own.", others[0].Archived)
		}
	}
	return removed, err
}

// ownID returns the whole id of a session that the user has pushed, or else has here.
func (s *Service) ownID(ctx context.Context, l link, part string) (string, error) {
	own, missing := l.named(ctx, postgres.Filter{Part: part, User: l.User})
	if fault.CodeOf(missing) != fault.NotFound {
		return append(own, postgres.Session{})[0].ID, missing
	}
	if id, err := s.library.Resolve(part); err == nil {
		return id, nil
	}
	if others, _ := l.named(ctx, postgres.Filter{Part: part}); len(others) > 0 {
		return "", fault.New(fault.Denied, "session %s was pushed by %s, and you can remove only your own", text.ShortID(others[0].ID), others[0].Archived)
	}
	return "", missing
}
