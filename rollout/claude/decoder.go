// Package claude reads the session files of Claude Code.
package claude

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/vendors/claude"
	"github.com/threadls/threadls/internal/version"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/transcript"
)

// NewDecoder returns a decoder for a session file, from the start of any line.
func NewDecoder() rollout.Decoder { return decoder{} }

type decoder struct{}

type row struct {
	Type       string          `json:"type"`
	Subtype    string          `json:"subtype"`
	UUID       string          `json:"uuid"`
	At         time.Time       `json:"timestamp"`
	Cwd        string          `json:"cwd"`
	Entrypoint string          `json:"entrypoint"`
	Sidechain  bool            `json:"isSidechain"`
	Meta       bool            `json:"isMeta"`
	Summary    bool            `json:"isCompactSummary"`
	BlockIndex *int            `json:"apiBlockIndex"`
	Message    claude.Message  `json:"message"`
	Details    json.RawMessage `json:"toolUseResult"`
	Attachment struct {
		Type   string         `json:"type"`
		Prompt claude.Content `json:"prompt"`
	} `json:"attachment"`
}

func (decoder) Flush(func(rollout.Entry)) {}

func (decoder) Decode(line []byte, emit func(rollout.Entry)) {
	var r row
	if jsonx.Unmarshal(line, &r) != nil || r.Sidechain {
		return
	}
	r.payloads(func(p transcript.Payload) {
		emit(rollout.Entry{At: r.At, Payload: p, Ours: r.Entrypoint == version.Name})
	})
}

func (r row) payloads(emit func(transcript.Payload)) {
	switch {
	case r.Type == "user":
		r.user(emit)
	case r.Type == "assistant" && r.Message.Model != claude.SyntheticModel:
		r.assistant(emit)
	case r.Subtype == "compact_boundary":
		emit(transcript.ContextCompacted{})
	case r.Attachment.Type == "queued_command" && typed(r.Attachment.Prompt.Text()):
		emit(transcript.MessageCompleted{Role: transcript.RoleUser, Streamed: transcript.Streamed{ItemID: r.UUID, Text: r.Attachment.Prompt.Text()}})
	}
}

func (r row) user(emit func(transcript.Payload)) {
	results := 0
	for _, b := range r.Message.Content {
		if b.Type == "tool_result" {
			emit(claude.Result(b, r.Details))
			results++
		}
	}
	if prompt := r.Message.Content.Text(); results == 0 && !r.Meta && !r.Summary && typed(prompt) {
		emit(transcript.TurnStarted{Input: transcript.Input{Prompt: prompt}, Origin: transcript.OriginUser})
	}
}

// typed tells a person's words from those that Claude Code puts in their mouth.
func typed(text string) bool {
	scaffolding := []string{"<command-", "<local-command-", "<task-notification>", "[Request interrupted"}
	return text != "" && !slices.ContainsFunc(scaffolding, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func (r row) assistant(emit func(transcript.Payload)) {
	for i, b := range r.Message.Content {
		id := claude.ItemID(r.UUID, i)
		if r.BlockIndex != nil {
			id = claude.ItemID(r.Message.ID, *r.BlockIndex+i)
		}
		item := transcript.Streamed{ItemID: id, Text: cmp.Or(b.Text, b.Thinking)}
		switch {
		case b.Type == "tool_use":
			emit(claude.Call(b.ID, b.Name, b.Input, r.Cwd))
		case item.Text == "":
		case b.Type == "thinking":
			emit(transcript.ThinkingCompleted{Streamed: item})
		case b.Type == "text":
			emit(transcript.MessageCompleted{Role: transcript.RoleAssistant, Streamed: item})
		}
	}
}
