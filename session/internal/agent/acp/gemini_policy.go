package acp

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
)

// This file writes the policy that makes Gemini CLI's calls wait for us.
//
// Of the rules that match a call, Gemini CLI takes the one of the highest priority,
// and of equals the first. A rule that outranked the user's allowances would outrank
// denials too. So each allowance gets a twin that asks, with the same priority, before it.

// A geminiRule is a [[rule]] of a policy file.
type geminiRule = map[string]any

// geminiSettings are those that bear on what Gemini CLI allows.
type geminiSettings struct {
	PolicyPaths      []string `json:"policyPaths"`
	AdminPolicyPaths []string `json:"adminPolicyPaths"`
	Tools            struct {
		Allowed []string `json:"allowed"`
		Core    []string `json:"core"`
	} `json:"tools"`
	MCP struct {
		Allowed []string `json:"allowed"`
	} `json:"mcp"`
	Servers map[string]object `json:"mcpServers"`
}

const geminiShell = "run_shell_command"

// geminiActing are its modes in which it may change things. Its plan mode has denials of its own.
var geminiActing = []string{"default", "autoEdit", "yolo"}

// writeGeminiPolicy fills the private folder, and returns the flags that load it.
func writeGeminiPolicy(why *purpose) (flags []string, err error) {
	launch := why.launch
	home := geminiHome(launch)
	settings := readGeminiSettings(launch, home)
	own := settings.PolicyPaths
	if len(own) == 0 {
		own = []string{filepath.Join(home, "policies")}
	}
	denials := distrustGeminiServers(why, settings.Servers)
	// Our rules outrank an extension's, which can only deny and ask.
	extensions, _ := filepath.Glob(filepath.Join(home, "extensions", "*", "policies"))
	for _, rule := range slices.Concat(readGeminiPolicies(launch, extensions)...) {
		if rule["priority"] = 0; rule["decision"] == "deny" {
			denials = append(denials, rule)
		}
	}
	// The files stay apart, since it drops the whole of one that has a mistake.
	for i, rules := range append(readGeminiPolicies(launch, own), settings.allowances(), denials, geminiBaseline()) {
		for _, rule := range rules {
			makeAsk(rule)
		}
		content, err := toml.Marshal(object{"rule": rules})
		if err == nil && len(rules) > 0 {
			err = os.WriteFile(filepath.Join(why.dir, fmt.Sprintf("%04d.toml", i)), content, 0o600)
		}
		if err != nil {
			return nil, err
		}
	}
	// Nothing outranks an administrator.
	for _, rule := range slices.Concat(readGeminiPolicies(launch, append(settings.AdminPolicyPaths, filepath.Join(systemFolder("gemini-cli", "GeminiCli"), "policies")))...) {
		why.overruled = why.overruled || rule["decision"] == "allow"
	}
	// The flag takes the place of the user's own paths.
	for _, path := range append([]string{why.dir}, own...) {
		flags = append(flags, "--policy="+launch.Env.Expand(launch.Cwd, path))
	}
	return flags, nil
}

// geminiBaseline covers what Gemini CLI allows by default.
func geminiBaseline() []geminiRule {
	return []geminiRule{
		{"toolName": []string{"read_file", "read_many_files", "grep_search", "glob", "list_directory", "google_web_search", "read_mcp_resource"}, "decision": "allow", "priority": 0},
		{"toolName": []string{geminiShell, "write_file", "replace", "web_fetch"}, "decision": "allow", "priority": 0, "modes": geminiActing},
		// It passes on neither a subagent's calls nor its requests.
		{"toolName": "invoke_agent", "decision": "deny", "priority": 999},
	}
}

// makeAsk turns a rule that allows into one that asks.
func makeAsk(rule geminiRule) {
	if rule["decision"] != "allow" && rule["decision"] != "ask_user" {
		return
	}
	rule["decision"] = "ask_user"
	if rule["argsPattern"] == nil && rule["commandPrefix"] == nil && rule["commandRegex"] == nil {
		rule["argsPattern"] = "." // Under a rule with no pattern, it runs the commands that it takes to be harmless, such as cat.
	}
}

// allowances returns the rules that Gemini CLI makes of the settings.
func (s geminiSettings) allowances() (rules []geminiRule) {
	tools := func(entries []string, priority int, modes []string) {
		for _, entry := range entries {
			name, prefix, narrowed := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
			rule := geminiRule{"toolName": strings.Replace(name, "ShellTool", geminiShell, 1), "decision": "allow", "priority": priority, "modes": modes}
			if narrowed && rule["toolName"] == geminiShell {
				rule["commandPrefix"] = prefix
			}
			rules = append(rules, rule)
		}
	}
	tools(s.Tools.Allowed, 300, append([]string{"plan"}, geminiActing...))
	tools(s.Tools.Core, 250, geminiActing)
	for _, name := range s.MCP.Allowed {
		rules = append(rules, geminiRule{"toolName": "*", "mcpName": name, "decision": "allow", "priority": 100, "modes": geminiActing})
	}
	return rules
}

// readGeminiSettings merges its files and its flags, in the order in which they count.
func readGeminiSettings(launch agent.Launch, home string) (s geminiSettings) {
	system := cmp.Or(launch.Env.Get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemFolder("gemini-cli", "GeminiCli"), "settings.json"))
	paths := []string{cmp.Or(launch.Env.Get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json")), filepath.Join(home, "settings.json")}
	if launch.Trusted {
		paths = append(paths, filepath.Join(launch.Cwd, ".gemini", "settings.json"))
	}
	servers := map[string]object{}
	for _, path := range append(paths, system) {
		content, _ := os.ReadFile(path)
		if content, err := hujson.Standardize(content); err == nil { // Gemini CLI reports one that is broken.
			earlier := s
			s.PolicyPaths, s.AdminPolicyPaths, s.Servers = nil, nil, nil
			_ = jsonx.Unmarshal(content, &s)
			s.PolicyPaths, s.AdminPolicyPaths = append(earlier.PolicyPaths, s.PolicyPaths...), append(earlier.AdminPolicyPaths, s.AdminPolicyPaths...)
			maps.Copy(servers, s.Servers)
		}
	}
	s.Servers = servers
	for flag, setting := range map[string]*[]string{
		"--policy": &s.PolicyPaths, "--admin-policy": &s.AdminPolicyPaths, "--allowed-tools": &s.Tools.Allowed, "--allowed-mcp-server-names": &s.MCP.Allowed,
	} {
		if values := flagValues(slices.Concat(launch.Config.Command, launch.Config.Args), flag); values != nil {
			*setting = values
		}
	}
	return s
}

// flagValues returns those of a flag that may be repeated, and may take a list with commas.
func flagValues(args []string, flag string) (values []string) {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			values = append(values, strings.Split(value, ",")...)
		} else if i > 0 && args[i-1] == flag {
			values = append(values, strings.Split(arg, ",")...)
		}
	}
	return values
}

// readGeminiPolicies returns the rules of each file. A path is a file, or a folder of them.
func readGeminiPolicies(launch agent.Launch, paths []string) (policies [][]geminiRule) {
	for _, path := range paths {
		files := []string{launch.Env.Expand(launch.Cwd, path)}
		entries, _ := os.ReadDir(files[0])
		for _, entry := range entries {
			files = append(files, filepath.Join(files[0], entry.Name()))
		}
		for _, file := range files {
			var policy struct{ Rule []geminiRule }
			if content, err := os.ReadFile(file); err == nil && filepath.Ext(file) == ".toml" && toml.Unmarshal(content, &policy) == nil {
				policies = append(policies, policy.Rule)
			}
		}
	}
	return policies
}
