package pi

import (
	"bytes"
	"context"
	_ "embed" // For the extension.
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
)

//go:embed extension.ts
var extension []byte

// extensionName names the extension's flag, its status and its dialogs.
const extensionName = "threadls"

type object = map[string]any

// A process is Pi in RPC mode, with our extension.
type process struct {
	*proc.Process
	calls   agent.Calls
	version atomic.Pointer[string] // Set once the extension runs.
}

// state is the reply to get_state.
type state struct {
	Model         model  `json:"model"`
	ThinkingLevel string `json:"thinkingLevel"`
	SessionID     string `json:"sessionId"`
	SessionFile   string `json:"sessionFile"`
}

// start runs Pi, and fails unless the extension is in place. conv gets its output, unless it is nil.
func (p *process) start(ctx context.Context, launch agent.Launch, instructions string, args []string, conv *conversation) (s state, err error) {
	dir, err := os.MkdirTemp("", "threadls-pi-")
	if err != nil {
		return s, err
	}
	defer os.RemoveAll(dir)
	if conv == nil { // It is only asked a question.
		launch.Servers = nil
	}
	// The options are no argument, which any user could read, and whose length is limited.
	path, optionsPath := filepath.Join(dir, "threadls.ts"), filepath.Join(dir, "options.json")
	options := jsonx.MustMarshal(object{"instructions": instructions, "distrusted": distrusted(launch), "servers": serverEntries(launch.Servers)})
	if err := errors.Join(os.WriteFile(path, extension, 0o600), os.WriteFile(optionsPath, options, 0o600)); err != nil {
		return s, err
	}
	ours := []string{"--mode", "rpc", "--extension", path, "--" + extensionName + "=" + optionsPath}
	if p.Process, err = proc.Start(launch.Spec(slices.Concat(ours, trustArgs(launch), launch.Config.Args, args)...)); err != nil {
		return s, err
	}
	go p.read(conv)
	if err = p.call(ctx, "get_state", object{}, &s); err == nil && p.version.Load() == nil {
		err = errors.New("it did not load the extension through which threadls approves its calls")
	}
	if err != nil {
		p.Stop()
	} else if s.SessionFile != "" { // A sessionDir may be relative.
		s.SessionFile = launch.Env.Expand(launch.Cwd, s.SessionFile)
	}
	return s, err
}

func (p *process) read(conv *conversation) {
	cause := p.Read(func(line []byte) { p.handle(conv, line) })
	p.calls.End(cause)
	if conv != nil {
		conv.host.Exited(cause)
	}
}

func (p *process) handle(conv *conversation, line []byte) {
	event := tape.Parse(line)
	if conv != nil { // Before a caller learns of a response, and acts on it.
		conv.receive(event, line)
	}
	switch kind := event.Get("type"); {
	case kind.Is("response"):
		var err error
		if !event.Get("success").Bool() {
			err = errors.New(event.Get("error").Str())
		}
		id, _ := strconv.Atoi(event.Get("id").Str())
		p.calls.Reply(id, bytes.Clone(event.Get("data").Raw()), err)
	case kind.Is("extension_ui_request") && event.Get("statusKey").Is(extensionName):
		p.version.Store(new(event.Get("statusText").Str()))
	}
}

// call sends a command, and decodes the data of its response into result, if that is not nil.
func (p *process) call(ctx context.Context, command string, args object, result any) error {
	return p.calls.Do(ctx, result, func(id int) {
		args["type"], args["id"] = command, strconv.Itoa(id)
		p.Send(args)
	})
}
