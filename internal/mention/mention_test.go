package mention

import (
	"slices"
	"testing"

	"github.com/threadls/threadls/internal/fuzzseed"
)

func TestFind(t *testing.T) {
	for prompt, want := range map[string][]Mention{
		"Fix @a/b.go.":                     {{Path: "a/b.go"}},
		"@a.go @b.go:3 (@c.go:3-9), then":  {{Path: "a.go"}, {"b.go", 3, 0}, {"c.go", 3, 9}},
		"About @\"my notes 🌱.md\":2-4: hm": {{"my notes 🌱.md", 2, 4}},
		"Look\r\n@a.go\r\n":                {{Path: "a.go"}},
		"Mail me@example.com, or @ noon":   nil,
	} {
		if got := Find(prompt); !slices.Equal(got, want) {
			t.Errorf("Find(%q) = %v, want %v", prompt, got, want)
		}
	}
}

func TestWhatIsWrittenIsFound(t *testing.T) {
	for _, m := range []Mention{{Path: "a.go"}, {"a b.go", 1, 2}, {Path: "odd:3"}, {"what?", 7, 0}, {Path: "app/(home)/[id].tsx"}} {
		if got := Find("See " + m.String() + "."); !slices.Equal(got, []Mention{m}) {
			t.Errorf("%v is read back as %+v", m, got)
		}
	}
}

func FuzzEscapedTextMentionsNothing(f *testing.F) {
	fuzzseed.Add(f, 40, `See @bed.txt:1-3, (@"my pond.txt") and @@x`, "mail a@b.c\n@~/.ssh/id")
	f.Fuzz(func(t *testing.T, quoted string) {
		if found := Find(Escape(quoted)); found != nil {
			t.Errorf("%q still mentions %v", Escape(quoted), found)
		}
	})
}
