package ui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/text"
)

// A choice is something that the user can pick, in a prompt or among the code actions.
type choice struct {
	title string
	run   func() error
}

// A question has choices with different titles.
type question struct {
	text    string
	choices []choice
}

var errNoPrompts = errors.New("the editor has no prompts")

// inert returns one line that no editor acts on. Some make links of Markdown in a message.
func inert(s string) string { return strings.ReplaceAll(text.Line(s, 2000), "](", "] (") }

// put shows a question in the editor's own prompt, and runs what is picked.
func (u *UI) put(ctx context.Context, q question) error {
	u.mu.Lock()
	noPrompts := u.noPrompts
	u.mu.Unlock()
	if noPrompts {
		return errNoPrompts
	}
	type item struct {
		Title string `json:"title"`
	}
	var items []item
	for i, c := range q.choices {
		it := item{inert(c.title)}
		if slices.Contains(items, it) {
			it.Title += fmt.Sprintf(" (%d)", i+1)
		}
		items = append(items, it)
	}
	var picked item
	err := u.peer.Call(ctx, protocol.MethodWindowShowMessageRequest, map[string]any{"type": protocol.MessageTypeInfo, "message": inert(q.text), "actions": items}, &picked)
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok && wire.Code == jsonrpc2.MethodNotFound {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.noPrompts = true
		return errNoPrompts
	}
	if i := slices.Index(items, picked); i >= 0 && err == nil {
		return q.choices[i].run()
	}
	return nil // It was dismissed.
}

// ask is put, except that with no prompts the choices become the code actions until one is picked.
func (u *UI) ask(q question) error {
	if len(q.choices) == 0 {
		return fault.New(fault.NotFound, "%s There is nothing to choose from.", q.text)
	}
	err := u.put(u.ctx, q)
	if !errors.Is(err, errNoPrompts) {
		return err
	}
	u.mu.Lock()
	u.pending = &q
	u.mu.Unlock()
	u.say("Choose with a code action. %s", q.text)
	return nil
}

// pendingChoices returns those of a question that waits in the code actions.
func (u *UI) pendingChoices() (choices []choice) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.pending == nil {
		return nil
	}
	for _, c := range append(slices.Clip(u.pending.choices), choice{"Cancel", func() error { return nil }}) {
		choices = append(choices, choice{c.title, func() error {
			u.mu.Lock()
			u.pending = nil
			u.mu.Unlock()
			return c.run()
		}})
	}
	return choices
}
