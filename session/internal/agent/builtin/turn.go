package builtin

import (
	"context"
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/handover"
)

// A turn has what the user has said in it, which no compaction may cut.
type turn struct {
	id           string
	promptTokens int64
	steering     []message // What of it is among the messages.
	answered     int       // How many of those an answer has followed.
}

// work runs a turn. Its result does not count once ctx has ended.
func (c *conversation) work(ctx context.Context, p agent.Prompt) *transcript.Failure {
	c.readSteering() // What an earlier turn left unread is in the log, so it is part of the history.
	c.turn = turn{id: p.TurnID}
	if name, arguments, ok := agent.SlashCommand(strings.TrimSpace(p.Text)); ok && (name == compactCommand[1:] || name == clearCommand[1:]) {
		return c.command("/"+name, arguments, p.Attachments)
	}
	prompt := userMessage(p.Blocks())
	if c.turn.promptTokens = tokens(prompt); c.turn.promptTokens > c.budget {
		return &transcript.Failure{Code: transcript.FailContextFull, Message: fmt.Sprintf(
			"The prompt has about %d tokens, and history_tokens allows %d. Shorten it, or raise that.", c.turn.promptTokens, c.budget)}
	}
	c.messages = append(c.messages, prompt)
	briefing := c.briefing()
	for range c.maxSteps {
		c.readSteering()
		if failure := c.makeRoom(); failure != nil {
			return failure
		}
		a, failure := c.consult(ctx, briefing)
		c.turn.answered = len(c.turn.steering)
		if c.act(ctx, a); failure != nil || ctx.Err() != nil {
			return failure
		}
		if len(a.Calls) == 0 && !c.proposes(ctx, a.Text) && c.settle() {
			return nil
		}
	}
	return &transcript.Failure{Code: transcript.FailStepLimit, Message: fmt.Sprintf(
		"The turn reached its limit of %s. Prompt again to go on, or raise max_steps.", text.Count(c.maxSteps, "model call"))}
}

// command runs one of the slash commands that [handover.History] also knows,
// so that the messages stay what a new launch would get.
func (c *conversation) command(name, arguments string, attachments []transcript.Attachment) *transcript.Failure {
	if arguments != "" {
		return &transcript.Failure{Code: transcript.FailUnsupported, Message: name + " takes no instructions, since no model writes a summary. Send it alone."}
	}
	if len(attachments) > 0 {
		c.host.Emit("", transcript.Notice{Text: name + " takes no attachments. Send them with the next prompt."})
	}
	if name == clearCommand {
		c.messages = nil
		return nil
	}
	return c.compact(min(tokens(c.messages...), c.budget) / 2)
}

// act adds an answer to the messages, and makes its calls in order. Those that
// an interrupt forestalls are left out, so that every call has its result.
func (c *conversation) act(ctx context.Context, a message) {
	said := message{Text: a.Text, Signed: a.Signed}
	for _, wanted := range a.Calls {
		if ctx.Err() != nil {
			break
		}
		call, result := c.call(ctx, wanted)
		said.Calls = append(said.Calls, service.Call{
			ID: call.CallID, Name: alias(call.Name), Arguments: string(call.Input), Result: handover.Outcome(result), Failed: result.Status != transcript.ToolOK,
		})
	}
	if len(said.Calls) > 0 || strings.TrimSpace(a.Text) != "" {
		c.messages = append(c.messages, said)
	}
}

// The tags between which a model proposes a plan.
const planStart, planEnd = "<proposed_plan>", "</proposed_plan>"

// proposes puts the plan in an answer to the user, and reports whether the model has more to do.
func (c *conversation) proposes(ctx context.Context, said string) bool {
	_, plan, found := strings.Cut(said, planStart)
	if !found || c.currentSettings().Mode != transcript.ModePlan {
		return false
	}
	plan, _, _ = strings.Cut(plan, planEnd)
	reply := c.ask(ctx, agent.Request{Kind: transcript.ApprovalPlan, Plan: strings.TrimSpace(plan)})
	next := reply.Reason
	if reply.Allow {
		next = "The plan is accepted. Carry it out."
		c.mu.Lock()
		c.settings.Mode = reply.Mode
		c.mu.Unlock()
	}
	if next != "" {
		c.messages = append(c.messages, userSays(next))
	}
	return next != ""
}

// ask waits for the session's answer. An interrupt counts as a denial with no reason.
func (c *conversation) ask(ctx context.Context, r agent.Request) agent.Reply {
	replies := make(chan agent.Reply, 1)
	withdraw := c.host.Ask(r, func(reply agent.Reply) { replies <- reply })
	select {
	case reply := <-replies:
		return reply
	case <-ctx.Done():
		withdraw()
		return agent.Reply{}
	}
}
