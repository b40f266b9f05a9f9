package native

import (
	"cmp"
	"slices"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/ident"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// TakeIn copies the turns that another program has added to any conversation that the session has had.
// It fails if one of the files cannot be read, since the session might then go on without some of its turns.
func (f *Files) TakeIn() error {
	if _, err := f.takeIn(true); err != nil {
		return fault.New(fault.Conflict, "%w. Another program may have added turns there, so make the file readable, or fork the session to go on without them", err)
	}
	return nil
}

// TakeInFinished is [Files.TakeIn], but leaves a file that ends in mid-turn or cannot be read, and then returns false.
func (f *Files) TakeInFinished() bool {
	all, err := f.takeIn(false)
	return all && err == nil
}

func (f *Files) takeIn(must bool) (all bool, failure error) {
	all = true
	for _, b := range slices.Clone(f.Journal.State.Bindings) {
		if a := f.Journal.State.Attached; a != nil && a.NativeID == b.NativeID { // It is being followed.
			continue
		}
		r, err := f.readAfterMark(b, false)
		all, failure = all && (must || !r.midTurn), cmp.Or(failure, err)
		owed := r.unreported.Usage != (transcript.Usage{})
		if isEmpty := len(r.entries) == 0 && !owed; isEmpty && r.end == b.Mark.Offset || !must && (r.midTurn || isEmpty) {
			continue
		}
		for i, e := range r.entries {
			var ok bool
			if r.entries[i].Payload, ok = f.Journal.StoreAttachments(e.Payload); !ok {
				return false, nil
			}
		}
		records := externalTurns(r.entries)
		switch current := f.Journal.State.Info.NativeID; {
		case len(records) == 0:
		case current != "" && current != b.NativeID:
			records = append(records, fold.Event(time.Now(), fold.Scope{}, transcript.AgentUnbound{Reason: transcript.UnboundOvertaken}))
		default:
			f.OnOvertaken()
		}
		if owed { // It has the time of the turn's end, which is when the session was last active.
			records = slices.Insert(records, 0, fold.Event(f.Journal.State.Info.UpdatedAt, fold.Scope{}, r.unreported))
		}
		// In one append, so that a crash cannot have them copied twice.
		f.Journal.Append(append(records, store.Record{Mark: &store.Mark{NativeID: b.NativeID, Seq: f.Journal.Log().LastSeq() + int64(len(records)), Offset: r.end}})...)
	}
	return all, failure
}

// Unwatched returns the records of turns that are over, and of which only the agent's file tells.
func Unwatched(entries []rollout.Entry) []store.Record {
	return externalTurns(withoutIdleCommands(slices.DeleteFunc(slices.Clone(entries), func(e rollout.Entry) bool {
		_, spent := e.Payload.(transcript.UsageUpdated)
		end, ended := e.Payload.(transcript.TurnCompleted)
		return e.ParentCallID != "" || !spent && !isSaidOrDone(e.Payload) && (!ended || end.Status == transcript.TurnDone)
	})))
}

func externalTurns(entries []rollout.Entry) (records []store.Record) {
	var turnID string
	var open []string
	end := transcript.TurnCompleted{Status: transcript.TurnDone}
	var at time.Time
	add := func(p transcript.Payload) { records = append(records, fold.Event(at, fold.Scope{TurnID: turnID}, p)) }
	endTurn := func() {
		if len(open) > 0 && end.Status == transcript.TurnDone {
			end.Status = transcript.TurnInterrupted
		}
		for _, id := range open {
			add(transcript.ToolCompleted{CallID: id, Status: transcript.ToolInterrupted})
		}
		if open = nil; turnID != "" {
			add(end)
		}
		end = transcript.TurnCompleted{Status: transcript.TurnDone}
	}
	for _, e := range entries {
		started, isPrompt := e.Payload.(transcript.TurnStarted)
		if result, ok := e.Payload.(transcript.ToolCompleted); ok && !slices.Contains(open, result.CallID) {
			continue
		} else if ended, ok := e.Payload.(transcript.TurnCompleted); ok {
			end.Status, end.Error = ended.Status, ended.Error
			continue
		}
		if isPrompt || turnID == "" {
			endTurn()
			turnID, at = ident.New(), cmp.Or(e.At, at, time.Now())
			add(transcript.TurnStarted{Input: transcript.Input{Prompt: started.Prompt, Attachments: started.Attachments}, Origin: cmp.Or(started.Origin, transcript.OriginAgent), External: true})
		}
		switch at = cmp.Or(e.At, at); p := e.Payload.(type) {
		case transcript.TurnStarted:
			continue
		case transcript.UsageUpdated:
			end.Usage = end.Usage.Add(p.Usage)
		case transcript.ToolStarted:
			open = append(open, p.CallID)
		case transcript.ToolCompleted:
			open = slices.DeleteFunc(open, func(id string) bool { return id == p.CallID })
		}
		add(e.Payload)
	}
	endTurn()
	return records
}
