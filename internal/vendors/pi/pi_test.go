//go:build unix

package pi

import (
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
)

func TestALocationIsWhatPiWouldOpen(t *testing.T) {
	for path, want := range map[string]string{
		"a.txt":                  "/garden/a.txt",
		"@/shed/key":             "/shed/key",
		"@~/key":                 "~/key",
		"~/link/../../key":       "~/../key",
		"~key":                   "/garden/~key",
		"link/../../key":         "/key",
		"a\u00a0b":               "/garden/a b",
		"file:///shed/k%65y":     "/shed/key",
		`file:///garden/..\k`:    "/k",
		"file://localhost/k\ney": "/key",
	} {
		args := jsonx.MustMarshal(map[string]string{"path": path, "file_path": "another"})
		if got := Call("id", "write", tape.Parse(args), "/garden").Locations; len(got) != 1 || got[0].Path != want {
			t.Errorf("%q is at %v, want %q", path, got, want)
		}
	}
}
