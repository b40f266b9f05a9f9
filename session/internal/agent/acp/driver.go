// Package acp runs any agent that speaks version 1 of the Agent Client Protocol.
//
// We offer an agent neither files nor terminals: those that use them read the
// disk but write the buffer, or overwrite unsaved changes. Nor do we ever ask
// one to authenticate, which rewrites the user's settings.
package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

// Driver implements [agent.Driver] and [agent.Family]. The zero value stands
// for the whole family, and only its members run anything.
type Driver struct{ program program }

// Known implements [agent.Family].
func (Driver) Known() map[string][]string {
	commands := map[string][]string{}
	for _, p := range programs() {
		commands[p.name] = p.command
	}
	return commands
}

// Member implements [agent.Family]. It knows a program by its command, or else by the agent's name.
func (Driver) Member(name string, command []string) agent.Driver {
	var file string
	if len(command) > 0 {
		file = strings.TrimSuffix(filepath.Base(command[0]), filepath.Ext(command[0]))
	}
	known := programs()
	i := slices.IndexFunc(known, func(p program) bool { return p.command[0] == file })
	if i < 0 {
		i = slices.IndexFunc(known, func(p program) bool { return p.name == name })
	}
	if i < 0 {
		return Driver{program{title: name}}
	}
	return Driver{known[i]}
}

// Traits implements [agent.Driver].
func (d Driver) Traits() agent.Traits {
	p := d.program
	gated := cmp.Or(p.gated, "Not tested with this program. The mode and the rules decide only the calls that it asks about, and its own settings say which those are.")
	traits := agent.Traits{
		Title: p.title, InstallHint: p.install, Images: true, MCP: true, CompactCommand: p.compact, Tools: p.tools, LoginEnv: p.loginEnv,
		ProjectSettings: p.settings, ProjectInstructions: p.instructions,
		KeepsFailedPrompts: p.keepsFailedPrompts, MayKeepFailedPrompts: !p.keepsFailedPrompts, ReportsLastCallOnly: p.reportsLastCallOnly,
		Lacks: p.lacks, HidesCalls: []transcript.Mode{transcript.ModeNative},
		Modes: map[transcript.Mode]string{
			transcript.ModePlan:   gated + " It is in its own plan mode, and must have one.",
			transcript.ModeAsk:    gated,
			transcript.ModeEdits:  gated,
			transcript.ModeFull:   gated,
			transcript.ModeNative: "Its own mode and rules. Our rules see only what it asks about.",
		},
	}
	if p.gated != "" {
		traits.Modes[transcript.ModeReadOnly] = gated + " There is no sandbox."
	} else {
		traits.HidesCalls = transcript.Modes()
	}
	for mode := range p.lacks {
		delete(traits.Modes, mode)
	}
	if p.title == "" {
		for _, member := range programs() {
			traits.ProjectSettings = append(traits.ProjectSettings, member.settings...)
			traits.ProjectInstructions = append(traits.ProjectInstructions, member.instructions...)
		}
	}
	return traits
}

// Open implements [agent.Driver].
func (d Driver) Open(ctx context.Context, launch agent.Launch, options agent.Options, host agent.Host) (agent.Agent, error) {
	c, err := d.start(ctx, purpose{launch: launch, gated: options.Settings.Mode != transcript.ModeNative}, host)
	if err != nil {
		return nil, err
	}
	if c.prepareServers(ctx); options.NativeID == "" {
		c.preamble = preamble(options, c.takesImages())
		err = c.create(ctx)
	} else {
		err = c.resume(ctx, options.NativeID)
	}
	if err == nil {
		err = c.awaitProof(ctx)
	}
	if err == nil {
		err = c.Configure(ctx, options.Settings)
	}
	if err != nil {
		c.Close()
		if needsLogin(err) {
			return nil, c.failure(err)
		}
		return nil, err
	}
	return c, nil
}

// announcePatience is how long after a session has begun a program may take to list its commands.
const announcePatience = 15 * time.Second

// Inspect implements [agent.Driver]. Only a session tells of the login, the models and the commands.
func (d Driver) Inspect(ctx context.Context, launch agent.Launch) (agent.Report, error) {
	c, err := d.start(ctx, purpose{launch: launch, inspecting: true}, nobody{})
	if err != nil {
		return agent.Report{}, err
	}
	defer c.Close()
	report := agent.Report{NoImages: !c.takesImages()}
	if info := c.hello.AgentInfo; info != nil {
		report.Version = info.Version
	}
	if d.program.name == "" && !launch.Trusted {
		report.Warnings = []string{"threadls cannot keep this program from loading a project's own settings. Use it only in projects that you trust."}
	}
	if err := c.create(ctx); needsLogin(err) {
		report.Login = "not logged in; run `" + c.loginCommand() + "`"
		return report, nil
	} else if err != nil {
		return report, err
	}
	patience := time.Second // The commands follow the reply, if they come at all.
	if d.program.announces {
		patience = announcePatience
	}
	select {
	case <-c.announced:
	case <-time.After(patience):
	case <-ctx.Done():
	}
	if c.hello.AgentCapabilities.SessionCapabilities.Delete != nil {
		_ = c.conn.call(ctx, "session/delete", object{"sessionId": c.id}, nil) // At worst an empty session stays.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	report.LoggedIn, report.Login = true, "an account that it does not name"
	report.Models, report.Commands = c.offer.models(), c.commands
	if d.program.payer != nil {
		report.Login = d.program.payer(report.Models)
	}
	return report, nil
}

// start runs the program and shakes hands.
func (d Driver) start(ctx context.Context, why purpose, host agent.Host) (_ *conversation, err error) {
	p, launch := d.program, why.launch
	spec := launch.Spec(launch.Config.Args...)
	if err := untrusted(p.settingsIn(launch.ProjectDirs)); err != nil && !launch.Trusted && !p.shutsOut {
		return nil, err
	}
	if p.prepare != nil {
		if why.dir, err = os.MkdirTemp("", "threadls-acp-"); err == nil {
			err = p.prepare(&spec, &why)
		}
		if err == nil && why.gated && p.proof == "" {
			err = checkWrapper(ctx, why)
		}
	}
	c := &conversation{program: p, launch: launch, dir: why.dir, overruled: why.overruled, gated: why.gated, host: host, announced: make(chan struct{}), proven: make(chan struct{}), servers: append([]object{}, why.servers...)}
	for _, notice := range why.notices {
		host.Emit("", transcript.Notice{Text: notice})
	}
	if err == nil {
		err = c.conn.start(spec, c)
	}
	if err != nil {
		_ = os.RemoveAll(c.dir) // It is temporary.
		return nil, err
	}
	if c.hello, err = c.conn.initialize(ctx, p.asksByForm); err == nil && !launch.Trusted && p.letsIn != nil {
		err = untrusted(p.letsIn(c.Version(), launch.ProjectDirs))
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// untrusted returns the error for a project's file that the program would load, unless path is empty.
func untrusted(path string) error {
	if path == "" {
		return nil
	}
	return fmt.Errorf("it would load %s, which counts only after `threadls trust`", path)
}

// checkWrapper fails if a wrapper hides the private folder. The program would go on without it, and say nothing.
func checkWrapper(ctx context.Context, why purpose) error {
	if len(why.launch.Wrapper) == 0 || runtime.GOOS == "windows" {
		return nil
	}
	spec := why.launch.Spec()
	spec.Argv = append(slices.Clone(why.launch.Wrapper), "test", "-d", why.dir)
	if output, err := proc.Run(ctx, spec, 500); err != nil {
		return fmt.Errorf("the wrapper fails, or hides %s, which has the settings that make it ask (%s)", why.dir, cmp.Or(strings.TrimSpace(output), err.Error()))
	}
	return nil
}

// awaitProof fails unless the program shows that it will ask.
func (c *conversation) awaitProof(ctx context.Context) error {
	if !c.gated || c.program.proof == "" {
		return nil
	}
	select {
	case <-c.proven:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(announcePatience):
		return fmt.Errorf("version %s did not load the plugin in %s, through which threadls approves its calls. Check that plugins "+
			"are on and that no wrapper hides that folder or clears the environment, or use another version or native mode", cmp.Or(c.Version(), "unknown"), c.dir)
	}
}

// isProven reports whether the proof is still there, if one is needed.
func (c *conversation) isProven() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.gated || c.program.proof == "" || c.listsProof()
}

func (c *conversation) listsProof() bool {
	return c.program.proof != "" && slices.ContainsFunc(c.commands, func(command agent.Command) bool { return command.Name == c.program.proof })
}

// settingsIn returns the first of the program's project settings that exists, or "".
func (p program) settingsIn(dirs []string) string {
	for _, dir := range dirs {
		for _, name := range p.settings {
			path := filepath.Join(dir, name)
			if _, err := os.Lstat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

func (c *conversation) create(ctx context.Context) error {
	var reply opened
	if err := c.conn.call(ctx, sdk.AgentMethodSessionNew, object{"cwd": c.launch.Cwd, "mcpServers": c.servers}, &reply); err != nil {
		return err
	}
	if reply.SessionID == "" {
		return errors.New("it gave its session no id")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id, c.offer, c.cost = reply.SessionID, reply.offer(), new(float64)
	return nil
}

// resume prefers the method that replays nothing. What the other replays falls outside any turn, and is dropped.
func (c *conversation) resume(ctx context.Context, id string) error {
	method := sdk.AgentMethodSessionResume
	if can := c.hello.AgentCapabilities; can.SessionCapabilities.Resume == nil {
		if method = sdk.AgentMethodSessionLoad; !can.LoadSession {
			return agent.ErrConversationLost
		}
	}
	var reply opened
	err := c.conn.call(ctx, method, object{"sessionId": id, "cwd": c.launch.Cwd, "mcpServers": c.servers}, &reply)
	if errors.As(err, new(*refusal)) && !needsLogin(err) { // No code is agreed for an unknown session.
		return agent.ErrConversationLost
	} else if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id, c.offer = id, reply.offer()
	return nil
}

// nobody is the host of a conversation that never has a turn.
type nobody struct{ agent.Host }

func (nobody) Emit(string, transcript.Payload) {}
func (nobody) UseModel(string)                 {}
func (nobody) Exited(error)                    {}
