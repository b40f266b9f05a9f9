// Package setup has the subcommands that show and change what holds in a folder:
// its agents, trust, rules and extensions.
//
// It knows nothing of turns or transcripts.
package setup

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/term"
	"github.com/threadls/threadls/internal/client"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// DoctorCommand returns `threadls doctor`.
func DoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the agents, their logins and connections, the store and the daemon",
		Long:  "Check the agents, their logins and connections, the store and the daemon. The exit status is 1 if no session could run.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := doctor{style: term.StyleFor(os.Stdout)}
			if d.examine(cmd.Context()); d.failed {
				return cli.ErrReported
			}
			return nil
		},
	}
}

type doctor struct {
	style  term.Style
	failed bool
}

func (d *doctor) report(mark, subject, format string, args ...any) {
	fmt.Printf("%s %-8s %s\n", mark, text.Line(subject, 30), text.Printable(fmt.Sprintf(format, args...)))
}

func (d *doctor) fine(subject, format string, args ...any) {
	d.report(d.style.Green("✓"), subject, format, args...)
}

func (d *doctor) warn(subject, format string, args ...any) {
	d.report(d.style.Yellow("!"), subject, format, args...)
}

func (d *doctor) fail(subject string, problem any) {
	d.failed = true
	d.report(d.style.Red("✗"), subject, "%v", problem)
}

func (d *doctor) examine(ctx context.Context) {
	options := cli.ClientOptions()
	c := client.New(options)
	defer c.Close()
	d.fine("threadls", "version %s", version.Current)
	daemon, err := c.Connect()
	if err != nil {
		d.fail("daemon", err)
		return
	}
	store, _ := options.Env.StoreDir() // Connect has checked it.
	d.fine("daemon", "%s; log in %s", cli.DescribeDaemon(daemon), cli.Tilde(socket.LogFile(store)))
	if daemon.Version != version.Current {
		d.warn("daemon", "it is another version; the newer one takes over when no session is working")
	}
	d.examineStore(ctx, c, store)

	capabilities, err := client.Do(ctx, c, command.Capabilities, command.CapabilitiesArgs{Brief: true})
	if err != nil {
		d.fail("config", err)
		return
	}
	config := cli.Tilde(options.Env.ConfigFile())
	switch _, err := os.Stat(options.Env.ConfigFile()); {
	case err == nil:
		d.fine("config", "%s", config)
	case options.Env.Get("THREADLS_CONFIG") != "":
		d.warn("config", "THREADLS_CONFIG names %s, which does not exist", config)
	default:
		d.fine("config", "none, which is fine; it would be %s", config)
	}
	switch trust := capabilities.Trust; {
	case trust.Trusted:
		d.fine("project", "%s is trusted", cli.Tilde(trust.Project))
	case len(trust.Untrusted) > 0:
		d.warn("project", "its settings are left out until you run `threadls trust`: %s", text.Line(strings.Join(trust.Untrusted, ", "), 200))
	}
	d.examineInventory(capabilities.Inventory)
	connections := begin(ctx, c, command.Connections, command.Empty{})
	d.examineAgents(ctx, c, capabilities)
	d.examineConnections(connections("the hooks"))
}

// begin sends a command, and returns the function that waits for its result. A wait that would look like a hang says what it is for.
func begin[A, R any](ctx context.Context, c *client.Client, cmd command.Command[A, R], args A) func(subject string) (R, error) {
	var result R
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = client.Do(ctx, c, cmd, args)
	}()
	return func(subject string) (R, error) {
		select {
		case <-done:
		case <-time.After(500 * time.Millisecond):
			if saying := "… waiting for " + text.Line(subject, 30); term.IsScreen() {
				fmt.Print(saying)
				defer fmt.Print("\r\x1b[K")
			} else {
				fmt.Fprintln(os.Stderr, saying)
			}
			<-done
		}
		return result, err
	}
}

func (d *doctor) examineConnections(result command.ConnectionsResult, err error) {
	if err != nil {
		d.warn("connect", "%v", err)
	}
	for _, connection := range result.Connections {
		switch summary := withTildes(connection.Summary); connection.State {
		case wire.Connected:
			d.fine(connection.Agent, "%s, and its hooks reach threadls", summary)
		case wire.NotConnected:
			d.report(d.style.Dim("-"), connection.Agent, "%s", summary)
		default:
			d.warn(connection.Agent, "%s", summary)
		}
	}
}

func (d *doctor) examineInventory(inv wire.Inventory) {
	if inv.Problem != "" {
		d.fail("config", inv.Problem)
	}
	for _, s := range shelves(inv) {
		for _, p := range s.parts {
			if p.Status == wire.PartFailed {
				d.warn(p.Name, "%s", withTildes(p.Reason))
			}
		}
	}
}

func (d *doctor) examineStore(ctx context.Context, c *client.Client, store string) {
	list, err := begin(ctx, c, command.List, command.ListArgs{Filter: wire.Filter{All: true, Limit: 1 << 30}})("the history")
	if err != nil {
		d.fail("store", err)
		return
	}
	d.fine("store", "%s, with %s", cli.Tilde(store), text.Count(len(list.Sessions), "session"))
	for _, s := range list.Sessions {
		if s.Status == transcript.StatusBroken {
			d.warn("store", "%s", s.Error)
		}
	}
}

// examineAgents starts all the agents at once, and reports each as soon as those before it have answered.
func (d *doctor) examineAgents(ctx context.Context, c *client.Client, capabilities wire.Capabilities) {
	var answers []func(string) (wire.Capabilities, error)
	for _, a := range capabilities.Agents {
		answers = append(answers, begin(ctx, c, command.Capabilities, command.CapabilitiesArgs{Agent: a.Name}))
	}
	for i, a := range capabilities.Agents {
		if answer, err := answers[i](a.Title); err != nil {
			a.Available, a.Error = false, err.Error()
		} else {
			a = answer.Agents[0]
		}
		capabilities.Agents[i] = a
		product := a.Title
		if product == a.Name { // threadls knows it only by its name, which begins the line.
			product = strings.ToUpper(a.Protocol) + " agent"
		}
		product = strings.TrimSpace(product + " " + a.Version)
		if a.Name == capabilities.DefaultAgent {
			product += " (the default)"
		}
		switch {
		case !a.Available:
			d.warn(a.Name, "%s", a.Error)
		case !a.LoggedIn:
			d.warn(a.Name, "%s is %s", product, a.Login)
		case len(a.Warnings) > 0:
			d.warn(a.Name, "%s; paid by %s", product, a.Login)
		default:
			d.fine(a.Name, "%s; paid by %s", product, a.Login)
		}
		for _, warning := range a.Warnings {
			d.warn(a.Name, "%s", warning)
		}
	}
	if !slices.ContainsFunc(capabilities.Agents, func(a wire.AgentInfo) bool { return a.Available && a.LoggedIn }) {
		d.fail("agents", "none is ready; `threadls demo` works without one")
		if !slices.ContainsFunc(capabilities.Agents, func(a wire.AgentInfo) bool { return a.Protocol == "builtin" }) {
			fmt.Print(builtinHint)
		}
	}
}

const builtinHint = `
The built-in agent needs only a model's endpoint. Add it to the configuration:

  [agents.local]
  protocol = "builtin"
  base_url = "http://localhost:11434/v1"
  model = "MODEL"
  # api_key_env = "NAME_OF_A_VARIABLE"
`
