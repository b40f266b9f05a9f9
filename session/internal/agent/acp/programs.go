package acp

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// A program is what we know of an agent beyond the protocol. Only its title is required.
type program struct {
	name, title    string
	command        []string
	install, login string // Commands for the user to run.

	loginEnv, tools        []string
	settings, instructions []string // As in [agent.Traits].

	gated      string // Which calls wait for us. Empty unless the tests show it.
	askMode    string // Its mode that asks the most, if that is not "default".
	compact    string
	announces  bool     // It lists its slash commands for each new session.
	nativeOnly []string // Slash commands that cannot work while it waits for us.

	// env returns variables that, among other things, keep out the settings of an
	// untrusted project. A program without it is not run where there are any.
	env       func(purpose, environ.Env) map[string]string
	gatedOnce bool // Only env decides whether it asks.

	serversNeedTrust bool                             // It starts no MCP server in a project that is not trusted.
	toolName         func(server, tool string) string // Its name for an MCP tool, if that is not ours.
	quote            func(string) string              // Keeps it from expanding a server's variable or header.

	// refine adds to a call what the program says in a way of its own.
	refine func(*transcript.ToolStarted, *call)
	// status handles a chunk of text that is no part of the answer, and reports whether this was one.
	status func(c *conversation, chunk string) bool
}

// A purpose is what a program is launched for.
type purpose struct {
	trusted, gated, inspecting bool
	servers                    []agent.Server
}

func programs() []program {
	claudeHooks := []string{".claude/settings.json", ".claude/settings.local.json"} // Others run them too.
	return []program{
		{
			name: "gemini", title: "Gemini CLI", command: []string{"gemini", "--acp"},
			install: "npm install -g @google/gemini-cli", login: "gemini",
			loginEnv: []string{"GEMINI_", "GOOGLE_"},
			tools:    []string{"run_shell_command", "replace", "write_file", "web_fetch"},
			settings: []string{
				".gemini/settings.json", ".gemini/.env", ".gemini/hooks", ".gemini/policies", ".gemini/commands", ".gemini/agents", ".gemini/skills", ".gemini/extensions",
			},
			instructions: []string{"GEMINI.md"},
			gated:        "Commands, edits, fetches and MCP calls wait for threadls, unless Gemini CLI's own rules allow them. Reads and searches do not, and rules do not see them.",
			env: func(why purpose, _ environ.Env) map[string]string {
				return map[string]string{"GEMINI_CLI_TRUST_WORKSPACE": strconv.FormatBool(why.trusted), "GEMINI_CLI_NO_RELAUNCH": "true"}
			},
			announces: true, refine: refineGemini, status: geminiStatus,
			serversNeedTrust: true, toolName: geminiToolName, quote: strings.NewReplacer("$", `\$`).Replace,
		},
		{
			name: "opencode", title: "OpenCode", command: []string{"opencode", "acp"},
			install: "npm install -g opencode-ai", login: "opencode auth login",
			loginEnv: []string{"OPENCODE_", "ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_"},
			tools:    []string{"bash", "edit", "write", "webfetch"},
			settings: []string{
				"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/package.json",
				".opencode/agent", ".opencode/agents", ".opencode/command", ".opencode/commands", ".opencode/mode", ".opencode/modes",
				".opencode/plugin", ".opencode/plugins", ".opencode/skill", ".opencode/skills", ".opencode/tool", ".opencode/tools",
			},
			gated: "Commands, edits, fetches and the MCP servers that threadls passes wait for threadls, in place of OpenCode's general permissions for them; those that you gave one of its agents still win. " +
				"Reads, searches and its own MCP servers do not wait, and rules do not see them. Subagents are off.",
			compact: "/compact", announces: true, nativeOnly: []string{"review"},
			env: openCodeEnv, gatedOnce: true, refine: refineOpenCode, toolName: openCodeToolName,
		},
		{
			// Its other name, agent, is also that of unrelated programs.
			name: "cursor", title: "Cursor", command: []string{"cursor-agent", "acp"},
			install: "curl https://cursor.com/install -fsS | bash", login: "cursor-agent login",
			loginEnv: []string{"CURSOR_"},
			settings: append([]string{".cursor/cli.json", ".cursor/hooks.json", ".cursor/mcp.json"}, claudeHooks...),
		},
		{
			name: "copilot", title: "Copilot CLI", command: []string{"copilot", "--acp", "--stdio"},
			install: "npm install -g @github/copilot", login: "copilot login",
			loginEnv: []string{"COPILOT_", "GH_TOKEN", "GITHUB_TOKEN"},
			settings: append([]string{".mcp.json", ".github/mcp.json", ".github/lsp.json", ".github/hooks", ".github/extensions", ".github/copilot"}, claudeHooks...),
		},
		{
			name: "goose", title: "Goose", command: []string{"goose", "acp"},
			install: "brew install block-goose-cli", login: "goose configure",
			loginEnv: []string{"GOOSE_"}, settings: []string{".goose", ".agents/plugins"}, askMode: "approve",
		},
		{
			name: "qwen", title: "Qwen Code", command: []string{"qwen", "--acp"},
			install: "npm install -g @qwen-code/qwen-code", login: "qwen",
			loginEnv: []string{"QWEN_", "OPENAI_"}, settings: []string{".qwen", ".mcp.json"},
		},
		{
			name: "kimi", title: "Kimi Code", command: []string{"kimi", "acp"},
			install: "npm install -g @moonshot-ai/kimi-code", login: "kimi login",
			loginEnv: []string{"KIMI_"}, settings: []string{".kimi-code", ".mcp.json", ".kimi"}, // The last is that of Kimi CLI, which it replaces.
		},
	}
}

// refineGemini makes up for the arguments that Gemini CLI does not send. A
// call's id begins with its tool, a command is its title, and its folder is in prose.
func refineGemini(started *transcript.ToolStarted, k *call) {
	if end := strings.LastIndex(k.agentID, "__"); end >= 0 {
		started.Name = k.agentID[:end]
	}
	if started.Kind != transcript.KindExecute {
		return
	}
	started.Command = k.title
	if rest, ok := strings.CutPrefix(k.text, "[in "); ok {
		dir, _, _ := strings.Cut(rest, "] (")
		dir = strings.TrimSuffix(strings.TrimSuffix(dir, " [background]"), "]")
		started.Cwd = vendors.Absolute(started.Cwd, dir)
	}
}

func geminiStatus(c *conversation, chunk string) bool {
	if mode, ok := strings.CutPrefix(chunk, "[MODE_UPDATE] "); ok {
		c.offer.mode.current = mode
		return true
	}
	if !strings.HasPrefix(chunk, "[Retry ") {
		return false
	}
	m := regexp.MustCompile(`(?s)^\[Retry (\d+)/\d+\] (.*)\. Retrying in `).FindStringSubmatch(chunk)
	if m != nil {
		attempt, _ := strconv.Atoi(m[1])
		status := tape.Parse([]byte(m[2])).Get("error").Get("code").Int()
		c.host.Emit("", transcript.AgentRetrying{Attempt: attempt, Cause: *c.failure(&refusal{Code: int(status), Message: m[2]})})
	}
	return m != nil
}

func openCodeEnv(why purpose, given environ.Env) map[string]string {
	env := map[string]string{}
	if !why.trusted {
		env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "true"
	}
	if why.gated {
		// Left alone, it asks about none of these. And it does not pass on what a
		// subagent asks, which would then wait for ever. Of two members, the last counts.
		var own strings.Builder
		for name, value := range tape.Parse([]byte(given.Get("OPENCODE_PERMISSION"))).Members() {
			fmt.Fprintf(&own, "%s:%s,", jsonx.MustMarshal(name), value.Raw())
		}
		for _, s := range why.servers {
			fmt.Fprintf(&own, `"%s_*":"ask",`, s.Name)
		}
		env["OPENCODE_PERMISSION"] = "{" + own.String() + `"bash":"ask","edit":"ask","webfetch":"ask","task":"deny"}`
	}
	var longest time.Duration // It has one limit for all the servers that it is passed.
	for _, s := range why.servers {
		longest = max(longest, s.Timeout)
	}
	if longest > 0 && given.Get("OPENCODE_CONFIG_CONTENT") == "" {
		env["OPENCODE_CONFIG_CONTENT"] = fmt.Sprintf(`{"experimental":{"mcp_timeout":%d}}`, longest.Milliseconds())
	}
	if why.inspecting { // It cannot delete the session that this takes.
		env["OPENCODE_DB"] = ":memory:"
	}
	return env
}

// refineOpenCode takes a call's tool from its first title.
func refineOpenCode(started *transcript.ToolStarted, k *call) {
	started.Name = cmp.Or(k.firstTitle, started.Name)
}
