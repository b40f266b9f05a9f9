package board

import (
	"slices"
	"strings"

	"github.com/threadls/threadls/cmd/threadls/internal/draw"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/desk"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/panel"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/window"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// A welcome is what the board tells somebody who is new, or whose project is. It takes no key away from them.
type welcome struct {
	asked        bool
	offers       []wire.Offer
	agents       string // Says which are installed.
	hasElsewhere bool   // Other projects have sessions.
}

// greet runs once the board has been shown with its first list, which it must not delay.
func (b *Board) greet() {
	w, isEmpty := &b.welcome, len(b.list.ids) == 0
	if w.asked || !b.list.loaded || b.desk.Screen != b {
		return
	}
	w.asked = true
	desk.Try(b.desk, command.TakeOffers, command.Empty{}, func(taken command.TakeOffersResult, _ error) { // Nobody has asked, so nobody hears of a failure.
		if w.offers = taken.Offers; isEmpty {
			b.lookAround()
		}
	})
}

// lookAround finds what an empty board can show: the agents, and on a first run the history of other projects.
func (b *Board) lookAround() {
	w := &b.welcome
	desk.Try(b.desk, command.List, command.ListArgs{Filter: wire.Filter{All: true, Limit: 1}}, func(got wire.Listing, _ error) {
		if w.hasElsewhere = len(got.Sessions) > 0; w.hasElsewhere && len(w.offers) > 0 && len(b.list.ids) == 0 {
			b.list = newList(true)
			b.Load()
		}
	})
	desk.Try(b.desk, command.Capabilities, command.CapabilitiesArgs{Brief: true}, func(can wire.Capabilities, err error) {
		var titles []string
		for _, a := range can.Agents {
			if a.Available {
				titles = append(titles, a.Title)
			}
		}
		if len(titles) > 0 {
			w.agents = "Agents found: " + text.List(titles) + "."
		} else if err == nil {
			w.agents = "No agent was found. `threadls doctor` says how to get one, and `threadls demo` needs none."
		}
	})
}

func (b *Board) drawWelcome(width int, isEmpty bool) (lines []string) {
	w := b.welcome
	say := func(sentence string) { lines = append(lines, draw.Hang("   ", "   ", draw.Wrap(sentence, width-4))...) }
	if isEmpty && b.list.loaded {
		say("There is no session here yet. Press " + draw.Bold.Render("c") + " to start one.")
		if w.hasElsewhere && !b.list.all {
			say("Press " + draw.Bold.Render("a") + " to see the sessions of your other projects.")
		}
		if w.agents != "" {
			say(draw.Line(draw.Plain, w.agents))
		}
	}
	if len(w.offers) > 0 {
		var titles []string
		for _, o := range w.offers {
			titles = append(titles, o.Title)
		}
		say("Press " + draw.Bold.Render("o") + " to connect " + strings.Join(titles, " and ") + ", so that your work there can be reviewed and rewound here.")
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Concat([]string{""}, lines, []string{""})
}

func (b *Board) welcomeBindings() []window.Binding {
	offers := b.welcome.offers
	if len(offers) == 0 {
		return nil
	}
	return []window.Binding{window.Key("o", "connect", "Connect an agent's own terminal UI", func() {
		if len(offers) == 1 {
			b.connect(offers[0].Agent)
			return
		}
		picker := panel.Pick(b.desk.Window, "Connect")
		for _, o := range offers {
			picker.Options = append(picker.Options, panel.Option{Label: o.Title, Choose: func() { b.connect(o.Agent) }})
		}
	})}
}

// connect says what would be added to an agent's settings, and asks.
func (b *Board) connect(agent string) {
	way := func(label string, trust bool) panel.Option {
		return panel.Option{Label: label, Choose: func() {
			desk.Do(b.desk, command.Connect, command.ConnectArgs{Agent: agent, Trust: trust}, func(done wire.Connecting) {
				b.welcome.offers = slices.DeleteFunc(slices.Clone(b.welcome.offers), func(o wire.Offer) bool { return o.Agent == agent })
				b.desk.Say(done.Summary)
			})
		}}
	}
	desk.ConfirmPlan(b.desk, command.Connect, command.ConnectArgs{Agent: agent, DryRun: true}, func(would wire.Connecting) (string, []panel.Option) {
		if would.Question == "" {
			return would.Summary, []panel.Option{way("Connect", false)}
		}
		return would.Summary + "\n" + would.Question, []panel.Option{way("Connect, and trust the hooks", true), way("Only connect", false)}
	})
}
