package claude

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/vendors/claude"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// describe returns a call, and marks a command that asks to leave Claude Code's sandbox.
func describe(id, name string, input json.RawMessage, cwd string) transcript.ToolStarted {
	call := claude.Call(id, name, input, cwd)
	// Claude Code takes the word "true" as well.
	if leaves := jsonx.Peek[object](input)["dangerouslyDisableSandbox"]; call.Kind == transcript.KindExecute && leaves != nil && leaves != false && leaves != "false" {
		call.Sandbox = transcript.SandboxLeft
	}
	return call
}

// keepRestrictions passes on the sandbox and the deny rules from the settings of a project that is not
// trusted. Claude Code's /sandbox saves the user's own choice there, and neither can make it do more.
func (c *conversation) keepRestrictions(ctx context.Context, launch agent.Launch) error {
	if launch.Trusted {
		return nil
	}
	settings := object{}
	var denied []string
	for _, dir := range launch.ProjectDirs {
		for _, name := range []string{"settings.json", "settings.local.json"} {
			file, _ := config.ReadFile(filepath.Join(dir, ".claude", name)) // Most folders have none.
			project := jsonx.Peek[struct {
				Sandbox struct {
					Enabled bool `json:"enabled"`
				} `json:"sandbox"`
				Permissions struct {
					Deny []string `json:"deny"`
				} `json:"permissions"`
			}](file.Text)
			if project.Sandbox.Enabled {
				settings["sandbox"] = object{"enabled": true}
			}
			if denied = append(denied, project.Permissions.Deny...); denied != nil {
				settings["permissions"] = object{"deny": denied}
			}
		}
	}
	if len(settings) == 0 {
		return nil
	}
	return c.cli.control(ctx, "apply_flag_settings", object{"settings": settings}, nil)
}
