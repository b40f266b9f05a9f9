package session

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/text"
)

// An Inventory is all that is added to the sessions of a folder.
type Inventory struct {
	Hooks      []Part      `json:"hooks"`             // In the order in which they run, each named by its point.
	Skills     []Part      `json:"skills"`            // One that is loaded is /name on every agent.
	Presets    []Part      `json:"presets"`           // For the start command.
	Servers    []Part      `json:"servers"`           // Of MCP.
	Workflows  []Part      `json:"workflows"`         // For the runWorkflow command.
	Extensions []Extension `json:"extensions"`        // Enabled or not.
	Delegates  []string    `json:"delegates"`         // The agents to which work may be delegated.
	Problem    string      `json:"problem,omitempty"` // Why the files are not in force as they are. The rest is then the last set that was valid.
}

// A Part is one thing in an [Inventory].
type Part struct {
	Name        string     `json:"name"`                // For commands.
	Description string     `json:"description"`         // One line.
	Status      PartStatus `json:"status"`              // Whether it can be used.
	Reason      string     `json:"reason,omitempty"`    // Why not. A fault in a file has its line.
	File        string     `json:"file,omitempty"`      // Where it is declared, unless threadls ships it.
	Extension   string     `json:"extension,omitempty"` // The one that brings it.
}

// PartStatus says whether a [Part] can be used.
type PartStatus string

// The states of a part.
const (
	PartLoaded  PartStatus = "loaded"
	PartSkipped PartStatus = "skipped"
	PartFailed  PartStatus = "failed"
)

// settle marks a part as loaded or, given a cause, as failed.
func (p *Part) settle(cause error) {
	if p.Status = PartLoaded; cause != nil {
		p.Status, p.Reason = PartFailed, cause.Error()
	}
}

// Inventory lists what is added to the sessions in cwd. It runs nothing.
func (m *Manager) Inventory(caller Caller, cwd string) (Inventory, error) {
	current, err := m.lenientSetup(caller, cwd)
	if err != nil {
		return Inventory{}, err
	}
	return current.inventory(), nil
}

func (s setup) inventory() (inv Inventory) {
	part := func(name, description string, origin config.Origin, cause error) Part {
		p := Part{Name: name, Description: text.Line(description, 200), File: origin.File, Extension: origin.Extension}
		p.settle(cause)
		return p
	}
	if inv.Delegates = s.config.Delegation.Agents; s.problem != nil {
		inv.Problem = s.problem.Error()
	}
	for _, hook := range s.config.Hooks.All() {
		inv.Hooks = append(inv.Hooks, part(hook.Point, strings.Join(hook.Command, " "), hook.Origin, s.manager.crashes.of(hook)))
	}
	for _, f := range s.skills("") {
		inv.Skills = append(inv.Skills, f.Part)
	}
	for _, name := range slices.Sorted(maps.Keys(s.config.Presets)) {
		inv.Presets = append(inv.Presets, part(name, s.config.Presets[name].Description, s.config.Presets[name].Origin, nil))
	}
	for _, server := range s.site("").servers() {
		var missing error
		if server.URL == "" && len(s.config.Wrapper) == 0 {
			_, missing = s.env.LookPath(s.project.Dir, server.Command[0])
		}
		address, _, _ := strings.Cut(server.URL, "?") // A key may follow.
		inv.Servers = append(inv.Servers, part(server.Name, cmp.Or(address, strings.Join(server.Command, " ")), s.config.MCP[server.Name].Origin, missing))
	}
	for _, f := range s.workflows() {
		inv.Workflows = append(inv.Workflows, f.Part)
	}
	for _, f := range s.extensions(s.config) {
		inv.Extensions = append(inv.Extensions, f.Extension)
	}
	return inv
}
