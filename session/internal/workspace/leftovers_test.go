package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/threadls/threadls/session/internal/project"
)

func TestLeftoversArePrunedByAgeAndThenBySize(t *testing.T) {
	const day = 24 * time.Hour
	s := &Service{store: t.TempDir()}
	discards := []struct {
		name  string
		age   time.Duration
		size  int
		stays bool
	}{
		{"larger than all the room", time.Minute, 500, true},
		{"recent", time.Hour, 60, true},
		{"too large beside that", 2 * day, 60, false},
		{"small", 3 * day, 30, true},
		{"one too many", 4 * day, 30, false},
		{"too old", 31 * day, 1, false},
	}
	aside := func(name string) string { return filepath.Join(s.discarded(), "session", name) }
	for _, d := range discards {
		then := time.Now().Add(-d.age)
		err := errors.Join(os.MkdirAll(aside(d.name), 0o700), os.WriteFile(filepath.Join(aside(d.name), "built"), make([]byte, d.size), 0o600), os.Chtimes(aside(d.name), then, then))
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := s.PruneLeftovers(30*day, 100); err != nil {
		t.Fatal(err)
	}
	for _, d := range discards {
		if stays := !project.IsGone(aside(d.name)); stays != d.stays {
			t.Errorf("%q has stayed: %v", d.name, stays)
		}
	}
	if err := s.PruneLeftovers(30*day, 1); err != nil || project.IsGone(aside("recent")) {
		t.Errorf("today's discard must stay whatever its size; the error is %v", err)
	}
}
