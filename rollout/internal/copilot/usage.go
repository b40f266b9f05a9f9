package copilot

import (
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/transcript"
)

// spending counts each token once. Recent versions record every call. Older ones record only sums, when the
// program ends: 1.0.60 those of that run, and 1.0.80 those of the whole session.
type spending struct {
	Itemized bool                        `json:",omitzero"`
	Answered int64                       `json:",omitzero"`  // The output tokens of this run's messages.
	Counted  map[string]transcript.Usage `json:",omitempty"` // The sums so far, by model.
}

func usageOf(v tape.Value) transcript.Usage {
	return transcript.Usage{
		InputTokens: v.Get("inputTokens").Int(), CachedInputTokens: v.Get("cacheReadTokens").Int(),
		CacheWriteTokens: v.Get("cacheWriteTokens").Int(), OutputTokens: v.Get("outputTokens").Int(),
	}
}

// spend counts one call.
func spend(b *history.Builder, eventID string, call tape.Value) {
	used := usageOf(call)
	b.Spend(transcript.UsageUpdated{
		Usage: used, Context: transcript.Context{Tokens: used.InputTokens + used.OutputTokens}, Model: call.Get("model").Str(), MessageID: eventID,
	})
}

// sum counts what the sums of each model add.
func (s *spending) sum(b *history.Builder, eventID string, models tape.Value) {
	if s.Itemized {
		return
	}
	var before, now int64
	for _, used := range s.Counted {
		before += used.OutputTokens
	}
	for _, metrics := range models.Members() {
		now += usageOf(metrics.Get("usage")).OutputTokens
	}
	coversSession := now >= before+s.Answered
	lacksBaseline := b.Midway && s.Counted == nil && now > s.Answered // The sums have calls from before the reading began.
	if s.Counted == nil {
		s.Counted = map[string]transcript.Usage{}
	}
	for model, metrics := range models.Members() {
		used := usageOf(metrics.Get("usage"))
		meanInput := used.InputTokens / max(1, metrics.Get("requests").Get("count").Int())
		if coversSession {
			used = used.Beyond(s.Counted[model])
		}
		s.Counted[model] = s.Counted[model].Add(used)
		if lacksBaseline {
			used = transcript.Usage{OutputTokens: used.OutputTokens * s.Answered / now}
		}
		b.Spend(transcript.UsageUpdated{Usage: used, Model: model, MessageID: eventID + model, CallInput: meanInput})
	}
}
