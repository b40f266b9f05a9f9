package builtin

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/session/internal/agent/mcpclient"
	"github.com/threadls/threadls/transcript"
)

// A conversation implements [agent.Agent]. Each turn runs on a goroutine of its own.
type conversation struct {
	host         agent.Host
	launch       agent.Launch // Without the key.
	endpoint     *service.Endpoint
	workspace    workspace
	servers      []*mcpclient.Client
	serverTools  []serverTool
	instructions string
	budget       int64 // For messages, in tokens.
	maxSteps     int
	working      sync.WaitGroup
	hangUp       sync.Once

	// The running turn owns these.
	messages []message
	turn     turn

	mu       sync.Mutex
	settings transcript.Settings
	stop     context.CancelFunc // Set while a turn runs.
	steering []message          // What the model has yet to read.
	closed   bool
}

func (c *conversation) Prompt(_ context.Context, p agent.Prompt) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed || c.stop != nil {
		return errors.New("it is busy, or has been stopped")
	}
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.working.Go(func() {
		defer stop()
		defer func() { // A bug costs one agent, not every session of the daemon.
			if bug := recover(); bug != nil {
				c.host.Exited(fmt.Errorf("a bug in threadls: %v", bug))
			}
		}()
		c.end(ctx, p.TurnID, c.work(ctx, p))
	})
	return nil
}

func (c *conversation) end(ctx context.Context, turnID string, failure *transcript.Failure) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop = nil
	switch {
	case ctx.Err() != nil:
		c.host.EndTurn(turnID, transcript.TurnInterrupted, nil)
	case failure != nil:
		c.host.EndTurn(turnID, transcript.TurnFailed, failure)
	default:
		c.host.EndTurn(turnID, transcript.TurnDone, nil)
	}
}

// Vet implements [agent.Vetter].
func (c *conversation) Vet(p agent.Prompt) error {
	if n := tokens(userMessage(p.Blocks())); n > c.budget {
		return fmt.Errorf("the message has about %d tokens, and history_tokens allows %d; shorten it, or raise that", n, c.budget)
	}
	return nil
}

func (c *conversation) Steer(_ context.Context, p agent.Prompt) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop == nil {
		return errors.New("its turn has ended")
	}
	c.steering = append(c.steering, userMessage(p.Blocks()))
	return nil
}

// readSteering moves what the user has added into the messages.
func (c *conversation) readSteering() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages, c.turn.steering = append(c.messages, c.steering...), append(c.turn.steering, c.steering...)
	c.steering = nil
}

// settle reports whether no steering is unread, and if so refuses any more.
func (c *conversation) settle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.steering) == 0 {
		c.stop = nil
	}
	return c.stop == nil
}

func (c *conversation) Interrupt(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop != nil {
		c.stop()
	}
	return nil
}

// Configure takes effect at the next model call.
func (c *conversation) Configure(_ context.Context, settings transcript.Settings) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings = settings
	return nil
}

func (c *conversation) currentSettings() transcript.Settings {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settings
}

func (*conversation) StopCall(context.Context, string) error { return errors.ErrUnsupported }

func (*conversation) Version() string { return version.Current }

func (c *conversation) Close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	_ = c.Interrupt(context.Background())
	c.working.Wait()
	c.endpoint.Close()
	c.hangUp.Do(func() {
		for _, server := range c.servers {
			server.Close()
		}
	})
}
