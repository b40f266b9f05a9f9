// Package archive keeps the sessions of the projects that the user names in PostgreSQL, for other machines and
// people to search and pull. Nothing else in threadls needs it or waits for it.
//
// What it reads there may have been written by anybody who has access. The package must not know how a turn runs.
package archive

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/archive/internal/postgres"
	"github.com/threadls/threadls/session/internal/project"
	"github.com/threadls/threadls/session/internal/roster"
	"github.com/threadls/threadls/session/library"
	"github.com/threadls/threadls/session/wire"
)

// A Service connects a store to its user's archive. It is safe for concurrent use.
type Service struct {
	library *library.Library
	auto    auto

	pushing     chan struct{} // Holds a value during a push, and guards checkpoints.
	checkpoints checkpoints
	naming      sync.Mutex // Held to give the machine its name and its id.
}

// New returns the service of a library. It connects to nothing until it is asked to, or [Service.Run] has something to push.
func New(l *library.Library) *Service {
	return &Service{library: l, auto: newAuto(), pushing: make(chan struct{}, 1)}
}

// A link is a connection on behalf of a caller.
type link struct {
	*postgres.Archive
	settings config.Archive
	env      environ.Env
	machine  string
	store    string // The id by which the archive knows who keeps a project private.
}

func (s *Service) settings(env environ.Env) (config.Archive, error) {
	user, err := s.library.UserConfig(env)
	if err == nil && user.Archive.URLEnv == "" {
		err = fault.New(fault.InvalidInput, `there is no archive yet; under [archive] in %s, set url_env to the name of a variable that holds a PostgreSQL URL`, env.ConfigFile())
	}
	return user.Archive, err
}

// connect returns a link, which must be closed. With setUp, it makes or migrates the archive's tables.
func (s *Service) connect(ctx context.Context, env environ.Env, setUp bool) (l link, err error) {
	l.env = env
	if l.settings, err = s.settings(env); err != nil {
		return l, err
	}
	url := env.Get(l.settings.URLEnv)
	if strings.TrimSpace(url) == "" {
		return l, fault.New(fault.InvalidInput, "%s is not set in this program's environment, and archive.url_env says that it holds the archive's URL", l.settings.URLEnv)
	}
	if l.machine, err = s.machine(l.settings); err != nil {
		return l, err
	} else if l.store, err = s.remembered("archive-id", rand.Text()); err != nil {
		return l, err
	}
	if l.Archive, err = postgres.Connect(ctx, url, setUp); errors.Is(err, postgres.ErrURL) {
		err = fault.New(fault.InvalidInput, "%s cannot be used: %w", l.settings.URLEnv, err)
	}
	return l, err
}

// machine returns the configured name, or else the host's as it was at first. A laptop's can change with the network.
func (s *Service) machine(settings config.Archive) (string, error) {
	if name := text.Line(settings.Machine, 80); name != "" {
		return name, nil
	}
	host, _ := os.Hostname() // Without one it is unknown.
	host, _, _ = strings.Cut(host, ".")
	return s.remembered("machine", cmp.Or(host, "unknown"))
}

// remembered returns the line in a file of the store, which gets the given one at first.
func (s *Service) remembered(file, first string) (string, error) {
	s.naming.Lock()
	defer s.naming.Unlock()
	path := filepath.Join(s.library.Dir, file)
	line, err := safefile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		line = []byte(first)
		err = safefile.Write(path, line)
	}
	return text.Line(string(line), 80), fault.OfStore(err)
}

// carryOver gives this machine's name to what it has pushed under another. The caller is pushing.
func (s *Service) carryOver(ctx context.Context, l link) error {
	path := filepath.Join(s.library.Dir, "pushed-as")
	former, err := safefile.Read(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist) || string(former) == l.machine:
		return fault.OfStore(err)
	case err == nil:
		var ids []string
		_, err := s.library.Entries(nil, 0, func(here *roster.Summary) bool {
			ids = append(ids, here.ID)
			return false
		})
		if err == nil {
			err = l.Rename(ctx, string(former), l.machine, ids)
		}
		if err != nil {
			return err
		}
	}
	return fault.OfStore(safefile.Write(path, []byte(l.machine)))
}

// projectNamed returns the remote that the user has written, or that of a folder.
func projectNamed(name, dir string, env environ.Env) (string, error) {
	if name == "~" {
		name = "~/"
	}
	path := env.Expand(dir, name)
	if info, err := os.Stat(path); err == nil && info.IsDir() && filepath.IsAbs(path) {
		if remote := project.Remote(path, env); remote != "" {
			return remote, nil
		}
		return "", fault.New(fault.InvalidInput, "the archive knows a project by its git remote, and %s has none, or has several and no origin", path)
	}
	remote := project.RemoteName(strings.TrimSpace(name))
	if filepath.IsAbs(name) || strings.HasPrefix(name, "~") || strings.HasPrefix(name, ".") {
		return "", fault.New(fault.NotFound, "the project's folder, %s, does not exist", path)
	} else if !strings.Contains(remote, "/") {
		return "", fault.New(fault.InvalidInput, "a project is named by its folder, or by its remote as in github.com/acme/shop, and %q is neither", text.Line(remote, 80))
	}
	return remote, nil
}

// namedProjects returns those that the settings name, with true for a private one. A name that cannot be
// resolved may be the one that makes a project private, so with that error come only the other private ones.
func namedProjects(settings config.Archive, env environ.Env) (private map[string]bool, failure error) {
	private = map[string]bool{}
	for i, name := range slices.Concat(settings.Projects, settings.Private) {
		if remote, err := projectNamed(name, "", env); err == nil {
			private[remote] = i >= len(settings.Projects)
		} else if failure == nil {
			failure = fault.New(fault.InvalidInput, "under [archive] in %s: %w", env.ConfigFile(), err)
		}
	}
	maps.DeleteFunc(private, func(_ string, isPrivate bool) bool { return failure != nil && !isPrivate })
	return private, failure
}

// declare tells the archive which projects are private, and returns all that are to be pushed, as [namedProjects] does.
func (l link) declare(ctx context.Context) (map[string]bool, error) {
	projects, unresolved := namedProjects(l.settings, l.env)
	names := slices.Sorted(maps.Keys(projects))
	private := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !projects[name] })
	shared := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return projects[name] })
	return projects, cmp.Or(l.SetPrivacy(ctx, l.store, private, shared), unresolved)
}

// Status sets the archive up if need be, and says how this machine stands with it. It pushes no session.
func (s *Service) Status(ctx context.Context, caller session.Caller) (status wire.ArchiveStatus, err error) {
	l, err := s.connect(ctx, caller.Env, true)
	if err != nil {
		return status, err
	}
	defer l.Close()
	projects, err := l.declare(ctx)
	if err != nil {
		return status, err
	}
	status = wire.ArchiveStatus{User: l.User, Machine: l.machine, AutoPush: l.settings.AutoPush, Redact: l.settings.Redacts()}
	var leftOut []string
	status.Failure, status.FailedAt, leftOut = s.auto.shortfalls()
	status.Projects, err = l.Projects(ctx, l.machine, slices.Collect(maps.Keys(projects)))
	status.Lines = append(describe(status), leftOut...)
	return status, err
}

func describe(status wire.ArchiveStatus) []string {
	lines := []string{fmt.Sprintf("The archive is ready. You are %s, on the machine %s.", status.User, status.Machine)}
	if len(status.Projects) == 0 {
		return append(lines, "Nothing is pushed until you name a project under [archive], in projects or in private.")
	}
	for _, p := range status.Projects {
		lines = append(lines, fmt.Sprintf("  %s: %s pushed, %s", p.Project, text.Count(p.Sessions, "session"), map[bool]string{true: "private", false: "shared"}[p.Private]))
		if status.Redact && p.Unredacted > 0 {
			lines = append(lines, fmt.Sprintf("    Not redacted: %d. A push replaces those that are still on this machine; `threadls archive remove` deletes any other.", p.Unredacted))
		}
	}
	lines = append(lines, map[bool]string{true: "The daemon pushes after each turn", false: "`threadls archive push` sends what is new"}[status.AutoPush]+
		map[bool]string{true: ", with secrets redacted.", false: ", with secrets NOT redacted."}[status.Redact])
	if status.Failure != "" {
		lines = append(lines, fmt.Sprintf("Its last push failed %s, and will be tried again: %s", text.Age(status.FailedAt), status.Failure))
	}
	return lines
}
