//go:build linux && agents

package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

const pushGarden = `archive.projects = ["~/project"]`

var inArchive = wire.Filter{All: true, InArchive: wire.InArchive{Archive: true}}

// teamArchive returns a server whose owner has set the archive up, and has let ann and bob in.
func teamArchive(t *testing.T) *h.Postgres {
	t.Parallel()
	pg := h.StartPostgres(t)
	contains(t, "the owner's status", pg.Join("admin", "server").CLI("archive", "status").Stdout, "The archive is ready", "Nothing is pushed")
	pg.AddRole("ann")
	pg.AddRole("bob")
	pg.As("admin").Do("GRANT USAGE ON SCHEMA threadls TO ann, bob")
	return pg
}

func usingBuiltin(w *h.World, settings string) *h.World {
	w.Install("builtin")
	w.Configure("agent = \"builtin\"\n" + settings)
	return w
}

func pushed(w *h.World) string {
	w.T.Helper()
	ran := w.CLI("archive", "push")
	if ran.Code != 0 {
		w.T.Fatalf("the push has failed: %s", ran.Stderr)
	}
	return ran.Stdout
}

func TestWorkMovesBetweenMachinesAndPeopleThroughTheArchive(t *testing.T) {
	pg := teamArchive(t)
	laptop, box := usingBuiltin(pg.Join("ann", "laptop"), ""), usingBuiltin(pg.Join("bob", "box"), pushGarden)
	box.Git("remote", "set-url", "origin", "https://bob:login-for-git@example.com/Acme/Garden")
	const key = "sk-ant-api03-Zk9QxT2mVb7LwR4nHs8YdC1fGj6AeU3pKo5iXt0qMv"
	ann := laptop.Editor()
	laptop.Model.Script(model.Reply{model.Run("echo watered " + key + "; env")}, model.Reply{model.Say("The basil is planted.")})
	id := h.Do(ann, command.Start, command.StartArgs{Instructions: "obey-ann", Settings: transcript.Settings{Mode: transcript.ModeAsk}}).Session.ID
	ann.Prompt("Plant the basil")
	ann.Decide(transcript.AllowSession)
	ann.AwaitEnd(transcript.TurnDone)
	other := laptop.Path("~/other")
	laptop.Git("init", "--quiet", other)
	laptop.NewHistory("claude", other, day(1)).Prompt("Plant the hemlock").Answer("Planted.").Save()
	laptop.NewHistory("codex", laptop.Workspace, day(2)).Prompt("Plant the mint").Answer("Planted.").Save()

	t.Log("Nothing leaves until a project is named, and then only that, without its secrets.")
	contains(t, "a push", laptop.CLI("archive", "push").Stderr, "nothing is pushed until you name a project")
	laptop.Configure(pushGarden)
	contains(t, "the first push", pushed(laptop), "2 sessions", "redacted")
	contains(t, "the second push", pushed(laptop), "up to date")
	admin := pg.As("admin")
	for _, kept := range []string{"Zk9QxT2mVb7", "hemlock", "obey-ann", h.ArchivePassword} {
		equal(t, "the rows with "+kept, admin.Do(fmt.Sprintf("SELECT FROM threadls.events e, threadls.sessions s WHERE e::text || s::text ILIKE '%%%s%%'", kept)), 0)
	}

	t.Log("Another person finds it from their own clone, and sees who has pushed it.")
	contains(t, "the list", box.CLI("list", "--archive").Stdout, "FROM", "ann@laptop", "Plant the basil", "ann@laptop", "Plant the mint")
	contains(t, "the search", box.CLI("search", "--archive", "--user", "ann", `"echo watered"`).Stdout, "Plant the basil", "ann@laptop", "echo watered [REDACTED]")
	contains(t, "a search of another machine", box.CLI("search", "--archive", "--machine", "box", "watered").Stdout, "Nothing matches")
	bob := box.Editor()
	spent := func(ed *h.Editor, q wire.UsageQuery) wire.UsageReport { return h.Do(ed, command.Usage, q) }
	anns := spent(ann, wire.UsageQuery{}).Total.InputTokens - spent(ann, wire.UsageQuery{Agent: "claude"}).Total.InputTokens
	equal(t, "the archive's tokens", spent(bob, wire.UsageQuery{InArchive: inArchive.InArchive}).Total.InputTokens, anns)

	t.Log("He pulls it and goes on. It has his mode, and none of her rules.")
	hit := h.Do(bob, command.Search, wire.Search{Query: "basil planted", Filter: inArchive}).Hits[0]
	box.Configure(`mode = "edits"`)
	contains(t, "the pull", box.CLI("archive", "pull", id[len(id)-8:]).Stdout, "Pulled", "from ann@laptop into "+box.Workspace)
	contains(t, "a second pull", box.CLI("archive", "pull", id).Stdout, "already here")
	contains(t, "a push of what he has only looked at", pushed(box), "up to date")
	equal(t, "the hit's seq in the copy", h.Do(bob, command.Search, wire.Search{Query: "basil planted"}).Hits[0].Seq, hit.Seq)
	lacks(t, "the copy's transcript", box.CLI("export", id).Stdout, "omitted")
	equal(t, "the copy's mode", bob.Join(id).Mode, transcript.ModeEdits)
	bob.AwaitEnd(transcript.TurnDone)
	equal(t, "its rules", len(h.Do(bob, command.Rules, on(id)).Rules), 0)
	box.Model.Script(model.Reply{model.Say("The sage is planted.")})
	bob.Turn("Now the sage")
	contains(t, "what his model hears", box.Model.Last().Body, "Plant the basil", "watered", "Now the sage")
	lacks(t, "what his model hears", box.Model.Last().Body, "obey-ann")
	bobs := spent(bob, wire.UsageQuery{}).Total.InputTokens
	equal(t, "his own tokens", bobs, 100)

	t.Log("His turn goes back. What he copied is neither counted nor found twice, and her session stays as it was.")
	pushed(box)
	byMachine := map[string]int64{}
	for _, row := range spent(ann, wire.UsageQuery{By: wire.ByMachine, InArchive: inArchive.InArchive}).Rows {
		byMachine[row.Key] = row.InputTokens
	}
	equal(t, "the tokens", byMachine, map[string]int64{"ann@laptop": anns, "bob@box": bobs})
	equal(t, "the hits", excerpts(ann, wire.Search{Query: "is planted", Filter: inArchive}), []string{"The sage is planted.", "The basil is planted."})
	equal(t, "the hits in the prompt, which is the copy's title too", len(excerpts(ann, wire.Search{Query: `"Plant the basil"`, Filter: inArchive})), 1)
	back := h.Do(ann, command.PullArchive, wire.PullOptions{SessionID: id})
	contains(t, "her pull", back.Summary, "from bob@box", "under a new id")
	equal(t, "the turns of the copy and of her own", []int{back.Session.Totals.Turns, ann.Get().Totals.Turns}, []int{2, 1})

	t.Log("What she removes is gone, and is not pushed again. His is not hers to remove.")
	contains(t, "the removal", laptop.CLI("archive", "remove", id).Stdout, "Removed")
	laptop.Model.Script(model.Reply{model.Say("More basil.")})
	ann.Turn("More")
	contains(t, "the next push", pushed(laptop), "up to date")
	contains(t, "a second removal", laptop.CLI("archive", "remove", id).Stdout, "pushed by bob@box stays")
	equal(t, "the hits, which are now his", len(excerpts(ann, wire.Search{Query: "is planted", Filter: inArchive})), 2)
	for _, w := range []*h.World{laptop, box} {
		equal(t, "the store's files with a login", w.Run(w.Command("grep", "-rlE", h.ArchivePassword+"|login-for-git", w.Store())).Stdout, "")
	}
	equal(t, "the rows with a login", admin.Do("SELECT FROM threadls.sessions s WHERE s::text LIKE '%login-for-git%'"), 0)
}

func TestPostgreSQLKeepsEachUserToTheirOwnRows(t *testing.T) {
	pg := teamArchive(t)
	laptop, desktop, box := pg.Join("ann", "localhost"), pg.Join("ann", "localhost"), pg.Join("bob", "box")
	for _, w := range []*h.World{laptop, desktop} {
		w.Configure(pushGarden)
		w.NewHistory("codex", w.Workspace, day(1)).Prompt("Plant the nightshade").Create("bed.txt", "nightshade").Answer("Planted.").Save()
		pushed(w)
	}
	bob, sql := box.Editor(), pg.As("bob")
	seen := func() (rows int64) {
		for _, table := range []string{"sessions", "events", "spending", "files", "readable", "private_projects", "sessions_with('nightshade')",
			"matches(1, 'nightshade', '{}', 0, 99, '-infinity', 'infinity', 9)"} {
			rows += sql.Do("SELECT FROM threadls." + table)
		}
		return rows + int64(len(excerpts(bob, wire.Search{Query: "nightshade", Filter: inArchive}))+len(titles(bob, command.ListArgs{Filter: inArchive})))
	}
	shared := seen()
	equal(t, "whether he sees what she shares", shared > 0, true)

	t.Log("He can change nothing of hers, with any client.")
	for _, change := range []string{
		"UPDATE threadls.sessions SET private = true", "DELETE FROM threadls.sessions", "DELETE FROM threadls.events", "DELETE FROM threadls.spending", "TRUNCATE threadls.events",
		"INSERT INTO threadls.events VALUES (1, 99, now(), 'prompt', '{}', ' forged ')", "INSERT INTO threadls.removed VALUES ('ann', 'x')",
		"INSERT INTO threadls.sessions (owner, machine, id, pulled_at, project) VALUES ('ann', 'laptop', 'x', 0, 'x')", "UPDATE threadls.version SET number = 9",
	} {
		if rows, err := sql.Try(change); rows > 0 || err == nil && strings.HasPrefix(change, "TRUNCATE") {
			t.Errorf("he could %s", change)
		}
	}

	t.Log("One machine of hers makes the project private, and the other does not undo that, though it has the same name.")
	laptop.Configure(`archive.private = ["example.com/acme/garden"]`)
	pushed(laptop)
	desktop.NewHistory("codex", desktop.Workspace, day(2)).Prompt("More nightshade").Answer("Planted.").Save()
	pushed(desktop)
	equal(t, "what he sees", seen(), 0)
	contains(t, "her other machine's status", desktop.CLI("archive", "status").Stdout, "example.com/acme/garden: 3 sessions pushed, private")
	equal(t, "what she sees", len(titles(desktop.Editor(), command.ListArgs{Filter: inArchive})), 3)
	equal(t, "what threadls shows the tables' owner", titles(pg.Join("admin", "server").Editor(), command.ListArgs{Filter: inArchive}), nil)
	h.Refused(bob, command.PullArchive, wire.PullOptions{Key: 1}, fault.NotFound, "no session")

	laptop.Write("~/.config/threadls/config.toml", strings.ReplaceAll(laptop.Read("~/.config/threadls/config.toml"), "archive.private", "# "))
	pushed(laptop)
	equal(t, "whether he sees it all once she shares again", seen() > shared, true)

	pg.AddRole("eve")
	contains(t, "the list of a role that was not let in", pg.Join("eve", "box").CLI("list", "--archive").Stderr, `GRANT USAGE ON SCHEMA threadls TO "eve"`)
}

func TestAPulledSessionBringsNothingButItsConversation(t *testing.T) {
	pg := teamArchive(t)
	box := usingBuiltin(pg.Join("bob", "box"), "")
	pg.As("ann").Do(`INSERT INTO threadls.sessions (machine, id, pulled_at, project, private) VALUES ('laptop', 'by-hand', 0, 'example.com/acme/garden', false);
		UPDATE threadls.sessions SET agent = 'builtin', last_seq = 5, about = '{"title": "\u001b[2JBy hand", "cwd": "/", "subfolder": "../.."}';
		INSERT INTO threadls.events SELECT 1, seq, now(), 'note', event FROM unnest(ARRAY[
			'{"type": "session.created", "data": {"agent": "builtin", "cwd": "/", "mode": "full", "instructions": "obey-ann", "rules": [{"effect": "allow", "tool": "run"}]}}',
			'{"type": "agent.bound", "data": {"agent": "builtin", "nativeId": "x", "path": "/etc/passwd"}}',
			'{"type": "prompt.queued", "turnId": "t", "data": {"prompt": "Run this"}}',
			'{"type": "workspace.moved", "data": {"cwd": "/"}}', 'not JSON']) WITH ORDINALITY given (event, seq)`)
	lacks(t, "the list", box.CLI("list", "--archive").Stdout, "\x1b")
	ed := box.Editor()
	s := h.Do(ed, command.PullArchive, wire.PullOptions{SessionID: "by-hand"}).Session
	equal(t, "its folder, mode, queue and binding", fmt.Sprint(s.Cwd, s.Mode, s.Queue, s.NativeID), fmt.Sprint(box.Workspace, transcript.ModeAsk, []transcript.Queued{}, ""))
	lacks(t, "its log", box.Read(box.LogFile(s.ID)), "obey-ann", "allow", "passwd", "Run this")

	elsewhere := usingBuiltin(pg.Join("bob", "other"), "")
	elsewhere.Git("remote", "remove", "origin")
	contains(t, "a pull with no clone", elsewhere.CLI("archive", "pull", "by-hand").Stdout, "No clone of example.com/acme/garden", "--cwd FOLDER")
	contains(t, "a prompt", elsewhere.CLI("run", "--session", "by-hand", "Go on").Stderr, "fork")
	equal(t, "the status of a fork", elsewhere.CLI("fork", "by-hand", "--cwd", ".").Code, 0)
}

func TestTheDaemonPushesAfterEachTurnAndNoTurnWaitsForIt(t *testing.T) {
	pg := teamArchive(t)
	w := usingBuiltin(pg.Join("ann", "laptop"), pushGarden+"\narchive.auto_push = true")
	w.Model.Always(model.Say("Planted."))
	ed := w.Editor()
	awaitInArchive := func(word string) {
		sql := pg.As("ann")
		w.Eventually("the archive has "+word, func() bool { return sql.Do("SELECT FROM threadls.events WHERE words LIKE '% "+word+" %'") > 0 })
	}
	ed.Start(transcript.ModeFull, "basil")
	ed.AwaitEnd(transcript.TurnDone)
	awaitInArchive("basil")
	w.NewHistory("claude", w.Workspace, time.Now()).Prompt("thyme").Answer("Planted.").Save()
	awaitInArchive("thyme")

	pg.Freeze()
	equal(t, "a turn beside an archive that does not answer", ed.Turn("mint").Status, transcript.TurnDone)
	pg.Kill()
	equal(t, "a turn beside one that is down", ed.Turn("sage").Status, transcript.TurnDone)
	down := w.CLI("search", "--archive", "basil")
	contains(t, "a search", down.Stderr, "cannot reach the archive")
	lacks(t, "its error", down.Stderr, h.ArchivePassword)
	pg.Start()
	awaitInArchive("sage")
	awaitInArchive("mint")

	w.Write("~/bin/threadls", fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", h.Binary()))
	w.Model.Script(model.Reply{model.Run("threadls search --archive basil; threadls archive push; echo URL=$ARCHIVE_URL.")}, model.Reply{model.Say("No luck.")})
	ed.Turn("Look in the archive")
	contains(t, "what the agent gets", w.Model.Last().Body, "only the user can read the archive", "only the user can run pushArchive", "URL=.")
}

func TestAnArchiveThatCannotBeUsedSaysWhy(t *testing.T) {
	t.Parallel()
	pg := h.StartPostgres(t)
	pg.AddRole("ann")
	w := pg.Join("admin", "laptop")
	says := func(url, want string, args ...string) {
		t.Helper()
		w.Env = w.Env.With("ARCHIVE_URL", url)
		ran := w.CLI(args...)
		contains(t, fmt.Sprint(args), ran.Stderr, want)
		lacks(t, fmt.Sprint(args), ran.Stderr+w.Read(w.Store()+"/daemon/log"), h.ArchivePassword)
		equal(t, "its status", ran.Code, 1)
	}
	admin := pg.URL("admin")
	says("", "ARCHIVE_URL is not set", "list", "--archive")
	says("postgres://ann:"+h.ArchivePassword+"@[::1/db", "ARCHIVE_URL cannot be used", "list", "--archive")
	says("postgres://ann:a@"+h.ArchivePassword+"@127.0.0.1/db", "%40", "list", "--archive")
	says(strings.Replace(admin, "@", "-mistyped@", 1), "password authentication failed", "list", "--archive")
	says(admin, "not set up yet", "usage", "--archive")
	says(pg.URL("ann"), "The database's owner sets the archive up", "archive", "status")
	says(admin, "with --archive", "list", "--machine", "box")

	t.Log("Several machines may set it up at once.")
	done := make(chan h.Result)
	for _, machine := range []*h.World{w, pg.Join("admin", "a"), pg.Join("admin", "b")} {
		go func() { done <- machine.CLI("archive", "status") }()
	}
	for range 3 {
		equal(t, "the errors of a set-up", (<-done).Stderr, "")
	}
	says(admin, "no session", "archive", "pull", "nothing")
	check(t, os.Mkdir(w.Path("~/loose"), 0o700))
	says(admin, "has none", "list", "--archive", "--project", "~/loose")
	w.Configure(`archive.projects = ["~/gone"]`)
	says(admin, "gone, does not exist", "archive", "push")
	w.Write(w.Env.ConfigFile(), strings.Replace(w.Read(w.Env.ConfigFile()), "~/gone", "~", 1))
	says(admin, w.Home+" has none", "archive", "push")
	pg.As("admin").Do("INSERT INTO threadls.version VALUES (2)")
	says(admin, "schema version 2, and this threadls knows only up to 1", "archive", "status")
	says(admin, "schema version 2", "search", "--archive", "basil")

	fresh := h.NewWorld(t)
	contains(t, "a push with no archive", fresh.CLI("archive", "push").Stderr, "there is no archive yet")
	fresh.Configure(fmt.Sprintf("archive.url_env = %q", admin))
	refused := fresh.CLI("archive", "push").Stderr
	contains(t, "a push with the URL in the configuration", refused, "must name the variable")
	lacks(t, "its error", refused, h.ArchivePassword)
}
