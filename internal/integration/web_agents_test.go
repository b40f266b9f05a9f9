//go:build unix && agents

package integration

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"net"
	"strings"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func onEachDevice(t *testing.T, story func(t *testing.T, w *h.World, device h.Device)) {
	t.Parallel()
	for _, device := range []h.Device{h.Phone, h.Desktop} {
		t.Run(string(device), func(t *testing.T) {
			t.Parallel()
			story(t, h.NewWorld(t), device)
		})
	}
}

// behindNginx serves the page through nginx, with TLS and the manual's settings.
func behindNginx(w *h.World) (site *h.Site, host string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(w.T, err)
	address := free.Addr().String()
	host = strings.Replace(address, "127.0.0.1", "threadls.localhost", 1)
	site = w.Site("--public-url", "https://"+host)
	_, server, _ := strings.Cut(shipped(w, "docs/web.md"), "```nginx\n")
	server, _, _ = strings.Cut(server, "```")
	server = strings.NewReplacer("443", address, "127.0.0.1:8765", site.Address, "/etc/ssl/threadls", w.Path("~/tls")).Replace(server)
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		server += fmt.Sprintf("%s_temp_path %s;\n", kind, w.Path("~/tmp"))
	}
	w.Write("~/nginx.conf", fmt.Sprintf("daemon off; master_process off; user root; pid %s; events {}\nhttp { access_log off;\n%s}", w.Path("~/nginx.pid"), server))
	nginx := w.Command(h.Need(w.T, "nginx"), "-c", w.Path("~/nginx.conf"), "-e", w.Path("~/nginx.log"))
	check(w.T, free.Close())
	check(w.T, nginx.Start())
	w.T.Cleanup(func() { _ = nginx.Wait() }) // The test's end kills it.
	w.Eventually("nginx listens", func() bool { return w.Exists("~/nginx.pid") })
	return site, host
}

// A visitor is a person at the page.
type visitor struct {
	*h.Page
	log, approval, box, sheet, toast h.Element
}

func visit(w *h.World, device h.Device, link string) visitor {
	p := w.Page(device)
	p.Visit(link)
	return visitor{p, p.Role("log", "Transcript"), p.Role("region", "Approval"), p.Role("textbox", "Prompt"), p.Find("dialog[open]"), p.Find(".toast")}
}

// submit sends what is in the box: with a thumb, or with a key.
func (v visitor) submit() {
	if v.Device == h.Phone {
		v.Find(".composer .primary").Click()
	} else {
		v.box.Click()
		v.Keys("Enter")
	}
}

func (v visitor) send(text string) {
	v.Fill(v.box, text)
	v.submit()
	v.box.ExpectValue("")
}

// goTo opens a screen by its tab, which a phone has only beside the board.
func (v visitor) goTo(tab string) {
	if v.Device == h.Phone && h.Value[bool](v.Element, `!!document.querySelector('.back')`) {
		v.Find(".back").Click()
	}
	v.Role("navigation", "Screens").Find("a").Click(tab)
}

// choose answers the sheet that asks a question.
func (v visitor) choose(question, answer string) {
	v.Role("dialog", question).Find("button").Click(answer)
	v.Role("dialog", question).ExpectGone()
}

// Chromium can reach no push service here, so only its subscription is replaced.
const subscribeWith = `Object.assign(PushManager.prototype, {
	getSubscription: async () => null, subscribe: async () => ({ toJSON: () => (%s) }) })`

func TestThePageRunsASessionAndReviewsIt(t *testing.T) {
	onEachDevice(t, func(t *testing.T, w *h.World, device h.Device) {
		w.Install("claude")
		w.Configure(`agent = "claude"`)
		w.Write("bed.txt", "soil\nweeds\n"+strings.Repeat("path\n", 10)+"stones\n")
		service, site, host := withPushService(w), (*h.Site)(nil), ""
		if device == h.Phone {
			site, host = behindNginx(w)
		} else {
			site = w.Site()
			host = site.Address
		}
		v := visit(w, device, site.Link)
		v.Expect("There is no session yet")
		lacks(t, "the address", h.Value[string](v.Element, "location.href"), "pair")
		v.Evaluate(fmt.Sprintf(subscribeWith, jsonx.MustMarshal(service.Subscription()))+"&& null", nil)
		v.Prepare(fmt.Sprintf(subscribeWith, jsonx.MustMarshal(service.Subscription())))
		v.goTo("Device")
		v.Press("Turn on")
		v.Expect("Notifications are on")
		v.Look("device")
		equal(t, "why the page cannot be installed", v.Obstacles(), []string{})

		t.Log("A session is started with a photo, and its plan is accepted.")
		var photo bytes.Buffer
		check(t, jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 4000, 1000)), nil))
		w.Write("~/photo.jpg", photo.String()+"GPS 52N 13E")
		edit := "sed -i 's/weeds/basil/; s/stones/nettles/' bed.txt"
		w.Model.Script(model.Reply{model.ProposePlan("1. Pull the **weeds**\n2. Plant the bed")}, model.Reply{model.Question("Which herb?", "Basil", "Mint")},
			model.Reply{model.Say("I will plant it now."), model.Run(edit + " && touch planted")}, model.Reply{model.Say("The **basil** is in `bed.txt`:\n\n```go\nfunc water(days int) { pour(days, \"can\") }\n```")})
		v.goTo("New")
		v.Role("list", "Agents").Expect("Claude Code")
		v.Press("Folder: project")
		v.choose("In which project?", "project")
		v.Press("Mode: default")
		v.sheet.Expect("Proposes a plan")
		v.Look("modes")
		v.choose("What may the agent do unasked?", "Proposes a plan")
		v.Role("button", "Add photos").Upload(w.Path("~/photo.jpg"))
		v.Role("list", "Attachments").Expect()
		v.Fill(v.box, "Plant this bed")
		v.Look("new")
		v.submit()
		v.approval.Expect("Pull the weeds")
		v.Look("plan")
		v.approval.Find(".primary").Click()
		v.approval.Find("label").Click("Basil")
		v.Look("question")
		v.approval.Press("Answer")
		v.approval.Expect(edit)
		v.log.Find("img").Expect()
		equal(t, "the photo's width", h.Value[int](v.Element, `document.querySelector('.prompt img').naturalWidth`), 2000)
		contains(t, "what the model got", w.Model.Last().Body, "image/jpeg", "Basil")

		t.Log("A notification opens the session that waits, which the board has first.")
		ed := w.Editor()
		id := ed.Join(h.Do(ed, command.List, command.ListArgs{}).Sessions[0].ID).ID
		equal(t, "the files with the photo's place", w.Run(w.Command("grep", "-rlD", "skip", "GPS 52N", w.Store())).Stdout, "")
		v.goTo("Sessions")
		v.Role("region", "Needs you").Expect("Plant this bed", "sed -i")
		v.Look("board")
		// Polling for it could lose it: Chromium's list drops a notification that is not on the screen yet.
		v.InWorker(`void (self.showing = new Promise((resolve) => {
			const show = registration.showNotification.bind(registration);
			registration.showNotification = (...args) => (resolve(show(...args)), showing);
		}))`, nil)
		v.Push(awaitNote(w, service, 1))
		var shown string
		w.Eventually("the notification is shown", func() bool {
			v.InWorker(`showing.then(() => registration.getNotifications()).then((all) => (self.shown = all[0], all.map(({ title, body }) => title + ': ' + body).join()))`, &shown)
			return shown != ""
		})
		equal(t, "the notification", shown, "Needs your answer: claude in project")
		v.InWorker(`void dispatchEvent(Object.assign(new NotificationEvent('notificationclick', { notification: shown }), { waitUntil: (p) => p.catch(() => {}) }))`, nil)
		v.approval.Expect(edit)
		v.Look("approval")
		v.Prefer("dark")
		v.Look("approval-dark")
		if device == h.Phone {
			v.approval.Press("Allow")
		} else {
			v.box.ExpectFocus()
			v.Keys("Alt+Enter")
		}
		v.log.Expect("The basil is in", "Done")
		v.Look("chat-dark")

		t.Log("One hunk is kept, and one is reverted with a comment, which the agent gets.")
		v.Role("link", "Review").Click()
		bed := v.Role("region", "bed.txt")
		bed.Expect("-weeds", "+basil", "-stones", "+nettles")
		v.Look("review-dark")
		v.Prefer("light")
		v.Look("review")
		bed.Role("group", "Line 2").Press("Keep")
		bed.Role("group", "Line 2").Expect("Kept")
		bed.Role("group", "Line 13").Press("Comment")
		v.Fill(v.sheet.Find("textarea"), "Nettles sting")
		v.Look("comment")
		v.sheet.Press("Add, and revert")
		v.toast.Expect("Reverted")
		bed.Role("list", "Unsent comments").Expect("Nettles sting")
		v.Look("reviewed")
		equal(t, "the bed", strings.ReplaceAll(w.Read("bed.txt"), "path\n", ""), "soil\nbasil\nstones\n")

		t.Log("While it answers, it is steered, and a prompt is queued and another taken back.")
		hold := model.NewHold()
		w.Model.Script(model.Reply{model.Say("No more nettles, then").Until(hold), model.Read(w.Path("bed.txt"))})
		v.Press("Send 1 comment")
		v.log.Expect("Nettles sting", "No more nettles")
		v.Fill(v.box, "And mind the roses")
		v.Find(`.composer [aria-label^="Steer"]`).Click()
		v.box.ExpectValue("")
		v.send("Water it")
		v.send("Pave it")
		v.Role("list", "Pending work").Expect("Water it", "Pave it")
		v.Look("queue")
		v.Press("Withdraw to edit: Pave it")
		v.box.ExpectValue("Pave it")
		hold.Release()
		v.log.Expect("Done", "Water it", "Done")
		contains(t, "what the model heard", w.Model.Last().Body, "Nettles sting", "mind the roses", "Water it")
		lacks(t, "what the model heard", w.Model.Last().Body, "Pave it")

		t.Log("Back and a reload keep the place, and the draft.")
		v.Back()
		bed.Expect("Kept")
		v.Reload()
		bed.Expect("Kept")
		v.Role("link", "Chat").Click()
		v.box.ExpectValue("Pave it")

		t.Log("A search opens the session at its hit, from where the first turn is rewound.")
		v.goTo("Search")
		v.Fill(v.Role("searchbox", "Search"), "pour")
		v.Role("main", "Hits").Expect("Plant this bed", "pour(days")
		v.Look("search")
		v.Role("main", "Hits").Find("a").Click("pour(days")
		v.log.Find(".found").Expect("pour(days")
		v.Press("More actions")
		v.Look("menu")
		v.choose("This session", "Rewind")
		v.choose("Rewind to before which turn?", "Plant this bed")
		v.choose("What should go back?", "Files and conversation")
		v.sheet.Expect("out of the conversation", "Restore bed.txt", "Delete planted")
		v.Look("rewind")
		v.sheet.Press("Rewind")
		v.box.ExpectValue("Plant this bed")
		v.Role("list", "Drafts set aside").Expect("Pave it")
		equal(t, "the files", fmt.Sprint(strings.Fields(w.Read("bed.txt"))[1], w.Exists("planted")), "weedsfalse")
		contains(t, "the address", h.Value[string](v.Element, "location.href"), id)
		equal(t, "whom the page has asked anything", v.Hosts(), []string{host})
	})
}

func TestThePageComparesAttemptsAndShowsWhatWasSpent(t *testing.T) {
	onEachDevice(t, func(t *testing.T, w *h.World, device h.Device) {
		w.Install("codex")
		w.Install("claude")
		w.Configure(keepNoCopies)
		for _, day := range []int{2, 3, 6, 9} {
			history := w.NewHistory("claude", w.Workspace, time.Now().AddDate(0, 0, -day))
			for range day {
				history.Prompt(fmt.Sprint("Weed row ", day)).Answer("Weeded.")
			}
			history.Save()
		}
		w.Model.Script(model.Reply{model.Say("Sown.").Using(92, time.Now().Add(2*time.Hour))})
		w.CLI("run", "--agent", "codex", "Sow")
		hold := scriptTwoGardeners(w)
		v := visit(w, device, w.Site().Link)
		v.goTo("Usage")
		v.Role("region", "Limits").Expect("codex", "5-hour", "92%")
		v.Role("img", "Spending by day").Find("rect >> nth=4").Expect()
		v.Look("usage")
		v.Role("combobox", "Rows").Select("By agent")
		v.Find("tbody").Expect("codex")
		v.Find("tfoot").Expect("Total", "2.1k", "220") // Each of the 21 turns has taken 100 tokens.
		v.Prefer("dark")
		v.Look("usage-dark")
		v.Prefer("light")

		v.goTo("Sessions")
		w.CLI("run", "--detach", "--agent", "codex,claude", "--mode", "full", "Plant the bed")
		v.Role("region", "Needs you").Expect("Plant the bed", "Failed its gates", "codex")
		v.Role("region", "Working").Expect("Plant the bed", "claude")
		v.Look("attempts-board")
		v.Role("region", "Working").Role("link", "Compare the attempts at Plant the bed").Click()
		codex, claude := v.Role("region", "Attempt 1 codex"), v.Role("region", "Attempt 2 claude")
		codex.Expect("done", "failed")
		claude.Expect("running")
		hold.Release()
		claude.Expect("done", "passed", "The mint is in.")
		v.Role("combobox", "To").Select("2 claude")
		v.Role("combobox", "From").Select("1 codex")
		v.Role("region", "Difference").Expect("-nettles", "+mint", "water.txt")
		v.Look("attempts")
		claude.Press("Pick…")
		v.sheet.Expect("Change bed.txt", "Add water.txt")
		v.sheet.Press("Apply")
		claude.Expect("applied")
		equal(t, "the project", w.Read("bed.txt")+w.Read("water.txt"), "soil\nmint\ndaily\n")
		v.toast.Press("Dismiss")
		v.Press("Discard the rest…")
		v.sheet.Press("Discard")
		codex.Expect("discarded")
	})
}

func TestThePageAnswersForClaudeCodesOwnUI(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	connected(w, "claude")
	w.Model.Script(model.Reply{model.Run("touch sown")}, model.Reply{model.Say("Sown.")})
	v, ui := visit(w, h.Phone, w.Site().Link), w.OwnUI("claude")
	ui.Prompt("Sow")
	v.Role("region", "Needs you").Find("a").Click("Sow", "touch sown", "own terminal")
	v.approval.Expect("touch sown")
	v.Look("own-terminal")
	v.approval.Press("Allow")
	ui.Expect("Sown.")
	v.log.Expect("Sown.", "Done")
	v.Role("link", "Review").Click()
	v.Role("region", "sown").Press("Revert")
	v.toast.Expect("sown")
	equal(t, "whether the file is there", w.Exists("sown"), false)
	v.toast.Press("Undo")
	w.Eventually("the file is back", func() bool { return w.Exists("sown") })
}

func TestThePageAnswersOnlyWhatIsInSightAndLosesNoWords(t *testing.T) {
	w := withModel(t)
	w.Write("README", "A garden\n")
	w.Git("add", ".")
	w.Git("commit", "-m", "Dig")
	w.Model.Script(model.Reply{model.Run("echo one > n.txt")}, model.Reply{model.Run("echo two >> n.txt")})
	ed := w.Editor()
	id := h.Do(ed, command.Start, command.StartArgs{Prompt: "Write", Worktree: true}).Session.ID
	ed.Decide(transcript.Allow)
	v := visit(w, h.Desktop, w.Site().Link)
	v.Role("region", "Needs you").Find("a").Click("Write")
	v.approval.Expect("echo two")

	t.Log("The key for Allow does nothing behind a sheet, or behind the review.")
	v.Press("More actions")
	v.sheet.Expect("Rename")
	v.Keys("Alt+Enter", "Escape")
	v.Role("link", "Review").Click()
	file := v.Role("region", "n.txt")
	file.Expect("+one")
	v.Keys("Alt+Enter")

	t.Log("A comment outlasts a change to its hunk.")
	file.Press("Comment")
	v.Fill(v.sheet.Find("textarea"), "Count on")
	ed.Decide(transcript.Allow) // It would fail if either key had answered.
	ed.AwaitEnd(transcript.TurnDone)
	file.Expect("+two")
	v.sheet.Press("Add the comment")
	v.Role("list", "Unsent comments").Expect("n.txt:1", "Count on")

	t.Log("An apply says what it will do to the project.")
	apply := func(effect string) {
		v.Press("Apply to the project…")
		v.sheet.Expect(effect)
		v.sheet.Press("Apply")
		v.toast.Press("Dismiss")
	}
	apply("Add n.txt")
	equal(t, "the project's file", w.Read("n.txt"), "one\ntwo\n")
	file.Press("Revert")
	v.toast.Press("Dismiss")
	apply("Delete n.txt")
	equal(t, "whether the project has it", w.Exists("n.txt"), false)

	t.Log("A draft outlasts its session.")
	v.Role("link", "Chat").Click()
	v.Fill(v.box, "Try again")
	h.Do(ed, command.DiscardWorktree, command.DiscardWorktreeArgs{Confirm: true})
	h.Do(ed, command.Delete, command.DeleteArgs{SessionID: id})
	v.Press("Take its draft to a new session")
	v.box.ExpectValue("Try again")
}
