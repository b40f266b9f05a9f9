package handover

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/internal/sample"
)

// script gives each item as a line.
func script(items []transcript.Item) (lines []string) {
	for _, item := range items {
		switch item.Type {
		case transcript.ItemCall:
			lines = append(lines, fmt.Sprintf("call %s: %s %s", item.CallID, item.Name, item.Arguments))
		case transcript.ItemCallOutput:
			lines = append(lines, fmt.Sprintf("%s %s: %s", item.Status, item.CallID, *item.Output))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s", item.Role, item.Content[0].Text))
		}
	}
	return lines
}

func TestHandoverTellsWhatHappened(t *testing.T) {
	items, report, err := History(sample.ConversationOf(transcript.Session{},
		sample.Ask("forget this"), transcript.ToolStarted{CallID: "old"}, sample.Ask("/clear"), transcript.TurnCompleted{},
		sample.Ask("Fix it.", sample.Picture, transcript.Attachment{Type: transcript.AttachSelection, Path: "a.go", StartLine: 1, EndLine: 2, Data: []byte("package a\n")}),
		transcript.ThinkingCompleted{Streamed: transcript.Streamed{Text: "hmm"}},
		transcript.ToolStarted{CallID: "a|1", Name: "mcp.run", Input: json.RawMessage(`"make"`)},
		transcript.ToolStarted{CallID: "a.1", Name: "Edit"},
		transcript.ApprovalResolved{Title: "Edit a.go", Decision: transcript.Allow, By: transcript.ByUser},
		transcript.ToolCompleted{CallID: "a.1", Status: transcript.ToolOK, Diff: "-a\n+b"},
		sample.Ask("/compact"), sample.Say(transcript.RoleAssistant, "summary"),
		transcript.ToolCompleted{CallID: "a|1", Status: transcript.ToolError, Output: "no", ExitCode: new(2)},
		sample.Ask("Go on."),
		transcript.ApprovalRequested{ApprovalID: "p", Kind: transcript.ApprovalPlan, Detail: "1. Test."},
		transcript.ApprovalResolved{ApprovalID: "p", Decision: transcript.Allow, By: transcript.ByUser},
		transcript.ApprovalRequested{ApprovalID: "q", Kind: transcript.ApprovalQuestion, Questions: []transcript.Question{{ID: "db", Text: "Which one?"}}},
		transcript.ApprovalResolved{ApprovalID: "q", Decision: transcript.Allow, By: transcript.ByUser, Answers: map[string][]string{"db": {"SQLite"}}},
		transcript.VerificationCompleted{Name: "test", Status: transcript.VerdictFailed, Output: "FAIL"},
		sample.Say(transcript.RoleDeveloper, "Mind the gap."),
		transcript.ToolStarted{CallID: "z", Name: "Bash", Input: json.RawMessage(`{"a":1}`)},
	), Options{})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"user: Fix it.\n\n[Attached: a.go:1-2]\n```\npackage a\n```",
		`call a_1: mcp_run {"input":"make"}`, "error a_1: [The call failed with exit code 2.]\nno",
		"call a_1_2: Edit {}", "ok a_1_2: -a\n+b",
		"user: [The user's decision. Allowed: Edit a.go]",
		"user: Go on.",
		"user: [The user accepted this plan:\n1. Test.]",
		"user: [The user answered:\nWhich one? → SQLite]",
		"user: [Verification test: failed\nFAIL]",
		"user: [Note: Mind the gap.]",
		`call z: Bash {"a":1}`, "unknown z: [This call never ended, so its outcome is unknown.]",
		"assistant: [No answer was recorded.]",
	}
	if diff := cmp.Diff(want, script(items)); diff != "" {
		t.Error(diff)
	}
	sentences := fmt.Sprintf("Carried 2 prompts, 3 tool calls, 5 notes and 1 image (about %s tokens). Left out 3 cleared or /compact turns and 1 thinking block.", text.Grouped(estimate(items...)))
	if report.String() != sentences {
		t.Errorf("the report is %q, want %q", report, sentences)
	}
}

func TestHandoverForgetsOnlyWhatTheAgentCleared(t *testing.T) {
	before := []transcript.Payload{sample.Ask("One"), sample.Say(transcript.RoleAssistant, "1"), transcript.TurnCompleted{}}
	after := []transcript.Payload{sample.Ask("Two"), sample.Say(transcript.RoleAssistant, "2"), transcript.TurnCompleted{}}
	answered := []transcript.Payload{sample.Say(transcript.RoleAssistant, "Clear what?"), transcript.TurnCompleted{}}
	cleared := []string{"user: Two", "assistant: 2"}
	refused := slices.Concat([]string{"user: One", "assistant: 1"}, cleared)
	asText := slices.Concat(refused[:2], []string{"user: /clear", "assistant: Clear what?"}, cleared)
	for name, c := range map[string]struct {
		first transcript.Payload
		turn  []transcript.Payload
		want  []string
	}{
		"Claude Code":         {transcript.AgentBound{Protocol: "claude"}, []transcript.Payload{transcript.TurnCompleted{}}, cleared},
		"Pi":                  {transcript.AgentBound{Protocol: "pi"}, answered, asText},
		"Pi's own file":       {transcript.SessionCreated{Agent: "pi"}, answered, asText},
		"ACP after a switch":  {transcript.AgentBound{Protocol: "claude"}, slices.Concat([]transcript.Payload{transcript.AgentBound{Protocol: "acp"}}, answered), asText},
		"built-in after that": {transcript.AgentBound{Protocol: "acp"}, []transcript.Payload{transcript.AgentBound{Protocol: "builtin"}, transcript.TurnCompleted{}}, cleared},
		"Codex refuses it":    {transcript.AgentBound{Protocol: "codex"}, []transcript.Payload{transcript.TurnCompleted{Status: transcript.TurnFailed}}, refused},
	} {
		payloads := slices.Concat([]transcript.Payload{c.first}, before, []transcript.Payload{sample.Ask("/clear")}, c.turn, after)
		items, _, err := History(sample.ConversationOf(transcript.Session{}, payloads...), Options{})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, script(items)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestHandoverPinsRecentTurns(t *testing.T) {
	var payloads []transcript.Payload
	for i := range 20 {
		payloads = append(payloads, sample.Ask(fmt.Sprint("prompt ", i)), transcript.ToolStarted{CallID: "c"},
			transcript.ToolCompleted{CallID: "c", Status: transcript.ToolOK, Output: fmt.Sprintf("output %d %s", i, strings.Repeat("x", 3500))}, sample.Say(transcript.RoleAssistant, "done"))
	}
	items, report, err := History(sample.ConversationOf(transcript.Session{}, payloads...), Options{Budget: 3500})
	if err != nil {
		t.Fatal(err)
	}
	all := strings.Join(script(items), "\n")
	if report.Prompts != 20 || report.ToolCalls != 3 || !strings.Contains(all, "output 17") || !strings.Contains(all, "output 19") {
		t.Errorf("%s\n%s", report, all)
	}
}

// A tangle is a generated conversation. Each text in it has a tag of its own, such as "<answer7>".
type tangle struct {
	entries []transcript.Entry
	tags    []string // Those that a hand-over with no budget carries.
}

func drawTangle(t *rapid.T) (g tangle) {
	open := map[string]bool{}
	ids := rapid.SampledFrom([]string{"a", "a_2", "a|", "a.", "", "é", strings.Repeat("x", 70), strings.Repeat("x", 71)})
	for i := range rapid.IntRange(0, 40).Draw(t, "length") {
		e := transcript.Entry{Seq: int64(i + 1)}
		tagged := func(kind string) string {
			tag := fmt.Sprintf("<%s%d>", kind, i)
			if kind != "hidden" {
				g.tags = append(g.tags, tag)
			}
			return tag + strings.Repeat("é ", rapid.SampledFrom([]int{10, 10, 100, 1000, 20_000}).Draw(t, "size"))
		}
		switch rapid.IntRange(0, 11).Draw(t, "kind") {
		case 0:
			e.Payload = sample.Ask(tagged("prompt"))
		case 1:
			e.Payload = sample.Ask(tagged("prompt"), sample.Picture)
		case 2:
			e.Payload = sample.Say(transcript.RoleAssistant, tagged("answer"))
		case 3, 4:
			input := rapid.SampledFrom([]string{"", "null", "[1]", "{", `{"a":1}`}).Draw(t, "input")
			call := transcript.ToolStarted{CallID: ids.Draw(t, "id"), Name: ids.Draw(t, "name"), Input: json.RawMessage(input)}
			e.Payload, open[call.CallID] = call, true
		case 5, 6, 7:
			end := transcript.ToolCompleted{CallID: ids.Draw(t, "id"), Output: " ", Status: rapid.SampledFrom([]transcript.ToolStatus{transcript.ToolOK, transcript.ToolError, transcript.ToolDenied, transcript.ToolUnknown}).Draw(t, "status")}
			if open[end.CallID] && rapid.Bool().Draw(t, "prints") {
				end.Output = tagged("output")
			}
			e.Payload, open[end.CallID] = end, false
		case 8:
			e.Payload = transcript.ApprovalResolved{Title: tagged("verdict"), Decision: transcript.Deny, By: transcript.ByUser}
		case 9:
			e.Payload, e.ParentCallID = sample.Say(transcript.RoleAssistant, tagged("hidden")), "a"
		case 10:
			e.Payload = transcript.ThinkingCompleted{Streamed: transcript.Streamed{Text: tagged("hidden")}}
		case 11:
			e.Payload = rapid.SampledFrom([]transcript.Payload{sample.Ask(" "), sample.Ask("", sample.Picture), sample.Say(transcript.RoleAssistant, "\n"), sample.Say(transcript.RoleDeveloper, "note")}).Draw(t, "odd")
		}
		g.entries = append(g.entries, e)
	}
	return g
}

var legal = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// checkAccepted applies the rules of the real APIs.
func checkAccepted(t *rapid.T, items []transcript.Item, asText bool) {
	if n := len(items); n > 0 && (items[0].Role != transcript.RoleUser || items[n-1].Role != transcript.RoleAssistant) {
		t.Fatalf("it runs from %q to %q", items[0].Role, items[n-1].Role)
	}
	seen := map[string]bool{}
	for i := 0; i < len(items); i++ {
		item := items[i]
		if item.Type == transcript.ItemMessage && (item.Role == transcript.RoleUser || item.Role == transcript.RoleAssistant) && !text.Blank(item.Content[0].Text) {
			continue
		}
		var object map[string]any
		if item.Type != transcript.ItemCall || asText || seen[item.CallID] || !legal.MatchString(item.CallID) || !legal.MatchString(item.Name) ||
			json.Unmarshal([]byte(item.Arguments), &object) != nil || object == nil {
			t.Fatalf("item %d is %+v", i, item)
		}
		seen[item.CallID] = true
		i++
		if end := items[i]; end.Type != transcript.ItemCallOutput || end.CallID != item.CallID || end.Status == "" || text.Blank(*end.Output) || len(*end.Output) > maxOutput+100 {
			t.Fatalf("call %s is followed by %+v", item.CallID, end)
		}
	}
}

func TestHandoverCarriesEverythingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, asText := drawTangle(t), rapid.Bool().Draw(t, "asText")
		items, report, err := History(sample.ConversationWith(g.entries), Options{AsText: asText})
		if err != nil {
			t.Fatal(err)
		}
		checkAccepted(t, items, asText)
		all := strings.Join(script(items), "\n")
		for _, tag := range g.tags {
			if n := strings.Count(all, tag); n != 1 {
				t.Fatalf("%s appears %d times", tag, n)
			}
		}
		if strings.Contains(all, "<hidden") || report.TokensBefore != report.TokensAfter {
			t.Fatalf("%+v\n%s", report, all)
		}
	})
}

func TestHandoverFitsItsBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := sample.ConversationWith(drawTangle(t).entries)
		o := Options{Budget: rapid.Int64Range(minBudget, 100_000).Draw(t, "budget"), AsText: rapid.Bool().Draw(t, "asText")}
		whole, all, _ := History(c, Options{AsText: o.AsText})
		again, _, _ := History(c, o)
		items, r, err := History(c, o)
		if err != nil {
			t.Fatal(err)
		}
		checkAccepted(t, items, o.AsText)
		switch {
		case estimate(items...) > o.Budget, r.TokensAfter != estimate(items...), r.TokensBefore != all.TokensAfter:
			t.Fatalf("the size is %d: %+v", estimate(items...), r)
		case !cmp.Equal(script(items), script(again)):
			t.Fatal("two hand-overs differ")
		case all.TokensAfter <= o.Budget && !cmp.Equal(script(items), script(whole)):
			t.Fatalf("a history that fits was cut: %+v", r)
		case r.Prompts+r.DroppedPrompts != all.Prompts, r.Answers+r.DroppedAnswers != all.Answers,
			r.ToolCalls+r.DroppedCalls != all.ToolCalls, r.Images+r.DroppedImages != all.Images, all.Prompts > 0 && r.Prompts == 0:
			t.Fatalf("%+v does not add up to %+v", r, all)
		}
	})
}

func TestHandoverCutsInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := drawTangle(t).entries
		for range recentTurns { // So that the whole tangle is old.
			entries = append(entries, transcript.Entry{Payload: sample.Ask("recent")})
		}
		items, r, err := History(sample.ConversationWith(entries), Options{Budget: rapid.Int64Range(200, 50_000).Draw(t, "budget")})
		all := strings.Join(script(items), "\n")
		switch {
		case err != nil, strings.Count(all, "user: recent") != recentTurns,
			r.DroppedCalls > 0 && strings.Contains(all, "<output"),
			r.DroppedAnswers > 0 && r.ToolCalls > 0,
			r.ShortenedPrompts+r.DroppedPrompts > 0 && r.Answers+r.ToolCalls > 0:
			t.Fatalf("%v: %+v", err, r)
		}
	})
}

func TestReasoningCostsOnlyAnAgentThatGetsIt(t *testing.T) {
	c := sample.ConversationOf(transcript.Session{}, sample.Ask("Think"),
		transcript.AnswerSigned{Parts: strings.Repeat("x", 7000)}, sample.Say(transcript.RoleAssistant, "Done"))
	_, without, _ := History(c, Options{})
	_, with, _ := History(c, Options{Signed: true})
	if more := with.TokensAfter - without.TokensAfter; more != 2000 {
		t.Errorf("7,000 bytes of reasoning add %d tokens, want 2000", more)
	}
}
