package lspserver

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/threadls/threadls/internal/socket"
)

func TestOnlyADeletedSessionsErrorsAreBlanked(t *testing.T) {
	d := &daemon{store: t.TempDir()}
	path := socket.LogFile(d.store)
	line := func(id, words string) string { return `warn {"session": "` + id + `", "error": "` + words + "\"}\n" }
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(line("a", "kept")+line("b", "gone")+line("a", "kept")), 0o600); err != nil {
		t.Fatal(err)
	}
	err := d.blankLog(func(id string) bool { return id == "b" })
	got, _ := os.ReadFile(path)
	if want := line("a", "kept") + line("b", "    ") + line("a", "kept"); err != nil || string(got) != want {
		t.Errorf("the log is %q (%v), want %q", got, err, want)
	}
}
