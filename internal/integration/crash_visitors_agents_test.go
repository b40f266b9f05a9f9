//go:build linux && agents

package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	h "github.com/threadls/threadls/internal/harness"
	"github.com/threadls/threadls/internal/harness/model"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/lspserver/command"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

const killsOfVisitors = 25

func soakOnly(t *testing.T) {
	if !*soak {
		t.Skip("it runs with -soak")
	}
}

// The page's server prompts the real agent, and an ACP client the built-in one.
func TestKillsAtRandomPointsLoseNothingOfThePageOrAnACPClient(t *testing.T) {
	soakOnly(t)
	t.Parallel()
	c := newCrashes(t, "claude", rand.New(rand.NewPCG(*seed, 0)))
	site := c.Site()
	paired := openTab(t, site, codeOf(site.Link))
	openACP := func() *h.ACPClient {
		client := c.ACPClient()
		client.SessionID = c.sessions[1]
		client.Must("session/load", h.Object{"cwd": c.Path("~/builtin"), "mcpServers": []h.Object{}})
		return client
	}
	acp := openACP()
	for round := 0; round < killsOfVisitors && !t.Failed(); round++ {
		victim, point, before := []string{"web", "acp", "daemon"}[c.random.IntN(3)], 10+c.random.IntN(60), len(c.ed.Methods())
		turns := h.Do(c.ed, command.Get, on(c.sessions[1])).Session.Totals.Turns
		acp.Prompt(fmt.Sprintf("job-short-%d-end", 1000+round))
		answer := paired.again(site).run("threadls.prompt", fields{"sessionId": c.sessions[0], "text": fmt.Sprintf("job-short-%d-end", 2000+round)})
		c.accepted = append(c.accepted, jsonx.Peek[wire.Turn]([]byte(answer)).TurnID)
		c.Eventually("the ACP client's turn has begun", func() bool { return h.Do(c.ed, command.Get, on(c.sessions[1])).Session.Totals.Turns > turns })
		c.Eventually("the point has come", func() bool { return c.attend() || len(c.ed.Methods())-before >= point })
		switch c.tally[victim]++; victim {
		case "web":
			site.End(syscall.SIGKILL)
			site = c.Site("--listen", site.Address)
		case "acp":
			acp.Kill()
			acp = openACP()
		default:
			c.KillDaemon()
		}
		c.Eventually("all are at rest after the kill of "+victim, c.attend)
		contains(t, "the ACP client's next turn", acp.Turn(fmt.Sprintf("job-check-%d-end", 3000+round)), "agent: ")
		answer = paired.again(site).run("threadls.prompt", fields{"sessionId": c.sessions[0], "text": fmt.Sprintf("job-check-%d-end", 4000+round)})
		c.Eventually("the sessions have gone on", c.attend)
		c.audit(c.ed, []string{jsonx.Peek[wire.Turn]([]byte(answer)).TurnID})
	}
	t.Logf("kills: %v", c.tally)
}

// The victims are the daemon, and the agent in its own terminal UI.
func TestKillsAtRandomPointsLoseNothingOfAnAttachedAgent(t *testing.T) {
	soakOnly(t)
	h.EachAgent(t, func(t *testing.T, w *h.World, agent string) {
		c := &crashes{World: w, random: rand.New(rand.NewPCG(*seed, uint64(len(agent)))), tally: map[string]int{}}
		connected(w, agent)
		ui, ed := ownUI(w, agent), w.Editor()
		ui.Prompt("Begin")
		id := follow(ed, w).ID
		c.sessions, c.ed = []string{id}, ed
		atRest := func() bool {
			got, err := h.Try(ed, command.Get, on(id))
			return err == nil && got.Session.TurnID == ""
		}
		w.Eventually("the first turn has ended", atRest)
		want := []string{"Begin"}
		for round := 0; round < killsOfVisitors && !t.Failed(); round++ {
			victim, delay := []string{"daemon", "agent"}[c.random.IntN(2)], time.Duration(c.random.IntN(600))*time.Millisecond
			job, check := fmt.Sprintf("job-%d-end", round), fmt.Sprintf("check-%d-end", round)
			effect := func(step string) model.Step {
				return model.Run(fmt.Sprintf("echo %d%s >> effects; sleep 0.05", round, step))
			}
			replies := []model.Reply{{model.Say("I will run it now.").Slowly(), effect("a")}, {effect("b")}}
			var heard atomic.Bool
			w.Model.Improvise(func(r model.Request) (reply model.Reply) {
				heard.Store(true)
				if reply = (model.Reply{model.Say("Answered " + job)}); strings.Contains(r.Body, check) {
					return model.Reply{model.Say("Answered " + check)}
				} else if len(replies) > 0 {
					reply, replies = replies[0], replies[1:]
				}
				return reply
			})
			ui.Prompt(job)
			w.Eventually("the model has the prompt", heard.Load)
			time.Sleep(delay)
			if c.tally[victim]++; victim == "daemon" {
				w.KillDaemon()
				ui.Expect("Answered " + job)
			} else {
				w.Signal(-ui.PID(), syscall.SIGKILL)
				w.Eventually("the session is free", func() bool { return ed.Get().Attached == nil && atRest() })
				ui = ownUI(w, agent, map[string]string{"claude": "--resume", "codex": "resume"}[agent], id)
			}
			ui.Prompt(check)
			ui.Expect("Answered " + check)
			w.Eventually("the log has the next turn", func() bool { return strings.Contains(w.Read(w.LogFile(id)), "Answered "+check) && atRest() })

			want = append(want, job, check)
			c.accepted = nil
			var asked []string
			for line := range strings.Lines(w.Read(w.LogFile(id))) {
				if e := jsonx.Peek[transcript.Event]([]byte(line)); e.Type == (transcript.TurnStarted{}).EventType() {
					c.accepted = append(c.accepted, e.TurnID)
					if prompt := jsonx.Peek[transcript.TurnStarted](e.Data).Prompt; prompt != "" {
						asked = append(asked, prompt)
					}
				}
			}
			equal(t, "the prompts in the log", asked, want)
			c.audit(ed, c.accepted[len(c.accepted)-1:])
			for done := range strings.FieldsSeq(w.Read("effects")) {
				equal(t, "the calls in the log that have done "+done, len(slices.DeleteFunc(h.All[transcript.ToolStarted](ed), func(call transcript.ToolStarted) bool {
					return !strings.Contains(call.Command, "echo "+done+" ")
				})), 1)
			}
		}
		t.Logf("kills: %v", c.tally)
	})
}
