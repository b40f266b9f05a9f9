package transcript

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/renderer/html"
	"pgregory.net/rapid"
)

func conversationOf(session Session, payloads ...Payload) Conversation {
	return Conversation{Session: session, Entries: func(yield func(Entry, error) bool) {
		for i, p := range payloads {
			if !yield(Entry{Seq: int64(i + 1), Payload: p}, nil) {
				return
			}
		}
	}}
}

// page renders a conversation with s in every place that holds text, as a viewer that allows HTML would.
func page(t interface{ Fatal(...any) }, s string) string {
	var source, rendered bytes.Buffer
	err := WriteMarkdown(&source, conversationOf(Session{Title: s, Agent: "agent", Cwd: s},
		TurnStarted{Input: Input{Prompt: s, Attachments: []Attachment{{Path: s}}}},
		ThinkingCompleted{Streamed: Streamed{Text: s}},
		PlanUpdated{Steps: []Step{{Text: s}}},
		ToolStarted{CallID: "c", Title: s, Command: s},
		ApprovalResolved{Title: s, Reason: s},
		ToolCompleted{CallID: "c", Output: s},
		MessageCompleted{Role: RoleAssistant, Streamed: Streamed{Text: s}},
		Notice{Text: s},
		TurnStarted{Input: Input{Prompt: "the end"}},
	))
	if err == nil {
		err = goldmark.New(goldmark.WithRendererOptions(html.WithUnsafe())).Convert(source.Bytes(), &rendered)
	}
	if err != nil {
		t.Fatal(err)
	}
	return rendered.String()
}

func TestNoTextEscapesItsPlace(t *testing.T) {
	pieces := []string{
		"<script>", "</details>", "<!--", "<img src=x>", "<b\n>", "```", "````", "~~~", "`", "\n", "\n\n", "\r", "    ", "> ", "- ", "\\", "word", " ",
		"![a](http://h/a)", "[a](javascript:b)", "<javascript:b>", "[a](java&#115;cript:b)", "[a]", "[a]: javascript:b", "\x1b[2J",
	}
	forbidden := regexp.MustCompile(`<script|<img|<!--|<b\s|href="javascript|\x1b`)
	rapid.Check(t, func(t *rapid.T) {
		got := page(t, strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 8).Draw(t, "pieces"), ""))
		if forbidden.MatchString(got) || strings.Count(got, "<details>") != strings.Count(got, "</details>") || !strings.HasSuffix(got, "<h2>You</h2>\n<p>the end</p>\n") {
			t.Fatalf("the page is:\n%s", got)
		}
	})
}

func TestOrdinaryMarkdownIsKept(t *testing.T) {
	for message, want := range map[string]string{
		"**Bold**, `a<b>` and [a link](https://example.com).": "**Bold**, `a<b>` and [a link](https://example.com).",
		"See [main.go](main.go:12).":                          "See [main.go](main.go:12).",
		"```html\n<p>kept</p>\n```":                           "```html\n<p>kept</p>\n```",
		"It returns Vec<T> here.":                             "It returns Vec&lt;T> here.",
		"Cut short:\n```go\nfunc":                             "````markdown\nCut short:\n```go\nfunc\n````",
	} {
		if got := contained(message); got != want {
			t.Errorf("contained(%q) = %q, want %q", message, got, want)
		}
	}
}
