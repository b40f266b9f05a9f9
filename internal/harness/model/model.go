// Package model is a scripted model on loopback, for testing real agents. It
// speaks the APIs of OpenAI, Anthropic and Google, and rejects the
// histories that the real services are known to reject.
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
)

type object = map[string]any

// A Reply is what the model does with one request.
type Reply []Step

// A Step is one part of a reply. The functions in script.go make them.
type Step struct {
	text, thinking  string
	plan            string
	codex, claude   *Tool
	others          map[string]Tool // By agent, or under "" for any.
	hold            *Hold
	cut             bool
	pace            time.Duration
	status          int
	kind, complaint string
	window          *window
	headless        bool
}

// A Tool is a call in one agent's terms.
type Tool struct {
	Name      string
	Namespace string
	Args      any // For Codex, a string makes it a custom tool call.
}

// A Request is one that an agent's loop made.
type Request struct {
	Body   string
	Header http.Header
}

// A Server is the model.
type Server struct {
	URL string
	t   testing.TB

	mu       sync.Mutex
	main     []Reply
	subagent []Reply
	always   Reply
	title    string
	rejects  func(Request) bool
	decides  func(Request) Reply
	capacity int
	requests []Request
}

// Start serves until the test ends. A request for which nothing is scripted gets "ok".
func Start(t testing.TB) *Server {
	s := &Server{t: t, always: Reply{Say("ok")}, title: "A title"}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Script adds replies, each of which is used once.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.main = append(s.main, replies...)
}

// ScriptSubagent is Script for the subagent that [Delegate] starts.
func (s *Server) ScriptSubagent(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subagent = append(s.subagent, replies...)
}

// Entitle sets the title that Claude Code gets for a conversation.
func (s *Server) Entitle(title string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.title = title
}

func (s *Server) titleReply() Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Reply{Say(fmt.Sprintf(`{"title":%q}`, s.title))}
}

// Always sets the reply for when the script has run out.
func (s *Server) Always(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.always = steps
}

// Improvise has decide answer every request, in place of the script. Requests are then not kept.
func (s *Server) Improvise(decide func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.decides = decide
}

// RejectIf answers every request for which rejects holds with [Reject], without using up the script.
func (s *Server) RejectIf(rejects func(Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rejects = rejects
}

// Holds has the model complain of its context length at every request of more bytes, without using up the script.
func (s *Server) Holds(bytes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = bytes
}

// Requests returns those of the main agent, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the main agent's latest request.
func (s *Server) Last() Request {
	s.t.Helper()
	requests := s.Requests()
	if len(requests) == 0 {
		s.t.Fatal("the model has had no request")
	}
	return requests[len(requests)-1]
}

func (s *Server) next(r Request, subagent bool) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decides != nil {
		return s.decides(r)
	}
	script := &s.subagent
	if !subagent {
		script, s.requests = &s.main, append(s.requests, r)
	}
	if s.rejects != nil && s.rejects(r) {
		return Reply{Reject("the history is not accepted")}
	}
	if s.capacity > 0 && len(r.Body) > s.capacity {
		return Reply{Reject("This exceeds the model's maximum context length")}
	}
	if len(*script) == 0 {
		return s.always
	}
	reply := (*script)[0]
	*script = (*script)[1:]
	return reply
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	x := exchange{w, r, Request{string(body), r.Header}}
	switch {
	case r.Method == http.MethodPost && x.refusedByService():
	case strings.HasSuffix(r.URL.Path, "/responses"):
		s.responses(x)
	case strings.HasSuffix(r.URL.Path, "/count_tokens"):
		x.json(http.StatusOK, object{"input_tokens": 100})
	case strings.HasSuffix(r.URL.Path, "/messages"):
		s.messages(x)
	case strings.HasSuffix(r.URL.Path, "/chat/completions"): // Each agent has a path of its own.
		s.chat(x, strings.Split(r.URL.Path, "/")[1])
	case strings.HasSuffix(r.URL.Path, "/builtin/v1/models"):
		x.json(http.StatusOK, object{"data": []object{{"id": "scripted"}, {"id": "other"}}})
	case strings.HasSuffix(r.URL.Path, ":streamGenerateContent"):
		s.gemini(x)
	case strings.HasSuffix(r.URL.Path, ":generateContent"):
		x.aside()
	case strings.HasSuffix(r.URL.Path, ":countTokens"):
		x.json(http.StatusOK, object{"totalTokens": 100})
	default:
		http.NotFound(w, r)
	}
}

type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	request Request
}

func (x exchange) json(status int, v any) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	_, _ = x.w.Write(jsonx.MustMarshal(v))
}

func (x exchange) event(kind string, data object) {
	data["type"] = kind
	x.w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(x.w, "event: %s\ndata: %s\n\n", kind, jsonx.MustMarshal(data))
	_ = http.NewResponseController(x.w).Flush()
}

// refused answers with an error if the history is invalid, which fails the test, or if the script says so.
func (s *Server) refused(x exchange, violation error, reply Reply) bool {
	step := Reject(fmt.Sprint(violation))
	if violation != nil {
		s.t.Errorf("the model rejects this history: %v", violation)
	} else {
		step = reply[0]
	}
	complaint := object{"type": step.kind, "message": step.complaint, "code": step.code(x)}
	if w := step.window; w != nil {
		if complaint["resets_at"] = w.resetsAt.Unix(); !step.headless {
			w.report(x.w.Header())
		}
		if step.status != 0 && strings.HasSuffix(x.r.URL.Path, "/chat/completions") {
			x.w.Header().Set("Retry-After", w.resetsAt.UTC().Format(http.TimeFormat))
		}
	}
	if step.status == 0 {
		return false
	}
	x.pause(step)
	if step.kind == "insufficient_quota" && strings.HasSuffix(x.r.URL.Path, "/messages") {
		step.status, complaint["type"] = http.StatusBadRequest, "invalid_request_error"
	}
	x.json(step.status, object{"type": "error", "error": complaint})
	return true
}

// pause applies a step's Hold and Cut.
func (x exchange) pause(step Step) {
	if step.hold != nil {
		step.hold.reach()
		select {
		case <-step.hold.released:
		case <-x.r.Context().Done():
			panic(http.ErrAbortHandler)
		}
	}
	if step.cut {
		panic(http.ErrAbortHandler)
	}
}

var serial atomic.Int64

func newID(prefix string) string { return fmt.Sprintf("%s_%d", prefix, serial.Add(1)) }

// words yields a message in the pieces in which it is streamed.
func (s Step) words() iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.SplitAfterSeq(s.text+s.thinking, " ") {
			if time.Sleep(s.pace); !yield(word) {
				return
			}
		}
	}
}

func isObject(data json.RawMessage) bool { return len(data) > 0 && data[0] == '{' }

// code is a number only for Google.
func (s Step) code(x exchange) any {
	if strings.Contains(x.r.URL.Path, ":stream") {
		return s.status
	}
	return nil
}

func (s Step) toolOf(agent string) (Tool, bool) {
	tool, ok := s.others[agent]
	if !ok {
		tool, ok = s.others[""]
	}
	return tool, ok
}
