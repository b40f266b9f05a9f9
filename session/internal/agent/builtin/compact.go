package builtin

import (
	"slices"

	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

const (
	// leastContext is the size in tokens below which nothing is cut.
	leastContext = 500
	// framing has room for what [handover.History] puts around a turn's prompt.
	framing = 100
)

func tokens(messages ...message) (n int64) {
	for _, m := range messages {
		size, images := len(m.Text), 0
		for _, b := range m.Blocks {
			if size += len(b.Text); b.MimeType != "" {
				images++
			}
		}
		n += handover.Tokens(size, images, m.Signed)
		for _, call := range m.Calls {
			n += handover.Tokens(len(call.Name)+len(call.Arguments), 0, nil) + handover.Tokens(len(call.Result), 0, nil)
		}
	}
	return n
}

// outputLimit returns the most bytes in a call's result. It is under a quarter
// of the budget, so that the latest result outlives a compaction.
func outputLimit(budget int64) int { return int(min(32<<10, budget*2/3)) }

// makeRoom keeps the messages within the budget. It frees more than it must, since each compaction costs the endpoint its cache.
func (c *conversation) makeRoom() *transcript.Failure {
	if tokens(c.messages...) <= c.budget {
		return nil
	}
	return c.compact(c.halved(c.budget))
}

// halved returns the limit that spares the turn's prompt and steering, and half of the rest of a size.
func (c *conversation) halved(size int64) int64 {
	spared := c.turn.promptTokens + tokens(c.turn.steering...)
	return max((size+spared)/2, spared+framing, leastContext)
}

// A cut is the session's log, cut to a number of tokens.
type cut struct {
	limit    int64
	messages []message
}

// cutTo changes nothing. The log has steering where it was typed, which may be before an answer that knew nothing of it.
// So what is unanswered goes to the end, and what is unread waits for [conversation.readSteering].
func (c *conversation) cutTo(limit int64) (*cut, *transcript.Failure) {
	c.mu.Lock()
	limit += tokens(c.steering...)
	c.mu.Unlock()
	items, err := c.host.History(limit)
	if err != nil {
		return nil, &transcript.Failure{Code: transcript.FailStore, Message: "The conversation could not be compacted: " + err.Error()}
	}
	var kept []transcript.Item
	answered := c.turn.answered
	for _, item := range items {
		if item.Steering && item.TurnID == c.turn.id {
			if answered--; answered < 0 {
				continue
			}
		}
		kept = append(kept, item)
	}
	return &cut{limit, slices.Concat(messagesOf(kept), c.turn.steering[c.turn.answered:])}, nil
}

// adopt makes a cut last: the next launch gets the same.
func (c *conversation) adopt(k *cut) {
	c.messages = k.messages
	c.host.Emit("", transcript.ContextCompacted{Budget: k.limit})
}

func (c *conversation) compact(limit int64) *transcript.Failure {
	k, failure := c.cutTo(max(limit, leastContext))
	if failure == nil {
		c.adopt(k)
	}
	return failure
}
