//go:build linux && agents

// Package bench measures threadls. Each figure is a ratio to a baseline from
// the same run, so that it holds from one machine to the next. `make bench` runs them.
package bench

import (
	"bufio"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/view"
)

// compare takes turns at measuring a subject and its baseline, and reports their medians.
func compare(b *testing.B, target float64, subject, baseline func() time.Duration) {
	var times [2][]time.Duration
	for b.Loop() {
		times[0], times[1] = append(times[0], subject()), append(times[1], baseline())
	}
	median := func(all []time.Duration) float64 {
		slices.Sort(all)
		return all[len(all)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "ms")
	b.ReportMetric(median(times[1]), "baseline-ms")
	atMost(b, median(times[0])/median(times[1]), target, "ratio")
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

// untilReply times a process from its start to the first line of its answer.
func untilReply(b *testing.B, cmd *exec.Cmd, request string) time.Duration {
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	took := timed(func() {
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		fmt.Fprint(in, request)
		if line, err := bufio.NewReader(out).ReadString('}'); err != nil || !strings.Contains(line, `"result"`) {
			b.Fatalf("%s answered %q (%v)", cmd, line, err)
		}
	})
	in.Close()
	_ = cmd.Wait()
	return took
}

func BenchmarkInitializeBesideCodex(b *testing.B) {
	w := h.NewWorld(b)
	w.Install("codex")
	const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"clientInfo":{"name":"bench","version":"1"},"capabilities":{}}}`
	native := h.NativeCodex(b) // Its launcher would add the start of Node to the baseline.
	codex := func() time.Duration { return untilReply(b, w.Command(native, "app-server"), initialize+"\n") }
	codex() // The first start sets up its home.
	compare(b, 0.15, func() time.Duration {
		return untilReply(b, w.Command(h.Binary(), "serve"), fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(initialize), initialize))
	}, codex)
}

// The daemon has run a real turn, and has an editor attached. The baseline is the Codex that it keeps waiting.
func BenchmarkIdleDaemonMemory(b *testing.B) {
	w := h.NewWorld(b)
	w.Install("codex")
	ed := w.Editor()
	ed.Start("", "")
	for b.Loop() {
		ed.Turn("Hello")
	}
	time.Sleep(3 * time.Second) // The figure is defined as the memory at this time.
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(w.Megabytes(w.AgentPID(), "VmRSS"), "baseline-MB")
	atMost(b, w.Megabytes(w.DaemonPID(), "VmRSS"), 30, "MB")
}

// sessionOf returns a session of about the given number of events.
func sessionOf(w *h.World, events int) command.Target {
	payloads := []transcript.Payload{transcript.TurnStarted{}}
	for i := range min(events, 10_000) / 2 {
		id := fmt.Sprint("call", i)
		payloads = append(payloads,
			transcript.ToolStarted{CallID: id, Title: "Run make", Input: jsonx.MustMarshal(map[string]string{"cmd": "make"})},
			transcript.ToolCompleted{CallID: id, Status: transcript.ToolOK, Output: strings.Repeat("output ", 40)})
	}
	w.Record(payloads...)
	for turn := range max(1, events/10_000) {
		args := []string{"run", "--json", "Go"}
		if turn > 0 {
			args = append(args, "--continue")
		}
		if got := w.CLI(args...); got.Code != 0 {
			w.T.Fatal(got.Stderr)
		}
	}
	s := jsonx.Peek[command.SessionResult]([]byte(w.CLI("call", "get").Stdout)).Session
	if s.LastSeq < int64(events) {
		w.T.Fatalf("the session has only %d events", s.LastSeq)
	}
	return command.Target{SessionID: s.ID}
}

// Each cost is that of a command, from an editor, in a session of 100,000 events beside one of 100.
func BenchmarkLongSession(b *testing.B) {
	w := h.NewWorld(b)
	short, usual, long := sessionOf(w, 100), sessionOf(w, 10_000), sessionOf(w, 100_000)
	ed := w.Editor()
	measure := func(name string, prepare func(), run func(command.Target)) {
		b.Run(name, func(b *testing.B) {
			on := func(s command.Target) func() time.Duration {
				return func() time.Duration {
					prepare()
					return timed(func() { run(s) })
				}
			}
			compare(b, 2, on(long), on(short))
		})
	}
	measure("LastPage", func() {}, func(s command.Target) { h.Do(ed, command.History, command.HistoryArgs{Target: s, Limit: 100}) })
	items := func(s command.Target) {
		h.Do(ed, command.Items, command.ItemsArgs{Target: s, Range: view.Range{Limit: 30}})
	}
	items(long)
	measure("LastItems", func() {}, items)
	measure("Append", func() {}, func(s command.Target) { h.Do(ed, command.Rename, command.RenameArgs{Target: s, Title: "A title"}) })
	restart := func() {
		w.StopDaemon()
		_, _ = h.Try(ed, command.Delete, command.DeleteArgs{}) // It starts a daemon, and loads nothing.
	}
	measure("ColdGet", restart, func(s command.Target) { h.Do(ed, command.Get, s) })
	b.Run("ColdItems", func(b *testing.B) { // The first page reads the whole log once, so its baseline has a tenth of the events.
		cold := func(s command.Target) func() time.Duration {
			return func() time.Duration {
				restart()
				return timed(func() { items(s) })
			}
		}
		compare(b, 10, cold(long), cold(usual))
	})
}
