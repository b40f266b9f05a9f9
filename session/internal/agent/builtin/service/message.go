// Package service speaks to a model's endpoint: OpenAI's Chat Completions or Responses API, or Anthropic's Messages API.
//
// The official clients of those would add 25 MB to the binary, and know none of what other services add to their APIs,
// so the requests are written here. The package must not know of tools, sessions or retries.
package service

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

type object = map[string]any

// A Request asks for the next answer.
type Request struct {
	Model, Effort, System string
	Messages              []Message
	Tools                 []Tool
}

// A Tool is one that the model may call.
type Tool struct {
	Name, Description string
	Schema            any
}

// A Message is the user's if it has blocks, and otherwise an answer with the results of its calls.
type Message struct {
	Blocks []agent.Block

	Text   string
	Calls  []Call
	Signed *transcript.AnswerSigned
}

// A Call is one of a tool.
type Call struct {
	ID, Name, Arguments string
	Result              string
	Failed              bool
}

// An Answer is what the model has said. Its calls have no results yet.
type Answer struct {
	Message
	Usage transcript.Usage
	Cut   Cut
	// ImageRefusal is what the service has said of images that this request, and later ones, had to do without.
	ImageRefusal string
}

// A Cut is why an answer has ended early, if it has.
type Cut int

// The reasons for a cut.
const (
	CutAtLimit Cut = iota + 1
	CutByFilter
)

// A part is a piece of an answer as its service gave it, and wants it back. The parts of an answer are what is signed.
type part struct {
	Given       object `json:"given"`            // Of a call, without its name and its arguments.
	CallID      string `json:"callId,omitempty"` // Our id, if it is a call.
	IsReasoning bool   `json:"reasoning,omitzero"`
}

// sign returns what must be kept of some parts, which is nothing unless there is reasoning among them.
func sign(service string, parts []part, calls []Call) *transcript.AnswerSigned {
	if !slices.ContainsFunc(parts, func(p part) bool { return p.IsReasoning }) {
		return nil
	}
	signed := &transcript.AnswerSigned{Service: service, Parts: string(jsonx.MustMarshal(parts))}
	for _, call := range calls {
		signed.CallIDs = append(signed.CallIDs, call.ID)
	}
	return signed
}

// A replay is an answer, ready to be sent back.
type replay struct {
	Message
	parts []part // Nil if the answer has none that count here.
	ids   map[string]string
}

// id returns that under which the service knows a call.
func (r replay) id(call Call) string { return cmp.Or(r.ids[call.ID], call.ID) }

func (r replay) call(id string) Call {
	return r.Calls[slices.IndexFunc(r.Calls, func(c Call) bool { return c.ID == id })]
}

// replayOf leaves out the parts of calls that were never made, and the reasoning that then leads to nothing.
// idName is the member in which a service has a call's id. An id that is in use is replaced by ours.
func replayOf(m Message, service, idName string, inUse map[string]bool) replay {
	r := replay{Message: m, ids: map[string]string{}}
	if m.Signed == nil || m.Signed.Service != service {
		return r
	}
	r.parts = slices.DeleteFunc(jsonx.Peek[[]part]([]byte(m.Signed.Parts)), func(p part) bool {
		return p.Given == nil || p.CallID != "" && !slices.ContainsFunc(m.Calls, func(c Call) bool { return c.ID == p.CallID })
	})
	for n := len(r.parts); n > 0 && r.parts[n-1].IsReasoning && r.parts[n-1].CallID == ""; n-- {
		r.parts = r.parts[:n-1]
	}
	calls := 0
	for _, p := range r.parts {
		if id, _ := p.Given[idName].(string); p.CallID != "" {
			if calls++; !inUse[id] {
				r.ids[p.CallID], inUse[id] = id, true
			}
		}
	}
	if len(r.parts) == 0 || calls != len(m.Calls) {
		return replay{Message: m}
	}
	return r
}

func dataURL(image agent.Block) string {
	return "data:" + image.MimeType + ";base64," + base64.StdEncoding.EncodeToString(image.Image)
}

// with returns a copy of an object with more members.
func with(o, more object) object {
	joined := maps.Clone(o)
	maps.Copy(joined, more)
	return joined
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// isWhole reports whether arguments need no more text.
func isWhole(arguments []byte) bool { return len(arguments) > 0 && json.Valid(arguments) }
