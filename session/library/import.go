package library

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/native"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/jsonexport"
	"github.com/threadls/threadls/transcript/redact"
)

// ReadFile returns the conversation in an agent's history file, a wtagent
// folder or a JSON export. It needs no store.
func ReadFile(path string) (transcript.Conversation, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return transcript.Conversation{}, fault.New(fault.NotFound, "%s does not exist", path)
	}
	if rollout.IsDatabase(path) {
		return transcript.Conversation{}, fault.New(fault.InvalidInput, "%s is a database of many sessions; `threadls import` takes them all", path)
	}
	c, err := transcript.Conversation{}, jsonexport.ErrNotExport
	if info != nil && info.Mode().IsRegular() {
		c, err = jsonexport.Read(func() (io.ReadCloser, error) { return os.Open(path) })
	}
	if errors.Is(err, jsonexport.ErrNotExport) {
		if _, err = rollout.Describe(path); err == nil { // Open would take an empty file for one that has yet to be written.
			c, err = rollout.Open(path)
		}
	}
	if err != nil {
		return c, native.Unreadable(path, err)
	}
	return c, nil
}

// Import copies the conversations in a file, a folder or a database into the store, each
// under its own id. They bring no permission with them, and no agent.
func (l *Library) Import(ctx context.Context, caller session.Caller, path string) (result wire.Imported, err error) {
	if strings.TrimSpace(path) == "" {
		return result, fault.New(fault.InvalidInput, "name a file or a folder to import")
	}
	path = caller.Env.Expand(caller.Dir, path)
	if err := l.Include(caller); err != nil {
		return result, err
	}
	l.Catalog.Look()
	files := []string{path}
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	if rollout.IsDatabase(path) {
		sessions, err := rollout.Sessions(path)
		if err != nil {
			return result, native.Unreadable(path, err)
		}
		files, isFolder = slices.Sorted(maps.Keys(sessions)), true
	} else if isFolder {
		if files = importable(path); len(files) == 0 {
			return result, fault.New(fault.NotFound, "%s holds no history file and no JSON export", path)
		}
	}
	for _, file := range files {
		s, err := l.importFile(caller, file)
		switch code := fault.CodeOf(err); {
		case err == nil:
			result.Sessions = append(result.Sessions, s.Info())
		case code == fault.StoreFailed, !isFolder && code != fault.Conflict:
			return result, err
		default:
			result.Skipped = append(result.Skipped, wire.Skipped{Path: file, Reason: err.Error()})
		}
		if ctx.Err() != nil {
			return result, ctx.Err()
		}
	}
	return result, nil
}

// importable returns the history files and the exports in a folder. Of the
// files that a session has left behind, the latest comes first.
func importable(dir string) []string {
	files, dirs := rollout.Find(dir)
	slices.Reverse(files)
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			path := dir + string(os.PathSeparator) + e.Name()
			if e.Type().IsRegular() && strings.HasSuffix(path, ".json") && !slices.Contains(files, path) {
				if _, err := jsonexport.Read(func() (io.ReadCloser, error) { return os.Open(path) }); err == nil {
					files = append(files, path)
				}
			}
		}
	}
	return files
}

func (l *Library) importFile(caller session.Caller, path string) (*session.Session, error) {
	c, err := ReadFile(path)
	if err != nil {
		return nil, err
	}
	from := c.Session
	if h, err := rollout.Describe(path); err == nil {
		from.ParentID = h.ParentID
	} else if from.Epoch == 0 { // Only an export of ours has one.
		return nil, native.Unreadable(path, rollout.ErrNotHistory)
	}
	if l.Has(from.ID) {
		return nil, fault.New(fault.Conflict, "session %s is already here", text.ShortID(from.ID))
	}
	if !store.IsID(from.ID) {
		from.ID = ident.New()
	}
	user, err := l.Setups.Config(caller.Env)
	if err != nil {
		return nil, err
	}
	more := []transcript.Payload{
		transcript.SessionImported{Path: path, Project: project.Find(from.Cwd, caller.Env).Key, ParentID: from.ParentID},
		transcript.SessionConfigured{Agent: cmp.Or(text.Line(from.Agent, 80), "unknown"), Settings: user.Settings(from.Agent)},
	}
	if from.Title != "" {
		more = append(more, transcript.SessionRenamed{Title: redact.Title(from.Title, 200)})
	}
	return l.Copy(from.ID, c, from.UpdatedAt, more...)
}
