package archive

import (
	"github.com/threadls/threadls/transcript"
)

// shared returns as much of an event as another machine may have: the conversation, and nothing that bears on what
// an agent may do. It returns nil for the rest, such as a draft, a withdrawn prompt, a rule or a snapshot.
// It is applied on the way out, and again on the way in, since any program may have written the archive.
func shared(payload transcript.Payload) transcript.Payload {
	switch p := payload.(type) {
	case transcript.SessionCreated:
		return transcript.SessionCreated{Agent: p.Agent, Cwd: p.Cwd, Settings: transcript.Settings{Model: p.Model}}
	case transcript.SessionConfigured:
		return transcript.SessionConfigured{Agent: p.Agent, Settings: transcript.Settings{Model: p.Model}}
	case transcript.SessionForked:
		return transcript.SessionForked{From: p.From, Cwd: p.Cwd}
	case transcript.TurnStarted:
		if p.Withheld { // A hook has stopped the prompt, perhaps for a secret in it.
			return transcript.TurnStarted{Origin: p.Origin, Withheld: true}
		}
		p.Input = transcript.Input{Prompt: p.Prompt, Attachments: p.Attachments, Literal: p.Literal, QuotedBytes: p.QuotedBytes}
		return p
	case transcript.ApprovalRequested:
		if p.Rules = nil; p.Kind != transcript.ApprovalTrust {
			return p
		}
	case transcript.ApprovalResolved:
		p.Rules = nil
		return p
	case transcript.VerificationCompleted:
		p.SnapshotID = ""
		return p
	case transcript.SessionRenamed, transcript.SessionRewound, transcript.MessageCompleted, transcript.ThinkingCompleted, transcript.PlanUpdated,
		transcript.ToolStarted, transcript.ToolBackgrounded, transcript.ToolCompleted, transcript.UsageUpdated, transcript.ContextCompacted,
		transcript.VerificationStarted, transcript.TurnCompleted:
		return p
	}
	return nil
}

// omitted holds the place of an event that was not shared, so that a hit's seq means the same on every machine.
var omitted = transcript.Unknown{Type: "omitted", Data: []byte("{}")}
