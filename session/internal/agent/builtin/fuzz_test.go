package builtin

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/agenttest"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
)

// canned is a transport that needs no network.
type canned struct{ body io.Reader }

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c.body)}, nil
}

func FuzzAnAnswerIsKeptWholeOrTakenBack(f *testing.F) {
	fuzzseed.Add(f, 300, `: keep alive
data: {"choices":[{"delta":{"reasoning":"Hm","reasoning_details":[{"type":"reasoning.text","text":"Hm","index":0},{"type":"reasoning.text","signature":"s","index":0}]}}]}
data: {"choices":[{"delta":{"content":"Looking 🌱"}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","extra_content":{"google":{}},"function":{"name":"run","arguments":"{\"command\":"}}]}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"ls\"}"}},{"index":0,"id":"b","function":{"name":"read"}}]},"finish_reason":"tool_calls"}]}
data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":3,"cost":1,"prompt_tokens_details":{"cached_tokens":4}}}
data: [DONE]
`, `data: {"choices":[{"delta":{"content":"Half"}}]}
data: {"error":{"message":"slow down","type":"rate_limit","code":429}}
`, `data: {"choices":[{"delta":{"refusal":"No"},"finish_reason":"length"}]}
`, `data: {"type":"response.output_text.delta","delta":"Looking"}
data: {"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"x"}}
data: {"type":"response.output_item.done","item":{"type":"function_call","call_id":"a","name":"list","arguments":"{}"}}
data: {"type":"response.completed","response":{"usage":{"input_tokens":9}}}
`, `data: {"type":"content_block_start","content_block":{"type":"thinking"}}
data: {"type":"content_block_delta","delta":{"thinking":"Hm","signature":"s"}}
data: {"type":"content_block_stop"}
data: {"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"list","input":{}}}
data: {"type":"content_block_stop"}
data: {"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}
`)
	f.Fuzz(func(t *testing.T, stream string) {
		for _, api := range []config.API{config.APIChat, config.APIResponses, config.APIMessages} {
			attempt := func(body io.Reader, earlier ...message) message {
				host := &agenttest.Host{T: t}
				c := &conversation{host: host, endpoint: service.New(agent.Launch{Config: config.Agent{BaseURL: "http://127.0.0.1", API: api}})}
				c.endpoint.HTTP = &http.Client{Transport: canned{body}}
				a, s := c.attempt(t.Context(), service.Request{Model: "m", Messages: earlier}, func() {})
				if s == nil {
					equal(t, "the answers shown", host.Answers, []string{strings.NewReplacer(planStart, "", planEnd, "").Replace(a.Text)})
				} else if s.Code == "" || s.Message == "" || len(host.Answers)+len(a.Calls) > 0 {
					t.Errorf("the failure %+v leaves the answers %q and the calls %+v", s, host.Answers, a.Calls)
				}
				for i := range a.Calls {
					a.Calls[i].Arguments = "{}" // As a call that is made has them.
				}
				return a.Message
			}
			whole := attempt(strings.NewReader(stream))
			slow := attempt(iotest.OneByteReader(strings.NewReader(stream)), userSays("Look"), whole)
			equal(t, "the answer that comes by the byte", []any{slow.Text, len(slow.Calls)}, []any{whole.Text, len(whole.Calls)})
		}
	})
}
