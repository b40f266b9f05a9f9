package archive

import (
	"strings"
	"testing"
)

func TestTheStatusKeepsWhatEarlierPushesHaveLeftOut(t *testing.T) {
	a, garden := newAuto(), doubt{project: "example.com/acme/garden"}
	for _, push := range []struct {
		examined []string
		found    doubts
		want     string
	}{
		{nil, doubts{"mint": garden, "sage": garden}, ": mint, sage."},
		{[]string{"yew"}, doubts{"yew": garden}, ": mint, sage, yew."},
		{[]string{"sage"}, nil, ": mint, yew."},
		{nil, doubts{"yew": garden}, ": yew."},
	} {
		a.noteLeftOut(push.examined, push.found)
		if _, _, lines := a.shortfalls(); len(lines) != 1 || !strings.Contains(lines[0], push.want) {
			t.Errorf("after a push of %q the status has %q, want %q", push.examined, lines, push.want)
		}
	}
}
