package rollout_test

import (
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// database returns a connection to a new file, as its agent would have.
func database(t testing.TB, path, script string) *sql.DB {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", "file:"+filepath.ToSlash(path)+"?_pragma=synchronous(OFF)")
	check(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { db.Close() })
	execute(t, db, script)
	return db
}

func execute(t tb, db *sql.DB, query string, args ...any) {
	t.Helper()
	_, err := db.Exec(query, args...)
	check(t, err)
}

// checkBeginnings checks how each line of a session's story begins.
func checkBeginnings(t *testing.T, path, want string) {
	t.Helper()
	lines, _ := story(t, path)
	beginnings := strings.Split(want, "|")
	for i := range min(len(lines), len(beginnings)) {
		if strings.HasPrefix(lines[i], beginnings[i]) {
			lines[i] = beginnings[i]
		}
	}
	equal(t, "conversation", lines, beginnings)
}

// byAge returns the sessions of a database, the oldest first.
func byAge(t *testing.T, path string) []string {
	sessions, err := rollout.Sessions(path)
	check(t, err)
	return slices.SortedFunc(maps.Keys(sessions), func(a, b string) int { return header(t, a).CreatedAt.Compare(header(t, b).CreatedAt) })
}

func header(t *testing.T, path string) rollout.Header {
	t.Helper()
	h, err := rollout.Describe(path)
	check(t, err)
	return h
}

func lastEnd(entries []rollout.Entry) transcript.TurnCompleted {
	ends := payloads[transcript.TurnCompleted](entries)
	return ends[len(ends)-1]
}

func diffs(entries []rollout.Entry) (all string) {
	for _, result := range payloads[transcript.ToolCompleted](entries) {
		all += result.Diff
	}
	return all
}

// The real programs wrote these, with a scripted model that counts 100 tokens in, 40 of them cached, and 20 out for each call.
func TestOpenCodesAndKilosDatabases(t *testing.T) {
	const (
		step   = "|thinking: Pondering|assistant: Next|call: "
		plants = `user: "Plant the basil"` + step + "read bed.txt|ok: " + step + "edit bed.txt|ok: Edit" + step + "Run echo watered|error: watered" + step + "read none.txt|error: File not found"
		todo   = step + "todowrite|ok: ["
		done   = "|assistant: All is planted."
	)
	for name, want := range map[string]struct {
		story string
		calls int64
	}{
		"opencode1": {plants + todo + done + `|user: "Again now"|developer: Called the Read tool` + step + "write new.txt|ok: Wrote" + step + "task Scout|ok: <task" + done + `|user: "Fail now"`, 9},
		"opencode2": {plants + done + `|user: "Again now"` + step + "write new.txt|ok: Created" + step + "subagent Scout|ok: <subagent" + done + `|user: "Fail now"`, 8},
		"kilo":      {plants + todo + done, 6},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), name+".db")
			database(t, path, load(t, "testdata/stored/"+name+".sql"))
			sessions := byAge(t, path)
			checkBeginnings(t, sessions[0], want.story)
			entries, c := readAll(t, sessions[0])
			equal(t, "agent, folder and model", []string{c.Header.Agent, c.Header.Cwd, c.Header.Model}, []string{strings.TrimRight(name, "12"), filepath.FromSlash("/work/garden"), "gpt-4.1"})
			equal(t, "usage", c.Totals.Usage, transcript.Usage{InputTokens: 100 * want.calls, CachedInputTokens: 40 * want.calls, OutputTokens: 20 * want.calls})
			equal(t, "diff", diffs(entries), "--- bed.txt\n+++ bed.txt\n@@ -1,1 +1,1 @@\n-weeds\n+basil\n")
			if name == "kilo" {
				return
			}
			equal(t, "title", c.Header.Title, "Garden work")
			equal(t, "failure", lastEnd(entries).Error.Message, "The soil is frozen")
			equal(t, "the image", payloads[transcript.TurnStarted](entries)[1].Attachments[0].MimeType, "image/png")
			equal(t, "the subagent's parent", header(t, sessions[1]).ParentID, c.Header.ID)

			forked, fork := readAll(t, sessions[2])
			equal(t, "the fork's own input", fork.Totals.Usage.InputTokens, 100)
			equal(t, "whose its first turn and its last are", []string{forked[1].Original, forked[len(forked)-2].Original}, []string{c.Header.ID, ""})
		})
	}
}

func TestClinesSessions(t *testing.T) {
	files, _ := rollout.Find("testdata/stored/cline")
	const step = "|thinking: Pondering|assistant: Next|call: "
	checkBeginnings(t, files[0], "user: Plant the basil"+step+"read_files bed.txt|ok: 1 "+step+"Edit bed.txt|ok: Successfully applied"+step+
		"Run echo watered; exit 3|error: [Command exited with code 3]\nwatered"+step+"read_files none.txt|error: Error reading file|assistant: All is planted."+
		"|user: Again now"+step+"spawn_agent|ok: The pond is dry.|assistant: All is planted.|user: Fail now")
	entries, c := readAll(t, files[0])
	equal(t, "folder and model", []string{c.Header.Cwd, c.Header.Model}, []string{"/work/garden", "gpt-4o"})
	equal(t, "usage", c.Totals.Usage, transcript.Usage{InputTokens: 700, CachedInputTokens: 280, OutputTokens: 105})
	equal(t, "failure", lastEnd(entries).Error.Message, "The soil is frozen")
	equal(t, "exit status", *payloads[transcript.ToolCompleted](entries)[2].ExitCode, 3)

	checkBeginnings(t, files[1], "user: Scout the pond"+step+"search_codebase mint|ok: No results|assistant: The pond is dry.")
	subagent := header(t, files[1])
	equal(t, "the subagent's parent and folder", []string{subagent.ParentID, subagent.Cwd}, []string{c.Header.ID, "/work/garden"})
}

type (
	object = map[string]any
	list   = []any
)

func encoded(v any) string { return string(jsonx.MustMarshal(v)) }

func says(role string, parts ...any) object {
	for i, part := range parts {
		if text, ok := part.(string); ok {
			parts[i] = object{"type": "text", "text": text}
		}
	}
	return object{"role": role, "content": parts}
}

// The samples from here on are made up, in the shapes that the programs' sources and public samples have.
func TestTheTasksOfClineAndItsForks(t *testing.T) {
	const details = "<environment_details>\n# Current Workspace Directory (/work/garden) Files\nbed.txt\n<model>claude-sonnet-4-5</model>\n</environment_details>"
	use := func(id, name string, input object) object {
		return object{"type": "tool_use", "id": id, "name": name, "input": input}
	}
	result := func(id, content string) object {
		return object{"type": "tool_result", "tool_use_id": id, "content": content}
	}
	const file = "<task>Not a prompt</task>"
	inMarkup := list{
		says("user", "<task>\nPlant <b>basil</b>\n</task>", "\n# task_progress RECOMMENDED\n", details),
		says("assistant", "<thinking>Look first</thinking>\nReading <it>.\n<read_file>\n<path>bed.txt</path>\n</read_file>"),
		says("user", "[read_file for 'bed.txt'] Result:", file, details),
		says("assistant", "<execute_command>\n<command>rm -r pond</command>\n<requires_approval>true</requires_approval>\n</execute_command>"),
		says("user", "[execute_command for 'rm -r pond'] Result:\nThe user denied this operation.", details),
		says("assistant", "<attempt_completion>\n<result>\nPlanted.\n</result>\n</attempt_completion>"),
		says("user", "[attempt_completion] Result: Done", "<feedback>\nNow mint\n</feedback>", details),
	}
	native := list{
		says("user", "<user_message>\nPlant <b>basil</b>\n</user_message>", details),
		says("assistant", object{"type": "reasoning", "text": "Look first"}, "Reading <it>.", use("1", "read_file", object{"path": "bed.txt"})),
		says("user", result("1", file), details),
		says("assistant", use("2", "execute_command", object{"command": "rm -r pond"})),
		says("user", result("2", `{"status":"denied","message":"The user denied this operation."}`), details),
		says("assistant", use("3", "attempt_completion", object{"result": "Planted."})),
		says("user", result("3", "<user_message>\nNow mint\n</user_message>"), details),
	}
	for agent, task := range map[string]struct {
		extension string
		messages  list
		tokensIn  int
	}{
		"cline": {"saoudrizwan.claude-dev", inMarkup, 60},
		"roo":   {"rooveterinaryinc.roo-cline", native, 100},
		"kilo":  {"kilocode.kilo-code", inMarkup, 100},
	} {
		t.Run(agent, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), task.extension, "tasks", "1772366400000")
			shown := list{object{"ts": 1772366400000, "say": "text"}}
			for i := range 4 { // One call brought no answer.
				shown = append(shown, object{"ts": 1772366401000 + i, "say": "api_req_started", "text": encoded(object{"tokensIn": task.tokensIn, "tokensOut": 20, "cacheReads": 40})})
			}
			put(t, filepath.Join(dir, "ui_messages.json"), encoded(shown))
			put(t, filepath.Join(dir, "checkpoints", "stray.jsonl"), "")
			path := put(t, filepath.Join(dir, "api_conversation_history.json"), encoded(task.messages))
			files, _ := rollout.Find(filepath.Dir(dir))
			equal(t, "files", files, []string{path})
			checkBeginnings(t, path, "user: Plant <b>basil</b>|thinking: Look first|assistant: Reading <it>.|call: read_file bed.txt|ok: "+file+
				"|call: Run rm -r pond|denied: |assistant: Planted.|user: Now mint")
			_, c := readAll(t, path)
			equal(t, "header", []string{c.Header.Agent, c.Header.ID, c.Header.Cwd, c.Header.Model, c.Header.CreatedAt.Format("2006-01-02")},
				[]string{agent, "1772366400000", filepath.FromSlash("/work/garden"), "claude-sonnet-4-5", "2026-03-01"})
			equal(t, "usage", c.Totals.Usage, transcript.Usage{InputTokens: 400, CachedInputTokens: 160, OutputTokens: 80})
		})
	}
}

func vscodeChanges() []string {
	tree := object{"node": object{"children": list{object{"text": "weeds"}, object{"children": list{object{"text": "stones", "lineBreakBefore": true}}}}}}
	result := object{"usage": object{"promptTokens": 100, "completionTokens": 20}, "metadata": object{
		"toolCallRounds": list{
			object{"thinking": object{"text": list{"Look ", "first"}}, "toolCalls": list{object{"id": "1", "name": "read_file", "arguments": `{"filePath":"/work/garden/bed.txt"}`}}},
			object{"response": "Planted."},
		},
		"toolCallResults": object{"1": object{"content": list{object{"value": tree}}}},
	}}
	request := func(text string) list {
		return list{object{"timestamp": 1772366400000, "message": object{"text": text}, "modelId": "copilot/gpt-4.1", "modelState": object{"value": 0}, "response": list{}}}
	}
	command := object{"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": object{
		"commandLine": object{"original": "water"}, "terminalCommandOutput": object{"text": "dry"}, "terminalCommandState": object{"exitCode": 3},
	}}
	var lines []string
	for _, change := range []object{
		{"kind": 0, "v": object{"version": 3, "sessionId": "chat", "creationDate": 1772366400000, "requests": list{}}},
		{"kind": 2, "k": list{"requests"}, "v": request("Plant the bed")},
		{"kind": 1, "k": list{"requests", 0, "result"}, "v": result},
		{"kind": 1, "k": list{"requests", 0, "modelState"}, "v": object{"value": 1, "completedAt": 1772366405000}},
		{"kind": 2, "k": list{"requests"}, "v": request("Water it")},
		{"kind": 2, "k": list{"requests", 1, "response"}, "v": list{object{"value": "Watering "}, object{"value": "a draft"}}},
		{"kind": 2, "k": list{"requests", 1, "response"}, "i": 1, "v": list{object{"kind": "inlineReference", "inlineReference": object{"path": "/work/garden/bed.txt"}}, command}},
		{"kind": 1, "k": list{"requests", 7, "result"}, "v": "nowhere"},
		{"kind": 1, "k": list{"requests", 1, "modelState"}, "v": object{"value": 2, "completedAt": 1772366409000}},
		{"kind": 1, "k": list{"customTitle"}, "v": "Garden work"},
	} {
		lines = append(lines, encoded(change))
	}
	return lines
}

func TestAChatOfVSCodeIsReadAsItsChangesAddUp(t *testing.T) {
	window := filepath.Join(t.TempDir(), "workspaceStorage", "0a1b")
	put(t, filepath.Join(window, "workspace.json"), `{"folder": "file:///work/garden"}`)
	put(t, filepath.Join(window, "GitHub.copilot-chat", "transcripts", "chat.jsonl"), "")
	path, lines := filepath.Join(window, "chatSessions", "chat.jsonl"), vscodeChanges()
	var pieces []rollout.Entry
	var c rollout.Checkpoint
	for n := range lines {
		pieces = append(pieces, readOn(t, put(t, path, jsonl(lines[:n+1]...)), &c)...)
	}
	files, _ := rollout.Find(filepath.Dir(window))
	equal(t, "files", files, []string{path})
	checkStory(t, path, 0, "user: Plant the bed", "thinking: Look first", "call: read_file bed.txt", "ok: weeds\nstones", "assistant: Planted.",
		"user: Water it", "assistant: Watering `bed.txt`", "call: Run water", "error: dry")
	entries, _ := readAll(t, path)
	equal(t, "entries read after each change", pieces, entries)
	equal(t, "the cancelled turn", lastEnd(entries).Status, transcript.TurnInterrupted)
	equal(t, "title, model and usage", fmt.Sprint(c.Header.Title, c.Header.Model, c.Totals.Usage.InputTokens), "Garden workgpt-4.1100")
	equal(t, "the agent of a copy elsewhere", header(t, temp(t, jsonl(lines...))).Agent, "vscode")
}

func TestWhatIsDamagedOrOfAnUnknownVersionIsSaidToBe(t *testing.T) {
	dir := t.TempDir()
	database(t, filepath.Join(dir, "later.db"), "CREATE TABLE session_v3 (id)")
	database(t, filepath.Join(dir, "changed.db"), "CREATE TABLE session_v2 (id); CREATE TABLE session_message (id)")
	put(t, filepath.Join(dir, "torn.db"), "SQLite format 3\x00"+strings.Repeat("torn", 2000))
	put(t, filepath.Join(dir, "a.messages.json"), `{"version": 2, "messages": []}`)
	put(t, filepath.Join(dir, "b.messages.json"), `{"version": 1, "messages": [{"role": "us`)
	put(t, filepath.Join(dir, "chatSessions", "a.jsonl"), `{"kind": 0, "v": {"version": 4}}`)
	put(t, filepath.Join(dir, "chatSessions", "b.json"), "{\n\"version\": 3, \"requests\": [")
	for name, want := range map[string]string{
		"later.db/one": "version", "changed.db/one": "version", "torn.db/one": "damaged",
		"a.messages.json": "version", "b.messages.json": "damaged", "chatSessions/a.jsonl": "version", "chatSessions/b.json": "damaged",
	} {
		if _, err := rollout.Describe(filepath.Join(dir, name)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the error for %s is %v, and does not say %q", name, err, want)
		}
	}
}

func FuzzWhatIsChangedInPlaceIsWellFormed(f *testing.F) {
	sessions, _ := rollout.Find("testdata/stored/cline")
	f.Add(load(f, sessions[1]))
	f.Add(jsonl(vscodeChanges()...))
	f.Add(encoded(list{says("user", "<task>Look</task>"), says("assistant", "<read_file><path>a</path></read_file>"), says("user", "[read_file] Result:", "a")}))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"a.messages.json", "chatSessions/a.jsonl", "1/api_conversation_history.json"} {
			path := put(t, filepath.Join(dir, name), content)
			if _, err := rollout.Describe(path); err == nil {
				story(t, path)
			}
		}
	})
}
