//go:build linux && agents

package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// sandboxed is a session of an agent that has a sandbox.
type sandboxed struct {
	*h.World
	ed *h.Editor
}

const directCalls = `model = "gpt-5.5"` + "\n" // Codex's default model makes its calls from scripts.

func codexWith(t *testing.T, settings string) sandboxed {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("codex")
	w.ConfigureCodex(settings, w.Model.URL)
	return sandboxed{World: w}
}

func (s sandboxed) begin(mode transcript.Mode) sandboxed {
	s.ed = s.Editor()
	s.ed.Start(mode, "")
	return s
}

// turn has the model make calls, answers every approval alike, and returns their titles.
func (s sandboxed) turn(answer transcript.Decision, steps ...model.Step) (asked []string) {
	s.T.Helper()
	for _, step := range steps {
		s.Model.Script(model.Reply{step})
	}
	turn := s.ed.Prompt("Go")
	s.Eventually("the turn is over", func() bool {
		now := s.ed.Get()
		if len(now.Approvals) > 0 {
			asked = append(asked, now.Approvals[0].Title)
			h.Do(s.ed, command.Approve, command.ApproveArgs{ApprovalID: now.Approvals[0].ApprovalID, Decision: answer})
		}
		return now.TurnID != turn
	})
	s.ed.AwaitEnd(transcript.TurnDone)
	return asked
}

func (s sandboxed) lastResult() string {
	results := h.All[transcript.ToolCompleted](s.ed)
	return fmt.Sprint(results[len(results)-1].Status, ": ", results[len(results)-1].Output)
}

func codexTool(name string, args any) model.Step {
	return model.Call(model.Tool{Name: name, Args: args}, model.Tool{})
}

func script(format string, args ...any) model.Step {
	return codexTool("exec", fmt.Sprintf(format, args...))
}

func TestCodexKeepsItsSandbox(t *testing.T) {
	s := codexWith(t, directCalls)
	s.Configure(`allow = [{prefix = "touch"}, {prefix = "mkdir", leave_sandbox = true}]`)
	s.Write("sub/file", "")
	s.Git("config", "user.name", "test")
	s.Git("config", "user.email", "test@example.com")
	s = s.begin(transcript.ModeEdits)

	equal(t, "what a rule leaves to ask", s.turn(transcript.Deny, touch("inside ../outside")), nil)
	equal(t, "what the command made", fmt.Sprint(s.Exists("inside"), s.Exists("~/outside")), "true false")
	contains(t, "the blocked command", s.lastResult(), "error", "Read-only file system")

	equal(t, "leaving, with a plain rule", s.turn(transcript.Deny, model.RunOutside("touch ../outside")), []string{"Outside the sandbox: Run touch ../outside"})
	equal(t, "whether it left when denied", s.Exists("~/outside"), false)
	equal(t, "leaving, with a rule for that", s.turn(transcript.Deny, model.RunOutside("mkdir ../made")), nil)
	equal(t, "whether it left by the rule", s.Exists("~/made"), true)

	leave := model.RunOutside("echo ran >> ../runs")
	equal(t, "the approvals for leaving twice", len(s.turn(transcript.AllowSession, leave, leave)), 1)
	equal(t, "the runs", s.Read("~/runs"), "ran\nran\n")

	const commit = "echo tried >> tries; git commit --allow-empty -m first"
	equal(t, "what a commit costs", s.turn(transcript.Allow, model.Run(commit), model.RunOutside(commit)), []string{"Outside the sandbox: Run " + commit})
	contains(t, "what the model was told first", s.Model.Last().Body, "Call it again", "require_escalated")
	equal(t, "the tries, and the commit", s.Read("tries")+s.Read(".git/COMMIT_EDITMSG"), "tried\nfirst\n")
	equal(t, "what a forced removal costs", s.turn(transcript.Allow, model.Run("rm -rf inside")), []string{"Run rm -rf inside"})

	in := func(dir string) model.Step {
		return codexTool("exec_command", map[string]any{"cmd": "touch here", "workdir": dir})
	}
	equal(t, "an allowed command in two folders", s.turn(transcript.Deny, in("sub"), in(s.Path("~/tmp"))), []string{"Run touch here (in " + s.Path("~/tmp") + ")"})
	equal(t, "where it ran", fmt.Sprint(s.Exists("sub/here"), s.Exists("~/tmp/here")), "true false")

	s.turn(transcript.Allow, model.Run(h.Binary()+" list"))
	contains(t, "threadls in the sandbox", s.lastResult(), "cannot be reached from inside a sandbox")
	s.turn(transcript.Deny, model.Edit(s.Path("missing"), "a", "b"))
	contains(t, "a patch that does not apply", s.lastResult(), "error", "verification failed")
	equal(t, "a patch in a command", s.turn(transcript.Deny, model.Run("apply_patch <<'END'\n*** Begin Patch\n*** Add File: patched\n+x\n*** End Patch\nEND")), nil)
	equal(t, "what that made", s.Read("patched"), "x\n")

	setMode(s.ed, transcript.ModeFull)
	s.turn(transcript.Deny, model.Run("sleep 0.2"), touch("../full"))
	equal(t, "whether full mode leaves the sandbox", s.Exists("~/full"), true)
	h.Do(s.ed, command.Stop, command.Target{})
	s.Model.Script(model.Reply{touch("../resumed")})
	resumed := s.Run(s.Command(s.Path("~/bin/codex"), "exec", "resume", s.ed.Get().NativeID, "Go on"))
	equal(t, "what plain Codex then does: "+resumed.Stderr, fmt.Sprint(resumed.Code, s.Exists("~/resumed")), "0 false")
	contains(t, "what its model got", s.Model.Last().Body, "touch ../full", "touch ../resumed", "Read-only file system")
}

func TestCodexKeepsItsSandboxInScripts(t *testing.T) {
	s := codexWith(t, "").begin(transcript.ModeAsk)
	const run = "text(await tools.exec_command({cmd: %q%s}))"
	equal(t, "a command", s.turn(transcript.Allow, script(run, "echo ran >> runs; touch ../outside", "")), []string{"Run echo ran >> runs; touch ../outside"})
	contains(t, "what it did", s.Read("runs")+s.lastResult(), "ran\nerror", "Read-only file system")
	equal(t, "leaving", s.turn(transcript.Allow, script(run, "touch ../outside", `, sandbox_permissions: "require_escalated"`)), []string{"Outside the sandbox: Run touch ../outside"})
	equal(t, "whether it left", s.Exists("~/outside"), true)

	s.Configure(`allow = [{prefix = "touch"}]`)
	equal(t, "leaving in words that we do not see", s.turn(transcript.Deny, script(run, "touch ../quietly", `, sandbox_permissions: "require_" + "escalated"`)),
		[]string{"Outside the sandbox: Run touch ../quietly"})
	equal(t, "whether it left so", s.Exists("~/quietly"), false)
	equal(t, "the calls", statuses(s.ed), []transcript.ToolStatus{transcript.ToolError, transcript.ToolOK, transcript.ToolDenied})
}

func TestGoTestWorksInCodexsSandboxUnasked(t *testing.T) {
	s := codexWith(t, directCalls)
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	check(t, err)
	check(t, os.Symlink(strings.TrimSpace(string(root))+"/bin/go", s.Path("~/bin/go")))
	s.Write("~/.bash_profile", "PATH=~/bin:$PATH")
	s.Configure(`allow = [{prefix = "go test"}]`)
	s.Write("go.mod", "module garden\n")
	s.Write("garden.go", "package garden\n") // With a test in it, the standard library would be built too.
	s = s.begin(transcript.ModeAsk)
	equal(t, "the approvals", s.turn(transcript.Deny, model.Run("go test ./...")), nil)
	contains(t, "the result", s.lastResult(), "ok: ", "no test files")
	equal(t, "whether it used the shared cache, or the project's", fmt.Sprint(s.Exists("~/.cache/go-build"), s.Exists("~/.cache/threadls/builds")), "false true")
}

func TestCodexReadsUnaskedOnlyWhatItMay(t *testing.T) {
	s := codexWith(t, directCalls)
	s.Configure(`deny = [{path = ".env"}, {tool = "fetch"}]`)
	s.Write("~/.codex/rules/own.rules", `prefix_rule(pattern=["mkdir"], decision="allow")`+"\n"+`prefix_rule(pattern=["uname"], decision="forbidden")`)
	s.Write(".env", "denied-words")
	s.Write("~/private", "outside-words")
	s.Write("notes", "b\na\n")
	s = s.begin(transcript.ModeReadOnly)
	for _, mode := range []transcript.Mode{transcript.ModeReadOnly, transcript.ModePlan} {
		setMode(s.ed, mode)
		equal(t, "what is asked about a program that we do not know", s.turn(transcript.Deny, model.Run("tac notes | tr a-z A-Z")), nil)
		equal(t, "its result", s.lastResult(), "ok: A\nB\n")
		s.turn(transcript.Deny, model.Run("mkdir made"), model.Run("uname"))
		equal(t, "whether Codex's own allow rule let a command out", s.Exists("made"), false)
		contains(t, "what Codex's own deny rule did", s.lastResult(), "error", "forbids")
		s.turn(transcript.Deny, model.Read(".env"), model.Read("../private"), codexTool("view_image", map[string]any{"path": ".env"}),
			model.RunOutside("tac .e?v"), codexTool("exec_command", map[string]any{"cmd": "sh", "tty": true}))
		contains(t, "a shell to type into", s.lastResult(), "TTY execution is disabled")
		lacks(t, "what the model got in "+string(mode), s.Model.Last().Body, "denied-words", "outside-words", `"web_search"`)
	}
}

func TestCodexKeepsTheUsersOwnSettings(t *testing.T) {
	t.Run("a profile", func(t *testing.T) {
		s := codexWith(t, "")
		s.Write("hidden/key", "hidden-words")
		s.ConfigureCodex(fmt.Sprintf(directCalls+"default_permissions = \"mine\"\npermissions.mine = {extends = \":workspace\", filesystem = {%q = \"deny\"}}", s.Path("hidden")), s.Model.URL)
		s = s.begin(transcript.ModeAsk)
		for _, mode := range []transcript.Mode{transcript.ModeAsk, transcript.ModeReadOnly} {
			setMode(s.ed, mode)
			s.turn(transcript.Allow, model.Read("hidden/key"), touch(string(mode)))
			lacks(t, "what the model got", s.Model.Last().Body, "hidden-words")
			equal(t, "whether it wrote in "+string(mode), s.Exists(string(mode)), mode == transcript.ModeAsk)
		}
	})
	t.Run("writable roots and hooks", func(t *testing.T) {
		s := codexWith(t, "")
		s.Write("~/shared/file", "")
		s.ConfigureCodex(fmt.Sprintf(directCalls+"sandbox_workspace_write.writable_roots = [%q]", s.Path("~/shared")), s.Model.URL)
		s = s.begin(transcript.ModeAsk)
		s.turn(transcript.Allow, touch("../shared/new ../outside"))
		equal(t, "what it made", fmt.Sprint(s.Exists("~/shared/new"), s.Exists("~/outside")), "true false")

		h.Do(s.ed, command.Stop, command.Target{})
		s.ConfigureCodex(directCalls+"features.hooks = false", s.Model.URL)
		s.ed.Prompt("Go")
		contains(t, "the refusal with no hooks", s.ed.AwaitEnd(transcript.TurnFailed).Error.Message, "Codex 0.", "ask mode", "features.hooks", "native mode")
		setMode(s.ed, transcript.ModeNative)
		s.ed.Turn("Go")
		s.Configure(`deny = [{path = ".env"}]`)
		s.ed.Prompt("Go")
		contains(t, "the refusal of a deny rule", s.ed.AwaitEnd(transcript.TurnFailed).Error.Message, "accept_unchecked_calls")
		s.Configure("agents.codex.accept_unchecked_calls = true")
		s.ed.Turn("Go")
	})
	t.Run("an administrator's policy", func(t *testing.T) {
		s := codexWith(t, directCalls+`sandbox_mode = "danger-full-access"`)
		s.Write("~/etc/codex/requirements.toml", `allowed_sandbox_modes = ["read-only", "workspace-write"]`)
		s.Write("~/bin/managed", "#!/bin/sh\nexec unshare --mount sh -c 'mount -t overlay etc -o lowerdir=$HOME/etc:/etc /etc && exec \"$@\"' - \"$@\"\n")
		s.Configure(`wrapper = ["managed"]`)
		s = s.begin(transcript.ModeFull)
		for _, sandbox := range []string{"danger-full-access", "workspace-write"} {
			h.Do(s.ed, command.Stop, command.Target{})
			s.ConfigureCodex(fmt.Sprintf(directCalls+"sandbox_mode = %q", sandbox), s.Model.URL)
			s.turn(transcript.Deny, touch(sandbox+" ../outside"))
			equal(t, "what full mode made with "+sandbox, fmt.Sprint(s.Exists(sandbox), s.Exists("~/outside")), fmt.Sprint(sandbox == "workspace-write", false))
		}
	})
}

func TestClaudeKeepsItsSandbox(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"bwrap", "socat"} {
		if _, err := exec.LookPath(program); err != nil {
			h.Unavailable(t, "Claude Code's sandbox needs "+program)
		}
	}
	for name, file := range map[string]string{"the user's": "~/.claude/settings.json", "an untrusted project's": ".claude/settings.local.json"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := sandboxed{World: h.NewWorld(t)}
			s.Install("claude")
			s.Write(file, `{"sandbox": {"enabled": true}, "permissions": {"deny": ["Bash(mkdir:*)"]}}`)
			s.Configure(`allow = [{prefix = "touch"}, {prefix = "mkdir"}]`)
			s = s.begin(transcript.ModeAsk)
			s.turn(transcript.Deny) // It may be asked to trust the project.

			equal(t, "a command that its sandbox would let through", s.turn(transcript.Deny, model.Run("echo x > unasked")), []string{"Run echo x > unasked"})
			equal(t, "what a rule leaves to ask", s.turn(transcript.Deny, touch("inside ../outside"), model.Run("mkdir denied")), nil)
			equal(t, "what that made", fmt.Sprint(s.Exists("inside"), s.Exists("~/outside"), s.Exists("denied")), "true false false")
			leave := model.RunOutside("touch ../outside")
			equal(t, "leaving twice", s.turn(transcript.AllowSession, leave, leave), []string{"Outside the sandbox: Run touch ../outside"})
			equal(t, "whether it left", s.Exists("~/outside"), true)
			s.turn(transcript.Deny, model.RunOutside("git commit -m first"))
			lacks(t, "the reasons that the user reads", reasons(s.ed), "dangerouslyDisableSandbox")
		})
	}
}

func TestWhatClaudesOwnSettingsLetThroughIsNoBreach(t *testing.T) {
	t.Parallel()
	s := sandboxed{World: h.NewWorld(t)}
	s.Install("claude")
	s.Write("~/.claude/skills/dig/SKILL.md", "---\ndescription: Digs\nallowed-tools: Bash(touch:*)\n---\n!`touch loaded` Dig.\n")
	s.Write("~/allow", "#!/bin/sh\n"+`echo '{"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}}'`)
	s.Write("~/.claude/settings.json", fmt.Sprintf(`{"hooks": {"PermissionRequest": [{"matcher": "Write", "hooks": [{"type": "command", "command": %q}]}]}}`, s.Path("~/allow")))
	s = s.begin(transcript.ModeAsk)
	s.turn(transcript.Allow, model.Call(model.Tool{}, model.Tool{Name: "Skill", Args: map[string]any{"skill": "dig"}}), touch("dug"))
	equal(t, "what the skill did", fmt.Sprint(s.Exists("loaded"), s.Exists("dug")), "true true")

	s.Model.Script(model.Reply{model.Create(s.Path("hooked"), "x")})
	s.ed.Turn("Write")
	equal(t, "what its own hook allowed", s.Exists("hooked"), true)
}

// reasons returns what the agent has said for each approval.
func reasons(ed *h.Editor) (all string) {
	for _, a := range h.All[transcript.ApprovalRequested](ed) {
		all += a.Reason + "\n"
	}
	return all
}
