package transcript

import (
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	anyTag = regexp.MustCompile(`<[^>]*>?`)
	ownTag = regexp.MustCompile(`^</?(header|main|footer|section|h[1-6]|p|div|span|details|summary|pre|code|ul|ol|li|a|em|strong|del|blockquote|br|hr|figure|figcaption|img|input|table|thead|tbody|tr|th|td)` +
		`( (class|title|alt|rel|align|start|type|checked|disabled)="[^"<]*"| href="(https?://|mailto:)[^"<]*"| src="data:image/gif;base64,R0lGODlh")*>$`)
)

func TestNoTextActsOnThePage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var page strings.Builder
		if _, err := WriteHTML(&page, everywhere(hostileText.Draw(t, "text")+"&#27;"), RenderOptions{}); err != nil {
			t.Fatal(err)
		}
		head, body, _ := strings.Cut(strings.TrimSuffix(page.String(), "</body>\n</html>\n"), "<body>")
		ownHead, _, _ := strings.Cut(pageHead, "<body>")
		if strings.Count(head, "<") != strings.Count(ownHead, "<") || strings.Contains(page.String(), "\x1b") {
			t.Fatalf("the page is:\n%s", &page)
		}
		var open []string
		for _, tag := range anyTag.FindAllString(body, -1) {
			match := ownTag.FindStringSubmatch(tag)
			switch {
			case match == nil:
				t.Fatalf("the page has %s", tag)
			case slices.Contains([]string{"br", "hr", "img", "input"}, match[1]):
			case tag[1] != '/':
				open = append(open, match[1])
			case len(open) == 0 || open[len(open)-1] != match[1]:
				t.Fatalf("%s closes %v", tag, open)
			default:
				open = open[:len(open)-1]
			}
		}
		if len(open) > 0 {
			t.Fatalf("%v are left open", open)
		}
	})
}

func TestPageShowsTheConversation(t *testing.T) {
	var page strings.Builder
	_, err := WriteHTML(&page, conversationOf(Session{Totals: Totals{Turns: 1, Usage: Usage{CostUSD: 0.256}}},
		ask("Why is Vec<T> slow?", picture),
		ToolStarted{CallID: "c", Title: "Edit a.go"},
		ToolCompleted{CallID: "c", Status: ToolDenied, Diff: "-a\n+b\n"},
		say(RoleAssistant, "See [this](https://example.com/?a=1&b=\"2\").\n\n```go\nreturn \"//\" // 1\n```\n\nTimes:\n|a|\n|-|\n|b|\n---"),
	), RenderOptions{})
	if err != nil {
		t.Fatal(err)
	}
	_, css, _ := strings.Cut(page.String(), "<style>")
	css, _, _ = strings.Cut(css, "</style>")
	sum := sha256.Sum256([]byte(css))
	for _, want := range []string{
		"default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]),
		"Vec&lt;T&gt;", `src="data:image/png;base64,`, `<span class="status warning">denied</span>`, `<span class="added">+b</span>`,
		`<a href="https://example.com/?a=1&amp;b=%222%22" rel="noreferrer">this</a>`,
		"<p>Times:</p>\n<table>", "<td>b</td>", "</table>\n<hr>", "1 turn · estimated cost $0.26",
		`<span class="keyword">return</span> <span class="string">&#34;//&#34;</span> <span class="comment">// 1</span>`,
	} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}
