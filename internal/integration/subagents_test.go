//go:build unix

package integration

import (
	"bytes"
	"maps"
	"os/exec"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/transcript"
)

// Codex runs the hooks of a subagent and of its parent side by side, so a busy machine may deliver them in this order.
func TestATurnInCodexsOwnUIWaitsForASubagentThatItsStopHasOvertaken(t *testing.T) {
	t.Parallel()
	type members = map[string]any
	w := h.NewWorld(t)
	w.Configure(`hook_patience = "60s"`)
	file := w.NewHistory("codex", w.Workspace, time.Now())
	file.Live = true
	hook := func(event string, more members) *exec.Cmd {
		input := members{"hook_event_name": event, "session_id": file.ID, "transcript_path": file.Path, "cwd": w.Workspace, "turn_id": file.TurnID}
		maps.Copy(input, more)
		cmd := w.Command(h.Binary(), "hook", "codex")
		cmd.Stdin = bytes.NewReader(jsonx.MustMarshal(input))
		return cmd
	}
	tell := func(event string, more members) {
		equal(t, "what the hook says to "+event, w.Run(hook(event, more)), h.Result{})
	}

	file.Save().Prompt("Delegate")
	tell("UserPromptSubmit", members{"prompt": "Delegate"})
	end := file.Delegate("Help.")
	file.Save()
	spawn := members{"tool_use_id": file.CallID, "tool_name": "collaborationspawn_agent", "tool_input": members{"task_name": "helper", "message": "Help."}}
	tell("PreToolUse", spawn)
	tell("PostToolUse", spawn)
	end("Started.").Save()
	ed := w.Editor()
	ed.Join(file.ID)

	t.Log("The main agent stops. A hook that names a model is seen to have arrived when the session has that model.")
	stop := hook("Stop", members{"model": "at-stop"})
	check(t, stop.Start())
	w.Eventually("the Stop hook has arrived", func() bool { return ed.Get().ModelInUse == "at-stop" })
	equal(t, "the session before its subagent has begun", ed.Get().Status, transcript.StatusRunning)

	t.Log("Only now does the subagent begin.")
	tell("SubagentStart", members{"agent_id": "helper"})
	check(t, stop.Wait())
	file.Answer("Delegated.").Save() // With the turn's end, which Codex records only once its Stop hook has returned.
	h.Await[transcript.MessageCompleted](ed)
	touch := members{"agent_id": "helper", "tool_use_id": "touch", "tool_name": "Bash", "tool_input": members{"command": "touch helped"}}
	tell("PreToolUse", touch)
	w.Write("helped", "by the subagent\n")
	tell("PostToolUse", touch)
	tell("SubagentStop", members{"agent_id": "helper", "last_assistant_message": "The report."})
	ed.AwaitEnd(transcript.TurnDone)
	equal(t, "the story", story(ed), []string{"Delegate > agent ok > Delegated. > execute ok > agent ok > completed"})
	equal(t, "the agent's files", agentsFiles(ed), []string{"helped"})
}
