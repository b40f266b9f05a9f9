package claude

import (
	"io"
	"testing"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/agenttest"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

func FuzzNoOutputSpoilsTheNextTurn(f *testing.F) {
	const closing = `{"type":"result","user_message_uuids":["first"]}`
	const second = `{"type":"assistant","uuid":"u","message":{"id":"last","content":[{"type":"text","text":"Still here"}]}}
{"type":"result","user_message_uuids":["second"]}`
	agenttest.Fuzz(f, closing, second, func(launch agent.Launch, host agent.Host) (agent.Agent, func([]byte)) {
		c := newConversation(launch, transcript.Settings{}, host)
		c.cli.process = new(proc.Process)
		c.cli.calls.End(io.EOF)
		return c, func(line []byte) { c.cli.handle(c, line) }
	})
}
