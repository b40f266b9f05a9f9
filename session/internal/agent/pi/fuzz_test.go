package pi

import (
	"io"
	"testing"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/agenttest"
	"github.com/threadls/threadls/session/internal/proc"
)

func FuzzNoOutputSpoilsTheNextTurn(f *testing.F) {
	const closing = `{"type":"response","command":"prompt","success":true}
{"type":"agent_settled"}`
	const second = `{"type":"response","command":"prompt","success":true,"data":{"disposition":"started"}}
{"type":"message_start","message":{"role":"assistant"}}
{"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"Still here"}]}}
{"type":"agent_settled"}`
	agenttest.Fuzz(f, closing, second, func(launch agent.Launch, host agent.Host) (agent.Agent, func([]byte)) {
		c := &conversation{host: host, launch: launch, calls: map[string]*openCall{}, dialogs: map[string]bool{}}
		c.pi.Process = new(proc.Process)
		c.pi.calls.End(io.EOF)
		return c, func(line []byte) { c.pi.handle(c, line) }
	})
}
