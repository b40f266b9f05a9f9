package rollout_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

func init() { testsuite.Checks(20, 100) }

func FuzzAHistoryFileIsWellFormedHoweverItGrows(f *testing.F) {
	var seeds []string
	for _, agent := range slices.Sorted(maps.Keys(samples)) {
		seeds = append(seeds, jsonl(samples[agent]("Look", "seeds")...))
	}
	logs, _ := filepath.Glob(caseFile("wtagent/*/*.jsonl"))
	for _, file := range slices.Concat(fixtures(f), logs, []string{caseFile("compressed.jsonl.zst")}) {
		seeds = append(seeds, load(f, file))
	}
	fuzzseed.Add(f, 120, seeds...)
	f.Add(jsonl(geminiHeader, `{"type":"user","content":"A prompt with no id"}`, `{"$set":{}}`))
	f.Add(jsonl(claudeSays("user", "1", "", "Look"), claudeCalls("2", "1", "c", "", "{}")))
	path := filepath.Join(f.TempDir(), "session.jsonl")
	f.Fuzz(func(t *testing.T, content string) {
		half := new(rollout.Checkpoint)
		var pieces []rollout.Entry
		halfErr := rollout.Read(put(t, path, content[:len(content)/2]), half, func(e rollout.Entry) error {
			pieces = append(pieces, e)
			return nil
		})
		conversation, err := rollout.Open(put(t, path, content))
		if errors.Is(err, rollout.ErrNotHistory) || err != nil && isPacked(content) {
			return
		}
		check(t, err)
		entries, whole := readAll(t, path)
		for _, e := range entries {
			if line := jsonx.MustMarshal(e.Event()); !json.Valid(line) || !utf8.Valid(line) {
				t.Errorf("an entry is encoded as %q", line)
			}
		}
		equal(t, "rewinds", conversation.Rewinds, whole.Rewinds)
		_, err = transcript.Fold(conversation, func(transcript.Item) error { return nil })
		check(t, err)
		if halfErr == nil {
			pieces = slices.Concat(pieces, readOn(t, path, half), half.Closing())
			if got, want := string(jsonx.MustMarshal(pieces)), string(jsonx.MustMarshal(entries)); got != want {
				equal(t, "entries read in two pieces", pieces, entries)
			}
		}
	})
}

func isPacked(content string) bool { return len(content) >= 4 && content[:4] == "\x28\xb5\x2f\xfd" }

// A cell is one value in an agent's database.
type cell struct {
	path, update, content string
	db                    *sql.DB
}

// cells returns those of the columns, each as table.column, that a database has.
func cells(f *testing.F, path string, db *sql.DB, columns ...string) (found []cell) {
	for _, name := range columns {
		table, column, _ := strings.Cut(name, ".")
		rows, err := db.Query(fmt.Sprintf("SELECT rowid, %s FROM %s WHERE %[1]s IS NOT NULL", column, table))
		check(f, err)
		for rows.Next() {
			var row int
			c := cell{path: path, db: db}
			check(f, rows.Scan(&row, &c.content))
			c.update = fmt.Sprintf("UPDATE %s SET %s = ? WHERE rowid = %d", table, column, row)
			found = append(found, c)
		}
		check(f, rows.Err())
	}
	return found
}

func FuzzADatabaseIsWellFormedOrRefusedWhateverACellHolds(f *testing.F) {
	dumped := func(name string) (string, *sql.DB) {
		path := filepath.Join(f.TempDir(), name+".db")
		return path, database(f, path, load(f, "testdata/stored/"+name+".sql"))
	}
	path, db := dumped("opencode1")
	all := cells(f, path, db, "message.data", "part.data")
	path, db = dumped("opencode2")
	all = append(all, cells(f, path, db, "session_message.data")...)
	path, db = cursorChat(f)
	all = append(all, cells(f, path, db, "blobs.data", "meta.value")...)
	path, db = cursorComposer(f)
	all = append(all, cells(f, path, db, "cursorDiskKV.value", "ItemTable.value")...)
	for i, c := range all {
		if i%testsuite.Runs(16, 8) == 0 || strings.HasPrefix(c.update, "UPDATE blobs") || c.path == path {
			f.Add(uint(i), c.content)
		}
	}
	f.Fuzz(func(t *testing.T, number uint, content string) {
		c := all[number%uint(len(all))]
		execute(t, c.db, c.update, content)
		defer execute(t, c.db, c.update, c.content)
		sessions := []string{c.path}
		if rollout.IsDatabase(c.path) {
			listed, _ := rollout.Sessions(c.path)
			sessions = slices.Sorted(maps.Keys(listed))
		}
		for _, session := range sessions {
			if rollout.Read(session, new(rollout.Checkpoint), func(rollout.Entry) error { return nil }) == nil {
				story(t, session)
			}
		}
	})
}
