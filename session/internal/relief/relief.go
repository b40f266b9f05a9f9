// Package relief decides how a task goes on after its turn has failed at a usage limit, with nobody there:
// on the next agent of the user's fallback list, or once the limit resets.
//
// It cannot loop. An agent gets one try between two waits, and a wait that brings no answer counts towards [maxFruitless].
//
// The package must not know of locks or running agents, and changes nothing.
package relief

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/setup"
	"github.com/threadls/threadls/session/wire"
	"github.com/threadls/threadls/transcript"
)

// Prompt is what an agent that has the task is told by a retry.
const Prompt = "Your work on the task above was cut off before it was finished. Go on from where it stopped. " +
	"Do not repeat a call that has finished. One that was stopped or refused by that cut, whatever its result says, is still to be done."

// SentAgain follows the task's prompt in a retry, where the agent may have kept the first.
const SentAgain = "(This is sent again after a failure. If you also have it above, the two are one request: carry it out once.)"

const (
	maxFruitless = 3
	margin       = time.Second // Resets are given in whole seconds.
	skew         = time.Minute // The wait for a reset that has passed by our clock, though not by the service's.
)

// A Case is a turn that has failed, and whose end the state does not have yet.
type Case struct {
	Setup    setup.Setup
	State    *fold.State
	Failure  transcript.Failure
	Meter    func(agent string) wire.Meter
	Now      time.Time
	Deadline time.Time // Of the task, if it has a time limit.
}

// A Plan says what follows. The zero value is nothing.
type Plan struct {
	GoesOn    bool
	Agent     *transcript.SessionConfigured // Set if another one is to take over.
	NotBefore time.Time
	Notice    string // For the user.
}

// Decide returns what the user's configuration has asked for.
func Decide(c Case) Plan {
	task, present := c.State.Task, c.State.Info.Agent
	// An agent that cannot even begin must not keep the task from the next.
	standIn := len(task.Refused) > 0 && slices.Contains([]transcript.FailureCode{transcript.FailAgentUnavailable, transcript.FailLoggedOut, transcript.FailUnreachable}, c.Failure.Code)
	if c.Failure.Code != transcript.FailOutOfQuota && !standIn || !c.Deadline.IsZero() && !c.Now.Before(c.Deadline) || c.Setup.Overspent(task) != nil {
		return Plan{}
	}
	refused := append(slices.Clip(task.Refused), fold.Refusal{SessionConfigured: transcript.SessionConfigured{Agent: present, Settings: c.State.Info.Settings}, Failure: c.Failure})
	var passed []string
	if c.Failure.Limit != transcript.LimitRate || len(task.Refused) > 0 { // A passing refusal is no reason to show the conversation to another vendor.
		for _, name := range c.Setup.Config.Fallback {
			if slices.ContainsFunc(refused, func(r fold.Refusal) bool { return r.Agent == name }) {
				continue
			}
			chosen, err := c.check(name)
			if m := c.Meter(name); err == nil && m.State == wire.MeterReached {
				err = fmt.Errorf("it is %s", m.Brief)
				refused = append(refused, fold.Refusal{SessionConfigured: chosen, Failure: transcript.Failure{ResetsAt: m.ResetsAt}})
			}
			if err == nil {
				return Plan{GoesOn: true, Agent: &chosen, Notice: sentences(append(passed, fmt.Sprintf("The task goes on with %s, from your fallback list.", name)))}
			}
			passed = append(passed, fmt.Sprintf("%s cannot take over: %s.", name, strings.TrimSuffix(text.Line(err.Error(), 300), ".")))
		}
	}
	plan := c.wait(refused)
	if !plan.GoesOn && plan.Notice == "" && len(task.Refused) > 0 {
		plan.Notice = "No agent of your fallback list is left."
	}
	plan.Notice = sentences(append(passed, plan.Notice))
	return plan
}

// check returns the settings with which an agent would take over, or why it cannot.
func (c Case) check(name string) (transcript.SessionConfigured, error) {
	mode := c.State.Info.Mode
	chosen, _, err := c.Setup.CheckHandover(name, transcript.Settings{Mode: mode}, c.State.PresetRules)
	switch {
	case err != nil:
		return chosen, err
	case changesNothing(c.Setup.Config.Agents[name].Mode) && !changesNothing(mode):
		return chosen, fmt.Errorf("you have set it to %s mode, and the session is in %s mode", c.Setup.Config.Agents[name].Mode, mode)
	case mode == transcript.ModeNative && c.Setup.Config.Settings(name).Mode != mode:
		return chosen, fmt.Errorf("in native mode it would follow its own permission settings, and not those of %s", c.State.Info.Agent)
	}
	return chosen, setup.CheckBudget(c.Setup.Traits(name), c.State.Task.Budget)
}

func changesNothing(mode transcript.Mode) bool {
	return mode == transcript.ModeReadOnly || mode == transcript.ModePlan
}

// wait plans for the agent whose limit resets first.
func (c Case) wait(refused []fold.Refusal) Plan {
	task := c.State.Task
	asked := c.Setup.Config.ResumeAtReset && task.Origin != transcript.OriginDelegate // Its parent would not wait so long.
	refused = slices.DeleteFunc(slices.Clone(refused), func(r fold.Refusal) bool { return r.Failure.ResetsAt.IsZero() })
	switch {
	case !asked && task.Fruitless == 0: // Otherwise the user has chosen a wait, which has ended too early.
		return Plan{}
	case len(refused) == 0 && c.Failure.Limit == transcript.LimitSubscription:
		return Plan{Notice: "The agent has not said when its limit resets, so the task cannot wait for that."}
	case len(refused) == 0:
		return Plan{}
	case task.Fruitless >= maxFruitless:
		return Plan{Notice: fmt.Sprintf("The limit still holds after %s, so the task waits no longer.", text.Count(task.Fruitless, "wait"))}
	}
	first := slices.MinFunc(refused, func(a, b fold.Refusal) int { return a.Failure.ResetsAt.Compare(b.Failure.ResetsAt) })
	plan := Plan{GoesOn: true, NotBefore: After(first.Failure.ResetsAt)}
	if !plan.NotBefore.After(c.Now) && task.Fruitless > 0 {
		plan.NotBefore = c.Now.Add(skew).Truncate(time.Second).UTC()
	}
	if !c.Deadline.IsZero() && !plan.NotBefore.Before(c.Deadline) {
		return Plan{Notice: "The limit resets after the task's time limit, so the task does not wait for that."}
	}
	if first.Agent != c.State.Info.Agent {
		now, err := c.check(first.Agent) // The mode may have changed since it had the task.
		if err != nil {
			return c.wait(slices.DeleteFunc(refused, func(r fold.Refusal) bool { return r.Agent == first.Agent }))
		}
		first.Mode = now.Mode
		plan.Agent, plan.Notice = &first.SessionConfigured, fmt.Sprintf("The limit of %s resets first, so the task will go on there.", first.Agent)
	}
	return plan
}

// After returns when to try again, given a limit's reset.
func After(reset time.Time) time.Time { return reset.Add(margin) }

func sentences(all []string) string { return strings.TrimSpace(strings.Join(all, " ")) }
