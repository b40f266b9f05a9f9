package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// spent turns the session's running cost into what is new.
func (c *conversation) spent(u sdk.SessionUsageUpdate) {
	if u.Used > 0 { // A call that failed counts nothing.
		c.context = transcript.Context{Tokens: u.Used, Window: u.Size}
	}
	updated := transcript.UsageUpdated{Context: c.context}
	if u.Cost != nil && u.Cost.Currency == "USD" {
		if c.cost != nil {
			updated.Usage.CostUSD = max(0, u.Cost.Amount-max(0, *c.cost))
		}
		c.cost = &u.Cost.Amount
	}
	if c.turn != nil {
		c.host.Emit("", updated)
	}
}

// countPrompt counts the tokens that the reply to a prompt tells of.
func (c *conversation) countPrompt(u sdk.Usage, reply []byte) {
	used := usageOf(u)
	if c.program.sumsUsage {
		used, c.used = used.Beyond(c.used), used
	}
	calls, model := c.record.readOn()
	c.host.UseModel(model)
	for _, call := range calls { // The reply has the sum that counts, and the calls say which model has had what part of it.
		if call.Context = c.context; call.Usage.Beyond(used) == (transcript.Usage{}) {
			used = used.Beyond(call.Usage)
			c.host.Emit("", call)
		}
	}
	if len(calls) == 0 || used != (transcript.Usage{}) {
		c.host.Emit("", transcript.UsageUpdated{Usage: used, Context: c.context, Model: routedModel(reply)})
	}
}

// countCall counts the tokens that Qwen Code attaches to an empty chunk. Those of a subagent are in its own session too.
func (c *conversation) countCall(meta tape.Value) {
	if u := meta.Get("usage"); u.Exists() && c.turn != nil {
		used := usageOf(decode[sdk.Usage](u))
		c.host.Emit("", transcript.UsageUpdated{Usage: used, Context: c.context, CallInput: used.InputTokens, Relayed: meta.Get("parentToolCallId").Exists()})
	}
}

// routedModel returns the model that Gemini CLI has chosen for a prompt, or "". It lists the prompt's later calls under "auto".
func routedModel(reply []byte) string {
	for used := range tape.Parse(reply).Get("_meta").Get("quota").Get("model_usage").Items() {
		if name := used.Get("model").Str(); !strings.HasPrefix(name, "auto") {
			return name
		}
	}
	return ""
}

// usageOf goes by the total to learn whether an agent counts thoughts as output, and cached tokens as input.
func usageOf(u sdk.Usage) transcript.Usage {
	count := func(n *int64) int64 {
		if n == nil {
			return 0
		}
		return *n
	}
	usage := transcript.Usage{
		InputTokens: u.InputTokens, CachedInputTokens: count(u.CachedReadTokens), CacheWriteTokens: count(u.CachedWriteTokens),
		OutputTokens: u.OutputTokens,
	}
	cached := usage.CachedInputTokens + usage.CacheWriteTokens
	if rest := u.TotalTokens - u.InputTokens - u.OutputTokens; rest != 0 && rest != cached {
		usage.OutputTokens += count(u.ThoughtTokens)
	}
	if u.TotalTokens >= usage.InputTokens+usage.OutputTokens+cached {
		usage.InputTokens += cached
	}
	return usage
}
