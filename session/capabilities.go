package session

import (
	"cmp"
	"context"
	"sync"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// Capabilities is what can be done in one folder, with one client's environment.
type Capabilities struct {
	Agents       []AgentInfo       `json:"agents"`       // Every configured agent, installed or not.
	DefaultAgent string            `json:"defaultAgent"` // The one that start uses unless it is told.
	Modes        []transcript.Mode `json:"modes"`        // Every mode. Each agent says how it enforces them.
	Trust        Trust             `json:"trust"`        // Whether the project's settings count.
	Limits       Limits            `json:"limits"`       // Past one of these, a command is refused.
	Inventory
}

// AgentInfo is what one agent can do, as its program reports it.
type AgentInfo struct {
	Name           string     `json:"name"`                    // For the start command.
	Title          string     `json:"title"`                   // The product's name.
	Protocol       string     `json:"protocol"`                // As in the configuration.
	Available      bool       `json:"available"`               // It is installed, and answered.
	Error          string     `json:"error,omitempty"`         // Why not, and what to do.
	Version        string     `json:"version,omitempty"`       // The program's version.
	LoggedIn       bool       `json:"loggedIn"`                // It has something to pay with.
	Login          string     `json:"login,omitempty"`         // Who would pay.
	Warnings       []string   `json:"warnings"`                // Each says what to do.
	Steer          bool       `json:"steer"`                   // It takes steering.
	Images         bool       `json:"images"`                  // It takes images.
	MCP            bool       `json:"mcp"`                     // It uses the configured MCP servers.
	Compact        bool       `json:"compact"`                 // It compacts on request.
	Terminal       bool       `json:"terminal"`                // It has a terminal program to release a session to.
	MaxPromptChars int        `json:"maxPromptChars,omitzero"` // Its own limit for a prompt with its attached text.
	Modes          []ModeInfo `json:"modes"`                   // The modes that it has.
	Models         []Model    `json:"models"`                  // The models that it offers. Others may work.
	Tools          []string   `json:"tools"`                   // The names of its main tools, for rules.
	Skills         []Skill    `json:"skills"`                  // Its slash commands and skills, after those of the inventory.
}

// ModeInfo says what a mode amounts to with one agent.
type ModeInfo struct {
	Mode        transcript.Mode `json:"mode"`        // The mode.
	Enforcement string          `json:"enforcement"` // What enforces it, and which calls the rules see.
}

// A Model is one that an agent offers.
type Model struct {
	ID      string   `json:"id"`      // For the model setting.
	Name    string   `json:"name"`    // For people.
	Default bool     `json:"default"` // The vendor's default.
	Efforts []string `json:"efforts"` // For the effort setting.
}

// A Skill is run by a prompt that begins with a slash and its name.
type Skill struct {
	Name        string `json:"name"`        // Without the slash.
	Description string `json:"description"` // One line.
}

// Limits are the largest sizes that commands accept.
type Limits struct {
	PromptBytes     int `json:"promptBytes"`     // A prompt's text.
	AttachmentBytes int `json:"attachmentBytes"` // One attachment.
	Attachments     int `json:"attachments"`     // Attachments of one prompt.
	QueuedPrompts   int `json:"queuedPrompts"`   // Prompts in one session's queue.
	PageEvents      int `json:"pageEvents"`      // Events in a page of history.
	PageBytes       int `json:"pageBytes"`       // A page of history, or a part of a blob.
	FieldBytes      int `json:"fieldBytes"`      // A field of an event, before it is cut.
}

// Capabilities asks every installed agent, or only the named one, what it
// offers in cwd. That starts each of them briefly, and calls no model.
func (m *Manager) Capabilities(ctx context.Context, caller Caller, cwd, only string) (Capabilities, error) {
	dir, err := caller.folder(cwd)
	if err = cmp.Or(err, caller.mayLaunchIn(dir)); err != nil {
		return Capabilities{}, err
	}
	current, err := m.setup(dir, caller.env())
	if err != nil {
		return Capabilities{}, err
	}
	names := current.agentNames()
	if only != "" {
		if driver, _, err := current.launch(only); driver == nil {
			return Capabilities{}, err
		}
		names = []string{only}
	}
	c := Capabilities{
		Agents:       make([]AgentInfo, len(names)),
		DefaultAgent: current.choose(transcript.SessionConfigured{}).Agent,
		Modes:        transcript.Modes(),
		Trust:        current.trust(),
		Inventory:    current.inventory(),
		Limits:       Limits{maxPromptBytes, maxAttachmentBytes, maxAttachments, maxQueued, maxPageEvents, maxPageBytes, transcript.MaxField},
	}
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() {
			c.Agents[i] = current.inspect(ctx, name)
			c.Agents[i].Skills = current.withSkills(c.Agents[i].Skills)
		})
	}
	asking.Wait()
	return c, nil
}

func (s setup) inspect(ctx context.Context, name string) AgentInfo {
	ctx, cancel := whileStarting(ctx)
	defer cancel()
	driver, launch, err := s.launch(name)
	var report agent.Report
	if err == nil {
		report, err = driver.Inspect(ctx, launch)
	}
	traits := driver.Traits()
	info := AgentInfo{
		Name: name, Title: traits.Title, Protocol: launch.Config.Protocol, Available: err == nil,
		Version: report.Version, LoggedIn: report.LoggedIn, Login: report.Login, Warnings: report.Warnings,
		Steer: traits.Steer, Images: traits.Images && !report.NoImages, MCP: traits.MCP, Compact: traits.CompactCommand != "", Terminal: traits.ResumeArgs != nil,
		MaxPromptChars: traits.MaxPromptChars, Tools: traits.Tools,
	}
	if err != nil {
		info.Error = err.Error()
	}
	for _, mode := range transcript.Modes() {
		if how, ok := traits.Modes[mode]; ok {
			info.Modes = append(info.Modes, ModeInfo{mode, how})
		}
	}
	for _, model := range report.Models {
		info.Models = append(info.Models, Model(model))
	}
	for _, command := range report.Commands {
		info.Skills = append(info.Skills, Skill{command.Name, text.Line(command.Description, 200)})
	}
	return info
}
