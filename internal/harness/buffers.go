//go:build unix

package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/threadls/threadls/internal/editor"
	"github.com/threadls/threadls/internal/jsonx"
)

// A TextEditor is a fake editor with buffers, which knows only standard LSP. It
// has the worst habits of the real ones: it has no prompts, and reports an edit
// for an old version as applied while it drops it.
type TextEditor struct {
	*Editor

	mu      sync.Mutex
	buffers map[string]*buffer // By path.
	focus   string
	edits   []protocol.TextEdit
	meddle  func()
}

type buffer struct {
	text    string
	version int
}

// TextEditor opens one on the workspace. With plugin, it also takes the threadls/* notifications.
func (w *World) TextEditor(plugin bool) *TextEditor {
	w.skipOffers()
	e := &TextEditor{buffers: map[string]*buffer{}}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.Editor = w.open(Binary(), editor.Options{Name: "text editor", Plain: !plugin, Answer: e.answer})
	return e
}

func documentOf(path string) object { return object{"uri": uri.File(path)} }

func (e *TextEditor) answer(method string, params json.RawMessage) (any, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch method {
	case protocol.MethodWindowShowDocument:
		e.open(jsonx.Peek[protocol.ShowDocumentParams](params).URI.FsPath())
		return object{"success": true}, nil
	case protocol.MethodWorkspaceApplyEdit:
		change := jsonx.Peek[struct {
			Edit struct {
				Changes []struct {
					Document struct {
						URI     uri.URI `json:"uri"`
						Version int     `json:"version"`
					} `json:"textDocument"`
					Edits []protocol.TextEdit `json:"edits"`
				} `json:"documentChanges"`
			} `json:"edit"`
		}](params).Edit.Changes[0]
		if e.meddle != nil {
			e.meddle()
		}
		path := change.Document.URI.FsPath()
		if b := e.buffers[path]; b != nil && b.version == change.Document.Version {
			e.edits = append(e.edits, change.Edits...)
			e.change(path, change.Edits...)
		}
		return object{"applied": true}, nil
	case protocol.MethodWindowShowMessageRequest:
		return nil, jsonrpc2.ErrMethodNotFound
	}
	return nil, nil
}

func offsetOf(text string, p protocol.Position) int {
	lines := strings.SplitAfter(text, "\n")
	units := utf16.Encode([]rune(lines[p.Line]))
	return len(strings.Join(lines[:p.Line], "")) + len(string(utf16.Decode(units[:p.Character])))
}

func positionOf(text string, offset int) protocol.Position {
	lines := strings.Split(text[:offset], "\n")
	return protocol.Position{Line: uint32(len(lines) - 1), Character: uint32(len(utf16.Encode([]rune(lines[len(lines)-1]))))}
}

func (e *TextEditor) change(path string, edits ...protocol.TextEdit) {
	b := e.buffers[path]
	var changes []object
	for _, edit := range slices.Backward(edits) {
		b.text = b.text[:offsetOf(b.text, edit.Range.Start)] + edit.NewText + b.text[offsetOf(b.text, edit.Range.End):]
		changes = append(changes, object{"range": edit.Range, "text": edit.NewText})
	}
	b.version++
	_ = e.Notify(protocol.MethodTextDocumentDidChange, object{"textDocument": object{"uri": uri.File(path), "version": b.version}, "contentChanges": changes})
}

func (e *TextEditor) open(path string) {
	if e.focus = path; e.buffers[path] == nil {
		e.buffers[path] = &buffer{text: e.world.Read(path), version: 1}
		_ = e.Notify(protocol.MethodTextDocumentDidOpen, object{"textDocument": object{"uri": uri.File(path), "version": 1, "text": e.buffers[path].text}})
	}
}

// Open opens a file, or goes to its buffer.
func (e *TextEditor) Open(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open(e.world.Path(name))
}

// Close drops the buffer that has the focus.
func (e *TextEditor) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.buffers, e.focus)
	_ = e.Notify(protocol.MethodTextDocumentDidClose, object{"textDocument": documentOf(e.focus)})
}

// Save writes the buffer that has the focus.
func (e *TextEditor) Save() {
	e.world.Write(e.Focus(), e.Text())
	_ = e.Notify(protocol.MethodTextDocumentDidSave, object{"textDocument": documentOf(e.Focus())})
}

// Focus returns the path of the buffer that has the focus.
func (e *TextEditor) Focus() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.focus
}

// Text returns the text of the buffer that has the focus.
func (e *TextEditor) Text() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if b := e.buffers[e.focus]; b != nil {
		return b.text
	}
	return ""
}

// Edits returns those that the server has made.
func (e *TextEditor) Edits() []protocol.TextEdit {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.edits)
}

// Expect waits until the buffer that has the focus has the words, in that order.
func (e *TextEditor) Expect(words ...string) {
	e.world.T.Helper()
	defer func() {
		if e.world.T.Failed() {
			e.world.T.Logf("%s has:\n%s", e.Focus(), e.Text())
		}
	}()
	e.world.Eventually(fmt.Sprintf("the buffer has %q", words), func() bool { return inOrder(e.Text(), words) })
}

func inOrder(s string, words []string) (found bool) {
	for _, word := range words {
		if _, s, found = strings.Cut(s, word); !found {
			return false
		}
	}
	return true
}

// rangeOf returns the last place of some words, or with none the end of the last line.
func (e *TextEditor) rangeOf(words string) protocol.Range {
	text := e.buffers[e.focus].text
	i := strings.LastIndex(text, words)
	if words == "" {
		i = len(strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r"))
	}
	return protocol.Range{Start: positionOf(text, i), End: positionOf(text, i+len(words))}
}

// Replace types over the last place of some words or, with none, at the end.
func (e *TextEditor) Replace(words, with string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.change(e.focus, protocol.TextEdit{Range: e.rangeOf(words), NewText: with})
}

// Type types at the end of the buffer.
func (e *TextEditor) Type(text string) { e.Replace("", text) }

// Race types each key just as an edit of the server's arrives, every other time.
func (e *TextEditor) Race(keys string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	rest, turn := []rune(keys), false
	e.meddle = func() {
		if turn = !turn; turn && len(rest) > 0 {
			e.change(e.focus, protocol.TextEdit{Range: e.rangeOf(""), NewText: string(rest[0])})
			rest = rest[1:]
		}
	}
}

// Query makes a request with the words selected, and the cursor at their end.
func (e *TextEditor) Query(method, words string, context object) json.RawMessage {
	e.world.T.Helper()
	e.mu.Lock()
	selection, path := e.rangeOf(words), e.focus
	e.mu.Unlock()
	result, err := e.Call(e.world.T.Context(), method, object{"textDocument": documentOf(path), "range": selection, "position": selection.End, "context": context})
	e.world.must(err)
	return result
}

type action struct {
	Title   string `json:"title"`
	Command struct {
		Command   string            `json:"command"`
		Arguments []json.RawMessage `json:"arguments"`
	} `json:"command"`
}

// Actions returns the titles of the code actions for a selection.
func (e *TextEditor) Actions(words string, context map[string]any) (titles []string) {
	for _, a := range jsonx.Peek[[]action](e.Query(protocol.MethodTextDocumentCodeAction, words, context)) {
		titles = append(titles, a.Title)
	}
	return titles
}

// Act waits for a code action whose title begins so, and runs it.
func (e *TextEditor) Act(title string) { e.world.T.Helper(); e.ActOn("", nil, title) }

// ActOn is Act with a selection and a context.
func (e *TextEditor) ActOn(words string, context map[string]any, title string) {
	e.world.T.Helper()
	e.world.Eventually("there is a code action "+title, func() bool {
		for _, a := range jsonx.Peek[[]action](e.Query(protocol.MethodTextDocumentCodeAction, words, context)) {
			if strings.HasPrefix(a.Title, title) {
				_, err := e.Execute(e.world.T.Context(), a.Command.Command, a.Command.Arguments[0])
				e.world.must(err)
				return true
			}
		}
		return false
	})
}

// Palette runs a command with no arguments.
func (e *TextEditor) Palette(name string) {
	_, _ = e.Call(e.world.T.Context(), protocol.MethodWorkspaceExecuteCommand, object{"command": "threadls." + name}) // An error is also shown.
}

// Told waits for a message with the words.
func (e *TextEditor) Told(words string) {
	e.world.T.Helper()
	e.AwaitNotification(protocol.MethodWindowShowMessage, words)
}
