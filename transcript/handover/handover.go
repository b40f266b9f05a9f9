// Package handover turns a conversation into a history that another agent can
// continue, and compacts it to fit a budget of tokens.
//
// It calls no model, and knows nothing of files or of how an agent stores a history.
package handover

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Options say what the agent that takes a conversation over can accept.
type Options struct {
	Budget int64 // In tokens; 0 means no limit.
	AsText bool  // Fold tool calls into text.
	Signed bool  // Carry signed reasoning, which then counts towards the budget.
}

// minBudget has room for the stand-ins and a few words of the last prompt.
const minBudget = 100

// Messages that make a history begin and end as the APIs require.
const (
	standInOpening   = "[The conversation so far follows.]"
	standInCompacted = "[Older parts of this conversation were left out to fit.]"
	standInClosing   = "[No answer was recorded.]"
)

// History returns the conversation as a history that the APIs of OpenAI and
// Anthropic both accept:
//
//   - It has only user and assistant messages, calls and outputs, none of them blank.
//   - It begins with a user message and ends with an assistant message.
//   - Each call is directly followed by its one output.
//   - Call ids are unique, ids and names match [A-Za-z0-9_-]{1,64}, and arguments are an object.
//
// A history over the budget is compacted until it fits, always in the same way.
// A conversation in which nothing was said has no items.
func History(c transcript.Conversation, o Options) ([]transcript.Item, transcript.Report, error) {
	if o.Budget != 0 && o.Budget < minBudget {
		return nil, transcript.Report{}, fmt.Errorf("a budget of %s holds no conversation; the least is %d", text.Count(o.Budget, "token"), minBudget)
	}
	s := survey{budget: o.Budget}
	report, err := walk(c, o, &s)
	if err != nil {
		return nil, transcript.Report{}, err
	}
	k := s.compactor()
	if _, err := walk(c, o, k); err != nil {
		return nil, transcript.Report{}, err
	}
	kept := k.kept()
	items := assemble(kept, k.compacted)
	report.Budget, report.AsText = o.Budget, o.AsText
	report.TokensBefore, report.TokensAfter = s.tokens(), estimate(items...)
	for _, p := range kept {
		carry(&report, p)
	}
	return items, report, nil
}

// assemble lays the pieces out as items, between any stand-ins that they need.
func assemble(pieces []*piece, compacted bool) []transcript.Item {
	var items []transcript.Item
	ids := callIDs{}
	for _, p := range pieces {
		if p.class == classCall {
			p.item.CallID = ids.claim(p.item.CallID)
		}
		items = append(items, p.items()...)
	}
	if compacted || len(items) > 0 && items[0].Role != transcript.RoleUser {
		opening := transcript.NewMessage(transcript.RoleUser, standInOpening)
		if compacted {
			opening = transcript.NewMessage(transcript.RoleUser, standInCompacted)
		}
		if len(items) > 0 {
			opening.At = items[0].At
		}
		items = slices.Insert(items, 0, opening)
	}
	if n := len(items); n > 0 && items[n-1].Role != transcript.RoleAssistant {
		closing := transcript.NewMessage(transcript.RoleAssistant, standInClosing)
		closing.At, closing.TurnID = items[n-1].At, items[n-1].TurnID
		items = append(items, closing)
	}
	return items
}

const maxName = 64

// LegalName returns s as a call id or tool name that every API accepts.
func LegalName(s, fallback string) string {
	s = strings.Map(func(r rune) rune {
		if r < 0x80 && (isWord(byte(r)) || r == '-') {
			return r
		}
		return '_'
	}, s)
	return cmp.Or(text.Head(s, maxName), fallback)
}

func isWord(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// callIDs counts how often each id was asked for.
type callIDs map[string]int

// claim returns a legal id like the given one that it has not returned before.
func (ids callIDs) claim(id string) string {
	base := LegalName(id, "call")
	for id = base; ids[id] > 0; {
		ids[base]++
		suffix := "_" + strconv.Itoa(ids[base])
		id = text.Head(base, maxName-len(suffix)) + suffix
	}
	ids[id]++
	return id
}

// The estimate of tokens is 3.5 bytes each, and these.
const (
	tokensPerItem  = 8 // Its framing and id.
	tokensPerImage = 1500
)

// Tokens estimates the size of one message, call or output, as a budget counts it. signed may be nil.
func Tokens(bytes, images int, signed *transcript.AnswerSigned) int64 {
	if signed != nil {
		bytes += len(signed.Parts)
	}
	return int64((2*bytes+6)/7 + tokensPerItem + tokensPerImage*images)
}

func estimate(items ...transcript.Item) (tokens int64) {
	for _, item := range items {
		size := len(item.Name) + len(item.Arguments)
		for _, part := range item.Content {
			size += len(part.Text)
		}
		if item.Output != nil {
			size += len(*item.Output)
		}
		tokens += Tokens(size, len(item.Attachments), item.Signed)
	}
	return tokens
}
