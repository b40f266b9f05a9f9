package rollout_test

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/threadls/threadls/rollout"
)

func eachFormat(t *testing.T, test func(t *testing.T, agent string, sample func(prompt, output string) []string)) {
	for agent, sample := range samples {
		t.Run(agent, func(t *testing.T) { test(t, agent, sample) })
	}
}

func TestDamageLosesNoWholeRecord(t *testing.T) {
	const nuls = "\x00\x00\x00\x00"
	// Each damages the file whose first record is r[0], and whose last two are r[2] and r[3].
	for _, c := range []struct {
		name     string
		damage   func(r [4]string) string
		warnings int
	}{
		{"none", func(r [4]string) string { return jsonl(r[:]...) }, 0},
		{"no last line feed", func(r [4]string) string { return strings.Join(r[:], "\n") }, 0},
		{"BOM and CRLF", func(r [4]string) string { return "\uFEFF" + strings.ReplaceAll(jsonl(r[:]...), "\n", "\r\n") }, 0},
		{"blank lines", func(r [4]string) string { return jsonl("", r[0], r[1], " ", r[2], r[3], "") }, 0},
		{"unknown records", func(r [4]string) string { return jsonl(r[0], r[1], `{"type":"novel","payload":[1]}`, `{}`, r[2], r[3]) }, 0},
		{"glued records", func(r [4]string) string { return jsonl(r[0], r[1], r[2]+r[3]) }, 0},
		{"NULs first", func(r [4]string) string { return nuls + jsonl(r[:]...) }, 1},
		{"NULs as a line", func(r [4]string) string { return jsonl(r[0], r[1], nuls, r[2], r[3]) }, 1},
		{"NULs around a record", func(r [4]string) string { return jsonl(r[0], r[1], nuls+r[2]+nuls, r[3]) }, 2},
		{"NULs last", func(r [4]string) string { return jsonl(r[:]...) + nuls }, 1},
		{"NULs, then a record with no line feed", func(r [4]string) string { return jsonl(r[0], r[1], r[2]) + nuls + r[3] }, 1},
		{"a torn line", func(r [4]string) string { return jsonl(r[0], r[1], r[2][:40], r[2], r[3]) }, 1},
		{"a torn record with the next glued on", func(r [4]string) string { return jsonl(r[0], r[1], r[2][:40]+r[2], r[3]) }, 1},
		{"a last line cut inside a character", func(r [4]string) string { return jsonl(r[:]...) + `{"text":"jalape` + "\xc3" }, 1},
		{"a line that is no JSON", func(r [4]string) string { return jsonl(r[0], "panic: oops", r[1], r[2], r[3]) }, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, agent string, sample func(string, string) []string) {
				r := sample("Look", "seeds")
				n := len(r)
				content := c.damage([4]string{r[0], strings.Join(r[1:n-2], "\n"), r[n-2], r[n-1]})
				for _, content := range []string{content, pack(t, content)} {
					path := temp(t, content)
					checkStory(t, path, c.warnings, sampleStory("Look", "seeds")...)
					h, err := rollout.Describe(path)
					check(t, err)
					equal(t, "header", []string{h.Agent, h.ID, h.Title}, []string{agent, "s1", "Look"})
					equal(t, "the file is unchanged", load(t, path) == content, true)
				}
			})
		})
	}
}

func TestAwkwardText(t *testing.T) {
	huge := strings.Repeat("rain ", 250_000) + "final thunderstorm"
	for name, c := range map[string]struct{ written, read string }{
		"a lone high surrogate": {`sun \ud83c flower`, "sun \uFFFD flower"},
		"a lone low surrogate":  {`sun \udf3b\ud83c\udf3b`, "sun \uFFFD🌻"},
		"invalid UTF-8":         {"sun \xf0\x9f flower", "sun \uFFFD\uFFFD flower"}, // One for each byte, as encoding/json reads it.
		"line separators":       {"a\u2028b\u2029c\u0085d", "a\u2028b\u2029c\u0085d"},
		"huge lines":            {huge, huge},
	} {
		t.Run(name, func(t *testing.T) {
			eachFormat(t, func(t *testing.T, _ string, sample func(string, string) []string) {
				path := temp(t, jsonl(sample(c.written, c.written)...))
				lines, warnings := story(t, path)
				if !slices.Equal(lines, sampleStory(c.read, c.read)) || len(warnings) > 0 {
					t.Errorf("got %.80q with the warnings %q", lines, warnings)
				}
				_, err := rollout.Describe(path)
				check(t, err)
			})
		})
	}
}

func TestAHugeFirstLineIsListed(t *testing.T) {
	records := codexSample(`,"base_instructions":{"text":"`+strings.Repeat("be kind ", 20_000)+`"}`, "Look", "seeds")
	h, err := rollout.Describe(temp(t, jsonl(records...)))
	check(t, err)
	equal(t, "folder", h.Cwd, "/garden")
}

func TestAPackedFileThatWasCutGivesWhatItHas(t *testing.T) {
	r := samples["claude"]("Look", "seeds")
	rest := pack(t, jsonl(r[4:]...))
	lines, _ := story(t, temp(t, pack(t, jsonl(r[:4]...))+rest[:len(rest)/2]))
	equal(t, "conversation", lines, sampleStory("Look", "seeds")[:4])
}

func TestOtherFilesAreNotHistory(t *testing.T) {
	for _, content := range []string{"plain text\n", `{"name":"a package"}` + "\n", "{\n  \"a\": 1\n}\n", "[1, 2]", "\x89PNG\r\n\x1a\n\x00"} {
		_, described := rollout.Describe(temp(t, content))
		_, opened := rollout.Open(temp(t, content))
		if !errors.Is(described, rollout.ErrNotHistory) || !errors.Is(opened, rollout.ErrNotHistory) {
			t.Errorf("%q gives %v and %v", content, described, opened)
		}
	}
}

func TestAnyDamageGivesWellFormedEntries(t *testing.T) {
	files, path := fixtures(t), filepath.Join(t.TempDir(), "session.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		lines := strings.SplitAfter(load(t, rapid.SampledFrom(files).Draw(t, "file")), "\n")
		for range rapid.IntRange(1, 6).Draw(t, "faults") {
			i, j := rapid.IntRange(0, len(lines)-1).Draw(t, "line"), rapid.IntRange(0, len(lines)-1).Draw(t, "other")
			switch rapid.SampledFrom([]string{"cut", "swap", "repeat", "lose"}).Draw(t, "fault") {
			case "cut":
				lines[i] = lines[i][:rapid.IntRange(0, len(lines[i])).Draw(t, "length")]
			case "swap":
				lines[i], lines[j] = lines[j], lines[i]
			case "repeat":
				lines = slices.Insert(lines, i, lines[j])
			case "lose":
				lines[i] = ""
			}
		}
		put(t, path, strings.Join(lines, ""))
		if _, err := rollout.Describe(path); errors.Is(err, rollout.ErrNotHistory) {
			t.Skip("nothing is left")
		}
		_, c := readAll(t, path)
		conversation, err := rollout.Open(path)
		check(t, err)
		equal(t, "rewinds", conversation.Rewinds, c.Rewinds)
	})
}
