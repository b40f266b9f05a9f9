package transcript

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func ask(prompt string, attachments ...Attachment) Payload {
	return TurnStarted{Input: Input{Prompt: prompt, Attachments: attachments}, Origin: OriginUser}
}

func say(role Role, s string) Payload {
	return MessageCompleted{Role: role, Streamed: Streamed{Text: s}}
}

var picture = Attachment{Type: AttachImage, Path: "shot.png", Data: []byte("\x89PNG picture")}

// script gives each item as a line.
func script(items []Item) (lines []string) {
	for _, item := range items {
		switch item.Type {
		case ItemCall:
			lines = append(lines, fmt.Sprintf("call %s: %s %s", item.CallID, item.Name, item.Arguments))
		case ItemCallOutput:
			lines = append(lines, fmt.Sprintf("%s %s: %s", item.Status, item.CallID, *item.Output))
		default:
			lines = append(lines, fmt.Sprintf("%s: %s", item.Role, item.Content[0].Text))
		}
	}
	return lines
}

func TestHandoverTellsWhatHappened(t *testing.T) {
	items, report, err := Handover(conversationOf(Session{},
		ask("forget this"), ToolStarted{CallID: "old"}, ask("/clear"), TurnCompleted{},
		ask("Fix it.", picture, Attachment{Type: AttachSelection, Path: "a.go", StartLine: 1, EndLine: 2, Data: []byte("package a\n")}),
		ThinkingCompleted{Streamed: Streamed{Text: "hmm"}},
		ToolStarted{CallID: "a|1", Name: "mcp.run", Input: json.RawMessage(`"make"`)},
		ToolStarted{CallID: "a.1", Name: "Edit"},
		ApprovalResolved{Title: "Edit a.go", Decision: Allow, By: ByUser},
		ToolCompleted{CallID: "a.1", Status: ToolOK, Diff: "-a\n+b"},
		ask("/compact"), say(RoleAssistant, "summary"),
		ToolCompleted{CallID: "a|1", Status: ToolError, Output: "no", ExitCode: new(2)},
		ask("Go on."),
		ApprovalRequested{ApprovalID: "p", Kind: ApprovalPlan, Detail: "1. Test."},
		ApprovalResolved{ApprovalID: "p", Decision: Allow, By: ByUser},
		ApprovalRequested{ApprovalID: "q", Kind: ApprovalQuestion, Questions: []Question{{ID: "db", Text: "Which one?"}}},
		ApprovalResolved{ApprovalID: "q", Decision: Allow, By: ByUser, Answers: map[string][]string{"db": {"SQLite"}}},
		VerificationCompleted{Name: "test", Status: VerdictFailed, Output: "FAIL"},
		say(RoleDeveloper, "Mind the gap."),
		ToolStarted{CallID: "z", Name: "Bash", Input: json.RawMessage(`{"a":1}`)},
	), HandoverOptions{})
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
	sentences := fmt.Sprintf("Carried 2 prompts, 3 tool calls, 5 notes and 1 image (about %s tokens). Left out 3 cleared or /compact turns and 1 thinking block.", grouped(estimate(items...)))
	if report.String() != sentences {
		t.Errorf("the report is %q, want %q", report, sentences)
	}
}

func TestHandoverForgetsOnlyWhatTheAgentCleared(t *testing.T) {
	before := []Payload{ask("One"), say(RoleAssistant, "1"), TurnCompleted{}}
	after := []Payload{ask("Two"), say(RoleAssistant, "2"), TurnCompleted{}}
	answered := []Payload{say(RoleAssistant, "Clear what?"), TurnCompleted{}}
	cleared := []string{"user: Two", "assistant: 2"}
	refused := slices.Concat([]string{"user: One", "assistant: 1"}, cleared)
	asText := slices.Concat(refused[:2], []string{"user: /clear", "assistant: Clear what?"}, cleared)
	for name, c := range map[string]struct {
		first Payload
		turn  []Payload
		want  []string
	}{
		"Claude Code":         {AgentBound{Protocol: "claude"}, []Payload{TurnCompleted{}}, cleared},
		"Pi":                  {AgentBound{Protocol: "pi"}, answered, asText},
		"Pi's own file":       {SessionCreated{Agent: "pi"}, answered, asText},
		"ACP after a switch":  {AgentBound{Protocol: "claude"}, slices.Concat([]Payload{AgentBound{Protocol: "acp"}}, answered), asText},
		"built-in after that": {AgentBound{Protocol: "acp"}, []Payload{AgentBound{Protocol: "builtin"}, TurnCompleted{}}, cleared},
		"Codex refuses it":    {AgentBound{Protocol: "codex"}, []Payload{TurnCompleted{Status: TurnFailed}}, refused},
	} {
		payloads := slices.Concat([]Payload{c.first}, before, []Payload{ask("/clear")}, c.turn, after)
		items, _, err := Handover(conversationOf(Session{}, payloads...), HandoverOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, script(items)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestHandoverPinsRecentTurns(t *testing.T) {
	var payloads []Payload
	for i := range 20 {
		payloads = append(payloads, ask(fmt.Sprint("prompt ", i)), ToolStarted{CallID: "c"},
			ToolCompleted{CallID: "c", Status: ToolOK, Output: fmt.Sprintf("output %d %s", i, strings.Repeat("x", 3500))}, say(RoleAssistant, "done"))
	}
	items, report, err := Handover(conversationOf(Session{}, payloads...), HandoverOptions{Budget: 3500})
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
	entries []Entry
	tags    []string // Those that a hand-over with no budget carries.
}

func drawTangle(t *rapid.T) (g tangle) {
	open := map[string]bool{}
	ids := rapid.SampledFrom([]string{"a", "a_2", "a|", "a.", "", "é", strings.Repeat("x", 70), strings.Repeat("x", 71)})
	for i := range rapid.IntRange(0, 40).Draw(t, "length") {
		e := Entry{Seq: int64(i + 1)}
		tagged := func(kind string) string {
			tag := fmt.Sprintf("<%s%d>", kind, i)
			if kind != "hidden" {
				g.tags = append(g.tags, tag)
			}
			return tag + strings.Repeat("é ", rapid.SampledFrom([]int{10, 10, 100, 1000, 20_000}).Draw(t, "size"))
		}
		switch rapid.IntRange(0, 11).Draw(t, "kind") {
		case 0:
			e.Payload = ask(tagged("prompt"))
		case 1:
			e.Payload = ask(tagged("prompt"), picture)
		case 2:
			e.Payload = say(RoleAssistant, tagged("answer"))
		case 3, 4:
			input := rapid.SampledFrom([]string{"", "null", "[1]", "{", `{"a":1}`}).Draw(t, "input")
			call := ToolStarted{CallID: ids.Draw(t, "id"), Name: ids.Draw(t, "name"), Input: json.RawMessage(input)}
			e.Payload, open[call.CallID] = call, true
		case 5, 6, 7:
			end := ToolCompleted{CallID: ids.Draw(t, "id"), Output: " ", Status: rapid.SampledFrom([]ToolStatus{ToolOK, ToolError, ToolDenied, ToolUnknown}).Draw(t, "status")}
			if open[end.CallID] && rapid.Bool().Draw(t, "prints") {
				end.Output = tagged("output")
			}
			e.Payload, open[end.CallID] = end, false
		case 8:
			e.Payload = ApprovalResolved{Title: tagged("verdict"), Decision: Deny, By: ByUser}
		case 9:
			e.Payload, e.ParentCallID = say(RoleAssistant, tagged("hidden")), "a"
		case 10:
			e.Payload = ThinkingCompleted{Streamed: Streamed{Text: tagged("hidden")}}
		case 11:
			e.Payload = rapid.SampledFrom([]Payload{ask(" "), ask("", picture), say(RoleAssistant, "\n"), say(RoleDeveloper, "note")}).Draw(t, "odd")
		}
		g.entries = append(g.entries, e)
	}
	return g
}

func conversationWith(entries []Entry) Conversation {
	return Conversation{Entries: func(yield func(Entry, error) bool) {
		for _, e := range entries {
			if !yield(e, nil) {
				return
			}
		}
	}}
}

var legal = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// checkAccepted applies the rules of the real APIs.
func checkAccepted(t *rapid.T, items []Item, asText bool) {
	if n := len(items); n > 0 && (items[0].Role != RoleUser || items[n-1].Role != RoleAssistant) {
		t.Fatalf("it runs from %q to %q", items[0].Role, items[n-1].Role)
	}
	seen := map[string]bool{}
	for i := 0; i < len(items); i++ {
		item := items[i]
		if item.Type == ItemMessage && (item.Role == RoleUser || item.Role == RoleAssistant) && !blank(item.Content[0].Text) {
			continue
		}
		var object map[string]any
		if item.Type != ItemCall || asText || seen[item.CallID] || !legal.MatchString(item.CallID) || !legal.MatchString(item.Name) ||
			json.Unmarshal([]byte(item.Arguments), &object) != nil || object == nil {
			t.Fatalf("item %d is %+v", i, item)
		}
		seen[item.CallID] = true
		i++
		if end := items[i]; end.Type != ItemCallOutput || end.CallID != item.CallID || end.Status == "" || blank(*end.Output) || len(*end.Output) > maxOutput+100 {
			t.Fatalf("call %s is followed by %+v", item.CallID, end)
		}
	}
}

func TestHandoverCarriesEverythingOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, asText := drawTangle(t), rapid.Bool().Draw(t, "asText")
		items, report, err := Handover(conversationWith(g.entries), HandoverOptions{AsText: asText})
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
		c := conversationWith(drawTangle(t).entries)
		o := HandoverOptions{Budget: rapid.Int64Range(minBudget, 100_000).Draw(t, "budget"), AsText: rapid.Bool().Draw(t, "asText")}
		whole, all, _ := Handover(c, HandoverOptions{AsText: o.AsText})
		again, _, _ := Handover(c, o)
		items, r, err := Handover(c, o)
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
			entries = append(entries, Entry{Payload: ask("recent")})
		}
		items, r, err := Handover(conversationWith(entries), HandoverOptions{Budget: rapid.Int64Range(200, 50_000).Draw(t, "budget")})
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
