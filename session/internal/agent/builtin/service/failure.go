package service

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/transcript"
)

// A Setback is a failed request.
type Setback struct {
	transcript.Failure
	Passing    bool          // The same request may succeed later.
	Unlikely   bool          // But waiting seldom helps: nothing listens at an address of this machine, or the host's name is unknown.
	RetryAfter time.Duration // The pause that the endpoint asks for, if any.
}

// A complaint is an error that an endpoint has sent.
type complaint struct {
	status     int
	kind, said string
	retryAfter time.Duration
}

const maxComplaint = 64 << 10

func (c *complaint) Error() string { return c.said }

// mentions reports whether the complaint has any of some phrases, which are in lower case, with spaces for underscores and | between them.
func (c *complaint) mentions(phrases string) bool {
	all := strings.ReplaceAll(strings.ToLower(c.kind+" "+c.said), "_", " ")
	return slices.ContainsFunc(strings.Split(phrases, "|"), func(phrase string) bool { return strings.Contains(all, phrase) })
}

func complaintIn(response *http.Response) *complaint {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxComplaint)) // The status is enough.
	c := complaintOf(response.StatusCode, tape.Parse(body))
	if c.said = cmp.Or(c.said, string(body), response.Status); response.StatusCode/100 == 3 {
		c.said = "it has moved to " + response.Header.Get("Location")
	}
	c.retryAfter = parseRetryAfter(response.Header.Get("Retry-After"))
	return c
}

// complaintOf reads an error in any service's shape. One that comes inside a stream has no status, so its kind must tell.
func complaintOf(status int, body tape.Value) *complaint {
	for first := range body.Items() { // Gemini's is in a list.
		body = first
		break
	}
	e := body.Get("error").Or(body)
	c := &complaint{kind: e.Get("type").Str() + " " + e.Get("code").Str(), said: e.Get("message").Or(e).Str()}
	if cause := e.Get("metadata").Get("raw").Str(); cause != "" { // OpenRouter passes on its provider's.
		c.said += ": " + cause
	}
	switch code := int(e.Get("code").Int()); {
	case status != 0 || 400 <= code && code < 600:
		c.status = cmp.Or(status, code)
	case c.mentions("rate limit"):
		c.status = http.StatusTooManyRequests
	case c.mentions("invalid request|invalid prompt|invalid image|policy|permission error|not found error"):
		c.status = http.StatusBadRequest
	default:
		c.status = http.StatusInternalServerError
	}
	return c
}

// overflows has words from each service's complaint that a conversation is too long.
const overflows = "context length|context size|context window|context limit|" + // OpenAI, DeepSeek, Mistral, OpenRouter, vLLM, llama.cpp and LM Studio.
	"prompt is too long|prompt too long|input is too long|prompt exceeds|" + // Anthropic, Ollama, Bedrock and Z.ai.
	"input token count|maximum prompt length|model token limit|range of input length|reduce the length of the messages|maximum allowed input length" // Gemini, xAI, Kimi, DashScope and Groq.

// explain words the error of a request: what to do, then what was said.
func (e *Endpoint) explain(err error) *Setback {
	c, answered := errors.AsType[*complaint](err)
	if !answered {
		c = &complaint{said: err.Error()}
	}
	s := &Setback{RetryAfter: c.retryAfter}
	var advice string
	switch dial, status := failedDial(err), c.status; {
	case dial != nil:
		address, _ := dial.Addr.(*net.TCPAddr)
		lookup, _ := errors.AsType[*net.DNSError](err)
		s.Code, s.Passing, advice = transcript.FailUnreachable, true, "cannot be reached. Check that it runs, and base_url."
		s.Unlikely = address != nil && address.IP.IsLoopback() || lookup != nil && lookup.IsNotFound
	case errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch):
		s.Code, advice = transcript.FailUnreachable, "has no TLS that can be trusted. Check base_url."
	case !answered:
		s.Code, s.Passing, advice = transcript.FailUnreachable, true, "gave no whole answer. Check that it runs, and base_url."
	case status == http.StatusUnauthorized && e.KeyName == "":
		s.Code, advice = transcript.FailLoggedOut, "wants a key. Name its variable in api_key_env."
	case status == http.StatusUnauthorized, c.mentions("api key not valid|valid api key|incorrect api key"): // Gemini and xAI say so with a 400.
		s.Code, advice = transcript.FailLoggedOut, "does not accept the key. Check "+cmp.Or(e.KeyName, "api_key_env")+"."
	case status == http.StatusPaymentRequired, c.mentions("insufficient quota|credit balance|insufficient balance"):
		s.Code, s.Limit, advice = transcript.FailOutOfQuota, transcript.LimitBilling, "says that the credit is used up. Add some, or go on with another agent."
	case status == http.StatusRequestEntityTooLarge, c.mentions("request too large"), status != http.StatusTooManyRequests && c.mentions(overflows):
		s.Code, advice = transcript.FailContextFull, "says that the conversation does not fit the model. Give the model a larger context, or start a new session."
	case status == http.StatusTooManyRequests:
		s.Code, s.Limit, advice = transcript.FailOutOfQuota, vendors.LimitOf(c.kind+" "+c.said), "is over a usage limit. Retry later, or go on with another agent."
		if s.Passing = s.Limit == transcript.LimitRate || s.RetryAfter > 0; s.RetryAfter > 0 {
			s.ResetsAt = time.Now().Add(s.RetryAfter).Truncate(time.Millisecond).UTC()
		}
	case status == http.StatusRequestTimeout, status >= http.StatusInternalServerError && status != http.StatusNotImplemented && status != http.StatusHTTPVersionNotSupported:
		s.Code, s.Passing, advice = transcript.FailModel, true, "failed."
	default:
		s.Code, advice = transcript.FailRejected, "refused the request. Check base_url, api, the model and the effort."
	}
	s.Message = fmt.Sprintf("The endpoint %s %s The cause: %s", e.URL, advice, e.quote(c))
	return s
}

// quote returns a complaint as a line for the user.
func (e *Endpoint) quote(c *complaint) string {
	said := c.said
	if key := strings.TrimSpace(e.Key); key != "" { // Some endpoints quote the key that they refuse.
		said = strings.ReplaceAll(said, key, "[the key]")
	}
	return text.Line(cmp.Or(said, c.kind), 1000)
}

// failedDial returns the error with which no connection was made at all, or nil.
func failedDial(err error) *net.OpError {
	op, ok := errors.AsType[*net.OpError](err)
	if ok && op.Op != "dial" { // That of a proxy wraps it.
		return failedDial(op.Err)
	}
	return op
}

// parseRetryAfter takes seconds or a date. It returns 0 for anything else.
func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}
