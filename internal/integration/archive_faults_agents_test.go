//go:build linux && agents

package integration

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
)

// everyHit returns all pages of a search, a line for each hit.
func everyHit(ed *h.Editor, search wire.Search) (lines []string) {
	for search.Limit = max(search.Limit, 7); ; {
		page := h.Do(ed, command.Search, search)
		for _, hit := range page.Hits {
			lines = append(lines, fmt.Sprint(hit.SessionID, " ", hit.Seq, " ", hit.Label(), " ", hit.At, " ", hit.Title))
		}
		if search.Cursor = page.NextCursor; search.Cursor == "" {
			return lines
		}
	}
}

func tokensOf(ed *h.Editor, in wire.InArchive) wire.Spent {
	return h.Do(ed, command.Usage, wire.UsageQuery{InArchive: in}).Total
}

func TestAPushGoesOnAfterEitherSideIsKilled(t *testing.T) {
	pg := teamArchive(t)
	w := pg.Join("ann", "laptop")
	w.Configure(pushGarden)
	history := w.NewHistory("claude", w.Workspace, day(1))
	for i := range 300 {
		history.Prompt(fmt.Sprint("Plant bed", i)).Run("water", "wet").Answer("Planted.")
	}
	history.Save()
	// A push waits at a later batch for as long as the test holds a lock.
	pg.As("admin").Do(`CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(NEW.seq); RETURN NEW; END';
		CREATE TRIGGER wait BEFORE INSERT ON threadls.events FOR EACH ROW WHEN (NEW.seq IN (700, 1200)) EXECUTE FUNCTION wait()`)
	cutOff := func(seq int, kill func()) string {
		sql, ended := pg.As("admin"), make(chan h.Result)
		sql.Do(fmt.Sprintf("SELECT pg_advisory_lock(%d)", seq))
		go func() { ended <- w.CLI("archive", "push") }()
		w.Eventually("the push is half-way", func() bool { return sql.Do("SELECT FROM pg_locks WHERE NOT granted") > 0 })
		kill()
		_, _ = sql.Try("SELECT pg_advisory_unlock_all()") // The server may be gone.
		return (<-ended).Stderr
	}
	cutOff(700, w.KillDaemon)
	contains(t, "a push whose server is killed", cutOff(1200, pg.Kill), "the archive")
	pg.Start()
	sql := pg.As("admin")
	equal(t, "the events of the whole batches", sql.Do("SELECT FROM threadls.events"), 1000)
	contains(t, "a pull of what is there", pg.Join("bob", "box").CLI("archive", "pull", history.ID).Stdout, "Pulled")

	rest := pushed(w)
	contains(t, "the last push", rest, fmt.Sprint("Pushed ", sql.Do("SELECT FROM threadls.events")-1000, " events"))
	ed := w.Editor()
	search := wire.Search{Query: "planted", SessionID: history.ID, Filter: wire.Filter{Limit: 100}}
	here := everyHit(ed, search)
	search.Archive = true
	equal(t, "the hits", everyHit(ed, search), here)
	equal(t, "their number", len(here), 300)
	equal(t, "the tokens", tokensOf(ed, inArchive.InArchive), tokensOf(ed, wire.InArchive{}))
}

// A machine is one whose agents' files change at random.
type machine struct {
	*h.World
	name      string
	ed        *h.Editor
	histories []*h.History
	removed   []string
}

var gardenWords = []string{"basil", "Straße", "c++", "foo_bar", "接続", "mint", "minted", "bar", "foo"}

func sentence(random *rand.Rand) string {
	var words []string
	for range 1 + random.IntN(4) {
		words = append(words, gardenWords[random.IntN(len(gardenWords))])
	}
	return strings.Join(words, " ")
}

func (g *machine) change(random *rand.Rand) {
	if len(g.histories) == 0 || random.IntN(3) > 0 {
		started := day(1).AddDate(0, 0, -len(g.histories))
		g.histories = append(g.histories, g.NewHistory([]string{"claude", "codex"}[random.IntN(2)], g.Workspace, started).Prompt(sentence(random)).Answer("Yes").Save())
		return
	}
	one := g.histories[random.IntN(len(g.histories))]
	switch random.IntN(8) {
	case 0: // The file loses its end, and then goes on.
		content := g.Read(one.Path)
		g.Write(one.Path, content[:strings.LastIndexByte(content[:len(content)-1], '\n')+1])
		one.Prompt(sentence(random)).Answer("Anew").Save()
	case 1:
		h.Do(g.ed, command.RemoveFromArchive, command.DeleteArgs{SessionID: one.ID})
		g.removed = append(g.removed, one.ID)
	case 2: // A turn that has no end yet.
		one.Prompt(sentence(random)).Save()
	case 3:
		one.Prompt(sentence(random)).Create("beds/"+gardenWords[random.IntN(2)]+".txt", "soil").Answer("Made").Save()
	default:
		one.Prompt(sentence(random)).Run(sentence(random), sentence(random)).Answer(sentence(random)).Save()
	}
}

// The model is each machine's own search and usage.
func TestTheArchiveAgreesWithItsModel(t *testing.T) {
	pg := teamArchive(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	var machines []*machine
	for i, role := range []string{"ann", "ann", "bob"} {
		g := &machine{name: fmt.Sprint("machine", i)}
		g.World = pg.Join(role, g.name)
		g.Configure(pushGarden + "\n" + keepNoCopies)
		g.ed = g.Editor()
		machines = append(machines, g)
	}
	// PostgreSQL keeps the places of only so many words, and no more than a megabyte of them.
	var many strings.Builder
	for i := range 150_000 {
		fmt.Fprint(&many, " bar w", i)
	}
	machines[0].NewHistory("claude", machines[0].Workspace, day(9)).Prompt("Count\x00").Run("count", "basil"+many.String()+" foo bar").Run("repeat", strings.Repeat("mint ", 20_000)+"foo").Save()

	for round := range 4 {
		var pushing sync.WaitGroup
		for _, g := range machines {
			for range 12 {
				g.change(random)
			}
			if random.IntN(4) == 0 {
				g.StopDaemon()
			}
			pushing.Go(func() { equal(t, "the errors of a push", g.CLI("archive", "push").Stderr, "") })
		}
		pushing.Wait()
		for _, g := range machines {
			for _, query := range []string{sentence(random), `"` + sentence(random) + `"`, "mint*", "strasse", `"foo bar" basil`, `"mint foo"`, "w149999", `"bar fo*"`} {
				search := wire.Search{Query: query, PerSession: random.IntN(4), File: []string{"", "", "", "beds/basil.txt"}[random.IntN(4)]}
				if random.IntN(4) == 0 {
					search.Since, search.Agent = day(1).AddDate(0, 0, -10), "codex"
				}
				want := slices.DeleteFunc(everyHit(g.ed, search), func(line string) bool { return slices.Contains(g.removed, strings.Fields(line)[0]) })
				search.InArchive = wire.InArchive{Archive: true, Machine: g.name}
				equal(t, fmt.Sprintf("in round %d, the hits of %+v", round, search), everyHit(machines[2].ed, search), want)
			}
		}
	}
	for _, g := range machines {
		for _, one := range g.histories {
			if slices.Contains(g.removed, one.ID) {
				check(t, os.Remove(one.Path))
			}
		}
		synced(g.ed)
		equal(t, "the tokens of "+g.name, tokensOf(g.ed, wire.InArchive{Archive: true, Machine: g.name}), tokensOf(g.ed, wire.InArchive{}))
	}
}

func TestTurningRedactionOnReplacesWhatWasPushedWithout(t *testing.T) {
	pg := teamArchive(t)
	w, sql := pg.Join("ann", "laptop"), pg.As("ann")
	w.Configure(pushGarden)
	redacting := w.Read("~/.config/threadls/config.toml")
	w.Configure("archive.redact = false")
	parent := w.NewHistory("claude", w.Workspace, day(1)).Prompt("Log in").Run("login", "password=Zk9QxT2mVb7LwR4n").Answer("In.").Save()
	parent.Subagent("scout").Prompt("Scout").Answer("Seen.").Save()
	const withSecret = "SELECT FROM threadls.events e WHERE e::text ILIKE '%Zk9QxT2mVb7%'"
	pushed(w)
	equal(t, "the events with the secret", sql.Do(withSecret), 1)
	w.Write("~/.config/threadls/config.toml", redacting)
	pushed(w)
	equal(t, "the events with the secret", sql.Do(withSecret), 0)

	t.Log("A subagent sits under its parent, and goes with it.")
	contains(t, "the list", w.CLI("list", "--archive").Stdout, "Log in (1 subagent)")
	contains(t, "the list of subagents", w.CLI("list", "--archive", "--parent", parent.ID).Stdout, "Scout")
	w.CLI("archive", "remove", parent.ID)
	parent.Subagent("second").Prompt("Scout again").Answer("Seen.").Save()
	pushed(w)
	equal(t, "the sessions and events", sql.Do("SELECT FROM threadls.sessions")+sql.Do("SELECT FROM threadls.events"), 0)
}

func TestAConversationStaysWithItsProject(t *testing.T) {
	pg := teamArchive(t)
	w, bob := usingBuiltin(pg.Join("ann", "laptop"), `archive.projects = ["example.com/acme/garden"]
		archive.private = ["example.com/acme/diary"]`), pg.Join("bob", "box").Editor()
	w.Model.Always(model.Say("Noted."))
	diary := w.Path("~/diary")
	w.Git("init", "--quiet", diary)
	w.Git("-C", diary, "remote", "add", "origin", "https://example.com/acme/diary")
	ed := w.Editor()
	id := h.Do(ed, command.Start, command.StartArgs{Cwd: diary}).Session.ID
	ed.Turn("nightshade")
	pushed(w)

	t.Log("A fork in a shared project would bring the private conversation with it.")
	equal(t, "the status of the fork", w.CLI("fork", id, "--cwd", w.Workspace).Code, 0)
	contains(t, "the push", pushed(w), "begins with a conversation from example.com/acme/diary")

	t.Log("The private folder becomes a clone of the shared project.")
	w.Git("-C", diary, "remote", "set-url", "origin", "https://example.com/acme/garden")
	ed.Turn("more nightshade")
	w.CLI("delete", h.Do(ed, command.List, command.ListArgs{}).Sessions[0].ID)
	pushed(w)
	equal(t, "what another person finds", excerpts(bob, wire.Search{Query: "nightshade", Filter: inArchive}), nil)
	equal(t, "what she finds", excerpts(ed, wire.Search{Query: "nightshade", Filter: inArchive}), []string{"more nightshade", "nightshade"})
}

func TestACloneDoesNotInheritTheSessionsOfItsFolder(t *testing.T) {
	pg := teamArchive(t)
	w := usingBuiltin(pg.Join("ann", "laptop"), `archive.projects = ["example.com/acme/garden"]`)
	w.Model.Always(model.Say("Noted."))
	ed, folder := w.Editor(), w.Path("~/work")
	shared := func() []string {
		found := excerpts(ed, wire.Search{Query: "plant", Filter: inArchive})
		slices.Sort(found)
		return found
	}
	clone := func(remote string) {
		check(t, os.RemoveAll(folder))
		w.Git("clone", "--quiet", w.Workspace, folder)
		w.Git("-C", folder, "remote", "set-url", "origin", remote)
	}
	inCodex := func(remote, prompt string, at time.Time) {
		file := w.NewHistory("codex", folder, at).Prompt(prompt).Answer("Done.").Save().Path
		w.Write(file, strings.Replace(w.Read(file), `"originator"`, fmt.Sprintf(`"git":{"repository_url":%q},"originator"`, remote), 1))
	}
	w.Git("commit", "--allow-empty", "-m", "Begin")
	clone("https://example.com/client/secret")
	old := h.Do(ed, command.Start, command.StartArgs{Cwd: folder}).Session.ID
	ed.Turn("plant nightshade")
	w.NewHistory("claude", folder, day(1)).Prompt("plant hemlock").Answer("Done.").Save()
	inCodex("https://example.com/client/secret", "plant foxglove", time.Now().Add(time.Hour))
	inCodex("git@example.com:acme/garden.git", "plant mint", day(1))

	clone("https://example.com/acme/garden")
	w.CLI("fork", old)
	h.Do(ed, command.Start, command.StartArgs{Cwd: folder})
	ed.Turn("plant basil")
	contains(t, "the push", pushed(w), "from before the clone", "Left out 1 session of example.com/client/secret", "Left out 2 sessions", "--earlier example.com/acme/garden")
	lacks(t, "a second push", pushed(w), "up to date")
	contains(t, "the status", w.CLI("archive", "status").Stdout, "Left out 2 sessions")
	equal(t, "what is shared", shared(), []string{"plant basil", "plant mint"})

	t.Log("An older clone is moved into a folder.")
	w.Git("-C", folder, "remote", "set-url", "origin", "https://example.com/client/secret")
	w.Git("-C", folder, "commit", "--allow-empty", "-m", "Secret")
	old = h.Do(ed, command.Start, command.StartArgs{Cwd: folder}).Session.ID
	ed.Turn("plant yew")
	w.CLI("fork", old)
	check(t, errors.Join(os.RemoveAll(folder+"/.git"), os.Rename(w.Path(".git"), folder+"/.git")))
	pushed(w)
	lacks(t, "what is shared", fmt.Sprint(shared()), "yew")

	w.CLI("archive", "push", "--earlier", "~/work")
	contains(t, "what is shared once the user has vouched for it", fmt.Sprint(shared()), "hemlock", "yew")
	lacks(t, "what is shared then", fmt.Sprint(shared()), "foxglove") // Its file names the other project.
	w.CLI("archive", "push", "--earlier", "example.com/client/secret")
	contains(t, "what is shared once the user has called that a rename", fmt.Sprint(shared()), "foxglove")
	lacks(t, "the status then", w.CLI("archive", "status").Stdout, "Left out")
}

func TestARenamedMachineKeepsWhatItHasPushed(t *testing.T) {
	pg := teamArchive(t)
	w, bob := pg.Join("ann", "laptop"), pg.Join("bob", "box").Editor()
	w.Configure(`archive.private = ["~/project"]`)
	w.NewHistory("codex", w.Workspace, day(1)).Prompt("Plant the mint").Answer("Planted.").Save()
	pushed(w)
	const file = "~/.config/threadls/config.toml"
	w.Write(file, strings.NewReplacer("laptop", "desktop", "archive.private", "archive.projects").Replace(w.Read(file)))
	contains(t, "the push", pushed(w), "up to date")
	sessions := h.Do(bob, command.List, command.ListArgs{Filter: inArchive}).Sessions
	if len(sessions) != 1 || sessions[0].Archived.Machine != "desktop" {
		t.Errorf("another person sees %+v", sessions)
	}
}

func TestARemovedSessionDoesNotComeBackFromTheAgentsOwnFile(t *testing.T) {
	pg := teamArchive(t)
	w := pg.Join("ann", "laptop")
	w.Install("claude")
	w.Configure("agent = \"claude\"\n" + pushGarden)
	w.Model.Script(model.Reply{model.Say("Planted.")})
	equal(t, "the status of a turn", w.CLI("run", "Plant the nightshade").Code, 0)
	pushed(w)
	id := regexp.MustCompile(`[0-9a-f]{8}`).FindString(w.CLI("list").Stdout)
	contains(t, "the removal", w.CLI("archive", "remove", id).Stdout, "Removed")

	w.CLI("daemon", "stop")
	check(t, os.RemoveAll(w.Store()))
	contains(t, "the list of a new store", w.CLI("list").Stdout, "nightshade")
	contains(t, "its push", pushed(w), "up to date")
}

func TestOneUsersRowsCannotBreakTheArchiveForAnother(t *testing.T) {
	pg := teamArchive(t)
	sql, box := pg.As("ann"), pg.Join("bob", "box")
	sql.Do(`INSERT INTO threadls.sessions (machine, id, pulled_at, project, private) VALUES ('laptop', 'by-hand', 0, 'example.com/acme/garden', false);
		INSERT INTO threadls.events SELECT 1, n * 90000, now(), 'note', '{}' FROM generate_series(1, 200) n`)
	if _, err := sql.Try("UPDATE threadls.sessions SET updated_at = 'infinity'"); err == nil {
		t.Error("a session can have a time that no client reads")
	}
	contains(t, "a pull of what is mostly gaps", box.CLI("archive", "pull", "by-hand").Stderr, "event 180000 follows event 90000")
}

func TestALongCommandDoesNotMakeAPushStartOver(t *testing.T) {
	pg := teamArchive(t)
	w := pg.Join("ann", "laptop")
	w.Configure(pushGarden)
	history := w.NewHistory("claude", w.Workspace, time.Now().Add(-10*time.Minute)).Prompt("Build it").Run("make", "built").Answer("Built.")
	path := history.Save().Path
	whole := w.Read(path)
	begun, _, _ := strings.Cut(whole, `"tool_result"`)
	w.Write(path, begun[:strings.LastIndex(begun, "\n")+1])
	pushed(w)
	sql := pg.As("ann")
	equal(t, "the calls that are pushed", sql.Do("SELECT FROM threadls.events WHERE event LIKE '%tool.started%'"), 1)
	equal(t, "the results that are made up for them", sql.Do("SELECT FROM threadls.events WHERE event LIKE '%tool.completed%'"), 0)
	w.Write(path, whole)
	contains(t, "the push after the command", pushed(w), "Pushed")
	equal(t, "the transactions that have written the events", sql.Do("SELECT DISTINCT xmin::text FROM threadls.events"), 2)
}
