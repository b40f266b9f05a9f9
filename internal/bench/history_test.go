//go:build linux && agents

package bench

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// process returns a function that times a whole process, whose output goes nowhere.
func process(w *h.World, program string, args ...string) func() time.Duration {
	return func() time.Duration {
		var stderr bytes.Buffer
		cmd := w.Command(program, args...)
		cmd.Stderr = &stderr
		return timed(func() {
			if err := cmd.Run(); err != nil {
				w.T.Fatalf("%s: %v\n%s", program, err, &stderr)
			}
		})
	}
}

// once runs a benchmark that is too long to repeat, and that reports figures of its own.
func once(b *testing.B, name string, run func(*testing.B)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() { // Using the loop is what keeps it from being called again.
		}
		run(b)
		b.ReportMetric(0, "ns/op")
	})
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return times[len(times)/2].Seconds()
}

// A firstStart is what it costs to take in a history with an empty store.
type firstStart struct {
	listed, searchable time.Duration
	peakMB, indexBytes float64
}

func startFirst(w *h.World, meanwhile func()) (s firstStart) {
	w.StopDaemon()
	if err := os.RemoveAll(w.Store()); err != nil {
		w.T.Fatal(err)
	}
	s.searchable = timed(func() {
		s.listed = process(w, h.Binary(), "list", "--all", "--limit", "100000")()
		meanwhile()
		process(w, h.Binary(), "sync")()
	})
	s.peakMB = w.Megabytes(w.DaemonPID(), "VmHWM")
	files, _ := filepath.Glob(filepath.Join(w.Store(), "index", "*"))
	for _, file := range files {
		info, _ := os.Stat(file)
		s.indexBytes += float64(info.Size())
	}
	return s
}

// ready waits until the daemon has nothing left to do, and checks that it finds what was planted.
func ready(w *h.World, c *corpus) {
	for w.CLI("sync").Stderr == "" { // It tells of the kept copies once they are made.
		time.Sleep(time.Second) // Copying 3 GB outlasts the patience of Eventually.
	}
	for word, id := range c.planted {
		if hits := jsonx.Peek[wire.Hits]([]byte(w.CLI("search", "--all", "--json", word).Stdout)).Hits; len(hits) != 1 || hits[0].SessionID != id {
			w.T.Fatalf("%s is in session %s, but the hits are %v", word, id, hits)
		}
	}
}

func search(w *h.World, word string) func() time.Duration {
	return process(w, h.Binary(), "search", "--all", word)
}

// deleteSome takes turns at deleting sessions from all over a large history and a small one.
func deleteSome(b *testing.B, large, small *h.World) {
	const runs = 11
	var times [2][]time.Duration
	for run := range runs {
		for i, w := range []*h.World{large, small} {
			all := jsonx.Peek[wire.Listing]([]byte(w.CLI("list", "--all", "--json", "--limit", "100000").Stdout)).Sessions
			times[i] = append(times[i], process(w, h.Binary(), "delete", all[run*len(all)/runs].ID)())
		}
	}
	b.ReportMetric(1000*median(times[0]), "delete-ms")
	b.ReportMetric(1000*median(times[1]), "delete-baseline-ms")
	atMost(b, median(times[0])/median(times[1]), 2, "delete-ratio")
}

// checkTokens fails unless both programs have read the history. They do not agree on it: ccusage
// counts each row of a message that has no request id, and equal calls of two sessions in one second only once.
func checkTokens(w *h.World, peer []string) {
	ours := jsonx.Peek[wire.UsageReport]([]byte(w.CLI("usage", "--json").Stdout)).Total
	theirs := tape.Parse([]byte(w.Run(w.Command(peer[0], peer[1:]...)).Stdout)).Get("totals").Get("totalTokens").Int()
	if all := ours.InputTokens + ours.OutputTokens; all < theirs/2 || theirs < all/2 || all == 0 {
		w.T.Fatalf("threadls counts %d tokens, and ccusage %d", all, theirs)
	}
}

// reportUsage takes turns at summing up all of a large history and of a small one, each in the same two rows.
func reportUsage(b *testing.B, large, small *h.World) {
	var times [2][]time.Duration
	for range 31 {
		for i, w := range []*h.World{large, small} {
			times[i] = append(times[i], process(w, h.Binary(), "usage", "--by", "agent")())
		}
	}
	b.ReportMetric(1000*times[0][0].Seconds(), "first-usage-ms")
	b.ReportMetric(1000*median(times[0]), "usage-ms")
	b.ReportMetric(1000*median(times[1]), "usage-baseline-ms")
	atMost(b, median(times[0])/median(times[1]), 2, "usage-ratio")
}

func BenchmarkHistory(b *testing.B) {
	w := h.NewWorld(b)
	c := generate(w, 1000, 300e6)
	var searchable float64
	once(b, "FirstStart", func(b *testing.B) {
		var listed, all, jq []time.Duration
		var s firstStart
		for range 5 {
			jq = append(jq, process(w, "jq", append([]string{"-c", ".type"}, c.files...)...)())
			s = startFirst(w, func() {})
			listed, all = append(listed, s.listed), append(all, s.searchable)
			ready(w, c)
		}
		searchable = median(all)
		b.ReportMetric(median(jq), "baseline-s")
		atMost(b, median(listed)/median(jq), 0.5, "listed-ratio")
		atMost(b, searchable/median(jq), 1.5, "searchable-ratio")
		atMost(b, s.peakMB, 200, "MB")
		atMost(b, s.indexBytes/float64(c.bytes), 0.3, "size-ratio")
	})
	rg := func(word string) func() time.Duration {
		return process(w, h.Need(b, "rg"), "-i", word, w.Path("~/.codex"), w.Path("~/.claude"))
	}
	b.Run("SearchRare", func(b *testing.B) { compare(b, 0.25, search(w, rareWord), rg(rareWord)) })
	b.Run("SearchCommon", func(b *testing.B) { compare(b, 0.3, search(w, commonWord), rg(commonWord)) })
	b.Run("ListBesideSearch", func(b *testing.B) { compare(b, 1, process(w, h.Binary(), "list", "--all"), search(w, rareWord)) })

	b.Run("Usage", func(b *testing.B) {
		peer := []string{w.Ccusage(), "daily", "--offline", "--json"}
		checkTokens(w, peer)
		compare(b, 0.1, process(w, h.Binary(), "usage", "--json"), process(w, peer[0], peer[1:]...))
	})

	b.Run("TenTimes", func(b *testing.B) {
		large := h.NewWorld(b)
		larger := generate(large, 10_000, 3e9)
		s := startFirst(large, func() {})
		ready(large, larger)
		compare(b, 2, search(large, rareWord), search(w, rareWord))
		atMost(b, s.searchable.Seconds()/searchable, float64(larger.bytes)/float64(c.bytes), "indexing-ratio")
		atMost(b, s.peakMB, 200, "MB")
		reportUsage(b, large, w)
		deleteSome(b, large, w)
	})

	once(b, "TurnWhileIndexing", func(b *testing.B) {
		w.Record(transcript.TurnStarted{}, transcript.ToolStarted{CallID: "1"}, transcript.ToolCompleted{CallID: "1", Status: transcript.ToolOK})
		var ed *h.Editor
		turn := func() time.Duration { return timed(func() { ed.Turn("Go") }) }
		var during, after []time.Duration
		startFirst(w, func() {
			ed = w.Editor()
			h.Do(ed, command.Start, command.StartArgs{Settings: transcript.Settings{Mode: transcript.ModeFull}})
			for h.Do(ed, command.Search, wire.Search{Query: rareWord}).Incomplete {
				during = append(during, turn())
			}
		})
		if len(during) == 0 {
			b.Fatal("the indexing ended before the first turn")
		}
		for range 31 {
			after = append(after, turn())
		}
		b.ReportMetric(float64(len(during)), "turns")
		b.ReportMetric(1000*median(during), "ms")
		b.ReportMetric(1000*slices.Max(during).Seconds(), "worst-ms")
		b.ReportMetric(1000*median(after), "baseline-ms")
	})
}

func BenchmarkExport(b *testing.B) {
	w := h.NewWorld(b)
	for _, agent := range []string{"codex", "claude"} {
		file := w.NewHistory(agent, w.Workspace, time.Unix(1e9, 0))
		newCorpus().fill(file, 10e6)
		b.Run(agent, func(b *testing.B) {
			compare(b, 0.3, process(w, h.Binary(), "export", file.Path), process(w, "jq", "-c", ".", file.Path))
		})
		once(b, agent+"Gigabyte", func(b *testing.B) {
			newCorpus().fill(file, 1e9)
			defer os.Remove(file.Path)
			cmd := w.Command(h.Binary(), "export", file.Path)
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				b.Fatal(err)
			}
			// The peak that wait reports includes ours, so it is read while the export still has output to write.
			var peak float64
			for n, _ := io.CopyN(io.Discard, out, 10e6); n > 0; n, _ = io.CopyN(io.Discard, out, 10e6) {
				if n == 10e6 {
					peak = w.Megabytes(cmd.Process.Pid, "VmHWM")
				}
			}
			if err := cmd.Wait(); err != nil || peak == 0 {
				b.Fatal("the export failed: ", err)
			}
			atMost(b, peak, 150, "MB")
		})
	}
}
