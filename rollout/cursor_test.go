package rollout_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/threadls/threadls/rollout"
)

// These samples are made up, in the shapes that public ones have.

const cursorQuery = "<timestamp>Sunday</timestamp>\n<user_query>\nPlant the bed\n</user_query>"

func cursorChat(t testing.TB) (string, *sql.DB) {
	path := filepath.Join(t.TempDir(), "chats", "0a1b", "one", "store.db")
	db := database(t, path, "PRAGMA journal_mode = WAL; CREATE TABLE blobs (id TEXT PRIMARY KEY, data BLOB); CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT)")
	blobs := 0
	field := func(number byte, data string) string { return string([]byte{number<<3 | 2, byte(len(data))}) + data }
	blob := func(data string) string {
		blobs++
		hash := fmt.Sprintf("%032d", blobs)
		execute(t, db, "INSERT INTO blobs VALUES (?, ?)", hex.EncodeToString([]byte(hash)), []byte(data))
		return hash
	}
	message := func(m object) string { return field(1, blob(encoded(m))) }
	summary := says("user", "So far, watering")
	summary["providerOptions"] = object{"cursor": object{"isSummary": true}}
	archive := blob(message(says("user", "<user_info>Linux</user_info>")) + message(says("user", cursorQuery)) +
		message(says("assistant", object{"type": "tool-call", "toolCallId": "1", "toolName": "Shell", "args": object{"command": "water"}})) +
		message(says("tool", object{"type": "tool-result", "toolCallId": "1", "result": "wet"})))
	root := blob(message(says("system", "You are an agent")) + message(summary) + message(says("assistant", "Planted.")) + field(9, "file:///work/garden") + "\x50\x01" + field(13, archive))
	meta := encoded(object{"agentId": "one", "name": "Garden work", "createdAt": 1772366400000, "latestRootBlobId": hex.EncodeToString([]byte(root))})
	execute(t, db, "INSERT INTO meta VALUES ('0', ?)", hex.EncodeToString([]byte(meta)))
	return path, db
}

func cursorComposer(t testing.TB) (string, *sql.DB) {
	path := filepath.Join(t.TempDir(), "state.vscdb")
	const columns = " (key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);"
	db := database(t, path, "CREATE TABLE ItemTable"+columns+"CREATE TABLE cursorDiskKV"+columns)
	set := func(key string, value any) { execute(t, db, "INSERT INTO cursorDiskKV VALUES (?, ?)", key, value) }
	call := func(name, status string, params, result object) object {
		return object{"type": 2, "toolFormerData": object{"name": name, "status": status, "params": encoded(params), "result": encoded(result)}}
	}
	var headers list
	for i, bubble := range []object{
		{"type": 1, "text": "Plant the bed", "createdAt": "2026-03-01T12:00:00Z", "modelInfo": object{"modelName": "gpt-5"}},
		{"type": 2, "thinking": object{"text": "Look first"}},
		call("edit_file_v2", "completed", object{"relativeWorkspacePath": "/work/garden/bed.txt"}, object{"beforeContentId": "composer.content.a", "afterContentId": "composer.content.b"}),
		call("run_terminal_command_v2", "completed", object{"command": "water"}, object{"output": "dry", "exitCode": 3}),
		nil, // Some have no row.
		{"type": 2, "text": "Planted.", "tokenCount": object{"inputTokens": 100, "outputTokens": 20}},
	} {
		id := fmt.Sprint(9 - i)
		if headers = append(headers, object{"bubbleId": id, "type": 2}); bubble != nil {
			set("bubbleId:one:"+id, encoded(bubble))
		}
	}
	set("composer.content.a", []byte("weeds\n"))
	set("composer.content.b", []byte("basil\n"))
	set("composerData:one", encoded(object{"name": "Garden work", "createdAt": 1772366400000, "status": "completed", "fullConversationHeadersOnly": headers}))
	set("composerData:none", nil)
	execute(t, db, "INSERT INTO ItemTable VALUES ('composer.composerHeaders', ?)",
		encoded(object{"allComposers": list{object{"composerId": "one", "workspaceIdentifier": object{"uri": object{"external": "file:///work/garden"}}}}}))
	return path, db
}

func TestCursorsThreeFormats(t *testing.T) {
	home := t.TempDir()
	folder := filepath.Join(home, "my garden.v2")
	check(t, os.Mkdir(folder, 0o700))

	t.Run("transcript", func(t *testing.T) {
		slug := strings.Join(strings.FieldsFunc(folder, func(r rune) bool { return strings.ContainsRune(`/\:_. -`, r) }), "-")
		path := put(t, filepath.Join(home, ".cursor", "projects", slug, "agent-transcripts", "one", "one.jsonl"), jsonl(
			encoded(object{"role": "user", "message": says("", cursorQuery)}),
			encoded(object{"role": "assistant", "message": says("", "Watering.\n\n[REDACTED]", object{"type": "tool_use", "name": "Shell", "input": object{"command": "water"}})}),
			`{"type":"turn_ended","status":"error","error":"The soil is frozen"}`))
		checkStory(t, path, 2, "user: Plant the bed", "assistant: Watering.", "call: Run water", "unknown:")
		entries, c := readAll(t, path)
		equal(t, "id, folder and failure", []string{c.Header.ID, c.Header.Cwd, lastEnd(entries).Error.Message}, []string{"one", folder, "The soil is frozen"})
		equal(t, "whether it is partial", c.Header.Partial, true)
	})

	t.Run("chat", func(t *testing.T) {
		path, _ := cursorChat(t)
		checkStory(t, path, 0, "user: Plant the bed", "call: Run water", "ok: wet", "developer: So far, watering", "assistant: Planted.")
		h := header(t, path)
		equal(t, "header", []string{h.ID, h.Title, h.Cwd}, []string{"one", "Garden work", filepath.FromSlash("/work/garden")})
	})

	t.Run("composer", func(t *testing.T) {
		path, db := cursorComposer(t)
		session := byAge(t, path)[0]
		checkBeginnings(t, session, "user: Plant the bed|thinking: Look first|call: edit_file bed.txt|ok: --- bed.txt|call: Run water|error: dry|assistant: Planted.")
		entries, c := readAll(t, session)
		equal(t, "diff", diffs(entries), "--- bed.txt\n+++ bed.txt\n@@ -1 +1 @@\n-weeds\n+basil\n")
		equal(t, "title, model and usage", fmt.Sprint(c.Header.Title, c.Header.Model, c.Totals.Usage.InputTokens), "Garden workgpt-5100")

		before, err := rollout.Stat(session)
		check(t, err)
		execute(t, db, "INSERT INTO cursorDiskKV VALUES (?, ?)", "bubbleId:one:4", encoded(object{"type": 2, "text": "Planted!"}))
		if after, _ := rollout.Stat(session); after == before {
			t.Error("a bubble has changed, and the stamp has not")
		}
	})
}
