package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// No list of models stays current, so a request asks for all that helps, and gives up what the service refuses.

// An extra is something that a request can do without. It is named by words that a refusal of it has.
type extra string

const (
	withUsage     extra = "stream options"
	withCacheKey  extra = "prompt cache key"
	withCacheMark extra = "cache control"
	withSummaries extra = "summar"
	withEncrypted extra = "encrypted content is not supported"
	withAdaptive  extra = "adaptive|effort parameter"
	withLongLimit extra = "max tokens"
)

// These are the words with which services ask for reasoning that an answer lacks, and refuse some that it has.
const (
	asksForReasoning = "must be passed back|reasoning content is missing|missing `reasoning content`"
	asksForSignature = "missing a thought signature"
	refusesSigned    = "signature|encrypted content|prefix mismatch|thinking block|reasoning content|reasoning details|type 'reasoning'|'reasoning' item"
	asksForResponses = "/v1/responses|responses api"
	asksForAnswers   = "after role 'tool'|roles must alternate"
	asksForShortIDs  = "with a length of 9"
)

// habits are what has been learnt of one model.
type habits struct {
	model          string
	refused        []extra
	needsReasoning bool // Each answer must have its reasoning, if only an empty one.
	needsSignature bool // Each answer's first call must have a signature, if only the one that stands for none.
	needsAnswers   bool // A user's message must follow an answer, and not a result or another such message.
	needsShortIDs  bool // A call's id must be nine letters and digits, as those of another agent are not.
	// unsigned are answers whose signatures it has refused. The newest models do that once anything before them has changed.
	unsigned map[*transcript.AnswerSigned]bool
	sacrifices
}

// sacrifices are lessons that make answers worse, and so are kept only if they have led to one.
type sacrifices struct {
	crampedAt int            // With so many messages, if any, its context has had no room for a long answer.
	unseen    []*agent.Block // Images that it has refused. One that is attached anew is tried anew.
}

// A draft is a request on its way to one service.
type draft struct {
	Request
	*habits
	service  string // Whose signatures count.
	host     string
	cacheKey string
	replays  []replay
	extras   []extra        // Those that it has.
	images   []*agent.Block // Likewise.
}

// turnTo forgets the habits of another model.
func (e *Endpoint) turnTo(model string) {
	if e.habits.model != model || e.habits.unsigned == nil {
		e.habits = habits{
			model: model, needsReasoning: strings.Contains(e.host(), "deepseek"), needsSignature: strings.HasSuffix(e.host(), ".googleapis.com"),
			unsigned: map[*transcript.AnswerSigned]bool{},
		}
	}
}

func (e *Endpoint) draft(r Request) *draft {
	d := &draft{Request: r, habits: &e.habits, service: fmt.Sprint(e.api, " ", e.host(), " ", r.Model), host: e.host(), cacheKey: e.cacheKey}
	inUse, calls := map[string]bool{"": true}, 0
	for _, m := range r.Messages {
		if d.unsigned[m.Signed] {
			m.Signed = nil
		}
		m.Blocks = d.withoutUnseen(m.Blocks)
		again := replayOf(m, d.service, apis[e.api].callID, inUse)
		if d.needsShortIDs {
			again.ids = map[string]string{}
			for _, call := range m.Calls {
				calls++
				again.ids[call.ID] = fmt.Sprintf("c%08d", calls)
			}
		}
		d.replays = append(d.replays, again)
	}
	return d
}

func (d *draft) isCramped() bool { return d.crampedAt > 0 && len(d.Messages) >= d.crampedAt }

// has reports whether the request is to have an extra.
func (d *draft) has(x extra) bool {
	if slices.Contains(d.refused, x) {
		return false
	}
	d.extras = append(d.extras, x)
	return true
}

// adapt learns from a refusal, and reports whether the next draft will differ. Each lesson is learnt once.
func (e *Endpoint) adapt(d *draft, refusal *complaint) bool {
	isChat := e.api == config.APIChat
	refused := slices.IndexFunc(d.extras, func(x extra) bool { return refusal.mentions(string(x)) })
	switch {
	case isChat && !e.isChosen && refusal.mentions(asksForResponses):
		e.api = config.APIResponses
	case isChat && !d.needsReasoning && refusal.mentions(asksForReasoning):
		d.needsReasoning = true
	case isChat && !d.needsSignature && refusal.mentions(asksForSignature):
		d.needsSignature = true
	case isChat && !d.needsAnswers && refusal.mentions(asksForAnswers):
		d.needsAnswers = true
	case isChat && !d.needsShortIDs && refusal.mentions(asksForShortIDs):
		d.needsShortIDs = true
	case refused >= 0:
		d.refused = append(d.refused, d.extras[refused])
	case refusal.mentions(refusesSigned) && slices.ContainsFunc(d.replays, func(r replay) bool { return r.parts != nil }):
		for _, r := range d.replays {
			d.unsigned[r.Signed] = true
		}
	default:
		return false
	}
	return true
}
