package acp

import (
	"io"
	"testing"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/agenttest"
	"github.com/threadls/threadls/session/internal/proc"
)

func FuzzNoOutputSpoilsTheNextTurn(f *testing.F) {
	const closing = `{"jsonrpc":"2.0","id":"first","result":{"stopReason":"end_turn"}}`
	const second = `{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"Still here"}}}}
{"jsonrpc":"2.0","id":"second","result":{"stopReason":"end_turn"}}`
	agenttest.Fuzz(f, closing, second, func(launch agent.Launch, host agent.Host) (agent.Agent, func([]byte)) {
		c := &conversation{id: "s", launch: launch, gated: true, host: host, announced: make(chan struct{})}
		c.conn.process = new(proc.Process)
		c.conn.calls.End(io.EOF)
		return c, func(line []byte) { c.conn.handle(c, line) }
	})
}
