//go:build unix && agents

package integration

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/threadls/threadls/internal/fault"
	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/socket"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

const (
	codexHooks    = "~/.codex/hooks.json"
	codexSettings = "~/.codex/config.toml"
	claudePlugin  = "~/.claude/skills/threadls-connect"
)

// replaceHookProgram has the hooks run a script in place of threadls, until the next daemon starts.
func replaceHookProgram(w *h.World, script string) {
	link := w.Store() + "/bin/threadls"
	w.Write("~/stand-in", "#!/bin/sh\n"+script+"\n")
	if err := cmp.Or(os.MkdirAll(w.Store()+"/bin", 0o700), os.RemoveAll(link), os.Symlink(w.Path("~/stand-in"), link)); err != nil {
		w.T.Fatal(err)
	}
}

// listenToHooks returns a way to ask how often each event has reached the hooks' program.
func listenToHooks(w *h.World) (heard func(events ...string) []int) {
	replaceHookProgram(w, `[ -n "$THREADLS_AGENT_TAG" ] || grep -o '"hook_event_name":"[A-Za-z]*"' >>~/heard; cat >/dev/null`)
	return func(events ...string) (counts []int) {
		for _, e := range events {
			counts = append(counts, strings.Count(w.Read("~/heard"), `"`+e+`"`))
		}
		return counts
	}
}

func connection(t *testing.T, ed *h.Editor, want wire.ConnectionState, words ...string) {
	t.Helper()
	c := only(t, h.Do(ed, command.Connections, command.Empty{}).Connections)
	equal(t, c.Summary, c.State, want)
	contains(t, "the summary", c.Summary, words...)
}

func TestConnectAndWorkAsAlways(t *testing.T) {
	eachOwnUI(t, func(t *testing.T, w *h.World, agent string, args ...string) {
		w.Model.Script(
			model.Reply{model.Say("Basil it is.")},
			model.Reply{model.Run("ls")}, model.Reply{model.Say("Mint as well.")},
			model.Reply{model.Run("echo $((6*7))")}, model.Reply{model.Say("Sage too.")},
		)
		ui := w.OwnUI(agent, args...)
		ui.Prompt("Plant basil")
		ui.Expect("Basil it is.")
		ui.Quit()
		equal(t, "the requests", len(w.Model.Requests()), 1)
		var got h.Result
		w.Eventually("the turn is in the agent's file", func() bool { got = w.CLI("changes"); return strings.Contains(got.Stderr, "1 turn") })
		contains(t, "the changes", got.Stderr, "threadls connect "+agent)
		equal(t, "the verdict", got.Stdout, "")
		contains(t, "the report", w.CLI("doctor").Stdout, "is not connected; `threadls connect "+agent)

		w.Connect(agent)
		contains(t, "the changes of a turn from before", w.CLI("changes").Stderr, "threadls doctor")
		heard := listenToHooks(w)
		ui = w.OwnUI(agent, args...)
		ui.Prompt("Plant mint")
		ui.Expect("Mint as well.")
		w.Eventually("the turn has stopped", func() bool { return heard("Stop")[0] > 0 })
		equal(t, "the events", heard("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"), []int{1, 1, 1, 1, 1})

		replaceHookProgram(w, "echo 'panic: oh no' >&2; exit 2")
		ui.Prompt("Plant sage")
		ui.Expect("Sage too.")
		contains(t, "the request", w.Model.Last().Body, "42")
		lacks(t, "the screen", ui.Text(), "oh no", "hook error", "Hook failed")
		contains(t, "the report", w.CLI("doctor").Stdout, "find no threadls that works")
	})
}

func TestConnectAsks(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		file := map[string]string{"codex": codexHooks, "claude": claudePlugin}[agent]
		settings := w.Read(codexSettings)
		ed, other := w.Editor(), w.Editor()
		equal(t, "the offer", only(t, h.Do(ed, command.TakeOffers, command.Empty{}).Offers).Agent, agent)
		w.StopDaemon()
		equal(t, "the offers to another editor", len(h.Do(other, command.TakeOffers, command.Empty{}).Offers), 0)
		h.Refused(ed, command.Connect, command.ConnectArgs{Agent: "pi"}, fault.InvalidInput, "claude, codex")
		contains(t, "an agent that is not installed", w.CLI("connect", "--yes", map[string]string{"codex": "claude", "claude": "codex"}[agent]).Stderr, "npm install")
		contains(t, "a dry run", w.CLI("connect", agent, "--dry-run").Stdout, file, `"PermissionRequest"`, "604800", "hook "+agent)
		contains(t, "with no terminal", w.CLI("connect", agent).Stderr, "nothing was changed", "--yes")
		equal(t, "something was added", w.Exists(file), false)

		screen := w.Shell(100, 40, "threadls connect "+agent)
		screen.Expect("Creates", file, "PreToolUse", "hook "+agent, "[y/N]")
		screen.Enter("y")
		if agent == "codex" {
			screen.Expect("Trust these", "[y/N]")
			screen.Enter("n")
			screen.Expect("not trusted yet")
			connection(t, ed, wire.ConnectionUntrusted)
			equal(t, "the settings", w.Read(codexSettings), settings)
			screen.Photograph("connect-untrusted")
			screen.Enter("clear; threadls connect codex")
			screen.ExpectGone("not trusted yet")
			screen.Expect("Trust these", "[y/N]")
			screen.Enter("y")
			screen.Expect("The hooks are trusted in ~/.codex/config.toml")
		}
		screen.Expect("is connected, from its next start")
		screen.Photograph("connect-" + agent)
		contains(t, "a second time", w.CLI("connect", agent).Stdout, "is connected already")

		contains(t, "disconnect", w.CLI("disconnect", agent).Stdout, "is disconnected", map[string]string{"claude": "/reload-plugins"}[agent])
		contains(t, "a second time", w.CLI("disconnect", agent).Stdout, "is not connected")
		equal(t, "what is left", fmt.Sprint(w.Exists(file), w.Exists("~/.claude")), "false false")
		equal(t, "the settings", w.Read(codexSettings), settings)
	})
}

func TestConnectKeepsCodexsSettings(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	hooks := crlf("{\n\t\"hooks\": {\n\t\t\"Stop\": [ {\"hooks\": [{\"type\": \"command\", \"command\": \"echo first >>~/ran\"}]} ],\n\t\t\"SessionEnd\": [ ]\n\t}\n}")
	settings := "\ufeff" + crlf("# Mine.\n"+strings.TrimSpace(w.Read(codexSettings)))
	for file, content := range map[string]string{"hooks.json": hooks, "config.toml": settings} {
		w.Write("~/dotfiles/"+file, content)
		_ = os.Remove(w.Path("~/.codex/" + file))
		if err := cmp.Or(os.Chmod(w.Path("~/dotfiles/"+file), 0o644), os.Symlink("../dotfiles/"+file, w.Path("~/.codex/"+file))); err != nil {
			t.Fatal(err)
		}
	}
	w.Connect("codex")
	lacks(t, "the settings", w.Read(codexSettings), ":stop:0:0")
	equal(t, "the lines that end as before", strings.Count(w.Read(codexHooks)+w.Read(codexSettings), "\r\n"), strings.Count(w.Read(codexHooks)+w.Read(codexSettings), "\n"))
	equal(t, "disconnect", w.CLI("disconnect", "codex").Code, 0)
	for file, content := range map[string]string{"hooks.json": hooks, "config.toml": settings} {
		equal(t, file, w.Read("~/dotfiles/"+file), content)
		target, _ := os.Readlink(w.Path("~/.codex/" + file))
		info, _ := os.Stat(w.Path("~/.codex/" + file))
		equal(t, "its link and mode", fmt.Sprint(target, " ", info.Mode()), "../dotfiles/"+file+" -rw-r--r--")
	}

	// The user adds a hook after ours, and trusts all in Codex's own dialog.
	w.Write(codexSettings, strings.ReplaceAll(settings, "\r", "")+"\n")
	w.Connect("codex")
	end := regexp.MustCompile(`(?s)("Stop":.*?604800\s*}\s*]\s*})`)
	w.Write(codexHooks, end.ReplaceAllString(w.Read(codexHooks), `$1, {"hooks": [{"type": "command", "command": "echo last >>~/ran"}]}`))
	ui := w.StartOwnUI("codex", "--no-daemon")
	ui.Expect("Hooks need review", "Trust all")
	ui.Retry("2", "› 2. Trust all")
	ui.Answer("Hooks need review", "Enter")
	ui.Quit()
	equal(t, "disconnect", w.CLI("disconnect", "codex").Code, 0)
	lacks(t, "the hooks", w.Read(codexHooks), "threadls")
	equal(t, "the hashes", strings.Count(w.Read(codexSettings), "trusted_hash"), 2)
	equal(t, "codex exec", w.Run(w.Command(w.Path("~/bin/codex"), "exec", "Hello")).Code, 0)
	equal(t, "the hooks that are still trusted", slices.Sorted(strings.FieldsSeq(w.Read("~/ran"))), []string{"first", "last"})
}

func TestConnectLeavesWhatCodexCannotRead(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	settings := w.Read(codexSettings)
	for _, c := range []struct{ file, content, words string }{
		{codexHooks, `{"hooks": {"Stop": [`, "hooks.json, so it is left as it is: line 1"},
		{codexHooks, `{"hooks": {"Stop": [{"hooks": [{"type": "comand"}]}]}}`, "comand"},
		{codexSettings, settings + "[oops", "config.toml"},
	} {
		w.Write(codexHooks, "{}")
		w.Write(c.file, c.content)
		before := w.Read(codexHooks) + w.Read(codexSettings)
		got := w.CLI("connect", "codex", "--yes")
		equal(t, "the exit status", got.Code, 1)
		contains(t, "the error", got.Stderr, c.words)
		equal(t, "the files", w.Read(codexHooks)+w.Read(codexSettings), before)
	}
}

func TestDoctorChecksAConnection(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		ed := w.Editor()
		connection(t, ed, wire.NotConnected)
		w.Connect(agent)
		contains(t, "the report", w.CLI("doctor").Stdout, "is connected, and its hooks reach threadls")

		file := map[string]string{"codex": codexHooks, "claude": claudePlugin + "/hooks/hooks.json"}[agent]
		present := w.Read(file)
		w.Write(file, strings.ReplaceAll(present, "exit 0", "true"))
		connection(t, ed, wire.ConnectionOutdated, "threadls connect "+agent)
		w.Connect(agent)
		equal(t, "the hooks", w.Read(file), present)

		off, policy := [2]string{"~/.claude/settings.json", `{"disableAllHooks": true}`}, [2]string{"~/etc/claude-code/managed-settings.json", `{"allowManagedHooksOnly": true}`}
		if agent == "codex" {
			off, policy = [2]string{codexSettings, "features.hooks = false\n" + w.Read(codexSettings)}, [2]string{"~/etc/codex/requirements.toml", "allow_managed_hooks_only = true"}
		}
		before := w.Read(off[0])
		w.Write(off[0], off[1])
		connection(t, ed, wire.ConnectionDisabled, "remove")
		equal(t, "connect's exit status", w.CLI("connect", agent, "--yes").Code, 1)
		w.Write(off[0], cmp.Or(before, "{}"))

		w.Write(policy[0], policy[1])
		if err := os.Remove(w.Path("~/bin/" + agent)); err != nil {
			t.Fatal(err)
		}
		w.Write("~/bin/"+agent, fmt.Sprintf("#!/bin/sh\nexec unshare --mount sh -c 'mount -t overlay etc -o lowerdir=$HOME/etc:/etc /etc && exec \"$@\"' - %q \"$@\"\n", h.Need(t, agent)))
		connection(t, ed, wire.ConnectionDisabled, "administrator")

		// With the agent uninstalled and our own configuration broken, it can still be disconnected.
		_ = os.Remove(w.Path("~/bin/" + agent))
		w.Configure("oops")
		contains(t, "disconnect", w.CLI("disconnect", agent).Stdout, "is disconnected")
		equal(t, "the hooks are left", w.Exists(file), false)
	})
}

func TestHooksFollowAMovedBinary(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	first, second := putAt(w, h.Binary(), "~/first"), w.Path("~/it's moved")
	linked := func() string { target, _ := os.Readlink(w.Store() + "/bin/threadls"); return target }
	w.Install("claude")
	equal(t, "connect", w.Run(w.Command(first, "connect", "claude", "--yes")).Code, 0)
	equal(t, "list by another binary", w.CLI("list").Code, 0)
	equal(t, "the hooks' program", linked(), first)
	if err := os.Rename(first, second); err != nil {
		t.Fatal(err)
	}
	equal(t, "list after the move", w.Run(w.Command(second, "list")).Code, 0)
	equal(t, "the hooks' program after the move", linked(), second)
	w.StopDaemon()
	equal(t, "list with a new daemon", w.CLI("list").Code, 0)
	equal(t, "the hooks' program with a new daemon", linked(), h.Binary())
	w.StopDaemon()
	w.Env = w.Env.With("THREADLS_HOME", w.Path("~/new store"))
	equal(t, "list in a new store", w.CLI("list").Code, 0)
	equal(t, "the hooks' program there", linked(), h.Binary())
}

func TestOpenGivesTheHooksOnce(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.SkipOnboarding(agent)
		ed := w.Editor()
		s := ed.Start(transcript.ModeAsk, "Plant basil")
		ed.AwaitEnd(transcript.TurnDone)
		released := h.Do(ed, command.Release, command.Target{})
		lacks(t, "the arguments", fmt.Sprint(released.HookArgs), "dangerously")
		equal(t, "the hooks have their link", w.Exists(w.Store()+"/bin/threadls"), true)
		h.Do(ed, command.Reclaim, command.Target{})
		for i, prepare := range []func(){
			func() {},
			func() { h.Do(ed, command.Connect, command.ConnectArgs{Agent: agent}) }, // Codex does not trust them yet.
		} {
			prepare()
			heard := listenToHooks(w)
			ui := w.Open(agent, s.ID)
			ui.Prompt("Plant mint")
			w.Eventually("the turn has stopped", func() bool { return heard("Stop")[0] > i })
			ui.Photograph("open-" + agent)
			ui.Quit()
			equal(t, "the events", heard("UserPromptSubmit", "Stop"), []int{i + 1, i + 1})
			lacks(t, "the user's settings", w.Read(codexSettings)+w.Read("~/.claude/settings.json"), "hooks")
			equal(t, "the user has hooks", w.Exists(codexHooks) || w.Exists(claudePlugin), i == 1)
		}
	})
}

func TestAHookEndsWhenTheUserAnswersFirst(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		w.Model.Script(model.Reply{model.RunOutside("touch ../escaped")})
		w.Connect(agent)
		latch := w.NewLatch()
		replaceHookProgram(w, "grep -q PermissionRequest && "+latch.Command)
		ui := w.OwnUI(agent)
		ui.Prompt("Escape")
		latch.AwaitReached()
		w.Eventually("the hook waits", latch.Waiting)
		if agent == "claude" {
			ui.Expect("Do you want to proceed?")
		}
		ui.Keys("Escape")
		w.Eventually("the hook's program has ended", func() bool { return !latch.Waiting() })
	})
}

func TestDenyRulesHoldWhileTheBinaryIsGone(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	w.Configure("hook_patience = \"60s\"\ndeny = [{prefix = \"rm\"}]")
	program := putAt(w, h.Binary(), "~/npm/threadls")
	w.Run(w.Command(program, "connect", "claude", "--yes"))
	line := jsonx.Peek[wire.Connecting]([]byte(w.Run(w.Command(program, "call", "connect", `{"agent": "claude", "dryRun": true}`)).Stdout)).Command
	w.StopDaemon()
	check(t, os.Remove(program))

	before := func(call string) h.Result {
		cmd := w.Command("sh", "-c", line)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"hook_event_name": "PreToolUse", "session_id": "one", "cwd": %q, "tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": %q}}`, w.Workspace, call))
		return w.Run(cmd)
	}
	contains(t, "what the hook says of a denied command", before("rm bed.txt").Stdout, "denied, because")
	equal(t, "what it says of another", before("touch bed.txt"), h.Result{})
	_, running := socket.HolderOf(w.Store())
	equal(t, "a daemon runs", running, false)
}
