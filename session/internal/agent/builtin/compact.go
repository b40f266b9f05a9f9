package builtin

import "github.com/threadls/threadls/transcript"

// leastContext is the size in tokens below which nothing is cut.
const leastContext = 500

// tokens estimates the size of messages, at the rates of [handover.History].
func tokens(messages ...message) (n int64) {
	const perMessage, perImage = 8, 1500
	for _, m := range messages {
		size := len(m.Text)
		for _, b := range m.Blocks {
			if size += len(b.Text); b.MimeType != "" {
				n += perImage
			}
		}
		for _, call := range m.Calls {
			size += len(call.Name) + len(call.Arguments) + len(call.Result)
		}
		n += int64(2*size/7 + perMessage*(1+len(m.Calls)))
	}
	return n
}

// outputLimit returns the most bytes in a call's result. It is under a quarter
// of the budget, so that the latest result outlives a compaction.
func outputLimit(budget int64) int { return int(min(32<<10, budget*2/3)) }

// makeRoom keeps the messages within the budget. It frees more than it must,
// since each compaction costs the endpoint its cache, but spares the turn's prompt.
func (c *conversation) makeRoom(promptTokens int64) *transcript.Failure {
	if tokens(c.messages...) <= c.budget {
		return nil
	}
	return c.compact((c.budget + promptTokens) / 2)
}

// compact replaces the messages by the session's log, cut to a number of tokens.
func (c *conversation) compact(limit int64) *transcript.Failure {
	limit = max(limit, leastContext)
	items, err := c.host.History(limit)
	if err != nil {
		return &transcript.Failure{Code: transcript.FailStore, Message: "The conversation could not be compacted: " + err.Error()}
	}
	c.messages = messagesOf(items)
	c.host.Emit("", transcript.ContextCompacted{Budget: limit}) // The next launch gets the same cut.
	return nil
}
