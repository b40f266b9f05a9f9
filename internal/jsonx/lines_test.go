package jsonx

import (
	"errors"
	"io"
	"strings"
	"testing"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestLines(t *testing.T) {
	long := strings.Repeat("x", 100)
	lines := NewLines(io.MultiReader(strings.NewReader("a\u2028b\n\n"+long+"\n"), io.LimitReader(endless{}, MaxLine+1), strings.NewReader("\nnext\nrest")), 16<<10)
	for _, want := range []struct {
		line string
		err  error
	}{{"a\u2028b", nil}, {"", nil}, {long, nil}, {"", ErrLineTooLong}, {"next", nil}, {"rest", io.EOF}} {
		if line, err := lines.Next(); string(line) != want.line || !errors.Is(err, want.err) {
			t.Fatalf("got %.20q and %v, want %.20q and %v", line, err, want.line, want.err)
		}
	}
	if got, want := lines.Offset(), int64(6+1+101+MaxLine+2+5); got != want {
		t.Errorf("the offset is %d, want %d", got, want)
	}
}
