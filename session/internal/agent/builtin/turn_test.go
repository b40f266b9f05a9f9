package builtin

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/transcript"
)

func TestRetries(t *testing.T) {
	const s = time.Second
	busy := reply{status: http.StatusServiceUnavailable}
	limited := func(retryAfter string) reply { return reply{http.StatusTooManyRequests, retryAfter, ""} }
	for name, c := range map[string]struct {
		script      []reply
		least, most time.Duration
		retries     int
		status      transcript.TurnStatus
	}{
		"back-off":        {[]reply{busy, {}, limited("soon")}, 7 * s, 9 * s, 3, transcript.TurnDone},
		"seconds":         {[]reply{limited("42")}, 42 * s, 42 * s, 1, transcript.TurnDone},
		"a date":          {[]reply{limited("Sat, 01 Jan 2000 00:01:30 GMT")}, 90 * s, 90 * s, 1, transcript.TurnDone},
		"silence":         {[]reply{silence}, 601 * s, 602 * s, 1, transcript.TurnDone},
		"too long a wait": {[]reply{limited("86400")}, 0, 0, 0, transcript.TurnFailed},
		"for ever":        {make([]reply, 99), 151 * s, 189 * s, maxAttempts - 1, transcript.TurnFailed},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := newRig(t), time.Now()
				equal(t, "the turn", r.turn(c.script...).Status, c.status)
				equal(t, "the retries", len(all[transcript.AgentRetrying](r)), c.retries)
				if took := time.Since(start); took < c.least || took > c.most {
					t.Errorf("it waited %v, not between %v and %v", took, c.least, c.most)
				}
			})
		})
	}
}

func TestAnInterruptEndsAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t), time.Now()
		r.prompt(reply{})
		synctest.Wait()
		r.must(r.c.Interrupt(t.Context()))
		equal(t, "the turn", (<-r.ended).Status, transcript.TurnInterrupted)
		equal(t, "the wait", time.Since(start), 0)
	})
}

func TestAnAnswerThatIsCutOffIsTakenBack(t *testing.T) {
	half := streams(object{"content": "half"}, callDelta("1", "write", `{"path":"a","content":""}`))
	for _, cut := range []reply{half, half.then(`{"error":{"message":"overloaded"}}`), half.then(`{"id":"1","error":{"code":502,"message":"gone"}}`)} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			equal(t, "the turn", r.turn(cut, says("whole")).Status, transcript.TurnDone)
			said := all[transcript.MessageCompleted](r)
			equal(t, "what is discarded", []bool{said[0].Discarded, said[1].Discarded}, []bool{true, false})
			equal(t, "the calls", len(all[transcript.ToolStarted](r)), 0)
			equal(t, "the second request", r.sent(), r.requests[0].Messages)
		})
	}
}

func TestFailuresThatAreNotRetried(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		code   transcript.FailureCode
	}{
		{401, `{"error":{"message":"wrong key: ` + testKey + `"}}`, transcript.FailLoggedOut},
		{402, `{"error":{"message":"pay"}}`, transcript.FailOutOfQuota},
		{429, `{"error":{"message":"pay","code":"insufficient_quota"}}`, transcript.FailOutOfQuota},
		{400, `{"error":{"message":"too long","code":"context_length_exceeded"}}`, transcript.FailContextFull},
		{404, `{"error":"no such model"}`, transcript.FailRejected},
		{307, ``, transcript.FailRejected},
	} {
		r := newRig(t)
		failure := r.turn(reply{status: c.status, body: c.body}).Error
		if failure == nil || failure.Code != c.code || strings.Contains(failure.Message, testKey) {
			t.Errorf("%d %s gives %#v; want %s, without the key", c.status, c.body, failure, c.code)
		}
	}
}

func TestTheStepsOfATurnAreBounded(t *testing.T) {
	r := newRig(t, func(l *agent.Launch) { l.Config.MaxSteps = 2 })
	list := calls("list", "")
	equal(t, "the failure", r.turn(list, list, list).Error.Code, transcript.FailStepLimit)
	equal(t, "the model calls", len(r.requests), 2)
	equal(t, "the next turn", r.turn(list).Status, transcript.TurnDone)
}

func TestTheModelIsToldOfAMalformedCall(t *testing.T) {
	r := newRig(t)
	r.asked = func(request agent.Request) { t.Errorf("%s was put to the session", request.Call.Input) }
	for _, c := range [][3]string{
		{"read file!", `{}`, "the tools are: read, list"},
		{"", ``, "there is no tool"},
		{"write", `{"path": "a", "content": "cut`, "not one whole JSON object"},
		{"read", `["a"]`, "not one whole JSON object"},
		{"read", `null`, "not one whole JSON object"},
		{"read", `{"file": "a"}`, `"file" is unknown; the names are: path`},
		{"read", `{"path": 1}`, `"path" must be a string`},
		{"read", `{"path": "a", "offset": -1}`, "negative"},
		{"write", `{"path": "a", "content": null}`, `needs the argument "content"`},
		{"search", `{"pattern": "("}`, "missing closing )"},
		{"run", `{"command": " "}`, "empty"},
		{"run", `{"command": "true", "timeout_seconds": 1e30}`, "3600"},
	} {
		contains(t, r.use(c[0], c[1]), "The call failed", c[2])
		echoed := r.sent()[len(r.sent())-2].ToolCalls[0].Function
		if strings.ContainsAny(echoed.Name, " !") || echoed.Name == "" || json.Unmarshal([]byte(echoed.Arguments), new(object)) != nil {
			t.Errorf("an endpoint would refuse %+v in the history", echoed)
		}
	}
}

func TestCallsWithOneIndexAreToldApart(t *testing.T) {
	r := newRig(t)
	r.write("a", "first")
	r.write("b", "second")
	r.turn(streams(object{"reasoning": "Both."}, callDelta("1", "read", `{"path":`), callDelta("", "", `"a"}`), callDelta("2", "read", `{"path":"b"}`)).finished())
	equal(t, "the results", []string{r.sent()[3].Content, r.sent()[4].Content}, []string{"first", "second"})
	equal(t, "the thinking", all[transcript.ThinkingCompleted](r)[0].Text, "Both.")
}

func TestAnInterruptLeavesNoCallWithoutAResult(t *testing.T) {
	r := newRig(t)
	r.asked = func(agent.Request) { _ = r.c.Interrupt(t.Context()) }
	equal(t, "the turn", r.turn(streams(callDelta("1", "list", ""), callDelta("2", "list", "")).finished()).Status, transcript.TurnInterrupted)
	r.turn()
	equal(t, "the calls in the history", len(r.sent()[2].ToolCalls), 1)
	equal(t, "the result", r.sent()[3].Content, "[The call was interrupted.]")
}

func TestInstructionsCountOnlyOnceTrusted(t *testing.T) {
	for trusted, times := range map[bool]int{false: 0, true: 1} {
		r := newRig(t, func(l *agent.Launch) { l.Trusted = trusted })
		r.write("AGENTS.md", "Use tabs.")
		r.turn()
		equal(t, "how often the model reads them", strings.Count(r.sent()[0].Content, "Use tabs."), times)
	}
}

func TestAPromptOverTheBudgetIsRefusedNotCut(t *testing.T) {
	r := newRig(t, func(l *agent.Launch) { l.Config.HistoryTokens = new(int64(1000)) })
	r.must(r.c.Prompt(t.Context(), agent.Prompt{Text: strings.Repeat("word ", 1000)}))
	equal(t, "the failure", (<-r.ended).Error.Code, transcript.FailContextFull)
	equal(t, "the requests", len(r.requests), 0)
}
