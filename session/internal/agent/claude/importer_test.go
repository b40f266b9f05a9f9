package claude

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx"
)

func TestInUseNeedsTheProcessThatRegistered(t *testing.T) {
	config, now := t.TempDir(), time.Now().UnixMilli()
	path := filepath.Join(config, "sessions", "1.json")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		registration
		want bool
	}{
		"a live process":  {registration{SessionID: "s1", PID: os.Getpid(), StartedAt: now}, true},
		"another session": {registration{SessionID: "s2", PID: os.Getpid(), StartedAt: now}, false},
		"a dead process":  {registration{SessionID: "s1", PID: math.MaxInt32, StartedAt: now}, false},
		"a reused id":     {registration{SessionID: "s1", PID: os.Getpid(), StartedAt: 1, ProcStart: "1"}, false},
	} {
		if err := os.WriteFile(path, jsonx.MustMarshal(c.registration), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := (Driver{}).InUse(environ.Env{"CLAUDE_CONFIG_DIR=" + config}, "s1"); got != c.want {
			t.Errorf("with %s, InUse is %v", name, got)
		}
	}
}
