package rollout_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// An openCode writes one session as version 1 does, with no patience for a lock.
type openCode struct {
	db       *sql.DB
	session  string
	clock    int64
	messages []string // What each says.
	open     bool     // The last is a step that has not ended.
}

func newOpenCode(t *testing.T, journal string, since time.Time) *openCode {
	path := filepath.Join(t.TempDir(), "opencode.db")
	schema := "PRAGMA journal_mode = " + journal + ";"
	for line := range strings.Lines(load(t, "testdata/stored/opencode1.sql")) {
		if strings.HasPrefix(line, "CREATE") {
			schema += line
		}
	}
	o := &openCode{db: database(t, path, schema), session: filepath.Join(path, "one"), clock: since.UnixMilli()}
	execute(t, o.db, "INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated) VALUES ('one', '', '', '/work', '', '', ?1, ?1)", o.clock)
	return o
}

func (o *openCode) id(number int) string { return fmt.Sprintf("msg_%04d", number) }

func (o *openCode) add(t tb, role string) {
	o.clock++
	id, said := o.id(len(o.messages)), fmt.Sprint("words ", o.clock)
	execute(t, o.db, "INSERT INTO message VALUES (?1, 'one', ?2, ?2, ?3)", id, o.clock, encoded(object{"role": role, "time": object{"created": o.clock}}))
	execute(t, o.db, "INSERT INTO part VALUES (?1, ?1, 'one', ?2, ?2, ?3)", id, o.clock, encoded(object{"type": "text", "text": said}))
	o.messages, o.open = append(o.messages, role+": "+said), role == "assistant"
}

func (o *openCode) endStep(t tb) {
	o.clock++
	execute(t, o.db, "UPDATE message SET data = json_set(data, '$.time.completed', ?1), time_updated = ?1 WHERE id = ?2", o.clock, o.id(len(o.messages)-1))
	o.open = false
}

func said(entries []rollout.Entry) (lines []string) {
	for _, e := range entries {
		switch p := e.Payload.(type) {
		case transcript.TurnStarted:
			lines = append(lines, "user: "+p.Prompt)
		case transcript.MessageCompleted:
			lines = append(lines, "assistant: "+p.Text)
		}
	}
	return lines
}

func TestADatabaseReadInPiecesAgreesWithItsModel(t *testing.T) {
	for _, journal := range []string{"WAL", "DELETE"} {
		rapid.Check(t, func(r *rapid.T) {
			o := newOpenCode(t, journal, time.Now())
			var c rollout.Checkpoint
			var read []rollout.Entry
			deleted := false
			r.Repeat(map[string]func(*rapid.T){
				"step": func(r *rapid.T) {
					if o.open {
						o.endStep(r)
						return
					} else if len(o.messages) == 0 || rapid.Bool().Draw(r, "prompt") {
						o.add(r, "user")
					}
					o.add(r, "assistant")
				},
				"sum up and rename": func(r *rapid.T) {
					execute(r, o.db, `UPDATE message SET data = json_set(data, '$.summary', json_object('diffs', ?1)) WHERE data ->> 'role' = 'user'; UPDATE session SET title = 'Title ' || ?1`, o.clock)
				},
				"undo": func(r *rapid.T) {
					if o.open || len(o.messages) == 0 {
						return
					}
					keep := rapid.IntRange(0, len(o.messages)-1).Draw(r, "keep")
					for !strings.HasPrefix(o.messages[keep], "user") {
						keep--
					}
					execute(r, o.db, "DELETE FROM message WHERE id >= ?1; DELETE FROM part WHERE id >= ?1", o.id(keep))
					o.messages, deleted = o.messages[:keep], true
				},
				"read on": func(r *rapid.T) {
					keep := func(e rollout.Entry) error {
						read = append(read, e)
						return nil
					}
					err := rollout.Read(o.session, &c, keep)
					if errors.Is(err, rollout.ErrRewritten) && deleted {
						c, read = rollout.Checkpoint{}, nil
						err = rollout.Read(o.session, &c, keep)
					}
					check(r, err)
					want := o.messages
					if deleted = false; o.open {
						want = want[:len(want)-1]
					}
					equal(r, "what was said", said(read), want)
					equal(r, "whether more is due", !c.Due.IsZero(), o.open)
				},
			})
		})
	}
}

func TestAStepThatWasLeftLongAgoIsReadAsItIs(t *testing.T) {
	o := newOpenCode(t, "WAL", time.Now().Add(-time.Hour))
	o.add(t, "user")
	o.add(t, "assistant")
	checkStory(t, o.session, 0, o.messages...)
}

func TestWhatUndoHasTakenBackIsRewound(t *testing.T) {
	o := newOpenCode(t, "WAL", time.Now())
	for range 2 {
		o.add(t, "user")
		o.add(t, "assistant")
		o.endStep(t)
	}
	execute(t, o.db, "UPDATE session SET revert = ?", encoded(object{"messageID": o.id(2)}))
	checkStory(t, o.session, 0, o.messages[:2]...)
}

func TestReadingNeitherHoldsUpNorChangesADatabase(t *testing.T) {
	for _, journal := range []string{"WAL", "DELETE"} {
		t.Run(journal, func(t *testing.T) {
			o := newOpenCode(t, journal, time.Now())
			o.add(t, "user")
			o.add(t, "assistant")
			o.endStep(t)
			stop, stopped := make(chan bool), make(chan bool)
			go func() {
				for {
					select {
					case <-stop:
						close(stopped)
						return
					default:
						_, _ = rollout.Describe(o.session) // It may give up, beside a writer that never pauses.
					}
				}
			}()
			for range 50 { // A write that met a lock would fail.
				o.add(t, "assistant")
				o.endStep(t)
			}
			close(stop)
			<-stopped

			execute(t, o.db, "BEGIN IMMEDIATE; DELETE FROM part")
			checkStory(t, o.session, 0, o.messages...)
			execute(t, o.db, "ROLLBACK; PRAGMA wal_checkpoint(TRUNCATE)")
			check(t, o.db.Close())

			path := filepath.Dir(o.session)
			before := load(t, path)
			checkStory(t, o.session, 0, o.messages...)
			files, err := os.ReadDir(filepath.Dir(path))
			check(t, err)
			if len(files) != 1 || load(t, path) != before {
				t.Errorf("reading has changed the database, or left files beside it: %v", files)
			}
		})
	}
}
