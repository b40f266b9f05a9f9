package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

const (
	hookPatience = 30 * time.Second
	// refusalStatus is the exit status with which a hook says no on purpose.
	refusalStatus = 2
	// maxCrashes in a row disable an extension, or an on_event hook.
	maxCrashes = 3
)

// site returns where the session works, as of its latest turn or reload.
func (s *Session) site() site {
	return site{s.manager, s.id, s.state.Info.Cwd, s.state.Project, s.env, s.config}
}

// introduction returns the variables with which a program reaches its session.
func (at site) introduction(extension string) map[string]string {
	path := at.env.Get("PATH")
	if self, err := os.Executable(); err == nil { // An editor may have brought its own.
		path += string(os.PathListSeparator) + filepath.Dir(self)
	}
	return map[string]string{"THREADLS_HOME": at.manager.dir, environ.Session: at.owner, environ.Extension: extension, "PATH": path}
}

// runHook returns what a hook prints. An error is worded as a clause that begins with the hook's name.
func (s *Session) runHook(ctx context.Context, at site, hook config.Hook, input []byte) ([]byte, error) {
	spec := proc.Spec{Argv: slices.Concat(at.config.Wrapper, hook.Command), Dir: at.cwd, Env: at.env, Owner: s.manager.launcher(s.id)}
	for name, value := range at.introduction(hook.Extension) {
		spec.Env = spec.Env.With(name, value)
	}
	limited, stop := s.limitHook(ctx, cmp.Or(hook.Timeout.Duration, hookPatience))
	defer stop()
	output, complaint, err := proc.Filter(limited, spec, input, maxPromptBytes)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	said := text.Line(strings.ToValidUTF8(text.Uncoloured(cmp.Or(complaint, string(output))), "?"), 600)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
		s.manager.crashes.forgive(hook)
		return output, nil
	case exited && exit.ExitCode() == refusalStatus && hook.Point != config.OnEvent:
		s.manager.crashes.forgive(hook)
		return nil, fmt.Errorf("%s refused it: %s", hook, cmp.Or(said, "it gave no reason"))
	case said != "":
		err = fmt.Errorf("%w: %s", err, said)
	}
	err = fmt.Errorf("%s failed (%w)", hook, err)
	if s.manager.crashes.count(hook, err) {
		what := "It"
		if hook.Extension != "" {
			what = "The extension " + hook.Extension
		}
		s.tell(fmt.Sprintf("%d times in a row, %v. %s is disabled until the next reload.", maxCrashes, err, what))
	}
	return nil, err
}

// limitHook ends a context after a time, in which waiting for the user does not count.
func (s *Session) limitHook(ctx context.Context, limit time.Duration) (limited context.Context, stop func()) {
	limited, cancel := context.WithCancelCause(ctx)
	go func() {
		for wait := limit; wait > 0; wait = s.hookTimeLeft(limit) {
			select {
			case <-limited.Done():
				return
			case <-time.After(wait):
			}
		}
		cancel(fmt.Errorf("it was stopped at its time limit of %v", limit))
	}()
	return limited, func() { cancel(nil) }
}

// hookTimeLeft gives a hook its time anew from the moment when the user last answered a script.
func (s *Session) hookTimeLeft(limit time.Duration) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(s.state.Approvals, func(a approval) bool { return a.Kind == transcript.ApprovalConfirm }) {
		return limit
	}
	return time.Until(s.confirmedAt.Add(limit))
}

// tell is notify for a caller that does not hold the lock.
func (s *Session) tell(notice string) {
	s.mu.Lock()
	defer s.unlock()
	s.notify(notice)
}

// crashes remembers, until the next reload, which programs keep failing.
type crashes struct {
	mu       sync.Mutex
	inARow   map[string]int   // By hook.
	disabled map[string]error // By hook, or by manifest.
}

func hookKey(h config.Hook) string { return fmt.Sprintf("%s %s %q", h.File, h.Point, h.Command) }

// count notes a crash, and reports whether that has disabled the hook. One that the
// user has configured to stand before a prompt or a call never is: it goes on refusing.
func (c *crashes) count(h config.Hook, cause error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inARow == nil {
		c.inARow, c.disabled = map[string]int{}, map[string]error{}
	}
	key := hookKey(h)
	if c.inARow[key]++; c.inARow[key] != maxCrashes || h.Extension == "" && h.Point != config.OnEvent {
		return false
	}
	if h.Extension != "" {
		key = h.File
	}
	c.disabled[key] = cause
	return true
}

func (c *crashes) forgive(h config.Hook) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.inARow, hookKey(h))
}

// ofExtension returns why the extension with a manifest is disabled, if it is.
func (c *crashes) ofExtension(manifest string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.disabled[manifest]
}

// of returns why a hook is disabled, if it is.
func (c *crashes) of(h config.Hook) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cmp.Or(c.disabled[h.File], c.disabled[hookKey(h)])
}

func (c *crashes) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inARow, c.disabled = nil, nil
}
