//go:build unix

// Package integration tells users' stories against the real binary.
//
// The stories in files with the build tag "agents" need the real agents and
// editors that `make tools` installs. The rest use the replay agent, and need
// only Go and git.
package integration

import (
	"flag"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

var seed = flag.Uint64("seed", 1, "decides the random steps of the crash test and of the tests against a model")

var soak = &harness.OnDisk

func init() {
	flag.BoolVar(soak, "soak", false, "run the tests of crashes, load and limits at their full size, and on a disk")
}

func TestMain(m *testing.M) { harness.Main(m) }

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// contains checks that s has the words, in that order.
func contains(t testing.TB, what, s string, words ...string) {
	t.Helper()
	rest := s
	for _, word := range words {
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Errorf("%s lacks %q at its place:\n%s", what, word, text.Tail(s, 3000))
			return
		}
	}
}

func lacks(t testing.TB, what, s string, words ...string) {
	t.Helper()
	for _, word := range words {
		if i := strings.Index(s, word); i >= 0 {
			t.Errorf("%s has %q: …%s…", what, word, s[max(0, i-200):min(len(s), i+200)])
		}
	}
}

// only returns the one element of a list.
func only[T any](t testing.TB, list []T) T {
	t.Helper()
	if len(list) != 1 {
		t.Fatalf("got %d of %T, want one: %+v", len(list), list, list)
	}
	return list[0]
}

func statuses(ed *harness.Editor) (list []transcript.ToolStatus) {
	for _, result := range harness.All[transcript.ToolCompleted](ed) {
		list = append(list, result.Status)
	}
	return list
}

func notices(ed *harness.Editor) string {
	var all []string
	for _, n := range harness.All[transcript.Notice](ed) {
		all = append(all, n.Text)
	}
	return strings.Join(all, "\n")
}

func prompts(ed *harness.Editor) (list []string) {
	for _, started := range harness.All[transcript.TurnStarted](ed) {
		list = append(list, started.Prompt)
	}
	return list
}

// onceEach checks that the model's last request has the words in order, and each only once.
func onceEach(t testing.TB, w *harness.World, words ...string) {
	t.Helper()
	body := w.Model.Last().Body
	contains(t, "the request", body, words...)
	for _, word := range words {
		equal(t, "how often the request has "+word, strings.Count(body, word), 1)
	}
}
