package board

import (
	"strconv"
	"strings"

	"github.com/threadls/threadls/cmd/threadls/internal/draw"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/desk"
	"github.com/threadls/threadls/cmd/threadls/internal/tui/window"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// meters gives every agent's limits on one line. Those that are unknown come last, to be cut first.
func (b *Board) meters() string {
	var facts, unknown []string
	for _, m := range b.desk.Meters.Agents {
		if brief := desk.Brief(m); brief != "" {
			facts = append(facts, draw.Aside(m.Agent)+" "+brief)
		} else {
			unknown = append(unknown, m.Agent)
		}
	}
	if unknown != nil {
		facts = append(facts, draw.Aside(draw.Either(facts == nil, "usage limits unknown: ", "unknown: ")+strings.Join(unknown, ", ")))
	}
	return draw.Facts(facts...)
}

// An offer is the ways to go on with the selected session's task, as of an event.
type offer struct {
	sessionID string
	lastSeq   int64
	remedies  []view.Action
}

// findRemedies asks what the selected session offers, whenever that may have changed.
func (b *Board) findRemedies(e entry) {
	if e.group != nil || !desk.MayRemedy(e.Session) {
		b.offer = nil
		return
	} else if b.offer != nil && b.offer.sessionID == e.ID && b.offer.lastSeq == e.LastSeq {
		return
	}
	o, replaces := &offer{sessionID: e.ID, lastSeq: e.LastSeq}, b.offer != nil && b.offer.sessionID == e.ID
	b.offer = o
	desk.Try(b.desk, command.Items, command.ItemsArgs{Target: desk.On(e.ID), Range: view.Latest}, func(page view.Page, _ error) { // Its chat says what is wrong.
		if replaces { // The digits change their meaning, so a second press must not reach them.
			b.desk.After(window.Glance, func() { o.remedies = page.Remedies() })
		} else {
			o.remedies = page.Remedies()
		}
	})
}

func (b *Board) remedyBindings() (keys []window.Binding) {
	if b.offer == nil || b.card != nil {
		return nil
	}
	s := b.chosen.Session
	for i, a := range b.offer.remedies {
		keys = append(keys, window.Key(strconv.Itoa(i+1), "", a.Label, func() { b.desk.Remedy(s, a) }))
	}
	return keys
}

// drawRemedies returns the lines that say why the selected session has stopped, and name those keys.
func (b *Board) drawRemedies(width int) []string {
	var hints []string
	for _, key := range b.remedyBindings() {
		hints = append(hints, draw.Bold.Render(key.Name())+" "+draw.Line(draw.Plain, key.Help))
	}
	if hints == nil {
		return nil
	}
	var lines []string
	if s := b.chosen.Session; s.Failure != nil && s.Status != transcript.StatusPaused {
		if lines = draw.Wrap(draw.Line(draw.Warning, s.Failure.Message), width-2); len(lines) > 2 {
			lines = []string{lines[0], draw.Fit(lines[1]+" "+lines[2], width-2)}
		}
	}
	return draw.Hang(" ", " ", append(lines, draw.Wrap(strings.Join(hints, "   "), width-2)...))
}
