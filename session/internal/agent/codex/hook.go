package codex

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/self"
	"github.com/threadls/threadls/session/internal/agent"
)

// In its sandbox Codex runs commands and patches without asking. The one policy
// that does ask runs a blocked command a second time, outside. So Codex keeps
// its usual policy, and a hook of ours makes each call wait. The hook is
// `threadls daemon hook`, which passes its input to a hookServer.

// hookInput is what Codex gives a hook.
type hookInput struct {
	Event       string          `json:"hook_event_name"`
	CallID      string          `json:"tool_use_id"`
	OuterCallID string          `json:"parent_tool_use_id"` // Of the command in which Codex has found this patch.
	Tool        string          `json:"tool_name"`
	Input       json.RawMessage `json:"tool_input"`
	Output      json.RawMessage `json:"tool_response"`
	Cwd         string          `json:"cwd"` // The call's own.
	Rollout     string          `json:"transcript_path"`
	ReviewOnly  bool            `json:"review_only"` // Nothing is going to run.
}

// A hookServer takes the calls of our hook in one launch. It listens on
// loopback, since a command could replace a socket in any folder that it may write to.
type hookServer struct {
	url     string // Its path is a secret.
	command string
	close   func() error
}

// serveHook passes each call to decide, which returns the hook's output, or why the call must not run.
func serveHook(launch agent.Launch, decide func(context.Context, hookInput) (object, error)) (*hookServer, error) {
	command, err := hookCommand(launch)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	secret := "/" + rand.Text()
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(secret)) != 1 {
			http.NotFound(w, r)
			return
		}
		body, err := io.ReadAll(r.Body)
		var output object
		if err == nil {
			output, err = decide(r.Context(), jsonx.Peek[hookInput](body))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
		} else if output != nil {
			_, _ = w.Write(jsonx.MustMarshal(output)) // If the hook has gone, Codex blocks the call.
		}
	})}
	go func() { _ = server.Serve(listener) }() // Likewise.
	return &hookServer{"http://" + listener.Addr().String() + secret, command, server.Close}, nil
}

// hookCommand is fixed for as long as Codex runs. So it falls back on the store's link, should an upgrade remove the program.
func hookCommand(launch agent.Launch) (string, error) {
	program, err := self.Find(launch.Store, launch.Env)
	if err != nil {
		return "", err
	}
	if runtime.GOOS == "windows" { // This means the same to PowerShell and to cmd.
		return `cmd /c "` + program + `" daemon hook`, nil
	}
	command := `exec /bin/sh -c 'for p; do [ -x "$p" ] && break; done; exec "$p" daemon hook' sh`
	for _, path := range []string{program, self.Link(launch.Store)} {
		word, err := syntax.Quote(path, syntax.LangPOSIX)
		if err != nil {
			return "", err
		}
		command += " " + word
	}
	return command, nil
}

// install returns a launch that has our hook.
func (h *hookServer) install(launch agent.Launch) agent.Launch {
	const week = 7 * 24 * 60 * 60 // It waits for the user.
	command := jsonx.MustMarshal(h.command)
	launch.Env = launch.Env.With(environ.HookURL, h.url)
	launch.Config.Args = append(slices.Clip(launch.Config.Args),
		"-c", fmt.Sprintf(`hooks.PreToolUse=[{hooks=[{type="command",command=%s,timeout=%d,onFailure="block"}]}]`, command, week),
		"-c", fmt.Sprintf(`hooks.PostToolUse=[{matcher="^Bash$",hooks=[{type="command",command=%s}]}]`, command))
	return launch
}

var errNoHooks = errors.New("it does not load the hook through which threadls decides its calls. Its features.hooks must be on, and an administrator must allow hooks that are not managed")

// trust returns the settings under which Codex runs our hook, with nothing written to the user's own.
func (h *hookServer) trust(ctx context.Context, s *server, cwd string) (object, error) {
	var reply struct {
		Data []struct {
			Hooks []struct {
				Key     string `json:"key"`
				Command string `json:"command"`
				Source  string `json:"source"`
				Hash    string `json:"currentHash"`
			} `json:"hooks"`
		} `json:"data"`
	}
	err := s.call(ctx, "hooks/list", object{"cwds": []string{cwd}}, &reply)
	state := object{}
	for _, folder := range reply.Data {
		for _, hook := range folder.Hooks {
			if hook.Source == "sessionFlags" && hook.Command == h.command {
				state[hook.Key] = object{"trusted_hash": hook.Hash, "enabled": true}
			}
		}
	}
	if len(state) == 0 {
		return nil, cmp.Or(err, errNoHooks)
	}
	return object{"hooks.state": state, "shell_environment_policy.set." + environ.HookURL: ""}, nil
}
