package pi

import (
	"context"
	"fmt"
	"slices"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

type model struct {
	ID        string             `json:"id"`
	Provider  string             `json:"provider"`
	Name      string             `json:"name"`
	Input     []string           `json:"input"`
	Window    int64              `json:"contextWindow"`
	Reasoning bool               `json:"reasoning"`
	Levels    map[string]*string `json:"thinkingLevelMap"` // Null takes a level away.
}

func (m model) fullID() string { return m.Provider + "/" + m.ID }

// efforts follows Pi's own rule, since Pi lists the levels of only the present model.
func (m model) efforts() []string {
	if !m.Reasoning {
		return []string{"off"}
	}
	return slices.DeleteFunc([]string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}, func(level string) bool {
		value, named := m.Levels[level]
		return value == nil && (named || level == "xhigh" || level == "max")
	})
}

// models returns those for which the user has credentials.
func (p *process) models(ctx context.Context) ([]model, error) {
	var reply struct {
		Models []model `json:"models"`
	}
	err := p.call(ctx, "get_available_models", object{}, &reply)
	return reply.Models, err
}

func modelArgs(model, effort string) (args []string) {
	if model != "" {
		args = append(args, "--model", model)
	}
	if effort != "" {
		args = append(args, "--thinking", effort)
	}
	return args
}

func (c *conversation) Configure(ctx context.Context, settings transcript.Settings) error {
	c.mu.Lock()
	old := c.settings
	c.mu.Unlock()
	switch {
	case settings.Model == old.Model && settings.Effort == old.Effort: // The mode is the session's to enforce.
		return nil
	case settings.Model == "" && old.Model != "", settings.Effort == "" && old.Effort != "":
		return agent.ErrNeedsRestart
	case settings.Model != old.Model:
		if err := c.setModel(ctx, settings.Model); err != nil {
			return err
		}
	}
	if settings.Effort != "" { // A new model brings its own level.
		if err := c.pi.call(ctx, "set_thinking_level", object{"level": settings.Effort}, nil); err != nil {
			return err
		}
	}
	var s state
	if err := c.pi.call(ctx, "get_state", object{}, &s); err != nil {
		return err
	}
	c.configured(settings, s)
	return nil
}

// setModel takes provider/id, or an id that only one provider has.
func (c *conversation) setModel(ctx context.Context, name string) error {
	models, err := c.pi.models(ctx)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(models, func(m model) bool { return m.fullID() == name }); i >= 0 {
		models = models[i : i+1]
	} else if models = slices.DeleteFunc(models, func(m model) bool { return m.ID != name }); len(models) != 1 {
		return fmt.Errorf("%q is not one of its models; capabilities lists them, as provider/id", name)
	}
	return c.pi.call(ctx, "set_model", object{"provider": models[0].Provider, "modelId": models[0].ID}, nil)
}

// configured notes what Pi has made of the settings.
func (c *conversation) configured(settings transcript.Settings, s state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settings, c.model = settings, s.Model
	if settings.Effort != "" && settings.Effort != s.ThinkingLevel {
		c.notify(fmt.Sprintf("%s has no effort %q, so it runs with %q.", s.Model.fullID(), settings.Effort, s.ThinkingLevel))
	}
}
