package pi

import (
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// request serves an extension that uses Pi's interface. Status lines and widgets have no place here.
func (c *conversation) request(event tape.Value) {
	switch id := event.Get("id").Str(); event.Get("method").Str() {
	case "notify":
		c.notify(event.Get("message").Str())
	case "select", "confirm", "input", "editor":
		if c.dialogs[id] = true; event.Get("title").Is(extensionName) {
			c.gate(id, tape.Parse([]byte(event.Get("placeholder").Str())))
		} else {
			c.question(id, event)
		}
	}
}

// question puts another extension's dialog to the user.
func (c *conversation) question(id string, event tape.Value) {
	const yes, no = "Yes", "No"
	q := transcript.Question{ID: "1", Text: strings.TrimSpace(event.Get("title").Str() + "\n" + event.Get("message").Or(event.Get("prefill")).Str())}
	for option := range event.Get("options").Items() {
		q.Options = append(q.Options, transcript.Option{Label: option.Str()})
	}
	if event.Get("method").Is("confirm") {
		q.Options = []transcript.Option{{Label: yes}, {Label: no}}
	}
	withdraw := c.ask(agent.Request{Kind: transcript.ApprovalQuestion, Questions: []transcript.Question{q}}, func(reply agent.Reply) {
		if answer := strings.Join(reply.Answers[q.ID], ""); reply.Allow {
			c.respond(id, object{"value": answer, "confirmed": strings.EqualFold(answer, yes)})
		} else {
			c.respond(id, object{"cancelled": true})
		}
	})
	if ms := event.Get("timeout").Int(); ms > 0 { // Pi then goes on without a word.
		time.AfterFunc(time.Duration(ms)*time.Millisecond, withdraw)
	}
}

// ask is [agent.Host.Ask] for a reply that needs c.mu.
func (c *conversation) ask(r agent.Request, reply func(agent.Reply)) (withdraw func()) {
	return c.host.Ask(r, func(r agent.Reply) {
		c.mu.Lock()
		defer c.mu.Unlock()
		reply(r)
	})
}

// respond ends a dialog, if it is still open.
func (c *conversation) respond(id string, response object) {
	if c.dialogs[id] {
		delete(c.dialogs, id)
		response["type"], response["id"] = "extension_ui_response", id
		c.pi.Send(response)
	}
}

// cancelDialogs frees the extensions that wait, since the session will not answer them.
func (c *conversation) cancelDialogs() {
	for id := range c.dialogs {
		c.respond(id, object{"cancelled": true})
	}
}
