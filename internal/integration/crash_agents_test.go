//go:build linux && agents

package integration

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/transcript"
)

// The seed fixes the workload, the victims and the points, which count notifications. The system's scheduling still varies.
func TestKillsAtRandomPointsLoseNothing(t *testing.T) {
	t.Parallel()
	const killsInAWorld = 25
	kills := 50
	if *soak {
		kills = 1000
	}
	for n := range kills / killsInAWorld {
		agent := []string{"codex", "claude"}[n%2]
		t.Run(fmt.Sprint(n, "-", agent), func(t *testing.T) {
			t.Parallel()
			c := newCrashes(t, agent, rand.New(rand.NewPCG(*seed, uint64(n))))
			for round := 0; round < killsInAWorld && !t.Failed(); round++ {
				c.round()
			}
			t.Logf("kills: %v", c.tally)
		})
	}
}

// crashes is a world in which a real agent and the built-in one work side by side.
type crashes struct {
	*h.World
	random   *rand.Rand
	ed       *h.Editor
	sessions []string
	jobs     int
	accepted []string // The ids of the turns whose prompts were acknowledged.
	tally    map[string]int
}

// slowWords take the scripted model at least a second.
const slowWords = 125

func newCrashes(t *testing.T, agent string, random *rand.Rand) *crashes {
	c := &crashes{World: h.NewWorld(t), random: random, tally: map[string]int{}}
	c.Install(agent)
	c.Install("builtin")
	c.Model.Improvise(c.improviser())
	c.ed = c.Editor()
	for _, name := range []string{agent, "builtin"} {
		c.Write("~/"+name+"/file", "")
		c.sessions = append(c.sessions, h.Do(c.ed, command.Start, command.StartArgs{Agent: name, Cwd: c.Path("~/" + name)}).Session.ID)
	}
	return c
}

// improviser returns a model that, for each job, streams and runs commands. Each of those has an effect that no other has, and leaves a process.
func (c *crashes) improviser() func(model.Request) model.Reply {
	job, steps, effects := regexp.MustCompile(`job-(\w+)-\d+-end`), map[string]int{}, 0
	return func(r model.Request) model.Reply {
		jobs := job.FindAllStringSubmatch(r.Body, -1)
		if len(jobs) == 0 {
			return model.Reply{model.Say("ok")}
		}
		name, kind := jobs[len(jobs)-1][0], jobs[len(jobs)-1][1]
		if times := strings.Count(r.Body, name); times != 1 {
			c.T.Errorf("the model got the prompt %s %d times", name, times)
		}
		switch steps[name]++; {
		case kind == "check" || steps[name] > 2:
			return model.Reply{model.Say("That is done.")}
		case kind == "long" && steps[name] == 1:
			return model.Reply{model.Say(strings.Repeat("word ", 2*slowWords)).Slowly()}
		}
		effects++
		return model.Reply{model.Say("I will run it now.").Slowly(),
			model.Run(fmt.Sprintf("echo %d >> %s; setsid sleep 800 >/dev/null 2>&1 & echo started; sleep 0.03", effects, c.Path("~/effects")))}
	}
}

func (c *crashes) prompt(sessionID, kind string) string {
	c.jobs++
	turn := h.Do(c.ed, command.Prompt, command.PromptArgs{Target: command.Target{SessionID: sessionID}, Text: fmt.Sprintf("job-%s-%d-end", kind, c.jobs)})
	c.accepted = append(c.accepted, turn.TurnID)
	return turn.TurnID
}

// attend does what a user would, and reports whether all sessions are at rest.
func (c *crashes) attend() bool {
	resting := true
	for _, id := range c.sessions {
		target := command.Target{SessionID: id}
		got, err := h.Try(c.ed, command.Get, target)
		for _, a := range got.Session.Approvals {
			_, _ = h.Try(c.ed, command.Approve, command.ApproveArgs{Target: target, ApprovalID: a.ApprovalID, Decision: transcript.Allow}) // Its agent may have died.
		}
		if slices.ContainsFunc(got.Session.Queue, func(q transcript.Queued) bool { return q.Held }) {
			h.Do(c.ed, command.Resume, target)
		}
		resting = resting && err == nil && got.Session.TurnID == "" && len(got.Session.Queue) == 0
	}
	return resting
}

func (c *crashes) round() {
	victim := []string{"daemon", "daemon", "agent", "agent", "client"}[c.random.IntN(5)]
	kind, point := "short", c.random.IntN(110)
	if c.random.IntN(8) == 0 {
		kind, point = "long", 150+c.random.IntN(200)
	}
	offset := time.Duration(c.random.IntN(4000)) * time.Microsecond // So that it also falls between notifications.
	before := len(c.ed.Methods())
	for _, id := range c.sessions {
		c.prompt(id, kind)
		c.prompt(id, "short")
	}
	when := "at work"
	c.Eventually("the point has come", func() bool {
		if c.attend() {
			when = "at rest"
		}
		return when == "at rest" || len(c.ed.Methods())-before >= point && (victim != "agent" || c.agent() != 0)
	})
	time.Sleep(offset)
	c.tally[victim+" "+when]++
	witness, doomed := c.ed, c.kill(victim)

	c.Eventually("all are at rest after the kill of the "+victim, c.attend)
	c.Eventually("what the "+victim+" had started is gone", func() bool {
		return !slices.ContainsFunc(c.Processes(), func(p h.Process) bool { return slices.Contains(doomed, p.PID) })
	})
	var checks []string
	for _, id := range c.sessions {
		checks = append(checks, c.prompt(id, "check"))
	}
	c.Eventually("the sessions have gone on", c.attend)
	c.audit(witness, checks)
}

// agent returns the id of the real agent's process, or 0.
func (c *crashes) agent() int {
	daemon := c.DaemonPID()
	for _, p := range c.Processes() {
		if p.Parent == daemon && (strings.Contains(p.Command, "app-server") || strings.Contains(p.Command, "stream-json")) {
			return p.PID
		}
	}
	return 0
}

// kill returns the processes that must not outlast the victim.
func (c *crashes) kill(victim string) (doomed []int) {
	for _, p := range c.Processes() {
		if victim == "daemon" || victim == "agent" && strings.HasPrefix(p.Command, "sleep 800") { // The built-in agent's end with their calls.
			doomed = append(doomed, p.PID)
		}
	}
	switch victim {
	case "daemon":
		c.KillDaemon()
	case "agent":
		if pid := c.agent(); pid != 0 {
			c.Signal(pid, syscall.SIGKILL)
			doomed = append(doomed, pid)
		}
	default:
		c.ed.Kill()
		c.ed = c.Editor()
		for _, id := range c.sessions {
			h.Do(c.ed, command.Subscribe, command.SubscribeArgs{Target: command.Target{SessionID: id}})
		}
	}
	return doomed
}

// audit reads the logs from the disk, and compares them with what an editor has seen and what was done.
func (c *crashes) audit(witness *h.Editor, checks []string) {
	logs, starts, ends := map[string][]transcript.Event{}, map[string]int{}, map[string][]transcript.TurnCompleted{}
	seen, texts := witness.Events(), map[string]string{}
	for _, id := range c.sessions {
		for line := range strings.Lines(c.Read(c.LogFile(id))) {
			if !strings.HasPrefix(line, `{"seq":`) || !strings.HasSuffix(line, "\n") {
				continue
			}
			e := jsonx.Peek[transcript.Event]([]byte(line))
			e.SessionID, logs[id] = id, append(logs[id], e)
			equal(c.T, "the next seq", e.Seq, int64(len(logs[id])))
			switch p, _ := e.Payload(); p := p.(type) {
			case transcript.TurnStarted:
				starts[e.TurnID]++
			case transcript.TurnCompleted:
				ends[e.TurnID] = append(ends[e.TurnID], p)
			case transcript.MessageCompleted:
				texts[p.ItemID] = p.Text
			}
		}
	}
	for _, e := range seen {
		if log := logs[e.SessionID]; e.Seq > int64(len(log)) || log[e.Seq-1].Type != e.Type || string(log[e.Seq-1].Data) != string(e.Data) {
			c.T.Errorf("the editor saw an event that is not in the log: %d %s %s", e.Seq, e.Type, e.Data)
		}
	}
	for _, item := range witness.LiveItems() {
		c.auditText(witness, item, texts[item])
	}
	for _, id := range c.accepted {
		equal(c.T, "the starts and the ends of the turn "+id, []int{starts[id], len(ends[id])}, []int{1, 1})
	}
	for _, id := range checks {
		if end := only(c.T, ends[id]); end.Status != transcript.TurnDone {
			c.T.Errorf("a turn after the kill ended as %s: %v", end.Status, end.Error)
		}
	}
	effects := slices.Sorted(slices.Values(strings.Fields(c.Read("~/effects"))))
	equal(c.T, "the effects, each once", effects, slices.Compact(slices.Clone(effects)))
}

// auditText counts a second both by the clock and in the model's words, since a busy machine can stretch either.
func (c *crashes) auditText(witness *h.Editor, itemID, logged string) {
	all, aSecondEarlier := witness.Live(itemID, time.Second)
	if lost := len(strings.Fields(all)) - len(strings.Fields(logged)); lost > slowWords && !strings.HasPrefix(logged, aSecondEarlier) {
		c.T.Errorf("the log lacks %d words that the editor saw", lost)
	}
}
