//go:build unix

package integration

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// A raw is a connection on which a test writes bytes of its own.
type raw struct {
	t      testing.TB
	server *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
}

func startRaw(w *h.World) *raw {
	cmd := w.Command(h.Binary(), "serve", "--stdio")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.T.Fatal(err)
	}
	w.T.Cleanup(func() { _ = cmd.Wait() }) // The end of the test has killed it.
	return &raw{w.T, cmd, in, bufio.NewReader(out)}
}

func (r *raw) send(body string) { fmt.Fprintf(r.in, "Content-Length: %d\r\n\r\n%s", len(body), body) }

func (r *raw) read() string {
	r.t.Helper()
	var size int
	if _, err := fmt.Fscanf(r.out, "Content-Length: %d\r\n\r\n", &size); err != nil {
		r.t.Fatalf("no header: %v", err)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r.out, body); err != nil {
		r.t.Fatal(err)
	}
	return string(body)
}

// call returns the next message that is not a change of status.
func (r *raw) call(id int, method, params string) string {
	r.t.Helper()
	r.send(fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`, id, method, params))
	for {
		if message := r.read(); !strings.Contains(message, command.NotifySessionChanged) {
			return message
		}
	}
}

func (r *raw) exitCode() int {
	_ = r.server.Wait()
	return r.server.ProcessState.ExitCode()
}

func TestTheLifeCycle(t *testing.T) {
	w := recorded(t)
	r := startRaw(w)
	contains(t, "a command before initialize", r.call(1, "workspace/executeCommand", `{"command": "threadls.list"}`), "-32002")
	reply := r.call(2, "initialize", `{"rootUri": null, "capabilities": {"experimental": [], "workspace": []}}`)
	for _, c := range command.All() {
		contains(t, "the reply to initialize", reply, `"`+c.ID+`"`)
	}
	equal(t, "initialize made a store", w.Exists(w.Store()), false)
	contains(t, "a second initialize", r.call(3, "initialize", `{}`), "-32600")
	r.send(`{"jsonrpc": "2.0", "method": "$/unknown"}`)
	r.send(`{"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument": {"languageId": null}}}`)
	contains(t, "an unknown request", r.call(4, "textDocument/hover", `{}`), "-32601")
	contains(t, "a command from a palette", r.call(5, "workspace/executeCommand", `{"command": "threadls.list"}`), `"sessions":[]`)
	contains(t, "a refusal", r.call(6, "workspace/executeCommand", `{"command": "threadls.get", "arguments": [[]]}`), `"data":{"code":"NOT_FOUND"}`)
	contains(t, "shutdown", r.call(7, "shutdown", "null"), `"result":null`)
	contains(t, "a command after shutdown", r.call(8, "workspace/executeCommand", `{"command": "threadls.list"}`), "-32600")
	r.send(`{"jsonrpc": "2.0", "method": "exit"}`)
	equal(t, "the exit status", r.exitCode(), 0)

	r = startRaw(w)
	r.send(`{"jsonrpc": "2.0", "method": "exit"}`)
	equal(t, "the exit status without shutdown", r.exitCode(), 1)
}

func TestEventsFollowTheReplyThatAnnouncesThem(t *testing.T) {
	w := recorded(t)
	for range 10 {
		r := startRaw(w)
		r.call(1, "initialize", `{"capabilities": {"experimental": {"threadls": {"version": 1}}}}`)
		contains(t, "the first message", r.call(2, "workspace/executeCommand", `{"command": "threadls.start", "arguments": [{"prompt": "Hello"}]}`), `"id":2`)
	}
}

func TestCommandsTakeEffectInTheirOrder(t *testing.T) {
	w := recorded(t)
	ed := w.Editor()
	ed.Start("", "Build")
	r := startRaw(w)
	r.call(0, "initialize", `{}`)
	var want, got []string
	for i := range 20 {
		want = append(want, fmt.Sprint(i))
		r.send(fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": "workspace/executeCommand", "params": {"command": "threadls.prompt", "arguments": [{"text": "%[1]d"}]}}`, i))
	}
	for range want {
		queued, _ := h.Await[transcript.PromptQueued](ed)
		got = append(got, queued.Prompt)
	}
	equal(t, "the queue", got, want)
}

func TestAPlainClientGetsPlainLSP(t *testing.T) {
	w := recorded(t)
	plain, ed := w.PlainEditor(), w.Editor()
	ed.Join(plain.Start("", "Hello").ID)
	ed.AwaitEnd(transcript.TurnDone)
	contains(t, "its export", h.Do(plain, command.Export, command.ExportArgs{}).Content, "Hello 🌱 there.")
	equal(t, "its notifications", plain.Methods(), nil)
}

func TestAMalformedMessageCostsAtMostItsConnection(t *testing.T) {
	w := recorded(t)
	bystander := w.Editor()
	bystander.Start("", "Build")

	r := startRaw(w)
	r.call(1, "initialize", `{}`)
	r.send(`{"jsonrpc": "2.0", "id": 2, "method": `)
	contains(t, "half a message", r.read(), `"id":2`, "-32700")
	r.send(`{"method": "x", "id": "three"}`)
	contains(t, "no version", r.read(), `"id":"three"`, "-32700")
	contains(t, "bad text", r.call(5, "workspace/executeCommand", "{\"command\": \"threadls.rename\", \"arguments\": [{\"title\": \"a\\ud83c\xffb\"}]}"), "a\ufffd\ufffdb")
	fmt.Fprint(r.in, "GET / HTTP/1.1\r\n\r\n")
	contains(t, "a bad header", r.read(), "Content-Length")
	equal(t, "the exit status", r.exitCode(), 1)

	for _, garbage := range []string{"\x00\x01\n", "Content-Length: 99999999999\r\n\r\n", strings.Repeat("x", 1<<16)} {
		conn, err := socket.Dial(w.Store())
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(conn, garbage)
		answer, _ := io.ReadAll(conn)
		contains(t, "the daemon's answer", string(answer), `"error"`)
		conn.Close()
	}
	bystander.Decide(transcript.Allow)
	bystander.AwaitEnd(transcript.TurnDone)
}
