package config

import "cmp"

// Delegation bounds the sessions that an agent may start.
type Delegation struct {
	Agents      []string `toml:"agents"`       // To whom. With none, it is off.
	MaxDepth    int      `toml:"max_depth"`    // With 1, a child cannot delegate.
	MaxChildren int      `toml:"max_children"` // In one turn.
	Timeout     Duration `toml:"timeout"`      // For one child.
}

func (d Delegation) overlay(top Delegation) Delegation {
	return Delegation{either(top.Agents, d.Agents), cmp.Or(top.MaxDepth, d.MaxDepth), cmp.Or(top.MaxChildren, d.MaxChildren), cmp.Or(top.Timeout, d.Timeout)}
}

func (d Delegation) check(f File, c Config) error {
	const deepest, mostChildren = 4, 64
	for _, name := range d.Agents {
		if err := c.checkAgent(name); err != nil {
			return f.Errorf("delegation.agents", "%w", err)
		}
	}
	switch {
	case d.MaxDepth < 0 || d.MaxDepth > deepest:
		return f.Errorf("delegation.max_depth", "max_depth must be from 1 to %d", deepest)
	case d.MaxChildren < 0 || d.MaxChildren > mostChildren:
		return f.Errorf("delegation.max_children", "max_children must be from 1 to %d", mostChildren)
	}
	return nil
}
