package builtin

import (
	"context"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
)

// attempt makes one model call, and shows the answer as it comes. What had come of one that fails
// is taken back, and its usage is left to the caller. taken is called before anything of an answer is shown or logged.
func (c *conversation) attempt(ctx context.Context, request service.Request, taken func()) (service.Answer, *service.Setback) {
	d := display{host: c.host, thinkingID: service.NewID(), messageID: service.NewID()}
	a, s := c.endpoint.Ask(ctx, request, func(kind transcript.DeltaKind, more string) {
		taken()
		d.show(kind, more)
	})
	if s == nil {
		taken()
	}
	if a.ImageRefusal != "" {
		c.host.Emit("", transcript.Notice{Text: "The endpoint refused an image, so the model answers without seeing it. The cause: " + a.ImageRefusal})
	}
	if s != nil && ctx.Err() != nil { // The session ends the text as partial.
		return a, s
	}
	if d.endThinking(s != nil); a.Signed != nil && (len(a.Calls) > 0 || strings.TrimSpace(a.Text) != "") {
		c.host.Emit("", *a.Signed)
	}
	shown := strings.NewReplacer(planStart, "", planEnd, "").Replace(a.Text)
	c.host.Emit("", transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: transcript.Streamed{ItemID: d.messageID, Text: shown, Discarded: s != nil}})
	if s != nil {
		return service.Answer{Usage: a.Usage}, s
	}
	if u := a.Usage; u != (transcript.Usage{}) {
		c.host.Emit("", transcript.UsageUpdated{Usage: u, Context: transcript.Context{Tokens: u.InputTokens + u.OutputTokens}, CallInput: u.InputTokens})
	}
	switch {
	case a.Cut == service.CutAtLimit:
		c.host.Emit("", transcript.Notice{Text: "The model's answer was cut off at the endpoint's limit on tokens."})
	case a.Cut == service.CutByFilter:
		c.host.Emit("", transcript.Notice{Text: "The endpoint's content filter cut the model's answer off."})
	case a.Text == "" && len(a.Calls) == 0:
		c.host.Emit("", transcript.Notice{Text: "The model gave an empty answer."})
	}
	return a, nil
}

// A display shows an answer as it comes.
type display struct {
	host                  agent.Host
	thinkingID, messageID string
	thinking              strings.Builder
}

func (d *display) show(kind transcript.DeltaKind, more string) {
	if kind == transcript.DeltaThinking {
		d.thinking.WriteString(more)
		d.host.Stream("", d.thinkingID, kind, more)
		return
	}
	d.endThinking(false)
	d.host.Stream("", d.messageID, kind, more)
}

func (d *display) endThinking(discarded bool) {
	if d.thinking.Len() > 0 {
		d.host.Emit("", transcript.ThinkingCompleted{Streamed: transcript.Streamed{ItemID: d.thinkingID, Text: d.thinking.String(), Discarded: discarded}})
		d.thinkingID, d.thinking = service.NewID(), strings.Builder{}
	}
}
