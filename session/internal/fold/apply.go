package fold

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/threadls/threadls/internal/text"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
	"github.com/threadls/threadls/transcript/redact"
)

// Version implements [store.State]. Raise it with any change to the fold.
func (*State) Version() int { return 17 }

// Apply implements [store.State].
func (st *State) Apply(r store.Record) {
	switch {
	case r.Mark != nil:
		if b := st.Binding(r.Mark.NativeID); b != nil {
			b.Mark = *r.Mark
		}
	case r.Hooked != nil && r.Hooked.Off:
		st.Hooked = nil
	case r.Hooked != nil:
		st.Hooked = new(r.Hooked.Seq)
	case r.Model != "":
		st.Info.ModelInUse = r.Model
	case r.Draft != nil:
		st.draft(*r.Draft)
	case r.Event != nil:
		// Sessions keep their order: all of a project's get the first, and the second may come long after the user has quit.
		if t := r.Event.Type; t != (transcript.WorkspaceMoved{}).EventType() && t != (transcript.AgentDetached{}).EventType() {
			st.Info.UpdatedAt = r.Event.At
		}
		if p, err := r.Event.Payload(); err == nil {
			st.taskEvent(*r.Event, p)
			st.event(*r.Event, p)
			st.workflowEvent(*r.Event, p)
		}
	}
}

func (st *State) event(e transcript.Event, p transcript.Payload) {
	info, at := &st.Info, Scope{e.TurnID, e.ParentCallID}
	switch p := p.(type) {
	case transcript.SessionCreated:
		info.Agent, info.Cwd, info.Settings, info.CreatedAt = p.Agent, p.Cwd, p.Settings, e.At
		info.Preset, info.ParentID, info.ModelInUse, info.Attempt = p.Preset, p.ParentID, p.Model, p.Attempt
		st.Project, st.Instructions, st.PresetRules, st.Depth = p.Project, p.Instructions, p.Rules, p.Depth
	case transcript.SessionConfigured:
		if p.Agent != info.Agent || p.Model != info.Model {
			info.ModelInUse = p.Model
		}
		if p.Agent != info.Agent {
			info.Context = transcript.Context{}
		}
		info.Agent, info.Settings = p.Agent, p.Settings
	case transcript.SessionRenamed:
		info.Title = redact.Copy(p.Title)
	case transcript.SessionRewound:
		info.Rewinds = append(info.Rewinds, transcript.Rewind{ToSeq: p.ToSeq, Seq: e.Seq})
	case transcript.SessionForked:
		st.sever()
		info.ForkedFrom, info.Cwd, info.CreatedAt, info.Totals.Usage = p.From, p.Cwd, e.At, transcript.Usage{}
		st.Project, st.Instructions, info.External = p.Project, cmp.Or(p.Instructions, st.Instructions), false
	case transcript.SessionImported:
		st.sever()
		info.ParentID, st.Project, st.Pinned, st.Notes = p.ParentID, p.Project, nil, nil
		if info.Pulled = p.Pulled; p.Pulled != nil {
			info.Cwd, info.External, st.Verified = p.Pulled.Cwd, false, nil
		}
	case transcript.AgentBound:
		st.bind(e.Seq, p)
	case transcript.AgentUnbound:
		info.NativeID, st.Unbound = "", true
		st.AsText = p.Reason == transcript.UnboundRejected || st.AsText && p.Reason != transcript.UnboundSwitched
	case transcript.AgentAttached:
		st.detach()
		st.Attached = &Attachment{p, e.Seq, info.Mode}
		info.Mode = transcript.ModeNative
	case transcript.AgentDetached:
		st.detach()

	case transcript.PromptQueued:
		if p.Origin == transcript.OriginRetry {
			st.dequeue(e.TurnID)
			info.Queue = slices.Insert(info.Queue, 0, transcript.Queued{TurnID: e.TurnID, Seq: e.Seq, Title: "Go on with the task", Retry: true, NotBefore: p.NotBefore})
		} else {
			info.Queue = append(info.Queue, transcript.Queued{TurnID: e.TurnID, Seq: e.Seq, Title: Title(p.Input)})
		}
	case transcript.PromptWithdrawn:
		st.dequeue(e.TurnID)
	case transcript.QueueHeld:
		for i := range info.Queue {
			info.Queue[i].Held = true
		}
	case transcript.QueueResumed:
		for i, q := range info.Queue {
			info.Queue[i].Held = q.Held && len(p.TurnIDs) > 0 && !slices.Contains(p.TurnIDs, q.TurnID)
		}
	case transcript.TurnStarted:
		st.dequeue(e.TurnID)
		if info.TurnID, st.TurnUsage = e.TurnID, (transcript.Usage{}); !p.Withheld && p.Origin != transcript.OriginRetry { // Agents get to see titles.
			info.Title = cmp.Or(info.Title, Title(p.Input))
		}
		info.Totals.Turns++
		info.External = p.External
		st.Reported, st.Recorded, info.Failure = nil, Recorded{At: e.At}, nil
	case transcript.TurnCompleted:
		st.Recorded, info.Failure = Recorded{}, p.Error
		info.Verification = cmp.Or(p.Verification, info.Verification)
		if info.TurnID, info.LastTurn = "", p.Status; p.Status == transcript.TurnFailed {
			info.Totals.Errors++
		}
	case transcript.UsageUpdated:
		info.Totals.Usage, st.TurnUsage = info.Totals.Usage.Add(p.Usage), st.TurnUsage.Add(p.Usage)
		info.Context = transcript.Context{Tokens: cmp.Or(p.Context.Tokens, info.Context.Tokens), Window: cmp.Or(p.Context.Window, info.Context.Window)}

	case transcript.MessageCompleted:
		if st.endDraft(p.ItemID); p.Role == transcript.RoleDeveloper {
			st.Reported = p.CallIDs
			for _, n := range st.unheard() {
				if strings.Contains(p.Text, n.Text) {
					st.Reported = append(st.Reported, n.UndoID)
				}
			}
		} else if p.Role == transcript.RoleAssistant {
			st.answered()
		}
	case transcript.ThinkingCompleted:
		st.endDraft(p.ItemID)
	case transcript.ToolStarted:
		st.Calls = append(st.Calls, Call{BackgroundCall: transcript.BackgroundCall{CallID: p.CallID, Kind: p.Kind, Title: p.Title}, Scope: at})
		info.Totals.ToolCalls++
		st.answered()
	case transcript.ToolBackgrounded:
		if c := st.Call(p.CallID); c != nil {
			c.Background = true
		}
	case transcript.ToolCompleted:
		st.endCall(p)

	case transcript.ApprovalRequested:
		st.Approvals = append(st.Approvals, Approval{p, at})
	case transcript.ApprovalResolved:
		st.resolve(e.At, p)
	case transcript.RuleWithdrawn:
		st.Rules = slices.DeleteFunc(st.Rules, func(r transcript.Rule) bool { return r == p.Rule })
	default:
		st.workspaceEvent(e.Seq, p)
	}
}

// sever drops all that a copy must not share with its original, or take on trust from a file.
func (st *State) sever() {
	st.Info.NativeID, st.Info.ParentID, st.Info.Queue, st.Info.Attempt, st.Info.Pulled = "", "", nil, nil, nil
	st.detach()
	st.Info.Worktree, st.Comments, st.Restoring = nil, nil, ""
	st.Notes = slices.DeleteFunc(st.Notes, func(n Note) bool { return !n.OfRestore })
	st.Info.Workflow, st.Run, st.PresetRules, st.Depth = nil, Run{}, Denials(st.PresetRules), 0
	st.Task.Chained, st.Task.Behind, st.ConfirmedAt = false, nil, time.Time{}
	st.Bindings, st.Rules, st.Declined, st.Unbound, st.AsText = nil, nil, "", true, false
}

func (st *State) detach() {
	if st.Attached != nil {
		st.Info.Mode, st.Attached = st.Attached.Mode, nil
	}
}

func (st *State) bind(seq int64, p transcript.AgentBound) {
	if st.Binding(p.NativeID) == nil {
		st.Bindings = append(st.Bindings, Binding{NativeID: p.NativeID, Mark: store.Mark{NativeID: p.NativeID, Seq: seq}})
		st.Unproven = p.Report != nil && p.Report.ToolCalls > 0 && !p.Report.AsText
	}
	st.Binding(p.NativeID).Path, st.Info.NativeID, st.Unbound = p.Path, p.NativeID, false
}

// answered notes that the model has spoken, and so has read its history and the turn's note.
func (st *State) answered() {
	st.Unproven, st.Task.Heard, st.Task.Fruitless = false, true, 0
	isHeard := func(n Note) bool { return slices.Contains(st.Reported, n.UndoID) }
	st.Notes = slices.DeleteFunc(st.Notes, isHeard)
	if b := st.resumed(); b != nil {
		b.Missed = slices.DeleteFunc(slices.Clone(b.Missed), isHeard)
	}
	st.UnknownCalls, st.Reported = slices.DeleteFunc(st.UnknownCalls, func(c Call) bool { return slices.Contains(st.Reported, c.CallID) }), nil
}

func (st *State) dequeue(turnID string) {
	st.Info.Queue = slices.DeleteFunc(st.Info.Queue, func(q transcript.Queued) bool { return q.TurnID == turnID })
}

func (st *State) draft(more store.Draft) {
	i := slices.IndexFunc(st.Drafts, func(d store.Draft) bool { return d.ItemID == more.ItemID })
	if i < 0 {
		st.Drafts = append(st.Drafts, more)
		return
	}
	d := &st.Drafts[i]
	if d.Text += more.Text; d.Kind == transcript.DeltaToolOutput {
		d.Text = text.Tail(d.Text, transcript.MaxField)
	}
}

func (st *State) endDraft(itemID string) {
	st.Drafts = slices.DeleteFunc(st.Drafts, func(d store.Draft) bool { return d.ItemID == itemID })
}

func (st *State) endCall(p transcript.ToolCompleted) {
	if c := st.Call(p.CallID); c != nil && p.Status == transcript.ToolUnknown {
		st.UnknownCalls = append(st.UnknownCalls, *c)
	}
	if p.Status == transcript.ToolError {
		st.Info.Totals.Errors++
	}
	st.Calls = slices.DeleteFunc(st.Calls, func(c Call) bool { return c.CallID == p.CallID })
	st.endDraft(p.CallID)
}

func (st *State) resolve(at time.Time, p transcript.ApprovalResolved) {
	if a := st.Approval(p.ApprovalID); a != nil && a.Kind == transcript.ApprovalTrust && p.Decision == transcript.Deny {
		st.Declined = a.Digest
	} else if a != nil && a.Kind == transcript.ApprovalConfirm {
		st.ConfirmedAt = at
	}
	if p.Decision == transcript.AllowSession {
		st.Rules = AddRules(st.Rules, p.Rules)
	}
	st.Approvals = slices.DeleteFunc(st.Approvals, func(a Approval) bool { return a.ApprovalID == p.ApprovalID })
}

// Title names a turn after its prompt.
func Title(in transcript.Input) string {
	if title := redact.Title(in.Request(), 80); title != "" || len(in.Attachments) == 0 {
		return title
	}
	return text.Line(in.Attachments[0].String(), 80)
}

// AddRules appends those that are new.
func AddRules(rules, more []transcript.Rule) []transcript.Rule {
	for _, r := range more {
		if !slices.Contains(rules, r) {
			rules = append(rules, r)
		}
	}
	return rules
}

// Denials returns the rules that deny.
func Denials(rules []transcript.Rule) []transcript.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r transcript.Rule) bool { return r.Effect != transcript.Deny })
}
