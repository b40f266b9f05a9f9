package codex

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
)

type object = map[string]any

// A server is an app-server process. It speaks JSON-RPC without the "jsonrpc" member.
type server struct {
	process *proc.Process
	calls   agent.Calls
	version string
	home    string // Its CODEX_HOME, which a wrapper may have changed.
}

type message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error"`
}

// start runs the program and shakes hands. t gets its requests and
// notifications, unless it is nil.
func (s *server) start(ctx context.Context, launch agent.Launch, t *thread) (err error) {
	args := launch.Config.Args
	if !slices.Contains(launch.Config.Command, "app-server") {
		args = append([]string{"app-server"}, args...)
	}
	if s.process, err = proc.Start(launch.Spec(args...)); err != nil {
		return err
	}
	go s.read(t)
	var hello struct {
		UserAgent string `json:"userAgent"` // "threadls/0.177.3 (Debian ..."
		Home      string `json:"codexHome"`
	}
	err = s.call(ctx, "initialize", object{
		"clientInfo":   object{"name": version.Name, "version": version.Current},
		"capabilities": object{"experimentalApi": true}, // For plan mode and background commands.
	}, &hello)
	if err != nil {
		s.process.Stop()
		return err
	}
	s.version, _, _ = strings.Cut(strings.TrimPrefix(hello.UserAgent, version.Name+"/"), " ")
	s.home = hello.Home
	s.process.Send(object{"method": "initialized"})
	return nil
}

func (s *server) read(t *thread) {
	cause := s.process.Read(func(line []byte) { s.handle(t, line) })
	s.calls.End(cause)
	if t != nil {
		t.host.Exited(cause)
	}
}

func (s *server) handle(t *thread, line []byte) {
	switch m := jsonx.Peek[message](line); {
	case m.Method == "" && m.ID != nil:
		var err error
		if m.Error != nil {
			err = errors.New(m.Error.Message)
		}
		s.calls.Reply(jsonx.Peek[int](m.ID), m.Result, err)
	case t != nil:
		t.receive(m, line)
	}
}

func (s *server) call(ctx context.Context, method string, params object, result any) error {
	return s.calls.Do(ctx, result, func(id int) { s.process.Send(object{"id": id, "method": method, "params": params}) })
}

func (s *server) respond(id json.RawMessage, result object) {
	s.process.Send(object{"id": id, "result": result})
}
