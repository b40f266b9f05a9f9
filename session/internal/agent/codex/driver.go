// Package codex runs Codex through `codex app-server`.
package codex

import (
	"context"
	"fmt"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

const (
	title        = "Codex"
	loginCommand = "codex login"
)

// Driver implements [agent.Driver].
type Driver struct{}

// Traits implements [agent.Driver].
func (Driver) Traits() agent.Traits {
	const (
		gated    = "Every command, edit and MCP call waits for threadls. "
		reading  = gated + "Commands run in Codex's read-only sandbox, unasked unless they reach a denied file or leave the workspace. "
		confined = gated + "Commands run in your own Codex sandbox, by default workspace-write, and leave it only by your answer or a leave_sandbox rule."
	)
	return agent.Traits{
		Title:              title,
		Native:             true,
		InstallHint:        "npm install -g @openai/codex",
		KeepsFailedPrompts: true,
		Metered:            true,
		Steer:              true,
		Images:             true,
		MCP:                true,
		CompactCommand:     "/compact",
		TerminalOnly: []string{
			"agent", "approvals", "apps", "clear", "copy", "diff", "exit", "experimental", "feedback", "fork", "help", "init", "login", "logout", "mcp",
			"mention", "model", "new", "permissions", "plan", "ps", "quit", "rename", "resume", "skills", "status", "statusline", "theme",
		},
		MaxPromptChars: 1 << 20,
		Modes: map[transcript.Mode]string{
			transcript.ModeReadOnly: reading + "Leaving the sandbox is denied.",
			transcript.ModePlan:     reading + "Codex is in its own plan mode.",
			transcript.ModeAsk:      confined,
			transcript.ModeEdits:    confined,
			transcript.ModeFull:     gated + "Commands run outside Codex's sandbox, unless an administrator forbids that.",
			transcript.ModeNative:   "Codex's own approval policy and sandbox. Deny rules see every call; allow rules see those that it asks about.",
		},
		Tools:               []string{"exec_command", "apply_patch", "view_image", "web_search", "spawn_agent"},
		LoginEnv:            []string{"OPENAI_", "CODEX_HOME", "CODEX_ACCESS_TOKEN", "AZURE_OPENAI_"},
		ProjectSettings:     []string{".codex/config.toml", ".codex/hooks.json", ".codex/hooks", ".codex/rules", ".codex/agents", ".codex/skills", ".agents/skills"},
		ProjectInstructions: []string{"AGENTS.md", "AGENTS.override.md"},
		// Its shared daemon would outlive the terminal program, and keep the conversation locked.
		ResumeArgs: func(id string) []string { return []string{"resume", "--no-daemon", id} },
	}
}

// Open implements [agent.Driver].
func (Driver) Open(ctx context.Context, launch agent.Launch, options agent.Options, host agent.Host) (agent.Agent, error) {
	t := newThread(launch, options.Settings, host)
	var err error
	if t.hooks, err = serveHook(launch, t.hook); err != nil {
		return nil, err
	}
	if err := t.server.start(ctx, t.hooks.install(launch), t); err != nil {
		_ = t.hooks.close()
		return nil, err
	}
	if err := t.open(ctx, options); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Inspect implements [agent.Driver].
func (Driver) Inspect(ctx context.Context, launch agent.Launch) (report agent.Report, err error) {
	var s server
	if err := s.start(ctx, launch, nil); err != nil {
		return report, err
	}
	defer s.process.Stop()
	report.Version = s.version
	if report.Login, report.LoggedIn, err = s.login(ctx); err != nil {
		return report, err
	}
	if strings.HasPrefix(report.Login, "ChatGPT") && launch.Env.Get("CODEX_API_KEY") != "" {
		report.Warnings = append(report.Warnings, "CODEX_API_KEY is set: `codex exec` would bill that key rather than this subscription. Unset it unless you mean that.")
	}
	config, err := s.config(ctx, launch)
	if err != nil {
		return report, err
	}
	if key := config.Providers[config.Provider].Key; key != "" && launch.Env.Get(key) == "" && len(launch.Wrapper) == 0 {
		report.Login, report.LoggedIn = "not logged in; its model provider needs "+key+" in the environment", false
	}
	if report.Models, err = s.models(ctx); err != nil {
		return report, err
	}
	report.SetDefaultModel(config.Model)
	report.Commands = []agent.Command{
		{Name: "compact", Description: "Summarise the conversation to free context"},
		{Name: "review", Description: "Review the uncommitted changes, or what the arguments describe"},
	}
	skills, _, err := s.skills(ctx, launch)
	for _, skill := range skills {
		report.Commands = append(report.Commands, agent.Command{Name: skill.Name, Description: skill.Description})
	}
	return report, err
}

func (s *server) login(ctx context.Context) (who string, ok bool, err error) {
	var reply struct {
		Account *struct {
			Type string `json:"type"`
			Plan string `json:"planType"`
		} `json:"account"`
		Required bool `json:"requiresOpenaiAuth"`
	}
	switch err := s.call(ctx, "account/read", object{}, &reply); {
	case err != nil:
		return "", false, err
	case reply.Account == nil && reply.Required:
		return "not logged in; run `" + loginCommand + "`", false, nil
	case reply.Account == nil:
		return "the model provider in Codex's configuration", true, nil
	case reply.Account.Type == "chatgpt":
		return fmt.Sprintf("ChatGPT subscription (%s)", reply.Account.Plan), true, nil
	case reply.Account.Type == "apiKey":
		return "the API key that Codex has stored", true, nil
	}
	return reply.Account.Type, true, nil
}

func (s *server) models(ctx context.Context) (models []agent.Model, err error) {
	var reply struct {
		Data []struct {
			ID      string `json:"id"`
			Name    string `json:"displayName"`
			Default bool   `json:"isDefault"`
			Efforts []struct {
				Name string `json:"reasoningEffort"`
			} `json:"supportedReasoningEfforts"`
		} `json:"data"`
	}
	err = s.call(ctx, "model/list", object{}, &reply)
	for _, m := range reply.Data {
		model := agent.Model{ID: m.ID, Name: m.Name, Default: m.Default}
		for _, effort := range m.Efforts {
			model.Efforts = append(model.Efforts, effort.Name)
		}
		models = append(models, model)
	}
	return models, err
}

type skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
	Scope       string `json:"scope"`
	Enabled     bool   `json:"enabled"`
}

// skills returns those that may be used, and those of a project that is not trusted.
func (s *server) skills(ctx context.Context, launch agent.Launch) (usable, untrusted []skill, err error) {
	var reply struct {
		Data []struct {
			Skills []skill `json:"skills"`
		} `json:"data"`
	}
	err = s.call(ctx, "skills/list", object{"cwds": []string{launch.Cwd}}, &reply)
	for _, folder := range reply.Data {
		for _, s := range folder.Skills {
			if s.Scope == "repo" && !launch.Trusted {
				untrusted = append(untrusted, s)
			} else if s.Enabled {
				usable = append(usable, s)
			}
		}
	}
	return usable, untrusted, err
}

type userConfig struct {
	ApprovalPolicy any    `json:"approval_policy"`
	Model          string `json:"model"`
	Provider       string `json:"model_provider"`
	Providers      map[string]struct {
		Key string `json:"env_key"`
	} `json:"model_providers"`
	Servers      object `json:"mcp_servers"`
	Features     object `json:"features"`
	Agents       object `json:"agents"`
	Sandbox      string `json:"sandbox_mode"`
	Permissions  string `json:"default_permissions"`
	Instructions string `json:"developer_instructions"`
	Tools        object `json:"tools"`
	Shell        struct {
		Set object `json:"set"`
	} `json:"shell_environment_policy"`
	Skills struct {
		Config []object `json:"config"`
	} `json:"skills"`
}

func (s *server) config(ctx context.Context, launch agent.Launch) (userConfig, error) {
	scope := object{}
	if launch.Trusted {
		scope["cwd"] = launch.Cwd
	}
	var reply struct {
		Config userConfig `json:"config"`
	}
	err := s.call(ctx, "config/read", scope, &reply)
	return reply.Config, err
}
