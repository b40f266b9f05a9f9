package rollout_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/zstd"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// tb is what [testing.T] and rapid's T have in common.
type tb interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

func check(t tb, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tb, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func load(t tb, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func put(t tb, path, content string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func temp(t *testing.T, content string) string {
	return put(t, filepath.Join(t.TempDir(), "session.jsonl"), content)
}

func pack(t tb, content string) string {
	var packed bytes.Buffer
	w, err := zstd.NewWriter(&packed, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(t, err)
	_, err = w.Write([]byte(content))
	check(t, err)
	check(t, w.Close())
	return packed.String()
}

// readOn reads what follows c, and passes c through JSON as a store would.
func readOn(t tb, path string, c *rollout.Checkpoint) (entries []rollout.Entry) {
	t.Helper()
	check(t, rollout.Read(path, c, func(e rollout.Entry) error {
		entries = append(entries, e)
		return nil
	}))
	saved, err := json.Marshal(c)
	check(t, err)
	*c = rollout.Checkpoint{}
	check(t, json.Unmarshal(saved, c))
	return entries
}

// readAll returns a file's entries with its last turn closed, which must be well formed.
func readAll(t tb, path string) ([]rollout.Entry, *rollout.Checkpoint) {
	t.Helper()
	c := new(rollout.Checkpoint)
	entries := append(readOn(t, path, c), c.Closing()...)
	checkWellFormed(t, entries, c)
	return entries, c
}

func checkWellFormed(t tb, entries []rollout.Entry, c *rollout.Checkpoint) {
	t.Helper()
	var turn string
	var total, spent transcript.Usage
	turns, open := map[string]bool{}, map[string]bool{}
	for i, e := range entries {
		_, created := e.Payload.(transcript.SessionCreated)
		ok := e.Seq == int64(i+1) && created == (i == 0)
		switch p := e.Payload.(type) {
		case transcript.TurnStarted:
			ok = ok && turn == "" && !turns[e.TurnID] && p.External
			turn, turns[e.TurnID], spent = e.TurnID, true, transcript.Usage{}
		case transcript.TurnCompleted:
			ok = ok && turn != "" && len(open) == 0 && p.Usage == spent
		case transcript.ToolStarted:
			ok = ok && turn != "" && !open[p.CallID] && json.Valid(p.Input) && utf8.Valid(p.Input) && p.Input[0] == '{' && p.Title != "" && p.Kind != ""
			open[p.CallID] = true
		case transcript.ToolCompleted:
			ok = ok && open[p.CallID] && utf8.ValidString(p.Output)
			delete(open, p.CallID)
		case transcript.MessageCompleted:
			ok = ok && turn != "" && p.ItemID != "" && utf8.ValidString(p.Text)
		case transcript.UsageUpdated:
			total, spent = total.Add(p.Usage), spent.Add(p.Usage)
		case transcript.SessionRewound:
			ok = ok && turn == "" && 0 < p.ToSeq && p.ToSeq < e.Seq
		}
		if !ok || e.TurnID != turn {
			t.Fatalf("entry %d is out of place: %.300s", i+1, jsonx.MustMarshal(e.Event()))
		}
		if _, ended := e.Payload.(transcript.TurnCompleted); ended {
			turn = ""
		}
	}
	equal(t, "open turn", turn, "")
	equal(t, "total usage", c.Totals.Usage, total)
}

func payloads[P transcript.Payload](entries []rollout.Entry) (found []P) {
	for _, e := range entries {
		if p, ok := e.Payload.(P); ok {
			found = append(found, p)
		}
	}
	return found
}

// story tells the conversation that an export of a file would show, a line for each item.
func story(t tb, path string) (lines, warnings []string) {
	t.Helper()
	readAll(t, path)
	c, err := rollout.Open(path)
	check(t, err)
	warnings, err = transcript.Fold(c, func(item transcript.Item) error {
		var line string
		switch item.Type {
		case transcript.ItemMessage:
			line = fmt.Sprintf("%s: %s", item.Role, item.Content[0].Text)
		case transcript.ItemReasoning:
			line = "thinking: " + item.Summary[0].Text
		case transcript.ItemCall:
			line = "call: " + item.Title
		case transcript.ItemCallOutput:
			line = fmt.Sprintf("%s: %s", item.Status, *item.Output)
		}
		lines = append(lines, strings.TrimSpace(line))
		return nil
	})
	check(t, err)
	return lines, warnings
}

func checkStory(t tb, path string, warnings int, want ...string) {
	t.Helper()
	lines, got := story(t, path)
	equal(t, "conversation", lines, want)
	if len(got) != warnings {
		t.Errorf("got warnings %q, want %d", got, warnings)
	}
}
