package acp

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

func prepareGemini(spec *proc.Spec, why *purpose) error {
	spec.Env = spec.Env.With("GEMINI_CLI_TRUST_WORKSPACE", strconv.FormatBool(why.launch.Trusted)).With("GEMINI_CLI_NO_RELAUNCH", "true")
	if !why.gated {
		return nil
	}
	flags, err := writeGeminiPolicy(why)
	// Ours must come before any --policy of the user's.
	spec.Argv = slices.Insert(spec.Argv, len(spec.Argv)-len(why.launch.Config.Args), flags...)
	return err
}

// geminiAsksInVain knows the calls that touch only the conversation or its plan. They ask if the user has allowed their tools.
func geminiAsksInVain(c *conversation, k *call, _ sdk.ToolCallUpdate) bool {
	call := c.describe(k)
	return call.Name == "update_topic" || call.Name == "write_todos" ||
		c.writesPlan(call) && strings.HasPrefix(filepath.Clean(call.Locations[0].Path), filepath.Join(geminiHome(c.launch), "tmp")+string(filepath.Separator))
}

func geminiHome(launch agent.Launch) string {
	return filepath.Join(cmp.Or(launch.Env.Get("GEMINI_CLI_HOME"), launch.Env.Home()), ".gemini")
}

// geminiSearched returns a folder or a file that holds all that a search can reach. Only its
// title tells: the path itself for a listing, and else "'PATTERN' in FILES within PATH".
func geminiSearched(tool string, k *call) string {
	path := k.title
	if tool != "list_directory" {
		// The model's own words come first, and might imitate the rest.
		_, path, _ = strings.Cut(k.title, " within ")
		if strings.Contains(path, " within ") || strings.ContainsAny(path, "'{}[]") {
			path = ""
		}
	}
	if start, _, shortened := strings.Cut(path, "..."); shortened {
		path, _ = filepath.Split(start)
	}
	path = vendors.Absolute(k.cwd, cmp.Or(path, "."))
	if _, err := os.Lstat(path); err != nil {
		return k.cwd
	}
	return path
}

// refineGemini makes up for the arguments that Gemini CLI does not send. A
// call's id begins with its tool, a command is its title, and its folder is in prose.
func refineGemini(started *transcript.ToolStarted, k *call) {
	if end := strings.LastIndex(k.agentID, "__"); end >= 0 {
		started.Name = k.agentID[:end]
	}
	switch started.Name {
	case "grep_search", "glob", "list_directory":
		started.Kind, started.Locations = transcript.KindSearch, []transcript.Location{{Path: geminiSearched(started.Name, k)}}
		if strings.HasSuffix(k.title, " across all workspace directories") { // It does not say which those are.
			started.Locations = nil
		}
	case "google_web_search":
		started.Kind = transcript.KindFetch
	}
	if started.Kind != transcript.KindExecute {
		return
	}
	started.Command = k.title
	if rest, ok := strings.CutPrefix(k.text, "[in "); ok {
		dir, _, _ := strings.Cut(rest, "] (")
		dir = strings.TrimSuffix(strings.TrimSuffix(dir, " [background]"), "]")
		started.Cwd = vendors.Absolute(started.Cwd, dir)
	}
}

func geminiStatus(c *conversation, chunk string) bool {
	if mode, ok := strings.CutPrefix(chunk, "[MODE_UPDATE] "); ok {
		c.offer.mode.current = mode
		return true
	}
	if !strings.HasPrefix(chunk, "[Retry ") {
		return false
	}
	m := regexp.MustCompile(`(?s)^\[Retry (\d+)/\d+\] (.*)\. Retrying in `).FindStringSubmatch(chunk)
	if m != nil {
		attempt, _ := strconv.Atoi(m[1])
		status := tape.Parse([]byte(m[2])).Get("error").Get("code").Int()
		c.host.Emit("", transcript.AgentRetrying{Attempt: attempt, Cause: *c.failure(&refusal{Code: int(status), Message: m[2]})})
	}
	return m != nil
}

func geminiToolName(server, tool string) string {
	name := regexp.MustCompile(`^(mcp_)?`).ReplaceAllString(server+"_"+tool, "mcp_")
	if name = regexp.MustCompile(`[^\w.:-]`).ReplaceAllString(name, "_"); len(name) > 63 {
		return name[:30] + "..." + name[len(name)-30:]
	}
	return name
}
