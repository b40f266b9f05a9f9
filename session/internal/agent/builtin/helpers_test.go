package builtin

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

const testKey = "dummy-key-of-the-tests"

type object = map[string]any

// A rig is the agent between a session that allows all it is asked, and a scripted endpoint with no socket.
type rig struct {
	agent.Host
	*testing.T
	c       *conversation
	dir     string
	unsaved map[string]string
	denied  string // The base name of a file that a rule denies.
	asked   func(agent.Request)
	ended   chan transcript.TurnCompleted

	mu       sync.Mutex
	events   []transcript.Payload
	live     []string
	script   []reply
	requests []chatRequest
}

type chatRequest struct {
	Messages []chatMessage `json:"messages"`
}

type chatMessage struct {
	Content   string `json:"content"`
	ToolCalls []struct {
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

// A reply is an HTTP response. With no status, the connection fails.
type reply struct {
	status           int
	retryAfter, body string
}

var silence = reply{body: "never comes"}

func newRig(t *testing.T, changes ...func(*agent.Launch)) *rig {
	r := &rig{T: t, dir: t.TempDir(), unsaved: map[string]string{}, asked: func(agent.Request) {}, ended: make(chan transcript.TurnCompleted, 1)}
	launch := agent.Launch{
		Config: config.Agent{BaseURL: "http://127.0.0.1/v1", APIKeyEnv: "KEY", Model: "scripted"},
		Cwd:    r.dir, ProjectDirs: []string{r.dir, r.dir}, Owner: "builtin-test",
		Env: environ.Env{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KEY=" + testKey, "ALIAS=" + testKey},
	}
	for _, change := range changes {
		change(&launch)
	}
	opened, err := Driver{}.Open(t.Context(), launch, agent.Options{}, r)
	r.must(err)
	t.Cleanup(opened.Close)
	r.c = opened.(*conversation)
	r.c.endpoint.HTTP.Transport = r
	return r
}

func (r *rig) RoundTrip(request *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, jsonx.Peek[chatRequest](body))
	next := says("ok")
	if len(r.script) > 0 {
		next, r.script = r.script[0], r.script[1:]
	}
	if next == silence {
		<-request.Context().Done()
	}
	if next.status == 0 {
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: next.status, Header: http.Header{"Retry-After": {next.retryAfter}}, Body: io.NopCloser(strings.NewReader(next.body))}, nil
}

// streams sends deltas, and no end.
func streams(deltas ...object) reply {
	var body string
	for _, delta := range deltas {
		body += fmt.Sprintf("data: %s\n\n", jsonx.MustMarshal(object{"choices": []object{{"delta": delta}}}))
	}
	return reply{status: http.StatusOK, body: body}
}

func (r reply) then(data string) reply {
	r.body += "data: " + data + "\n\n"
	return r
}

func (r reply) finished() reply {
	return r.then(`{"choices":[{"finish_reason":"stop"}]}`).then("[DONE]")
}

func says(text string) reply { return streams(object{"content": text}).finished() }

func callDelta(id, name, arguments string) object {
	return object{"tool_calls": []object{{"id": id, "function": object{"name": name, "arguments": arguments}}}}
}

func calls(name, arguments string) reply {
	return streams(callDelta("same", name, arguments)).finished()
}

func (r *rig) Emit(_ string, p transcript.Payload) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, p)
}

func (r *rig) Stream(_, _ string, _ transcript.DeltaKind, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = append(r.live, text)
}

func (r *rig) EndTurn(_ string, status transcript.TurnStatus, failure *transcript.Failure) {
	r.ended <- transcript.TurnCompleted{Status: status, Error: failure}
}

func (*rig) UseModel(string) {}

func (*rig) ReportWindows([]transcript.Window) {}

func (r *rig) Exited(cause error) { panic(cause) }

func (r *rig) Claim(_ string, call transcript.ToolStarted) (bool, error) {
	if r.Emit("", call); r.Forbidden()(call) {
		return false, errors.New("denied by a rule")
	}
	return true, nil
}

func (r *rig) Forbidden() func(transcript.ToolStarted) bool {
	return func(call transcript.ToolStarted) bool {
		return slices.ContainsFunc(call.Locations, func(l transcript.Location) bool { return filepath.Base(l.Path) == r.denied })
	}
}

func (r *rig) Ask(request agent.Request, reply func(agent.Reply)) func() {
	r.asked(request)
	go reply(agent.Reply{Allow: true})
	return func() {}
}

func (r *rig) Unsaved(path string) (string, bool) {
	text, ok := r.unsaved[filepath.Base(path)]
	return text, ok
}

func (*rig) Diagnostics() []string { return []string{"a.go:3: undefined: x", ".env:1: bad secret"} }

func (r *rig) prompt(script ...reply) {
	r.script = script
	r.must(r.c.Prompt(r.Context(), agent.Prompt{Text: "Work"}))
}

func (r *rig) turn(script ...reply) transcript.TurnCompleted {
	r.prompt(script...)
	return <-r.ended
}

// use has the model make one call, and returns what it is told.
func (r *rig) use(name, arguments string) string {
	r.Helper()
	equal(r.T, "the turn", r.turn(calls(name, arguments)), transcript.TurnCompleted{Status: transcript.TurnDone})
	sent := r.sent()
	return sent[len(sent)-1].Content
}

// sent returns the messages of the latest request.
func (r *rig) sent() []chatMessage { return r.requests[len(r.requests)-1].Messages }

func all[P transcript.Payload](r *rig) (found []P) {
	for _, e := range r.events {
		if p, ok := e.(P); ok {
			found = append(found, p)
		}
	}
	return found
}

func (r *rig) must(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *rig) write(name, content string) {
	r.must(os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o700))
	r.must(os.WriteFile(filepath.Join(r.dir, name), []byte(content), 0o600))
}

func (r *rig) read(name string) string {
	content, err := os.ReadFile(filepath.Join(r.dir, name))
	r.must(err)
	return string(content)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, s string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(s, word) {
			t.Errorf("%q lacks %q", s, word)
		}
	}
}
