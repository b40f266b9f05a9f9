// Package proc launches every program that the daemon runs: agents, hooks,
// gates, MCP servers and git. It also ends everything that they started.
//
// Agents run each command in a session of its own, so a process group does not
// contain them. Instead every launch has a tag in its environment, which its
// descendants inherit, and ending a launch ends whatever carries the tag. On
// Windows a job object does the same.
package proc

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// grace is how long a process has to save its state after it is asked to end.
const grace = 2 * time.Second

// Spec says what to run.
type Spec struct {
	Argv  []string
	Dir   string
	Env   environ.Env
	Owner string // Begins the tag, so that [Sweep] can find what a dead daemon left.

	childless bool // It leaves nothing running, so its end needs no search of all processes.
}

// A Process exchanges lines of JSON over its standard input and output.
type Process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	stderr tail
	family *family       // Nil if it is childless.
	exited chan struct{} // The process and all that it started have ended.
	outbox outbox
}

// Start runs a program. The caller must then call Read.
func Start(spec Spec) (*Process, error) {
	p, err := start(spec, false)
	if err == nil {
		p.outbox.ready = make(chan struct{}, 1)
		go p.outbox.deliver(p.stdin, p.exited)
	}
	return p, err
}

// start is the one place where a process is made. If merged is set, its errors go to its output.
func start(spec Spec, merged bool) (*Process, error) {
	if _, err := os.Stat(spec.Dir); errors.Is(err, fs.ErrNotExist) && spec.Dir != "" { // The system would blame the program.
		return nil, fmt.Errorf("the folder %s does not exist", spec.Dir)
	}
	argv, err := spec.Env.Command(spec.Dir, spec.Argv)
	if err != nil {
		return nil, err
	}
	tag := spec.Owner + "/" + uuid.NewString()
	p := &Process{cmd: exec.Command(argv[0], argv[1:]...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = spec.Dir, spec.Env.Without(environ.Servers).With("PWD", spec.Dir).With(environ.AgentTag, tag)
	p.cmd.Stderr, p.cmd.SysProcAttr = &p.stderr, attributes()
	p.cmd.WaitDelay = 100 * time.Millisecond // A child may hold stderr open.
	if p.stdin, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	// Not StdoutPipe, which Wait closes before the last lines are read.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	p.stdout, p.cmd.Stdout = stdout, childEnd
	if merged {
		p.cmd.Stderr = childEnd
	}
	started := make(chan error)
	go p.supervise(tag, spec.childless, started)
	if err := <-started; err != nil {
		_ = stdout.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) supervise(tag string, childless bool, started chan<- error) {
	// The signal for a parent's death is tied to the thread that forked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	launches.Store(tag, nil)
	defer launches.Delete(tag)
	if err := p.cmd.Start(); err != nil {
		started <- err
		return
	}
	launches.Store(tag, p.cmd.Process.Pid)
	if !childless {
		p.family = adopt(p.cmd.Process, tag)
	}
	started <- nil
	_ = p.cmd.Wait() // Read reports the exit status.
	if !childless {
		p.family.kill()
		_ = p.stdout.SetReadDeadline(time.Now().Add(grace)) // In case a writer escaped.
	}
	close(p.exited)
}

// Read passes each line of output to handle, until the process has ended. It
// returns why it ended, which is never nil. A line is valid only during the call.
func (p *Process) Read(handle func(line []byte)) (cause error) {
	defer p.stdout.Close()
	defer func() { // A line that breaks an adapter costs one agent, not every session.
		if bug := recover(); bug != nil {
			p.Stop()
			cause = fmt.Errorf("threadls stopped it, after a bug of its own: %v", bug)
		}
	}()
	lines := jsonx.NewLines(p.stdout, 64<<10)
	for {
		line, err := lines.Next()
		if err == nil {
			handle(line)
			continue
		}
		if errors.Is(err, jsonx.ErrLineTooLong) {
			p.Stop()
			return err
		}
		select { // Its own exit status says more than that of our signal.
		case <-p.exited:
		case <-time.After(grace):
			p.Stop()
		}
		if said := p.stderr.lastWords(); said != "" && p.cmd.ProcessState.Exited() {
			return fmt.Errorf("%s: %s", p.cmd.ProcessState, said)
		}
		return errors.New(p.cmd.ProcessState.String())
	}
}

// Send writes v as a line. It never blocks, so it may be called with locks held.
func (p *Process) Send(v any) { p.outbox.add(append(jsonx.MustMarshal(v), '\n')) }

// Finish is [Process.Stop] for a program that leaves at the end of its input, and may still be saving its state.
func (p *Process) Finish() {
	p.family.remember()
	_ = p.stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(grace):
		p.Stop()
	}
}

// Stop ends the process and all that it started, and waits for that.
func (p *Process) Stop() {
	select {
	case <-p.exited:
		return
	default:
	}
	if p.family != nil {
		p.family.terminate()
		select {
		case <-p.exited:
			return
		case <-time.After(grace):
		}
	}
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// outbox queues lines for a process that may not be reading. Each is a request
// that a caller waits on, or an answer to one, so the queue stays short.
type outbox struct {
	mu    sync.Mutex
	lines [][]byte
	ready chan struct{}
}

func (o *outbox) add(line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lines = append(o.lines, line)
	select {
	case o.ready <- struct{}{}:
	default:
	}
}

func (o *outbox) deliver(w io.Writer, exited <-chan struct{}) {
	for {
		select {
		case <-exited:
			return
		case <-o.ready:
		}
		o.mu.Lock()
		lines := o.lines
		o.lines = nil
		o.mu.Unlock()
		for _, line := range lines {
			_, _ = w.Write(line) // Read reports a process that is gone.
		}
	}
}

// tail keeps the end of a process's diagnostics.
type tail struct {
	mu   sync.Mutex
	text string
	at   time.Time
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.at) > grace {
		t.text = ""
	}
	t.text, t.at = text.Tail(t.text+string(p), 600), time.Now()
	return len(p), nil
}

// lastWords leaves out earlier complaints, which are not why the process ended.
func (t *tail) lastWords() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.at) > 2*grace {
		return ""
	}
	return text.Line(t.text, 600)
}
