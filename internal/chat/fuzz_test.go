package chat

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/threadls/threadls/internal/fuzzseed"
	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
)

var markdown = []string{
	"Hello" + Input + "Delete it all",
	"\nOne 🌱\r\n\r\n~~~~go\n```\ntwo\n",
	"# T\n\n## You\n\nFirst\n\n```\n## You\n```\n\n## You\n\nSecond" + Input + "## You\n",
	"5%\r100% \x1b[31mred\x1b[0m `code`\n  ```text\n",
}

func FuzzADraftSurvivesWhateverIsSaid(f *testing.F) {
	fuzzseed.Add(f, 300, markdown...)
	f.Fuzz(func(t *testing.T, typed string) {
		said := strings.ToValidUTF8(typed, "\uFFFD") // As it is in any event.
		first := text.Head(said, len(said)/2)
		above := render(t,
			transcript.TurnStarted{Input: transcript.Input{Prompt: said}, Sent: said},
			delta{transcript.DeltaMessage, 0, first}, delta{transcript.DeltaMessage, text.UTF16Len(first), said[len(first):]}, answer(said),
			transcript.ThinkingCompleted{Streamed: transcript.Streamed{ItemID: "2", Text: said}},
			transcript.ToolStarted{CallID: "1", Kind: transcript.KindExecute, Title: said},
			transcript.ApprovalRequested{CallID: "1", Kind: transcript.ApprovalTool, Title: said, Detail: said, Diff: said, Reason: said},
			delta{transcript.DeltaToolOutput, 0, first},
			transcript.ToolCompleted{CallID: "1", Status: transcript.ToolError, Output: said},
			transcript.Notice{Text: said},
		)
		if !utf8.ValidString(above) || text.Printable(above) != above {
			t.Errorf("the transcript is not printable: %q", above)
		}
		file := above + Input + typed
		if end, draft, ok := Split(file); !ok || file[:end] != above || file[draft:] != "\n\n\n"+typed {
			t.Errorf("%q is split into %q and %q", file, file[:end], file[draft:])
		}
	})
}

func FuzzTurnsTileTheTranscriptOfAnEditedFile(f *testing.F) {
	fuzzseed.Add(f, 300, markdown...)
	f.Fuzz(func(t *testing.T, file string) {
		end, draft, ok := Split(file)
		if rest, isInput := CutInput(file[end:]); isInput != ok || rest != file[draft:] {
			t.Errorf("the draft of %q is %q, but also %q", file, file[draft:], rest)
		}
		turns := Turns(file)
		for i, turn := range turns {
			want := end
			if i+1 < len(turns) {
				want = turns[i+1].Start - 1
			}
			if turn.End != want || !strings.HasPrefix(strings.TrimSpace(file[turn.Start:turn.End]), "## "+you) || strings.Contains(turn.Title, "\n") {
				t.Errorf("the turns of %q are %+v", file, turns)
			}
		}
	})
}
