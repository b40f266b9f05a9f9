package acp

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/internal/vendors"
	"github.com/threadls/threadls/session/internal/proc"
	"github.com/threadls/threadls/transcript"
)

func prepareGemini(spec *proc.Spec, why purpose) error {
	spec.Env = spec.Env.With("GEMINI_CLI_TRUST_WORKSPACE", strconv.FormatBool(why.launch.Trusted)).With("GEMINI_CLI_NO_RELAUNCH", "true")
	return nil
}

// refineGemini makes up for the arguments that Gemini CLI does not send. A
// call's id begins with its tool, a command is its title, and its folder is in prose.
func refineGemini(started *transcript.ToolStarted, k *call) {
	if end := strings.LastIndex(k.agentID, "__"); end >= 0 {
		started.Name = k.agentID[:end]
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
