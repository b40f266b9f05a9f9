package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// An offer is what can be set in a session.
type offer struct{ mode, model, effort selector }

// A selector is a config option or, if optionID is empty, one of the older lists of modes and models.
type selector struct {
	optionID         string
	initial, current string
	choices          []choice
}

type choice struct{ id, name string }

// find returns the id of a choice, which may be a URL that ends in the name, or "".
func (s selector) find(name string) string {
	for _, c := range s.choices {
		if c.id == name || strings.HasSuffix(c.id, "#"+name) {
			return c.id
		}
	}
	return ""
}

// opened is the reply to session/new, load and resume. The SDK has dropped models.
type opened struct {
	SessionID string                    `json:"sessionId"`
	Options   []sdk.SessionConfigOption `json:"configOptions"`
	Modes     *sdk.SessionModeState     `json:"modes"`
	Models    struct {
		Current   string `json:"currentModelId"`
		Available []struct {
			ID   string `json:"modelId"`
			Name string `json:"name"`
		} `json:"availableModels"`
	} `json:"models"`
}

func (r opened) offer() (o offer) {
	if r.Modes != nil {
		o.mode.current = string(r.Modes.CurrentModeId)
		for _, m := range r.Modes.AvailableModes {
			o.mode.choices = append(o.mode.choices, choice{string(m.Id), m.Name})
		}
	}
	o.model.current = r.Models.Current
	for _, m := range r.Models.Available {
		o.model.choices = append(o.model.choices, choice{m.ID, m.Name})
	}
	o.update(r.Options)
	o.mode.initial, o.model.initial = o.mode.current, o.model.current
	return o
}

func (o *offer) update(options []sdk.SessionConfigOption) {
	selectors := map[sdk.SessionConfigOptionCategory]*selector{
		sdk.SessionConfigOptionCategoryMode: &o.mode, sdk.SessionConfigOptionCategoryModel: &o.model, sdk.SessionConfigOptionCategoryThoughtLevel: &o.effort,
	}
	for _, option := range slices.Backward(options) { // The first of a category counts.
		given := option.Select
		if given == nil {
			continue
		}
		s := selectors[*cmp.Or(given.Category, new(sdk.SessionConfigOptionCategory(given.Id)))]
		if s == nil {
			continue
		}
		var values []sdk.SessionConfigSelectOption
		if list := given.Options.Ungrouped; list != nil {
			values = *list
		} else if groups := given.Options.Grouped; groups != nil {
			for _, group := range *groups {
				values = append(values, group.Options...)
			}
		}
		s.optionID, s.current, s.choices = string(given.Id), string(given.CurrentValue), nil
		for _, v := range values {
			s.choices = append(s.choices, choice{string(v.Value), v.Name})
		}
	}
}

// models gives each the efforts of the present one, which are all that the agent tells.
func (o *offer) models() (models []agent.Model) {
	var efforts []string
	for _, c := range o.effort.choices {
		efforts = append(efforts, c.id)
	}
	for _, c := range o.model.choices {
		models = append(models, agent.Model{ID: c.id, Name: c.name, Default: c.id == o.model.initial, Efforts: efforts})
	}
	return models
}

// modeFor returns the agent's mode for one of ours, or "" if it has none. Even
// for edits and full that is the one that asks, so that deny rules see the calls.
func (c *conversation) modeFor(mode transcript.Mode) string {
	s := c.offer.mode
	plan, asking := s.find("plan"), s.find(cmp.Or(c.program.askMode, "default"))
	switch {
	case mode == transcript.ModePlan:
		return plan
	case mode != transcript.ModeNative && asking != "":
		return asking
	case s.initial != plan:
		return s.initial
	}
	// A session that is resumed may still be in plan mode.
	if i := slices.IndexFunc(s.choices, func(c choice) bool { return c.id != plan }); i >= 0 {
		return s.choices[i].id
	}
	return ""
}

func (c *conversation) Configure(ctx context.Context, settings transcript.Settings) error {
	c.configuring.Lock()
	defer c.configuring.Unlock()
	if c.program.prepare != nil && c.gated == (settings.Mode == transcript.ModeNative) || !c.isProven() {
		return agent.ErrNeedsRestart
	}
	c.mu.Lock()
	mode := c.modeFor(settings.Mode)
	c.mu.Unlock()
	if mode == "" && settings.Mode == transcript.ModePlan {
		return errors.New("it has no plan mode")
	}
	if err := c.set(ctx, &c.offer.model, "model", settings.Model); err != nil {
		return err
	}
	c.mu.Lock()
	c.useModel()
	c.mu.Unlock()
	if err := c.set(ctx, &c.offer.effort, "effort", settings.Effort); err != nil { // After the model, which decides the efforts.
		return err
	}
	return c.set(ctx, &c.offer.mode, "mode", mode)
}

// useModel tells the session which model is chosen. c.mu is held.
func (c *conversation) useModel() {
	s := c.offer.model
	chosen := choice{id: s.current}
	if i := slices.IndexFunc(s.choices, func(c choice) bool { return c.id == s.current }); i >= 0 {
		chosen = s.choices[i]
	}
	if c.program.modelName != nil {
		chosen.id = c.program.modelName(chosen)
	}
	c.host.UseModel(chosen.id)
}

// set gives a selector a value, unless that is empty.
func (c *conversation) set(ctx context.Context, s *selector, what, value string) error {
	c.mu.Lock()
	was := *s
	c.mu.Unlock()
	method, params := sdk.AgentMethodSessionSetConfigOption, object{"sessionId": c.id, "configId": was.optionID, "value": value}
	switch {
	case value == "" || value == was.current:
		return nil
	case len(was.choices) == 0:
		return fmt.Errorf("it offers no choice of %s", what)
	case was.optionID == "": // The older session/set_mode and session/set_model.
		method, params = "session/set_"+what, object{"sessionId": c.id, what + "Id": value}
	}
	var reply opened
	if err := c.conn.call(ctx, method, params, &reply); err != nil {
		return fmt.Errorf("the %s %q: %w", what, value, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.current = value
	c.offer.update(reply.Options)
	return nil
}
