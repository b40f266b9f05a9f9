package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

const defaultSeconds, maxSeconds = 120, 3600

type runCommand struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_seconds"`
}

func (a *runCommand) describe(w workspace, call *transcript.ToolStarted) error {
	call.Title, call.Command, call.Cwd = "Run "+text.Line(a.Command, 200), a.Command, w.launch.Cwd
	if strings.TrimSpace(a.Command) == "" {
		return errors.New("the command is empty")
	}
	if a.Seconds < 0 || a.Seconds > maxSeconds {
		return fmt.Errorf("timeout_seconds must be between 0 and %d", maxSeconds)
	}
	return nil
}

func (a *runCommand) run(ctx context.Context, w workspace, call transcript.ToolStarted) transcript.ToolCompleted {
	limit := time.Duration(cmp.Or(a.Seconds, defaultSeconds) * float64(time.Second))
	timed, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it was stopped at its time limit of %v", limit))
	defer cancel()
	l := w.launch
	spec := proc.Spec{Argv: slices.Concat(l.Wrapper, []string{shell(l), "-c", a.Command}), Dir: l.Cwd, Env: l.Env, Owner: l.Owner}
	output, err := proc.Stream(timed, spec, w.maxOutput-noteRoom, &liveOutput{host: w.host, callID: call.CallID})
	result := transcript.ToolCompleted{Status: transcript.ToolError, Output: text.Uncoloured(output)}
	switch exit, exited := errors.AsType[*exec.ExitError](err); {
	case err == nil:
		result.Status, result.ExitCode = transcript.ToolOK, new(0)
	case ctx.Err() != nil:
		result.Status = transcript.ToolInterrupted
	case exited && exit.Exited():
		result.ExitCode = new(exit.ExitCode())
	default:
		result.Output += "[" + err.Error() + "]"
	}
	return result
}

// shell is never another kind, even on Windows: the rules read commands as these do.
// What a wrapper leads into may have no bash.
func shell(l agent.Launch) string {
	if _, err := l.Env.LookPath(l.Cwd, "bash"); err == nil && len(l.Wrapper) == 0 {
		return "bash"
	}
	return "sh"
}

// liveOutput shows a command's output as it comes, in whole characters.
type liveOutput struct {
	host   agent.Host
	callID string
	held   []byte
}

func (o *liveOutput) Write(p []byte) (int, error) {
	o.held = append(o.held, p...)
	whole := len(o.held)
	for i := max(0, whole-utf8.UTFMax+1); i < whole; i++ {
		if !utf8.FullRune(o.held[i:]) {
			whole = i
		}
	}
	o.host.Stream("", o.callID, transcript.DeltaToolOutput, strings.ToValidUTF8(text.Uncoloured(string(o.held[:whole])), "?"))
	o.held = append(o.held[:0], o.held[whole:]...)
	return len(p), nil
}
