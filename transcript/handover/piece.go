package handover

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

// Limits, in bytes, on what a hand-over carries of one text.
const (
	maxOutput = 40_000 // Codex would cut a longer one itself.
	maxPlan   = 16_000
	maxNote   = 2_000
)

// A piece is what a hand-over keeps or drops as one: a message, or a call with its output.
type piece struct {
	place  int // Its order in the conversation.
	class  class
	item   transcript.Item
	result transcript.Item // The output of a call.
	ending string          // How the call ended, unless plainly well.
	asText bool

	shortened bool
	emptied   bool // Its output was left out.
}

type class int

const (
	classPrompt  class = iota
	classVerdict       // What the user or a verification decided.
	classNote
	classAnswer
	classCall
)

func (p *piece) items() []transcript.Item {
	if p.class != classCall {
		return []transcript.Item{p.item}
	}
	if p.asText {
		folded := transcript.NewMessage(transcript.RoleAssistant, fmt.Sprintf("[Called the tool %s with %s]\n[Result]\n%s", p.item.Name, p.item.Arguments, *p.result.Output))
		folded.Seq, folded.At, folded.TurnID = p.item.Seq, p.item.At, p.item.TurnID
		return []transcript.Item{folded}
	}
	result := p.result
	result.CallID = p.item.CallID
	return []transcript.Item{p.item, result}
}

func (p *piece) tokens() int64 { return estimate(p.items()...) }

// promptPiece inlines the attachments that are text, and keeps the images that the APIs accept.
func promptPiece(in transcript.Input) *piece {
	var parts []string
	if !text.Blank(in.Prompt) {
		parts = append(parts, in.Prompt)
	}
	var images []transcript.Attachment
	for _, a := range in.Attachments {
		switch mimeType := a.ImageType(); {
		case mimeType != "":
			a.MimeType = mimeType
			images = append(images, a)
		case a.IsText():
			fence := text.Fence(string(a.Data))
			parts = append(parts, fmt.Sprintf("[Attached: %s]\n%s\n%s\n%[2]s", a, fence, bytes.TrimRight(a.Data, "\n")))
		default:
			parts = append(parts, fmt.Sprintf("[Attached, but not carried over: %s]", a))
		}
	}
	if len(parts) == 0 && len(images) > 0 {
		parts = append(parts, "[See the attached image.]")
	}
	p := &piece{class: classPrompt, item: transcript.NewMessage(transcript.RoleUser, strings.Join(parts, "\n\n"))}
	p.item.Attachments = images
	return p
}

func callPiece(call transcript.ToolStarted, asText bool) *piece {
	item, _ := transcript.ItemOf(call)
	item.Name, item.Arguments = LegalName(call.Name, "tool"), argumentsObject(call.Input)
	return &piece{class: classCall, item: item, asText: asText}
}

// argumentsObject returns input if it is a JSON object, and otherwise wraps it in one.
func argumentsObject(input json.RawMessage) string {
	input = bytes.TrimSpace(input)
	var value any = input
	switch {
	case len(input) == 0 || string(input) == "null":
		return "{}"
	case !json.Valid(input):
		value = string(input)
	case input[0] == '{':
		return string(input)
	}
	return string(jsonx.MustMarshal(map[string]any{"input": value}))
}

// finish gives a call its output.
func (p *piece) finish(end transcript.ToolCompleted) {
	output := Outcome(end)
	p.ending, p.shortened = endingOf(end), len(outputOf(end)) > maxOutput
	p.result = transcript.Item{Type: transcript.ItemCallOutput, Output: &output, Status: cmp.Or(end.Status, transcript.ToolOK), ExitCode: end.ExitCode}
}

// Outcome words a call's result for a model. That sees only text, so the text says how the call ended.
func Outcome(end transcript.ToolCompleted) string {
	ending, output := endingOf(end), outputOf(end)
	if text.Blank(output) {
		return cmp.Or(ending, "[The call succeeded with no output.]")
	}
	if output = text.Ends(output, maxOutput); ending == "" || strings.HasPrefix(output, "[The call ") { // An earlier hand-over may have said it.
		return output
	}
	return ending + "\n" + output
}

func outputOf(end transcript.ToolCompleted) string {
	if text.Blank(end.Output) {
		return end.Diff
	}
	return end.Output
}

func endingOf(end transcript.ToolCompleted) string {
	var how string
	switch end.Status {
	case transcript.ToolOK, "":
		if end.ExitCode == nil || *end.ExitCode == 0 {
			return ""
		}
		how = "The call ended"
	case transcript.ToolError:
		how = "The call failed"
	case transcript.ToolDenied:
		how = "The call was denied"
	case transcript.ToolInterrupted:
		how = "The call was interrupted"
	default:
		return "[The outcome of this call is unknown: it may or may not have had its effect.]"
	}
	if end.ExitCode != nil {
		how += fmt.Sprintf(" with exit code %d", *end.ExitCode)
	}
	return "[" + how + ".]"
}

func notePiece(class class, s string) *piece {
	return &piece{class: class, item: transcript.NewMessage(transcript.RoleUser, "["+strings.TrimSpace(s)+"]")}
}

// decisionPiece tells what the user decided. The request is zero if it is not known.
func decisionPiece(request transcript.ApprovalRequested, decision transcript.ApprovalResolved) *piece {
	switch {
	case len(decision.Answers) > 0:
		return notePiece(classVerdict, "The user answered:\n"+text.Ends(strings.Join(transcript.AnswerLines(request, decision), "\n"), maxPlan))
	case request.Kind == transcript.ApprovalPlan && decision.Decision.Allows():
		return notePiece(classVerdict, "The user accepted this plan:\n"+text.Ends(cmp.Or(request.Detail, request.Title), maxPlan))
	}
	return notePiece(classVerdict, "The user's decision. "+text.Ends(decision.String(), maxNote))
}
