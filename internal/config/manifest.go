package config

import (
	"maps"
	"path/filepath"
	"slices"
)

// ManifestName is the file that makes a folder an extension.
const ManifestName = "extension.toml"

// A Manifest describes an extension. Its skills are in the folder skills beside it.
type Manifest struct {
	Description string `toml:"description"`
	Parts

	Dir string `toml:"-"` // Its last element is the extension's name.
}

// ReadManifest reads the extension in dir, and checks it against c.
func (c Config) ReadManifest(dir string) (Manifest, error) {
	m := Manifest{Dir: dir}
	file, err := ReadFile(filepath.Join(dir, ManifestName))
	if err == nil {
		err = file.Decode(&m)
	}
	if err != nil {
		return m, err
	}
	if err := CheckName(filepath.Base(dir)); err != nil {
		return m, file.Errorf("", "rename the folder: %w", err)
	}
	m.locate(file, filepath.Base(dir))
	return m, m.check(file, c)
}

// Extend returns c with an extension in force. Its hooks run after those that c
// has, and a preset or a server that a configuration file declares outranks its own.
func (c Config) Extend(m Manifest) Config {
	configured := c.Parts
	c.Parts, c.Extensions = configured.overlay(m.Parts), append(slices.Clip(c.Extensions), m.Dir)
	for name, preset := range configured.Presets {
		if preset.File != "" && preset.Extension == "" {
			c.Presets[name] = preset
		}
	}
	for name, server := range configured.MCP {
		if server.Extension == "" {
			c.MCP[name] = server
		}
	}
	return c
}

// Without returns c with nothing of the extension whose manifest is at a path.
func (c Config) Without(manifest string) Config {
	others := func(hooks []Hook) []Hook {
		return slices.DeleteFunc(slices.Clone(hooks), func(h Hook) bool { return h.File == manifest })
	}
	c.Hooks = Hooks{others(c.Hooks.BeforePrompt), others(c.Hooks.BeforeTool), others(c.Hooks.OnEvent)}
	presets, servers := maps.Clone(c.Presets), maps.Clone(c.MCP)
	maps.DeleteFunc(presets, func(_ string, p Preset) bool { return p.File == manifest })
	maps.DeleteFunc(servers, func(_ string, s Server) bool { return s.File == manifest })
	c.Presets, c.MCP = merge(shippedPresets(), presets), servers
	c.Extensions = slices.DeleteFunc(slices.Clone(c.Extensions), func(dir string) bool { return dir == filepath.Dir(manifest) })
	return c
}
