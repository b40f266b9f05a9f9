package acp

import (
	"cmp"
	_ "embed" // For the plugin.
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tailscale/hujson"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

//go:embed opencode.js
var openCodePlugin []byte

// prepareOpenCode serves versions 1 and 2 alike, since behind a wrapper we cannot tell which will start.
func prepareOpenCode(spec *proc.Spec, why *purpose) error {
	if !why.launch.Trusted {
		spec.Env = spec.Env.With("OPENCODE_DISABLE_PROJECT_CONFIG", "true").With("OPENCODE_CONFIG_PROJECT_DISABLE", "true")
	}
	if why.inspecting { // Version 1 cannot delete the session that this takes.
		spec.Env = spec.Env.With("OPENCODE_DB", ":memory:")
	}
	timeouts := map[string]int64{}
	for _, s := range why.launch.Servers {
		if s.Timeout > 0 {
			timeouts[s.Name] = s.Timeout.Milliseconds()
		}
	}
	additions := []addition{{[]string{"plugin", "-"}, []any{why.dir, object{"gated": why.gated, "timeouts": timeouts}}}}
	if len(timeouts) > 0 { // Version 1 has one limit for all the servers that it is passed.
		additions = append(additions, addition{[]string{"experimental", "mcp_timeout"}, slices.Max(slices.Collect(maps.Values(timeouts)))})
	}
	if why.gated { // Without code mode, version 2 offers each MCP tool by its name.
		additions = append(additions, addition{[]string{"tools", "execute"}, false})
	}
	// Before it loads any plugin, version 1 installs a package for them. Offline, its retries take over a minute.
	if spec.Env.Get("npm_config_fetch_retries") == "" {
		spec.Env = spec.Env.With("npm_config_fetch_retries", "0").With("THREADLS_NPM_RETRIES", "off")
	}
	const variable = "OPENCODE_CONFIG_CONTENT"
	config, err := extend(spec.Env.Get(variable), additions...)
	if err != nil {
		return fmt.Errorf("%s is not an object of OpenCode's settings: %w", variable, err)
	}
	spec.Env = spec.Env.With(variable, config)
	return errors.Join(
		os.WriteFile(filepath.Join(why.dir, "index.js"), openCodePlugin, 0o600),
		os.WriteFile(filepath.Join(why.dir, "package.json"), []byte(`{"type": "module", "main": "index.js"}`), 0o600),
	)
}

// openCodeLetsIn finds a project's plugins, which version 1 runs even with the project's settings turned off.
func openCodeLetsIn(version string, dirs []string) string {
	if !strings.HasPrefix(version, "1.") {
		return ""
	}
	for _, dir := range dirs {
		for _, name := range []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"} {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			plain, err := hujson.Standardize(content)
			if settings := jsonx.Peek[object](plain); len(content) > 0 && (err != nil || settings["plugin"] != nil || settings["plugins"] != nil) {
				return filepath.Join(dir, name)
			}
		}
	}
	return program{settings: []string{".opencode/plugin", ".opencode/plugins"}}.settingsIn(dirs)
}

// refineOpenCode takes a call's tool from its first title, where version 1 has it.
func refineOpenCode(started *transcript.ToolStarted, k *call) {
	started.Name = cmp.Or(k.name, k.firstTitle, started.Name)
	if started.Kind != transcript.KindSearch {
		return
	}
	if len(started.Locations) == 0 {
		started.Locations = []transcript.Location{{Path: k.cwd}}
	}
	// Told to search a file, version 1 searches its whole folder.
	if path := started.Locations[0].Path; k.name == "" {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			started.Locations = locate(started.Locations, k.cwd, filepath.Dir(path), 0)
		}
	}
}

// openCodeAsksEarly holds for any request that is about a call. The others go by an id of their own.
func openCodeAsksEarly(callID string) bool {
	return !strings.HasPrefix(callID, "per_") && !strings.Contains(callID, ":per_")
}

// openCodeAsksInVain knows the requests of version 1 that need no decision: those of tools that touch only the
// conversation, and the one about a folder outside the workspace, which comes beside that about the call itself.
func openCodeAsksInVain(_ *conversation, k *call, request sdk.ToolCallUpdate) bool {
	touchesFiles := slices.Contains([]sdk.ToolKind{sdk.ToolKindRead, sdk.ToolKindSearch, sdk.ToolKindEdit, sdk.ToolKindExecute}, k.kind)
	return k.name == "" && (touchesFiles && given(request.Kind) == sdk.ToolKindOther || k.firstTitle == "todowrite" || k.firstTitle == "skill")
}

func openCodeToolName(server, tool string) string {
	return regexp.MustCompile(`[^\w-]`).ReplaceAllString(server+"_"+tool, "_")
}

// openCodePayer tells by the providers of the models. OpenCode lists its own service's free ones with no login, and another provider's once that is set up.
func openCodePayer(models []agent.Model) string {
	var providers []string
	for _, m := range models {
		if provider, _, _ := strings.Cut(m.ID, "/"); provider != "opencode" && !slices.Contains(providers, provider) {
			providers = append(providers, provider)
		}
	}
	if len(providers) == 0 {
		return "nobody, unless you have logged in to OpenCode Zen; `opencode auth login` adds a provider"
	}
	return "what it has set up for " + text.List(providers)
}
