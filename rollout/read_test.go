package rollout_test

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// checkPieces lets a file grow to each length in turn, and to its end.
func checkPieces(t tb, path, content string, lengths []int) {
	t.Helper()
	var got []rollout.Entry
	c := new(rollout.Checkpoint)
	for _, n := range append(lengths, len(content)) {
		got = append(got, readOn(t, put(t, path, content[:n]), c)...)
	}
	want, whole := readAll(t, path)
	equal(t, "entries", append(got, c.Closing()...), want)
	equal(t, "checkpoint", c, whole)
}

func lineEnds(content string) (ends []int) {
	for i, c := range []byte(content) {
		if c == '\n' {
			ends = append(ends, i, i+1)
		}
	}
	return ends
}

func TestReadingLineByLineIsReadingAtOnce(t *testing.T) {
	for _, file := range fixtures(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			content := load(t, file)
			checkPieces(t, temp(t, ""), content, lineEnds(content))
		})
	}
}

func TestReadingInAnyPiecesIsReadingAtOnce(t *testing.T) {
	files, path := fixtures(t), temp(t, "")
	rapid.Check(t, func(t *rapid.T) {
		content := load(t, rapid.SampledFrom(files).Draw(t, "file"))
		lengths := rapid.SliceOfN(rapid.IntRange(0, len(content)), 1, 8).Draw(t, "lengths")
		checkPieces(t, path, content, slices.Sorted(slices.Values(lengths)))
	})
}

func TestDescribeAgreesWithRead(t *testing.T) {
	for _, path := range append(fixtures(t), caseFile("compressed.jsonl.zst"), caseFile(wtagentSession), caseFile("wtagent/task_legacy_1")) {
		_, c := readAll(t, path)
		h, err := rollout.Describe(path)
		check(t, err)
		equal(t, path, h, c.Header)
	}
}

func TestARewriteIsNoticed(t *testing.T) {
	eachFormat(t, func(t *testing.T, _ string, sample func(string, string) []string) {
		content := jsonl(sample("Look", strings.Repeat("seeds ", 5000))...)
		for name, rewritten := range map[string]string{
			"emptied":               "",
			"cut":                   content[:len(content)-10],
			"changed at the start":  strings.Replace(content, "Look", "Lock", 1) + "{}\n",
			"changed at the end":    strings.Replace(content, "Finished", "Polished", 1),
			"longer in the middle":  content[:len(content)/2] + "x" + content[len(content)/2:],
			"replaced, then packed": pack(t, jsonl(sample("Other", strings.Repeat("weeds ", 6000))...)),
		} {
			path, c := temp(t, content), new(rollout.Checkpoint)
			readOn(t, path, c)
			before := *c
			err := rollout.Read(put(t, path, rewritten), c, func(e rollout.Entry) error {
				t.Errorf("%s: got entry %d", name, e.Seq)
				return nil
			})
			equal(t, name+" is a rewrite", errors.Is(err, rollout.ErrRewritten), true)
			equal(t, "checkpoint", *c, before)
		}
	})
}

func TestMovingAndPackingAreNoRewrite(t *testing.T) {
	eachFormat(t, func(t *testing.T, _ string, sample func(string, string) []string) {
		records := sample("Look", "seeds")
		start, c := jsonl(records[:len(records)-2]...), new(rollout.Checkpoint)
		got := readOn(t, temp(t, start), c)
		equal(t, "entries after a move", readOn(t, temp(t, start), c), nil)

		gone := temp(t, "")
		check(t, os.Remove(gone))
		put(t, gone+".zst", pack(t, jsonl(records...)))
		got = append(got, readOn(t, gone, c)...)
		want, _ := readAll(t, temp(t, jsonl(records...)))
		equal(t, "entries", append(got, c.Closing()...), want)
	})
}

func TestARefusedEntryLeavesTheCheckpoint(t *testing.T) {
	var c rollout.Checkpoint
	refusal := errors.New("the disk is full")
	err := rollout.Read(caseFile("fork-parent.jsonl"), &c, func(rollout.Entry) error { return refusal })
	equal(t, "the error is passed on", errors.Is(err, refusal), true)
	equal(t, "checkpoint", c, rollout.Checkpoint{})
}

func TestPlacesLeadToTheText(t *testing.T) {
	eachFormat(t, func(t *testing.T, _ string, sample func(string, string) []string) {
		content := jsonl(sample("Look", "seeds")...)
		for _, path := range []string{temp(t, content), temp(t, pack(t, content))} {
			entries, _ := readAll(t, path)
			i := slices.IndexFunc(entries, func(e rollout.Entry) bool { _, ok := e.Payload.(transcript.ToolCompleted); return ok })
			var line []byte
			err := rollout.Peek(path, entries[i].Place.Offset, func(record []byte) { line = bytes.Clone(record) })
			check(t, err)
			equal(t, "the record has the output", strings.Contains(string(line), "seeds"), true)
		}
	})
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for _, name := range []string{"a/both.jsonl", "a/packed.jsonl.zst", "b/s1/subagents/agent-1.jsonl", "chats/session-1.json", "task/transcript.jsonl"} {
		want = append(want, put(t, filepath.Join(dir, name), ""))
	}
	for _, name := range []string{"a/both.jsonl.zst", "b/s1/tool-results/r.jsonl", "b/s1/subagents/agent-1.meta.json", "session_index.jsonl", "task/task.json", "task/events.jsonl"} {
		put(t, filepath.Join(dir, name), "")
	}
	files, _ := rollout.Find(dir)
	equal(t, "files", files, want)
}

func TestRootsFollowTheEnvironment(t *testing.T) {
	home := t.TempDir()
	put(t, filepath.Join(home, "cc", "settings.json"), `{"cleanupPeriodDays": 90}`)
	put(t, filepath.Join(home, ".local", "share", "opencode", "opencode-beta.db"), "")
	remote := filepath.Dir(put(t, filepath.Join(home, ".vscode-server", "data", "User", "settings.json"), ""))
	editors := filepath.Join(home, cmp.Or(map[string]string{"darwin": "Library/Application Support", "windows": "AppData/Roaming"}[runtime.GOOS], ".config"))
	equal(t, "roots", rollout.Roots([]string{"HOME=" + home, "CODEX_HOME=" + filepath.Join(home, "cx"), "CLAUDE_CONFIG_DIR=~/cc"}), []rollout.Root{
		{Agent: "codex", Dir: filepath.Join(home, "cx", "sessions")},
		{Agent: "codex", Dir: filepath.Join(home, "cx", "archived_sessions")},
		{Agent: "pi", Dir: filepath.Join(home, ".pi", "agent", "sessions")},
		{Agent: "gemini", Dir: filepath.Join(home, ".gemini", "tmp"), Expires: true},
		{Agent: "copilot", Dir: filepath.Join(home, ".copilot", "session-state")},
		{Agent: "qwen", Dir: filepath.Join(home, ".qwen", "projects")},
		{Agent: "claude", Dir: filepath.Join(home, "cc", "projects")},
		{Agent: "cline", Dir: filepath.Join(home, ".cline", "data", "sessions")},
		{Agent: "cursor", Dir: filepath.Join(home, ".cursor", "projects")},
		{Agent: "cursor", Dir: filepath.Join(home, ".cursor", "chats")},
		{Agent: "cursor", Dir: filepath.Join(editors, "Cursor", "User", "globalStorage", "state.vscdb")},
		{Agent: "vscode", Dir: filepath.Join(remote, "workspaceStorage")},
		{Agent: "vscode", Dir: filepath.Join(remote, "globalStorage", "emptyWindowChatSessions")},
		{Agent: "kilo", Dir: filepath.Join(home, ".local", "share", "kilo", "kilo.db")},
		{Agent: "opencode", Dir: filepath.Join(home, ".local", "share", "opencode", "opencode-beta.db")},
		{Agent: "opencode", Dir: filepath.Join(home, ".local", "share", "opencode", "opencode.db")},
		{Agent: "roo", Dir: filepath.Join(remote, "globalStorage", "rooveterinaryinc.roo-cline", "tasks")},
		{Agent: "kilo", Dir: filepath.Join(remote, "globalStorage", "kilocode.kilo-code", "tasks")},
		{Agent: "cline", Dir: filepath.Join(remote, "globalStorage", "saoudrizwan.claude-dev", "tasks")},
		{Agent: "cline", Dir: filepath.Join(home, ".cline", "data", "tasks")},
	})
}
