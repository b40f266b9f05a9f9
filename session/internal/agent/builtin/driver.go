// Package builtin is the agent that needs only a model: it runs the loop of
// model calls and tool calls itself, in the daemon, against any endpoint that
// package service can speak to.
//
// It keeps nothing. The session's log gives it its history at each launch, and
// again whenever that must be cut to fit.
package builtin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agent/builtin/service"
	"github.com/threadls/threadls/session/internal/agent/mcpclient"
	"github.com/threadls/threadls/transcript"
)

const (
	title          = "Built-in agent"
	compactCommand = "/compact"
	clearCommand   = "/clear"
	defaultSteps   = 100
)

// Driver implements [agent.Driver].
type Driver struct{}

// Traits implements [agent.Driver].
func (Driver) Traits() agent.Traits {
	const gated = "Every call waits for threadls. File tools cannot leave the workspace; commands and MCP servers have no sandbox."
	traits := agent.Traits{
		Title: title, Forgetful: true, KeepsFailedPrompts: true, Metered: true, Steer: true, Images: true, MCP: true, CompactCommand: compactCommand,
		Modes: map[transcript.Mode]string{
			transcript.ModeReadOnly: "Every call waits for threadls. With no sandbox, only the commands that are known to read are run.",
			transcript.ModePlan:     gated, transcript.ModeAsk: gated, transcript.ModeEdits: gated, transcript.ModeFull: gated,
		},
		LoginEnv:            []string{"HTTP_PROXY=", "HTTPS_PROXY=", "NO_PROXY="},
		ProjectInstructions: []string{instructionsFile},
	}
	for _, t := range tools {
		traits.Tools = append(traits.Tools, t.name)
	}
	return traits
}

// Inspect implements [agent.Driver].
func (Driver) Inspect(ctx context.Context, launch agent.Launch) (agent.Report, error) {
	report := agent.Report{
		Version: version.Current,
		Commands: []agent.Command{
			{Name: clearCommand[1:], Description: "Empty the context"},
			{Name: compactCommand[1:], Description: "Halve the context, keeping prompts, decisions and the latest turns"},
		},
	}
	e := service.New(launch)
	defer e.Close()
	if e.LacksKey() {
		report.Login = "without its key: set " + e.KeyName
		return report, nil
	}
	ids, failure := e.Models(ctx)
	configured := launch.Config.Model
	switch {
	case failure == nil:
		if configured != "" && !slices.ContainsFunc(ids, func(id string) bool { return id == configured || strings.HasPrefix(id, configured+":") }) {
			report.Warnings = append(report.Warnings, e.URL+" does not list the model "+configured+"; check its name")
		}
	case failure.Code == transcript.FailUnreachable:
		return report, failure
	case failure.Code == transcript.FailLoggedOut:
		report.Login = "not let in. " + failure.Message
		return report, nil
	default:
		report.Warnings = append(report.Warnings, "its models could not be listed. "+failure.Message)
	}
	if configured == "" {
		report.Warnings = append(report.Warnings, "it has no default model; set model in its configuration")
	}
	for _, id := range ids {
		report.Models = append(report.Models, agent.Model{ID: id, Name: id, Default: id == configured})
	}
	report.LoggedIn, report.Login = true, "whoever runs "+e.URL
	if e.Key != "" {
		report.Login = "the key in " + e.KeyName + ", at " + e.URL
	}
	return report, nil
}

// Open implements [agent.Driver].
func (Driver) Open(ctx context.Context, launch agent.Launch, options agent.Options, host agent.Host) (agent.Agent, error) {
	e := service.New(launch)
	if e.LacksKey() {
		return nil, &transcript.Failure{Code: transcript.FailLoggedOut, Message: "The key for " + e.URL + " is missing. Set " + e.KeyName + " where the editor or the shell is started."}
	}
	// From here on only the endpoint has the key, under whatever name it came.
	launch.Env = slices.DeleteFunc(slices.Clone(launch.Env), func(entry string) bool {
		_, value, _ := strings.Cut(entry, "=")
		return e.Key != "" && value == e.Key
	})
	budget := launch.Config.Handover().Budget
	servers := mcpclient.Connect(ctx, launch, host)
	return &conversation{
		servers: servers, serverTools: serverTools(servers),
		host: host, launch: launch, endpoint: e, instructions: options.Instructions,
		workspace: workspace{host: host, launch: launch, maxOutput: outputLimit(budget)},
		budget:    budget, maxSteps: cmp.Or(launch.Config.MaxSteps, defaultSteps),
		messages: messagesOf(options.History), settings: options.Settings,
	}, nil
}
