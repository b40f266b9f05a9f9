package transcript

import (
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
)

// Each of these has the secret «qz…», which no other text in a rendering begins like.
var textsWithASecret = []string{
	"postgres://app:qzplumtree4471@db.invalid/shop", "https://qz7Lm2Xv9Rt4Kp8Wz3Nc6Hb1@git.invalid", "app:qzplumtree@tcp(db)/shop",
	"\npassword: qzplumtree\nuser: ann", "echo qzplumtree | sudo -S true", "\n- name: DB_PASSWORD\n  value: qzplumtree", `PASSWORD="qzplum tree heron"`,
}

func checkNoRendererShows(t *testing.T, fragment string, c Conversation) {
	t.Helper()
	for name, render := range renderers {
		var out strings.Builder
		if _, err := render(&out, c, RenderOptions{Redact: true}); err != nil {
			t.Fatal(err)
		}
		if i := strings.Index(out.String(), fragment); i >= 0 {
			t.Fatalf("%s shows %q", name, text.Head(out.String()[max(0, i-100):], 140))
		}
	}
}

// Release 0.1.0 stored titles that it had cut with no regard for secrets, and so do the agents.
func TestATitleThatIsAlreadyCutShowsNoSecret(t *testing.T) {
	for _, s := range textsWithASecret {
		s = "Look at this " + s + " and go on"
		for n := strings.Index(s, "qz"); n <= len(s); n++ {
			cut := text.Line(s, n)
			checkNoRendererShows(t, "qz", conversationOf(Session{Title: cut + " (fork)", Queue: []Queued{{Title: cut}}}, ask("/clear"), ask(s), SessionRenamed{Title: cut + " (fork)"}))
			checkNoRendererShows(t, "qz", conversationOf(Session{},
				ToolStarted{CallID: "1", Title: "Run " + cut, Input: jsonx.MustMarshal(map[string]string{"command": s})},
				ApprovalRequested{ApprovalID: "a", CallID: "1", Title: "Run " + cut + " (in sub)"},
				ApprovalResolved{ApprovalID: "a", CallID: "1", Title: "Run " + cut + " (in sub)", Decision: Deny},
				ToolCompleted{CallID: "1", Status: ToolDenied}))
			if title := Title(s, n); strings.Contains(title, "qz") || !strings.HasPrefix(title, "Look at this") {
				t.Fatalf("the title of %q is %q", s, title)
			}
		}
	}
}

func TestOutputThatIsAlreadyCutShowsNoSecret(t *testing.T) {
	const value = "qzqzq7qzqzqz4qzqzqz9qzqz"
	filler := strings.Repeat("and so on\n", 500)
	for _, line := range []string{"DB_PASSWORD=" + value, "password: " + value, "postgres://app:" + value + "@db", "ghp_" + value} {
		for cut := range len(line) {
			for _, output := range []string{
				filler + line[:cut] + "\n[… shortened …]\n" + line[cut:] + "\n" + filler,
				filler + line[:cut] + "…512 tokens truncated…" + line[cut:] + "\n" + filler,
				filler + line[:cut], // As a field whose blob is not at hand.
			} {
				checkNoRendererShows(t, "qzq", conversationOf(Session{}, ToolCompleted{Output: output}))
			}
		}
	}
}

func TestASecretInATitleCountsOnce(t *testing.T) {
	prompt := "Use postgres://app:plumtree4471@db"
	var out strings.Builder
	if n, _ := WriteMarkdown(&out, conversationOf(Session{Title: text.Line(prompt, 26)}, ask(prompt)), RenderOptions{Redact: true}); n != 1 {
		t.Errorf("%d were counted in:\n%s", n, &out)
	}
}
