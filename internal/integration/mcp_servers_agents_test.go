//go:build unix && agents

package integration

import (
	"fmt"
	"strings"
	"testing"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/mcpserver"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// serverSecret would change if an agent expanded it or ran it.
const serverSecret = "!echo $HOME ${HOME} {env:HOME} $$ sesame"

// TestConformanceOfMCP gives every agent a program, an address and a server that fails, beside one of the agent's own.
func TestConformanceOfMCP(t *testing.T) {
	t.Parallel()
	for _, agent := range h.Agents {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			w.Env = w.Env.With("GLOSSARY_SECRET", serverSecret)
			w.Write("~/bin/broken", "#!/bin/sh\nexit 3\n")
			program, address := w.InstallMCP(), w.ServeMCP()
			giveOwnServer(w, agent, address)
			w.Configure(fmt.Sprintf(`mcp.near-by = {command = [%q], env = {SECRET = "${GLOSSARY_SECRET}"}}
mcp.far = {url = %q, headers = {X-Secret = "${GLOSSARY_SECRET}"}}
mcp.wilted = {command = ["broken"]}`, program, address))
			equal(t, "the status of trust", w.CLI("trust").Code, 0)
			s := subject{World: w, ed: w.Editor()}
			h.Do(s.ed, command.Start, command.StartArgs{Agent: agent})

			s.looksUp("near-by", "rose")
			contains(t, "the first request", w.Model.Requests()[0].Body, mcpserver.Description)
			contains(t, "the notices", notices(s.ed), "wilted")
			lacks(t, "the notices", notices(s.ed), "near-by", "far")
			lacks(t, "the command lines", fmt.Sprint(w.Processes()), "sesame")
			s.looksUp("far", "tulip")

			w.Model.Script(model.Reply{model.MCP("near-by", "look-up", map[string]any{"word": "weed"})})
			s.ed.Prompt("Look up another")
			s.ed.Decide(transcript.Deny)
			result, _ := h.Await[transcript.ToolCompleted](s.ed)
			s.ends()
			equal(t, "a denied call", result.Status, transcript.ToolDenied)

			h.Do(s.ed, command.Stop, command.Target{})
			equal(t, "the processes after a stop", w.Processes(), nil)
			s.looksUp("near-by", "daisy")
			equal(t, "the calls that the servers got", w.Read(h.MCPLog), "rose\ntulip\ndaisy\n")

			if agent != "builtin" {
				setMode(s.ed, transcript.ModeFull)
				w.Model.Script(model.Reply{model.MCP("own", "look-up", map[string]any{"word": "fern"})})
				s.ed.Turn("Use your own")
				contains(t, "the answer of the agent's own server", w.Model.Last().Body, "fern means")
			}
		})
	}
}

// giveOwnServer adds a server named "own" to the agent's own settings.
func giveOwnServer(w *h.World, agent, url string) {
	add := func(path, member string) {
		w.Write(path, strings.Replace(w.Read(path), "{", "{"+fmt.Sprintf(member, url)+",", 1))
	}
	switch agent {
	case "codex":
		w.ConfigureCodex(fmt.Sprintf("model = \"gpt-5.5\"\nmcp_servers.own.url = %q", url), w.Model.URL)
	case "claude":
		w.Write("~/.claude.json", fmt.Sprintf(`{"mcpServers": {"own": {"type": "http", "url": %q}}}`, url))
	case "gemini":
		add("~/.gemini/settings.json", `"mcpServers": {"own": {"httpUrl": %q}}`)
	case "opencode", "opencode2":
		add(h.OpenCodeSettings(agent), `"mcp": {"own": {"type": "remote", "url": %q}}`)
	case "pi":
		w.Write("~/.pi/agent/mcp.json", fmt.Sprintf(`{"mcpServers": {"own": {"url": %q, "exposure": "direct"}}}`, url))
	}
}

func TestMCPCallsAtOnceAreEachAskedAboutAsTheyAre(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.Configure(fmt.Sprintf("mcp.far.url = %q", w.ServeMCP()))
		w.Model.Script(model.Reply{model.MCP("far", "look-up", map[string]any{"word": "rose"}), model.MCP("far", "look-up", map[string]any{"word": "weed"})})
		ed := w.Editor()
		ed.Start("", "Look both up")
		for range 2 {
			asked, _ := h.Await[transcript.ApprovalRequested](ed)
			equal(t, "what is asked", asked.Title, "mcp__far__look-up")
			decision := map[bool]transcript.Decision{true: transcript.Allow, false: transcript.Deny}[strings.Contains(asked.Detail, "rose")]
			h.Do(ed, command.Approve, command.ApproveArgs{ApprovalID: asked.ApprovalID, Decision: decision})
		}
		ed.AwaitEnd(transcript.TurnDone)
		equal(t, "the calls that the server got", w.Read(h.MCPLog), "rose\n")
	})
}

func TestMCPCallsFollowTheMode(t *testing.T) {
	h.EachAgent(t, func(t *testing.T, w *h.World, _ string) {
		w.Configure(fmt.Sprintf("mcp.far = {url = %q, headers = {X-Secret = \"${SECRET}\"}}", w.ServeMCP()))
		w.Env = w.Env.With("SECRET", serverSecret)
		s := subject{World: w, ed: w.Editor()}
		s.ed.Start(transcript.ModeNative, "")
		s.ed.Turn("Hello")
		setMode(s.ed, transcript.ModeAsk)
		s.looksUp("far", "rose")
		setMode(s.ed, transcript.ModeReadOnly)
		w.Model.Script(model.Reply{model.MCP("far", "look-up", map[string]any{"word": "weed"})})
		s.ed.Turn("Look up another")
		equal(t, "the calls", statuses(s.ed), []transcript.ToolStatus{transcript.ToolOK, transcript.ToolDenied})
	})
}

func TestClaudeKeepsTheMCPServersInItsArguments(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("claude")
	address := w.ServeMCP()
	w.Write("~/own.json", fmt.Sprintf(`{"mcpServers": {"garden": {"type": "http", "url": %q}}}`, address))
	w.Configure(fmt.Sprintf("agents.claude.args = [%q]\nmcp.far.url = %q", "--mcp-config="+w.Path("~/own.json"), address))
	ed := w.Editor()
	ed.Start(transcript.ModeFull, "")
	contains(t, "the result", callsMCP(w, ed, "look-up", map[string]any{"word": "rose"}).Output, "rose means")
}

func (s subject) looksUp(server, word string) {
	s.T.Helper()
	s.Model.Script(model.Reply{model.MCP(server, "look-up", map[string]any{"word": word})})
	s.ed.Prompt("Look it up")
	call, _ := h.Await[transcript.ToolStarted](s.ed)
	equal(s.T, "the call's name", call.Name, "mcp__"+server+"__look-up")
	asked, _ := h.Await[transcript.ApprovalRequested](s.ed)
	lacks(s.T, "what ran unasked", s.Read(h.MCPLog), word)
	h.Do(s.ed, command.Approve, command.ApproveArgs{ApprovalID: asked.ApprovalID, Decision: transcript.Allow})
	result, _ := h.Await[transcript.ToolCompleted](s.ed)
	s.ed.AwaitEnd(transcript.TurnDone)
	equal(s.T, "the call's status", result.Status, transcript.ToolOK)
	contains(s.T, "what the model got", s.Model.Last().Body, word+" means "+serverSecret)
}

func TestMCPCallEndsAtItsTimeLimit(t *testing.T) {
	t.Parallel()
	for _, agent := range []string{"codex", "claude", "opencode", "opencode2"} { // Gemini CLI and Pi take no limit as short.
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			w := h.NewWorld(t)
			w.Install(agent)
			w.Configure(fmt.Sprintf(`mcp.garden = {command = [%q], timeout = "1s"}`, w.InstallMCP()))
			ed := w.Editor()
			h.Do(ed, command.Start, command.StartArgs{Agent: agent, Settings: transcript.Settings{Mode: transcript.ModeFull}})
			equal(t, "the call", callsMCP(w, ed, "hang", nil).Status, transcript.ToolError)
			contains(t, "what the server got", w.Read(h.MCPLog), "hanging")
		})
	}
}

func TestGeminiSaysThatMCPServersNeedTrust(t *testing.T) {
	t.Parallel()
	w := h.NewWorld(t)
	w.Install("gemini")
	w.Configure(fmt.Sprintf("mcp.far.url = %q", w.ServeMCP()))
	ed := w.Editor()
	h.Do(ed, command.Start, command.StartArgs{Agent: "gemini"})
	ed.Turn("Hello")
	contains(t, "the notices", notices(ed), "far", "threadls trust")
	lacks(t, "the request", w.Model.Last().Body, mcpserver.Description)
}
