package handover

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// A collector takes the pieces of a conversation. They come in order, except
// that a call comes when it ends.
type collector interface {
	add(*piece)
	// clear forgets all pieces so far.
	clear()
	// overflow tells of a turn that has failed because it did not fit the model.
	overflow(turnID string)
}

// walk cuts a conversation into pieces. Its report counts them all as dropped.
func walk(c transcript.Conversation, o Options, to collector) (transcript.Report, error) {
	w := walker{to: to, options: o, calls: map[string]*piece{}, requests: map[string]transcript.ApprovalRequested{}}
	err := c.Standing(func(e transcript.Entry) error {
		w.place++
		w.entry(e)
		return nil
	})
	w.settleClear()
	for _, call := range slices.SortedFunc(maps.Values(w.calls), byPlace) {
		w.abandon(call)
	}
	return w.report, err
}

func byPlace(a, b *piece) int { return cmp.Compare(a.place, b.place) }

type walker struct {
	to       collector
	options  Options
	report   transcript.Report
	place    int
	turns    int
	protocol string                                  // Of the agent that has the conversation, or "" if that is not known.
	clearing *transcript.Entry                       // A turn of /clear, until it shows what the agent made of that.
	skipping bool                                    // The turn is a command to the agent's program.
	signed   *transcript.AnswerSigned                // That of the answer that begins next.
	calls    map[string]*piece                       // Those that have not ended.
	requests map[string]transcript.ApprovalRequested // Plans and questions that wait for an answer.
}

func (w *walker) entry(e transcript.Entry) {
	if e.ParentCallID != "" {
		if item, ok := transcript.ItemOf(e.Payload); ok && item.Type != transcript.ItemCallOutput {
			w.report.DroppedSubagent++
		}
		return
	}
	switch p := e.Payload.(type) {
	case transcript.SessionCreated: // An agent's own file has no agent.bound, and is named after its protocol.
		w.protocol = p.Agent
	case transcript.AgentBound:
		w.protocol = p.Protocol
	case transcript.AgentUnbound:
		w.protocol = ""
	case transcript.TurnStarted:
		w.settleClear()
		w.signed = nil
		w.turn(e, p)
	case transcript.TurnCompleted:
		if w.clearing != nil && p.Status == transcript.TurnFailed { // It was refused, or never arrived.
			w.clearing = nil
			w.report.DroppedTurns++
		}
		if p.Error != nil && p.Error.Code == transcript.FailContextFull {
			w.to.overflow(e.TurnID)
		}
		w.settleClear()
		w.skipping = false
	case transcript.ToolCompleted:
		if call, ok := w.calls[p.CallID]; ok {
			delete(w.calls, p.CallID)
			call.finish(p)
			w.report.DroppedImages += len(p.Attachments)
			call.result.Seq, call.result.At, call.result.TurnID = e.Seq, e.At, call.item.TurnID
			w.emit(call)
		}
	default:
		if _, ok := transcript.ItemOf(p); ok {
			w.settleClear()
		}
		if !w.skipping {
			w.content(e)
		}
	}
}

func (w *walker) turn(e transcript.Entry, p transcript.TurnStarted) {
	w.turns++
	w.skipping = true
	switch prompt := strings.TrimSpace(p.Prompt); {
	case p.Withheld, prompt == "/compact":
		w.report.DroppedTurns++
	case prompt == "/clear":
		w.clearing = &e
	default:
		w.prompt(e, p)
	}
}

func (w *walker) prompt(e transcript.Entry, p transcript.TurnStarted) {
	if w.skipping = false; p.Origin != transcript.OriginAgent {
		p.Prompt = cmp.Or(p.Sent, p.Prompt)
		w.say(e, promptPiece(p.Input))
	}
}

// settleClear acts on a waiting /clear. That cannot be done when its turn
// starts, since a new agent is bound only within its first turn.
func (w *walker) settleClear() {
	e := w.clearing
	if e == nil {
		return
	}
	w.clearing = nil
	switch w.protocol {
	case "acp", "codex", "gemini", "pi": // These may pass it to the model as text.
		w.prompt(*e, e.Payload.(transcript.TurnStarted))
		w.place++
	default:
		w.report = transcript.Report{DroppedTurns: w.turns}
		clear(w.calls)
		w.to.clear()
	}
}

func (w *walker) content(e transcript.Entry) {
	switch p := e.Payload.(type) {
	case transcript.MessageCompleted:
		switch {
		case p.Discarded:
		case p.Role == transcript.RoleUser:
			steering := promptPiece(transcript.Input{Prompt: p.Text, Attachments: p.Attachments})
			steering.item.Steering = true
			w.say(e, steering)
		case text.Blank(p.Text):
		case p.Role == transcript.RoleDeveloper:
			w.say(e, notePiece(classNote, "Note: "+text.Ends(p.Text, maxNote)))
		default:
			answer := &piece{class: classAnswer, item: transcript.NewMessage(transcript.RoleAssistant, p.Text)}
			answer.item.Partial, answer.item.Signed, w.signed = p.Partial, w.signed, nil
			w.say(e, answer)
		}
	case transcript.ThinkingCompleted:
		if p.Shown() {
			w.report.DroppedThinking++
		}
	case transcript.AnswerSigned:
		if w.options.Signed {
			w.signed = &p
		}
	case transcript.ToolStarted:
		if earlier, ok := w.calls[p.CallID]; ok {
			w.abandon(earlier)
		}
		w.calls[p.CallID] = w.placed(e, callPiece(p, w.options.AsText))
		w.calls[p.CallID].item.Signed, w.signed = w.signed, nil
	case transcript.ApprovalRequested:
		if p.Kind == transcript.ApprovalPlan || p.Kind == transcript.ApprovalQuestion {
			w.requests[p.ApprovalID] = p
		}
	case transcript.ApprovalResolved:
		if p.By == transcript.ByUser && p.Decision != transcript.Cancelled {
			w.say(e, decisionPiece(w.requests[p.ApprovalID], p))
		}
		delete(w.requests, p.ApprovalID)
	case transcript.VerificationCompleted:
		w.say(e, notePiece(classVerdict, p.String()+"\n"+text.Ends(p.Output, maxNote)))
	}
}

func (w *walker) placed(e transcript.Entry, p *piece) *piece {
	p.place, p.item.Seq, p.item.At, p.item.TurnID = w.place, e.Seq, e.At, e.TurnID
	return p
}

// say emits a message, unless it is empty.
func (w *walker) say(e transcript.Entry, p *piece) {
	if p.item.Content[0].Text != "" {
		w.emit(w.placed(e, p))
	}
}

// abandon emits a call that never ended.
func (w *walker) abandon(call *piece) {
	output := "[This call never ended, so its outcome is unknown.]"
	call.ending = output
	call.result = transcript.Item{Type: transcript.ItemCallOutput, Output: &output, Status: transcript.ToolUnknown, Seq: call.item.Seq, At: call.item.At, TurnID: call.item.TurnID}
	w.emit(call)
}

func (w *walker) emit(p *piece) {
	offer(&w.report, p)
	w.to.add(p)
}
