package term

import (
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// remark prints an event that is beside the conversation.
func (p *Printer) remark(e transcript.Event, payload transcript.Payload) {
	switch d := payload.(type) {
	case transcript.PromptQueued:
		if !d.Starting {
			p.Note("Queued as %s: %s", text.ShortID(e.TurnID), text.Line(d.Prompt, 60))
		}
	case transcript.PromptWithdrawn:
		p.Note("Withdrawn: %s", text.ShortID(e.TurnID))
	case transcript.QueueHeld:
		p.Warn("Queued prompts are held, because %s. In `threadls attach`, :resume runs them.", d.Reason)
	case transcript.SessionConfigured:
		p.Note("Now %s", d)
	case transcript.SessionRenamed:
		if p.Whole {
			p.Note("Title: %s", d.Title)
		}
	case transcript.AgentBound:
		if d.Report != nil {
			p.Note("Handed over to %s. %s", d.Agent, d.Report)
		}
	case transcript.AgentUnbound:
		if d.Reason == transcript.UnboundLost {
			p.Note("The agent no longer has this conversation.")
		}
	case transcript.PolicyDecided:
		if d.Decision == transcript.Deny {
			p.resume(d.CallID, e.ParentCallID)
			p.line(indent(e.ParentCallID) + p.style.Yellow("  Denied, because "+d.Reason))
		}
	case transcript.CheckpointTaken:
		if words := d.String(); words != "" {
			p.Note("%s", words)
		}
	case transcript.RestoreStarted:
		p.Note("%s.", d)
	case transcript.RestoreCompleted:
		if d.Error != "" {
			p.Warn("%s", d.Error)
		}
	case transcript.WorktreeCreated:
		p.Note("In the worktree %s", d.Path)
	case transcript.WorktreeCommitted:
		p.Note("Committed on the new branch %s.", d.Branch)
	case transcript.WorktreeRemoved:
		p.Note("The worktree is discarded.")
	case transcript.WorkspaceMoved:
		p.Note("The project has moved to %s", d.To)
	case transcript.VerificationStarted:
		p.item("gate " + d.Name).title = "Verify: " + text.Line(d.Name, 80)
		p.resume("gate "+d.Name, "")
	case transcript.VerificationCompleted:
		p.result("", d.AsCall("gate "+d.Name))
	case transcript.ContextCompacted:
		p.Note("The agent compacted its context.")
	case transcript.AgentRetrying:
		p.Warn("Retrying (%d): %s", d.Attempt, d.Cause.Message)
	case transcript.Notice:
		p.Warn("%s", d.Text)
	}
}
