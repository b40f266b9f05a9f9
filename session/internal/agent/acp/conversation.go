package acp

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// A conversation is one ACP session in a process of its own. It implements [agent.Agent].
type conversation struct {
	program   program
	launch    agent.Launch
	dir       string // As in purpose.
	overruled bool   // As in purpose.
	gated     bool   // It was launched for a mode other than native.
	host      agent.Host
	conn      conn
	hello     sdk.InitializeResponse
	announced chan struct{} // Closed once it has listed its commands.
	proven    chan struct{} // Closed once the program's proof is among them.
	prove     sync.Once

	configuring sync.Mutex // Taken before mu.

	mu        sync.Mutex
	id        string
	offer     offer
	servers   []object          // Of MCP, as the protocol lists them.
	toolNames map[string]string // Of their tools, by the agent's names.
	commands  []agent.Command
	preamble  []agent.Block    // What the first prompt is to carry.
	denials   []string         // The protocol has no place for a reason, so these go with the next prompt.
	cost      *float64         // Of the session so far. Nil until a resumed one has told.
	used      transcript.Usage // By this process so far, if the program sums that up.
	record    record           // The program's own, from the first prompt of this process on.
	context   transcript.Context
	turn      *turn // Nil between turns.
	prompted  bool  // Until then, what it sends may be a replay of its history.
	strayed   bool  // The user knows that it has acted since the last turn.
}

// A turn is a prompt that the agent has yet to answer.
type turn struct {
	id          string
	handsOver   bool // It carries the preamble.
	compacts    bool
	interrupted bool
	denied      bool   // A call was, which some agents take for an interrupt.
	complaint   string // The latest chunk, if that words an error.
	text        liveText
	calls       map[string]*call    // By the agent's id.
	requests    map[string]*request // Those that wait, by their id as JSON.
}

// A request is one for permission. Its id may be used again once it is withdrawn.
type request struct{ withdraw func() }

func (c *conversation) takesImages() bool {
	return c.hello.AgentCapabilities.PromptCapabilities.Image
}

// asArguments keeps what follows a command text, by a character that has no width. OpenCode puts it into
// the command's template, and then runs each !`command` and sends each @file there, unseen by any rule.
var asArguments = strings.NewReplacer("@", "@\u2060", "!`", "!\u2060`")

func (c *conversation) Prompt(_ context.Context, p agent.Prompt) error {
	if !c.takesImages() && slices.ContainsFunc(p.Attachments, func(a transcript.Attachment) bool { return a.Type == transcript.AttachImage }) {
		return &transcript.Failure{Code: transcript.FailUnsupported, Message: c.program.title + " takes no images. Send the prompt without them."}
	}
	name, _, isCommand := agent.SlashCommand(p.Text)
	if isCommand && c.gated && slices.Contains(c.program.nativeOnly, name) {
		return &transcript.Failure{Code: transcript.FailUnsupported, Message: fmt.Sprintf("With %s, /%s works only in native mode.", c.program.title, name)}
	}
	detaches := isCommand && "/"+name != c.program.compact && c.program.detachesCommands != nil && c.program.detachesCommands(c.Version())
	c.mu.Lock()
	defer c.mu.Unlock()
	if detaches && slices.ContainsFunc(c.commands, func(listed agent.Command) bool { return listed.Name == name }) {
		return &transcript.Failure{Code: transcript.FailUnsupported, Message: fmt.Sprintf(
			"%s %s would run /%s outside any turn, where threadls sees nothing of it. Make it a skill of threadls's, or send its text as a prompt.", c.program.title, c.Version(), name)}
	}
	t := &turn{id: p.TurnID, calls: map[string]*call{}, requests: map[string]*request{}}
	var blocks []agent.Block
	// A slash command is one only while it stands alone.
	if isCommand {
		t.compacts = "/"+name == c.program.compact
	} else {
		p.Note = strings.TrimSpace(strings.Join(append(c.denials, p.Note), "\n"))
		blocks, t.handsOver = c.preamble, c.preamble != nil
		c.preamble, c.denials = nil, nil
	}
	var content []object
	for _, b := range append(blocks, p.Blocks()...) {
		if isCommand {
			b.Text = asArguments.Replace(b.Text)
		}
		if b.MimeType != "" {
			content = append(content, object{"type": "image", "mimeType": b.MimeType, "data": base64.StdEncoding.EncodeToString(b.Image)})
		} else {
			content = append(content, object{"type": "text", "text": b.Text})
		}
	}
	if !c.prompted && c.program.record != nil {
		c.record = recordFromNow(c.program.record(c.launch.Env, c.id))
	}
	c.turn, c.prompted, c.strayed = t, true, false
	// With a string for its id, the answer is handled in order with the updates.
	c.conn.send(object{"id": t.id, "method": sdk.AgentMethodSessionPrompt, "params": object{"sessionId": c.id, "prompt": content}})
	if c.preamble == nil {
		c.host.Bind(c.id, "") // The protocol names no file.
	}
	return nil
}

// answered ends the turn of a prompt.
func (c *conversation) answered(turnID string, result []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.turn
	if t == nil || t.id != turnID {
		return
	}
	reply := jsonx.Peek[sdk.PromptResponse](result)
	status, failure := transcript.TurnDone, (*transcript.Failure)(nil)
	switch stop := reply.StopReason; {
	case stop == sdk.StopReasonCancelled && !t.denied, t.interrupted:
		status = transcript.TurnInterrupted
	case err != nil:
		status, failure = transcript.TurnFailed, c.failure(err)
	case t.complaint != "" && t.text.itemID != "": // Nothing has followed it.
		status, failure = transcript.TurnFailed, c.failure(errors.New(t.complaint))
	case stop == sdk.StopReasonRefusal:
		status, failure = transcript.TurnFailed, agent.Failure(transcript.FailModel, c.program.title, "", "the model refused to go on")
	case stop == sdk.StopReasonMaxTokens, stop == sdk.StopReasonMaxTurnRequests:
		c.host.Emit("", transcript.Notice{Text: fmt.Sprintf("%s stopped at a limit of its own (%s). Prompt again to continue.", c.program.title, stop)})
	}
	c.endText(status != transcript.TurnDone)
	c.cancelRequests()
	if reply.Usage != nil {
		c.countPrompt(*reply.Usage, result)
	}
	switch {
	case t.compacts && status == transcript.TurnDone:
		c.host.Emit("", transcript.ContextCompacted{})
	case t.handsOver && status != transcript.TurnDone: // An agent may forget such a prompt, and the history with it.
		c.host.Emit("", transcript.AgentUnbound{Reason: transcript.UnboundLost})
	}
	c.turn = nil
	c.host.EndTurn(t.id, status, failure)
}

// misunderstood fails the running turn, whose prompt may be the request that the agent could not read.
func (c *conversation) misunderstood(err error) {
	c.mu.Lock()
	t := c.turn
	c.mu.Unlock()
	if t != nil {
		c.cancel() // In case it was another, and the agent is at work.
		c.answered(t.id, nil, err)
	}
}

func (c *conversation) cancel() {
	c.conn.send(object{"method": sdk.AgentMethodSessionCancel, "params": object{"sessionId": c.id}})
}

func (c *conversation) Interrupt(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn != nil {
		c.turn.interrupted = true
		c.cancel()
		c.cancelRequests() // The agent would wait for them for ever.
	}
	return nil
}

func (c *conversation) Version() string {
	if info := c.hello.AgentInfo; info != nil {
		return info.Version
	}
	return ""
}

func (*conversation) Steer(context.Context, agent.Prompt) error { return errors.ErrUnsupported }
func (*conversation) StopCall(context.Context, string) error    { return errors.ErrUnsupported }

func (c *conversation) Close() {
	c.conn.process.Stop()
	_ = os.RemoveAll(c.dir) // It is temporary.
}
