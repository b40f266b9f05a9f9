//go:build unix

package integration

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// captured returns what a real agent wrote, as if that had been in the world's workspace.
func captured(w *h.World, name string) string {
	content, err := os.ReadFile("../../rollout/testdata/" + name)
	check(w.T, err)
	return strings.ReplaceAll(string(content), "/work/garden", w.Workspace)
}

func runSQL(w *h.World, path, script string) {
	check(w.T, os.MkdirAll(filepath.Dir(w.Path(path)), 0o700))
	db, err := sql.Open("sqlite", w.Path(path))
	check(w.T, err)
	defer db.Close()
	_, err = db.Exec("BEGIN;" + script + ";COMMIT")
	check(w.T, err)
}

const clineSession = "1798774405038_wpMwg_cli"

func TestOtherAgentsSessionsAreFoundCountedAndGoOnWithAnotherAgent(t *testing.T) {
	w := withModel(t)
	w.Env = w.Env.With("XDG_CONFIG_HOME", w.Path("~/.config"))
	w.Write("~/.copilot/session-state/one/events.jsonl", captured(w, "captures/copilot-tools.jsonl"))
	w.Write("~/.qwen/projects/garden/chats/one.jsonl", captured(w, "captures/qwen-tools.jsonl"))
	for _, ending := range []string{".json", ".messages.json"} {
		name := clineSession + "/" + clineSession + ending
		w.Write("~/.cline/data/sessions/"+name, captured(w, "stored/cline/"+name))
	}
	runSQL(w, "~/.local/share/kilo/kilo.db", captured(w, "stored/kilo.sql"))
	const window = "~/.vscode-server/data/User/workspaceStorage/0a1b/"
	w.Write(window+"workspace.json", `{"folder": "file://`+w.Workspace+`"}`)
	w.Write(window+"chatSessions/chat.json", `{"version": 3, "sessionId": "chat", "requests": [{"timestamp": 1798774400000, "message": {"text": "Plant the bed"},
		"result": {"usage": {"promptTokens": 100}}, "response": [{"value": "I would echo watered. All is planted."}]}]}`)

	ed := w.Editor()
	equal(t, "the sessions", synced(ed).Sessions, 5)
	spent := map[string]int64{}
	for _, row := range h.Do(ed, command.Usage, wire.UsageQuery{By: wire.ByAgent}).Rows {
		spent[row.Key] = row.InputTokens
	}
	equal(t, "the input tokens", spent, map[string]int64{"copilot": 1000, "qwen": 800, "cline": 700, "kilo": 600, "vscode": 100})
	for _, s := range h.Do(ed, command.List, command.ListArgs{}).Sessions {
		contains(t, "the hits in "+s.Agent, w.CLI("search", "--agent", s.Agent, "watered").Stdout, "echo watered")
		if s.Agent == "cline" {
			contains(t, "a prompt", w.CLI("run", "--session", s.ID, "Go on").Stderr, "cannot run this session's agent", "`threadls switch AGENT --session ")
		}
		contains(t, "the switch", w.CLI("switch", "builtin", "--session", s.ID).Stdout, "Switched")
		w.Model.Script(model.Reply{model.Say("Yes")})
		contains(t, "the answer", w.CLI("run", "--session", s.ID, "Go on").Stdout, "Yes")
		contains(t, "what the next agent hears of "+s.Agent, w.Model.Last().Body, "Plant the b", "echo watered", "All is planted.")
	}
}

func TestADatabaseIsFollowedAndItsForksRepeatNothing(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	const database = "~/.local/share/opencode/opencode.db"
	runSQL(w, database, captured(w, "stored/opencode1.sql")+"CREATE TABLE credential (value); INSERT INTO credential VALUES ('login-of-the-user')")
	ed := w.Editor()
	equal(t, "the sessions", titles(ed, command.ListArgs{}), []string{"Garden work (fork #1)", "Garden work"})
	equal(t, "the input tokens, with a subagent's", h.Do(ed, command.Usage, wire.UsageQuery{}).Total.InputTokens, 1200)
	equal(t, "the hits", len(excerpts(ed, wire.Search{Query: `"Plant the basil"`})), 1)

	runSQL(w, database, "UPDATE session SET title = 'Mint' WHERE title LIKE '%fork%'; DELETE FROM session WHERE title = 'Garden work'")
	synced(ed)
	equal(t, "the sessions after a rename and a delete", titles(ed, command.ListArgs{}), []string{"Mint", "Scout (@general subagent)"})
	w.StopDaemon()
	contains(t, "the hits after a restart", w.CLI("search", "Plant the basil").Stdout, "Mint")
	equal(t, "the files of the store with the login", w.Run(w.Command("grep", "-rl", "login-of-the-user", w.Store())).Stdout, "")

	settings := w.Read(w.Env.ConfigFile())
	w.Configure(`history.exclude = ["` + database + `"]`)
	equal(t, "the sessions of an excluded database", titles(ed, command.ListArgs{}), nil)
	w.Write(w.Env.ConfigFile(), settings)
	equal(t, "its sessions once it is let in again", len(titles(ed, command.ListArgs{})), 2)

	other := h.NewWorld(t)
	contains(t, "an import", other.CLI("import", w.Path(database)).Stdout, "Mint")
	contains(t, "an export", other.CLI("export", w.Path(database)).Stderr, "database of many sessions")
}

func TestASourceThatCannotBeReadGetsANoticeAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	const opencode, kilo = "~/.local/share/opencode/opencode.db", "~/.local/share/kilo/kilo.db"
	w.Write("~/.qwen/projects/garden/chats/one.jsonl", captured(w, "captures/qwen-tools.jsonl"))
	w.Write(kilo, strings.Repeat("torn", 2000))
	runSQL(w, opencode, "CREATE TABLE session_v3 (id)")
	for _, args := range [][]string{{"list"}, {"search", "Plant"}, {"usage", "--by", "session"}} {
		ran := w.CLI(args...)
		contains(t, args[0], ran.Stdout+ran.Stderr, "Plant the bed", "kilo.db: it is damaged", "1 more file")
	}
	w.Configure(`history.exclude = ["` + kilo + `"]`)
	contains(t, "the list", w.CLI("list").Stderr, "opencode.db: it is of a version that threadls does not know")
	runSQL(w, opencode, captured(w, "stored/opencode2.sql"))
	mended := w.CLI("list")
	contains(t, "the list", mended.Stdout, "Garden work")
	equal(t, "its notice", mended.Stderr, "")
}

func TestCursorsWholeConversationComesBeforeItsOutline(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Write("~/.cursor/projects/garden/agent-transcripts/one/one.jsonl", `{"role":"user","message":{"content":[{"type":"text","text":"In outline"}]}}`+"\n")
	ed := w.Editor()
	equal(t, "the sessions", titles(ed, command.ListArgs{Filter: everywhere}), []string{"In outline"})
	runSQL(w, "~/.config/Cursor/User/globalStorage/state.vscdb", `CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB);
		INSERT INTO cursorDiskKV VALUES ('composerData:one', '{"createdAt": 1772366400000, "conversation": [{"type": 1, "text": "In whole"}]}')`)
	synced(ed)
	equal(t, "the sessions", titles(ed, command.ListArgs{Filter: everywhere}), []string{"In whole"})
	equal(t, "whether the outline is still found", slices.Contains(excerpts(ed, wire.Search{Query: "in", Filter: everywhere}), "In outline"), false)
}
