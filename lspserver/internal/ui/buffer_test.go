package ui

import (
	"testing"

	"github.com/threadls/threadls/internal/chat"
	"github.com/threadls/threadls/lspserver/internal/document"
)

func TestASentDraftIsTakenOutOnce(t *testing.T) {
	b := newChatBuffer(&UI{ctx: t.Context()}, document.Document{Text: "# Chat" + chat.Input + "go\nand go on, good\n"}, "id")
	b.sent = "go"
	for d, edit, _ := b.next(); edit != nil; d, edit, _ = b.next() {
		d.Text, d.Version = document.Change{Range: &edit.Range, Text: edit.NewText}.Apply(d.Text), d.Version+1
		b.reconcile(d)
	}
	if got := b.draft(); got != "and go on, good" {
		t.Errorf("what was typed since is now %q", got)
	}
}
