// Package native keeps a session's log and the agents' own files in step: it takes in what another
// program has added, recovers what a crash has hidden, and hands a conversation over.
//
// The package must not know of turns, approvals or running agents.
package native

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
	"github.com/threadls/threadls/rollout"
	"github.com/threadls/threadls/session/internal/catalog"
	"github.com/threadls/threadls/session/internal/fold"
	"github.com/threadls/threadls/session/internal/journal"
	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// Files are the agents' own files of one session. The log has a mark in each, set before each prompt. What follows
// the mark is either ours, and in the log unless a crash hid it, or was added by another program.
// The methods need the session's lock, unless they say otherwise.
type Files struct {
	Lock    *journal.Lock
	Journal *journal.Journal
	Catalog *catalog.Catalog
	// OnOvertaken is called when another program has added to the conversation that the session's agent has.
	OnOvertaken func()
	// ReportsLastCallOnly gives that trait of the agent whose format a file has.
	ReportsLastCallOnly func(agent string) bool
}

// A reading is what follows the mark of a binding.
type reading struct {
	entries    []rollout.Entry
	end        int64                   // Where the file ends.
	midTurn    bool                    // Its writer may have more to add to the last turn.
	agent      string                  // Whose format the file has.
	unreported transcript.UsageUpdated // What our own turns have used beyond what the agent told us.
}

// readAfterMark returns the entries that are ours, or those that are not. A file that is missing,
// or that holds no conversation, has nothing new.
func (f *Files) readAfterMark(b fold.Binding, ours bool) (reading, error) {
	if ours || b.Path != "" && !rollout.ChangesInPlace(b.Path) {
		return f.readFile(b, ours, func(entries []rollout.Entry) []rollout.Entry { return entries })
	}
	return f.readUnmarked(b), nil
}

func (f *Files) readFile(b fold.Binding, ours bool, choose func([]rollout.Entry) []rollout.Entry) (reading, error) {
	r, path := reading{end: b.Mark.Offset}, b.Path
	end, err := rollout.End(path)
	if isMissing(err) {
		path = f.Catalog.Moved(b.NativeID, path)
		end, err = rollout.End(path)
	}
	if isMissing(err) {
		return r, nil
	} else if err != nil {
		return r, Unreadable(path, err)
	}
	if 0 <= end && end <= r.end { // If it is shorter, it was rewritten.
		return reading{end: end}, nil
	}
	replied := false // Until then, a count of tokens repeats one from before the mark.
	keep := func(e rollout.Entry) error {
		_, spent := e.Payload.(transcript.UsageUpdated)
		_, asked := e.Payload.(transcript.TurnStarted)
		switch {
		case e.Ours != ours:
		case e.ParentCallID == "" && isSaidOrDone(e.Payload):
			r.entries, replied = append(r.entries, e), replied || !asked
		case spent && replied:
			r.entries = append(r.entries, e)
		}
		return nil
	}
	c := rollout.From(r.end)
	if err := rollout.Read(path, c, keep); isMissing(err) || errors.Is(err, rollout.ErrNotHistory) || errors.Is(err, rollout.ErrRewritten) {
		return reading{end: r.end}, nil
	} else if err != nil {
		return reading{end: r.end}, Unreadable(path, err)
	}
	closing := c.Closing()
	for _, e := range closing {
		_ = keep(e)
	}
	r.entries = choose(r.entries)
	for i, e := range r.entries { // The session may have gone on with another agent.
		if p, ok := e.Payload.(transcript.UsageUpdated); ok && c.Header.Agent != f.Journal.State.Info.Agent {
			p.Agent = c.Header.Agent
			r.entries[i].Payload = p
		}
	}
	if !ours {
		r.entries = f.withoutLoggedTurns(r.entries, b.Mark.Seq)
	}
	if r.entries, r.end, r.agent = withoutIdleCommands(r.entries), c.Offset, c.Header.Agent; len(closing) > 0 && len(r.entries) > 0 {
		// Not every agent records the end of a turn. One that does may have more after an answer, such as what that used.
		r.midTurn = !endsInAnswer(r.entries) || c.Working() && !catalog.Abandoned(c.Header)
	}
	return r, nil
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Unreadable returns the error for a history file that cannot be read.
func Unreadable(path string, cause error) error {
	return fault.New(fault.InvalidInput, "cannot read %s: %w", path, cause)
}

// withoutLoggedTurns drops the turns whose answer the log has after a seq. They are
// ours, though the file does not say so: a review of Codex names no client.
func (f *Files) withoutLoggedTurns(entries []rollout.Entry, after int64) []rollout.Entry {
	type answer struct{ id, text string }
	turns := map[answer]string{}
	for _, e := range entries {
		if m, ok := e.Payload.(transcript.MessageCompleted); ok && m.Role == transcript.RoleAssistant {
			turns[answer{m.ItemID, m.Text}] = e.TurnID
		}
	}
	if len(turns) == 0 {
		return entries
	}
	logged := map[string]bool{}
	for e, err := range f.Journal.Log().View().Whole(after) {
		if err != nil {
			break
		} else if e.Type != (transcript.MessageCompleted{}).EventType() {
			continue
		}
		m := jsonx.Peek[transcript.MessageCompleted](e.Data)
		if turnID, ok := turns[answer{m.ItemID, m.Text}]; ok {
			logged[turnID] = true
		}
	}
	return slices.DeleteFunc(entries, func(e rollout.Entry) bool { return logged[e.TurnID] })
}

func endsInAnswer(entries []rollout.Entry) bool {
	for _, e := range slices.Backward(entries) {
		if message, _ := e.Payload.(transcript.MessageCompleted); isSaidOrDone(e.Payload) {
			return message.Role == transcript.RoleAssistant
		}
	}
	return false
}

// isSaidOrDone tells the conversation from what a reader puts around it.
func isSaidOrDone(p transcript.Payload) bool {
	switch p := p.(type) {
	case transcript.TurnStarted:
		return p.Origin == transcript.OriginUser
	case transcript.MessageCompleted:
		return p.Role != transcript.RoleDeveloper
	case transcript.ThinkingCompleted, transcript.PlanUpdated, transcript.ToolStarted, transcript.ToolCompleted, transcript.ContextCompacted:
		return true
	}
	return false
}

// withoutIdleCommands drops slash commands to which the agent said nothing, such as /exit.
func withoutIdleCommands(entries []rollout.Entry) (kept []rollout.Entry) {
	for i, e := range entries {
		p, idle := e.Payload.(transcript.TurnStarted)
		if idle && i+1 < len(entries) {
			idle = entries[i+1].TurnID != e.TurnID
		}
		if !idle || !strings.HasPrefix(p.Prompt, "/") {
			kept = append(kept, e)
		}
	}
	return kept
}

// Attach readies the log to follow a conversation that an agent's own program has open, and returns from
// where in the file. Unless the program is between turns, a turn that the file leaves open is left to the follower.
func (f *Files) Attach(protocol, nativeID, path string, betweenTurns bool) (offset int64, err error) {
	if _, err := f.takeIn(betweenTurns); err != nil {
		return 0, err
	}
	st := f.Journal.State
	b := st.Binding(nativeID)
	switch {
	case b == nil && path == "":
		return 0, fault.New(fault.NotFound, "the agent has not named its file")
	case b == nil || path != "" && path != b.Path:
		mark := store.Mark{NativeID: nativeID, Seq: f.Journal.Log().LastSeq() + 1}
		if b != nil && filepath.Base(b.Path) == filepath.Base(path) {
			mark = b.Mark
		} else if info, err := os.Stat(path); err == nil && st.Info.Totals.Turns > 0 { // The log has that much from elsewhere.
			mark.Offset = info.Size()
		}
		f.Journal.Append(fold.Event(time.Now(), fold.Scope{}, transcript.AgentBound{Agent: st.Info.Agent, Protocol: protocol, NativeID: nativeID, Path: path}), store.Record{Mark: &mark})
		return mark.Offset, nil
	case st.Info.NativeID != "" && st.Info.NativeID != nativeID:
		f.Journal.Record(fold.Scope{}, transcript.AgentUnbound{Reason: transcript.UnboundOvertaken})
	}
	return b.Mark.Offset, nil
}
