package transcript

import (
	"fmt"
	"strings"

	"github.com/threadls/threadls/internal/text"
)

// A Report says what a hand-over carried and what it left behind.
type Report struct {
	Prompts          int   `json:"prompts"`          // Prompts carried.
	Answers          int   `json:"answers"`          // Answers carried.
	ToolCalls        int   `json:"toolCalls"`        // Calls carried.
	Notes            int   `json:"notes"`            // Approvals, plans, verification results and notes to the agent carried.
	Images           int   `json:"images"`           // Images carried.
	ShortenedPrompts int   `json:"shortenedPrompts"` // Carried prompts that lost their middle or their images.
	ShortenedOutputs int   `json:"shortenedOutputs"` // Carried calls whose output lost its middle.
	DroppedOutputs   int   `json:"droppedOutputs"`   // Carried calls whose output was left out.
	DroppedCalls     int   `json:"droppedCalls"`     // Calls left out with their output.
	DroppedAnswers   int   `json:"droppedAnswers"`   // Answers left out.
	DroppedPrompts   int   `json:"droppedPrompts"`   // Prompts left out.
	DroppedNotes     int   `json:"droppedNotes"`     // Notes left out.
	DroppedImages    int   `json:"droppedImages"`    // Images left out.
	DroppedTurns     int   `json:"droppedTurns"`     // Turns of /compact or /clear, and those before a /clear. No other field counts their content.
	DroppedThinking  int   `json:"droppedThinking"`  // Blocks of thinking, which no other model accepts.
	DroppedSubagent  int   `json:"droppedSubagent"`  // Messages and calls inside subagents. Their results are carried.
	TokensBefore     int64 `json:"tokensBefore"`     // The estimated size of the history with no budget.
	TokensAfter      int64 `json:"tokensAfter"`      // The estimated size of what was carried.
	Budget           int64 `json:"budget"`           // The limit in tokens, or 0 for none.
	AsText           bool  `json:"asText"`           // Calls were folded into text.
}

// offer counts a piece as dropped, until carry says otherwise.
func (r *Report) offer(p *piece) {
	_, dropped := r.counters(p.class)
	*dropped++
	r.DroppedImages += len(p.item.Attachments)
}

func (r *Report) carry(p *piece) {
	carried, dropped := r.counters(p.class)
	*carried++
	*dropped--
	r.Images += len(p.item.Attachments)
	r.DroppedImages -= len(p.item.Attachments)
	switch {
	case p.emptied:
		r.DroppedOutputs++
	case p.shortened && p.class == classCall:
		r.ShortenedOutputs++
	case p.shortened:
		r.ShortenedPrompts++
	}
}

func (r *Report) counters(c class) (carried, dropped *int) {
	switch c {
	case classPrompt:
		return &r.Prompts, &r.DroppedPrompts
	case classAnswer:
		return &r.Answers, &r.DroppedAnswers
	case classCall:
		return &r.ToolCalls, &r.DroppedCalls
	}
	return &r.Notes, &r.DroppedNotes
}

// String gives the report in one or two sentences.
func (r Report) String() string {
	carried := tally(count{r.Prompts, "prompt"}, count{r.Answers, "answer"}, count{r.ToolCalls, "tool call"}, count{r.Notes, "note"}, count{r.Images, "image"})
	if carried == "" {
		carried = "nothing"
	}
	if r.AsText && r.ToolCalls > 0 {
		carried += ", with the calls as text"
	}
	s := fmt.Sprintf("Carried %s (about %s tokens", carried, grouped(r.TokensAfter))
	if r.TokensAfter < r.TokensBefore {
		s += fmt.Sprintf(", down from %s to fit %s", grouped(r.TokensBefore), grouped(r.Budget))
	}
	s += ")."

	dropped := tally(
		count{r.DroppedOutputs, "tool output"}, count{r.DroppedCalls, "whole tool call"}, count{r.DroppedAnswers, "answer"},
		count{r.DroppedPrompts, "prompt"}, count{r.DroppedNotes, "note"}, count{r.DroppedImages, "image"},
		count{r.DroppedTurns, "cleared or /compact turn"}, count{r.DroppedThinking, "thinking block"}, count{r.DroppedSubagent, "subagent step"},
	)
	shortened := tally(count{r.ShortenedOutputs, "tool output"}, count{r.ShortenedPrompts, "prompt"})
	switch {
	case dropped != "" && shortened != "":
		s += " Left out " + dropped + "; shortened " + shortened + "."
	case dropped != "":
		s += " Left out " + dropped + "."
	case shortened != "":
		s += " Shortened " + shortened + "."
	}
	return s
}

type count struct {
	n    int
	noun string
}

// tally lists the counts that are not zero, as in "1 prompt, 2 answers and 3 notes".
func tally(counts ...count) string {
	var words []string
	for _, c := range counts {
		if c.n > 0 {
			words = append(words, text.Count(c.n, c.noun))
		}
	}
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
