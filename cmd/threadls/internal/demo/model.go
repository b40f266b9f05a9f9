package demo

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
)

type object = map[string]any

// pace is the time between two words, so that they can be seen to stream.
const pace = 25 * time.Millisecond

// Model answers a Chat Completions request with the script's next step. It
// fails rather than say what the real results do not bear out.
func Model(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // A request that is cut short has no reader for its answer.
	request := jsonx.Peek[struct {
		Messages []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
	}](body)
	results, last := 0, ""
	for _, m := range request.Messages {
		if m.Role == "tool" {
			results, last = results+1, m.Content
		}
	}
	if results >= len(script) || !strings.Contains(last, script[results].after) {
		http.Error(w, "the script has no answer to this result: "+last, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(delta object, finish any) {
		fmt.Fprintf(w, "data: %s\n\n", jsonx.MustMarshal(object{"choices": []object{{"delta": delta, "finish_reason": finish}}}))
		_ = http.NewResponseController(w).Flush()
	}
	next := script[results]
	for word := range strings.SplitAfterSeq(next.say, " ") {
		send(object{"content": word}, nil)
		time.Sleep(pace)
	}
	if next.tool == "" {
		send(object{}, "stop")
	} else {
		function := object{"name": next.tool, "arguments": string(jsonx.MustMarshal(next.arguments))}
		send(object{"tool_calls": []object{{"index": 0, "id": fmt.Sprint("call_", results), "type": "function", "function": function}}}, "tool_calls")
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}
