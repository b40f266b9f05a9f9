//go:build unix

package integration

import (
	"fmt"
	"os/exec"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

func TestASessionAnswersWhileACallIsChecked(t *testing.T) {
	w, ed := playing(t, "goose")
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	w.Git("init", "-q")
	configure := func(rules string) {
		w.Write("~/.config/threadls/config.toml", "agents.goose.accept_unchecked_calls = true\ndeny = ["+rules+"]")
	}
	configure("{path = '.env'}")
	slow := w.NewLatch()
	w.Write("~/bin/git", fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *vast*) mkdir ~/asked 2>/dev/null && %s;; esac\nexec %q \"$@\"\n", slow.Command, git))
	h.Do(ed, command.Start, startIn("goose", transcript.ModeFull))

	ed.Prompt(permission(`{"toolCallId":"1","kind":"execute","rawInput":{"command":"git diff -- vast; make"}}`))
	slow.AwaitReached()
	configure("{path = '.env'}, {prefix = 'make'}")
	h.Do(ed, command.Reload, command.Folder{})
	equal(t, "the decisions before the new rule", len(h.All[transcript.PolicyDecided](ed)), 0)
	slow.Open()

	decided, _ := h.Await[transcript.PolicyDecided](ed)
	equal(t, "the rule that decided", only(t, decided.Rules).Prefix, "make")
	ed.AwaitEnd(transcript.TurnDone)
}

func TestAnAdministratorsAllowanceExcusesNoSearchOfADeniedFile(t *testing.T) {
	w, ed := playing(t, "gemini")
	w.Write("~/admin.toml", "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'allow'\npriority = 1")
	w.Write("config/.env", "WORD=hunter2")
	w.Configure("deny = [{path = '.env'}]\nagents.gemini.args = ['--admin-policy', '~/admin.toml']")
	h.Do(ed, command.Start, startIn("gemini", transcript.ModeAsk))
	const runs = `update {"sessionUpdate":"tool_call","toolCallId":"1","kind":"execute","title":%q,"status":"completed"}`

	ed.Turn(fmt.Sprintf(runs, "make"))
	ed.Prompt(fmt.Sprintf(runs, "grep -r WORD ."))
	equal(t, "the failure", ed.AwaitEnd(transcript.TurnFailed).Error.Code, transcript.FailUnasked)
}
