package rollout_test

import (
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

const wtagentSession = "wtagent/session_20261225093143_01958fcd"

func caseFile(name string) string { return filepath.Join("testdata", "cases", name) }

// fixtures returns the plain history files in testdata that need no other file.
func fixtures(t testing.TB) []string {
	files, err := filepath.Glob("testdata/*/*.jsonl")
	if len(files) == 0 {
		t.Fatalf("there are no fixtures: %v", err)
	}
	return files
}

func TestCases(t *testing.T) {
	herbs := []string{"user: Plan the herb bed", "assistant: Thyme goes in front", "user: Add a tall plant", "assistant: Fennel goes at the back"}
	for name, want := range map[string]struct {
		story    []string
		warnings int
	}{
		"lone-surrogate.jsonl":     {story: []string{"user: Show the seed label", "call: Run cat label.txt", "ok: sunflower \uFFFD trimmed here", "assistant: The label names a sunflower"}},
		"nul-padding.jsonl":        {[]string{"user: Count the tulips", "assistant: There are nine tulips", "user: Count the roses", "assistant: There are four roses"}, 4},
		"torn-lines.jsonl":         {[]string{"user: Water the basil", "assistant: The basil is watered", "user: Prune the mint", "assistant: The mint is pruned"}, 2},
		"unicode-separators.jsonl": {story: []string{"user: Plant carrots\u2028then leeks\u2029then beans\u0085then peas", "assistant: All four rows are planted"}},
		"repeated-usage.jsonl": {story: []string{
			"user: Weigh the pumpkin", "thinking: Use the scale", "assistant: Fetching the scale", "call: Run scale pumpkin", "ok: seven kilos", "assistant: It weighs seven kilos",
		}},
		"missing-parent.jsonl": {story: []string{"user: Sow the lettuce", "assistant: The lettuce is sown", "user: Sow the spinach", "assistant: The spinach is sown"}},
		"progress-fork.jsonl": {story: []string{
			"user: Check the compost", "call: Run probe compost", "ok: warm and damp", "assistant: The compost is warm", "user: Turn it over", "assistant: The heap is turned",
		}},
		"unanswered-tool-call.jsonl": {story: []string{
			"user: Mow the lawn", "call: Run mower start", "interrupted:", "user: Stop and rake the leaves instead", "assistant: The leaves are raked",
			"user: Now trim the hedge", "call: Run shears hedge", "interrupted:",
		}},
		"unsigned-thinking.jsonl": {story: []string{"user: Pick a fruit tree", "thinking: Plums suit the soil", "assistant: Choose a plum tree"}},
		"fork-parent.jsonl":       {story: herbs},
		"fork-child.jsonl":        {story: append(herbs, "user: Swap it for something shorter", "assistant: Chives replace the fennel")},
		"item-events.jsonl":       {story: []string{"user: Net the strawberries", "assistant: The net is in place"}},
		"early-format.jsonl":      {story: []string{"user: Label the seed trays", "assistant: Every tray has a label"}},
		"compressed.jsonl.zst":    {story: []string{"user: Store the bulbs for winter", "assistant: The bulbs are in the cellar"}},
		"wtagent/task_legacy_1":   {story: []string{"user: Order more compost", "assistant: Three bags are ordered."}},
		wtagentSession: {[]string{
			"user: Label the seed trays", "call: read_file trays.csv", "ok: status: ok\nstdout:\n1,kale\n2,leek", "assistant: Two trays need labels.",
			"call: Run lp labels.txt", "user: Use the large font", "unknown:",
		}, 1},
	} {
		t.Run(name, func(t *testing.T) { checkStory(t, caseFile(name), want.warnings, want.story...) })
	}
}

func TestHeadersOfCases(t *testing.T) {
	for name, want := range map[string][4]string{
		"missing-parent.jsonl":   {"00000005-0000-4000-8000-000000000000", "/home/user/garden", "Sow the lettuce", "2026-03-02T10:00:01Z"},
		"path-collision-a.jsonl": {"00000009-0000-4000-8000-000000000000", "/home/user/my_plot-v1.2/сад", "Count the apples", "2026-03-02T10:00:01Z"},
		"path-collision-b.jsonl": {"0000000a-0000-4000-8000-000000000000", "/home/user/my_plot-v1.2/лес", "Count the pines", "2026-03-02T10:00:01Z"},
		"local-date.jsonl":       {"00000067-0000-4000-8000-000000000000", "/home/user/garden", "Close the greenhouse for the night", "2026-03-03T04:30:00Z"},
		"fork-child.jsonl":       {"00000069-0000-4000-8000-000000000000", "/home/user/garden", "Plan the herb bed", "2026-03-05T09:00:00Z"},
		"item-events.jsonl":      {"0000006a-0000-4000-8000-000000000000", "/home/user/garden", "Net the strawberries", "2026-03-02T10:00:00Z"},
		"early-format.jsonl":     {"000000c8-0000-4000-8000-000000000000", "", "Label the seed trays", "2025-08-12T08:00:00Z"},
		"wtagent/task_legacy_1":  {"task_legacy_1", "/home/user/garden", "Order more compost", "2026-01-05T10:00:00Z"},
	} {
		h, err := rollout.Describe(caseFile(name))
		check(t, err)
		equal(t, name, [4]string{h.ID, h.Cwd, h.Title, h.CreatedAt.Format(time.RFC3339)}, want)
	}
}

func TestTokensAreCountedOnce(t *testing.T) {
	// Without the parent, a replay is told by its having been written at once.
	orphan := temp(t, regexp.MustCompile(`09:00:(0\d|1[0-3])`).ReplaceAllString(load(t, caseFile("fork-child.jsonl")), "09:00:00"))
	for path, want := range map[string]transcript.Usage{
		caseFile("repeated-usage.jsonl"): {InputTokens: 200, OutputTokens: 50},
		caseFile("fork-parent.jsonl"):    {InputTokens: 2250, OutputTokens: 250},
		caseFile("fork-child.jsonl"):     {InputTokens: 630, OutputTokens: 70},
		orphan:                           {InputTokens: 630, OutputTokens: 70},
	} {
		_, c := readAll(t, path)
		equal(t, path, c.Totals.Usage, want)
	}
}

func TestATornLastLineIsReadOnceItIsComplete(t *testing.T) {
	torn := load(t, caseFile("torn-lines.jsonl"))
	path, c := temp(t, torn), new(rollout.Checkpoint)
	readOn(t, path, c)
	put(t, path, torn+"\xb1os\"}]}}\n")
	turns := payloads[transcript.TurnStarted](readOn(t, path, c))
	if len(turns) != 1 || turns[0].Prompt != "Harvest the jalapeños" {
		t.Errorf("got the turns %+v", turns)
	}
}

func TestWtagentKeepsAttachments(t *testing.T) {
	entries, _ := readAll(t, caseFile(wtagentSession))
	equal(t, "attachments", payloads[transcript.TurnStarted](entries)[0].Attachments, []transcript.Attachment{{Type: transcript.AttachFile, Path: "/home/user/garden/trays.csv"}})
}
