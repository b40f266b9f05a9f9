package builtin

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
)

// The session may give up sooner, at its retry_timeout.
const (
	maxAttempts         = 10
	maxUnlikelyAttempts = 3
	firstPause          = time.Second
	longestPause        = 30 * time.Second
	longestWait         = 5 * time.Minute // For an endpoint that names its own pause.
)

// consult gets the model's next answer, through any failures that may pass.
// After an interrupt, the answer has the text that had come.
func (c *conversation) consult(ctx context.Context, briefing string) (message, *transcript.Failure) {
	var trial *cut // It is adopted only once the endpoint takes it, since the history may not be what is too long.
	taken := func() {
		if trial != nil {
			c.adopt(trial)
			trial = nil
		}
	}
	var wasted []transcript.Usage
	defer func() { // Between attempts, the session would take this for the end of the failures, and its retry_timeout would never come.
		for _, u := range wasted {
			c.host.Emit("", transcript.UsageUpdated{Usage: u, CallInput: u.InputTokens})
		}
	}()
	pause := firstPause
	for attempt := 1; ; attempt++ {
		request := c.request(briefing)
		if c.host.UseModel(request.Model); request.Model == "" {
			return message{}, &transcript.Failure{Code: transcript.FailRejected, Message: "No model is chosen. Set model in the agent's configuration, or in the session."}
		}
		if trial != nil {
			request.Messages = trial.messages
		}
		answer, s := c.attempt(ctx, request, taken)
		if s != nil && answer.Usage != (transcript.Usage{}) {
			wasted = append(wasted, answer.Usage)
		}
		a := answer.Message
		switch {
		case s == nil, ctx.Err() != nil:
			return a, nil
		case attempt == maxAttempts, s.Unlikely && attempt >= maxUnlikelyAttempts:
			return a, &s.Failure
		case s.Code == transcript.FailContextFull: // The budget is more than this model holds.
			size := tokens(request.Messages...)
			limit := c.halved(size)
			if limit >= size {
				s.Message = "The prompt, the instructions and the tools are too long even without the earlier conversation. " + s.Message
				return a, &s.Failure
			}
			var failure *transcript.Failure
			if trial, failure = c.cutTo(limit); failure != nil {
				return a, failure
			}
			continue
		case !s.Passing:
			return a, &s.Failure
		case s.RetryAfter > longestWait:
			s.Message += " It asks for a pause of " + text.Duration(s.RetryAfter) + "."
			return a, &s.Failure
		}
		c.host.Emit("", transcript.AgentRetrying{Attempt: attempt, Cause: s.Failure})
		select {
		case <-time.After(cmp.Or(s.RetryAfter, pause+rand.N(pause/4))):
		case <-ctx.Done():
			return a, nil
		}
		pause = min(2*pause, longestPause)
	}
}

func (c *conversation) request(briefing string) service.Request {
	settings := c.currentSettings()
	return service.Request{
		Model: cmp.Or(settings.Model, c.launch.Config.Model), Effort: settings.Effort,
		System: briefing + adviceFor(settings.Mode), Messages: c.messages, Tools: c.definitions(),
	}
}
