package lspserver

import (
	"testing"

	"github.com/threadls/threadls/lspserver/command"
)

func TestEveryCommandAndFormatIsImplemented(t *testing.T) {
	for _, c := range command.All() {
		if handlers[c.ID] == nil {
			t.Errorf("%s has no handler", c.ID)
		}
	}
	for _, format := range command.Formats() {
		if renderers[format] == nil {
			t.Errorf("%s has no renderer", format)
		}
	}
}
