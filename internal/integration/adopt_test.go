//go:build unix

package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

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
