// Package connect puts threadls's hooks into the settings of the agents' own terminal programs, takes them
// out again, and says whether they work.
//
// It knows nothing of what a hook does, and of each agent only what [agent.Connector] declares.
package connect

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/safefile"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/agents"
	"github.com/threadls/threadls/session/wire"
)

// A Service connects the agents of one store's user. It is safe for concurrent use.
type Service struct {
	manager *session.Manager
	mu      sync.Mutex // Held while the settings or the record change.
	sought  sync.Once  // Looks for hooks that have no link.
}

// New returns the service of a store.
func New(m *session.Manager) *Service { return &Service{manager: m} }

// Agents returns the names of those that can be connected.
func Agents() (names []string) {
	for _, p := range agents.All() {
		if _, ok := p.Driver.(agent.Connector); ok {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return names
}

// A program is an agent as the user runs it in a terminal.
type program struct {
	agent.Connector
	name, title string
	launch      agent.Launch
	missing     error // Why it cannot be run.
}

// program works while the configuration is invalid, so that nothing keeps a user from disconnecting.
func (s *Service) program(caller session.Caller, name string) (p program, err error) {
	driver := agents.Drivers()[name]
	connector, ok := driver.(agent.Connector)
	if !ok {
		return p, fault.New(fault.InvalidInput, "%q cannot be connected; the agents that can are %s", text.Line(name, 80), text.List(Agents()))
	}
	dir, err := caller.Folder("")
	if err != nil {
		return p, err
	}
	current, err := s.manager.Setups.LoadLeniently(dir, caller.Env)
	if err != nil {
		return p, err
	}
	p = program{Connector: connector, name: name, title: driver.Traits().Title}
	current.Config.Wrapper = nil // That and the arguments are only for our own launches.
	if _, known := current.Config.Agents[name]; !known {
		current.Config.Agents = map[string]config.Agent{name: {Protocol: name}}
	}
	_, p.launch, p.missing = current.Launch(name)
	p.launch.Config.Args = nil
	return p, nil
}

// Preview returns what [Service.Connect] would add.
func (s *Service) Preview(ctx context.Context, caller session.Caller, name string) (wire.Connecting, error) {
	p, plan, err := s.plan(caller, name)
	if err != nil {
		return wire.Connecting{}, err
	}
	c := describe(plan)
	if c.Connection, err = p.standing(ctx, p.needsTrust()); p.needsTrust() && c.Connection.State != wire.Connected {
		c.Question = fmt.Sprintf("%s runs only the hooks that you trust, since they run outside its sandbox. Trust these, and record that in %s? "+
			"Otherwise %[1]s asks you at its next start.", p.title, plan.TrustFile)
	}
	if c.Summary = c.Connection.Summary + "."; len(c.Additions) > 0 {
		c.Summary = fmt.Sprintf("%s gets a hook for each of %s. Each runs threadls, and never fails if that is gone. "+
			"Your other settings stay as they are, and disconnecting takes the hooks out again.", p.title, text.Count(len(c.Events), "event"))
	}
	return c, err
}

func (s *Service) plan(caller session.Caller, name string) (p program, plan agent.Plan, err error) {
	if p, err = s.program(caller, name); err == nil {
		err = p.missing
	}
	if err == nil {
		plan, err = p.Plan(caller.Env)
	}
	return p, plan, err
}

func (p program) needsTrust() bool {
	_, ok := p.Connector.(agent.Truster)
	return ok
}

func describe(plan agent.Plan) wire.Connecting {
	c := wire.Connecting{Command: plan.Command}
	for _, e := range plan.Events {
		c.Events = append(c.Events, e.Name)
	}
	for _, edit := range plan.Edits {
		_, err := os.Stat(edit.Path)
		c.Additions = append(c.Additions, wire.Addition{Path: edit.Path, New: err != nil, Text: edit.Added})
	}
	return c
}

// Connect adds the hooks that an agent's settings lack, and with trust has the agent trust them.
// If a first connection fails, the settings are as they were.
func (s *Service) Connect(ctx context.Context, caller session.Caller, name string, trust bool) (wire.Connecting, error) {
	ctx, cancel := agent.WhileStarting(context.WithoutCancel(ctx)) // A client that leaves must not cut it off half-way.
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	p, plan, err := s.plan(caller, name)
	if err != nil {
		return wire.Connecting{}, err
	}
	r := s.readRecord()
	if r.Offered[name] = true; !plan.Installed || r.Found[plan.Dir] == nil {
		r.Found[plan.Dir] = plan.Found
	}
	if err := s.saveRecord(r); err != nil {
		return wire.Connecting{}, err
	}
	c, found := describe(plan), r.Found[plan.Dir]
	if plan.Installed && len(plan.Edits) > 0 { // What Trust finds now is an earlier release's.
		found = maps.Clone(found)
	}
	if err = p.install(ctx, plan, trust, found); err == nil {
		c.Connection, err = p.standing(ctx, p.needsTrust())
	}
	if err != nil {
		if !plan.Installed {
			_, _ = p.Disconnect(context.WithoutCancel(ctx), p.launch, found) // The first error says more.
		}
		return wire.Connecting{}, fmt.Errorf("cannot connect %s: %w", p.title, err)
	}
	if trust && p.needsTrust() && c.Connection.State == wire.Connected {
		c.Trusted = fmt.Sprintf("The hooks are trusted in %s.", plan.TrustFile)
	}
	if c.Summary = c.Connection.Summary + "."; c.Connection.State == wire.Connected && (len(c.Additions) > 0 || c.Trusted != "") {
		c.Summary = c.Connection.Summary + ", from its next start."
	}
	return c, s.saveRecord(r)
}

func (p program) install(ctx context.Context, plan agent.Plan, trust bool, found agent.Found) error {
	for _, edit := range plan.Edits {
		if err := safefile.Rewrite(edit.Path, edit.Content); err != nil {
			return err
		}
	}
	if truster, ok := p.Connector.(agent.Truster); ok && trust {
		return truster.Trust(ctx, p.launch, found)
	}
	return nil
}

// Disconnect takes the hooks out of an agent's settings. It works on a store that is full or read-only.
func (s *Service) Disconnect(ctx context.Context, caller session.Caller, name string) (d wire.Disconnected, err error) {
	ctx, cancel := agent.WhileStarting(context.WithoutCancel(ctx))
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	p, err := s.program(caller, name)
	if err != nil {
		return d, err
	}
	plan, err := p.Plan(caller.Env)
	if err != nil {
		return d, err
	}
	r, found := s.readRecord(), agent.Found{}
	maps.Copy(found, r.Found[plan.Dir])
	left, err := p.Disconnect(ctx, p.launch, found)
	if err != nil {
		return d, fmt.Errorf("cannot disconnect %s: %w", p.title, err)
	}
	delete(r.Found, plan.Dir)
	r.Offered[name] = true
	_ = s.saveRecord(r) // The next connection replaces what is stale.
	if !plan.Installed {
		return wire.Disconnected{Summary: p.title + " is not connected."}, nil
	}
	return wire.Disconnected{Summary: strings.TrimSpace(p.title + " is disconnected, from its next start. " + left)}, nil
}

// Offers returns the agents that are installed but not connected, and that no client has been told of before.
func (s *Service) Offers(caller session.Caller) (offers []wire.Offer, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.readRecord()
	for _, name := range Agents() {
		if r.Offered[name] {
			continue
		}
		if p, plan, err := s.plan(caller, name); err == nil && !plan.Installed {
			r.Offered[name] = true
			offers = append(offers, wire.Offer{Agent: name, Title: p.title, Text: "Connect " + p.title + " to threadls? " + benefit})
		}
	}
	if offers == nil {
		return nil, nil
	}
	if err := s.saveRecord(r); err != nil { // Or it would be offered for ever.
		return nil, err
	}
	return offers, nil
}

const benefit = "What it does in its own terminal UI can then be reviewed, rewound and approved here."

// HookArgs returns the arguments that give the hooks to a session's terminal program, as far as its settings do not.
func (s *Service) HookArgs(ctx context.Context, caller session.Caller, of *session.Session) ([]string, error) {
	current, err := of.Setup(caller.Env)
	if err != nil {
		return nil, err
	}
	driver, launch, err := current.Launch(of.Info().Agent)
	connector, ok := driver.(agent.Connector)
	if !ok || err != nil {
		return nil, err
	}
	ctx, cancel := agent.WhileStarting(ctx)
	defer cancel()
	return connector.HookArgs(ctx, launch)
}
