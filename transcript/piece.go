package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/jsonx"

	"github.com/threadls/threadls/internal/text"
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
	item   Item
	result Item   // The output of a call.
	ending string // How the call ended, unless plainly well.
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

func (p *piece) items() []Item {
	if p.class != classCall {
		return []Item{p.item}
	}
	if p.asText {
		folded := message(RoleAssistant, fmt.Sprintf("[Called the tool %s with %s]\n[Result]\n%s", p.item.Name, p.item.Arguments, *p.result.Output))
		folded.Seq, folded.At, folded.TurnID = p.item.Seq, p.item.At, p.item.TurnID
		return []Item{folded}
	}
	result := p.result
	result.CallID = p.item.CallID
	return []Item{p.item, result}
}

func (p *piece) tokens() int64 { return estimate(p.items()...) }

// promptPiece inlines the attachments that are text, and keeps the images that the APIs accept.
func promptPiece(in Input) *piece {
	var parts []string
	if !blank(in.Prompt) {
		parts = append(parts, in.Prompt)
	}
	var images []Attachment
	for _, a := range in.Attachments {
		switch mimeType := a.imageType(); {
		case mimeType != "":
			a.MimeType = mimeType
			images = append(images, a)
		case a.isText():
			fence := fenceFor(string(a.Data))
			parts = append(parts, fmt.Sprintf("[Attached: %s]\n%s\n%s\n%[2]s", a, fence, bytes.TrimRight(a.Data, "\n")))
		default:
			parts = append(parts, fmt.Sprintf("[Attached, but not carried over: %s]", a))
		}
	}
	if len(parts) == 0 && len(images) > 0 {
		parts = append(parts, "[See the attached image.]")
	}
	p := &piece{class: classPrompt, item: message(RoleUser, strings.Join(parts, "\n\n"))}
	p.item.Attachments = images
	return p
}

// imageType returns the media type of an image that models and browsers take, and otherwise nothing.
func (a Attachment) imageType() string {
	if a.Type != AttachImage || len(a.Data) == 0 {
		return ""
	}
	declared := ""
	for _, format := range [][2]string{{"image/png", "\x89PNG"}, {"image/jpeg", "\xff\xd8\xff"}, {"image/gif", "GIF8"}, {"image/webp", "RIFF"}} {
		if bytes.HasPrefix(a.Data, []byte(format[1])) {
			return format[0]
		}
		if a.MimeType == format[0] {
			declared = a.MimeType
		}
	}
	return declared
}

func (a Attachment) isText() bool {
	return a.Type != AttachImage && len(a.Data) > 0 && (utf8.Valid(a.Data) || bytes.IndexByte(a.Data, 0) < 0)
}

func callPiece(call ToolStarted, asText bool) *piece {
	item, _ := itemOf(call)
	item.Name, item.Arguments = legalName(call.Name, "tool"), argumentsObject(call.Input)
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

// finish gives a call its output. A model sees only that text, so it says how the call ended.
func (p *piece) finish(end ToolCompleted) {
	output := end.Output
	if blank(output) {
		output = end.Diff
	}
	if p.ending = endingOf(end); blank(output) {
		output = cmp.Or(p.ending, "[The call succeeded with no output.]")
	} else {
		p.shortened = len(output) > maxOutput
		if output = text.Ends(output, maxOutput); p.ending != "" && !strings.HasPrefix(output, "[The call ") { // An earlier hand-over may have said it.
			output = p.ending + "\n" + output
		}
	}
	p.result = Item{Type: ItemCallOutput, Output: &output, Status: cmp.Or(end.Status, ToolOK), ExitCode: end.ExitCode}
}

func endingOf(end ToolCompleted) string {
	var how string
	switch end.Status {
	case ToolOK, "":
		if end.ExitCode == nil || *end.ExitCode == 0 {
			return ""
		}
		how = "The call ended"
	case ToolError:
		how = "The call failed"
	case ToolDenied:
		how = "The call was denied"
	case ToolInterrupted:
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
	return &piece{class: class, item: message(RoleUser, "["+strings.TrimSpace(s)+"]")}
}

// decisionPiece tells what the user decided. The request is zero if it is not known.
func decisionPiece(request ApprovalRequested, decision ApprovalResolved) *piece {
	switch {
	case len(decision.Answers) > 0:
		return notePiece(classVerdict, "The user answered:\n"+text.Ends(strings.Join(answerLines(request, decision), "\n"), maxPlan))
	case request.Kind == ApprovalPlan && decision.Decision.Allows():
		return notePiece(classVerdict, "The user accepted this plan:\n"+text.Ends(cmp.Or(request.Detail, request.Title), maxPlan))
	}
	return notePiece(classVerdict, "The user's decision. "+text.Ends(decision.String(), maxNote))
}

// answerLines pairs each question with its answers.
func answerLines(request ApprovalRequested, decision ApprovalResolved) (lines []string) {
	for _, id := range slices.Sorted(maps.Keys(decision.Answers)) {
		question, answer := cmp.Or(decision.Title, id), strings.Join(decision.Answers[id], ", ")
		for _, q := range request.Questions {
			if q.ID == id {
				if question = q.Text; q.Secret {
					answer = "(secret)"
				}
			}
		}
		lines = append(lines, question+" → "+answer)
	}
	return lines
}

func blank(s string) bool { return strings.TrimSpace(s) == "" }
