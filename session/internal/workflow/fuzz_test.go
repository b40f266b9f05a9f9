package workflow

import (
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/config"
	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/transcript"
)

func FuzzStepsFollowWhatTheyNeed(f *testing.F) {
	fuzzseed.Add(f, 300, string(implement), `steps = [
{name = "c", needs = ["b"], approval = "Is {{steps.a}} right?"},
{name = "b", needs = ["a"], command = ["./check", "-v"], timeout = "5m"},
{name = "a", prompt = "Do {{ input }}", mode = "edits"},
]`)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Parse(config.File{Path: "w.toml", Text: []byte(text)}, func(transcript.WorkflowStep) (string, error) { return "", nil })
		if err != nil && !strings.HasPrefix(err.Error(), "w.toml:") || (err == nil) != (len(w.Steps) > 0) {
			t.Fatalf("%q gives %d steps and %v", text, len(w.Steps), err)
		}
		done := map[string]bool{}
		for _, s := range w.Steps {
			use := func(need string) string {
				if !done[need] {
					t.Errorf("in %q, %s runs before %s", text, s.Name, need)
				}
				return ""
			}
			for _, need := range s.Needs {
				use(need)
			}
			Fill(s.Prompt, "", use)
			Fill(s.Approval, "", use)
			done[s.Name] = true
		}
		if len(done) != len(w.Steps) {
			t.Errorf("in %q, a step runs twice", text)
		}
	})
}
