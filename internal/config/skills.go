package config

import (
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// Skills say which SKILL.md folders become commands.
type Skills struct {
	Dirs  []string `toml:"dirs"`  // Where to look, besides the folder skills beside each configuration file.
	Allow []string `toml:"allow"` // Patterns for their names.
}

// Allows reports whether a skill is on the allow-list.
func (s Skills) Allows(name string) bool { return matchesAny(s.Allow, name) }

func (s Skills) locate(f File) {
	for i, dir := range s.Dirs {
		s.Dirs[i] = f.resolve(dir)
	}
}

func (s Skills) check(f File) error {
	if i := slices.IndexFunc(s.Allow, func(p string) bool { return !doublestar.ValidatePattern(p) }); i >= 0 {
		return f.Errorf("skills.allow", "%q is a malformed pattern", s.Allow[i])
	}
	return nil
}
