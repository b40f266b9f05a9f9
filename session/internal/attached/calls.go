package attached

import (
	"context"
	"slices"
	"time"

	"github.com/threadls/threadls/session/internal/agent"
	"github.com/threadls/threadls/session/internal/approval"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/transcript"
)

// A call is one that has not ended. It is logged when the file has it, so that it follows
// what the model said before it, or sooner if something is to be recorded about it.
type call struct {
	transcript.ToolStarted
	parent  string
	task    string    // The program's id for it as a background task or a subagent.
	heardAt time.Time // Of the latest signal about it or under it. Zero if no hook has told of it.
	logged  bool
	file    *file // A subagent's own.

	waitedAt time.Time // The latest time at which it had not begun.
	question *question // Set once the program has asked about it.

	result   *transcript.ToolCompleted // As a hook has given it. The file's says more.
	resultAt time.Time
}

// find returns an open call, or nil.
func (r *Runner) find(id string) *call {
	r.calls = slices.DeleteFunc(r.calls, func(c *call) bool { // The turn closes calls too.
		ended := c.logged && r.Journal.State.Call(c.CallID) == nil
		if ended {
			r.logged[c.CallID] = true
		}
		return ended
	})
	if i := slices.IndexFunc(r.calls, func(c *call) bool { return c.CallID == id }); i >= 0 {
		return r.calls[i]
	}
	return nil
}

// hasEnded must be asked of a call whenever the lock has been free.
func (r *Runner) hasEnded(c *call) bool { return r.closed() || r.find(c.CallID) == nil }

// note returns the open call of an id, which it makes if need be. It returns nil for one that has ended.
func (r *Runner) note(started transcript.ToolStarted, parent string, at time.Time) *call {
	c := r.find(started.CallID)
	if c == nil && !r.logged[started.CallID] && started.CallID != "" {
		c = &call{ToolStarted: started, parent: parent, waitedAt: at}
		r.calls = append(r.calls, c)
	}
	return c
}

func (r *Runner) log(c *call) {
	if !c.logged {
		c.logged = true
		r.Desk.Start(c.parent, c.ToolStarted)
		if c.parent == "" {
			r.current.answer = ""
		}
	}
}

// logSoon gives the file a moment to bring a call, and reports whether that is open in the log then.
func (r *Runner) logSoon(ctx context.Context, c *call) bool {
	if r.file.exists {
		r.await(ctx, fileLag, func() bool { return c.logged })
	}
	if r.hasEnded(c) {
		return false
	}
	r.log(c)
	return true
}

// calling applies the deny rules and the hooks to a call, and takes the snapshot that parts its work from what came before.
func (r *Runner) calling(ctx context.Context, s agent.Signal, hold func()) (agent.Response, error) {
	request := s.Request
	if s.Subagent.ID != "" && r.callOfSubagent(s.Subagent) == nil || !r.join(ctx, s) {
		return agent.Response{}, ErrUnfollowed
	}
	if parent := r.callOfSubagent(s.Subagent); parent != nil {
		request.ParentCallID = parent.CallID
	}
	c := r.note(request.Call, request.ParentCallID, time.Now())
	if c == nil {
		return agent.Response{}, ErrUnfollowed
	}
	if c.heardAt, c.waitedAt = time.Now(), time.Now(); c.parent != "" { // The file that we read has none of a subagent's.
		r.log(c)
	}
	refusal, err := r.screen(ctx, c, request, hold)
	if refusal != "" || err != nil || r.hasEnded(c) { // The tracker would never hear of its end.
		return agent.Response{Refusal: refusal}, err
	}
	r.Tracker.Asking(request.Call, r.Desk.Policy, s.Inert)
	// A hook that was held for the user's hooks no longer gives up by itself.
	ctx, cancel := context.WithTimeout(ctx, r.InForce().Config.HookPatience.Duration)
	defer cancel()
	if r.Tracker.MayWrite(c.CallID) && !r.unlocked(ctx, func() { r.Tracker.Allowed(c.CallID) }) && !r.closed() {
		r.Tracker.RunningSince(c.CallID, c.waitedAt)
		r.noteGap()
	}
	return agent.Response{}, nil
}

// screen returns why a call must not run, and then ends it.
func (r *Runner) screen(ctx context.Context, c *call, request agent.Request, hold func()) (refusal string, err error) {
	denial, forbidden := r.Desk.Forbids(request.Call)
	guarded, lacking := r.Desk.Guarded(request.Call)
	if lacking && !forbidden { // Where threadls runs the agent, it would ask the user.
		denial = transcript.PolicyDecided{CallID: c.CallID, Decision: transcript.Deny, By: transcript.ByHook, Reason: "a before_tool hook for it keeps failing, and is disabled until `threadls reload`"}
	}
	switch {
	case !forbidden && !lacking && !guarded:
		return "", nil
	case !r.logSoon(ctx, c):
		return "", ErrUnfollowed
	case forbidden || lacking:
		r.Journal.Record(r.Journal.State.ScopeUnder(c.parent), denial)
		refusal = denial.Reason
	default:
		hold()
		replies := make(chan agent.Reply, 1)
		request.HooksOnly = true
		r.Desk.Ask(ctx, ident.New(), request, approval.Ruling{}, func(reply agent.Reply) { replies <- reply })
		reply, ok := r.receive(ctx, c, replies)
		if !ok {
			return "", ErrUnfollowed
		} else if reply.Allow {
			return "", nil
		}
		refusal = reply.Reason
	}
	r.complete(c, transcript.ToolCompleted{CallID: c.CallID, Status: transcript.ToolDenied, Output: refusal})
	return "denied, because " + refusal, nil
}

// receive waits without the lock for the hooks' reply about a call. None comes if that ends first.
func (r *Runner) receive(ctx context.Context, c *call, replies <-chan agent.Reply) (reply agent.Reply, ok bool) {
	for !ok && ctx.Err() == nil && !r.hasEnded(c) {
		r.Lock.Unlock()
		select {
		case reply, ok = <-replies:
		case <-ctx.Done():
		case <-time.After(busyPace):
		}
		r.Lock.Lock()
	}
	return reply, ok
}

// called closes the time in which a call may have changed files.
func (r *Runner) called(s agent.Signal) {
	r.read()
	c := r.find(s.Result.CallID)
	if c == nil {
		return
	}
	if began := time.Now().Add(-s.Took); began.Before(c.waitedAt) {
		c.waitedAt = began
	}
	r.hasRun(c)
	switch {
	case s.Task != "":
		r.sendToBackground(c, s.Task)
	case c.parent != "" || r.Journal.State.Call(c.CallID) != nil && r.Journal.State.Call(c.CallID).Background:
		r.complete(c, s.Result)
	default:
		c.result, c.resultAt = &s.Result, time.Now()
		r.Tracker.Ended(c.CallID, c.Kind, s.Result.Status)
	}
}

// hasRun notes that a call has run, whether or not we saw it begin.
func (r *Runner) hasRun(c *call) {
	r.closeQuestion(c, transcript.Allow)
	if c.heardAt.IsZero() && r.Turn.NeedsRunner() && (c.Kind == transcript.KindEdit || c.Kind == transcript.KindExecute) {
		c.heardAt = time.Now()
		r.Tracker.Announced(c.ToolStarted, r.Desk.Policy, false)
		r.noteGap()
	}
	r.Tracker.RunningSince(c.CallID, c.waitedAt)
}

// complete records a call's end.
func (r *Runner) complete(c *call, result transcript.ToolCompleted) {
	switch q := c.question; {
	case q != nil && q.refused:
		result.Status = transcript.ToolDenied
	case result.Status == transcript.ToolDenied:
		r.closeQuestion(c, transcript.Deny)
	case result.Status == transcript.ToolOK || result.ExitCode != nil, q != nil && !q.closedAt.IsZero():
		r.hasRun(c)
	}
	if c.Kind == transcript.KindAgent && c.task == "" && result.Status == transcript.ToolOK { // It has started a subagent, and does not stand for one.
		r.current.unborn++
	}
	r.log(c)
	r.Desk.Complete(result)
	r.find(c.CallID)
}

// filed takes a result from the file. That of a background task only says that it has begun.
func (r *Runner) filed(result transcript.ToolCompleted) {
	c := r.find(result.CallID)
	switch open := r.Journal.State.Call(result.CallID); {
	case c == nil:
	case result.Status == transcript.ToolInterrupted && r.activity.Joined && c.question != nil && r.isOpen(c.question):
		c.result, c.resultAt = &result, time.Now() // The file words a No in the dialog so too. Word of a refusal may be on its way.
	case open == nil || !open.Background || c.task == "" && result.ExitCode != nil:
		r.complete(c, result)
	}
}

// catchUpWithHooks logs what hooks have said of calls, where the file does not seem about to.
func (r *Runner) catchUpWithHooks() {
	const resultLag = 2 * time.Second
	for _, c := range slices.Clone(r.calls) {
		if !c.heardAt.IsZero() && time.Since(c.heardAt) > 2*fileLag {
			r.log(c)
		}
		if c.result != nil && time.Since(c.resultAt) > resultLag {
			r.complete(c, *c.result)
		}
	}
}
