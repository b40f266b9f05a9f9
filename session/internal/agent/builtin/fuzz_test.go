package builtin

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/sashabaranov/go-openai"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/agenttest"
)

// canned is a transport that needs no network.
type canned struct{ body io.Reader }

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(c.body)}, nil
}

func FuzzAnAnswerIsKeptWholeOrTakenBack(f *testing.F) {
	fuzzseed.Add(f, 200, `: keep alive
data: {"choices":[{"delta":{"reasoning":"Hm"}}]}
data: {"choices":[{"delta":{"content":"Looking 🌱"}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"run","arguments":"{\"command\":"}}]}}]}
data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"\"ls\"}"}},{"index":0,"id":"b","function":{"name":"read"}}]},"finish_reason":"tool_calls"}]}
data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":3,"cost":1,"prompt_tokens_details":{"cached_tokens":4}}}
data: [DONE]
`, `data: {"choices":[{"delta":{"content":"Half"}}]}
data: {"error":{"message":"slow down","type":"rate_limit","code":429}}
`, `data: {"choices":[{"delta":{"refusal":"No"},"finish_reason":"length"}]}
`)
	f.Fuzz(func(t *testing.T, stream string) {
		attempt := func(body io.Reader) answer {
			host := &agenttest.Host{T: t}
			c := &conversation{host: host, endpoint: newEndpoint(agent.Launch{Config: config.Agent{BaseURL: "http://127.0.0.1"}})}
			c.endpoint.http = &http.Client{Transport: canned{body}}
			a, s := c.attempt(t.Context(), openai.ChatCompletionRequest{Model: "m"})
			if s == nil {
				equal(t, "the answers shown", host.Answers, []string{strings.NewReplacer(planStart, "", planEnd, "").Replace(a.text)})
			} else if s.Code == "" || s.Message == "" || len(host.Answers)+len(a.calls) > 0 {
				t.Errorf("the failure %+v leaves the answers %q and the calls %q", s, host.Answers, a.calls)
			}
			return a
		}
		whole, slow := attempt(strings.NewReader(stream)), attempt(iotest.OneByteReader(strings.NewReader(stream)))
		equal(t, "the answer that comes by the byte", []any{slow.text, slow.calls}, []any{whole.text, whole.calls})
	})
}
