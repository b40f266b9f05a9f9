//go:build linux && agents

package bench

import (
	"fmt"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

const pushGarden = `archive.projects = ["~/project"]`

// archiveOf returns an editor on a machine that has pushed some sessions of 20 kB. The oldest has a word of its own.
func archiveOf(b *testing.B, sessions int) *h.Editor {
	pg := h.StartPostgres(b)
	pg.Join("admin", "server").CLI("archive", "status")
	pg.AddRole("ann")
	pg.AddRole("bob")
	pg.As("admin").Do("GRANT USAGE ON SCHEMA threadls TO ann, bob")
	w, c := pg.Join("ann", "laptop"), newCorpus()
	w.Configure(pushGarden + "\nhistory.keep = false")
	for i := range sessions {
		session := w.NewHistory([]string{"codex", "claude"}[i%2], w.Workspace, time.Date(2026, 1, 1, 0, 20*i, 0, 0, time.UTC))
		if i == 0 {
			session.Prompt("zqonce")
		}
		c.fill(session, 20_000)
	}
	w.CLI("sync")
	var ran h.Result
	took := timed(func() { ran = w.Run(w.Command(h.Binary(), "archive", "push")) })
	b.Logf("%s%s in %v", ran.Stdout, ran.Stderr, took)
	w.StopDaemon()
	pg.As("admin").Do("VACUUM ANALYZE") // As autovacuum would have by now.
	return pg.Join("bob", "box").Editor()
}

// Another user searches an archive of 10,000 sessions, beside one of 1,000.
func BenchmarkArchiveSearch(b *testing.B) {
	few, many := archiveOf(b, 1000), archiveOf(b, 10_000)
	for name, query := range map[string]string{
		"Once": "zqonce", "Rare": rareWord, "Common": commonWord, "Phrase": `"the error"`, "CommonAndRare": commonWord + " " + rareWord, "Prefix": "sporad*",
	} {
		search := func(ed *h.Editor) func() time.Duration {
			return func() time.Duration {
				return timed(func() {
					if len(h.Do(ed, command.Search, wire.Search{Query: query, Filter: wire.Filter{InArchive: wire.InArchive{Archive: true}}}).Hits) == 0 {
						b.Fatalf("%s finds nothing", query)
					}
				})
			}
		}
		b.Run(name, func(b *testing.B) { compare(b, 2, search(many), search(few)) })
	}
}

// One new turn of a session of 2,000 turns is pushed, beside one of 20.
func BenchmarkArchivePushOfATurn(b *testing.B) {
	pg := h.StartPostgres(b)
	machine := func(turns int, adopt bool) func() time.Duration {
		w, c := pg.Join("admin", fmt.Sprint("machine", turns, adopt)), newCorpus()
		w.Configure(pushGarden + "\nhistory.keep = false")
		session := w.NewHistory("claude", w.Workspace, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
		turn := func() { session.Prompt(c.prose(25)).Run("dig", c.output(logLines, 25)).Answer(c.prose(90)).Save() }
		for range turns {
			turn()
		}
		ed := w.Editor()
		if adopt {
			h.Do(ed, command.Rename, command.RenameArgs{Target: command.Target{SessionID: session.ID}, Title: "Digging"})
		}
		h.Do(ed, command.PushArchive, wire.PushOptions{})
		return func() time.Duration {
			turn()
			h.Do(ed, command.Sync, command.Empty{})
			return timed(func() {
				if pushed := h.Do(ed, command.PushArchive, wire.PushOptions{}); pushed.Events == 0 || pushed.Events > 10 {
					b.Fatalf("one turn was %d events", pushed.Events)
				}
			})
		}
	}
	for name, adopt := range map[string]bool{"InAnAgentsFile": false, "InTheStore": true} {
		long, short := machine(2000, adopt), machine(20, adopt)
		b.Run(name, func(b *testing.B) { compare(b, 1.5, long, short) })
	}
}
