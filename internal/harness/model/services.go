package model

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
)

// At /builtin/SERVICE/v1 the model plays one hosted service to the built-in agent, and refuses what that is documented to refuse.

// Services names those, each with the API to configure.
var Services = map[string]string{"openai": "", "anthropic": "messages", "deepseek": "", "gemini": "", "openrouter": "", "mistral": ""}

// TextOnly is a model that takes no images, at any service.
const TextOnly = "text-only"

// service returns the one that a request is for, or "".
func (x exchange) service() string {
	rest, _ := strings.CutPrefix(x.r.URL.Path, "/builtin/")
	name, _, _ := strings.Cut(rest, "/")
	if _, known := Services[name]; !known {
		return ""
	}
	return name
}

// inTermsOfBuiltin has a reply for Codex's or Claude Code's API call the built-in agent's tools, if that is who asks.
func (x exchange) inTermsOfBuiltin(reply Reply) Reply {
	reply = slices.Clone(reply)
	for i, step := range reply {
		if tool, ok := step.toolOf("builtin"); ok && x.service() != "" {
			reply[i].codex, reply[i].claude = &tool, &tool
		}
	}
	return reply
}

// refusedByService answers a request that the service would not take. Unlike a broken history, that fails no test: a client may learn from it.
func (x exchange) refusedByService() bool {
	body := tape.Parse([]byte(x.request.Body))
	var err error
	switch isChat := strings.HasSuffix(x.r.URL.Path, "/chat/completions"); x.service() {
	case "openai":
		if err = checkOpenAI(body); isChat {
			err = errors.New("Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. Please use /v1/responses instead") //nolint:staticcheck // Its own words.
		}
	case "anthropic":
		err = checkAnthropic(x.r.Header, body, x.request.Body)
	case "deepseek":
		err = checkSteps(body, "the `reasoning_content` in the thinking mode must be passed back to the API", func(m tape.Value) bool { return m.Get("reasoning_content").IsString() })
	case "gemini":
		err = checkSteps(body, "function call is missing a thought_signature in functionCall parts", func(m tape.Value) bool {
			given := slices.Collect(m.Get("tool_calls").Items())[0].Get("extra_content").Get("google").Get("thought_signature")
			return given.Is(signature) || given.Is("skip_thought_signature_validator")
		})
	case "openrouter":
		err = checkSteps(body, "invalid `signature` in `thinking` block", func(m tape.Value) bool {
			return !slices.ContainsFunc(slices.Collect(m.Get("reasoning_details").Items()), func(d tape.Value) bool { return !d.Get("signature").Is(signature) })
		})
	case "mistral":
		err = checkMistral(body)
	}
	if body.Get("model").Is(TextOnly) && strings.Contains(x.request.Body, "base64") {
		err = errors.New("this model does not support image input")
	}
	if err != nil {
		x.json(http.StatusBadRequest, object{"error": object{"type": "invalid_request_error", "message": err.Error()}})
	}
	return err != nil
}

// checkSteps checks each answer that has calls.
func checkSteps(body tape.Value, complaint string, isRight func(tape.Value) bool) error {
	for m := range body.Get("messages").Items() {
		if m.Get("tool_calls").Exists() && !isRight(m) {
			return errors.New(complaint)
		}
	}
	return nil
}

func checkOpenAI(body tape.Value) error {
	items := slices.Collect(body.Get("input").Items())
	for i, item := range items {
		if item.Get("type").Is("reasoning") && (i+1 == len(items) || items[i+1].Get("role").Is("user") || items[i+1].Get("output").Exists()) {
			return fmt.Errorf("item %s of type 'reasoning' was provided without its required following item", item.Get("id").Raw())
		}
	}
	for tool := range body.Get("tools").Items() {
		optional := len(jsonx.Peek[object](tool.Get("parameters").Get("properties").Raw())) > len(slices.Collect(tool.Get("parameters").Get("required").Items()))
		if !tool.Get("name").Exists() || optional && tool.Get("strict").Bool() {
			return fmt.Errorf("invalid schema for the function %s", tool.Raw())
		} else if !tool.Get("parameters").Get("properties").IsObject() {
			return fmt.Errorf("invalid schema for function %s: In context=(), object schema missing properties", tool.Get("name").Raw())
		}
	}
	return nil
}

var mistralCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

func checkMistral(body tape.Value) error {
	var last string
	for m := range body.Get("messages").Items() {
		if last == "tool" && m.Get("role").Is("user") {
			return errors.New("Unexpected role 'user' after role 'tool'") //nolint:staticcheck // Its own words.
		}
		if id := m.Get("tool_call_id"); id.Exists() && !mistralCallID.Match(id.Word()) {
			return fmt.Errorf("tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", id.Str())
		}
		last = m.Get("role").Str()
	}
	if last == "assistant" {
		return errors.New("expected last role User or Tool (or Assistant with prefix True) for serving but got assistant")
	}
	return nil
}

func checkAnthropic(header http.Header, body tape.Value, text string) error {
	messages := slices.Collect(body.Get("messages").Items())
	switch thinking := body.Get("thinking"); {
	case header.Get("X-Api-Key") == "" || header.Get("Anthropic-Version") == "":
		return errors.New("the headers x-api-key and anthropic-version are required")
	case body.Get("max_tokens").Int() <= thinking.Get("budget_tokens").Int():
		return errors.New("max_tokens is required, and must be greater than thinking.budget_tokens")
	case thinking.Get("type").Is("enabled"):
		return errors.New("thinking.type.enabled is not supported for this model")
	case strings.Count(text, `"cache_control":`) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	case len(messages) == 0 || !messages[len(messages)-1].Get("role").Is("user"):
		return errors.New("this model does not support assistant message prefill. The conversation must end with a user message")
	}
	return nil
}

// thinkingDelta returns a piece of reasoning as a service streams it.
func (x exchange) thinkingDelta(word string, isLast bool) object {
	switch x.service() {
	case "gemini": // It shows none.
		return object{}
	case "openrouter":
		detail := object{"type": "reasoning.text", "index": 0, "text": word}
		if isLast {
			detail["signature"] = signature
		}
		return object{"reasoning": word, "reasoning_details": []object{detail}}
	}
	return object{"reasoning_content": word}
}
