//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func day(n int) time.Time { return time.Date(2026, 3, n, 12, 0, 0, 0, time.UTC) }

func eachFormat(t *testing.T, test func(t *testing.T, w *h.World, agent string)) {
	t.Parallel()
	for _, agent := range []string{"codex", "claude"} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			test(t, h.NewWorld(t), agent)
		})
	}
}

func on(id string) command.Target { return command.Target{SessionID: id} }

func titles(ed *h.Editor, args command.ListArgs) (list []string) {
	for _, s := range h.Do(ed, command.List, args).Sessions {
		list = append(list, s.Title)
	}
	return list
}

var everywhere = wire.Filter{All: true}

func excerpts(ed *h.Editor, search wire.Search) (list []string) {
	for _, hit := range h.Do(ed, command.Search, search).Hits {
		list = append(list, hit.Excerpt)
	}
	return list
}

func synced(ed *h.Editor) command.SyncResult { return h.Do(ed, command.Sync, command.Empty{}) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheAgentsOwnSessionsAreThereWithNoImport(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		w.Git("commit", "--allow-empty", "-m", "Begin")
		w.Git("worktree", "add", w.Path("~/second"))
		file := w.NewHistory(agent, w.Workspace, day(1)).Prompt("Plant basil").Run("probe soil", "fertile loam").Answer("Basil it is.").Save()
		w.NewHistory(agent, w.Path("beds"), day(2)).Prompt("In a subfolder").Answer("Yes").Save()
		w.NewHistory(agent, w.Path("~/second"), day(3)).Prompt("In a worktree").Answer("Yes").Save()
		w.NewHistory(agent, w.Workspace+"-other", day(4)).Prompt("Elsewhere").Run("probe", "barren loam").Save()
		before := w.Read(file.Path)

		ed := w.Editor()
		equal(t, "this repository's", titles(ed, command.ListArgs{}), []string{"In a worktree", "In a subfolder", "Plant basil"})
		equal(t, "all", len(titles(ed, command.ListArgs{Filter: everywhere})), 4)
		s := h.Do(ed, command.Get, on(file.ID[28:])).Session
		equal(t, "the session", fmt.Sprint(s.ID, s.Agent, s.File, s.Totals, s.Context.Tokens), fmt.Sprint(file.ID, agent, file.Path, "{1 1 0 {200 0 0 0 20 0}} 110"))

		hit := only(t, h.Do(ed, command.Search, wire.Search{Query: "loam"}).Hits)
		equal(t, "the hit", fmt.Sprint(hit.SessionID, hit.Excerpt), file.ID+"fertile loam")
		page := h.Do(ed, command.History, command.HistoryArgs{Target: on(file.ID), AfterSeq: new(hit.Seq - 1), Epoch: hit.Epoch})
		contains(t, "the event of the hit", page.Events[0].Type+string(page.Events[0].Data), "tool.completed", "fertile loam")
		equal(t, "the last event", page.Events[len(page.Events)-1].Type, "turn.completed")
		equal(t, "the last seq in the list", h.Do(ed, command.List, command.ListArgs{}).Sessions[2].LastSeq, s.LastSeq)
		contains(t, "the export", h.Do(ed, command.Export, command.ExportArgs{Target: on(file.ID)}).Content, "Plant basil", "fertile loam", "Basil it is.")
		h.Refused(ed, command.Steer, command.SteerArgs{Target: on(file.ID), Text: "No"}, fault.Conflict, "until it gets a prompt")
		equal(t, "the store has a log of it", w.Exists(w.LogFile(file.ID)), false)

		h.Do(ed, command.Rename, command.RenameArgs{Target: on(file.ID), Title: "Herbs"})
		w.StopDaemon()
		equal(t, "after a rename", titles(ed, command.ListArgs{}), []string{"Herbs", "In a worktree", "In a subfolder"})
		equal(t, "the hit then", only(t, h.Do(ed, command.Search, wire.Search{Query: "loam"}).Hits).Seq, hit.Seq)
		equal(t, "the agent's file", w.Read(file.Path), before)
	})
}

func TestTheAgentsHomesCanBeMoved(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		w.NewHistory(agent, w.Workspace, day(1)).Prompt("Moved").Answer("Yes").Save()
		check(t, os.Rename(w.Path("~/."+agent), w.Path("~/moved")))
		equal(t, "the list without the variable", titles(w.Editor(), command.ListArgs{}), nil)
		w.Env = w.Env.With(map[string]string{"codex": "CODEX_HOME", "claude": "CLAUDE_CONFIG_DIR"}[agent], w.Path("~/moved"))
		equal(t, "the list with it", titles(w.Editor(), command.ListArgs{}), []string{"Moved"})
	})
}

func TestAFileIsFollowedAsItGrowsMovesAndIsRewritten(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		w.Configure("history.keep = false")
		ed := w.Editor()
		file := w.NewHistory(agent, w.Workspace, time.Now()).Prompt("Plant basil")
		finish := file.Begin("dig")
		file.Save()
		first := ed.Join(file.ID)
		h.Await[transcript.ToolStarted](ed)
		finish("a deep hole").Answer("Planted.").Prompt("Water it").Answer("Watered.").Save()
		result, _ := h.Await[transcript.ToolCompleted](ed)
		equal(t, "the call that was running", fmt.Sprint(result.Status, " ", strings.TrimSpace(result.Output)), "ok a deep hole")
		h.Await[transcript.TurnStarted](ed)
		found := func(query string) []string { return excerpts(ed, wire.Search{Query: query}) }
		equal(t, "the hits", append(found("basil"), found("hole")...), []string{"Plant basil", "a deep hole"})

		packed := filepath.Join(filepath.Dir(file.Path), "moved", filepath.Base(file.Path)+".zst")
		packer, _ := zstd.NewWriter(nil)
		content := w.Read(file.Path)
		w.Write(packed, string(packer.EncodeAll([]byte(content), nil)))
		check(t, os.Remove(file.Path))
		synced(ed)
		s := only(t, h.Do(ed, command.List, command.ListArgs{}).Sessions)
		equal(t, "once packed and moved", fmt.Sprint(s.File, s.Epoch, found("hole")), fmt.Sprint(packed, first.Epoch, []string{"a deep hole"}))

		check(t, os.Remove(packed))
		w.Write(file.Path, strings.ReplaceAll(content, "basil", "rosemary"))
		synced(ed)
		equal(t, "the hits once rewritten", append(found("basil"), found("rosemary")...), []string{"Plant rosemary"})
		h.Refused(ed, command.History, command.HistoryArgs{Target: on(file.ID), Epoch: first.Epoch}, fault.Conflict, "epoch")
		epoch := only(t, h.Do(ed, command.Search, wire.Search{Query: "rosemary"}).Hits).Epoch
		w.StopDaemon()
		equal(t, "the epoch after a restart", h.Do(ed, command.Get, on(file.ID)).Session.Epoch, epoch)

		check(t, os.Remove(file.Path))
		w.Eventually("it has left the list", func() bool { return titles(ed, command.ListArgs{}) == nil })
		equal(t, "the hits at last", found("rosemary"), nil)
	})
}

func TestATurnThatWasTakenForOverGoesOnInANewEpoch(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(agent, w.Workspace, day(1)).Prompt("Build")
		finish := file.Begin("make")
		file.Save()
		ed := w.Editor()
		outcome := func() string {
			page := h.Do(ed, command.History, command.HistoryArgs{})
			i := slices.IndexFunc(page.Events, func(e transcript.Event) bool { return e.Type == "tool.completed" })
			return fmt.Sprint(page.Events[i].Entry().Payload.(transcript.ToolCompleted).Status, " in epoch ", ed.Get().Epoch)
		}
		equal(t, "a call with no result", outcome(), "interrupted in epoch 1")
		finish("built").Answer("Done.").Save()
		synced(ed)
		equal(t, "with its late result", outcome(), "ok in epoch 2")
		synced(ed)
		w.StopDaemon()
		equal(t, "after a restart", outcome(), "ok in epoch 2")
		file.Prompt("Again").Answer("Done again.").Save()
		equal(t, "after a further turn", outcome(), "ok in epoch 2")
	})
}

func TestSubagentsSitUnderTheirParent(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	parent := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Survey the garden").Answer("Surveyed.").Save()
	parent.Subagent("a1").Prompt("Count the snails").Answer("Eleven snails.").Save()
	ed := w.Editor()
	equal(t, "the parent's subagents", only(t, h.Do(ed, command.List, command.ListArgs{}).Sessions).Subagents, 1)
	child := only(t, h.Do(ed, command.List, command.ListArgs{ParentID: parent.ID}).Sessions)
	equal(t, "the subagent", child.Title+" "+child.ParentID, "Count the snails "+parent.ID)
	equal(t, "the hit", only(t, h.Do(ed, command.Search, wire.Search{Query: "eleven"}).Hits).SessionID, child.ID)
	h.Do(ed, command.Get, on(child.ID))
	staged := func() []string {
		logs, _ := filepath.Glob(filepath.Join(w.Store(), "scratch", "*", "events.jsonl"))
		return logs
	}
	contains(t, "the view of the subagent", w.Read(only(t, staged())), "Eleven snails.")
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: parent.ID})
	equal(t, "the views that are left", staged(), nil)
	equal(t, "what is left", append(titles(ed, command.ListArgs{}), excerpts(ed, wire.Search{Query: "eleven"})...), nil)
	parent.Subagent("a2").Prompt("Count the slugs").Answer("Twelve slugs.").Save()
	equal(t, "the sessions once it has had another subagent", synced(ed).Sessions, 0)
}

func TestAStoppedDaemonLeavesNoView(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	file := w.NewHistory("codex", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
	w.Editor().Join(file.ID)
	staged := func() int {
		logs, _ := filepath.Glob(filepath.Join(w.Store(), "scratch", "*"))
		return len(logs)
	}
	equal(t, "the views", staged(), 1)
	w.StopDaemon()
	equal(t, "the views that are left", staged(), 0)
}

func TestAnImageThatAToolReturnedIsKept(t *testing.T) {
	const image = "iVBORw0KGgpsZWFm"
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(agent, w.Workspace, day(1)).Prompt("Look").Run("shoot", "PICTURE").Answer("A leaf.").Save()
		parts := map[string]string{
			"claude": `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + image + `"}}]`,
			"codex":  `[{"type":"input_image","image_url":"data:image/png;base64,` + image + `"}]`,
		}[agent]
		w.Write(file.Path, regexp.MustCompile(`"[^"]*PICTURE"`).ReplaceAllString(w.Read(file.Path), parts))
		shown := `src="data:image/png;base64,` + image
		contains(t, "the file's page", w.CLI("export", file.Path, "--format", "html").Stdout, shown)
		equal(t, "rename", w.CLI("rename", file.ID, "Ours now").Code, 0)
		lacks(t, "the log", w.Read(w.LogFile(file.ID)), image)

		other := h.NewWorld(t)
		other.Write("leaf.json", w.CLI("export", file.ID, "--format", "json").Stdout)
		equal(t, "import", other.CLI("import", "leaf.json").Code, 0)
		contains(t, "the imported session's page", other.CLI("export", file.ID, "--format", "html").Stdout, shown)
	})
}
