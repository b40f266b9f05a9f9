//go:build unix

package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// copilotsCapture returns a file that Copilot CLI has written, as if in this world's workspace.
func copilotsCapture(w *h.World, name string) string {
	content, err := os.ReadFile("../../rollout/testdata/captures/copilot-" + name + ".jsonl")
	if err != nil {
		w.T.Fatal(err)
	}
	return strings.ReplaceAll(string(content), "/work/garden", w.Workspace)
}

func TestAForkOfCopilotDoesNotRepeatItsOriginalsHits(t *testing.T) {
	t.Parallel()
	const original, fork = "ab7b26a6-b596-415e-aef8-29ac44252bb7", "d6dc9267-c4ce-453a-822d-60533d2e9cef"
	const ownPrompt = `{"type":"user.message","timestamp":"2027-01-01T01:50:00Z","data":{"content":"Has all been watered?"}}` + "\n"
	for sign, edits := range map[string][]string{
		"by its note": {},
		"by who paid": {"Forked from", "Branched off", ") as ", ") into ", `"usage":{`, `"usage":{"accounting":{"sourceSessionId":"` + original + `"},`},
	} {
		t.Run(sign, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Write("~/.copilot/session-state/"+original+"/events.jsonl", copilotsCapture(w, "image-compacted"))
			w.Write("~/.copilot/session-state/"+fork+"/events.jsonl", strings.NewReplacer(edits...).Replace(copilotsCapture(w, "fork"))+ownPrompt)
			ed := w.Editor()
			synced(ed)
			found := func(s wire.Search) (ids []string) {
				for _, hit := range h.Do(ed, command.Search, s).Hits {
					ids = append(ids, hit.SessionID)
				}
				return slices.Compact(ids)
			}
			equal(t, "who has the first prompt", found(wire.Search{Query: `"Plant the bed"`}), []string{original})
			equal(t, "who has the command", found(wire.Search{Query: `"echo watered"`}), []string{original})
			equal(t, "who has the fork's own prompt", found(wire.Search{Query: `"been watered"`}), []string{fork})
			equal(t, "the command in the fork alone", found(wire.Search{Query: `"echo watered"`, SessionID: fork}), []string{fork})
		})
	}
}

func TestTheDiffsInCopilotsHistoryNameFilesFromTheProject(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Write("~/events.jsonl", copilotsCapture(w, "tools"))
	export := w.CLI("export", w.Path("~/events.jsonl")).Stdout
	contains(t, "the export", export, "--- bed.txt\n+++ bed.txt\n@@ -1,2 +1,2 @@\n-weeds\n+basil\n", "--- /dev/null\n+++ new.txt\n")
	lacks(t, "the export", export, fmt.Sprint("a", w.Workspace), fmt.Sprint("b", w.Workspace))
}
