package index

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/transcript"
)

// The words that must go are known by how they end.
func TestScrubbingLeavesNoByteOfARemovedSession(t *testing.T) {
	testsuite.FullOnly(t)
	const doomed, sessions = 3, 6
	for seed := range uint64(8) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		x := filled(t, dir)
		endingOf := func(key int64) string { return fmt.Sprint("quince", key, "jam") }
		holds := func(key int64) (found bool) {
			files, _ := filepath.Glob(filepath.Join(dir, "*"))
			for _, file := range files {
				content, _ := os.ReadFile(file)
				found = found || bytes.Contains(content, []byte(endingOf(key)))
			}
			return found
		}
		write := func(change func(*Writer)) {
			w := x.Begin(0)
			if change(w); w.Commit() != nil {
				t.Fatal(w.Commit())
			}
		}
		for seq := range int64(8) {
			write(func(w *Writer) {
				for key := range int64(sessions) {
					var words strings.Builder
					for range []int{20, 1500, 4000}[random.IntN(3)] {
						fmt.Fprint(&words, random.Uint32(), endingOf(key), " ")
					}
					w.Add(key, transcript.Entry{Seq: seq + 1, Payload: transcript.ToolCompleted{Output: words.String() + "shared"}}, Place{Path: endingOf(key)}, "")
					w.Add(key, transcript.Entry{Payload: transcript.ToolStarted{Locations: []transcript.Location{{Path: fmt.Sprint(seq, endingOf(key))}}}}, Place{}, "")
					w.Save(key, []byte(endingOf(key)), bytes.Repeat([]byte(endingOf(key)), random.IntN(2000)))
				}
			})
		}
		for range seed % 4 { // This leaves a merge half done.
			if _, err := x.Tidy(); err != nil {
				t.Fatal(err)
			}
		}
		if write(func(w *Writer) { w.Remove(doomed) }); !holds(doomed) {
			t.Fatal("the search for words finds none before the scrub")
		}
		if seed >= 4 { // A daemon that was killed here leaves it to the next.
			x.Close()
			x = filled(t, dir)
		}
		for _, want := range []bool{true, false} {
			if scrubbed, err := x.Scrub(); scrubbed != want || err != nil {
				t.Fatalf("seed %d: scrubbed = %v, %v", seed, scrubbed, err)
			}
		}
		if q, _ := ParseQuery("shared"); holds(doomed) || len(seqs(t, x, q, time.Time{}, 0, 100)) != 8 {
			t.Errorf("seed %d: words are left: %v; another session's hits: %v", seed, holds(doomed), seqs(t, x, q, time.Time{}, 0, 100))
		}
	}
}
