package version

import (
	"os"
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
)

// Archives are named after the extension's version.
func TestTheExtensionHasTheSameVersion(t *testing.T) {
	manifest, err := os.ReadFile("../../editors/vscode/package.json")
	if err != nil {
		t.Fatal(err)
	}
	got := jsonx.Peek[struct {
		Version string `json:"version"`
	}](manifest).Version
	if got != Current {
		t.Errorf("package.json has the version %q, and the server %q", got, Current)
	}
}
