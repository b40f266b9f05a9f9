package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/threadls/threadls/session/internal/project"
)

func TestOnlyOldLeftoversArePruned(t *testing.T) {
	s, then := &Service{store: t.TempDir()}, time.Now().Add(-2*time.Hour)
	old, recent := filepath.Join(s.discarded(), "session", "old"), filepath.Join(s.discarded(), "session", "recent")
	if err := errors.Join(os.MkdirAll(old, 0o700), os.MkdirAll(recent, 0o700), os.Chtimes(old, then, then), s.PruneLeftovers(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if !project.IsGone(old) || project.IsGone(recent) {
		t.Errorf("the old are gone: %v; the recent are gone: %v", project.IsGone(old), project.IsGone(recent))
	}
}
