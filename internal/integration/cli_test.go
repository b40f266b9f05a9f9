//go:build unix

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/harness/puppet"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/testsuite"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

func TestTheDemoNeedsNothingAndLeavesOnlyItsTranscript(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	got := w.CLI("demo")
	equal(t, "the exit status", got.Code, 0)
	contains(t, "the output", got.Stdout, "The model is scripted", "Read slug.sh", "Edit slug.sh", "Run sh check.sh", "got top--tips", "Both checks pass", "Exported the transcript")
	left, _ := filepath.Glob(w.Env.Get("TMPDIR") + "/*/*")
	contains(t, "the transcript", w.Read(only(t, left)), "<html", "scripted", "got top--tips", "a-z0-9", "all checks pass")
	equal(t, "the user's store exists", w.Exists(w.Store()), false)
}

func TestRunListAndExport(t *testing.T) {
	w := recorded(t)
	piped := w.Command(h.Binary(), "run")
	piped.Stdin = strings.NewReader("Hello\n")
	contains(t, "a prompt on standard input", w.Run(piped).Stdout, "recording", "Hello 🌱 there.\n", "Done")

	denied := w.CLI("run", "--continue", "Build")
	contains(t, "a turn with no terminal", denied.Stdout, "Run make", "denied", "It builds.")
	contains(t, "its hint", denied.Stderr, "no terminal", "--mode")

	var types []string
	for line := range strings.Lines(w.CLI("run", "--json", "Hello").Stdout) {
		types = append(types, jsonx.Peek[transcript.Event]([]byte(line)).Type)
	}
	equal(t, "the events", types, []string{"session.created", "turn.started", "agent.bound", "checkpoint.taken", "message.completed", "checkpoint.taken", "turn.completed"})

	sessions := jsonx.Peek[wire.Listing]([]byte(w.CLI("list", "--json").Stdout)).Sessions
	id := text.ShortID(sessions[1].ID)
	equal(t, "rename", w.CLI("rename", id, "The", "first").Code, 0)
	contains(t, "list", w.CLI("list", "--all", "--limit", "1").Stdout, "ID", id, "idle", "recording", "~/project", "The first", "more")
	contains(t, "export", w.CLI("export", id).Stdout, "# The first", "Hello 🌱 there.", "Run make (denied)", "Denied (nobody is there to answer)")
	contains(t, "export -o", w.CLI("export", id, "-o", "out.md").Stdout, w.Path("out.md"))
	contains(t, "export over a file", w.CLI("export", id, "-o", "out.md").Stderr, "exists", "--force")
	contains(t, "completion", w.CLI("__complete", "attach", "").Stdout, id+"\tThe first")
	contains(t, "call", w.CLI("call", "get", `{"sessionId": "`+id+`"}`).Stdout, `"turns": 2`)
	equal(t, "delete", w.CLI("delete", id).Code, 0)
	lacks(t, "list", w.CLI("list").Stdout, id)
}

func TestTheSessionFlagWorksWhereverTheNewestIsTheDefault(t *testing.T) {
	w := recorded(t)
	contains(t, "with no session", w.CLI("attach").Stderr, "no session yet", "threadls run")
	w.CLI("run", "Hello")
	for _, args := range []string{"attach", "resume", "fork", "open", "stop", "export", "rules", "chat", "changes", "checkpoints", "switch recording"} {
		contains(t, args, w.CLI(append(strings.Fields(args), "--session", "nothing")...).Stderr, `no session "nothing"`)
	}
}

func TestMistakesInTheSetUpAreNamed(t *testing.T) {
	w := withModel(t)
	contains(t, "a mode that the agent lacks", w.CLI("run", "--mode", "native", "Hello").Stderr, "its modes are: read-only, plan, ask, edits, full. The nearest is ask.")
	w.Write(".threadls/config.toml", "history.keep = false")
	w.CLI("trust")
	contains(t, "a project's [history]", w.CLI("run", "Hello").Stderr, "config.toml:1: [history] counts only in your own")
	w.Env = w.Env.With("THREADLS_CONFIG", w.Path("~/lost.toml"))
	w.CLI("trust", "--revoke")
	contains(t, "a missing file", w.CLI("doctor").Stdout, "THREADLS_CONFIG names ~/lost.toml, which does not exist")
}

func TestPipedInputJoinsThePrompt(t *testing.T) {
	w := recorded(t)
	piped := w.Command(h.Binary(), "run", "Review this")
	piped.Stdin = strings.NewReader("a diff\n")
	w.Run(piped)
	contains(t, "the transcript", w.CLI("export").Stdout, "Review this\n\na diff")

	for _, saved := range []string{"\xff\xfeh\x00\xe9\x00\r\x00\n\x00", "\xfe\xff\x00h\x00\xe9", "\ufeffhé\r\n"} {
		piped = w.Command(h.Binary(), "run", "--json")
		piped.Stdin = strings.NewReader(saved)
		contains(t, fmt.Sprintf("the turn of %q", saved), w.Run(piped).Stdout, `"prompt":"hé"`)
	}
	piped = w.Command(h.Binary(), "run")
	piped.Stdin = strings.NewReader("h\x00i\x00")
	contains(t, "the refusal of what is not text", w.Run(piped).Stderr, "byte order mark")
}

func TestRunDoesNotHangOnAPipeThatWasOnlyLeftOpen(t *testing.T) {
	w := recorded(t)
	run := w.Command(h.Binary(), "run", "Hello")
	_, err := run.StdinPipe()
	check(t, err)
	done := w.Run(run)
	equal(t, "the exit status", done.Code, 0)
	contains(t, "the notice", done.Stderr, "nothing came on standard input")
}

func TestRunWaitsForASlowPipe(t *testing.T) {
	t.Parallel()
	for where, pipeline := range map[string]string{
		"in a script": `(read line; echo "$line") | "$0" run Explain`,
		"typed, from a writer that does not show": `set -m; (exec 3>&1 >/dev/null; read line; echo "$line" >&3) | "$0" run Explain`,
	} {
		t.Run(where, func(t *testing.T) {
			w := recorded(t)
			term := w.Terminal("bash", "-c", pipeline, h.Binary())
			term.Expect("waiting for the command that is piped in")
			term.Type("a late error\r")
			equal(t, "the exit status", term.Wait(), 0)
			contains(t, "the transcript", w.CLI("export").Stdout, "Explain\n\na late error")
		})
	}
}

func TestApproveAllowsNothingUnseenAtAKeyboard(t *testing.T) {
	w := recorded(t)
	ed := w.Editor()
	id := ed.Start(transcript.ModeAsk, "Build").ID
	h.Await[transcript.ApprovalRequested](ed)
	term := w.Terminal("sh", "-c", `"$0" approve "$1" 2>&1 | cat`, h.Binary(), id)
	term.Expect("nothing was answered")
	term.Wait()
	equal(t, "the approvals that wait", len(ed.Get().Approvals), 1)
}

func TestAnApprovalOutlivesItsTerminal(t *testing.T) {
	w := recorded(t)
	term := w.Terminal(h.Binary(), "run", "Build")
	term.Expect("[y] allow")
	term.Type("\x04")
	term.Expect("waits for an answer")
	equal(t, "the exit status", term.Wait(), 1)

	term = w.Terminal(h.Binary(), "run", "--continue", "Hello")
	term.Expect("[y] allow")
	term.Type("y but carefully\r")
	term.Expect("not an answer")
	term.Type("y\r")
	term.Expect("Hello 🌱 there.")
	equal(t, "the exit status", term.Wait(), 0)
}

func TestAPasteIsOnePrompt(t *testing.T) {
	w := recorded(t)
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	term := w.Terminal(h.Binary(), "attach", "--plain")
	term.Expect("Type a prompt")
	term.Type("y\r")
	term.Expect("Nothing waits")
	term.Type("Fix this: \x1b[200~line one\rline two\x1b[201~\r")
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the prompts", prompts(ed), []string{"Fix this: line one\nline two"})
}

func TestWhatRunPrintsCanBeReplayed(t *testing.T) {
	w := recorded(t)
	w.Write("~/again.jsonl", w.CLI("run", "--json", "--mode", "full", "Build").Stdout)
	w.Configure(`agents.again = {protocol = "replay", log = "~/again.jsonl"}`)
	contains(t, "the replay", w.CLI("run", "--agent", "again", "Anything").Stdout, "Run make", "built", "It builds.")
}

func TestAScriptCanAttach(t *testing.T) {
	w := recorded(t)
	w.CLI("run", "Hello")
	script := w.Command(h.Binary(), "attach")
	script.Stdin = strings.NewReader(":mode full\nBuild\n")
	got := w.Run(script)
	equal(t, "the exit status", got.Code, 0)
	contains(t, "the output", got.Stdout, "Hello 🌱 there.", "full mode", "It builds.")
}

func TestExitStatuses(t *testing.T) {
	w := recorded(t, turn("Fail", transcript.TurnCompleted{Status: transcript.TurnFailed, Error: &transcript.Failure{Message: "It broke."}})...)
	for _, c := range []struct {
		args  string
		code  int
		words string
	}{
		{"--version", 0, "threadls version " + version.Current},
		{"completion bash", 0, "bash completion"},
		{"run Fail", 1, "threadls: It broke."},
		{"export nothing", 1, `no session "nothing"`},
		{"run --agent claude Hello", 1, "npm install"},
		{"open", 1, "has no terminal program"},
		{"doctor", 0, "recording"},
		{"fly", 2, "unknown command"},
		{"run", 2, "give a prompt"},
		{"run --mode yolo Hello", 2, "the modes are"},
		{"export --format pdf", 2, "the formats are"},
		{"list --colour", 2, "unknown flag"},
		{"completion nope", 2, "unknown command"},
		{"list", 0, "failed"},
		{"daemon", 2, "status or stop"},
		{"daemon dance", 2, "unknown command"},
		{"interrupt", 2, "stop"},
		{"changes 3f9a01c2", 1, "there is no session"},
		{"keep a 3f9a01c2", 2, "a session is named with --session"},
		{"export --session a b", 2, "either --session or"},
		{"rewind last --only file", 2, "--only takes files or conversation"},
		{"delete", 2, "threadls delete --help"},
	} {
		got := w.CLI(strings.Fields(c.args)...)
		equal(t, "the exit status of "+c.args, got.Code, c.code)
		contains(t, c.args, got.Stdout+got.Stderr, c.words)
	}
	w.Configure("colour = true")
	last := strings.Count(w.Read("~/.config/threadls/config.toml"), "\n")
	contains(t, "a wrong configuration", w.CLI("run", "Hello").Stderr, fmt.Sprintf(`config.toml:%d: unknown key "colour"`, last))
}

func TestAUserWithNoAgentIsLedToTheBuiltinOne(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	contains(t, "the refusal", w.CLI("run", "Hello").Stderr, "no agent was found", "npm install", "`threadls doctor`", "built-in agent")
	lacks(t, "the refusal of a named agent", w.CLI("run", "--agent", "claude", "Hello").Stderr, "no agent was found")
	_, table, _ := strings.Cut(w.CLI("doctor").Stdout, "Add it to the configuration:")

	w.Model = model.Start(t)
	w.Model.Script(model.Reply{model.Say("Good morning.")})
	w.Env = w.Env.With("NAME_OF_A_VARIABLE", h.DummyKey)
	w.Configure(strings.NewReplacer("http://localhost:11434", w.Model.URL+"/builtin", "MODEL", "scripted", "# ", "").Replace(table))
	contains(t, "the answer", w.CLI("run", "Hello").Stdout, "Good morning.")
	report := w.CLI("doctor").Stdout
	contains(t, "the report", report, "local    Built-in agent", "(the default)")
	lacks(t, "the report", report, "Add it")
}

func TestDoctorNamesAnAddedAgentOnce(t *testing.T) {
	testsuite.FullOnly(t)
	t.Parallel()
	w := h.NewWorld(t)
	w.InstallPuppet("other-agent", puppet.Script{})
	w.Configure(`agents.other = {protocol = "acp", command = ["other-agent", "acp"]}`)
	contains(t, "the report", w.CLI("doctor").Stdout, "other    ACP agent (the default); paid by")
}

func TestASessionWhoseWorkspaceIsGone(t *testing.T) {
	w := recorded(t)
	w.Write("~/gone/file", "")
	id := h.Do(w.Editor(), command.Start, command.StartArgs{Cwd: "~/gone"}).Session.ID
	if err := os.RemoveAll(w.Path("~/gone")); err != nil {
		t.Fatal(err)
	}
	contains(t, "run", w.CLI("run", "--session", id, "Hello").Stderr, "workspace", "is gone")
	equal(t, "export", w.CLI("export", id).Code, 0)
}

func TestTextCannotControlTheTerminal(t *testing.T) {
	const hostile = "safe\x1b]0;title\x07\x1b[2J\r\u009b1Ahidden"
	w := recorded(t, turn(hostile, append(gated(hostile, hostile), say(hostile))...)...)
	term := w.Terminal(h.Binary(), "run", hostile)
	term.Expect("[y] allow")
	term.Type("y\r")
	equal(t, "the exit status", term.Wait(), 0)
	ownTitles := regexp.MustCompile(`\x1b\]2;threadls: \PC*\x1b\\\x07?`)
	for name, output := range map[string]string{"run": ownTitles.ReplaceAllString(term.Raw(), ""), "list": w.CLI("list").Stdout, "export": w.CLI("export").Stdout, "attach": w.CLI("attach").Stdout} {
		contains(t, name, output, "safe", "hidden")
		lacks(t, name, output, "\x1b]", "\x1b[2J", "\x07", "\u009b")
	}
}
