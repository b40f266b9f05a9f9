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
	"github.com/threadls/threadls/session"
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

var everywhere = session.Filter{All: true}

func excerpts(ed *h.Editor, search session.Search) (list []string) {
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
		equal(t, "the session", fmt.Sprint(s.ID, s.Agent, s.File, s.Totals, s.Context.Tokens), fmt.Sprint(file.ID, agent, file.Path, "{1 1 0 {200 0 20 0}} 110"))

		hit := only(t, h.Do(ed, command.Search, session.Search{Query: "loam"}).Hits)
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
		equal(t, "the hit then", only(t, h.Do(ed, command.Search, session.Search{Query: "loam"}).Hits).Seq, hit.Seq)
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
		found := func(query string) []string { return excerpts(ed, session.Search{Query: query}) }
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
		epoch := only(t, h.Do(ed, command.Search, session.Search{Query: "rosemary"}).Hits).Epoch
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
	equal(t, "the hit", only(t, h.Do(ed, command.Search, session.Search{Query: "eleven"}).Hits).SessionID, child.ID)
	h.Do(ed, command.Get, on(child.ID))
	staged := func() []string {
		logs, _ := filepath.Glob(filepath.Join(w.Store(), "scratch", "*", "events.jsonl"))
		return logs
	}
	contains(t, "the view of the subagent", w.Read(only(t, staged())), "Eleven snails.")
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: parent.ID})
	equal(t, "the views that are left", staged(), nil)
	equal(t, "what is left", append(titles(ed, command.ListArgs{}), excerpts(ed, session.Search{Query: "eleven"})...), nil)
	parent.Subagent("a2").Prompt("Count the slugs").Answer("Twelve slugs.").Save()
	equal(t, "the sessions once it has had another subagent", synced(ed).Sessions, 0)
}

func keptFiles(w *h.World) (names []string) {
	_ = filepath.WalkDir(filepath.Join(w.Store(), "kept"), func(path string, _ os.DirEntry, _ error) error {
		if name, ok := strings.CutSuffix(filepath.Base(path), ".jsonl.zst"); ok {
			names = append(names, name)
		}
		return nil
	})
	return names
}

func TestSessionsOutliveClaudeCodesCleanUp(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Configure(`history.exclude = ["~/project/secret"]`)
	file := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Plant basil").Run("probe", "fertile loam").Answer("Planted.").Save()
	doomed := w.NewHistory("claude", w.Workspace, day(2)).Prompt("Forget this loam").Answer("Yes").Save()
	w.NewHistory("claude", w.Path("secret/plans"), day(3)).Prompt("Excluded loam").Answer("Yes").Save()
	w.NewHistory("codex", w.Workspace, day(4)).Prompt("Codex keeps its own").Answer("Yes").Save()
	var told string
	w.Eventually("the user is told", func() bool {
		told = w.CLI("list").Stderr
		return told != ""
	})
	contains(t, "the notice", told, "compressed copies", " in "+filepath.Join(w.Store(), "kept"), "keep = false")
	equal(t, "the copies", slices.Sorted(slices.Values(keptFiles(w))), slices.Sorted(slices.Values([]string{file.ID, doomed.ID})))

	equal(t, "delete", w.CLI("delete", doomed.ID).Code, 0)
	equal(t, "the copies after a delete", keptFiles(w), []string{file.ID})
	equal(t, "the agent still has its file", w.Exists(doomed.Path), true)
	check(t, os.Remove(file.Path))
	for _, when := range []string{"at once", "after a restart with no index"} {
		equal(t, "what sync adds "+when, w.CLI("sync").Stderr, "")
		ed := w.Editor()
		equal(t, "the list "+when, titles(ed, command.ListArgs{}), []string{"Codex keeps its own", "Excluded loam", "Plant basil"})
		equal(t, "the hits "+when, excerpts(ed, session.Search{Query: "loam"}), []string{"fertile loam"})
		contains(t, "the export "+when, w.CLI("export", file.ID).Stdout, "Plant basil", "fertile loam")
		ed.Kill()
		w.StopDaemon()
		check(t, os.RemoveAll(filepath.Join(w.Store(), "index")))
	}
	equal(t, "deleting what only we have", w.CLI("delete", file.ID).Code, 0)
	equal(t, "the copies at last", keptFiles(w), nil)
}

func TestNoCopiesAreKeptAgainstTheUsersWish(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*h.World){
		"turned off":    func(w *h.World) { w.Configure("history.keep = false") },
		"own retention": func(w *h.World) { w.Write("~/.claude/settings.json", `{"cleanupPeriodDays": 7}`) },
	} {
		w := h.NewWorld(t)
		prepare(w)
		w.NewHistory("claude", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
		for range 3 { // Copies are made between rounds.
			equal(t, "what sync says when "+name, w.CLI("sync"), h.Result{Stdout: "Up to date: 1 session.\n"})
		}
		equal(t, "there are copies when "+name, w.Exists(filepath.Join(w.Store(), "kept")), false)
	}
}

func TestSearchFiltersAndPages(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Record(transcript.TurnStarted{}, transcript.ToolStarted{CallID: "1"}, transcript.ToolCompleted{CallID: "1", Status: transcript.ToolOK, Output: strings.Repeat("weed ", 20_000) + "\nsnail ours"})
	w.NewHistory("codex", w.Workspace, day(1)).Prompt("snail 1").Create("beds/north.go", "x").Run("echo snail 2", "snail 3").Answer("snail 4").Save()
	w.NewHistory("claude", w.Workspace, day(5)).Prompt("Look").Create(w.Path("beds/south.go"), "x").Answer("\x1b]0;owned\a snail 5").Save()
	far := w.NewHistory("claude", "/far/away", day(9)).Prompt("snail 6").Answer("Yes").Save()
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	ed.Turn("Weed")
	const marked = "␛]0;owned␇ snail 5"
	for name, c := range map[string]struct {
		search session.Search
		want   []string
	}{
		"three of each session": {session.Search{}, []string{"snail ours", marked, "snail 4", "snail 3", "echo snail 2"}},
		"by agent":              {session.Search{Filter: session.Filter{All: true, Agent: "claude"}}, []string{"snail 6", marked}},
		"by project":            {session.Search{Filter: session.Filter{Cwd: "/far"}}, []string{"snail 6"}},
		"by session":            {session.Search{SessionID: far.ID}, []string{"snail 6"}},
		"by date":               {session.Search{Filter: everywhere, Since: day(2), Until: day(6)}, []string{marked}},
		"by file":               {session.Search{File: "north.go", PerSession: 1}, []string{"snail 4"}},
		"by folder":             {session.Search{File: w.Path("beds"), PerSession: 1}, []string{marked, "snail 4"}},
		"by part of a name":     {session.Search{File: "orth.go"}, nil},
	} {
		c.search.Query = "SNAIL"
		equal(t, name, excerpts(ed, c.search), c.want)
	}

	paged := session.Search{Query: "snai*", PerSession: 9, Filter: session.Filter{All: true, Limit: 2}}
	var all []string
	for more := true; more; more = paged.Cursor != "" {
		all = append(all, excerpts(ed, paged)...)
		paged.Cursor = h.Do(ed, command.Search, paged).NextCursor
	}
	equal(t, "all pages", all, []string{"snail ours", "snail 6", marked, "snail 4", "snail 3", "echo snail 2", "snail 1"})
	h.Refused(ed, command.Search, session.Search{Query: `"*"`}, fault.InvalidInput, "no letter or digit")
	h.Refused(ed, command.Search, session.Search{Query: "a", Filter: session.Filter{Cursor: "x"}}, fault.InvalidInput, "cursor")

	shown := w.CLI("search", "--all", "--since", "2026-03-04", "--until", "2026-03-05", "snail")
	contains(t, "the terminal", shown.Stdout, "Look", "claude", marked)
	lacks(t, "the terminal", shown.Stdout, "\x1b", "snail 6")
	equal(t, "the exit status of a wrong day", w.CLI("search", "--since", "03/04", "snail").Code, 2)
	hit := only(t, h.Do(ed, command.Search, session.Search{Query: "snail 3"}).Hits)
	contains(t, "attach at a hit", w.CLI("attach", hit.SessionID, "--at", fmt.Sprint(hit.Seq)).Stdout, "snail 1", fmt.Sprint("event ", hit.Seq), "snail 3")
}

func TestADamagedIndexIsBuiltAnew(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.NewHistory("codex", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
	path := filepath.Join(w.Store(), "index", "0.db")
	for name, damage := range map[string]func(string) string{
		"garbage":   func(string) string { return "garbage" },
		"cut short": func(whole string) string { return whole[:len(whole)/2] },
		"zeroed":    func(whole string) string { return whole[:len(whole)/2] + strings.Repeat("\x00", len(whole)/2) },
	} {
		w.CLI("sync")
		w.StopDaemon()
		w.Write(path, damage(w.Read(path)))
		contains(t, "a search of an index that is "+name, w.CLI("search", "basil").Stdout, "Plant basil")
	}
}

func TestLongIndexingShowsItsProgress(t *testing.T) {
	t.Parallel()
	grow := func(w *h.World) {
		for i := range 12 {
			w.NewHistory("codex", w.Workspace, day(i+1)).Prompt("Count").Run("count", strings.Repeat("one two three four\n", 50_000)).Save()
		}
	}
	w := h.NewWorld(t)
	grow(w)
	check(t, os.Rename(w.Path("~/.codex"), w.Path("~/aside")))
	ed := w.PlainEditor()
	synced(ed)
	check(t, os.Rename(w.Path("~/aside"), w.Path("~/.codex"))) // All at once, or it would be many short rounds.
	synced(ed)
	ed.AwaitNotification("$/progress", `"kind":"end"`)
	contains(t, "the messages", strings.Join(ed.Methods(), " "), "window/workDoneProgress/create", "$/progress")
	lacks(t, "the messages", strings.Join(ed.Methods(), " "), "threadls/")

	w = h.NewWorld(t)
	grow(w)
	term := w.Terminal(h.Binary(), "sync")
	equal(t, "the exit status", term.Wait(), 0)
	contains(t, "the terminal", term.Text(), "Indexing ", "░", "of 12 MB", "Up to date: 12 sessions.")
}

func TestTurnsAddedElsewhereAreTakenInOnceWhereverTheFileHasGone(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(agent, w.Workspace, day(1)).Prompt("One").Run("count", strings.Repeat("many ", 5000)).Answer("Yes").Prompt("Two").Answer("Yes").Save()
		name := filepath.Base(file.Path)
		packed, moved := file.Path+".zst", filepath.Join(filepath.Dir(file.Path), "moved", name)
		check(t, os.Rename(file.Path, w.Path(name)))
		file.Path = w.Path(name)
		packer, _ := zstd.NewWriter(nil)
		pack := func() { w.Write(packed, string(packer.EncodeAll([]byte(w.Read(file.Path)), nil))) }
		pack()
		ed := w.Editor()
		h.Do(ed, command.Rename, command.RenameArgs{Target: on(file.ID), Title: "Ours now"})
		turns := func() (list []string) {
			synced(ed)
			h.Do(ed, command.Reclaim, on(file.ID)) // Like a prompt, it moves the mark.
			for _, e := range h.Do(ed, command.History, command.HistoryArgs{Target: on(file.ID)}).Events {
				if started, ok := e.Entry().Payload.(transcript.TurnStarted); ok {
					list = append(list, started.Prompt)
				}
			}
			return list
		}
		equal(t, "the turns at first", turns(), []string{"One", "Two"})

		file.Prompt("Three").Answer("Yes").Save()
		pack()
		equal(t, "the turns of a packed file", turns(), []string{"One", "Two", "Three"})

		check(t, os.Remove(packed))
		w.Write(moved, w.Read(file.Prompt("Four").Answer("Yes").Save().Path))
		equal(t, "the turns of a moved file", turns(), []string{"One", "Two", "Three", "Four"})
	})
}

func TestASubagentInTheStoreIsListedWhenItsParentIsNot(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	parent := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Survey the garden").Answer("Surveyed.").Save()
	parent.Subagent("a1").Prompt("Count the snails").Answer("Eleven snails.").Save()
	ed := w.Editor()
	child := only(t, h.Do(ed, command.List, command.ListArgs{ParentID: parent.ID}).Sessions)
	h.Do(ed, command.Rename, command.RenameArgs{Target: on(child.ID), Title: "Snails"})
	equal(t, "the parent's subagents", titles(ed, command.ListArgs{ParentID: parent.ID}), []string{"Snails"})
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: parent.ID})
	equal(t, "the list without the parent", titles(ed, command.ListArgs{}), []string{"Snails"})
}

func TestASessionInBothTheStoreAndAnAgentsFileIsListedOnce(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	file := w.NewHistory("codex", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
	ed := w.Editor()
	h.Do(ed, command.Rename, command.RenameArgs{Target: on(file.ID), Title: "Herbs"})
	w.StopDaemon()
	folder := filepath.Dir(w.LogFile(file.ID))
	check(t, os.Rename(folder, w.Path("~/backup")))
	equal(t, "the list without our log", titles(ed, command.ListArgs{}), []string{"Plant basil"})
	// The catalog has not heard of it, as in the midst of an adoption.
	check(t, os.Rename(w.Path("~/backup"), folder))
	equal(t, "the list with it", titles(ed, command.ListArgs{}), []string{"Herbs"})
}

func TestATurnAddedElsewhereKeepsItsImage(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	file := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
	ed := w.Editor()
	h.Do(ed, command.Rename, command.RenameArgs{Target: on(file.ID), Title: "Herbs"})
	w.StopDaemon()
	const image = "iVBORw0KGgpsZWFm"
	file.Prompt("PICTURE").Answer("A leaf.").Save()
	blocks := `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + image + `"}},{"type":"text","text":"What is this?"}]`
	w.Write(file.Path, strings.Replace(w.Read(file.Path), `"PICTURE"`, blocks, 1))
	synced(ed)
	contains(t, "the export", w.CLI("export", file.ID, "--format", "html").Stdout, "What is this?", image, "A leaf.")
}

func TestAKeptCopyStandsInForAnEmptiedFile(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	file := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
	ed := w.Editor()
	w.Eventually("there is a copy", func() bool { return keptFiles(w) != nil })
	w.Write(file.Path, "")
	w.Eventually("the copy is listed", func() bool {
		list := h.Do(ed, command.List, command.ListArgs{}).Sessions
		return len(list) == 1 && strings.HasPrefix(list[0].File, filepath.Join(w.Store(), "kept"))
	})
	equal(t, "the hits", excerpts(ed, session.Search{Query: "basil"}), []string{"Plant basil"})
}

func TestASessionIsNotAdoptedWhileItsAgentRunsACall(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(agent, w.Workspace, time.Now()).Prompt("Build")
		finish := file.Begin("make")
		file.Save()
		ed := w.Editor()
		rename := command.RenameArgs{Target: on(file.ID), Title: "Ours now"}
		h.Refused(ed, command.Rename, rename, fault.Conflict, "is running")
		finish("all built").Answer("Done.").Save()
		h.Do(ed, command.Rename, rename)
		contains(t, "the export", w.CLI("export", file.ID).Stdout, "Ours now", "all built", "Done.")
	})
}

func TestAKeptCopyIsNotReplacedByLess(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change   func(w *h.World, file *h.History)
		sessions int
	}{
		"grown": {func(_ *h.World, file *h.History) { file.Prompt("Water it").Save() }, 1},
		"made again with new rows": {func(w *h.World, file *h.History) {
			check(w.T, os.Remove(file.Path))
			file.Prompt("Water it").Answer(strings.Repeat("Watered. ", 500)).Save()
		}, 2},
		"cut short": {func(w *h.World, file *h.History) {
			first, _, _ := strings.Cut(w.Read(file.Path), "\n")
			w.Write(file.Path, first+"\n")
			file.Prompt("Water it").Save()
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			file := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Plant basil").Run("probe", "fertile loam").Answer("Planted.").Save()
			check(t, os.Chtimes(file.Path, day(2), day(2)))
			w.Eventually("there is a copy", func() bool { return w.CLI("list").Stderr != "" })
			w.StopDaemon()
			c.change(w, file)
			ed := w.Editor()
			kept := filepath.Join(w.Store(), "kept", file.Path+".zst")
			w.Eventually("the copy is renewed", func() bool { return strings.Contains(w.CLI("export", kept).Stdout, "Water it") })
			check(t, os.Remove(file.Path))
			equal(t, "the sessions", synced(ed).Sessions, c.sessions)
			for _, word := range []string{"loam", "Water"} {
				hit := only(t, h.Do(ed, command.Search, session.Search{Query: word}).Hits)
				contains(t, "the session with "+word, w.CLI("export", hit.SessionID).Stdout, word)
			}
			for _, s := range h.Do(ed, command.List, command.ListArgs{}).Sessions {
				h.Do(ed, command.Delete, command.DeleteArgs{SessionID: s.ID})
			}
			equal(t, "the copies after deleting all", keptFiles(w), nil)
		})
	}
}

func TestTurnsAddedElsewhereBringTheirTokens(t *testing.T) {
	eachFormat(t, func(t *testing.T, w *h.World, agent string) {
		file := w.NewHistory(agent, w.Workspace, day(1)).Prompt("Plant basil").Answer("Planted.").Save()
		ed := w.Editor()
		h.Do(ed, command.Rename, command.RenameArgs{Target: on(file.ID), Title: "Herbs"})
		ed.Join(file.ID)
		h.Await[transcript.AgentBound](ed)
		file.Prompt("Water it").Run("hose", "wet").Answer("Watered.").Save()
		ended, _ := h.Await[transcript.TurnCompleted](ed)
		equal(t, "the turn's usage", ended.Usage, transcript.Usage{InputTokens: 200, OutputTokens: 20})
		equal(t, "the session's", ed.Get().Totals.Usage, transcript.Usage{InputTokens: 300, OutputTokens: 30})
	})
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
