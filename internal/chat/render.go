package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

const (
	you      = "You"
	workflow = "workflow"
)

// A Renderer turns events and live text into Markdown. It only ever appends, and
// what it has written never ends in a line break, so that an editor can insert
// more at the end of the last line.
type Renderer struct {
	// LastSeq is the last event that it was given. It takes only the one after that.
	LastSeq int64
	// Whole is the seq of a result whose output is not shortened.
	Whole int64

	out     strings.Builder
	tail    string // The end of all that has been written.
	agent   string
	cwd     string
	rewinds []transcript.Rewind
	speaker string // Of the last heading.
	last    *block // The block at the end, or nil if that cannot grow.
	blocks  map[string]*block
	began   time.Time // The running turn.
	context transcript.Context

	starting string // The turn whose prompt was written while its hooks ran.
	isRun    bool   // The session is that of a workflow.
	inRun    bool   // The running turn carries that out, and has no agent.
	listed   bool   // Its steps have been written.
}

// A block is a message or a call that has not ended, and so may grow.
type block struct {
	units int    // How much live text has come.
	held  string // The end of that, which has not been written.

	prose strings.Builder // All of a message's live text.
	from  int             // Where the part of it that is at the end begins.
	quote bool

	call *call
}

// NewRenderer returns one for events of a session.
func NewRenderer(s transcript.Session) *Renderer {
	return &Renderer{agent: s.Agent, cwd: s.Cwd, rewinds: s.Rewinds, blocks: map[string]*block{}, isRun: s.Workflow != nil, inRun: s.Workflow != nil}
}

// actor returns who is at work.
func (r *Renderer) actor() string {
	if r.inRun {
		return workflow
	}
	return r.agent
}

// Take returns what has been written since it was last called. Line breaks at the
// end, such as blank lines of a call's output, wait for what follows them.
func (r *Renderer) Take() string {
	all := r.out.String()
	taken := strings.TrimRight(all, "\n")
	r.out.Reset()
	r.out.WriteString(all[len(taken):])
	return taken
}

// write never completes the last heading, or an agent's text could become a draft.
// It spells the last letter as an entity, since the others may have been taken.
func (r *Renderer) write(s string) {
	s = strings.ReplaceAll(r.tail+s, heading, strings.TrimSuffix(heading, "e")+"&#101;")
	r.out.WriteString(s[len(r.tail):])
	r.tail = s[max(0, len(s)-len(heading)):]
}

// end closes the block at the end.
func (r *Renderer) end() {
	switch b := r.last; {
	case b == nil:
	case b.call != nil:
		r.endOutput(b.call)
	case !b.quote:
		r.write(closerOf(b.prose.String()[b.from:]))
	}
	r.last = nil
}

// paragraph begins a block, under a new heading if that has a new speaker.
func (r *Renderer) paragraph(speaker string) {
	r.end()
	if speaker != "" && (speaker != r.speaker || speaker == you) {
		r.write("\n\n## " + text.Line(speaker, 40))
		r.speaker = speaker
	}
	r.write("\n\n")
}

func (r *Renderer) remark(format string, args ...any) {
	r.paragraph("")
	r.write("*" + text.Line(fmt.Sprintf(format, args...), 2000) + "*")
}

func (r *Renderer) warn(label, message string) {
	r.paragraph("")
	r.write("**" + label + ":** " + text.Line(message, 2000))
}

func (r *Renderer) block(id string) *block {
	if r.blocks[id] == nil {
		r.blocks[id] = new(block)
	}
	return r.blocks[id]
}

// Delta adds live text.
func (r *Renderer) Delta(d transcript.Delta) {
	if d.ParentCallID != "" {
		return
	}
	b, more := r.block(d.ItemID), d.Text
	switch size := text.UTF16Len(more); {
	case d.Offset+size <= b.units:
		return
	case d.Offset < b.units: // A new subscription repeats the latest text.
		more = string(utf16.Decode(utf16.Encode([]rune(more))[b.units-d.Offset:]))
	case d.Offset > b.units:
		more = "…" + more
	}
	if b.units = d.Offset + text.UTF16Len(d.Text); d.Kind == transcript.DeltaToolOutput {
		r.liveOutput(b, more)
	} else {
		b.quote = d.Kind == transcript.DeltaThinking
		r.prose(b, more)
	}
}

func (r *Renderer) prose(b *block, more string) {
	start := b.prose.Len() - len(b.held)
	b.prose.WriteString(more)
	more = b.held + more
	words := strings.TrimRight(more, " \t\r\n")
	if b.held = more[len(words):]; words == "" {
		return
	}
	if r.last != b {
		r.paragraph(r.actor())
		r.last, b.from, words = b, start, strings.TrimLeft(words, "\r\n")
		if b.quote {
			r.write("> ")
		}
	}
	if words = text.Printable(words); b.quote {
		words = strings.ReplaceAll(strings.ReplaceAll(words, "\n", "\n> "), "> \n", ">\n")
	}
	r.write(words)
}

func (r *Renderer) endProse(s transcript.Streamed, cut *transcript.Blob, quote bool) {
	b := r.block(s.ItemID)
	delete(r.blocks, s.ItemID)
	b.quote = quote
	switch rest, continues := strings.CutPrefix(s.Text, b.prose.String()); {
	case s.Discarded && b.units > 0:
		r.remark("The agent took that back.")
	case s.Discarded:
	case continues:
		if r.prose(b, rest); cut != nil {
			r.remark("The rest of this message is in an export.")
		}
	case cut == nil && strings.TrimSpace(s.Text) != strings.TrimSpace(b.prose.String()):
		r.remark("The message ended up as:")
		r.prose(&block{quote: quote}, s.Text)
	}
	if r.last == b {
		r.end()
	}
}

// Event adds an event.
func (r *Renderer) Event(e transcript.Event) {
	if r.LastSeq != 0 && e.Seq != r.LastSeq+1 {
		return
	}
	r.LastSeq = e.Seq
	if slices.ContainsFunc(r.rewinds, func(rewind transcript.Rewind) bool { return rewind.TakesBack(e.Seq) }) {
		return
	}
	main := e.ParentCallID == ""
	switch p := e.Entry().Payload.(type) {
	case transcript.PromptQueued:
		if p.Starting {
			r.starting = e.TurnID
			r.prompt(p.Prompt, p.Attachments)
		}
	case transcript.TurnStarted:
		r.startTurn(e, p)
	case transcript.MessageCompleted:
		if main && p.Role == transcript.RoleUser {
			r.prompt(p.Text, nil)
		} else if main && p.Role == transcript.RoleAssistant {
			r.endProse(p.Streamed, p.Blob, false)
		}
	case transcript.ThinkingCompleted:
		if main {
			r.endProse(p.Streamed, p.Blob, true)
		}
	case transcript.ToolStarted:
		r.startCall(e, p)
	case transcript.ToolCompleted:
		r.endCall(e, p)
	case transcript.VerificationStarted:
		r.startCall(e, transcript.ToolStarted{CallID: "gate " + p.Name, Kind: transcript.KindExecute, Title: "Verify: " + p.Name})
	case transcript.VerificationCompleted:
		r.endCall(e, p.AsCall("gate "+p.Name))
	case transcript.ApprovalRequested:
		r.request(p)
	case transcript.ApprovalResolved:
		r.resolve(p)
	case transcript.PlanUpdated:
		r.plan(p.Steps)
	case transcript.UsageUpdated:
		r.context = cmp.Or(p.Context, r.context)
	case transcript.TurnCompleted:
		r.endTurn(e, p)
	default:
		r.aside(p)
	}
}

func (r *Renderer) aside(payload transcript.Payload) {
	switch p := payload.(type) {
	case transcript.SessionCreated:
		r.agent = p.Agent
	case transcript.SessionConfigured:
		r.agent = p.Agent
		r.remark("Now %s", text.Line(p.String(), 120))
	case transcript.AgentBound:
		if p.Report != nil {
			r.remark("Handed over to %s. %s", p.Agent, p.Report)
		}
	case transcript.SessionForked:
		r.remark("Forked from %s here.", Code(text.ShortID(p.From)))
	case transcript.ToolBackgrounded:
		r.noteOnCall(p.CallID, "… goes on in the background")
	case transcript.PolicyDecided:
		if p.Decision == transcript.Deny {
			r.noteOnCall(p.CallID, "Denied, because "+p.Reason)
		}
	case transcript.QueueHeld:
		r.starting = ""
		r.warn("Queued prompts are held", "because "+p.Reason+". A code action resumes them.")
	case transcript.CheckpointTaken:
		if words := p.String(); words != "" {
			r.remark("%s", words)
		}
	case transcript.RestoreStarted:
		r.remark("%s.", p)
	case transcript.RestoreCompleted:
		if p.Error != "" {
			r.warn("Note", p.Error)
		}
	case transcript.WorktreeCreated:
		r.remark("In the worktree %s", Code(p.Path))
	case transcript.WorktreeCommitted:
		r.remark("Committed on the new branch %s.", Code(p.Branch))
	case transcript.WorkspaceMoved:
		r.remark("The project has moved to %s", Code(p.To))
	case transcript.WorktreeRemoved:
		r.remark("The worktree is discarded.")
	case transcript.ContextCompacted:
		r.remark("The agent compacted its context.")
	case transcript.AgentRetrying:
		r.warn(fmt.Sprintf("Retrying (%d)", p.Attempt), p.Cause.Message)
	case transcript.Notice:
		r.warn("Note", p.Text)
	}
}

func (r *Renderer) startTurn(e transcript.Event, p transcript.TurnStarted) {
	const sentLines = 12
	r.began, r.inRun, r.listed = e.At, r.isRun && p.Origin == transcript.OriginWorkflow, false
	switch {
	case p.Origin == transcript.OriginAgent:
		r.remark("The agent goes on by itself.")
	case p.Origin == transcript.OriginRepair:
		r.remark("The agent is asked to repair that.")
	case r.starting == "" || r.starting != e.TurnID:
		r.prompt(p.Prompt, p.Attachments)
	}
	if p.Origin == transcript.OriginDelegate {
		r.remark("Another session's agent sent that.")
	} else if p.Origin == transcript.OriginWorkflow && !r.isRun {
		r.remark("A workflow sent that.")
	}
	if p.Sent != "" {
		r.remark("A skill or a hook changed that to:")
		r.write(Fenced("text", firstLines(p.Sent, sentLines)))
	}
}

func (r *Renderer) prompt(prompt string, attachments []transcript.Attachment) {
	r.paragraph(you)
	prompt = cmp.Or(strings.TrimSpace(text.Printable(prompt)), "(no text)")
	r.write(prompt + closerOf(prompt))
	var names []string
	for _, a := range attachments {
		names = append(names, Code(strings.TrimPrefix(a.String(), r.cwd+"/")))
	}
	if names != nil {
		r.write("\n\nAttached: " + strings.Join(names, ", "))
	}
}

// plan lists a workflow's steps once, and from then on names the one that begins.
func (r *Renderer) plan(steps []transcript.Step) {
	if r.inRun && r.listed {
		if i := slices.IndexFunc(steps, func(s transcript.Step) bool { return s.Status == transcript.StepInProgress }); i >= 0 {
			r.remark("Step %d of %d: %s", i+1, len(steps), steps[i].Text)
		}
		return
	}
	r.listed = true
	for i, step := range steps {
		if i == 0 {
			r.paragraph(r.actor())
			r.write("Plan:")
		}
		box := map[transcript.StepStatus]string{transcript.StepCompleted: "x", transcript.StepInProgress: "-"}[step.Status]
		r.write("\n- [" + cmp.Or(box, " ") + "] " + text.Line(step.Text, 200))
	}
}

func (r *Renderer) endTurn(e transcript.Event, end transcript.TurnCompleted) {
	switch {
	case end.Error != nil:
		r.warn("Failed", end.Error.Message)
	case end.Status != transcript.TurnDone:
		r.remark("Interrupted")
	default:
		facts := "Done"
		if took := e.At.Sub(r.began); !r.began.IsZero() && took >= time.Second {
			facts += " in " + text.Duration(took)
		}
		if r.context.Window > 0 {
			facts += fmt.Sprintf(" · context %d%% full", 100*r.context.Tokens/r.context.Window)
		}
		r.remark("%s", facts)
	}
}
