package tape

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// anyJSON returns texts with the escapes, spaces and repeated names that no encoder would write.
func anyJSON(depth int) *rapid.Generator[string] {
	space := rapid.SampledFrom([]string{"", "", " ", "\t\r\n"})
	quoted := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
		"a", `\u0061`, "n", "é🌱", "\u2028", "{", "}", "[,:]", `\"`, `\\`, `\/`, `\b\f\n\r\t`, `\n`, `\u0000`, `\ud83c`, `\uDF31`,
	}), 0, 4), func(parts []string) string { return `"` + strings.Join(parts, "") + `"` })
	scalar := rapid.OneOf(quoted, rapid.SampledFrom([]string{"null", "true", "false", "0", "-12", "3.5", "1e3", "-2.5E-2", "1E+2"}))
	if depth == 0 {
		return scalar
	}
	inner := anyJSON(depth - 1)
	element := rapid.Custom(func(t *rapid.T) string { return space.Draw(t, "") + inner.Draw(t, "") + space.Draw(t, "") })
	member := rapid.Custom(func(t *rapid.T) string {
		return space.Draw(t, "") + quoted.Draw(t, "") + space.Draw(t, "") + ":" + element.Draw(t, "")
	})
	return rapid.OneOf(scalar,
		rapid.Map(rapid.SliceOfN(element, 0, 4), func(s []string) string { return "[" + strings.Join(s, ",") + "]" }),
		rapid.Map(rapid.SliceOfN(member, 0, 4), func(s []string) string { return "{" + strings.Join(s, ",") + "}" }),
	)
}

func decode(v Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for name, member := range v.Members() {
			if !strings.ContainsRune(name, '\uFFFD') { // Get compares a name's bytes, so it finds none that was mended.
				member = v.Get(name)
			}
			object[name] = decode(member)
		}
		return object
	case v.IsArray():
		array := []any{}
		for item := range v.Items() {
			array = append(array, decode(item))
		}
		return array
	case v.IsString():
		return v.Str()
	case !v.Exists():
		return nil
	case isNumeric(v.first()):
		return v.Float()
	}
	return v.Bool()
}

func TestAgreesWithEncodingJSON(t *testing.T) {
	texts := anyJSON(3)
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		var want any
		if err := json.Unmarshal([]byte(text), &want); err != nil {
			t.Fatal(err)
		}
		v := Parse([]byte(" " + text + "\n"))
		if diff := cmp.Diff(want, decode(v)); diff != "" || string(v.Raw()) != text {
			t.Errorf("got %s (-want +got):\n%s", v.Raw(), diff)
		}
	})
}

func TestATornObjectIsMissingAndTheNextIsFound(t *testing.T) {
	texts := anyJSON(2)
	rapid.Check(t, func(t *rapid.T) {
		text := `{"a":` + texts.Draw(t, "value") + "}"
		torn := text[:rapid.IntRange(0, len(text)-1).Draw(t, "length")]
		if v := Parse([]byte(torn)); v.Exists() {
			t.Errorf("%s was accepted", torn)
		}
		if got := LastObject([]byte(torn + text)); got != len(torn) {
			t.Errorf("the last object of %s begins at %d, not %d", torn+text, len(torn), got)
		}
	})
}

func TestEscapesInNamesAreDecoded(t *testing.T) {
	if got := Parse([]byte(`{"\\n":1,"\n":2}`)).Get(`\n`).Int(); got != 1 {
		t.Errorf("got member %d, want 1", got)
	}
}

func TestBadGrammarIsMissing(t *testing.T) {
	for _, text := range []string{"", "{", `{"a"}`, `{"a":}`, `{a:1}`, `{"a":1,}`, "[1 2]", "[1,]", "[1}", "nul", `"\"`, "{} {}", strings.Repeat("[", 1e6)} {
		if v := Parse([]byte(text)); v.Raw() != nil {
			t.Errorf("%.20q was accepted", text)
		}
	}
}

func TestOtherShapesGiveZero(t *testing.T) {
	v := Parse([]byte(`{"text":"1","number":1,"at":"2026-03-02T11:00:00.1234+01:00"}`))
	if v.Get("text").Int() != 0 || v.Get("number").Str() != "" || v.Get("none").Get("deeper").Exists() || !v.Get("text").Time().IsZero() {
		t.Error("a value of another shape was converted")
	}
	if got := v.Get("at").Time().Format(time.RFC3339Nano); got != "2026-03-02T10:00:00.123Z" {
		t.Errorf("got the time %s", got)
	}
}
