package index

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/transcript"
)

// The model keeps each event's text.
func TestTheIndexAgreesWithReadingEveryEvent(t *testing.T) {
	keys := []int64{0, 1, 7, ShardKeys - 1}
	for seed := range uint64(2) {
		random, dir := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
		first := int64(seed) * ShardKeys
		x, model := filled(t, dir), map[int64][]string{}
		word := func() string {
			return fmt.Sprint([]string{"", "я", "seventh", "eighteen", "longerthanahead"}[random.IntN(5)], random.IntN(1+random.IntN(1<<random.IntN(18))))
		}
		write := func() error {
			w := x.Begin(ShardOf(first))
			for range 1 + random.IntN(8) {
				key := first + keys[random.IntN(len(keys))]
				if random.IntN(25) == 0 {
					w.Remove(key)
					model[key] = nil
				}
				words := make([]string, []int{1, 30, 3000}[random.IntN(3)])
				for i := range words {
					words[i] = word()
				}
				text := strings.Join(words, " ")
				model[key] = append(model[key], " "+text+" ")
				w.Add(key, transcript.Entry{Seq: int64(len(model[key])), At: time.Unix(1, 0), Payload: transcript.ToolCompleted{Output: text}}, Place{}, "")
			}
			return w.Commit()
		}
		for step := range 80 {
			var err error
			switch n := random.IntN(20); {
			case n == 0:
				_, err = x.Scrub()
			case n == 1:
				x.Close()
				x = filled(t, dir)
			case n < 8:
				_, err = x.Tidy()
			default:
				err = write()
			}
			if err != nil {
				t.Fatal(err)
			}
			for _, shape := range []string{"%[1]s", "%[1]s*", "%[1]s %[2]s", "%[1]s_%[2]s", "%[1]s_%[2]s*"} {
				q, _ := ParseQuery(fmt.Sprintf(shape, word(), word()))
				search, err := x.Search(t.Context(), q, time.Time{}, time.Time{})
				if err != nil {
					t.Fatal(err)
				}
				for key, texts := range model {
					var got, want []int64
					for i, text := range slices.Backward(texts) {
						if hasAll(text, q) {
							want = append(want, int64(i+1))
						}
					}
					ids, err := search.matching(t.Context(), key)
					for _, id := range slices.Backward(ids) {
						got = append(got, id-key<<seqBits)
					}
					if err != nil || !slices.Equal(got, want) {
						t.Fatalf("seed %d, step %d: %v finds %v in session %d, want %v (%v)", seed, step, q, got, key, want, err)
					}
				}
			}
		}
	}
}

// hasAll reports whether a text, whose words each stand between single spaces, has every term of a query.
func hasAll(text string, q Query) bool {
	return !slices.ContainsFunc(q, func(t term) bool {
		phrase := " " + strings.Join(t.words, " ")
		if !t.prefix {
			phrase += " "
		}
		return !strings.Contains(text, phrase)
	})
}

func TestMoreEventsThanABatchTakesKeepTheirSeqs(t *testing.T) {
	texts := slices.Repeat([]string{"hay"}, mostRuns+2)
	texts[mostRuns-1], texts[mostRuns], texts[mostRuns+1] = "needle", "needle", "needle"
	q, _ := ParseQuery("needle")
	if got := seqs(t, filled(t, t.TempDir(), texts...), q, time.Time{}, 0, 9); !slices.Equal(got, []int64{mostRuns + 2, mostRuns + 1, mostRuns}) {
		t.Errorf("the last three events are found as %v", got)
	}
}

func TestAMalformedBlockIsDamage(t *testing.T) {
	for _, entries := range []string{"\x09word", "\x04word\x09\x01", "\x04word\x01\x80", "\x04word\x02\x01\x03", "\x00\x00"} {
		x := filled(t, t.TempDir(), "word")
		if _, err := x.shards[0].db.Exec("UPDATE blocks SET entries = ?", []byte(entries)); err != nil {
			t.Fatal(err)
		}
		q, _ := ParseQuery("word")
		if _, err := x.Search(t.Context(), q, time.Time{}, time.Time{}); !Damaged(err) {
			t.Errorf("searching %q gives %v", entries, err)
		}
		w := x.Begin(0)
		if w.Remove(2); w.Commit() != nil {
			t.Fatal(w.Err())
		}
		if _, err := x.Scrub(); !Damaged(err) {
			t.Errorf("merging %q gives %v", entries, err)
		}
	}
}

func TestMalformedStepsAreDamage(t *testing.T) {
	for _, steps := range []string{"\x80", "\x03"} {
		if _, err := (candidate{list{}.append(1, []byte(steps))}).starts([]int{0}); !Damaged(err) {
			t.Errorf("%q gives %v", steps, err)
		}
	}
}

func TestASearchThatHoldsTooMuchKeepsItsMatches(t *testing.T) {
	x := filled(t, t.TempDir(), "a b", "b a")
	q, _ := ParseQuery("a_b")
	search, err := x.Search(t.Context(), q, time.Time{}, time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	other, err := x.shard(1)
	if err != nil {
		t.Fatal(err)
	}
	search.shards, search.surveyed, search.held = append(search.shards, other), append(search.surveyed, false), 1<<30
	if _, err := search.matching(t.Context(), ShardKeys); err != nil || len(search.candidates) > 0 {
		t.Fatalf("%d candidates are still held (%v)", len(search.candidates), err)
	}
	if ids, err := search.matching(t.Context(), 1); err != nil || !slices.Equal(ids, []int64{1<<seqBits | 1}) {
		t.Errorf("the matches are %v (%v)", ids, err)
	}
}
