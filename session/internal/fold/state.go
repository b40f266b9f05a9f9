// Package fold has the state that a session's log folds into, and the records that follow from that state.
//
// The package is pure: it must not know of files, locks, clocks or agents.
package fold

import (
	"maps"
	"slices"
	"time"

	"github.com/threadls/threadls/session/internal/store"
	"github.com/threadls/threadls/transcript"
)

// State is the fold of a session's log: all that is needed to carry on. Its
// size depends on what is open, not on how long the session is.
type State struct {
	Info         transcript.Session // Without what [State.Session] derives.
	Project      string
	Instructions string
	Rules        []transcript.Rule
	PresetRules  []transcript.Rule
	Depth        int // How many delegations lead to it.
	Run          Run
	Declined     string    // The digest of the project's files, as the user has declined to trust them.
	ConfirmedAt  time.Time // When a script last got the user's answer.
	Hooked       *int64    // The last seq that the on_event hooks have had. Nil while there are no such hooks.

	Bindings []Binding   // Every native id that it has had, the latest last.
	Unbound  bool        // The next agent must be handed the conversation so far.
	Unproven bool        // Calls were handed over as calls, and the model has yet to accept them.
	AsText   bool        // The agent's model service has refused such a history.
	Attached *Attachment `json:",omitzero"`

	Task      Task     `json:",omitzero"`
	Recorded  Recorded `json:",omitzero"`
	TurnUsage transcript.Usage
	Calls     []Call        // Open, oldest first.
	Approvals []Approval    // Unanswered, oldest first.
	Drafts    []store.Draft // The text of unfinished items.

	UnknownCalls []Call   // Their outcome is unknown, and the agent has yet to hear that.
	Notes        []Note   // The agent has yet to hear these too.
	Reported     []string // The ids of the unknown calls and notes that the running turn has told the agent about.

	Restoring string                    // The undo id of a restore that has not completed.
	Verified  map[string]Verified       // The latest result of each gate.
	Prepared  bool                      // Its worktree has been set up.
	Pinned    []string                  // The ignored or oversized files that its snapshots hold.
	Comments  []transcript.CommentAdded // The drafts.
}

// An Attachment is an agent's own terminal program that has the conversation open. It never changes.
type Attachment struct {
	transcript.AgentAttached
	Seq  int64           // Of that event.
	Mode transcript.Mode // The session's own, which holds again afterwards.
}

// Recorded is how far the changes of the open turn have been recorded.
type Recorded struct {
	At          time.Time // When the turn began.
	First, Last string    // Snapshots. They are empty if the turn has no first checkpoint.
	Head        string
}

// A Note tells the agent what the user has done to its work.
type Note struct {
	UndoID, Text string
	OfRestore    bool `json:",omitzero"` // It holds in a fork too, unlike one that says where the agent works.
}

// Verified is what a gate found in a snapshot.
type Verified struct {
	SnapshotID string
	Failed     bool
}

// A Scope places an event in a turn and, for a subagent's, under a call.
type Scope struct {
	TurnID string
	Parent string
}

// A Binding is a conversation in an agent's own keeping.
type Binding struct {
	NativeID, Path string
	Mark           store.Mark
	Missed         []Note `json:",omitzero"` // The rewinds since, of which its file knows nothing. The slice is never changed in place.
}

// A Call is one that has not ended.
type Call struct {
	transcript.BackgroundCall
	Scope      Scope
	Background bool
}

// An Approval is one that has no answer yet.
type Approval struct {
	transcript.ApprovalRequested
	Scope Scope
}

// Clone returns a state that later records do not change.
func (st *State) Clone() State {
	c := *st
	c.Info.Queue, c.Info.Rewinds = slices.Clone(c.Info.Queue), slices.Clone(c.Info.Rewinds)
	c.Rules, c.Bindings, c.Notes = slices.Clone(c.Rules), slices.Clone(c.Bindings), slices.Clone(c.Notes)
	c.Calls, c.Approvals, c.Drafts = slices.Clone(c.Calls), slices.Clone(c.Approvals), slices.Clone(c.Drafts)
	c.UnknownCalls, c.Reported = slices.Clone(c.UnknownCalls), slices.Clone(c.Reported)
	c.Verified, c.Run.Results = maps.Clone(c.Verified), maps.Clone(c.Run.Results)
	return c
}

// Session returns a copy that shares nothing that the fold changes.
func (st *State) Session() transcript.Session {
	info := st.Info
	info.Queue, info.Rewinds, info.Comments = slices.Clone(info.Queue), slices.Clone(info.Rewinds), len(st.Comments)
	if st.Attached != nil {
		info.Attached = &transcript.Terminal{Program: st.Attached.Program}
	}
	for _, a := range st.Approvals {
		info.Approvals = append(info.Approvals, a.WithChoices())
	}
	for _, c := range st.Calls {
		if c.Background {
			info.Background = append(info.Background, c.BackgroundCall)
		}
	}
	if !st.CanRetry() { // Its turn may have been rewound.
		info.Failure = nil
	}
	if next, ok := st.NextPrompt(); ok {
		info.ResumesAt = next.NotBefore
	}
	switch {
	case len(info.Approvals) > 0:
		info.Status = transcript.StatusWaiting
	case info.TurnID != "":
		info.Status = transcript.StatusRunning
	case !info.ResumesAt.IsZero():
		info.Status = transcript.StatusPaused
	case len(st.Calls) > 0:
		info.Status = transcript.StatusBackground
	default:
		info.Status = transcript.StatusIdle
	}
	return info
}

// HasWork reports whether a turn, a call, an approval or a text is open.
func (st *State) HasWork() bool {
	return st.Info.TurnID != "" || len(st.Calls) > 0 || len(st.Approvals) > 0 || len(st.Drafts) > 0
}

// Call returns an open call, or nil. The pointer is valid until the next record.
func (st *State) Call(id string) *Call {
	if i := slices.IndexFunc(st.Calls, func(c Call) bool { return c.CallID == id }); i >= 0 {
		return &st.Calls[i]
	}
	return nil
}

// Approval returns an unanswered approval, or nil. The pointer is valid until the next record.
func (st *State) Approval(id string) *Approval {
	if i := slices.IndexFunc(st.Approvals, func(a Approval) bool { return a.ApprovalID == id }); i >= 0 {
		return &st.Approvals[i]
	}
	return nil
}

// Binding returns nil for an id that the session never had. The pointer is valid until the next record.
func (st *State) Binding(nativeID string) *Binding {
	if i := slices.IndexFunc(st.Bindings, func(b Binding) bool { return b.NativeID == nativeID }); i >= 0 {
		return &st.Bindings[i]
	}
	return nil
}

// NativeIDs returns every id that an agent has given the session.
func (st *State) NativeIDs() (ids []string) {
	for _, b := range st.Bindings {
		ids = append(ids, b.NativeID)
	}
	return ids
}

// DraftText returns what the log has of an unfinished item.
func (st *State) DraftText(itemID string) string {
	if i := slices.IndexFunc(st.Drafts, func(d store.Draft) bool { return d.ItemID == itemID }); i >= 0 {
		return st.Drafts[i].Text
	}
	return ""
}

// NextPrompt returns the first queued prompt that is not held.
func (st *State) NextPrompt() (transcript.Queued, bool) {
	if i := slices.IndexFunc(st.Info.Queue, func(q transcript.Queued) bool { return !q.Held }); i >= 0 {
		return st.Info.Queue[i], true
	}
	return transcript.Queued{}, false
}

// ScopeUnder returns the scope of what a subagent does, or with an empty parent the main agent.
func (st *State) ScopeUnder(parent string) Scope {
	if c := st.Call(parent); c != nil {
		return Scope{c.Scope.TurnID, parent}
	}
	return Scope{st.Info.TurnID, parent}
}
