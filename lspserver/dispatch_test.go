package lspserver

import (
	"testing"

	"github.com/threadls/threadls/lspserver/command"
)

func TestEveryCommandIsImplemented(t *testing.T) {
	for _, c := range command.All() {
		if handlers[c.ID] == nil {
			t.Errorf("%s has no handler", c.ID)
		}
	}
}
