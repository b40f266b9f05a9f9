package rpc

import (
	"testing"

	"github.com/threadls/threadls/internal/fault"
)

func TestQuestionIsNotToldByItsWords(t *testing.T) {
	const want = "It loses two files."
	asked := FromWire(toWire(fault.Unconfirmed(want)))
	if loss, ok := fault.Question(asked); !ok || loss != want || fault.CodeOf(asked) != fault.Conflict {
		t.Errorf("the loss of %q is %q, %v; want %q", asked, loss, ok, want)
	}
	alike := FromWire(toWire(fault.New(fault.Conflict, "%s", asked)))
	if _, ok := fault.Question(alike); ok {
		t.Errorf("the plain refusal %q counts as a question", alike)
	}
}
