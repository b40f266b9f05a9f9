//go:build linux && agents

package integration

import (
	"testing"

	h "github.com/threadls/threadls/internal/harness"
)

// Each client searches the archive, and opens a hit in a session that another person has pushed.
func TestEveryClientOpensAHitInTheArchive(t *testing.T) {
	pg := teamArchive(t)
	laptop := pg.Join("ann", "laptop")
	laptop.Configure(pushGarden)
	laptop.NewHistory("codex", laptop.Workspace, day(1)).Prompt("Plant the basil").Run("dig", "sand\nfertile loam\nclay").Answer("Planted.").Save()
	pushed(laptop)

	t.Run("an editor with no plugin", func(t *testing.T) {
		ed := pg.JoinIn(t, "bob", "box").TextEditor(false)
		ed.Palette("search")
		ed.Expect("# Search")
		ed.Replace("Search for: ", "Search for: loam")
		ed.Act("Search the archive")
		ed.Expect("Plant the basil", "ann@laptop", "fertile loam")
		ed.ActOn("fertile loam", nil, "Open")
		ed.Expect("# Part of a session", "sand\nfertile loam\nclay")
	})
	t.Run("Neovim", func(t *testing.T) {
		w := pg.JoinIn(t, "bob", "box")
		w.InstallNeovimPlugin()
		n := withPlugin(w)
		n.Press(":Threadls archive loam<CR>")
		choose(t, n, "ann@laptop")
		n.AwaitLua(markedWord, "loam")
		n.Photograph("plugin-archive")
	})
	t.Run("VS Code", func(t *testing.T) {
		code := pg.JoinIn(t, "bob", "box").VSCode(h.VSCodeOptions{})
		code.Run("threadls: Search History")
		code.Picker("Words").ExpectFocus()
		code.Find(".quick-input-titlebar .codicon-archive").Click()
		code.Choices().Expect("Type to search")
		code.Picker("Words").Click()
		code.Type("loam")
		code.Choices().Expect("Plant the basil", "ann@laptop", "fertile loam")
		code.Photograph("archive")
		code.Keys("Enter")
		code.Chat().Find(".found").Expect("fertile loam")
	})
	t.Run("the page", func(t *testing.T) {
		w := pg.JoinIn(t, "bob", "box")
		v := visit(w, h.Phone, w.Site().Link)
		v.goTo("Search")
		v.Role("combobox", "Where").Select("Archive")
		v.Fill(v.Role("searchbox", "Search"), "loam")
		v.Role("main", "Hits").Expect("Plant the basil", "fertile loam", "ann@laptop")
		v.Look("archive")
		v.Role("main", "Hits").Find("button").Click("fertile loam")
		v.log.Find(".found").Expect("fertile loam")
	})
}
