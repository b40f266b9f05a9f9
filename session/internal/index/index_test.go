package index

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

func filled(t testing.TB, dir string, texts ...string) *Index {
	x, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(x.Close)
	w := x.Begin(ShardOf(1))
	for i, text := range texts {
		w.Add(1, transcript.Entry{Seq: int64(i + 1), At: time.Unix(int64(i+1), 0), Payload: transcript.ToolCompleted{Output: text}}, Place{}, "")
	}
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
	return x
}

func seqs(t testing.TB, x *Index, q Query, since time.Time, before int64, limit int) (found []int64) {
	search, err := x.Search(t.Context(), q, since, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	matches, err := search.In(t.Context(), 1, limit, func(seq int64) bool { return before == 0 || seq < before })
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range matches {
		found = append(found, m.Seq)
	}
	return found
}

func TestQueriesAsProgrammersTypeThem(t *testing.T) {
	texts := []string{
		"call foo_bar(x) in internal/a/b.go", "bar the foo", "written in C++ and C#", "plain c here; count++", "日本語のテキストを検索する", "Crème BRÛLÉE, Привет",
		"\x1b[33mwarning\x1b[0m: it's NOT over", "image " + strings.Repeat("QUJDREVGR0hJSktMTU5PUFFSU1RVVldY/needle+", 20) + " end", "cafe\u0301 한국어를", "Die Straße, ΟΔΟΣ",
	}
	x := filled(t, t.TempDir(), texts...)
	for typed, want := range map[string][]int64{
		"foo": {2, 1}, "foo_bar": {1}, "foo bar": {2, 1}, `"bar the"`: {2}, `"the bar"`: nil, "a/b.go": {1}, "b/a.go": nil, "foo_bar(": {1},
		"c++": {3}, "c#": {3}, "c": {4, 3}, "count": {4}, "intern*": {1}, "intern": nil, `"foo b"*`: {1}, `"foo`: {2, 1}, `foo" bar`: {2, 1},
		"テキスト": {5}, "検索": {5}, "索検": nil, "한국어": {9}, "creme brulee": {6}, "ПРИВЕТ": {6}, "café": {9}, "strasse": {10}, "STRAẞE": {10}, "οδος": {10},
		"warning": {7}, "it's NOT": {7}, "NOT foo": nil, "words:foo": nil, "needle": nil, "image end": {8},
	} {
		q, err := ParseQuery(typed)
		if err != nil {
			t.Fatal(err)
		}
		got := seqs(t, x, q, time.Time{}, 0, 10)
		if !slices.Equal(got, want) {
			t.Errorf("%s finds %v, want %v", typed, got, want)
		}
		for _, seq := range got {
			if q[0].find(texts[seq-1], 0) == len(texts[seq-1]) {
				t.Errorf("%s has no place in %q", typed, texts[seq-1])
			}
		}
	}
}

func TestALongEventIsFoundLikeAShortOne(t *testing.T) {
	const wordSize = len("w000000 ")
	words := make([]string, mostUnique+3*runSize/wordSize) // More than one batch takes.
	for i := range words {
		words[i] = fmt.Sprintf("w%06d", i)
	}
	long := strings.Join(words, " ")
	x := filled(t, t.TempDir(), "short", "first "+long+" last", "short first", long+" short")
	finds := func(typed string, want ...int64) {
		t.Helper()
		q, err := ParseQuery(typed)
		if err != nil {
			t.Fatal(err)
		}
		if got := seqs(t, x, q, time.Time{}, 0, 9); !slices.Equal(got, want) {
			t.Errorf("%.40s finds %v, want %v", typed, got, want)
		}
	}
	finds("first", 3, 2)
	finds("short", 4, 3, 1)
	finds("last first first", 2)
	finds("w0000* las*", 2)
	finds("last short")
	finds(`"first last"`)
	const longestPhrase, perRun = longestQuery / wordSize, runSize / wordSize
	for _, cut := range []int{perRun, (mostUnique/perRun + 1) * perRun} { // Where a run ends, and where a batch does.
		for i := cut - longestPhrase; i < cut+longestPhrase/4; i += longestPhrase / 8 {
			finds(strings.Join(words[i:i+longestPhrase], "_"), 4, 2)
		}
	}

	q, _ := ParseQuery("last")
	search, err := x.Search(t.Context(), q, time.Time{}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	if keys, _ := search.Keys(); !slices.Equal(slices.Collect(keys), []int64{1}) {
		t.Errorf("the sessions that match are %v", slices.Collect(keys))
	}

	w := x.Begin(ShardOf(1))
	w.Remove(1)
	w.Add(1, transcript.Entry{Seq: 2, At: time.Unix(2, 0), Payload: transcript.ToolCompleted{Output: "rewritten " + long[:2*runSize]}}, Place{}, "")
	if err := w.Commit(); err != nil {
		t.Fatal(err)
	}
	finds("rewritten w000001", 2)
	finds("first")
	finds("last")
}

func TestRareAndCommonWordsPageAlike(t *testing.T) {
	for _, count := range []int64{10, 1500} {
		x := filled(t, t.TempDir(), slices.Repeat([]string{"word"}, int(count))...)
		q, _ := ParseQuery("word")
		if got := seqs(t, x, q, time.Time{}, 0, 2); !slices.Equal(got, []int64{count, count - 1}) {
			t.Errorf("of %d, the latest are %v", count, got)
		}
		if got := seqs(t, x, q, time.Unix(3, 0), 5, 9); !slices.Equal(got, []int64{4, 3}) {
			t.Errorf("of %d, those since 3 and before 5 are %v", count, got)
		}
	}
}

func TestAWordIsRareUnlessMostSessionsHaveIt(t *testing.T) {
	const sessions = 600
	x := filled(t, t.TempDir())
	counts := map[string]func(key int64) int64{
		"scattered": func(key int64) int64 { return 20 * max(0, 1-key%5) },
		"clustered": func(key int64) int64 { return 1200 * max(0, 1-key/4) },
		"common":    func(int64) int64 { return 3 },
	}
	keyOf := func(n int64) int64 { return n%2*ShardKeys + n/2 }
	for shard := range 2 {
		w := x.Begin(shard)
		for key := int64(shard); key < sessions; key += 2 {
			var seq int64
			for word, count := range counts {
				for range count(key) {
					seq++
					w.Add(keyOf(key), transcript.Entry{Seq: seq, Payload: transcript.ToolCompleted{Output: word}}, Place{}, "")
				}
			}
		}
		if err := w.Commit(); err != nil {
			t.Fatal(err)
		}
	}
	for word, count := range counts {
		q, _ := ParseQuery(word)
		search, err := x.Search(t.Context(), q, time.Time{}, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		keys, rare := search.Keys()
		if rare != (word != "common") {
			t.Fatalf("%s: rare = %v", word, rare)
		}
		for key := range int64(sessions) {
			matches, err := search.In(t.Context(), keyOf(key), 2000, func(int64) bool { return true })
			listed := slices.Contains(slices.Collect(keys), keyOf(key))
			if err != nil || int64(len(matches)) != count(key) || rare && listed != (count(key) > 0) {
				t.Fatalf("%s has %d matches in session %d, want %d; listed = %v, error %v", word, len(matches), key, count(key), listed, err)
			}
		}
	}
}

func TestTidyingMergesSegmentsAndEnds(t *testing.T) {
	t.Run("short events", func(t *testing.T) { testTidying(t, "word") })
	t.Run("long events", func(t *testing.T) { testTidying(t, strings.Repeat("word ", 64*blockSize/5)) })
}

func testTidying(t *testing.T, text string) {
	const commits = 20
	x := filled(t, t.TempDir())
	for seq := range int64(commits) {
		w := x.Begin(ShardOf(1))
		w.Add(1, transcript.Entry{Seq: seq + 1, Payload: transcript.ToolCompleted{Output: text}}, Place{}, "")
		if err := w.Commit(); err != nil {
			t.Fatal(err)
		}
	}
	for merged, err := true, error(nil); merged; {
		if merged, err = x.Tidy(); err != nil {
			t.Fatal(err)
		}
	}
	var segments int
	if err := x.shards[ShardOf(1)].db.QueryRow("SELECT count(*) FROM segments").Scan(&segments); err != nil || segments != 1 {
		t.Errorf("%d segments are left (%v)", segments, err)
	}
	q, _ := ParseQuery("word")
	if got := seqs(t, x, q, time.Time{}, 0, 99); len(got) != commits {
		t.Errorf("the merged index finds %v", got)
	}
}

func TestAnExcerptShowsTheMatchOnOneLine(t *testing.T) {
	q, _ := ParseQuery("needle")
	record := `{"cwd": "/needle", "needle": 1, "arguments": "{\"cmd\": \"first line\\n` + strings.Repeat("hay ", 30) + `a Needle\\u001b[2J\\nnext\"}"}`
	if got, want := q.Excerpt(Strings(tape.Parse([]byte(record)))), "…"+strings.Repeat("hay ", 11)+"a Needle␛[2J next"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnExcerptShowsTheMostTerms(t *testing.T) {
	hay := strings.Repeat("hay ", 50) + "\n"
	texts := []string{"a connection", "connection pool " + hay + "refused entry " + hay + "then connection was refused " + hay + "late"}
	for typed, want := range map[string]string{
		"connection":              "a connection",
		"refused connection":      "then connection was refused hay",
		"late connection refused": "then connection was refused hay",
		"late entry":              "refused entry hay",
	} {
		q, _ := ParseQuery(typed)
		if got := q.Excerpt(slices.Values(texts)); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %q, want it to begin %q", typed, got, want)
		}
	}
}

func TestADamagedIndexIsReplaced(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "1.db"), []byte(strings.Repeat("junk", 999)), 0o600); err != nil {
		t.Fatal(err)
	}
	q, _ := ParseQuery("word")
	if got := seqs(t, filled(t, dir, "word"), q, time.Time{}, 0, 1); len(got) != 1 {
		t.Errorf("the new index finds %v", got)
	}
}

func FuzzATextIsFoundByItself(f *testing.F) {
	fuzzseed.Add(f, 20, `a "b`, "c++*", "é\xff日本", "\x1b[", strings.Repeat("я", 70), `x" OR "y`) // Few, since each makes an index.
	f.Fuzz(func(t *testing.T, text string) {
		if q, err := ParseQuery(text); err == nil && len(seqs(t, filled(t, t.TempDir(), text), q, time.Time{}, 0, 1)) != 1 {
			t.Errorf("%q, as %v, does not find itself", text, q)
		}
	})
}

func FuzzSkippingAheadFindsWhatSplittingDoes(f *testing.F) {
	for _, s := range []string{"a spot, a Sporadic one", "unsporadic spöradic", "\x1b[31msporadic", "s\u0301poradic", "sp", strings.Repeat("sp/", 100) + " x sporadic"} {
		f.Add(s, "sporadic")
	}
	f.Add("in c++ or c#", "c#")
	f.Fuzz(func(t *testing.T, s, word string) {
		word, _, _ = strings.Cut(string(allWords(word)), " ")
		want := len(s)
		for i := 0; i < len(s) && want == len(s); {
			found, start, end := appendWord(nil, s, i)
			if i = end; string(found) == word+" " {
				want = start
			}
		}
		if got := (term{words: []string{word}}).find(s, 0); word != "" && got != want {
			t.Errorf("%q is found at %d of %q, want %d", word, got, s, want)
		}
	})
}

func FuzzAQueryIsOnlyWords(f *testing.F) {
	fuzzseed.Add(f, 500, `rain "late frost" seed*`, `"c++ c#"* NEAR(a b) -x ^y col:z`, `x" OR "y`, "é\xff日本語 \x1b[31mred", strings.Repeat("я", 70))
	f.Fuzz(func(t *testing.T, typed string) {
		q, err := ParseQuery(typed)
		if err != nil {
			if words := allWords(typed); len(words) > 0 && len(typed) <= longestQuery {
				t.Errorf("%q has the words %q, and is refused: %v", typed, words, err)
			}
			return
		}
		for _, term := range q {
			if len(term.words) == 0 || slices.ContainsFunc(term.words, func(word string) bool {
				return word == "" || !utf8.ValidString(word) || strings.ContainsAny(word, "\"\x00 ")
			}) {
				t.Errorf("%q becomes %v", typed, q)
			}
		}
		excerpt := q.Excerpt(slices.Values([]string{"unrelated", typed}))
		if excerpt == "" || text.Printable(excerpt) != excerpt || strings.Contains(excerpt, "\n") || utf8.RuneCountInString(excerpt) > excerptLength {
			t.Errorf("the excerpt of %q is %q", typed, excerpt)
		}
	})
}

func TestAWordAfterAnEscapeInAScriptIsAWord(t *testing.T) {
	script := transcript.ToolStarted{Name: "exec", Input: []byte(`{"input": "tools.exec_command({cmd: \"cd x\\npangolin C:\\\\new\"})"}`)}
	if got, want := string(allWords(Texts(script)[0])), "tools exec command cmd cd x pangolin c new "; got != want {
		t.Errorf("the words are %q, want %q", got, want)
	}
}
