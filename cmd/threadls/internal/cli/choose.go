package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// DefaultSession returns the session that a user who names none means: this terminal's last in this project,
// else the newest that works in this very folder, else the project's only one. Otherwise it asks, line by line.
//
// It also asks if this terminal's last is a group of attempts, or if newer work in an agent's own terminal may be meant.
//
// Without a terminal, or if the project has no session, the result is zero, which leaves the choice to the daemon.
func DefaultSession(ctx context.Context) (transcript.Session, error) {
	return choose(ctx, isReadable, false)
}

// isReadable leaves out a session that cannot be read, which is in every project's list.
func isReadable(s transcript.Session) bool { return s.Agent != "" }

// WaitingSession is [DefaultSession] among the sessions that wait for an answer.
func WaitingSession(ctx context.Context) (transcript.Session, error) {
	return choose(ctx, func(s transcript.Session) bool { return len(s.Approvals) > 0 }, false)
}

// candidates returns the project's sessions that fit, and those that this terminal has used. Without a terminal there are none.
func candidates(ctx context.Context, fits func(transcript.Session) bool) (sessions []transcript.Session, used []use, err error) {
	const farthest = 1000
	memory := terminalFile()
	if memory == "" || os.Getenv(environ.Session) != "" { // An agent's terminal is not the user's.
		return nil, nil, nil
	}
	list, err := Do(ctx, command.List, command.ListArgs{Filter: wire.Filter{Limit: farthest}})
	return slices.DeleteFunc(list.Sessions, func(s transcript.Session) bool { return !fits(s) }), usedSessions(memory), err
}

// choose may, with takesGroup, return a session that has only the id of a group.
func choose(ctx context.Context, fits func(transcript.Session) bool, takesGroup bool) (none transcript.Session, err error) {
	sessions, used, err := candidates(ctx, fits)
	if len(sessions) == 0 {
		return none, err
	}
	if only := groupID(sessions[0]); only != "" && !slices.ContainsFunc(sessions, func(s transcript.Session) bool { return groupID(s) != only }) {
		used = append(used, use{only, time.Now()})
	}
	for _, last := range used {
		named := slices.DeleteFunc(slices.Clone(sessions), func(s transcript.Session) bool { return s.ID != last.ID && groupID(s) != last.ID })
		here := slices.IndexFunc(named, func(s transcript.Session) bool { return s.Worktree != nil && isHere(s.Cwd) })
		switch {
		case len(named) == 0:
		case len(named) == 1:
			return unlessOvertaken(named[0], last.At, sessions)
		case here >= 0:
			return named[here], nil
		case takesGroup:
			return transcript.Session{ID: last.ID}, nil
		default:
			slices.SortFunc(named, func(a, b transcript.Session) int { return a.Attempt.Number - b.Attempt.Number })
			return pick("There are several attempts:", "session", named)
		}
	}
	if i := slices.IndexFunc(sessions, worksHere); i >= 0 {
		return unlessOvertaken(sessions[i], time.Time{}, sessions)
	}
	return byFolder("session", sessions)
}

// unlessOvertaken returns a session that was the one to choose at some time, or asks if the user has since worked in this
// checkout in an agent's own terminal program. No terminal of threadls's takes such a session up.
func unlessOvertaken(last transcript.Session, at time.Time, sessions []transcript.Session) (transcript.Session, error) {
	later := slices.DeleteFunc(slices.Clone(sessions), func(s transcript.Session) bool {
		isAgentsOwn := s.External || s.File != ""
		return !isAgentsOwn || !s.UpdatedAt.After(at) || !s.UpdatedAt.After(last.UpdatedAt) || !isInThisCheckout(s.Cwd)
	})
	if len(later) == 0 {
		return last, nil
	}
	const most = 4
	return pick("A session in an agent's own terminal is newer than "+text.ShortID(last.ID)+":", "session", append(later[:min(most, len(later))], last))
}

// byFolder chooses among sessions, or what stands for them, of which this terminal has used none.
func byFolder(noun string, sessions []transcript.Session) (transcript.Session, error) {
	if i := slices.IndexFunc(sessions, worksHere); i >= 0 {
		return sessions[i], nil
	}
	if len(sessions) == 1 {
		return sessions[0], nil
	}
	return pick("No "+noun+" works in this very folder. The project has:", noun, sessions)
}

// worksHere leaves out an attempt that is in the user's folder only because it was discarded.
func worksHere(s transcript.Session) bool {
	return isHere(s.Cwd) && (s.Attempt == nil || s.Worktree != nil)
}

func isHere(folder string) bool { return slices.Contains(thisFolder(), folder) }

// isInThisCheckout takes a folder of the project, and is false for one in another of its worktrees.
func isInThisCheckout(folder string) bool {
	return slices.ContainsFunc(thisFolder(), func(here string) bool { return checkoutOf(here) == checkoutOf(folder) })
}

// checkoutOf returns "" outside git.
func checkoutOf(folder string) string {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Lstat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return ""
}

var thisFolder = sync.OnceValue(func() []string {
	dir := ClientOptions().Dir
	resolved, _ := filepath.EvalSymlinks(dir)
	return []string{dir, cmp.Or(resolved, dir)}
})

// pick has no answer that Enter alone gives, since that would be a guess again.
func pick(heading, noun string, sessions []transcript.Session) (none transcript.Session, err error) {
	const most = 9
	unnamed := fmt.Errorf("no %s was chosen; name one with --session, as `threadls list` shows them", noun)
	if !term.IsTerminal(os.Stderr) {
		return none, unnamed
	}
	shown := sessions[:min(most, len(sessions))]
	question := heading + "\n"
	for i, s := range shown {
		question += fmt.Sprintf("  [%d] %s  %s\n      %s · %s · %s · %s\n", i+1, text.ShortID(s.ID), text.Line(s.Title, 60),
			text.Line(s.Agent, 20), term.Status(s), text.Age(s.UpdatedAt), text.Line(Tilde(s.Cwd), 400))
	}
	if len(sessions) > most {
		question += "  and older ones, which `threadls list` shows.\n"
	}
	for {
		answer, _ := Ask(fmt.Sprintf("%sWhich %s? [1-%d, or Enter for none] ", question, noun, len(shown)))
		if answer == "" {
			return none, unnamed
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(shown) {
			NoteSession(shown[n-1].ID)
			return shown[n-1], nil
		}
		question = ""
	}
}
