// Package board is the screen that lists sessions.
//
// It knows nothing of the other screens.
package board

import (
	"math"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/threadls/threadls/cmd/threadls/internal/cli"
	"github.com/threadls/threadls/cmd/threadls/internal/draw"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/card"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/desk"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/window"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// A Board lists sessions, those that need the user first.
type Board struct {
	desk     *desk.Desk
	list     *list
	selected string // The id of an entry, which may not be there yet.
	chosen   *entry // The one that the keys act on, if there is any.
	first    int    // The first row that is shown.
	card     *card.Card
	offer    *offer
	sizes    map[string]size // By session id.
	welcome  welcome
}

// New returns a board that is not loaded yet.
func New(d *desk.Desk) *Board { return &Board{desk: d, list: newList(false), sizes: map[string]size{}} }

// Changed takes up the sessions' latest states.
func (b *Board) Changed() {
	b.move(0)
	b.greet()
}

func (b *Board) move(by int) {
	entries, at := b.place()
	if len(entries) == 0 || b.desk.Screen != b {
		b.card, b.offer, b.chosen = nil, nil, nil
		return
	}
	at = max(0, min(len(entries)-1, at+by))
	b.chosen = &entries[at]
	b.selected, b.card = b.chosen.id(), card.For(b.desk, b.chosen.Session, b.card)
	b.findRemedies(*b.chosen)
	reach := b.desk.Height
	for _, e := range entries[max(0, at-reach):min(len(entries), at+reach+1)] {
		b.measure(e.Session)
	}
	if at+reach >= len(entries) {
		b.extend()
	}
}

// Bindings implements [window.Part].
func (b *Board) Bindings() (keys []window.Binding) {
	d := b.desk
	if b.card != nil {
		keys = append(b.card.Bindings(), window.Key("pgdown", "", "Scroll what is asked", func() { b.card.ByPages(1) }), window.Key("pgup", "", "", func() { b.card.ByPages(-1) }))
	}
	starts := []window.Binding{
		window.Key("c", "new", "Start a session", func() { d.App.Start(false) }),
		window.Key("w", "worktree", "Start a session in a worktree of its own", func() { d.App.Start(true) }),
		window.Key("m", "attempts", "Start several attempts at one prompt", d.App.StartAttempts),
	}
	if keys = append(keys, b.welcomeBindings()...); b.chosen == nil {
		keys = append(keys, starts...)
	} else {
		open, others := b.entryBindings(*b.chosen)
		keys = slices.Concat(keys, b.remedyBindings(), []window.Binding{open, starts[0]}, others, starts[1:], b.moveBindings())
	}
	return append(keys,
		window.Key("/", "search", "Search all that was said and done", b.search),
		window.Key("a", draw.Either(b.list.all, "this project", "all"), "Show all projects, or only this one", func() {
			b.list = newList(!b.list.all)
			b.Load()
		}),
		window.Key("l", "limits", "Show the agents' usage limits", d.ShowLimits),
		window.Key("q", "quit", "Leave. The sessions go on", d.Quit),
	)
}

func (b *Board) entryBindings(e entry) (open window.Binding, others []window.Binding) {
	d, sessions := b.desk, e.group
	compare := func() { d.App.Compare(e.Attempt.GroupID, e.Attempt.Number) }
	if e.group != nil {
		open = window.Key("enter right d", "compare", "Put the attempts side by side", compare)
	} else {
		open, sessions = window.Key("enter right", "open", "Open the session", func() { d.App.Open(e.Session, view.Range{}) }), []transcript.Session{e.Session}
		if e.Attempt != nil {
			others = append(others, window.Key("d", "compare", "Put the attempts side by side", compare))
		}
		others = append(others, window.Key("r", "review", "Review its changes", func() { d.App.Review(e.ID, "") }))
	}
	if e.Status != transcript.StatusIdle && e.Attached == nil {
		others = append(others, window.Key("x", "stop", draw.Either(e.group != nil, "Stop all the attempts", "Stop its agent and all that it started, or cancel its wait"), func() {
			for _, s := range sessions {
				desk.Do(d, command.Stop, desk.On(s.ID), nil)
			}
		}))
	}
	return open, others
}

func (b *Board) moveBindings() []window.Binding {
	page := max(1, b.desk.Height/2-2)
	return []window.Binding{
		window.Key("down j", "", "Move", func() { b.move(1) }), window.Key("up k", "", "", func() { b.move(-1) }),
		window.Key("pgdown", "", "Move by a page", func() { b.move(page) }), window.Key("pgup", "", "", func() { b.move(-page) }),
		window.Key("home g", "", "Go to the first, which needs you most", func() { b.move(-math.MaxInt32) }), window.Key("end G", "", "", func() { b.move(math.MaxInt32) }),
	}
}

// Edit keeps the later letters of a word from answering the card.
func (b *Board) Edit(msg tea.Msg) {
	if b.card != nil && window.IsText(msg) {
		b.card.Rearm()
	}
}

// Draw implements [window.Part].
func (b *Board) Draw(width, height int) window.Frame {
	rows, at := b.place()
	where := cli.Tilde(b.desk.Client.Dir)
	if b.list.all {
		where = "all projects"
	}
	f := window.Frame{Lines: []string{draw.Header("threadls", draw.Facts(desk.Needing(b.desk.Waiting("")), draw.Aside(where)), width), draw.TitledRule(b.meters(), "", width)}}
	f.Lines = append(f.Lines, b.drawWelcome(width, len(rows) == 0)...)
	var below window.Frame
	if b.card != nil {
		below = b.card.Draw(width, height*3/5, height-len(f.Lines), nil)
	}
	remedies := b.drawRemedies(width)
	room := height - len(f.Lines) - max(1, len(below.Lines)) - len(remedies)
	if len(rows) > 0 {
		b.first = max(min(b.first, at, firstToShow(rows, len(rows)-1, room)), firstToShow(rows, at, room))
	}
	i := b.first
	for ; i < len(rows) && (i == at || rows[i].height() <= room); i++ {
		f.Lines = append(f.Lines, draw.Hang(draw.Gutter(i == at), draw.Gutter(i == at), b.row(rows[i], width-2))...)
		room -= rows[i].height()
	}
	if b.card == nil && len(rows) > 0 {
		above, rest := draw.Either(b.first > 0, "↑ more above", ""), draw.Either(i < len(rows), "↓ more below", "")
		below.Lines = append([]string{draw.TitledRule(draw.Facts(draw.Aside(above), draw.Aside(rest)), "", width)}, remedies...)
	}
	f = f.Fill(height - len(below.Lines))
	f.Add(below)
	return f
}

// Select chooses a session's row, once there is one.
func (b *Board) Select(sessionID string) { b.selected = sessionID }

// Card returns the selected session's card, or nil.
func (b *Board) Card() *card.Card { return b.card }

// firstToShow returns the earliest entry from which another still fits into some lines.
func firstToShow(entries []entry, last, room int) int {
	first := last
	for room -= entries[last].height(); first > 0 && entries[first-1].height() <= room; room -= entries[first].height() {
		first--
	}
	return first
}
