package service

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// A script is a transport with no socket. Each reply is a status and a body.
type script struct {
	replies []string
	asked   []string // The address and the body of each request.
}

func (s *script) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	s.asked = append(s.asked, r.URL.String()+" "+string(body))
	reply := s.replies[min(len(s.asked), len(s.replies))-1]
	response := &http.Response{Body: io.NopCloser(strings.NewReader(reply[4:]))}
	_, err := fmt.Sscan(reply[:3], &response.StatusCode)
	return response, err
}

// anyAnswer ends an answer in each of the APIs.
const anyAnswer = `200 data: {"choices":[{"finish_reason":"stop"}]}
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}
data: {"type":"response.completed"}
`

func refusal(said string) string { return fmt.Sprintf(`400 {"error": {"message": %q}}`, said) }

func endpointAt(url string, api config.API, replies ...string) (*Endpoint, *script) {
	e, s := New(agent.Launch{Config: config.Agent{BaseURL: url, API: api, APIKeyEnv: "KEY"}, Env: environ.Env{"KEY=dummy"}}), &script{replies: replies}
	e.HTTP.Transport = s
	return e, s
}

func ask(t *testing.T, e *Endpoint, effort string, earlier ...Message) (Answer, *Setback) {
	messages := append([]Message{{Blocks: []agent.Block{{Text: "Look"}}}}, earlier...)
	return e.Ask(t.Context(), Request{Model: "anthropic/m", Effort: effort, Messages: messages}, func(transcript.DeltaKind, string) {})
}

func TestEachHostGetsItsOwnAPI(t *testing.T) {
	for url, want := range map[string][]string{
		"https://api.openai.com/v1":                               {"/v1/responses ", `"store":false`, `"prompt_cache_key":`},
		"https://api.anthropic.com":                               {"/v1/messages ", `"text":"Look"`, `"cache_control":`},
		"https://api.anthropic.com/v1/":                           {".com/v1/messages "},
		"https://api.deepseek.com":                                {"/chat/completions ", `"reasoning_content":""`},
		"https://generativelanguage.googleapis.com/v1beta/openai": {"/chat/completions ", "skip_thought_signature_validator"},
		"https://openrouter.ai/api/v1":                            {"/chat/completions ", `"cache_control":`},
	} {
		e, s := endpointAt(url, "", anyAnswer)
		_, setback := ask(t, e, "", Message{Calls: []Call{{ID: "a", Name: "list", Arguments: "{}", Result: "none"}}})
		for _, words := range want {
			if setback != nil || !strings.Contains(s.asked[0], words) {
				t.Errorf("the request lacks %s, or has failed with %v: %s", words, setback, s.asked[0])
			}
		}
	}
}

func TestARequestDoesWithoutWhatAServiceRefuses(t *testing.T) {
	for _, c := range []struct {
		api                   config.API
		said, dropped, gained string
	}{
		{"", "Function tools with reasoning_effort are not supported for gpt-5.5 in /v1/chat/completions. Please use /v1/responses instead.", "/chat/completions", "/responses"},
		{"", "The `reasoning_content` in the thinking mode must be passed back to the API.", "", `"reasoning_content":""`},
		{"", "Function call is missing a thought_signature in functionCall parts.", "", "skip_thought_signature_validator"},
		{"", "Unexpected role 'user' after role 'tool'", "", "[No answer was given.]"},
		{"", "Unrecognized request argument supplied: stream_options", "stream_options", ""},
		{config.APIResponses, "Your organization must be verified to generate reasoning summaries.", `"summary"`, ""},
		{config.APIResponses, "Encrypted content is not supported with this model.", `"include"`, ""},
		{config.APIMessages, "adaptive thinking is not supported on this model", "output_config", `"budget_tokens":2048`},
		{config.APIMessages, "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens", "64000", "8192"},
	} {
		e, s := endpointAt("http://127.0.0.1/v1", c.api, refusal(c.said), anyAnswer)
		earlier := []Message{{Calls: []Call{{ID: "a", Name: "list", Arguments: "{}", Result: "none"}}}, {Blocks: []agent.Block{{Text: "Go on"}}}}
		for range 2 {
			if _, setback := ask(t, e, "low", earlier...); setback != nil {
				t.Fatalf("%s: %v", c.said, setback)
			}
		}
		has := func(i int, words string) bool { return words != "" && strings.Contains(s.asked[i], words) }
		if len(s.asked) != 3 || s.asked[1] != s.asked[2] || has(0, c.dropped) != (c.dropped != "") || has(1, c.dropped) || has(0, c.gained) || has(1, c.gained) != (c.gained != "") {
			t.Errorf("after %q the requests are:\n%s", c.said, strings.Join(s.asked, "\n"))
		}

		e, s = endpointAt("http://127.0.0.1/v1", c.api, refusal(c.said))
		if _, setback := ask(t, e, "low", earlier...); setback == nil || setback.Passing || len(s.asked) != 2 {
			t.Errorf("a service that always says %q was asked %d times, and gave %v", c.said, len(s.asked), setback)
		}
	}
}

func TestSignaturesGoBackUntilTheyAreRefused(t *testing.T) {
	const thinks = `200 data: {"type":"content_block_start","content_block":{"type":"redacted_thinking","data":"sealed"}}
data: {"type":"content_block_stop"}
data: {"type":"content_block_start","content_block":{"type":"tool_use","id":"theirs","name":"list","input":{}}}
data: {"type":"content_block_stop"}
data: {"type":"content_block_start","content_block":{"type":"tool_use","id":"forestalled","name":"list","input":{}}}
data: {"type":"content_block_stop"}
data: {"type":"message_delta","delta":{"stop_reason":"tool_use"}}
`
	e, s := endpointAt("http://127.0.0.1/v1", config.APIMessages, thinks, anyAnswer, refusal("Invalid `signature` in `thinking` block"), anyAnswer)
	a, _ := ask(t, e, "")
	a.Calls = a.Calls[:1]
	for range 3 {
		if _, setback := ask(t, e, "", a.Message); setback != nil {
			t.Fatal(setback)
		}
	}
	other, elsewhere := endpointAt("http://localhost/v1", config.APIMessages, anyAnswer)
	_, _ = ask(t, other, "", a.Message)
	var got []string
	for _, request := range append(s.asked[1:], elsewhere.asked...) {
		got = append(got, fmt.Sprint(strings.Count(request, "sealed"), strings.Count(request, "theirs"), strings.Count(request, "forestalled")))
	}
	if want := "1 2 0, 1 2 0, 0 0 0, 0 0 0, 0 0 0"; strings.Join(got, ", ") != want {
		t.Errorf("the requests have the reasoning, the service's id and the call that was not made so often: %q, want %q", got, want)
	}
}

func TestWhatEachFailureIsTakenFor(t *testing.T) {
	type verdict struct {
		code    transcript.FailureCode
		passing bool
	}
	full, rejected := verdict{code: transcript.FailContextFull}, verdict{code: transcript.FailRejected}
	for reply, want := range map[string]verdict{
		refusal("Your input exceeds the context window of this model."):                                               full,
		refusal("prompt is too long: 213462 tokens > 200000 maximum"):                                                 full,
		refusal("input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000"):                        full,
		refusal("This model's maximum context length is 131072 tokens."):                                              full,
		refusal("This model's maximum prompt length is 131072 but the request contains 537812 tokens."):               full,
		refusal("Your request exceeded model token limit: 262144"):                                                    full,
		refusal("Range of input length should be [1, 129024]"):                                                        full,
		refusal("Please reduce the length of the messages or completion."):                                            full,
		refusal("the request exceeds the available context size"):                                                     full,
		`400 [{"error": {"message": "The input token count (1196265) exceeds the maximum allowed (1048575)."}}]`:      full,
		`400 {"error": {"message": "Provider returned error", "metadata": {"raw": "prompt is too long"}}}`:            full,
		`429 {"error": {"message": "Request too large for gpt-5.5 on tokens per min: Limit 30000, Requested 40000"}}`: full,
		`200 data: {"type":"response.failed","response":{"error":{"code":"context_length_exceeded"}}}`:                full,

		`400 [{"error": {"message": "API key not valid. Please pass a valid API key."}}]`:     {code: transcript.FailLoggedOut},
		refusal("Your credit balance is too low to access the Anthropic API."):                {code: transcript.FailOutOfQuota},
		`200 data: {"type":"response.failed","response":{"error":{"code":"invalid_prompt"}}}`: rejected,
		`200 <html>Sign in to the network</html>`:                                             rejected,
		`501 Not implemented`: rejected,
		`429 {"error": {"message": "Rate limit: input token count per minute"}}`:                          {transcript.FailOutOfQuota, true},
		`200 data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`:           {transcript.FailModel, true},
		`529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`:                 {transcript.FailModel, true},
		"200 event: response.created\n" + `data: {"type":"response.output_text.delta","delta":"Half an"}`: {transcript.FailUnreachable, true},
	} {
		e, s := endpointAt("http://127.0.0.1/v1", config.APIResponses, reply)
		if _, got := ask(t, e, ""); got == nil || (verdict{got.Code, got.Passing}) != want || len(s.asked) != 1 {
			t.Errorf("%s gives %+v after %d requests, want %+v", reply, got, len(s.asked), want)
		}
	}
}

func TestCallsWithNeitherIndexNorIDAreToldApart(t *testing.T) {
	const call = `data: {"choices":[{"delta":{"tool_calls":[{"function":{"name":"list","arguments":"{}"}}]}}]}` + "\n"
	e, _ := endpointAt("http://127.0.0.1/v1", "", "200 "+call+call+`data: {"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"total_tokens":15}}`)
	if a, _ := ask(t, e, ""); len(a.Calls) != 2 || a.Usage.OutputTokens != 6 {
		t.Errorf("the answer is %+v, want two calls and six tokens", a)
	}
}

func TestAnOverflowLowersTheLimitOnAnAnswerOnlyIfThatHelps(t *testing.T) {
	full := refusal("This model's maximum context length is 32768 tokens. However, you requested 70000 tokens")
	e, s := endpointAt("http://127.0.0.1/v1", config.APIMessages, full, full, full, anyAnswer)
	var failed, isLong []bool
	earlier := []Message{{Blocks: []agent.Block{{Text: "A long story"}}}}
	for _, history := range [][]Message{earlier, earlier, earlier, nil} { // The last is as after a compaction.
		_, setback := ask(t, e, "", history...)
		failed = append(failed, setback != nil)
	}
	for _, request := range s.asked {
		isLong = append(isLong, strings.Contains(request, `"max_tokens":64000`))
	}
	if got, want := fmt.Sprint(failed, isLong), "[true false false false] [true false true false false true]"; got != want {
		t.Errorf("which calls failed, and which requests had the long limit: %s, want %s", got, want)
	}
}

func TestOnlyTheImagesThatAServiceRefusesAreLeftOut(t *testing.T) {
	const small, large = "c21hbGwh", "bGFyZ2VyIG9uZSEh"
	for reply, want := range map[string]string{
		refusal("messages.0.content.0.image.source.base64: image exceeds 5 MB maximum"): "true false",
		"413 Request Entity Too Large":                               "true false",
		`500 {"error": {"message": "image input is not supported"}}`: "false false",
	} {
		shown := Message{Blocks: []agent.Block{{MimeType: "image/png", Image: []byte("small!")}, {MimeType: "image/png", Image: []byte("larger one!!")}}}
		e, s := endpointAt("http://127.0.0.1/v1", "", reply, "503 Busy", reply, anyAnswer)
		_, _ = ask(t, e, "", shown) // Leaving images out leads to no answer, so the next call must find the refusal again.
		a, setback := ask(t, e, "", shown)
		last := s.asked[len(s.asked)-1]
		if got := fmt.Sprint(strings.Contains(last, small), strings.Contains(last, large)); setback != nil || a.ImageRefusal == "" || got != want || len(s.asked) != 4 {
			t.Errorf("after %s it tells %q and fails with %v. Its requests are:\n%s", reply, a.ImageRefusal, setback, strings.Join(s.asked, "\n"))
		}
	}
}

func TestAPassingFailureCostsNoImage(t *testing.T) {
	e, s := endpointAt("http://127.0.0.1/v1", "", `503 {"error": {"message": "llama-3.2-90b-vision is overloaded"}}`, anyAnswer)
	_, setback := ask(t, e, "", Message{Blocks: []agent.Block{{MimeType: "image/png", Image: []byte("small!")}}})
	if setback == nil || !setback.Passing || len(s.asked) != 1 {
		t.Errorf("it gives %+v after %d requests, want a passing failure after one", setback, len(s.asked))
	}
}

func TestAPromptThatFollowsAFailedOneSuitsAChatTemplateOfAlternatingRoles(t *testing.T) {
	e, s := endpointAt("http://127.0.0.1/v1", "", `500 {"error": {"message": "Conversation roles must alternate user/assistant/user/assistant/..."}}`, anyAnswer)
	_, setback := ask(t, e, "", Message{Blocks: []agent.Block{{Text: "Go on"}}})
	if last := s.asked[len(s.asked)-1]; setback != nil || strings.Count(last, `"role":"assistant"`) != 1 {
		t.Errorf("it fails with %v, and the last request is %s", setback, last)
	}
}
