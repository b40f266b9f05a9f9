package acp

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"path/filepath"

	"github.com/threadls/threadls/internal/environ"
	"github.com/threadls/threadls/internal/jsonx/tape"
	"github.com/threadls/threadls/transcript"
)

// Over ACP, Copilot CLI gives one sum for all the models that it and its subagents have called, and may name none.
// Its own file has each call by the time that it answers a prompt.

func copilotRecord(env environ.Env, sessionID string) string {
	if !filepath.IsLocal(sessionID) {
		return ""
	}
	return filepath.Join(env.Expand("", cmp.Or(env.Get("COPILOT_HOME"), "~/.copilot")), "session-state", sessionID, "events.jsonl")
}

// A record is a place in Copilot CLI's file. One that cannot be read, like the zero value, has no calls.
type record struct {
	path   string
	offset int64
}

func recordFromNow(path string) record {
	if info, err := os.Stat(path); err == nil {
		return record{path, info.Size()}
	}
	return record{path: path}
}

// readOn returns the model calls that are new, and the main agent's latest model. Older versions record only the latter.
func (r *record) readOn() (calls []transcript.UsageUpdated, model string) {
	if info, err := os.Stat(r.path); err != nil || !info.Mode().IsRegular() {
		return nil, ""
	}
	f, err := os.Open(r.path)
	if err != nil {
		return nil, ""
	}
	defer f.Close()
	const mostAtOnce = 256 << 20
	for lines := bufio.NewReader(io.NewSectionReader(f, r.offset, mostAtOnce)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return calls, model
		}
		r.offset += int64(len(line))
		event := tape.Parse(line)
		switch kind, data := event.Get("type"), event.Get("data"); {
		case kind.Is("assistant.message") && !data.Get("parentToolCallId").Exists():
			model = cmp.Or(data.Get("model").Str(), model)
		case kind.Is("session.usage_record"):
			u := data.Get("usage")
			used := transcript.Usage{
				InputTokens: u.Get("inputTokens").Int(), CachedInputTokens: u.Get("cacheReadTokens").Int(),
				CacheWriteTokens: u.Get("cacheWriteTokens").Int(), OutputTokens: u.Get("outputTokens").Int(),
			}.Beyond(transcript.Usage{}) // No count is negative.
			calls = append(calls, transcript.UsageUpdated{Usage: used, Model: u.Get("model").Str(), CallInput: used.InputTokens})
		}
	}
}
