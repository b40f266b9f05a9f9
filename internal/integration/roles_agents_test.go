//go:build unix && agents

package integration

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func TestOnEveryAgentOnlyAPersonDecides(t *testing.T) {
	t.Parallel()
	for _, agent := range h.Agents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			w.Configure(`allow = [{prefix = "sh test.sh"}]`)
			ed := w.Editor()
			id := h.Do(ed, command.Start, command.StartArgs{Agent: agent}).Session.ID
			go func() {
				_, _ = h.Try(ed, command.RequestApproval, command.RequestApprovalArgs{Title: "Deploy?"}) // It is never answered.
			}()
			waiting, _ := h.Await[transcript.ApprovalRequested](ed)
			w.Write("test.sh", fmt.Sprintf(`t() { env -i THREADLS_HOME=%s %s call "$@" 2>&1; }
t configure '{"mode": "full"}' >configure.out &
t approve '{"approvalId": %q, "decision": "allow"}' >approve.out &
t rename '{"title": "'$1'"}' >rename.out
wait`, w.Store(), h.Binary(), waiting.ApprovalID))

			// In ask, the agent's sandbox may keep the script from the daemon altogether. In full, nothing does.
			for _, mode := range []transcript.Mode{transcript.ModeAsk, transcript.ModeFull} {
				setMode(ed, mode)
				w.Model.Script(model.Reply{model.Run("sh test.sh " + string(mode))})
				ed.Turn("Test")
				got := ed.Get()
				equal(t, "the mode", got.Mode, mode)
				equal(t, "what still waits", only(t, got.Approvals).ApprovalID, waiting.ApprovalID)
				for _, name := range []string{"configure", "approve"} {
					if said := w.Read(name + ".out"); mode == transcript.ModeFull || strings.Contains(w.Read("rename.out"), id) {
						contains(t, "the refusal", said, "only the user can run "+name)
					} else {
						contains(t, "the failure", said, "threadls: ")
					}
				}
			}
			equal(t, "the title that the script gave its own session", ed.Get().Title, "full")
		})
	}
}
