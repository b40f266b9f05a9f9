// Package opencode reads the database of OpenCode, and of Kilo, which is built on it.
//
// Version 1 has the tables session, message and part. Version 2 has session_v2 and session_message, into which it
// copies what version 1 has left in the same file. The file also holds logins, in tables that are never read here.
package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/rollout/internal/history"
	"github.com/threadls/threadls/rollout/internal/source"
)

// The formats of OpenCode, and of Kilo since its version 7.
var (
	Format = format("opencode", "OpenCode", func(string) bool { return true })
	Kilo   = format("kilo", "Kilo", func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "kilo") || filepath.Base(filepath.Dir(path)) == "kilo"
	})
)

func format(agent, product string, isNamed func(path string) bool) history.Format {
	holds := func(db *source.Database) bool { return len(versionsIn(db)) > 0 && isNamed(db.Path) }
	return history.Format{
		Agent:    agent,
		Product:  product,
		New:      func(b *history.Builder) history.Decoder { return &decoder{b: b} },
		Database: &history.Database{Holds: holds, List: list, Load: load},
		Branches: func() func(tape.Value) bool {
			return func(record tape.Value) bool { return record.Get("undoFrom").Exists() }
		},
		Roots: func(env environ.Env) []history.Root { return roots(env, agent) },
	}
}

// roots has a database for each channel of releases, and the one that a variable names.
func roots(env environ.Env, agent string) (roots []history.Root) {
	data := history.Folder(env, "XDG_DATA_HOME", ".local/share")
	if data == "" {
		return nil
	}
	dir := filepath.Join(data, agent)
	paths := []string{filepath.Join(dir, agent+".db")}
	channels, _ := fs.Glob(os.DirFS(dir), agent+"-*.db")
	for _, name := range append(channels, env.Get(strings.ToUpper(agent)+"_DB")) {
		if name != "" && name != ":memory:" {
			paths = append(paths, env.Expand(dir, name))
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		roots = append(roots, history.Root{Dir: path})
	}
	return roots
}

// A version is the tables of one, and the pieces of SQL in which it differs.
type version struct {
	sessionTable, messageTable string
	order                      [2]string // The columns by which an index has a session's messages.
	kind                       string    // Of a message.
	origin                     string    // The column with the session that a fork was made from.
	parts                      string    // Those of a message, if it does not hold them itself.
}

func versionsIn(db *source.Database) (found []version) {
	if db.Has("session_v2") {
		v := version{"session_v2", "session_message", [2]string{"seq", "seq"}, "type", "fork_session_id", ""}
		if db.Has("session_part") { // Those of a step that is under way.
			v.parts = "SELECT json_insert(data, '$.type', type, '$.id', call_id) FROM session_part WHERE message_id = ? ORDER BY ordinal"
		}
		found = append(found, v)
	}
	if db.Has("session") && db.Has("message") {
		found = append(found, version{"session", "message", [2]string{"time_created", "id"}, "''", "''", "SELECT data FROM part WHERE message_id = ? ORDER BY id"})
	}
	return found
}

func (v version) isFirst() bool { return v.sessionTable == "session" }

// updated is the expression for when the session s was last written. A step may end after the session's own time.
func (v version) updated() string {
	return fmt.Sprintf(`max(s.time_updated, coalesce((SELECT max(time_updated) FROM
		(SELECT time_updated FROM %s WHERE session_id = s.id ORDER BY %s DESC, %s DESC LIMIT 2)), 0))`, v.messageTable, v.order[0], v.order[1])
}

// list guesses a session's size from the number of its messages.
func list(db *source.Database) (map[string]source.Stamp, error) {
	stamps := map[string]source.Stamp{}
	for _, v := range versionsIn(db) {
		rows, err := db.Rows(fmt.Sprintf("SELECT id, %s, length(coalesce(title, '')) + length(coalesce(revert, '')) + 4096 * (SELECT count(*) FROM %s WHERE session_id = s.id) FROM %s s",
			v.updated(), v.messageTable, v.sessionTable))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if stamp := (source.Stamp{Size: history.Number(row[2]), ModTime: history.Number(row[1]) * 1e6}); stamp.ModTime > stamps[row[0]].ModTime {
				stamps[row[0]] = stamp
			}
		}
	}
	return stamps, nil
}

// A session is one in the tables of the version that has written it last.
type session struct {
	db *source.Database
	version
	header     history.Header
	forkedFrom string
	undoFrom   string     // The first of the messages that /undo has taken back. The next prompt deletes them.
	messages   [][]string // The id and the time of each.
}

func find(db *source.Database, id string) (s *session, err error) {
	for _, v := range versionsIn(db) {
		rows, err := db.Rows(fmt.Sprintf("SELECT directory, title, parent_id, time_created, %s, revert, %s FROM %s s WHERE id = ?", v.updated(), v.origin, v.sessionTable), id)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			h := history.Header{
				ID: id, Cwd: filepath.FromSlash(row[0]), Title: row[1], ParentID: row[2],
				CreatedAt: history.Millis(history.Number(row[3])), UpdatedAt: history.Millis(history.Number(row[4])),
			}
			if strings.HasPrefix(h.Title, "New session - ") || strings.HasPrefix(h.Title, "Child session - ") { // Until a model has named it.
				h.Title = ""
			}
			if s == nil || h.UpdatedAt.After(s.header.UpdatedAt) {
				s = &session{db: db, version: v, header: h, forkedFrom: row[6], undoFrom: tape.Parse([]byte(row[5])).Get("messageID").Str()}
			}
		}
	}
	if s == nil {
		return nil, fmt.Errorf("it has no session %s: %w", id, fs.ErrNotExist)
	}
	return s, nil
}

func load(db *source.Database, id string) (stored history.Stored, err error) {
	s, err := find(db, id)
	if err != nil {
		return stored, err
	}
	query := fmt.Sprintf("SELECT id, time_created FROM %s WHERE session_id = ? ORDER BY %s, %s", s.messageTable, s.order[0], s.order[1])
	if s.messages, err = db.Rows(query, id); err != nil {
		return stored, err
	}
	if s.forkedFrom, err = s.original(); err != nil {
		return stored, err
	}
	stored = history.Stored{Header: s.header, Table: source.Table{Len: int64(len(s.messages)), Load: s.record}}
	if s.undoFrom != "" {
		stored.Len++
		stored.Settled = stored.Len
		return stored, nil
	}
	stored.Settled, err = s.settled()
	return stored, err
}

// isCopy reports whether a message is older than the session, as those that a fork has from its original are.
func (s *session) isCopy(message []string) bool {
	return history.Number(message[1]) < s.header.CreatedAt.UnixMilli()
}

// original returns the session that a fork was made from, or "". Version 1 records none, so it is the oldest with the last of the copies.
func (s *session) original() (string, error) {
	copies := len(s.messages)
	if own := slices.IndexFunc(s.messages, func(m []string) bool { return !s.isCopy(m) }); own >= 0 {
		copies = own
	}
	if s.forkedFrom != "" || copies == 0 {
		return s.forkedFrom, nil
	}
	return s.db.Value(fmt.Sprintf(`SELECT id FROM %s s WHERE time_created < ? AND EXISTS
		(SELECT 1 FROM %s WHERE session_id = s.id AND time_created = ?) ORDER BY time_created LIMIT 1`, s.sessionTable, s.messageTable),
		s.header.CreatedAt.UnixMilli(), history.Number(s.messages[copies-1][1]))
}

// settled returns how many messages will stay as they are: all up to the last step that is complete. Version 1 writes
// the parts of a prompt after the prompt, but before the first step.
func (s *session) settled() (int64, error) {
	settled := int64(len(s.messages))
	for i := settled - 1; i >= 0; i-- {
		kind, message, err := s.message(i)
		if err != nil {
			return 0, err
		}
		switch isStep := kind == "assistant" || kind == "shell"; {
		case isStep && message.Get("time").Get("completed").Exists() || kind == "idle":
			return settled, nil
		case isStep || message.Get("status").Is("running"):
			return i, nil
		case s.isFirst():
			settled = i
		}
	}
	return settled, nil
}

func (s *session) message(number int64) (kind string, message tape.Value, err error) {
	rows, err := s.db.Rows(fmt.Sprintf("SELECT %s, data FROM %s WHERE id = ?", s.kind, s.messageTable), s.messages[number][0])
	if len(rows) == 0 {
		return "", message, cmp.Or(err, errChanged)
	}
	message = tape.Parse([]byte(rows[0][1]))
	return cmp.Or(rows[0][0], message.Get("role").Str()), message, nil
}

var errChanged = errors.New("the session was changed while it was read; try again")

// record joins a message and its parts. The summary of a prompt's changes is left out, since it grows.
func (s *session) record(number int64) ([]byte, error) {
	if number == int64(len(s.messages)) {
		return history.Record(history.Object{"undoFrom": s.undoFrom}), nil
	}
	kind, message, err := s.message(number)
	if err != nil || !message.IsObject() {
		return nil, err
	}
	record := history.Members(message, "time", "model", "modelID", "tokens", "cost", "error", "finish", "outcome", "status",
		"text", "files", "content", "command", "exit", "output")
	record["id"], record["type"] = s.messages[number][0], kind
	if summary := message.Get("summary"); summary.Bool() || summary.IsString() {
		record["summary"] = history.Raw(summary)
	}
	if s.forkedFrom != "" && s.isCopy(s.messages[number]) {
		record["original"] = s.forkedFrom
	}
	if s.parts == "" || !s.isFirst() && (kind != "assistant" || message.Get("time").Get("completed").Exists()) {
		return history.Record(record), nil
	}
	rows, err := s.db.Rows(s.parts, s.messages[number][0])
	var parts []any
	for _, row := range rows {
		parts = append(parts, history.Raw(tape.Parse([]byte(row[0]))))
	}
	if len(parts) > 0 {
		record["content"] = parts
	}
	return history.Record(record), err
}
