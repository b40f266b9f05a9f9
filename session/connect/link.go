package connect

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/self"
)

// link is where [agent.HookScript] looks for threadls first.
func (s *Service) link() string { return self.Link(s.manager.Dir) }

// Link has the hooks run a program from now on. If that fails, they look on PATH, as they always do on Windows.
func (s *Service) Link(program string) {
	program = self.Lasting(program) // It may have been run by way of the link.
	if program == "" || runtime.GOOS == "windows" {
		return
	}
	link := s.link()
	if program == link || safefile.Mkdir(filepath.Dir(link)) != nil {
		return
	}
	defer keepSpare(program, self.Spare(s.manager.Dir))
	if present, _ := os.Readlink(link); present == program {
		return
	}
	if fresh := link + "-" + rand.Text(); os.Symlink(program, fresh) == nil && os.Rename(fresh, link) != nil {
		_ = os.Remove(fresh)
	}
}

// keepSpare makes spare the same as a program, by a hard link where the system allows one. If that fails, the last spare stays.
func keepSpare(program, spare string) {
	want, err := os.Stat(program)
	if have, missing := os.Stat(spare); err != nil || missing == nil && have.Size() == want.Size() && have.ModTime().Equal(want.ModTime()) {
		return
	}
	fresh := spare + "-" + rand.Text()
	defer func() { _ = os.Remove(fresh) }()
	file, err := filepath.EvalSymlinks(program)
	if err == nil && os.Link(file, fresh) != nil {
		content, unread := os.ReadFile(file)
		err = errors.Join(unread, safefile.Write(fresh, content), os.Chmod(fresh, 0o700), os.Chtimes(fresh, want.ModTime(), want.ModTime()))
	}
	if err == nil {
		_ = os.Rename(fresh, spare)
	}
}

// Relink is Link, if the store has a link.
func (s *Service) Relink(program string) {
	if safefile.IsLink(s.link()) {
		s.Link(program)
	}
}

// Ensure is Link, unless the link leads to a program.
func (s *Service) Ensure(program string) {
	if _, err := os.Stat(s.link()); err != nil {
		s.Link(program)
	}
}

// Mend is Ensure, if any hooks need the link. It reads the agents' settings only once, for a store that is newer than they are.
func (s *Service) Mend(program string, env environ.Env) {
	needed := safefile.IsLink(s.link())
	s.sought.Do(func() {
		needed = needed || slices.ContainsFunc(Agents(), func(name string) bool { return installed(name, env) })
	})
	if needed {
		s.Ensure(program)
	}
}
