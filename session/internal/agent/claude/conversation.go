package claude

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/google/uuid"

	"github.com/threadls/threadls/internal/vendors/claude"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// A conversation is one session of Claude Code. It implements [agent.Agent].
type conversation struct {
	cli     cli
	host    agent.Host
	cwd     string
	version string // Set before Open returns.

	mu        sync.Mutex
	id        string
	configDir string
	settings  transcript.Settings
	context   transcript.Context

	turn          *turn  // Nil between turns.
	stream        stream // The message that the model is writing.
	reported      reported
	subagentCalls subagentCalls
	calls         map[string]*openCall // By tool_use id.
	tasks         map[string]*task     // By task id.
	todos         todos
	spools        spools
	shellDirs     map[string]string // By agent id, where its shell is.
	requests      map[string]func() // By request id, how to withdraw it.
}

// A turn is one of ours. Steering that comes too late for one of Claude Code's
// turns begins another, so ours lasts until every message of it has been dealt with.
type turn struct {
	id          string          // Empty if nobody prompted it.
	pending     map[string]bool // The ids of our messages that no result has named.
	renames     bool            // Its prompt is /rename.
	interrupted bool
	failure     *transcript.Failure
}

func newConversation(launch agent.Launch, settings transcript.Settings, host agent.Host) *conversation {
	return &conversation{
		host: host, cwd: launch.Cwd, settings: settings, spools: spools{root: tempRoot(launch.Env), open: map[string]*os.File{}},
		calls: map[string]*openCall{}, tasks: map[string]*task{}, requests: map[string]func(){}, shellDirs: map[string]string{},
	}
}

// bind notes the session's id, which /clear changes. c.mu is held.
func (c *conversation) bind(id string) {
	if id != c.id && id != "" {
		c.id = id
		c.host.Bind(id, claude.SessionFile(c.configDir, c.cwd, id))
	}
}

func contentOf(p agent.Prompt) (content claude.Content) {
	for _, b := range p.Blocks() {
		if b.MimeType != "" {
			content = append(content, claude.Block{Type: "image", Source: &claude.Image{Type: "base64", MediaType: b.MimeType, Data: base64.StdEncoding.EncodeToString(b.Image)}})
		} else {
			content = append(content, claude.Block{Type: "text", Text: b.Text})
		}
	}
	return content
}

func (c *conversation) Prompt(_ context.Context, p agent.Prompt) error {
	content := contentOf(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil { // Otherwise the prompt joins a turn that Claude Code has just begun by itself.
		c.turn = &turn{pending: map[string]bool{}}
	}
	command, _, isCommand := agent.SlashCommand(p.Text)
	c.turn.id, c.turn.renames = p.TurnID, isCommand && (command == "rename" || command == "name")
	c.send(p.TurnID, content)
	return nil
}

func (c *conversation) send(id string, content claude.Content) {
	c.turn.pending[id] = true
	message := object{"type": "user", "uuid": id, "message": object{"role": "user", "content": content}}
	// The mark also keeps an @name from loading a resource or starting a subagent, but would keep a command from running.
	if _, _, isCommand := agent.SlashCommand(content[len(content)-1].Text); !isCommand && strings.Contains(content.Text(), "@") {
		message["client_composed"] = true
	}
	c.cli.process.Send(message)
}

func (c *conversation) Steer(_ context.Context, p agent.Prompt) error {
	content := contentOf(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.turn == nil {
		return errors.New("its turn has just ended")
	}
	c.send(uuid.NewString(), content)
	return nil
}

func (c *conversation) Interrupt(ctx context.Context) error {
	c.mu.Lock()
	current := c.turn
	if current != nil {
		current.interrupted = true
	}
	c.mu.Unlock()
	var reply struct {
		Cancelled []string `json:"cancelled"`
	}
	if err := c.cli.control(ctx, "interrupt", object{"cancel_queued": true}, &reply); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if current == nil || c.turn != current {
		return nil
	}
	for _, id := range reply.Cancelled {
		delete(current.pending, id)
	}
	if len(reply.Cancelled) > 0 && len(current.pending) == 0 { // Nothing had started, so no result will come.
		c.endTurn(transcript.TurnInterrupted, nil)
	}
	return nil
}

func (c *conversation) endTurn(status transcript.TurnStatus, failure *transcript.Failure) {
	c.host.EndTurn(c.turn.id, status, failure)
	c.turn = nil
}

func (c *conversation) StopCall(ctx context.Context, callID string) error {
	c.mu.Lock()
	var taskID string
	for id, t := range c.tasks {
		if t.callID == callID {
			taskID = id
		}
	}
	c.mu.Unlock()
	if taskID == "" {
		return fmt.Errorf("call %s is not running", callID)
	}
	return c.cli.control(ctx, "stop_task", object{"task_id": taskID}, nil)
}

func (c *conversation) Configure(ctx context.Context, settings transcript.Settings) error {
	c.mu.Lock()
	old := c.settings
	c.mu.Unlock()
	if settings.Mode == transcript.ModeNative && old.Mode != transcript.ModeNative {
		return agent.ErrNeedsRestart
	}
	if settings.Model != old.Model {
		if err := c.cli.control(ctx, "set_model", object{"model": cmp.Or(settings.Model, "default")}, nil); err != nil {
			return err
		}
	}
	if settings.Effort != old.Effort {
		if err := c.cli.control(ctx, "apply_flag_settings", object{"settings": object{"effortLevel": settings.Effort}}, nil); err != nil {
			return err
		}
	}
	if mode := permissionMode(settings.Mode); mode != permissionMode(old.Mode) {
		if err := c.cli.control(ctx, "set_permission_mode", object{"mode": mode}, nil); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings = settings
	return nil
}

func (c *conversation) Version() string { return c.version }

func (c *conversation) Close() {
	c.mu.Lock()
	atRest := c.turn == nil && len(c.tasks) == 0
	c.mu.Unlock()
	if atRest {
		c.cli.process.Finish() // It writes its last message to its file after it has sent it.
	} else {
		c.cli.process.Stop() // Without its input it would work on, and could ask nobody.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.calls)
	c.spools.close()
}
