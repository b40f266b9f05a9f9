package rollout_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

func TestEntriesCanBeLeftAndRangedOverAgain(t *testing.T) {
	path := temp(t, jsonl(samples["claude"](strings.Repeat("look ", 100_000), strings.Repeat("seed ", 1_000_000))...))
	want, _ := readAll(t, path)
	c, err := rollout.Open(path)
	check(t, err)
	synctest.Test(t, func(t *testing.T) { // It fails if a goroutine is left waiting.
		for last := range want {
			n := 0
			for e, err := range c.Entries {
				check(t, err)
				if equal(t, "entry", e, want[n].Entry); n == last {
					break
				}
				n++
			}
			equal(t, "the last entry", n, last)
		}
	})
}

func TestEntriesReportAFileThatIsGone(t *testing.T) {
	path := temp(t, jsonl(samples["codex"]("Look", "seeds")...))
	c, err := rollout.Open(path)
	check(t, err)
	check(t, os.Remove(path))
	if _, err := transcript.Fold(c, func(transcript.Item) error { return nil }); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got the error %v", err)
	}
}
