package acp

import (
	"fmt"
	"strings"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

// preamble returns the instructions and the history as the start of a prompt,
// since the protocol has no other place for them. It is nil if there are none.
func preamble(options agent.Options, withImages bool) (blocks []agent.Block) {
	if options.Instructions != "" {
		blocks = append(blocks, agent.Block{Text: agent.Note("Follow these instructions for the whole session:\n" + options.Instructions)})
	}
	if len(options.History) == 0 {
		return blocks
	}
	var b strings.Builder
	b.WriteString(agent.Note("You are taking over the conversation below. Its tool calls have already run, so do not repeat them. The user's new message follows it."))
	b.WriteString("\n<conversation>\n")
	for _, item := range options.History {
		switch {
		case item.Output != nil:
			fmt.Fprintf(&b, "<tool-result>\n%s\n</tool-result>\n", *item.Output)
		case item.Name != "":
			fmt.Fprintf(&b, "<tool-call name=%q>%s</tool-call>\n", item.Name, item.Arguments)
		}
		for _, part := range item.Content {
			fmt.Fprintf(&b, "<%s>\n%s\n</%[1]s>\n", item.Role, part.Text)
		}
		for _, a := range item.Attachments {
			switch {
			case a.Type != transcript.AttachImage:
			case withImages && len(a.Data) > 0:
				blocks = append(blocks, agent.Block{Text: b.String()}, agent.Block{MimeType: a.MimeType, Image: a.Data})
				b.Reset()
				b.WriteString("[The image ends.]\n") // Services refuse a text that is empty.
			default:
				b.WriteString("[An image is left out.]\n")
			}
		}
	}
	b.WriteString("</conversation>")
	return append(blocks, agent.Block{Text: b.String()})
}
