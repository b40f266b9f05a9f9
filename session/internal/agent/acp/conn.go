package acp

import (
	"context"
	"encoding/json"
	"fmt"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
)

type object = map[string]any

// A conn is JSON-RPC with an agent's process. The SDK's own connection closes
// under a burst or at a long line. This one queues nothing: it handles each
// line before it reads the next, so an agent that is too fast waits at its pipe.
type conn struct {
	process *proc.Process
	calls   agent.Calls
	parser  tape.Parser // The reader's.
}

// The codes of errors that mean something to us.
const (
	codeLoginNeeded   = -32000
	codeUnknownMethod = -32601
)

// A refusal is an error with which the agent answered.
type refusal sdk.RequestError

func (r *refusal) Error() string {
	data := tape.Parse(r.Data)
	if details := data.Get("details").Or(data.Get("message")).Or(data).Str(); details != "" {
		return r.Message + ": " + details
	}
	return r.Message
}

func (c *conn) start(spec proc.Spec, conv *conversation) (err error) {
	if c.process, err = proc.Start(spec); err != nil {
		return err
	}
	go func() {
		cause := c.process.Read(func(line []byte) { c.handle(conv, line) })
		c.calls.End(cause)
		conv.host.Exited(cause)
	}()
	return nil
}

func (c *conn) handle(conv *conversation, line []byte) {
	switch m, _ := c.parser.Prefix(line); {
	case m.Get("method").Exists():
		conv.receive(m)
	case m.Get("id").IsString():
		conv.answered(m.Get("id").Str(), m.Get("result").Raw(), errorOf(m))
	case m.Get("jsonrpc").Exists() && m.Get("error").Exists() && (!m.Get("id").Exists() || string(m.Get("id").Raw()) == "null"):
		c.calls.Fail(errorOf(m)) // It could not read a request, so it cannot say which.
		conv.misunderstood(errorOf(m))
	case m.Get("id").Exists():
		c.calls.Reply(int(m.Get("id").Int()), clone(m.Get("result")), errorOf(m))
	} // Anything else is a log line that has strayed.
}

// clone returns JSON that outlives its line.
func clone(v tape.Value) json.RawMessage {
	if !v.Exists() {
		return json.RawMessage("null")
	}
	return append(json.RawMessage(nil), v.Raw()...)
}

func errorOf(reply tape.Value) error {
	if e := reply.Get("error"); e.Exists() {
		return &refusal{Code: int(e.Get("code").Int()), Message: e.Get("message").Str(), Data: clone(e.Get("data"))}
	}
	return nil
}

func decode[T any](v tape.Value) T { return jsonx.Peek[T](v.Raw()) }

func (c *conn) send(message object) {
	message["jsonrpc"] = "2.0"
	c.process.Send(message)
}

func (c *conn) call(ctx context.Context, method string, params object, result any) error {
	return c.calls.Do(ctx, result, func(id int) { c.send(object{"id": id, "method": method, "params": params}) })
}

func (c *conn) initialize(ctx context.Context, forms bool) (hello sdk.InitializeResponse, err error) {
	const protocol = 1
	params := object{"protocolVersion": protocol, "clientCapabilities": object{}, "clientInfo": object{"name": version.Name, "version": version.Current}}
	if forms {
		params["clientCapabilities"] = object{"elicitation": object{"form": object{}}}
	}
	if err = c.call(ctx, sdk.AgentMethodInitialize, params, &hello); err == nil && hello.ProtocolVersion != protocol {
		err = fmt.Errorf("it speaks version %d of ACP, and threadls speaks version %d", hello.ProtocolVersion, protocol)
	}
	return hello, err
}
