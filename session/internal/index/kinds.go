package index

import (
	"cmp"

	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

var callKinds = map[transcript.ToolKind]wire.HitKind{
	transcript.KindRead: wire.HitRead, transcript.KindEdit: wire.HitEdit, transcript.KindExecute: wire.HitCommand,
	transcript.KindSearch: wire.HitSearch, transcript.KindFetch: wire.HitFetch, transcript.KindAgent: wire.HitSubagent,
}

// OpenCalls has the kinds of a session's calls that have no result yet, by id.
type OpenCalls map[string]wire.HitKind

// Follow takes a session's next event, and returns the kind of a hit in it.
func (open *OpenCalls) Follow(p transcript.Payload) wire.HitKind {
	switch p := p.(type) {
	case transcript.TurnStarted:
		if p.Origin == transcript.OriginRepair || p.Origin == transcript.OriginRetry {
			return wire.HitGate
		}
		return wire.HitPrompt
	case transcript.MessageCompleted:
		switch p.Role {
		case transcript.RoleUser:
			return wire.HitPrompt
		case transcript.RoleDeveloper:
			return wire.HitNote
		}
		return wire.HitAnswer
	case transcript.ThinkingCompleted:
		return wire.HitThinking
	case transcript.PlanUpdated, transcript.ApprovalRequested: // Of approvals, only a plan has words.
		return wire.HitPlan
	case transcript.ToolStarted:
		if *open == nil {
			*open = OpenCalls{}
		}
		(*open)[p.CallID] = cmp.Or(callKinds[p.Kind], wire.HitTool)
		return (*open)[p.CallID]
	case transcript.ToolCompleted:
		defer delete(*open, p.CallID)
		return cmp.Or((*open)[p.CallID], wire.HitTool)
	}
	return wire.HitNote
}
