package ui

import (
	"slices"
	"strings"
	"time"

	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/chat"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/lspserver/internal/document"
)

// This file compares a chat with what it should show, and chooses the next edit.

// reconcile finds how much of what was offered a version has.
func (b *chatBuffer) reconcile(d document.Document) {
	b.document, b.text = d, document.Unix(d.Text)
	before := b.shown
	if b.redraw {
		before = ""
	}
	delivered := func(matches func(offer string) bool) int {
		for _, n := range slices.Backward(b.offered) {
			if matches(b.backlog[:n]) {
				return n
			}
		}
		return 0
	}
	followedByInput := func(above, offer string) bool {
		rest, ok := strings.CutPrefix(b.text, above)
		return ok && strings.HasPrefix(rest, offer) && chat.IsInput(rest[len(offer):])
	}
	if n := delivered(func(offer string) bool { return followedByInput(before, offer) }); n > 0 {
		b.shown = b.text[:len(before)+n]
		b.consume(n)
	} else if !followedByInput(b.shown, "") { // The user has edited the transcript, which stands.
		end, _, _ := chat.Split(b.text)
		tail := text.Tail(before, 24)
		b.shown, b.resumeAt = b.text[:end], time.Now().Add(pauseFor)
		endsIn := func(offer string) bool {
			if b.unchecked != nil { // It may be just a line too low.
				return strings.HasSuffix(b.shown, tail+offer)
			}
			return strings.HasSuffix(b.shown, text.Tail(tail+offer, 48))
		}
		if n := delivered(endsIn); n > 0 {
			b.consume(n)
		} else if !strings.HasSuffix(b.shown, tail) && !strings.HasPrefix(b.backlog, "\n\n") {
			b.backlog, b.offered = "\n\n"+b.backlog, nil
		}
	}
	draft := b.draftLocked()
	if strings.Count(draft, b.sent) < max(1, b.copies) { // Any other copy has been typed since.
		b.sent, b.copies = "", 0
	}
	if strings.Contains(draft, strings.TrimSpace(b.added)) {
		b.added = ""
	}
}

func (b *chatBuffer) consume(n int) {
	b.backlog, b.redraw, b.unchecked = b.backlog[n:], false, nil
	b.offered = slices.DeleteFunc(b.offered, func(offer int) bool { return offer <= n })
	for i := range b.offered {
		b.offered[i] -= n
	}
}

// next returns the edit that is due, or else for how long none will be.
// The draft comes first, since the transcript may grow without a break.
func (b *chatBuffer) next() (d document.Document, edit *protocol.TextEdit, pause time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if start, end, strayed := b.unchecked.stray(b.text); strayed {
		b.unchecked = nil
		return b.document, b.replace(start, end, ""), 0
	}
	if pause = time.Until(b.resumeAt); pause > 0 {
		return b.document, nil, pause
	}
	mayRepeat := b.unchecked != nil
	b.unchecked = nil
	if edit = b.editInput(); edit == nil {
		edit = b.offerBacklog(mayRepeat)
	}
	if edit == nil {
		close(b.idle)
		b.idle = make(chan struct{})
	}
	return b.document, edit, 0
}

func (b *chatBuffer) replace(start, end int, with string) *protocol.TextEdit {
	return &protocol.TextEdit{Range: document.Range(b.text, start, end), NewText: b.document.Spell(with)}
}

// editInput returns what is due for the last heading or the draft below it, or nil.
func (b *chatBuffer) editInput() *protocol.TextEdit {
	start, end := b.draftStart(), len(strings.TrimSuffix(b.text, "\n"))
	if !chat.IsInput(b.text[len(b.shown):]) {
		return b.replace(end, end, strings.TrimSuffix(chat.Input, "\n"))
	}
	if i := strings.Index(b.text[start:], b.sent); b.sent != "" && i >= 0 {
		b.copies = strings.Count(b.text[start:], b.sent)
		return b.replace(start+i, start+i+len(b.sent), "")
	}
	if b.added == "" {
		return nil
	}
	gap := "\n"
	if end = max(start, end); strings.HasSuffix(b.text[:end], "\n") {
		gap = ""
	}
	return b.replace(end, end, gap+b.added)
}

// offerBacklog returns the edit that brings the transcript up to date, or nil.
func (b *chatBuffer) offerBacklog(mayRepeat bool) *protocol.TextEdit {
	if strings.TrimSpace(b.backlog) == "" {
		return nil
	}
	if !slices.Contains(b.offered, len(b.backlog)) {
		b.offered = append(b.offered, len(b.backlog))
	}
	if b.redraw {
		return b.replace(0, len(b.shown), b.backlog)
	}
	if b.ui.editor.isNeovim() && !mayRepeat {
		b.unchecked = &uncheckedInsert{b.shown, b.backlog}
	}
	return b.replace(len(b.shown), len(b.shown), b.backlog)
}
