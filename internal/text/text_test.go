package text

import "testing"

func TestPrintable(t *testing.T) {
	for s, want := range map[string]string{
		"plain\ttext é\n":           "plain\ttext é\n",
		"\x1b[1;31mred\x1b[m.":      "red.",
		"\x1b[2Jclear\x1b[":         "␛[2Jclear␛[",
		"a\r\nb\rc":                 "a\nb␍c",
		"\x7f\u009b\u202e\xff\x00é": "����␀é",
	} {
		if got := Printable(s); got != want {
			t.Errorf("Printable(%q) = %q, want %q", s, got, want)
		}
	}
}
