package tape

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/threadls/threadls/internal/fuzzseed"
)

func FuzzParseAgreesWithEncodingJSON(f *testing.F) {
	fuzzseed.Add(f, 500,
		`{"type":"user","n":-1.5e3,"list":[1,true,null,{"a":{}}],"type":"again"}`,
		` ["\ud83c\udf31 \ud83c \u00e9\n\\\"", {"\u0061":false, "}":"{"}] `,
		`"2026-03-02T11:00:00.1234+01:00"`, `{"id":1e}`, `[-]`, `01`, "\"\x9f\x8c\"", "{\"\xbe\":0}",
	)
	f.Fuzz(func(t *testing.T, text string) {
		v := Parse([]byte(text))
		got := decode(v)
		checkStrings(t, v)
		if raw := string(v.Raw()); raw != "" && raw != strings.Trim(text, " \t\r\n") {
			t.Errorf("the value of %q is %q", text, raw)
		}
		var want any
		if json.Unmarshal([]byte(text), &want) != nil || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		if v.Raw() == nil {
			t.Fatalf("%q was refused", text)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
		if torn := `{"torn":"`; v.IsObject() && LastObject(append([]byte(torn), v.Raw()...)) != len(torn) {
			t.Errorf("%q is not found after a torn record", text)
		}
	})
}

func checkStrings(t *testing.T, v Value) {
	if !utf8.ValidString(v.Str()) {
		t.Errorf("%q is decoded as %q", v.Raw(), v.Str())
	}
	for _, member := range v.Members() {
		checkStrings(t, member)
	}
	for item := range v.Items() {
		checkStrings(t, item)
	}
}
