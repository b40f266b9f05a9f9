//go:build unix

package harness

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// An Object is the params of an ACP message.
type Object = map[string]any

// An ACPClient is an editor that speaks ACP to `threadls acp`, through the protocol's own TypeScript SDK.
// A message that breaks the protocol's schema fails the test.
type ACPClient struct {
	SessionID string // The one that it has opened last.

	world *World
	pid   int
	in    io.WriteCloser
	gone  chan struct{}

	mu       sync.Mutex
	messages []acpMessage // The agent's, in order.
	replies  map[int]ACPReply
	orders   int
	asked    int // How many requests for permission have been awaited.
}

type acpMessage struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// An ACPReply is the outcome of a request.
type ACPReply struct {
	Order  int             `json:"order"`
	Result json.RawMessage `json:"result"`
	Error  struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// String returns the result, or else the error's code and message.
func (r ACPReply) String() string {
	if r.Error.Message != "" {
		return fmt.Sprint(r.Error.Code, " ", r.Error.Message)
	}
	return string(r.Result)
}

// ACPClient starts one, with some arguments for `threadls acp`, and initialises it.
func (w *World) ACPClient(args ...string) *ACPClient {
	w.T.Helper()
	modules := filepath.Dir(filepath.Dir(Need(w.T, "acpx")))
	cmd := w.Command(Need(w.T, "node"), append([]string{filepath.Join(moduleRoot(), "internal", "harness", "acpclient.mjs"), modules, Binary(), "acp"}, args...)...)
	c := &ACPClient{world: w, gone: make(chan struct{}), replies: map[int]ACPReply{}}
	c.in, _ = cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	cmd.Stderr, cmd.Cancel = os.Stderr, c.in.Close
	w.must(cmd.Start())
	c.pid = cmd.Process.Pid
	go func() {
		defer close(c.gone)
		c.read(out)
		_ = cmd.Wait()
	}()
	w.T.Cleanup(func() {
		if c.Quit(); w.T.Failed() {
			w.T.Logf("the ACP client got:\n%s", text.Tail(c.Raw(), 12_000))
		}
	})
	c.Must("initialize", Object{"protocolVersion": 1})
	return c
}

func (c *ACPClient) read(out io.Reader) {
	lines := bufio.NewScanner(out)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		line := jsonx.Peek[struct {
			ACPReply
			Message acpMessage `json:"message"`
			Fault   string     `json:"fault"`
		}](lines.Bytes())
		if line.Fault != "" {
			c.world.T.Errorf("this breaks the schema of ACP: %s", text.Head(lines.Text(), 3000))
		}
		c.mu.Lock()
		if line.Order > 0 {
			c.replies[line.Order] = line.ACPReply
		} else {
			c.messages = append(c.messages, line.Message)
		}
		c.mu.Unlock()
	}
}

// Quit closes the editor.
func (c *ACPClient) Quit() {
	_ = c.in.Close()
	c.world.Receive("threadls acp has left", c.gone)
}

// Kill is kill -9 of the editor, and of its `threadls acp`.
func (c *ACPClient) Kill() {
	c.world.killTree(c.pid)
	c.world.Receive("the ACP client has ended", c.gone)
}

func (c *ACPClient) order(o Object) {
	_, err := c.in.Write(append(jsonx.MustMarshal(o), '\n'))
	c.world.must(err)
}

func (c *ACPClient) until(what string, holds func() bool) {
	c.world.T.Helper()
	c.world.Eventually(what, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return holds()
	})
}

// Send makes a request about the session, and returns a function that waits for the reply.
func (c *ACPClient) Send(method string, params Object) func() ACPReply {
	if _, named := params["sessionId"]; !named && c.SessionID != "" {
		params["sessionId"] = c.SessionID
	}
	c.orders++
	order := c.orders
	c.order(Object{"order": order, "method": method, "params": params})
	return func() (reply ACPReply) {
		c.world.T.Helper()
		c.until("the answer to "+method, func() (ok bool) {
			reply, ok = c.replies[order]
			return ok
		})
		return reply
	}
}

// Must makes a request that must succeed, and returns its result.
func (c *ACPClient) Must(method string, params Object) string {
	c.world.T.Helper()
	reply := c.Send(method, params)()
	if reply.Error.Message != "" {
		c.world.T.Fatalf("%s: %v", method, reply)
	}
	return reply.String()
}

// New opens a new session in the workspace, and returns the result.
func (c *ACPClient) New(servers ...Object) string {
	c.world.T.Helper()
	result := c.Must("session/new", Object{"cwd": c.world.Workspace, "mcpServers": servers})
	c.SessionID = jsonx.Peek[struct {
		SessionID string `json:"sessionId"`
	}]([]byte(result)).SessionID
	return result
}

// Open loads or resumes a session, as the method says.
func (c *ACPClient) Open(method, sessionID string) string {
	c.world.T.Helper()
	c.SessionID = sessionID
	return c.Must(method, Object{"cwd": c.world.Workspace, "mcpServers": []Object{}})
}

// Set sets an option.
func (c *ACPClient) Set(id, value string) ACPReply {
	c.world.T.Helper()
	return c.Send("session/set_config_option", Object{"configId": id, "value": value})()
}

// Prompt sends a text and any further blocks.
func (c *ACPClient) Prompt(words string, more ...Object) func() ACPReply {
	return c.Send("session/prompt", Object{"prompt": append([]Object{{"type": "text", "text": words}}, more...)})
}

// Turn is a prompt that must end its turn. It returns what has been shown meanwhile.
func (c *ACPClient) Turn(words string, more ...Object) string {
	c.world.T.Helper()
	before := len(c.Shown())
	if reply := c.Prompt(words, more...)(); !strings.Contains(reply.String(), "end_turn") {
		c.world.T.Fatalf("%q is answered with %v", words, reply)
	}
	return c.Shown()[before:]
}

// Cancel presses the stop button.
func (c *ACPClient) Cancel() {
	c.order(Object{"method": "session/cancel", "params": Object{"sessionId": c.SessionID}})
}

// Asked waits for the next request for permission. It returns its params, and a function that chooses an option by its id.
func (c *ACPClient) Asked() (params string, choose func(optionID string)) {
	c.world.T.Helper()
	var requests []acpMessage
	c.until("the client is asked for permission", func() bool {
		requests = slices.DeleteFunc(slices.Clone(c.messages), func(m acpMessage) bool { return m.Method != "session/request_permission" })
		return len(requests) > c.asked
	})
	request := requests[c.asked]
	c.asked++
	return string(request.Params), func(optionID string) {
		outcome := Object{"outcome": "selected", "optionId": optionID}
		if optionID == "" {
			outcome = Object{"outcome": "cancelled"}
		}
		c.order(Object{"answers": request.ID, "params": Object{"outcome": outcome}})
	}
}

// Raw returns the agent's requests and notifications, a line each.
func (c *ACPClient) Raw() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var b strings.Builder
	for _, m := range c.messages {
		fmt.Fprintf(&b, "%s %s\n", cmp.Or(m.Method, "(a reply)"), m.Params)
	}
	return b.String()
}

// Shown returns the conversation: each text after "user: ", "agent: " or "thought: ", and a line for each change of a call's status.
func (c *ACPClient) Shown() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var b strings.Builder
	var speaking string
	calls := map[string]string{}
	for _, m := range c.messages {
		u := jsonx.Peek[struct {
			Update struct {
				Type    string          `json:"sessionUpdate"`
				Message string          `json:"messageId"`
				Call    string          `json:"toolCallId"`
				Kind    string          `json:"kind"`
				Title   string          `json:"title"`
				Status  string          `json:"status"`
				Content json.RawMessage `json:"content"`
			} `json:"update"`
		}](m.Params).Update
		if speaker, isText := map[string]string{"user_message_chunk": "user", "agent_message_chunk": "agent", "agent_thought_chunk": "thought"}[u.Type]; isText {
			if speaking != u.Message {
				b.WriteString("\n" + speaker + ": ")
			}
			speaking = u.Message
			b.WriteString(strings.TrimPrefix(jsonx.Peek[map[string]string](u.Content)["text"], "\n\n"))
		} else if u.Call != "" && calls[u.Call] != u.Status {
			calls[u.Call], speaking = u.Status, ""
			fmt.Fprintf(&b, "\n%s %s: %s", u.Status, u.Kind, u.Title)
		}
	}
	return b.String()
}

// AwaitShown waits until the conversation has some words.
func (c *ACPClient) AwaitShown(words string) {
	c.world.T.Helper()
	c.world.Eventually("the client shows "+words, func() bool { return strings.Contains(c.Shown(), words) })
}

// AwaitRaw waits until a message has some words.
func (c *ACPClient) AwaitRaw(words string) {
	c.world.T.Helper()
	c.world.Eventually("the client gets "+words, func() bool { return strings.Contains(c.Raw(), words) })
}
