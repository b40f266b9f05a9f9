//go:build unix

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A Screen is a full-screen program under tmux, which tells what a user would see.
type Screen struct {
	world  *World
	socket string
}

// Screen runs a pinned editor in the workspace, with threadls on its PATH.
func (w *World) Screen(columns, rows int, program string, args ...string) *Screen {
	w.T.Helper()
	w.skipOffers()
	return w.screen(columns, rows, Need(w.T, program), args...)
}

// Shell runs a line in a shell, likewise. The shell's prompt is "ready".
func (w *World) Shell(columns, rows int, line string) *Screen {
	w.T.Helper()
	w.skipOffers()
	s := w.screen(columns, rows, "PS1=ready ", "sh")
	s.Expect("ready")
	s.Enter(line)
	return s
}

func (w *World) screen(columns, rows int, program string, args ...string) *Screen {
	w.T.Helper()
	if !w.Exists("~/bin/threadls") {
		w.must(os.Symlink(Binary(), w.Path("~/bin/threadls")))
	}
	dir, err := os.MkdirTemp(w.Home, "")
	w.must(err)
	s := &Screen{w, filepath.Join(dir, "tmux")}
	w.Write("~/tmux.conf", "set -g status off\nset -s escape-time 0\nset -s set-clipboard on\nset -g default-terminal xterm-256color\nset-environment -g COLORTERM truecolor\n")
	s.tmux(append([]string{"-f", w.Path("~/tmux.conf"), "new-session", "-d", "-x", fmt.Sprint(columns), "-y", fmt.Sprint(rows), "env", program}, args...)...)
	w.T.Cleanup(func() {
		if w.T.Failed() {
			w.T.Logf("%s showed:\n%s", program, s.Text())
		}
		var server, pane int
		_, _ = fmt.Sscan(s.tmux("display-message", "-p", "#{pid} #{pane_pid}"), &server, &pane)
		ending := []int{server, pane}
		for _, p := range w.Processes() { // Once it is dead, its children no longer name it.
			if p.Parent == pane {
				ending = append(ending, p.PID)
			}
		}
		if pane != 0 {
			_ = syscall.Kill(-pane, syscall.SIGKILL)
		}
		s.tmux("kill-server")
		w.Eventually(program+" has ended", func() bool {
			return !slices.ContainsFunc(w.Processes(), func(p Process) bool { return slices.Contains(ending, p.PID) })
		})
	})
	return s
}

func (s *Screen) tmux(args ...string) string {
	cmd := exec.Command(Need(s.world.T, "tmux"), append([]string{"-u", "-S", s.socket}, args...)...)
	cmd.Dir, cmd.Env = s.world.Workspace, s.world.Env
	out, _ := cmd.CombinedOutput() // What is wrong shows in place of the screen.
	return string(out)
}

// Text returns what is on the screen.
func (s *Screen) Text() string { return s.tmux("capture-pane", "-p") }

// escapeKey cannot be misread. A busy program takes the usual byte and the next key together for Alt and that key.
const escapeKey = "\x1b[27u"

// Keys presses keys, named as tmux names them.
func (s *Screen) Keys(keys ...string) {
	for _, key := range keys {
		if key == "Escape" {
			s.Type(escapeKey)
		} else {
			s.tmux("send-keys", key)
		}
	}
}

// Type types text.
func (s *Screen) Type(text string) { s.tmux("send-keys", "-l", "--", text) }

// Enter types a line.
func (s *Screen) Enter(line string) {
	s.Type(line)
	s.Keys("Enter")
}

// Paste pastes text, as a terminal does.
func (s *Screen) Paste(text string) {
	s.world.Write("~/pasted", text)
	s.tmux("load-buffer", s.world.Path("~/pasted"), ";", "paste-buffer", "-p", "-d")
}

// Copied returns what the program has last put on the clipboard.
func (s *Screen) Copied() string { return s.tmux("show-buffer") }

// Resize changes the size of the window.
func (s *Screen) Resize(columns, rows int) {
	s.tmux("resize-window", "-x", fmt.Sprint(columns), "-y", fmt.Sprint(rows))
}

// State returns what tmux knows by a format, such as "#{pane_title}".
func (s *Screen) State(format string) string {
	return strings.TrimSpace(s.tmux("display-message", "-p", format))
}

// ProgramPID returns the id of the process that a [World.Shell] is waiting for.
func (s *Screen) ProgramPID() (pid int) {
	s.world.T.Helper()
	_, err := fmt.Sscan(s.world.Read(fmt.Sprintf("/proc/%s/task/%[1]s/children", s.State("#{pane_pid}"))), &pid)
	s.world.must(err)
	return pid
}

// Styled returns what is on the screen, with the sequences that style it.
func (s *Screen) Styled() string { return s.tmux("capture-pane", "-epN") }

// typedCommand matches an editor's command line, which shows a command's words before it has had any effect.
var typedCommand = regexp.MustCompile(`(?m)^:.*`)

func (s *Screen) shows(words []string) bool {
	return inOrder(typedCommand.ReplaceAllString(s.Text(), ""), words)
}

// Expect waits until the screen shows the words, in that order, outside the command line.
func (s *Screen) Expect(words ...string) {
	s.world.T.Helper()
	s.world.Eventually(fmt.Sprintf("the screen shows %q", words), func() bool { return s.shows(words) })
}

// Retry presses a key again and again, until the screen shows the words in that order.
// The last press may take effect later, so the key must be harmless then.
func (s *Screen) Retry(key string, words ...string) {
	s.world.T.Helper()
	var pressed time.Time
	s.world.Eventually(fmt.Sprintf("the screen shows %q", words), func() bool {
		shown := s.shows(words)
		if !shown && time.Since(pressed) > 500*time.Millisecond {
			s.Keys(key)
			pressed = time.Now()
		}
		return shown
	})
}

// ExpectGone waits until the screen no longer shows some words.
func (s *Screen) ExpectGone(words string) {
	s.world.T.Helper()
	s.world.Eventually(fmt.Sprintf("%q has left the screen", words), func() bool { return !strings.Contains(s.Text(), words) })
}

// Photograph saves the screen with its colours, if THREADLS_TEST_SCREENS names a folder.
func (s *Screen) Photograph(name string) {
	if dir := os.Getenv("THREADLS_TEST_SCREENS"); dir != "" {
		s.world.must(os.WriteFile(filepath.Join(dir, name+".ansi"), []byte(s.Styled()), 0o600))
	}
}
