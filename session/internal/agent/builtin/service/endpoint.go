package service

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

const (
	// silencePatience is long, since a model on a laptop may read for minutes before it answers.
	silencePatience = 10 * time.Minute
	maxResponse     = 256 << 20
)

// An api is one way to ask a model.
type api struct {
	path   string
	callID string // The member in which a call has its id.
	body   func(*draft) object
	listen func(*reception) func(event tape.Value)
}

var apis = map[config.API]api{
	config.APIChat:      {"/chat/completions", "id", chatBody, listenToChat},
	config.APIResponses: {"/responses", "call_id", responsesBody, listenToResponses},
	config.APIMessages:  {"/messages", "id", messagesBody, listenToMessages},
}

// An Endpoint is where a model is served. It makes one request at a time.
type Endpoint struct {
	URL, KeyName, Key string
	HTTP              *http.Client

	api      config.API
	isChosen bool   // The user has named the API.
	cacheKey string // The same for all requests of a session.
	habits   habits
}

// New returns the endpoint that a launch names.
func New(launch agent.Launch) *Endpoint {
	c := launch.Config
	e := &Endpoint{URL: c.BaseURL, KeyName: c.APIKeyEnv, HTTP: launch.HTTPClient(), api: c.API, isChosen: c.API != ""}
	if e.KeyName != "" {
		e.Key = launch.Env.Get(e.KeyName)
	}
	switch host := e.host(); {
	case e.isChosen:
	case host == "api.openai.com" || strings.HasSuffix(host, ".api.openai.com"):
		e.api = config.APIResponses
	case host == "api.anthropic.com":
		e.api = config.APIMessages
	default:
		e.api = config.APIChat
	}
	e.cacheKey = fmt.Sprintf("%.16x", sha256.Sum256([]byte(launch.Owner)))
	return e
}

func (e *Endpoint) host() string {
	address, _ := url.Parse(e.URL) // The configuration has checked it.
	return strings.ToLower(cmp.Or(address, new(url.URL)).Hostname())
}

// LacksKey reports whether the variable that is to hold the key is empty.
func (e *Endpoint) LacksKey() bool { return e.KeyName != "" && e.Key == "" }

// Close ends the connections.
func (e *Endpoint) Close() { e.HTTP.CloseIdleConnections() }

// send returns the body of a response that has succeeded. With no body it makes a GET.
func (e *Endpoint) send(ctx context.Context, path string, body []byte) (io.ReadCloser, error) {
	base, method, key := strings.TrimRight(e.URL, "/"), http.MethodPost, strings.TrimSpace(e.Key)
	if e.api == config.APIMessages && !strings.HasSuffix(base, "/v1") { // Services give the address as Anthropic's clients take it.
		base += "/v1"
	}
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, &complaint{status: http.StatusBadRequest, said: err.Error()}
	} else if !httpguts.ValidHeaderFieldValue(key) {
		return nil, &complaint{status: http.StatusUnauthorized, said: "the key has a line break or a control character in it"}
	}
	request.Header.Set("User-Agent", "threadls/"+version.Current)
	request.Header.Set("Content-Type", "application/json")
	if e.api == config.APIMessages {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	if key != "" && e.api == config.APIMessages {
		request.Header.Set("X-Api-Key", key)
	} else if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	response, err := e.HTTP.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 {
		return http.MaxBytesReader(nil, response.Body, maxResponse), nil
	}
	defer response.Body.Close()
	return nil, complaintIn(response)
}

// Models returns the ids of those that the endpoint lists.
func (e *Endpoint) Models(ctx context.Context) (ids []string, failure *transcript.Failure) {
	path := "/models"
	if e.api == config.APIMessages {
		path += "?limit=1000"
	}
	body, err := e.send(ctx, path, nil)
	if err != nil {
		return nil, &e.explain(err).Failure
	}
	defer body.Close()
	list, err := io.ReadAll(body)
	if err != nil {
		return nil, &e.explain(err).Failure
	}
	for m := range tape.Parse(list).Get("data").Items() {
		ids = append(ids, strings.TrimPrefix(m.Get("id").Str(), "models/")) // Gemini lists its own so.
	}
	slices.Sort(ids)
	return ids, nil
}

// Ask returns the model's answer, whose text and thinking it passes to show as they come. After a setback the answer has the
// text and the usage that had come. If the service refuses something that a request can do without, it is asked again at once.
func (e *Endpoint) Ask(ctx context.Context, r Request, show func(transcript.DeltaKind, string)) (Answer, *Setback) {
	e.turnTo(r.Model)
	before := e.habits.sacrifices
	var imageRefusal string
	for {
		d := e.draft(r)
		got := &reception{show: show}
		err := e.receive(ctx, d, got)
		if err == nil {
			a := got.answer(d.service)
			a.ImageRefusal = imageRefusal
			return a, nil
		}
		setback := e.explain(err)
		a := Answer{Message: Message{Text: got.text.String()}, Usage: got.usage}
		switch refusal, isRefusal := errors.AsType[*complaint](err); {
		case got.hasShown:
			a.ImageRefusal = imageRefusal
			return a, setback
		case isRefusal && (setback.Code == transcript.FailRejected || refusal.mentions(asksForAnswers)) && e.adapt(d, refusal): // llama.cpp asks with a 500.
		case isRefusal && d.giveUpImages(refusal, setback.Code):
			imageRefusal = e.quote(refusal)
		case setback.Code == transcript.FailContextFull && slices.Contains(d.extras, withLongLimit): // The room for the answer counts as context.
			d.crampedAt = len(d.Messages)
		default:
			e.habits.sacrifices = before
			return a, setback
		}
	}
}

func (e *Endpoint) receive(ctx context.Context, d *draft, got *reception) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(silencePatience, func() { cancel(fmt.Errorf("nothing came for %v", silencePatience)) })
	defer silence.Stop()
	api := apis[e.api]
	body, err := e.send(ctx, api.path, jsonx.MustMarshal(api.body(d)))
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer body.Close()
	lines, take := bufio.NewScanner(body), api.listen(got)
	lines.Buffer(nil, maxResponse)
	var stray []byte // The start of a response that is no stream of events.
	isStream := false
	for got.failure == nil && !got.isOver && lines.Scan() {
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if data = bytes.TrimSpace(data); !isData {
			if isStream = isStream || bytes.HasPrefix(data, []byte(":")) || bytes.HasPrefix(data, []byte("event:")); len(stray) < maxComplaint {
				stray = append(stray, data...)
			}
			continue
		}
		silence.Reset(silencePatience)
		switch event := tape.Parse(data); {
		case string(data) == "[DONE]":
			got.isOver = true
		case len(data) == 0:
		case !event.IsObject():
			got.failure = &complaint{status: http.StatusBadGateway, said: "an event that is not JSON: " + string(data)}
		case event.Get("error").Exists() || event.Get("type").Is("error"):
			got.failure = complaintOf(0, event)
		default:
			take(event)
		}
		isStream = true
	}
	switch {
	case got.isFinished: // At most the count of tokens is lost.
		return nil
	case got.failure != nil:
		return got.failure
	case lines.Err() != nil:
		return cmp.Or(context.Cause(ctx), lines.Err())
	case !isStream && tape.Parse(stray).Get("error").Exists():
		return complaintOf(0, tape.Parse(stray))
	case !isStream && len(stray) > 0:
		return &complaint{status: http.StatusBadRequest, said: "its response is no stream of events: " + string(stray)}
	}
	return errors.New("its response ended before an answer was finished")
}
