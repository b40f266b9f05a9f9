package driver

import (
	"cmp"
	"fmt"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/relief"
	"github.com/threadls/threadls/session/internal/runner"
	"github.com/threadls/threadls/transcript"
)

// This file has the two ends of a retry: the failure that queues it, and what its agent is given.

// relieve ends a turn that has failed by itself, and has its task go on if the user's configuration asks for that.
func (d *Driver) relieve(in fold.Scope, end transcript.TurnCompleted) {
	j, now := d.Journal, time.Now()
	if next, ok := j.State.NextPrompt(); ok && next.Retry { // The agent has set to work by itself during the wait.
		j.Record(in, end)
		return
	}
	var plan relief.Plan
	if end.Error != nil && !d.compacting() {
		plan = relief.Decide(relief.Case{Setup: d.InForce(), State: j.State, Failure: *end.Error, Meter: d.Meters.Of, Now: now, Deadline: d.request.deadline})
	}
	if !plan.GoesOn {
		if j.HoldQueue("the turn did not complete"); plan.Notice != "" {
			j.Notify(plan.Notice)
		}
		j.Record(in, end)
		return
	}
	end.RetryID = d.Queue.RetryID()
	if j.Record(in, end); plan.Notice != "" {
		j.Notify(plan.Notice)
	}
	if plan.Agent != nil {
		d.MoveTo(*plan.Agent)
	}
	var timeoutMs int64
	if deadline := d.request.deadline; !deadline.IsZero() {
		timeoutMs = max(1, min(deadline.Sub(now), deadline.Sub(cmp.Or(plan.NotBefore, now))).Milliseconds())
	}
	d.Queue.AddRetry(end.RetryID, timeoutMs, plan.NotBefore, d.request.env)
}

// compacting reports whether the turn only asks its agent to summarise its own context, which no other can do for it.
func (d *Driver) compacting() bool {
	command := d.InForce().Traits(d.Journal.State.Info.Agent).CompactCommand
	name, _, _ := agent.SlashCommand(d.request.task.Text)
	return command != "" && "/"+name == command
}

// MoveTo hands the session to another agent. The background calls of the present one end with it.
func (d *Driver) MoveTo(chosen transcript.SessionConfigured) {
	d.Desk.CloseAll(transcript.ToolInterrupted)
	d.Agent.Release()
	d.Requested = nil
	d.Journal.Record(fold.Scope{}, transcript.AgentUnbound{Reason: transcript.UnboundSwitched})
	d.Journal.Record(fold.Scope{}, chosen)
}

// repeatIfUnheard returns what the agent is to be given by a retry. That is the task's own prompt, unless the agent has that already.
func (j *job) repeatIfUnheard(retry runner.Task) (runner.Task, error) {
	j.Lock.Lock()
	st, log, ours := j.Journal.State.Clone(), j.Journal.Log().View(), j.Agent.HasProcess()
	j.Lock.UnlockUnchanged()
	driver, _, err := retry.Setup.LaunchForSession(st.Info.Agent)
	if err != nil {
		return retry, err
	}
	traits := driver.Traits()
	importer, keepsFile := driver.(agent.Importer)
	if keepsFile && !ours && st.Info.NativeID != "" && importer.InUse(j.env, st.Info.NativeID) { // The wait may have been long.
		return retry, fmt.Errorf("the task cannot go on here, since the conversation is open in %s's own program", traits.Title)
	}
	if st.Task.Heard || st.Unbound {
		return retry, nil
	}
	e, err := log.Event(st.Task.Asked)
	if err != nil {
		return retry, fault.OfStore(err)
	}
	asked := jsonx.Peek[transcript.TurnStarted](e.Data)
	text := cmp.Or(asked.Sent, asked.Prompt)
	if asked.Literal && asked.Sent == "" {
		text = agent.Literal(text)
	}
	_, _, isCommand := agent.SlashCommand(text)
	if kept := traits.KeepsFailedPrompts && st.Task.Unserved || traits.Forgetful && !ours; isCommand || !kept {
		retry.Text, retry.Attachments = text, asked.Attachments
		if traits.MayKeepFailedPrompts && !isCommand {
			retry.Text += "\n\n" + relief.SentAgain
		}
	}
	return retry, nil
}
