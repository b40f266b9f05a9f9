package catalog

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/threadls/threadls/rollout"
)

func TestACopyThatFailsIsLoggedOnceAndTriedLater(t *testing.T) {
	dir, root := t.TempDir(), t.TempDir()
	original, obstacle := filepath.Join(root, "a.jsonl"), filepath.Join(dir, "kept")
	for _, path := range []string{original, obstacle} {
		if err := os.WriteFile(path, []byte(`{"type":"user","sessionId":"a","message":{"content":"Hello"}}`+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	core, logged := observer.New(zap.WarnLevel)
	c, err := Open(dir, new(flakyStore), zap.New(core))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	c.cancel() // The test takes the worker's place.
	c.worker.Wait()
	c.ctx = t.Context()
	c.Include(Settings{Roots: []rollout.Root{{Dir: root, Expires: true}}, Keep: true})
	c.Look()
	for range 3 {
		c.keepCopies()
		if due := c.uncopied(); len(due) != 0 {
			t.Fatalf("%s is due again at once", due[0].path)
		}
		c.mu.Lock()
		c.uncopiable[original] = time.Now().Add(-recopyAfter)
		c.mu.Unlock()
	}
	if n := logged.FilterMessage("cannot keep a copy").Len(); n != 1 {
		t.Errorf("the failure was logged %d times", n)
	}
	if err := os.Remove(obstacle); err != nil {
		t.Fatal(err)
	}
	c.keepCopies()
	if _, err := os.Stat(c.copyOf(original)); err != nil {
		t.Error(err)
	}
}
