package acp

import (
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

// A program is what we know of an agent beyond the protocol. Only its title is required.
type program struct {
	name, title    string
	command        []string
	install, login string // Commands for the user to run.

	loginEnv, tools        []string
	settings, instructions []string // As in [agent.Traits].

	gated              string                     // Which calls wait for us. Empty unless the tests show it.
	lacks              map[transcript.Mode]string // The modes that it cannot keep, and why.
	askMode            string                     // Its mode that asks the most, if that is not "default".
	compact            string
	keepsFailedPrompts bool     // As in [agent.Traits]. Set only where the tests show it.
	announces          bool     // It lists its slash commands for each new session.
	nativeOnly         []string // Slash commands that cannot work while it waits for us.
	// detachesCommands reports whether a version ends the turn of a slash command at once, and goes on unseen.
	detachesCommands func(version string) bool

	// prepare adds to its command what makes it ask. Only a new process can take that back.
	prepare func(*proc.Spec, *purpose) error
	// shutsOut is set if prepare also keeps out the settings of an untrusted project. Otherwise it is not run where there are any.
	shutsOut bool
	// letsIn returns a file of the project that a version would load all the same, once it has a session, or "".
	letsIn func(version string, dirs []string) string
	// proof is a slash command that it lists only if what prepare gave it has taken effect.
	proof string
	// asksEarly reports whether a request about a call may come before the update that has its arguments.
	asksEarly func(callID string) bool
	// streamsInput is set if a call is in progress while the model still writes its arguments, which come as its content.
	streamsInput bool
	// sumsUsage is set if the reply to a prompt has the tokens of all the prompts of its process.
	sumsUsage bool
	// reportsLastCallOnly is as in [agent.Traits].
	reportsLastCallOnly bool
	// record returns its own file of a session, if only that says which models it has called.
	record func(env environ.Env, sessionID string) string
	// modelName returns the name by which the vendor knows one of its choices of model, if that is not the id.
	modelName func(choice) string
	// payer returns who would pay for its models, if it starts a session with no login too.
	payer func([]agent.Model) string
	// usageInChunks is set if it tells each call's tokens in an empty chunk, and none in the reply.
	usageInChunks bool
	// failsInWords is set if a failed prompt ends like any other, after one chunk that begins with "Error: ".
	failsInWords bool
	// asksByForm is set if it has the model's questions, and nothing else, filled in as forms.
	asksByForm bool
	// asksInVain reports whether a request needs no decision. It counts only outside native mode.
	asksInVain func(*conversation, *call, sdk.ToolCallUpdate) bool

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
	launch            agent.Launch
	gated, inspecting bool
	dir               string // A private folder, which lasts as long as the process.

	// prepare sets the rest.
	servers   []object // Of MCP, to pass before ours.
	notices   []string
	overruled bool // An administrator's rules let calls run unasked.
}

func programs() []program {
	claudeHooks := []string{".claude/settings.json", ".claude/settings.local.json"} // Others run them too.
	editsUnasked := map[transcript.Mode]string{transcript.ModeAsk: "it edits files without asking"}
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
			gated:        "Every call waits for threadls, and Gemini CLI's own denials hold too. It has no subagents.",
			announces:    true, prepare: prepareGemini, shutsOut: true, asksInVain: geminiAsksInVain, refine: refineGemini, status: geminiStatus,
			serversNeedTrust: true, toolName: geminiToolName, quote: strings.NewReplacer("$", `\$`).Replace,
		},
		{
			name: "opencode", title: "OpenCode", command: []string{"opencode", "acp"},
			install: "npm install -g opencode-ai", login: "opencode auth login", keepsFailedPrompts: true, reportsLastCallOnly: true,
			loginEnv: []string{"OPENCODE_", "ANTHROPIC_", "OPENAI_", "AWS_", "GOOGLE_"},
			tools:    []string{"bash", "shell", "edit", "write", "webfetch"},
			settings: []string{
				"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc", ".opencode/package.json",
				".opencode/agent", ".opencode/agents", ".opencode/command", ".opencode/commands", ".opencode/mode", ".opencode/modes",
				".opencode/plugin", ".opencode/plugins", ".opencode/skill", ".opencode/skills", ".opencode/tool", ".opencode/tools",
			},
			gated:   "Every call waits for threadls, and OpenCode's own denials hold too. Version 1 has no subagents.",
			compact: "/compact", announces: true, nativeOnly: []string{"review"}, detachesCommands: func(version string) bool { return strings.HasPrefix(version, "2.") },
			prepare: prepareOpenCode, shutsOut: true, letsIn: openCodeLetsIn, proof: "threadls", asksEarly: openCodeAsksEarly, asksByForm: true, asksInVain: openCodeAsksInVain,
			refine: refineOpenCode, toolName: openCodeToolName, payer: openCodePayer,
		},
		{
			// Its other name, agent, is also that of unrelated programs.
			name: "cursor", title: "Cursor", command: []string{"cursor-agent", "acp"},
			install: "curl https://cursor.com/install -fsS | bash", login: "cursor-agent login",
			loginEnv: []string{"CURSOR_"}, lacks: editsUnasked,
			settings: append([]string{".cursor/cli.json", ".cursor/hooks.json", ".cursor/mcp.json"}, claudeHooks...),
		},
		{
			name: "copilot", title: "Copilot CLI", command: []string{"copilot", "--acp", "--stdio"},
			install: "npm install -g @github/copilot", login: "copilot login",
			loginEnv: []string{"COPILOT_", "GH_TOKEN", "GITHUB_TOKEN"}, sumsUsage: true, record: copilotRecord, failsInWords: true,
			settings: append([]string{".mcp.json", ".github/mcp.json", ".github/lsp.json", ".github/hooks", ".github/extensions", ".github/copilot"}, claudeHooks...),
		},
		{
			name: "goose", title: "Goose", command: []string{"goose", "acp"},
			install: "brew install block-goose-cli", login: "goose configure",
			loginEnv: []string{"GOOSE_"}, settings: []string{".goose", ".agents/plugins"}, askMode: "approve",
			lacks: map[transcript.Mode]string{transcript.ModePlan: "it has no way to plan"},
		},
		{
			name: "qwen", title: "Qwen Code", command: []string{"qwen", "--acp"},
			install: "npm install -g @qwen-code/qwen-code", login: "qwen",
			loginEnv: []string{"QWEN_", "OPENAI_"}, settings: []string{".qwen", ".mcp.json"}, prepare: prepareQwen, usageInChunks: true, modelName: qwenModel,
		},
		{
			name: "kimi", title: "Kimi Code", command: []string{"kimi", "acp"},
			install: "npm install -g @moonshot-ai/kimi-code", login: "kimi login",
			loginEnv: []string{"KIMI_"}, settings: []string{".kimi-code", ".mcp.json", ".kimi"}, // The last is that of Kimi CLI, which it replaces.
			lacks: editsUnasked, streamsInput: true,
		},
	}
}
